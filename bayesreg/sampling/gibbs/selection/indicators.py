"""Draws of which groups are in the model, under a point mass at zero. A group is out when its b is 0.

Given its latent precision, a group's slab is Normal, so its coefficients integrate out (linalg/factor.py). A
group that is out has a precision too, drawn from the prior. A block with no point mass has infinite prior
odds (odds.py), so its flips are plain Gibbs draws.

A *flip* draws one group's indicator. A *swap* trades a group that is in for a correlated one that is out.
Either can hold the other groups' coefficients still, at a cost of r for a column. Or it can integrate out all
k of them *together*, which mixes much better and costs kr.

To save most of that, a group that is out and looks unpromising is considered only with probability q. If its
posterior odds are ρ, then any group that is considered ends up in with probability ρ/(ρ + q). That keeps
detailed balance, provided that q does not depend on whether the group is in. Together, q comes from the fit
of the other groups. With their coefficients held, to look is to pay in full, so warm-up sets each group's q
from how often it is in.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot
from bayesreg.sampling.gibbs.linalg.factor import (
    Factor,
    append,
    draw_members,
    find_residual,
    remove,
    size_of,
    truncate,
)
from bayesreg.sampling.gibbs.selection.odds import PriorOdds, count_in, selects
from bayesreg.sampling.gibbs.state import State, sigma_of

_SELDOM = 1 / 32  # q for an unpromising group
_PROMISING = -3.0  # guessed log odds
_UNEXPLAINED = 0.25  # for that guess, the share of a column's sum of squares that the others leave
_ALWAYS_CONSIDERED = 0.3  # the probability of inclusion from which a group's q is 1
_FEWEST_CONSIDERED = 64  # groups in a sweep, since fewer would save no time
_ADAPTATION_RATE = 0.002
_SHARE_HELD = 1 / 16  # of the sweeps that also hold coefficients still, by which a chain can outgrow `room`


class Indicators(NamedTuple):
    """A least-squares problem, its groups, and which of them are in."""

    columns: Floats  # Z', in double or single precision
    squares: Floats  # each column's sum of them
    y: Floats
    floor: float
    members: Indices  # the columns, one group after another
    starts: Indices  # of each group's members, and then their number
    pairs: Indices  # of groups, to swap
    odds: PriorOdds
    room: int  # the most columns whose coefficients may be integrated out together
    included: Mask
    attention: Floats  # each group's q, with the others' coefficients held
    typical: Floats  # its recent probability of inclusion, during warm-up
    residual: Floats  # of the coefficients that are not integrated out, which are those not in `factor`
    factor: Factor
    ridge_residual: Floats  # what the columns in `factor` leave of y


@compiled
def _span(work: Indicators, group: int) -> slice:
    return slice(work.starts[group], work.starts[group + 1])


@compiled
def _take_out(state: State, work: Indicators, group: int, together: bool) -> None:
    work.included[group] = False
    for j in work.members[_span(work, group)]:
        if together:
            remove(work.factor, work.columns, j)
        else:
            add_multiple(work.residual, state.b[j], work.columns[j])
            state.b[j] = 0.0


@compiled
def _try(state: State, work: Indicators, group: int, sigma: float) -> float:
    """Append the group to the factor, and return its log Bayes factor. With no room for it, that is −∞."""
    gain, members = 0.0, work.members[_span(work, group)]
    if size_of(work.factor) and size_of(work.factor) + len(members) > work.room:
        return -math.inf
    for j in members:
        product = dot(work.columns[j], work.residual)
        gain += append(work.factor, work.columns, j, work.squares[j], product, state.penalties[j], sigma)
    return gain


@compiled
def _keep(
    rng: np.random.Generator, state: State, work: Indicators, group: int, sigma: float, together: bool
) -> None:
    work.included[group] = True
    if not together:
        draw_members(rng, work.factor, work.columns, sigma, state.b, work.residual)


@compiled
def _is_promising(state: State, work: Indicators, group: int, log_odds: float, sigma: float) -> bool:
    explained = 0.0
    for j in work.members[_span(work, group)]:
        product = dot(work.columns[j], work.ridge_residual)
        explained += product * product / (state.penalties[j] + _UNEXPLAINED * work.squares[j])
    return explained > 2 * sigma * sigma * (_PROMISING - log_odds)


@compiled
def _flip(
    rng: np.random.Generator, state: State, work: Indicators, k: int, sigma: float, together: bool
) -> None:
    """Block k's groups in turn. The mean chance of ending up in is a group's probability (Rao–Blackwell)."""
    count, changed = count_in(work.odds, work.included, k), True
    log_odds = work.odds.logs[work.odds.edges[k] :]
    for group in range(work.odds.edges[k], work.odds.edges[k + 1]):
        was_in, q = work.included[group], work.attention[group]
        if was_in:
            _take_out(state, work, group, together)
            count -= 1
        if together:
            if changed or was_in:
                find_residual(work.factor, work.columns, work.y, work.ridge_residual)
                changed = False
            q = 1.0 if _is_promising(state, work, group, log_odds[count], sigma) else _SELDOM
        if not was_in and q < 1 and rng.random() >= q:
            continue
        size = size_of(work.factor)
        chance = 1.0 / (1.0 + q * math.exp(-_try(state, work, group, sigma) - log_odds[count]))
        if together or not work.room:
            state.inclusion[group] += chance
            work.typical[group] += _ADAPTATION_RATE * chance
        if rng.random() < chance:
            _keep(rng, state, work, group, sigma, together)
            count, changed = count + 1, True
        else:
            truncate(work.factor, size)


@compiled
def adapt_attention(work: Indicators) -> None:
    """A q that goes as the root of the probability, as the Monte Carlo error does."""
    least = max(_SELDOM, _FEWEST_CONSIDERED / len(work.attention))
    for group in range(len(work.attention)):
        work.typical[group] *= 1 - _ADAPTATION_RATE
        work.attention[group] = min(1.0, max(least, math.sqrt(work.typical[group] / _ALWAYS_CONSIDERED)))


@compiled
def _swap(rng: np.random.Generator, state: State, work: Indicators, sigma: float, together: bool) -> None:
    for pair in range(len(work.pairs)):
        old, new = work.pairs[pair, 0], work.pairs[pair, 1]
        if work.included[old] == work.included[new]:
            continue
        if work.included[new]:
            old, new = new, old
        _take_out(state, work, old, together)
        size, gain = size_of(work.factor), _try(state, work, new, sigma)
        truncate(work.factor, size)
        # A draw between the two. Metropolis would swap exact copies every time, and thinning would hide one.
        if rng.random() * (1.0 + math.exp(_try(state, work, old, sigma) - gain)) < 1.0:
            truncate(work.factor, size)
            _try(state, work, new, sigma)
            old = new
        _keep(rng, state, work, old, sigma, together)


@compiled
def _integrate_out(state: State, work: Indicators, sigma: float) -> bool:
    """Put all the included columns in the factor, if there is room.

    The moves that follow never pass that limit, so making them only within it keeps the posterior.
    """
    count = 0
    for value in state.b:
        count += value != 0
    if count > work.room:
        return False
    copy(work.residual, work.y)
    for j in range(len(state.b)):
        if state.b[j]:
            product = dot(work.columns[j], work.y)
            append(work.factor, work.columns, j, work.squares[j], product, state.penalties[j], sigma)
            state.b[j] = 0.0
    return True


@compiled
def draw_indicators(rng: np.random.Generator, state: State, work: Indicators) -> None:
    """Flips and swaps given the other coefficients, then without them. Leaves the residual of the new b."""
    sigma = sigma_of(state)
    copy(work.residual, work.y)
    for group in range(len(work.included)):
        work.included[group] = state.b[work.members[work.starts[group]]] != 0
    for j in range(len(state.b)):
        if state.b[j]:
            add_multiple(work.residual, -state.b[j], work.columns[j])
    for together in (False, True):
        if not together and work.room and rng.random() >= _SHARE_HELD:
            continue
        if together and not (work.room and _integrate_out(state, work, sigma)):
            for group in range(len(work.included) if work.room else 0):
                state.inclusion[group] += work.included[group]
            break
        for k in range(len(state.shapes)):
            if selects(work.odds, k) or not together:
                _flip(rng, state, work, k, sigma, together)
        _swap(rng, state, work, sigma, together)
        draw_members(rng, work.factor, work.columns, sigma, state.b, work.residual)
