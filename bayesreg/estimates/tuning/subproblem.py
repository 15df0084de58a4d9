"""Penalised least squares from a good start: by iteration if that converges soon, and otherwise exactly."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import ReducedProblem, column_norms
from bayesreg.estimates.mode.active_set import ActiveSet
from bayesreg.estimates.mode.solver import Solver
from bayesreg.penalty import ColumnPenalty

_FEWEST_ITERATIONS = 100  # or one for each column. Past that, an exact method is the quicker.


class Subproblem:
    """The first `flats` columns of Z are unpenalised. The methods see the rest, and y, at unit length.

    If it `is_reused` for many penalties, an exact method gains from keeping its factors. Unless it
    `is_complete`, more columns may join it, and it takes only an L1 penalty on single columns.
    """

    def __init__(self, Z: Floats, y: Floats, flats: int, *, is_reused: bool, is_complete: bool) -> None:
        self._is_reused, self._is_complete = is_reused, is_complete
        self._basis, self._flat_factor = linalg.qr(Z[:, :flats], mode="economic", check_finite=False)
        self._flat_y = y @ self._basis
        y = y - self._basis @ self._flat_y
        self._y_length = float(linalg.norm(y)) or 1.0
        self._lengths, self._flat_Z, units = self._projected(Z[:, flats:])
        self._active_set = ActiveSet(units, y / self._y_length)  # which also holds the columns
        self._solver: Solver | None = None
        self._iterates = True
        self._stretched_gram: Floats | None = None

    def extend(self, Z: Floats) -> None:
        lengths, flat_Z, units = self._projected(Z)
        self._lengths, self._flat_Z = np.append(self._lengths, lengths), np.hstack([self._flat_Z, flat_Z])
        self._active_set.extend(units)

    def solve(self, penalty: ColumnPenalty, start: Floats) -> tuple[Floats, Floats]:
        """The unpenalised coefficients, and the penalised. Later penalties must differ only in strength."""
        units = self._y_length / self._lengths
        if len(start) == 0:
            b = start
        elif self._iterates and (x := self._iterate(penalty, start / units)) is not None:
            b = x * units
        else:
            b = self._solve_exactly(penalty, start if self._iterates else None)
            self._iterates = False
        return linalg.solve_triangular(self._flat_factor, self._flat_y - self._flat_Z @ b), b

    def is_near_least_squares(self, b: Floats, noise_variance: float) -> bool:
        """Whether the fitted values are within a small part of their sampling error of it."""
        x, A, y = b * self._lengths / self._y_length, self._active_set.A, self._active_set.y
        if self._solver:
            gaps = self._solver.reduced.y - self._solver.reduced.Z @ b
        elif self._is_complete and len(b):
            (factor, columns), gradient = self._independent, self._cross_y - self._gram @ x
            gaps = self._y_length * linalg.solve_triangular(factor, gradient[columns], trans="T")
        else:  # the columns to come can fit any y
            gaps = self._y_length * (y - A @ x)
        return bool(gaps @ gaps <= 1e-3 * len(gaps) * noise_variance)

    def _projected(self, Z: Floats) -> tuple[Floats, Floats, Floats]:
        """Their lengths, their part along the flat columns, and the rest over those lengths."""
        lengths, along = column_norms(Z), self._basis.T @ Z
        return lengths, along, (Z - self._basis @ along if len(along) else Z) / lengths

    def _in_units(self, penalty: ColumnPenalty) -> tuple[Floats, Floats]:
        return penalty.l1 / self._y_length / self._lengths, penalty.l2 / self._lengths**2

    def _solve_exactly(self, penalty: ColumnPenalty, start: Floats | None) -> Floats:
        method = self._active_set
        if not self._is_complete:
            if start is not None:
                method.restart(start * self._lengths / self._y_length)
            return method.solve(*self._in_units(penalty), penalty.signs) * self._y_length / self._lengths
        if self._solver is None:
            Z, y = method.A * self._lengths, method.y * self._y_length
            reduced = ReducedProblem.of(Z, Z[:, :0], y, [], self._lengths)
            self._solver = Solver(
                reduced, penalty.l2 if penalty.l2.any() else penalty.l1, penalty.groups, penalty.signs
            )
        return self._solver.solve_by_column(penalty, start)

    def _iterate(self, penalty: ColumnPenalty, start: Floats) -> Floats | None:
        if not penalty.groups.are_single or penalty.signs.any():
            return None
        l1, l2 = self._in_units(penalty)
        if not l1.any():
            return None if self._is_reused else self._conjugate_gradients(l2, start)
        is_narrow = len(start) <= 2 * len(self._active_set.y)
        keeps_gram = self._is_complete or not self._is_reused
        return self._coordinate_descent(l1, l2, start) if is_narrow and keeps_gram else None

    def _conjugate_gradients(self, l2: Floats, start: Floats) -> Floats | None:
        A, units = self._active_set.A, 1 / np.sqrt(1 + l2)

        def product(x: Floats) -> Floats:
            return units * (A @ (units * x) @ A + l2 * units * x)

        system = LinearOperator((len(l2), len(l2)), product, dtype=float)
        x, failed = cg(system, units * self._cross_y, start / units, rtol=1e-6, maxiter=_FEWEST_ITERATIONS)
        return None if failed else units * x

    def _coordinate_descent(self, l1: Floats, l2: Floats, start: Floats) -> Floats | None:
        """scikit-learn's has one l1, so each column is stretched to suit it. The l2 join the diagonal."""
        from sklearn import config_context
        from sklearn.linear_model import lasso_path

        stretch, most = l1.min() / l1, max(_FEWEST_ITERATIONS, len(l1))
        if self._stretched_gram is None:
            self._stretched_gram = self._gram * stretch * stretch[:, None]
        np.fill_diagonal(self._stretched_gram, (np.diag(self._gram) + l2) * stretch**2)
        cross_y = self._cross_y * stretch
        depth = l1.min() / (np.abs(cross_y).max() or l1.min())
        with config_context(skip_parameter_validation=True):
            _, path, _, sweeps = lasso_path(
                np.broadcast_to(0.0, (1, len(l1))),  # only its shape is read, and y's length
                np.ones(1),
                precompute=self._stretched_gram,
                Xy=cross_y,
                alphas=[l1.min()],
                coef_init=start / stretch,
                check_input=False,
                return_n_iter=True,
                tol=min(1e-8, 1e-6 * depth),  # a weak penalty leaves a small gap
                max_iter=most,
            )
        return path[:, 0] * stretch if sweeps[0] < most else None

    @cached_property
    def _gram(self) -> Floats:
        return np.ascontiguousarray(self._active_set.A.T @ self._active_set.A)

    @cached_property
    def _cross_y(self) -> Floats:
        return self._active_set.y @ self._active_set.A

    @cached_property
    def _independent(self) -> tuple[Floats, Indices]:
        """The Cholesky factor of as many columns as are independent, and which they are."""
        factor, pivots, rank, _ = lapack.dpstrf(self._gram)
        return np.asfortranarray(factor[:rank, :rank]), pivots[:rank] - 1
