"""The scaled columns Z, read from the rows a few at a time, so that a large X is never widened whole."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from bayesreg._util.resources import CACHE_CELLS
from bayesreg._util.types import Floats, Indices
from bayesreg.design.design import Design
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.model import Regression


def fitted_values(design: Design, scaled: Floats) -> Floats:
    """Z·b."""
    beta, fitted = design.scaling.to_data(scaled) * ~design.constant, np.zeros(design.n)
    for rows, columns, centered in _centered_chunks(design):
        fitted[rows] += centered @ beta[columns]
    return fitted


def training_predictor(regression: Regression, coefficients: Coefficients) -> Floats:
    """The linear predictor of `regression.y`, with any offset and cluster effects."""
    linear = coefficients.intercept + fitted_values(regression.design, coefficients.scaled)
    if regression.offset is not None:
        linear += regression.offset
    if regression.has_clusters:
        linear += regression.clusters.of_rows(coefficients.effects)
    return linear


def column_products(design: Design, values: Floats) -> Floats:
    """values·Z, where the last axis of `values` runs over the rows."""
    products = np.zeros((*values.shape[:-1], len(design.names)))
    for rows, columns, centered in _centered_chunks(design):
        products[..., columns] += values[..., rows] @ centered
    return design.scaling.apply(products) * ~design.constant


def _centered_chunks(design: Design) -> Iterator[tuple[slice, slice, Floats]]:
    """Cut along whichever axis keeps each chunk in one piece of memory."""
    X, whole = design.dataset.X, slice(None)
    by_columns = X.flags.f_contiguous
    count, length = X.shape[::-1] if by_columns else X.shape
    step = max(1, CACHE_CELLS // max(1, length))
    for start in range(0, count, step):
        part = slice(start, start + step)
        rows, columns = (whole, part) if by_columns else (part, whole)
        centered = X[rows, columns].astype(float)
        centered -= design.center[columns]
        yield rows, columns, centered


class ProjectedColumns:
    """Weighted least squares in the penalised coefficients alone, with the unpenalised columns regressed out.

    Unlike `design.reduced` it keeps all the rows, and so needs no factorisation of the penalised columns.
    """

    def __init__(self, design: Design) -> None:
        self._design, data = design, design.dataset
        self._root = np.ones(design.n) if data.weights is None else np.sqrt(data.weights)
        flat = self._root[:, None] * design.scaled_columns(design.unpenalized)
        self._basis, self._factor = linalg.qr(flat, mode="economic")
        y = self._root * (data.net_y - design.y_center) * (design.y_sd > 0)
        self._flat_y = y @ self._basis
        self._flat_cross = self.products(self._basis.T) if flat.size else np.zeros((0, len(design.penalized)))
        self.y = y - self._basis @ self._flat_y
        self.lengths = design.z_sd[design.penalized] * np.sqrt(design.total_weight)

    def take(self, positions: Indices) -> Floats:
        """Some of the penalised columns, each divided by its length before the projection."""
        columns = self._design.scaled_columns(self._design.penalized[positions])
        columns *= self._root[:, None]
        if self._basis.size:
            columns -= self._basis @ self._flat_cross[:, positions]
        columns /= self.lengths[positions]
        return columns

    def products(self, values: Floats) -> Floats:
        """With each penalised column before the projection, which is the same for a residual."""
        return column_products(self._design, self._root * values)[..., self._design.penalized]

    def coefficients(self, b: Floats) -> Coefficients:
        """As `Coefficients.profiled`."""
        flat = linalg.solve_triangular(self._factor, self._flat_y - self._flat_cross @ b)
        return Coefficients(self._design.assemble(b, flat), self._design.y_center)
