"""Groups that enter and leave a point mass under an exact likelihood, by reversible jumps (Green 1995).

Where the group is out, the slope g and curvature h along each of its columns give the Normal approximation
Normal(g/(h + penalty), 1/(h + penalty)) for its coefficients, and approximate odds that it is in. A jump is
tried at those odds and proposes from that Normal, so it is accepted unless the approximation is poor. The
columns are centred by the rows' curvature, and the intercept takes up the difference.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.sparse_columns import Columns, SparseColumns, sketched
from bayesreg.families.base import CURVATURES, SLOPES
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.likelihood import Likelihood, evaluate_rows, log_likelihood
from bayesreg.sampling.gibbs.linalg.blas import copy
from bayesreg.sampling.gibbs.linalg.columns import add_column, along_column
from bayesreg.sampling.gibbs.neighbors import exchangeable_pairs
from bayesreg.sampling.gibbs.selection.odds import (
    PriorOdds,
    count_in,
    draw_probabilities,
    is_swappable,
    selects,
)
from bayesreg.sampling.gibbs.state import State, Target, prior_precision
from bayesreg.sampling.gibbs.truncated_normal import draw_beyond, log_share_above

_RAREST = 0.01  # the least chance that a jump is tried
_SHARE_SHORT = 0.25  # of the sweeps, which propose only part of Newton's step, since that can overshoot
_NEIGHBORS = 4


class Jumps(NamedTuple):
    members: Indices  # the columns, one group after another
    starts: Indices  # of each group's members, and then their number
    odds: PriorOdds
    pairs: Indices  # of correlated columns that are each a group
    likeness: Floats  # the signs of their correlations
    signs: Floats  # of the coefficients
    pivots: Floats  # each column's centre, which for a sparse one is its usual value
    included: Mask
    means: Floats  # of each coefficient's proposal
    precisions: Floats
    proposed: Floats

    @classmethod
    def of(cls, regression: Regression, columns: Columns, importance: Floats) -> Jumps:
        groups = regression.groups
        pairs, likeness = exchangeable_pairs(regression, sketched(columns), _NEIGHBORS)
        is_swapped = is_swappable(regression, pairs)
        return cls(
            members=np.argsort(groups.index, kind="stable"),
            starts=np.append(0, np.cumsum(groups.sizes)),
            odds=PriorOdds.of(regression),
            pairs=np.ascontiguousarray(pairs[is_swapped]),
            likeness=likeness[is_swapped],
            signs=regression.signs,
            pivots=-columns.shifts if isinstance(columns, SparseColumns) else columns @ importance,
            included=np.zeros(len(groups.sizes), dtype=bool),
            means=np.zeros(len(columns)),
            precisions=np.zeros(len(columns)),
            proposed=np.zeros(len(columns)),
        )


@outlined
def _try(state: State, data: Likelihood, work: Jumps, columns: Indices) -> float:
    """The log-likelihood with these columns' coefficients at their `proposed` values."""
    copy(data.trial, data.linear)
    for j in columns:
        add_column(
            data.columns, len(state.flat) + j, work.pivots[j], work.proposed[j] - state.b[j], data.trial
        )
    return log_likelihood(state, data, data.trial)


@outlined
def _accept(state: State, data: Likelihood, work: Jumps, columns: Indices) -> None:
    copy(data.linear, data.trial)
    for term in range(3):
        copy(data.terms[term], data.trial_terms[term])
    for j in columns:
        if work.pivots[j]:
            state.flat[0] -= (work.proposed[j] - state.b[j]) * work.pivots[j]
        state.b[j] = work.proposed[j]


@compiled
def _approximate(
    state: State, data: Likelihood, work: Jumps, columns: Indices, terms: Floats, reach: float
) -> float:
    """Set the proposal from the terms where the group is out. Returns the approximate log Bayes factor."""
    slopes, curvatures, log_factor = terms[SLOPES], terms[CURVATURES], 0.0
    for j in columns:
        slope, curvature = along_column(data.columns, len(state.flat) + j, work.pivots[j], slopes, curvatures)
        work.precisions[j] = precision = curvature + prior_precision(state, j)
        work.means[j] = reach * slope / precision
        log_factor += 0.5 * (math.log(prior_precision(state, j) / precision) + slope * slope / precision)
        log_factor += _log_side(work, j)
    return log_factor


