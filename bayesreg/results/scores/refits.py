"""Fitting a model again, without each of its folds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayesreg._util.progress import progress_bar
from bayesreg._util.seeds import generator
from bayesreg.encoding.dataset import Dataset
from bayesreg.errors import BayesregError, ConvergenceWarning, warn
from bayesreg.results.diagnostics.verdict import diagnose
from bayesreg.results.fitting import run, undecided
from bayesreg.results.posterior import Posterior
from bayesreg.sampling import Settings
from bayesreg.validation.folds import Folds
from bayesreg.validation.splits import Split, in_folds


def map_refits[T](
    task: Callable[[Posterior, Any], T],
    posterior: Posterior,
    settings: Settings,
    folds: Folds,
    *,
    check: bool = True,
    progress: bool = True,
) -> tuple[list[T], bool]:
    """`task(refit, held_out)` for each fold, and whether a `check` found that any refit did not converge.

    Each fold learns its own scaling, imputed values, default prior and any rule's strength.
    """
    count = len(folds.splits)
    seeds = generator(settings.seed).integers(2**31, size=count).tolist()
    results, unconverged = [], []
    with progress_bar(progress, total=count, desc="Refitting", unit="fold") as bar:
        for fold, (split, seed) in enumerate(zip(folds.splits, seeds, strict=True)):
            with in_folds(f"Without fold {fold + 1} of {count}, the model cannot be fitted: "):
                found, held_out, fault = posterior.likelihood.refit(
                    split, replace(settings, seed=seed), check
                )
            results.append(task(found, held_out))
            unconverged += [fault] * bool(fault)
            bar.update()
    if unconverged:
        warn(
            f"{len(unconverged)} of {count} refits did not converge. In the first: {unconverged[0]}",
            ConvergenceWarning,
        )
    return results, bool(unconverged)


def refit(
    posterior: Posterior, split: Split, settings: Settings, check: bool
) -> tuple[Posterior, Dataset, str]:
    """`Likelihood.refit` for a built-in family."""
    found, fault = _refit(posterior, split, settings, check)
    held_out = posterior.design.dataset.take(split.held_out, found.design.encoder, split.held_out_weights)
    return found, _with_new_clusters(held_out, found), fault


def _refit(posterior: Posterior, split: Split, settings: Settings, check: bool) -> tuple[Posterior, str]:
    """And what a `check` finds wrong with its chains, if anything."""
    had_penalized = len(posterior.design.penalized) > 0
    regression = undecided(posterior).take(split.training, split.training_weights, settings.tables)
    design = regression.design
    if had_penalized and len(design.penalized) == 0 and not design.unscaled:
        raise BayesregError("Every penalised column is constant in the other rows.")
    if lack := regression.family.response.lack(design.dataset.outcomes):
        raise BayesregError(f"The other rows must hold {lack}.")
    if design.dof < 1:
        raise BayesregError("The other rows are too few.")

    # The fit's thinning suits its own kernel, and a fold may get a dearer one that needs far less.
    for thin in (None, settings.thin) if settings.kernel == "auto" else (settings.thin,):
        found = run(regression, replace(settings, thin=thin, progress=False), posterior.choice.is_default)
        refit, record = found.posterior(), found.sampling
        if not check or (verdict := diagnose(refit, record, screen=True)).converged:
            return refit, ""
        if record.thin >= (settings.thin or 1):
            break
    return refit, verdict.message


def _with_new_clusters(held_out: Dataset, refit: Posterior) -> Dataset:
    """A cluster of which the refit saw no rows is a new one."""
    if held_out.clusters is None:
        return held_out
    clusters = refit.regression.clusters
    is_seen = clusters.as_intercepts.sums(np.ones(refit.design.n))[clusters.places_of(held_out.clusters)] > 0
    return replace(held_out, clusters=np.where(is_seen, held_out.clusters, -1))
