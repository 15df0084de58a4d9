"""The rows that a kernel works on. Under Gaussian noise, far fewer can stand for a clustered table."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.moments import compress
from bayesreg.design.sparse_columns import Columns
from bayesreg.model.clusters import Clusters

_ROUNDING = 1e-13  # of a column's largest value


class ClusterCells(NamedTuple):
    """A cell is the rows that have all their clusters in common."""

    of_rows: Clusters  # with each cell as a cluster
    clusters: Clusters  # with each cell as a row, and its effects as intercepts

    @classmethod
    def of(cls, clusters: Clusters) -> ClusterCells:
        codes = clusters.places[0]
        for more in clusters.places[1:]:
            codes = np.unique(codes * (more.max() + 1) + more, return_inverse=True)[1]
        _, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
        places = np.take(clusters.places, firsts, axis=1)
        return cls(
            Clusters(codes[None], np.array([0, len(firsts)]), np.ones((1, len(codes)))),
            Clusters(places, clusters.edges, np.ones(places.shape)),
        )


class KernelRows(NamedTuple):
    """`clusters` are of the first rows. Any after those are in no cluster."""

    columns: Columns
    y: Floats
    weights: Floats
    clusters: Clusters
    offset: Floats | None = None

    def summarized(self, cells: ClusterCells) -> KernelRows:
        """The same least squares from each cell's mean and slopes, and a root of the scatter that is left.

        Within a cell, Gram–Schmidt turns each slope's multiplier into one more row.
        """
        count, places = len(self.clusters.places), cells.clusters.places
        table = np.vstack([self.clusters.multipliers, self.columns, self.y]).T
        sizes = np.abs(table).max(axis=0)
        parts = [_take_out(table, np.ones(len(table)), self.weights, cells.of_rows, 0.0)]
        for k in np.flatnonzero(np.ptp(self.clusters.multipliers, axis=1)):
            parts.append(
                _take_out(table, table[:, k].copy(), self.weights, cells.of_rows, _ROUNDING * sizes[k])
            )
        owners, totals, means = map(np.concatenate, zip(*parts, strict=True))
        clusters = Clusters(np.take(places, owners, axis=1), self.clusters.edges, means[:, :count].T.copy())

        table = table[:, count:]
        varies = np.abs(table).max(axis=0) > _ROUNDING * sizes[count:]
        varies[-1] = True
        root = compress(np.sqrt(self.weights)[:, None] * table[:, varies])
        within = np.zeros((len(root), len(varies)))
        within[:, varies] = root
        rows = np.ascontiguousarray(np.vstack([means[:, count:], within]).T)
        return KernelRows(rows[:-1], rows[-1], np.append(totals, np.ones(len(root))), clusters)


def _take_out(
    table: Floats, x: Floats, weights: Floats, cells: Clusters, rounding: float
) -> tuple[Indices, Floats, Floats]:
    """Take from the table its regression on x in each cell where x is more than rounding error.

    Returns those cells, and for each its Σ weight·x² and the coefficients.
    """
    totals = cells.sums(weights * x**2)
    owners = np.flatnonzero(totals > rounding**2 * cells.sums(weights))
    coefficients = np.zeros((cells.count, table.shape[1]))
    coefficients[owners] = cells.weighted_sums(table, weights * x)[owners] / totals[owners, None]
    table -= x[:, None] * cells.of_rows(coefficients)
    return owners, totals[owners], coefficients[owners]
