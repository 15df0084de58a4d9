"""The table of the clusters' effects."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Indices
from bayesreg.errors import BayesregError
from bayesreg.results.chunks import chunks, in_threads
from bayesreg.results.posterior import Posterior
from bayesreg.results.summary.quantiles import sorted_quantiles


def cluster_effects(posterior: Posterior) -> pd.DataFrame:
    if not posterior.regression.has_clusters:
        raise BayesregError(
            "The fit has no clusters. Add a random intercept to the formula, as in (1 | site)."
        )
    clusters, clusterings = posterior.regression.clusters, posterior.design.encoder.clusterings

    def of_chunk(chunk: slice) -> Floats:
        draws = posterior.effects[:, chunk].T.astype(float, order="C")
        draws.sort(axis=1)
        sd = draws.std(axis=1, ddof=min(1, posterior.count - 1))
        return np.column_stack([draws.mean(axis=1), sd, *sorted_quantiles(draws, (0.025, 0.975))])

    values = np.vstack(in_threads(of_chunk, chunks(clusters.count, posterior.count)))
    labels = pd.Index(posterior.regression.coords["cluster"], name="cluster")
    table = pd.DataFrame(values, labels, ["mean", "sd", "lower", "upper"])
    table.insert(0, "clustering", clusters.by_effect([each.name for each in clusterings]))
    table.insert(1, "rows", cluster_sizes(posterior))
    return table


def cluster_sds(posterior: Posterior) -> Floats:
    """For each clustering, the median of its sd between the ends of a 95% interval."""
    return np.quantile(posterior["cluster_sd"], [0.025, 0.5, 0.975], axis=0).T


def cluster_sizes(posterior: Posterior) -> Indices:
    if posterior.kept:
        return posterior.kept.cluster_sizes
    clusters = posterior.regression.clusters
    return np.bincount(clusters.places.ravel(), minlength=clusters.count)
