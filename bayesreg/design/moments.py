"""Sufficient statistics of a Gaussian regression, computed stably and mergeable across chunks of rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from bayesreg._util.matrices import Matrix, dense, dense_column, extremes, is_sparse
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.least_squares import column_norms, in_range, panels

_CHUNK_CELLS = 1 << 18  # a chunk of rows that stays in the processor's cache
_GRAM_CONDITION_LIMIT = 300.0  # of the factor; its square times 1e-16 is the error of the fast route
_MOST_CROSSED = 1_000  # columns whose cross-products are worth gathering unasked, to save a later pass


@dataclass(frozen=True, eq=False)
class Moments:
    """What a Gaussian likelihood needs to know of the table [X y].

    `root` has at most min(rows − 1, p + 1) rows, and root'root is the weighted scatter of [X y] about its
    mean. Keeping a factor, not the scatter, preserves the digits of a residual that is tiny beside y.
    The mean is held as `origin + offset`, so that merging loses nothing when it dwarfs the spread.
    """

    rows: int
    weight: float
    origin: Floats
    offset: Floats
    root: Floats

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def lengths(self) -> Floats:
        """The weighted Euclidean length of each centred column."""
        return column_norms(self.root)

    @classmethod
    def of(cls, X: Matrix, y: Floats, weights: Floats | None = None) -> Moments:
        """Summarise rows that are finite and have positive weights. There may be none."""
        if len(y) == 0:
            columns = X.shape[1] + 1
            return cls(0, 0.0, np.zeros(columns), np.zeros(columns), np.zeros((0, columns)))
        return ColumnSums.of(X, y, weights).moments

    def merge(self, other: Moments) -> Moments:
        """The moments of both sets of rows together (the pairwise update of Chan, Golub and LeVeque)."""
        if self.rows == 0 or other.rows == 0:
            return self if other.rows == 0 else other
        weight = self.weight + other.weight
        step = (other.origin - self.origin) + (other.offset - self.offset)
        between = np.sqrt(self.weight * other.weight / weight) * step
        root = compress(np.vstack([self.root, other.root, between]))
        offset = self.offset + step * (other.weight / weight)
        return Moments(self.rows + other.rows, weight, self.origin, offset, root)

    def select(self, columns: Indices) -> Moments:
        """The moments of some columns of [X y]."""
        root = compress(self.root[:, columns])
        return Moments(self.rows, self.weight, self.origin[columns], self.offset[columns], root)


@dataclass(frozen=True, eq=False)
class ColumnSums:
    """The means and lengths of the columns of [X y], from one pass over rows that are at hand.

    They need no factorisation, which waits until `moments` is asked for. The pass over a tall table also
    gathers its cross-products, so that a well-conditioned one is never read again.
    """

    table: _ShiftedTable
    weight: float
    offset: Floats
    lengths: Floats
    cross_products: Floats | None

    @classmethod
    def of(cls, X: Matrix, y: Floats, weights: Floats | None = None) -> ColumnSums:
        weight = float(len(y) if weights is None else weights.sum())
        with np.errstate(over="ignore", invalid="ignore"):  # `Design` refuses a spread that is out of range
            table = _ShiftedTable(X, y, weights, _rough_mean(X, y, weights))
            if table.is_tall and X.shape[1] <= _MOST_CROSSED and not is_sparse(X):
                cross_products = table.cross_products()
                sums, squares = cross_products[0, 1:], np.diag(cross_products)[1:]
            else:
                cross_products, (sums, squares) = None, table.sums_and_squares()
            offset = sums / weight
            centered = squares - sums * offset
            lengths = np.sqrt(np.abs(centered))
            # Where the squares left the range of a float, or the subtraction cancelled, centre first.
            unsafe = np.flatnonzero(~(in_range(lengths) & (centered > squares / 2)))
            unsafe = unsafe[table.has_entries(unsafe)]
            lengths[unsafe] = [table.length(column, offset[column]) for column in unsafe.tolist()]
        return cls(table, weight, offset, lengths, cross_products)

    @property
    def rows(self) -> int:
        return len(self.table.y)

    @property
    def mean(self) -> Floats:
        return self.table.origin + self.offset

    @property
    def moments(self) -> Moments:
        """Those of a wide table are as large as it is, and quickly made, so they are not kept."""
        root = self._tall_root if self.rows > len(self.offset) else _householder_root(self.table)
        return Moments(self.rows, self.weight, self.table.origin, self.offset, root)

    @cached_property
    def _tall_root(self) -> Floats:
        table, root = self.table, None
        if table.is_tall:
            root = _cholesky_root(
                table.cross_products() if self.cross_products is None else self.cross_products
            )
        return _householder_root(table) if root is None else root


@dataclass(frozen=True, eq=False)
class _ShiftedTable:
    """√w·[1, X − origin, y − origin], which is never formed whole."""

    X: Matrix
    y: Floats
    weights: Floats | None
    origin: Floats

    @property
    def is_tall(self) -> bool:
        return len(self.y) > 2 * len(self.origin)

    def chunks(self, least_height: int) -> Iterator[Floats]:
        """Laid out by columns whatever X is, so that a loaded fit rounds just as the saved one did."""
        height = max(least_height, _CHUNK_CELLS // len(self.origin))
        for start in range(0, len(self.y), height):
            rows = slice(start, start + height)
            chunk = np.empty((len(self.y[rows]), len(self.origin) + 1), order="F")
            chunk[:, 0] = 1.0
            np.subtract(dense(self.X[rows]), self.origin[:-1], out=chunk[:, 1:-1])
            np.subtract(self.y[rows], self.origin[-1], out=chunk[:, -1])
            if self.weights is not None:
                chunk *= np.sqrt(self.weights[rows])[:, None]
            yield chunk

    def tall_chunks(self) -> Iterator[Floats]:
        return self.chunks(least_height=4 * len(self.origin))

    def cross_products(self) -> Floats:
        products = np.zeros((len(self.origin) + 1,) * 2)
        with np.errstate(over="ignore", invalid="ignore"):
            for chunk in self.tall_chunks():
                products += chunk.T @ chunk
        return products

    def sums_and_squares(self) -> tuple[Floats, Floats]:
        if is_sparse(self.X):
            return self._sums_of_nonzeros()
        sums, squares = np.zeros((2, len(self.origin)))
        for chunk in self.chunks(least_height=64):
            sums += chunk[:, 0] @ chunk[:, 1:]
            squares += np.einsum("ij,ij->j", chunk[:, 1:], chunk[:, 1:])
        return sums, squares

    def has_entries(self, columns: Indices) -> Mask:
        """A fold leaves many sparse columns empty, and those need no second look."""
        if not is_sparse(self.X):
            return np.ones(len(columns), dtype=bool)
        return np.append(self.X.count_nonzero(axis=0) > 0, True)[columns]

    @cached_property
    def _by_column(self) -> Matrix:
        return self.X.tocsc() if is_sparse(self.X) else self.X

    def _sums_of_nonzeros(self) -> tuple[Floats, Floats]:
        """The zeros of a column all add the same, so only their weight is needed."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        table, width = sparse.hstack([self.X, self.y[:, None]], format="coo"), len(self.origin)
        shifted, own = table.data - self.origin[table.col], weights[table.row]
        has_zeros = np.bincount(table.col, minlength=width) < len(weights)
        of_zeros = has_zeros * (weights.sum() - np.bincount(table.col, own, width))
        sums, squares = (
            np.bincount(table.col, own * shifted**power, width) + of_zeros * (-self.origin) ** power
            for power in (1, 2)
        )
        return sums, squares

    def length(self, column: int, offset: float) -> float:
        """Of one column of [X y], about origin + offset."""
        values = dense_column(self._by_column, column) if column < self.X.shape[1] else self.y
        centered = (values - self.origin[column]) - offset
        if not centered.any():
            return 0.0
        weighted = centered if self.weights is None else centered * np.sqrt(self.weights)
        return float(column_norms(weighted[:, None])[0])


