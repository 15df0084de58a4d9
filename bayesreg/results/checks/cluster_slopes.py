"""Whether a column's slope differs by cluster. Its interval is then too narrow."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bayesreg._util.text import number
from bayesreg._util.types import Floats
from bayesreg.model.clusters import Clusters
from bayesreg.results.checks.check import FALSE_ALARMS, Check, Fitted

_NAME = "slopes by cluster"
_MOST_COLUMNS = 20
_LEAST_RATIO = 1.5
_FEWEST_CLUSTERS = 3  # in effect, among which the column varies


class _Scatter(NamedTuple):
    ratio: float  # the variance of the clusters' slopes, over what noise gives
    chance: float
    column: str
    clustering: str


def cluster_slopes(fitted: Fitted) -> Check | None:
    """Of the unpenalised columns and the largest effects."""
    regression, design = fitted.regression, fitted.regression.design
    if fitted.data is None or not regression.has_clusters:
        return None
    order = np.lexsort([-np.abs(fitted.posterior.mean) * design.x_sd, design.factors > 0])
    columns = order[~design.constant[order]][:_MOST_COLUMNS]
    table = design.centered_columns(columns) / design.x_sd[columns]
    found: list[_Scatter] = []
    clusterings, slopes = design.encoder.clusterings, design.encoder.slope_columns
    for block in (each for each in regression.effect_blocks if slopes[each.position] < 0):
        is_open = ~np.isin(columns, slopes[[each.grouping == block.name for each in clusterings]])
        ratios, dof = _scatter(regression.clusters.of_clustering(block.position), table, *fitted.working)
        found += [
            _Scatter(ratios[k], chdtrc(dof[k], dof[k] * ratios[k]), design.names[columns[k]], block.name)
            for k in np.flatnonzero(is_open & (dof + 1 >= _FEWEST_CLUSTERS))
        ]
    if not found:
        return None
    failed = [each for each in found if each.ratio > _LEAST_RATIO and each.chance < FALSE_ALARMS / len(found)]
    ratio, _, column, clustering = min(failed or found, key=lambda each: each.chance)
    size = f"By {clustering}, the slope of {column!r} has {number(ratio, 2)} times the variance of its noise"
    term = design.encoder.term_of(design.names.index(column))
    if not failed:
        return Check(_NAME, ratio, True, f"{size}.")
    return Check(
        _NAME,
        ratio,
        False,
        f"{size}, so its interval is too narrow for the average over clusters.",
        f"Give it a slope for each cluster, by adding (0 + {term} | {clustering}) to the formula.",
        f"The effect of {column} differs from one {clustering} to another, which the model does not allow "
        "for. So that effect looks surer than it is.",
    )


def _scatter(clusters: Clusters, table: Floats, weights: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """For each column, the clusters' squared scores over their expectation, and its degrees of freedom.

    The expectation is the larger of those under an even noise and under a noise that changes from row to row.
    The degrees of freedom are Satterthwaite's.
    """
    sizes = clusters.of_rows(clusters.sums(np.ones(len(weights))))
    weights = np.where(sizes > 2, weights, 0.0)  # the slope of a pair cannot be told from its noise
    both, totals = np.column_stack([table, residuals]), np.maximum(clusters.sums(weights), 1e-300)
    both -= clusters.of_rows(clusters.weighted_sums(both, weights) / totals[:, None])
    within, scores = both[:, :-1], weights * both[:, -1]
    within[:, np.abs(within).max(axis=0) < 1e-8] = 0.0  # constant within clusters, but for rounding
    noise = scores @ scores / np.sum(totals - clusters.sums(weights**2) / totals)
    information = clusters.weighted_sums(within**2, weights)
    expected = np.maximum(noise * information.sum(axis=0), scores**2 @ within**2)
    observed = np.sum(clusters.weighted_sums(within, scores) ** 2, axis=0)
    return observed / expected, information.sum(axis=0) ** 2 / np.sum(information**2, axis=0) - 1
