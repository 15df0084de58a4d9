"""The mode, the penalised estimate and the posterior, over a grid of the prior's strength."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreg._util.progress import progress_bar
from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError, ConvergenceWarning, warn
from bayesreg.estimates.held import learned_nuisances, median_factors, median_nuisances
from bayesreg.estimates.mode.find import find_mode
from bayesreg.estimates.mode.irls import null_predictor
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.penalty_curve import PenaltyCurve
from bayesreg.estimates.referees.linear import fit_penalized, penalized_obstacle
from bayesreg.estimates.whitening import generalized_problem
from bayesreg.model import Regression
from bayesreg.model.evidence import rough_sigma
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.model.propriety import require_proper
from bayesreg.penalty import Penalty
from bayesreg.sampling import Settings, sample
from bayesreg.sampling.datatree import unweighed_modes

if TYPE_CHECKING:
    from xarray import Dataset

_DEFAULT_COUNT = 50
_MOST_VALUES = 10_000
_QUANTILES = {"lower": 0.025, "median": 0.5, "upper": 0.975}
_SECOND_DIMS = {"cluster_sd": "clustering"}
_R_HAT_LIMIT = 1.05
_EFFORT = 5.0  # what scikit-learn may spend on a whole path, in single fits


def compute_path(regression: Regression, values: Any, settings: Settings) -> Dataset:
    """One fit for each strength in `values`, which may be a count or None. The prior's own is ignored."""
    import xarray as xr

    design, name = regression.design, regression.only_block.strength_name
    if len(regression.factors) == 0:
        raise BayesregError("No column is penalised, so there is no path.")
    if design.unscaled:
        raise BayesregError("An informative prior has no strength to vary, so there is no path.")
    require_proper(regression.with_strength(1.0))
    with single_blas_thread():
        grid = strengths(regression.completed, values)
    # With clusters the least squares changes along the path, as their scales do.
    solver = Solver.of(regression) if regression.is_least_squares else None
    quiet = replace(settings, progress=False)
    results: dict[str, list[Any]] = defaultdict(list)
    notes: dict[str, None] = {}
    # From the strongest prior down, so that each mode starts from a sparser one.
    order = slice(None, None, 1 if regression.only_block.prior.strength_power > 0 else -1)
    for value in progress_bar(settings.progress, iterable=grid[order], desc="Path"):
        point = regression.with_strength(float(value))
        found, held, factors = _posterior(point, quiet)
        point = point.with_factors(factors)
        if not regression.mode_obstacle:
            mode = find_mode(point, held, solver=solver)
            found |= {"map": mode.coef, "l1": mode.penalty.l1, "l2": mode.penalty.l2, "unique": mode.unique}
        if obstacle := regression.mode_obstacle or penalized_obstacle(point, mode._penalties):
            notes[obstacle] = None
        else:
            effort = min(1.0, _EFFORT / len(grid))
            referee = fit_penalized(point.holding(held), mode._penalties, mode.sigma, effort=effort)
            found |= {"penalized": referee.coef, "converged": referee.converged}
        for key, result in found.items():
            results[key].append(np.asarray(result))

    if unmixed := np.count_nonzero(np.array(results["r_hat"]) > _R_HAT_LIMIT):
        warn(
            f"At {unmixed} of the {len(grid)} values of {name}, R-hat is above {_R_HAT_LIMIT}, so the "
            "posterior summaries there are rough. See the path's r_hat, and ask for more draws.",
            ConvergenceWarning,
        )
    variables = {
        key: ((name, _SECOND_DIMS.get(key, "coef"))[: rows[0].ndim + 1], np.array(rows)[order])
        for key, rows in results.items()
        if len(rows) == len(grid)
    }
    coords = {name: grid, "coef": np.array(design.names, dtype=object), "column_sd": ("coef", design.x_sd)}
    if regression.has_clusters:
        coords["clustering"] = np.array(regression.coords["clustering"], dtype=object)
    attrs = {"prior": type(regression.only_block.prior).__name__, "seed": settings.seed, "notes": list(notes)}
    return xr.Dataset(variables, coords, attrs)


def strengths(regression: Regression, values: Any) -> Floats:
    """The given values in increasing order, or for a count or None, a log-spaced grid that suits the data."""
    name = regression.only_block.strength_name
    values = _DEFAULT_COUNT if values is None else values
    if isinstance(values, Integral) and 2 <= int(values) <= _MOST_VALUES:
        lowest, highest = sorted(_ends(regression))
        return np.geomspace(lowest, highest, int(values))
    try:
        grid = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        grid = np.zeros(0)
    if grid.ndim != 1 or not 1 <= len(grid) <= _MOST_VALUES or not np.all((grid > 0) & np.isfinite(grid)):
        raise BayesregError(
            f"values must be a list of positive, finite values of {name}, or how many to choose, from 2 to "
            f"{_MOST_VALUES:,}."
        )
    return np.unique(grid)


