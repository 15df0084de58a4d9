"""Multiple imputation by chained equations (van Buuren 2007), given the response.

A table's first sweep draws each column given only those before it. That is exact where columns are missing
together, which later sweeps would be slow to correct.
"""

from __future__ import annotations

import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.encoding.formula.expressions import all_columns_of
from bayesreg.encoding.imputation.equation import Draw
from bayesreg.encoding.imputation.regressors import forward_selection, unit_columns

_LATER_SWEEPS = 3
_ROWS_FOR_EACH, _MOST_REGRESSORS = 3, 50
_FEWEST_VALUES = 10  # of a measurement. Anything else takes a value that was observed.


def completed_tables(
    data: Dataset, names: Sequence[str], unpenalized: Collection[int], count: int
) -> Iterator[Floats]:
    """X with the gaps of these source columns drawn, in one array that each table overwrites.

    The `unpenalized` columns of X are among the regressors wherever there is room. The pattern of the gaps
    fixes the random numbers, so every function gives a table the same imputations.
    """
    chain = _Chain(data, names, unpenalized)
    rng = np.random.default_rng([zlib.crc32(each.is_observed.tobytes()) for each in chain.sources])
    for _ in range(count):
        for sweep in range(1 + _LATER_SWEEPS * (len(chain.sources) > 1)):
            for place, source in enumerate(chain.sources):
                chain.draw(source, chain.sources[place + 1 :] if sweep == 0 else [], rng)
        yield chain.X


@dataclass(frozen=True, eq=False)
class _Source:
    """A column of the table that has gaps."""

    name: str
    is_observed: Mask
    columns: Indices  # of X, which depend on its value
    own: Indices  # those of them that depend on nothing else
    targets: Floats  # what is regressed, in the observed rows
    is_measured: bool  # whether any number will do for it
    regressors: dict[int, Indices] = field(default_factory=dict)  # by how many sources are not yet drawn


class _Chain:
    """One completed table, as cells and as X. The responses follow X's columns in `_table`."""

    def __init__(self, data: Dataset, names: Sequence[str], unpenalized: Collection[int]) -> None:
        assert data.unfilled is not None
        self._encoder, gaps, width = data.encoder, data.unfilled.missing(), len(data.encoder.names)
        self._cells = self._encoder.filled(data.unfilled)
        self._codes = {name: labels.codes.copy() for name, labels in self._cells.labels.items()}
        self._gaps = {name: gaps[name] for name in self._codes if name in gaps}
        responses = [data.net_y if data.is_additive else np.log1p(data.y), data.link_offset]
        self._table = np.asfortranarray(np.column_stack([data.X, *(r for r in responses if r is not None)]))
        self.X, self._first = self._table[:, :width], [*range(width, self._table.shape[1]), *unpenalized]
        self._frequencies = np.ones(len(data.y)) * or_one(data.frequencies)
        if data.repeats is None:  # they count no observations
            self._frequencies /= self._frequencies.mean()
        self._clusters = np.empty((0, len(data.y)), np.intp) if data.clusters is None else data.clusters.T
        self.sources = [
            self._source(name, ~gaps[name]) for name in sorted(names, key=lambda n: gaps[n].sum())
        ]

    def draw(self, source: _Source, undrawn: list[_Source], rng: np.random.Generator) -> None:
        if len(undrawn) not in source.regressors:
            source.regressors[len(undrawn)] = self._choose_regressors(source, undrawn)
        regressors = unit_columns(self._table[:, source.regressors[len(undrawn)]])
        gaps = np.flatnonzero(~source.is_observed)
        drawn = Draw.of(
            regressors, source.targets, source.is_observed, self._frequencies, self._clusters, rng
        )
        values = self._values(source.name)
        if source.is_measured:
            observed = values[source.is_observed]
            values[gaps] = observed.mean() + drawn.with_noise(rng) * np.ptp(observed)
            self.X[np.ix_(gaps, source.own)] = values[gaps, None]
        else:
            donors = drawn.donors(rng)
            values[gaps], self.X[np.ix_(gaps, source.own)] = (
                values[donors],
                self.X[np.ix_(donors, source.own)],
            )
        if len(source.columns) > len(source.own):
            self.X[np.ix_(gaps, source.columns)] = self._encoded(~source.is_observed)[:, source.columns]

    def _source(self, name: str, is_observed: Mask) -> _Source:
        encoder, observed = self._encoder, self._values(name)[is_observed]
        columns = encoder.columns_by_source[name]
        own = columns[[encoder.sources[j] == (name,) for j in columns]]
        is_measured = not (name in self._codes or name in all_columns_of(encoder.expressions.values()))
        if is_measured := is_measured and len(np.unique(observed)) >= _FEWEST_VALUES:
            targets = (observed[:, None] - observed.mean()) / np.ptp(observed)
        elif name in self._codes:
            targets = unit_columns((observed[:, None] == pd.unique(observed)).astype(float))
        else:  # on the scale on which it enters the model, such as a logarithm
            targets = unit_columns(self.X[:, own][is_observed] if len(own) else observed[:, None])
        return _Source(name, is_observed, columns, own, targets, is_measured)

    def _values(self, name: str) -> np.ndarray:
        """The chain's own memory."""
        return self._codes[name] if name in self._codes else self._cells.by_name()[name]

    def _choose_regressors(self, source: _Source, undrawn: list[_Source]) -> Indices:
        excluded = np.concatenate([each.columns for each in (source, *undrawn)])
        offered = np.setdiff1d(np.arange(self._table.shape[1]), excluded)
        counts, per_column = self._frequencies[source.is_observed], 1 + len(self._clusters)
        most = int(np.clip((counts.sum() - 4) // (_ROWS_FOR_EACH * per_column), 0, _MOST_REGRESSORS))
        first = [int(np.searchsorted(offered, j)) for j in self._first if j in offered]
        if len(offered) <= most:
            first += range(len(offered))
        columns, targets = (
            unit_columns(self._table[source.is_observed][:, offered]),
            unit_columns(source.targets),
        )
        rows = len(counts)
        return offered[
            forward_selection(columns, targets, rows=rows, most=most, tried=len(offered), first=first)
        ]

    def _encoded(self, rows: Mask) -> Floats:
        labels = {
            name: pd.Categorical.from_codes(self._codes[name], dtype=each.dtype)
            for name, each in self._cells.labels.items()
        }
        cells = replace(self._cells, labels=labels).keep(rows)
        return self._encoder.encode(cells, imputed={name: gaps[rows] for name, gaps in self._gaps.items()})
