"""The elastic-net prior."""

import functools
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.checks import positive
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.penalty import Penalty
from bayesreg.priors.base import Latent, Prior, Strength
from bayesreg.priors.hyperpriors import Parameter
from bayesreg.priors.laplace import draw_laplace_precision, log_laplace_mixing_density
from bayesreg.priors.log_density import LogDensity, evaluate
from bayesreg.priors.shape_slice import redraw_shape

_SLICE_WIDTH = 4.0  # in log ridge


@dataclass(frozen=True)
class ElasticNet(Prior):
    """The Bayesian elastic net, whose prior is the product of a Laplace and a Normal density.

    p(b) ∝ exp(−|u| − ridge·u²/2) with u = λb/σ. The mode is the elastic net at l1 = λσ, l2 = ridge·λ².

    The normalising constant, (σ/λ)·√(2π/ridge)·erfcx(1/√(2·ridge)), is kept whichever parameters are learned.

    Parameters
    ----------
    lam
        The strength, as in `ParkCasella`. It is not the mixing parameter of glmnet or scikit-learn.
    ridge
        The weight of the quadratic term: a number or a hyperprior. Near 0 the prior is `ParkCasella`. When
        it is learned, `R2` on `lam` takes the prior's variance at ridge = 1.
    """

    lam: Strength = None
    ridge: Parameter = 1.0

    label = "elastic-net"
    strength_name = "lam"
    shape_name = "ridge"
    tail_index = math.inf
    sigma_power = 1
    strength_power = -1.0

    @classmethod
    def from_penalty(cls, penalty: Penalty, *, sigma: float) -> Self:
        if penalty.kind != "elastic-net":
            raise BayesregError(
                f"ElasticNet needs l1 and l2. For {penalty}, use ParkCasella or ConjugateNormal."
            )
        lam = penalty.l1 / positive("sigma", sigma)
        return cls(lam, penalty.l2 / lam**2)

    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        import pymc as pm
        import pytensor.tensor as pt

        def log_density(value: Any, spread: Any, ridge: Any, factor: Any) -> Any:
            u = value / spread
            mass = pt.sqrt(2 * np.pi / (factor * ridge)) * pt.erfcx(pt.sqrt(factor / (2 * ridge)))
            return -factor * (pt.abs(u) + ridge * u**2 / 2) - pt.log(spread * mass)

        def random(spread: Any, ridge: Any, factor: Any, rng: np.random.Generator, size: Any) -> Floats:
            return spread * _draw(rng, np.broadcast_to(factor, size or np.shape(factor)), ridge)

        return pm.CustomDist(
            f"{prefix}beta_scaled", spread, shape, factors, logp=log_density, random=random, dims=dims
        )

    @property
    def update(self) -> Any:
        return _draw_latent

    def unit_penalty(self, shape: float) -> Penalty:
        return Penalty(1.0, shape)

    def unit_variance(self, factors: Floats) -> Floats:
        # By quadrature, because the closed form cancels when the quadratic term is weak.
        ridge = self.ridge if isinstance(self.ridge, float) else 1.0
        distinct, position = np.unique(factors, return_inverse=True)
        nodes, weights = _quadrature_rule()
        u = np.minimum(50 / distinct, 10 / np.sqrt(distinct * ridge))[:, None] * (nodes + 1) / 2
        density = weights * np.exp(-distinct[:, None] * (u + ridge * u**2 / 2))
        return (np.sum(density * u**2, axis=1) / np.sum(density, axis=1))[position]

    def unit_density(self, u: Floats, factor: float, shape: float) -> Floats:
        return np.exp(-factor * (np.abs(u) + shape * u**2 / 2) - _log_mass(factor, shape))

    def unit_draw(self, rng: np.random.Generator, factors: Floats, shape: Floats) -> Floats:
        return _draw(rng, np.broadcast_to(factors, (len(shape), len(factors))), shape[:, None])

    def log_mixing_density(self, x: Floats, factors: Floats, shape: float) -> Floats:
        """The Laplace prior's, times what the quadratic term leaves of each Normal's mass."""
        distinct, position = np.unique(factors, return_inverse=True)
        log_mass = np.array([_log_mass(factor, shape) for factor in distinct])[position]
        left = -np.logaddexp(0.0, np.log(factors * shape) - x) / 2
        return log_laplace_mixing_density(x, factors) + left + np.log(2 / factors) - log_mass

    def least_precision(self, factors: Floats, shape: float) -> Floats:
        return factors * shape


@functools.cache
def _quadrature_rule() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(96)


def _draw(rng: np.random.Generator, factors: Floats, ridge: Any) -> Floats:
    """|u| is the part above zero of Normal(−1/ridge, 1/(f·ridge)): invert its tail in logarithms."""
    from scipy.special import log_ndtr, ndtri_exp

    cut = np.sqrt(factors / ridge)
    size = (-ndtri_exp(log_ndtr(-cut) - rng.standard_exponential(cut.shape)) - cut) / (cut * ridge)
    return size * rng.choice([-1.0, 1.0], cut.shape)


@compiled
def _log_mass(factor: float, ridge: float) -> float:
    """log ∫ exp(−f·|u| − f·ridge·u²/2) du."""
    square = factor / (2 * ridge)
    if square < 600:
        return (
            0.5 * math.log(2 * math.pi / (factor * ridge)) + square + math.log(math.erfc(math.sqrt(square)))
        )
    step = 0.5 / square  # erfc underflows from here, and its asymptotic series is exact to rounding
    return math.log(2 / factor) + math.log1p(
        -step * (1 - 3 * step * (1 - 5 * step * (1 - 7 * step * (1 - 9 * step))))
    )


@compiled
def _log_ridge_density(log_ridge: float, given: tuple[float, Floats, LogDensity]) -> float:
    half_square, factors, prior = given
    ridge = math.exp(log_ridge)
    value = evaluate(prior, log_ridge) - ridge * half_square
    previous, log_mass = -1.0, 0.0
    for factor in factors:
        if factor != previous:
            previous, log_mass = factor, _log_mass(factor, ridge)
        value -= log_mass
    return value


@compiled
def _draw_latent(
    rng: np.random.Generator,
    b: Floats,
    spread: float,
    strength: float,
    factors: Floats,
    shape: Floats,
    shape_prior: LogDensity,
    latent: Latent,
) -> None:
    """Slice-sample ridge given u, then add its constant precision to a Laplace prior's random one."""
    if shape_prior.learned:
        half_square = 0.0
        for j in range(len(b)):
            half_square += 0.5 * factors[j] * (b[j] / spread) ** 2
        redraw_shape(rng, _log_ridge_density, (half_square, factors, shape_prior), shape, _SLICE_WIDTH)
    draw_laplace_precision(rng, b, spread, strength, factors, shape, shape_prior, latent)
    for j in range(len(b)):
        latent.quadratic[j] = factors[j] * shape[0]
        latent.precision[j] += factors[j] * shape[0]
