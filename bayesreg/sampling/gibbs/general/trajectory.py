"""All the coefficients at once, by Hamiltonian dynamics given their prior variances (Neal 2011).

The mass matrix M is the likelihood's curvature near the posterior plus the penalties, or its diagonal, all
over σ². A step of angle a is a leapfrog step whose kicks are tan(a/2) and whose drift is sin a. For a Normal
posterior of precision M that is an exact rotation, so with many rows one step of a right angle gives an
independent draw.

One clustering's effects are *carried*: a change δ in the coefficients moves each by −κ·m'δ. Here m is the
cluster's mean of the columns, and κ = θW/(1 + θW) for its weight W and the squared scale θ. That is how the
effect's conditional mean moves, so a column that is constant within clusters is not held still by them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats, Mask
from bayesreg.design.sparse_columns import SparseColumns, weighted_squares
from bayesreg.families.base import SLOPES
from bayesreg.model.kernel_rows import KernelRows
from bayesreg.sampling.gibbs.effects.draws import (
    add_to_rows,
    effect_precision,
    span_of_effects,
    squared_scale,
    sum_by_cluster,
)
from bayesreg.sampling.gibbs.general.walls import Walls, bounce
from bayesreg.sampling.gibbs.likelihood import Likelihood, log_likelihood
from bayesreg.sampling.gibbs.linalg.aligned import aligned_zeros
from bayesreg.sampling.gibbs.linalg.blas import (
    add_multiple,
    add_outer_products,
    combine_rows,
    copy,
    dot,
    factor_lower,
    multiply,
    solve_lower,
)
from bayesreg.sampling.gibbs.linalg.columns import Nonzeros, add_columns, stored
from bayesreg.sampling.gibbs.linalg.markers import Markers
from bayesreg.sampling.gibbs.linalg.single import Singles, UnitColumns, add_roughly, multiply_roughly
from bayesreg.sampling.gibbs.state import State, sigma_of

MOST_STEPS = 128
_WIDEST = 0.55 * math.pi
_ACCEPTANCE, _ADAPTATION_RATE = 0.75, 0.15
_SHARE_SHORT = 0.05  # of the trajectories, whose far smaller steps free a chain where the curvature is high


class Curvature(NamedTuple):
    """Of the log-likelihood near the posterior. Chains share it."""

    within: Floats  # for each clustering, about its clusters' means: a matrix, or one row for the diagonal
    means: Floats  # of the columns, in each cluster
    totals: Floats  # each cluster's weight
    columns: (
        UnitColumns | Nonzeros | Markers
    )  # for gradients. Any that depends on the point alone leaves the posterior exact.

    @classmethod
    def of(
        cls,
        rows: KernelRows,
        weights: Floats,
        absorbed: Callable[[Floats], Floats],
        added: Floats,
        markers: Markers | None,
        *,
        is_dense: bool,
    ) -> Curvature:
        """Less what is `absorbed`, as in `RowLikelihood`, and with `added` to the diagonal."""

        def products(root: Floats) -> Floats:
            return root @ root.T if is_dense else np.vecdot(root, root)[None]

        columns, clusters = rows.columns, rows.clusters
        totals = clusters.totals(weights)
        if isinstance(
            columns, SparseColumns
        ):  # their means in the clusters would be dense, so none is carried
            diagonal = weighted_squares(columns, weights) + added
            return cls(diagonal[None, None], np.zeros((0, len(columns))), totals, stored(columns))
        means = clusters.sums(weights[:, None] * columns.T) / np.where(totals > 0, totals, 1.0)[:, None]
        within = []
        for k in range(max(1, len(clusters.places))):
            carried = clusters.multipliers[k] * means[clusters.places[k]].T if clusters.count else 0.0
            own = columns - carried
            matrix = products(np.sqrt(weights) * own) - products(absorbed(own))
            within.append(matrix + np.diag(added) if is_dense else matrix.clip(0) + added)
        return cls(
            np.array(within), np.ascontiguousarray(means), totals, markers or UnitColumns.of(columns.T)
        )


class Trajectory(NamedTuple):
    curvature: Curvature
    is_rough: bool  # whether a step's change to the linear predictor may be formed in single precision
    length: float  # the sum of its steps' angles
    angle: Floats  # one number, which warm-up adapts
    factor: Floats  # L, where L·L' = σ²M; or one row, of the roots of that diagonal
    status: Any
    is_free: Mask  # not at a point mass
    penalties: Floats  # of the flat coefficients, which are 0, and then of b
    point: Floats
    momentum: Floats  # in units in which M is the identity
    vector: Floats  # a gradient, or a step
    slopes: Singles  # or a step's change to each row
    carried: Floats  # κ
    effects: Floats
    by_cluster: Floats
    scaled_means: Floats

    @classmethod
    def of(
        cls, curvature: Curvature, rows: int, length: float, angle: float, *, is_rough: bool
    ) -> Trajectory:
        (clusters, size), is_dense = curvature.means.shape, curvature.within.shape[1] > 1
        return cls(
            curvature=curvature,
            is_rough=is_rough,
            length=length,
            angle=np.array([angle]),
            factor=np.zeros(curvature.within.shape[1:]),
            status=np.zeros(1, np.int32),
            is_free=np.ones(size, dtype=bool),
            penalties=np.zeros(size),
            point=np.zeros(size),
            momentum=np.zeros(size),
            vector=np.zeros(size),
            slopes=aligned_zeros(1, rows, np.float32)[0],
            carried=np.zeros(clusters),
            effects=np.zeros(clusters),
            by_cluster=np.zeros(clusters),
            scaled_means=np.zeros((clusters * is_dense, size)),
        )


@compiled
def _factor_mass(state: State, data: Likelihood, work: Trajectory, k: int) -> bool:
    factor, means, size = work.factor, work.curvature.means, len(work.point)
    for row in range(len(factor)):
        copy(factor[row], work.curvature.within[k, row])
    if len(means):
        theta = squared_scale(state, k)
        for g in range(data.clusters.edges[k], data.clusters.edges[k + 1]):
            between = work.curvature.totals[g] / (1.0 + theta * work.curvature.totals[g])
            work.carried[g], root = theta * between, math.sqrt(between)
            for j in range(size):
                if len(factor) > 1:
                    work.scaled_means[g, j] = root * means[g, j]
                else:
                    factor[0, j] += between * means[g, j] * means[g, j]
        if len(factor) > 1:
            add_outer_products(work.scaled_means[span_of_effects(data.clusters, k)], factor, keep=1.0)
    if len(factor) == 1:
        for j in range(size):
            factor[0, j] = math.sqrt(factor[0, j] + work.penalties[j])
        return True
    for j in range(size):
        factor[j, j] += work.penalties[j]
        if not work.is_free[j]:
            for i in range(size):
                factor[i, j] = factor[j, i] = i == j
    return factor_lower(factor, work.status)


@outlined
def _whiten(work: Trajectory, transposed: bool) -> None:
    """vector ← L⁻¹·vector or L'⁻¹·vector, with 0 for the coefficients at a point mass."""
    vector = work.vector
    for j in range(len(vector)):
        vector[j] = vector[j] if work.is_free[j] else 0.0
    if len(work.factor) > 1:
        solve_lower(work.factor, vector, transposed)
    else:
        for j in range(len(vector)):
            vector[j] /= work.factor[0, j]


