"""The collapsed kernel of several blocks, whose spreads also move one at a time with b integrated out.

Each block keeps its own part K of the covariance, so a trial value of its spread costs O(r³) and not O(r²p).
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.gaussian.collapsed import Collapsed, DualProblem, draw_given_covariance
from bayesreg.sampling.gibbs.gaussian.prior_covariance import draw_prior, form_part
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot, factor_lower, scale, solve_lower
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.slice import log_hyperprior, slice_step, take_step
from bayesreg.sampling.gibbs.state import State, Target, sigma_of, span_of

_FEWEST_COLUMNS = 20  # of a block. With fewer, its spread moves far enough given b.


class BlocksProblem(NamedTuple):
    dual: DualProblem
    covariances: Floats  # each block's K
    fits: Floats  # of each block's prior draw
    widths: Floats  # of the slice for each block's spread


@compiled
def _add_up(problem: BlocksProblem, k: int, multiple: float) -> None:
    """The lower triangle of the whole covariance, with block k's part times this multiple."""
    whole = problem.dual.prior.covariance
    for i in range(len(whole)):
        row = whole[i, : i + 1]
        for place in range(len(row)):
            row[place] = 0.0
        for other in range(len(problem.covariances)):
            add_multiple(row, multiple if other == k else 1.0, problem.covariances[other, i, : i + 1])


@outlined
def _log_density(t: float, given: Any) -> float:
    target, state, problem, k = given
    dual, matrix = problem.dual, problem.dual.prior.covariance
    _add_up(problem, k, math.exp(2 * t))
    for i in range(len(matrix)):
        matrix[i, i] += 1.0
    if not factor_lower(matrix, dual.lapack_status):
        return -math.inf
    copy(dual.duals, dual.y)
    solve_lower(matrix, dual.duals, transposed=False)
    value = -0.5 * dot(dual.duals, dual.duals) / sigma_of(state) ** 2
    for i in range(len(matrix)):
        value -= math.log(matrix[i, i])
    return value + log_hyperprior(target, state.logs, Move.SPREAD.value + k, t)


@compiled
def _step(
    rng: np.random.Generator, target: Target, state: State, problem: BlocksProblem, adapt: bool
) -> bool:
    prior = problem.dual.prior
    draw_prior(rng, state, prior)
    for k in range(len(target.blocks)):
        block = target.blocks[k]
        form_part(state, prior, block.start, block.stop, problem.covariances[k], problem.fits[k])
    scale(prior.prior_fit, 0.0)
    for k in range(len(target.blocks)):
        span, move, growth = span_of(target, k), Move.SPREAD.value + k, 1.0
        if state.widths[move] and span.stop - span.start >= _FEWEST_COLUMNS:
            t = slice_step(rng, _log_density, (target, state, problem, k), problem.widths, k, adapt)
            take_step(target, state, move, t)
            growth = math.exp(t)
            scale(state.penalties[span], 1 / growth**2)
            scale(prior.prior_draw[span], growth)
            for i in range(len(prior.prior_fit)):
                scale(problem.covariances[k, i], growth**2)
        add_multiple(prior.prior_fit, growth, problem.fits[k])
    _add_up(problem, 0, 1.0)
    return draw_given_covariance(rng, target, state, problem.dual, adapt)


class CollapsedBlocks(Collapsed):
    step = staticmethod(_step)

    @classmethod
    def refusal_of_blocks(cls, regression: Regression) -> str | None:
        return None if regression.blocks[1:] else "several priors"

    def problem(self, columns: Floats, y: Floats, floor: float) -> Any:
        count, rank = len(self.regression.blocks), len(y)
        parts = np.zeros((count, rank, rank)), np.zeros((count, rank))
        return BlocksProblem(super().problem(columns, y, floor), *parts, np.ones(count))

    @property
    def step_size(self) -> float:
        return super().step_size + len(self.regression.blocks) * self.rank**2

    @property
    def step_cost(self) -> float:
        blocks = self.regression.blocks
        moved = sum(
            len(each.columns) >= _FEWEST_COLUMNS and each.strength_name in self.regression.learned
            for each in blocks
        )
        return super().step_cost + 4 * moved * (
            1000 + (3 + len(blocks)) * self.rank**2 + 0.012 * self.rank**3
        )
