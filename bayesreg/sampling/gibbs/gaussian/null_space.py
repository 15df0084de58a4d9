"""Draws along directions that leave every fitted value as it is, such as a total against its parts.

Only the prior resists such a step, so it costs O(p), while one coefficient at a time could hardly make it.
Along v, with c = Σ penaltyⱼ·vⱼ², the step is Normal(−Σ penaltyⱼ·vⱼ·bⱼ/c, σ²/c).
"""

import math

import numpy as np
from scipy import linalg

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.design.least_squares import RANK_TOLERANCE, column_norms
from bayesreg.design.moments import compress
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.linalg.blas import add_multiple
from bayesreg.sampling.gibbs.state import State, sigma_of


def null_directions(regression: Regression) -> Floats:
    """A row over all the model's columns for each one that others determine. Wide data would have too many.

    Unlike singular vectors, these involve few columns each, so that one tight prior seldom pins them.
    """
    count, n = regression.columns.shape
    if count > n or regression.design.reduced.rank == len(regression.factors):
        return np.zeros((0, count))
    lengths = column_norms(regression.columns.T)
    factor, order = linalg.qr(compress(regression.columns.T / lengths), mode="r", pivoting=True)
    rank = int(np.sum(np.abs(np.diag(factor)) > RANK_TOLERANCE))
    combinations = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    directions = np.hstack([-combinations.T, np.eye(count - rank)])[:, np.argsort(order)]
    return np.ascontiguousarray(directions / lengths)


@compiled
def draw_in_null_space(rng: np.random.Generator, state: State, directions: Floats) -> None:
    flats = len(state.flat)
    for k in range(len(directions)):
        direction, gradient, curvature = directions[k][flats:], 0.0, 0.0
        for j in range(len(direction)):
            gradient -= state.penalties[j] * direction[j] * state.b[j]
            curvature += state.penalties[j] * direction[j] * direction[j]
        step = gradient / curvature + sigma_of(state) * standard_normal(rng) / math.sqrt(curvature)
        add_multiple(state.b, step, direction)
        add_multiple(state.flat, step, directions[k])
