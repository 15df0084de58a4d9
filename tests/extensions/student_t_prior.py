"""A prior that the package does not know, with a parameter name that it does not know either."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from bayesreg._numba.compiled import compiled
from bayesreg.priors.base import Prior

DF = 3.0


@compiled
def draw_precision(rng, b, spread, strength, factors, shape, shape_prior, latent):
    """precision | u ~ Gamma((DF + 1)/2, rate (DF/f² + u²)/2)."""
    for j in range(len(b)):
        rate = (DF / factors[j] ** 2 + (b[j] / spread) ** 2) / 2
        latent.precision[j] = latent.quadratic[j] = rng.standard_gamma((DF + 1) / 2) / rate


@dataclass(frozen=True)
class HeavyTailed(Prior):
    """b ~ StudentT(DF, 0, σ·width/factor)."""

    width: object = None

    label = "heavy-tailed"
    strength_name = "width"
    sigma_power = 1
    strength_power = 1.0
    tail_index = DF

    @property
    def update(self):
        return draw_precision

    def variable(self, prefix, spread, factors, shape, dims):
        import pymc as pm

        return pm.StudentT(f"{prefix}beta_scaled", DF, sigma=spread / factors, dims=dims)

    def unit_penalty(self, shape):
        return None

    def unit_variance(self, factors):
        return DF / (DF - 2) / factors**2

    def unit_density(self, u, factor, shape):
        return stats.t.pdf(u, DF, scale=1 / factor)

    def unit_draw(self, rng, factors, shape):
        return rng.standard_t(DF, (len(shape), len(factors))) / factors

    def log_mixing_density(self, x, factors, shape):
        return stats.gamma.logpdf(np.exp(x), DF / 2, scale=2 * factors**2 / DF) + x