def _ends(regression: Regression) -> tuple[float, float]:
    """The strengths at which the mode is nearly all shrunk, and nearly unpenalised."""
    design, prior = regression.design, regression.only_block.prior
    if regression.has_clusters or learned_nuisances(regression):
        normal = NormalApproximation.of(regression.with_strength(None))
        regression, noise = regression.holding(normal.nuisances), normal.sigma
    else:
        noise = rough_sigma(regression)
    reduced = generalized_problem(regression) if regression.family.is_additive else design.reduced
    null_noise = noise
    if "sigma" in regression.learned:
        null_noise = math.sqrt(reduced.rss(np.zeros(len(regression.factors))) / design.dof) or noise
    if not regression.family.is_least_squares:
        if regression.has_clusters or not regression.family.is_additive:
            linear = null_predictor(regression, null_noise)
        else:
            linear = regression.null_linear()
        if "sigma" in regression.learned:  # outliers inflate both of the estimates above
            residuals = np.abs(regression.y - linear) * np.sqrt(regression.row_weights)
            null_noise = 1.5 * float(np.median(residuals)) or null_noise
            noise = min(noise, null_noise)
        reduced = regression.linearized(linear, null_noise)
    solver = Solver.of(regression, reduced)

    # A prior that equals no penalty borrows the range of a Normal one of the same spread.
    unit = prior.unit_penalty(prior.shape if isinstance(prior.shape, float) else 1.0) or Penalty(l2=1.0)
    strongest = 1.1 * PenaltyCurve(unit, null_noise).largest_ratio(solver)
    curve, weakest, size = PenaltyCurve(unit, noise), strongest, math.inf
    for _ in range(math.ceil(2 * curve.decades(solver))):
        weakest /= math.sqrt(10)
        b = solver.solve(curve.at(weakest))
        size, previous = float(np.abs(b) @ reduced.lengths), size
        fitted = reduced.rss(b) - reduced.least_rss <= 0.01 * reduced.rank * noise**2
        if fitted and abs(size - previous) <= 0.05 * size and weakest < strongest / 100:
            break

    def strength(ratio: float, sigma: float) -> float:
        return (sigma ** (1 - prior.sigma_power) / ratio) ** (1 / prior.strength_power)

    return strength(strongest, null_noise), strength(weakest, noise)


def _posterior(regression: Regression, settings: Settings) -> tuple[dict[str, Any], dict[str, float], Floats]:
    """Summaries of the coefficients with the other parameters' medians, and what the mode holds."""
    tree, _ = sample(regression, settings)
    if modes := unweighed_modes(tree):
        warn(f"Under {regression.only_block.prior}, the path may mislead. {modes}", ConvergenceWarning)
    posterior: Any = tree["posterior"]
    chains = posterior["beta"].to_numpy()
    beta = chains.reshape(-1, chains.shape[-1])
    scalars = {name: posterior[name].to_numpy() for name in regression.learned}
    sds = posterior["cluster_sd"].to_numpy() if regression.has_clusters else chains[..., :0]
    positive = [*scalars.values(), sds[..., np.ptp(sds, axis=(0, 1)) > 0]]
    found = {"mean": beta.mean(axis=0), "r_hat": _r_hat(np.dstack([chains, *map(np.log, positive)]))}
    if regression.has_clusters:
        found["cluster_sd"] = np.median(sds, axis=(0, 1))
    found |= zip(_QUANTILES, np.quantile(beta, list(_QUANTILES.values()), axis=0), strict=True)
    if regression.has_point_mass:
        groups = posterior["inclusion_probability"].to_numpy().mean(axis=(0, 1))
        found["inclusion_probability"] = regression.selectable.column_probabilities(groups)
    if regression.family.has_sigma:
        found["sigma"] = regression.sigma
    medians = {name: float(np.median(draws)) for name, draws in scalars.items()}
    found |= medians
    held = medians | median_nuisances(regression, posterior, found.get("sigma", 1.0))
    draws = {name: posterior[name].to_numpy() for name in posterior if regression.design.reads_draws_of(name)}
    return found, held, median_factors(regression, draws)


def _r_hat(chains: Floats) -> float:
    """The largest split R-hat, √(1 − 1/n + between/within) over half-chains of n draws.

    ArviZ's is slow to import, loops over the coefficients in Python, and has no value for one chain.
    """
    length = chains.shape[1] // 2
    if length < 2:
        return np.nan
    halves = np.concatenate([chains[:, :length], chains[:, -length:]])
    within, between = halves.var(axis=1, ddof=1).mean(axis=0), halves.mean(axis=1).var(axis=0, ddof=1)
    return float(np.sqrt(1 - 1 / length + np.max(between / np.where(within > 0, within, np.inf))))
