"""Moves of the clusters' effects and scales that are the same for every likelihood, or for Gaussian ones.

With θ a clustering's squared scale, W a cluster's weight and S the weighted sum of its rows' residuals
before its effect, the effect is Normal(θS/(1 + θW), σ²θ/(1 + θW)). Integrated out, it leaves the factor

    (1 + θW)^−½ · exp(θS²/(1 + θW)/2σ²)

For a slope, W has its x² and S its x. A slope's *partner* is the intercept of the same clusters, or else
another of their slopes. Far from x = 0 the two are correlated, so each draw integrates the other out.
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
from bayesreg.model.clusters import Clusters
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.linalg.blas import copy, dot, scale
from bayesreg.sampling.gibbs.scales.slice import slice_step
from bayesreg.sampling.gibbs.state import SIGMA, State, Target, sigma_of

_SCALE_STEPS = 2  # they cost little beside the rest of a sweep, and one leaves the scale the slowest to mix


class ClusterSums(NamedTuple):
    """The clusters of a kernel's rows, and room for sums over them."""

    places: Indices  # as in `Clusters`
    edges: Indices
    multipliers: Floats
    partners: Indices  # for each clustering, or −1
    are_single: Mask  # for each clustering, whether no cluster has two rows
    nests: Indices  # pairs of clusterings, the first within the second
    parents: Indices  # for each pair, the outer effect of each inner one, or −1
    are_shifts: Mask  # for each clustering, whether it adds to an intercept
    totals: Floats  # one entry for each effect
    sums: Floats
    links: Floats  # Σ weight·x·(the partner's x)
    widths: Floats  # of the slices of the scales

    @classmethod
    def of(cls, regression: Regression, clusters: Clusters) -> ClusterSums:
        index, multipliers, count = clusters.places, clusters.multipliers, clusters.count
        nests, parents = [], []
        for inner, outer in permutations(range(len(index)), 2):
            parent = np.full(count, -1)
            parent[index[inner]] = index[outer]
            is_alike = np.array_equal(multipliers[inner], multipliers[outer])
            if is_alike and np.array_equal(parent[index[inner]], index[outer]):
                nests.append((inner, outer))
                parents.append(parent)
        return cls(
            places=index,
            edges=clusters.edges,
            multipliers=multipliers,
            partners=_partners(regression),
            are_single=np.array([np.bincount(each).max() == 1 for each in index], dtype=bool),
            nests=np.array(nests, np.intp).reshape(len(nests), 2),
            parents=np.array(parents, np.intp).reshape(len(nests), count),
            are_shifts=(regression.design.encoder.slope_columns < 0) & bool(regression.design.intercept),
            totals=np.zeros(count),
            sums=np.zeros(count),
            links=np.zeros(count),
            widths=np.ones(len(index)),
        )


def _partners(regression: Regression) -> Indices:
    clusterings = regression.design.encoder.clusterings
    order = sorted(range(len(clusterings)), key=lambda k: bool(clusterings[k].slope))
    found = [
        next((other for other in order if other != k and clusterings[other].columns == each.columns), -1)
        for k, each in enumerate(clusterings)
    ]
    return np.array(found, np.intp)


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
def sum_by_cluster(clusters: ClusterSums, k: int, of_rows: Floats, power: int, out: Floats) -> None:
    """Times this power of the multipliers, into clustering k's part of `out`."""
    sum_with(clusters, k, clusters.multipliers[k], of_rows, power, out)


@compiled
def sum_with(clusters: ClusterSums, k: int, x: Floats, of_rows: Floats, power: int, out: Floats) -> None:
    index = clusters.places[k]
    for g in range(clusters.edges[k], clusters.edges[k + 1]):
        out[g] = 0.0
    for i in range(len(index)):
        out[index[i]] += of_rows[i] * (x[i] if power else 1.0) * (x[i] if power == 2 else 1.0)


