"""Exact penalised least squares."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg

from bayesreg._util.types import Floats
from bayesreg.design.groups import Groups
from bayesreg.design.implicit import ImplicitProblem
from bayesreg.design.least_squares import ReducedProblem, Spectrum
from bayesreg.estimates.mode.active_set import ActiveSet
from bayesreg.estimates.mode.group_newton import GroupNewton
from bayesreg.estimates.mode.iterative import Descent
from bayesreg.estimates.whitening import generalized_problem
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty, Penalty

_CONTINUATION_STEP = 4.0


class Solver:
    """Minimises ½·RSS plus a penalty. Keep one for a sequence of penalties: each solution starts the next."""

    def __init__(self, reduced: ReducedProblem, factors: Floats, groups: Groups, signs: Floats) -> None:
        self.reduced, self.factors, self.groups, self.signs = reduced, factors, groups, signs
        self._y_length = float(linalg.norm(reduced.y))
        self._last_l1 = np.inf  # the largest of the columns'
        self._last_method: ActiveSet | GroupNewton | Descent | Solver | None = None

    @classmethod
    def of(
        cls, regression: Regression, reduced: ReducedProblem | None = None, tolerance: float = 0.0
    ) -> Solver:
        """For the regression's least squares, with any effects profiled out, or for another such problem.

        One that iterates may stop within `tolerance` standard errors of the minimum.
        """
        reduced = reduced or generalized_problem(regression.stacked)
        arguments = (reduced, regression.factors, regression.groups, regression.signs)
        if not isinstance(reduced, ImplicitProblem):
            return Solver(*arguments)
        solver = IterativeSolver(*arguments)
        solver.descent.tolerance = tolerance
        return solver

    def solve(self, penalty: Penalty, start: Floats | None = None) -> Floats:
        """The penalised scaled coefficients, when each column has this penalty times its factor."""
        return self.solve_by_column(ColumnPenalty.of(penalty, self.factors, self.groups, self.signs), start)

    def solve_by_column(self, penalty: ColumnPenalty, start: Floats | None = None) -> Floats:
        self._last_method = None
        if penalty.location.any():  # which only a ridge has
            return (
                self._with_ridge_as_rows(penalty, start) if self.signs.any() else self._moved(penalty, start)
            )
        if self._y_length == 0 or len(self.factors) == 0:
            return np.zeros(len(self.factors))
        is_kinked = (penalty.l1 > 0) | (self.signs != 0)
        if not is_kinked.any():
            return self._ridge(penalty.l2)
        if penalty.l2.any() and not (penalty.l2.all() and is_kinked.all()):
            return self._with_ridge_as_rows(penalty, start)
        if not self.groups.are_single:
            return self._group_lasso(penalty.l1, start)
        # The method sees unit lengths only, so its tolerances hold in any units.
        method, lengths = self._method, self.reduced.lengths
        if start is not None:
            method.restart(start * lengths / self._y_length)
        elif penalty.l1.all() and not penalty.l2.any() and len(lengths) > self.reduced.rank:
            self._approach(penalty.l1)
        self._last_l1, self._last_method = penalty.l1.max(), method
        x = method.solve(penalty.l1 / self._y_length / lengths, penalty.l2 / lengths / lengths, self.signs)
        return x * self._y_length / lengths

    def is_unique(self) -> bool:
        """Whether the solution just found is the only one."""
        return self._last_method is None or self._last_method.is_unique()

    def least_squares(self) -> Floats | None:
        """With no penalty, unless the columns do not determine it."""
        reduced = self.reduced
        if reduced.rank < len(self.factors):
            return None
        # With unit-length columns the rows are orthogonal, and dividing by their lengths leaves a rotation.
        unit = reduced.Z / reduced.lengths
        return linalg.solve(unit / reduced.singular[:, None], reduced.y / reduced.singular) / reduced.lengths

    @cached_property
    def threshold(self) -> float:
        """The least l1 at which every coefficient is zero."""
        return self._threshold(self.factors)

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.reduced.spectrum(1 / np.sqrt(self.factors))

    def _threshold(self, factors: Floats) -> float:
        return float(np.max(self.groups.magnitudes(self.reduced.y @ self.reduced.Z) / factors, initial=0.0))

    @cached_property
    def _method(self) -> ActiveSet:
        return ActiveSet(
            np.divide(self.reduced.Z, self.reduced.lengths, order="F"), self.reduced.y / self._y_length
        )

    @cached_property
    def _group_lengths(self) -> Floats:
        """A group's columns must share one unit, or its norm would change."""
        return self.groups.magnitudes(self.reduced.lengths)

    @cached_property
    def _group_method(self) -> GroupNewton:
        return GroupNewton(self.reduced.Z / self._group_lengths, self.reduced.y / self._y_length, self.groups)

    def _group_lasso(self, l1: Floats, start: Floats | None) -> Floats:
        method, lengths = self._group_method, self._group_lengths
        if start is not None:
            method.x = start * lengths / self._y_length
        self._last_method = method
        weights = np.sqrt(self.groups.sizes) * (l1 / self._y_length / lengths)[self.groups.firsts]
        return method.solve(weights) * self._y_length / lengths

    def _ridge(self, l2: Floats) -> Floats:
        """b = V·diag(s/(s² + l2))·U'y, where U·diag(s)·V' is the SVD of Z with the factors divided out."""
        common = l2 / self.factors
        if np.ptp(common) > 1e-14 * common[0]:  # the blocks differ, so their penalties become the factors
            return Solver(self.reduced, l2, self.groups, self.signs).solve(Penalty(l2=1.0))
        singular, response = self.spectrum.singular, self.spectrum.response
        return self.spectrum.combine(response / (singular + common[0] / singular)) / np.sqrt(self.factors)

    def _moved(self, penalty: ColumnPenalty, start: Floats | None) -> Floats:
        """By solving for b less its location."""
        moved = replace(self.reduced, y=self.reduced.y - self.reduced.Z @ penalty.location)
        self._last_method = Solver(moved, self.factors, self.groups, self.signs)
        about_zero = penalty._replace(location=np.zeros(len(self.factors)))
        first = None if start is None else start - penalty.location
        return penalty.location + self._last_method.solve_by_column(about_zero, first)

    def _with_ridge_as_rows(self, penalty: ColumnPenalty, start: Floats | None) -> Floats:
        """For blocks of different kinds. What remains is a lasso in the columns with an l1 or a sign."""
        Z, y = penalty.ridge_as_rows(self.reduced.Z, self.reduced.y)
        kinked, b = (penalty.l1 > 0) | (self.signs != 0), np.zeros(len(penalty.l1))
        rest = ReducedProblem.of(Z[:, kinked], Z[:, ~kinked], y, ["under a very weak ridge"] * len(b))
        lasso = penalty._replace(l2=0 * b, location=0 * b).among(kinked)
        self._last_method = Solver(rest, self.factors[kinked], lasso.groups, lasso.signs)
        b[kinked] = self._last_method.solve_by_column(lasso, None if start is None else start[kinked])
        b[~kinked] = rest.flat(b[kinked])
        return b

    def _approach(self, l1: Floats) -> None:
        """Solve at larger multiples of l1 first. An active set that fills up early changes only slowly."""
        shares = l1 / l1.max()
        threshold = self._threshold(shares)
        level = min(self._last_l1, threshold)
        while (level := level / _CONTINUATION_STEP) > max(2 * l1.max(), 1e-10 * threshold):
            self._method.solve(
                level / self._y_length * shares / self.reduced.lengths, np.zeros(len(l1)), self.signs
            )


class IterativeSolver(Solver):
    """For sparse columns. One method takes every penalty."""

    def solve_by_column(self, penalty: ColumnPenalty, start: Floats | None = None) -> Floats:
        if len(self.factors) == 0 or not (self._y_length or penalty.location.any()):
            return np.zeros(len(self.factors))
        self._last_method = self.descent
        self.descent.b = self.descent.b if start is None else start
        return self.descent.solve(penalty)

    def least_squares(self) -> Floats | None:
        count = len(self.factors)
        b = self.solve_by_column(
            ColumnPenalty.of(Penalty(), self.factors, Groups.singles(count), np.zeros(count))
        )
        return b if self.is_unique() else None

    @cached_property
    def descent(self) -> Descent:
        return Descent(self.reduced, np.zeros(len(self.factors)))
