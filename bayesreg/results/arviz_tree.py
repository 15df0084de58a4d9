"""One DataTree with every group that ArviZ's checks and plots can use."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesreg._util.names import listing
from bayesreg._util.resources import has_memory, require_memory
from bayesreg._util.seeds import generator
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import Estimate
from bayesreg.results import arviz_groups, obstacles
from bayesreg.results.posterior import Posterior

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

type Groups = dict[str, Dataset]


def to_arviz(fit: Fit, posterior: Posterior, omit: str | Iterable[str], sigma: Any, seed: int) -> DataTree:
    """A group that cannot be worked out stays as `fit.idata` has it or, if that lacks it, gets a note."""
    omitted, idata = _omitted(omit), fit.idata

    def obstacle(group: str) -> str | None:
        return posterior.likelihood.group_obstacle(f"The group {group}", group)

    makers: dict[tuple[str, ...], tuple[Callable[[], Groups], str | None]] = {
        ("log_likelihood",): (lambda: log_likelihood(posterior, idata), obstacle("log_likelihood")),
        ("posterior_predictive",): (
            lambda: posterior_predictive(posterior, idata, seed),
            obstacle("posterior_predictive"),
        ),
        ("log_prior",): (lambda: log_prior(posterior, idata), obstacle("log_prior")),
        ("prior", "prior_predictive"): (
            lambda: _proper_prior(posterior, sigma, seed),
            obstacle("prior_predictive"),
        ),
        ("map",): (lambda: {"map": _of_estimate(fit.map())}, obstacles.to_mode(posterior)),
        ("penalized",): (
            lambda: {"penalized": _of_estimate(fit.penalized())},
            obstacles.to_penalized(posterior),
        ),
    }
    makers = {names: maker for names, maker in makers.items() if not omitted.issuperset(names)}
    _require_memory(posterior, [name for names, (_, why) in makers.items() if not why for name in names])

    tree, notes = idata.copy(), []
    for names, maker in makers.items():
        groups, reason = obstacles.optional(*maker)
        for name, group in (groups or {}).items():
            tree[name] = group
        if absent := [name for name in names if name not in tree.children and name not in omitted]:
            notes.append(f"There is no {' or '.join(absent)}. {reason}")
    tree = tree.drop_nodes(omitted, errors="ignore")
    tree.attrs["notes"] = "\n".join(notes)  # netCDF would not give a list back as it was
    return tree


def log_likelihood(posterior: Posterior, idata: DataTree) -> Groups:
    group = _aligned(arviz_groups.log_likelihood(posterior), idata)
    return {"log_likelihood": posterior.likelihood.named(group)}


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
    by_row = 1.0 * posterior.design.n * posterior.count
    sizes: dict[tuple[str, ...], float] = {
        ("log_likelihood",): by_row,
        ("posterior_predictive",): 2 * by_row,  # the draws, and their copy in the response's type
        ("prior", "prior_predictive"): arviz_groups.prior_size(posterior, PRIOR_DRAWS),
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
        f"The groups with a value for each of the {posterior.design.n:,} rows in each draw",
        f"To leave out those that do not fit, use fit.to_arviz(omit={too_large}). "
        "fit.loo() and br.plots.predictive(fit) need none of them.",
    )


def _aligned(group: Dataset, idata: DataTree) -> Dataset:
    """With the posterior's labels for chains and draws, which need not count from 0 if they were given."""
    labels = {dim: idata["posterior"][dim].to_numpy() for dim in ("chain", "draw")}
    return group.assign_coords({dim: each for dim, each in labels.items() if len(each) == group.sizes[dim]})
