"""The Normal priors, whose mode and mean are ridge regression."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.penalty import Penalty
from bayesreg.priors.base import Latent, Prior, Strength
from bayesreg.priors.log_density import LogDensity


class NormalShaped(Prior):
    """u ~ Normal(0, 1/f), for a penalty factor f."""

    tail_index = math.inf
    is_normal = True

    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        import pymc as pm

        return pm.Normal(f"{prefix}beta_scaled", 0.0, spread / np.sqrt(factors), dims=dims)

    @property
    def update(self) -> Any:
        return _keep_precision

    def unit_penalty(self, shape: float) -> Penalty:
        return Penalty(l2=1.0)

    def unit_variance(self, factors: Floats) -> Floats:
        return 1 / factors

    def unit_density(self, u: Floats, factor: float, shape: float) -> Floats:
        return np.sqrt(factor / (2 * np.pi)) * np.exp(-factor * u**2 / 2)

    def unit_draw(self, rng: np.random.Generator, factors: Floats, shape: Floats) -> Floats:
        return rng.standard_normal((len(shape), len(factors))) / np.sqrt(factors)

    def log_mixing_density(self, x: Floats, factors: Floats, shape: float) -> Floats:
        return np.zeros_like(x)  # nothing is mixed

    def least_precision(self, factors: Floats, shape: float) -> Floats:
        return factors


@dataclass(frozen=True)
class Normal(NormalShaped):
    """A Normal prior on the scaled coefficients, centred at zero, whose posterior mode is ridge regression.

    Each b ~ Normal(0, scale²), and given σ the mode has the penalty l2 = σ²/scale². For a Normal prior with a
    mean of your own, in the data's units, use `Informative`.

    Parameters
    ----------
    scale
        A number, a hyperprior, "eb", "cv" or "cv-1se", as `fit` explains under `prior`. By default it is
        half-Cauchy, with the median at which the prior variance of the linear predictor equals var(y).
        For classes and counts it is half-Normal.
    """

    scale: Strength = None

    label = "normal"
    strength_name = "scale"
    sigma_power = 0
    strength_power = 1.0


@dataclass(frozen=True)
class ConjugateNormal(NormalShaped):
    """Bayesian ridge regression, with a Normal prior that is scaled by the noise.

    Each b ~ Normal(0, σ²/λ). The posterior mode is ridge regression at l2 = λ, whatever σ is.

    Parameters
    ----------
    lam
        A number, a hyperprior, "eb", "cv" or "cv-1se", as `fit` explains under `prior`. By default it is
        `R2(1, 1)`, with a lighter tail for classes and counts.
    """

    lam: Strength = None

    label = "conjugate-normal"
    strength_name = "lam"
    sigma_power = 1
    strength_power = -0.5

    @property
    def slab_update(self) -> Any:
        return self.update


@compiled
def _keep_precision(
    rng: np.random.Generator,
    b: Floats,
    spread: float,
    strength: float,
    factors: Floats,
    shape: Floats,
    _: LogDensity,
    latent: Latent,
) -> None:
    for j in range(len(b)):
        latent.precision[j] = latent.quadratic[j] = factors[j]
