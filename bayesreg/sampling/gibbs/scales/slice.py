"""Slice sampling of a move's t, and what the hyperpriors add to its density."""

import math
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled, inlined
from bayesreg._util.types import Floats
from bayesreg.priors.log_density import evaluate, from_row, tangent
from bayesreg.sampling.gibbs.state import State, Target

_WIDTH_PER_STEP = 9.0
_ADAPTATION_RATE = 0.06
_WIDEST = 20.0
_MOST_SHRINKS = 200


@inlined
def slice_step(
    rng: np.random.Generator, density: Any, given: Any, widths: Floats, move: int, adapt: bool
) -> float:
    """A step from t = 0 that leaves exp(density(t, given)) invariant (Neal 2003, without stepping out)."""
    width = widths[move]
    level = density(0.0, given) - rng.standard_exponential()
    lower = -width * rng.random()
    upper, step = lower + width, 0.0
    for _ in range(_MOST_SHRINKS):
        trial = lower + (upper - lower) * rng.random()
        if density(trial, given) >= level:
            step = trial
            break
        if trial < 0:
            lower = trial
        else:
            upper = trial
    if adapt:
        widths[move] = min(_WIDEST, width + _ADAPTATION_RATE * (_WIDTH_PER_STEP * abs(step) - width))
    return step


@compiled
def log_hyperprior(target: Target, logs: Floats, move: int, t: float) -> float:
    """The log density of whichever of σ and the strengths the move changes, after a step of t."""
    value = 0.0
    for i in range(len(logs)):
        rate = target.rates[move, i]
        if rate:
            value += evaluate(from_row(target.hyperpriors[i]), logs[i] + rate * t)
    return value


@compiled
def hyperprior_tangent(target: Target, logs: Floats, move: int, t: float) -> tuple[float, float]:
    """`log_hyperprior`, and its derivative in t."""
    value = derivative = 0.0
    for i in range(len(logs)):
        rate = target.rates[move, i]
        if rate:
            height, slope = tangent(from_row(target.hyperpriors[i]), logs[i] + rate * t)
            value, derivative = value + height, derivative + rate * slope
    return value, derivative


@compiled
def hyperprior_slope(target: Target, move: int) -> float:
    """The derivative of `log_hyperprior` if that is a straight line in t, and otherwise NaN."""
    slope = 0.0
    for i in range(len(target.hyperpriors)):
        rate, density = target.rates[move, i], from_row(target.hyperpriors[i])
        if rate and (density.rate or density.tail):
            return math.nan
        slope += rate * density.slope
    return slope


@compiled
def take_step(target: Target, state: State, move: int, t: float) -> None:
    for i in range(len(state.logs)):
        state.logs[i] += target.rates[move, i] * t
