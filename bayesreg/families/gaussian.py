"""Normal noise."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.families.base import CURVATURES, SLOPES, VALUES, Family
from bayesreg.families.links import Identity
from bayesreg.families.responses import Response


@compiled
def _rows(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    values, slopes, curvatures, total = out[VALUES], out[SLOPES], out[CURVATURES], 0.0
    log_sigma, precision = math.log(theta[0]), theta[0] ** -2
    for i in range(len(y)):
        residual, curvature = y[i] - linear[i], weights[i] * precision
        values[i] = value = -0.5 * curvature * residual * residual - log_sigma
        slopes[i], curvatures[i] = curvature * residual, curvature
        total += value
    return total


@compiled
def _keep_weights(
    rng: np.random.Generator,
    y: Floats,
    linear: Floats,
    weights: Floats,
    theta: Floats,
    working_weights: Floats,
    working_y: Floats,
) -> None:
    """For a model with clusters, whose kernels work on weighted rows. Nothing is latent."""
    for i in range(len(y)):
        working_weights[i], working_y[i] = weights[i], y[i]


@dataclass(frozen=True)
class Gaussian(Family):
    """Linear regression with Normal noise of variance σ²/weight. It is the default for a numeric response."""

    label = "gaussian"
    purpose = ""
    link = Identity()
    response = Response()
    has_sigma = True
    is_log_concave = True
    unit_noise_variance = 1.0
    tail_index = math.inf
    rows = staticmethod(_rows)

    is_least_squares = True
    augment = staticmethod(_keep_weights)
    referee = "linear"

    def observe(self, name: str, linear: Any, sigma: Any, precisions: Any, observed: Any, dims: str) -> Any:
        import pymc as pm

        return pm.Normal(name, linear, noise_sd(sigma, precisions), observed=observed, dims=dims)

    def log_density(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        sd = noise_sd(sigma, precisions)
        return -0.5 * ((y - linear) / sd) ** 2 - np.log(np.sqrt(2 * np.pi) * sd)

    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        return linear + noise_sd(sigma, precisions) * rng.standard_normal(linear.shape)

    def cdf(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.special import ndtr

        return ndtr((y - linear) / noise_sd(sigma, precisions))

    def quantile(self, prob: float, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.special import ndtri

        return linear + noise_sd(sigma, precisions) * ndtri(prob)


def noise_sd(sigma: Any, precisions: Any) -> Any:
    """A plain σ stays as it is, so that PyMC prints a model with no weights plainly."""
    return sigma if np.ndim(precisions) == 0 and precisions == 1 else sigma / np.sqrt(precisions)
