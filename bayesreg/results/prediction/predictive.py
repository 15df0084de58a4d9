"""The predictive distribution of a few rows, worked out with no random numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, roots_hermitenorm

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.imputation.joint_normal import patterns
from bayesreg.families.gaussian import Gaussian
from bayesreg.results.posterior import Posterior
from bayesreg.results.scores.psis import log_sum_exp
from bayesreg.results.summary.quantiles import count_quantile, mixture_quantile, sorted_quantiles

_FEWEST_POINTS = 4000  # that stand for an uncertain linear predictor
_KNOTS, _POINTS = 32, 16
_MOST_NODES = 128
_ROUGH_DRAWS = 128  # which find where to look for a count's quantile
_LEAST_SD = 1e-6  # of σ
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Predictive:
    """Of complete rows in known clusters. `linear` is rows by draws, and quantiles are by probability."""

    posterior: Posterior
    linear: Floats

    @functools.cached_property
    def means(self) -> Floats:
        """Of the response, by row and draw."""
        return self.posterior.family.mean(self.linear)

    def has_mean_of(self, degree: float) -> bool:
        """Whether the clusters leave a mean to a curve that grows as this power of the linear predictor."""
        return True

    def average(self, function: Callable[[Floats], Floats]) -> Floats:
        """A function of the linear predictor, by row and draw."""
        return function(self.linear)

    def points(self) -> tuple[Floats, Indices]:
        """Equally likely values of each row's linear predictor, and the draw whose noise each goes with."""
        return self.linear, np.arange(self.posterior.count)

    def mean_quantiles(self, probs: Sequence[float]) -> Floats:
        return sorted_quantiles(np.sort(self.means, axis=1), probs)

    def observation_quantiles(self, probs: Sequence[float], precisions: Floats) -> Floats:
        """Of what is observed, which for a proportion is its number of events."""
        return self._with_noise(*self.points(), probs, precisions)

    def log_density(self, y: Floats, precisions: Floats, frequencies: Floats) -> Floats:
        """Of each row's `y`. All three are columns."""
        return log_mean_exp(self.log_likelihood(y, precisions, frequencies, points=1))

    def log_likelihood(
        self, y: Floats, precisions: Floats, frequencies: Floats, points: int = _POINTS
    ) -> Floats:
        """By row and draw. An uncertain linear predictor is integrated out over so many `points`."""
        return frequencies * self._log_density(y, self.linear, precisions)

    def _log_density(self, y: Floats, linear: Floats, precisions: Floats) -> Floats:
        return self.posterior.family_at().log_density(y, linear, self.posterior.sigma, precisions)

    def _with_noise(
        self, linear: Floats, draws: Indices, probs: Sequence[float], precisions: Floats
    ) -> Floats:
        """Each column of `linear` takes the noise of its entry in `draws`."""
        posterior, family = self.posterior, self.posterior.family_at(draws)
        if not family.response.is_discrete:
            sigma = posterior.sigma[draws]
            return np.array([mixture_quantile(family, linear, sigma, precisions, prob) for prob in probs])
        few = slice(None, None, max(1, len(draws) // _ROUGH_DRAWS))
        rough = posterior.family_at(draws[few])
        middle = family.mean(np.median(linear[:, few], axis=1)) * precisions[:, 0]
        starts = (count_quantile(rough, linear[:, few], precisions, prob, middle) for prob in probs)
        return np.array(
            [
                count_quantile(family, linear, precisions, prob, start)
                for prob, start in zip(probs, starts, strict=True)
            ]
        )


@dataclass(frozen=True, eq=False)
class UncertainPredictive(Predictive):
    """Of rows whose linear predictor lacks a Normal effect, of new clusters or gaps, with an `sd` by draw."""

    sd: Floats
    fewest_clusters: int | None = None  # from which any part of `sd` was learned

    def has_mean_of(self, degree: float) -> bool:
        """Learned from J clusters, the sd has moments below the Jth, and an average needs twice its own.

        So an exponential never has one. Its mean has the factor exp(sd²/2), which outgrows the default priors
        too. One cluster is allowed for a fold to have left out.
        """
        return degree <= 1 or self.fewest_clusters is None or 2 * degree < self.fewest_clusters - 1

    @functools.cached_property
    def means(self) -> Floats:
        family = self.posterior.family
        return family.mean(self.linear) if family.is_additive else self.average(family.mean)

    def average(self, function: Callable[[Floats], Floats]) -> Floats:
        """Over the effect, by Gauss–Hermite quadrature."""
        nodes, shares = _hermite(int(min(16 + 6 * self.sd.max() ** 2, _MOST_NODES)))
        total = np.zeros_like(self.linear)
        for node, share in zip(nodes, shares, strict=True):
            total += share * function(self.linear + node * self.sd)
        return total

    def mean_quantiles(self, probs: Sequence[float]) -> Floats:
        """A link keeps the order, so these are those of the linear predictor, taken through it."""
        ones = np.ones((len(self.linear), 1))
        ends = [mixture_quantile(Gaussian(), self.linear, self.sd, ones, prob) for prob in probs]
        return self.posterior.family.mean(np.array(ends))

    def observation_quantiles(self, probs: Sequence[float], precisions: Floats) -> Floats:
        family, sigma = self.posterior.family, self.posterior.sigma
        if not family.is_least_squares:
            return self._with_noise(*self.points(), probs, precisions)
        precisions = self._with_effect(precisions)
        return np.array([mixture_quantile(family, self.linear, sigma, precisions, prob) for prob in probs])

    def log_likelihood(
        self, y: Floats, precisions: Floats, frequencies: Floats, points: int = _POINTS
    ) -> Floats:
        """Other noise than Normal is integrated over the effect by importance sampling, on a lattice.

        Effects from their prior would seldom come near a y that is precise beside their sd. So each draw has
        a second point, from a Cauchy distribution about the linear predictor that y suggests.
        """
        if self.posterior.family.is_least_squares:
            return super().log_likelihood(y, self._with_effect(precisions), frequencies)
        medians = self.posterior.medians
        family = self.posterior.family_at().holding(medians)
        center, curvatures = family.peak(y, medians["sigma"], precisions, frequencies)
        width = self.posterior.sigma / np.sqrt(curvatures)
        # Each row shifts the lattice by its own last digits, so that the rows' errors do not add up.
        shift = 1e4 * self.linear[:, :1] % 1
        lattice, total = (shift + np.arange(len(self.sd)) * _GOLDEN) % 1, np.full(self.linear.shape, -np.inf)
        for step in range(points):
            uniform = ((step + lattice) / points).clip(1e-12, 1 - 1e-12)
            for at in (
                self.linear + self.sd * ndtri(uniform),
                center + width * np.tan(np.pi * (uniform - 0.5)),
            ):
                prior = -0.5 * ((at - self.linear) / self.sd) ** 2 - np.log(math.sqrt(2 * math.pi) * self.sd)
                cauchy = -np.log(np.pi * width * (1 + ((at - center) / width) ** 2))
                density = frequencies * self._log_density(y, at, precisions)
                total = np.logaddexp(total, density + prior - np.logaddexp(prior, cauchy))
        return total - math.log(points)

    def _with_effect(self, precisions: Floats) -> Floats:
        """By row and draw, those of Normal noise that includes the effect."""
        return 1 / (1 / precisions + (self.sd / self.posterior.sigma) ** 2)

    def points(self) -> tuple[Floats, Indices]:
        """Evenly spaced quantiles of each row's linear predictor, and the draw whose noise each goes with.

        Each draw first gets a Normal score, from a lattice that spreads them evenly over the sds. The values
        then keep their ranks but move to the mixture's own quantiles, which removes most of the error.
        """
        draws = np.repeat(np.argsort(self.sd, kind="stable"), -(-_FEWEST_POINTS // len(self.sd)))
        places = np.arange(len(draws))
        scores = ndtri((places + 0.5) / len(draws))
        points = self.linear[:, draws] + self.sd[draws] * scores[np.argsort(np.argsort(places * _GOLDEN % 1))]
        knot_places = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], _KNOTS)))
        for row, linear in zip(points, self.linear, strict=True):
            order = np.argsort(row)
            knots = row[order[knot_places]]
            below = ndtr((knots[:, None] - linear) / self.sd).mean(axis=1)
            row[order] = np.interp(scores, ndtri(below), knots)
        return points, draws


