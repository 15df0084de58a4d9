"""The Normal distribution on one side of a bound."""

import math

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal


@outlined
def draw_beyond(rng: np.random.Generator, mean: float, sd: float, sign: float, bound: float) -> float:
    """A draw whose distance from the bound has this sign. With a sign of 0 there is no bound."""
    if not sign:
        return mean + sd * standard_normal(rng)
    least = sign * (bound - mean) / sd
    if not math.isfinite(least):
        return math.nan
    rate = 0.5 * (least + math.hypot(least, 2.0))
    while True:
        if least < 0:
            excess = standard_normal(rng) - least
            if excess > 0:
                return bound + sign * sd * excess
        else:  # by rejection from an exponential tail (Robert 1995)
            excess = rng.standard_exponential() / rate
            if (excess - 1 / rate) ** 2 < 2 * rng.standard_exponential():
                return bound + sign * sd * excess


@compiled
def log_share_above(least: float) -> float:
    """log P(z > least), for a standard Normal z."""
    if least < 30:
        return math.log(0.5 * math.erfc(least / math.sqrt(2.0)))
    return math.log((1 - least**-2 + 3 * least**-4) / (least * math.sqrt(2 * math.pi))) - 0.5 * least**2
