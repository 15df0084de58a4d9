"""A trajectory's straight drift, bouncing off the bounds of coefficients with signs (Neal 2011, section 5.5).

A bounce mirrors the momentum in the wall, which keeps its length and volume, and is its own reverse.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot, solve_lower

_MOST_BOUNCES = 10  # in a step, for each coefficient


class Walls(NamedTuple):
    """Each array runs over the flat coefficients, and then b."""

    signs: Floats
    bounds: Floats
    velocity: Floats
    normal: Floats

    @classmethod
    def of(cls, regression: Regression, size: int) -> Walls | None:
        """None spares Numba from compiling the bounces."""
        if not regression.signs.any():
            return None
        signs, bounds = (
            np.pad(each, (size - len(each), 0)) for each in (regression.signs, regression.bounds)
        )
        return cls(signs, bounds, *np.zeros((2, size)))


@compiled
def bounce(
    walls: Walls | None, factor: Floats, point: Floats, momentum: Floats, time: float, step: Floats
) -> bool:
    """Change `step` from the drift with no walls to that with them. False if it would bounce too often."""
    if walls is None:
        return True
    if len(factor) == 1:  # with a diagonal mass, each coefficient bounces by itself
        for j in range(len(step)):
            if walls.signs[j] * (point[j] + step[j] - walls.bounds[j]) < 0:
                step[j], momentum[j] = 2 * (walls.bounds[j] - point[j]) - step[j], -momentum[j]
        return True
    velocity, normal, left = walls.velocity, walls.normal, 1.0
    copy(velocity, step)
    for j in range(len(step)):
        step[j] = 0.0
    for _ in range(_MOST_BOUNCES * len(step)):
        hit, share = -1, left
        for j in range(len(step)):
            if walls.signs[j] * velocity[j] < 0:
                reach = max(0.0, (walls.bounds[j] - point[j] - step[j]) / velocity[j])
                hit, share = (j, reach) if reach < share else (hit, share)
        add_multiple(step, share, velocity)
        if hit < 0:
            return True
        for j in range(len(step)):
            normal[j] = j == hit
        solve_lower(factor, normal, False)
        kick = -2 * dot(normal, momentum) / dot(normal, normal)
        add_multiple(momentum, kick, normal)
        solve_lower(factor, normal, True)
        add_multiple(velocity, time * kick, normal)
        left -= share
    return False
