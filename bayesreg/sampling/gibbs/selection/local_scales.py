"""Moves of local scales τ, with their coefficients integrated out.

A horseshoe's τ is half-Cauchy. An adaptive lasso's is √mixer/g, for a Gamma rate g and an exponential mixer.

Given b, a local scale stays close to the size of its coefficient, so an effect enters, leaves or passes to a
correlated column only by a long random walk. These moves do each in one step. row_precision.py has the
notation.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats, Indices
from bayesreg.priors.base import Prior
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, dot
from bayesreg.sampling.gibbs.scales.conditional import gamma
from bayesreg.sampling.gibbs.selection.row_precision import (
    RowPrecision,
    accept_misfit,
    add_variance,
    log_gain,
    measure,
)
from bayesreg.sampling.gibbs.state import STRENGTH, State, Target, sigma_of

_LARGE_PER_ROW = 0.4  # how many τ are large, in a draw from the prior
_TRIES = 3  # for each τ that a scan stops at
_SHARE_SWAPPED = 0.7  # of the pairs. With all of them, exact copies would trade places and straight back.
_MOST_SIGNAL = 1e6  # v·‖z‖², above which taking a variance out of M would lose too many digits

# Multiples of a large τ. They set where the effort goes, and any values would be valid.
_REFRESHED, _FLIPPED, _SWAPPED, _FAR = 0.1, 0.4, 4.0, 8.0


class LocalScales(NamedTuple):
    squares: Floats  # τ²
    large: float  # a τ
    pairs: Indices  # of correlated columns
    has_slab: bool
    spacing: Floats  # one number, for the move of the global scale
    mixers: Floats  # empty for a horseshoe

    @classmethod
    def of(cls, count: int, rank: int, pairs: Indices, prior: Prior) -> LocalScales:
        large = max(1.0, 2 / math.pi * count / (_LARGE_PER_ROW * rank))
        mixers = np.zeros(count * prior.has_local_rates)
        return cls(np.zeros(count), large, pairs, prior.has_fixed_slab, np.ones(1), mixers)


class Widths(NamedTuple):
    """What the columns' prior variances share, in units of σ."""

    scale: float
    slab_precision: float  # 0 without a slab


@compiled
def strength_power(scales: LocalScales) -> float:
    return -1.0 if len(scales.mixers) else 1.0


@compiled
def spread_over_sigma(state: State, scales: LocalScales) -> float:
    return math.exp(strength_power(scales) * state.logs[STRENGTH])


@compiled
def widths_of(state: State, scales: LocalScales) -> Widths:
    ratio = spread_over_sigma(state, scales)
    return Widths(state.shapes[0], 1 / ratio**2) if scales.has_slab else Widths(ratio, 0.0)


@compiled
def variance_of(target: Target, j: int, square: float, widths: Widths) -> float:
    """Column j's v, if this is its τ²."""
    unbounded = square * (widths.scale / target.factors[j]) ** 2
    return unbounded / (1 + unbounded * widths.slab_precision)


@compiled
def _attention(square: float, large: float, score: float, noise: float) -> float:
    """The chance that a scan stops at a column: high if its τ is large, or if it fits the residual.

    `noise` is a guess at the variance of its Q.
    """
    evidence = 1 + score * score / (26 * noise + 1e-300)
    for _ in range(4):
        evidence *= evidence  # much as exp(Q²/2·noise), and cheaper
    return min(1.0, square / (square + large * large) + evidence / large)


@compiled
def _propose(rng: np.random.Generator, large: float) -> float:
    """τ², for a τ that is half-Cauchy with one of three scales."""
    choice = 3 * rng.random()
    scale = 1.0 if choice < 1 else large if choice < 2 else _FAR * large
    return (scale * math.tan(0.5 * math.pi * rng.random())) ** 2


@compiled
def _prior_over_proposal(square: float, state: State, scales: LocalScales) -> float:
    """Of a horseshoe's τ², or of an adaptive lasso's 1/g²."""
    large, far, shape = scales.large, _FAR * scales.large, state.shapes[0]
    ratio = 1 / (1 + (1 + square) * (large / (large**2 + square) + far / (far**2 + square)))
    if len(scales.mixers):  # the inverse Gamma density, over the half-Cauchy
        ratio *= (1 + square) * math.exp(
            shape - shape / math.sqrt(square) - (shape + 1) * math.log(square) / 2
        )
    return ratio


@outlined
def _redraw(rng: np.random.Generator, given: Any, j: int, guess: float, widths: Widths) -> None:
    """Independence Metropolis steps for one τ, at O(1) each. Their target is the posterior × `_attention`.

    That factor makes up for the scan's stopping here more often in some states than in others. The steps
    are reversible together, so a change from one small τ to another, which is not worth O(r²), may be
    dropped.
    """
    target, state, rows, scales = given
    column, product, large = rows.columns[j], rows.products[0], scales.large
    square, start = scales.squares[j], variance_of(target, j, scales.squares[j], widths)
    information, score = measure(rows, j, product)
    length = overlap = 0.0
    for i in range(len(column)):
        length += column[i] ** 2
        overlap += (column[i] * product[i]) ** 2
    if start * length > _MOST_SIGNAL:
        return
    height, change, new_misfit = 0.0, 0.0, rows.misfit[0]
    mixer = scales.mixers[j] if len(scales.mixers) else 1.0
    for turn in range(1 + _TRIES):  # the first only weighs the current τ
        trial = mixer * _propose(rng, large) if turn else square
        step = variance_of(target, j, trial, widths) - start if turn else 0.0
        growth = 1 + step * information
        misfit = rows.misfit[0] - step * score * score / growth
        noise = (guess - step * overlap / growth) * misfit / target.dof
        weight = _attention(trial, large, score / growth, noise) * _prior_over_proposal(
            trial / mixer, state, scales
        )
        trial_height = log_gain(target, state, rows, math.log(growth / weight**2), misfit)
        allowed = (start + step) * length <= _MOST_SIGNAL
        if turn == 0 or (allowed and trial_height > height - rng.standard_exponential()):
            square, height, change, new_misfit = trial, trial_height, step, misfit
    if change and max(square, scales.squares[j]) > (_FLIPPED * large) ** 2:
        scales.squares[j] = square
        add_variance(rows, j, change, product)
        accept_misfit(target, state, rows, new_misfit)


