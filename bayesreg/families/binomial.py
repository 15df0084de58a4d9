"""Events out of trials: logistic regression for a table of counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats
from bayesreg.encoding.columns.cells import label, where
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.formula.expressions import Call, Expression, columns_of
from bayesreg.encoding.response import LeftSide
from bayesreg.errors import BayesregError
from bayesreg.families.base import Cure
from bayesreg.families.bernoulli import Logistic
from bayesreg.families.responses import Event, Proportions, require_counts

_FORMS = "Write cbind(events, n - events) ~ x or events | trials(n) ~ x."


class EventsInTrials(Proportions):
    noun = "number of events"
    unit = "trial"
    forms = ("cbind", "trials")
    intervals = ("mean", "observation")
    separation = "separate the events from the other trials"

    def left_side(self, form: str, arguments: Sequence[Expression]) -> LeftSide:
        if len(arguments) != 2:
            raise BayesregError(f"{form}() has too {'many' if arguments[2:] else 'few'} columns. {_FORMS}")
        events, other = arguments
        match form, other.node:
            case "trials", _:
                trials = other
            case _, Call("Sub", (total, part)) if part == events.node:  # so new rows need no events
                trials = Expression("trials", total)
            case _:
                trials = Expression("trials", Call("Add", (events.node, other.node)))
                return LeftSide(events, {"trials": trials}, (other,) if columns_of(other.node) else ())
        return LeftSide(events, {"trials": trials})

    def precisions(self, companions: Mapping[str, Floats], index: pd.Index) -> Floats | None:
        if (trials := companions.get("trials")) is not None:
            trials = _rounded(trials)
            require_counts(trials, "trials", index, "Give the number of trials, and not a share.")
        return trials

    def coded(self, values: Floats, precisions: Floats | None, name: str, index: pd.Index) -> Floats:
        if precisions is None:
            raise BayesregError(f"Binomial() needs each row's number of trials, in a formula. {_FORMS}")
        values = _rounded(values)
        require_counts(values, name, index, "Give the number of events, and not their share.")
        if (wrong := values > precisions).any():
            raise BayesregError(
                f"{name!r} has more events than trials {where(index, wrong)}: "
                f"{label(values[wrong][0])} of {label(precisions[wrong][0])}."
            )
        return values / precisions

    def event(self, encoder: Encoder) -> Event:
        return Event(encoder.response, f"a trial counts towards {encoder.response}", encoder.response)

    def no_overlap(self, columns: str) -> str:
        return f"The events and the other trials do not overlap along {columns}"

    def lack(self, y: Floats) -> str:
        return super().lack(y) and "both events and other trials"


def _rounded(counts: Floats) -> Floats:
    """A rate times its trials can miss a whole number in the last digit."""
    return np.where(np.isclose(counts, np.rint(counts), rtol=1e-12, atol=1e-12), np.rint(counts), counts)


@dataclass(frozen=True)
class Binomial(Logistic):
    """Logistic regression for a number of events out of a number of trials.

    The formula gives the trials, as in `cbind(events, n - events) ~ x` or `events | trials(n) ~ x`. The
    posterior is that of the single trials under `Bernoulli`, so the n of a penalty's convention is the number
    of trials. A row with no trials is left out. Cross-validation leaves out whole rows. There is no noise
    parameter, so wherever a prior involves σ, it is 1.
    """

    label = "binomial"
    purpose = "for events out of trials (logistic)"
    response = EventsInTrials()
    cure_for_overdispersion = Cure(
        "A random intercept", "Add a random intercept for whatever groups the trials, or one for each row."
    )

    def observe(self, name: str, linear: Any, sigma: Any, precisions: Any, observed: Any, dims: str) -> Any:
        import pymc as pm

        return pm.Binomial(name, precisions.astype(int), logit_p=linear, observed=observed, dims=dims)

    def log_density(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.special import betaln

        events = y * precisions
        with np.errstate(invalid="ignore"):
            orders = -np.log1p(precisions) - betaln(events + 1, np.maximum(precisions - events, 0) + 1)
        return np.where(y > 1, -np.inf, orders + precisions * super().log_density(y, linear, sigma, 1.0))

    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        trials = np.asarray(precisions).astype(np.int64)
        return rng.binomial(trials, self.mean(linear)) / np.maximum(trials, 1)

    def cdf(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.stats import binom

        return binom.cdf(np.rint(y * precisions), precisions, self.mean(linear))
