"""The coordinate kernel for coefficients with signs: each in turn is a truncated Normal. It costs O(rp)."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.gaussian.pairs import PairedKernel
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot
from bayesreg.sampling.gibbs.scales.conditional import move_noise, stretch_signal
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.state import State, Target, sigma_of
from bayesreg.sampling.gibbs.truncated_normal import draw_beyond


class SignedProblem(NamedTuple):
    columns: Floats  # Z'
    y: Floats
    floor: float
    residual: Floats
    signs: Floats
    bounds: Floats


@compiled
def _step(
    rng: np.random.Generator, target: Target, state: State, problem: SignedProblem, adapt: bool
) -> bool:
    b, residual, sigma = state.b, problem.residual, sigma_of(state)
    copy(residual, problem.y)
    for j in range(len(b)):
        add_multiple(residual, -b[j], problem.columns[j])
    for j in range(len(b)):
        column = problem.columns[j]
        square = dot(column, column)
        variance = 1 / (square + state.penalties[j])
        mean = variance * (dot(column, residual) + square * b[j])
        drawn = draw_beyond(rng, mean, sigma * math.sqrt(variance), problem.signs[j], problem.bounds[j])
        add_multiple(residual, b[j] - drawn, column)
        b[j] = drawn
    cross = square = 0.0
    for i in range(len(residual)):
        fitted = problem.y[i] - residual[i]
        cross, square = cross + fitted * residual[i], square + fitted * fitted
    _, rise = stretch_signal(rng, target, state, cross, square, adapt)
    move_noise(rng, target, state, problem.floor + dot(residual, residual) + rise, target.dof, adapt)
    return True


class Truncated(PairedKernel):
    name = "coordinate"
    moves = (Move.SIGNAL, Move.NOISE, Move.PREDICTOR, Move.SPREAD)
    step = staticmethod(_step)
    keeps_signs = True

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        return super().refusal(regression) or (None if regression.signs.any() else "signs")

    def problem(self, columns: Floats, y: Floats, floor: float) -> Any:
        regression = self.regression
        return SignedProblem(columns, y, floor, np.zeros(len(y)), regression.signs, regression.bounds)

    @property
    def step_size(self) -> float:
        return float(self.rank)

    @property
    def step_cost(self) -> float:
        return 600 + self.count * (70 + 0.6 * self.rank)

    @property
    def condition(self) -> float:
        return self.approximation.condition
