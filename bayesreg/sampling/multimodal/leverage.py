"""Local optima under heavy-tailed noise, where rows that are far out in X either steer the fit or do not.

The search starts from the central rows and from small random subsets (Rousseeuw and Van Driessen 2006). From
each optimum it then tries the opposite view of every group of far rows.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats, Mask
from bayesreg.design.least_squares import panels
from bayesreg.model import Regression
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.priors.hyperpriors import Hyperprior

_MOST_FITS = 6
_SUBSETS = 12
_MOST_DESCENTS, _MOST_STEPS = 100, 40
_MOST_GROUPS = 20
_FAR = 4.0  # in units of a column's 80% quantile of absolute deviations, which is 1.3 sds of a Normal
_HIGH_LEVERAGE = 0.3
_SAME, _DIFFERENT = 1.5, 6.0  # bounds on the largest ratio of a row's precision in two fits


class RobustFit(NamedTuple):
    coefficients: Floats  # of `regression.columns`
    linear: Floats
    sigma: float
    trust: Floats  # each row's expected latent weight, which is near 0 for an outlier
    height: float  # the log posterior under a weak prior


def robust_fits(regression: Regression, normal: NormalApproximation) -> list[RobustFit]:
    """The highest optima, under a prior at least as wide as `normal`. None if the rows are too few."""
    count, n = regression.columns.shape
    if n < 2 * count or regression.design.is_sparse:
        return []
    search, rng = _Search(regression, normal), np.random.default_rng(0)
    deviations = _deviations(regression)
    centrality = np.argsort(np.argsort(np.sum(deviations**2, axis=0)))
    search.descend(np.ones(n))
    for share in (0.9, 0.75, 0.55):
        search.descend(1.0 * (centrality < share * n))
    for _ in range(_SUBSETS if n >= 4 * count else 0):
        search.descend(search.concentrate(1.0 * (rng.permutation(n) <= count)))

    groups, expanded = _far_groups(deviations), set[int]()
    while search.descents < _MOST_DESCENTS:
        if not (waiting := [fit for fit in search.best() if id(fit) not in expanded]):
            break
        fit = waiting[0]
        expanded.add(id(fit))
        for group in groups + search.influential_rows(fit):
            search.descend(np.where(group, float(np.median(fit.trust[group]) < 0.3), fit.trust))
    return search.best()


def differs_from(regression: Regression, fit: RobustFit, normal: NormalApproximation) -> bool:
    """Whether the two disagree on which rows are outliers, or on the size of the noise."""
    coefficients = normal.coefficients
    return _contrast(fit, _Search(regression, normal).at(coefficients, normal.sigma)) > _DIFFERENT


def central_rows(regression: Regression) -> Mask:
    """At least three quarters of the rows: all but those that are very far out in some column."""
    distance = np.abs(_deviations(regression)).max(axis=0)
    return distance <= max(5 * _FAR, np.quantile(distance, 0.75))


class _Search:
    """Reweighted least squares from many starts, under a prior that widens to suit each coefficient."""

    def __init__(self, regression: Regression, normal: NormalApproximation) -> None:
        self.regression, self.family = regression, regression.family
        self.columns, self.weights = regression.columns, regression.row_weights
        self.y = regression.y
        self.variance = np.append(np.full(regression.flats, np.inf), (normal.spread * normal.unit_sd) ** 2)
        self.negligible = 1e-12 * self.columns**2 @ self.weights  # a penalty that only keeps systems solvable
        self.least_sigma = 1e-6 * normal.sigma
        self.found: list[RobustFit] = []
        self.descents = 0

    def best(self) -> list[RobustFit]:
        return sorted(self.found, key=lambda fit: -fit.height)[:_MOST_FITS]

    def descend(self, trust: Floats) -> None:
        """Go from the least squares with these weights to an optimum, and keep it if it is new."""
        self.descents += 1
        coefficients = self._solve(trust)
        typical = np.median(np.sqrt(self._squares(coefficients @ self.columns)))
        fit = self.at(coefficients, 1.5 * float(typical))
        dof = len(self.y) - len(self.columns)
        for _ in range(_MOST_STEPS):
            coefficients = self._solve(fit.trust, fit.sigma**2 / (self.variance + fit.coefficients**2))
            sigma = math.sqrt(fit.trust @ self._squares(coefficients @ self.columns) / dof)
            previous, fit = fit, self.at(coefficients, sigma)
            if any(_contrast(fit, known) < _SAME for known in self.found):
                return
            if _contrast(fit, previous) < 1.01:
                break
        if all(_contrast(fit, known) > _DIFFERENT for known in self.found):
            self.found.append(fit)

    def concentrate(self, trust: Floats) -> Floats:
        """Twice, keep the half of the rows that the fit suits best."""
        for _ in range(2):
            squares = self._squares(self._solve(trust) @ self.columns)
            trust = np.where(squares <= np.quantile(squares, 0.55), 1.0, 0.0)
        return trust

    def influential_rows(self, fit: RobustFit) -> list[Mask]:
        """Single rows that steer this fit, or would if they were trusted."""
        solved = np.linalg.solve(self._gram(fit.trust), self.columns)
        leverage = self.weights * np.einsum("ji,ji->i", self.columns, solved)
        limit = max(_HIGH_LEVERAGE, 3 * len(self.columns) / len(self.y))
        rows = np.argsort(-leverage)[: _MOST_GROUPS // 2]
        return [np.arange(len(self.y)) == row for row in rows if leverage[row] > limit]

    def at(self, coefficients: Floats, sigma: float) -> RobustFit:
        given = self.regression.sigma
        sigma = max(sigma, self.least_sigma) if isinstance(given, Hyperprior) else given
        linear = coefficients @ self.columns
        trust = self.family.working(self.y, linear, sigma, self.weights)[0] / self.weights
        height = np.sum(self.regression.log_likelihood(linear, sigma))
        height -= np.sum(np.log1p(coefficients**2 / self.variance))
        return RobustFit(coefficients, linear, sigma, trust, float(height))

    def _squares(self, linear: Floats) -> Floats:
        return self.weights * (self.y - linear) ** 2

    def _gram(self, trust: Floats) -> Floats:
        weighted = self.columns * np.sqrt(self.weights * trust)
        return weighted @ weighted.T + np.diag(self.negligible)

    def _solve(self, trust: Floats, penalty: Floats | None = None) -> Floats:
        gram = self._gram(trust) if penalty is None else self._gram(trust) + np.diag(penalty)
        return np.linalg.solve(gram, self.columns @ (self.weights * trust * self.y))


def _contrast(one: RobustFit, other: RobustFit) -> float:
    ratio = one.trust / other.trust * (other.sigma / one.sigma) ** 2
    return float(max(ratio.max(), 1 / ratio.min()))


def robust_units(columns: Floats) -> Floats:
    """For each column, a typical distance from its median that a few far rows do not change."""
    return np.concatenate([np.zeros(0), *(_units_of_panel(columns[panel]) for panel in panels(columns.T))])


def _units_of_panel(columns: Floats) -> Floats:
    distances = np.abs(columns - np.median(columns, axis=1, keepdims=True))
    units = np.quantile(distances, 0.8, axis=1)
    for j in np.flatnonzero(units == 0):  # mostly one value: the others give the unit
        others = distances[j, distances[j] != 0]
        units[j] = np.median(others) if len(others) else 1.0
    return units


def _deviations(regression: Regression) -> Floats:
    columns = regression.columns
    return (columns - np.median(columns, axis=1, keepdims=True)) / robust_units(columns)[:, None]


def _far_groups(deviations: Floats) -> list[Mask]:
    """The rows that are far out on one side of one column, the farthest groups first."""
    sides = np.vstack([deviations, -deviations])
    reach = sides.max(axis=1)
    groups = (
        sides[j] > max(_FAR, reach[j] / 10) for j in np.argsort(-reach)[:_MOST_GROUPS] if reach[j] > _FAR
    )
    return list({group.tobytes(): group for group in groups}.values())
