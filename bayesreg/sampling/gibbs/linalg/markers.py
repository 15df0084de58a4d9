"""Columns of small whole numbers, such as genotypes, read as int8. Memory bounds the speed of a pass."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import outlined, widen_vectors
from bayesreg._util.types import Floats, Indices
from bayesreg.design.design import Design
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.linalg.aligned import aligned_zeros
from bayesreg.sampling.gibbs.linalg.blas import dot
from bayesreg.sampling.gibbs.linalg.columns import add_columns, add_constant, column_of
from bayesreg.sampling.gibbs.linalg.single import (
    GROUP,
    Singles,
    UnitColumns,
    add_roughly,
    multiply_roughly,
)

FEWEST_CELLS = 2_000_000  # a smaller matrix stays in the processor's cache as it is


class Markers(NamedTuple):
    """A column is its row of `raw.units`, times its `raw.lengths`, less its shift."""

    raw: UnitColumns
    shifts: Floats

    @classmethod
    def of(cls, design: Design, used: Indices, *, ones_first: bool = False) -> Markers:
        first, count = int(ones_first), ones_first + len(used)
        values = aligned_zeros(count + -count % GROUP, design.n, np.int8)
        values[first:count, : design.n] = design.dataset.X.T[used]
        scales = np.pad(1 / design.scaling.scale[used], (first, -count % GROUP))
        shifts = np.append([-1.0] * first, design.center[used] / design.scaling.scale[used])
        return cls(UnitColumns(values, scales, np.zeros((0, GROUP))), shifts)


def has_markers(design: Design) -> bool:
    """Whether Z is only a centring and scaling of a large int8 matrix."""
    if design.data is None or design.data.X.dtype != np.int8 or design.data.X.size < FEWEST_CELLS:
        return False
    return not (design.scaling.bases or len(design.scaling.combinations))


def markers_of(regression: Regression) -> Markers | None:
    """For all of `regression.columns`."""
    design = regression.design
    if not has_markers(design):
        return None
    return Markers.of(design, np.append(design.unpenalized, design.penalized), ones_first=design.intercept)


@column_of.register(Markers)
def _marker(columns: Markers, j: int) -> tuple[np.ndarray, float, float]:
    return columns.raw.units[j], columns.raw.lengths[j], columns.shifts[j]


@outlined
def _add_exactly(columns: Markers, first: int, multiples: Floats, out: Floats) -> None:
    widen_vectors(columns.raw.units)
    for j in range(len(multiples)):
        values, multiple = columns.raw.units[first + j], multiples[j] * columns.raw.lengths[first + j]
        for i in range(len(out) if multiple else 0):
            out[i] += multiple * values[i]


@add_columns.register(Markers)
def _add_markers(columns: Markers, first: int, multiples: Floats, out: Floats) -> None:
    _add_exactly(columns, first, multiples, out)
    add_constant(-dot(multiples, columns.shifts[first:]), out)


@add_roughly.register(Markers)
def _add_markers_roughly(columns: Markers, weights: Floats, sums: Singles, out: Floats) -> None:
    add_roughly(columns.raw, weights, sums, out)
    add_constant(-dot(weights, columns.shifts), out)


@multiply_roughly.register(Markers)
def _multiply_markers(columns: Markers, vector: Singles, out: Floats) -> None:
    multiply_roughly(columns.raw, vector, out)
    total = 0.0
    for i in range(len(vector)):
        total += vector[i]
    for j in range(len(out)):
        out[j] -= columns.shifts[j] * total
