"""Whether the residuals follow one another in the order of a date. The rows' own order proves nothing."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import ndtri

from bayesreg._util.types import Floats, Indices
from bayesreg.results.checks.check import FALSE_ALARMS, Check, Fitted

_NAME = "autocorrelation"
_FEWEST_DATES = 10
_LEAST_CORRELATION = 0.2  # below it the intervals are at most a fifth too narrow


def autocorrelation(fitted: Fitted) -> Check | None:
    correlations = _correlations(fitted)
    if not correlations:
        return None
    failed = autocorrelated_by(fitted)
    date = failed or max(correlations, key=lambda name: correlations[name][0])
    correlation = correlations[date][0]
    size = f"In the order of {date!r}, the residuals have an autocorrelation of {correlation:.2f}"
    if not failed:
        return Check(_NAME, correlation, True, f"{size}.")
    return Check(
        _NAME,
        correlation,
        False,
        f"{size}. The intervals take the rows for independent, so effects can look clear by chance.",
        "Fit the changes from one date to the next, or add the previous response as a predictor. Until "
        "then, cross-validation predicts forwards in time.",
        f"Rows that are close in {date} err in the same way, so there is less evidence than the intervals "
        "suggest. Effects can look clear when two things only drift together.",
    )


def autocorrelated_by(fitted: Fitted) -> str | None:
    """The date column by which the residuals are most correlated, if that matters for any."""
    correlations = _correlations(fitted)
    failed = {name: value for name, (value, limit) in correlations.items() if value > limit}
    return max(failed, key=failed.__getitem__, default=None)


def _correlations(fitted: Fitted) -> dict[str, tuple[float, float]]:
    """By date column, the correlation and its limit."""
    if fitted.data is None or fitted.data.spells is not None:  # a date of death orders residuals by itself
        return {}
    dates = fitted.data.dates
    found = {name: _lag_one(ranks, *fitted.working) for name, ranks in dates.items()}
    return {name: each for name, each in found.items() if each}


def _lag_one(ranks: Indices, weights: Floats, residuals: Floats) -> tuple[float, float] | None:
    """The rows of one date are pooled, since they have no order."""
    is_dated = ranks >= 0
    totals = np.bincount(ranks[is_dated], weights[is_dated])
    sums = np.bincount(ranks[is_dated], (weights * residuals)[is_dated])[totals > 0]
    if len(sums) < _FEWEST_DATES or not sums.any():
        return None
    scores = sums / np.sqrt(totals[totals > 0])
    scores /= np.abs(scores).max()
    limit = max(_LEAST_CORRELATION, -ndtri(FALSE_ALARMS) / math.sqrt(len(scores)))
    return float(scores[1:] @ scores[:-1] / (scores @ scores)), float(limit)
