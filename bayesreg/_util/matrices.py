"""What dense and sparse matrices do not spell alike. A sparse one is a `csr_array` of doubles."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from bayesreg._util.types import Floats

type Matrix = Any  # a NumPy array or a sparse one. Only the first has a `len`.


def is_sparse(matrix: Matrix) -> bool:
    return sparse.issparse(matrix)


def dense(matrix: Matrix) -> Floats:
    """For a few rows or columns."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def dense_column(matrix: Matrix, j: int | np.integer) -> Floats:
    return dense(matrix[:, j : j + 1])[:, 0]


def centered_product(X: Matrix, center: Floats, coefficients: Floats) -> Floats:
    """(X − center)·coefficients', by row. Centring first keeps the digits of a column that is far from 0."""
    if not is_sparse(X):
        return (X - center) @ coefficients.T
    return product(X, coefficients) - coefficients @ center


def product(X: Matrix, coefficients: Floats) -> Floats:
    """X·coefficients', for a sparse X. SciPy would copy all of them into its own order."""
    if coefficients.T.flags.c_contiguous:
        return X @ coefficients.T
    used, places = np.unique(X.indices, return_inverse=True)
    narrow = sparse.csr_array((X.data, places, X.indptr), (X.shape[0], len(used)))
    return narrow @ coefficients.T[used]


def extremes(matrix: Matrix) -> tuple[Floats, Floats]:
    """The least and the greatest entry of each row. Those of an empty row are infinite."""
    if not (is_sparse(matrix) and matrix.shape[1]):
        values = dense(matrix)
        return values.min(axis=1, initial=np.inf), values.max(axis=1, initial=-np.inf)
    return dense(matrix.min(axis=1)), dense(matrix.max(axis=1))


def row_keys(X: Matrix) -> Floats:
    """Rows that are equal just when those of X are. For a sparse X, each is one arbitrary combination."""
    return X @ np.sin(np.arange(1.0, X.shape[1] + 1))[:, None] if is_sparse(X) else X
