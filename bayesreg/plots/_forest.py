"""Intervals and point estimates, one row for each coefficient."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.types import Floats, Indices
from bayesreg.errors import BayesregError, ComputationError
from bayesreg.plots._figure import Figure, checked_width, finish, panels
from bayesreg.plots._labels import label
from bayesreg.plots._ratio_axis import ratio_x
from bayesreg.plots._style import BLUE, FAINT, mark, stripe_rows, styled
from bayesreg.plots._view import FitView, terms_left_out
from bayesreg.results.effects.columns import increments
from bayesreg.results.effects.ratios import LARGEST_LOG, Ratios
from bayesreg.results.fit import EffectScale, Fit
from bayesreg.results.summary.shown import Coefs, choose

_OFFSETS = {"ols": -0.26, "mean": 0.0, "map": 0.28, "penalized": 0.28}
_ROW = 0.33  # inches


@styled()
def forest(
    fits: Fit | Mapping[str, Fit],
    *,
    coefs: Coefs = None,
    scale: EffectScale = "model",
    width: float = 7.0,
    ax: Axes | None = None,
) -> Figure:
    """Posterior intervals, with the mean, the MAP, the penalised estimate and least squares marked.

    Coefficients are multiplied by their columns' sds, which makes them comparable. A mark that the fit does
    not have, such as the horseshoe's MAP, is left out.

    Parameters
    ----------
    fits
        A fit, or a dict by name of fits of the same columns, to put side by side.
    coefs
        Names of coefficients or terms, or how many of the largest to show. By default 20, and at most 200.
    scale
        As in `Fit.summary`. A ratio is for a level, or for a round increase of about one sd, which follows
        the name unless it is 1. The median is then marked in place of the mean.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure. It takes one fit.
    """
    views = FitView.each(fits)
    chosen, note = _choose_common(views, coefs)
    names = views[0].labels(chosen, 32 if checked_width(width) >= 6 else 18, lines=2)
    every = [Ratios.of(view.posterior, scale) for view in views]
    if len({ratios and ratios.meaning for ratios in every}) > 1:
        raise BayesregError(
            "These fits give ratios of different things, so they share no axis. Plot each alone."
        )
    if every[0] is None:
        trees = [Trees(view, chosen, None, view.design.x_sd[chosen]) for view in views]
    else:
        sizes = increments(views[0].posterior)[chosen]
        trees = [Trees(view, chosen, ratios, sizes) for view, ratios in zip(views, every, strict=True)]
        names = [
            name + f", per {size:g}" * (size != 1) for name, size in zip(names, sizes.tolist(), strict=True)
        ]

    height = _ROW * len(chosen) + 0.6 + 0.2 * bool(views[0].name)
    figure, axes = panels(len(views), width, least=2.8, height=height, sharey=True, ax=ax)
    beyond, legend, xlim = False, _legend(views), limits(trees)
    legend |= {"mean": "posterior median"} if trees[0].ratios else {}
    for tree, panel in zip(trees, axes, strict=True):
        beyond |= _draw(panel, tree, xlim, legend)
        panel.set_title(label(tree.view.name))
    axes[0].set_yticks(range(len(chosen)), names)
    axes[0].set_ylim(len(chosen) - 0.45, -0.55)
    bars = "Bars are 50% and 95% posterior intervals."
    if any(view.posterior.has_point_mass for view in views):
        bars += " One that holds only the point mass at zero has no length."
    if trees[0].ratios:
        bars += " Each is for an increase of 1, or of the amount that follows “per”."
    arrows = "Arrows point to least squares beyond the axis." if beyond else ""
    return finish(figure, note, terms_left_out(*views), bars, arrows, ax=ax)


@dataclass(frozen=True, eq=False)
class Trees:
    """A fit's rows of a forest plot, for the columns' `increments`. With `ratios`, as their logarithms."""

    view: FitView
    chosen: Indices
    ratios: Ratios | None
    increments: Floats

    @cached_property
    def quantiles(self) -> Floats:
        """At 2.5, 25, 50, 75 and 97.5%."""
        draws = self.view.posterior["beta"][:, self.chosen] * self._unit
        return np.quantile(draws, [0.025, 0.25, 0.5, 0.75, 0.975], axis=0)

    @cached_property
    def points(self) -> dict[str, Floats]:
        """The mean of a logarithm is not that of its ratio, so the median stands in for it."""
        points = {kind: values[self.chosen] * self._unit for kind, values in self.view.points.items()}
        return points | {"mean": self.quantiles[2]} if self.ratios else points

    def shown(self, places: Floats) -> Floats:
        return self.ratios.of_log(places) if self.ratios else places

    @property
    def _unit(self) -> Floats:
        return self.ratios.exponent * self.increments if self.ratios else self.increments


def _choose_common(views: list[FitView], coefs: Coefs) -> tuple[Indices, str]:
    if any(view.design.names != views[0].design.names for view in views):
        raise BayesregError("These fits have different coefficients, so they share no rows. Plot each alone.")
    size = np.max([view.size for view in views], axis=0).clip(0)
    chosen, note = choose(views[0].design.names, views[0].terms, size, coefs, usual=20, most=200)
    return chosen, note.replace("largest of", "largest, in any fit, of") if views[1:] else note


def limits(trees: list[Trees]) -> tuple[float, float]:
    """Room for zero, the intervals and the marks. Least squares, which can be wild, gets only so much."""
    inner, outer = [np.zeros(1)], [np.zeros(1)]
    for tree in trees:
        inner.append(tree.quantiles.ravel())
        for kind, values in tree.points.items():
            (outer if kind == "ols" else inner).append(values)
    values, wild = np.concatenate(inner), np.concatenate(outer)
    if trees[0].ratios and np.abs(values).max() > LARGEST_LOG:
        raise ComputationError('These ratios overflow. Use scale="model" (--effects model).')
    span = np.ptp(values) or 1.0
    values = np.append(values, wild[(wild > values.min() - span / 3) & (wild < values.max() + span / 3)])
    return values.min() - 0.05 * span, values.max() + 0.05 * span


def _legend(views: list[FitView]) -> dict[str, str]:
    """One entry for each kind of mark, even where the fits' penalties differ."""
    legend = {kind: view.legend(kind) for view in views for kind in view.points}
    penalized = [view for view in views if view.penalized is not None]
    if len({view.legend("penalized") for view in penalized}) > 1:
        methods = " or ".join(dict.fromkeys(view.method for view in penalized))
        converged = all(view.penalized and view.penalized.converged for view in penalized)
        packages = " or ".join(dict.fromkeys(view.penalized._package for view in views if view.penalized))
        legend["penalized"] = f"{packages} {methods}{'' if converged else ' (not all converged)'}"
    return legend


