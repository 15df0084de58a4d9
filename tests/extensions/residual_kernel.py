"""A kernel that the package does not know: one coefficient at a time, from the residuals."""

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg.sampling.gibbs.kernel import Kernel, needs_least_squares
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, dot
from bayesreg.sampling.gibbs.scales.conditional import Center, move_with_fit
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.state import sigma_of
from bayesreg.sampling.gibbs.sweep import run_sweeps


class Residuals(NamedTuple):
    columns: np.ndarray
    y: np.ndarray
    residual: np.ndarray
    center: Center  # at b = 0


@compiled
def step(rng, target, state, work, adapt):
    b, residual = state.b, work.residual
    for j in range(len(b)):
        column = work.columns[j]
        add_multiple(residual, b[j], column)
        variance = 1 / (dot(column, column) + state.penalties[j])
        b[j] = (
            variance * dot(column, residual) + sigma_of(state) * math.sqrt(variance) * rng.standard_normal()
        )
        add_multiple(residual, -b[j], column)
    fitted_square = 0.0
    for i in range(len(residual)):
        fitted_square += (work.y[i] - residual[i]) ** 2
    move_with_fit(rng, target, state, work.center, fitted_square, adapt)
    return True


@compiled
def sweeps(run):
    run_sweeps(step, run)


class Residual(Kernel):
    name = "residual"
    moves = (Move.NOISE, Move.SPREAD)
    sweeps = staticmethod(sweeps)
    condition = 1.0

    @classmethod
    def refusal(cls, regression):
        return needs_least_squares(regression)

    def workspace(self):
        reduced = self.approximation.reduced
        center = Center.of(reduced, np.zeros(self.count))
        return Residuals(
            np.ascontiguousarray(reduced.Z.T), np.array(reduced.y), np.zeros(reduced.rank), center
        )

    def resume(self, workspace, state):
        workspace.residual[:] = workspace.y - state.b @ workspace.columns

    @property
    def workspace_size(self):
        return self.approximation.reduced.Z.size

    @property
    def cost(self):
        return 500 + self.workspace_size