@compiled
def add_to_rows(clusters: ClusterSums, k: int, multiple: float, of_clusters: Floats, rows: Floats) -> None:
    index, x = clusters.places[k], clusters.multipliers[k]
    for i in range(len(index)):
        rows[i] += multiple * x[i] * of_clusters[index[i]]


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
def _gather(state: State, clusters: ClusterSums, k: int, weights: Floats, residual: Floats) -> None:
    """Each effect's W into `totals`, and its S/σ into `sums`."""
    index, x, unit = clusters.places[k], clusters.multipliers[k], 1 / sigma_of(state)
    for g in range(clusters.edges[k], clusters.edges[k + 1]):
        clusters.totals[g] = clusters.sums[g] = 0.0
    for i in range(len(index)):
        clusters.totals[index[i]] += weights[i] * x[i] * x[i]
        clusters.sums[index[i]] += weights[i] * x[i] * residual[i] * unit


@compiled
def _integrate_partner(state: State, clusters: ClusterSums, k: int, weights: Floats) -> None:
    partner, index, links = clusters.partners[k], clusters.places[k], clusters.links
    shift, precision = clusters.edges[partner] - clusters.edges[k], 1 / squared_scale(state, partner)
    for g in range(clusters.edges[k], clusters.edges[k + 1]):
        links[g] = 0.0
    for i in range(len(index)):
        links[index[i]] += weights[i] * clusters.multipliers[k, i] * clusters.multipliers[partner, i]
    for g in range(clusters.edges[k], clusters.edges[k + 1]):
        share = links[g] / (clusters.totals[g + shift] + precision)
        clusters.totals[g] = max(0.0, clusters.totals[g] - share * links[g])
        clusters.sums[g] -= share * clusters.sums[g + shift]


@outlined
def _draw_given_sums(
    rng: np.random.Generator, state: State, clusters: ClusterSums, k: int, residual: Floats
) -> None:
    span, theta, sigma = span_of_effects(clusters, k), squared_scale(state, k), sigma_of(state)
    effects, totals, scores = state.effects[span], clusters.totals[span], clusters.sums[span]
    for g in range(len(effects)):
        effects[g] = standard_normal(rng)
    for g in range(len(effects)):
        variance = theta / (1.0 + theta * totals[g])
        effects[g] = sigma * (variance * scores[g] + math.sqrt(variance) * effects[g])
    add_to_rows(clusters, k, -1.0, state.effects, residual)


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
    count = len(clusters.places)
    for turn in range(count):
        k = (first + turn) % count
        partner = clusters.partners[k]
        span = span_of_effects(clusters, k)
        totals, scores = clusters.totals[span], clusters.sums[span]
        add_to_rows(clusters, k, 1.0, state.effects, residual)
        if partner >= 0:
            add_to_rows(clusters, partner, 1.0, state.effects, residual)
            _gather(state, clusters, partner, weights, residual)
        _gather(state, clusters, k, weights, residual)
        if partner >= 0:
            _integrate_partner(state, clusters, k, weights)
        prior = from_row(target.nuisance_priors[k])
        for _ in range(_SCALE_STEPS * prior.learned):
            given = (prior, state.nuisances[k], totals, scores)
            state.nuisances[k] += slice_step(rng, _log_scale_density, given, clusters.widths, k, adapt)
        if turn + 1 < count and partner == (k + 1) % count and clusters.partners[partner] == k:
            scale(state.effects[span], 0.0)  # as the residual has them. The next turn integrates both out.
            scale(state.effects[span_of_effects(clusters, partner)], 0.0)
            continue
        _draw_given_sums(rng, state, clusters, k, residual)
        if partner >= 0:
            shift, sigma = clusters.edges[partner] - clusters.edges[k], sigma_of(state)
            for g in range(clusters.edges[k], clusters.edges[k + 1]):
                clusters.sums[g + shift] -= clusters.links[g] * state.effects[g] / sigma
            _draw_given_sums(rng, state, clusters, partner, residual)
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
    for k in range(len(clusters.places)):
        if not clusters.are_shifts[k]:
            continue
        own, total = effects[span_of_effects(clusters, k)], 0.0
        for g in range(len(own)):
            total += own[g]
        step = total / len(own) + sigma * math.sqrt(squared_scale(state, k) / len(own)) * standard_normal(rng)
        state.flat[0] += step
        for g in range(len(own)):
            own[g] -= step
