"""The data beside what the posterior would have produced."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from scipy.optimize import isotonic_regression

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import or_one
from bayesreg.errors import ComputationError, refuse
from bayesreg.plots._arviz import SAMPLE_DIMS, arviz, collection
from bayesreg.plots._density import draws_obstacle
from bayesreg.plots._figure import Figure, few_ticks, finish, log_x, panels
from bayesreg.plots._frequencies import draw_frequencies
from bayesreg.plots._labels import label
from bayesreg.plots._levels import draw_levels
from bayesreg.plots._residuals import BINNED, bin_means, draw_binned_residuals, draw_each_residual
from bayesreg.plots._style import BLUE, FAINT, INK, SKY, styled
from bayesreg.plots._survival import draw_risk_groups
from bayesreg.plots._view import FitView
from bayesreg.results.fit import Fit
from bayesreg.results.posterior import Posterior

_MOST_ROWS, _MOST_DRAWS, _CURVES = 2000, 1000, 20


@styled()
def predictive(fit: Fit, *, individuals: bool = True, width: float = 7.0, ax: Axes | None = None) -> Figure:
    """Posterior predictive checks on the training rows, or on 2,000 of them. The fit is not changed.

    The response's density beside those of replicated data, and the residuals against the fitted values. For
    counts, frequencies in place of densities, and for a binary response, a calibration curve. For ordered
    classes, the levels' shares, and for survival times, Kaplan–Meier curves: each in thirds of the rows by
    their predictions. Known clusters keep their effects.
    Under a weighted likelihood, each row is repeated in proportion to its weight.

    Parameters
    ----------
    individuals
        Whether each row gets a point. If not, the rows are summarised in up to ten bins of their fitted
        values, with at least 20 rows in each, so that the figure can be sent on.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure. It is for classes and survival times.
    """
    view = FitView(fit)
    refuse(predictive_obstacle(view))
    if view.family.response.check == "survival":
        return draw_risk_groups(view, fit.sampling.seed, individuals=individuals, width=width, ax=ax)
    chosen, y, mean, replicated, precisions = _replicate(view.posterior, fit.sampling.seed)
    rows = f"A random {len(y):,} of the {view.design.n:,} rows." if len(y) < view.design.n else ""
    if view.posterior.frequencies is not None:
        rows = f"{len(y):,} rows, taken in proportion to their weights."
    if view.family.response.check == "levels":
        return draw_levels(view, chosen, y, replicated, rows, width, ax=ax)
    if view.family.response.check == "calibration":
        figure, (axes,) = panels(1, width, least=3, height=3.2, ax=ax)
        _calibration(axes, y, mean if individuals else bin_means(mean), replicated, precisions, view)
        return finish(
            figure,
            rows,
            "A calibrated model follows the diagonal. The rows are those it was fitted to.",
            ax=ax,
        )
    is_count = view.family.response.check == "frequencies"
    if np.ptp(y) == 0 and not is_count:
        raise ComputationError("The rows that were drawn have one response, so it has no density to check.")
    figure, (left, right) = panels(2, width, least=3, height=2.8 if width >= 6 else 2.1, ax=ax)
    binned, unit = False, np.ones(len(y))
    if is_count:
        binned = draw_frequencies(left, y, replicated)
        left.set_xlabel(view.response)
        unit = np.maximum(replicated.std(axis=0), len(replicated) ** -0.5)  # a count's sd grows with it
    else:
        (_densities if individuals else _central_densities)(left, y, replicated)
        left.set(xlabel=view.response, yticks=[], ylim=(0, None))
        few_ticks(left.xaxis, 5)
        left.spines["left"].set_visible(False)
    lower, upper = np.quantile(
        replicated, [0.025, 0.975], axis=0, method="inverted_cdf" if is_count else "linear"
    )
    inside, residual = (lower <= y) & (y <= upper), (y - mean) / unit
    right.axhline(0, color=FAINT, lw=0.8)
    if individuals:
        draw_each_residual(right, mean, residual, inside)
    else:
        mean = draw_binned_residuals(right, mean, residual, (replicated - mean) / unit)
    right.set(xlabel="Fitted value (posterior mean)", ylabel="Residual / its sd" if is_count else "Residual")
    if is_count and mean.max() > 20 * mean.min() > 0:
        log_x(right, mean.min() / 1.2, mean.max() * 1.2)
    else:
        few_ticks(right.xaxis, 5)
    right.locator_params(axis="y", nbins=5)
    return finish(
        figure,
        rows,
        "A bin's label is its least count." * binned,
        "" if individuals else BINNED,
        f"{inside.mean():.1%} of these training rows lie in their 95% predictive intervals.",
        ax=ax,
    )


def predictive_obstacle(view: FitView) -> str | None:
    likelihood, purpose = view.posterior.likelihood, "A predictive check"
    if view.family.response.check == "survival":  # its curves need no replicated times
        return likelihood.observed_obstacle(purpose) or draws_obstacle(view.posterior.count)
    if obstacle := likelihood.group_obstacle(purpose, "posterior_predictive"):
        return obstacle
    if view.family.response.check == "density" and np.ptp(likelihood.observed(purpose)) == 0:
        return "The response is constant, so it has no density to check."
    return draws_obstacle(view.posterior.count)


class _Replication(NamedTuple):
    rows: Indices
    y: Floats
    mean: Floats
    replicated: Floats  # [draw, row]
    precisions: Floats


def _replicate(posterior: Posterior, seed: int) -> _Replication:
    """For a bounded number of rows and of draws, each taken at random."""
    y, rng = posterior.likelihood.observed("A predictive check"), np.random.default_rng(seed)
    chosen = np.sort(rng.permutation(len(y))[:_MOST_ROWS])
    if (weights := posterior.frequencies) is not None:
        chosen = _by_weight(weights, rng)
    mean, replicated = posterior.likelihood.replicate(
        rng, chosen, rng.permutation(posterior.count)[:_MOST_DRAWS]
    )
    precisions = or_one(posterior.design.dataset.precisions, chosen) * np.ones(len(chosen))
    return _Replication(chosen, y[chosen], mean, replicated.T, precisions)


def _by_weight(weights: Floats, rng: np.random.Generator) -> Indices:
    """Rows, each about as often as its share of the weight. Whole weights write a small table out in full."""
    count, order = min(max(round(weights.sum()), len(weights)), _MOST_ROWS), rng.permutation(len(weights))
    ends = np.cumsum(weights[order])
    return np.sort(order[np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)])


def _tree(y: Floats, replicated: Floats) -> xr.DataTree:
    coords = {"chain": [0], "draw": np.arange(len(replicated))}
    predicted = xr.Dataset({"y": ((*SAMPLE_DIMS, "obs"), replicated[None])}, coords)
    return xr.DataTree.from_dict(
        {"observed_data": xr.Dataset({"y": ("obs", y)}), "posterior_predictive": predicted}
    )


def _densities(axes: Axes, y: Floats, replicated: Floats) -> None:
    # Heavy-tailed noise throws a few replicates so far that one grid would not resolve the rest.
    low, high = np.quantile(replicated, [0.002, 0.998])
    low, high = min(low, y.min()), max(high, y.max())
    shown = replicated[:_CURVES]
    tree = _tree(y, np.where((shown >= low) & (shown <= high), shown, np.nan))
    # The least and greatest values are no bounds, and treating them as such would turn the ends up.
    smoothing = {"bw": "silverman", "grid_len": 128, "bound_correction": False}
    stacked = tree["posterior_predictive"].to_dataset().stack(sample=SAMPLE_DIMS)
    with arviz() as plots:
        plots.plot_ppc_dist(
            tree,
            kind="kde",
            num_samples=len(shown),
            sample_dims=SAMPLE_DIMS,
            plot_collection=collection(stacked, axes, aes={"overlay_ppc": ["sample"]}),
            stats={"predictive_dist": smoothing, "observed_dist": smoothing},
            visuals={
                "title": False,
                "predictive_dist": {"color": SKY, "width": 0.7, "alpha": 0.6, "label": "replicated"},
                "observed_dist": {"color": INK, "width": 1.8, "label": "observed"},
            },
        )


def _central_densities(axes: Axes, y: Floats, replicated: Floats) -> None:
    """Over the range of the replicates. ArviZ's curves would end at the least and the greatest response."""
    lower, first, third, upper = np.quantile(replicated[: 5 * _CURVES], [0.005, 0.25, 0.75, 0.995])
    grid = np.linspace(lower, upper, 128)
    width = 0.9 * (third - first) / 1.34 * len(y) ** -0.2  # Silverman's rule

    def density(values: Floats) -> Floats:
        kernels = np.exp(-0.5 * np.subtract.outer(grid / width, values / width) ** 2)
        return kernels.mean(axis=1) / (width * np.sqrt(2 * np.pi))

    for each in replicated[:_CURVES]:
        axes.plot(grid, density(each), color=SKY, lw=0.7, alpha=0.6, label="replicated")
    axes.plot(grid, density(y), color=INK, lw=1.8, label="observed")


def _calibration(
    axes: Axes, y: Floats, mean: Floats, replicated: Floats, trials: Floats, view: FitView
) -> None:
    """The isotonic regression of y on its probability. Unlike ArviZ's, it pools rows of equal probability."""
    probabilities, places = np.unique(mean.round(12), return_inverse=True)
    counts = np.bincount(places, trials)
    observed, *others = (
        isotonic_regression(np.bincount(places, trials * each) / counts, weights=counts).x
        for each in (y, *replicated)
    )
    axes.axline((0, 0), slope=1, color=FAINT, lw=0.8, ls="--")
    band = np.quantile(others, [0.025, 0.975], axis=0)
    axes.fill_between(probabilities, *band, color=BLUE, alpha=0.15, lw=0, label="95% band")
    axes.plot(
        probabilities, observed, color=BLUE, marker="o" * (len(counts) < 30), ms=3, label="observed share"
    )
    event = view.event.label if view.event else "1"
    axes.set(xlabel=f"Predicted probability of {label(event, 16)}", ylabel="Observed share")
