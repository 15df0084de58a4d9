"""The horseshoe prior, plain or regularised."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesreg._util.checks import positive
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.priors.base import Columns, Prior, Strength
from bayesreg.priors.centering import Centering
from bayesreg.priors.horseshoe_updates import draw_precision, draw_regularized
from bayesreg.priors.hyperpriors import HalfCauchy, HalfNormal, typical_value

_HALF_NORMAL_MEDIAN = 0.6745
_LOG_PRECISIONS = np.arange(-60, 60, 0.25)  # about their middle, for the trapezoid rule


@dataclass(frozen=True, repr=False)
class Horseshoe(Prior):
    """The horseshoe prior, for a few large effects among many that are near zero.

    b ~ Normal(0, (σ·scale·local)²) with local ~ HalfCauchy(1) (Carvalho, Polson and Scott 2010).

    It leaves a few strong signals alone while it shrinks the rest hard. Its density is infinite at zero,
    so there is no mode and no equivalent penalty.

    Parameters
    ----------
    scale
        The global scale, in units of σ: a number, a hyperprior or "eb". By default, half-Cauchy with median
        1/√(Σⱼ‖Zⱼ‖²), at which about √p coefficients escape shrinkage. `Bernoulli` has a lighter tail.
    expected
        A guess p₀ at how many coefficients are far from zero. It gives `scale` the median p₀/((p − p₀)·√n) on
        columns of unit sd, so give only one of the two.
    slab
        A number c, in units of σ, for the regularised form (Piironen and Vehtari 2017). It adds 1/(σ·c)² to
        each precision, so even the largest coefficients are shrunk as by Normal(0, (σ·c)²).

    Notes
    -----
    A slab of 2 says that one sd of a column seldom moves y by more than 4σ. If an effect is far larger, σ
    grows to make room for it and every interval widens, which `Fit.checks` detects. Under `Bernoulli` the
    slab is in log-odds, and it gives the posterior a mean even when the classes separate. Without a slab,
    `Bernoulli` gets a half-Normal prior of the same median on `scale`. With one, `scale` cannot be "eb", and
    `path` varies the slab.
    """

    scale: Strength = None
    expected: float | None = None
    slab: float | None = None

    label = "horseshoe"
    sigma_power = 1
    strength_power = 1.0
    keeps_latent = True
    has_local_scales = True

    def __post_init__(self) -> None:
        for name in ("expected", "slab"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, positive(name, getattr(self, name)))
        if self.expected and self.scale is not None:
            raise BayesregError("expected sets the hyperprior of scale, so give only one of them.")
        if self.slab and isinstance(self.scale, str):
            raise BayesregError(f"With a slab, scale must be a number or a hyperprior, not {self.scale!r}.")
        self._check_parameter("scale", is_strength=True)

    def __str__(self) -> str:
        return self._as_call(self._arguments)

    def __repr__(self) -> str:
        return f"Horseshoe({', '.join(f'{name}={value!r}' for name, value in self._arguments.items())})"

    @property
    def _arguments(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given or {"scale": None}

    # With a slab, b/(σ·scale) has a density that changes with the scale. But u = b/(σ·slab) has the precision
    # 1 + (f·slab/(scale·local))², so the slab is then the strength, and the scale is the shape.

    @property
    def strength_name(self) -> str:
        return "slab" if self.slab else "scale"

    @property
    def shape_name(self) -> str | None:
        return "scale" if self.slab else None

    @property
    def has_fixed_slab(self) -> bool:
        return bool(self.slab)

    @property
    def tail_index(self) -> float:
        return math.inf if self.slab else 1.0

    @property
    def update(self) -> Any:
        return draw_regularized if self.slab else draw_precision

    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        import pymc as pm

        local = pm.HalfCauchy(f"{prefix}local_scale", 1 / factors, dims=dims)
        standard = pm.Normal(f"{prefix}beta_standard", 0.0, 1.0, dims=dims)
        scaled = spread * self._unit_sd(local, shape) * standard
        return pm.Deterministic(f"{prefix}beta_scaled", scaled, dims=dims)

    def hierarchy(
        self, prefix: str, sigma: Any, strength: Any, factors: Floats, shape: Any, dims: str
    ) -> Any:
        return self.variable(prefix, self.spread(sigma, strength), factors, shape, dims)

    def partly_centered(
        self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str, centering: Centering
    ) -> Any:
        import pymc as pm

        sd = spread * self._unit_sd(pm.HalfCauchy(f"{prefix}local_scale", 1 / factors, dims=dims), shape)
        multiplier = centering.multiplier(sd)
        raw = pm.Normal(f"{prefix}raw_beta_scaled", 0.0, sd / multiplier, dims=dims)
        return pm.Deterministic(f"{prefix}beta_scaled", multiplier * raw, dims=dims)

    def latent_variables(
        self, rng: np.random.Generator, u: Floats, precision: Floats, factors: Floats, shape: Any
    ) -> dict[str, Floats]:
        local = self._slab_over(shape) / np.sqrt(precision - self.least_precision(factors, shape))
        return {"local_scale": local, "beta_standard": u * np.sqrt(precision)}

    def unit_penalty(self, shape: float) -> None:
        return None

    def unit_variance(self, factors: Floats) -> Floats:
        if not self.slab:
            return 1 / factors**2
        return 1 / (1 + factors * self._slab_over(typical_value(self.shape)))

    def unit_density(self, u: Floats, factor: float, shape: float) -> Floats:
        from scipy.special import exp1

        if self.slab:
            x = 2 * math.log(factor * self._slab_over(shape)) + _LOG_PRECISIONS
            precision, mixing = 1 + np.exp(x), np.exp(self.log_mixing_density(x, np.array(factor), shape))
            normal = np.sqrt(precision / (2 * math.pi)) * np.exp(-precision * u[..., None] ** 2 / 2)
            return np.where(u == 0, math.inf, np.trapezoid(mixing * normal, x))
        half_square = (factor * u) ** 2 / 2
        near = np.minimum(half_square, 500)
        scaled_integral = np.where(half_square < 500, np.exp(near) * exp1(near), 1 / (half_square + 1))
        return factor * scaled_integral / math.sqrt(2 * math.pi**3)

    def unit_draw(self, rng: np.random.Generator, factors: Floats, shape: Floats) -> Floats:
        size = (len(shape), len(factors))
        return self._unit_sd(rng.standard_cauchy(size) / factors, shape[:, None]) * rng.standard_normal(size)

    def least_precision(self, factors: Floats, shape: float) -> Floats:
        return np.full_like(factors, bool(self.slab))

    def log_mixing_density(self, x: Floats, factors: Floats, shape: float) -> Floats:
        log_cauchy = np.log(factors * self._slab_over(shape)) - x / 2
        return -np.logaddexp(log_cauchy, -log_cauchy) - math.log(math.pi)

    def default_strength(self, signal: float, y_sd: float, weight: float) -> HalfCauchy:
        return HalfCauchy(1 / math.sqrt(signal * weight))

    def with_defaults(self, columns: Columns) -> Self:
        """A scale of odds/‖Zⱼ‖ leaves a coefficient unshrunk with those odds, on average."""
        if self.scale is not None or not (self.expected or self.slab):
            return self
        count = columns.groups
        if self.expected and self.expected >= count:
            raise BayesregError(
                f"expected={self.expected:g} must be less than the number of penalised columns, {count:,}."
            )
        odds = self.expected / (count - self.expected) if self.expected else count**-0.5
        median = odds * math.sqrt(count / columns.information)
        if columns.has_link and not self.slab:  # which could separate
            return self.with_values(scale=HalfNormal(median / _HALF_NORMAL_MEDIAN))
        return self.with_values(scale=HalfCauchy(median))

    def with_values(self, **values: Any) -> Self:
        return replace(self, **values, expected=self.expected if values.get("scale") is None else None)

    def _slab_over(self, scale: Any) -> Any:
        return self.slab / scale if self.slab else 1.0

    def _unit_sd(self, local: Any, scale: Any) -> Any:
        return local / (local**2 + self._slab_over(scale) ** 2) ** 0.5 if self.slab else local
