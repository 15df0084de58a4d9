"""The coordinate kernel for a family that is Gaussian given a latent weight for each row. O(np) for a sweep.

With W the weights, e the working residual and c = zⱼ'Wzⱼ + penaltyⱼ, bⱼ given the rest is

    Normal(bⱼ + (zⱼ'We − penaltyⱼ·bⱼ)/c, σ²/c)

A flat coefficient has no penalty.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined, widen_vectors
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.effects.columns import ClusterColumns, trade_cluster_columns
from bayesreg.sampling.gibbs.effects.draws import held_effects
from bayesreg.sampling.gibbs.gaussian.coordinate import STALLING_CONDITION
from bayesreg.sampling.gibbs.gaussian.null_space import draw_in_null_space, null_directions
from bayesreg.sampling.gibbs.kernel import Kernel, needs_coefficients
from bayesreg.sampling.gibbs.likelihood import (
    Likelihood,
    augment,
    move_effects,
    needs_latent_weights,
    predict,
    stretch_predictor,
)
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy
from bayesreg.sampling.gibbs.linalg.columns import add_column, column_of
from bayesreg.sampling.gibbs.linalg.markers import Markers, markers_of
from bayesreg.sampling.gibbs.reflection import RareColumns, reflect_rare_columns
from bayesreg.sampling.gibbs.scales.conditional import move_noise, stretch_signal
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.state import State, Target, sigma_of
from bayesreg.sampling.gibbs.sweep import Run, run_sweeps

_RELAXATION = -0.6  # each draw leans to the far side of its conditional mean (Adler 1981)
_SWEEPS_PER_REFRESH = 8  # of the linear predictor, whose rounding error the stretches multiply
_FEWEST_COLUMNS = 40  # with fewer, the latent weights cost more than a Gram matrix


class WeightedResiduals(NamedTuple):
    likelihood: Likelihood
    rare: RareColumns | None
    null_directions: Floats
    cluster_columns: ClusterColumns
    weights: Floats
    working_y: Floats
    residual: Floats
    signal: Floats  # the penalised columns' part of the linear predictor
    age: Floats  # one number: sweeps since the last refresh


@compiled
def _draw_one(
    rng: np.random.Generator, state: State, j: int, gradient: float, curvature: float, sigma: float
) -> float:
    """Given zⱼ'We and zⱼ'Wzⱼ, where j counts the flat columns too. Returns the step."""
    penalized = j - len(state.flat)
    if penalized >= 0:
        gradient -= state.penalties[penalized] * state.b[penalized]
        curvature += state.penalties[penalized]
    noise = sigma * math.sqrt((1 - _RELAXATION**2) / curvature) * standard_normal(rng)
    step = (1 - _RELAXATION) * gradient / curvature + noise
    if penalized >= 0:
        state.b[penalized] += step
    else:
        state.flat[j] += step
    return step


@outlined
def _draw_coefficients(rng: np.random.Generator, state: State, work: WeightedResiduals) -> None:
    """In pairs. One loop takes the last pair's steps from the residual, and forms the next pair's sums."""
    columns, weights, residual, sigma = work.likelihood.columns, work.weights, work.residual, sigma_of(state)
    count, last0 = len(state.flat) + len(state.b), column_of(columns, 0)[0]
    widen_vectors(last0)
    last1, by0, by1, constant = last0, 0.0, 0.0, 0.0
    for j in range(0, count, 2):
        next0, scale0, shift0 = column_of(columns, j)
        next1, scale1, shift1 = column_of(columns, min(j + 1, count - 1))
        gradient0 = gradient1 = curvature0 = curvature1 = overlap = 0.0
        for i in range(len(residual)):
            residual[i] = left = residual[i] + constant - by0 * last0[i] - by1 * last1[i]
            entry0, entry1 = scale0 * next0[i] - shift0, scale1 * next1[i] - shift1
            weighted0, weighted1 = weights[i] * entry0, weights[i] * entry1
            gradient0 += weighted0 * left
            gradient1 += weighted1 * left
            curvature0 += weighted0 * entry0
            curvature1 += weighted1 * entry1
            overlap += weighted0 * entry1
        step0, step1 = _draw_one(rng, state, j, gradient0, curvature0, sigma), 0.0
        if j + 1 < count:
            step1 = _draw_one(rng, state, j + 1, gradient1 - overlap * step0, curvature1, sigma)
        last0 = next0
        last1 = next1
        by0 = step0 * scale0
        by1 = step1 * scale1
        constant = step0 * shift0 + step1 * shift1
    for i in range(len(residual)):
        residual[i] += constant - by0 * last0[i] - by1 * last1[i]


@compiled
def _move_given_weights(
    rng: np.random.Generator, target: Target, state: State, work: WeightedResiduals, adapt: bool
) -> None:
    linear, signal, residual = work.likelihood.linear, work.signal, work.residual
    copy(signal, linear)
    add_multiple(signal, -1.0, work.likelihood.offset)
    for k in range(len(state.flat)):
        add_column(work.likelihood.columns, k, 0.0, -state.flat[k], signal)
    rss = cross = square = 0.0
    for i in range(len(signal)):
        rss += work.weights[i] * residual[i] * residual[i]
        cross += work.weights[i] * residual[i] * signal[i]
        square += work.weights[i] * signal[i] * signal[i]
    growth, rise = stretch_signal(rng, target, state, cross, square, adapt)
    add_multiple(linear, growth - 1.0, signal)
    held, squares = held_effects(state, work.likelihood.clusters, len(work.likelihood.clusters.places))
    move_noise(rng, target, state, rss + rise + squares, target.dof + len(state.flat) + held, adapt)
    move_effects(rng, target, state, work.likelihood, work.weights, work.working_y, 0, adapt)


@compiled
def _step(
    rng: np.random.Generator, target: Target, state: State, work: WeightedResiduals, adapt: bool
) -> bool:
    likelihood, linear = work.likelihood, work.likelihood.linear
    if work.age[0] >= _SWEEPS_PER_REFRESH:
        predict(state, likelihood)
        work.age[0] = 0.0
    work.age[0] += 1
    augment(rng, state, likelihood, work.weights, work.working_y)
    for i in range(len(linear)):
        work.residual[i] = work.working_y[i] - linear[i]
    _draw_coefficients(rng, state, work)
    draw_in_null_space(rng, state, work.null_directions)
    trade_cluster_columns(rng, state, likelihood, work.cluster_columns)
    for i in range(len(linear)):
        linear[i] = work.working_y[i] - work.residual[i]
    _move_given_weights(rng, target, state, work, adapt)

    stretch_predictor(rng, target, state, likelihood, adapt)
    reflect_rare_columns(rng, target, state, likelihood, work.rare)
    return True


@compiled
def _sweeps(run: Run) -> None:
    run_sweeps(_step, run)


class WeightedCoordinate(Kernel):
    name = "coordinate"
    moves = (Move.SIGNAL, Move.NOISE, Move.PREDICTOR, Move.SPREAD)
    sweeps = staticmethod(_sweeps)
    is_local = True

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        if regression.is_least_squares:
            return "clusters, or a family with a latent weight for each row"
        return needs_latent_weights(regression) or needs_coefficients(regression)

    def workspace(self) -> WeightedResiduals:
        n = len(self.regression.kernel_rows.y)
        return WeightedResiduals(
            likelihood=Likelihood.of(self.regression, self.regression.kernel_rows, self._markers),
            rare=RareColumns.of(self.regression),
            null_directions=self._null_directions,
            cluster_columns=self._cluster_columns,
            weights=np.zeros(n),
            working_y=np.zeros(n),
            residual=np.zeros(n),
            signal=np.zeros(n),
            age=np.zeros(1),
        )

    def resume(self, workspace: WeightedResiduals, state: State) -> None:
        workspace.age[:] = _SWEEPS_PER_REFRESH

    @cached_property
    def _markers(self) -> Markers | None:
        is_whole = self.regression.kernel_rows.columns is self.regression.columns
        return markers_of(self.regression) if is_whole else None

    @cached_property
    def _null_directions(self) -> Floats:
        return null_directions(self.regression)

    @cached_property
    def _cluster_columns(self) -> ClusterColumns:
        return ClusterColumns.of(self.regression)

    @property
    def workspace_size(self) -> float:
        return 8.0 * self.regression.design.n + self.regression.columns.size / 8

    @property
    def cost(self) -> float:
        return 1000 + 50 * self.count + len(self.regression.kernel_rows.y) * (60 + 0.3 * self.count)

    @property
    def condition(self) -> float:
        return self.approximation.condition

    @property
    def is_promising(self) -> bool:
        return self.count >= _FEWEST_COLUMNS and self.condition < STALLING_CONDITION
