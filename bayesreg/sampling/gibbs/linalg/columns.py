"""The model's columns as kernels read them: an array with a row for each, or their non-zeros."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, dispatched
from bayesreg._util.types import Floats, Indices
from bayesreg.design.sparse_columns import Columns, SparseColumns
from bayesreg.sampling.gibbs.linalg.blas import combine_rows

ENTRY_COST = 1.0  # nanoseconds to read a non-zero

type Stored = Any  # an array, `Nonzeros` or `Markers`


class Nonzeros(NamedTuple):
    """As `SparseColumns`. Unsigned indices spare the test for a negative one."""

    values: Floats
    rows: Indices
    starts: Indices
    shifts: Floats


def stored(columns: Columns) -> Stored:
    if not isinstance(columns, SparseColumns):
        return columns
    values = columns.values
    rows = values.indices.astype(np.int32, copy=False).view(np.uint32)
    return Nonzeros(values.data, rows, values.indptr.astype(np.uintp), np.array(columns.shifts))


@compiled
def product_with(columns: Nonzeros, j: int, vector: Floats) -> float:
    """Of a column's non-zeros, with no shift."""
    total = 0.0
    for entry in range(columns.starts[j], columns.starts[j + 1]):
        total += columns.values[entry] * vector[columns.rows[entry]]
    return total


@compiled
def add_nonzeros(columns: Nonzeros, j: int, multiple: float, out: Floats) -> None:
    for entry in range(columns.starts[j], columns.starts[j + 1]):
        out[columns.rows[entry]] += multiple * columns.values[entry]


@dispatched
def column_of(columns: Floats, j: int) -> tuple[Floats, float, float]:
    """Of columns that are not sparse. It is the values times the scale, less the shift."""
    return columns[j], 1.0, 0.0


@dispatched
def add_column(columns: Floats, j: int, pivot: float, multiple: float, out: Floats) -> None:
    """out += multiple·(column j − pivot)."""
    values, scale, shift = column_of(columns, j)
    for i in range(len(out)):
        out[i] += multiple * (scale * values[i] - (shift + pivot))


@add_column.register(Nonzeros)
def _add_sparse_column(columns: Nonzeros, j: int, pivot: float, multiple: float, out: Floats) -> None:
    add_nonzeros(columns, j, multiple, out)
    add_constant(-multiple * (columns.shifts[j] + pivot), out)


@dispatched
def add_columns(columns: Floats, first: int, multiples: Floats, out: Floats) -> None:
    """out += the columns from `first` on, times their multiples."""
    combine_rows(multiples, columns[first:], out, keep=1.0)


@add_columns.register(Nonzeros)
def _add_sparse_columns(columns: Nonzeros, first: int, multiples: Floats, out: Floats) -> None:
    shift = 0.0
    for j in range(len(multiples)):
        add_nonzeros(columns, first + j, multiples[j], out)
        shift += multiples[j] * columns.shifts[first + j]
    add_constant(-shift, out)


@compiled
def add_constant(constant: float, out: Floats) -> None:
    for i in range(len(out) if constant else 0):
        out[i] += constant


@dispatched
def along_column(
    columns: Floats, j: int, pivot: float, slopes: Floats, curvatures: Floats
) -> tuple[float, float]:
    """The slope and the curvature along column j − pivot, from the rows'."""
    (values, scale, shift), slope, curvature = column_of(columns, j), 0.0, 0.0
    for i in range(len(slopes)):
        centered = scale * values[i] - (shift + pivot)
        slope += centered * slopes[i]
        curvature += centered * centered * curvatures[i]
    return slope, curvature


@along_column.register(Nonzeros)
def _along_nonzeros(
    columns: Nonzeros, j: int, pivot: float, slopes: Floats, curvatures: Floats
) -> tuple[float, float]:
    """The pivot must undo the shift."""
    curvature = 0.0
    for entry in range(columns.starts[j], columns.starts[j + 1]):
        curvature += columns.values[entry] ** 2 * curvatures[columns.rows[entry]]
    return product_with(columns, j, slopes), curvature
