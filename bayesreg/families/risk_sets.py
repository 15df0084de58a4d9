"""Who is at risk at each event, and Cox's partial likelihood from that in O(n), compiled.

The *times* are the distinct times of events, one stratum after another. A row *survives* the times from its
`first` up to its `end`. If it has an event, that is at time `end`. Under Efron's method the kth of d tied
events has only 1 − k/d of those d rows in its risk set.

A row that enters late would have to be subtracted from a running sum, which loses digits. A segment tree
adds it to its own times only.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import bind, compiled
from bayesreg._util.types import Floats, Indices
from bayesreg.families import elementary
from bayesreg.families.base import CURVATURES, SLOPES, VALUES

_ROWS, _EVENTS, _TIMES, _LATE, _TOP, _HEADER = range(1, 7)  # places in theta, after σ
_DEEPEST = 600.0  # below the highest linear predictor, where a row's risk stops falling


class _Layout(NamedTuple):
    """The parts of theta. Places are held as floats, and the last time is a spare one for idle rows."""

    last: Floats  # by row, the last time that it survives, unless it enters late
    is_event: Floats
    rows: Floats  # by event
    times: Floats
    kept: Floats  # the share of the tied rows that is in its risk set
    shares: Floats  # their mean weight
    continues: Floats  # by time, 0 at the first of a stratum and otherwise 1
    inverse_weights: Floats  # of its events
    late_rows: Floats
    firsts: Floats
    ends: Floats
    # The rest is worked out at each call.
    exposures: Floats  # by row, the cumulative baseline hazard that it meets
    sizes: Floats  # by event, the sum of weight·exp(linear − top) over its risk set
    jumps: Floats  # by event, in the baseline hazard
    surviving: Floats  # by time
    dying: Floats
    tree: Floats


@compiled
def _layout(theta: Floats) -> _Layout:
    n, events, times, late = int(theta[_ROWS]), int(theta[_EVENTS]), int(theta[_TIMES]) + 1, int(theta[_LATE])
    by_row = theta[_HEADER:]
    by_event = by_row[3 * n :]
    by_time = by_event[6 * events :]
    by_late = by_time[6 * times :]
    return _Layout(
        last=by_row[:n],
        is_event=by_row[n : 2 * n],
        rows=by_event[:events],
        times=by_event[events : 2 * events],
        kept=by_event[2 * events : 3 * events],
        shares=by_event[3 * events : 4 * events],
        continues=by_time[:times],
        inverse_weights=by_time[times : 2 * times],
        late_rows=by_late[:late],
        firsts=by_late[late : 2 * late],
        ends=by_late[2 * late : 3 * late],
        exposures=by_row[2 * n : 3 * n],
        sizes=by_event[4 * events : 5 * events],
        jumps=by_event[5 * events : 6 * events],
        surviving=by_time[2 * times : 3 * times],
        dying=by_time[3 * times : 4 * times],
        tree=by_time[4 * times : 6 * times],
    )


@compiled
def _at(place: float) -> Any:
    """Unsigned, which spares each access a test for a negative index."""
    return np.uintp(np.intp(place))


@compiled
def _clear(values: Floats) -> None:
    for k in range(len(values)):
        values[k] = 0.0


@compiled
def _sum_risks(linear: Floats, weights: Floats, theta: Floats, at: _Layout, risks: Floats) -> None:
    """Fill in `risks` by row, and the `sizes`."""
    top = linear[0]
    for i in range(len(linear)):
        if linear[i] > top:
            top = linear[i]
    theta[_TOP] = top
    for i in range(len(linear)):
        risks[i] = weights[i] * elementary.exp(max(linear[i] - top, -_DEEPEST))
    _sum_over_sets(at, risks)


@compiled
def _sum_over_sets(at: _Layout, risks: Floats) -> None:
    surviving, count = at.surviving, len(at.surviving)
    _clear(surviving)
    _clear(at.dying)
    for i in range(len(risks)):
        surviving[_at(at.last[i])] += risks[i]
    later = 0.0
    for t in range(count - 2, -1, -1):
        later = surviving[_at(t)] + at.continues[_at(t + 1)] * later
        surviving[_at(t)] = later
    if len(at.late_rows):
        _add_late_rows(at, risks)
    for e in range(len(at.rows)):
        at.dying[_at(at.times[e])] += risks[_at(at.rows[e])]
    for e in range(len(at.rows)):
        at.sizes[e] = surviving[_at(at.times[e])] + at.kept[e] * at.dying[_at(at.times[e])]


@compiled
def _add_late_rows(at: _Layout, risks: Floats) -> None:
    tree, count = at.tree, len(at.surviving)
    _clear(tree)
    for k in range(len(at.late_rows)):
        low, high, risk = int(at.firsts[k]) + count, int(at.ends[k]) + count, risks[_at(at.late_rows[k])]
        while low < high:
            tree[low] += risk * (low & 1)
            tree[high - 1] += risk * (high & 1)
            low, high = (low + 1) >> 1, high >> 1
    for node in range(2, 2 * count):
        tree[node] += tree[node >> 1]
    for t in range(count):
        at.surviving[t] += tree[count + t]


@compiled
def _sum_jumps(at: _Layout) -> None:
    """Fill in the `exposures` from the `jumps`. It uses up `surviving` and `dying`."""
    hazard, of_dying, tree, count = at.surviving, at.dying, at.tree, len(at.surviving)
    _clear(hazard)
    _clear(of_dying)
    for e in range(len(at.rows)):
        hazard[_at(at.times[e])] += at.jumps[e]
        of_dying[_at(at.times[e])] += at.kept[e] * at.jumps[e]
    for node in range(2 * count - 1, 0, -1) if len(at.late_rows) else range(0, 0, -1):
        tree[node] = hazard[node - count] if node >= count else tree[2 * node] + tree[2 * node + 1]
    total = 0.0
    for t in range(count):
        hazard[t] = total = hazard[t] + at.continues[t] * total
    for i in range(len(at.exposures)):
        at.exposures[i] = hazard[_at(at.last[i])]
    for k in range(len(at.late_rows)):
        low, high, total = int(at.firsts[k]) + count, int(at.ends[k]) + count, 0.0
        while low < high:
            total += tree[low] * (low & 1) + tree[high - 1] * (high & 1)
            low, high = (low + 1) >> 1, high >> 1
        at.exposures[_at(at.late_rows[k])] = total
    for e in range(len(at.rows)):
        at.exposures[_at(at.rows[e])] += of_dying[_at(at.times[e])]


@compiled
def partial_rows(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    """As `Family.rows`. The curvatures are the rows' expected numbers of events.

    An event's value is the log of its chance among its risk set, less m²/2. Here m is the events' mean
    linear predictor. That term settles the intercept, and integrates to a constant over it.
    """
    at, values, slopes, risks = _layout(theta), out[VALUES], out[SLOPES], out[CURVATURES]
    _sum_risks(linear, weights, theta, at, risks)
    for e in range(len(at.rows)):
        at.jumps[e] = at.shares[e] / at.sizes[e]
    _sum_jumps(at)
    logs, of_times = at.jumps, at.dying
    for e in range(len(at.rows)):
        logs[e] = at.shares[e] * elementary.log(at.sizes[e])
    _clear(of_times)
    for e in range(len(at.rows)):
        of_times[_at(at.times[e])] += logs[e]
    events, level, total = 0.0, 0.0, 0.0
    for i in range(len(linear)):
        events += weights[i] * at.is_event[i]
        level += weights[i] * at.is_event[i] * linear[i]
    level /= events
    shift = theta[_TOP] + 0.5 * level * level
    for i in range(len(linear)):
        observed = weights[i] * at.is_event[i]
        risks[i] *= at.exposures[i]
        values[i], slopes[i] = observed * (linear[i] - shift), observed * (1.0 - level) - risks[i]
    for e in range(len(at.rows)):
        row, t = _at(at.rows[e]), _at(at.times[e])
        values[row] -= weights[row] * at.inverse_weights[t] * of_times[t]
    for i in range(len(linear)):
        total += values[i]
    return total


@compiled
def draw_baseline(
    rng: np.random.Generator, linear: Floats, weights: Floats, theta: Floats, scratch: Floats
) -> None:
    """Each jump is Gamma(share, size). Integrating those out gives the partial likelihood back."""
    at = _layout(theta)
    _sum_risks(linear, weights, theta, at, scratch[0])
    for e in range(len(at.rows)):
        at.jumps[e] = rng.standard_gamma(at.shares[e]) / at.sizes[e]
    _sum_jumps(at)


@compiled
def rows_given_baseline(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    """Poisson, with the drawn exposures."""
    at, top, total = _layout(theta), theta[_TOP], 0.0
    for i in range(len(linear)):
        observed = weights[i] * at.is_event[i]
        expected = weights[i] * at.exposures[i] * elementary.exp(max(linear[i] - top, -_DEEPEST))
        out[VALUES, i] = observed * linear[i] - expected
        out[SLOPES, i], out[CURVATURES, i] = observed - expected, expected
        total += out[VALUES, i]
    return total


@compiled
def _sums(values: Floats, theta: Floats, out: Floats) -> None:
    at = _layout(theta)
    for j in range(len(values)):
        _sum_over_sets(at, values[j])
        for e in range(len(at.sizes)):
            out[j, e] = at.sizes[e]


@compiled
def _exposures(theta: Floats) -> None:
    _sum_jumps(_layout(theta))


class Terms(NamedTuple):
    """As `partial_rows` writes them, and the log of each event's sum of weight·exp(linear) at risk."""

    values: Floats
    slopes: Floats
    expected: Floats
    log_sizes: Floats


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Of rows that have at least one event."""

    weights: Floats
    first: Indices  # by row
    end: Indices
    is_late: Any
    rows: Indices  # by event, in the order of their times
    kept: Floats
    shares: Floats
    moments: Floats  # by time, when it is
    strata: Indices

    @classmethod
    def of(cls, outcomes: Floats, weights: Floats, ties: str) -> RiskSets:
        stop, start, event, stratum = outcomes.T
        moments, ranks = np.unique([stop, start], return_inverse=True)
        stop_keys, start_keys = stratum.astype(np.int64) * len(moments) + ranks.reshape(2, -1)
        rows = np.flatnonzero(event)[np.argsort(stop_keys[event > 0], kind="stable")]
        keys, firsts, times, counts = np.unique(
            stop_keys[rows], return_index=True, return_inverse=True, return_counts=True
        )
        first = np.searchsorted(keys, start_keys, side="right")
        places = np.arange(len(rows)) - firsts[times]
        return cls(
            weights=np.require(weights, float, ["C", "A", "W"]),
            first=first,
            end=np.searchsorted(keys, stop_keys, side="right") - (event > 0),
            is_late=first > np.searchsorted(keys // len(moments), stratum),
            rows=rows,
            kept=1.0 - places / counts[times] * (ties == "efron"),
            shares=(np.bincount(times, weights[rows]) / counts)[times],
            moments=moments[keys % len(moments)],
            strata=keys // len(moments),
        )

    @cached_property
    def times(self) -> Indices:
        """Each event's."""
        return self.end[self.rows]

    @cached_property
    def observed(self) -> Floats:
        """By row, the weight of its event."""
        return np.bincount(self.rows, self.weights[self.rows], len(self.weights))

    def theta(self) -> Floats:
        return self._theta.copy()

    def terms(self, linear: Floats) -> Terms:
        theta, out = self.theta(), np.empty((3, len(linear)))
        arguments = (self.weights, np.array(linear, float), self.weights, theta, out)
        bind(partial_rows, *arguments)(*arguments)
        return Terms(*out, np.log(_layout(theta).sizes) + theta[_TOP])  # type: ignore[call-arg]

    def leveled(self, linear: Floats) -> Floats:
        """With a mean of 0 over the events, where the values are the partial likelihood's alone."""
        return linear - np.average(linear, weights=self.observed)

    def sums(self, values: Floats) -> Floats:
        """Over each event's risk set. The rows, and then the events, run along the last axis."""
        table = np.array(values, float, order="C", ndmin=2)
        arguments = (table, self.theta(), out := np.empty((len(table), len(self.rows))))
        bind(_sums, *arguments)(*arguments)
        return out.reshape(*values.shape[:-1], len(self.rows))

    def risks(self, linear: Floats) -> Floats:
        """Each row's weight times its hazard, over the highest hazard."""
        return self.weights * np.exp(np.maximum(linear - linear.max(), -_DEEPEST))

    def means(self, columns: Floats, linear: Floats) -> Floats:
        """As `sums`, but weighted by the rows' risks."""
        risks = self.risks(linear)
        return self.sums(columns * risks) / self.sums(risks)

    def exposures(self, jumps: Floats) -> Floats:
        """The transpose of `sums`: what each row meets of a jump at each event."""
        _layout(theta := self.theta()).jumps[:] = jumps
        bind(_exposures, theta)(theta)
        return _layout(theta).exposures

    def riskiest(self, linear: Floats) -> Indices:
        """By time, the surviving row whose linear predictor is highest, or −1. It is by a sparse table."""
        order = np.argsort(linear)
        ranks = np.flatnonzero((self.end > self.first)[order])
        first, end = self.first[order[ranks]], self.end[order[ranks]]
        levels, highest = np.log2(end - first).astype(int), np.full(len(self.moments), -1)
        for level in range(levels.max(initial=0), -1, -1):
            span, own = 1 << level, levels == level
            highest[span:] = np.maximum(highest[span:], highest[:-span])
            for starts in (first[own], end[own] - span):
                np.maximum.at(highest, starts, ranks[own])
        return np.where(highest < 0, -1, order[highest])

    @cached_property
    def _theta(self) -> Floats:
        survives, count = self.end > self.first, len(self.moments)
        late = np.flatnonzero(survives & self.is_late)
        theta = np.zeros(_HEADER + 3 * len(self.end) + 6 * len(self.rows) + 6 * (count + 1) + 3 * len(late))
        theta[:_TOP] = 1.0, len(self.end), len(self.rows), count, len(late)
        at = _layout(theta)
        at.last[:] = np.where(survives & ~self.is_late, self.end - 1, count)
        at.is_event[:] = self.observed > 0
        at.rows[:], at.times[:], at.kept[:], at.shares[:] = self.rows, self.times, self.kept, self.shares
        at.continues[1:count] = np.diff(self.strata) == 0
        at.inverse_weights[:count] = 1 / np.bincount(self.times, self.shares)
        at.late_rows[:], at.firsts[:], at.ends[:] = late, self.first[late], self.end[late]
        return theta
