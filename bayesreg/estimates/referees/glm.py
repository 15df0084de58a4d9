"""scikit-learn's penalised logistic and Poisson regressions, on a regression's scaled columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.referees.packages import GlmReferee, referee_of
from bayesreg.estimates.referees.sparse import StretchedColumns
from bayesreg.model import Regression
from bayesreg.penalty import Kind, Penalty

_SINGLE_STEPS = 30


class Glm:
    """The estimator, and the columns as it must see them."""

    def __init__(self, regression: Regression, kind: Kind, steps: int) -> None:
        from sklearn import linear_model

        referee = referee_of(regression)
        assert isinstance(referee, GlmReferee)
        design, self._stretched = regression.design, StretchedColumns(regression, kind)
        rows, self._y, self._weights, self._baseline, divisor = referee.rows(regression)
        self._columns, self._unit = self._stretched.matrix[rows], self._stretched.unit / divisor
        self._steps = steps
        tall = design.n >= self._columns.shape[1] and not design.is_sparse
        solvers = ("newton-cg", "newton-cholesky") if kind == "ridge" else ("newton-cd", "newton-cd-gram")
        self.estimator: Any = getattr(linear_model, str(referee.estimator(kind)))(
            fit_intercept=design.intercept,
            solver=solvers[tall],
            tol=1e-12,
            max_iter=steps,
            warm_start=True,
        )

    def fit(self, penalty: Penalty) -> Coefficients:
        total = penalty.l1 + penalty.l2
        self.estimator.set_params(alpha=total * self._unit, l1_ratio=penalty.l1 and penalty.l1 / total)
        if not self._advance(self._steps):  # go again a step at a time, to keep what came before the failure
            if not hasattr(self.estimator, "coef_"):
                self._start_from_zero()
            for _ in range(min(self._steps, _SINGLE_STEPS)):
                if not self._advance(1):
                    break
            self.estimator.set_params(max_iter=self._steps)
        return self._stretched.coefficients(self.estimator, self._baseline)

    def _start_from_zero(self) -> None:
        from sklearn.base import is_classifier

        if is_classifier(self.estimator):
            self._advance(0)
        else:  # it refuses to take no steps
            self.estimator.coef_, self.estimator.intercept_ = np.zeros(self._columns.shape[1]), 0.0

    def _advance(self, steps: int) -> bool:
        """With an L1 term, scikit-learn raises its warning when rounding error defeats the line search."""
        from sklearn.exceptions import ConvergenceWarning

        try:
            self.estimator.set_params(max_iter=steps).fit(self._columns, self._y, self._weights)
        except ConvergenceWarning:
            return False
        return True
