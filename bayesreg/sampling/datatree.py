"""From an engine's draws to the ArviZ DataTree."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import bayesreg
from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import or_one
from bayesreg.encoding.response import EVENT
from bayesreg.model import Regression
from bayesreg.priors.hyperpriors import typical_value

if TYPE_CHECKING:
    from xarray import Dataset, DataTree


IMPUTATION = "imputation"  # the statistic that says which completed table a draw is of

_MODES, ONE_BASIN = "unweighed_modes", "one_basin"  # attributes of the statistics


def note_modes(tree: DataTree, unweighed: str | None) -> None:
    """`unweighed` describes the modes that the draws do not weigh, if there are any."""
    import xarray as xr

    if unweighed:
        if "sample_stats" not in tree:
            tree["sample_stats"] = xr.Dataset()
        tree["sample_stats"].attrs = tree["sample_stats"].attrs | {_MODES: unweighed}


def unweighed_modes(tree: DataTree) -> str | None:
    """A sentence on the posterior's modes, if the draws could not weigh them."""
    if "sample_stats" not in tree or _MODES not in tree["sample_stats"].attrs:
        return None
    return (
        "The posterior has several modes, and the draws do not weigh them: "
        f"{tree['sample_stats'].attrs[_MODES]}."
    )


def derived_variables(regression: Regression, free: dict[str, Floats]) -> dict[str, Floats]:
    """`beta`, `intercept` and `cluster_sd`, in the data's units, from draws of the model's free variables."""
    design, penalized = regression.design, free["beta_scaled"]
    scaled = design.assemble(penalized, free.get("beta_unpenalized", penalized[..., :0]))
    beta = design.scaling.to_data(scaled)
    derived = {"beta": beta}
    if kind := regression.intercepts:
        derived[kind.name] = kind.moved(free[kind.centered], -(beta @ design.center))
    if regression.has_clusters:
        scales = np.empty((*beta.shape[:-1], len(regression.effect_blocks)))
        scales[:] = [typical_value(block.scale) for block in regression.effect_blocks]
        for block in regression.learned_effect_blocks:
            scales[..., block.position], derived["cluster_scale"] = free[block.variable], scales
        derived["cluster_sd"] = scales * np.asarray(free.get("sigma", regression.sigma))[..., None]
    return derived


def build_tree(regression: Regression, posterior: dict[str, Floats], statistics: Any = None) -> DataTree:
    import xarray as xr

    from bayesreg.sampling.scaled_draws import is_large, scaled_draws

    variables: dict[str, Any] = {
        name: (("chain", "draw", _dimension(regression, name))[: values.ndim], values)
        for name, values in posterior.items()
    }
    if is_large(posterior["beta"]) and not regression.design.treatment:  # else beta does not settle b
        variables["beta_scaled"] = scaled_draws(regression, posterior["beta"])
    variables = {name: variables[name] for name in _in_order(regression, list(variables))}
    chains, draws, _ = posterior["beta"].shape
    labels = {dim: np.array(names, dtype=object) for dim, names in regression.coords.items()}
    coords = {"chain": np.arange(chains), "draw": np.arange(draws), **labels}
    attrs = {"inference_library": "bayesreg", "inference_library_version": bayesreg.__version__}
    groups = {"posterior": xr.Dataset(variables, coords, attrs)}
    if statistics is not None:
        run = groups["posterior"][["chain", "draw"]].coords
        groups["sample_stats"] = xr.Dataset(statistics, run)
    if regression.design.data is not None:
        groups["observed_data"] = observed_data(regression)
    return xr.DataTree.from_dict(groups)


def observed_data(regression: Regression) -> Dataset:
    import xarray as xr

    data = regression.design.dataset
    y = np.array(regression.family.response.observed(data.y, or_one(data.precisions)))
    spells = {} if data.spells is None else {"event": ("obs", data.outcomes[:, EVENT].astype(int))}
    return xr.Dataset({"y": ("obs", y)} | spells, {"obs": np.arange(len(y))})


def _in_order(regression: Regression, names: list[str]) -> list[str]:
    """The variables that users look for come first."""
    first = [
        name for name in ("beta", "intercept", "cut", *regression.learned, "cluster_sd") if name in names
    ]
    return first + sorted(set(names) - set(first))


def _dimension(regression: Regression, variable: str) -> str:
    """Of a variable that is a vector."""
    shared = {"beta": "coef", "beta_unpenalized": "unpenalized_coef", "beta_scaled": regression.dims}
    shared |= {"included": "coef_group", "inclusion_probability": "coef_group"}
    shared |= {"cluster_sd": "clustering", "cluster_scale": "clustering", "cluster_effect": "cluster"}
    if (kind := regression.intercepts) and kind.dim:
        shared |= dict.fromkeys([kind.name, kind.centered], kind.dim)
    owners = [block for block in regression.blocks if block.prefix and variable.startswith(block.prefix)]
    if variable in shared or not owners:
        return shared.get(variable, regression.dims)
    owner = max(owners, key=lambda block: len(block.prefix))  # "site_" also starts "site_year_"
    return f"{owner.dims}_group" if variable == f"{owner.prefix}included" else owner.dims
