"""The least squares that a latent weight for each row makes of a family that is not Gaussian.

It serves clustered rows too. Each sweep integrates out the effects of one clustering, chosen at random, by
taking 1 − 1/√(1 + θW) of each cluster's mean from its rows, where θ is the squared scale and W the cluster's
weight. The other clusterings' effects are held, and their prior is one more row.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats, Indices
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.effects.columns import ClusterColumns, trade_cluster_columns
from bayesreg.sampling.gibbs.effects.draws import add_to_rows, held_effects, squared_scale, sum_by_cluster
from bayesreg.sampling.gibbs.likelihood import (
    Likelihood,
    augment,
    move_effects,
    predict,
    stretch_predictor,
)
from bayesreg.sampling.gibbs.linalg.blas import (
    add_multiple,
    dot,
    scale,
)
from bayesreg.sampling.gibbs.reflection import RareColumns, reflect_rare_columns
from bayesreg.sampling.gibbs.state import State, Target, sigma_of, with_more_dof


class Weighted(NamedTuple):
    """The least-squares problem that the current latent weights make of the data."""

    likelihood: Likelihood
    rare: RareColumns | None
    slopes: ClusterColumns  # whose effects would hold their column still in the sweeps that hold them
    weights: Floats
    root_weights: Floats
    working_y: Floats
    table: Floats  # √weights times the columns and then working_y, with the flat columns projected out
    flat_system: Floats  # as `ReducedProblem.flat_system`
    fitted: Floats  # the table's penalised columns times b
    residual: Floats
    integrated: Indices  # one number: the clustering

    @classmethod
    def of(cls, regression: Regression) -> Weighted:
        (count, n), width = regression.kernel_rows.columns.shape, table_width(regression)
        return cls(
            likelihood=Likelihood.of(regression, regression.kernel_rows),
            rare=RareColumns.of(regression),
            slopes=ClusterColumns.of(regression, slopes_only=True),
            weights=np.zeros(n),
            root_weights=np.zeros(n),
            working_y=np.zeros(n),
            table=np.zeros((count + 1, width)),
            flat_system=np.zeros((regression.flats, count + 1)),
            fitted=np.zeros(width),
            residual=np.zeros(width),
            integrated=np.zeros(1, np.intp),
        )


def table_width(regression: Regression) -> int:
    return len(regression.kernel_rows.y) + (len(regression.effect_blocks) > 1)


@compiled
def _prepare_integration(state: State, weighted: Weighted, k: int) -> None:
    """Leave in the clusters' `totals` the share of a cluster's weighted sum that each of its rows loses.

    A cluster of one row needs only a smaller weight.
    """
    clusters, root, theta = weighted.likelihood.clusters, weighted.root_weights, squared_scale(state, k)
    add_to_rows(clusters, k, -1.0, state.effects, weighted.likelihood.offset)
    if clusters.are_single[k]:
        for i in range(clusters.places.shape[1]):
            root[i] /= math.sqrt(1.0 + theta * weighted.weights[i] * clusters.multipliers[k, i] ** 2)
        return
    sum_by_cluster(clusters, k, weighted.weights, 2, clusters.totals)
    for g in range(clusters.edges[k], clusters.edges[k + 1]):
        growth = math.sqrt(1.0 + theta * clusters.totals[g])
        clusters.totals[g] = theta / (growth * (1.0 + growth))


@compiled
def _take_means(weighted: Weighted, k: int, column: Floats) -> None:
    clusters, index = weighted.likelihood.clusters, weighted.likelihood.clusters.places[k]
    x = clusters.multipliers[k]
    for g in range(clusters.edges[k], clusters.edges[k + 1]):
        clusters.sums[g] = 0.0
    sums, root = clusters.sums, weighted.root_weights
    for i in range(len(index)):  # an unsigned index spares the test for a negative one
        sums[np.uintp(index[i])] += root[i] * x[i] * column[i]
    for g in range(clusters.edges[k], clusters.edges[k + 1]):
        sums[g] *= clusters.totals[g]
    for i in range(len(index)):
        column[i] -= root[i] * x[i] * sums[np.uintp(index[i])]


@compiled
def reweigh(rng: np.random.Generator, target: Target, state: State, weighted: Weighted) -> Target:
    """Draw the latent weights, and integrate the flat coefficients out by modified Gram–Schmidt.

    Returns the target of the least squares in the table.
    """
    data, table, root = weighted.likelihood, weighted.table, weighted.root_weights
    trade_cluster_columns(rng, state, data, weighted.slopes)
    augment(rng, state, data, weighted.weights, weighted.working_y)
    for i in range(len(root)):
        root[i] = math.sqrt(weighted.weights[i])
    has_means, clustering = False, 0
    if len(state.effects):
        weighted.integrated[0] = clustering = int(rng.random() * len(data.clusters.places))
        has_means = not data.clusters.are_single[clustering]
        _prepare_integration(state, weighted, clustering)
    held, squares = held_effects(state, data.clusters, clustering)
    for i in range(len(root)):
        data.trial[i] = weighted.working_y[i] - data.offset[i]
    if held:
        table[-1, -1] = math.sqrt(squares)
    for j in range(len(table)):
        column, source = table[j], data.columns[j] if j < len(data.columns) else data.trial
        for i in range(len(root)):
            column[i] = root[i] * source[i]
        if has_means:
            _take_means(weighted, clustering, column)
        for k in range(min(j, len(state.flat))):
            weighted.flat_system[k, j] = dot(table[k], column)
            add_multiple(column, -weighted.flat_system[k, j], table[k])
        if j < len(state.flat):
            weighted.flat_system[j, j] = math.sqrt(dot(column, column))
            scale(column, 1.0 / weighted.flat_system[j, j])
    return with_more_dof(target, held)


@compiled
def flat_residual(state: State, system: Floats, k: int) -> float:
    """Row k of d − C·b − R·flat, for a system [R C d]."""
    flats = len(state.flat)
    return system[k, -1] - dot(system[k, flats:-1], state.b) - dot(system[k, k:flats], state.flat[k:])


@compiled
def draw_flat(rng: np.random.Generator, state: State, system: Floats) -> None:
    """flat | b ~ Normal(R⁻¹(d − C·b), σ²(R'R)⁻¹), by back substitution."""
    sigma = sigma_of(state)
    for k in range(len(state.flat) - 1, -1, -1):
        state.flat[k] += (flat_residual(state, system, k) + sigma * standard_normal(rng)) / system[k, k]


@compiled
def finish_step(
    rng: np.random.Generator, target: Target, state: State, weighted: Weighted, adapt: bool
) -> None:
    draw_flat(rng, state, weighted.flat_system)
    predict(state, weighted.likelihood)
    first = weighted.integrated[0]
    move_effects(rng, target, state, weighted.likelihood, weighted.weights, weighted.working_y, first, adapt)
    stretch_predictor(rng, target, state, weighted.likelihood, adapt)
    reflect_rare_columns(rng, target, state, weighted.likelihood, weighted.rare)


def predict_again(weighted: Weighted, state: State) -> None:
    data = weighted.likelihood
    data.offset[:] = data.known
    places, multipliers = data.clusters.places, data.clusters.multipliers
    data.offset[: places.shape[1]] += np.sum(multipliers * state.effects[places], axis=0)
    data.linear[:] = data.offset + np.append(state.flat, state.b) @ data.columns
