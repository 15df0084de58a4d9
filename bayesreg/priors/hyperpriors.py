"""Densities on a positive scalar: for σ, and for a prior's own parameters."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from bayesreg._util.checks import positive
from bayesreg._util.spellings import Distribution
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.priors.log_density import LogDensity


class Hyperprior(Distribution, ABC):
    """A density on the argument that it is passed as."""

    _only_for: ClassVar[str | None] = None  # the one parameter that takes it, if others cannot

    def __post_init__(self) -> None:
        for field in fields(self):  # type: ignore[arg-type]
            value = positive(f"{type(self).__name__}'s {field.name}", getattr(self, field.name))
            object.__setattr__(self, field.name, value)

    def __str__(self) -> str:
        values = ", ".join(f"{getattr(self, field.name):.4g}" for field in fields(self))  # type: ignore[arg-type]
        return f"{type(self).__name__}({values})"

    @abstractmethod
    def _log_density(self) -> LogDensity:
        """The density of the logarithm, up to a constant."""

    @abstractmethod
    def _variable(self, name: str) -> Any:
        """A free variable of the current PyMC model."""

    @abstractmethod
    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        """Independent draws, for prior predictions."""

    def _variable_from(self, name: str, start: float) -> Any:
        """As `_variable`, but chains start here. PyMC's `initval=` would break its log-likelihoods."""
        import pymc as pm
        from pymc.distributions.shape_utils import change_dist_size, rv_size_is_none

        with pm.Model(model=None):
            plain = self._variable(name)
        return _positive_variable(
            name,
            lambda size: change_dist_size(plain, () if rv_size_is_none(size) else size),
            lambda value: pm.logp(plain, value),
            start,
        )


@dataclass(frozen=True)
class Gamma(Hyperprior):
    """A Gamma prior on a positive parameter, with the mean shape/rate."""

    shape: float
    rate: float

    def _log_density(self) -> LogDensity:
        return LogDensity(slope=self.shape, rate=self.rate, power=1.0)

    def _variable(self, name: str) -> Any:
        import pymc as pm

        return pm.Gamma(name, _double(self.shape), _double(self.rate))

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        return rng.gamma(self.shape, 1 / self.rate, size)


@dataclass(frozen=True)
class GammaOnSquare(Hyperprior):
    """A Gamma prior on the square of a parameter, as Park and Casella (2008) put on λ.

    Their `GammaOnSquare(1, 1.78)` was made for the diabetes data with `standardize="l2"`, and does not carry
    over to other data or scalings.
    """

    shape: float
    rate: float

    def _log_density(self) -> LogDensity:
        return LogDensity(slope=2 * self.shape, rate=self.rate, power=2.0)

    def _variable(self, name: str) -> Any:
        return _root_of_gamma(name, self.shape, self.rate, 2.0)

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        return np.sqrt(rng.gamma(self.shape, 1 / self.rate, size))


@dataclass(frozen=True)
class InverseGammaOnSquare(Hyperprior):
    """An inverse Gamma prior on the square of a parameter, which is conjugate for a variance."""

    shape: float
    scale: float

    def _log_density(self) -> LogDensity:
        return LogDensity(slope=-2 * self.shape, rate=self.scale, power=-2.0)

    def _variable(self, name: str) -> Any:
        return _root_of_gamma(name, self.shape, self.scale, -2.0)

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        return np.sqrt(self.scale / rng.standard_gamma(self.shape, size))


@dataclass(frozen=True)
class HalfNormal(Hyperprior):
    """The positive half of a Normal distribution with the mean 0 and the sd `scale`."""

    scale: float

    def _log_density(self) -> LogDensity:
        return LogDensity(slope=1.0, rate=0.5 / self.scale**2, power=2.0)

    def _variable(self, name: str) -> Any:
        import pymc as pm

        return pm.HalfNormal(name, _double(self.scale))

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        return self.scale * np.abs(rng.standard_normal(size))


