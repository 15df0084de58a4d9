"""The sparse kernel of an adaptive lasso: cheap moves of one coefficient at a time, and of λ and the shape.

Those cannot pass an effect to a correlated column. So some sweeps also make the horseshoe's step.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.likelihood import needs_latent_weights
from bayesreg.sampling.gibbs.linalg.blas import dot
from bayesreg.sampling.gibbs.scales.conditional import move_noise
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.selection.pareto_moves import (
    ParetoMoves,
    begin,
    move_hyperparameters,
    redraw_coefficients,
)
from bayesreg.sampling.gibbs.selection.sparse import (
    Sparse,
    SparseProblem,
    needs_a_column,
    step_with_local_scales,
)
from bayesreg.sampling.gibbs.state import State, Target
from bayesreg.sampling.gibbs.sweep import update_priors

_ROUNDS = 4  # of the cheap moves
_INTEGRATED = 0.4  # the most that is spent on the horseshoe's step, over what is spent on them


class RatesProblem(NamedTuple):
    moves: ParetoMoves
    integrated: SparseProblem
    share: float  # of the sweeps, which integrate b out


@compiled
def _step(rng: np.random.Generator, target: Target, state: State, problem: RatesProblem, adapt: bool) -> bool:
    moves, integrated = problem.moves, problem.integrated
    begin(state, moves)
    for _ in range(_ROUNDS):
        redraw_coefficients(rng, target, state, moves)
        move_hyperparameters(rng, target, state, moves, adapt)
    update_priors(rng, target, state)
    if rng.random() < problem.share:
        return step_with_local_scales(rng, target, state, integrated, adapt)
    rss = integrated.rows.floor + dot(moves.residual, moves.residual)
    move_noise(rng, target, state, rss, target.dof, adapt)
    return True


class SparseRates(Sparse):
    moves = (*Sparse.moves, Move.NOISE)
    essential_moves = (Move.NOISE,)
    step = staticmethod(_step)

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        if len(regression.blocks) > 1 or not regression.only_block.prior.has_local_rates:
            return "a single adaptive lasso"
        return needs_latent_weights(regression) or needs_a_column(regression)

    def problem(self, columns: Floats, y: Floats, floor: float) -> Any:
        integrated = super().problem(columns, y, floor)
        return RatesProblem(ParetoMoves.of(columns, y, integrated.residual), integrated, self._share)

    @property
    def step_cost(self) -> float:
        return self._cheap_cost + self._share * super().step_cost

    @property
    def _share(self) -> float:
        return min(0.5, _INTEGRATED * self._cheap_cost / super().step_cost)

    @property
    def _cheap_cost(self) -> float:
        return self.count * (200 + _ROUNDS * (100 + 0.7 * self.rank))
