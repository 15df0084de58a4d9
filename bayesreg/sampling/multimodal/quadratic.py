"""The likelihood's quadratic approximation in one basin, and the true likelihood's ratio to it."""

from __future__ import annotations

import math

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.state import SIGMA, Position
from bayesreg.sampling.multimodal.integrated import IntegratedRows

_CANDIDATES = 16  # for each cluster's effect


class Quadratic:
    """exp(−Σ weights·(y − linear)²/2σ²), from the working values at a typical point.

    Under it and Normal priors, the coefficients and the cluster effects can be integrated out, and drawn.
    """

    def __init__(self, regression: Regression, typical: Position) -> None:
        self.regression, held = regression, _held_at(regression, typical.nuisances)
        if regression.is_least_squares:
            self._reduced = regression.design.reduced
            return
        linear, sigma = _linear(regression, typical), math.exp(typical.logs[SIGMA])
        self._weights, self._y = held.working(linear, sigma)
        if regression.has_clusters:
            self._rows = IntegratedRows(regression.clusters, regression.columns, self._y, self._weights)
        else:
            self._reduced = held.linearized(linear, sigma)

    def reduced(self, nuisances: Floats) -> ReducedProblem:
        """The least squares in b at these logs of the scales, with any effects integrated out."""
        if not self.regression.has_clusters:
            return self._reduced
        return self.regression.reduced_from(self._rows.root(self._scales(nuisances)))

    def completed(self, rng: np.random.Generator, point: Position, reduced: ReducedProblem) -> Position:
        """With a draw of the flat coefficients and the effects, given the rest."""
        regression, sigma = self.regression, math.exp(point.logs[SIGMA])
        if regression.is_least_squares:
            return point
        point = point._replace(flat=reduced.flat(point.b, sigma * rng.standard_normal(regression.flats)))
        if not regression.has_clusters:
            return point
        stacked, scales = np.append(point.flat, point.b), self._scales(point.nuisances)
        return point._replace(effects=self._rows.draw_effects(rng, stacked, sigma, scales))

    def log_volume(self, point: Position, reduced: ReducedProblem) -> float:
        """What integrating out the flat coefficients and the effects leaves, beside `reduced`."""
        volume = self.regression.flats * point.logs[SIGMA]
        volume -= np.sum(np.log(np.abs(np.diag(reduced.flat_system))))
        if self.regression.has_clusters:
            volume -= self._rows.log_determinant(self._scales(point.nuisances)) / 2
        return float(volume)

    def corrected(self, rng: np.random.Generator, point: Position) -> tuple[Position, float]:
        """The log of the true likelihood over this one, and the point with its effects drawn to suit it.

        Over many clusters, small errors in each would add up to useless weights. So each effect of the
        largest clustering gets rivals from its Normal conditional. Their mean ratio integrates it out, and
        one of them is kept in proportion to its ratio. That is importance sampling on a larger space.
        """
        regression, sigma = self.regression, math.exp(point.logs[SIGMA])
        if regression.family.is_least_squares:
            return point, -regression.design.n * math.log(sigma)
        linear = _linear(regression, point)
        if not regression.has_clusters or regression.family.is_partial:
            return point, float(self._log_ratios(point, linear[:, None]).sum())
        edges = regression.clusters.edges
        k = int(np.argmax(np.diff(edges)))
        clusters, span = regression.clusters.of_clustering(k), slice(edges[k], edges[k + 1])
        without = linear - clusters.of_rows(point.effects[span])

        variance = 1 / (math.exp(-2 * point.nuisances[k]) + clusters.totals(self._weights))
        mean = variance * clusters.sums(self._weights * (self._target - without))
        noise = sigma * rng.standard_normal((clusters.count, _CANDIDATES))
        candidates = mean[:, None] + np.sqrt(variance)[:, None] * noise
        candidates[:, 0] = point.effects[span]
        ratios = clusters.as_intercepts.sums(
            self._log_ratios(point, without[:, None] + clusters.of_rows(candidates))
        )

        effects, kept = point.effects.copy(), np.argmax(ratios + rng.gumbel(size=ratios.shape), axis=1)
        effects[span] = candidates[np.arange(clusters.count), kept]
        return point._replace(effects=effects), float(np.logaddexp.reduce(ratios, axis=1).sum())

    @property
    def _target(self) -> Floats:
        """The working response of the whole linear predictor."""
        return self._y if self.regression.offset is None else self._y + self.regression.offset

    def _log_ratios(self, point: Position, linear: Floats) -> Floats:
        """By row, for each column of `linear`."""
        regression, sigma = self.regression, math.exp(point.logs[SIGMA])
        true = _held_at(regression, point.nuisances).log_likelihood(linear.T, sigma).T
        return true + self._weights[:, None] * ((self._target[:, None] - linear) / sigma) ** 2 / 2

    def _scales(self, nuisances: Floats) -> Floats:
        return np.exp(nuisances[: len(self.regression.effect_blocks)])


def _held_at(regression: Regression, nuisances: Floats) -> Regression:
    return regression.holding(dict(zip(regression.nuisances, np.exp(nuisances), strict=True)))


def _linear(regression: Regression, point: Position) -> Floats:
    return regression.linear(np.append(point.flat, point.b), point.effects)
