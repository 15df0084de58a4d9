"""U'Z for markers, as the product of U' and int8 columns. That is a quarter of the bytes to read.

U is orthogonal to the flat columns, so it centres the markers too. A pass of steps adds markers to the fitted
values as they are, and keeps count of what that adds along the flat columns.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import dispatched
from bayesreg._util.types import Floats
from bayesreg.design.design import Design
from bayesreg.design.least_squares import Spectrum, column_norms, flat_basis, panels
from bayesreg.sampling.gibbs.linalg.aligned import aligned_zeros
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, dot
from bayesreg.sampling.gibbs.linalg.columns import add_columns
from bayesreg.sampling.gibbs.linalg.markers import Markers
from bayesreg.sampling.gibbs.linalg.single import (
    GROUP,
    Singles,
    UnitColumns,
    combine_exactly,
    multiply_group,
    multiply_roughly,
    products_in_groups,
)


class RotatedMarkers(NamedTuple):
    """The first three are as in `UnitColumns`, but a unit vector is U' times `units` times its multiple."""

    units: np.ndarray
    lengths: Floats
    overlaps: Floats
    multiples: Floats
    markers: Markers
    rotation: UnitColumns  # U'
    cross: Floats  # each row of `units` along an orthonormal basis of the flat columns
    inside: Floats  # likewise, what a pass has added
    singles: Singles  # vectors over the rows, as are
    doubles: Floats

    @classmethod
    def of(cls, design: Design, spectrum: Spectrum) -> RotatedMarkers:
        markers, rotated = Markers.of(design, design.penalized), spectrum.rotated
        flat = np.column_stack(
            [np.ones((design.n, int(design.intercept))), design.scaled_columns(design.unpenalized)]
        )
        basis, _ = flat_basis(flat, [])
        units, padding = markers.raw.units, (0, len(markers.raw.units) - rotated.shape[1])
        left, cross = np.zeros((len(rotated), design.n)), np.zeros((len(units), basis.shape[1]))
        for panel in panels(rotated):
            columns = units[panel, : design.n].astype(float)
            left += (
                rotated[:, panel] * (markers.raw.lengths[panel] * spectrum.column_scale[panel] ** 2)
            ) @ columns
            cross[panel] = columns @ basis
        left = (left - left @ basis @ basis.T) / spectrum.singular[:, None] ** 2
        lengths = np.pad(column_norms(rotated), padding)
        multiples = markers.raw.lengths / np.where(lengths > 0, lengths, np.inf)
        overlaps = (products_in_groups(units) - products_in_groups(cross)) * products_in_groups(multiples)
        rotation = UnitColumns.of(left)
        return cls(units, lengths, overlaps, multiples, markers, rotation, cross, *np.zeros((3, 0)))

    def for_a_chain(self) -> RotatedMarkers:
        return self._replace(
            inside=np.zeros(self.cross.shape[1]),
            singles=aligned_zeros(GROUP, self.units.shape[1], np.float32),
            doubles=np.zeros((GROUP, self.units.shape[1])),
        )


@combine_exactly.register(RotatedMarkers)
def _combine(columns: RotatedMarkers, weights: Floats, out: Floats) -> None:
    fitted = columns.doubles[0, : len(columns.rotation.lengths)]
    for i in range(len(fitted)):
        fitted[i] = 0.0
    add_columns(columns.markers, 0, weights, fitted)
    combine_exactly(columns.rotation, fitted, out)


@multiply_group.register(RotatedMarkers)
def _multiply_group(columns: RotatedMarkers, vectors: Singles, out: Floats) -> None:
    multiply_group(columns.rotation, vectors, columns.doubles)
    for row in range(GROUP):
        for i in range(len(columns.rotation.lengths)):
            columns.singles[row, i] = columns.doubles[row, i] * columns.rotation.lengths[i]
    multiply_group(columns.markers.raw, columns.singles, out)
    for row in range(GROUP):
        for j in range(len(columns.multiples)):
            out[row, j] *= columns.multiples[j]


# For a pass of steps. With `UnitColumns`, each of these changes nothing.


@dispatched
def to_rows(columns: UnitColumns, residual: Singles, gained: Singles) -> tuple[Singles, Singles]:
    """The residual, and zeros for the gain, over the entries of `units`."""
    return residual, gained


@to_rows.register(RotatedMarkers)
def _to_rows(columns: RotatedMarkers, residual: Singles, gained: Singles) -> tuple[Singles, Singles]:
    values = columns.doubles[0, : len(columns.rotation.lengths)]
    multiply_roughly(columns.rotation, residual, values)
    for i in range(len(values)):
        columns.singles[0, i], columns.singles[1, i] = values[i], 0.0
    for k in range(len(columns.inside)):
        columns.inside[k] = 0.0
    return columns.singles[0], columns.singles[1]


@dispatched
def from_rows(columns: UnitColumns, gained: Singles) -> None:
    """Leave the gain in `gained`."""


@from_rows.register(RotatedMarkers)
def _from_rows(columns: RotatedMarkers, gained: Singles) -> None:
    rotation = columns.rotation
    for i in range(len(rotation.lengths)):
        unit, multiple = rotation.units[i], np.float32(columns.singles[1, i] * rotation.lengths[i])
        for k in range(len(gained)):
            gained[k] += multiple * unit[k]


@dispatched
def unit_product(columns: UnitColumns, j: int, product: float) -> float:
    """From that of its row of `units` with the residual."""
    return product


@unit_product.register(RotatedMarkers)
def _unit_product(columns: RotatedMarkers, j: int, product: float) -> float:
    return columns.multiples[j] * (product + dot(columns.cross[j], columns.inside))


@dispatched
def row_multiple(columns: UnitColumns, j: int, shift: float) -> float:
    """Of its row of `units`, as the fitted values gain `shift` times the unit vector."""
    return shift


@row_multiple.register(RotatedMarkers)
def _row_multiple(columns: RotatedMarkers, j: int, shift: float) -> float:
    add_multiple(columns.inside, shift * columns.multiples[j], columns.cross[j])
    return shift * columns.multiples[j]
