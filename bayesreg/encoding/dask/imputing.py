"""Multiple imputation of rows that are never all in memory.

Each chunk imputes its own gaps. One that has too little to learn from defers its incomplete rows, and those
are imputed last, beside a random sample of all the others.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Mask
from bayesreg.encoding.columns.cells import Cells, as_labels
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.imputation.chained import completed_tables
from bayesreg.encoding.imputation.training import TABLES
from bayesreg.encoding.missing import Means
from bayesreg.encoding.usage import Usage
from bayesreg.errors import BayesregError

_FEWEST_OBSERVED = 1000  # of a column in a chunk. A small sample's bias would not average out over chunks.
_SAMPLE_CELLS, _MOST_DEFERRED_CELLS = 1 << 19, 1 << 24


@dataclass(frozen=True, eq=False)
class Pool:
    """The deferred rows, whose `keys` are negative, and those of the others that have the least keys."""

    cells: Cells
    y: Floats
    weights: Floats | None
    keys: Floats
    has_overflowed: bool = False  # which does not matter if an empty column, to be left out, was the cause

    @classmethod
    def of(cls, cells: Cells, y: Floats, weights: Floats | None, is_deferred: Mask) -> Pool:
        keys = np.random.default_rng(zlib.crc32(y.astype(np.float32).tobytes())).random(len(y))
        return cls(cells, y, weights, np.where(is_deferred, -1.0, keys))._bounded()

    def merge(self, other: Pool) -> Pool:
        own, others, y = self.cells, other.cells, np.append(self.y, other.y)
        labels = {name: _joined(each, others.labels[name]) for name, each in own.labels.items()}
        cells = Cells(pd.RangeIndex(len(y)), own.columns, np.vstack([own.numbers, others.numbers]), labels)
        weights = (
            None if self.weights is None or other.weights is None else np.append(self.weights, other.weights)
        )
        keys, has_overflowed = np.append(self.keys, other.keys), self.has_overflowed or other.has_overflowed
        return Pool(cells, y, weights, keys, has_overflowed)._bounded()

    def deferred(self, draft: Encoder) -> Iterator[tuple[Floats, Floats, Floats | None]]:
        """Their X, y and weights, for each completed table."""
        if self.has_overflowed:
            raise BayesregError(
                f"Over {_MOST_DEFERRED_CELLS // self._width:,} rows have gaps that their own partitions "
                f"cannot impute, for a column has under {_FEWEST_OBSERVED:,} values there, or the rows are "
                'sorted by it. Shuffle them among the partitions, or pass missing="drop" (--missing drop).'
            )
        rows = self.keys < 0
        for X in completed(draft, self.cells, self.y) if rows.any() else ():
            yield X[rows], self.y[rows], None if self.weights is None else self.weights[rows]

    @property
    def _width(self) -> int:
        return 1 + len(self.cells.columns) + len(self.cells.labels)

    def _bounded(self) -> Pool:
        deferred, sampled = int(np.sum(self.keys < 0)), max(_SAMPLE_CELLS // self._width, _FEWEST_OBSERVED)
        has_overflowed = self.has_overflowed or deferred * self._width > _MOST_DEFERRED_CELLS
        kept = np.zeros(len(self.y), dtype=bool)
        kept[np.argsort(self.keys, kind="stable")[: deferred + sampled]] = not has_overflowed
        weights = None if self.weights is None else self.weights[kept]
        return Pool(self.cells.keep(kept), self.y[kept], weights, self.keys[kept], has_overflowed)


def rows_to_defer(cells: Cells) -> Mask:
    gaps = cells.missing()
    if all(_can_learn(cells, name, rows) for name, rows in gaps.items()):
        return np.zeros(len(cells.index), dtype=bool)
    return np.any(list(gaps.values()), axis=0)


def completed(draft: Encoder, cells: Cells, y: Floats) -> Iterator[Floats]:
    """X for each table or, if the cells have no gaps, for all at once."""
    if not (gaps := cells.missing()):
        return iter([draft.encode(cells)])
    encoder = replace(draft, fills=Means.of(cells.numbers).fills(cells.columns))
    X, usage = encoder.encode_with_gaps(cells), Usage(len(y), len(y))
    names = [name for name, rows in gaps.items() if not rows.all()]
    return completed_tables(Dataset(X, y, cells.index, encoder, usage, unfilled=cells), names, (), TABLES)


def _joined(first: pd.Categorical, second: pd.Categorical) -> pd.Categorical:
    return as_labels(pd.Series(np.append(np.asarray(first, object), np.asarray(second, object))))


def _can_learn(cells: Cells, name: str, is_gap: Mask) -> bool:
    """Sorting by a column puts all its gaps beside its most extreme values, which are no guide to them."""
    if name in cells.labels:
        values = pd.factorize(cells.labels[name].codes[~is_gap])[0]
    else:
        values = cells.by_name()[name][~is_gap]
    steps = np.diff(values)
    is_sorted = np.count_nonzero(np.diff(is_gap)) == 1 and (np.all(steps >= 0) or np.all(steps <= 0))
    return len(values) >= _FEWEST_OBSERVED and not is_sorted
