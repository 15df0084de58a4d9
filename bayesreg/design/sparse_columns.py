"""Centred and scaled columns, held as the non-zeros of X."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from bayesreg._util.matrices import Matrix, extremes
from bayesreg._util.types import Floats, Indices, Mask

type Columns = Any  # a row for each column: a NumPy array, or `SparseColumns`

_WELL_FILLED = 0.05  # of the rows
_SKETCH_ROWS = 256  # which give a correlation to about 0.06


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """It stands for the array `values − shifts[:, None]`, in products and when some rows of it are taken.

    A column that is over half filled is centred in `values`, and has no shift. So no shift is larger than its
    column's sd, and nothing cancels.
    """

    values: Matrix
    shifts: Floats

    __array_ufunc__ = None  # so that `array @ self` comes here

    @classmethod
    def of(cls, X: Matrix, T: Matrix, center: Floats) -> SparseColumns:
        """Those of (X − center)·T."""
        is_full = 2 * X.count_nonzero(axis=0) > X.shape[0]
        if is_full.any():
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array([center * is_full])
        values = sparse.csr_array(sparse.csr_array(T.T) @ X.T)
        values.sort_indices()
        return cls(values, (center * ~is_full) @ T)

    def after_ones(self) -> SparseColumns:
        """With an intercept's column first."""
        empty = sparse.csr_array((1, self.shape[1]))
        return SparseColumns(sparse.vstack([empty, self.values], format="csr"), np.append(-1.0, self.shifts))

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.shifts)

    def __getitem__(self, columns: slice | Indices | Mask) -> SparseColumns:
        return SparseColumns(self.values[columns], self.shifts[columns])

    def __matmul__(self, of_rows: Floats) -> Floats:
        return self.values @ of_rows - np.multiply.outer(self.shifts, of_rows.sum(axis=0))

    def __rmatmul__(self, coefficients: Floats) -> Floats:
        return (self._by_row @ coefficients.T - coefficients @ self.shifts).T

    def __array__(self, *_: Any, **__: Any) -> Floats:
        raise TypeError("Sparse columns are never written out unasked.")

    def toarray(self) -> Floats:
        return self.values.toarray() - self.shifts[:, None]

    @property
    def T(self) -> _Rows:
        return _Rows(self)

    @cached_property
    def _by_row(self) -> Matrix:
        return self.values.T


@dataclass(frozen=True, eq=False)
class _Rows:
    """The transpose."""

    T: SparseColumns

    def __matmul__(self, coefficients: Floats) -> Floats:
        return (coefficients.T @ self.T).T


def filled_columns(columns: SparseColumns) -> Indices:
    """Those that are worth treating as dense ones are, the fullest first."""
    counts = np.diff(columns.values.indptr)
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= _WELL_FILLED * columns.shape[1])]


def weighted_squares(columns: Columns, weights: Floats) -> Floats:
    """Each column's weighted sum of squares."""
    if not isinstance(columns, SparseColumns):
        return np.einsum("ji,ji,i->j", columns, columns, weights)
    values, shifts = columns.values, columns.shifts
    return np.maximum(
        values.power(2) @ weights - shifts * (2 * (values @ weights) - shifts * weights.sum()), 0.0
    )


def column_extremes(columns: Columns, rows: Mask) -> tuple[Floats, Floats]:
    """Each column's least and greatest value in these rows."""
    if not isinstance(columns, SparseColumns):
        return columns.min(axis=1, where=rows, initial=np.inf), columns.max(
            axis=1, where=rows, initial=-np.inf
        )
    lowest, highest = extremes(columns.values[:, rows])
    return lowest - columns.shifts, highest - columns.shifts


def in_rows(columns: Columns, rows: Indices) -> Floats:
    """Each column's values in a few rows."""
    if not isinstance(columns, SparseColumns):
        return columns[:, rows]
    return SparseColumns(columns.values[:, rows], columns.shifts).toarray()


def without_shifts(columns: Columns) -> Matrix:
    """Where a constant in each column matters little, as in differences between rows."""
    return columns.values if isinstance(columns, SparseColumns) else columns


def sketched(columns: Columns) -> Floats:
    """An array with nearly the same correlations. Sparse columns' rows are summed with random signs."""
    if not isinstance(columns, SparseColumns):
        return columns
    n, rng = columns.shape[1], np.random.default_rng(0)
    if n <= _SKETCH_ROWS:
        return columns.toarray()
    each = 8  # sums that a row joins, so that two rare columns seldom meet by chance
    places = (np.repeat(np.arange(n), each), rng.integers(_SKETCH_ROWS, size=n * each))
    mixing = sparse.csr_array((rng.choice([-1.0, 1.0], n * each), places), (n, _SKETCH_ROWS))
    return (columns.values @ mixing).toarray() - np.outer(columns.shifts, mixing.sum(axis=0))


def root_of_disjoint(means: Floats, sds: Floats) -> LinearOperator:
    """A root of the covariance of columns of which no row has two. That is D(I − qq')D, for q = means/D."""
    sizes = np.hypot(means, sds)
    q = np.divide(means, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    taken = q / (1 + np.sqrt(max(1 - q @ q, 0.0)))

    def times(coefficients: Floats) -> Floats:
        return (sizes * coefficients.T).T - np.multiply.outer(taken, means @ coefficients)

    return LinearOperator((len(q), len(q)), times, matmat=times, dtype=float)
