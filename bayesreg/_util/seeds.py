"""The random numbers of what is worked out from a fit."""

from typing import Any

import numpy as np

from bayesreg._util.checks import whole


def generator(seed: Any, *salt: int) -> np.random.Generator:
    """A stream that is unrelated to those of the chains with this seed, and to those with other salt."""
    return np.random.default_rng([whole("seed", seed, 0), *b"results", *salt])
