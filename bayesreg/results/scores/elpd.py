"""Expected log predictive density, by importance sampling and by refitting."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.errors import refuse, warn
from bayesreg.results.diagnostics.convergence import FEWEST_DRAWS
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.predictive import alike
from bayesreg.results.scores.psis import leave_one_out
from bayesreg.results.scores.refits import map_refits
from bayesreg.results.summary.table import mean_effective_size
from bayesreg.sampling import Sampling, Settings
from bayesreg.sampling.mixing import within_tables
from bayesreg.validation.folds import Folds, Units, purpose

if TYPE_CHECKING:
    from bayesreg.results.scores.arviz_types import KFoldScore, LooScore

_FEWEST_FOR_SMOOTHING = 100

_RAW_COPIES = ("raw_beta_scaled", "raw_cluster_effect")


def loo_obstacle(posterior: Posterior) -> str | None:
    if posterior.count < _FEWEST_FOR_SMOOTHING:
        count = posterior.count
        return f"loo needs at least {_FEWEST_FOR_SMOOTHING} draws, and there are {count}. Fit with more."
    return posterior.likelihood.group_obstacle("Leave-one-out cross-validation", "log_likelihood")


def loo_flattery(posterior: Posterior) -> str | None:
    """Why leave-one-out is too hopeful for this fit, if it is. It is a clause."""
    data = posterior.design.data
    if data is not None and data.forwards_by:
        return f"Leave-one-out predicts each row from its neighbours in {data.forwards_by}, which err alike"
    if posterior.choice.factors_saw_y:
        return "Leave-one-out cannot allow for penalty factors that have seen every row's response"
    return None


def loo(posterior: Posterior) -> LooScore:
    from bayesreg.results.scores.arviz_types import LooScore

    refuse(loo_obstacle(posterior))
    data = posterior.design.dataset
    efficiency = _relative_efficiency(posterior)
    single, repeats = single_observations(data, data.repeats is not None)
    parts = posterior.likelihood.map_log_likelihood(lambda chunk: leave_one_out(chunk, efficiency), single)
    elpd, pareto_k, effective = np.concatenate(list(parts), axis=1)
    elpd, effective = repeats * elpd, repeats * effective
    good_k = min(1 - 1 / math.log10(posterior.count), 0.7)
    return LooScore(
        **_totals(posterior, elpd, effective, Units.of_rows(data)),
        warning=bool(np.any(pareto_k > good_k)),
        good_k=good_k,
        pareto_k=_by_row(pareto_k, "pareto_k"),
    )


def warn_if_unreliable(result: LooScore, posterior: Posterior) -> None:
    cure = (
        ""
        if posterior.likelihood.fold_obstacle("K-fold")
        else " Use fit.kfold(), which fits the model again."
    )
    if flattery := loo_flattery(posterior):
        warn(f"{flattery}, so this estimate is too hopeful.{cure}")
    if result.warning:
        warn(
            f"Pareto k is above {result.good_k:.2f} for {int((result.pareto_k > result.good_k).sum()):,} of "
            f"{result.n_data_points:,} rows, so this estimate is unreliable.{cure}"
        )


def kfold(posterior: Posterior, sampling: Sampling, folds: Folds) -> KFoldScore:
    from bayesreg.results.scores.arviz_types import KFoldScore

    data = posterior.design.dataset

    def density(fitted: Posterior, rows: Any) -> Floats:
        return fitted.likelihood.log_predictive_density(rows, data.repeats is not None)

    parts, unconverged = map_refits(density, posterior, Settings.like(sampling), folds)
    elpd = folds.by_row(np.concatenate(parts))
    effective = np.where(folds.units.counts > 0, posterior.likelihood.in_sample_density(folds) - elpd, 0.0)
    totals = _totals(posterior, elpd, effective, folds.units)
    totals["note"] = f"{totals['note']} {folds.note()}".strip()
    return KFoldScore(
        **totals,
        warning=unconverged,
        good_k=None,  # type: ignore[arg-type]
        n_folds=len(folds.splits),
        p_kfold_i=_by_row(effective, "p_kfold_i"),
    )


def single_observations(data: Dataset, is_repeated: bool) -> tuple[Dataset, Floats | float]:
    """The rows as single observations, and how many each stands for."""
    if not is_repeated or data.frequencies is None:
        return data, 1.0
    return replace(data, frequencies=None), data.frequencies


def log_predictive_density(posterior: Posterior, data: Dataset, is_repeated: bool = False) -> Floats:
    """Of each row. `is_repeated` says that the frequencies of all the rows, not just these, are counts."""
    data, repeats = single_observations(data, is_repeated)
    columns = np.column_stack(np.broadcast_arrays(data.y, or_one(data.precisions), or_one(data.frequencies)))

    def of_chunk(rows: slice, linear: Floats) -> Floats:
        found = np.empty(len(linear))
        for some, each in alike(posterior, linear, data.predictors.take(rows)):
            found[some] = each.log_density(*np.hsplit(columns[rows][some], 3))
        return found

    return repeats * np.concatenate(list(posterior.map_linear(of_chunk, data.predictors)))


def _relative_efficiency(posterior: Posterior) -> float:
    """As in ArviZ: the parameters' mean effective sample size for each draw.

    A built model's raw copies of its effects do not count, so the same draws give the same score in any form.
    """
    if posterior.shape[0] == 1 or posterior.shape[1] < FEWEST_DRAWS:
        return 1.0
    sizes = {
        name: mean_effective_size(within_tables(variable, posterior.tables).reshape(*posterior.shape, -1))
        for name, variable in posterior.chains.items()
        if variable.size and name != "cluster_effect" and not name.endswith(_RAW_COPIES)
    }
    if "beta" in sizes:  # scaling changes no effective size
        sizes["beta_scaled"] = sizes["beta"][posterior.design.penalized]
    if posterior.regression.has_clusters:  # a few stand for all
        some = mean_effective_size(
            np.take(posterior.chains["cluster_effect"], posterior.spaced_clusters, axis=2)
        )
        sizes["cluster_effect"] = np.full(posterior.regression.clusters.count, some.mean())
    return float(np.concatenate(list(sizes.values())).mean() / posterior.count) if sizes else 1.0


def _totals(posterior: Posterior, elpd: Floats, effective: Floats, units: Units) -> dict[str, Any]:
    return {
        **purpose([posterior.regression], units.clusters),
        "elpd": float(elpd.sum()),
        "se": units.standard_error(elpd),
        "p": float(effective.sum()),
        "n_samples": posterior.count,
        "n_data_points": int(np.count_nonzero(units.counts)),
        "scale": "log",
        "elpd_i": _by_row(elpd, "elpd_i"),
    }


def _by_row(values: Floats, name: str) -> Any:
    import xarray as xr

    return xr.DataArray(values, {"obs": np.arange(len(values))}, ["obs"], name=name)
