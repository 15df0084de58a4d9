"""Exact draws from PolyaGamma(1, z), by the alternating series of Polson, Scott and Windle (2013)."""

import math

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal

_JOIN = 0.64  # the envelope is an inverse Gaussian to the left of this, and an exponential to the right


@compiled
def draw_polya_gamma(rng: np.random.Generator, z: float) -> float:
    if not math.isfinite(z):
        return math.nan
    tilt = 0.5 * abs(z)
    rate = 0.125 * math.pi**2 + 0.5 * tilt * tilt
    right = _right_share(tilt, rate)
    while True:
        x = _JOIN + rng.standard_exponential() / rate if rng.random() < right else _left_piece(rng, tilt)
        if _accepted(rng.random(), x):
            return 0.25 * x


@compiled
def _right_share(tilt: float, rate: float) -> float:
    if tilt > 20:  # the share is below 1e-45
        return 0.0
    right = 0.5 * math.pi / rate * math.exp(-rate * _JOIN)
    width, decay = math.sqrt(2 * _JOIN), math.exp(-tilt)
    left = decay * math.erfc((1 - tilt * _JOIN) / width) + math.erfc((1 + tilt * _JOIN) / width) / decay
    return right / (right + left)


@compiled
def _left_piece(rng: np.random.Generator, tilt: float) -> float:
    """InverseGaussian(mean 1/tilt, shape 1), given that it is below the join."""
    while tilt * _JOIN < 1:
        excess = rng.standard_exponential()
        if excess * excess * _JOIN <= 2 * rng.standard_exponential():
            x = _JOIN / (1 + _JOIN * excess) ** 2
            if rng.standard_exponential() >= 0.5 * tilt * tilt * x:
                return x
    while True:
        half_square = 0.5 * standard_normal(rng) ** 2
        root = tilt + half_square + math.sqrt(half_square * (half_square + 2 * tilt))
        x = 1 / root if rng.random() * (root + tilt) <= root else root / (tilt * tilt)
        if x <= _JOIN:
            return x


@compiled
def _accepted(uniform: float, x: float) -> bool:
    """Compare with density/envelope = Σₖ (−1)ᵏ(2k + 1)·exp(−k(k + 1)·decay), which partial sums bracket."""
    if uniform < 0.994:  # the ratio is above this for every x
        return True
    decay = 2 / x if x <= _JOIN else 0.5 * math.pi**2 * x
    partial, k = 1.0, 1
    while True:
        partial -= (2 * k + 1) * math.exp(-k * (k + 1) * decay)
        if uniform <= partial:
            return True
        partial += (2 * k + 3) * math.exp(-(k + 1) * (k + 2) * decay)
        if uniform > partial:
            return False
        k += 2
