"""Quick fits at one penalty after another, each from the last, for the folds of a cross-validation."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Protocol

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.columns import training_predictor
from bayesreg.estimates.mode.irls import descend, intercept_only
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.referees.glm import Glm
from bayesreg.estimates.referees.linear import response_unit
from bayesreg.estimates.referees.packages import referee_obstacle
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty, Kind, Penalty

_MOST_SWEEPS = 100  # of coordinate descent from a warm start; past this, the exact solver is the quicker
_SATURATED = (
    2e-3  # of the log-likelihood that the intercept alone leaves to gain, or for each row if that is less
)


class Path(Protocol):
    steps_per_decade: int  # how finely it can afford to search

    def __init__(self, regression: Regression, kind: Kind) -> None: ...

    def fit(self, penalty: Penalty) -> Coefficients:
        """Penalties should come from the strongest down."""

    def is_saturated(self, loss_per_row: float) -> bool:
        """Whether the last fit was so near the unpenalised one that no weaker penalty can matter."""


class LinearPath:
    """scikit-learn's coordinate descent, and the exact solver wherever that does not converge or apply.

    The exact solver alone is slower on tall data, most of all for an elastic net: each l2 needs a new factor.
    """

    steps_per_decade = 20

    def __init__(self, regression: Regression, kind: Kind) -> None:
        # The statistics are all that is needed from here on, so let the copy of the rows go.
        self._design = replace(regression.design, data=None)
        factors, reduced = regression.factors, self._design.reduced
        self._solver, self._b = Solver.of(regression, reduced), np.zeros(len(factors))
        self._descends = reduced.rank > 0 and (
            kind == "lasso" or (kind == "elastic-net" and np.ptp(factors) == 0)
        )
        self._columns = np.asfortranarray(reduced.Z / factors) if self._descends else None

    def fit(self, penalty: Penalty) -> Coefficients:
        self._b = self._descend(penalty) if self._descends else self._solver.solve(penalty)
        return Coefficients.profiled(self._design, self._b)

    def is_saturated(self, loss_per_row: float) -> bool:
        reduced = self._solver.reduced
        return bool(np.sum((reduced.y - reduced.Z @ self._b) ** 2) <= 1e-3 * reduced.rank * loss_per_row)

    def _descend(self, penalty: Penalty) -> Floats:
        from sklearn import config_context
        from sklearn.linear_model import enet_path

        reduced, factors = self._solver.reduced, self._solver.factors
        unit = response_unit(penalty, self._design.y_sd)
        l1, l2 = penalty.l1 / unit, penalty.l2 / factors[0]
        depth = penalty.l1 / (self._solver.threshold or penalty.l1)  # a weak penalty leaves a small gap
        with config_context(skip_parameter_validation=True):
            _, path, _, sweeps = enet_path(
                self._columns,
                reduced.y / unit,
                alphas=[(l1 + l2) / reduced.rank],
                l1_ratio=l1 / (l1 + l2),
                coef_init=self._b * factors / unit,
                precompute=False,
                check_input=False,
                return_n_iter=True,
                tol=min(1e-8, 1e-6 * depth),
                max_iter=_MOST_SWEEPS,
            )
        self._descends = sweeps[0] < _MOST_SWEEPS
        return path[:, 0] * unit / factors if self._descends else self._solver.solve(penalty, start=self._b)


class _ExactGlm:
    """As `Glm`, by the mode's solver, for the models that scikit-learn lacks."""

    def __init__(self, regression: Regression) -> None:
        self._regression, self._found = regression, intercept_only(regression)

    def fit(self, penalty: Penalty) -> Coefficients:
        by_column = ColumnPenalty.of(penalty, self._regression.factors, self._regression.groups)
        self._found = descend(self._regression, by_column, 1.0, self._found, tolerance=1e-4).coefficients
        return self._found


class GlmPath:
    """For a log-concave family that has no σ."""

    steps_per_decade = 10

    def __init__(self, regression: Regression, kind: Kind) -> None:
        if len(regression.factors) == 0:
            raise BayesregError("Cross-validation has a fold in which every penalised column is constant.")
        self._regression, design = regression, regression.design
        is_exact = referee_obstacle(regression, kind) or not regression.groups.are_single
        self._glm = _ExactGlm(regression) if is_exact else Glm(regression, kind, tolerance=1e-6, steps=30)
        self._lengths = design.z_sd[design.penalized] * math.sqrt(design.total_weight)
        self._null, self._best = (
            regression.log_likelihood(linear, 1.0).sum()
            for linear in (regression.null_linear(), regression.family.link(regression.y))
        )
        self._saturated = False

    def fit(self, penalty: Penalty) -> Coefficients:
        coefficients = self._glm.fit(penalty)
        linear = training_predictor(self._regression, coefficients)
        self._saturated = self._interpolates(linear) or self._is_negligible(penalty, coefficients, linear)
        return coefficients

    def is_saturated(self, loss_per_row: float) -> bool:
        return self._saturated

    def _interpolates(self, linear: Floats) -> bool:
        """Whether the log-likelihood is nearly the most that any predictor could give."""
        fitted = self._regression.log_likelihood(linear, 1.0).sum()
        return bool(
            self._best - fitted
            < _SATURATED * min(self._best - self._null, self._regression.design.total_weight)
        )

    def _is_negligible(self, penalty: Penalty, coefficients: Coefficients, linear: Floats) -> bool:
        """Its gradient beside the sampling error of the likelihood's, and its curvature beside that's."""
        regression, design, factors = self._regression, self._regression.design, self._regression.factors
        curvature = float(regression.working(linear, 1.0)[0].sum()) / design.total_weight
        gradient = factors * (penalty.l1 + penalty.l2 * np.abs(coefficients.scaled[design.penalized]))
        return bool(
            np.all(gradient < 0.01 * math.sqrt(curvature) * self._lengths)
            and np.all(penalty.l2 * factors < 0.01 * curvature * self._lengths**2)
        )
