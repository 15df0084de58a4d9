"""Saving a fit as one netCDF file, and loading it. docs/interface.md describes the format."""

from __future__ import annotations

import io
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import bayesreg
from bayesreg._util.checks import positive
from bayesreg._util.files import as_path, require_writable, write_whole
from bayesreg._util.resources import require_memory
from bayesreg.errors import BayesregError
from bayesreg.estimates.estimate import Mode
from bayesreg.estimates.tuning.choice import Choice
from bayesreg.families.user import UserLikelihood
from bayesreg.model import Regression
from bayesreg.priors.base import RULES
from bayesreg.sampling import Sampling
from bayesreg.storage.arrays import numbers
from bayesreg.storage.attributes import from_stored, to_stored
from bayesreg.storage.estimates import estimates_from_record, estimates_to_record
from bayesreg.storage.kept import Kept
from bayesreg.storage.migrations import FORMAT, migrate, migrate_group

if TYPE_CHECKING:
    from xarray import Dataset, DataTree


_FORMAT, _VERSION, _SETTINGS = "bayesreg_format", "bayesreg_version", "bayesreg_settings"
_GROUP = "bayesreg_data"
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RuntimeError, OSError)


class Saved(NamedTuple):
    regression: Regression
    idata: DataTree
    sampling: Sampling
    choice: Choice
    kept: Kept | None  # if the rows were left out
    mode: Mode | None  # of a user's model with its rows, since the file holds no code that could find it


def require_savable(path: Any, regression: Regression, idata: DataTree, sampling: Sampling) -> None:
    require_writable(as_path(path))
    require_memory(idata.nbytes / 8, "Saving this fit", "Remove groups from fit.idata, or free some memory.")
    try:
        _check_posterior(idata["posterior"].to_dataset(), regression, sampling)
    except _DAMAGE as error:
        raise BayesregError(
            f"The posterior in fit.idata has been changed, so a saved fit would not load: {_cause(error)}. "
            "To keep draws that you thinned or edited, use fit.idata.to_netcdf()."
        ) from error


def save(path: Any, saved: Saved) -> Path:
    """Of a fit that has passed `require_savable`."""
    import xarray as xr

    from bayesreg.storage.draws import without_scaled_draws
    from bayesreg.storage.record import to_record

    path, (regression, idata, sampling, choice, kept, mode) = as_path(path), saved
    try:
        settings, arrays = to_record(regression)
        settings |= {"sampling": asdict(sampling), "choice": asdict(choice)}
        if kept:
            settings["kept"], kept_arrays = kept.to_record()
            arrays = arrays.assign(kept_arrays)
        if mode:
            settings["estimates"], mode_arrays = estimates_to_record({"map": mode})
            arrays = arrays.assign(mode_arrays)
        groups = {node.path: _storable(node.to_dataset(inherit=False)) for node in idata.subtree}
        groups["/posterior"] = without_scaled_draws(groups["/posterior"], regression)
        groups[f"/{_GROUP}"] = _storable(arrays)
        groups["/"].attrs |= {
            _FORMAT: FORMAT,
            _VERSION: bayesreg.__version__,
            _SETTINGS: json.dumps(settings),
        }
        # In memory, because HDF5 does not survive a write that fails: it brings the process down.
        # The view that xarray would return can do the same, when it is collected along with its buffer.
        xr.DataTree.from_dict(groups).to_netcdf(content := io.BytesIO(), engine="h5netcdf")
    except _DAMAGE as error:
        raise BayesregError(f"The fit could not be saved, and {path} is as it was: {error}") from error
    write_whole(path, content.getvalue())
    return path


def load(path: Any) -> Saved:
    from bayesreg.storage.draws import with_scaled_draws
    from bayesreg.storage.record import from_record

    path = as_path(path)
    if not os.path.isfile(path):
        raise BayesregError(f"There is no file {path}.")
    tree = _read(path)
    found = tree.attrs.pop(_FORMAT, None)
    if not isinstance(found, int | np.integer) or found < 1:
        raise BayesregError(
            f"{path} was not written by fit.save() (bayesreg fit --save). To open other netCDF files, use "
            "ArviZ or xarray."
        )
    version = tree.attrs.pop(_VERSION, "unknown")
    if found > FORMAT:
        raise BayesregError(
            f"{path} was saved by a newer bayesreg ({version}) in format {found}, and this one reads up to "
            f"format {FORMAT}. Upgrade bayesreg."
        )
    try:
        settings = migrate(json.loads(tree.attrs.pop(_SETTINGS)), int(found))
        for node in tree.subtree:
            node.dataset = migrate_group(_restored(node.to_dataset(inherit=False)), settings, int(found))
        regression = from_record(settings, arrays := tree[_GROUP].to_dataset())
        sampling = Sampling(**settings["sampling"])
        count = sampling.chains * sampling.draws
        kept = (
            Kept.from_record(settings["kept"], arrays, regression, count) if "margins" in settings else None
        )
        mode = estimates_from_record(settings.get("estimates", {}), arrays, regression).get("map")
        choice = _choice(settings["choice"])
        posterior = tree.children["posterior"]
        posterior.dataset = with_scaled_draws(posterior.to_dataset(inherit=False), regression)
        _check_posterior(posterior.to_dataset(), regression, sampling)
    except (ValueError, LookupError, OverflowError) as error:  # as the checks of its contents raise
        raise BayesregError(
            f"{path} is a saved fit, but is damaged or has been changed: {_cause(error)}"
        ) from error
    except _DAMAGE as error:
        raise BayesregError(
            f"{path} could not be restored ({error!r}). Either an installed package does not suit this "
            "bayesreg, which `pip check` may show, or the file is damaged or has been changed."
        ) from error
    return Saved(regression, tree.drop_nodes(_GROUP), sampling, choice, kept, mode)


