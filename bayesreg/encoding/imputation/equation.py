"""Candidates for a column's missing values, from a Bayesian regression on other columns."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

from bayesreg._util.types import Floats, Indices, Mask

_RIDGE = 0.01  # in rows. It bounds the slope of a column that hardly varies where the target is observed.
_MOST_DIRECTIONS = 4  # of several targets' fitted values, along which donors are matched
_LARGEST_POOL = 100_000  # to which frequencies repeat the donors


class Draw(NamedTuple):
    """A regression, with its parameters drawn from their posterior. `means` is by row and target."""

    means: Floats
    sds: Floats
    is_used: Mask
    counts: Floats  # of the rows that it was fitted to

    @classmethod
    def of(
        cls,
        regressors: Floats,
        targets: Floats,
        is_used: Mask,
        frequencies: Floats,
        clusters: Indices,
        rng: np.random.Generator,
    ) -> Draw:
        """`regressors` has every row, and columns of unit length. `targets` has those that are used.

        `clusters` is by clustering and row. A row's cluster adds its regressors' means, and a random effect.
        """
        counts, rows = frequencies[is_used], len(regressors)
        of_clusters = [_means(regressors, each, each.max() + 1)[each] for each in clusters]
        columns = np.hstack([np.ones((rows, 1)), np.sqrt(rows) * np.hstack([regressors, *of_clusters])])
        known = columns[is_used]
        ridge = _RIDGE * np.diag(np.arange(columns.shape[1]) > 0)
        upper = linalg.cholesky((known.T * counts) @ known + ridge, check_finite=False)
        slopes = linalg.cho_solve((upper, False), (known.T * counts) @ targets, check_finite=False)

        def draw_sds(means: Floats) -> Floats:
            squares = counts @ (targets - means) ** 2
            return np.sqrt(squares / rng.chisquare(max(counts.sum() - len(upper), 2), len(squares)))

        sds = draw_sds(known @ slopes)
        errors = linalg.solve_triangular(upper, rng.standard_normal(slopes.shape), check_finite=False)
        means = columns @ (slopes + sds * errors)
        for each in clusters:
            effects = _draw_effects(targets - means[is_used], each[is_used], each.max() + 1, rng)
            means += effects[each]
            sds = draw_sds(means[is_used])
        return cls(means, sds, is_used, counts)

    def with_noise(self, gaps: Indices, count: int, rng: np.random.Generator) -> Floats:
        """By gap, Normal values of the one target."""
        return self.means[gaps] + self.sds * rng.standard_normal((len(gaps), count))

    def donors(self, gaps: Indices, count: int, rng: np.random.Generator) -> Indices:
        """By gap, the rows of the nearest means: predictive mean matching (Little 1988).

        They are from a bootstrap sample, since their own distribution is uncertain too.
        """
        from scipy.spatial import KDTree

        observed, counts = np.flatnonzero(self.is_used), self.counts
        size = int(np.clip(counts.sum(), len(observed), max(len(observed), _LARGEST_POOL)))
        pool = np.repeat(observed, rng.multinomial(size, counts / counts.sum()))
        means = self.means - self.means.mean(axis=0)
        means = means @ np.linalg.eigh(means.T @ means)[1][:, -_MOST_DIRECTIONS:]
        # Discrete regressors give many rows one mean, and their gaps must not all get the same few donors.
        jitter = 1e-6 * (np.abs(means).max() or 1.0)
        offered, wanted = (each + jitter * rng.random(each.shape) for each in (means[pool], means[gaps]))
        return pool[KDTree(offered).query(wanted, k=range(1, min(count, size) + 1))[1]]


def _means(table: Floats, clusters: Indices, count: int) -> Floats:
    """By cluster. One with no rows has 0."""
    sums = np.array([np.bincount(clusters, column, count) for column in table.T]).reshape(-1, count).T
    return sums / np.maximum(np.bincount(clusters, minlength=count), 1)[:, None]


def _draw_effects(residuals: Floats, clusters: Indices, count: int, rng: np.random.Generator) -> Floats:
    """At the variances of a one-way analysis. A value that a whole cluster shares is then drawn once."""
    sizes, means = np.bincount(clusters, minlength=count)[:, None], _means(residuals, clusters, count)
    rows, seen = len(residuals), np.count_nonzero(sizes)
    if rows == seen:
        return np.zeros_like(means)
    within = np.sum((residuals - means[clusters]) ** 2, axis=0) / (rows - seen)
    between = np.maximum(np.sum(sizes * means**2, axis=0) - seen * within, 0.0) / rows
    shares = sizes * between / np.maximum(sizes * between + within, np.finfo(float).tiny)
    return shares * means + np.sqrt(between * (1 - shares)) * rng.standard_normal(means.shape)
