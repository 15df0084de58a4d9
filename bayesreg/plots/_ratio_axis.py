"""A logarithmic axis of ratios or percentage changes."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesreg._types import Floats
from bayesreg.results.ratios import Ratios

_MOST_TICKS = 5


def ratio_x(axes: Axes, ratios: Ratios, low: float, high: float) -> None:
    """The limits are logarithms of ratios."""
    axes.set_xscale("function", functions=(ratios.to_log, ratios.of_log))
    axes.set_xticks(*ratio_ticks(ratios, low, high))
    axes.set_xlim(*ratios.of_log(np.array([low, high])))


def ratio_ticks(ratios: Ratios, low: float, high: float) -> tuple[Floats, list[str]]:
    """Round values between two logarithms of ratios, and their labels."""
    if high - low < math.log(3):
        found = linear_ticks(*np.expm1([low, high])) + 1
    else:
        base = 2.0 if high - low < math.log(100) else 10.0
        first, last = math.ceil(low / math.log(base)), math.floor(high / math.log(base))
        powers = np.arange(first, last + 1)
        found = base ** powers[powers % math.ceil(len(powers) / _MOST_TICKS) == 0]
    if ratios.as_percent:
        values = 100 * (found - 1)
        return values, [f"{each:+.6g}%".replace("-", "−") if each else "0" for each in values]
    return found, [f"{each:.6g}" for each in found]


def linear_ticks(low: float, high: float) -> Floats:
    ticks = np.asarray(MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10]).tick_values(low, high))
    return ticks[(ticks >= low) & (ticks <= high)]
