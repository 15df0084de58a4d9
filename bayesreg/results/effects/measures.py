"""What an effect is a change in: each family's expected response, on the response's own scale."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.response import Outcome
from bayesreg.families.links import Logit
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.response_scale import mean_of_inverse, why_no_mean
from bayesreg.results.survival.curves import survival_obstacle
from bayesreg.results.survival.restricted_mean import RestrictedMean, horizon


def measure_of(posterior: Posterior, until: Any = None) -> Measure:
    family = posterior.family
    if not family.is_built_in:
        raise BayesregError(
            "Your own likelihood may use a variable in ways that bayesreg cannot see, so it cannot set one. "
            'Change the column in a table, and compare the averages of predict_draws(table, kind="mean").'
        )
    if family.is_partial:
        refuse(survival_obstacle(posterior))
        return SurvivalTime(posterior, horizon(posterior, until))
    if until is not None:
        raise BayesregError(f"until is for survival times, and this fit is {family}. Leave it out.")
    return LevelChances(posterior) if family.coords else Measure(posterior)


@dataclass(frozen=True, eq=False)
class Measure:
    """A mean, a probability or an expected count, with any transform on the left of the formula undone."""

    posterior: Posterior

    @cached_property
    def inverse(self) -> Inverse | None:
        outcome = Outcome.of(self.posterior.regression)
        return None if outcome.obstacle else outcome.inverse("response")

    @property
    def is_curved(self) -> bool:
        """Whether the transform is, so that the response's mean depends on the noise."""
        return self.inverse is not None and self.inverse.degree != 1

    @property
    def is_straight(self) -> bool:
        """Whether it is a straight line in the linear predictor, which can then be averaged first."""
        return self.posterior.family.is_additive and not self.is_curved

    @property
    def degree(self) -> float:
        """As an `Inverse`'s."""
        return self.inverse.degree if self.inverse and self.is_curved else self.posterior.family.link.degree

    @cached_property
    def exponent(self) -> float | None:
        """The a for which it is proportional to exp(a·linear), if there is one."""
        if self.degree != math.inf:
            return None
        if not (self.inverse and self.is_curved):
            return 1.0 if self.inverse is None else None
        vanishes = self.inverse(np.array(-math.inf * self.inverse.exponent)) == 0
        return self.inverse.exponent if vanishes else None

    @cached_property
    def no_mean(self) -> str:
        """Why each row's median stands in for its mean, if it does."""
        return why_no_mean(self.posterior.family, self.inverse) if self.inverse and self.is_curved else ""

    @property
    def levels(self) -> pd.Index | None:
        """If a row has several values."""
        return None

    @property
    def cost(self) -> int:
        """Of one value, roughly, in logistic functions."""
        return 20 if self.is_curved and self.degree != math.inf and not self.no_mean else 1

    @property
    def name(self) -> str:
        encoder = self.posterior.design.encoder
        if event := self.posterior.family.response.event(encoder):
            return f"probability that {event.clause}"
        column = self.inverse.column if self.inverse else encoder.response
        return f"{'median' if self.no_mean else 'expected'} {column}"

    def __call__(self, linear: Floats, precisions: Floats, strata: Indices) -> Iterator[Floats]:
        """By row and draw, for each of any `levels`."""
        family, inverse = self.posterior.family, self.inverse
        if inverse is None:
            yield _logistic(linear) if isinstance(family.link, Logit) else family.mean(linear)
        elif self.no_mean or not self.is_curved:
            yield inverse(family.mean(linear))
        else:
            yield mean_of_inverse(
                family, inverse, linear, self.posterior.sigma / np.sqrt(precisions)[:, None]
            )


class LevelChances(Measure):
    @property
    def levels(self) -> pd.Index:
        encoder = self.posterior.design.encoder
        return pd.Index(list(encoder.classes or ()), name=encoder.response)

    @property
    def cost(self) -> int:
        return len(self.levels) - 1

    @property
    def name(self) -> str:
        return f"probability of each level of {self.levels.name}"

    def __call__(self, linear: Floats, precisions: Floats, strata: Indices) -> Iterator[Floats]:
        below = np.zeros(1)
        for cut in self.posterior["cut_centered"].T:
            up_to = _logistic(cut - linear)
            yield up_to - below
            below = up_to
        yield 1 - below


@dataclass(frozen=True, eq=False)
class SurvivalTime(Measure):
    """The restricted mean. A point estimate has the baseline hazard's expectation, and not a draw of it."""

    until: float
    is_point: bool = False

    @property
    def degree(self) -> float:
        return 0.0

    @property
    def cost(self) -> int:
        return 4

    @property
    def name(self) -> str:
        return f"mean {self.posterior.response_name} without the event, up to {self.until:g}"

    @cached_property
    def _mean(self) -> RestrictedMean:
        return RestrictedMean.of(self.posterior, self.until, is_point=self.is_point)

    def __call__(self, linear: Floats, precisions: Floats, strata: Indices) -> Iterator[Floats]:
        yield self._mean(linear, strata)


def _logistic(linear: Floats) -> Floats:
    """NumPy's exponential is quicker than SciPy's expit, and this is much of the work."""
    odds = np.exp(np.minimum(linear, 700.0))
    odds /= 1 + odds
    return odds
