"""Which columns an imputation is regressed on."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy.special import chdtri

from bayesreg._util.types import Floats, Indices

_SPANNED = 1e-8  # of a column's squared length, left beside those that were chosen
_BY_CHANCE = 0.5  # how many of the columns that were tried may enter by chance


def unit_columns(table: Floats) -> Floats:
    """Centred, and of length 1. A constant one is 0."""
    centered = table - table[:1]
    centered -= centered.mean(axis=0)
    return with_unit_length(centered)


def with_unit_length(columns: Floats) -> Floats:
    scaled = columns / np.maximum(np.abs(columns).max(axis=0, initial=0.0), np.finfo(float).tiny)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=0), 1.0)


def forward_selection(
    columns: Floats, targets: Floats, *, rows: float, most: int, tried: int, first: Iterable[int] = ()
) -> Indices:
    """Those of `first` that add anything, and then any other that predicts the targets better than chance.

    The columns and the targets are centred, and of length 1 or 0. They stand for so many `rows`, and the
    columns are the best of as many as were `tried`.
    """
    left, products = np.sum(columns**2, axis=0), columns.T @ targets
    unexplained, basis = np.ones(targets.shape[1]), np.empty((len(columns), most), order="F")
    limit, waiting = chdtri(targets.shape[1], _BY_CHANCE / max(tried, 1)), iter(first)
    chosen: list[int] = []
    while len(chosen) < most and np.any(is_open := left > _SPANNED):
        best = next((j for j in waiting if is_open[j]), None)
        if best is None:
            gains = is_open * np.sum(products**2 / unexplained, axis=1) / np.maximum(left, _SPANNED)
            if gains[best := int(np.argmax(gains))] * (rows - 1 - len(chosen)) < limit:
                break
        known = basis[:, : len(chosen)]
        direction = columns[:, best] - known @ (columns[:, best] @ known)
        basis[:, len(chosen)] = direction = direction / np.linalg.norm(direction)
        of_columns, of_targets = direction @ columns, direction @ targets
        left, products = left - of_columns**2, products - np.outer(of_columns, of_targets)
        unexplained = np.maximum(unexplained - of_targets**2, _SPANNED)
        chosen.append(best)
    return np.array(chosen, np.intp)
