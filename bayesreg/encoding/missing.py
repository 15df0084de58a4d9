"""Missing values: counted, and then refused, dropped or left for `imputation/`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesreg._util.names import counted, listing
from bayesreg._util.types import Floats, Mask
from bayesreg.encoding.columns.cells import Cells
from bayesreg.encoding.usage import MOST_ROWS_NAMED, by_column
from bayesreg.errors import BayesregError


def check_policy(missing: str) -> None:
    if missing not in ("raise", "drop", "impute"):
        raise BayesregError(f'missing must be "raise", "drop" or "impute", not {missing!r}.')


@dataclass(frozen=True)
class MissingCounts:
    """The missing values in a chunk of rows, by column, and the rows that they cost under a policy.

    A row of zero weight is left out before anything else, so its missing values do not count.
    """

    policy: str  # the caller's missing=
    rows: int
    zero_weight: int
    dropped: int
    dropped_rows: tuple[str, ...]
    never_imputed: Counter[str]  # the response, weights, offset and clusters
    predictors: Counter[str]

    @classmethod
    def find(
        cls,
        policy: str,
        index: pd.Index,
        *,
        predictors: Mapping[str, Mask],
        never_imputed: Mapping[str, Mask],
        has_weight: Mask,
    ) -> tuple[MissingCounts, Mask]:
        """The counts, and which rows can stay."""
        imputing, keep = policy == "impute", has_weight.copy()
        for mask in [*never_imputed.values(), *(() if imputing else predictors.values())]:
            keep &= ~mask
        lost = np.flatnonzero(has_weight & ~keep)
        counts = cls(
            policy,
            rows=len(index),
            zero_weight=int(np.sum(~has_weight)),
            dropped=len(lost),
            dropped_rows=tuple(map(str, index[lost[:MOST_ROWS_NAMED]].tolist())),
            never_imputed=_counts(never_imputed, has_weight),
            predictors=_counts(predictors, keep if imputing else has_weight),
        )
        return counts, keep

    def merge(self, other: MissingCounts) -> MissingCounts:
        return MissingCounts(
            self.policy,
            self.rows + other.rows,
            self.zero_weight + other.zero_weight,
            self.dropped + other.dropped,
            (self.dropped_rows + other.dropped_rows)[:MOST_ROWS_NAMED],
            self.never_imputed + other.never_imputed,
            self.predictors + other.predictors,
        )

    @property
    def imputing(self) -> bool:
        return self.policy == "impute"

    @property
    def used(self) -> int:
        return self.rows - self.zero_weight - self.dropped

    @property
    def dropped_for(self) -> dict[str, int]:
        return dict(self.never_imputed | (Counter() if self.imputing else self.predictors))

    @property
    def imputed(self) -> dict[str, int]:
        return dict(self.predictors) if self.imputing else {}

    def empty_columns(self, among: Collection[str]) -> list[str]:
        """The predictors that have no value in any row that counts."""
        rows = self.used if self.imputing else self.used + self.dropped
        return [name for name, count in self.predictors.items() if count == rows and name in among]

    def enforce(self) -> None:
        """Refuse missing values that the caller did not provide for, and a table with no rows left."""
        if self.rows == 0:
            raise BayesregError("The data has no rows.")
        if self.zero_weight == self.rows:
            raise BayesregError(
                "Every weight is 0, or every number of trials is, so there are no rows to fit."
            )
        places = by_column(self.dropped_for)
        impute = 'missing="impute" (--missing impute) to impute the missing values in predictors'
        if not self.used:
            cure = (
                f"Pass {impute}, or leave those columns out." if self.predictors and not self.imputing else ""
            )
            raise BayesregError(f"Every row has a missing value (NaN). By column: {places}. {cure}".strip())
        if self.dropped and self.policy == "raise":
            raise BayesregError(
                f"Values are missing (NaN) in {self.dropped:,} of {counted(self.rows, 'row')}. By column: "
                f"{places}. The first such row has the label {self.dropped_rows[0]}. "
                f'Pass missing="drop" (--missing drop) to leave those rows out'
                f"{f', or {impute}' if self.predictors else ''}."
            )


@dataclass(frozen=True, eq=False)
class Means:
    """Each column's mean over its present values, as `origin + offset` so that merging keeps its digits."""

    present: np.ndarray
    origin: Floats
    offset: Floats

    @classmethod
    def of(cls, numbers: Floats) -> Means:
        present = len(numbers) - np.isnan(numbers).sum(axis=0)
        origin = np.nan_to_num(np.fmax.reduce(numbers, axis=0, initial=np.nan))
        return cls(present, origin, np.nansum(numbers - origin, axis=0) / np.maximum(present, 1))

    @property
    def values(self) -> Floats:
        return self.origin + self.offset

    def fills(self, names: Sequence[str]) -> dict[str, float]:
        """By each column's name."""
        if empty := [repr(name) for name, count in zip(names, self.present, strict=True) if not count]:
            raise BayesregError(
                f"There is no value to impute from in {listing(empty)}. Leave such columns out."
            )
        return dict(zip(names, self.values.tolist(), strict=True))

    def merge(self, other: Means) -> Means:
        present = self.present + other.present
        origin = np.where(self.present > 0, self.origin, other.origin)
        step = (other.origin - origin) + (other.offset - self.offset)
        return Means(present, origin, self.offset + step * (other.present / np.maximum(present, 1)))


def with_stand_ins(cells: Cells) -> Cells:
    """With any missing numbers spread as the column's others are, for a spline to place its knots."""
    if not cells.missing():
        return cells
    numbers = cells.numbers.copy()
    for j in np.flatnonzero(np.isnan(numbers).any(axis=0)):
        gaps = np.isnan(numbers[:, j])
        present, count = np.sort(numbers[~gaps, j]), gaps.sum()
        numbers[gaps, j] = present[(2 * np.arange(count) + 1) * len(present) // (2 * count)]
    return replace(cells, numbers=numbers)


def _counts(masks: Mapping[str, Mask], among: Mask) -> Counter[str]:
    return +Counter({name: int(np.sum(mask & among)) for name, mask in masks.items()})
