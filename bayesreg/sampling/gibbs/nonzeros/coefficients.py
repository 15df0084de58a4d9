"""Draws of one coefficient, one group or one pair at a time, given the others."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.sparse_columns import sketched
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.neighbors import exchangeable_pairs
from bayesreg.sampling.gibbs.nonzeros.problem import Problem, gradient, move_to
from bayesreg.sampling.gibbs.selection.odds import PriorOdds, count_in, draw_probabilities, selects
from bayesreg.sampling.gibbs.state import State, Target, sigma_of
from bayesreg.sampling.gibbs.truncated_normal import draw_beyond, log_share_above

_RELAXATION = -0.5  # each draw leans to the far side of its conditional mean (Adler 1981)
_NEIGHBORS = 4


class Coordinates(NamedTuple):
    signs: Floats
    bounds: Floats
    members: Indices  # the columns, one group after another
    starts: Indices  # of each group's members, and then their number
    odds: PriorOdds
    pairs: Indices  # of correlated columns that have the same prior
    likeness: Floats  # the signs of their correlations
    included: Mask
    kept: Floats  # coefficients to go back to

    @classmethod
    def of(cls, regression: Regression, pairs: Indices, likeness: Floats) -> Coordinates:
        groups = regression.groups
        return cls(
            signs=regression.signs,
            bounds=regression.bounds,
            members=np.argsort(groups.index, kind="stable"),
            starts=np.append(0, np.cumsum(groups.sizes)),
            odds=PriorOdds.of(regression),
            pairs=pairs,
            likeness=likeness,
            included=np.zeros(len(groups.sizes), dtype=bool),
            kept=np.zeros(len(groups.index)),
        )


def swapped_pairs(regression: Regression) -> tuple[Indices, Floats]:
    """Only a sparse prior holds an effect in one of two like columns."""
    if not regression.favors_sparsity:
        return np.zeros((0, 2), np.intp), np.zeros(0)
    pairs, likeness = exchangeable_pairs(regression, sketched(regression.penalized_columns), _NEIGHBORS)
    owners = np.searchsorted([block.span.stop for block in regression.blocks], pairs, side="right")
    priors = np.array([owners, regression.factors[pairs], np.abs(regression.bounds[pairs])])
    are_alike = (priors[..., 0] == priors[..., 1]).all(axis=0) & (priors[2, :, 0] == 0)
    return np.ascontiguousarray(pairs[are_alike]), likeness[are_alike]


@compiled
def is_out(state: State, j: int) -> bool:
    return len(state.inclusion) > 0 and state.b[j] == 0


@compiled
def _conditional(state: State, problem: Problem, j: int) -> tuple[float, float]:
    """A coefficient's mean, and its variance over σ²."""
    variance = 1 / (problem.squares[j] + state.penalties[j])
    return variance * (gradient(problem, j, problem.residual) + problem.squares[j] * state.b[j]), variance


@compiled
def draw_each(rng: np.random.Generator, state: State, problem: Problem, work: Coordinates) -> None:
    sigma = sigma_of(state)
    for j in range(len(state.b)):
        if is_out(state, j):
            continue
        mean, variance = _conditional(state, problem, j)
        sd = sigma * math.sqrt(variance)
        if work.signs[j]:
            drawn = draw_beyond(rng, mean, sd, work.signs[j], work.bounds[j])
        else:
            drawn = mean + _RELAXATION * (state.b[j] - mean)
            drawn += math.sqrt(1 - _RELAXATION**2) * sd * standard_normal(rng)
        move_to(problem, state, j, drawn)


@compiled
def _flip(
    rng: np.random.Generator, state: State, problem: Problem, work: Coordinates, group: int, log_odds: float
) -> None:
    """A group enters one member at a time, each drawn given those before it, and leaves in the other order.

    The product of their Bayes factors is then the ratio of the posterior to that proposal.
    """
    members = work.members[work.starts[group] : work.starts[group + 1]]
    was_in, sigma = work.included[group], sigma_of(state)
    for turn in range(len(members)):
        j = members[len(members) - 1 - turn if was_in else turn]
        mean, variance = _conditional(state, problem, j)
        sd = sigma * math.sqrt(variance)
        log_odds += 0.5 * (math.log(state.penalties[j] * variance) + (mean / sd) ** 2)
        if work.signs[j]:
            log_odds += math.log(2.0) + log_share_above(-work.signs[j] * mean / sd)
        work.kept[j] = state.b[j]
        move_to(problem, state, j, 0.0 if was_in else draw_beyond(rng, mean, sd, work.signs[j], 0.0))
    chance = 1 / (1 + math.exp(-log_odds))
    state.inclusion[group] += chance
    work.included[group] = rng.random() < chance
    if work.included[group] == was_in:
        for j in members:
            move_to(problem, state, j, work.kept[j])


@outlined
def flip_groups(
    rng: np.random.Generator, target: Target, state: State, problem: Problem, work: Coordinates
) -> None:
    """In or out of a point mass."""
    for group in range(len(state.inclusion)):
        work.included[group] = state.b[work.members[work.starts[group]]] != 0
    for k in range(len(target.blocks) if len(state.inclusion) else 0):
        first, count = work.odds.edges[k], count_in(work.odds, work.included, k)
        for group in range(first, work.odds.edges[k + 1] if selects(work.odds, k) else first):
            count -= work.included[group]
            _flip(rng, state, problem, work, group, work.odds.logs[first + count])
            count += work.included[group]
    draw_probabilities(rng, target, state, work.odds, work.included)


@compiled
def _rise(state: State, problem: Problem, j: int, value: float) -> float:
    """Move a coefficient there, and return the rise in the RSS."""
    step = value - state.b[j]
    rise = step * (step * problem.squares[j] - 2 * gradient(problem, j, problem.residual))
    move_to(problem, state, j, value)
    return rise


@outlined
def swap_pairs(rng: np.random.Generator, state: State, problem: Problem, work: Coordinates) -> None:
    """Two coefficients trade places with their latent states, so only the likelihood changes."""
    b, latent, variance = state.b, state.latent, sigma_of(state) ** 2
    for pair in range(len(work.pairs)):
        j, k, sign = work.pairs[pair, 0], work.pairs[pair, 1], work.likeness[pair]
        first, second = b[j], b[k]
        if first == second or rng.random() < 0.5:  # exact copies would otherwise swap at every sweep
            continue
        rise = _rise(state, problem, j, sign * second) + _rise(state, problem, k, sign * first)
        if rise < 2 * variance * rng.standard_exponential():
            for each in (state.penalties, latent.precision, latent.linear, latent.quadratic):
                each[j], each[k] = each[k], each[j]
        else:
            move_to(problem, state, j, first)
            move_to(problem, state, k, second)
