"""The Laplace priors, whose mode is the lasso."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.uniforms import fill_uniforms
from bayesreg._numba.ziggurat import fill_normals, standard_normal
from bayesreg._util.types import Floats
from bayesreg.penalty import Penalty
from bayesreg.priors.base import Latent, Prior, Strength
from bayesreg.priors.log_density import LogDensity


class LaplaceShaped(Prior):
    """p(u) = f·exp(−f·|u|)/2, for a penalty factor f."""

    tail_index = math.inf

    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        import pymc as pm

        return pm.Laplace(f"{prefix}beta_scaled", 0.0, spread / factors, dims=dims)

    def hierarchy(
        self, prefix: str, sigma: Any, strength: Any, factors: Floats, shape: Any, dims: str
    ) -> Any:
        """Variances ~ Exponential, and Normals given them (Andrews and Mallows 1974).

        The Normals are non-centred, which spares NUTS the funnel.
        """
        import pymc as pm

        tau2 = pm.Exponential(f"{prefix}tau2", (factors / strength**self.strength_power) ** 2 / 2, dims=dims)
        standard = pm.Normal(f"{prefix}beta_standard", 0.0, 1.0, dims=dims)
        return pm.Deterministic(
            f"{prefix}beta_scaled", self.spread(sigma, 1.0) * pm.math.sqrt(tau2) * standard, dims=dims
        )

    @property
    def update(self) -> Any:
        return draw_laplace_precision

    def unit_penalty(self, shape: float) -> Penalty:
        return Penalty(l1=1.0)

    def unit_variance(self, factors: Floats) -> Floats:
        return 2 / factors**2

    def unit_density(self, u: Floats, factor: float, shape: float) -> Floats:
        return factor / 2 * np.exp(-factor * np.abs(u))

    def unit_draw(self, rng: np.random.Generator, factors: Floats, shape: Floats) -> Floats:
        return rng.laplace(size=(len(shape), len(factors))) / factors

    def log_mixing_density(self, x: Floats, factors: Floats, shape: float) -> Floats:
        return log_laplace_mixing_density(x, factors)


def log_laplace_mixing_density(x: Floats, factors: Floats) -> Floats:
    """Of the log precision x, when the variance is Exponential with rate f²/2."""
    log_exponential = np.log(factors**2 / 2) - x
    return log_exponential - np.exp(log_exponential)


@dataclass(frozen=True)
class Laplace(LaplaceShaped):
    """A Laplace prior on the scaled coefficients, whose posterior mode is the lasso (Tibshirani 1996).

    Its density is exp(−|b|/scale) / (2·scale), with `scale` in the units of the response. Given σ, the mode
    minimises the lasso's objective at l1 = σ²/scale.

    Parameters
    ----------
    scale
        A number, a hyperprior, "eb", "cv" or "cv-1se", as `fit` explains under `prior`. By default it is
        half-Cauchy, with the median at which the prior variance of the linear predictor equals var(y).
        For classes and counts it is half-Normal.
    """

    scale: Strength = None

    label = "laplace"
    strength_name = "scale"
    sigma_power = 0
    strength_power = 1.0


@dataclass(frozen=True)
class ParkCasella(LaplaceShaped):
    """The Bayesian lasso of Park and Casella (2008), which is the usual default.

    Its density is λ·exp(−λ|b|/σ) / 2σ. Given σ, the posterior mode is the lasso at l1 = λσ. Scaling the prior
    by σ keeps the joint posterior of b and σ unimodal.

    Parameters
    ----------
    lam
        A number, a hyperprior, "eb", "cv" or "cv-1se", as `fit` explains under `prior`. By default it is
        `R2(1, 1)`, with a lighter tail for classes and counts.

    Examples
    --------
    >>> ParkCasella(lam=2).penalty(sigma=3)
    Penalty(l1=6, l2=0)
    """

    lam: Strength = None

    label = "park-casella"
    strength_name = "lam"
    sigma_power = 1
    strength_power = -1.0

    @property
    def slab_update(self) -> Any:
        return _draw_slab_precision


@compiled
def draw_laplace_precision(
    rng: np.random.Generator,
    b: Floats,
    spread: float,
    strength: float,
    factors: Floats,
    shape: Floats,
    _: LogDensity,
    latent: Latent,
) -> None:
    """precision | u ~ InverseGaussian(mean f/|u|, shape f²) (Park and Casella 2008).

    The random numbers come first, which lets the arithmetic vectorise.
    """
    precision, linear, normal, uniform = latent.precision, latent.linear, latent.normals, latent.uniforms
    fill_normals(rng, normal)
    fill_uniforms(rng, uniform)
    inverse_spread = 1.0 / spread
    for j in range(len(b)):
        factor = factors[j]
        precision[j] = laplace_precision(factor, factor * abs(b[j]) * inverse_spread, normal[j], uniform[j])
        linear[j] = factor


@compiled
def laplace_precision(rate: float, size: float, normal: float, uniform: float) -> float:
    """An InverseGaussian(mean rate²/size, shape rate²) variable, from a Normal and a uniform one.

    The generator of Michael, Schucany and Haas (1976), with its root rationalised so that nothing cancels
    as the size goes to 0.
    """
    half_square = 0.5 * normal**2
    root = size + half_square + math.sqrt(half_square * (half_square + 2.0 * size))
    smaller = uniform * (root + size) <= root
    return rate * rate * (1.0 if smaller else root) / (root if smaller else size * size)


@compiled
def group_precision(rng: np.random.Generator, rate: float, norm: float, size: float) -> float:
    """Under p(u) ∝ exp(−rate·‖u‖) for `size` coefficients, given ‖u‖. At a point mass, from the prior."""
    if norm == 0:
        gamma = rng.standard_exponential() if size == 1 else rng.standard_gamma((size + 1) / 2)
        return rate * rate / (2 * gamma)
    return laplace_precision(rate, rate * norm, standard_normal(rng), rng.random())


@compiled
def _draw_slab_precision(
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
        latent.precision[j] = group_precision(rng, factors[j], abs(b[j]) / spread, 1.0)
        latent.linear[j] = factors[j]
