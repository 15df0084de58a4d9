"""The training rows in thirds, by the posterior mean of their linear predictor."""

from __future__ import annotations

import numpy as np

from bayesreg._util.types import Indices
from bayesreg.estimates.mode.columns import training_predictor
from bayesreg.results import points
from bayesreg.results.posterior import Posterior

_FEWEST_ROWS = 30  # to part at all


def thirds(posterior: Posterior, noun: str) -> tuple[list[str], Indices]:
    """The groups' names, and each row's. Rows that tie stay together, which may leave fewer groups."""
    regression, mean = posterior.regression, points.estimate(posterior, posterior.mean, "posterior mean")
    _, places = np.unique(training_predictor(regression, mean._coefficients).round(12), return_inverse=True)
    totals = np.bincount(places, regression.row_weights)
    middles = (np.cumsum(totals) - totals / 2) / totals.sum()
    count = 3 if regression.observations.sum() >= _FEWEST_ROWS else 1
    present, groups = np.unique((count * middles).astype(np.intp)[places], return_inverse=True)
    words = [[], ["lower", "higher"], ["low", "middle", "high"]][len(present) - 1]
    return [f"{word} {noun}" for word in words] or ["all rows"], groups
