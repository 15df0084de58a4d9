"""A fold's path under an L1 penalty, when factoring its design would cost more than the path itself."""

from __future__ import annotations

import math

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from bayesreg._util.types import Floats, Indices
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.active_set import ActiveSet
from bayesreg.estimates.mode.columns import ProjectedColumns
from bayesreg.estimates.tuning.paths import GlmPath, LinearPath, Path
from bayesreg.estimates.whitening import unwhitened, whitened
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty, Kind, Penalty

_LARGE = 300  # rows, and as many penalised columns
_PATIENCE = 10  # steps, which are a factor of about 3 in l1
_NEAR = 0.9  # a column whose gradient is this share of its l1 joins early, which saves passes over the rows
_MOST_SWEEPS = 1000  # of coordinate descent; past this, the exact solver is the quicker


def path_of(regression: Regression, kind: Kind) -> Path:
    if not regression.family.is_least_squares:
        return GlmPath(regression, kind)
    if regression.has_clusters:
        return ClusteredPath(regression, kind)
    if not regression.groups.are_single:
        return LinearPath(regression, kind)
    kind = "lasso" if kind == "group-lasso" else kind
    if _is_large(regression, kind) and _is_wide(regression):
        return WidePath(regression, kind)
    if _is_large(regression, kind) and kind == "lasso":
        return TallLassoPath(regression, kind)
    return LinearPath(regression, kind)


def patience(regression: Regression, kind: Kind) -> float:
    """How many steps past the least held-out loss a search must go.

    The weakest penalties on a large and wide table only interpolate its rows, and take most of the time.
    """
    return _PATIENCE if _is_large(regression, kind) and _is_wide(regression) else math.inf


def _is_large(regression: Regression, kind: Kind) -> bool:
    shorter_side = min(regression.design.dof, len(regression.factors))
    return regression.family.is_least_squares and kind != "ridge" and shorter_side >= _LARGE


def _is_wide(regression: Regression) -> bool:
    return len(regression.factors) >= regression.design.dof


class ClusteredPath:
    """Whichever path suits the whitened rows."""

    steps_per_decade = LinearPath.steps_per_decade

    def __init__(self, regression: Regression, kind: Kind) -> None:
        self._regression, self._path = regression, path_of(whitened(regression), kind)

    def fit(self, penalty: Penalty) -> Coefficients:
        return unwhitened(self._regression, self._path.fit(penalty))

    def is_saturated(self, loss_per_row: float) -> bool:
        return self._path.is_saturated(loss_per_row)


class WidePath:
    """The exact solver on a working set of columns, which any that violates the KKT conditions joins."""

    steps_per_decade = LinearPath.steps_per_decade

    def __init__(self, regression: Regression, kind: Kind) -> None:
        self._problem, self._factors = ProjectedColumns(regression.design), regression.factors
        self._groups = regression.groups
        self._dof, self._residual = regression.design.dof, self._problem.y
        self._y_length = float(linalg.norm(self._problem.y)) or 1.0
        self._gradient = self._problem.products(self._residual)
        self._working: Indices = np.zeros(0, dtype=np.intp)
        self._method = ActiveSet(np.zeros((regression.design.n, 0)), self._problem.y / self._y_length)

    def fit(self, penalty: Penalty) -> Coefficients:
        by_column, b = ColumnPenalty.of(penalty, self._factors, self._groups), np.zeros(len(self._factors))
        l1, l2, lengths = by_column.l1, by_column.l2, self._problem.lengths
        while True:
            if len(new := self._outside(_NEAR * l1)):
                self._method.extend(self._problem.take(new))
                self._working = np.append(self._working, new)
            if len(working := self._working):
                x = self._method.solve((l1 / self._y_length / lengths)[working], (l2 / lengths**2)[working])
                b[working] = x * self._y_length / lengths[working]
                self._residual = self._problem.y - self._method.A @ x * self._y_length
                self._gradient = self._problem.products(self._residual)
            if len(self._outside(l1)) == 0:
                return self._problem.coefficients(b)

    def is_saturated(self, loss_per_row: float) -> bool:
        return bool(self._residual @ self._residual <= 1e-3 * self._dof * loss_per_row)

    def _outside(self, threshold: Floats) -> Indices:
        return np.setdiff1d(np.flatnonzero(np.abs(self._gradient) > threshold), self._working)


class TallLassoPath:
    """scikit-learn's coordinate descent on the cross-products, and `LinearPath` once that is too slow."""

    steps_per_decade = LinearPath.steps_per_decade

    def __init__(self, regression: Regression, kind: Kind) -> None:
        self._regression, self._problem = regression, ProjectedColumns(regression.design)
        # Each column is divided by its penalty factor, so that one l1 serves them all.
        columns = self._problem.take(np.arange(len(regression.factors)))
        gram, cross_y = np.ascontiguousarray(columns.T @ columns), self._problem.y @ columns
        self._best_gain, self._rank = _least_squares_gain(gram, cross_y)
        lengths = self._problem.lengths / regression.factors
        self._gram, self._cross_y = gram * lengths * lengths[:, None], cross_y * lengths
        self._x = np.zeros(len(lengths))
        self._fallback: LinearPath | None = None

    def fit(self, penalty: Penalty) -> Coefficients:
        if self._fallback is None and self._descend(penalty.l1):
            return self._problem.coefficients(self._x / self._regression.factors)
        self._fallback = self._fallback or LinearPath(self._regression, "lasso")
        return self._fallback.fit(penalty)

    def is_saturated(self, loss_per_row: float) -> bool:
        if self._fallback:
            return self._fallback.is_saturated(loss_per_row)
        gain = self._x @ (2 * self._cross_y - self._gram @ self._x)
        return bool(self._best_gain - gain <= 1e-3 * self._rank * loss_per_row)

    def _descend(self, l1: float) -> bool:
        """Whether it converged."""
        from sklearn import config_context
        from sklearn.linear_model import lasso_path

        y, depth = self._problem.y, l1 / (np.abs(self._cross_y).max() or l1)
        with config_context(skip_parameter_validation=True):
            _, path, _, sweeps = lasso_path(
                np.broadcast_to(0.0, (len(y), len(self._x))),  # only its shape is read
                y,
                precompute=self._gram,
                Xy=self._cross_y,
                alphas=[l1 / len(y)],
                coef_init=self._x,
                check_input=False,
                return_n_iter=True,
                tol=min(1e-8, 1e-6 * depth),  # a weak penalty leaves a small gap
                max_iter=_MOST_SWEEPS,
            )
        self._x = path[:, 0]
        return bool(sweeps[0] < _MOST_SWEEPS)


def _least_squares_gain(gram: Floats, cross_y: Floats) -> tuple[float, int]:
    """How far columns of at most unit length can lower the RSS, and their rank."""
    factor, pivots, rank, _ = lapack.dpstrf(gram)
    inside = linalg.solve_triangular(factor[:rank, :rank], cross_y[pivots[:rank] - 1], trans="T")
    return float(inside @ inside), int(rank)
