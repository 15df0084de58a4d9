"""The lasso in which each column has its own rate, and their spread is learned."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.checks import positive
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.penalty import Penalty
from bayesreg.priors.base import Latent, Prior, Strength
from bayesreg.priors.hyperpriors import R2, Pareto, typical_value
from bayesreg.priors.laplace import laplace_precision
from bayesreg.priors.log_density import LogDensity, evaluate
from bayesreg.priors.shape_slice import redraw_shape

_LEAST_SHAPE_OF_VARIANCE = 3.0  # which stands for heavier tails, since at 2 there is no variance
# Beside a few large effects the rest explain next to nothing. R2(1, 1) would have them absorb the noise.
_NEAR_ZERO = 0.25
_RESTRAINT = 10.0  # under a link, once the columns are as many as the rows
_SLICE_WIDTH = 3.0  # in log shape
_STEP = 0.5
_NODES = np.arange(-16, 6.1, _STEP)  # in sds about the peak, for the trapezoid rule
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class AdaptiveLasso(Prior):
    """The Bayesian adaptive lasso, which learns a penalty for each column.

    b ~ Laplace(σ/λⱼ), with λⱼ ~ Gamma(shape, mean λ) for each column (Armagan, Dunson and Lee 2013).

    It leaves a few strong effects alone among many small ones, and becomes `ParkCasella` as the shape grows.
    Its mode, with the λⱼ at their posterior medians, is the lasso at l1 = λσ with penalty factors λⱼ/λ.

    Parameters
    ----------
    lam
        The mean of the rates: a number, a hyperprior or "eb". By default it is `R2(0.25, 1)`. `R2` needs the
        prior's variance, which is infinite for a small shape, so it reckons with a shape of at least 3.
    shape
        A number, or `Pareto(index, minimum)` to learn it. By default `Pareto(1, 1)`, under which 1/shape is
        uniform between 0 and 1. The tails of b fall as this power.

    Notes
    -----
    `Fit.penalty_factor` has the learned factors. They come from the draws, so `find_map` refuses this prior.
    The column `cv` of `Fit.compare` is the plain lasso. On wide data this prior takes ten or more times as
    long to sample as `ParkCasella`.

    For classes and counts, the default of `lam` is `R2(0.25, 2 + k/2 + m)`. Here k is the number of
    unpenalised coefficients, and m is 10·p/n, rounded and at most 10, where n counts weights and trials.
    Without m, many small effects could absorb the noise and inflate the large ones.
    """

    lam: Strength = None
    shape: Any = None

    label = "adaptive-lasso"
    strength_name = "lam"
    shape_name = "shape"
    sigma_power = 1
    strength_power = -1.0
    has_local_rates = True

    def __post_init__(self) -> None:
        if isinstance(self.lam, str) and self.lam.startswith("cv"):
            raise BayesregError(
                f"AdaptiveLasso learns a penalty for each column, so lam={self.lam!r} has no one penalty to "
                'choose. Leave lam at its default, or use "eb".'
            )
        self._check_parameter("lam", is_strength=True)
        shape = Pareto(1, 1) if self.shape is None else self.shape
        if not isinstance(shape, Pareto):
            shape = positive("shape", shape, " or a Pareto(index, minimum)")
        object.__setattr__(self, "shape", shape)

    @property
    def tail_index(self) -> float:
        return self.shape.minimum if isinstance(self.shape, Pareto) else self.shape

    @property
    def update(self) -> Any:
        return _draw_latent

    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        import pymc as pm
        import pytensor.tensor as pt

        def log_density(value: Any, width: Any, shape: Any) -> Any:
            return -(shape + 1) * pt.log1p(pt.abs(value) / (shape * width)) - pt.log(2 * width)

        def random(width: Any, shape: Any, rng: np.random.Generator, size: Any) -> Floats:
            return width * _draw(rng, shape, size or np.shape(width))

        return pm.CustomDist(
            f"{prefix}beta_scaled", spread / factors, shape, logp=log_density, random=random, dims=dims
        )

    def hierarchy(
        self, prefix: str, sigma: Any, strength: Any, factors: Floats, shape: Any, dims: str
    ) -> Any:
        """The coefficients are non-centred, which spares NUTS the funnel."""
        import pymc as pm

        rate = pm.Gamma(f"{prefix}rate", shape, shape / (strength * factors), dims=dims)
        standard = pm.Laplace(f"{prefix}beta_standard", 0.0, 1.0, dims=dims)
        return pm.Deterministic(f"{prefix}beta_scaled", sigma * standard / rate, dims=dims)

    def unit_penalty(self, shape: float) -> Penalty:
        """Given the local rates."""
        return Penalty(l1=1.0)

    def unit_variance(self, factors: Floats) -> Floats:
        shape = max(typical_value(self.shape), _LEAST_SHAPE_OF_VARIANCE)
        return 2 * shape**2 / ((shape - 1) * (shape - 2)) / factors**2

    def default_strength(self, signal: float, y_sd: float, weight: float) -> R2:
        return R2(_NEAR_ZERO, 1.0)

    def default_strength_under_link(self, signal: float, flats: int, columns_per_row: float) -> R2:
        """With no σ to fix the scale, many small effects could absorb the noise and inflate the large."""
        return R2(_NEAR_ZERO, 2 + flats / 2 + round(_RESTRAINT * min(1.0, columns_per_row)))

    def unit_density(self, u: Floats, factor: float, shape: float) -> Floats:
        return factor / 2 * np.exp(-(shape + 1) * np.log1p(factor * np.abs(u) / shape))

    def unit_draw(self, rng: np.random.Generator, factors: Floats, shape: Floats) -> Floats:
        return _draw(rng, shape[:, None], (len(shape), len(factors))) / factors

    def local_rates(self, u: Floats, factors: Floats, shape: Floats) -> Floats:
        """Each is Gamma given u. Evenly spread quantiles stand for random ones."""
        from scipy.special import gammaincinv

        quantiles = gammaincinv(shape + 1, (0.5 + np.arange(len(shape)) * _GOLDEN) % 1)
        return quantiles[:, None] / (shape[:, None] + factors * np.abs(u))

    def log_mixing_density(self, x: Floats, factors: Floats, shape: float) -> Floats:
        """The Laplace prior's, averaged over the rate g. That integrand is log-concave in log g."""
        logs, position = np.unique(np.round(np.log(factors**2 / 2) - x, 10), return_inverse=True)
        half_variance, power = np.exp(logs), shape + 2
        peak = 2 * power / (shape + np.sqrt(shape**2 + 8 * half_variance * power))
        sd, total = (shape * peak + 4 * half_variance * peak**2) ** -0.5, np.full(len(logs), -np.inf)
        for node in _NODES:
            rate = peak * np.exp(node * sd)
            total = np.logaddexp(total, power * np.log(rate) - rate * (shape + half_variance * rate))
        constant = shape * math.log(shape) - math.lgamma(shape)
        return (constant + logs + total + np.log(_STEP * sd))[position]


def _draw(rng: np.random.Generator, shape: Any, size: Any) -> Floats:
    return rng.laplace(size=size) * shape / rng.standard_gamma(shape, size)


@compiled
def _log_shape_density(log_shape: float, given: tuple[Floats, LogDensity]) -> float:
    sizes, prior = given
    if log_shape < prior.least:
        return -math.inf
    inverse, total = math.exp(-log_shape), 0.0
    for size in sizes:
        total += math.log1p(size * inverse)
    return evaluate(prior, log_shape) - (1 / inverse + 1) * total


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
    """The shape a with the rates integrated out, each rate from Gamma(a + 1, a + f·|u|), its precision."""
    sizes = latent.normals
    for j in range(len(b)):
        sizes[j] = factors[j] * abs(b[j]) / spread
    if shape_prior.learned:
        redraw_shape(rng, _log_shape_density, (sizes, shape_prior), shape, _SLICE_WIDTH)
    for j in range(len(b)):
        local = rng.standard_gamma(shape[0] + 1) / (shape[0] + sizes[j])
        rate = factors[j] * local
        latent.precision[j] = laplace_precision(rate, local * sizes[j], standard_normal(rng), rng.random())
        latent.linear[j], latent.quadratic[j] = rate, 0.0
