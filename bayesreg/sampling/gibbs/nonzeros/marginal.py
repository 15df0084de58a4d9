"""For wide data: σ and the spreads with b integrated out, and then b, with no determinant.

Given the latent precisions, y has the covariance σ²·M, where M = I + Z·Z'/penalties. For any c, |M|^−½ is
c^(−ν/2) times the integral of exp(−z'Mz/2c), so a draw of z can stand for it (Ellam, Strathmann, Girolami and
Murray 2017). With c as M's mean eigenvalue, z says little more of the spreads than y does. They move with
σ²c held, which is the direction that wide data leave open. One run of Lanczos's method gives y'M⁻¹y along it.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot, scale
from bayesreg.sampling.gibbs.linalg.columns import add_nonzeros, product_with
from bayesreg.sampling.gibbs.nonzeros.problem import Problem, follow_step, project, try_step
from bayesreg.sampling.gibbs.scales.conditional import draw_stretch, rescaling
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.slice import slice_step, take_step
from bayesreg.sampling.gibbs.state import State, Target, sigma_of

_MOST_STEPS = 3000
_TOLERANCE = 1e-5  # of a solver's squared residual, over σ². It bounds b's squared error in posterior sds.
_QUADRATURE_TOLERANCE = 1e-6  # of the last term in the log density


class Marginal(NamedTuple):
    solution: Floats
    residual: Floats
    direction: Floats
    inverse: Floats  # of M's diagonal
    noise: Floats  # a draw of b from its prior, over σ
    diagonal: Floats  # Lanczos's matrix
    beside: Floats

    @classmethod
    def of(cls, rows: int, count: int) -> Marginal:
        return cls._make([*np.zeros((4, rows)), np.zeros(count), *np.zeros((2, _MOST_STEPS))])


@outlined
def _apply(state: State, problem: Problem, vector: Floats) -> None:
    """trial ← (M − I)·vector, for a vector that has been projected."""
    image = problem.trial.values
    for i in range(len(image)):
        image[i] = 0.0
    for j in range(len(state.b)):
        add_nonzeros(problem.columns, j, product_with(problem.columns, j, vector) / state.penalties[j], image)
    project(problem, problem.trial)


@compiled
def _set_diagonal(state: State, problem: Problem, work: Marginal) -> None:
    columns, inverse = problem.columns, work.inverse
    for i in range(len(inverse)):
        inverse[i] = 1.0
    for j in range(len(state.b)):
        for entry in range(columns.starts[j], columns.starts[j + 1]):
            inverse[columns.rows[entry]] += columns.values[entry] ** 2 / state.penalties[j]
    for i in range(len(inverse)):
        inverse[i] = 1 / inverse[i]


@outlined
def _solve_perturbed(
    rng: np.random.Generator, state: State, problem: Problem, work: Marginal, share: float
) -> bool:
    """solution ← M⁻¹(share·y − Z·noise − e), for a new `noise` and a standard e. False if it stalls."""
    for j in range(len(work.noise)):
        work.noise[j] = standard_normal(rng) / math.sqrt(state.penalties[j])
    try_step(problem, work.noise)
    image, residual, direction, last = problem.trial.values, work.residual, work.direction, math.inf
    for i in range(len(image)):
        image[i], work.solution[i] = share * problem.residual.values[i] - image[i] - standard_normal(rng), 0.0
    project(problem, problem.trial)
    copy(residual, image)
    _set_diagonal(state, problem, work)
    for _ in range(_MOST_STEPS):
        if dot(residual, residual) < _TOLERANCE:
            return True
        for i in range(len(image)):
            image[i] = work.inverse[i] * residual[i]
        project(problem, problem.trial)
        size = dot(residual, image)
        for i in range(len(image)):
            direction[i] = image[i] + size / last * direction[i]
        _apply(state, problem, direction)
        add_multiple(image, 1.0, direction)
        length, last = size / dot(direction, image), size
        add_multiple(work.solution, length, direction)
        add_multiple(residual, -length, image)
    return False


@compiled
def _lanczos(state: State, problem: Problem, work: Marginal, widest: float, whole: float) -> int:
    """From y, until y'M⁻¹y has settled even with M − I multiplied by `widest`. Returns the steps, or 0."""
    current, before, image = work.direction, work.residual, problem.trial.values
    copy(current, problem.residual.values)
    scale(current, dot(current, current) ** -0.5)
    beside, pivot, term, total = 0.0, 1.0, 1.0, 0.0
    for k in range(_MOST_STEPS):
        _apply(state, problem, current)
        work.diagonal[k], work.beside[k] = dot(current, image), beside
        pivot = 1 + widest * work.diagonal[k] - (widest * beside) ** 2 / pivot
        for i in range(len(image)):
            image[i] -= work.diagonal[k] * current[i] + beside * before[i]
        beside, total = math.sqrt(dot(image, image)), total + term / pivot
        term *= (widest * beside / pivot) ** 2
        if whole * term / pivot < _QUADRATURE_TOLERANCE * total:
            return k + 1
        for i in range(len(image)):
            before[i], current[i] = current[i], image[i] / beside
    return 0


