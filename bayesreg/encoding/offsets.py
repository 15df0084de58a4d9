"""The offset: a known part of the linear predictor, such as the logarithm of an exposure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import find_column, listing
from bayesreg._util.types import Floats
from bayesreg.encoding.columns.cells import Cells, where
from bayesreg.encoding.formula.expressions import Expression, all_columns_of
from bayesreg.encoding.tables import as_column
from bayesreg.errors import BayesregError

GIVEN = Expression("the values of offset=", "offset")  # stands for values that came apart from the table


def total(offsets: Sequence[Expression], cells: Cells) -> Floats:
    numbers = cells.by_name()
    try:
        parts = [each.evaluate(numbers, cells.index)[:, 0] for each in offsets]
    except BayesregError as error:
        has_zero = np.any(cells.numbers == 0)
        cure = " A row with no exposure can have no events, so leave it out." if has_zero else ""
        raise BayesregError(f"{error}{cure}") from None
    with np.errstate(over="ignore"):
        offset = np.sum(parts, axis=0)
    if (wrong := ~np.isfinite(offset)).any():
        raise BayesregError(f"The offsets overflow as they are added up {where(cells.index, wrong)}.")
    return offset


def of_new_rows(offsets: Sequence[Expression], table: pd.DataFrame) -> Floats:
    """Worked out as it was in training."""
    if GIVEN in offsets:
        raise BayesregError(
            "The fit was given its offset as values, so new rows need theirs too. Pass offset= (--offset), "
            "with a value for each row or one number for all."
        )
    columns = all_columns_of(offsets)
    if absent := [name for name in columns if name not in table.columns]:
        raise BayesregError(
            f"The new data has no column {listing(map(repr, absent))}, which the offset is made from. Add "
            "it, or give the offset itself with offset= (--offset): 0 predicts for one unit of exposure."
        )
    return total(offsets, _complete(Cells.read(table, columns)))


def of_argument(given: Any, table: pd.DataFrame | None, index: pd.Index, *, labeled: bool) -> Floats:
    """From a number, a value for each row, or the name of a column."""
    if isinstance(given, str):
        if table is None:
            raise BayesregError("offset can name a column only of new data. Pass its values.")
        frame = table[[find_column(given, table.columns.tolist())]]
    else:
        frame = as_frame(given, index, labeled=labeled)
    return _complete(Cells.read(frame, frame.columns.tolist())).numbers[:, 0]


def as_frame(values: Any, index: pd.Index, *, labeled: bool) -> pd.DataFrame:
    """The table from which `GIVEN` is read."""
    values = np.full(len(index), values) if np.isscalar(values) else values
    return as_column(values, "offset", index, labeled=labeled).to_frame(GIVEN.node)


def _complete(cells: Cells) -> Cells:
    if missing := cells.missing():
        places = listing(f"{name!r} {where(cells.index, rows)}" for name, rows in missing.items())
        raise BayesregError(
            f"The offset has missing values: {places}. It is never imputed, so fill them or leave those "
            "rows out."
        )
    return cells
