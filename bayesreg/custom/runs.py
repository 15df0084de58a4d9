"""Draws that the user has joined or thinned, as the tree of one run."""

from typing import Any

import numpy as np
import xarray as xr

from bayesreg.errors import BayesregError

_SAMPLE_DIMS = ("chain", "draw")
_OF_DATA = ("observed_data", "constant_data")


def as_one_run(given: Any) -> xr.DataTree:
    """A new tree, in which each chain and draw has a label of its own, and the groups agree on them."""
    groups = _groups(given)
    posterior = groups["/posterior"]
    if not set(_SAMPLE_DIMS) <= set(posterior.dims):
        raise BayesregError("The posterior must have draws, along the dimensions chain and draw.")
    for path, group in groups.items():
        if path[1:] in _OF_DATA:
            groups[path] = _without_copies(group)
        elif not path.startswith("/prior"):  # whose draws are not the posterior's
            groups[path] = _aligned(group, posterior)
    statistics = groups.get("/sample_stats", posterior)
    if any(statistics.sizes.get(dim, posterior.sizes[dim]) != posterior.sizes[dim] for dim in _SAMPLE_DIMS):
        raise BayesregError(
            "The sample_stats group is not of the posterior's draws, so divergences could go unseen. Join or "
            'thin whole trees, as in xr.concat([first, second], "chain") or '
            "idata.isel(draw=slice(0, None, 5))."
        )
    return xr.DataTree.from_dict(groups).copy()


def _groups(given: Any) -> dict[str, xr.Dataset]:
    """`az.thin` returns the posterior alone."""
    if isinstance(given, xr.DataTree) and given.name == "posterior":
        given = given.to_dataset() if given.parent is None else given.parent
    if isinstance(given, xr.Dataset):
        return {"/posterior": given}
    if not isinstance(given, xr.DataTree) or "posterior" not in given.children:
        raise BayesregError("idata must be what pm.sample returned, with its posterior group.")
    kept = {name: node for name, node in given.children.items() if not name.startswith("warmup_")}
    return {"/": xr.Dataset(attrs=given.attrs)} | {
        f"/{name}": node.to_dataset() for name, node in kept.items()
    }


def _without_copies(data: xr.Dataset) -> xr.Dataset:
    """`xr.concat` repeats the data for each run."""
    first = data.isel({dim: 0 for dim in _SAMPLE_DIMS if dim in data.dims}, drop=True)
    if not first.broadcast_equals(data.drop_vars(_SAMPLE_DIMS, errors="ignore")):
        raise BayesregError(
            "The runs that were joined are of different data, and so of different posteriors."
        )
    return first


def _aligned(group: xr.Dataset, posterior: xr.Dataset) -> xr.Dataset:
    for dim in (each for each in _SAMPLE_DIMS if each in group.dims):
        own, wanted = group.get_index(dim), posterior.get_index(dim)
        if own.equals(wanted):
            if not own.is_unique:  # each run counts from 0
                group = group.assign_coords({dim: np.arange(len(own))})
        elif own.is_unique and wanted.is_unique and wanted.isin(own).all():
            group = group.sel({dim: wanted})
    return group
