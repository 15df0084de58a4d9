"""One DataTree with every group that ArviZ's checks and plots can use."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg._util.names import listing
from bayesreg._util.resources import has_memory, require_memory
from bayesreg._util.seeds import generator
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import Estimate
from bayesreg.results import arviz_groups, obstacles
from bayesreg.results.posterior import Posterior
from bayesreg.results.scores.elpd import single_observations
from bayesreg.sampling.datatree import observed_data
from bayesreg.sampling.scaled_draws import is_large

if TYPE_CHECKING:
    from xarray import Dataset, DataTree

    from bayesreg.results.fit import Fit

GROUPS = (
    "log_likelihood",
    "posterior_predictive",
    "log_prior",
    "prior",
    "prior_predictive",
    "map",
    "penalized",
)
PRIOR_DRAWS = 1000
_BY_ROW = {"log_likelihood", "posterior_predictive", "prior_predictive"}
_NO_TERM = 1e-12
_FRACTIONAL_WEIGHTS = (
    "ArviZ's predictive checks count every row once, and the weights are not whole numbers. "
    "br.plots.predictive allows for them."
)

type Groups = dict[str, Dataset]


def to_arviz(fit: Fit, posterior: Posterior, omit: str | Iterable[str], sigma: Any, seed: int) -> DataTree:
    """A group that cannot be worked out stays as `fit.idata` has it or, if that lacks it, gets a note."""
    omitted, idata = _omitted(omit), fit.idata
    reasons = {names: why for names, why in _obstacles(posterior).items() if not omitted.issuperset(names)}
    wanted = [name for names, why in reasons.items() if not why for name in names]
    _require_memory(posterior, wanted)

    tree, observations = idata.map_over_datasets(_read_only), posterior
    if _BY_ROW.intersection(wanted) and posterior.design.dataset.repeats is not None:
        observations = _by_observation(posterior)
        tree["observed_data"] = observed_data(observations.regression)
    makers: dict[str, Callable[[], Groups]] = {
        "log_likelihood": lambda: _log_likelihood_by_observation(posterior, idata),
        "posterior_predictive": lambda: posterior_predictive(observations, idata, seed),
        "log_prior": lambda: log_prior(posterior, idata),
        "prior": lambda: _proper_prior(observations, sigma, seed),
        "map": lambda: {"map": _of_estimate(fit.map())},
        "penalized": lambda: {"penalized": _of_estimate(fit.penalized())},
    }
    absent: dict[str | None, list[str]] = {}  # by the reason
    for names, obstacle in reasons.items():
        groups, reason = obstacles.optional(makers[names[0]], obstacle)
        for name, group in (groups or {}).items():
            tree[name] = group
        for name in (name for name in names if name not in tree.children and name not in omitted):
            absent.setdefault(reason, []).append(name)
    tree = tree.drop_nodes(omitted, errors="ignore")
    notes = (f"The tree lacks {listing(names)}. {reason}" for reason, names in absent.items())
    tree.attrs["notes"] = "\n".join(notes)  # netCDF would not give a list back as it was
    return tree


def _obstacles(posterior: Posterior) -> dict[tuple[str, ...], str | None]:
    """By the groups that are worked out together."""
    data = posterior.design.data
    has_fractions = data is not None and data.frequencies is not None and np.any(data.frequencies % 1)
    of_weights = _FRACTIONAL_WEIGHTS if has_fractions else None
    of_group = partial(posterior.likelihood.group_obstacle, "Such a group")
    return {
        ("log_likelihood",): of_group("log_likelihood"),
        ("posterior_predictive",): of_group("posterior_predictive") or of_weights,
        ("log_prior",): of_group("log_prior"),
        ("prior", "prior_predictive"): of_group("prior_predictive") or of_weights,
        ("map",): obstacles.to_mode(posterior),
        ("penalized",): obstacles.to_penalized(posterior),
    }


def log_likelihood(posterior: Posterior, idata: DataTree) -> Groups:
    group = arviz_groups.log_likelihood(posterior, posterior.design.rows("The pointwise log-likelihood"))
    return {"log_likelihood": posterior.likelihood.named(_aligned(group, idata))}


def posterior_predictive(posterior: Posterior, idata: DataTree, seed: int) -> Groups:
    group = _aligned(posterior.likelihood.posterior_predictive(generator(seed)), idata)
    return {"posterior_predictive": posterior.likelihood.named(group)}


def log_prior(posterior: Posterior, idata: DataTree) -> Groups:
    group = arviz_groups.log_prior(posterior, posterior.likelihood.log_priors())
    return {"log_prior": _aligned(group, idata)}


def prior_predictive(posterior: Posterior, sigma: Any, draws: int, seed: int) -> Groups:
    refuse(posterior.likelihood.group_obstacle("The prior predictive group", "prior_predictive"))
    prior, predictive = posterior.likelihood.prior_predictive(sigma, draws, generator(seed))
    return {"prior": prior, "prior_predictive": posterior.likelihood.named(predictive)}


def _by_observation(posterior: Posterior) -> Posterior:
    """ArviZ knows no weights, so each row is written out as often as it was observed."""
    data = posterior.design.dataset
    assert data.repeats is not None
    rows = np.repeat(np.arange(len(data.y)), data.repeats)
    design = replace(posterior.design, data=data.take(rows, repeats=np.ones(len(rows))))
    return replace(posterior, regression=replace(posterior.regression, design=design))


def _log_likelihood_by_observation(posterior: Posterior, idata: DataTree) -> Groups:
    """The terms that `Fit.loo` leaves out. To write the rows out first would change Efron's ties."""
    data = posterior.design.dataset
    single, _ = single_observations(data, data.repeats is not None)
    group = _aligned(arviz_groups.log_likelihood(posterior, single), idata)
    if data.repeats is not None:
        rows = np.repeat(np.arange(len(data.y)), data.repeats)
        group = group.isel(obs=rows).assign_coords(obs=np.arange(len(rows)))
    if posterior.family.is_partial:  # a censored row has 0 in every draw, which ArviZ's LOO refuses
        group = group.isel(obs=abs(group["y"]).max(["chain", "draw"]) > _NO_TERM)
    return {"log_likelihood": posterior.likelihood.named(group)}


