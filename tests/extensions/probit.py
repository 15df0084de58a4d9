"""A link that the package does not know."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

import bayesreg as br
from bayesreg._numba.compiled import compiled
from bayesreg.families.base import CURVATURES, SLOPES, VALUES
from bayesreg.families.links import Link


class ProbitLink(Link):
    degree = 0.0

    def __call__(self, mean):
        return special.ndtri(np.clip(mean, 1e-12, 1 - 1e-12))

    def inverse(self, linear):
        return special.ndtr(linear)


@compiled
def rows(y, linear, weights, theta, out):
    total = 0.0
    for i in range(len(y)):
        out[VALUES, i] = out[SLOPES, i] = out[CURVATURES, i] = 0.0
        for sign, share in ((1.0, y[i]), (-1.0, 1.0 - y[i])):
            z = max(sign * linear[i], -37.0)
            chance = 0.5 * math.erfc(-z / math.sqrt(2))
            mills = math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi) / chance
            out[VALUES, i] += weights[i] * share * math.log(chance)
            out[SLOPES, i] += weights[i] * share * sign * mills
            out[CURVATURES, i] += weights[i] * share * mills * (z + mills)
        total += out[VALUES, i]
    return total


@dataclass(frozen=True)
class Probit(br.Bernoulli):
    label = "probit"
    purpose = "for two classes (probit)"
    link = ProbitLink()
    unit_noise_variance = 1.0
    rows = staticmethod(rows)
    augment = referee = None

    def observe(self, name, linear, sigma, precisions, observed, dims):
        import pymc as pm

        return pm.Bernoulli(name, pm.math.invprobit(linear), observed=observed, dims=dims)

    def log_density(self, y, linear, sigma, precisions):
        return y * special.log_ndtr(linear) + (1 - y) * special.log_ndtr(-linear)
