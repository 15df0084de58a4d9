"""A family that the package does not know: a real response with logistic noise."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from bayesreg._numba.compiled import compiled
from bayesreg.families.base import CURVATURES, SLOPES, VALUES, Family
from bayesreg.families.links import Identity
from bayesreg.families.polya_gamma import draw_polya_gamma
from bayesreg.families.responses import Response


@compiled
def rows(y, linear, weights, theta, out):
    total = 0.0
    for i in range(len(y)):
        precision, residual = weights[i] / theta[0] ** 2, y[i] - linear[i]
        size = max(abs(residual) * math.sqrt(precision), 1e-8)
        out[VALUES, i] = -size - 2 * math.log1p(math.exp(-size)) - math.log(theta[0])
        out[CURVATURES, i] = precision * math.tanh(size / 2) / size
        out[SLOPES, i] = out[CURVATURES, i] * residual
        total += out[VALUES, i]
    return total


@compiled
def augment(rng, y, linear, weights, theta, working_weights, working_y):
    """The density is ∝ cosh(z/2)⁻², so z is Normal given a PolyaGamma(2, z) precision."""
    for i in range(len(y)):
        z = (y[i] - linear[i]) * math.sqrt(weights[i]) / theta[0]
        working_weights[i] = weights[i] * (draw_polya_gamma(rng, z) + draw_polya_gamma(rng, z))
        working_y[i] = y[i]


@dataclass(frozen=True)
class LogisticNoise(Family):
    label = "logistic-noise"
    purpose = "with logistic noise"
    link = Identity()
    response = Response()
    has_sigma = True
    is_log_concave = True
    unit_noise_variance = math.pi**2 / 3
    tail_index = math.inf
    rows = staticmethod(rows)

    augment = staticmethod(augment)

    def observe(self, name, linear, sigma, precisions, observed, dims):
        import pymc as pm

        return pm.Logistic(name, linear, sigma / np.sqrt(precisions), observed=observed, dims=dims)

    def log_density(self, y, linear, sigma, precisions):
        return stats.logistic.logpdf(y, linear, sigma / np.sqrt(precisions))

    def draw(self, rng, linear, sigma, precisions):
        return linear + sigma / np.sqrt(precisions) * rng.logistic(size=linear.shape)

    def cdf(self, y, linear, sigma, precisions):
        return special.expit((y - linear) * np.sqrt(precisions) / sigma)

    def quantile(self, prob, linear, sigma, precisions):
        return linear + sigma / np.sqrt(precisions) * special.logit(prob)
