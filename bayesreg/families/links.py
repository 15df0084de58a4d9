"""Link functions, and the words for effects under each."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError, warn

_LEAST_PROBABILITY = 1e-12
_LARGEST_LOG = 700.0  # whose exponential is still a number
# Exposures seldom differ by e³⁰, or 10¹³ times.
_WIDEST_USUAL_OFFSET, _LARGEST_USUAL_OFFSET, _WIDEST_OFFSET = 30.0, 100.0, 50


class Subject(NamedTuple):
    """What a model is of, for a link to word its effects."""

    response: str
    event: str | None  # a clause, such as "y is 'yes'", if the mean is its probability
    has_offset: bool


class Link(ABC):
    """The linear predictor as an increasing function of the response's mean."""

    is_identity = False

    degree: float = 1.0
    """The power of the linear predictor at which the mean grows. An exponential's is infinite."""

    safe_steps: tuple[float, float] = (-math.inf, math.inf)
    """How far Newton's method may lower or raise a row's linear predictor at once, from a rough start."""

    farthest_working_response = 1e4
    """From the linear predictor. The likelihood is nearly straight in a row that is so badly fitted."""

    ratio: str | None = None
    """The name of exp(coefficient), if that has one."""

    @abstractmethod
    def __call__(self, mean: Floats) -> Floats:
        """It stays finite at the ends of the mean's range."""

    @abstractmethod
    def inverse(self, linear: Floats) -> Floats: ...

    def scale(self, subject: Subject) -> str:
        """What the linear predictor is."""
        return "linear predictor"

    def multiplied(self, subject: Subject) -> str:
        """What a `ratio` multiplies."""
        return "exp(mu)"

    def warn_of_offset(self, offset: Floats) -> None:  # noqa: B027
        """If it seems to be on another scale than the link's."""

    def require_usable_offset(self, offset: Floats) -> None:  # noqa: B027
        """Refuse one that no sampler could follow."""


class Identity(Link):
    is_identity = True
    farthest_working_response = math.inf

    def __call__(self, mean: Floats) -> Floats:
        return mean

    def inverse(self, linear: Floats) -> Floats:
        return linear


class Logit(Link):
    degree = 0.0
    ratio = "odds ratio"

    def __call__(self, mean: Floats) -> Floats:
        from scipy.special import logit

        return logit(np.clip(mean, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))

    def inverse(self, linear: Floats) -> Floats:
        from scipy.special import expit

        return expit(linear)

    def scale(self, subject: Subject) -> str:
        return "log odds"

    def multiplied(self, subject: Subject) -> str:
        return f"the odds that {subject.event}"


class Log(Link):
    degree = math.inf
    safe_steps = (-3.0, 1.5)  # Newton's step overshoots a mean that must rise
    ratio = "ratio"

    def __call__(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, math.exp(-_LARGEST_LOG)))

    def inverse(self, linear: Floats) -> Floats:
        return np.exp(np.minimum(linear, _LARGEST_LOG))

    def scale(self, subject: Subject) -> str:
        return "log of the mean"

    def multiplied(self, subject: Subject) -> str:
        return f"the expected {subject.response}"

    def warn_of_offset(self, offset: Floats) -> None:
        if np.ptp(offset) > _WIDEST_USUAL_OFFSET or np.abs(offset).max() > _LARGEST_USUAL_OFFSET:
            warn(
                f"The offset runs from {offset.min():.4g} to {offset.max():.4g}, and it is added to the "
                "logarithm of the mean. If it is an exposure, give its logarithm: offset(log(exposure))."
            )

    def require_usable_offset(self, offset: Floats) -> None:
        if np.ptp(offset) > _WIDEST_OFFSET:
            raise BayesregError(
                f"The offset spans {np.ptp(offset):.3g}, so it would make some rates over e^{_WIDEST_OFFSET} "
                "times others. An offset is on the log scale: for an exposure t, give log(t)."
            )


class LogRate(Log):
    """The logarithm, in the words for counts."""

    ratio = "rate ratio"

    def scale(self, subject: Subject) -> str:
        return "log rate" if subject.has_offset else "log of the mean count"

    def multiplied(self, subject: Subject) -> str:
        return f"the rate of {subject.response}" if subject.has_offset else super().multiplied(subject)


class LogHazard(Log):
    """The mean is a hazard, over that of a row whose columns are at their means."""

    safe_steps = (-1.5, 1.5)
    ratio = "hazard ratio"

    def scale(self, subject: Subject) -> str:
        return "log hazard"

    def multiplied(self, subject: Subject) -> str:
        return "the hazard (the rate of the event among those still at risk)"


class CumulativeLogit(Logit):
    """The logit, in the words for ordered classes."""

    def multiplied(self, subject: Subject) -> str:
        return f"the odds of a higher {subject.response}"
