"""Whether a coefficient is clearly not zero."""

import numpy as np

from bayesreg._util.types import Floats, Mask
from bayesreg.results.posterior import Posterior, tails


def clear_of_zero(posterior: Posterior, prob: float = 0.95) -> Mask:
    """By column: whether its equal-tailed interval excludes zero.

    With a sign it always does. Its mean must then be as many sds from zero as that of a truncated Normal
    whose interval, before the truncation, would just reach zero. That is 2.15 at 95%.
    """
    lower, upper = (
        posterior.interval
        if prob == 0.95 and posterior.summary.is_whole
        else posterior.quantiles(tails(prob))
    )
    is_clear = (lower > 0) | (upper < 0)
    if len(signed := np.flatnonzero(posterior.design.column_signs)):
        is_clear[signed] = is_far_from_zero(posterior["beta"][:, signed], prob)
    return is_clear


def is_far_from_zero(draws: Floats, prob: float | Floats) -> Mask:
    """By the rule for a sign, along the first axis."""
    from scipy import special

    z = special.ndtri((1 + prob) / 2)
    lift = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / special.ndtr(z)
    return np.abs(draws.mean(axis=0)) > (z + lift) / np.sqrt(1 - lift * (z + lift)) * draws.std(axis=0)
