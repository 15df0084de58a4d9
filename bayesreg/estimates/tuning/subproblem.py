"""Penalised least squares from a good start: by iteration if that converges soon, and otherwise exactly."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from bayesreg._util.types import Floats
from bayesreg.design.least_squares import ReducedProblem, column_norms
from bayesreg.estimates.mode.solver import Solver
from bayesreg.penalty import ColumnPenalty

_FEWEST_ITERATIONS = 100  # or one for each column. Past that, the exact solver is the quicker.


class Subproblem:
    """The first `flats` columns of Z are unpenalised.

    If it `is_reused` for many penalties, the exact solver gains from keeping its factors. If it `is_complete`
    no columns will join it, so it pays to cut its rows to their rank first.
    """

    def __init__(self, Z: Floats, y: Floats, flats: int, *, is_reused: bool, is_complete: bool) -> None:
        self._lengths, self._is_reused, self._is_complete = column_norms(Z[:, flats:]), is_reused, is_complete
        basis, self._flat_factor = linalg.qr(Z[:, :flats], mode="economic", check_finite=False)
        self._flat_Z, self._flat_y = basis.T @ Z[:, flats:], y @ basis
        self._Z = Z[:, flats:] - basis @ self._flat_Z if flats else Z
        self._y = y - basis @ self._flat_y
        self._exact: Solver | None = None
        self._stretched_gram: Floats | None = None

    def solve(self, penalty: ColumnPenalty, start: Floats) -> tuple[Floats, Floats]:
        """The unpenalised coefficients, and the penalised. Later penalties must differ only in strength."""
        if self._exact:
            b = self._exact.solve_by_column(penalty)
        elif (iterated := self._iterate(penalty, start)) is not None:
            b = iterated
        else:
            reduced = ReducedProblem.projected(self._Z, self._y, self._lengths, cut=self._is_complete)
            self._exact = Solver(reduced, penalty.l2 if penalty.l2.any() else penalty.l1, penalty.groups)
            b = self._exact.solve_by_column(penalty, start)
        return linalg.solve_triangular(self._flat_factor, self._flat_y - self._flat_Z @ b), b

    def is_near_least_squares(self, b: Floats, noise_variance: float) -> bool:
        """Whether the fitted values are within a small part of their sampling error of it."""
        if self._exact:
            reduced = self._exact.reduced
            gaps = reduced.y - reduced.Z @ b
        else:
            factor, columns = self._independent
            gradient = self._cross_y - self._gram @ (b * self._lengths)
            gaps = linalg.solve_triangular(factor, gradient[columns], trans="T", check_finite=False)
        return bool(gaps @ gaps <= 1e-3 * len(gaps) * noise_variance)

    def _iterate(self, penalty: ColumnPenalty, start: Floats) -> Floats | None:
        if len(start) == 0 or not penalty.groups.are_single:
            return None
        if not penalty.l1.any():
            return None if self._is_reused else self._conjugate_gradients(penalty.l2, start)
        is_quick = len(start) <= 2 * len(self._y) and (self._is_complete or not self._is_reused)
        return self._coordinate_descent(penalty, start) if is_quick else None

    def _conjugate_gradients(self, l2: Floats, start: Floats) -> Floats | None:
        Z, units = self._Z, 1 / np.sqrt(self._lengths**2 + l2)
        system = LinearOperator(
            (len(l2),) * 2, lambda x: units * (Z @ (units * x) @ Z + l2 * units * x), dtype=float
        )
        x, failed = cg(system, units * (self._y @ Z), start / units, rtol=1e-6, maxiter=_FEWEST_ITERATIONS)
        return None if failed else units * x

    def _coordinate_descent(self, penalty: ColumnPenalty, start: Floats) -> Floats | None:
        """scikit-learn's has one l1, so each column is stretched to suit it. The l2 join the diagonal."""
        from sklearn import config_context
        from sklearn.linear_model import lasso_path

        y_length = float(linalg.norm(self._y)) or 1.0
        l1 = penalty.l1 / self._lengths / y_length
        stretch, most = l1.min() / l1, max(_FEWEST_ITERATIONS, len(l1))
        if self._stretched_gram is None:
            self._stretched_gram = self._gram * stretch * stretch[:, None]
        gram = self._stretched_gram
        np.fill_diagonal(gram, (np.diag(self._gram) + penalty.l2 / self._lengths**2) * stretch**2)
        cross_y = self._cross_y * stretch / y_length
        depth = l1.min() / (np.abs(cross_y).max() or l1.min())
        with config_context(skip_parameter_validation=True):
            _, path, _, sweeps = lasso_path(
                np.broadcast_to(0.0, (1, len(l1))),  # only its shape is read, and y's length
                np.ones(1),
                precompute=gram,
                Xy=cross_y,
                alphas=[l1.min()],
                coef_init=start * self._lengths / y_length / stretch,
                check_input=False,
                return_n_iter=True,
                tol=min(1e-8, 1e-6 * depth),  # a weak penalty leaves a small gap
                max_iter=most,
            )
        return path[:, 0] * stretch * y_length / self._lengths if sweeps[0] < most else None

    @cached_property
    def _gram(self) -> Floats:
        """Of the columns over their lengths, as `_cross_y` is."""
        units = self._Z / self._lengths
        return np.ascontiguousarray(units.T @ units)

    @cached_property
    def _cross_y(self) -> Floats:
        return self._y @ self._Z / self._lengths

    @cached_property
    def _independent(self) -> tuple[Floats, np.ndarray]:
        """The Cholesky factor of as many columns as are independent, and which they are."""
        factor, pivots, rank, _ = lapack.dpstrf(self._gram)
        return np.asfortranarray(factor[:rank, :rank]), pivots[:rank] - 1