@compiled
def _share_left(work: Marginal, steps: int, growth: float) -> float:
    """y'M⁻¹y over y'y, with M − I multiplied by `growth`."""
    taken = 0.0
    for k in range(steps - 1, 0, -1):
        taken = (growth * work.beside[k]) ** 2 / (1 + growth * work.diagonal[k] - taken)
    return 1 / (1 + growth * work.diagonal[0] - taken)


@compiled
def _log_density(t: float, given: Any) -> float:
    target, logs, work, steps, (signal, plain, through, size, effects, squares) = given
    growth = math.exp(2 * t)
    rise = (1 + growth * signal) / (1 + signal)  # of c
    value = 0.5 * effects * math.log(rise) - 0.5 * (plain + growth * through) / rise
    value -= 0.5 * rise * (size * _share_left(work, steps, growth) + squares)
    for i in range(len(logs)):
        change = target.rates[Move.MARGINAL_SPREAD.value, i] * t - target.rates[
            Move.MARGINAL_BOTH.value, i
        ] * 0.5 * math.log(rise)
        value += evaluate(from_row(target.hyperpriors[i]), logs[i] + change)
    return value


@outlined
def _slice_step(rng: np.random.Generator, given: Any, widths: Floats, adapt: bool) -> float:
    return slice_step(rng, _log_density, given, widths, Move.MARGINAL_SPREAD.value, adapt)


@compiled
def _move_scales(
    rng: np.random.Generator,
    target: Target,
    state: State,
    problem: Problem,
    work: Marginal,
    held: Any,
    adapt: bool,
) -> bool:
    move, both, unit = Move.MARGINAL_SPREAD.value, Move.MARGINAL_BOTH.value, sigma_of(state) ** -2
    if not _solve_perturbed(rng, state, problem, work, 0.0):
        return False
    _apply(state, problem, work.solution)
    plain, through, signal = dot(work.solution, work.solution), dot(work.solution, problem.trial.values), 0.0
    for j in range(len(state.b)):
        signal += problem.squares[j] / state.penalties[j] / target.dof
    steps = _lanczos(state, problem, work, math.exp(2 * state.widths[move]), target.dof)
    if steps == 0:
        return False
    size = unit * dot(problem.residual.values, problem.residual.values)
    effects, squares = held[0], unit * held[1]
    given = (target, state.logs, work, steps, (signal, plain, through, size, effects, squares))
    t = _slice_step(rng, given, state.widths, adapt)
    growth = math.exp(2 * t)
    rise = (1 + growth * signal) / (1 + signal)
    take_step(target, state, move, t)
    take_step(target, state, both, -0.5 * math.log(rise))
    scale(state.penalties, 1 / growth)
    misfit = rise * (size * _share_left(work, steps, growth) + squares)
    draw_stretch(rng, target, state, rescaling(target.dof + effects, misfit, 0.0), both, adapt)
    return True


@outlined
def draw_marginally(
    rng: np.random.Generator,
    target: Target,
    state: State,
    problem: Problem,
    work: Marginal,
    held: Any,
    adapt: bool,
) -> bool:
    """`held` is the count of any cluster effects, and their sum of squares. False if a solver fell short."""
    if not len(work.noise):
        return True
    try_step(problem, state.b)
    follow_step(problem, -1.0)  # the residual is now y
    is_moved = _move_scales(rng, target, state, problem, work, held, adapt)
    sigma = sigma_of(state)
    is_drawn = _solve_perturbed(rng, state, problem, work, 1 / sigma)
    for j in range(len(state.b)):
        state.b[j] = sigma * (
            work.noise[j] + product_with(problem.columns, j, work.solution) / state.penalties[j]
        )
    try_step(problem, state.b)
    follow_step(problem, 1.0)
    return is_moved and is_drawn
