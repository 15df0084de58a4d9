"""Views of the chains."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError, ComputationError
from bayesreg.plots._arviz import SAMPLE_DIMS, arviz, as_tree, collection
from bayesreg.plots._density import require_draws
from bayesreg.plots._figure import Figure, checked_width, few_ticks, finish, panels
from bayesreg.plots._labels import TITLE_LINES, label, room_for_titles, symbol
from bayesreg.plots._marginals import draw_posterior
from bayesreg.plots._point_mass import STEMS
from bayesreg.plots._style import BLUE, COLORS, DASHES, FAINT, INK, mark, styled
from bayesreg.plots._view import FitView
from bayesreg.results.fit import Fit
from bayesreg.results.summary.shown import Coefs

_PANELS, _FEWEST_COEFFICIENTS = 6, 3
_MOST_POINTS = 4000
_RANKS = np.linspace(0, 1, 201)


@styled()
def trace(fit: Fit, *, coefs: Coefs = None, width: float = 7.0) -> Figure:
    """Each chain's draws in order, for the learned parameters, the clusters' sds and some coefficients.

    Parameters
    ----------
    coefs
        Names of coefficients or terms, or how many of the largest, up to 24. By default, those that mix
        worst.
    width
        In inches.
    """
    view = FitView(fit)
    values, titles, note = _series(view, coefs)
    figure, axes = panels(len(titles), width, least=2.0, height=1.4 + room_for_titles(titles))
    tree = as_tree(values)
    divergent = _add_divergences(tree, view)
    with arviz() as plots:
        plots.plot_trace(
            tree,
            sample_dims=SAMPLE_DIMS,
            plot_collection=_by_chain(tree, axes),
            visuals={
                "title": False,
                "xlabel": False,
                "trace": {"width": 0.5, "alpha": 0.7, "rasterized": True},
            },
        )
    _dress(axes, titles, len(values), dashes=False)
    return finish(
        figure, note, "The x axis counts draws.", "Black ticks are divergences." if divergent else ""
    )


@styled()
def rank(fit: Fit, *, coefs: Coefs = None, width: float = 7.0) -> Figure:
    """How each chain's ranks among all the draws depart from uniform.

    The band is Kolmogorov's limit at each chain's effective sample size, so it is approximate.

    Parameters
    ----------
    coefs
        Names of coefficients or terms, or how many of the largest, up to 24. By default, those that mix
        worst.
    width
        In inches.
    """
    view = FitView(fit)
    values, titles, note = _series(view, coefs)
    if len(values) < 2:
        raise BayesregError(
            "A rank plot compares chains, and this fit has one. Fit with chains=4 (--chains 4), or use trace."
        )
    figure, axes = panels(len(titles), width, least=2.0, height=1.4 + room_for_titles(titles))
    # Not ArviZ's plot_rank, whose test takes the draws as independent and so fails good chains.
    for panel, series, limit in zip(axes, np.moveaxis(values, 2, 0), rank_limits(values), strict=True):
        panel.axhspan(-limit, limit, color="#F0F0F0", lw=0)
        panel.axhline(0, color=FAINT, lw=0.8)
        gaps = rank_gaps(series)
        for chain, gap in enumerate(gaps):
            panel.plot(_RANKS, gap, lw=0.9, **_line(chain, dashes=True))
        reach = 1.15 * np.fmax(limit, np.abs(gaps).max())
        panel.set(xlim=(0, 1), ylim=(-reach, reach))
    _dress(axes, titles, len(values), dashes=True)
    return finish(
        figure,
        note,
        "Each line is a chain's distribution of fractional ranks, less the uniform one.",
        "Chains that agree stay in the grey band about 99 times in 100.",
    )


@styled()
def pair(fit: Fit, *, coefs: Coefs = None, width: float = 7.0) -> Figure:
    """The joint posterior of each two coefficients, in the data's units, with the MAP marked.

    Parameters
    ----------
    coefs
        Names of coefficients or terms, or how many of the largest to show. By default up to 5, as the width
        allows, and at most 6.
    width
        In inches.
    """
    from matplotlib import pyplot

    view = FitView(fit)
    chosen, note = view.choose(coefs, usual=min(5, int(checked_width(width) / 1.3)), most=6)
    if len(chosen) < 2:
        raise BayesregError("A pair plot needs two coefficients. For one, use br.plots.marginals.")
    require_draws(view.posterior.count)
    step = -(-view.posterior.count // _MOST_POINTS)
    tree = as_tree(view.posterior.chains["beta"][:, ::step, chosen])
    size, has_zeros = (width, 0.9 * width), view.posterior.has_point_mass
    points = {"scatter": {"size": 4, "alpha": 0.2, "color": BLUE, "rasterized": True}}
    with arviz() as plots, pyplot.ioff():
        matrix = plots.plot_pair(
            tree,
            sample_dims=SAMPLE_DIMS,
            backend="matplotlib",
            marginal_kind="hist" if has_zeros else "kde",
            visuals={**points, "dist": False} if has_zeros else points,  # its density would smear them
            figure_kwargs={"FigureClass": Figure, "figsize": size, "figsize_units": "inches"},
        )
    figure, grid = matrix.viz["figure"].item(), matrix.viz["plot"].to_numpy()
    pyplot.close(figure)
    figure.set_layout_engine("constrained")
    names = view.labels(chosen, max(7, int(11 * width / len(chosen))))
    shown = np.vstack(
        [view.posterior["beta"][:, chosen], view.points.get("map", view.posterior.mean)[chosen]]
    )
    margin = 0.07 * np.where(shown.any(axis=0), np.ptp(shown, axis=0), 1 / view.design.x_sd[chosen])
    ends = np.column_stack([shown.min(axis=0) - margin, shown.max(axis=0) + margin])
    for (row, column), axes in np.ndenumerate(grid):
        axes.set_xlabel(names[column] if row == len(names) - 1 else "", fontsize=9)
        axes.set_ylabel(names[row] if column == 0 < row else "", fontsize=9)
        axes.tick_params(labelsize=7.5, labelleft=column == 0)
        few_ticks(axes.xaxis, 3)
        few_ticks(axes.yaxis, 3)
        axes.set_xlim(ends[column])
        if row > column:
            axes.set_ylim(ends[row])
        if row == column:
            if has_zeros:
                _, height = draw_posterior(axes, view, int(chosen[row]))
                axes.set_ylim(0, 1.08 * height.max(initial=0) or 1.0)
            axes.set_yticks([])
            axes.spines["left"].set_visible(False)
        elif row > column and "map" in view.points:
            at = view.points["map"][chosen[[column, row]]]
            axes.plot(*at, label="MAP", gid="map", **mark("map", mfc="white", mew=1.5))
    figure.align_labels()
    return finish(figure, note, "Each is in the data's own units.", STEMS if has_zeros else "")


def _series(view: FitView, coefs: Coefs) -> tuple[Floats, list[str], str]:
    """values[chain, draw, panel], the panels' titles and a sentence on which they are."""
    learned, chains = view.posterior.learned, view.posterior.chains
    beta = chains["beta"]
    require_draws(beta.shape[1])
    varying = np.flatnonzero(~view.design.constant)
    if coefs is not None:
        chosen, note = view.choose(coefs, usual=0, most=24)
    elif len(varying) <= (count := max(_PANELS - len(learned), _FEWEST_COEFFICIENTS)):
        chosen, note = varying, ""
    else:
        suspects = np.intersect1d(view.posterior.suspects, varying)
        sizes = view.posterior.summary.table(suspects, [])[["ess_bulk", "ess_tail"]].min(axis=1).to_numpy()
        chosen = suspects[np.argsort(sizes, kind="stable")[:count]]
        note = f"The {len(chosen)} of {beta.shape[2]:,} coefficients that seem to mix worst."
    # A strength is heavy-tailed: on its own scale a few draws would flatten the rest.
    scalars = [chains[name] if name == "sigma" else np.log10(chains[name]) for name in learned]
    titles = [symbol(name) if name == "sigma" else f"log₁₀ {label(symbol(name))}" for name in learned]
    if view.posterior.others and coefs is None:
        table = view.posterior.summary.table(chosen[:0], list(view.posterior.others))
        table = table[table["sd"] > 0]
        worst = table[["ess_bulk", "ess_tail"]].min(axis=1).nsmallest(_FEWEST_COEFFICIENTS).index
        scalars += [view.posterior.others[name] for name in worst]
        titles += [label(name, 22) for name in worst]
    if not view.design.names:
        intercepts = dict(islice(view.posterior.intercepts.items(), _FEWEST_COEFFICIENTS))
        scalars = [*scalars, *intercepts.values()]
        titles = [*titles, *(label(name, 22) for name in intercepts)]
        if not scalars:
            raise ComputationError("The model has no parameters, and so no chains to draw.")
    return np.dstack([*scalars, beta[..., chosen]]), titles + view.labels(chosen, 18, TITLE_LINES), note