@dataclass(frozen=True)
class HalfCauchy(Hyperprior):
    """The positive half of a Cauchy distribution about 0. Its median is `scale`."""

    scale: float

    def _log_density(self) -> LogDensity:
        return LogDensity(slope=1.0, tail=1.0, power=2.0, knee=math.log(self.scale))

    def _variable(self, name: str) -> Any:
        import pymc as pm

        return pm.HalfCauchy(name, _double(self.scale))

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        return self.scale * np.abs(rng.standard_cauchy(size))


@dataclass(frozen=True)
class Uniform(Hyperprior):
    """Flat on the positive numbers. The samplers give it to the gaps between cut points."""

    def _log_density(self) -> LogDensity:
        return LogDensity(slope=1.0)

    def _variable(self, name: str) -> Any:
        raise NotImplementedError("A PyMC model has the cut points themselves.")

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        raise NotImplementedError("It is improper.")


@dataclass(frozen=True)
class Jeffreys(Hyperprior):
    """The improper prior p(σ²) ∝ 1/σ², which is flat in log σ. It is for `sigma` only."""

    def _log_density(self) -> LogDensity:
        return LogDensity()

    def _variable(self, name: str) -> Any:
        return self._variable_from(name, 1.0)

    def _variable_from(self, name: str, start: float) -> Any:
        import pymc as pm

        from bayesreg.priors.improper import HalfFlat

        sigma = HalfFlat(name, start)
        pm.Potential(f"{name}_jeffreys", -pm.math.log(sigma))
        return sigma

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        raise BayesregError(
            "Jeffreys() is improper, so nothing can be drawn from it. Give a value for sigma."
        )


@dataclass(frozen=True)
class Beta(Hyperprior):
    """A Beta prior with the mean a/(a + b), for the `inclusion` of `SpikeAndSlab` only."""

    a: float
    b: float

    _only_for = "inclusion"

    def _log_density(self) -> LogDensity:
        """Of the log odds, as x is a probability."""
        return LogDensity(slope=self.a, tail=self.a + self.b, power=1.0)

    def _variable(self, name: str) -> Any:
        import pymc as pm

        return pm.Beta(name, _double(self.a), _double(self.b))

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        return rng.beta(self.a, self.b, size)


@dataclass(frozen=True)
class Pareto(Hyperprior):
    """A Pareto prior, P(x > t) = (minimum/t)^index, for the `shape` of `AdaptiveLasso` only."""

    index: float
    minimum: float

    _only_for = "the shape of AdaptiveLasso"

    def _log_density(self) -> LogDensity:
        return LogDensity(slope=-self.index, least=math.log(self.minimum))

    def _variable(self, name: str) -> Any:
        import pymc as pm

        return pm.Pareto(name, _double(self.index), _double(self.minimum))

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        return self.minimum * (1 + rng.pareto(self.index, size))


@dataclass(frozen=True)
class R2:
    """A Beta(a, b) prior on the share of variance that the predictors are expected to explain.

    With S = Σⱼ var(Zⱼ)·Var(bⱼ)/σ², that share is S/(1 + S). It has no units and adapts to the number of
    columns. It is for `lam` only, and gives that a heavy upper tail, so summarise `lam` by its quantiles.

    Notes
    -----
    On columns of unit sd, S is 2p/λ² for `ParkCasella`, p/λ for `ConjugateNormal` and Σ(m + 1)/λ² for
    `GroupLasso`. For classes, the logistic variance π²/3 stands for σ². For counts π²/6 does, which is the
    variance of the logarithm of the wait for an event. With weights, σ² is divided by their mean.
    """

    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        Hyperprior.__post_init__(self)  # type: ignore[arg-type]

    __str__ = Hyperprior.__str__


