"""The expected response along one variable."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

from bayesreg._util.types import Floats
from bayesreg.encoding.columns.cells import label as text_of
from bayesreg.encoding.setting import Variable
from bayesreg.errors import BayesregError
from bayesreg.plots._figure import Figure, few_ticks, finish, log_x, panels
from bayesreg.plots._labels import label, labels
from bayesreg.plots._style import DASHES, FAINT, GRAY, RED, mark, palette, stripe_rows, styled
from bayesreg.results.effects.values import Spread
from bayesreg.results.fit import Fit, posterior_of

_MOST_LEVELS, _MOST_LINES, _BINS = 40, 20, 30
_STRIP = 0.1  # of the panel's height, for the histogram


@styled()
def curve(
    fit: Fit,
    variable: str,
    *,
    values: Any = None,
    by: str | None = None,
    prob: float = 0.95,
    data: Any = None,
    until: float | None = None,
    width: float = 5.5,
    ax: Axes | None = None,
) -> Figure:
    """`Fit.curve` with its band, the mode's curve, and a histogram of where the training rows lie.

    A category, or a column of two values, gets points and intervals. Each group of `by` gets a colour. So
    does each ordered level, and the groups are then panels.

    Parameters
    ----------
    variable, values, by, prob, data, until
        As in `Fit.curve`. Of a category with over 40 levels, the commonest are drawn by default.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    posterior = posterior_of(fit)
    column = Variable.named(posterior.design.encoder, variable)
    spread, note = Spread.of(posterior, column), ""
    if values is None and column.category and len(spread.values) > _MOST_LEVELS:
        values = column.labels(
            np.sort(spread.values[np.argsort(-spread.counts, kind="stable")[:_MOST_LEVELS]])
        )
        note = f"These are the {_MOST_LEVELS} commonest of {len(spread.values):,} levels."
    table = fit.curve(variable, values=values, by=by, prob=prob, data=data, until=until)
    position, measure = int(by is not None), table.attrs["measure"]
    x = column.read(table.index.unique(position))
    is_discrete = bool(column.category) or len(x) <= 2
    by_panel = _parts(table, 0) if table.index.nlevels == 3 else {"": table}
    by_line = [_parts(each, 0 if table.index.nlevels == 2 and by else -1) for each in by_panel.values()]
    if (most := max(len(by_panel), len(by_line[0]))) > _MOST_LINES:
        raise BayesregError(
            f"The figure has room for {_MOST_LINES} groups or levels, not {most:,}. Give the rows of a few "
            "groups as data=, or draw the table of fit.curve yourself."
        )

    height = 0.8 + len(x) * (0.16 + 0.2 * len(by_line[0])) if is_discrete else 3.2
    figure, axes = panels(len(by_panel), width, least=2.6, height=height, ax=ax, sharex=True, sharey=True)
    for panel, title, lines in zip(axes, by_panel, by_line, strict=True):
        (_draw_points if is_discrete else _draw_lines)(panel, x, lines, spread)
        names = label(column.name, 40), label(measure[0].upper() + measure[1:], 42, lines=2)
        panel.set(**dict(zip(("xlabel", "ylabel"), names[::-1] if is_discrete else names, strict=True)))
        panel.set_title(title)
    counted = (
        "After each value is its number of observations."
        if is_discrete
        else "The bars show where the rows lie."
    )
    return finish(
        figure,
        note,
        f"Posterior {table.columns[0]}s with {100 * prob:g}% intervals, averaged over the rows.",
        counted * bool(len(spread.values)),
        ax=ax,
    )


def _parts(table: pd.DataFrame, level: int) -> dict[str, pd.DataFrame]:
    """By the words for each value of one level of the index, if there are several levels."""
    if table.index.nlevels == 1:
        return {f"posterior {table.columns[0]}": table}
    every = table.index.get_level_values(level)
    distinct = every.unique()
    names = labels((f"{every.name} = {text_of(each)}" for each in distinct), range(len(distinct)))
    return {name: table[every == each] for name, each in zip(names, distinct, strict=True)}


