"""Columns that are mostly zeros, from a table to a matrix, with no zero ever written out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesreg._util.matrices import Matrix, dense_column, is_sparse
from bayesreg._util.types import Floats

MOST_FILLED = 0.3  # a fuller matrix takes about as much room written out, and is then quicker to read


def has_implicit_zeros(dtype: Any) -> bool:
    """Empty cells that stand for anything else, such as NaN, are read as those of any column are."""
    return (
        isinstance(dtype, pd.SparseDtype)
        and dtype.kind in "fiub"
        and dtype.fill_value is not pd.NA
        and dtype.fill_value == 0
    )


def as_frame(matrix: Matrix, index: pd.Index | None, names: list[str]) -> pd.DataFrame:
    """A copy in doubles, whose columns are sparse if the matrix is."""
    if not is_sparse(matrix):
        return pd.DataFrame(matrix, index, names, dtype=float, copy=True)
    by_column = sparse.csc_array(matrix, dtype=np.result_type(matrix.dtype, float), copy=True)
    by_column.sum_duplicates()
    return pd.DataFrame.sparse.from_spmatrix(by_column, index, names)


def joined(columns: Sequence[Any], height: int) -> Matrix:
    """Of NumPy's or pandas' sparse arrays, side by side and stored by column."""
    arrays = [
        pd.arrays.SparseArray(each, fill_value=0.0) if isinstance(each, np.ndarray) else each
        for each in columns
    ]
    values = np.concatenate([each.sp_values for each in arrays], dtype=float)
    rows = np.concatenate([each.sp_index.to_int_index().indices for each in arrays])
    starts = np.cumsum([0, *(each.npoints for each in arrays)])
    return sparse.csc_array((values, rows, starts), (height, len(arrays)))


def interaction(first: Matrix, second: Matrix) -> Matrix:
    """Each column of the first times each of the second, whose columns change fastest."""
    if not (is_sparse(first) or is_sparse(second)):
        return (first[:, :, None] * second[:, None, :]).reshape(len(first), first.shape[1] * second.shape[1])
    first, second = sparse.coo_array(first), sparse.csr_array(second)
    pairs = second[first.row].tocoo()  # a row for each entry of the first
    width, rows = second.shape[1], first.row[pairs.row]
    columns = first.col[pairs.row].astype(np.intp) * width + pairs.col
    shape = (first.shape[0], first.shape[1] * width)
    return sparse.csc_array((first.data[pairs.row] * pairs.data, (rows, columns)), shape)


class ColumnsByName(Mapping[str, Floats]):
    """Each is written out only when it is read."""

    def __init__(self, names: Sequence[str], matrix: Matrix) -> None:
        self._places, self._matrix = dict(zip(names, range(len(names)), strict=True)), matrix

    def __getitem__(self, name: str) -> Floats:
        place = self._places[name]
        return dense_column(self._matrix, place)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
