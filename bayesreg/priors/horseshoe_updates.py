"""The horseshoe's Gibbs steps for its latent precisions."""

import math

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.priors.base import Latent
from bayesreg.priors.log_density import LogDensity, evaluate
from bayesreg.priors.shape_slice import redraw_shape

_REPEATS = 2
_SLICE_WIDTH = 12.0  # in log scale, for one coefficient
_LEAST_EXCESS = 1e-15  # of a precision over 1, which rounding would lose


@compiled
def draw_precision(
    rng: np.random.Generator,
    b: Floats,
    spread: float,
    strength: float,
    factors: Floats,
    shape: Floats,
    _: LogDensity,
    latent: Latent,
) -> None:
    """p(w | u) ∝ exp(−w·u²/2)/(f² + w) for the precision w: two exponentials (Makalic and Schmidt 2016)."""
    precision, quadratic = latent.precision, latent.quadratic
    for j in range(len(b)):
        half_square, offset = 0.5 * (b[j] / spread) ** 2, factors[j] ** 2
        for _repeat in range(_REPEATS):
            auxiliary = rng.standard_exponential() / (offset + precision[j])
            precision[j] = rng.standard_exponential() / (auxiliary + half_square)
        quadratic[j] = precision[j]


@compiled
def _draw_excess(rng: np.random.Generator, rate: float) -> float:
    """From p(e) ∝ √(1 + 1/e)·exp(−rate·e), by rejection under (1 + 1/√e)·exp(−rate·e)."""
    while True:
        is_exponential = rng.random() * (1 + math.sqrt(math.pi * rate)) < 1
        excess = (rng.standard_exponential() if is_exponential else 0.5 * standard_normal(rng) ** 2) / rate
        if not rng.random() * (1 + math.sqrt(excess)) > math.sqrt(1 + excess):
            return max(excess, _LEAST_EXCESS)


@compiled
def _log_scale_density(x: float, given: tuple[float, Floats, Floats, LogDensity]) -> float:
    slab, factors, precision, prior = given
    ratio, value = slab * math.exp(-x), evaluate(prior, x)
    for j in range(len(factors)):
        value -= math.log(ratio * factors[j] ** 2 + (precision[j] - 1) / ratio)
    return value


@compiled
def draw_regularized(
    rng: np.random.Generator,
    b: Floats,
    spread: float,
    slab: float,
    factors: Floats,
    scale: Floats,
    scale_prior: LogDensity,
    latent: Latent,
) -> None:
    """The precision is 1 + e. With g = f·slab/scale, p(e | u) ∝ √(1 + 1/e)·exp(−e·u²/2)/(g² + e).

    Then the scale is slice-sampled given the precisions, each of which has a density ∝ g/(g² + e).
    """
    precision = latent.precision
    for j in range(len(b)):
        half_square, offset = 0.5 * (b[j] / spread) ** 2, (factors[j] * slab / scale[0]) ** 2
        excess = max(precision[j] - 1, 0.0)
        for _repeat in range(_REPEATS):
            excess = _draw_excess(rng, rng.standard_exponential() / (offset + excess) + half_square)
        precision[j] = latent.quadratic[j] = 1 + excess
    if scale_prior.learned:
        given = (slab, factors, precision, scale_prior)
        redraw_shape(rng, _log_scale_density, given, scale, _SLICE_WIDTH / math.sqrt(len(b)))
