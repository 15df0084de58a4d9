"""The levels of a random effect, held as positions and never as indicator columns."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesreg._util.names import listing, quoted
from bayesreg._util.types import Indices
from bayesreg.encoding.columns.categories import level_order
from bayesreg.encoding.columns.cells import as_labels, where
from bayesreg.encoding.columns.levels import Levels, loosely
from bayesreg.errors import BayesregError, warn


@dataclass(frozen=True)
class Clustering:
    """One `(1 | site:ward)` or `(0 + x | site)`: its columns, and each cluster's label in each of them."""

    columns: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    is_hashed: bool = False  # whether `levels` hold digests in place of the labels
    slope: tuple[str, ...] = ()  # the term that multiplies its effects, unless they are intercepts

    @classmethod
    def learn(cls, columns: Sequence[str], cells: Mapping[str, pd.Categorical]) -> tuple[Clustering, Indices]:
        """As `of`, for a random effect."""
        clustering, positions = cls.of(columns, cells)
        if len(clustering.levels) < 2:
            raise BayesregError(
                f"Every row that is used is in one cluster, {clustering.labels[0]}, so nothing shows how "
                f"clusters differ. Leave {clustering.term} out of the formula."
            )
        return clustering, positions

    @classmethod
    def of(cls, columns: Sequence[str], cells: Mapping[str, pd.Categorical]) -> tuple[Clustering, Indices]:
        """From cells with no label missing. Returns each row's position among the levels, too."""
        positions, texts = np.zeros(len(cells[columns[0]]), np.intp), []
        for name in columns:
            texts.append(list(map(str, cells[name].categories.tolist())))
            keys = list(map(level_order, texts[-1]))
            ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
            combined = positions * len(keys) + ranks[cells[name].codes]
            _, firsts, positions = np.unique(combined, return_index=True, return_inverse=True)
        parts = (
            [labels[code] for code in cells[name].codes[firsts].tolist()]
            for name, labels in zip(columns, texts, strict=True)
        )
        return cls(tuple(columns), tuple(zip(*parts, strict=True))), positions

    @property
    def grouping(self) -> str:
        return ":".join(self.columns)

    @property
    def name(self) -> str:
        """Such as "site", or for slopes "x|site"."""
        return self._prefix + self.grouping

    @property
    def term(self) -> str:
        """As a formula has it."""
        effect = f"0 + {':'.join(self.slope)}" if self.slope else "1"
        return f"({effect} | {':'.join(map(quoted, self.columns))})"

    @property
    def labels(self) -> list[str]:
        """Such as "site[north]", one for each cluster."""
        return [self._prefix + ":".join(map("{}[{}]".format, self.columns, level)) for level in self.levels]

    @property
    def _prefix(self) -> str:
        return f"{':'.join(self.slope)}|" if self.slope else ""

    @property
    def column_levels(self) -> dict[str, list[str]]:
        """The distinct labels in each of `columns`."""
        return {levels.column: list(levels.levels) for levels, _ in self._by_column}

    def hashed(self) -> Clustering:
        """One that still knows a cluster by its label, but cannot list the labels."""
        if self.is_hashed:
            return self
        return replace(self, levels=tuple(tuple(map(_digest, each)) for each in self.levels), is_hashed=True)

    def positions(self, table: pd.DataFrame) -> Indices:
        """Each new row's position among the levels, or −1 − k for the kth new cluster that appears.

        A row with a missing label is a new cluster of its own.
        """
        if self.is_hashed:
            table = pd.DataFrame(
                {name: as_labels(table[name]).rename_categories(_digest) for name in self.columns}
            )
        known = len(self.levels)
        keys, missing = np.zeros(known + len(table), np.intp), np.zeros(len(table), bool)
        for levels, of_clusters in self._by_column:
            of_rows = _codes(levels, table)
            missing |= of_rows < 0
            codes = np.concatenate([of_clusters, of_rows]) + 1
            keys = pd.factorize(keys * (codes.max() + 1) + codes)[0]
        keys[known:][missing] = -1 - np.arange(missing.sum())
        keys = pd.factorize(keys)[0][known:]  # in order of appearance, and the levels come first
        return np.where(keys < known, keys, known - 1 - keys)

    @cached_property
    def _by_column(self) -> list[tuple[Levels, Indices]]:
        """Each column's distinct labels, and which of them each cluster has."""
        found = (pd.factorize(np.array(labels, dtype=object)) for labels in zip(*self.levels, strict=True))
        return [
            (Levels(name, labels.tolist()), codes)
            for name, (codes, labels) in zip(self.columns, found, strict=True)
        ]


def refuse_measurements(column: pd.Series, what: str, form: str) -> None:
    """Fractions would make a cluster of nearly every row, and are seldom meant as labels."""
    if column.dtype.kind != "f":
        return
    values = column.to_numpy(np.float64, na_value=np.nan)
    if (wrong := ~np.isnan(values) & (np.isinf(values) | (values != np.round(values)))).any():
        raise BayesregError(
            f"Column {column.name!r} has {values[wrong][0]:.10g} {where(column.index, wrong)}, so it looks "
            f"like a measurement, and not like the labels of {what}. If they are labels, say so with "
            f"{form.format(f'C({quoted(str(column.name))})')}."
        )


def _digest(text: str) -> str:
    return "#" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _codes(levels: Levels, table: pd.DataFrame) -> Indices:
    """Each row's place among a column's levels. New labels have later places, and a missing one has −1."""
    cells = levels.match(table[levels.column])
    texts = cells.categories.tolist()
    place = {level: j for j, level in enumerate(levels.levels)}
    if unseen := [text for text in texts if text not in place]:
        _warn_of_near_misses(levels, unseen)
    lookup = [place.get(text, len(place) + j) for j, text in enumerate(texts)]
    return np.array([*lookup, -1])[cells.codes]


def _warn_of_near_misses(levels: Levels, unseen: list[str]) -> None:
    """A new cluster is no error, so a slip in a known one's label would otherwise pass unnoticed."""
    known = {loosely(level): level for level in levels.levels}
    if misses := [f"{text!r} for {known[loosely(text)]!r}" for text in unseen if loosely(text) in known]:
        warn(
            f"Column {levels.column!r} may have {listing(misses, 4)}. A label is a new cluster unless it is "
            "written as in training."
        )
