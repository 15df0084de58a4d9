"""Whether a result exists. Each function gives a sentence on why it does not, or else None."""

from __future__ import annotations

from collections.abc import Callable

from bayesreg.errors import ComputationError
from bayesreg.results.points import NO_MODE
from bayesreg.results.posterior import Posterior


def to_mode(posterior: Posterior) -> str | None:
    if posterior.kept:
        return posterior.kept.obstacles.get("map")
    return posterior.regression.predictors_obstacle(NO_MODE) or posterior.likelihood.mode_obstacle()


def to_penalized(posterior: Posterior) -> str | None:
    from bayesreg.estimates.referees.linear import penalized_obstacle

    if posterior.kept:
        return posterior.kept.obstacles.get("penalized")
    if obstacle := posterior.likelihood.penalized_obstacle() or to_mode(posterior):
        return obstacle
    regression, medians = posterior.regression, posterior.medians
    return penalized_obstacle(regression, regression.penalties(medians, medians["sigma"]))


def to_cross_validated(posterior: Posterior) -> str | None:
    from bayesreg.estimates.tuning.cross_validation import cross_validation_obstacle

    if posterior.kept:
        return posterior.kept.obstacles.get("cv")
    refit_obstacle = posterior.likelihood.refit_obstacle("Cross-validation")
    return refit_obstacle or cross_validation_obstacle(posterior.regression)


def to_r2(posterior: Posterior) -> str | None:
    if posterior.kept:
        return posterior.kept.obstacles.get("r2")
    return None if posterior.family.is_least_squares else posterior.likelihood.mean_obstacle("Bayesian R²")


def optional[T](compute: Callable[[], T], obstacle: str | None = None) -> tuple[T | None, str]:
    """For a part of a table or a page: the result, or else why it is missing. Any other fault is raised."""
    if obstacle:
        return None, obstacle
    try:
        return compute(), ""
    except ComputationError as failure:
        return None, str(failure)
