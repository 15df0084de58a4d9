"""Survival curves."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesreg.encoding.encoder import Predictors
from bayesreg.errors import BayesregError, refuse
from bayesreg.plots._figure import Figure, few_ticks, finish, panels
from bayesreg.plots._labels import label
from bayesreg.plots._style import COLORS, DASHES, GRAY, styled
from bayesreg.plots._view import FitView
from bayesreg.results.fit import Fit
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.new_rows import PredictionRows
from bayesreg.results.survival import curves
from bayesreg.results.survival.baseline import FEW_ROWS, round_times
from bayesreg.results.survival.risk_groups import risk_groups

_POINTS, _MARKED_TIMES = 300, 12


@styled()
def survival(
    fit: Fit,
    new: Any = None,
    *,
    until: float | None = None,
    prob: float = 0.95,
    width: float = 7.0,
    ax: Axes | None = None,
) -> Figure:
    """The chance of surviving over time, with its interval, for up to six rows.

    Parameters
    ----------
    new
        A table, whose index labels the curves. By default, a row at the columns' means in each stratum.
    until
        The last time. By default, the end of the follow-up.
    prob
        The intervals' probability.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    view = FitView(fit)
    refuse(curves.survival_obstacle(posterior := view.posterior))
    rows = _average_rows(posterior) if new is None else PredictionRows.of(posterior, new)
    if not 0 < len(rows.index) <= len(COLORS):
        raise BayesregError(
            f"The figure has room for 1 to {len(COLORS)} curves, not {len(rows.index):,}. Choose the rows, "
            "as in br.plots.survival(fit, table.iloc[:3])."
        )
    strata = np.arange(len(rows.index)) if new is None else curves.strata_of(rows, new)
    start, end = curves.span(posterior, strata)
    end = end if until is None else curves.checked_times(until).max()
    times = np.unique(np.linspace(min(start, end), end, _POINTS))
    table = curves.survival(rows, strata, times, prob)
    figure, (axes,) = panels(1, width, least=3, height=3.2, ax=ax)
    for k, (name, (_, row)) in enumerate(zip(rows.index, table.iterrows(), strict=True)):
        axes.fill_between(times, row["lower"], row["upper"], step="post", color=COLORS[k], alpha=0.15, lw=0)
        shown = label(name, 28) if isinstance(name, str) else f"row {name}"
        axes.step(times, row["mean"], where="post", color=COLORS[k], ls=DASHES[k % len(DASHES)], label=shown)
    _label_axes(axes, view, end)
    axes.set_xlim(left=times[0])
    return finish(figure, f"Posterior means, with {100 * prob:g}% intervals.", *table.attrs["notes"], ax=ax)


def draw_risk_groups(
    view: FitView, seed: int, *, individuals: bool, width: float, ax: Axes | None = None
) -> Figure:
    """Without `individuals` the observed curves show only at round times, since each step is someone's."""
    found = risk_groups(view.posterior, np.random.default_rng(seed))
    figure, (axes,) = panels(1, width, least=3, height=3.2, ax=ax)
    ends = [
        found.times[counts >= (1 if individuals else FEW_ROWS)].max(initial=0.0) for counts in found.at_risk
    ]
    times = np.append(0.0, found.times if individuals else round_times(max(ends), _MARKED_TIMES))
    places = np.searchsorted(found.times, times, "right")
    for k, name in enumerate(found.names):
        shown = times <= ends[k]
        every = np.vstack([found.observed[k], found.replicated[:, k]])
        observed, *others = np.pad(every, ((0, 0), (1, 0)), constant_values=1.0)[:, places[shown]]
        low, high = np.quantile(others, [0.025, 0.975], axis=0)
        axes.fill_between(
            times[shown], low, high, step="post" if individuals else None, color=COLORS[k], alpha=0.18, lw=0
        )
        style: Any = {"drawstyle": "steps-post"} if individuals else {"marker": "os^"[k], "ms": 3.5}
        axes.plot(times[shown], observed, color=COLORS[k], ls=DASHES[k], lw=1.2, label=name, **style)
    axes.fill_between([], [], color=GRAY, alpha=0.18, lw=0, label="the model's 95% range")
    _label_axes(axes, view, times[-1] if individuals else max(ends))
    return finish(
        figure,
        "The lines are the observed (Kaplan–Meier) survival of the rows that the model was fitted to, "
        "grouped by their predicted risk.",
        ax=ax,
    )


def _average_rows(posterior: Posterior) -> PredictionRows:
    design, strata = posterior.design, posterior.design.encoder.strata
    if design.encoder.has_offset:
        raise BayesregError("A fit with an offset has no average row. Give the rows to draw.")
    index = pd.Index(strata.labels if strata else ["at the columns' means"])
    clusters = (
        np.full((len(index), len(design.encoder.clusterings)), -1) if design.encoder.clusterings else None
    )
    return PredictionRows(
        posterior, Predictors(np.tile(design.center, (len(index), 1)), None, clusters), index, None
    )


def _label_axes(axes: Axes, view: FitView, end: float) -> None:
    axes.set(
        xlabel=view.response, ylabel="Share with no event yet", ylim=(0, 1.02), xlim=(0, 1.02 * end or 1)
    )
    few_ticks(axes.xaxis, 6)
