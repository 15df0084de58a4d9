"""A family that the package does not know: a positive response whose sd is in proportion to its mean."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import stats

from bayesreg._numba.compiled import compiled
from bayesreg.errors import BayesregError
from bayesreg.families.base import CURVATURES, SLOPES, VALUES, Family
from bayesreg.families.links import Log
from bayesreg.families.responses import Response
from bayesreg.priors.hyperpriors import HalfCauchy


class Positive(Response):
    def coded(self, values, precisions, name, index):
        if np.any(values <= 0):
            raise BayesregError(f"{name!r} must be positive.")
        return values


@compiled
def rows(y, linear, weights, theta, out):
    shape, total = theta[1], 0.0
    constant = shape * math.log(shape) - math.lgamma(shape)
    for i in range(len(y)):
        log_ratio = math.log(y[i]) - linear[i]
        ratio = math.exp(log_ratio)
        out[VALUES, i] = weights[i] * (constant + shape * (log_ratio - ratio))
        out[SLOPES, i] = weights[i] * shape * (ratio - 1)
        out[CURVATURES, i] = weights[i] * shape * ratio
        total += out[VALUES, i]
    return total


@dataclass(frozen=True)
class GammaResponse(Family):
    shape: object = None

    label = "gamma"
    purpose = "for positive amounts (gamma)"
    link = Log()
    response = Positive()
    has_sigma = False
    is_log_concave = True
    unit_noise_variance = 1.0
    tail_index = math.inf
    default_parameters: ClassVar = {"shape": HalfCauchy(5.0)}
    rows = staticmethod(rows)

    def observe(self, name, linear, sigma, precisions, observed, dims):
        import pymc as pm

        return pm.Gamma(name, self.shape, self.shape * pm.math.exp(-linear), observed=observed, dims=dims)

    def log_density(self, y, linear, sigma, precisions):
        return stats.gamma.logpdf(y, self.shape, scale=self.mean(linear) / self.shape)

    def draw(self, rng, linear, sigma, precisions):
        return rng.gamma(self.shape, self.mean(linear) / self.shape)

    def cdf(self, y, linear, sigma, precisions):
        return stats.gamma.cdf(y, self.shape, scale=self.mean(linear) / self.shape)

    def quantile(self, prob, linear, sigma, precisions):
        return stats.gamma.ppf(prob, self.shape, scale=self.mean(linear) / self.shape)

    def variance(self, mean):
        return mean**2 / self.shape
