"""The linear map T between the scaled columns and the data's: Z = (X − center)·T, and beta = T·b."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import column_norms, dependent_columns, panels


class Basis(NamedTuple):
    """Orthogonal columns of one length that span a group's columns, which are of that length already.

    They come from Gram–Schmidt in the columns' order, so that a loaded fit finds the same ones, as it might
    not with singular vectors. A column that those before it span gets none, and its scaled coefficient is 0.
    Of the coefficients that then give the same fit, the data's are those of least length.
    """

    columns: Indices
    kept: Indices  # those of `columns` that have a scaled coefficient
    forward: Floats  # b[kept] = forward·(scale·beta)[columns]
    backward: Floats  # its pseudo-inverse

    @classmethod
    def of(cls, columns: Indices, root: Floats) -> Basis:
        """`root` has the cross-products of the centred columns."""
        units = root / column_norms(root)
        independent = ~dependent_columns(units)
        orthonormal, factor = linalg.qr(units[:, independent], mode="economic")
        forward = (orthonormal * np.sign(np.diag(factor))).T @ units
        return cls(columns, columns[independent], forward, linalg.pinv(forward, rtol=0.0))


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column is divided by its `scale`, and then the columns of each of `bases` are replaced by it.

    Z then has one more column for each row of `combinations`, which holds its coefficients in X − center.
    Every method works along the last axis, which runs over all the columns.
    """

    scale: Floats
    bases: tuple[Basis, ...] = ()
    combinations: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def to_data(self, scaled: Floats) -> Floats:
        """Coefficients of X from those of Z."""
        beta = scaled[..., : len(self.scale)] / self.scale
        for basis in self.bases:
            beta[..., basis.columns] = scaled[..., basis.kept] @ basis.backward.T / self.scale[basis.columns]
        return beta + scaled[..., len(self.scale) :] @ self.combinations if len(self.combinations) else beta

    def to_scaled(self, beta: Floats, columns: Indices | None = None) -> Floats:
        """Coefficients of Z that give the same fitted values, or only some. Those of `combinations` are 0."""
        if columns is not None and not self.bases:
            scaled = np.asarray(np.take(beta, columns, axis=-1))
            scaled *= self.scale[columns]
            return scaled
        scaled = beta * self.scale
        for basis in self.bases:
            _replace(scaled, basis, basis.forward.T)
        if columns is not None:
            return scaled[..., columns]
        return _joined(scaled, np.zeros((*beta.shape[:-1], len(self.combinations))))

    def apply(self, centered: Floats) -> Floats:
        """centered·T: rows of Z from those of X − center, or products with Z from products with those."""
        Z = centered / self.scale
        for basis in self.bases:
            _replace(Z, basis, basis.backward)
        return _joined(Z, centered @ self.combinations.T) if len(self.combinations) else Z

    def columns(self, table: Floats, wanted: Indices, center: Floats | None = None) -> Floats:
        """Some columns of `apply(table − center)`, laid out by columns. The others are never widened."""
        width = len(self.scale)
        if (is_combined := wanted >= width).any():
            Z = np.empty((len(table), len(wanted)), order="F")
            Z[:, ~is_combined] = self.columns(table, wanted[~is_combined], center)
            Z[:, is_combined] = 0.0
            for part in panels(table[:, :width]):
                centered = table[:, part] - (0.0 if center is None else center[part])
                Z[:, is_combined] += centered @ self.combinations[wanted[is_combined] - width, part].T
            return Z
        whole = np.array_equal(wanted, range(table.shape[1]))
        Z = np.array(table if whole else table[:, wanted], dtype=float, order="F", copy=whole or None)
        if center is not None:
            Z -= center[wanted]
        Z /= self.scale[wanted]
        place = np.full(len(self.scale), -1)
        place[wanted] = np.arange(len(wanted))
        for basis in self.bases:
            if (inside := place[basis.kept] >= 0).any():
                group = Scaling(self.scale).columns(table, basis.columns, center)
                Z[:, place[basis.kept[inside]]] = group @ basis.backward[:, inside]
        return Z

    def matrix(self) -> Any:
        """T, as a sparse array."""
        rows, columns, values = self.entries()
        square = sparse.csc_array((values, (rows, columns)), (len(self.scale),) * 2)
        square.eliminate_zeros()
        return (
            sparse.hstack([square, self.combinations.T], format="csc") if len(self.combinations) else square
        )

    def entries(self) -> tuple[Indices, Indices, Floats]:
        """The rows, columns and values of the entries of T that need not be zero, but for `combinations`."""
        alone = np.ones(len(self.scale), dtype=bool)
        parts = []
        for basis in self.bases:
            alone[basis.columns] = False
            rows, columns = np.meshgrid(basis.columns, basis.kept, indexing="ij")
            parts.append((rows.ravel(), columns.ravel(), (basis.backward / self.scale[rows]).ravel()))
        parts.append((np.flatnonzero(alone), np.flatnonzero(alone), 1 / self.scale[alone]))
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        return rows, columns, values


def _joined(first: Floats, second: Floats) -> Floats:
    return np.concatenate([first, second], axis=-1) if second.shape[-1] else first


def _replace(values: Floats, basis: Basis, matrix: Floats) -> None:
    new = values[..., basis.columns] @ matrix
    values[..., basis.columns] = 0.0
    values[..., basis.kept] = new
