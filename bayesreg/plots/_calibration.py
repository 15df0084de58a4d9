"""Whether what happens agrees with predictions that did not see it."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesreg.encoding.columns.cells import label as text_of
from bayesreg.errors import BayesregError
from bayesreg.plots._figure import Figure, checked_width, few_ticks, finish, panels
from bayesreg.plots._labels import label
from bayesreg.plots._style import FAINT, palette, styled
from bayesreg.plots._view import FitView
from bayesreg.results.fit import Fit
from bayesreg.results.prediction.calibration import binned


@styled()
def calibration(
    fit: Fit,
    *,
    folds: Any = None,
    seed: int = 0,
    clusters: str | bool | None = None,
    progress: bool = True,
    width: float = 4.6,
    ax: Axes | None = None,
) -> Figure:
    """What was observed against what `Fit.cross_predict` predicted, in up to ten bins of the predictions.

    Classes have their shares against their probabilities, with a line for each ordered level. Other
    responses have their means. Survival times are refused, since their predictions are relative hazards.

    Parameters
    ----------
    folds, seed, clusters, progress
        As in `Fit.cross_predict`.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    view = FitView(fit)
    if view.family.is_partial:
        raise BayesregError(
            "A survival model predicts relative hazards, which no row shows. Use br.plots.predictive."
        )
    figure, (axes,) = panels(1, width, least=3, height=0.85 * checked_width(width), ax=ax)
    table = fit.cross_predict(folds=folds, seed=seed, clusters=clusters, progress=progress)
    center, data = table.columns.get_level_values(0)[0], view.design.dataset
    predicted = table[center].to_numpy().reshape(len(table), -1)
    held, y = ~np.isnan(predicted[:, 0]), view.posterior.likelihood.observed("This plot")
    counts, is_share = view.posterior.regression.observations, view.family.response.is_bounded
    weights = np.ones(len(y)) if data.weights is None else data.weights
    lines = {"bins of rows": y}
    if predicted.shape[1] > 1:
        lines = {
            label(f"{view.response} = {text_of(each)}", 40): 1.0 * (y == k)
            for k, each in enumerate(fit.classes or ())
        }
    for k, (name, observed) in enumerate(lines.items()):
        bins = binned(predicted[held, k], observed[held], weights[held], counts[held], is_share=is_share)
        color, x = palette(len(lines))[k], bins["predicted"]
        axes.vlines(x, bins["lower"], bins["upper"], color=color, lw=1.1, alpha=0.7, gid="intervals")
        marker = "os^vD"[k % 5]
        axes.plot(x, bins["observed"], color=color, marker=marker, ms=4, lw=0.8, label=name, gid="bins")
    ends = np.concatenate([axes.get_xlim(), axes.get_ylim()])
    ends = np.array([ends.min(), ends.max()])
    axes.plot(ends, ends, color=FAINT, lw=1, ls="--", zorder=1, label="perfect calibration")
    axes.set(xlim=ends, ylim=ends, xlabel=f"Predicted {view.response}", ylabel=f"Mean {view.response}")
    if is_share:
        of_event = f" of {label(view.event.label, 16)}" if view.event else ""
        axes.set(xlabel=f"Predicted probability{of_event}", ylabel="Observed share")
    for axis in (axes.xaxis, axes.yaxis):
        few_ticks(axis, 5)
    return finish(
        figure,
        f"The predictions are for {table.attrs['predicts']}, by fits that did not see them.",
        "Bars are 95% intervals, which take the rows to be independent.",
        "The predictions are medians, which lie below skewed means." * (center == "median"),
        "" if table.attrs["converged"] else "Some of the refits did not converge.",
        ax=ax,
    )