def compress(rows: Floats) -> Floats:
    """A matrix with the same cross-products and no more rows than columns."""
    height, width = rows.shape
    if height <= width:
        return rows
    factored, _, _ = lapack.dgeqrt(min(32, width), rows)
    return np.triu(factored[:width])


def _rough_mean(X: Matrix, y: Floats, weights: Floats | None) -> Floats:
    """A point near the mean that is exact for a constant column, which then centres to exact zeros."""
    if is_sparse(X):
        lowest, highest = extremes(X.T)
        means = X.sum(axis=0) / len(y) if weights is None else weights @ X / weights.sum()
        return np.append(
            np.where(lowest == highest, lowest, means), _rough_mean(np.empty((len(y), 0)), y, weights)
        )
    step = 1 if weights is not None else max(1, len(y) // 1000)
    parts = (X, y) if X.shape[1] else (y,)
    return np.hstack(
        [
            np.average(np.subtract(a[::step], a[0], order="F", dtype=float), axis=0, weights=weights) + a[0]
            for a in parts
        ]
    )


def _cholesky_root(cross_products: Floats) -> Floats | None:
    """Several times faster than QR. None where it would not be as accurate."""
    norms = np.sqrt(np.diag(cross_products))
    if not in_range(norms).all():
        return None
    factor, failed = lapack.dpotrf(cross_products / np.outer(norms, norms), clean=True)
    if failed or lapack.dtrcon(factor)[0] * _GRAM_CONDITION_LIMIT < 1:
        return None
    return (factor * norms)[1:, 1:]


def _householder_root(table: _ShiftedTable) -> Floats:
    root = np.zeros((0, len(table.origin) + 1))
    for chunk in table.tall_chunks():
        root = compress(np.vstack([root, chunk]) if len(root) else chunk)
    # One reflection turns the column of ones into the first axis; the other rows are then centred.
    ones, rest = root[:, 0], root[:, 1:]
    normal = ones.copy()
    normal[0] += np.copysign(np.linalg.norm(ones), ones[0])
    multiples = 2 * (normal @ rest) / (normal @ normal)
    for panel in panels(rest):
        rest[:, panel] -= np.outer(multiples[panel], normal).T
    return rest[1:]
