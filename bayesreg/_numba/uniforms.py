"""Many uniform draws at once, by SplitMix64 (Steele, Lea and Flood 2014).

Each is a function of its place and of one draw from the chain's generator, so the loop vectorises. Calling
the generator for each would take three times as long.
"""

import numpy as np

from bayesreg._numba.compiled import outlined, widen_vectors
from bayesreg._util.types import Floats

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_DIGITS = 52  # of a double, after its point
_ONE = np.float64(1.0).view(np.uint64)


@outlined
def fill_uniforms(rng: np.random.Generator, out: Floats) -> None:
    widen_vectors(out)
    counter = np.uint64(np.int64(rng.random() * 2.0 ** (_DIGITS + 1)))
    for j in range(len(out)):
        bits = (counter ^ (counter >> np.uint64(30))) * _FIRST
        bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
        digits = (bits ^ (bits >> np.uint64(31))) >> np.uint64(64 - _DIGITS)
        out[j] = np.uint64(_ONE | digits).view(np.float64) - 1.0  # only AVX-512 converts a vector of integers
        counter += _STEP