@compiled
def flip(
    rng: np.random.Generator, target: Target, state: State, rows: RowPrecision, scales: LocalScales
) -> None:
    """Scan the columns at O(r) each, and redraw the τ of those that may matter, with all of b integrated."""
    widths, residual, diagonal = widths_of(state, scales), rows.residual, rows.diagonal
    for j in range(len(scales.squares)):
        column, score, guess = rows.columns[j], 0.0, 0.0  # the guess at S takes M for diagonal
        for i in range(len(column)):
            score += column[i] * residual[i]
            guess += column[i] * column[i] * diagonal[i]
        noise = guess * rows.misfit[0] / target.dof
        if rng.random() < _attention(scales.squares[j], scales.large, score, noise):
            _redraw(rng, (target, state, rows, scales), j, guess, widths)


@outlined
def _exchange(rng: np.random.Generator, given: Any, small: int, large: int, widths: Widths) -> None:
    """The τ are exchangeable, so only the likelihood changes: by two steps of rank one, the rise first."""
    target, state, rows, scales = given
    low = scales.squares[small]
    high = scales.squares[large]
    first = rows.products[0]
    second = rows.products[1]
    for j in (small, large):
        if variance_of(target, j, high, widths) * dot(rows.columns[j], rows.columns[j]) > _MOST_SIGNAL:
            return
    rise = variance_of(target, small, high, widths) - variance_of(target, small, low, widths)
    fall = variance_of(target, large, low, widths) - variance_of(target, large, high, widths)
    information, score = measure(rows, small, first)
    growth = 1 + rise * information
    misfit = rows.misfit[0] - rise * score**2 / growth

    link = dot(rows.columns[large], first)
    share = rise * link / growth
    information, other_score = measure(rows, large, second)
    shrinkage = 1 + fall * (information - share * link)
    misfit -= fall * (other_score - share * score) ** 2 / shrinkage
    if log_gain(target, state, rows, math.log(growth * shrinkage), misfit) > -rng.standard_exponential():
        scales.squares[small], scales.squares[large] = high, low
        if len(scales.mixers):
            scales.mixers[small], scales.mixers[large] = scales.mixers[large], scales.mixers[small]
        add_variance(rows, small, rise, first)
        add_multiple(second, -share, first)
        add_variance(rows, large, fall, second)
        accept_misfit(target, state, rows, misfit)


@compiled
def swap(
    rng: np.random.Generator, target: Target, state: State, rows: RowPrecision, scales: LocalScales
) -> None:
    """Try to exchange the τ of each pair of correlated columns in which one τ is very large.

    An exchange leaves that condition true, so the proposal is symmetric.
    """
    widths, squares, pairs = widths_of(state, scales), scales.squares, scales.pairs
    for row in range(len(pairs)):
        j, k = pairs[row, 0], pairs[row, 1]
        if max(squares[j], squares[k]) > (_SWAPPED * scales.large) ** 2 and rng.random() < _SHARE_SWAPPED:
            small, large = (j, k) if squares[j] < squares[k] else (k, j)
            _exchange(rng, (target, state, rows, scales), small, large, widths)


@compiled
def refresh(
    rng: np.random.Generator,
    target: Target,
    state: State,
    columns: Floats,
    residual: Floats,
    scales: LocalScales,
    skips_small: bool,
) -> None:
    """Propose each τ from its prior, with its own coefficient integrated out and the others held.

    At O(r) each, this suits the many τ of small or middling size. `residual` is y − Z·b, and is kept so.
    """
    widths, sigma, squares, b = widths_of(state, scales), sigma_of(state), scales.squares, state.b
    least = _REFRESHED * scales.large * skips_small
    least_angle = math.atan(least)
    for j in range(len(b)):
        if len(scales.mixers):  # which nothing reads again before the prior's update
            trial = 2 * rng.standard_exponential() * (state.shapes[0] / gamma(rng, state.shapes[0])) ** 2
            if max(trial, squares[j]) < least * least:
                continue
        else:
            angle = 0.5 * math.pi * rng.random()
            if angle < least_angle and squares[j] < least * least:
                continue
            trial = math.tan(angle) ** 2
        column = columns[j]
        length = dot(column, column)
        score = (dot(column, residual) + length * b[j]) / sigma
        old, new = variance_of(target, j, squares[j], widths), variance_of(target, j, trial, widths)
        before, after = 1 + old * length, 1 + new * length
        gain = score * score * (new - old) / (before * after) - math.log(after / before)
        if 0.5 * gain > -rng.standard_exponential():
            drawn = sigma * (score * new / after + math.sqrt(new / after) * standard_normal(rng))
            add_multiple(residual, b[j] - drawn, column)
            squares[j], b[j] = trial, drawn