def _read(path: Path) -> DataTree:
    import xarray as xr

    try:
        return xr.load_datatree(path.resolve(), engine="h5netcdf", phony_dims="sort")
    except PermissionError as error:
        raise BayesregError(f"{path} cannot be read: permission is denied.") from error
    except (*_DAMAGE, ImportError) as error:
        if isinstance(error, OSError) and error.errno:  # from the system, as for a file that is locked
            raise BayesregError(f"{path} cannot be read: {error.strerror}.") from error
        _require_working_libraries(path)
        raise BayesregError(
            f"{path} is truncated or damaged, or is not a saved fit: it cannot be read as netCDF ({error})."
        ) from error


def _require_working_libraries(path: Path) -> None:
    """A file is to blame only if the libraries can read one that they have just written."""
    import xarray as xr

    sound = xr.Dataset({"beta": ("coef", [0.0])}, {"coef": np.array(["a"], dtype=object)})
    try:
        xr.DataTree.from_dict({"posterior": _storable(sound)}).to_netcdf(
            content := io.BytesIO(), engine="h5netcdf"
        )
        xr.load_datatree(io.BytesIO(content.getvalue()), engine="h5netcdf", phony_dims="sort")
    except (*_DAMAGE, ImportError) as error:
        raise BayesregError(
            f"{path} cannot be read, because the installed xarray, h5netcdf and h5py cannot read any netCDF "
            f"file ({error!r}). Run: pip install -U xarray h5netcdf h5py"
        ) from error


def _cause(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _choice(saved: dict[str, Any]) -> Choice:
    if saved["rule"] not in (None, *RULES):
        raise ValueError(f"there is no rule {saved['rule']!r}")
    sigma = None if saved["sigma"] is None else positive("sigma", saved["sigma"])
    return Choice(saved["rule"], sigma, bool(saved["is_default"]), bool(saved["factors_saw_y"]))


def _storable(group: Dataset) -> Dataset:
    """A copy whose numbers carry checksums, and whose attributes are all of types that netCDF has."""
    group = group.drop_encoding()
    group.attrs = to_stored(group.attrs)
    for variable in group.variables.values():
        variable.attrs = to_stored(variable.attrs)
        if variable.dtype.kind in "fi" and variable.ndim and variable.size:
            variable.encoding = {"fletcher32": True}
    return group


def _restored(group: Dataset) -> Dataset:
    group.attrs = from_stored(group.attrs)
    for variable in group.variables.values():
        variable.attrs = from_stored(variable.attrs)
    return group


def _check_posterior(posterior: Dataset, regression: Regression, sampling: Sampling) -> None:
    shape, design = (sampling.chains, sampling.draws), regression.design
    numbers(posterior["beta"], (*shape, len(design.names)))
    if posterior["coef"].to_numpy().tolist() != list(design.names):
        raise ValueError("the posterior's coefficients are not the model's")
    for name in regression.learned:
        numbers(posterior[name], shape)
    if kind := regression.intercepts:
        for name in (kind.name, kind.centered):
            numbers(posterior[name], (*shape, *map(len, regression.family.coords.values())))
    if design.treatment:
        numbers(posterior["beta_scaled"], (*shape, len(design.penalized)))
    if regression.has_point_mass:
        for name in ("included", "inclusion_probability"):
            if posterior[name].shape != (*shape, len(regression.selectable.groups)):
                raise ValueError(f"{name} does not have the model's draws and groups")
    if regression.has_clusters:
        _check_clusters(posterior, regression, shape)
    if isinstance(regression.family, UserLikelihood):  # whose variables may have any names
        if wrong := [name for name in regression.family.variables if posterior[name].shape[:2] != shape]:
            raise ValueError(f"{wrong[0]} does not have the model's draws")
        return
    if fixed := [
        name for name in regression.parameters if name in posterior and name not in regression.learned
    ]:
        raise ValueError(f"{fixed[0]} is fixed, and yet has draws")


def _check_clusters(posterior: Dataset, regression: Regression, shape: tuple[int, int]) -> None:
    coords = regression.coords
    dims = {"cluster_effect": "cluster", "cluster_sd": "clustering"}
    if regression.learned_effect_blocks:
        dims["cluster_scale"] = "clustering"
    elif "cluster_scale" in posterior:
        raise ValueError("cluster_scale is fixed, and yet has draws")
    for name, dim in dims.items():
        numbers(posterior[name], (*shape, len(coords[dim])))
        if posterior[dim].to_numpy().tolist() != coords[dim]:
            raise ValueError(f"the posterior's {dim}s are not the model's")
