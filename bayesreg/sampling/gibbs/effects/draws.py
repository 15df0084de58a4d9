"""Moves of the clusters' effects and scales that are the same for every likelihood, or for Gaussian ones.

With θ a clustering's squared scale, W a cluster's weight and S the weighted sum of its rows' residuals
before its effect, the effect is Normal(θS/(1 + θW), σ²θ/(1 + θW)). Integrated out, it leaves the factor

    (1 + θW)^−½ · exp(θS²/(1 + θW)/2σ²)
"""

from __future__ import annotations

import math
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.families import elementary
from bayesreg.model import Regression
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.linalg.blas import copy, dot
from bayesreg.sampling.gibbs.scales.slice import slice_step
from bayesreg.sampling.gibbs.state import SIGMA, State, Target, sigma_of

_SCALE_STEPS = 2  # they cost little beside the rest of a sweep, and one leaves the scale the slowest to mix


class ClusterSums(NamedTuple):
    """The clusters of a kernel's rows, and room for sums over them."""

    places: Indices  # as in `Clusters`
    edges: Indices
    are_single: Mask  # for each clustering, whether no cluster has two rows
    nests: Indices  # pairs of clusterings, the first within the second
    parents: Indices  # for each pair, the outer effect of each inner one, or −1
    has_intercept: bool
    totals: Floats  # one entry for each effect
    sums: Floats
    widths: Floats  # of the slices of the scales

    @classmethod
    def of(cls, regression: Regression, index: Indices) -> ClusterSums:
        edges, count = regression.clusters.edges, regression.clusters.count
        nests, parents = [], []
        for inner, outer in permutations(range(len(index)), 2):
            parent = np.full(count, -1)
            parent[index[inner]] = index[outer]
            if np.array_equal(parent[index[inner]], index[outer]):
                nests.append((inner, outer))
                parents.append(parent)
        return cls(
            places=index,
            edges=edges,
            are_single=np.array([np.bincount(each).max() == 1 for each in index], dtype=bool),
            nests=np.array(nests, np.intp).reshape(len(nests), 2),
            parents=np.array(parents, np.intp).reshape(len(nests), count),
            has_intercept=bool(regression.design.intercept),
            totals=np.zeros(count),
            sums=np.zeros(count),
            widths=np.ones(len(index)),
        )


@compiled
def span_of_effects(clusters: ClusterSums, k: int) -> slice:
    return slice(clusters.edges[k], clusters.edges[k + 1])


@compiled
def squared_scale(state: State, k: int) -> float:
    return math.exp(2 * state.nuisances[k])


@compiled
def effect_precision(state: State, k: int) -> float:
    """Under the prior."""
    return math.exp(-2 * (state.nuisances[k] + state.logs[SIGMA]))


@compiled
def sum_by_cluster(clusters: ClusterSums, k: int, of_rows: Floats, out: Floats) -> None:
    """Into clustering k's part of `out`."""
    index = clusters.places[k]
    for g in range(clusters.edges[k], clusters.edges[k + 1]):
        out[g] = 0.0
    for i in range(len(index)):
        out[index[i]] += of_rows[i]


@compiled
def add_to_rows(clusters: ClusterSums, k: int, multiple: float, of_clusters: Floats, rows: Floats) -> None:
    index = clusters.places[k]
    for i in range(len(index)):
        rows[i] += multiple * of_clusters[index[i]]


@compiled
def add_effects(state: State, clusters: ClusterSums, known: Floats, out: Floats) -> None:
    """out ← known + each row's effects."""
    copy(out, known)
    for k in range(len(clusters.places)):
        add_to_rows(clusters, k, 1.0, state.effects, out)


@compiled
def held_effects(state: State, clusters: ClusterSums, but: int) -> tuple[float, float]:
    """What all clusterings' effects but one's add to σ's degrees of freedom, and to its sum of squares."""
    count = squares = 0.0
    for k in range(len(clusters.places)):
        if k != but:
            effects = state.effects[span_of_effects(clusters, k)]
            count, squares = count + len(effects), squares + dot(effects, effects) / squared_scale(state, k)
    return count, squares


