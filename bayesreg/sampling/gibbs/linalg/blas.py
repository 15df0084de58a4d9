"""Linear algebra inside kernels: SciPy's BLAS and LAPACK, called without allocating, and short loops.

Arrays are in row order, so Fortran sees each one transposed. Of a symmetric matrix, only the lower triangle
is read or written.
"""

from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats

_PLAIN, _TRANSPOSED, _UPPER, _LOWER, _LEFT = (np.uint8(ord(letter)) for letter in "NTULL")


def _routine(library: str, name: str) -> Any:
    """A Fortran routine of a tuple of arguments. Linking by name, not address, keeps callers cacheable."""
    symbol = f"bayesreg_{name}"
    llvmlite.binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = []
        for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                narrow = isinstance(kind, types.Integer) and kind.bitwidth > 32
                pointer = cgutils.alloca_once_value(
                    builder, builder.trunc(value, ir.IntType(32)) if narrow else value
                )
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)
        return context.get_dummy_value()

    return intrinsic(lambda context, arguments: (types.void(arguments), generate))


_gemv, _syrk = _routine("blas", "dgemv"), _routine("blas", "dsyrk")
_symv, _syr, _trsv = _routine("blas", "dsymv"), _routine("blas", "dsyr"), _routine("blas", "dtrsv")
_potrf, _potri = _routine("lapack", "dpotrf"), _routine("lapack", "dpotri")
_sytrd, _ormtr = _routine("lapack", "dsytrd"), _routine("lapack", "dormtr")


@compiled
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled
def add_multiple(target: Floats, multiple: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += multiple * source[i]


@compiled
def scale(target: Floats, multiple: float) -> None:
    for i in range(len(target)):
        target[i] *= multiple


@compiled
def copy(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@compiled
def combine_rows(weights: Floats, rows: Floats, out: Floats, keep: float) -> None:
    """out ← keep·out + rows'·weights."""
    height, width = rows.shape
    _gemv((_PLAIN, width, height, 1.0, rows, max(1, width), weights, 1, keep, out, 1))


@compiled
def multiply(rows: Floats, vector: Floats, out: Floats) -> None:
    """out ← rows·vector, for a vector that is not empty."""
    height, width = rows.shape
    _gemv((_TRANSPOSED, width, height, 1.0, rows, width, vector, 1, 0.0, out, 1))


@compiled
def add_outer_products(rows: Floats, out: Floats, keep: float, multiple: float = 1.0) -> None:
    """out ← keep·out + multiple·rows'·rows."""
    height, width = rows.shape
    _syrk((_UPPER, _PLAIN, width, height, multiple, rows, width, keep, out, width))


@compiled
def add_outer_product(matrix: Floats, multiple: float, vector: Floats) -> None:
    """matrix ← matrix + multiple·vector·vector'."""
    _syr((_UPPER, len(vector), multiple, vector, 1, matrix, len(vector)))


@compiled
def multiply_symmetric(matrix: Floats, vector: Floats, out: Floats) -> None:
    """out ← matrix·vector."""
    _symv((_UPPER, len(vector), 1.0, matrix, len(vector), vector, 1, 0.0, out, 1))


@compiled
def inner_products(rows: Floats, out: Floats) -> None:
    """out ← rows·rows', in both triangles of its leading square."""
    height, width = rows.shape
    _syrk((_UPPER, _TRANSPOSED, height, width, 1.0, rows, width, 0.0, out, out.shape[1]))
    _mirror(out[:height])


@compiled
def factor_lower(matrix: Floats, status: Any) -> bool:
    """Overwrite the lower triangle with L, where L·L' was there. False if that is not positive definite."""
    _potrf((_UPPER, len(matrix), matrix, len(matrix), status))
    return status[0] == 0


@compiled
def solve_lower(factor: Floats, vector: Floats, transposed: bool) -> None:
    """vector ← L⁻¹·vector, or L'⁻¹·vector."""
    way = _PLAIN if transposed else _TRANSPOSED
    _trsv((_UPPER, way, _PLAIN, len(factor), factor, len(factor), vector, 1))


@compiled
def invert_factored(factor: Floats, status: Any) -> None:
    """L ← (L·L')⁻¹, in both triangles."""
    _potri((_UPPER, len(factor), factor, len(factor), status))
    _mirror(factor)


@compiled
def invert(matrix: Floats, status: Any) -> bool:
    """matrix ← its inverse, in both triangles. False if it is not positive definite."""
    if factor_lower(matrix, status):
        invert_factored(matrix, status)
    return status[0] == 0


@compiled
def _mirror(matrix: Floats) -> None:
    for i in range(len(matrix)):
        for k in range(i):
            matrix[k, i] = matrix[i, k]


@compiled
def cholesky(rows: Floats, status: Any) -> bool:
    """Overwrite the *upper* triangle of the leading square with U, where U'U was there. False on failure."""
    _potrf((_LOWER, len(rows), rows, rows.shape[1], status))
    return status[0] == 0


@compiled
def tridiagonalize(
    matrix: Floats, diagonal: Floats, off_diagonal: Floats, reflectors: Floats, work: Floats, status: Any
) -> None:
    """matrix = Q·T·Q'. The matrix and `reflectors` then hold Q, for `rotate`."""
    size = len(matrix)
    _sytrd((_UPPER, size, matrix, size, diagonal, off_diagonal, reflectors, work, len(work), status))


@compiled
def rotate(matrix: Floats, reflectors: Floats, vector: Floats, back: bool, work: Floats, status: Any) -> None:
    """vector ← Q'·vector, or Q·vector on the way back. Offering no workspace picks the unblocked route."""
    size, way = len(matrix), _PLAIN if back else _TRANSPOSED
    _ormtr((_LEFT, _UPPER, way, size, 1, matrix, size, reflectors, vector, size, work, 1, status))
