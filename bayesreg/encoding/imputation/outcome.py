"""A quick stand-in for the model itself, which says how well an imputed value suits its row's response.

It has the model's family, columns, weights, offset and clusters. Its prior is a ridge of learned strength,
from which the unpenalised columns and any few large effects are freed. Each draw is of the weighted least
squares that approximates the likelihood at the last one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from scipy import linalg

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.encoding.imputation.regressors import forward_selection, unit_columns

_ODDS = np.geomspace(1e-4, 1e8, 49)  # of the share of the response's variance that the ridge explains
_PARAMETERS = np.geomspace(1e-2, 1e3, 21)  # at which a family's own, such as a dispersion, is weighed
_FREE_SD = 10.0  # under a link, which keeps separated classes finite
_FARTHEST = 6.0  # from the linear predictor that a row's response suggests
_ROWS_FOR_EACH, _MOST_FREED = 5, 40
_SETTLING = 3  # draws, from a start at the responses


class Outcome:
    """`beta` is in the data's units. `linear` is for the X that was last given, with any offset."""

    def __init__(self, data: Dataset, unpenalized: Collection[int]) -> None:
        self._data, self._unpenalized, rows = data, list(unpenalized), len(data.y)
        family: Any = data.family  # one of `families`, which are a layer above
        self._family = family
        self._precisions, self._offset = np.ones(rows) * or_one(data.precisions), data.link_offset
        self._y, self._sigma, self._learned = data.net_y, 1.0, []
        self.suggested = self._y  # the linear predictor at which each row fits well
        if self._family.has_sigma:
            self._sigma = float(np.std(self._y) * np.sqrt(self._precisions.mean())) or 1.0
        if not self._family.is_least_squares:
            self._family = self._family.with_defaults(data.encoder)
            self._learned = [name for name, each in self._family.parameters.items() if not np.isscalar(each)]
            self._hold(dict.fromkeys(self._learned, 1.0))
            self.suggested = self._likelihood.suggested()
        self._clusters = [] if data.clusters is None else list(data.clusters.T)
        self._effects = np.zeros((rows, len(self._clusters)))  # before their multipliers
        squares = np.mean(data.encoder.multipliers(data.X) ** 2, axis=0)
        self._cluster_variances = self._sigma**2 / self._precisions.mean() / np.where(squares, squares, 1.0)
        self._freed: Indices | None = None
        self.beta, self.linear = np.zeros(data.X.shape[1]), self.suggested.copy()

    def start(self, X: Floats, rng: np.random.Generator) -> None:
        """For a new table."""
        self.linear = self.suggested.copy()
        for _ in range(_SETTLING * (not self._family.is_least_squares or bool(self._clusters))):
            self.draw(X, rng)

    def draw(self, X: Floats, rng: np.random.Generator) -> None:
        weights, y = self._working()
        multipliers = self._data.encoder.multipliers(X)
        center, units = X.mean(axis=0), unit_columns(X) * np.sqrt(len(X))
        sds = np.vecdot(units.T, (X - center).T) / len(X)
        root = np.sqrt(weights)
        rest = y - np.vecdot(self._effects, multipliers)
        if self._freed is None:
            self._freed = self._large_effects(units, rest, root)
        shrunk = np.setdiff1d(np.flatnonzero(sds > 0), self._freed)
        free = root[:, None] * np.column_stack([np.ones(len(X)), units[:, self._freed]])
        weak = np.eye(free.shape[1]) * (1e-6 * root.mean() if self._family.has_sigma else 1 / _FREE_SD)
        basis, upper = linalg.qr(np.vstack([free, weak]), mode="economic", check_finite=False)
        level = float(np.average(rest, weights=weights))
        table = np.pad(
            root[:, None] * np.column_stack([units[:, shrunk], rest - level]), [(0, len(weak)), (0, 0)]
        )
        along = basis.T @ table
        table -= basis @ along
        b, self._sigma = _ridge_draw(
            table[:, :-1], table[:, -1], len(X) - len(weak), self._family.has_sigma, rng
        )
        flat = linalg.solve_triangular(
            upper, along[:, -1] - along[:, :-1] @ b + self._sigma * rng.standard_normal(len(weak))
        )
        scaled = np.zeros(len(sds))
        scaled[shrunk], scaled[self._freed] = b, flat[1:]
        self.beta, fitted = scaled / np.where(sds > 0, sds, 1.0), level + flat[0] + units @ scaled
        self._draw_effects(y - fitted, weights, multipliers, rng)
        self.linear = (
            fitted + np.vecdot(self._effects, multipliers) + (0.0 if self._offset is None else self._offset)
        )
        for name in self._learned:
            at_each = self._family.holding({name: _PARAMETERS}).given(self._data)
            heights = _densities(
                at_each.of_single_rows(self.linear, self._sigma), slice(None), self.linear[:, None]
            )
            self._hold({name: _PARAMETERS[choose(heights.sum(axis=0), rng)]})
        if not self._family.is_least_squares:
            self._of_single_rows = self._likelihood.of_single_rows(self.linear, self._sigma)

    def slopes(self, rows: Indices, columns: Indices) -> Floats:
        """What these rows' clusters add to `beta`, by row and by each of these columns."""
        return self._effects[rows] @ (self._data.encoder.slope_columns[:, None] == columns)

    def log_likelihood(self, rows: Indices, changes: Floats) -> Floats:
        """Of one observation of each of these rows, at each of some changes in its linear predictor."""
        linear = self.linear[rows, None] + changes
        if not self._family.is_least_squares:
            return _densities(self._of_single_rows, rows, linear)
        with np.errstate(all="ignore"):
            return -self._precisions[rows, None] * ((self._y[rows, None] - linear) / self._sigma) ** 2 / 2

    def _hold(self, parameters: dict[str, float]) -> None:
        self._family = self._family.holding(parameters)
        self._likelihood = self._family.given(self._data)

    def _working(self) -> tuple[Floats, Floats]:
        """Each row's weight, and its response less any offset."""
        weights, y = self._precisions * or_one(self._data.frequencies), self._y
        if not self._family.is_least_squares:
            reach = np.inf if self._family.is_additive else _FARTHEST
            linear = self.linear.clip(self.suggested - reach, self.suggested + reach)
            weights, y = self._likelihood.working(linear, self._sigma)
        return weights, y if self._offset is None else y - self._offset

    def _large_effects(self, units: Floats, y: Floats, root: Floats) -> Indices:
        table = np.column_stack([units, y])
        table = unit_columns(root[:, None] * (table - np.average(table, axis=0, weights=root**2)))
        most = min(len(y) // _ROWS_FOR_EACH, len(self._unpenalized) + _MOST_FREED)
        tried = 10 * units.shape[1]  # a false choice would go unshrunk
        return forward_selection(
            table[:, :-1], table[:, -1:], rows=len(y), most=most, tried=tried, first=self._unpenalized
        )

    def _draw_effects(
        self, residuals: Floats, weights: Floats, multipliers: Floats, rng: np.random.Generator
    ) -> None:
        for k, (clusters, x) in enumerate(zip(self._clusters, multipliers.T, strict=True)):
            rest = residuals - np.vecdot(self._effects, multipliers) + self._effects[:, k] * x
            precisions = (
                np.bincount(clusters, weights * x**2) / self._sigma**2 + 1 / self._cluster_variances[k]
            )
            effects = np.bincount(clusters, weights * x * rest) / self._sigma**2 / precisions
            effects += rng.standard_normal(len(effects)) / np.sqrt(precisions)
            self._effects[:, k] = effects[clusters]
            self._cluster_variances[k] = effects @ effects / rng.chisquare(max(len(effects) - 1, 2))


@np.errstate(all="ignore")
def _densities(of_single_rows: Callable[[Any, Floats], Floats], rows: Any, linear: Floats) -> Floats:
    return np.nan_to_num(of_single_rows(rows, linear), nan=-np.inf)


def choose(log_weights: Floats, rng: np.random.Generator) -> Any:
    """A place along the last axis, at random in proportion to the weights."""
    return np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=-1)