@outlined
def _log_posterior(state: State, data: Likelihood, work: Trajectory, k: int) -> float:
    """At the trial point. Its whitened gradient is left in `vector`."""
    value, gradient, sigma = log_likelihood(state, data, data.trial), work.vector, sigma_of(state)
    slopes = data.trial_terms[SLOPES]
    for i in range(len(slopes)):  # times σ, which keeps them in a single's range
        work.slopes[i] = sigma * slopes[i]
    multiply_roughly(work.curvature.columns, work.slopes, gradient)
    for j in range(len(gradient)):
        standard = work.point[j] / sigma
        gradient[j] -= work.penalties[j] * standard
        value -= 0.5 * work.penalties[j] * standard * standard
    if len(work.effects):
        span, precision = span_of_effects(data.clusters, k), effect_precision(state, k)
        sum_by_cluster(data.clusters, k, slopes, 1, work.by_cluster)
        effects, pulls, carried = work.effects[span], work.by_cluster[span], work.carried[span]
        for g in range(len(effects)):
            pulls[g] = sigma * carried[g] * (precision * effects[g] - pulls[g])
        combine_rows(pulls, work.curvature.means[span], gradient, keep=1.0)
        value -= 0.5 * precision * dot(effects, effects)
    _whiten(work, False)
    return value


