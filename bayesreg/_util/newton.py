"""The damped Newton's method that every mode and projection uses. The caller supplies the steps."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from bayesreg._util.types import Floats

_MOST_STEPS, _MOST_HALVINGS = 1000, 50
_PATIENCE = 4  # steps that improve nothing, after which only rounding error is left
_ROUNDING = 1e-12  # of the objective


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
