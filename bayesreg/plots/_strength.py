"""The posterior of the prior's strength, beside cross-validation's choice."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.text import number
from bayesreg.errors import refuse
from bayesreg.plots._density import density, draws_obstacle
from bayesreg.plots._figure import Figure, finish, log_x, panels
from bayesreg.plots._labels import label, symbol
from bayesreg.plots._style import BLUE, GRAY, RED, styled
from bayesreg.plots._view import NO_PLOT, FitView
from bayesreg.priors.hyperpriors import Hyperprior, log_pdf
from bayesreg.results.fit import Fit


@styled()
def strength(fit: Fit, *, width: float = 5.0, ax: Axes | None = None) -> Figure:
    """The posterior of `lam` or `scale` on a logarithmic axis, with its prior and the cross-validated value.

    The cross-validated value is the one whose MAP, at the σ of `fit.map()`, is `fit.cross_validated()`.

    Parameters
    ----------
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    view = FitView(fit)
    refuse(strength_obstacle(view))
    name = view.posterior.regression.only_block.shown_parameter
    hyperprior = view.posterior.parameters[name]
    assert isinstance(hyperprior, Hyperprior)
    draws = view.posterior[name]
    lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975])
    x, height = density(np.log(draws))
    figure, (axes,) = panels(1, width, least=3, height=2.4, ax=ax)
    axes.plot(np.exp(x), height, color=BLUE, label="posterior", gid="posterior")
    inside = (x >= np.log(lower)) & (x <= np.log(upper))
    axes.fill_between(np.exp(x), height, where=list(inside), color=BLUE, alpha=0.13, lw=0)
    validated = cross_validated_strength(view)
    ends = [x[0], x[-1], *([] if validated is None else [np.log(validated)])]
    grid = np.linspace(min(ends) - 0.4, max(ends) + 0.4, 200)
    prior = np.exp(log_pdf(hyperprior, np.exp(grid)) + grid)  # of the logarithm
    axes.plot(np.exp(grid), prior, color=GRAY, ls="--", lw=1.1, label="prior")
    if validated is not None:
        axes.axvline(
            validated, color=RED, ls="-.", label=f"cross-validated, {number(validated, 3)}", gid="cv"
        )
    log_x(axes, np.exp(grid[0]), np.exp(grid[-1]))
    axes.set(xlabel=f"{label(symbol(name))} (log scale)", yticks=[], ylim=(0, 1.1 * height.max()))
    axes.spines["left"].set_visible(False)
    return finish(
        figure,
        f"Median {number(median, 3)}; the shaded 95% interval is {number(lower, 3)} to {number(upper, 3)}.",
        "This fit has no cross-validated value." if validated is None else "",
        ax=ax,
    )


def strength_obstacle(view: FitView) -> str | None:
    regression = view.posterior.regression
    if obstacle := regression.predictors_obstacle(NO_PLOT) or regression.several_blocks_obstacle:
        return obstacle
    if len(view.design.penalized) == 0:
        return "No column is penalised, so the prior has no strength to show."
    if view.design.unscaled:
        return "An informative prior has no strength to learn."
    if (name := regression.only_block.shown_parameter) not in regression.learned:
        return f"{name} is fixed in this fit, so it has no posterior. Give it a hyperprior."
    return draws_obstacle(view.posterior.count)


def cross_validated_strength(view: FitView) -> float | None:
    prior = view.posterior.regression.only_block.prior
    if view.mode is None or prior.has_local_rates or view.cross_validated is None:
        return None
    return prior.from_penalty(view.cross_validated.penalty, sigma=view.mode.sigma).strength
