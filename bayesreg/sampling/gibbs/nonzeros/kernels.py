"""A sweep over sparse columns, for Gaussian noise or a family that is Gaussian given latent weights."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats, Indices
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.effects.columns import ClusterColumns, trade_cluster_columns
from bayesreg.sampling.gibbs.effects.draws import held_effects
from bayesreg.sampling.gibbs.general.rates import rate_moves
from bayesreg.sampling.gibbs.kernel import Kernel
from bayesreg.sampling.gibbs.likelihood import (
    Likelihood,
    augment,
    move_effects,
    needs_latent_weights,
    predict,
    stretch_predictor,
)
from bayesreg.sampling.gibbs.linalg.blas import dot
from bayesreg.sampling.gibbs.linalg.columns import ENTRY_COST
from bayesreg.sampling.gibbs.nonzeros.coefficients import (
    Coordinates,
    draw_each,
    flip_groups,
    swap_pairs,
    swapped_pairs,
)
from bayesreg.sampling.gibbs.nonzeros.joint import Joint, draw_jointly
from bayesreg.sampling.gibbs.nonzeros.marginal import Marginal, draw_marginally
from bayesreg.sampling.gibbs.nonzeros.problem import Problem, clear, draw_flat, project, weigh
from bayesreg.sampling.gibbs.nonzeros.spreads import Spreads, move_rates, stretch_weak
from bayesreg.sampling.gibbs.reflection import RareColumns, reflect_rare_columns
from bayesreg.sampling.gibbs.scales.conditional import move_noise
from bayesreg.sampling.gibbs.scales.directions import Move, is_learned
from bayesreg.sampling.gibbs.selection.pareto_moves import ParetoMoves
from bayesreg.sampling.gibbs.state import State, Target
from bayesreg.sampling.gibbs.sweep import Run, run_sweeps

_SWEEPS_PER_REFRESH = 16  # of the linear predictor


class Sweep(NamedTuple):
    likelihood: Likelihood
    has_latent_weights: bool
    weights: Floats
    working_y: Floats
    problem: Problem
    coordinates: Coordinates
    joint: Joint
    marginal: Marginal
    spreads: Spreads
    rates: ParetoMoves
    cluster_columns: ClusterColumns
    rare: RareColumns | None
    age: Floats  # one number: sweeps since the last refresh


@compiled
def _begin(rng: np.random.Generator, state: State, work: Sweep) -> None:
    """Trades with the clusters' effects come first, as they need fresh `penalties`."""
    data, problem, residual = work.likelihood, work.problem, work.problem.residual
    trade_cluster_columns(rng, state, data, work.cluster_columns)
    is_due = work.age[0] >= _SWEEPS_PER_REFRESH
    work.age[0] = 1 if is_due else work.age[0] + 1
    if is_due:
        predict(state, data)
    if is_due or work.has_latent_weights:
        augment(rng, state, data, work.weights, work.working_y)
        weigh(problem, work.weights)
    clear(residual)
    for i in range(len(residual.values)):
        residual.values[i] = problem.roots[i] * (work.working_y[i] - data.linear[i])
    project(problem, residual)


@compiled
def _step(rng: np.random.Generator, target: Target, state: State, work: Sweep, adapt: bool) -> bool:
    data, problem, residual = work.likelihood, work.problem, work.problem.residual
    _begin(rng, state, work)
    shift = dot(problem.given.shifts, state.b)
    move_rates(rng, target, state, problem, work.rates, work.coordinates.signs, adapt)
    held, squares = held_effects(state, data.clusters, len(data.clusters.places))
    is_drawn = draw_marginally(rng, target, state, problem, work.marginal, (held, squares), adapt)
    draw_jointly(rng, state, problem, work.joint, adapt)
    flip_groups(rng, target, state, problem, work.coordinates)
    swap_pairs(rng, state, problem, work.coordinates)
    draw_each(rng, state, problem, work.coordinates)
    project(problem, residual)
    for k in range(len(target.blocks)):
        if state.widths[Move.SPREAD.value + k]:
            stretch_weak(rng, target, state, problem, work.spreads, k, adapt)
    move_noise(rng, target, state, dot(residual.values, residual.values) + squares, target.dof + held, adapt)
    draw_flat(rng, state, problem)
    if len(state.flat):  # the steps left the shifts out, which are 0 if the first is no intercept
        state.flat[0] += dot(problem.given.shifts, state.b) - shift
    for i in range(len(data.linear)):
        data.linear[i] = work.working_y[i] - residual.values[i] / problem.roots[i]
    move_effects(rng, target, state, data, work.weights, work.working_y, 0, adapt)
    stretch_predictor(rng, target, state, data, adapt)
    reflect_rare_columns(rng, target, state, data, work.rare)
    return is_drawn


