"""How the estimates move with the hyperprior."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.names import listing
from bayesreg.errors import BayesregError
from bayesreg.plots._figure import Figure, checked_width, finish, panels
from bayesreg.plots._labels import label
from bayesreg.plots._style import FAINT, stripe_rows, styled
from bayesreg.plots._view import NO_PLOT, FitView
from bayesreg.results.diagnostics.sensitivity import MOST_HYPERPRIORS, under_hyperpriors
from bayesreg.results.fit import Fit
from bayesreg.results.selection.clear import clear_of_zero
from bayesreg.results.summary.shown import Coefs, choose

_LINE = 0.085  # inches for each interval


def sensitivity(
    fits: Fit | Mapping[str, Fit],
    *,
    hyperpriors: Iterable[Any] | None = None,
    coefs: Coefs = None,
    width: float = 7.0,
    ax: Axes | None = None,
) -> Figure:
    """Each coefficient's mean and 95% interval under several hyperpriors, and how many exclude zero.

    Parameters
    ----------
    fits
        A fit, which is fitted again under each hyperprior. Or a dict by name of up to 8 fits of the same
        columns, which is the way to compare versions of your own PyMC model.
    hyperpriors
        Hyperpriors or numbers for `lam` or `scale`, to set beside the fit's own. By default, four firm
        beliefs: that the prior is 10 or 3 times narrower than the fit found, or 3 or 10 times wider.
    coefs
        Names of coefficients or terms, or how many to show. By default 10, starting with those whose interval
        excludes zero most often, and at most 60.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    checked_width(width)
    if not isinstance(fits, Mapping):
        view = FitView(fits)
        view.posterior.regression.require_predictors(NO_PLOT)
        choose(view.design.names, view.terms, view.design.x_sd, coefs, usual=10, most=60)  # before refitting
        fits = under_hyperpriors(fits, hyperpriors)
    elif hyperpriors is not None or len(fits) > MOST_HYPERPRIORS + 1:
        raise BayesregError(f"Give one fit with hyperpriors, or up to {MOST_HYPERPRIORS + 1} fits without.")
    views = FitView.each(fits)
    if any(view.design.names != views[0].design.names for view in views):
        raise BayesregError("These fits have different coefficients, so they share no rows. Plot each alone.")
    views[0].posterior.regression.require_predictors(NO_PLOT)
    return _draw(views, coefs, width, ax=ax)


@styled()
def _draw(views: list[FitView], coefs: Coefs, width: float, ax: Axes | None = None) -> Figure:
    first = views[0]
    means = np.array([view.posterior.mean * view.design.x_sd for view in views])
    ends = np.array([view.posterior.quantiles([0.025, 0.975]) * view.design.x_sd for view in views])
    is_clear = np.array([clear_of_zero(view.posterior) for view in views])
    size = np.abs(means).mean(axis=0)
    rank = is_clear.sum(axis=0) + size / (2 * size.max() or 1.0)
    chosen, note = choose(first.design.names, first.terms, rank, coefs, usual=10, most=60)

    figure, (axes,) = panels(1, width, least=3, height=0.6 + len(chosen) * _LINE * (len(views) + 1), ax=ax)
    stripe_rows(axes, len(chosen))
    axes.axvline(0, color=FAINT, lw=0.8)
    colors = matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(views)))
    for k, (view, color) in enumerate(zip(views, colors, strict=True)):
        rows, clear = np.arange(len(chosen)) + (k + 1) / (len(views) + 1) - 0.5, is_clear[k, chosen]
        axes.hlines(
            rows, *ends[k][:, chosen], color=color, lw=np.where(clear, 1.8, 0.9), gid=f"intervals {k}"
        )
        axes.scatter(
            means[k, chosen], rows, 16, np.where(clear[:, None], color, 1.0), edgecolors=[color], zorder=3
        )
        name = label(view.name, int(12 * width) - 20)
        axes.plot([], [], color=color, marker="o", ms=4, label=f"{name}: {is_clear[k].sum():,} clear of 0")
    axes.set_yticks(range(len(chosen)), first.labels(chosen, 32 if width >= 6 else 18))
    axes.set(ylim=(len(chosen) - 0.5, -0.5), xlabel=f"Coefficient, {first.unit}")
    axes.locator_params(axis="x", nbins=6)
    unsettled = [label(view.name, 60) for view in views if not view.fit.diagnostics(screen=True).converged]
    return finish(
        figure,
        note.replace("largest", "clearest"),
        "Means and 95% intervals. A filled mark's interval is clear of zero. The legend counts them all.",
        f"These chains did not converge: {listing(unsettled)}." if unsettled else "",
        ax=ax,
    )