@compiled
def _log_scale_density(t: float, given: Any) -> float:
    prior, log_scale, totals, scores = given
    theta, value = math.exp(2 * (log_scale + t)), 0.0
    for g in range(len(totals)):
        growth = 1.0 + theta * totals[g]
        value += theta * scores[g] * scores[g] / growth - elementary.log(growth)
    return 0.5 * value + evaluate(prior, log_scale + t)


@outlined
def draw_effects(
    rng: np.random.Generator,
    target: Target,
    state: State,
    clusters: ClusterSums,
    weights: Floats,
    residual: Floats,
    first: int,
    adapt: bool,
) -> None:
    """Each clustering's scale with its effects integrated out, and then those. The residual is kept up."""
    sigma, count = sigma_of(state), len(clusters.places)
    for turn in range(count):
        k = (first + turn) % count
        span, index = span_of_effects(clusters, k), clusters.places[k]
        effects, totals, scores = state.effects[span], clusters.totals[span], clusters.sums[span]
        add_to_rows(clusters, k, 1.0, state.effects, residual)
        for g in range(len(effects)):
            totals[g] = scores[g] = 0.0
        for i in range(len(index)):
            clusters.totals[index[i]] += weights[i]
            clusters.sums[index[i]] += weights[i] * residual[i] / sigma
        prior = from_row(target.nuisance_priors[k])
        for _ in range(_SCALE_STEPS * prior.learned):
            given = (prior, state.nuisances[k], totals, scores)
            state.nuisances[k] += slice_step(rng, _log_scale_density, given, clusters.widths, k, adapt)
        theta = squared_scale(state, k)
        for g in range(len(effects)):
            effects[g] = standard_normal(rng)
        for g in range(len(effects)):
            variance = theta / (1.0 + theta * totals[g])
            effects[g] = sigma * (variance * scores[g] + math.sqrt(variance) * effects[g])
        add_to_rows(clusters, k, -1.0, state.effects, residual)
    trade_effects(rng, state, clusters)


@outlined
def trade_effects(rng: np.random.Generator, state: State, clusters: ClusterSums) -> None:
    """Draws that change no row's fit: a cluster against those within it, and the intercept against all."""
    sigma, effects, precisions, pulls = sigma_of(state), state.effects, clusters.totals, clusters.sums
    for pair in range(len(clusters.nests)):
        inner, outer, parents = clusters.nests[pair, 0], clusters.nests[pair, 1], clusters.parents[pair]
        inner_precision, outer_precision = 1 / squared_scale(state, inner), 1 / squared_scale(state, outer)
        for g in range(clusters.edges[outer], clusters.edges[outer + 1]):
            precisions[g], pulls[g] = outer_precision, -outer_precision * effects[g]
        for g in range(clusters.edges[inner], clusters.edges[inner + 1]):
            if parents[g] >= 0:
                precisions[parents[g]] += inner_precision
                pulls[parents[g]] += inner_precision * effects[g]
        steps = pulls
        for g in range(clusters.edges[outer], clusters.edges[outer + 1]):
            steps[g] = pulls[g] / precisions[g] + sigma * standard_normal(rng) / math.sqrt(precisions[g])
            effects[g] += steps[g]
        for g in range(clusters.edges[inner], clusters.edges[inner + 1]):
            if parents[g] >= 0:
                effects[g] -= steps[parents[g]]
    for k in range(len(clusters.places) * clusters.has_intercept):
        own, total = effects[span_of_effects(clusters, k)], 0.0
        for g in range(len(own)):
            total += own[g]
        step = total / len(own) + sigma * math.sqrt(squared_scale(state, k) / len(own)) * standard_normal(rng)
        state.flat[0] += step
        for g in range(len(own)):
            own[g] -= step
