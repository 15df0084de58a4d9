"""A jump between two readings of a level with few rows, under heavy-tailed noise: an effect, or outliers.

Given the rows' latent weights, a chain seldom passes from one to the other. Let T be the value of bⱼ that
fits one of the level's rows exactly. The map bⱼ → T − bⱼ swaps "bⱼ near 0 and a large residual" with "bⱼ near
T and a small one". It is its own inverse and keeps volume, so it is accepted on the ratio of the posterior
densities, with the latent weights and precisions integrated out. The intercept moves too, so that no other
row's fit does.

With no penalised column, no search for modes is made, so the intercept itself jumps between clusters of y.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats, Indices
from bayesreg.design.sparse_columns import SparseColumns
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.likelihood import Likelihood, log_likelihood, row_log_likelihood
from bayesreg.sampling.gibbs.linalg.blas import copy
from bayesreg.sampling.gibbs.state import State, Target, log_spread

_MOST_ROWS, _LARGEST_SHARE = 5, 0.25  # with more, the level's rows outvote one another


class RareColumns(NamedTuple):
    """Penalised columns that are constant but for a few rows, which are listed one column after another."""

    usual: Floats  # each penalised column's value in the other rows
    starts: Indices  # of each column's entries below, and then their number. Most columns have none.
    rows: Indices
    excess: Floats  # over the usual value
    is_intercept_alone: bool
    signs: Floats
    bounds: Floats

    @classmethod
    def of(cls, regression: Regression) -> RareColumns | None:
        """None if there is nothing to move, which spares Numba from compiling the moves."""
        if regression.family.is_log_concave:  # there is then only one reading
            return None
        design, columns = regression.design, regression.penalized_columns
        if isinstance(columns, SparseColumns):
            usual, excess = -columns.shifts, columns.values
        else:
            usual = np.median(columns[:, : 2 * _MOST_ROWS + 1], axis=1) * design.intercept
            differs = columns != usual[:, None]
            differs[differs.sum(axis=1) > _MOST_ROWS] = False
            owners, rows = np.nonzero(differs)
            excess = sparse.csr_array((columns[owners, rows] - usual[owners], (owners, rows)), columns.shape)
        is_rare = np.diff(excess.indptr) <= min(_MOST_ROWS, _LARGEST_SHARE * design.n)
        excess = sparse.diags_array(is_rare * 1.0, format="csr") @ excess
        excess.eliminate_zeros()
        starts, rows = excess.indptr.astype(np.intp), excess.indices.astype(np.intp)
        is_alone = bool(design.intercept) and len(columns) == 0
        if not (is_alone or len(rows)):
            return None
        return cls(
            usual,
            starts,
            rows,
            excess.data,
            is_alone,
            regression.signs,
            regression.bounds,
        )


@compiled
def _shift(state: State, likelihood: Likelihood, rare: RareColumns, j: int, step: float) -> float:
    """Add the step to the column's rows, and return their log-likelihood."""
    total = 0.0
    for entry in range(rare.starts[j], rare.starts[j + 1]):
        likelihood.linear[rare.rows[entry]] += step * rare.excess[entry]
        total += row_log_likelihood(state, likelihood, rare.rows[entry])
    return total


@compiled
def _jump_intercept(rng: np.random.Generator, state: State, likelihood: Likelihood) -> None:
    """By the gap between two random rows' residuals. The same rows in the other order lead back."""
    y, linear, trial = likelihood.y, likelihood.linear, likelihood.trial
    here, there = int(rng.random() * len(y)), int(rng.random() * len(y))
    step = (y[there] - linear[there]) - (y[here] - linear[here])
    for i in range(len(y)):
        trial[i] = linear[i] + step
    gain = log_likelihood(state, likelihood, trial) - log_likelihood(state, likelihood, linear)
    if gain >= -rng.standard_exponential():
        copy(linear, trial)
        state.flat[0] += step


@compiled
def reflect_rare_columns(
    rng: np.random.Generator, target: Target, state: State, likelihood: Likelihood, rare: RareColumns | None
) -> None:
    if rare is None:
        return
    latent = state.latent
    if rare.is_intercept_alone:
        _jump_intercept(rng, state, likelihood)
    for k in range(len(target.blocks)):
        inverse = math.exp(-log_spread(target, state, k))
        for j in range(target.blocks[k].start, target.blocks[k].stop):
            count = rare.starts[j + 1] - rare.starts[j]
            if not count or not state.b[j]:  # at a point mass, it must stay
                continue
            entry = rare.starts[j] + int(rng.random() * count)
            row = rare.rows[entry]
            step = (likelihood.y[row] - likelihood.linear[row]) / rare.excess[entry] - state.b[j]
            if rare.signs[j] * (state.b[j] + step - rare.bounds[j]) < 0:
                continue
            old, new = state.b[j] * inverse, (state.b[j] + step) * inverse
            gain = latent.linear[j] * (abs(old) - abs(new)) + 0.5 * latent.quadratic[j] * (old**2 - new**2)
            gain -= _shift(state, likelihood, rare, j, 0.0)
            gain += _shift(state, likelihood, rare, j, step)
            if gain < -rng.standard_exponential():
                _shift(state, likelihood, rare, j, -step)
                continue
            state.b[j] += step
            if rare.usual[j]:
                state.flat[0] -= step * rare.usual[j]
