"""How often each ordered level occurs, beside how often the posterior would have it occur."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.cells import label as text_of
from bayesreg.plots._figure import Figure, finish, panels
from bayesreg.plots._labels import label
from bayesreg.plots._style import COLORS, GRAY
from bayesreg.plots._view import FitView
from bayesreg.results.prediction.thirds import thirds

_LETTERS_PER_INCH = 10


def draw_levels(
    view: FitView,
    rows: Indices,
    y: Floats,
    replicated: Floats,
    note: str,
    width: float,
    ax: Axes | None = None,
) -> Figure:
    """`replicated` is by draw, and then by each of these `rows`."""
    levels, (names, groups) = view.design.encoder.classes or (), thirds(view.posterior, "prediction")
    figure, (axes,) = panels(1, width, least=3, height=3.0, ax=ax)
    places = np.arange(len(levels))
    for k in np.unique(groups[rows]):
        own = groups[rows] == k
        observed, *others = (
            np.bincount(each[own].astype(np.intp), minlength=len(levels)) / own.sum()
            for each in (y, *replicated)
        )
        x, band = places + 0.22 * (k - (len(names) - 1) / 2), np.quantile(others, [0.025, 0.975], axis=0)
        axes.bar(x, np.diff(band, axis=0)[0], 0.18, band[0], color=COLORS[k], alpha=0.25, lw=0)
        axes.plot(x, observed, color=COLORS[k], ls="", marker="os^"[k], ms=4, label=names[k])
    axes.fill_between([], [], color=GRAY, alpha=0.25, lw=0, label="the model's 95% range")
    shown = places[:: 1 + len(levels) // int(3 * width)]
    letters = max(4, int(_LETTERS_PER_INCH * (width - 0.8) / len(shown)))
    axes.set_xticks(shown, [label(text_of(levels[k]), letters) for k in shown])
    axes.set(xlabel=view.response, ylabel="Observed share", ylim=(0, None))
    return finish(
        figure, note, "The rows are those that the model was fitted to, grouped by its prediction.", ax=ax
    )
