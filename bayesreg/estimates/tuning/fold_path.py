"""A fold's fits at one penalty after another, each from the last, as in glmnet (Friedman et al. 2010).

Only a *working set* of columns is solved for. Any other column that violates the KKT conditions joins it, and
the fit is made again. Least squares takes one step, and any other likelihood takes Newton's.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.errors import BayesregError
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.columns import column_products, training_predictor, unweighted_rows
from bayesreg.estimates.mode.irls import descend, intercept_only, newton_rows
from bayesreg.estimates.mode.kkt import score
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.tuning.subproblem import Subproblem
from bayesreg.estimates.whitening import completed, unwhitened, whitened
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty, Kind, Penalty, allowed_part

_NEAR = 0.9  # a column whose gradient is this share of its l1 joins early, which saves passes over the rows
_LARGE = 300  # rows, and as many penalised columns
_VERY_TALL = 10  # rows for each column
COARSE = 10  # steps for each decade
_PATIENCE = 0.5  # decades, which is a factor of about 3 in l1
_LAST_STEP = 1e-3  # of Newton's, in the linear predictor. It leaves an error of about its square.
_SPARSE_TOLERANCE = 0.02  # in standard errors, and of a last step in the linear predictor
_SATURATED = 2e-3  # of the log-likelihood that the intercept alone leaves to gain, or for each row if less


def steps_per_decade(regression: Regression) -> int:
    """How finely a search can afford to go."""
    return 2 * COARSE if regression.family.is_least_squares and not regression.design.is_sparse else COARSE


def patience(regression: Regression, kind: Kind) -> float:
    """How many decades past the least held-out loss a search must go.

    The weakest penalties on a large and wide table only interpolate its rows, and take most of the time.
    """
    if regression.design.is_sparse:
        return _PATIENCE
    is_large_and_wide = len(regression.factors) >= regression.design.dof >= _LARGE
    return (
        _PATIENCE
        if regression.family.is_least_squares and kind != "ridge" and is_large_and_wide
        else math.inf
    )


class FoldPath:
    """For least squares, or a log-concave family that has no σ. Penalties should come from the strongest."""

    def __init__(self, regression: Regression, kind: Kind) -> None:
        if len(regression.factors) == 0 and not regression.family.is_least_squares:
            raise BayesregError("Cross-validation has a fold in which every penalised column is constant.")
        design, count = regression.design, len(regression.factors)
        self._found, self._penalty = intercept_only(regression), Penalty()
        if (
            regression.is_least_squares and design.n > _VERY_TALL * count
        ):  # the fold's copy of the rows can go
            regression = replace(regression, design=replace(design, statistics=design.moments, data=None))
        self._regression = regression
        is_cheap = design.dof > count or (regression.family.is_least_squares and design.dof < _LARGE)
        self._is_complete = is_cheap or kind == "ridge" or not regression.groups.are_single
        self._working: Indices = np.arange(count if self._is_complete else 0)  # in the order of joining
        self._subproblem: Subproblem | None = None  # of least squares
        self._gradient: Floats | None = None  # at `_found`

    def fit(self, penalty: Penalty) -> Coefficients:
        regression, self._penalty = self._regression, penalty
        by_column = regression.uniform_penalty(penalty)
        while True:
            self._admit_violators(by_column, _NEAR)
            if regression.family.is_least_squares:
                self._found = self._least_squares(by_column)
            else:
                step = partial(self._newton_step, by_column)
                self._found = descend(regression, by_column, 1.0, self._found, _LAST_STEP, step).coefficients
            self._gradient = None
            if not self._admit_violators(by_column, 1.0):
                return self._found

    def is_saturated(self, loss_per_row: float) -> bool:
        """Whether the last fit was so near the unpenalised one that no weaker penalty can matter."""
        if self._subproblem is not None:
            return self._subproblem.is_near_least_squares(self._b[self._working], loss_per_row)
        linear = training_predictor(self._regression, self._found)
        return self._interpolates(linear) or self._has_negligible_penalty(linear)

    @property
    def _b(self) -> Floats:
        return self._found.scaled[self._regression.design.penalized]

    def _admit_violators(self, penalty: ColumnPenalty, share: float) -> bool:
        """Those whose gradient is over this share of their l1. Returns whether there were any."""
        if self._is_complete:
            return False
        regression, design = self._regression, self._regression.design
        if self._gradient is None:
            self._gradient = column_products(design, score(regression, 1.0, self._found))[design.penalized]
        new = np.setdiff1d(
            np.flatnonzero(np.abs(allowed_part(self._gradient, penalty.signs)) > share * penalty.l1),
            self._working,
        )
        self._working = np.append(self._working, new)
        if len(new) and self._subproblem:
            design = self._whitened.design
            self._subproblem.extend(unweighted_rows(design, design.penalized[new])[0])
        return len(new) > 0

    def _among_working(self, penalty: ColumnPenalty) -> ColumnPenalty:
        if self._is_complete:
            return penalty
        return penalty.among(self._working)

    @cached_property
    def _whitened(self) -> Regression:
        return whitened(self._regression)

    def _least_squares(self, penalty: ColumnPenalty) -> Coefficients:
        design, working, b = self._whitened.design, self._working, self._b
        if self._subproblem is None:
            rows = unweighted_rows(design, np.append(design.unpenalized, design.penalized[working]))
            self._subproblem = Subproblem(
                *rows, len(design.unpenalized), is_reused=True, is_complete=self._is_complete
            )
        flat, b[working] = self._subproblem.solve(self._among_working(penalty), b[working])
        return unwhitened(self._regression, Coefficients(design.assemble(b, flat), design.y_center))

    def _newton_step(self, penalty: ColumnPenalty, linear: Floats, start: Floats) -> Floats:
        regression, working, b = self._regression, self._working, np.zeros(len(start))
        table = newton_rows(
            regression, linear, np.append(np.arange(regression.flats), regression.flats + working)
        )
        subproblem = Subproblem(
            table[:, :-1], table[:, -1], regression.flats, is_reused=False, is_complete=self._is_complete
        )
        flat, b[working] = subproblem.solve(self._among_working(penalty), start[working])
        return np.append(flat, b)

    @cached_property
    def _null_and_saturated(self) -> tuple[float, float]:
        """The log-likelihood of the intercept alone, and the most that any predictor could give."""
        regression = self._regression
        null = regression.log_likelihood(regression.null_linear(), 1.0).sum()
        return null, regression.row_likelihood.saturated

    def _interpolates(self, linear: Floats) -> bool:
        (null, saturated), weight = self._null_and_saturated, self._regression.design.total_weight
        fitted = self._regression.log_likelihood(linear, 1.0).sum()
        return bool(saturated - fitted < _SATURATED * min(saturated - null, weight))

    def _has_negligible_penalty(self, linear: Floats) -> bool:
        """Its gradient beside the sampling error of the likelihood's, and its curvature beside that's."""
        regression, design, penalty = self._regression, self._regression.design, self._penalty
        curvatures = regression.working(linear, 1.0)[0].sum() * design.z_sd[design.penalized] ** 2
        gradient = regression.factors * (penalty.l1 + penalty.l2 * np.abs(self._b))
        return bool(
            np.all(gradient < 0.01 * np.sqrt(curvatures))
            and np.all(penalty.l2 * regression.factors < 0.01 * curvatures)
        )


class SparsePath:
    """As `FoldPath`. A product with sparse columns is so cheap that all of them are solved for."""

    def __init__(self, regression: Regression, kind: Kind) -> None:
        self._regression, self._found = regression, intercept_only(regression)

    def fit(self, penalty: Penalty) -> Coefficients:
        regression = self._regression
        if regression.family.is_least_squares:
            return completed(regression, self._solver.reduced, self._solver.solve(penalty))
        self._found = descend(
            regression, regression.uniform_penalty(penalty), 1.0, self._found, _SPARSE_TOLERANCE
        ).coefficients
        return self._found

    def is_saturated(self, loss_per_row: float) -> bool:
        return False  # its search ends by `patience`

    @cached_property
    def _solver(self) -> Solver:
        return Solver.of(self._regression, tolerance=_SPARSE_TOLERANCE)
