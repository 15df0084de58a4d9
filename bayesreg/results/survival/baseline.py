"""Draws of the cumulative baseline hazard, which is that of a row whose columns are at their means.

Given the coefficients, its jump at each event is Gamma, with the event's weight as the shape and the sum of
its risk set's hazards as the rate. That is its posterior under a prior that is flat in each log jump.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.response import EVENT, START, STOP, STRATUM
from bayesreg.families.cox import PartialLikelihood
from bayesreg.families.risk_sets import RiskSets
from bayesreg.results.chunks import chunks
from bayesreg.results.posterior import Posterior
from bayesreg.storage.kept import Knots

FEW_ROWS = 10  # so few events, or rows at risk, could be told apart

_GRID, _MOST_KNOTS = 200, 50


def risk_sets(posterior: Posterior) -> RiskSets:
    likelihood = posterior.regression.row_likelihood
    assert isinstance(likelihood, PartialLikelihood)
    return likelihood.sets


def cumulative_hazards(
    posterior: Posterior, strata: Indices, times: Floats, *, expected: bool = False
) -> Floats:
    """By pair of a stratum and a time, and by draw. It is NaN outside the stratum's `follow_up`.

    If `expected`, which needs the rows, each jump is its mean given the coefficients.
    """
    if posterior.kept:
        found = _between_knots(posterior.kept.knots, strata, times)
    else:
        sets, found = risk_sets(posterior), np.empty((len(times), posterior.count))
        starts = np.searchsorted(sets.strata[sets.times], strata)
        stops = starts + _count_up_to(sets.strata[sets.times], sets.moments[sets.times], strata, times)
        spans, rng = np.column_stack([starts, stops]).ravel(), np.random.default_rng(0)
        for draw, linear in training_linear(posterior, np.arange(posterior.count)):
            sizes = sets.shares if expected else rng.standard_gamma(sets.shares)
            jumps = sizes * np.exp(-sets.terms(linear).log_sizes)
            found[:, draw] = np.add.reduceat(np.append(jumps, 0.0), spans)[::2] * (stops > starts)
    first, last = follow_up(posterior)
    found[~((first[strata] <= times) & (times <= last[strata]))] = np.nan
    return found


def follow_up(posterior: Posterior) -> tuple[Floats, Floats]:
    """By stratum, the first and the last time at which its baseline is known. Both are NaN if it never is."""
    known = posterior.design.encoder.strata
    starts, ends = np.full((2, len(known.levels) if known else 1), np.nan)
    if posterior.kept:
        strata, first, _ = posterior.kept.knots
        last = first
    else:
        outcomes = posterior.design.dataset.outcomes
        has_events = np.isin(outcomes[:, STRATUM], outcomes[outcomes[:, EVENT] > 0, STRATUM])
        strata, first, last = outcomes[has_events][:, [STRATUM, START, STOP]].T
    np.fmin.at(starts, strata.astype(np.intp), first.clip(0))
    np.fmax.at(ends, strata.astype(np.intp), last)
    return starts, ends


def brackets(posterior: Posterior, strata: Indices, times: Floats) -> tuple[Floats, Floats]:
    """The times whose baselines an interval must cover, as the one between them is not known so well.

    Those are the knots on either side. With the rows, they differ only before the stratum's first event,
    where a baseline of 0 would claim certainty.
    """
    earlier, later, (starts, _) = times.copy(), times.copy(), follow_up(posterior)
    if posterior.kept:
        for stratum in np.intersect1d(strata, posterior.kept.knots.strata):
            own = posterior.kept.knots.times[posterior.kept.knots.strata == stratum]
            inside = (strata == stratum) & (own[0] <= times) & (times <= own[-1])
            earlier[inside] = own[np.searchsorted(own, times[inside], "right") - 1]
            later[inside] = own[np.searchsorted(own, times[inside])]
        return earlier, later
    sets, firsts = risk_sets(posterior), np.full(len(starts), np.nan)
    np.fmin.at(firsts, sets.strata[sets.times], sets.moments[sets.times])
    return earlier, np.where(times > starts[strata], np.maximum(times, firsts[strata]), times)


def round_times(end: float, most: int, start: float = 0.0) -> Floats:
    """About so many multiples of a round step at most, after `start` and up to `end`."""
    if end <= start:
        return np.array([start])
    power = math.floor(math.log10((end - start) / most))
    steps = (each * 10.0**power for each in (1, 2, 5, 10, 20))
    step = next(each for each in steps if (end - start) / each < most + 1)
    return np.round(np.arange(int(start / step) + 1, int(end / step) + 1) * step, 2 - min(power, 0))


def knots(posterior: Posterior) -> Knots:
    """What a fit keeps without its rows. Each event's own jump would give away its row's time and predictors.

    So these are round times that have many events between them, and that end while many rows are at risk.
    """
    if not posterior.family.is_partial:
        return Knots.none(posterior.count)
    sets, outcomes = risk_sets(posterior), posterior.design.dataset.outcomes
    grid = np.append(0.0, round_times(outcomes[:, STOP].max(), _GRID))
    strata, moments = sets.strata[sets.times], sets.moments[sets.times]
    is_exposed = sets.sums(np.ones(len(outcomes))) < FEW_ROWS
    chosen = []
    for stratum in np.flatnonzero(np.bincount(strata) >= FEW_ROWS):
        own, entry = strata == stratum, outcomes[outcomes[:, STRATUM] == stratum, START].min()
        events, exposed = (np.searchsorted(moments[each], grid, "right") for each in (own & ~is_exposed, own))
        least = max(FEW_ROWS, events[-1] / _MOST_KNOTS)
        last = max(0, int(np.searchsorted(grid, entry, "right")) - 1)
        chosen.append((stratum, grid[last]))
        for place in range(last, len(grid)):
            if events[place] - events[last] >= least and exposed[place] < exposed[-1] + (
                events[-1] == exposed[-1]
            ):
                chosen.append((stratum, grid[last := place]))
    strata, times = np.reshape(chosen, (-1, 2)).T
    strata, (starts, _) = strata.astype(np.intp), follow_up(posterior)
    return Knots(strata, times, cumulative_hazards(posterior, strata, np.maximum(times, starts[strata])))


def _between_knots(kept: Knots, strata: Indices, times: Floats) -> Floats:
    """The hazard is constant between them."""
    found = np.zeros((len(times), kept.hazards.shape[1]))
    for stratum in np.intersect1d(strata, kept.strata):
        own, wanted = kept.strata == stratum, strata == stratum
        shares = [np.interp(times[wanted], kept.times[own], each) for each in np.eye(own.sum())]
        found[wanted] = np.transpose(shares) @ kept.hazards[own]
    return found


def _count_up_to(own_strata: Indices, own_times: Floats, strata: Indices, times: Floats) -> Indices:
    """Of some events, how many are in each stratum, and no later than its time."""
    counts = np.zeros(len(times), np.intp)
    for stratum in np.unique(strata):
        own = slice(*np.searchsorted(own_strata, [stratum, stratum + 1]))
        counts[strata == stratum] = np.searchsorted(own_times[own], times[strata == stratum], "right")
    return counts


def training_linear(posterior: Posterior, draws: Indices) -> Iterator[tuple[int, Floats]]:
    """Each of these draws with the linear predictor of its own completed table."""
    data, tables = posterior.design.dataset, posterior.tables
    of_draws = np.zeros(posterior.count) if tables is None else np.tile(tables, posterior.shape[0])
    for number in np.unique(of_draws[draws]):
        own = draws[of_draws[draws] == number]
        predictors = (data if tables is None else data.table(int(number))).predictors
        for part in chunks(len(own), len(data.y), least=64):
            yield from zip(own[part].tolist(), posterior.linear(predictors, own[part]).T, strict=True)
