"""Rough values of the clusterings' scales and of a dispersion, for chains to start from."""

import math

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.model.regression import Regression
from bayesreg.priors.hyperpriors import Hyperprior, log_density, typical_value


def first_nuisances(regression: Regression) -> dict[str, float]:
    """A learned one is somewhat below the middle of its hyperprior, where a poor fit does least harm."""
    gaps = regression.row_likelihood.best_gaps(regression.null_linear()) if regression.family.gaps else {}
    return {
        name: gaps.get(name) or typical_value(each) / (2 if isinstance(each, Hyperprior) else 1)
        for name, each in regression.nuisances.items()
    }


def improved_nuisances(
    regression: Regression, values: dict[str, float], linear: Floats, effects: Floats, sigma: float
) -> dict[str, float]:
    """A squared scale is its effects' sum of squares over their degrees of freedom (MacKay 1992).

    The present value counts as one more effect. A family's parameter is the most probable given the fit.
    """
    from scipy.optimize import minimize_scalar

    gaps, edges = regression.row_likelihood.best_gaps(linear), regression.clusters.edges
    better = values | gaps
    for k, (name, prior) in enumerate(regression.nuisances.items()):
        if name in gaps or not isinstance(prior, Hyperprior):
            continue
        if k < len(regression.effect_blocks):
            own, theta = slice(edges[k], edges[k + 1]), values[name] ** 2
            totals = regression.clusters.totals(regression.holding(values).working(linear, sigma)[0])[own]
            determined = np.sum(theta * totals / (1 + theta * totals))
            better[name] = math.sqrt((np.sum((effects[own] / sigma) ** 2) + theta) / (determined + 1))
            continue

        def loss(x: float, name: str = name, prior: Hyperprior = prior) -> float:
            rows = regression.holding(values | {name: math.exp(x)}).log_likelihood(linear, sigma)
            return -float(rows.sum() + log_density(prior).value(x))

        bounds = math.log(values[name]) + np.array([-2, 2])
        better[name] = math.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 0.1}).x)
    return better
