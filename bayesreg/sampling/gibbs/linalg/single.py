"""Passes over a matrix in single precision, which halves the memory that bounds their speed."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, dispatched, widen_vectors
from bayesreg._util.types import Floats
from bayesreg.design.least_squares import column_norms, panels
from bayesreg.sampling.gibbs.linalg.aligned import aligned_zeros
from bayesreg.sampling.gibbs.linalg.columns import Nonzeros, add_columns, product_with

GROUP = 4  # columns, or vectors, that share one pass

type Singles = Any


class UnitColumns(NamedTuple):
    """A matrix as a length and a unit vector for each column, so that nothing leaves a single's range.

    A group has one column from each quarter. The processor reads ahead along four distant streams far better
    than along four neighbours.
    """

    units: Singles  # a row for each column, padded with zeros to whole groups and whole vectors
    lengths: Floats
    overlaps: Floats  # each unit vector's products with those of its own group

    @classmethod
    def of(cls, matrix: Floats) -> UnitColumns:
        height, count = matrix.shape
        lengths, units = column_norms(matrix), aligned_zeros(count + -count % GROUP, height, np.float32)
        divisors = np.where(lengths > 0, lengths, 1.0)
        for panel in panels(matrix):
            units[panel, :height] = (matrix[:, panel] / divisors[panel]).T
        return cls(units, np.pad(lengths, (0, len(units) - count)), products_in_groups(units))


def products_in_groups(rows: np.ndarray) -> Floats:
    """Each row's products with those of its own group."""
    groups = rows.reshape(GROUP, len(rows) // GROUP, -1)
    return np.einsum("igk,jgk->igj", groups, groups, dtype=float).reshape(-1, GROUP)


@compiled
def group_of(units: Singles, first: int) -> tuple[int, int, int, int]:
    stride = len(units) // GROUP
    return first, first + stride, first + 2 * stride, first + 3 * stride


@dispatched
def multiply_group(columns: UnitColumns, vectors: Singles, out: Floats) -> None:
    """out[i, j] ← units[j]·vectors[i], for a group of vectors."""
    units, zero = columns.units, np.float32(0.0)
    widen_vectors(units)
    vector0, vector1, vector2, vector3 = vectors[0], vectors[1], vectors[2], vectors[3]
    for first in range(len(units) // GROUP):
        j0, j1, j2, j3 = group_of(units, first)
        unit0, unit1, unit2, unit3 = units[j0], units[j1], units[j2], units[j3]
        sums0 = sums1 = sums2 = sums3 = (zero, zero, zero, zero)
        for k in range(len(unit0)):
            entries = (vector0[k], vector1[k], vector2[k], vector3[k])
            sums0, sums1 = _plus(sums0, unit0[k], entries), _plus(sums1, unit1[k], entries)
            sums2, sums3 = _plus(sums2, unit2[k], entries), _plus(sums3, unit3[k], entries)
        for j, sums in ((j0, sums0), (j1, sums1), (j2, sums2), (j3, sums3)):
            out[0, j], out[1, j], out[2, j], out[3, j] = sums


@compiled
def _plus(sums: Any, by: Any, each: Any) -> Any:
    return sums[0] + by * each[0], sums[1] + by * each[1], sums[2] + by * each[2], sums[3] + by * each[3]


@dispatched
def combine_exactly(columns: UnitColumns, weights: Floats, out: Floats) -> None:
    """out ← the matrix times `weights`, summed in double precision."""
    for k in range(len(out)):
        out[k] = 0.0
    for j in range(len(weights)):
        unit, multiple = columns.units[j], weights[j] * columns.lengths[j]
        for k in range(len(out)):
            out[k] += multiple * unit[k]


@dispatched
def add_roughly(columns: UnitColumns, weights: Floats, sums: Singles, out: Floats) -> None:
    """out += the matrix times `weights`, which is formed in `sums` in single precision."""
    units, largest = columns.units, 0.0
    widen_vectors(units)
    for j in range(len(weights)):
        largest = max(largest, abs(weights[j]) * columns.lengths[j])
    for k in range(len(sums)):
        sums[k] = 0.0
    for first in range(len(units) // GROUP if largest else 0):
        j0, j1, j2, j3 = group_of(units, first)
        unit0, unit1, unit2, unit3 = units[j0], units[j1], units[j2], units[j3]
        share0, share1 = _share(columns, weights, j0, largest), _share(columns, weights, j1, largest)
        share2, share3 = _share(columns, weights, j2, largest), _share(columns, weights, j3, largest)
        for k in range(len(sums)):
            sums[k] += share0 * unit0[k] + share1 * unit1[k] + share2 * unit2[k] + share3 * unit3[k]
    for k in range(len(out)):
        out[k] += largest * sums[k]


@compiled
def _share(columns: UnitColumns, weights: Floats, j: int, whole: float) -> Any:
    return np.float32(weights[j] * columns.lengths[j] / whole if j < len(weights) else 0.0)


@dispatched
def multiply_roughly(columns: UnitColumns, vector: Singles, out: Floats) -> None:
    """out ← the product of each column with the vector, in single precision."""
    units = columns.units
    widen_vectors(units)
    for first in range(len(units) // GROUP):
        group = group_of(units, first)
        unit0, unit1, unit2, unit3 = units[group[0]], units[group[1]], units[group[2]], units[group[3]]
        product0 = product1 = product2 = product3 = np.float32(0.0)
        for k in range(len(vector)):
            product0 += unit0[k] * vector[k]
            product1 += unit1[k] * vector[k]
            product2 += unit2[k] * vector[k]
            product3 += unit3[k] * vector[k]
        products = (product0, product1, product2, product3)
        for place, j in enumerate(group):
            if j < len(out):
                out[j] = products[place] * columns.lengths[j]


@add_roughly.register(Nonzeros)
def _add_nonzeros(columns: Nonzeros, weights: Floats, sums: Singles, out: Floats) -> None:
    add_columns(columns, 0, weights, out)


@multiply_roughly.register(Nonzeros)
def _multiply_nonzeros(columns: Nonzeros, vector: Singles, out: Floats) -> None:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i]
    for j in range(len(out)):
        out[j] = product_with(columns, j, vector) - columns.shifts[j] * total