@compiled
def _sweeps(run: Run) -> None:
    run_sweeps(_step, run)


class NonzeroCoordinate(Kernel):
    name = "coordinate"
    moves: ClassVar[tuple[Move, ...]] = (Move.NOISE, Move.PREDICTOR, Move.SPREAD)
    sweeps = staticmethod(_sweeps)
    is_local = True
    is_joint: ClassVar[bool] = False
    solver_passes: ClassVar[int] = 0  # over the non-zeros, in a typical sweep

    @classmethod
    def reads(cls, regression: Regression) -> bool:
        return regression.design.is_sparse

    @classmethod
    def unmet_need(cls, regression: Regression) -> str | None:
        return cls.refusal(regression)  # with or without a point mass, or signs

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        return needs_latent_weights(regression)

    def workspace(self) -> Sweep:
        regression, rows, moved = self.regression, self.regression.all_rows, slice(self.count * self.is_joint)
        if regression.is_least_squares:  # whose state has no flat coefficients
            rows = rows._replace(columns=regression.penalized_columns, y=rows.y - regression.design.y_center)
        return Sweep(
            likelihood=Likelihood.of(regression, rows),
            has_latent_weights=not regression.family.is_least_squares,
            weights=np.zeros(len(rows.y)),
            working_y=np.zeros(len(rows.y)),
            problem=Problem.of(regression),
            coordinates=Coordinates.of(regression, *self._pairs),
            joint=Joint.of(self.approximation.mean[moved], regression.signs[moved]),
            marginal=Marginal.of(len(rows.y), self.count * (Move.MARGINAL_SPREAD in self.moves)),
            spreads=Spreads.of(regression, self.approximation),
            rates=rate_moves(regression, np.zeros(self.count)),
            cluster_columns=self._cluster_columns,
            rare=RareColumns.of(regression),
            age=np.zeros(1),
        )

    def resume(self, workspace: Sweep, state: State) -> None:
        workspace.age[:] = _SWEEPS_PER_REFRESH

    @property
    def workspace_size(self) -> float:
        n, flats = self.regression.design.n, self.regression.flats
        return self._nonzeros + (20.0 + 2 * flats) * (n + self.count)

    @property
    def cost(self) -> float:
        regression = self.regression
        passes = 3 + 3 * (regression.favors_sparsity) + self.solver_passes
        each_row = 4 + regression.flats * passes / 2 + 10 * len(regression.effect_blocks)
        if not regression.family.is_least_squares:
            passes, each_row = passes + 1 + regression.flats, each_row + 60
        return 1000 + passes * (ENTRY_COST * self._nonzeros + 8 * self.count) + each_row * regression.design.n

    @property
    def condition(self) -> float:
        return 1.0  # it solves no system whose rounding errors reach the draws

    @property
    def _nonzeros(self) -> int:
        return self.regression.penalized_columns.values.nnz

    @cached_property
    def _pairs(self) -> tuple[Indices, Floats]:
        return swapped_pairs(self.regression)

    @cached_property
    def _cluster_columns(self) -> ClusterColumns:
        return ClusterColumns.of(self.regression)


class ConjugateGradients(NonzeroCoordinate):
    name = "block"
    is_local, is_joint = False, True
    solver_passes = 30


class NonzeroCollapsed(NonzeroCoordinate):
    name = "collapsed"
    moves = (Move.MARGINAL_SPREAD, Move.MARGINAL_BOTH, *NonzeroCoordinate.moves)
    solver_passes = 60

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        if regression.has_point_mass or regression.signs.any() or not is_learned(regression).all():
            return "a learned σ and learned strengths, with no signs and no point mass"
        return super().refusal(regression)

    @property
    def is_promising(self) -> bool:
        return 2 * self.count > self.regression.design.n