def _ridge_draw(
    Z: Floats, y: Floats, dof: int, has_sigma: bool, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The coefficients and σ, with a uniform prior on the share that Z explains. It may be wide."""
    is_tall = len(Z) >= Z.shape[1]
    squares, vectors = np.linalg.eigh(Z.T @ Z if is_tall else Z @ Z.T)
    kept = squares > 1e-10 * squares.max(initial=1.0)
    squares, vectors, dof = squares[kept], vectors[:, kept], max(dof, 1)

    def coordinates(values: Floats) -> Floats:
        return (values @ Z) @ vectors / np.sqrt(squares) if is_tall else values @ vectors

    along, variances = coordinates(y), _ODDS * dof / (squares.sum() or 1.0)
    growth, whole = 1 + variances[:, None] * squares, max(float(y @ y), 1e-280)
    misfits = max(whole - float(along @ along), 1e-14 * whole) + np.sum(along**2 / growth, axis=1)
    heights = np.log(growth).sum(axis=1) + (dof * np.log(misfits) if has_sigma else misfits)
    k = choose(np.log(_ODDS / (1 + _ODDS) ** 2) - heights / 2, rng)
    sigma = float(np.sqrt(misfits[k] / rng.chisquare(dof))) if has_sigma else 1.0
    # A draw from the prior, moved by the posterior mean of what it fails to explain.
    prior = sigma * np.sqrt(variances[k]) * rng.standard_normal(Z.shape[1])
    left = (
        (along - coordinates(Z @ prior) - sigma * rng.standard_normal(len(along))) * variances[k] / growth[k]
    )
    return prior + (vectors @ (np.sqrt(squares) * left) if is_tall else (vectors @ left) @ Z), sigma
