"""Point estimates in a saved file, by their columns in `Fit.compare`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreg.estimates.estimate import Estimate, Mode, PenalizedEstimate
from bayesreg.model import Regression
from bayesreg.penalty import Penalty
from bayesreg.storage.arrays import Record, numbers
from bayesreg.storage.descriptions import value_from_json, value_to_json

if TYPE_CHECKING:
    import xarray as xr

_KINDS: dict[str, type[Estimate]] = {
    "map": Mode,
    "penalized": PenalizedEstimate,
    "cv": PenalizedEstimate,
    "ols": Estimate,
}
_DETAILS = {
    Mode: ("kind", "sigma", "prior", "kkt", "unique", "note", "bound", "_nuisances"),
    PenalizedEstimate: ("converged", "_held_out_loss"),
    Estimate: (),
}


def estimates_to_record(estimates: Mapping[str, Estimate]) -> Record:
    arrays: dict[str, Any] = {}
    for name, each in estimates.items():
        arrays[f"{name}_coef"] = ("coef", each._beta)
        if each._effects is not None:
            arrays[f"{name}_effect"] = ("cluster_place", each._effects)
    return {name: _details(each) for name, each in estimates.items()}, arrays


def estimates_from_record(
    saved: dict[str, Any], arrays: xr.Dataset, regression: Regression
) -> dict[str, Any]:
    return {name: _estimate(name, each, arrays, regression) for name, each in saved.items()}


def _details(estimate: Estimate) -> dict[str, Any]:
    details = {name.lstrip("_"): value_to_json(getattr(estimate, name)) for name in _DETAILS[type(estimate)]}
    if isinstance(estimate, Mode | PenalizedEstimate):
        details["penalties"] = {block: asdict(each) for block, each in estimate._penalties.items()}
    if isinstance(estimate, PenalizedEstimate):
        details["solver"] = estimate._solver
    details |= {"cuts": estimate._cuts.tolist()} if len(estimate._cuts) else {}
    return details | {"label": estimate._label, "centered_intercept": estimate._centered_intercept}


def _estimate(name: str, saved: dict[str, Any], arrays: xr.Dataset, regression: Regression) -> Estimate:
    kind, design = _KINDS[name], regression.design
    details = {field: value_from_json(saved[field.lstrip("_")]) for field in _DETAILS[kind]}
    if kind is not Estimate:
        details["_penalties"] = {block: Penalty(**each) for block, each in saved["penalties"].items()}
    if kind is PenalizedEstimate:
        package, solver = map(str, saved["solver"])
        details |= {"estimator": None, "_saved_solver": (package, solver)}
    effects = (
        numbers(arrays[f"{name}_effect"], (regression.clusters.count,))
        if f"{name}_effect" in arrays
        else None
    )
    beta = numbers(arrays[f"{name}_coef"], (len(design.names),))
    intercept = float(saved["centered_intercept"])
    cuts = np.array(saved.get("cuts", []), float).reshape(sum(map(len, regression.family.coords.values())))
    return kind._in_data_units(regression, beta, intercept, str(saved["label"]), effects, cuts, **details)
