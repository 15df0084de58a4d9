"""Whatever the caller passed, as a data frame with distinct text names, or as one column."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesreg._util.names import require_distinct
from bayesreg.encoding.columns.sparse import as_frame
from bayesreg.errors import BayesregError


def has_names(data: Any) -> bool:
    """Whether the columns have names of their own, and not only positions."""
    if isinstance(data, pd.Series):
        return data.name is not None
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    if isinstance(data, Sequence):
        return len(data) > 0 and isinstance(data[0], Mapping)
    return (
        isinstance(data, pd.DataFrame | Mapping) or hasattr(data, "column_names") or hasattr(data, "columns")
    )


def is_lazy(data: Any) -> bool:
    """Whether this is a Dask data frame or series, found without importing Dask."""
    return hasattr(data, "__dask_graph__") and hasattr(data, "map_partitions")


def as_table(data: Any, what: str = "X") -> pd.DataFrame:
    """A data frame, which may share the caller's memory. Columns without names become x0, x1, ...."""
    if sparse.issparse(data):
        matrix = data.reshape(-1, 1) if data.ndim == 1 else data
        return as_frame(matrix, None, [f"x{j}" for j in range(matrix.shape[1])])
    if not has_names(data):
        array = as_array(data, what)
        if array.ndim not in (1, 2):
            raise BayesregError(f"{what} must be a table of rows by columns, but its shape is {array.shape}.")
        array = array[:, None] if array.ndim == 1 else array
        index = data.index if isinstance(data, pd.Series) else None
        return pd.DataFrame(array, index, [f"x{j}" for j in range(array.shape[1])], copy=False)
    table = _as_frame(data, what)
    names = column_names(table)
    return table if names == table.columns.tolist() else table.set_axis(names, axis=1)


def column_names(table: Any) -> list[str]:
    names = list(map(str, table.columns.to_numpy(object)))
    require_distinct(names)
    return names


def as_column(data: Any, what: str, index: pd.Index, *, labeled: bool) -> pd.Series:
    """One value for each row of `index`. If `labeled`, a pandas object must carry that very index."""
    if isinstance(data, pd.DataFrame) and data.shape[1] == 1:
        data = data.iloc[:, 0]
    column = data if isinstance(data, pd.Series) else as_series(data, what)
    if len(column) != len(index):
        raise BayesregError(f"X has {len(index):,} rows but {what} has {len(column):,}. They must match.")
    if labeled and column is data and not column.index.equals(index):
        raise BayesregError(
            f"X and {what} have different indexes, so their rows may be out of step. Align them, or pass "
            f"{what}.to_numpy() to pair the rows by position."
        )
    return column.set_axis(index)


def as_series(data: Any, what: str) -> pd.Series:
    if isinstance(data, pd.Categorical | pd.CategoricalIndex):  # an array would lose their order
        return pd.Series(data)
    array = as_array(data, what)
    if array.shape[1:] not in ((), (1,)) or array.ndim == 0:
        cure = " For times and events, pass family=Cox() (--family cox)." if what == "y" else ""
        raise BayesregError(f"{what} must hold one value for each row, but its shape is {array.shape}.{cure}")
    if array.dtype.names:
        raise BayesregError(f"{what} must hold one value for each row, but it holds records.")
    return pd.Series(array.reshape(-1), copy=False)


def as_array(data: Any, what: str) -> np.ndarray:
    if sparse.issparse(data):
        raise BayesregError(f"Only the predictors can be a sparse matrix. Pass {what}.toarray().")
    if isinstance(data, str | os.PathLike):
        raise BayesregError(f"{what} must be data, not {data!r}. To read a file, use read_table(path).")
    if data is None:
        raise BayesregError(f"{what} is missing: got None.")
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan, data.data.astype(object))
    try:
        array = np.asarray(data)
        # NumPy would turn the numbers and missing values of a mixed list into text.
        return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array
    except (ValueError, TypeError) as error:
        raise BayesregError(f"The rows of {what} must all have the same length: {error}") from error


def _as_frame(data: Any, what: str) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if is_lazy(data):
        raise BayesregError(f"{what} must be in memory here. Call .compute() on the Dask data frame first.")
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if isinstance(data, Mapping):
        data = [dict(data)] if data and all(map(pd.api.types.is_scalar, data.values())) else dict(data)
    try:
        return pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise BayesregError(f"{what} cannot be read as a table: {error}") from error
