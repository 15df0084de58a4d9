"""The coordinate kernel: one coefficient at a time. O(p²) for a sweep, which reads half of G = Z'Z once.

With δ = b − point, bⱼ given the rest is Normal with precision (Gⱼⱼ + penaltyⱼ)/σ², and with mean
(gradientⱼ + Gⱼⱼ·pointⱼ − Σ_{i≠j} Gᵢⱼδᵢ)/(Gⱼⱼ + penaltyⱼ). The sum is split at j: the part after it is known
before the sweep starts, so only the part before it has to wait.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined, widen_vectors
from bayesreg._numba.ziggurat import fill_normals
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.kernel import Kernel, needs_least_squares
from bayesreg.sampling.gibbs.linalg.aligned import LANES, aligned_zeros
from bayesreg.sampling.gibbs.scales.conditional import Center, move_with_fit
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.state import State, Target, sigma_of
from bayesreg.sampling.gibbs.sweep import Run, run_sweeps

_RELAXATION = -0.5  # each draw leans to the far side of its conditional mean (Adler 1981)
_ROWS = 4  # rows of G that share one pass over a vector
STALLING_CONDITION = 1e4  # beyond it, single coefficients hardly move


class TriangularGram(NamedTuple):
    """G in parts, and the vectors of a sweep. All but `center` are padded to a multiple of _ROWS."""

    lower: Floats  # below the diagonal
    diagonal: Floats
    center: Center
    point: Floats
    point_after: Floats  # Σᵢ Gᵢⱼ·pointᵢ over i > j
    after: Floats  # the same for δ, rebuilt by every sweep so that no rounding error gathers
    delta: Floats
    drawn: Floats  # each coefficient's next δ, as far as it is known
    gain: Floats  # how far a draw falls for each unit of the sum before it


@compiled
def _begin_draws(rng: np.random.Generator, state: State, work: TriangularGram) -> None:
    """All of each draw but the sum before it, in loops that vectorise."""
    b, drawn, gain, after, diagonal = state.b, work.drawn, work.gain, work.after, work.diagonal
    gradient, point, normals = work.center.gradient, work.point, state.latent.normals
    noise = sigma_of(state) * math.sqrt(1 - _RELAXATION**2)
    fill_normals(rng, normals)
    for j in range(len(b)):
        variance = 1.0 / (diagonal[j] + state.penalties[j])
        gain[j] = (1 - _RELAXATION) * variance
        drawn[j] = _RELAXATION * b[j] + noise * math.sqrt(variance) * normals[j] - point[j]
    for j in range(len(b)):
        drawn[j] += gain[j] * (gradient[j] + diagonal[j] * point[j] - after[j])
    for j in range(len(after)):
        after[j] = work.delta[j] = 0.0


@outlined
def _finish_draws(work: TriangularGram) -> float:
    """Finish the draws in order, and return δ'Gδ. Zeros let each loop run to the end of a vector."""
    lower, after, delta, drawn, gain = work.lower, work.after, work.delta, work.drawn, work.gain
    widen_vectors(lower)
    curvature = 0.0
    for band in range(len(lower) // _ROWS):
        j = band * _ROWS  # after a range with a step, each index would be tested for its sign
        row0, row1, row2, row3 = lower[j], lower[j + 1], lower[j + 2], lower[j + 3]
        before0 = before1 = before2 = before3 = 0.0
        for k in range((j + LANES - 1) // LANES * LANES):
            before0 += row0[k] * delta[k]
            before1 += row1[k] * delta[k]
            before2 += row2[k] * delta[k]
            before3 += row3[k] * delta[k]
        delta0 = drawn[j] - gain[j] * before0
        before1 += row1[j] * delta0
        delta1 = drawn[j + 1] - gain[j + 1] * before1
        before2 += row2[j] * delta0 + row2[j + 1] * delta1
        delta2 = drawn[j + 2] - gain[j + 2] * before2
        before3 += row3[j] * delta0 + row3[j + 1] * delta1 + row3[j + 2] * delta2
        delta3 = drawn[j + 3] - gain[j + 3] * before3
        delta[j], delta[j + 1], delta[j + 2], delta[j + 3] = delta0, delta1, delta2, delta3
        curvature += 2 * (delta0 * before0 + delta1 * before1 + delta2 * before2 + delta3 * before3)
        for k in range((j + _ROWS + LANES - 1) // LANES * LANES):
            after[k] += row0[k] * delta0 + row1[k] * delta1 + row2[k] * delta2 + row3[k] * delta3
    for j in range(len(lower)):
        curvature += work.diagonal[j] * delta[j] * delta[j]
    return curvature


@compiled
def _step(rng: np.random.Generator, target: Target, state: State, work: TriangularGram, adapt: bool) -> bool:
    _begin_draws(rng, state, work)
    curvature = _finish_draws(work)
    for j in range(len(state.b)):
        state.b[j] = work.point[j] + work.delta[j]
    of_delta, of_point = move_with_fit(rng, target, state, work.center, curvature, adapt)
    for j in range(len(state.b)):
        work.after[j] = of_delta * work.after[j] + of_point * work.point_after[j]
    return True


@compiled
def _sweeps(run: Run) -> None:
    run_sweeps(_step, run)


class Coordinate(Kernel):
    name = "coordinate"
    moves = (Move.RESIDUAL, Move.SIGNAL, Move.NOISE, Move.SPREAD)
    sweeps = staticmethod(_sweeps)
    is_local = True

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        return needs_least_squares(regression)

    def workspace(self) -> TriangularGram:
        lower, diagonal = self._parts
        point = np.pad(self.approximation.mean, (0, len(lower) - self.count))
        after, delta, drawn, gain = aligned_zeros(4, len(lower), float)
        center = Center.of(self.approximation.reduced, self.approximation.mean)
        return TriangularGram(lower, diagonal, center, point, point @ lower, after, delta, drawn, gain)

    def resume(self, workspace: TriangularGram, state: State) -> None:
        workspace.after[:] = (state.b - workspace.center.point) @ workspace.lower[: self.count]

    @cached_property
    def _parts(self) -> tuple[Floats, Floats]:
        gram = np.pad(self.approximation.reduced.gram, (0, -self.count % _ROWS))
        lower = aligned_zeros(len(gram), len(gram), float)
        lower[:, : len(gram)] = np.tril(gram, -1)
        return lower, np.diag(gram).copy()

    @property
    def workspace_size(self) -> float:
        return 2.0 * self.count**2

    @property
    def cost(self) -> float:
        return 500 + 25 * self.count + 0.08 * self.count**2

    @property
    def condition(self) -> float:
        return self.approximation.condition

    @property
    def is_promising(self) -> bool:
        return 12 < self.count < 2 * self.regression.design.n and self.condition < STALLING_CONDITION
