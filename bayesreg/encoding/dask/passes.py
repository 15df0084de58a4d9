"""One pass over a Dask data frame: a function of each chunk of rows, merged along a fixed tree."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from bayesreg._util.names import find_column
from bayesreg._util.resources import single_blas_thread
from bayesreg.encoding.inputs import Inputs
from bayesreg.encoding.tables import as_table, column_names, is_lazy
from bayesreg.errors import BayesregError

_CHUNK_CELLS = 1 << 21  # encoded at once, so that memory does not grow with the size of a partition
_BRANCHES = 4


@dataclass(frozen=True, eq=False)
class Partitions:
    """The arguments of `Inputs.of`, not yet computed."""

    table: Any
    y: Any
    weights: Any

    @classmethod
    def of(cls, table: Any, y: Any, weights: Any) -> Partitions:
        if not is_lazy(table):
            raise BayesregError("y is a Dask series but X is in memory. Call y.compute() first.")
        for what, column in (("y", y), ("weights", weights)):
            if column is None or isinstance(column, str):
                continue
            if not is_lazy(column) or column.npartitions != table.npartitions:
                raise BayesregError(
                    f"With a Dask data frame, {what} must be the name of one of its columns, or a Dask "
                    "series with the same partitions."
                )
        table = table.to_frame() if table.ndim == 1 else table
        weights = find_column(weights, column_names(table)) if isinstance(weights, str) else weights
        return cls(table, y, weights)

    @property
    def names(self) -> list[str]:
        return column_names(self.table)

    @property
    def empty(self) -> pd.DataFrame:
        """The table's names and types, with no rows."""
        return as_table(self.table._meta)

    def only(self, names: Iterable[str]) -> Partitions:
        """Some of the table's columns, so that the others are not read."""
        wanted = set(names)
        labels = [label for label in self.table.columns if str(label) in wanted]
        return Partitions(self.table if len(labels) == len(self.names) else self.table[labels], None, None)

    def for_fit(self, names: Iterable[str]) -> Partitions:
        """The same, with the response and the weights."""
        weights = [self.weights] if isinstance(self.weights, str) else []
        return replace(self, table=self.only([*names, *weights]).table)

    def reduce[Result](self, function: Callable[[Inputs], Result], width: int = 1) -> Result:
        """Join the function's results by their `merge`, in the order of the rows however they are scheduled.

        Dask runs this on the active client if there is one, and otherwise on local threads.
        """
        from dask import delayed

        parts = (self.table, self.y, self.weights)
        # Optimized apart, the table and a series could be given different partitions.
        optimize = sum(map(is_lazy, parts)) == 1
        delayed_parts = {
            j: part.to_delayed(optimize_graph=optimize) for j, part in enumerate(parts) if is_lazy(part)
        }
        width = max(width, len(self.table.columns))
        height = max(4 * width, _CHUNK_CELLS // width)
        task = delayed(functools.partial(_reduce_partition, function, height), name="summarize")
        level = [
            task(k, *(delayed_parts[j][k] if j in delayed_parts else part for j, part in enumerate(parts)))
            for k in range(len(delayed_parts[0]))
        ]
        while len(level) > 1:
            level = [delayed(_merge)(*level[k : k + _BRANCHES]) for k in range(0, len(level), _BRANCHES)]
        with single_blas_thread():
            return level[0].compute()


def _merge(*results: Any) -> Any:
    return functools.reduce(lambda first, second: first.merge(second), results)


def _reduce_partition(
    function: Callable[[Inputs], Any], height: int, number: int, table: Any, y: Any, weights: Any
) -> Any:
    try:
        chunks = Inputs.of(table, y, weights).chunks(height)
        return functools.reduce(_merge, map(function, chunks))
    except BayesregError as error:
        raise BayesregError(f"In partition {number}: {error}") from None
