"""One estimate against another, with a point for every coefficient."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.names import counted
from bayesreg._util.text import number
from bayesreg._util.types import Floats
from bayesreg.plots._figure import Figure, checked_width, finish, panels
from bayesreg.plots._style import BLUE, FAINT, RED, mark, styled
from bayesreg.plots._view import FitView
from bayesreg.results.fit import Fit


@styled()
def map_vs_penalized(fit: Fit, *, width: float = 4.2, ax: Axes | None = None) -> Figure:
    """The MAP against scikit-learn's fit at the equivalent penalty. They should lie on the diagonal.

    Parameters
    ----------
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    view = FitView(fit)
    mode, penalized = (view.require(kind) * view.design.x_sd for kind in ("map", "penalized"))
    figure, axes = _square(penalized, mode, width, ax=ax)
    style = mark("map", ms=3.5, mew=0.7) if np.count_nonzero(mode) > 100 else mark("map")
    axes.plot(penalized, mode, gid="points", label="one coefficient", rasterized=len(mode) > 500, **style)
    axes.plot([], [], color=FAINT, lw=1, label="equality")
    axes.set(xlabel=view.legend("penalized"), ylabel="MAP")
    assert view.mode is not None
    return finish(
        figure,
        f"{counted(len(mode), 'coefficient')}, {view.unit}.",
        f"The largest difference is {number(np.abs(mode - penalized).max(), 2)}.",
        "" if view.mode.unique else "The solution is not unique, so the two may differ and both be right.",
        ax=ax,
    )


@styled()
def mean_vs_map(fit: Fit, *, width: float = 4.2, ax: Axes | None = None) -> Figure:
    """The posterior mean against the MAP, which shows what becomes of the lasso's exact zeros.

    Parameters
    ----------
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    view = FitView(fit)
    mode, mean = (view.require(kind) * view.design.x_sd for kind in ("map", "mean"))
    figure, axes = _square(mode, mean, width, ax=ax)
    zero, many = (mode == 0) & ~view.design.constant, len(mode) > 500
    if (kept := mode != 0).any():
        style = mark("mean", mfc="none", mec=BLUE, mew=1.0, ms=3 if kept.sum() > 100 else 5.5)
        name = f"MAP is not zero ({kept.sum():,})"
        axes.plot(mode[kept], mean[kept], label=name, gid="points", rasterized=many, **style)
    if zero.any():
        style = {"ls": "none", "marker": "_", "ms": 5 if many else 9, "mew": 1.3, "color": RED}
        axes.plot(
            mode[zero],
            mean[zero],
            label=f"MAP is zero ({zero.sum():,})",
            gid="zeros",
            rasterized=many,
            **style,
        )
    axes.set(xlabel="MAP", ylabel="Posterior mean")
    low, high = min(mean.min(), 0.0), max(mean.max(), 0.0)
    if stretched := 0 < high - low < 0.3 * np.ptp(axes.get_xlim()):
        axes.set_ylim(low - 0.08 * (high - low), high + 0.08 * (high - low))
    _name_farthest(axes, view, mode, mean)
    return finish(
        figure,
        f"{counted(len(mode), 'coefficient')}, {view.unit}. The means carry Monte Carlo error.",
        "They are far smaller than the MAP, so the line of equality is steep." if stretched else "",
        ax=ax,
    )


def _square(x: Floats, y: Floats, width: float, ax: Axes | None = None) -> tuple[Figure, Axes]:
    figure, (axes,) = panels(1, width, least=3, height=0.85 * checked_width(width), ax=ax)
    low, high = min(x.min(), y.min(), 0.0), max(x.max(), y.max(), 0.0)
    margin = 0.08 * (high - low) or 1.0
    ends = (low - margin, high + margin)
    axes.plot(ends, ends, color=FAINT, lw=1)
    axes.set(xlim=ends, ylim=ends)
    axes.locator_params(nbins=5)
    axes.grid()
    return figure, axes


def _name_farthest(axes: Axes, view: FitView, x: Floats, y: Floats) -> None:
    """Name the points farthest from the diagonal, if beyond Monte Carlo error and if there is room."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    across, up = (x - left) / (right - left), (y - bottom) / (top - bottom)
    gap, draws = np.abs(x - y), view.posterior["beta"]
    candidates = np.argsort(-gap)[:5]
    noise = (
        max(0.15, 8 / np.sqrt(len(draws))) * draws[:, candidates].std(axis=0) * view.design.x_sd[candidates]
    )
    candidates = candidates[gap[candidates] > noise]
    placed: list[int] = []
    for j, name in zip(candidates, view.labels(candidates, 16), strict=True):
        level, length = np.abs(up - up[j]) < 0.03, 0.04 + 0.022 * len(name)
        away = 1 if x[j] > y[j] else -1
        for side in (away, -away):
            ahead = side * (across[level] - across[j])
            free = 0 < across[j] + side * length < 1 and not np.any((ahead > 0.01) & (ahead < length))
            if free and all(abs(up[j] - up[k]) > 0.05 for k in placed):
                where: dict[str, Any] = {
                    "xytext": (7 * side, 0),
                    "textcoords": "offset points",
                    "va": "center",
                }
                axes.annotate(name, (x[j], y[j]), ha="left" if side > 0 else "right", fontsize=8, **where)
                placed.append(j)
