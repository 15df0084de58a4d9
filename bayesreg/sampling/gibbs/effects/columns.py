"""Draws of a coefficient against the clusters' effects, when its column is constant within those clusters.

A step of t in the coefficient and −t·x in the effects, where x is the column's value for each cluster, leaves
every fitted value as it is. Only the priors resist it, while one coefficient at a time could hardly make it.
With θ the clustering's squared scale and c = x'x/θ + penalty, t is Normal((x'effects/θ − penalty·b)/c, σ²/c).
A slope's column is traded against its slopes likewise, and the intercept makes up for its centring.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats, Indices
from bayesreg.design.sparse_columns import SparseColumns, filled_columns
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.effects.draws import add_effects, squared_scale
from bayesreg.sampling.gibbs.likelihood import Likelihood
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, dot
from bayesreg.sampling.gibbs.state import State, sigma_of

_ROUNDING = 1e-13  # of a column's largest value, which a cell's mean may have lost


class ClusterColumns(NamedTuple):
    """The intercept is not among them, since `trade_effects` moves it."""

    pairs: Indices  # a column, counting the flat ones, and a clustering
    values: Floats  # for each pair and effect, which is 0 in the other clusterings
    shifts: Floats  # for each pair, the intercept's part of the step

    @classmethod
    def of(cls, regression: Regression, *, slopes_only: bool = False) -> ClusterColumns:
        design, rows, count = regression.design, regression.kernel_rows, regression.clusters.count
        used = np.append([-1] * design.intercept, [*design.unpenalized, *design.penalized])
        is_free = np.append(
            np.ones(regression.flats, bool), (regression.signs == 0) & (not regression.has_point_mass)
        )
        if isinstance(rows.columns, SparseColumns):  # each pair costs as much as a full column
            is_free &= np.isin(np.arange(len(is_free)), filled_columns(rows.columns))
        pairs, values, shifts = [], [], []
        for k, (index, x) in enumerate(zip(rows.clusters.places, rows.clusters.multipliers, strict=True)):
            squares = np.maximum(np.bincount(index, x**2, count), 1e-300)
            slope = design.encoder.slope_columns[k]
            is_tried = used == slope if slope >= 0 else (used >= 0) & (not slopes_only)
            for j in np.flatnonzero(is_tried & is_free):
                shift = design.center[slope] / design.scaling.scale[slope] if slope >= 0 else 0.0
                column = np.array([1.0, shift]) @ rows.columns[np.array([j, 0])]
                of_clusters = np.bincount(index, x * column[: len(index)], count) / squares
                rest = np.append(column[: len(index)] - x * of_clusters[index], column[len(index) :])
                if np.abs(rest).max() < _ROUNDING * np.abs(column).max():
                    pairs.append((j, k))
                    values.append(of_clusters)
                    shifts.append(shift)
        found = np.array(pairs, np.intp).reshape(len(pairs), 2), np.reshape(values, (len(pairs), count))
        return cls(*found, np.array(shifts, dtype=float))


@compiled
def trade_cluster_columns(
    rng: np.random.Generator, state: State, likelihood: Likelihood, columns: ClusterColumns
) -> None:
    for pair in range(len(columns.pairs)):
        j, x = columns.pairs[pair, 0], columns.values[pair]
        theta, penalized = squared_scale(state, columns.pairs[pair, 1]), j - len(state.flat)
        gradient, curvature = dot(x, state.effects) / theta, dot(x, x) / theta
        if penalized >= 0:
            gradient -= state.penalties[penalized] * state.b[penalized]
            curvature += state.penalties[penalized]
        step = gradient / curvature + sigma_of(state) * standard_normal(rng) / math.sqrt(curvature)
        if penalized >= 0:
            state.b[penalized] += step
        else:
            state.flat[j] += step
        if columns.shifts[pair]:
            state.flat[0] += step * columns.shifts[pair]
        add_multiple(state.effects, -step, x)
    if len(columns.pairs):
        add_effects(state, likelihood.clusters, likelihood.known, likelihood.offset)