@dataclass(frozen=True)
class InducedByR2(Hyperprior):
    """What `R2(a, b)` puts on λ for one design, where S = (pivot/λ)^exponent."""

    a: float
    b: float
    pivot: float
    exponent: float

    def _log_density(self) -> LogDensity:
        return LogDensity(
            slope=-self.exponent * self.a,
            tail=self.a + self.b,
            power=-self.exponent,
            knee=math.log(self.pivot),
        )

    def _variable(self, name: str) -> Any:
        import pymc as pm
        import pytensor.tensor as pt

        a, b, pivot, exponent = (_double(v) for v in (self.a, self.b, self.pivot, self.exponent))
        constant = np.log(exponent) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)

        def log_density(value: Any) -> Any:
            log_odds = exponent * pt.log(pivot / value)
            return constant + a * log_odds - (a + b) * pt.softplus(log_odds) - pt.log(value)

        def draw(size: Any) -> Any:
            return pivot * (pm.Gamma.dist(b, 1.0, size=size) / pm.Gamma.dist(a, 1.0, size=size)) ** (
                1 / exponent
            )

        return _positive_variable(name, draw, log_density, self.pivot)

    def _draw(self, rng: np.random.Generator, size: Any) -> Floats:
        odds = rng.standard_gamma(self.a, size) / rng.standard_gamma(self.b, size)
        return self.pivot * odds ** (-1 / self.exponent)


HYPERPRIORS: dict[str, type] = {
    "Gamma": Gamma,
    "GammaOnSquare": GammaOnSquare,
    "InverseGammaOnSquare": InverseGammaOnSquare,
    "HalfNormal": HalfNormal,
    "HalfCauchy": HalfCauchy,
    "Jeffreys": Jeffreys,
    "R2": R2,
    "Beta": Beta,
    "Pareto": Pareto,
}
"""Those that users can name, by their names on the command line and in saved fits."""

type Parameter = float | Hyperprior
"""A positive scalar that is fixed or learned."""


def require_unreserved(name: str, value: Any) -> None:
    if isinstance(value, Hyperprior) and value._only_for:
        kind, taker = type(value).__name__, value._only_for
        raise BayesregError(f"{kind} is for {taker} only. Give {name} a number or another hyperprior.")


def variable(name: str, parameter: Parameter, start: float | None = None) -> Any:
    """The parameter in the current PyMC model: a free variable, or a constant if it is fixed.

    Chains start at `start`, or else in the middle of the hyperprior.
    """
    if not isinstance(parameter, Hyperprior):
        return _double(parameter)
    return parameter._variable(name) if start is None else parameter._variable_from(name, start)


def log_density(parameter: Parameter) -> LogDensity:
    return parameter._log_density() if isinstance(parameter, Hyperprior) else LogDensity(learned=False)


def log_pdf(hyperprior: Hyperprior, x: Floats) -> Floats:
    """The log density of the parameter itself. It is normalised, unless it is improper."""
    density = hyperprior._log_density()
    if isinstance(hyperprior, Beta):
        return density.value(np.log(x / (1 - x))) - np.log(x * (1 - x)) - density.log_mass
    return density.value(np.log(x)) - np.log(x) - density.log_mass


def typical_value(parameter: Parameter) -> float:
    return math.exp(log_density(parameter).middle) if isinstance(parameter, Hyperprior) else parameter


def draw(parameter: Parameter, rng: np.random.Generator, size: Any) -> Floats:
    return parameter._draw(rng, size) if isinstance(parameter, Hyperprior) else np.full(size, parameter)


def _double(value: float) -> np.float64:
    """PyTensor narrows a Python float to single precision when it can, and then takes logarithms there."""
    return np.float64(value)


def _root_of_gamma(name: str, shape: float, rate: float, power: float) -> Any:
    """A variable x with x^power ~ Gamma(shape, rate)."""
    import pymc as pm
    import pytensor.tensor as pt

    constant = _double(math.log(abs(power)) + shape * math.log(rate) - math.lgamma(shape))
    return _positive_variable(
        name,
        lambda size: pm.Gamma.dist(_double(shape), _double(rate), size=size) ** (1 / power),
        lambda value: constant + _double(power * shape - 1) * pt.log(value) - _double(rate) * value**power,
        (shape / rate) ** (1 / power),
    )


def _positive_variable(name: str, draw: Any, log_density: Any, start: float) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    return pm.CustomDist(
        name,
        dist=draw,
        logp=lambda value: pt.switch(value > 0, log_density(value), -np.inf),
        support_point=lambda rv, size: pt.full_like(rv, _double(start)),
        default_transform=pm.distributions.transforms.log,
    )
