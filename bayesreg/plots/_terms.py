"""The importance of each term, with its interval."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.plots._figure import Figure, checked_width, finish, panels
from bayesreg.plots._labels import label, labels
from bayesreg.plots._style import BLUE, GRAY, SKY, mark, stripe_rows, styled
from bayesreg.plots._view import NO_PLOT, FitView, terms_left_out
from bayesreg.results.effects.support import FEW_ROWS
from bayesreg.results.fit import Fit
from bayesreg.results.summary.shown import Coefs, choose_terms

_ROW = 0.25  # inches


@styled()
def terms(
    fits: Fit | Mapping[str, Fit], *, terms: Coefs = None, width: float = 7.0, ax: Axes | None = None
) -> Figure:
    """The importance of each variable or formula term, as in `Fit.terms`, and which of them the MAP drops.

    A dagger marks a term that rests on a few rows, and its interval is dotted.
    A fit under `SpikeAndSlab` has each term's probability of inclusion at the right.

    Parameters
    ----------
    fits
        A fit, or a dict by name of fits of the same terms, to put side by side.
    terms
        Names, or how many of the most important to show. By default 20, and at most 200.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure. It takes one fit, with no point mass.
    """
    views, longest = FitView.each(fits), 32 if checked_width(width) >= 6 else 18
    views[0].posterior.regression.require_predictors(NO_PLOT)
    names = views[0].design.encoder.term_names
    if any(set(view.design.encoder.term_names) != set(names) for view in views):
        raise BayesregError("These fits have different terms, so they share no rows. Plot each alone.")
    tables = [view.fit.terms().loc[list(names)] for view in views]
    chosen, note = choose_terms(names, np.max([table["importance"] for table in tables], axis=0), terms)
    tables = [table.iloc[chosen] for table in tables]

    height = _ROW * len(chosen) + 0.7 + 0.2 * bool(views[0].name)
    count = len(views) + (ax is not None and "inclusion" in tables[0])  # which needs a panel of its own
    figure, axes = panels(count, width, least=2.8, height=height, sharey=True, ax=ax)
    for view, table, panel in zip(views, tables, axes, strict=True):
        _draw(panel, table)
        panel.set(title=label(view.name), xlabel=f"Importance, {_unit(view)}")
        # Fits share a limit only where they share a unit.
        alike = (each for other, each in zip(views, tables, strict=True) if _unit(other) == _unit(view))
        panel.set_xlim(0, 1.05 * max(each[["importance", "upper"]].max(axis=None) for each in alike) or 1.0)
    widths = np.max([table["n_columns"] for table in tables], axis=0)
    are_few = np.any([table["few_rows"] for table in tables], axis=0)
    ticks = [
        "† " * bool(few) + (f"{name} ×{columns:,}" if columns > 1 else name)
        for name, columns, few in zip(labels(tables[0].index, chosen, longest), widths, are_few, strict=True)
    ]
    axes[0].set_yticks(range(len(chosen)), ticks)
    axes[0].set_ylim(len(chosen) - 0.45, -0.55)
    spreads = " or ".join(dict.fromkeys(map(_spread, views)))
    return finish(
        figure,
        note.replace("largest of", "largest, in any fit, of") if views[1:] else note,
        terms_left_out(*views),
        f"Importance is the {spreads} of a term's contribution. Bars are 95% posterior intervals.",
        "At the right is the probability of inclusion."
        if any("inclusion" in each for each in tables)
        else "",
        "After a name is its number of columns." if widths.max() > 1 else "",
        f"† Most of it rests on levels or values that under {FEW_ROWS} rows have." if are_few.any() else "",
        ax=ax,
    )


def _spread(view: FitView) -> str:
    return "sd" if view.design.intercept else "r.m.s."


def _unit(view: FitView) -> str:
    return f"per {_spread(view)} of y" if view.family.is_additive else "on the link scale"


def _draw(axes: Axes, table: pd.DataFrame) -> None:
    stripe_rows(axes, len(table))
    dropped = ~table["in_map"].to_numpy() if "in_map" in table else np.zeros(len(table), dtype=bool)
    for which, color, style in (
        (~dropped, BLUE, mark("mean", label="posterior mean", gid="kept")),
        (dropped, GRAY, mark("mean", marker="x", mec=GRAY, label="dropped by the MAP", gid="dropped")),
    ):
        if which.any():
            rows, part = np.flatnonzero(which), table[which]
            dashes: Any = [":" if few else "-" for few in part["few_rows"]]
            axes.hlines(rows, part["lower"], part["upper"], color=color, lw=1.6, linestyles=dashes)
            axes.plot(part["importance"].to_numpy(), rows, clip_on=False, **style)
    axes.locator_params(axis="x", nbins=5)
    if "inclusion" in table:
        _draw_inclusion(axes, table["inclusion"].to_numpy())


def _draw_inclusion(beside: Axes, probabilities: Floats) -> None:
    halves = beside.get_subplotspec().subgridspec(1, 2, width_ratios=[3, 1])  # type: ignore[union-attr]
    beside.set_subplotspec(halves[0])
    axes = beside.figure.add_subplot(halves[1], sharey=beside)
    stripe_rows(axes, len(probabilities))
    axes.barh(range(len(probabilities)), probabilities, height=0.62, color=SKY, gid="inclusion")
    for row, each in enumerate(probabilities):
        at, side = (each - 0.03, "right") if each > 0.5 else (each + 0.03, "left")
        axes.text(at, row, f"{each:.2f}", ha=side, va="center_baseline", fontsize=7.5)
    axes.set(xlim=(0, 1), xlabel="Inclusion")
    axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    axes.tick_params(labelleft=False)
