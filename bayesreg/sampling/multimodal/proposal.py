"""An approximation of the posterior in one basin, which can be drawn from and evaluated exactly.

It is a product of three parts:

- The logarithms of σ, the strengths, the shapes, the clusterings' scales and any dispersion have a Student-t
  that is fitted to the basin's draws. A probability of inclusion enters by its log odds.
- Each latent precision has its conditional given typical values of the others, on a grid.
- The coefficients and effects have their Normal conditional, under the likelihood's quadratic approximation.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import linalg, special

from bayesreg._util.types import Floats
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.model import Regression
from bayesreg.priors.hyperpriors import log_density
from bayesreg.sampling.gibbs.state import SIGMA, STRENGTH, Draws, Position
from bayesreg.sampling.multimodal.precisions import precision_proposal
from bayesreg.sampling.multimodal.quadratic import Quadratic

_TAIL_DF, _INFLATION = 4, 1.3
_FARTHEST = 100.0  # from the typical logarithms: no posterior has mass there, and squares stay finite
_FARTHEST_SCALE = 8.0  # above its typical logarithm: far beyond, the effects leave only rounding error


class Proposal:
    def __init__(self, regression: Regression, draws: Draws) -> None:
        self.regression, blocks = regression, regression.blocks
        self._is_probability = np.array([each.prior.has_point_mass for each in blocks])
        parameters = [regression.sigma, *(each.strength for each in blocks), *(each.shape for each in blocks)]
        self._hyperpriors = [log_density(each) for each in (*parameters, *regression.nuisances.values())]
        self._learned = np.flatnonzero([each.learned for each in self._hyperpriors])
        logs = self._all_logs(draws)
        self._typical = np.median(logs, axis=0)
        deviations = (logs - self._typical)[:, self._learned]
        covariance = deviations.T @ deviations / len(logs) + 1e-12 * np.eye(len(self._learned))
        self._root = np.linalg.cholesky(_INFLATION * covariance)
        self._whitening = np.linalg.inv(self._root)

        self._center = self._with_logs(Draws(*(each.mean(axis=0)[None] for each in draws)).position(0))
        self._quadratic = Quadratic(regression, self._center)
        estimates, variances = self._cavities(np.median(self._sds(draws), axis=0))
        self._precisions = {
            k: precision_proposal(block, estimates[block.span], variances[block.span], self._center.shapes[k])
            for k, block in enumerate(blocks)
            if len(block.columns)
        }

    def draw(self, rng: np.random.Generator) -> tuple[Position, float]:
        """A point, and its `log_weight`."""
        step = np.zeros(len(self._typical))
        standard = rng.standard_normal(len(self._learned)) * math.sqrt(_TAIL_DF / rng.chisquare(_TAIL_DF))
        step[self._learned] = np.clip(self._root @ standard, -_FARTHEST, _FARTHEST)
        point = self._with_logs(self._center, step)
        if self._is_out_of_reach(point):
            return point, -math.inf
        spreads, precision = self._spreads(point.logs), np.empty(len(point.b))
        for k, each in self._precisions.items():
            span = self.regression.blocks[k].span
            precision[span] = each.draw(rng, spreads[span.start], point.shapes[k])
        sigma, sd = math.exp(point.logs[SIGMA]), spreads / np.sqrt(precision)
        reduced = self._quadratic.reduced(point.nuisances)
        factor = _covariance_factor(reduced, sd / sigma)

        # A prior draw, corrected by what it and fresh noise leave of y (Bhattacharya et al. 2016).
        Z, y = reduced.Z, reduced.y
        b = sd * rng.standard_normal(len(sd))
        residual = y - Z @ b - sigma * rng.standard_normal(len(y))
        b += (sd / sigma) ** 2 * (linalg.cho_solve((factor, False), residual, check_finite=False) @ Z)
        point = self._quadratic.completed(rng, point._replace(b=b, precision=precision), reduced)
        return self._weighed(rng, point, reduced, factor)

    def log_weight(self, rng: np.random.Generator, point: Position) -> float:
        """The log of the posterior's density over this one's, up to a constant that all basins share.

        With clusters it may be random, as `Quadratic.corrected` explains, which leaves the jumps exact.
        """
        if self._is_out_of_reach(point):
            return math.inf  # it could not have been proposed, so a chain that is there stays
        point = point._replace(precision=self._precision_of(point))
        reduced = self._quadratic.reduced(point.nuisances)
        factor = _covariance_factor(reduced, self._sds(point) / math.exp(point.logs[SIGMA]))
        return self._weighed(rng, point, reduced, factor)[1]

    def _weighed(
        self, rng: np.random.Generator, point: Position, reduced: ReducedProblem, factor: Floats
    ) -> tuple[Position, float]:
        if np.any(self.regression.signs * (point.b - self.regression.bounds) < 0):
            return point, -math.inf
        logs, spreads, sigma = self._all_logs(point), self._spreads(point.logs), math.exp(point.logs[SIGMA])
        weight = sum(self._hyperpriors[i].value(logs[i]) for i in self._learned)
        weight -= _log_student_t(self._whitening, (logs - self._typical)[self._learned])
        weight += math.log(2) * np.count_nonzero(self.regression.signs * point.b)  # each has half a prior
        for k, each in self._precisions.items():
            span = self.regression.blocks[k].span
            weight += each.log_weights(point.precision[span], spreads[span.start], point.shapes[k]).sum()

        # The quadratic likelihood with the coefficients integrated out, times the true one over it.
        whitened = linalg.solve_triangular(factor, reduced.y / sigma, trans="T", check_finite=False)
        weight -= (
            np.sum(np.log(np.abs(np.diag(factor)))) + (whitened @ whitened + reduced.floor / sigma**2) / 2
        )
        point, log_ratio = self._quadratic.corrected(rng, point)
        weight += self._quadratic.log_volume(point, reduced) + log_ratio
        return point, -math.inf if math.isnan(weight) else float(weight)

    def _all_logs(self, points: Draws | Position) -> Floats:
        shapes = np.log(points.shapes / (1 - self._is_probability * points.shapes))
        return np.concatenate([points.logs, shapes, points.nuisances], axis=-1)

    def _with_logs(self, point: Position, step: Floats | float = 0.0) -> Position:
        """At this step from the typical values of `_all_logs`."""
        logs, shapes, nuisances = np.split(
            self._typical + step, np.cumsum([len(point.logs), len(point.shapes)])
        )
        shapes = np.where(self._is_probability, special.expit(shapes), np.exp(shapes))
        return point._replace(logs=logs, shapes=shapes, nuisances=nuisances)

    def _is_out_of_reach(self, point: Position) -> bool:
        rises = (point.nuisances - self._center.nuisances)[: len(self.regression.effect_blocks)]
        return bool(np.any(rises > _FARTHEST_SCALE))

    def _spreads(self, logs: Floats) -> Floats:
        """Each column's, along the last axis."""
        scales = np.exp(logs).T
        return np.clip(self.regression.column_spreads(scales[SIGMA], scales[STRENGTH:]).T, 1e-150, 1e150)

    def _precision_of(self, points: Draws | Position) -> Floats:
        """Infinite at a point mass, where a chain holds a precision that the data do not see."""
        return np.where(self.regression.has_point_mass & (points.b == 0), np.inf, points.precision)

    def _sds(self, points: Draws | Position) -> Floats:
        """Each coefficient's prior sd, given its latent precision."""
        return self._spreads(points.logs) / np.sqrt(self._precision_of(points))

    def _cavities(self, sd: Floats) -> tuple[Floats, Floats]:
        """With the other coefficients integrated out, the data give each one an estimate and its variance."""
        sigma, reduced = math.exp(self._center.logs[SIGMA]), self._quadratic.reduced(self._center.nuisances)
        factor = _covariance_factor(reduced, sd / sigma)
        Z, y = (linalg.solve_triangular(factor, x, trans="T") for x in (reduced.Z, reduced.y))
        information = np.maximum(np.sum(Z**2, axis=0), 1e-200)
        return y @ Z / information, np.maximum(sigma**2 / information - sd**2, 1e-14 * sd**2)


def _covariance_factor(reduced: ReducedProblem, ratios: Floats) -> Floats:
    """R with R'R = I + Z·diag(ratios²)·Z'. QR keeps the digits that a Cholesky factor would lose."""
    return np.linalg.qr(np.vstack([(reduced.Z * ratios).T, np.eye(reduced.rank)]), mode="r")


def _log_student_t(whitening: Floats, deviation: Floats) -> float:
    """Less a constant that depends on the dimension alone."""
    square = np.sum((whitening @ deviation) ** 2)
    return np.sum(np.log(np.diag(whitening))) - (_TAIL_DF + len(deviation)) / 2 * math.log1p(
        square / _TAIL_DF
    )
