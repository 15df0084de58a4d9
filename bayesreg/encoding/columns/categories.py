"""Categories as indicator columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from bayesreg._util.matrices import Matrix
from bayesreg._util.names import listing
from bayesreg._util.types import Mask
from bayesreg.encoding.columns.cells import ISO_DATE, label, parse_number, where
from bayesreg.encoding.columns.levels import Levels
from bayesreg.encoding.limits import MAX_DENSE_LEVELS, MAX_LEVELS
from bayesreg.errors import BayesregError
from bayesreg.files.numerals import NUMERIC_NA_MARKS, looks_numeric

MISSING_LEVEL = "(missing)"  # it marks the rows whose level was imputed, since being missing may be a fact


@dataclass(frozen=True)
class Category:
    """The levels of a column, their shares of the training rows, and the level (if any) that is the baseline.

    Every level has an indicator, so that a shrinkage prior treats them alike. The exceptions are a category
    of two levels, whose indicators would mirror each other, and one whose baseline the user chose.
    """

    column: str
    levels: tuple[str, ...]
    shares: tuple[float, ...]
    reference: str | None

    @classmethod
    def learn(
        cls, column: str, counts: Mapping[str, int], reference: str | None = None, order: Sequence[str] = ()
    ) -> Category:
        """`order` is the one that the column declares for its levels."""
        if len(counts) > MAX_LEVELS:
            raise BayesregError(
                f"Column {column!r} has {len(counts):,} levels, and the limit is {MAX_LEVELS:,}. Group the "
                "rare ones, or leave the column out."
            )
        levels = tuple(in_order(counts, order))
        if reference is not None and reference not in levels:
            reference = Levels(column, levels).find([reference]).get(reference, reference)
        if reference is not None and (reference not in levels or len(levels) == 1):
            raise BayesregError(
                f"The baseline of {column!r} must be one of two or more levels, but it is {reference!r} and "
                f"the levels are {listing(map(repr, levels))}."
            )
        if reference is None and 2 in (len(levels), len(set(levels) - {MISSING_LEVEL})):
            reference = levels[0]
        total = sum(counts.values())
        observed = total - counts.get(MISSING_LEVEL, 0)
        shares = (counts[level] / (total if level == MISSING_LEVEL else observed) for level in levels)
        return cls(column, levels, tuple(shares), reference)

    @property
    def has_many_levels(self) -> bool:
        return len(self.levels) > MAX_DENSE_LEVELS

    def match(self, column: pd.Series) -> pd.Categorical:
        """A new column's labels, with each that means a level spelled as that level is."""
        return Levels(self.column, (level for level in self.levels if level != MISSING_LEVEL)).match(column)

    def coded_levels(self, *, relative: bool) -> list[str]:
        """The levels that get a column. `relative` says that another term stands for the baseline."""
        return [level for level in self.levels if not (relative and level == self.reference)]

    def indicators(
        self,
        labels: pd.Categorical,
        index: pd.Index,
        imputed: Mask | None,
        *,
        relative: bool,
        unseen: str,
        as_sparse: bool,
    ) -> Matrix:
        """One row for each label. An unseen level is the average training row."""
        position = {level: j for j, level in enumerate(self.levels)}
        average = len(self.levels)
        lookup = [position.get(text, average) for text in labels.categories.tolist()]
        codes = np.array([*lookup, position.get(MISSING_LEVEL, average)])[labels.codes]
        if unseen == "raise" and (new := (codes == average) & (labels.codes >= 0)).any():
            raise BayesregError(
                f"Column {self.column!r} has the level {labels[new][0]!r} {where(index, new)}, which the "
                f"training rows did not have. They had {listing(map(repr, self.levels))}. To use the average "
                'of those, pass unseen="average" (--unseen average).'
            )
        coded = [position[level] for level in self.coded_levels(relative=relative)]
        if as_sparse:
            return sparse.vstack([sparse.eye_array(average), [self.shares]], format="csr")[:, coded][codes]
        indicators = np.vstack([np.eye(average), self.shares])[:, coded][codes]
        if imputed is not None and position.get(MISSING_LEVEL) in coded:
            indicators[imputed, coded.index(position[MISSING_LEVEL])] = 1.0
        return indicators


def are_words(levels: Iterable[str]) -> bool:
    """Whether the levels came from a column of text, and not from one of numbers, booleans or dates."""
    levels = [level for level in levels if level != MISSING_LEVEL]
    numerals = list(filter(looks_numeric, levels))
    others = [level for level in levels if level in ("True", "False") or ISO_DATE.fullmatch(level)]
    return (
        2 * (len(numerals) + len(others)) <= len(levels)
        or any(level.lower() in NUMERIC_NA_MARKS for level in levels)
        or any(label(parse_number(level)) != level for level in numerals)
    )


def in_order(levels: Iterable[str], declared: Sequence[str]) -> list[str]:
    """In their declared order, and sorted where there is none."""
    rank = {level: j for j, level in enumerate(declared)}
    return sorted(levels, key=lambda level: (rank.get(level, len(declared)), level_order(level)))


def level_order(level: str) -> tuple[int, float, str]:
    """Numbers by size, then words, then the missing value."""
    number = parse_number(level)
    if number is None or np.isnan(number):
        return (2 if level == MISSING_LEVEL else 1, 0.0, level)
    return (0, number, level)


def declared_order(column: pd.Series) -> list[str]:
    """The labels of a Categorical in their declared order. The sorting that pandas does unasked is none."""
    dtype = column.dtype
    if not isinstance(dtype, pd.CategoricalDtype):
        return []
    if not dtype.ordered and dtype.categories.is_monotonic_increasing:
        return []
    return [label(value) for value in dtype.categories.tolist()]
