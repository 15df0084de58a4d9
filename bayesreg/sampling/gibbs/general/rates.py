"""An adaptive lasso's shape and strength, with its small coefficients carried along, under any likelihood."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.likelihood import Likelihood, log_likelihood
from bayesreg.sampling.gibbs.linalg.blas import copy, scale
from bayesreg.sampling.gibbs.linalg.columns import add_columns
from bayesreg.sampling.gibbs.selection.pareto_moves import ParetoMoves, step_hyperparameters
from bayesreg.sampling.gibbs.state import State, Target
from bayesreg.sampling.gibbs.sweep import update_priors

_FEWEST_COLUMNS = 10  # with fewer, the coefficients leave the two free enough


def rate_moves(regression: Regression, squares: Floats) -> ParetoMoves:
    """With no coefficients, unless the model has one adaptive lasso. `squares` are curvatures."""
    blocks = regression.blocks
    is_wanted = len(squares) >= _FEWEST_COLUMNS and len(blocks) == 1 and blocks[0].prior.has_local_rates
    moves = ParetoMoves.of(np.zeros((len(squares) * is_wanted, 0)), np.zeros(0), np.zeros(0))
    moves.squares[:] = squares[: len(moves.squares)]
    return moves


@compiled
def _accepts(rng: np.random.Generator, state: State, given: Any, rise: float) -> bool:
    data, work = given
    before = log_likelihood(state, data, data.linear)
    for i in range(len(data.trial)):
        data.trial[i] = -data.linear[i]
    add_columns(data.columns, len(state.flat), work.trial, data.trial)
    scale(data.trial, -1.0)
    if not rise + log_likelihood(state, data, data.trial) - before > -rng.standard_exponential():
        return False
    copy(data.linear, data.trial)
    return True


@compiled
def move_rates(
    rng: np.random.Generator, target: Target, state: State, data: Likelihood, work: ParetoMoves, adapt: bool
) -> None:
    """The latent state is integrated out, and so is drawn again afterwards."""
    if len(work.trial):
        step_hyperparameters(rng, target, state, work, _accepts, (data, work), adapt)
        update_priors(rng, target, state)
