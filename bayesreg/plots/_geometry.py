"""Why the lasso makes zeros and ridge does not: two coefficients, the likelihood and the constraint."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.types import Floats, Indices
from bayesreg.design.groups import Groups
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import Mode
from bayesreg.estimates.mode.columns import training_predictor
from bayesreg.model import Regression
from bayesreg.plots._figure import Figure, checked_width, finish, panels
from bayesreg.plots._style import BLUE, FAINT, GRAY, INK, ORANGE, mark, styled
from bayesreg.plots._view import FitView
from bayesreg.results.fit import Fit
from bayesreg.results.summary.shown import Coefs

_MOST_POINTS = 1500
_INSET = 0.38  # of the panel's side
_MOST_ROWS = 50_000  # a likelihood without sufficient statistics is summed afresh at each point of the grid


@styled()
def geometry(fit: Fit, *, coefs: Coefs = None, width: float = 5.0, ax: Axes | None = None) -> Figure:
    """RSS contours in two coefficients, the L1 diamond or L2 disc that they touch at the MAP, and draws.

    Any other coefficients, and any cluster effects, are held at the MAP for the contours, but vary in the
    draws. For a family other than the Gaussian, the contours are the likelihood's.

    Parameters
    ----------
    coefs
        The names of two penalised coefficients. By default the largest and, so that the MAP is at a corner,
        the largest that the MAP sets to zero. If it sets none to zero, the two largest.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    view = FitView(fit)
    design, two = view.design, _two(view, coefs)
    sd = design.x_sd[two]
    mode = view.require("map")[two] * sd
    draws = view.posterior["beta"][:: -(-view.posterior.count // _MOST_POINTS), two] * sd
    region = boundary(view, two)
    everything = np.vstack([np.quantile(draws, [0.002, 0.998], axis=0), region, mode])
    low, high = everything.min(axis=0), everything.max(axis=0)
    middle, reach = (low + high) / 2, 0.58 * (high - low).max()

    figure, (axes,) = panels(1, width, least=3, height=0.92 * checked_width(width), ax=ax)
    axes.plot(*draws.T, "o", ms=2, mec="none", color=BLUE, alpha=0.3, rasterized=True)
    axes.plot([], [], "o", ms=3, color=BLUE, label="draws")
    _draw(axes, view, two, middle, reach)
    first, second = view.labels(two)
    axes.set(xlabel=first, ylabel=second)
    near = _close_reach(view, two, reach)
    if magnified := near < reach / 6:
        left, bottom = np.where(mode > middle, 0.03, 0.97 - _INSET)  # the corner farthest from the MAP
        inset = axes.inset_axes((left, bottom, _INSET, _INSET), xticks=[], yticks=[])
        _draw(inset, view, two, mode, near)
        inset.spines[:].set_visible(True)
    others = len(design.names) - 2
    return finish(
        figure,
        f"Coefficients are {view.unit}. The dark contour passes through the MAP.",
        f"The inset shows it about {_INSET * reach / near:,.0f} times as large." if magnified else "",
        f"The other {others:,} stay at the MAP for the contours, and vary in the draws." if others else "",
        "The cluster effects stay at the MAP for the contours." * view.posterior.regression.has_clusters,
        "" if mode.any() else "Both are zero at the MAP, so the constraint is a point.",
        ax=ax,
    )


def _draw(axes: Axes, view: FitView, two: Indices, middle: Floats, reach: float) -> None:
    """The constraint, the contours and the MAP, in a square window."""
    mode, least_squares = view.points["map"][two] * view.design.x_sd[two], view.family.is_least_squares
    grid = _window(middle, reach, 301 if least_squares else 61)
    surface, touching = loss(view, two, grid), loss(view, two, mode[None, None]).item()
    x, y = grid[0, :, 0], grid[:, 0, 1]
    axes.axhline(0, color=FAINT, lw=0.7)
    axes.axvline(0, color=FAINT, lw=0.7)
    name = f"{view.method} constraint"
    axes.fill(*boundary(view, two).T, fc=f"{ORANGE}33", ec=ORANGE, lw=1.4, label=name, gid="constraint")
    rises = (np.quantile(surface, 0.8) - surface.min()) * (np.arange(1, 7) / 6) ** 2
    axes.contour(x, y, surface, surface.min() + rises, colors=GRAY, linewidths=0.5, linestyles="-")
    if touching > surface.min():
        axes.contour(x, y, surface, [touching], colors=INK, linewidths=1.2, linestyles="-")
    axes.plot([], [], color=GRAY, lw=0.8, label="RSS" if least_squares else "likelihood")
    axes.plot(*mode, label="MAP", gid="map", **mark("map", mfc="white", mew=1.6))
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]), aspect="equal")


