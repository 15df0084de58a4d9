"""The "block" kernel: all coefficients at once, from a Cholesky factor. O(p³) for a sweep."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.sampling.gibbs.gaussian.latent_weights import Weighted
from bayesreg.sampling.gibbs.gaussian.pairs import PairedKernel
from bayesreg.sampling.gibbs.linalg.blas import combine_rows, copy, dot, inner_products, multiply
from bayesreg.sampling.gibbs.linalg.elimination import System, eliminate, load, padded, substitute
from bayesreg.sampling.gibbs.scales.conditional import (
    Center,
    draw_stretch,
    move_noise,
    move_with_fit,
    rescaling,
)
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.state import State, Target, sigma_of

_RELAXATION = -0.25  # each draw leans to the far side of its conditional mean (Adler 1981)


class NormalEquations(NamedTuple):
    gram: Floats  # G = Z'Z, padded
    center: Center
    system: System
    delta: Floats  # b − center.point
    step: Floats  # from b to its next draw, made from standard Normals in place

    @classmethod
    def of(cls, gram: Floats, center: Center) -> NormalEquations:
        size = len(gram)
        return cls(padded(gram), center, System.of(size), delta=np.zeros(size), step=np.zeros(size))


@compiled
def _curvature(equations: NormalEquations, b: Floats) -> float:
    """δ'Gδ for δ = b − point. Leaves G in the system, and −Gδ in its spare row."""
    for i in range(len(b)):
        equations.delta[i] = b[i] - equations.center.point[i]
    load(equations.system, equations.gram, equations.delta)
    return -dot(equations.delta, equations.system.rows[len(b)])


@compiled
def _draw_jointly(
    rng: np.random.Generator, target: Target, state: State, equations: NormalEquations, adapt: bool
) -> bool:
    """With A = G + diag(penalties), σ with b integrated out, and then b ~ Normal(A⁻¹Z'y, σ²A⁻¹).

    The first is ∝ σ^−ν·exp(−min(RSS + b'·penalties·b)/2σ²), with the spreads following σ. The order matters
    (Rajaratnam et al. 2019). Solving for the step from the current b keeps every digit.
    """
    b, center, system, step, size = state.b, equations.center, equations.system, equations.step, len(state.b)
    rows = system.rows
    objective = center.rss[0] + _curvature(equations, b)
    for i in range(size):
        penalty = state.penalties[i]
        objective += penalty * b[i] * b[i] - 2 * equations.delta[i] * center.gradient[i]
        rows[i, i] += penalty
        rows[i, size] = center.gradient[i] + rows[size, i] - penalty * b[i]
        step[i] = standard_normal(rng)  # here, where nothing waits for it
    if not eliminate(system):
        return False
    sigma, growth = sigma_of(state), 1.0
    if state.widths[Move.MARGINAL_BOTH]:
        for i in range(size):
            objective -= (rows[i, size] / system.scale[i]) ** 2
        stretch = rescaling(target.dof, squares=objective / sigma**2, absolute=0.0)
        growth = draw_stretch(rng, target, state, stretch, Move.MARGINAL_BOTH.value, adapt)
    reach = 1 - _RELAXATION * growth
    noise = sigma * growth * math.sqrt(1 - _RELAXATION**2)
    for i in range(size):
        step[i] = reach * rows[i, size] + noise * system.scale[i] * step[i]
    substitute(system, step)
    for i in range(size):
        b[i] += step[i]
    return True


@compiled
def _step(
    rng: np.random.Generator, target: Target, state: State, equations: NormalEquations, adapt: bool
) -> bool:
    if len(state.b) == 0:
        move_noise(rng, target, state, equations.center.rss[0], target.dof, adapt)
        return True
    drawn = _draw_jointly(rng, target, state, equations, adapt)
    if state.widths[Move.SIGNAL] or state.widths[Move.NOISE]:
        move_with_fit(rng, target, state, equations.center, _curvature(equations, state.b), adapt)
    return drawn


@compiled
def _refresh(state: State, weighted: Weighted, equations: NormalEquations) -> None:
    """The cross-products of the new table, about the present b."""
    Z, y, center = weighted.table[len(state.flat) : -1], weighted.table[-1], equations.center
    if len(state.b) == 0:
        center.rss[0] = dot(y, y)
        return
    inner_products(Z, equations.gram)
    combine_rows(state.b, Z, weighted.fitted, keep=0.0)
    for i in range(len(y)):
        weighted.residual[i] = y[i] - weighted.fitted[i]
    copy(center.point, state.b)
    multiply(Z, weighted.residual, center.gradient)
    multiply(Z, weighted.fitted, center.gram_point)
    center.rss[0] = dot(weighted.residual, weighted.residual)


class Cholesky(PairedKernel):
    name = "block"
    moves = (Move.MARGINAL_BOTH, Move.SIGNAL, Move.NOISE, Move.PREDICTOR, Move.SPREAD)
    step, refresh = staticmethod(_step), staticmethod(_refresh)

    def fixed_problem(self) -> NormalEquations:
        reduced = self.approximation.reduced
        return NormalEquations.of(reduced.gram, Center.of(reduced, self.approximation.mean))

    def problem(self, columns: Floats, y: Floats, floor: float) -> NormalEquations:
        center = Center.of(self.approximation.reduced, self.approximation.mean)
        return NormalEquations.of(np.zeros((self.count, self.count)), center)

    @property
    def step_size(self) -> float:
        return 2.0 * self.count**2

    @property
    def step_cost(self) -> float:
        return 300 + 40 * self.count + 3 * self.count**2 + 0.008 * self.count**3

    @property
    def refresh_cost(self) -> float:
        return 0.5 * self.count + 0.015 * self.count**2

    @property
    def condition(self) -> float:
        return self.approximation.condition

    @property
    def is_promising(self) -> bool:
        return self.count < max(2 * self.regression.design.n, 32)