def rank_gaps(series: Floats) -> Floats:
    """Each chain's ECDF less the pooled one, at the pooled quantiles."""
    quantiles = np.quantile(series, _RANKS)
    shares = (
        np.array([np.searchsorted(chain, quantiles, "right") for chain in np.sort(series)]) / series.shape[1]
    )
    return shares - shares.mean(axis=0)


def rank_limits(values: Floats) -> Floats:
    """For each panel, Kolmogorov's 99% limit on the gap between any chain's ECDF and the pooled one.

    Each chain's effective size is taken alone. That of all together falls when they disagree, which would
    widen the band just when it should be crossed.
    """
    from arviz_stats.base import array_stats
    from scipy.stats import kstwobign

    chains, draws, _ = values.shape
    sizes = array_stats.ess(values[None], method="median", chain_axis=0, draw_axis=2)
    size = np.fmin(np.median(sizes, axis=0), draws)
    return kstwobign.isf(0.01 / chains) * np.sqrt((1 - 1 / chains) / size)


def _add_divergences(tree: xr.DataTree, view: FitView) -> bool:
    if not view.posterior.divergences:
        return False
    coords = {dim: tree["posterior"][dim] for dim in SAMPLE_DIMS}
    tree["sample_stats"] = xr.Dataset({"diverging": (SAMPLE_DIMS, view.posterior.diverging)}, coords)
    return True


def _line(chain: int, dashes: bool) -> dict[str, Any]:
    return {"color": COLORS[chain % len(COLORS)], "linestyle": DASHES[chain % len(DASHES)] if dashes else "-"}


def _by_chain(tree: xr.DataTree, axes: list[Axes]) -> Any:
    data = tree["posterior"].to_dataset()
    lines = [_line(chain, dashes=False) for chain in range(data.sizes["chain"])]
    aesthetics = {key: [line[key] for line in lines] for key in lines[0]}
    return collection(data, axes, aes={key: ["chain"] for key in ["overlay", *aesthetics]}, **aesthetics)


def _dress(axes: list[Axes], titles: list[str], chains: int, *, dashes: bool) -> None:
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, fontsize=9, color=INK)
        panel.tick_params(labelsize=7.5)
        few_ticks(panel.xaxis, 4)
        few_ticks(panel.yaxis, 4)
    if chains <= len(COLORS):
        for chain in range(chains):
            axes[0].plot([], [], label=f"chain {chain}", **_line(chain, dashes))