def _window(middle: Floats, reach: float, points: int) -> Floats:
    x, y = (middle + reach * np.linspace(-1, 1, points)[:, None]).T
    return np.stack(np.meshgrid(x, y), axis=-1)


def _close_reach(view: FitView, two: Indices, reach: float) -> float:
    """Half the side of a window on the MAP that the contour through it fills well, or else `reach`."""
    mode = view.points["map"][two] * view.design.x_sd[two]
    touching = loss(view, two, mode[None, None]).item()
    for near in reach / 2.0 ** np.arange(12):
        grid = _window(mode, near, 21)
        if np.abs(grid[loss(view, two, grid) < touching] - mode).max(initial=0) > 0.35 * near:
            return near
    return reach


def boundary(view: FitView, two: Indices) -> Floats:
    """Points, per sd, where the two coefficients' penalty equals its value at the MAP."""
    assert view.mode is not None
    design, scale = view.design, view.design.scaling.scale[two]
    penalty = view.held.column_penalty(view.mode._penalties).among(design.places_in_b(two))
    l1, l2, center = penalty.l1, penalty.l2, penalty.location / scale * design.x_sd[two]
    level = penalty._replace(groups=Groups.singles(2)).cost(view.points["map"][two] * scale)
    if level == 0:
        return center[None]
    angle = np.linspace(0, 2 * np.pi, 361)
    directions = np.column_stack([np.cos(angle), np.sin(angle)])
    scaled = directions * scale / design.x_sd[two]
    linear, quadratic = np.abs(scaled) @ l1, scaled**2 @ l2
    # A ridge about a location has no l1, so each ray's length solves the same quadratic.
    ends = center + directions * (2 * level / (linear + np.sqrt(linear**2 + 2 * quadratic * level)))[:, None]
    return np.where(penalty.signs * ends < 0, 0.0, ends)


def loss(view: FitView, two: Indices, grid: Floats) -> Floats:
    """The RSS less the MAP's, or minus the log-likelihood, at grid[row, column] = two coefficients per sd."""
    assert view.mode is not None
    design, mode = view.design, view.points["map"]
    change = grid / design.x_sd[two] - mode[two]
    regression = view.held
    if regression.family.is_least_squares:
        columns, residual = _least_squares(regression, view.mode, two)
        return np.sum(change @ (columns.T @ columns) * change, axis=-1) - 2 * change @ (residual @ columns)
    refuse(design.rows_obstacle("This plot"))
    family = regression.family
    if regression.design.n > _MOST_ROWS:
        rows = "rows of the completed tables together" if design.tables else "rows"
        raise BayesregError(
            f"With {type(family).__name__}, this plot takes up to {_MOST_ROWS:,} {rows}. Fit a sample."
        )
    linear = training_predictor(regression, view.mode._coefficients)
    columns = regression.design.centered_columns(two)
    sigma = view.mode.sigma
    return -np.array(
        [regression.log_likelihood(linear + row @ columns.T, sigma).sum(axis=1) for row in change]
    )


def _least_squares(regression: Regression, mode: Mode, two: Indices) -> tuple[Floats, Floats]:
    """Two columns in the data's units, and the residual at the mode, as rows of unit weight."""
    design = regression.design
    if regression.has_clusters:
        root = np.sqrt(regression.row_weights)
        residual = regression.y - training_predictor(regression, mode._coefficients)
        return root[:, None] * design.centered_columns(two), root * residual
    reduced = design.reduced
    columns = reduced.columns(design.places_in_b(two)) * design.scaling.scale[two]
    return columns, reduced.y - reduced.Z @ mode._scaled[design.penalized]


def _two(view: FitView, coefs: Coefs) -> Indices:
    design = view.design
    if design.treatment:
        raise BayesregError(
            "With a treatment, each coefficient has a part that is not penalised, so the constraint is not "
            "centred on zero. Use br.plots.marginals."
        )
    penalized = np.flatnonzero(design.is_shrunk)
    if design.labels is not None:  # with the rest of a group held, the constraint would have another shape
        groups = Groups.of(design.labels[penalized])
        penalized = penalized[groups.sizes[groups.index] == 1]
    if coefs is None:
        order = penalized[np.argsort(-view.size[penalized], kind="stable")]
        is_zero = view.points.get("map", view.size)[order] == 0
        has_corner = is_zero.any() and not is_zero.all()
        two = np.array([order[~is_zero][0], order[is_zero][0]]) if has_corner else order[:2]
    else:
        two, _ = view.choose(coefs, usual=2, most=2)
    if len(two) != 2 or not np.isin(two, penalized).all():
        alone = "" if design.labels is None else ", each of them alone in its group"
        raise BayesregError(
            f"The geometry needs exactly two penalised coefficients{alone}. For one, use br.plots.marginals."
        )
    return two
