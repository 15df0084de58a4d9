"""How often each count occurs, in the data and in replicates of them."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.types import Floats, Indices
from bayesreg.plots._style import BLUE, INK, SKY

_MOST_BINS = 14
_MOST_LETTERS = 36  # that fit side by side along the axis


def draw_frequencies(axes: Axes, y: Floats, replicated: Floats) -> bool:
    """`replicated` is by draw and row. Says whether some bins hold several counts."""
    starts = bin_starts(
        min(y.min(), np.quantile(replicated, 0.002)), max(y.max(), np.quantile(replicated, 0.98))
    )

    def frequencies(counts: Floats) -> Indices:
        return np.bincount(np.searchsorted(starts[1:], counts, "right"), minlength=len(starts))

    places = np.arange(len(starts))
    lower, median, upper = np.quantile(list(map(frequencies, replicated)), [0.025, 0.5, 0.975], axis=0)
    axes.bar(places, upper - lower, 0.7, lower, color=SKY, alpha=0.55, lw=0, label="replicated, 95%")
    axes.hlines(median, places - 0.35, places + 0.35, color=BLUE, lw=1.2, gid="replicated")
    axes.plot(places, frequencies(y), "o", ms=4, color=INK, label="observed", gid="observed", clip_on=False)
    names = [f"{start:.6g}" for start in starts]
    names[0], names[-1] = "≤" * bool(starts[0]) + names[0], f"{names[-1]}+"
    crowded = len(names) * max(map(len, names[:-1])) > _MOST_LETTERS
    axes.set_xticks(places, names, fontsize=7.5, rotation=90 * crowded)
    axes.set(ylabel="Rows", ylim=(0, None))
    axes.locator_params(axis="y", nbins=5, integer=True)
    return any(after - before > 1 for before, after in pairwise(starts))


def bin_starts(least: float, greatest: float) -> Floats:
    """Each count by itself if they are few, and otherwise bins that widen as the counts grow."""
    least = np.floor(least)
    if greatest - least < _MOST_BINS:
        return np.arange(least, max(greatest, least + 1) + 1)
    edges = np.geomspace(least + 1, greatest + 2, _MOST_BINS + 1)
    units = 10 ** np.floor(np.log10(np.diff(edges))).clip(0)  # round starts make short labels
    starts = np.unique(np.floor((edges[:-1] - 1) / units + 0.5) * units)
    return starts if least else np.r_[0, 1, starts[2:]]  # too many zeros are the commonest fault
