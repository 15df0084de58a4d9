"""Moves of a prior's width, which carry along the coefficients that the data say little of.

Given p coefficients, a spread is known to about 1/√p. Given their ratios to it, the best determined ones hold
it still. A move that holds only those, and stretches the rest, is stopped by neither.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, dot, scale
from bayesreg.sampling.gibbs.nonzeros.coefficients import is_out
from bayesreg.sampling.gibbs.nonzeros.problem import (
    Problem,
    follow_step,
    gradient,
    move_to,
    project,
    try_step,
)
from bayesreg.sampling.gibbs.scales.conditional import Quadratic, Stretch, stretch_density
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.slice import slice_step, take_step
from bayesreg.sampling.gibbs.selection.pareto_moves import ParetoMoves, redraw, step_hyperparameters
from bayesreg.sampling.gibbs.state import State, Target, log_spread, sigma_of
from bayesreg.sampling.gibbs.sweep import update_priors

_ADAPTATION_RATE = 0.1


class Spreads(NamedTuple):
    usual: Floats  # each block's log(spread/σ), which warm-up adapts
    widths: Floats  # of the slices, by move
    step: Floats

    @classmethod
    def of(cls, regression: Regression, approximation: NormalApproximation) -> Spreads:
        blocks, sigma = regression.blocks, approximation.sigma
        spreads = [
            block.prior.spread(sigma, each)
            for block, each in zip(blocks, approximation.strengths, strict=True)
        ]
        return cls(
            np.log(spreads) - math.log(sigma),
            np.ones(Move.SPREAD + len(blocks)),
            np.zeros(len(regression.factors)),
        )


@outlined
def stretch_weak(
    rng: np.random.Generator,
    target: Target,
    state: State,
    problem: Problem,
    work: Spreads,
    k: int,
    adapt: bool,
) -> None:
    """Block k's spread, given the latent precisions. Those alone settle which coefficients are carried."""
    move, block, log_width = Move.SPREAD.value + k, target.blocks[k], log_spread(target, state, k)
    if adapt:
        work.usual[k] += _ADAPTATION_RATE * (log_width - math.log(sigma_of(state)) - work.usual[k])
    usual, inverse, held, squares = math.exp(2 * work.usual[k]), math.exp(-log_width), 0.0, 0.0
    for j in range(len(state.b)):
        work.step[j] = 0.0
    for j in range(block.start, block.stop):
        if usual * problem.squares[j] < state.latent.precision[j]:
            work.step[j] = state.b[j]
        elif not is_out(state, j):
            held, squares = held + 1, squares + state.latent.precision[j] * (state.b[j] * inverse) ** 2
    try_step(problem, work.step)
    direction, unit = problem.trial.values, sigma_of(state) ** -2
    misfit = Quadratic(
        0.0, -2 * unit * dot(direction, problem.residual.values), unit * dot(direction, direction)
    )
    given = (target, state.logs, Stretch(-held, misfit, Quadratic(squares, 0.0, 0.0), 0.0), move)
    t = slice_step(rng, stretch_density, given, work.widths, move, adapt)
    take_step(target, state, move, t)
    follow_step(problem, math.expm1(t))
    add_multiple(state.b, math.expm1(t), work.step)
    scale(state.penalties[block.start : block.stop], math.exp(-2 * t))


@compiled
def _accepts(rng: np.random.Generator, state: State, given: Any, rise: float) -> bool:
    problem, work = given
    try_step(problem, work.trial)
    change, residual = problem.trial, problem.residual
    misfit = dot(change.values, change.values) + 2 * dot(change.values, residual.values)
    if not rise - 0.5 * misfit / sigma_of(state) ** 2 > -rng.standard_exponential():
        return False
    follow_step(problem, -1.0)
    return True


@outlined
def move_rates(
    rng: np.random.Generator,
    target: Target,
    state: State,
    problem: Problem,
    work: ParetoMoves,
    signs: Floats,
    adapt: bool,
) -> None:
    """As for dense columns under an adaptive lasso. The latent state is drawn again afterwards."""
    if not len(work.trial):
        return
    b, precision, spread = state.b, sigma_of(state) ** -2, math.exp(log_spread(target, state, 0))
    for j in range(len(b)):
        information = problem.squares[j] * precision
        score = gradient(problem, j, problem.residual) * precision + information * b[j]
        drawn = redraw(rng, b[j], score, information, state.shapes[0], spread / target.factors[j])
        if signs[j] * drawn >= 0:
            move_to(problem, state, j, drawn)
        work.squares[j] = problem.squares[j]
    project(problem, problem.residual)
    step_hyperparameters(rng, target, state, work, _accepts, (problem, work), adapt)
    update_priors(rng, target, state)
