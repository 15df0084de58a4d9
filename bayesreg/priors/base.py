"""What every prior provides."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numba
import numpy as np

from bayesreg._numba.compiled import GENERATOR, VECTOR, caller_of
from bayesreg._util.checks import positive
from bayesreg._util.spellings import Distribution
from bayesreg._util.types import Floats, Indices
from bayesreg.design.groups import Groups
from bayesreg.encoding.dataset import Encoder
from bayesreg.errors import BayesregError, refuse
from bayesreg.penalty import Penalty
from bayesreg.priors.centering import Centering
from bayesreg.priors.hyperpriors import R2, HalfCauchy, HalfNormal, Hyperprior, Jeffreys, require_unreserved
from bayesreg.priors.log_density import LogDensity

RULES = ("eb", "cv", "cv-1se")
type Strength = float | str | Hyperprior | R2 | None


class Latent(NamedTuple):
    """A prior's latent state, with one entry for each coefficient.

    Given it, u ~ Normal(0, 1/precision). With as much of it integrated out as the prior can manage,
    −log p(u) = linear·|u| + quadratic·u²/2 + a constant. Moves that use the second form mix faster.
    """

    precision: Floats
    linear: Floats
    quadratic: Floats
    normals: Floats  # room for fresh random numbers, so that the arithmetic on them can vectorise
    uniforms: Floats
    firsts: Indices  # the first coefficient of its group, counted from the start of its block


class Columns(NamedTuple):
    """What a default may depend on."""

    groups: int
    information: float  # Σⱼ ‖Zⱼ‖²/fⱼ², over the noise variance at σ = 1
    has_link: bool  # as classes and counts do


_LATENT = numba.types.NamedTuple([VECTOR] * (len(Latent._fields) - 1) + [numba.intp[::1]], Latent)
_NUMBER = numba.float64
UPDATE = numba.void(GENERATOR, VECTOR, _NUMBER, _NUMBER, VECTOR, VECTOR, numba.typeof(LogDensity()), _LATENT)
call_update = caller_of(UPDATE)


class Prior(Distribution, ABC):
    """A prior on the scaled coefficients. The base class of `Laplace`, `ParkCasella` and the others.

    Each coefficient is b = spread·u. The *spread* is σ^sigma_power·strength^strength_power, and the *unit*
    coefficient u is a scale mixture of Normals whose density may have a *shape* parameter. For example,
    `ParkCasella` has spread σ/λ and a standard Laplace u.

    To add a prior, write a frozen dataclass whose fields are its parameters, give it the abstract members
    below, and list it in `PRIORS`. The properties can be plain class attributes. Wherever a method takes
    `factors`, they are the columns' penalty factors, and a larger one must shrink harder.
    """

    is_normal: ClassVar[bool] = False
    """Whether u is Normal, with no latent state to draw. One SVD then serves a whole run."""

    is_scaled: ClassVar[bool] = True
    """Whether it is on the columns as `standardize` scales them, and not in the data's units."""

    keeps_latent: ClassVar[bool] = False
    """Whether `latent_variables` needs each draw's precisions stored."""

    has_point_mass: ClassVar[bool] = False
    """Whether a group's u is exactly 0 but with the probability `shape`. The kernel then draws that shape."""

    has_local_scales: ClassVar[bool] = False
    """Whether it is a horseshoe, whose half-Cauchy local scales the sparse kernel can move."""

    has_local_rates: ClassVar[bool] = False
    """Whether each u is Laplace given a rate of its own, which is Gamma with the prior's `shape`.

    The sparse kernel can move those too. The mode holds them, by `local_rates`.
    """

    @property
    @abstractmethod
    def label(self) -> str:
        """Its name on the command line and in saved fits."""

    @property
    @abstractmethod
    def strength_name(self) -> str:
        """The field that sets the spread, whose default must be None. The posterior uses this name."""

    @property
    @abstractmethod
    def sigma_power(self) -> int:
        """1 if the spread is a multiple of σ, and 0 if it is in y's units."""

    @property
    @abstractmethod
    def strength_power(self) -> float:
        """1 for a scale, −1 for a rate, −½ for a precision."""

    @property
    @abstractmethod
    def tail_index(self) -> float:
        """The α for which P(|u| > t) falls as t^−α, or infinity for lighter tails.

        It decides which posteriors are refused as improper, and where fits look for other modes.
        """

    @property
    @abstractmethod
    def update(self) -> Any:
        """Compiled `update(rng, b, spread, strength, factors, shape, shape_prior, latent)`, a Gibbs step.

        Given u = b/spread, it must draw `latent.precision`, and set `latent.linear` and `latent.quadratic` to
        match. `shape` is an array of one number, which it must also draw if `shape_prior.learned`.
        """

    @abstractmethod
    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        """Add the coefficients to the current PyMC model as `{prefix}beta_scaled`, and return them.

        The names of any other variables must start with `prefix` too.
        """

    @abstractmethod
    def unit_penalty(self, shape: float) -> Penalty | None:
        """−log p(u) as l1·|u| + l2·u²/2 at a factor of 1. None if it has no such form, and so no mode."""

    @abstractmethod
    def unit_variance(self, factors: Floats) -> Floats:
        """Var(u) at each factor, or a typical square where that is infinite. Defaults and starts use it."""

    @abstractmethod
    def unit_density(self, u: Floats, factor: float, shape: float) -> Floats:
        """The normalised density of u, for plots."""

    @abstractmethod
    def unit_draw(self, rng: np.random.Generator, factors: Floats, shape: Floats) -> Floats:
        """Draws of u for prior predictions: one row for each element of `shape`, a column for each factor."""

    @abstractmethod
    def log_mixing_density(self, x: Floats, factors: Floats, shape: float) -> Floats:
        """The log density of x = log(precision − `least_precision`), for jumps between modes.

        A group shares one precision, so the first axis of x and of `factors` runs over the groups.
        """

    # What some priors replace.

    @property
    def shape_name(self) -> str | None:
        """The field, if any, that changes the density of u. It can be fixed or learned."""
        return None

    @property
    def location(self) -> float:
        """Its centre, so that b = location + spread·u."""
        return 0.0

    @property
    def has_fixed_slab(self) -> bool:
        """Whether the largest coefficients are held to a fixed multiple of σ, which may then have to grow."""
        return False

    def group_labels(self, encoder: Encoder) -> Indices | None:
        """Equal numbers for the columns that it takes together, or None if it takes each alone."""
        return None

    def on(self, groups: Groups) -> Prior:
        """The prior of coefficients in these groups. Until it is given them, a prior takes each one alone.

        The members that take `factors` are read from it. Its `unit_density` is that of any one coordinate
        of a single group, which must be alike in all directions.
        """
        return self

    @property
    def slab_update(self) -> Any:
        """None unless it can be a slab. Then as `update`, but a draw from the prior for a group that is 0."""
        return None

    def local_rates(self, u: Floats, factors: Floats, shape: Floats) -> Floats:
        """What multiplies each factor, by draw and coefficient, given draws of u and of the shape."""
        return np.ones_like(u)

    def with_defaults(self, columns: Columns) -> Self:
        """With whatever `default_strength` cannot give filled in, for these columns."""
        return self

    def least_precision(self, factors: Floats, shape: float) -> Floats:
        """The part of the latent precision that is not random."""
        return np.zeros_like(factors)

    def hierarchy(
        self, prefix: str, sigma: Any, strength: Any, factors: Floats, shape: Any, dims: str
    ) -> Any:
        """As `variable`, with the latent scales shown."""
        raise BayesregError(f'{type(self).__name__} has no hierarchical form. Use form="marginal".')

    def partly_centered(
        self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str, centering: Centering
    ) -> Any:
        """As `variable`, in the form that NUTS samples best. `spread` may then differ between groups."""
        import pymc as pm

        multiplier = centering.multiplier(spread * np.sqrt(self.unit_variance(factors)))
        raw = self.variable(f"{prefix}raw_", spread / multiplier, factors, shape, dims)
        return pm.Deterministic(f"{prefix}beta_scaled", multiplier * raw, dims=dims)

    def latent_variables(
        self, rng: np.random.Generator, u: Floats, precision: Floats, factors: Floats, shape: Any
    ) -> dict[str, Any]:
        """The other free variables that `variable` declares, without their prefix, from Gibbs draws."""
        return {}

    def default_strength(self, signal: float, y_sd: float, weight: float) -> Hyperprior | R2:
        """What None stands for. `signal` is Σⱼ var(Zⱼ)·Var(uⱼ), and `weight` the number of rows."""
        if self.takes_r2:
            return R2()
        if self.sigma_power:
            return HalfCauchy(signal ** (-0.5 / self.strength_power))
        if y_sd == 0:
            raise BayesregError(f"y is constant, so {self.strength_name} has no default. Give it a value.")
        return HalfCauchy((y_sd / math.sqrt(signal)) ** (1 / self.strength_power))

    def default_strength_under_link(
        self, signal: float, flats: int, columns_per_row: float
    ) -> Hyperprior | R2:
        """Light enough in the tail for the coefficients to keep a variance when the classes separate."""
        if self.takes_r2:
            return R2(1.0, 2 + flats / 2)
        return HalfNormal((2 / math.sqrt(signal)) ** (1 / self.strength_power))

    # The rest follows from the above.

    def __post_init__(self) -> None:
        for name in self.parameter_names:
            self._check_parameter(name, is_strength=name == self.strength_name)

    def __str__(self) -> str:
        return self._as_call({name: getattr(self, name) for name in self.parameter_names})

    def penalty(self, *, sigma: float) -> Penalty:
        """The penalty whose minimiser is the posterior mode given σ. The parameters must be numbers."""
        if unfixed := [name for name in self.parameter_names if not isinstance(getattr(self, name), float)]:
            raise BayesregError(
                f"A penalty needs a number for {unfixed[0]}. For a learned one, use fit.map()."
            )
        refuse(self.mode_obstacle)
        unit = self.unit_penalty(self.shape)
        assert unit is not None
        ratio = positive("sigma", sigma) / self.spread(sigma, self.strength)
        return Penalty(unit.l1 * sigma * ratio, unit.l2 and unit.l2 * ratio * ratio, grouped=unit.grouped)

    @classmethod
    def from_penalty(cls, penalty: Penalty, *, sigma: float) -> Self:
        """The prior of this kind whose mode, given σ, minimises the penalty."""
        template = cls().with_strength(1.0)
        unit = template.penalty(sigma=sigma)
        if unit.kind != penalty.kind or not (penalty.l1 or penalty.l2):
            raise BayesregError(f"{cls.__name__} equals the {unit.kind}, so it cannot express {penalty}.")
        shrink = penalty.l1 / unit.l1 if unit.l1 else math.sqrt(penalty.l2 / unit.l2)
        return template.with_strength(shrink ** (-1 / template.strength_power))

    @property
    def mode_obstacle(self) -> str | None:
        """Why it equals no penalty whatever its parameters are, if it does not."""
        return self._why_no_mode() if self.unit_penalty(1.0) is None else None

    @property
    def takes_r2(self) -> bool:
        """`R2` describes a strength that shrinks as it grows and has no units, as every `lam` does."""
        return self.sigma_power == 1 and self.strength_power < 0

    @property
    def parameter_names(self) -> list[str]:
        return [self.strength_name, *filter(None, [self.shape_name])]

    @property
    def strength(self) -> Any:
        return getattr(self, self.strength_name)

    @property
    def shape(self) -> Any:
        """1 for a prior that has none."""
        return getattr(self, self.shape_name) if self.shape_name else 1.0

    def with_values(self, **values: Any) -> Self:
        return replace(self, **values)  # type: ignore[type-var]

    def with_strength(self, value: Strength) -> Self:
        return self.with_values(**{self.strength_name: value})

    def spread(self, sigma: Any, strength: Any) -> Any:
        """For numbers, arrays or PyTensor variables."""
        spread = strength**self.strength_power
        return sigma * spread if self.sigma_power else spread

    def strength_for(self, sigma: float, spread: float) -> float:
        """The inverse of `spread`."""
        return float((spread / sigma**self.sigma_power) ** (1 / self.strength_power))

    def _check_parameter(self, name: str, *, is_strength: bool) -> None:
        value = getattr(self, name)
        if isinstance(value, Jeffreys):
            raise BayesregError(f"Jeffreys() is for sigma only: on {name} it makes the posterior improper.")
        require_unreserved(name, value)
        if isinstance(value, R2):
            if not (is_strength and self.takes_r2):
                raise BayesregError(f"R2 is for lam only. Give {name} a number or another hyperprior.")
        elif is_strength and (value is None or (isinstance(value, str) and value in RULES)):
            return
        elif not isinstance(value, Hyperprior):
            rules = ", " + ", ".join(map(repr, RULES)) if is_strength else ""
            object.__setattr__(self, name, positive(name, value, f"{rules} or a hyperprior"))

    def _as_call(self, arguments: dict[str, Any]) -> str:
        def show(value: Any) -> str:
            if isinstance(value, float):
                return f"{value:.4g}"
            return repr(value) if value in RULES else str(value)

        shown = ", ".join(f"{name}={show(value)}" for name, value in arguments.items())
        return f"{type(self).__name__}({shown})"

    def _why_no_mode(self) -> str:
        with np.errstate(all="ignore"):
            has_pole = not np.isfinite(self.unit_density(np.zeros(1), 1.0, 1.0)).all()
        reason = (
            "has no finite mode and equals no penalty: its density is infinite at zero"
            if has_pole
            else "equals no lasso, ridge or elastic-net penalty, so it has no mode that can be certified"
        )
        return (
            f"{type(self).__name__} {reason}. Use the posterior mean or median, or for a mode "
            "ParkCasella() (--prior park-casella)."
        )
