"""The sparse kernel: as the collapsed one, but the local scales too are moved with b integrated out."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats, Indices
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.gaussian.collapsed import Collapsed
from bayesreg.sampling.gibbs.gaussian.prior_covariance import (
    PriorCovariance,
    correct_prior_draw,
    form_covariance,
)
from bayesreg.sampling.gibbs.likelihood import needs_latent_weights
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, combine_rows, solve_lower
from bayesreg.sampling.gibbs.neighbors import correlated_pairs
from bayesreg.sampling.gibbs.scales.conditional import draw_stretch, rescaling
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.selection.global_scale import move_global_scale
from bayesreg.sampling.gibbs.selection.local_scales import (
    LocalScales,
    flip,
    refresh,
    spread_over_sigma,
    swap,
    variance_of,
    widths_of,
)
from bayesreg.sampling.gibbs.selection.row_precision import RowPrecision, add_changes, factorize, invert
from bayesreg.sampling.gibbs.state import State, Target, sigma_of

_ROUNDS = 2  # of flips, swaps and a move of the global scale, each time that the covariance is formed
_NEIGHBORS = 12


class SparseProblem(NamedTuple):
    prior: PriorCovariance
    rows: RowPrecision
    scales: LocalScales
    residual: Floats  # y − Z·b

    @classmethod
    def of(cls, columns: Floats, y: Floats, floor: float, scales: LocalScales) -> SparseProblem:
        prior = PriorCovariance.of(columns)
        rows = RowPrecision.of(columns, y, floor, prior.covariance, prior.panel)
        return cls(prior, rows, scales, np.zeros(len(y)))


@compiled
def _publish(target: Target, state: State, scales: LocalScales) -> None:
    """Set the latent state from the local scales."""
    widths, latent, ratio = widths_of(state, scales), state.latent, spread_over_sigma(state, scales)
    for j in range(len(state.b)):
        state.penalties[j] = 1 / variance_of(target, j, scales.squares[j], widths)
        latent.precision[j] = latent.quadratic[j] = ratio**2 * state.penalties[j]
        latent.linear[j] = 0.0


@compiled
def _draw_coefficients(rng: np.random.Generator, state: State, problem: SparseProblem) -> None:
    """As in the collapsed step. The residual that this leaves is the fresh noise plus the dual variables."""
    prior, rows, sigma, residual = problem.prior, problem.rows, sigma_of(state), problem.residual
    for j in range(len(state.b)):
        prior.prior_draw[j] = state.latent.normals[j] / math.sqrt(state.penalties[j])
    combine_rows(prior.prior_draw, prior.columns, prior.prior_fit, keep=0.0)
    duals = rows.residual
    for i in range(len(duals)):
        residual[i] = sigma * standard_normal(rng)
        duals[i] = rows.y[i] - sigma * prior.prior_fit[i] - residual[i]
    solve_lower(rows.matrix, duals, transposed=False)
    solve_lower(rows.matrix, duals, transposed=True)
    correct_prior_draw(state, prior, sigma, duals)
    add_multiple(residual, 1.0, duals)


@compiled
def _move_scales(
    rng: np.random.Generator, target: Target, state: State, problem: SparseProblem, adapt: bool
) -> bool:
    """The local scales, the spread and σ. False if a factorisation failed."""
    rows, scales = problem.rows, problem.scales
    log_determinant, rows.misfit[0] = factorize(rows, 1.0)
    if math.isnan(log_determinant):
        return False
    for _ in range(_ROUNDS):
        invert(rows)
        flip(rng, target, state, rows, scales)
        swap(rng, target, state, rows, scales)
        add_changes(rows, rows.covariance)
        if not move_global_scale(rng, target, state, rows, scales, adapt):
            return False
        if state.widths[Move.MARGINAL_BOTH]:
            stretch = rescaling(target.dof, squares=rows.misfit[0] / sigma_of(state) ** 2, absolute=0.0)
            draw_stretch(rng, target, state, stretch, Move.MARGINAL_BOTH.value, adapt)
    return True


@compiled
def step_with_local_scales(
    rng: np.random.Generator, target: Target, state: State, problem: SparseProblem, adapt: bool
) -> bool:
    scales = problem.scales
    multiple = spread_over_sigma(state, scales) / widths_of(state, scales).scale  # 1 without a slab
    for j in range(len(state.b)):
        scales.squares[j] = (multiple * target.factors[j]) ** 2 / (
            state.latent.precision[j] - scales.has_slab
        )
    for j in range(len(scales.mixers)):
        scales.mixers[j] = state.latent.linear[j] ** 2 / state.latent.precision[j]
    form_covariance(rng, state, problem.prior)  # which also draws the Normals for b
    if not _move_scales(rng, target, state, problem, adapt):
        return False
    _publish(target, state, scales)
    _draw_coefficients(rng, state, problem)
    for skips_small in (False, True):
        refresh(rng, target, state, problem.rows.columns, problem.residual, scales, skips_small)
    _publish(target, state, scales)
    return True


def needs_a_column(regression: Regression) -> str | None:
    return None if regression.design.reduced.rank else "a column that the unpenalised ones do not explain"


class Sparse(Collapsed):
    name = "sparse"
    moves: ClassVar[tuple[Move, ...]] = (Move.MARGINAL_BOTH, Move.PREDICTOR, Move.SPREAD)
    step: ClassVar[Any] = staticmethod(step_with_local_scales)

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        if len(regression.blocks) > 1 or not regression.only_block.prior.has_local_scales:
            return "a single horseshoe"
        return needs_latent_weights(regression) or needs_a_column(regression)

    def problem(self, columns: Floats, y: Floats, floor: float) -> Any:
        scales = LocalScales.of(self.count, self.rank, self._pairs, self.regression.only_block.prior)
        return SparseProblem.of(columns, y, floor, scales)

    @cached_property
    def _pairs(self) -> Indices:
        return np.ascontiguousarray(correlated_pairs(self.approximation.reduced.Z.T, _NEIGHBORS))

    @property
    def step_size(self) -> float:
        return super().step_size + self.rank**2

    @property
    def step_cost(self) -> float:
        rank = self.rank
        factoring = 7 * (1000 + 3 * rank**2 + 0.012 * rank**3)
        column_moves = 5 * rank * (300 + 0.15 * rank**2)
        return super().step_cost + _ROUNDS * (factoring + column_moves + self.count * (30 + 0.6 * rank))

    @property
    def is_promising(self) -> bool:
        return self.count > self.rank
