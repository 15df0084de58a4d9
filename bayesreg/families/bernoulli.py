"""A two-valued response: logistic regression."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pandas.api.types import is_scalar

from bayesreg._compiled import compiled
from bayesreg._types import Floats
from bayesreg.errors import BayesregError
from bayesreg.families import elementary
from bayesreg.families.base import Augmentation, Derivatives, Family
from bayesreg.families.polya_gamma import draw_polya_gamma


@dataclass(frozen=True)
class Bernoulli(Family):
    """P(y is the event) = logistic(linear predictor).

    There is no noise parameter: wherever a prior involves σ, it is 1.

    Parameters
    ----------
    event
        The class whose probability is modelled, which becomes `fit.classes[1]`. It is matched by its label,
        so "1" finds 1. By default, the later of the two in a Categorical's declared order, or else in sorted
        order. It must be given for numbers other than 0 and 1, −1 and 1, or 1 and 2, which may be counts.
    """

    event: Any = None

    label = "bernoulli"
    response = "class"
    has_sigma = False
    is_least_squares = False
    is_log_concave = True
    sklearn_twin = "logistic"
    unit_noise_variance = math.pi**2 / 3  # of the logistic noise whose sign, added to the predictor, is y
    tail_index = math.inf

    def __post_init__(self) -> None:
        event = self.event.item() if isinstance(self.event, np.number | np.bool_ | np.str_) else self.event
        if not is_scalar(event):
            raise BayesregError(f"event must be one of the response's two classes, not {event!r}.")
        plain = event is None or isinstance(event, str | int | float)
        object.__setattr__(self, "event", event if plain else str(event))  # as `fit.classes` has a date

    def __repr__(self) -> str:
        return "Bernoulli()" if self.event is None else f"Bernoulli(event={self.event!r})"

    def observe(self, name: str, linear: Any, sd: Any, y: Floats, dims: str) -> Any:
        import pymc as pm

        return pm.Bernoulli(name, logit_p=linear, observed=y.astype(int), dims=dims)

    def log_likelihood(self, y: Floats, linear: Floats, sigma: Any, weights: Any) -> Floats:
        return -weights * np.logaddexp(0.0, (1 - 2 * y) * linear)

    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, weights: Any) -> Floats:
        return (rng.random(linear.shape) < self.mean(linear)).astype(float)

    def mean(self, linear: Floats) -> Floats:
        from scipy.special import expit

        return expit(linear)

    def working(self, y: Floats, linear: Floats, sigma: float, weights: Floats) -> tuple[Floats, Floats]:
        sign = 2 * y - 1
        miss = self.mean(-sign * linear)
        # The floor bounds the working response of a badly misfitted row. It leaves the gradient exact.
        curvature = np.maximum(miss * np.maximum(1 - miss, 1e-4), 1e-30)
        return weights * curvature, linear + sign * miss / curvature

    def null_predictor(self, y: Floats) -> float:
        return float(np.log(y.mean() / (1 - y.mean())))

    def cdf(self, y: Floats, linear: Floats, sigma: Any, weights: Any) -> Floats:
        return np.where(y >= 1, 1.0, (y >= 0) * self.mean(-linear))

    def quantile(self, prob: float, linear: Floats, sigma: Any, weights: Any) -> Floats:
        return np.where(self.mean(-linear) >= prob, 0.0, 1.0)

    @property
    def augmentation(self) -> Augmentation:
        return Augmentation(_augment, _log_likelihood_sum)

    @property
    def derivatives(self) -> Derivatives:
        return Derivatives(_rows)


@compiled
def _rows(y: Floats, linear: Floats, weights: Floats, _: float, out: Floats) -> float:
    values, slopes, curvatures, total = out[0], out[1], out[2], 0.0
    for i in range(len(y)):
        curvatures[i] = elementary.exp(-abs(linear[i]))
    for i in range(len(y)):
        values[i] = elementary.log(1.0 + curvatures[i])
    for i in range(len(y)):
        sign, lesser = 2.0 * y[i] - 1.0, curvatures[i] / (1.0 + curvatures[i])
        miss = lesser if sign * linear[i] > 0 else 1.0 - lesser
        values[i] = value = -weights[i] * (max(-sign * linear[i], 0.0) + values[i])
        slopes[i], curvatures[i] = weights[i] * sign * miss, weights[i] * lesser * (1.0 - lesser)
        total += value
    return total


@compiled
def _augment(
    rng: np.random.Generator,
    y: Floats,
    linear: Floats,
    sigma: float,
    weights: Floats,
    _: float,
    working_weights: Floats,
    working_y: Floats,
) -> None:
    """Given w ~ PolyaGamma(1, linear), (y − ½)/w is Normal with variance 1/w (Polson et al. 2013)."""
    for i in range(len(y)):
        working_weights[i] = draw_polya_gamma(rng, linear[i])
        working_y[i] = (y[i] - 0.5) / working_weights[i]


@compiled
def _log_likelihood_sum(y: Floats, linear: Floats, sigma: float, weights: Floats, _: float) -> float:
    total, product = 0.0, 1.0  # a logarithm for every few hundred rows, not for each
    for i in range(len(y)):
        total -= max((1.0 - 2.0 * y[i]) * linear[i], 0.0)
        product *= 1.0 + math.exp(-abs(linear[i]))
        if product > 1e200:
            total, product = total - math.log(product), 1.0
    return total - math.log(product)
