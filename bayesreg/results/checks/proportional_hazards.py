"""Whether a hazard ratio changes over time, by the score test of Grambsch and Therneau (1994)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bayesreg._util.names import counted, quoted
from bayesreg._util.text import number
from bayesreg._util.types import Floats
from bayesreg.encoding.response import START, STOP
from bayesreg.families.risk_sets import RiskSets
from bayesreg.results.checks.check import Check, Fitted
from bayesreg.results.survival.baseline import risk_sets

_NAME = "proportional hazards"
_MOST_COLUMNS = 20
_EVENTS_FOR_EACH = 10  # column, for the test's distribution to hold
_LEVEL, _HINT = (
    1e-3,
    0.05,
)  # of p. Trials have few events, so the other checks' level would miss plain faults.
_LEAST_DRIFT = 0.3  # in the log hazard ratio for one sd, over the follow-up


class Trends(NamedTuple):
    """The scores of a trend in each column's coefficient, and their covariance. Both allow for the rest."""

    scores: Floats
    covariance: Floats

    @property
    def each(self) -> Floats:
        """χ² on 1 degree of freedom."""
        return self.scores**2 / np.diag(self.covariance)

    @property
    def together(self) -> tuple[float, int]:
        """χ², and its degrees of freedom."""
        solution, _, rank, _ = np.linalg.lstsq(self.covariance, self.scores, rcond=1e-8)
        return float(self.scores @ solution), int(rank)


def proportional_hazards(fitted: Fitted) -> Check | None:
    """Of the unpenalised columns and the largest effects."""
    design, data = fitted.regression.design, fitted.data
    if data is None or not fitted.regression.family.is_partial:
        return None
    sets = risk_sets(fitted.posterior)
    order = np.lexsort([-np.abs(fitted.posterior.mean) * design.x_sd, design.factors > 0])
    columns = order[~design.constant[order]][: min(_MOST_COLUMNS, len(sets.rows) // _EVENTS_FOR_EACH)]
    table = (design.centered_columns(columns) / design.x_sd[columns]).T
    clock = failed_share(sets, data.outcomes)
    found = trends(sets, table, fitted.linear, clock)
    if not (varies := np.diag(found.covariance) > 1e-8 * sets.shares.sum()).any():
        return None
    found = Trends(found.scores[varies], found.covariance[np.ix_(varies, varies)])
    worst, (statistic, dof) = int(np.argmax(found.each)), found.together
    # Weights that are not counts do not add to the evidence, however large they are.
    unit = 1.0 if data.repeats is not None else float(sets.weights @ sets.observed / sets.observed.sum())
    chance = min(chdtrc(dof, statistic / unit), dof * chdtrc(1, found.each[worst] / unit))
    drift = float(found.scores[worst] / found.covariance[worst, worst] * np.ptp(clock))
    name = design.names[column := int(columns[varies][worst])]
    size = (
        f"Over the follow-up, the log hazard ratio for one sd of {name!r} "
        f"{'rises' if drift > 0 else 'falls'} by about {number(abs(drift), 2)}. The test of "
        f"{counted(dof, 'column')} has χ² = {number(statistic / unit, 3)}, and p = {chance:.2g}."
    )
    if chance >= _HINT or abs(drift) < _LEAST_DRIFT:
        return Check(_NAME, drift, True, f"No hazard ratio clearly changes much with time. {size}")
    if chance >= _LEVEL:
        hint = f"The hazard ratio of {name!r} may change with time, so read it as an average."
        return Check(_NAME, drift, True, f"{hint} {size}", in_plain_words=hint)
    term, sources = design.encoder.term_of(column), design.encoder.sources[column]
    cure = "Split the rows at some time, as in Surv(start, stop, event), with an effect for each period."
    if design.are_indicators[column] and not sources[1:]:
        cure = f"Give each of its levels a baseline, with strata({quoted(sources[0])}) in its place."
    return Check(
        _NAME,
        drift,
        False,
        f"The hazards are not proportional, so a hazard ratio is only an average over time. {size}",
        cure,
        f"The effect of {term} changes as time goes on, and the model takes it to be constant. So its hazard "
        "ratio is an average over the follow-up, and survival at early and late times may be misjudged.",
    )


def failed_share(sets: RiskSets, outcomes: Floats) -> Floats:
    """By event, 1 less the Kaplan–Meier estimate of all the rows just before it, as in R's `cox.zph`."""
    times, places = np.unique(sets.moments[sets.times], return_inverse=True)
    start, stop = np.searchsorted(times, outcomes[:, [START, STOP]].T, "right")
    entering, leaving = (np.bincount(each, sets.weights, len(times) + 1) for each in (start, stop))
    surviving = np.cumprod(1 - np.bincount(places, sets.shares) / np.cumsum(entering - leaving)[:-1])
    return 1 - np.append(1.0, surviving)[places]


def trends(sets: RiskSets, columns: Floats, linear: Floats, clock: Floats) -> Trends:
    """For coefficients that follow the `clock`, which has a value for each event."""
    means, risks = sets.means(columns, linear), sets.risks(linear)
    clock = clock - np.average(clock, weights=sets.shares)
    jumps = sets.shares / sets.sums(risks)

    def score(multiples: Floats) -> Floats:
        return columns[:, sets.rows] @ (multiples * sets.weights[sets.rows]) - means @ (
            multiples * sets.shares
        )

    def information(multiples: Floats) -> Floats:
        expected = risks * sets.exposures(multiples * jumps)
        return (columns * expected) @ columns.T - (means * multiples * sets.shares) @ means.T

    ones, crossed = np.ones(len(clock)), information(clock)
    explained = crossed @ np.linalg.pinv(information(ones), 1e-10, hermitian=True)
    return Trends(score(clock) - explained @ score(ones), information(clock**2) - explained @ crossed)
