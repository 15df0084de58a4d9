"""The completed tables of a multiple imputation, as rows or as their sums."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesreg._util.resources import single_blas_thread
from bayesreg.design.moments import ColumnSums, Moments
from bayesreg.encoding.dataset import Dataset


class Table(NamedTuple):
    """The fields of a design that depend on the imputed values."""

    statistics: ColumnSums | Moments
    data: Dataset | None


@dataclass(frozen=True, eq=False)
class RowTables:
    data: Dataset

    def __len__(self) -> int:
        return 0 if self.data.imputed is None else len(self.data.imputed)

    def __getitem__(self, number: int) -> Table:
        return Table(column_sums(table := self.data.table(number)), table)

    @cached_property
    def stacked(self) -> Table:
        return Table(column_sums(stacked := self.data.stacked), stacked)


@dataclass(frozen=True, eq=False)
class SummedTables:
    moments: tuple[Moments, ...]

    def __len__(self) -> int:
        return len(self.moments)

    def __getitem__(self, number: int) -> Table:
        return Table(self.moments[number], None)

    @cached_property
    def stacked(self) -> Table:
        first, merged = self.moments[0], functools.reduce(Moments.merge, self.moments)
        root = merged.root / np.sqrt(len(self))
        return Table(replace(merged, rows=first.rows, weight=first.weight, root=root), None)


def column_sums(data: Dataset) -> ColumnSums:
    with single_blas_thread():
        return ColumnSums.of(data.X, data.net_y, data.weights)
