"""Priors for terms that are not to be shrunk: one that states what is known already, and none at all."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesreg._util.checks import is_finite_number, positive
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.priors.base import Strength
from bayesreg.priors.centering import Centering
from bayesreg.priors.normal import NormalShaped


@dataclass(frozen=True)
class Flat:
    """No prior: the terms that it is given to are left unpenalised, as by a penalty factor of 0."""


@dataclass(frozen=True)
class Informative(NormalShaped):
    """A Normal prior in the data's own units, such as an earlier trial's estimate and its standard error.

    Give it to some terms, as in `prior={"drug": Informative(-0.3, 0.1)}`. For classes and counts, the units
    are log odds ratios and log rate ratios. A factor takes its first level as the baseline, so the prior is
    on each other level's difference from that. In an interaction, a column's own coefficient is its effect
    where its partners are zero.

    Parameters
    ----------
    mean, sd
        The prior mean and standard deviation of each of the term's coefficients.
    """

    mean: float
    sd: float

    label = "informative"
    strength_name = "sd"
    sigma_power = 0
    strength_power = 1.0
    is_scaled = False

    def __post_init__(self) -> None:
        if not is_finite_number(self.mean):
            raise BayesregError(f"The mean of Informative must be a finite number, not {self.mean!r}.")
        object.__setattr__(self, "mean", float(self.mean))
        object.__setattr__(self, "sd", positive("The sd of Informative", self.sd))

    def __str__(self) -> str:
        return self._as_call({"mean": self.mean, "sd": self.sd})

    @property
    def location(self) -> float:
        return self.mean

    def with_strength(self, value: Strength) -> Self:
        return self if value is None else super().with_strength(value)

    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        import pymc as pm

        return pm.Normal(f"{prefix}beta_scaled", np.float64(self.mean), spread / np.sqrt(factors), dims=dims)

    def partly_centered(
        self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str, centering: Centering
    ) -> Any:
        """A fixed sd makes no funnel."""
        return self.variable(prefix, spread, factors, shape, dims)

    def log_density(self, beta: Floats) -> Floats:
        return -0.5 * ((beta - self.mean) / self.sd) ** 2 - math.log(self.sd * math.sqrt(2 * math.pi))
