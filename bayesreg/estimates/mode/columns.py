"""The scaled columns Z, read from the rows a few at a time, so that a large X is never widened whole."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bayesreg._util.resources import CACHE_CELLS
from bayesreg._util.types import Floats, Indices
from bayesreg.design.design import Design
from bayesreg.encoding.dataset import or_one
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.model import Regression


def fitted_values(design: Design, scaled: Floats) -> Floats:
    """Z·b."""
    if design.is_sparse:
        return scaled @ design.sparse_columns
    beta, fitted = design.scaling.to_data(scaled) * ~design.constant, np.zeros(design.n)
    if len(nonzero := np.flatnonzero(beta)) < len(beta) / 8:
        return (design.dataset.X[:, nonzero] - design.center[nonzero]) @ beta[nonzero]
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
    if design.is_sparse:
        return (design.sparse_columns @ values.T).T
    products = np.zeros((*values.shape[:-1], len(design.names)))
    for rows, columns, centered in _centered_chunks(design):
        products[..., columns] += values[..., rows] @ centered
    return design.scaling.apply(products) * design.varies


def unweighted_rows(design: Design, used: Indices) -> tuple[Floats, Floats]:
    """Some columns of Z, and the centred y, whose plain least squares is the design's."""
    if design.data is None:
        Z, y = design.root
        return Z[:, used], y
    Z, root = design.scaled_columns(used), np.sqrt(or_one(design.data.weights) * np.ones(design.n))
    Z *= root[:, None]
    return Z, root * (design.data.net_y - design.y_center) * (design.y_sd > 0)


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
