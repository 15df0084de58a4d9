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
    """A matrix as a length and a unit vector for each column, so that nothing leaves a single's range."""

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
        groups = units.reshape(-1, GROUP, units.shape[1])
        overlaps = np.einsum("gik,gjk->gij", groups, groups, dtype=float).reshape(-1, GROUP)
        return cls(units, np.pad(lengths, (0, len(units) - count)), overlaps)


@dispatched
def multiply_group(columns: UnitColumns, vectors: Singles, out: Floats) -> None:
    """out[i, j] ← units[j]·vectors[i], for a group of vectors. Two rows at a time share each load."""
    units = columns.units
    widen_vectors(units)
    first, second, third, fourth = vectors[0], vectors[1], vectors[2], vectors[3]
    for j in range(0, len(units), 2):
        even, odd = units[j], units[j + 1]
        even0 = even1 = even2 = even3 = odd0 = odd1 = odd2 = odd3 = np.float32(0.0)
        for k in range(len(even)):
            even0 += even[k] * first[k]
            even1 += even[k] * second[k]
            even2 += even[k] * third[k]
            even3 += even[k] * fourth[k]
            odd0 += odd[k] * first[k]
            odd1 += odd[k] * second[k]
            odd2 += odd[k] * third[k]
            odd3 += odd[k] * fourth[k]
        out[0, j], out[1, j], out[2, j], out[3, j] = even0, even1, even2, even3
        out[0, j + 1], out[1, j + 1], out[2, j + 1], out[3, j + 1] = odd0, odd1, odd2, odd3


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
    for j in range(0, len(weights) if largest else 0, GROUP):
        unit0, unit1, unit2, unit3 = units[j], units[j + 1], units[j + 2], units[j + 3]
        share0, share1 = _share(columns, weights, j, largest), _share(columns, weights, j + 1, largest)
        share2, share3 = _share(columns, weights, j + 2, largest), _share(columns, weights, j + 3, largest)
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
    for j in range(0, len(out), GROUP):
        unit0, unit1, unit2, unit3 = units[j], units[j + 1], units[j + 2], units[j + 3]
        product0 = product1 = product2 = product3 = np.float32(0.0)
        for k in range(len(vector)):
            product0 += unit0[k] * vector[k]
            product1 += unit1[k] * vector[k]
            product2 += unit2[k] * vector[k]
            product3 += unit3[k] * vector[k]
        products = (product0, product1, product2, product3)
        for place in range(min(GROUP, len(out) - j)):
            out[j + place] = products[place] * columns.lengths[j + place]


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