@compiled
def _log_side(work: Jumps, j: int) -> float:
    """Of the proposal's mass that has the coefficient's sign, over the prior's."""
    if not work.signs[j]:
        return 0.0
    return math.log(2.0) + log_share_above(-work.signs[j] * work.means[j] * math.sqrt(work.precisions[j]))


@compiled
def _log_prior_over_proposal(state: State, work: Jumps, columns: Indices, b: Floats) -> float:
    total = 0.0
    for j in columns:
        penalty, precision = prior_precision(state, j), work.precisions[j]
        total += math.log(penalty / precision) - penalty * b[j] ** 2 + precision * (b[j] - work.means[j]) ** 2
        total += 2 * _log_side(work, j)
    return 0.5 * total


@compiled
def _flip(
    rng: np.random.Generator, state: State, data: Likelihood, work: Jumps, k: int, current: float
) -> float:
    """Block k's groups in turn. Returns the log-likelihood."""
    reach, first = rng.random() if rng.random() < _SHARE_SHORT else 1.0, work.odds.edges[k]
    count = count_in(work.odds, work.included, k)
    for group in range(first, work.odds.edges[k + 1]):
        columns, is_in = work.members[work.starts[group] : work.starts[group + 1]], work.included[group]
        other, log_odds = current, work.odds.logs[first + count - is_in]
        if is_in:
            for j in columns:
                work.proposed[j] = 0.0
            other = _try(state, data, work, columns)
        guess = log_odds + _approximate(
            state, data, work, columns, data.trial_terms if is_in else data.terms, reach
        )
        entering = _RAREST + (1 - 2 * _RAREST) / (1 + math.exp(-guess))
        chance = 0.0
        if (rng.random() < entering) != is_in:
            if not is_in:
                for j in columns:
                    sd = 1 / math.sqrt(work.precisions[j])
                    work.proposed[j] = draw_beyond(rng, work.means[j], sd, work.signs[j], 0.0)
                other = _try(state, data, work, columns)
            favor = log_odds + math.log((1 - entering) / entering)
            favor += _log_prior_over_proposal(state, work, columns, state.b if is_in else work.proposed)
            gain = other - current + (-favor if is_in else favor)
            chance = math.exp(min(gain, 0.0)) if math.isfinite(gain) else 0.0
            if rng.random() < chance:
                _accept(state, data, work, columns)
                current, count, work.included[group] = other, count + 1 - 2 * is_in, not is_in
        state.inclusion[group] += 1 - chance if is_in else chance
    return current


@compiled
def _swap(rng: np.random.Generator, state: State, data: Likelihood, work: Jumps, current: float) -> None:
    """A coefficient passes to a correlated column that is out. That is its own reverse."""
    for pair in range(len(work.pairs)):
        j, k, b, sign = work.pairs[pair, 0], work.pairs[pair, 1], state.b, work.likeness[pair]
        if (b[j] == 0) == (b[k] == 0) or rng.random() < 0.5:
            continue
        work.proposed[j], work.proposed[k] = sign * b[k], sign * b[j]
        old, new = prior_precision(state, j if b[j] else k), prior_precision(state, k if b[j] else j)
        proposed = _try(state, data, work, work.pairs[pair])
        gain = proposed - current + 0.5 * (math.log(new / old) - (new - old) * (b[j] + b[k]) ** 2)
        if gain >= -rng.standard_exponential():
            _accept(state, data, work, work.pairs[pair])
            current = proposed


@compiled
def jump(
    rng: np.random.Generator, target: Target, state: State, data: Likelihood, work: Jumps | None
) -> None:
    """Numba compiles nothing that a None rules out, so priors with no point mass do not wait for this."""
    if work is None:
        return
    for group in range(len(work.included)):
        work.included[group] = state.b[work.members[work.starts[group]]] != 0
    current = evaluate_rows(state, data, data.linear, data.terms)
    for k in range(len(target.blocks)):
        if selects(work.odds, k):
            current = _flip(rng, state, data, work, k, current)
    _swap(rng, state, data, work, current)
    draw_probabilities(rng, target, state, work.odds, work.included)  # whose counts the swaps have kept
