"""A two-valued response: logistic regression."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pandas.api.types import is_scalar

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.families import elementary
from bayesreg.families.base import CURVATURES, SLOPES, VALUES, Family
from bayesreg.families.links import Logit
from bayesreg.families.polya_gamma import draw_polya_gamma
from bayesreg.families.responses import TwoClasses


@compiled
def _rows(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    """Each term is taken from the less likely class, which keeps its digits where the other is near sure."""
    values, slopes, curvatures, total = out[VALUES], out[SLOPES], out[CURVATURES], 0.0
    for i in range(len(y)):
        curvatures[i] = elementary.exp(-abs(linear[i]))
    for i in range(len(y)):
        values[i] = elementary.log(1.0 + curvatures[i])
    for i in range(len(y)):
        chance = curvatures[i] / (1.0 + curvatures[i])
        share = abs(y[i] - (linear[i] > 0))
        values[i] = value = -weights[i] * (share * abs(linear[i]) + values[i])
        slopes[i] = weights[i] * (chance - share if linear[i] > 0 else share - chance)
        curvatures[i] = weights[i] * chance * (1.0 - chance)
        total += value
    return total


@compiled
def _augment(
    rng: np.random.Generator,
    y: Floats,
    linear: Floats,
    weights: Floats,
    theta: Floats,
    working_weights: Floats,
    working_y: Floats,
) -> None:
    """Given w ~ PolyaGamma(1, linear), (y − ½)/w is Normal with variance 1/w (Polson et al. 2013)."""
    for i in range(len(y)):
        working_weights[i] = draw_polya_gamma(rng, linear[i])
        working_y[i] = (y[i] - 0.5) / working_weights[i]


class Logistic(Family):
    """Events whose probability is logistic(linear predictor)."""

    link = Logit()
    has_sigma = False
    is_log_concave = True
    unit_noise_variance = math.pi**2 / 3  # of the logistic noise whose sign, added to the predictor, is y
    tail_index = math.inf
    rows = staticmethod(_rows)

    referee = "logistic"

    def log_density(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        """Of one trial."""
        return (y - (linear > 0)) * linear - np.log1p(np.exp(-np.abs(linear)))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)


@dataclass(frozen=True)
class Bernoulli(Logistic):
    """Logistic regression for two classes.

    There is no noise parameter, so wherever a prior involves σ, it is 1.

    Parameters
    ----------
    event
        The class whose probability is modelled, which becomes `fit.classes[1]`. It is matched by its label,
        so "1" finds 1. By default it is the later of the two in a Categorical's declared order, or else in
        sorted order. It must be given for numbers other than 0 and 1, −1 and 1 or, with no weights, 1 and 2,
        since those may be counts or proportions.
    """

    event: Any = None

    label = "bernoulli"
    purpose = "for two classes (logistic)"
    augment = staticmethod(_augment)

    def __post_init__(self) -> None:
        event = self.event.item() if isinstance(self.event, np.number | np.bool_ | np.str_) else self.event
        if not is_scalar(event):
            raise BayesregError(f"event must be one of the response's two classes, not {event!r}.")
        plain = event is None or isinstance(event, str | int | float)
        object.__setattr__(self, "event", event if plain else str(event))  # as `fit.classes` has a date

    def __repr__(self) -> str:
        return "Bernoulli()" if self.event is None else f"Bernoulli(event={self.event!r})"

    @property
    def response(self) -> TwoClasses:
        return TwoClasses(self.event)

    def observe(self, name: str, linear: Any, sigma: Any, precisions: Any, observed: Any, dims: str) -> Any:
        import pymc as pm

        return pm.Bernoulli(name, logit_p=linear, observed=observed, dims=dims)

    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        return (rng.random(linear.shape) < self.mean(linear)).astype(float)

    def cdf(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        return np.where(y >= 1, 1.0, (y >= 0) * self.mean(-linear))
