"""The columns of all the blocks of effects, which are never written out: indicators, times any slope's x."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.design import Design

_MOST_STEPS = 2000


@dataclass(frozen=True, eq=False)
class Clusters:
    """The rows' clusters. The *effects* of all the clusterings lie end to end in one vector."""

    places: Indices  # by clustering and row, the place of the row's effect
    edges: Indices  # clustering k has the effects from edges[k] up to edges[k + 1]
    multipliers: Floats  # as `places`: what multiplies the row's effect

    @classmethod
    def of(cls, design: Design) -> Clusters:
        edges = np.cumsum([0, *(len(each.levels) for each in design.encoder.clusterings)])
        if design.data is None or design.data.clusters is None:
            return cls(np.zeros((0, design.n), np.intp), edges, np.zeros((0, design.n)))
        places = np.ascontiguousarray(design.data.clusters.T + edges[:-1, None], np.intp)
        return cls(places, edges, np.ascontiguousarray(design.encoder.multipliers(design.data.X).T))

    @cached_property
    def as_intercepts(self) -> Clusters:
        """For plain sums over the clusters' rows."""
        return replace(self, multipliers=np.ones(self.places.shape))

    @property
    def count(self) -> int:
        return int(self.edges[-1])

    @property
    def count_beside_largest(self) -> int:
        """Of the effects whose clusters are not the most numerous. A factorisation may cost that cubed."""
        if not len(self.places):
            return 0
        counts, levels = np.diff(self.edges), self.places - self.edges[:-1, None]
        return int(counts[(levels != levels[np.argmax(counts)]).any(axis=1)].sum())

    def of_clustering(self, k: int) -> Clusters:
        first, own = self.edges[k], slice(k, k + 1)
        return Clusters(self.places[own] - first, self.edges[k : k + 2] - first, self.multipliers[own])

    def places_of(self, levels: Indices) -> Indices:
        """The effects' places, from positions among the levels. Both are by row and clustering."""
        return levels + self.edges[:-1]

    def by_effect(self, of_clusterings: Any) -> Floats:
        return np.repeat(of_clusterings, np.diff(self.edges), axis=-1)

    def of_rows(self, effects: Floats) -> Floats:
        """What the effects, along the first axis, add to each row."""
        return self._indicators @ effects

    def sums(self, of_rows: Floats) -> Floats:
        """Over each cluster's rows, which run along the first axis, times their multipliers."""
        return self._transposed @ of_rows

    def totals(self, weights: Floats) -> Floats:
        """The weighted sum of squares of each effect's column."""
        return np.bincount(self.places.ravel(), (weights * self.multipliers**2).ravel(), self.count)

    def weighted_sums(self, table: Floats, weights: Floats) -> Floats:
        return (self._indicators * weights[:, None]).T @ table

    def products(self, weights: Floats) -> Any:
        """The weighted cross-products of the indicators, as a sparse array."""
        return self.weighted_sums(self._indicators, weights)

    def fitted(self, table: Floats, weights: Floats, scales: Floats, system: Any = None) -> Floats:
        """For each column t, the effects u that minimise Σ weights·(t − u's part)² + Σ (u/scale)².

        It is by conjugate gradients, which need one step for one clustering, and seldom many for several.
        `system` is `products(weights)`, if that is at hand.
        """
        shape, table = (self.count, *table.shape[1:]), table.reshape(len(table), -1)
        prior = self.by_effect(scales)[:, None] ** -2.0
        system = self.products(weights) if system is None else system
        diagonal = system.diagonal()[:, None] + prior
        residual = self.sums(weights[:, None] * table)
        effects, direction = np.zeros_like(residual), residual / diagonal
        size = first = np.sum(residual * direction, axis=0)
        for _ in range(_MOST_STEPS):
            if np.all(size <= 1e-30 * first):
                break
            change = system @ direction + prior * direction
            step = size / np.maximum(np.sum(direction * change, axis=0), 1e-300)
            effects += step * direction
            residual -= step * change
            size, last = np.sum(residual**2 / diagonal, axis=0), size
            direction = residual / diagonal + size / np.maximum(last, 1e-300) * direction
        return effects.reshape(shape)

    def whitened(self, table: Floats, weights: Floats, scales: Floats) -> Floats:
        """Rows whose plain least squares is the table's weighted least squares, with the effects fitted too.

        For one clustering, that takes 1 − 1/√(1 + its weight·scale²) of a cluster's mean from each row.
        """
        if len(self.places) == 1:
            totals = self.totals(weights)
            growth = np.sqrt(1 + totals * scales[0] ** 2)
            taken = (scales[0] ** 2 / (growth * (1 + growth)))[:, None] * self.sums(weights[:, None] * table)
            return np.sqrt(weights)[:, None] * (table - self.of_rows(taken))
        return self.residuals(table, weights, scales, self.fitted(table, weights, scales))

    def whitener(self, weights: Floats, scales: Floats) -> Callable[[Floats], Floats]:
        """As `whitened`, for a vector too. It is a projection, so its transpose needs no effects."""
        system = self.products(weights)

        def whiten(values: Floats) -> Floats:
            table = values.reshape(len(values), -1)
            rows = self.residuals(table, weights, scales, self.fitted(table, weights, scales, system))
            return rows.reshape(len(rows), *values.shape[1:])

        return whiten

    def residuals(self, table: Floats, weights: Floats, scales: Floats, effects: Floats) -> Floats:
        """What each column's effects leave of it, and then their prior's rows."""
        left = np.sqrt(weights)[:, None] * (table - self.of_rows(effects))
        return np.vstack([left, effects / self.by_effect(scales)[:, None]])

    @cached_property
    def _transposed(self) -> Any:
        return self._indicators.T

    @cached_property
    def _indicators(self) -> Any:
        from scipy import sparse

        clusterings, n = self.places.shape
        starts = clusterings * np.arange(n + 1)
        return sparse.csr_array((self.multipliers.T.ravel(), self.places.T.ravel(), starts), (n, self.count))
