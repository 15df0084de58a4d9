"""Weighted least squares with the cluster effects integrated out, at any scales of the clusterings."""

from __future__ import annotations

import numpy as np

from bayesreg._types import Floats
from bayesreg.design.moments import compress
from bayesreg.model.cells import Cells, KernelRows
from bayesreg.model.clusters import Clusters


class IntegratedRows:
    """The rows are summarised once, so that each trial of the scales costs as much as there are cells."""

    def __init__(self, clusters: Clusters, columns: Floats, y: Floats, weights: Floats) -> None:
        rows = KernelRows(columns, y, weights, clusters.places).summarized(Cells.of(clusters))
        count, table = rows.places.shape[1], np.vstack([rows.columns, rows.y]).T
        self.cells, self.weights = Clusters(rows.places, clusters.edges), rows.weights[:count]
        self._means, self._within = table[:count], table[count:]

    def root(self, scales: Floats) -> Floats:
        """Rows whose plain least squares is that of the columns and then y, with the effects profiled out."""
        return compress(np.vstack([self.cells.whitened(self._means, self.weights, scales), self._within]))

    def draw_effects(self, rng: np.random.Generator, stacked: Floats, sigma: float, scales: Floats) -> Floats:
        """Given these coefficients: a prior draw, corrected by what it and fresh noise leave of y."""
        effects = sigma * self.cells.by_effect(scales) * rng.standard_normal(self.cells.count)
        noise = sigma * rng.standard_normal(len(self.weights)) / np.sqrt(self.weights)
        residual = self._means @ np.append(-stacked, 1.0) - self.cells.of_rows(effects) - noise
        return effects + self.cells.fitted(residual, self.weights, scales)
