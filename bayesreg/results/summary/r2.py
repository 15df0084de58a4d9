"""Bayesian R² (Gelman, Goodrich, Gabry and Vehtari 2019). Rows count by their weights."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats
from bayesreg.results.posterior import Posterior
from bayesreg.results.summary.table import describe

_PURPOSE = "Bayesian R²"


class _Variation(NamedTuple):
    """For each draw, on any common scale."""

    explained: Floats
    noise: Floats


def bayesian_r2(posterior: Posterior) -> pd.Series:
    family = posterior.family
    if family.is_least_squares:
        explained, noise = _from_sigma(posterior)
    elif family.variance and not family.cure_for_overdispersion:
        explained, noise = _from_means(posterior)
    else:
        explained, noise = _from_residuals(posterior)
    (found,) = describe((explained / (explained + noise)).reshape(*posterior.shape, 1))
    return pd.Series(found, ["mean", "median", "sd", "lower", "upper"], name="r2")


def _from_sigma(posterior: Posterior) -> _Variation:
    """The noise variance is σ². Cross-products stand for the rows, where they can and are smaller."""
    design = posterior.design
    if not design.has_short_root or design.encoder.has_offset or posterior.regression.has_clusters:
        explained = _from_residuals(posterior).explained
    else:
        root = design.moments.root[:, :-1]
        explained = posterior.squared_distances(root, np.zeros(len(root)))
    return _Variation(explained, max(design.n - 1, 1) * posterior.sigma**2)


def _from_means(posterior: Posterior) -> _Variation:
    """The noise variance is the mean of the family's own.

    Under a dispersion the residuals would mislead: a few fitted means far above their counts put R² near ½.
    """

    def sums(rows: slice, mean: Floats) -> Floats:
        return np.array([weights[rows] @ mean, weights[rows] @ mean**2, weights[rows] @ variance(mean)])

    weights, size = posterior.regression.row_weights, posterior.design.total_weight
    variance = posterior.family_at().variance
    total, squares, noise = sum(posterior.likelihood.map_mean(sums, _PURPOSE), np.zeros((3, posterior.count)))
    n = max(size, posterior.design.n)  # weights that count rows give the R² of those rows written out
    return _Variation(np.maximum(squares - total**2 / size, 0) / (n - 1), noise / n)


def _from_residuals(posterior: Posterior) -> _Variation:
    """The residuals' variance stands for that of the noise, which may be infinite, or above the family's."""
    y, weights = posterior.likelihood.observed(_PURPOSE), posterior.regression.row_weights
    y, origin = y - y[0], y[0]  # which keeps the digits of a response that is far from zero

    def sums(rows: slice, mean: Floats) -> Floats:
        fitted = mean - origin
        fitted_and_residuals = np.stack([fitted, y[rows, None] - fitted])
        return np.array([weights[rows] @ fitted_and_residuals, weights[rows] @ fitted_and_residuals**2])

    totals, squares = sum(posterior.likelihood.map_mean(sums, _PURPOSE), np.zeros((2, 2, posterior.count)))
    explained, noise = np.maximum(squares - totals**2 / weights.sum(), 0)
    return _Variation(explained, noise)
