"""Cox's proportional hazards model, on its partial likelihood."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import Dataset
from bayesreg.errors import BayesregError
from bayesreg.families import risk_sets
from bayesreg.families.base import Family
from bayesreg.families.links import LogHazard
from bayesreg.families.risk_sets import RiskSets
from bayesreg.families.row_likelihood import HeldOutLikelihood, Pairs, RankLikelihood
from bayesreg.families.survival_times import SurvivalTimes

NO_DRAWS = (
    "A partial likelihood leaves the baseline hazard open, so no survival times can be drawn from it. "
    "Use fit.survival for the chance of surviving, and br.plots.predictive to check it."
)


def _refuse(*arguments: Any, **options: Any) -> NoReturn:
    raise BayesregError(NO_DRAWS)


@dataclass(frozen=True)
class Cox(Family):
    """Cox's proportional hazards model for survival times.

    A row's hazard is exp(linear predictor) times a baseline hazard, which may have any shape. Each level of
    `strata(g)` in a formula has its own baseline. There is no intercept, and wherever a prior involves σ, it
    is 1.

    Parameters
    ----------
    ties : {"efron", "breslow"}
        The method for events at the same time.

    Notes
    -----
    **The response** is `Surv(time, event)` or `Surv(start, stop, event)` in a formula, a y with those
    columns, or scikit-survival's records. An event is 1 and a censored time is 0. A column of 1 and 2 is
    refused, because either code may be the event. A row is at risk after its start, and up to and at its
    stop. The difference of two columns of dates is in days. A `.` in the formula leaves out the columns of
    `Surv` and `strata`, and any dates, which can give away the time.

    **An id that repeats** in a table of starts and stops is one subject's history. It becomes a random
    intercept, which is a log-Normal shared frailty, only if some subject has more than one event.

    **Weights** and offsets give the estimates of R's `coxph`. A weight counts as that many rows, except that
    Efron's method does not count a row as tied with itself. The intervals are therefore not the robust ones
    that sampling weights or inverse-probability weights call for.

    **Scores.** `Fit.kfold` and "cv" score a fold by the partial likelihood of all the rows less that of the
    training rows (Verweij and van Houwelingen 1993), as glmnet does. `Fit.loo` leaves out one event's term of
    the partial likelihood at a time, so its total is not comparable with that of `Fit.kfold`.
    `compare_models` needs fits with the same times, strata and method for ties. The concordance is Harrell's,
    among the pairs within a stratum.

    **The mode** minimises the negative log partial likelihood plus the penalty, so `Penalty.to_glmnet` takes
    the number of rows or their total weight. With the `skglm` extra, `Fit.penalized` is skglm's fit, which
    has no weights, offsets, strata or start times.
    """

    ties: str = "efron"

    label = "cox"
    purpose = "for survival times (Cox)"
    link = LogHazard()
    has_sigma = False
    is_log_concave = True
    is_partial = True
    intercepts = None
    unit_noise_variance = math.pi**2 / 6  # of the logarithm of the cumulative hazard at the event
    tail_index = math.inf
    rows = staticmethod(risk_sets.partial_rows)
    observe = log_density = draw = cdf = working = _refuse

    draw_baseline = staticmethod(risk_sets.draw_baseline)
    rows_given_baseline = staticmethod(risk_sets.rows_given_baseline)
    referee = "cox"

    def __post_init__(self) -> None:
        if not isinstance(self.ties, str) or self.ties not in ("efron", "breslow"):
            raise BayesregError(f'ties (--ties) must be "efron" or "breslow", not {self.ties!r}.')

    @property
    def response(self) -> SurvivalTimes:
        return SurvivalTimes(self.ties)

    def given(self, data: Dataset) -> PartialLikelihood:
        return PartialLikelihood(self, data)


class PartialLikelihood(RankLikelihood):
    family: Cox

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets.of(self.data.outcomes, self.weights, self.family.ties)

    def log_likelihood(self, linear: Floats, sigma: float) -> Floats:
        return np.apply_along_axis(lambda each: self.sets.terms(each).values, -1, linear)

    def working(self, linear: Floats, sigma: float) -> tuple[Floats, Floats]:
        terms = self.sets.terms(linear)
        return self.family.working_from(linear, terms.slopes, terms.expected, self.weights)

    def absorbed(self, columns: Floats, linear: Floats) -> Floats:
        """The baseline follows the risk sets' means."""
        means, shares = self.sets.means(columns, linear), self.sets.shares
        return np.sqrt(shares) * (means - (means @ shares / shares.sum())[:, None])

    @cached_property
    def saturated(self) -> float:
        return _saturated(self.sets)

    def of_held_out(self, rows: Dataset) -> HeldOutLikelihood:
        """That of all the rows less that of the training rows (Verweij and van Houwelingen 1993).

        A row has its own event's term. It also has a share in what the held-out rows take from the other
        events' terms, in proportion to the number of events that it was expected to have.
        """
        count, weights = len(self.weights), np.append(self.weights, self.family.given(rows).weights)
        every = RiskSets.of(np.vstack([self.data.outcomes, rows.outcomes]), weights, self.family.ties)

        def at(linear: Floats, trained: Callable[[], Floats]) -> Floats:
            own = self.leveled(trained_linear := trained())
            terms = every.terms(every.leveled(np.append(trained_linear, linear)))
            taken = terms.values[:count].sum() - self.sets.terms(own).values.sum()
            return terms.values[count:] + taken * terms.expected[count:] / (
                terms.expected[count:].sum() or 1.0
            )

        return HeldOutLikelihood(at, _saturated(every) - self.saturated)

    def leveled(self, linear: Floats) -> Floats:
        return self.sets.leveled(linear)

    def suggested(self) -> Floats:
        """A step from the offset, along the martingale residuals."""
        linear = self.leveled(self.offset)
        return linear + np.clip(self.sets.terms(linear).slopes / self.weights, -2.0, 1.0)

    def of_single_rows(self, linear: Floats, sigma: float) -> Callable[[Any, Floats], Floats]:
        observed = self.sets.observed / self.weights
        expected = self.sets.terms(linear).expected / self.weights

        def log_density(rows: Any, at: Floats) -> Floats:
            change = at - linear[rows, None]
            return observed[rows, None] * change - expected[rows, None] * np.exp(change)

        return log_density

    def theta(self) -> Floats:
        return self.sets.theta()

    @property
    def level_shares(self) -> Floats:
        return self.sets.observed / self.sets.observed.sum()

    def observe(self, linear: Any, values: Mapping[str, Any]) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        sets, count = self.sets, len(self.sets.moments) + 1

        def log_density(_: Any, linear: Any) -> Any:
            linear = linear - linear.max()
            risks = sets.weights * pt.exp(linear)
            changes = pt.zeros(count)[sets.end].inc(risks)[sets.first].inc(-risks)
            dying = pt.zeros(count)[sets.times].inc(risks[sets.rows])
            sizes = pt.cumsum(changes[::-1])[::-1][sets.times + 1] + sets.kept * dying[sets.times]
            logs = pt.zeros(count)[sets.times].inc(pt.log(sizes) / np.bincount(sets.times)[sets.times])
            return sets.observed * (linear - logs[sets.end])

        pm.CustomDist("y", linear, logp=log_density, observed=self.data.y, dims="obs")

    @property
    def can_separate(self) -> bool:
        return len(self.sets.rows) == len(self.sets.moments)

    def pairs(self, linear: Floats) -> Pairs:
        """Each event with the riskiest row that survives it, and both ways with any that it is tied with."""
        rows, rivals = self.sets.rows, self.sets.riskiest(linear)[self.sets.times]
        tied = np.flatnonzero(np.diff(self.sets.times) == 0)
        return Pairs(
            np.concatenate([rows[rivals >= 0], rows[tied], rows[tied + 1]]),
            np.concatenate([rivals[rivals >= 0], rows[tied + 1], rows[tied]]),
        )


def _saturated(sets: RiskSets) -> float:
    """Where each risk set has nothing beside its own events."""
    return -float(sets.shares @ np.log(sets.kept * np.bincount(sets.times, sets.shares)[sets.times]))
