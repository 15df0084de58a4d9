"""Solving A·x = r, with noise. For small A, a call to LAPACK costs more than the work."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.sampling.gibbs.linalg.aligned import LANES, aligned_zeros
from bayesreg.sampling.gibbs.linalg.blas import cholesky
from bayesreg.sampling.gibbs.linalg.unrolled import LARGEST, eliminate_unrolled, substitute_unrolled

_LARGEST_BY_HAND = 96


class System(NamedTuple):
    """`rows` holds [A r] and a spare row. From the diagonal rightwards, `eliminate` turns it into [U w].

    Then r'A⁻¹r = ‖w/scale‖², and U⁻¹(w + scale·z) ~ Normal(A⁻¹r, A⁻¹) for standard Normal z.
    """

    rows: Floats
    inverse: Floats  # of U's diagonal
    scale: Floats
    status: Any

    @classmethod
    def of(cls, size: int) -> System:
        return cls(padded(np.zeros((size, size))), np.zeros(size), np.ones(size), np.zeros(1, np.int32))


def padded(matrix: Floats) -> Floats:
    """A square matrix in the layout of `System.rows`, with zeros around it."""
    size = len(matrix)
    rows = aligned_zeros(size + 1, size + 1, float)
    rows[:size, :size] = matrix
    return rows


@intrinsic
def _subtract_lanes(context: Any, rows: Any, target: Any, multiple: Any, source: Any, column: Any) -> Any:
    """rows[target] −= multiple·rows[source], for the LANES entries from `column`, as one vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(rows)(context, builder, values[0])
        vector = ir.VectorType(ir.DoubleType(), LANES)
        to, of = (
            builder.bitcast(
                cgutils.get_item_pointer(context, builder, rows, array, [row, values[4]]), vector.as_pointer()
            )
            for row in (values[1], values[3])
        )
        spread = ir.Constant(vector, ir.Undefined)
        for lane in range(LANES):
            spread = builder.insert_element(spread, values[2], ir.IntType(32)(lane))
        product = builder.fmul(spread, builder.load(of, typ=vector, align=8))
        builder.store(builder.fsub(builder.load(to, typ=vector, align=8), product), to, align=8)
        return context.get_dummy_value()

    return types.void(rows, types.intp, types.float64, types.intp, types.intp), generate


@compiled
def load(system: System, matrix: Floats, vector: Floats) -> None:
    """Copy in a symmetric `padded` matrix, and leave −matrix·vector in the spare row."""
    rows, size = system.rows, len(vector)
    for i in range(rows.size):
        rows.flat[i] = matrix.flat[i]
    for k in range(size):
        for column in range(0, size, LANES):
            _subtract_lanes(rows, size, vector[k], k, column)


@compiled
def eliminate(system: System) -> bool:
    """False if rounding has made A indefinite."""
    rows, inverse, size = system.rows, system.inverse, len(system.inverse)
    if size <= LARGEST:
        eliminate_unrolled(rows, inverse)
        definite = True
        for k in range(size):
            definite &= rows[k, k] > 0
            system.scale[k] = math.sqrt(rows[k, k])
        return definite
    if size > _LARGEST_BY_HAND:
        rows[size, size] = 1e300  # any corner that keeps the bordered matrix definite yields w
        if not cholesky(rows, system.status):
            return False
        for k in range(size):
            inverse[k] = 1.0 / rows[k, k]
        return True
    for k in range(size):
        pivot = rows[k, k]
        if not pivot > 0:
            return False
        inverse[k] = reciprocal = 1.0 / pivot
        for column in range((k + 1) & -LANES, size + 1, LANES):
            for i in range(k + 1, min(size, column + LANES)):
                _subtract_lanes(rows, i, rows[k, np.uintp(i)] * reciprocal, k, column)
        system.scale[k] = math.sqrt(pivot)
    return True


@compiled
def substitute(system: System, vector: Floats) -> None:
    """vector ← U⁻¹·vector."""
    if len(vector) <= LARGEST:
        substitute_unrolled(system.rows, system.inverse, vector)
        return
    for back in range(len(vector)):
        k = np.uintp(len(vector) - 1 - back)
        value = vector[k] = vector[k] * system.inverse[k]
        for i in range(k):
            vector[i] -= system.rows[i, k] * value
