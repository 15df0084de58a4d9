"""The faults of fits that were saved before version 0.3."""

from __future__ import annotations

from bayesreg._util.names import counted
from bayesreg.results.checks.check import Check, Fitted


def learned_factors(fitted: Fitted) -> Check | None:
    """For a saved fit whose penalty factors came from a first fit of the same rows."""
    if not fitted.posterior.choice.factors_saw_y:
        return None
    factors = fitted.regression.factors
    return Check(
        "adaptive penalty factors",
        float(factors.max() / factors.min()),
        False,
        "The adaptive penalty factors were learned from these same rows. The intervals treat them as known, "
        "so they overstate the evidence for the effects that looked largest.",
        "Fit again with prior=AdaptiveLasso() (--prior adaptive-lasso).",
        "The penalty was fitted to each variable's apparent effect, which overstates the largest.",
    )


def filled_means(fitted: Fitted) -> Check | None:
    """For a saved fit whose missing values became their columns' means."""
    usage = fitted.posterior.design.usage
    if usage.imputations or not usage.imputed:
        return None
    count = sum(usage.imputed.values())
    return Check(
        "imputed means",
        count,
        False,
        f"The fit took its column's mean for each of {counted(count, 'missing value')}. That passes part of "
        "a column's effect to others, and makes the intervals too narrow.",
        'Fit again: missing="impute" (--missing impute) is now multiple imputation.',
        "Missing values were replaced by averages, which can credit one variable with another's effect.",
    )
