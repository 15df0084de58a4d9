"""An adaptive lasso's shape and strength, with its small coefficients carried along, under any likelihood."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.likelihood import Likelihood, log_likelihood
from bayesreg.sampling.gibbs.linalg.blas import combine_rows, copy
from bayesreg.sampling.gibbs.selection.pareto_moves import ParetoMoves, step_hyperparameters
from bayesreg.sampling.gibbs.state import State, Target
from bayesreg.sampling.gibbs.sweep import update_priors

_FEWEST_COLUMNS = 10  # with fewer, the coefficients leave the two free enough


def rate_moves(regression: Regression, data: Likelihood, weights: Floats) -> ParetoMoves:
    """With no columns, unless the model has one adaptive lasso. `weights` are the rows' curvatures."""
    count, blocks = len(regression.factors), regression.blocks
    is_wanted = count >= _FEWEST_COLUMNS and len(blocks) == 1 and blocks[0].prior.has_local_rates
    columns = data.columns[len(data.columns) - count * is_wanted :]
    moves = ParetoMoves.of(columns, np.zeros(0), np.zeros(0))
    moves.squares[:] = columns**2 @ weights
    return moves


@compiled
def _accepts(rng: np.random.Generator, state: State, given: Any, rise: float) -> bool:
    data, work = given
    before = log_likelihood(state, data, data.linear)
    combine_rows(work.trial, work.columns, data.trial, keep=0.0)
    for i in range(len(data.trial)):
        data.trial[i] = data.linear[i] - data.trial[i]
    if not rise + log_likelihood(state, data, data.trial) - before > -rng.standard_exponential():
        return False
    copy(data.linear, data.trial)
    return True


@compiled
def move_rates(
    rng: np.random.Generator, target: Target, state: State, data: Likelihood, work: ParetoMoves, adapt: bool
) -> None:
    """The latent state is integrated out, and so is drawn again afterwards."""
    if len(work.columns):
        step_hyperparameters(rng, target, state, work, _accepts, (data, work), adapt)
        update_priors(rng, target, state)