def _read_only(group: Dataset) -> Dataset:
    """The arrays are the fit's own, so a change in place would change its results."""
    is_lazy = "beta" in group and is_large(group["beta"].to_numpy())
    names = [name for name in group.data_vars if not (is_lazy and name == "beta_scaled")]
    views = {name: np.broadcast_to(group[name].to_numpy(), group[name].shape) for name in names}
    return group.assign({name: group[name].copy(deep=False, data=view) for name, view in views.items()})


def _proper_prior(posterior: Posterior, sigma: Any, seed: int) -> Groups:
    """The intercept's prior is flat, and ArviZ would draw the value at which it is held as if it were one."""
    groups = prior_predictive(posterior, sigma, PRIOR_DRAWS, seed)
    return groups | {"prior": groups["prior"].drop_vars("intercept", errors="ignore")}


def _of_estimate(estimate: Estimate) -> Dataset:
    """Under the posterior's names, and with no chain or draw, as ArviZ takes reference values."""
    import xarray as xr

    values: dict[str, Any] = {"beta": estimate.coef}
    if estimate._outline.has_intercept:
        values["intercept"] = estimate.intercept
    if len(estimate.cuts):
        values["cut"] = estimate.cuts
    if estimate._effects is not None and len(estimate._effects):
        values["cluster_effect"] = estimate.cluster_effect
    labels = [each.index for each in values.values() if isinstance(each, pd.Series)]
    return xr.Dataset(values).assign_coords({each.name: each.to_numpy(dtype=object) for each in labels})


def _omitted(omit: str | Iterable[str]) -> set[str]:
    names = list(omit) if isinstance(omit, Iterable) and not isinstance(omit, str) else [omit]
    for name in (name for name in names if name not in GROUPS):
        raise BayesregError(f"omit cannot take {name!r}. Its groups are {listing(GROUPS, len(GROUPS))}.")
    return set(names)


def _require_memory(posterior: Posterior, wanted: list[str]) -> None:
    """Before any is worked out. The advice names the fewest of the largest groups that must go."""
    data = posterior.design.data
    rows = posterior.design.n if data is None or data.repeats is None else int(data.repeats.sum())
    by_row = 1.0 * rows * posterior.count
    sizes: dict[tuple[str, ...], float] = {
        ("log_likelihood",): by_row,
        ("posterior_predictive",): 2 * by_row,  # the draws, and their copy in the response's type
        ("prior", "prior_predictive"): arviz_groups.prior_size(posterior, rows, PRIOR_DRAWS),
    }
    largest_first = sorted((names for names in sizes if names[0] in wanted), key=lambda each: -sizes[each])
    total = remaining = sum(sizes[names] for names in largest_first)
    too_large: list[str] = []
    for names in largest_first:
        if not has_memory(remaining):
            too_large += names
            remaining -= sizes[names]
    require_memory(
        total,
        f"The groups with a value for each of the {rows:,} observations in each draw",
        f"To leave out those that do not fit, use fit.to_arviz(omit={too_large}). "
        "fit.loo() and br.plots.predictive(fit) need none of them.",
    )


def _aligned(group: Dataset, idata: DataTree) -> Dataset:
    """With the posterior's labels for chains and draws, which need not count from 0 if they were given."""
    labels = {dim: idata["posterior"][dim].to_numpy() for dim in ("chain", "draw")}
    return group.assign_coords({dim: each for dim, each in labels.items() if len(each) == group.sizes[dim]})
