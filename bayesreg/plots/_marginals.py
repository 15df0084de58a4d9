"""Each coefficient's posterior density, with its prior."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.names import listing
from bayesreg._util.types import Floats, Indices
from bayesreg.design.groups import Groups
from bayesreg.model import Block
from bayesreg.plots._density import density
from bayesreg.plots._figure import Figure, few_ticks, finish, panels
from bayesreg.plots._labels import TITLE_LINES, label, room_for_titles, symbol
from bayesreg.plots._point_mass import STEMS, draw_stem, slab_density
from bayesreg.plots._style import BLUE, GRAY, mark, styled
from bayesreg.plots._view import FitView, terms_left_out
from bayesreg.results.effects.terms import response_sd
from bayesreg.results.fit import Fit
from bayesreg.results.posterior import Posterior
from bayesreg.results.summary.shown import Coefs

_HEIGHTS = {"mean": 0.06, "map": 0.18, "penalized": 0.18, "ols": 0.3}  # as shares of the panel


@styled()
def marginals(fit: Fit, *, coefs: Coefs = None, width: float = 7.0) -> Figure:
    """Marginal posteriors in the data's units, with the prior and the point estimates.

    The prior is drawn with σ and its own parameters at their posterior medians, if they are learned. A point
    mass at zero is a stem.

    Parameters
    ----------
    coefs
        Names of coefficients or terms, or how many of the largest to show. By default 12, and at most 36.
    width
        In inches.
    """
    view = FitView(fit)
    chosen, note = view.choose(coefs, usual=12, most=36)
    names = view.labels(chosen, 18, TITLE_LINES)
    height = (1.45 if len(chosen) > 2 else 2.2) + room_for_titles(names)
    figure, axes = panels(len(chosen), width, least=1.7, height=height, gap=0.1)
    beyond = [_draw(panel, view, j) for panel, j in zip(axes, chosen, strict=True)]
    for panel, name in zip(axes, names, strict=True):
        panel.set_title(name, fontsize=9)
    held = [label(symbol(name)) for name in _learned_in_priors(view.posterior, chosen)]
    flat = "An unpenalised coefficient's prior is flat." if np.any(view.design.factors[chosen] == 0) else ""
    if view.design.treatment:
        held, flat = [], "The prior is flat along the treatment and its fitted values, so none is drawn."
    beliefs = listing(map(label, view.posterior.likelihood.beliefs))
    return finish(
        figure,
        note,
        terms_left_out(view),
        "Each is in the data's own units.",
        STEMS if view.posterior.has_point_mass else "",
        f"The prior is at the posterior median of {listing(held)}." if held else "",
        f"The model's prior also has {beliefs}, which no curve here shows." if beliefs else flat,
        "Arrows point to estimates beyond the axis." if any(beyond) else "",
    )


def prior_density(posterior: Posterior, j: int, beta: Floats) -> Floats:
    """The prior density of a penalised coefficient, in the data's units."""
    (block,) = _blocks_of(posterior, np.array([j]))
    design, medians = posterior.design, posterior.medians
    rows, columns, values = design.scaling.entries()
    # The coefficient is a combination of its group's scaled ones, whose prior is alike in all directions.
    spread = block.spread(medians) * np.hypot.reduce(values[rows == j])
    group = design.groups.index[design.places_in_b(columns[rows == j])[0]]
    prior = block.prior.on(Groups.of(np.zeros(design.groups.sizes[group], dtype=int)))
    return prior.unit_density(beta / spread, design.factors[j], block.shape_in(medians)) / spread


def _blocks_of(posterior: Posterior, chosen: Indices) -> list[Block]:
    """Those whose priors act on any of these coefficients."""
    rows, columns, _ = posterior.design.scaling.entries()
    scaled = columns[np.isin(rows, chosen)]
    return [block for block in posterior.regression.blocks if np.isin(scaled, block.columns).any()]


def _learned_in_priors(posterior: Posterior, chosen: Indices) -> list[str]:
    """The learned parameters on which the chosen coefficients' priors depend."""
    blocks = _blocks_of(posterior, chosen)
    used = {name for block in blocks for name in block.parameters}
    if any(block.prior.sigma_power for block in blocks):
        used.add("sigma")
    return [name for name in posterior.learned if name in used]


def draw_posterior(axes: Axes, view: FitView, j: int, **style: Any) -> tuple[Floats, Floats]:
    """A coefficient's density, which is returned, and any point mass."""
    draws = view.posterior["beta"][:, j]
    if view.inclusion is None or not view.posterior.regression.selectable.has_column[j]:
        x, height = density(draws)
    else:
        x, height = slab_density(draws, view.inclusion[j])
        draw_stem(axes, 1 - view.inclusion[j], color=BLUE, lw=2.0, zorder=3, gid="posterior at zero")
    axes.plot(x, height, color=BLUE, gid="posterior", **style)
    axes.fill_between(x, height, color=BLUE, alpha=0.13, lw=0)
    return x, height


def _draw(axes: Axes, view: FitView, j: int) -> bool:
    """Draw one coefficient, and say whether any mark is off the axis."""
    x, height = draw_posterior(axes, view, j, label="posterior")
    if len(x) == 0:  # it is all but certainly zero
        x = np.array([-1, 1]) * response_sd(view.posterior) / view.design.x_sd[j]
    points = {kind: values[j] for kind, values in view.points.items()}
    span = x[-1] - x[0]
    shown = [x[0], x[-1], *(at for at in [0.0, *points.values()] if x[0] - span < at < x[-1] + span)]
    if not view.posterior["beta"][:, j].all():
        shown.append(0.0)
    margin = 0.05 * np.ptp(shown)
    low, high = min(shown) - margin, max(shown) + margin
    top = height.max(initial=0)
    if view.design.factors[j] > 0 and not view.design.treatment:
        grid = np.linspace(low, high, 200)
        prior = prior_density(view.posterior, j, grid)
        axes.plot(grid, prior, color=GRAY, ls="--", lw=1.1, label="prior", gid="prior")
        top = np.clip(prior.max(), top, 1.6 * top) if top else 4 * prior.max()
        if view.posterior.regression.selectable.has_column[j]:
            (block,) = _blocks_of(view.posterior, np.array([j]))
            mass = 1 - block.shape_in(view.posterior.medians)
            draw_stem(axes, mass, color=GRAY, ls="--", lw=1.1, mfc="white", gid="prior at zero")
    for kind, at in points.items():
        if low <= at <= high:
            style = mark(kind, label=view.legend(kind), gid=kind)
        else:
            style = mark(kind, marker="<" if at < low else ">", clip_on=False)
        axes.plot(np.clip(at, low, high), _HEIGHTS[kind], transform=axes.get_xaxis_transform(), **style)
    axes.set(xlim=(low, high), ylim=(0, 1.08 * top), yticks=[])
    few_ticks(axes.xaxis, 4)
    axes.spines["left"].set_visible(False)
    return not all(low <= at <= high for at in points.values())