def _draw(axes: Axes, tree: Trees, xlim: tuple[float, float], legend: dict[str, str]) -> bool:
    """Draw one fit, and say whether any mark is off the axis."""
    rows = np.arange(len(tree.chosen))
    lower, quartile, _, third_quartile, upper = tree.shown(tree.quantiles)
    none, left, right = tree.shown(np.array([0.0, *xlim]))
    stripe_rows(axes, len(rows))
    axes.axvline(none, color=FAINT, lw=0.8)
    axes.hlines(rows, lower, upper, color=BLUE, lw=1.2)
    axes.hlines(rows, quartile, third_quartile, color=BLUE, lw=3.6)
    beyond = False
    for kind, values in tree.points.items():
        x, y = tree.shown(values), rows + _OFFSETS[kind]
        axes.plot(x, y, label=legend[kind], gid=kind, **mark(kind))
        for edge, outside, arrow in ((left, x < left, "<"), (right, x > right, ">")):
            if outside.any():
                axes.plot([edge] * outside.sum(), y[outside], **mark(kind, marker=arrow, clip_on=False))
                beyond = True
    if tree.ratios:
        ratio_x(axes, tree.ratios, *xlim)
        axes.set_xlabel(label(tree.ratios.title, 48))
    else:
        axes.set(xlim=xlim, xlabel=f"Coefficient, {tree.view.unit}")
        axes.locator_params(axis="x", nbins=6)
    return beyond
