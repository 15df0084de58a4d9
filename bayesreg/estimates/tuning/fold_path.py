"""A fold's fits at one penalty after another, each from the last, as in glmnet (Friedman et al. 2010).

Only a *working set* of columns is solved for. Any other column that violates the KKT conditions joins it, and
the fit is made again. Least squares takes one step, and any other likelihood takes Newton's.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.groups import Groups
from bayesreg.errors import BayesregError
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.columns import column_products, training_predictor, unweighted_rows
from bayesreg.estimates.mode.irls import descend, intercept_only
from bayesreg.estimates.mode.kkt import score
from bayesreg.estimates.tuning.subproblem import Subproblem
from bayesreg.estimates.whitening import unwhitened, whitened
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty, Kind, Penalty

_SMALLEST_SET = 64  # groups. It doubles whenever it must grow, so it is seldom factored.
_LARGE = 300  # rows, and as many penalised columns
_VERY_TALL = 10  # rows for each column
_PATIENCE = 10  # steps, which are a factor of about 3 in l1
_LAST_STEP = 1e-3  # of Newton's, in the linear predictor. It leaves an error of about its square.
_SATURATED = 2e-3  # of the log-likelihood that the intercept alone leaves to gain, or for each row if less


def steps_per_decade(regression: Regression) -> int:
    """How finely a search can afford to go."""
    return 20 if regression.family.is_least_squares else 10


def patience(regression: Regression, kind: Kind) -> float:
    """How many steps past the least held-out loss a search must go.

    The weakest penalties on a large and wide table only interpolate its rows, and take most of the time.
    """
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
        self._is_working: Mask = np.full(count, is_cheap or kind == "ridge")
        self._subproblem: Subproblem | None = None  # of least squares, until the working set changes
        self._gradient: Floats | None = None  # at `_found`

    def fit(self, penalty: Penalty) -> Coefficients:
        regression, self._penalty = self._regression, penalty
        by_column = ColumnPenalty.of(penalty, regression.factors, regression.groups)
        self._admit_violators(by_column)
        while True:
            if regression.family.is_least_squares:
                self._found = self._least_squares(by_column)
            else:
                step = partial(self._newton_step, by_column)
                self._found = descend(regression, by_column, 1.0, self._found, _LAST_STEP, step).coefficients
            self._gradient = None
            if not self._admit_violators(by_column):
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

    @property
    def _working(self) -> Indices:
        return np.flatnonzero(self._is_working)

    def _admit_violators(self, penalty: ColumnPenalty) -> bool:
        """And the columns nearest to being so. Returns whether there were any."""
        if self._is_working.all():
            return False
        design, groups = self._regression.design, penalty.groups
        if self._gradient is None:
            self._gradient = column_products(design, score(self._regression, 1.0, self._found))[
                design.penalized
            ]
        pressure = np.where(self._is_working, 0.0, groups.magnitudes(self._gradient) / penalty.l1)
        if pressure.max() <= 1 and self._is_working.any():
            return False
        count = max(_SMALLEST_SET, np.count_nonzero(self._is_working[groups.firsts]))
        self._is_working |= pressure >= min(1.0, np.sort(pressure[groups.firsts])[-count:][0])
        self._subproblem = None
        return True

    def _among_working(self, penalty: ColumnPenalty) -> ColumnPenalty:
        working = self._working
        return ColumnPenalty(
            penalty.l1[working], penalty.l2[working], Groups.of(penalty.groups.index[working])
        )

    @cached_property
    def _whitened(self) -> Regression:
        return whitened(self._regression)

    def _least_squares(self, penalty: ColumnPenalty) -> Coefficients:
        design, working, b = self._whitened.design, self._working, self._b
        if self._subproblem is None:
            rows = unweighted_rows(design, np.append(design.unpenalized, design.penalized[working]))
            self._subproblem = Subproblem(
                *rows, len(design.unpenalized), is_reused=True, is_complete=len(working) == len(b)
            )
        flat, b[working] = self._subproblem.solve(self._among_working(penalty), b[working])
        return unwhitened(self._regression, Coefficients(design.assemble(b, flat), design.y_center))

    def _newton_step(self, penalty: ColumnPenalty, linear: Floats, start: Floats) -> Floats:
        regression, working, b = self._regression, self._working, np.zeros(len(start))
        table = regression.working_rows(
            linear, 1.0, np.append(np.arange(regression.flats), regression.flats + working)
        )
        subproblem = Subproblem(
            table[:, :-1], table[:, -1], regression.flats, is_reused=False, is_complete=len(working) == len(b)
        )
        flat, b[working] = subproblem.solve(self._among_working(penalty), start[working])
        return np.append(flat, b)

    @cached_property
    def _null_and_saturated(self) -> tuple[float, float]:
        """The log-likelihood of the intercept alone, and the most that any predictor could give."""
        regression = self._regression
        null, saturated = regression.null_linear(), regression.family.link(regression.y)
        return regression.log_likelihood(null, 1.0).sum(), regression.log_likelihood(saturated, 1.0).sum()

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
