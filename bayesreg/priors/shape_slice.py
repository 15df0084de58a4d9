"""A slice-sampling step for a prior's shape."""

import math
from typing import Any

import numpy as np

from bayesreg._numba.compiled import inlined
from bayesreg._util.types import Floats


@inlined
def redraw_shape(rng: np.random.Generator, density: Any, given: Any, shape: Floats, width: float) -> None:
    """`density(x, given)` is the log density of x = log(shape[0]), and `width` is in x."""
    current = math.log(shape[0])
    level = density(current, given) - rng.standard_exponential()
    lower = current - width * rng.random()
    upper = lower + width
    while upper - lower > 1e-14 * (1 + abs(current)):
        trial = lower + (upper - lower) * rng.random()
        if density(trial, given) >= level:
            shape[0] = math.exp(trial)
            break
        lower, upper = (trial, upper) if trial < current else (lower, trial)
