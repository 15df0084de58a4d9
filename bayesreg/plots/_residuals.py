"""Residuals against fitted values: row by row, or in bins from which no row can be read."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.plots._style import BLUE, INK, SKY

BINNED = (
    "For rows of like fitted values, a dot is the mean residual and its line spans the middle 80%. "
    "The blue bar is what the model expects."
)

_MOST_BINS, _FEWEST_ROWS = 10, 20
_ENDS = [0.1, 0.9]


def draw_each_residual(axes: Axes, fitted: Floats, residual: Floats, inside: Mask) -> None:
    """`inside` marks the rows that lie in their predictive intervals."""
    points: dict[str, Any] = {"ls": "none", "rasterized": True, "mew": 0.8}
    axes.plot(
        fitted[inside], residual[inside], marker="o", ms=3, color=BLUE, alpha=0.45, mec="none", **points
    )
    label = None if inside.all() else "outside its interval"
    axes.plot(fitted[~inside], residual[~inside], marker="x", ms=4, color=INK, label=label, **points)


def draw_binned_residuals(axes: Axes, fitted: Floats, residual: Floats, replicated: Floats) -> Floats:
    """Beside those of replicated data, by draw and row. Returns each bin's mean fitted value."""
    bins = _bins(fitted)
    members = [bins == k for k in range(bins.max() + 1)]
    places = np.array([fitted[rows].mean() for rows in members])
    expected, found = (
        np.transpose([np.quantile(values[..., rows], _ENDS) for rows in members])
        for values in (replicated, residual)
    )
    axes.vlines(places, *expected, color=SKY, lw=6, alpha=0.5)
    axes.vlines(places, *found, color=INK, lw=1.2)
    axes.plot(places, [residual[rows].mean() for rows in members], "o", ms=4, color=INK)
    return places


def bin_means(fitted: Floats) -> Floats:
    """For each row, the mean of the fitted values in its bin."""
    bins = _bins(fitted)
    return (np.bincount(bins, fitted) / np.bincount(bins))[bins]


def _bins(fitted: Floats) -> Indices:
    """In order, and of about equal size. Rows with one fitted value stay together."""
    _, places, counts = np.unique(fitted.round(12), return_inverse=True, return_counts=True)
    size, bins, left, held = max(_FEWEST_ROWS, len(fitted) // _MOST_BINS), [0], len(fitted), 0
    for count in counts[:-1].tolist():
        held, left = held + count, left - count
        is_full = held >= size and left >= size
        bins.append(bins[-1] + is_full)
        held = 0 if is_full else held
    return np.array(bins)[places]
