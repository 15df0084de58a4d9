"""Weighted least squares with the cluster effects integrated out, at any scales of the clusterings."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.design.moments import compress
from bayesreg.model.clusters import Clusters
from bayesreg.model.kernel_rows import ClusterCells, KernelRows


class IntegratedRows:
    """The rows are summarised once, so that each trial of the scales costs as much as there are cells.

    One clustering needs no factorisation. Several do, unless they have more than `most_factored` effects
    outside the largest: then `log_determinant` is only an upper bound.
    """

    def __init__(
        self, clusters: Clusters, columns: Floats, y: Floats, weights: Floats, most_factored: float = np.inf
    ) -> None:
        rows = KernelRows(columns, y, weights, clusters).summarized(ClusterCells.of(clusters))
        count, table = rows.clusters.places.shape[1], np.vstack([rows.columns, rows.y]).T
        self._cells, self._weights = rows.clusters, rows.weights[:count]
        self._means, self._within = table[:count], table[count:]
        self._totals = self._cells.totals(self._weights)
        self._is_factored = len(clusters.places) > 1 and clusters.count_beside_largest <= most_factored
        if self._is_factored:
            self._products = self._cells.products(self._weights).tocsc()
            self._sums = self._cells.weighted_sums(self._means, self._weights)
            self._factor = lru_cache(1)(self._factorize)

    def root(self, scales: Floats) -> Floats:
        """Rows whose plain least squares is that of the columns and then y, with the effects profiled out."""
        if self._is_factored:
            effects = self._factor(*scales).solve(self._sums)
            between = self._cells.residuals(self._means, self._weights, scales, effects)
        else:
            between = self._cells.whitened(self._means, self._weights, scales)
        return compress(np.vstack([between, self._within]))

    def log_determinant(self, scales: Floats) -> float:
        """Of I + S·C'WC·S, for the indicators C, the weights W and the diagonal S of the effects' scales."""
        variances = self._cells.by_effect(scales) ** 2
        if self._is_factored:
            return float(np.sum(np.log(np.abs(self._factor(*scales).U.diagonal()) * variances)))
        return float(np.sum(np.log1p(variances * self._totals)))

    def draw_effects(self, rng: np.random.Generator, stacked: Floats, sigma: float, scales: Floats) -> Floats:
        """Given these coefficients: a prior draw, corrected by what it and fresh noise leave of y."""
        cells, weights = self._cells, self._weights
        effects = sigma * cells.by_effect(scales) * rng.standard_normal(cells.count)
        noise = sigma * rng.standard_normal(len(weights)) / np.sqrt(weights)
        residual = self._means @ np.append(-stacked, 1.0) - cells.of_rows(effects) - noise
        if self._is_factored:
            return effects + self._factor(*scales).solve(cells.sums(weights * residual))
        return effects + cells.fitted(residual, weights, scales)

    def _factorize(self, *scales: float) -> Any:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        system = self._products + diags_array(self._cells.by_effect(scales) ** -2.0, format="csc")
        return splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.0)