def draw_bands(axes: Axes, x: Floats, lines: dict[str, pd.DataFrame]) -> None:
    order, is_alone, colors = np.argsort(x), len(lines) == 1, palette(len(lines))
    x = x[order]
    for k, (name, table) in enumerate(lines.items()):
        center, lower, upper, *mode = table.to_numpy()[order].T
        axes.fill_between(x, lower, upper, color=colors[k], alpha=0.15, lw=0, gid="band")
        axes.plot(x, center, color=colors[k], ls=DASHES[k % 3], label=name, gid="curve")
        if mode:
            axes.plot(x, mode[0], color=RED if is_alone else colors[k], ls=":", lw=1.2, gid="map")
    if mode:
        axes.plot([], [], color=RED if is_alone else GRAY, ls=":", lw=1.2, label="MAP")


def _draw_lines(axes: Axes, x: Floats, lines: dict[str, pd.DataFrame], spread: Spread) -> None:
    draw_bands(axes, x, lines)
    low, high = min([x.min(), *spread.values[:1]]), max([x.max(), *spread.values[-1:]])
    is_logged = spread.enters_by_log and high > 10 * low > 0
    if len(spread.values):
        _draw_rows(axes, spread, (np.geomspace if is_logged else np.linspace)(low, high, _BINS + 1))
    if spread.variable.is_date:  # matplotlib counts days as we do
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif is_logged:
        log_x(axes, low / 1.05, high * 1.05)
    else:
        few_ticks(axes.xaxis, 6)
    few_ticks(axes.yaxis, 6)


def _draw_rows(axes: Axes, spread: Spread, edges: Floats) -> None:
    """A histogram along the bottom. A few distinct values each get a bar of their own."""
    if len(spread.values) <= _BINS:
        counts, places = spread.counts, spread.values
        widths = 0.6 * np.interp(places, edges[:-1], np.diff(edges))
    else:
        counts = np.histogram(spread.values, edges, weights=spread.counts)[0]
        places, widths = (edges[1:] + edges[:-1]) / 2, 0.9 * np.diff(edges)
    heights = _STRIP * np.where(counts > 0, np.maximum(counts / counts.max(), 0.06), 0.0)
    axes.bar(places, heights, widths, color=FAINT, lw=0, transform=axes.get_xaxis_transform(), gid="rows")
    bottom, top = axes.dataLim.intervaly
    for other in axes.get_shared_y_axes().get_siblings(axes):
        bottom, top = min(bottom, other.dataLim.y0), max(top, other.dataLim.y1)
    span = (top - bottom) or abs(top) or 1.0
    axes.set_ylim(bottom - 1.6 * _STRIP * span, top + 0.04 * span)


def _draw_points(axes: Axes, x: Floats, lines: dict[str, pd.DataFrame], spread: Spread) -> None:
    stripe_rows(axes, len(x))
    colors, gap = palette(len(lines)), 1 / (len(lines) + 1)
    for k, (name, table) in enumerate(lines.items()):
        center, lower, upper, *mode = table.to_numpy().T
        rows = np.arange(len(x)) + (k + 0.8) * gap - 0.5
        axes.hlines(rows, lower, upper, color=colors[k], lw=1.6, gid="band")
        axes.plot(
            center, rows, label=name, gid="curve", **mark("mean", mec=colors[k], marker="os^vPX"[k % 6])
        )
        if mode:
            style = mark("map", mec=RED if len(lines) == 1 else GRAY, mew=0.9, ms=4)
            legend = "MAP" if k == len(lines) - 1 else ""
            axes.plot(mode[0], rows + 0.5 * gap, label=legend, gid="map", **style)
    shown = spread.variable.labels(x)
    texts = (f"{each:.4g}" if isinstance(each, float) else each for each in shown.astype(object))
    names = labels(texts, range(len(x)), 18)
    if len(spread.values):
        names = [f"{name} ({count:,})" for name, count in zip(names, spread.count(x), strict=True)]
    axes.set_yticks(range(len(x)), names)
    axes.set_ylim(len(x) - 0.45, -0.55)
    few_ticks(axes.xaxis, 5)
