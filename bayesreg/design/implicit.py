"""A least-squares problem of sparse columns, which is only ever multiplied by vectors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsmr

from bayesreg._util.types import Floats, Indices
from bayesreg.design.krylov import KrylovSpectrum
from bayesreg.design.least_squares import ReducedProblem, Spectrum, column_norms, flat_basis
from bayesreg.design.sparse_columns import SparseColumns, sketched, weighted_squares

_MOST_STEPS = 300
_ROUNDING = 1e-12
_NEARLY_ALL = 0.9999


class _Projected:
    """(I − QQ')·whiten(columns'). In `r @ self`, r must be free of Q and of any effects, as products are."""

    __array_ufunc__ = None

    def __init__(
        self, columns: SparseColumns, whiten: Callable[[Floats], Floats], roots: Floats, basis: Floats
    ) -> None:
        self.columns, self._whiten, self.roots, self.basis = columns, whiten, roots, basis
        self.shape, self.size = (len(basis), len(columns)), columns.values.nnz

    def __matmul__(self, b: Floats) -> Floats:
        return self.projected(self._whiten(self.columns.T @ b))

    def __rmatmul__(self, residual: Floats) -> Floats:
        return (self.columns @ (self.roots * residual[..., : len(self.roots)]).T).T

    def projected(self, table: Floats) -> Floats:
        return table - self.basis @ (self.basis.T @ table) if self.basis.size else table


@dataclass(frozen=True, eq=False)
class ImplicitProblem(ReducedProblem):
    """It keeps all its rows, so `floor` starts at 0. `singular` is unknown, and `rank` is an upper bound."""

    Z: Any
    is_centered: bool = False  # in place of an intercept among the flat columns

    @classmethod
    def weighted(
        cls,
        penalized: SparseColumns,
        flat: Floats,
        y: Floats,
        flat_names: list[str],
        roots: Floats,
        whiten: Callable[[Floats], Floats] | None = None,
    ) -> ImplicitProblem:
        """`roots` are of the rows' weights. `whiten` applies them, and may profile cluster effects out."""
        whiten = whiten or partial(_weighted, roots)
        whitened = whiten(np.column_stack([flat, y]))
        basis, factor = flat_basis(whitened[:, :-1], flat_names)
        Z, y = _Projected(penalized, whiten, roots, basis), whitened[:, -1]
        lengths = np.sqrt(weighted_squares(penalized, roots**2))
        cross = np.column_stack([basis.T @ Z, basis.T @ y])
        return cls(Z, Z.projected(y), 0.0, np.zeros(1), lengths, factor, cross)

    @cached_property
    def rank(self) -> int:
        """It is all the degrees of freedom only if a random response can be fitted."""
        (height, count), flats = self.Z.shape, len(self._flat_cross)
        fitted = self.Z @ (np.random.default_rng(0).standard_normal(count) / self.lengths)
        if not np.linalg.norm(fitted) > _ROUNDING * np.sqrt(count):
            return 0
        dof, roots = height - flats - self.is_centered, self.Z.roots
        if count < dof:
            return count
        noise = self.Z.projected(np.random.default_rng(1).standard_normal(height))
        if self.is_centered:
            noise -= roots * (roots @ noise) / (roots @ roots)
        return dof - bool(self._unexplained(noise))

    @cached_property
    def least_rss(self) -> float:
        """Roughly, unless it is 0."""
        return self._unexplained(self.y)

    def projected_lengths(self) -> Floats:
        """Of the columns of Z. Without cluster effects, only the flat columns have shortened them."""
        taken = column_norms(self._flat_cross[:, :-1]) / self.lengths
        lengths = self.lengths * np.sqrt(np.maximum(1 - taken**2, 0.0))
        for place in np.flatnonzero(taken > _NEARLY_ALL):  # where the difference has lost its digits
            lengths[place] = np.linalg.norm(self.columns(np.array([place])))
        return lengths

    def columns(self, places: Indices) -> Floats:
        return self.Z @ (np.arange(len(self.lengths))[:, None] == places).astype(float)

    @property
    def sketch(self) -> Floats:
        return sketched(self.Z.columns).T

    def spectrum(self, column_scale: Floats, towards: Floats | None = None) -> Spectrum:
        if not len(self.lengths):
            return Spectrum(np.zeros(0), np.zeros((0, 0)), column_scale, np.zeros(0), self.least_rss)
        spectrum = KrylovSpectrum.of(self.Z, self.y, self.lengths, column_scale, towards)
        return replace(spectrum, floor=spectrum.floor + self.floor)

    def _unexplained(self, y: Floats) -> float:
        return unexplained(
            lambda b: self.Z @ (b / self.lengths), lambda r: r @ self.Z / self.lengths, y, len(self.lengths)
        )


def _weighted(roots: Floats, table: Floats) -> Floats:
    return (roots * table.T).T


def unexplained(
    fit: Callable[[Floats], Floats],
    products: Callable[[Floats], Floats],
    y: Floats,
    count: int,
    atol: float = 1e-4,
) -> float:
    """The least residual sum of squares, roughly, so that noise shows soon. Rounding error counts as 0."""
    system, residual = LinearOperator((len(y), count), fit, products, dtype=float), y
    while count and (before := np.linalg.norm(residual)) > _ROUNDING * np.linalg.norm(y):
        residual = residual - fit(lsmr(system, residual, atol=atol, btol=1e-5, maxiter=_MOST_STEPS)[0])
        if np.linalg.norm(residual) > 0.1 * before:
            return float(residual @ residual)
    return 0.0 if count else float(y @ y)
