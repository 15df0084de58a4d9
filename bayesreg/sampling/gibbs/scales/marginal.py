"""Moves of σ and of all the spreads together, with b integrated out. Each costs O(r), at rank r."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.slice import log_hyperprior, slice_step, take_step
from bayesreg.sampling.gibbs.state import SIGMA, State, Target

MARGINAL_MOVES = (Move.MARGINAL_NOISE, Move.MARGINAL_SPREAD, Move.MARGINAL_BOTH)


class Marginal(NamedTuple):
    """response ~ Normal(0, σ²·(I + ratio²·T)) for a tridiagonal T, where the ratio follows spread/σ."""

    diagonal: Floats
    off_diagonal: Floats  # entry i joins rows i and i + 1, and the last is 0. Empty if T is diagonal.
    response: Floats
    floor: float  # the rest of y's sum of squares, which no coefficient can explain

    @classmethod
    def of_diagonal(cls, diagonal: Floats, response: Floats, floor: float) -> Marginal:
        return cls(diagonal, np.zeros(0), np.array(response), floor)


@compiled
def _factor_diagonal(marginal: Marginal, multiple: float) -> tuple[float, float]:
    """As `_factor`, in loops that vectorise. One logarithm serves as many rows as cannot overflow."""
    log_determinant, misfit = 0.0, marginal.floor
    start, count = 0, len(marginal.diagonal)
    while start < count:  # the entries fall, so the first pivot of a run is its largest
        length = max(1, int(600 / (1 + math.log(1.0 + multiple * marginal.diagonal[start]))))
        diagonal = marginal.diagonal[start : start + length]
        response = marginal.response[start : start + length]
        product = 1.0
        for i in range(len(diagonal)):
            pivot = 1.0 + multiple * diagonal[i]
            product *= pivot
            misfit += response[i] * response[i] / pivot
        log_determinant, start = log_determinant + math.log(product), start + length
    return log_determinant, misfit


@compiled
def _factor(marginal: Marginal, multiple: float) -> tuple[float, float]:
    """The log determinant of I + multiple·T, and the sum of squares that it leaves, by LDL'."""
    if len(marginal.off_diagonal) == 0:
        return _factor_diagonal(marginal, multiple)
    log_determinant, product, misfit = 0.0, 1.0, marginal.floor
    off_pivot = off_residual = 0.0  # what eliminating the row before takes from this one
    for i in range(len(marginal.diagonal)):
        pivot = 1.0 + multiple * marginal.diagonal[i] - off_pivot
        if not pivot > 0:
            return math.inf, 0.0
        residual, inverse = marginal.response[i] - off_residual, 1.0 / pivot
        link = multiple * marginal.off_diagonal[i]
        misfit += residual * residual * inverse
        off_pivot, off_residual = link * link * inverse, link * residual * inverse
        product *= pivot
        if product > 1e150:
            log_determinant, product = log_determinant + math.log(product), 1.0
    return log_determinant + math.log(product), misfit


@compiled
def _ratio_rate(target: Target, move: int) -> float:
    return target.spread_rates[move, 0] - target.rates[move, SIGMA]


@compiled
def _log_density(t: float, given: Any) -> float:
    """−ν·log σ − ½·log|I + ratio²·T| − misfit/2σ², and the hyperpriors."""
    target, logs, marginal, log_ratio, move = given
    log_determinant, misfit = _factor(marginal, math.exp(2 * (log_ratio + _ratio_rate(target, move) * t)))
    step = target.rates[move, SIGMA] * t
    value = -target.dof * step - 0.5 * (log_determinant + misfit * math.exp(-2 * (logs[SIGMA] + step)))
    return value + log_hyperprior(target, logs, move, t)


@compiled
def move_marginally(
    rng: np.random.Generator,
    target: Target,
    state: State,
    marginal: Marginal,
    log_ratio: float,
    adapt: bool,
    backwards: bool,
) -> float:
    """Three moves, because σ, the spread or their ratio may be what the data pin down. The new log ratio.

    Each move is reversible, so making them `backwards` runs the chain back in time.
    """
    for turn in range(len(MARGINAL_MOVES)):
        move = Move.MARGINAL_BOTH.value - turn if backwards else Move.MARGINAL_NOISE.value + turn
        if state.widths[move]:
            given = (target, state.logs, marginal, log_ratio, move)
            t = slice_step(rng, _log_density, given, state.widths, move, adapt)
            take_step(target, state, move, t)
            log_ratio += _ratio_rate(target, move) * t
    return log_ratio
