"""A distribution that is partly a point mass at zero."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.types import Floats
from bayesreg.plots._density import LEAST_DRAWS, density, require_draws

STEMS = "A stem is the probability of exactly zero, where the top is 1. A curve is the shape of the rest."


def slab_density(draws: Floats, inclusion: float) -> tuple[Floats, Floats]:
    """Of the draws that are not zero, with an area of `inclusion`. Empty if they are too few."""
    require_draws(len(draws))
    if np.count_nonzero(draws) < LEAST_DRAWS:
        return np.empty(0), np.empty(0)
    x, height = density(draws[draws != 0])
    return x, inclusion * height


def draw_stem(axes: Axes, mass: float, **style: Any) -> None:
    """At zero, as high a share of the panel as its probability."""
    line = {"marker": "s", "ms": 3.5, "markevery": [1], "solid_capstyle": "butt", **style}
    axes.plot([0, 0], [0, mass], transform=axes.get_xaxis_transform(), **line)
