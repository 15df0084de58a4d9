"""A fit without its training rows, and with them again."""

from __future__ import annotations

import operator
import warnings
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg.design import rowless
from bayesreg.encoding.reencoding import reencoded
from bayesreg.errors import BayesregError, BayesregWarning
from bayesreg.families.user import UserLikelihood
from bayesreg.model import Regression
from bayesreg.results import obstacles, points
from bayesreg.results.checks import Check
from bayesreg.results.effects.columns import count_observations, increments
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.shared_effects import shared_effects
from bayesreg.results.summary.cluster_effects import cluster_sizes
from bayesreg.results.survival.baseline import knots
from bayesreg.sampling.datatree import observed_data
from bayesreg.sampling.scaled_draws import scaled_draws
from bayesreg.storage.kept import Kept

if TYPE_CHECKING:
    from xarray import Dataset, DataTree

    from bayesreg.results.fit import Fit

_GROUPS = ("posterior", "sample_stats", "prior", "log_prior")  # any other may describe rows


def keep(fit: Fit, posterior: Posterior) -> Kept:
    """Each result says for itself whether it converged, so saving does not warn of that."""
    wanted: dict[str, Any] = {
        "map": (fit.map, obstacles.to_mode),
        "penalized": (fit.penalized, obstacles.to_penalized),
        "cv": (fit.cross_validated, obstacles.to_cross_validated),
        "ols": (fit.least_squares, lambda _: None),
        "r2": (fit.r2, obstacles.to_r2),
    }
    with warnings.catch_warnings(action="ignore", category=BayesregWarning):
        attempts = {
            name: obstacles.optional(get, obstacle(posterior)) for name, (get, obstacle) in wanted.items()
        }
    found: dict[str, Any] = {name: result for name, (result, _) in attempts.items() if result is not None}
    r2, (marked, apart) = found.pop("r2", pd.Series()), fit._support.tally
    has_gap = "penalized" in found and not found["map"].unique
    return Kept(
        estimates={name: each._about(posterior.design.center) for name, each in found.items()},
        obstacles={name: reason for name, (_, reason) in attempts.items() if reason},
        r2=r2.to_dict(),
        checks=[
            astuple(replace(each, figure=float(each.figure), passed=bool(each.passed)))
            for each in fit._checks_of_model()
        ],
        response_name=posterior.response_name,
        fitted_gap=points.fitted_gap(posterior, found["map"], found["penalized"]) if has_gap else (0.0, 0.0),
        shared_effects=[each.tolist() for each in shared_effects(posterior)]
        if posterior.has_point_mass
        else [],
        observations=count_observations(posterior),
        increments=increments(posterior),
        marked=marked,
        apart=apart,
        cluster_sizes=cluster_sizes(posterior),
        knots=knots(posterior),
        events=posterior.events,
        effects=fit._leading_effects(),
    )


def results(kept: Kept) -> dict[str, Any]:
    """By the keys under which a fit keeps what it has worked out."""
    checks = [Check(*each) for each in kept.checks]
    found = {"ols": None, **kept.estimates, "r2": pd.Series(kept.r2, name="r2"), "checks": checks}
    return found if kept.effects is None else found | {"leading_effects": kept.effects}


def without_rows(regression: Regression, idata: DataTree) -> tuple[Regression, DataTree]:
    """Of a user's own variables, any that has as many entries as there are rows goes too."""
    import xarray as xr

    groups, own = {"/": xr.Dataset(attrs=idata.attrs)}, {"chain", "draw", *regression.coords}
    for name in (name for name in _GROUPS if name in idata.children):
        group = idata.children[name].to_dataset()
        by_row = [dim for dim, size in group.sizes.items() if size == regression.design.n and dim not in own]
        groups[name] = group.drop_dims(by_row)
    family = regression.family
    if isinstance(family, UserLikelihood):
        family = replace(
            family, variables=tuple(name for name in family.variables if name in groups["posterior"])
        )
    bare = replace(regression, design=rowless.without_rows(regression.design), family=family)
    if any(map(operator.is_not, bare.design.scaling.bases, regression.design.scaling.bases)):
        for name in groups.keys() & {"posterior", "prior"}:  # beta and beta_scaled would give the bases back
            groups[name] = groups[name].assign(
                beta_scaled=scaled_draws(bare, groups[name]["beta"].to_numpy()).load()
            )
    return bare, xr.DataTree.from_dict({name: _labeled(group, bare) for name, group in groups.items()})


def _labeled(group: Dataset, regression: Regression) -> Dataset:
    """With the regression's own labels for its clusters."""
    if "cluster" not in group.coords or not regression.design.encoder.repeating_ids:
        return group
    return group.assign_coords(cluster=np.array(regression.coords["cluster"], dtype=object))


def with_rows(
    regression: Regression, idata: DataTree, table: Any, weights: Any, offset: Any
) -> tuple[Regression, DataTree]:
    """The last three are the arguments of `load`. A fit that has its rows only checks them."""
    design = regression.design
    if not regression.family.is_built_in:
        raise BayesregError(
            "A saved fit holds none of your own model's code, so data= cannot restore it. Build the model "
            "again and use br.from_idata(fit.idata, model), or save with rows=True."
        )
    has_trials = design.encoder.companions and not regression.family.is_partial
    if design.traits.is_weighted and not (weights is not None or design.encoder.weights_column or has_trials):
        raise BayesregError("The fit was given its weights as values, so give them again as weights=.")
    data = reencoded(table, weights, offset, design.encoder, design.usage, regression.family)
    restored = replace(regression, design=rowless.with_rows(rowless.without_rows(design), data))
    if design.data is not None:
        return regression, idata
    groups = {node.path: _labeled(node.to_dataset(inherit=False), restored) for node in idata.subtree}
    return restored, type(idata).from_dict(groups | {"observed_data": observed_data(restored)})
