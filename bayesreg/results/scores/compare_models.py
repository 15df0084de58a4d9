"""Ranking fits by how well they predict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from bayesreg._util.names import listing
from bayesreg._util.text import number
from bayesreg.errors import BayesregError, warn
from bayesreg.results.fit import Fit, posterior_of
from bayesreg.results.scores.elpd import loo_flattery
from bayesreg.results.scores.pairing import pair_rows
from bayesreg.validation.folds import Folds, Units, WholeClusters, purpose

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDData

_SMALLEST_DIFFERENCE = 4.0  # below it the standard error is not to be trusted, as ArviZ also says
_STANDARD_ERRORS = 2.0


def compare_models(
    fits: Mapping[str, Fit],
    *,
    method: Literal["loo", "kfold", "auto"] | None = None,
    folds: Any = None,
    seed: int = 0,
    clusters: str | bool | None = None,
) -> pd.DataFrame:
    """Rank fits of one response by their expected log predictive density (elpd).

    Parameters
    ----------
    fits
        Two or more, by name. Their priors and predictors may differ, but their rows and responses may not.
        The rows may be in any order. They are paired by their labels or, where those were lost, by their
        responses and the columns that the fits share. If neither settles it, the fits are refused.
    method
        `Fit.loo`, `Fit.kfold`, or the first unless a Pareto k is too high for it. By default "loo", or
        "kfold" with `clusters`, with `folds` that are not a count, or if the residuals are autocorrelated.
    folds, seed, clusters
        As in `Fit.kfold`. A fit that lacks that random intercept gets the folds of those that have it.
        By default all share the folds of the first that was fitted with any. Labels and pairs are for
        the first fit's table.

    Returns
    -------
    DataFrame
        ArviZ's table, best first, with a `verdict`: "best", "worse", or "indistinguishable" from the best
        when the difference is under 4 or under two standard errors. `attrs["verdict"]` says it in words,
        `attrs["method"]` is "loo" or "kfold", and `attrs["predicts"]` is "new rows" or "new clusters". For
        new clusters, the standard errors and the weights come from the clusters' sums.
    """
    if method not in ("loo", "kfold", "auto", None):
        raise BayesregError(f'method must be "loo", "kfold" or "auto", not {method!r}.')
    _require_fits(fits)
    orders = dict(zip(fits, pair_rows({name: posterior_of(fit) for name, fit in fits.items()}), strict=True))
    ordered = {name: fit._in_order(orders[name]) for name, fit in fits.items()}
    flattered = {name: why for name, fit in fits.items() if (why := loo_flattery(posterior_of(fit)))}
    posteriors = [posterior_of(fit) for fit in ordered.values()]
    regressions = [each.regression for each in posteriors]
    whole = WholeClusters.of(regressions, clusters)
    are_given = not isinstance(folds, Integral | None)
    if (whole or are_given) and method == "loo":
        what = "whole clusters" if whole else "your folds"
        raise BayesregError(f'Leave-one-out cannot leave out {what}. Use method="kfold".')
    can_refit = not any(each.likelihood.fold_obstacle("K-fold") for each in posteriors)
    if whole or are_given or (method != "loo" and flattered and can_refit):
        method = "kfold"
    results: dict[str, ELPDData] = {name: fit._loo() for name, fit in fits.items() if method != "kfold"}
    unreliable = [name for name, result in results.items() if result.warning]
    if refit := method == "kfold" or (method == "auto" and bool(unreliable) and can_refit):
        shared = Folds.of(regressions, folds, seed, clusters)
        results, unreliable = {name: fit._kfold(shared) for name, fit in ordered.items()}, []
    else:
        results = {name: replace(each, elpd_i=each.elpd_i[orders[name]]) for name, each in results.items()}

    units = shared.units if refit else Units.of_rows(posteriors[0].design.dataset)
    table = _rank(results, units)
    close = is_close(-table["elpd_diff"], table["dse"])
    verdicts = np.where(close, "indistinguishable", "worse")
    verdicts[0] = "indistinguishable" if close.iloc[1:].any() else "best"
    table["verdict"] = verdicts
    verdict = _in_words(table, f"{len(shared.splits)}-fold" if refit else "leave-one-out")
    predicts, note = purpose(regressions, units.clusters).values()
    verdict += f" {note}" * bool(note)
    verdict += f" {shared.note()}" if refit and shared.forwards_by else ""
    cautions = []
    if flattered and not refit:
        why = next(iter(flattered.values()))
        cautions.append(f"{why}, so this ranking unduly favours {listing(map(repr, flattered))}.")
    if unreliable:
        cautions.append(
            f"Pareto k is too high for {listing(map(repr, unreliable))}, so this ranking is unreliable."
        )
    for caution in cautions:
        verdict += f" {caution}"
        warn(caution + ' Use method="kfold".' * can_refit)
    censored = [name for name, fit in fits.items() if fit.family.has_atoms]
    if 0 < len(censored) < len(fits):
        verdict += (
            f" In {listing(map(repr, censored))} some rows have a probability where the others have a "
            "density, so the gap between the two kinds depends on the response's units."
        )
    table.attrs = {"verdict": verdict, "method": "kfold" if refit else "loo", "predicts": predicts}
    return table


def is_close(gap: Any, standard_error: Any) -> Any:
    """Whether a gap in elpd is too small to rank two fits."""
    return gap < np.fmax(_SMALLEST_DIFFERENCE, _STANDARD_ERRORS * standard_error)


def _require_fits(fits: Any) -> None:
    if not (
        isinstance(fits, Mapping) and len(fits) > 1 and all(isinstance(fit, Fit) for fit in fits.values())
    ):
        raise BayesregError(
            'compare_models needs two or more fits by name, such as {"lasso": a, "ridge": b}.'
        )


def _rank(results: dict[str, ELPDData], units: Units) -> pd.DataFrame:
    import arviz_stats
    import xarray as xr

    scores = {name: units.scores(each.elpd_i.to_numpy()) for name, each in results.items()}
    results = {
        name: replace(each, elpd_i=xr.DataArray(scores[name]), n_data_points=len(scores[name]))
        for name, each in results.items()
    }
    # Stacking exponentiates each row's elpd. A shift common to the models prevents underflow.
    shift = np.max([result.elpd_i.to_numpy() for result in results.values()], axis=0)
    shifted = {name: replace(result, elpd_i=result.elpd_i - shift) for name, result in results.items()}
    return arviz_stats.compare(shifted, method="stacking", round_to="none").sort_values("rank")


def _in_words(table: pd.DataFrame, method: str) -> str:
    tied = table.index[table["verdict"] == "indistinguishable"].tolist()
    worse = table.index[table["verdict"] == "worse"].tolist()
    rival = table.loc[tied[-1] if tied else worse[0]]
    gap = f"{number(-rival['elpd_diff'], 3)} (standard error {number(rival['dse'], 2)})"
    if not tied:
        return (
            f"By {method} cross-validation, {table.index[0]!r} predicts best: its elpd is above that of "
            f"{worse[0]!r} by {gap}."
        )
    if -rival["elpd_diff"] >= _STANDARD_ERRORS * rival["dse"]:
        gap += f", and a difference under {_SMALLEST_DIFFERENCE:g} is too small to matter"
    rest = f" {listing(map(repr, worse))} {'predict' if worse[1:] else 'predicts'} worse." if worse else ""
    return (
        f"By {method} cross-validation, {listing(map(repr, tied))} are indistinguishable: their elpd "
        f"differs by {'at most ' if tied[2:] else ''}{gap}.{rest}"
    )
