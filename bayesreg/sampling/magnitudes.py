"""Refusing sizes that double precision cannot square."""

import math

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.model import Regression
from bayesreg.priors.hyperpriors import Hyperprior

_MOST_DECADES = 50


def require_moderate(regression: Regression) -> None:
    """A fixed σ must be within reach of y's sd, and a fixed prior's width within reach of σ."""
    design, sigma = regression.design, regression.sigma
    noise = response = math.log10(design.y_sd or 1.0)
    if not isinstance(sigma, Hyperprior):
        noise = math.log10(sigma)
        if design.y_sd and abs(noise - response) > _MOST_DECADES:
            raise _too_far(f"sigma={sigma:g}", "the sd of y")
    for block in regression.blocks:
        if len(block.columns) and not isinstance(block.strength, Hyperprior):
            longest = design.reduced.lengths[block.span].max()
            width = block.prior.strength_power * math.log10(block.strength) + math.log10(longest)
            if abs(width + (block.prior.sigma_power - 1) * noise) > _MOST_DECADES:
                raise _too_far(f"The width of {block.prior}", "the noise")


def require_finite(*draws: Floats) -> None:
    if not all(np.isfinite(values).all() for values in draws):
        raise BayesregError(
            "The draws overflowed. Under Horseshoe, a few columns may fit y exactly or separate its classes, "
            "which makes the posterior improper: look for the response among the predictors. Otherwise bring "
            'y, sigma and the prior to moderate sizes, and keep standardize="sd" (--standardize sd).'
        )


def _too_far(what: str, yardstick: str) -> BayesregError:
    return BayesregError(
        f"{what} differs from {yardstick} by a factor of over 1e{_MOST_DECADES}, which is more than can be "
        "sampled. Give a more moderate value."
    )