def alike(posterior: Posterior, linear: Floats, rows: Predictors) -> Iterator[tuple[Indices, Predictive]]:
    """Each set of rows whose gaps and new clusters leave the same uncertainty, with its distribution."""
    none = np.zeros((len(linear), 0), dtype=bool)
    is_new = none if rows.clusters is None else rows.clusters < 0
    lacks, count = np.hstack([is_new, none if rows.unknown is None else rows.unknown]), is_new.shape[1]
    if not lacks.any():
        yield np.arange(len(linear)), Predictive(posterior, linear)
        return
    if len(known := np.flatnonzero(~lacks.any(axis=1))):
        yield known, Predictive(posterior, linear[known])
    for some, lacking in patterns(lacks):
        new, gaps = lacking[lacking < count], lacking[lacking >= count] - count
        learned = [k for _, k, _ in posterior.regression.learned_effect_blocks if k in new]
        fewest = min(np.diff(posterior.regression.clusters.edges)[learned].tolist(), default=None)
        for own, sds in _uncertainties(posterior, rows.take(some), new, gaps):
            # A draw with coefficients of 0, or a slope at x = 0, would give no sd at all.
            sd = np.maximum(sds, _LEAST_SD * posterior.sigma)
            yield some[own], UncertainPredictive(posterior, linear[some[own]], sd, fewest)


def _uncertainties(
    posterior: Posterior, rows: Predictors, new: Indices, gaps: Indices
) -> Iterator[tuple[Indices, Floats]]:
    """Sets of these rows, and in each draw the sd of what their `new` clusterings and their `gaps` add."""
    every = [(np.arange(rows.height), np.zeros(posterior.count))]
    for some, of_gaps in posterior.gap_sds(rows, gaps) if len(gaps) else every:
        if not len(new):
            yield some, of_gaps
            continue
        sizes = np.abs(posterior.design.encoder.multipliers(rows.X[some])[:, new])
        distinct, kinds = np.unique(sizes, axis=0, return_inverse=True)
        for kind, size in enumerate(distinct):
            of_clusters = np.linalg.norm(posterior["cluster_sd"][:, new] * size, axis=1)
            yield some[kinds == kind], np.hypot(of_gaps, of_clusters)


def log_mean_exp(values: Floats) -> Floats:
    return log_sum_exp(values) - math.log(values.shape[1])


@functools.lru_cache(maxsize=8)
def _hermite(count: int) -> tuple[Floats, Floats]:
    nodes, weights = roots_hermitenorm(count)
    return nodes, weights / weights.sum()
