"""A logarithmic axis of ratios or percentage changes."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesreg._util.types import Floats
from bayesreg.results.effects.ratios import Ratios

_MOST_TICKS = 5
_LADDERS = (  # of round ratios
    (0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10),
    (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50),
    (0.02, 0.1, 0.5, 1, 2, 10, 50),
    (0.05, 0.2, 1, 5, 20),
)


def ratio_x(axes: Axes, ratios: Ratios, low: float, high: float) -> None:
    """The limits are logarithms of ratios."""
    axes.set_xscale("function", functions=(ratios.to_log, ratios.of_log))
    axes.set_xticks(*ratio_ticks(ratios, low, high))
    axes.set_xlim(*ratios.of_log(np.array([low, high])))


def ratio_ticks(ratios: Ratios, low: float, high: float) -> tuple[Floats, list[str]]:
    """Round values between two logarithms of ratios, and their labels."""
    decades = np.arange(math.ceil(low / math.log(10)), math.floor(high / math.log(10)) + 1)
    options = [10.0 ** decades[decades % math.ceil(len(decades) / _MOST_TICKS) == 0]]
    if max(-low, high) < math.log(100):
        options += [each[(np.log(each) >= low) & (np.log(each) <= high)] for each in map(np.array, _LADDERS)]
    found = max((each for each in options if len(each) <= _MOST_TICKS), key=len)
    if high - low < math.log(3):
        found = max(linear_ticks(*np.expm1([low, high])) + 1, found, key=len)
    if ratios.as_percent:
        values = 100 * (found - 1)
        return values, [f"{each:+.6g}%".replace("-", "−") if each else "0" for each in values]
    return found, [f"{each:.6g}" for each in found]


def linear_ticks(low: float, high: float) -> Floats:
    ticks = np.asarray(MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10]).tick_values(low, high))
    return ticks[(ticks >= low) & (ticks <= high)]
