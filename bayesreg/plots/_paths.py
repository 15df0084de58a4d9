"""Coefficients as the penalty relaxes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bayesreg._util.progress import progress_bar
from bayesreg._util.types import Floats, Indices
from bayesreg.errors import BayesregError
from bayesreg.estimates.held import learned_nuisances, median_nuisances
from bayesreg.estimates.mode.find import find_mode
from bayesreg.estimates.mode.irls import null_solver
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.tuning.cross_validation import as_lasso, is_compared_with_lasso
from bayesreg.model import Regression
from bayesreg.plots._figure import Figure, checked_width, finish, log_x, panels
from bayesreg.plots._labels import labels, symbol
from bayesreg.plots._style import COLORS, DASHES, FAINT, styled
from bayesreg.plots._view import FitView
from bayesreg.priors.laplace import ParkCasella
from bayesreg.priors.normal import ConjugateNormal
from bayesreg.results.effects.terms import Terms
from bayesreg.results.fit import Fit
from bayesreg.results.posterior import Posterior
from bayesreg.results.summary.shown import Coefs, choose
from bayesreg.sampling import Settings, sample

_MODES = 80  # points on a path
_MOST_FAINT = 200


@dataclass(frozen=True)
class _Path:
    title: str
    strength: str
    grid: Floats
    values: Floats  # [point, coefficient], per sd


@styled()
def paths(source: Fit | xr.Dataset, *, coefs: Coefs = None, width: float = 7.5) -> Figure:
    """The paths of the lasso, the Bayesian lasso and ridge side by side, as in Park and Casella's Figure 1.

    Parameters
    ----------
    source
        A fit, whose data, family and noise prior are used: the Bayesian lasso is sampled afresh at up to 16
        values of λ. A group lasso's fit gets the group lasso in the first two panels. Or the result of
        `path`, to show its MAP and posterior median against its own grid.
    coefs
        Names of coefficients or of a fit's terms, or how many of the largest to colour and name. By default
        10, and at most 24.
    width
        In inches.
    """
    width = checked_width(width)
    if isinstance(source, xr.Dataset):
        found, norm, unit, remark = _given(_checked(source)), None, "per sd", ""
        names = [str(name) for name in source["coef"].values]
        terms = Terms.of_columns(names)
    else:
        view = FitView(source)
        names, terms, unit = list(view.design.names), view.terms, view.unit.removesuffix(" of the column")
        choose(names, terms, view.size, coefs, usual=10, most=24)  # refuse before the sampling
        found = _computed(view)
        remark = f"The {found[1].title}'s lines are posterior medians, and carry Monte Carlo error."
        if learned_nuisances(view.posterior.regression):
            remark += " The other panels hold any dispersion and cluster sds at the fit's medians."
        ordinary = view.least_squares
        norm = None if ordinary is None else np.abs(ordinary.coef.to_numpy() * view.design.x_sd).sum()
    size = np.max([np.abs(path.values).max(axis=0) for path in found], axis=0)
    chosen, note = choose(names, terms, size, coefs, usual=10, most=24)
    faint = np.setdiff1d(np.argsort(-size, kind="stable")[:_MOST_FAINT], chosen)
    figure, axes = panels(
        len(found), width, least=2.2, height=3.0 if width >= 6.6 else 2.3, sharey=bool(norm)
    )
    for panel, path in zip(axes, found, strict=True):
        _draw(panel, path, norm, chosen, labels([names[j] for j in chosen], chosen, 18), faint)
        if panel.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            panel.set_ylabel(f"Coefficient, {unit}")
    return finish(
        figure,
        note and f"In colour: {note[0].lower()}{note[1:]} In grey: {len(faint):,} more.",
        "The L1 norm is relative to that of least squares." if norm else "Each panel has its own scale.",
        remark,
    )


def _draw(
    axes: Axes, path: _Path, norm: float | None, chosen: Indices, names: list[str], faint: Indices
) -> None:
    x = np.abs(path.values).sum(axis=1) / norm if norm else path.grid
    axes.axhline(0, color=FAINT, lw=0.7)
    if len(faint):
        axes.plot(x, path.values[:, faint], color="#D0D0D0", lw=0.5, rasterized=True)
    for rank, (j, name) in enumerate(zip(chosen, names, strict=True)):
        line: dict[str, Any] = {
            "color": COLORS[rank % len(COLORS)],
            "ls": DASHES[(rank + rank // 12) % len(DASHES)],
        }
        # matplotlib leaves a label out of the legend if it starts with an underscore.
        axes.plot(x, path.values[:, j], lw=1.3, label=f" {name}", **line)
    axes.set_title(path.title)
    if norm:
        axes.set(xlabel="Relative L1 norm", xlim=(0, max(1.0, x.max())))
        axes.locator_params(axis="x", nbins=3)
    else:
        log_x(axes, x.min(), x.max())
        axes.set_xlabel(path.strength)


def _checked(source: xr.Dataset) -> xr.Dataset:
    if not {"median", "column_sd", "coef"} <= set(source.variables) or source["median"].ndim != 2:
        raise BayesregError("paths takes a fit, or the Dataset that br.path returns.")
    if source["median"].size < 2 * source.sizes["coef"]:
        raise BayesregError("A path needs at least two points. Give br.path more values.")
    return source


def _given(source: xr.Dataset) -> list[_Path]:
    (name,) = set(source["median"].dims) - {"coef"}
    source = source.sortby(name).transpose(name, "coef")
    return [
        _Path(
            title,
            symbol(str(name)),
            source[name].to_numpy(),
            (source[each] * source["column_sd"]).to_numpy(),
        )
        for each, title in (("map", "MAP"), ("median", "Posterior median"))
        if each in source and source[each].notnull().any()
    ]


def _computed(view: FitView) -> list[_Path]:
    regression = view.posterior.regression
    regression = as_lasso(regression) if is_compared_with_lasso(regression) else regression
    design, sigma = regression.design, view.posterior.medians["sigma"]
    # The modes hold any dispersion and cluster sds where the fit's own does. The Bayesian lasso learns them.
    held = median_nuisances(regression, view.posterior.chains, sigma)
    solver = null_solver(regression.holding(held))
    if solver.threshold == 0:
        raise BayesregError("No penalised column is correlated with the response, so every path is zero.")
    # Without least squares, or its likelihood, there is no end to reach, and weak penalties are slow.
    reaches = view.least_squares is not None and regression.family.is_least_squares
    l1 = solver.threshold * np.geomspace(1.05, 1e-5 if reaches else 3e-3, _MODES)
    lasso = regression if design.labels is not None else regression.with_prior(ParkCasella())
    ridge = regression.with_prior(ConjugateNormal())
    name = "lasso" if design.labels is None else "group lasso"
    ridge_solver = solver if ridge.design is design else null_solver(ridge.holding(held))
    squares = ridge_solver.spectrum.singular**2
    l2 = np.geomspace(100 * squares.max(), max(squares.min() / 100, squares.max() * 1e-8), _MODES)
    points, draws = (16, 1000) if solver.reduced.Z.size < 20_000 else (8, 400)
    lam = solver.threshold / sigma * np.geomspace(2, 1e-4 if reaches else 1e-2, points)

    def modes(model: Regression, solver: Solver, strengths: Floats) -> Floats:
        each = (replace(model.with_strength(float(value)), sigma=sigma) for value in strengths)
        return np.array([find_mode(it, held, solver=solver).coef for it in each]) * design.x_sd

    settings = Settings(chains=2, draws=draws, seed=view.fit.sampling.seed, progress=False)
    steps = progress_bar(True, iterable=lam, desc="Path")
    medians = [_median(lasso.with_strength(float(value)), settings) for value in steps]
    return [
        _Path(name.capitalize(), "Penalty l1", l1, modes(lasso, solver, l1 / sigma)),
        _Path(f"Bayesian {name}", "λ", lam, np.array(medians) * design.x_sd),
        _Path("Ridge", "Penalty l2", l2, modes(ridge, ridge_solver, l2)),
    ]


def _median(regression: Regression, settings: Settings) -> Floats:
    idata, _ = sample(regression, settings)
    return Posterior.of(regression, idata).quantiles([0.5])[0]
