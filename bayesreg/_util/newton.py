"""The damped Newton's method that every mode and projection uses. The caller supplies the steps."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats

_MOST_STEPS, _MOST_HALVINGS = 1000, 50
_PATIENCE = 4  # steps that improve nothing, after which only rounding error is left
_ROUNDING = 1e-12  # of the objective
_MEMORY = 20  # steps


class Descent(NamedTuple):
    point: Floats
    objective: float
    error: float


def minimize(
    objective: Callable[[Floats], float],
    propose: Callable[[Floats], Floats],
    error: Callable[[Floats, Floats], float],
    start: Floats,
    tolerance: float,
    term_sizes: Callable[[Floats], float] = lambda point: 0.0,
) -> Descent:
    """Each step goes to `propose(point)`, and is halved until the objective does not rise.

    It ends when `error(point, proposal)` is within the tolerance, or when neither that nor the objective
    falls. `term_sizes` is the size of any terms that cancel in the objective, and so add to its rounding.
    """
    point, value, least, idle = start, objective(start), math.inf, 0
    for _ in range(_MOST_STEPS):
        proposal = propose(point)
        remaining, slack = error(point, proposal), _ROUNDING * (abs(value) + term_sizes(point))
        for _halving in range(_MOST_HALVINGS):
            if (new_value := objective(proposal)) <= value + slack:
                break
            proposal = (point + proposal) / 2
        else:
            break
        idle = 0 if remaining < least or new_value < value - slack else idle + 1
        point, value, least = proposal, new_value, min(least, remaining)
        if remaining <= tolerance or idle == _PATIENCE:
            break
    return Descent(point, value, remaining)


def accelerated(
    propose: Callable[[Floats], Floats], objective: Callable[[Floats], float]
) -> Callable[[Floats], Floats]:
    """For steps whose curvature is wrong in some directions, which earlier steps then show (Anderson 1965).

    An entry stays as it was proposed if that is zero, or if it would change its sign.
    """
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)

    def faster(point: Floats) -> Floats:
        proposal = propose(point)
        if history and not np.array_equal(history[-1][0] == 0, proposal == 0):
            history.clear()
        history.append((proposal, proposal - point))
        proposals, steps = np.diff(history, axis=0).transpose(1, 2, 0)
        lengths = np.maximum(np.linalg.norm(steps, axis=0), np.finfo(float).tiny)
        farther = proposal - proposals @ (
            np.linalg.lstsq(steps / lengths, proposal - point, 1e-10)[0] / lengths
        )
        farther, value = np.where(farther * proposal > 0, farther, proposal), objective(proposal)
        return farther if objective(farther) <= value + _ROUNDING * abs(value) else proposal

    return faster
