"""Many uniform draws at once, by SplitMix64 (Steele, Lea and Flood 2014).

Each is a function of its place and of one draw from the chain's generator, so the loop vectorises. Calling
the generator for each would take three times as long.
"""

import numpy as np

from bayesreg._numba.compiled import outlined, widen_vectors
from bayesreg._util.types import Floats

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_BITS = 53  # of a double


@outlined
def fill_uniforms(rng: np.random.Generator, out: Floats) -> None:
    widen_vectors(out)
    seed = np.uint64(np.int64(rng.random() * 2.0**_BITS))
    for j in range(len(out)):
        bits = seed + np.uint64(j) * _STEP
        bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
        bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
        out[j] = np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(64 - _BITS)) * 2.0**-_BITS
