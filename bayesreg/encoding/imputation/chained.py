"""Multiple imputation by chained equations that are compatible with the model (Bartlett et al. 2015).

A table starts with each column regressed on the response and the other predictors. Of columns that are
missing together, each gets only those before it, since their last values would hold one another in place.
Later sweeps regress each column on the predictors alone, and weigh its candidates by the model's own
likelihood. So they allow for its family, its weights and its interactions.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayesreg._util.resources import BATCH_CELLS
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.encoding.formula.expressions import all_columns_of
from bayesreg.encoding.imputation.equation import Draw
from bayesreg.encoding.imputation.outcome import Outcome, choose
from bayesreg.encoding.imputation.regressors import forward_selection, unit_columns

_FORGOTTEN = 0.01  # of a table's start. Each sweep keeps about the share of it that is missing.
_FEWEST_SWEEPS, _MOST_SWEEPS, _MOST_WORK = 2, 12, 2e6  # the last is of cells, times columns with gaps
_WARM_UP_TABLES, _TOGETHER = 2, 0.5  # the share of a column's gaps that another must have too
_CANDIDATES, _FIRST_DONORS, _ROWS_FOR_EACH_DONOR = 20, 5, 15
_ROWS_FOR_EACH, _MOST_REGRESSORS = 3, 50
_FEWEST_VALUES = 10  # of a measurement. Anything else takes a value that was observed.


def completed_tables(
    data: Dataset, names: Sequence[str], unpenalized: Collection[int], count: int
) -> Iterator[Floats]:
    """X with the gaps of these source columns drawn, in one array that each table overwrites.

    The `unpenalized` columns of X are among the regressors wherever there is room. The pattern of the gaps
    fixes the random numbers, so every function gives a table the same imputations.
    """
    outcome = Outcome(data, unpenalized)
    chain = _Chain(data, names, unpenalized, outcome)
    rng = np.random.default_rng([zlib.crc32(each.gaps.astype(np.int64).tobytes()) for each in chain.sources])
    share = max((len(each.gaps) for each in chain.sources), default=1) / (len(data.y) + 1)
    most = np.clip(_MOST_SWEEPS * _MOST_WORK // (1 + data.X.size * len(names)), _FEWEST_SWEEPS, _MOST_SWEEPS)
    sweeps = int(np.clip(math.ceil(math.log(_FORGOTTEN, share)), _FEWEST_SWEEPS, most))
    for table in range(-_WARM_UP_TABLES * (len(names) > 1), count):
        if table == 0:  # they were chosen among columns that were not yet well imputed
            for source in chain.sources:
                source.regressors.clear()
        for place, source in enumerate(chain.sources):
            chain.start(source, chain.sources[place + 1 :], rng)
        outcome.start(chain.X, rng)
        for _ in range(sweeps):
            outcome.draw(chain.X, rng)
            for source in chain.sources:
                chain.redraw(source, rng)
        if table >= 0:
            yield chain.X


@dataclass(frozen=True, eq=False)
class _Source:
    """A column of the table that has gaps."""

    name: str
    values: np.ndarray  # the chain's own memory: numbers, or the codes of labels
    is_observed: Mask
    gaps: Indices
    columns: Indices  # of X, which depend on its value
    own: Indices  # those of them that depend on nothing else
    levels: np.ndarray | None  # the codes that were observed, if it has labels
    is_measured: bool  # whether any number will do for it
    regressors: dict[str, Indices] = field(default_factory=dict)  # by step


class _Chain:
    """One completed table, as cells and as X.

    `_table` has X, the response, and any complete source that enters X only together with another.
    """

    def __init__(
        self, data: Dataset, names: Sequence[str], unpenalized: Collection[int], outcome: Outcome
    ) -> None:
        assert data.unfilled is not None
        self._encoder, self._gaps, self._outcome = data.encoder, data.unfilled.missing(), outcome
        self._cells = self._encoder.filled(data.unfilled)
        self._codes = {name: labels.codes.copy() for name, labels in self._cells.labels.items()}
        response = outcome.suggested if data.link_offset is None else outcome.suggested - data.link_offset
        present = {sources[0] for sources in self._encoder.sources if len(sources) == 1}.union(self._gaps)
        others = [each for name, each in self._cells.by_name().items() if name not in present]
        self._table = np.asfortranarray(np.column_stack([data.X, response, *others]))
        self.X, self._unpenalized = self._table[:, : data.X.shape[1]], list(unpenalized)
        self._frequencies = np.ones(len(data.y)) * or_one(data.frequencies)
        if data.repeats is None:  # they count no observations
            self._frequencies /= self._frequencies.mean()
        self._clusters = data.groupings
        self.sources = list(map(self._source, sorted(names, key=lambda name: self._gaps[name].sum())))

    def start(self, source: _Source, undrawn: list[_Source], rng: np.random.Generator) -> None:
        """From the rows in which it was observed."""
        if "start" not in source.regressors:
            first = [self.X.shape[1], *self._unpenalized]
            together = [each for each in undrawn if np.mean(~each.is_observed[source.gaps]) > _TOGETHER]
            excluded = np.concatenate([each.columns for each in (source, *together)])
            source.regressors["start"] = self._choose_regressors(source, source.is_observed, first, excluded)
        drawn = self._regression(source, source.is_observed, source.regressors["start"], rng)
        if source.is_measured:
            self._take_values(source, self._measurements(source, drawn, 1, rng)[:, 0])
        else:
            donors = drawn.donors(source.gaps, _FIRST_DONORS, rng)
            self._take_donors(
                source, donors[np.arange(len(donors)), rng.integers(donors.shape[1], size=len(donors))]
            )

    def redraw(self, source: _Source, rng: np.random.Generator) -> None:
        """Each gap keeps its value or takes a candidate's, in proportion to its row's likelihood."""
        every, gaps, beta = np.ones(len(self.X), dtype=bool), source.gaps, self._outcome.beta
        if "redraw" not in source.regressors:
            # Its own indicator would let the gaps keep whatever levels they started with.
            markers = self._encoder.markers.get(source.name, [])
            excluded = np.array([*source.columns, *markers, self.X.shape[1]])
            source.regressors["redraw"] = self._choose_regressors(source, every, self._unpenalized, excluded)
        drawn = self._regression(source, every, source.regressors["redraw"], rng)
        slopes = self._outcome.slopes(gaps, source.own)
        if source.is_measured:
            values = np.column_stack(
                [source.values[gaps], self._measurements(source, drawn, _CANDIDATES, rng)]
            )
            parts = values * (beta[source.own] + slopes).sum(axis=1, keepdims=True)
        else:
            count = int(np.clip(len(every) // _ROWS_FOR_EACH_DONOR, _FIRST_DONORS, _CANDIDATES))
            donors = np.column_stack([gaps, drawn.donors(gaps, count, rng)])
            values, parts = source.values[donors], (self.X[:, source.own] @ beta[source.own])[donors]
            for k in np.flatnonzero(slopes.any(axis=0)):
                parts += slopes[:, k, None] * self.X[donors, source.own[k]]
        if len(source.columns) > len(source.own):
            batches = np.array_split(
                values.T, min(values.shape[1], 1 + values.size * len(beta) // BATCH_CELLS)
            )
            own = beta[source.columns] + self._outcome.slopes(gaps, source.columns)
            encoded = (self._encoded(source, each).reshape(len(each), *own.shape) for each in batches)
            parts = np.vstack([np.vecdot(each, own) for each in encoded]).T
        changes = parts - parts[:, :1]
        chosen = np.arange(len(gaps)), choose(self._outcome.log_likelihood(gaps, changes), rng)
        self._outcome.linear[gaps] += changes[chosen]
        if source.is_measured:
            self._take_values(source, values[chosen])
        else:
            self._take_donors(source, donors[chosen])

    def _source(self, name: str) -> _Source:
        encoder, is_gap, is_labeled = self._encoder, self._gaps[name], name in self._codes
        values = self._codes[name] if is_labeled else self._cells.by_name()[name]
        columns, distinct = encoder.columns_by_source[name], pd.unique(values[~is_gap])
        is_plain = not (is_labeled or name in all_columns_of(encoder.expressions.values()))
        return _Source(
            name=name,
            values=values,
            is_observed=~is_gap,
            gaps=np.flatnonzero(is_gap),
            columns=columns,
            own=columns[[encoder.sources[j] == (name,) for j in columns]],
            levels=distinct if is_labeled else None,
            is_measured=is_plain and len(distinct) >= _FEWEST_VALUES,
        )

    def _targets(self, source: _Source, rows: Mask) -> Floats:
        """What is regressed. A number is on the scale on which it enters the model, such as a logarithm."""
        if source.is_measured:
            observed = source.values[source.is_observed]
            return (source.values[rows, None] - observed.mean()) / np.ptp(observed)
        if source.levels is not None:
            return unit_columns((source.values[rows, None] == source.levels).astype(float))
        return unit_columns(self.X[:, source.own][rows] if len(source.own) else source.values[rows, None])

    def _regression(self, source: _Source, rows: Mask, regressors: Indices, rng: np.random.Generator) -> Draw:
        columns, targets = unit_columns(self._table[:, regressors]), self._targets(source, rows)
        return Draw.of(columns, targets, rows, self._frequencies, self._clusters, rng)

    def _choose_regressors(self, source: _Source, rows: Mask, first: list[int], excluded: Indices) -> Indices:
        """As many as its observed rows can bear, however many `rows` it is regressed in."""
        offered = np.setdiff1d(np.arange(self._table.shape[1]), excluded)
        observed, per_column = self._frequencies[source.is_observed].sum(), 1 + len(self._clusters)
        most = int(np.clip((observed - 4) // (_ROWS_FOR_EACH * per_column), 0, _MOST_REGRESSORS))
        places = [int(np.searchsorted(offered, j)) for j in first if j in offered]
        places += range(len(offered)) if len(offered) <= most else ()
        columns = unit_columns(self._table[rows][:, offered])
        targets = unit_columns(self._targets(source, rows))
        size = len(rows) - len(source.gaps)
        return offered[
            forward_selection(columns, targets, rows=size, most=most, tried=len(offered), first=places)
        ]

    def _measurements(self, source: _Source, drawn: Draw, count: int, rng: np.random.Generator) -> Floats:
        observed = source.values[source.is_observed]
        return observed.mean() + np.ptp(observed) * drawn.with_noise(source.gaps, count, rng)

    def _take_values(self, source: _Source, values: Floats) -> None:
        source.values[source.gaps], self.X[np.ix_(source.gaps, source.own)] = values, values[:, None]
        self._update_shared(source)

    def _take_donors(self, source: _Source, donors: Indices) -> None:
        source.values[source.gaps] = source.values[donors]
        self.X[np.ix_(source.gaps, source.own)] = self.X[np.ix_(donors, source.own)]
        self._update_shared(source)

    def _update_shared(self, source: _Source) -> None:
        if len(source.columns) > len(source.own):
            self.X[np.ix_(source.gaps, source.columns)] = self._encoded(
                source, source.values[None, source.gaps]
            )

    def _encoded(self, source: _Source, values: np.ndarray) -> Floats:
        """Its columns of X in its gaps' rows, for one row of `values` after another."""
        rows = np.tile(source.gaps, len(values))
        codes, numbers = {name: each[rows] for name, each in self._codes.items()}, self._cells.numbers[rows]
        if source.levels is None:
            numbers[:, self._cells.columns.index(source.name)] = values.ravel()
        else:
            codes[source.name] = values.ravel()
        labels = {
            name: pd.Categorical.from_codes(codes[name], dtype=each.dtype)
            for name, each in self._cells.labels.items()
        }
        cells = replace(self._cells, index=self._cells.index[rows], numbers=numbers, labels=labels)
        imputed = {name: gaps[rows] for name, gaps in self._gaps.items()}
        return self._encoder.encode(cells, imputed=imputed)[:, source.columns]
