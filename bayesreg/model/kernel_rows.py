"""The rows that a kernel works on. Under Gaussian noise, far fewer can stand for a clustered table."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.design.moments import Moments
from bayesreg.model.clusters import Clusters


class ClusterCells(NamedTuple):
    """A cell is the rows that have all their clusters, and those effects' multipliers, in common."""

    of_rows: Clusters  # with each cell as a cluster
    clusters: Clusters  # with each cell as a row

    @classmethod
    def of(cls, clusters: Clusters) -> ClusterCells:
        codes = clusters.places[0]
        varying = (np.unique(each, return_inverse=True)[1] for each in clusters.multipliers if np.ptp(each))
        for more in (*clusters.places[1:], *varying):
            codes = np.unique(codes * (more.max() + 1) + more, return_inverse=True)[1]
        _, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
        places = np.take(clusters.places, firsts, axis=1)
        multipliers = np.take(clusters.multipliers, firsts, axis=1)
        return cls(
            Clusters(codes[None], np.array([0, len(firsts)]), np.ones((1, len(codes)))),
            Clusters(places, clusters.edges, multipliers),
        )


class KernelRows(NamedTuple):
    """`clusters` are of the first rows. Any after those are in no cluster."""

    columns: Floats
    y: Floats
    weights: Floats
    clusters: Clusters
    offset: Floats | None = None

    def summarized(self, cells: ClusterCells) -> KernelRows:
        """The same least squares from each cell's mean, and a root of the scatter within the cells."""
        table, totals = np.vstack([self.columns, self.y]).T, cells.of_rows.sums(self.weights)
        means = cells.of_rows.sums(self.weights[:, None] * table) / totals[:, None]
        table -= cells.of_rows.of_rows(means)
        varies = np.abs(table).max(axis=0) > 1e-13 * np.abs(means).max(axis=0)
        varies[-1] = True
        root = Moments.of(table[:, np.flatnonzero(varies)[:-1]], table[:, -1], self.weights).root
        within = np.zeros((len(root), len(varies)))
        within[:, varies] = root
        rows = np.ascontiguousarray(np.vstack([means, within]).T)
        return KernelRows(rows[:-1], rows[-1], np.append(totals, np.ones(len(root))), cells.clusters)
