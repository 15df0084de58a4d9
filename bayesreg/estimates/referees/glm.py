"""scikit-learn's penalised logistic and Poisson regressions, on a regression's scaled columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.referees.packages import GlmReferee, referee_of
from bayesreg.model import Regression
from bayesreg.penalty import Kind, Penalty

# scikit-learn penalises every column, and the likelihood has no projection that removes one. Stretching a
# column leaves it this share of the penalty, which is far below the precision of any comparison.
_NEGLIGIBLE_FACTOR = 1e-10
_SINGLE_STEPS = 30


class Glm:
    """The estimator, and the columns as it must see them."""

    def __init__(self, regression: Regression, kind: Kind, steps: int) -> None:
        from sklearn import linear_model

        referee = referee_of(regression)
        assert isinstance(referee, GlmReferee)
        design = self._design = regression.design
        self._used = np.flatnonzero(design.varies)
        self._unit = float(regression.factors.min())
        factors = design.assemble(regression.factors, np.zeros(len(design.unpenalized)))[self._used]
        factors = np.maximum(factors / self._unit, _NEGLIGIBLE_FACTOR)
        self._divisors = np.sqrt(factors) if kind == "ridge" else factors
        rows, self._y, self._weights, self._baseline, divisor = referee.rows(regression)
        self._columns = design.scaled(design.dataset.X)[rows][:, self._used] / self._divisors
        self._unit /= divisor
        self._steps = steps
        tall = design.n >= len(self._used)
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
        scaled = np.zeros(self._design.width)
        scaled[self._used] = self.estimator.coef_.ravel() / self._divisors
        return Coefficients(scaled, self._baseline + float(np.ravel(self.estimator.intercept_)[0]))

    def _start_from_zero(self) -> None:
        from sklearn.base import is_classifier

        if is_classifier(self.estimator):
            self._advance(0)
        else:  # it refuses to take no steps
            self.estimator.coef_, self.estimator.intercept_ = np.zeros(len(self._used)), 0.0

    def _advance(self, steps: int) -> bool:
        """With an L1 term, scikit-learn raises its warning when rounding error defeats the line search."""
        from sklearn.exceptions import ConvergenceWarning

        try:
            self.estimator.set_params(max_iter=steps).fit(self._columns, self._y, self._weights)
        except ConvergenceWarning:
            return False
        return True