@outlined
def add_step(data: Likelihood, work: Trajectory, step: Floats, linear: Floats) -> None:
    """linear += the columns times a step. Its rounding error is relative to the step, and not to `linear`."""
    if work.is_rough:
        add_roughly(work.curvature.columns, step, work.slopes, linear)
    else:
        add_columns(data.columns, 0, step, linear)


@compiled
def _drift(data: Likelihood, work: Trajectory, walls: Walls | None, k: int, time: float) -> bool:
    step = work.vector
    for j in range(len(step)):
        step[j] = time * work.momentum[j]
    _whiten(work, True)
    is_whole = bounce(walls, work.factor, work.point, work.momentum, time, step)
    add_multiple(work.point, 1.0, step)
    add_step(data, work, step, data.trial)
    if len(work.effects):
        span = span_of_effects(data.clusters, k)
        effects, shifts, carried = work.effects[span], work.by_cluster[span], work.carried[span]
        multiply(work.curvature.means[span], step, shifts)
        for g in range(len(effects)):
            shifts[g] *= carried[g]
            effects[g] -= shifts[g]
        add_to_rows(data.clusters, k, -1.0, work.by_cluster, data.trial)
    return is_whole


@compiled
def draw_steps(rng: np.random.Generator, length: float, angle: float) -> tuple[int, float, bool]:
    """How many to take, their angle, and whether that is about the usual one."""
    is_short, steps = rng.random() < _SHARE_SHORT, max(1, min(MOST_STEPS, int(length / angle + 0.5)))
    return steps, angle * (0.01 ** rng.random() if is_short else 0.8 + 0.3 * rng.random()), not is_short


@compiled
def adapt_angle(angle: Floats, gain: float) -> None:
    acceptance = math.exp(min(gain, 0.0)) if math.isfinite(gain) else 0.0
    angle[0] = min(_WIDEST, angle[0] * math.exp(_ADAPTATION_RATE * (acceptance - _ACCEPTANCE)))


@compiled
def follow_trajectory(
    rng: np.random.Generator,
    state: State,
    data: Likelihood,
    work: Trajectory,
    walls: Walls | None,
    adapt: bool,
) -> bool:
    """False if the mass matrix could not be factorised."""
    if len(work.point) == 0:
        return True
    flats, momentum, k = len(state.flat), work.momentum, int(rng.random() * len(work.curvature.within))
    copy(work.point[:flats], state.flat)
    copy(work.point[flats:], state.b)
    copy(work.penalties[flats:], state.penalties)
    copy(work.effects, state.effects)
    copy(data.trial, data.linear)
    for j in range(len(state.b) if len(state.inclusion) else 0):
        work.is_free[flats + j] = state.b[j] != 0
    if not _factor_mass(state, data, work, k):
        return False

    steps, angle, is_usual = draw_steps(rng, work.length, work.angle[0])
    for j in range(len(momentum)):
        momentum[j] = standard_normal(rng)
    end = _log_posterior(state, data, work, k)
    start, kick, time = end - 0.5 * dot(momentum, momentum), math.tan(0.5 * angle), math.sin(angle)
    for _ in range(steps):
        add_multiple(momentum, kick, work.vector)
        if not _drift(data, work, walls, k, time * sigma_of(state)):
            start = math.inf
            break
        end = _log_posterior(state, data, work, k)
        add_multiple(momentum, kick, work.vector)
    gain = end - 0.5 * dot(momentum, momentum) - start

    if adapt and is_usual:
        adapt_angle(work.angle, gain)
    if math.isfinite(gain) and gain >= -rng.standard_exponential():
        copy(state.flat, work.point[:flats])
        copy(state.b, work.point[flats:])
        copy(state.effects[: len(work.effects)], work.effects)
        copy(data.linear, data.trial)
    return True
