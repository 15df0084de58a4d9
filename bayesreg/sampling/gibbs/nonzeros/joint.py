"""A joint draw of the coefficients by conjugate gradients, which collinear columns hardly slow.

With A = Z'Z + penalties, b is Normal(A⁻¹Z'y, σ²A⁻¹). Let η ~ Normal(Z'y, σ²A), and let u solve A·u = A·b + η
but for a residual r. The map b → u − b is its own reverse, as u depends on b only through that sum. It is
accepted with the chance exp(r'(u − 2b)/σ²), and the draw is exact however early the solver stops (Gilavert,
Moussaoui and Idier 2015). The solver starts from a fixed point, since a start at b would break the symmetry.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, dot
from bayesreg.sampling.gibbs.nonzeros.coefficients import is_out
from bayesreg.sampling.gibbs.nonzeros.problem import Problem, follow_step, gradient, project, try_step
from bayesreg.sampling.gibbs.state import State, sigma_of

MOST_STEPS = 500
_FIRST_TOLERANCE, _WIDEST = (
    0.01,
    0.3,
)  # of the residual's squared length over σ², in the preconditioner's units
_ACCEPTANCE, _ADAPTATION_RATE = 0.85, 2.0


class Joint(NamedTuple):
    """It has no coefficients if the kernel makes no such draw."""

    point: Floats  # near the posterior mean
    is_free: np.ndarray  # of any sign
    inverse: Floats  # of A's diagonal, or 0 for a coefficient that is held
    step: Floats  # u − 2b
    residual: Floats
    direction: Floats
    image: Floats  # A times that
    tolerance: Floats  # one number, which warm-up adapts

    @classmethod
    def of(cls, point: Floats, signs: Floats) -> Joint:
        return cls._make(
            [np.array(point), signs == 0, *np.zeros((5, len(point))), np.array([_FIRST_TOLERANCE])]
        )


@compiled
def _begin(rng: np.random.Generator, state: State, problem: Problem, work: Joint) -> None:
    """At u = 2·point."""
    sigma, b, trial = sigma_of(state), state.b, problem.trial
    for j in range(len(b)):
        is_moved = work.is_free[j] and not is_out(state, j)
        work.inverse[j] = is_moved / (problem.squares[j] + state.penalties[j])
        work.step[j] = 2 * is_moved * (work.point[j] - b[j])
    try_step(problem, work.step)
    for i in range(len(trial.values)):
        trial.values[i] = problem.residual.values[i] - trial.values[i] + sigma * standard_normal(rng)
    project(problem, trial)
    for j in range(len(b)):
        noise = sigma * math.sqrt(state.penalties[j]) * standard_normal(rng)
        work.residual[j] = gradient(problem, j, trial) - state.penalties[j] * (b[j] + work.step[j]) + noise


@outlined
def draw_jointly(rng: np.random.Generator, state: State, problem: Problem, work: Joint, adapt: bool) -> None:
    if not len(work.point):
        return
    _begin(rng, state, problem, work)
    variance, last = sigma_of(state) ** 2, math.inf
    residual, direction, image = work.residual, work.direction, work.image
    for _ in range(MOST_STEPS):
        size = 0.0
        for j in range(len(residual)):
            size += work.inverse[j] * residual[j] ** 2
        if not size > work.tolerance[0] * variance:
            break
        for j in range(len(residual)):
            direction[j] = work.inverse[j] * residual[j] + size / last * direction[j]
        try_step(problem, direction)
        for j in range(len(residual)):
            image[j] = gradient(problem, j, problem.trial) + state.penalties[j] * direction[j]
        length, last = size / dot(direction, image), size
        add_multiple(work.step, length, direction)
        add_multiple(residual, -length, image)
    chance = math.exp(min(dot(residual, work.step) / variance, 0.0))
    if adapt:
        growth = math.exp(_ADAPTATION_RATE * (chance - _ACCEPTANCE))
        work.tolerance[0] = min(_WIDEST, work.tolerance[0] * growth)
    if rng.random() < chance:
        try_step(problem, work.step)
        follow_step(problem, 1.0)
        add_multiple(state.b, 1.0, work.step)
