"""Counts, whose mean is exp(linear predictor): the Poisson and the negative binomial."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.families import elementary
from bayesreg.families.base import CURVATURES, SLOPES, VALUES, Cure, Family
from bayesreg.families.links import LogRate
from bayesreg.families.responses import Counts
from bayesreg.priors.hyperpriors import HalfCauchy, Hyperprior

# A tiny dispersion lets the mean wander to where `elementary.exp` is level, and the likelihood would rise
# from there without end. So the kernels stop short of it.
_LARGEST_LINEAR = 600.0


@compiled
def _poisson_rows(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    values, slopes, curvatures, total = out[VALUES], out[SLOPES], out[CURVATURES], 0.0
    for i in range(len(y)):
        curvatures[i] = elementary.exp(linear[i])
    for i in range(len(y)):
        mean = curvatures[i]
        values[i] = value = weights[i] * (y[i] * linear[i] - mean)
        slopes[i], curvatures[i] = weights[i] * (y[i] - mean), weights[i] * mean
        total += value
    return total


@compiled
def _negative_binomial_rows(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    values, slopes, curvatures, total = out[VALUES], out[SLOPES], out[CURVATURES], 0.0
    size, log_size = theta[1], math.log(theta[1])
    for i in range(len(y)):
        curvatures[i] = elementary.exp(linear[i] - log_size)
    for i in range(len(y)):
        values[i] = elementary.log1p(curvatures[i])
    for i in range(len(y)):
        odds, trials = curvatures[i], weights[i] * (y[i] + size)
        share = 1.0 / (1.0 + odds)
        wall = 1e30 * max(linear[i] - _LARGEST_LINEAR, 0.0)
        values[i] = value = weights[i] * y[i] * linear[i] - trials * values[i] - wall
        slopes[i] = weights[i] * (y[i] * share - size * (odds * share))
        curvatures[i] = trials * (odds * share) * share
        total += value
    return total


@compiled
def _in_dispersion(
    y: Floats, means: Floats, weights: Floats, distinct_y: Floats, distinct_weights: Floats, theta: Floats
) -> float:
    size = theta[1]
    total, origin, log_size, inverse = 0.0, math.lgamma(size), math.log(size), 1.0 / size
    for i in range(len(y)):
        total -= weights[i] * (y[i] + size) * elementary.log(1.0 + means[i] * inverse)
    for k in range(len(distinct_y)):
        total += distinct_weights[k] * (math.lgamma(distinct_y[k] + size) - origin - distinct_y[k] * log_size)
    return total


class _OfCounts(Family):
    link = LogRate()
    response = Counts()
    has_sigma = False
    is_log_concave = True
    unit_noise_variance = math.pi**2 / 6  # of the logarithm of the wait for an event
    tail_index = math.inf

    def null_predictor(self, y: Floats) -> float:
        return math.log(y.mean() or 1.0)

    def start(self, y: Floats, null_linear: Floats) -> Floats:
        return np.log(y + np.minimum(0.5, np.exp(null_linear)))

    def _drawable(self, rate: Floats) -> Floats:
        return np.minimum(rate, self.response.largest_mean)


@dataclass(frozen=True)
class Poisson(_OfCounts):
    """Poisson regression for counts, with a log link.

    The response must be whole numbers from 0 to below 2⁵³. For a rate, give the logarithm of the exposure as
    an offset. There is no noise parameter, so wherever a prior involves σ, it is 1.
    """

    label = "poisson"
    purpose = "for counts (Poisson)"
    rows = staticmethod(_poisson_rows)

    referee = "poisson"
    cure_for_overdispersion = Cure(
        "A negative binomial model", "Use family=br.NegativeBinomial() (--family negative-binomial)."
    )

    def observe(self, name: str, linear: Any, sigma: Any, precisions: Any, observed: Any, dims: str) -> Any:
        import pymc as pm

        return pm.Poisson(name, pm.math.exp(linear), observed=observed, dims=dims)

    def log_density(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.special import gammaln

        return y * linear - self.mean(linear) - gammaln(y + 1)

    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        return rng.poisson(self._drawable(self.mean(linear))).astype(float)

    def cdf(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.special import pdtr

        return np.where(y < 0, 0.0, pdtr(np.floor(y).clip(0), self.mean(linear)))

    def variance(self, mean: Floats) -> Floats:
        return mean


@dataclass(frozen=True)
class NegativeBinomial(_OfCounts):
    """Negative binomial regression for overdispersed counts, with a log link.

    A count of mean μ has the variance μ + μ²/dispersion. The response is as for `Poisson`, and wherever a
    prior involves σ, it is 1.

    Parameters
    ----------
    dispersion
        A number or a hyperprior. The larger it is, the nearer the counts are to Poisson. By default it is
        learned, under `HalfCauchy(5)`.
    """

    dispersion: Any = None

    label = "negative-binomial"
    purpose = "for counts (negative binomial)"
    default_parameters: ClassVar[Mapping[str, Hyperprior]] = {"dispersion": HalfCauchy(5.0)}
    rows = staticmethod(_negative_binomial_rows)

    in_parameters = staticmethod(_in_dispersion)
    referee = "negative-binomial"

    def observe(self, name: str, linear: Any, sigma: Any, precisions: Any, observed: Any, dims: str) -> Any:
        import pymc as pm

        mean = pm.math.exp(linear)
        return pm.NegativeBinomial(name, mu=mean, alpha=self.dispersion, observed=observed, dims=dims)

    def log_density(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.special import gammaln

        size = self.dispersion
        log_odds = linear - np.log(size)
        choices = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
        return choices + y * log_odds - (y + size) * np.logaddexp(0.0, log_odds)

    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        size = np.broadcast_to(self.dispersion, np.shape(linear))
        rate = self._drawable(self.mean(linear)) * rng.standard_gamma(size) / size
        return rng.poisson(self._drawable(rate)).astype(float)

    def cdf(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.special import betainc

        share = self.dispersion / (self.dispersion + self.mean(linear))
        return np.where(y < 0, 0.0, betainc(self.dispersion, np.floor(y).clip(0) + 1, share))

    def variance(self, mean: Floats) -> Floats:
        return mean + mean**2 / self.dispersion
