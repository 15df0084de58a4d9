"""What is learned from the rows, as settings and arrays, and back. The rows themselves are not here."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy import linalg, sparse

from bayesreg._util.checks import positive, whole
from bayesreg._util.types import Floats
from bayesreg.design.margins import Margins, Traits, rooted_terms
from bayesreg.design.moments import Moments
from bayesreg.design.scaling import Basis, Scaling
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.imputation.joint_normal import JointNormal
from bayesreg.storage.arrays import Record, numbers
from bayesreg.storage.rows import folds_from_record, folds_to_record


def moments_to_record(tables: Sequence[Moments]) -> Record:
    """Those of several completed tables have the dimension `table` first."""
    dims = {"origin": ("column",), "offset": ("column",), "root": ("root_row", "column")}
    if len(tables) == 1:
        return {}, {name: (own, getattr(tables[0], name)) for name, own in dims.items()}
    return {}, {
        name: (("table", *own), [getattr(each, name) for each in tables]) for name, own in dims.items()
    }


def moments_from_record(settings: dict[str, Any], arrays: xr.Dataset, columns: int) -> tuple[Moments, ...]:
    tables = (
        [arrays.isel(table=k) for k in range(arrays.sizes["table"])] if "table" in arrays.dims else [arrays]
    )
    return tuple(
        Moments(
            rows=int(settings["rows"]),
            weight=positive("the total weight", settings["weight"]),
            origin=numbers(each["origin"], (columns,)),
            offset=numbers(each["offset"], (columns,)),
            root=numbers(each["root"], (each.sizes["root_row"], columns)),
        )
        for each in tables
    )


def margins_to_record(margins: Margins) -> Record:
    settings, arrays = folds_to_record(margins.folds)
    settings["margins"] = {"traits": margins.traits._asdict(), "checksum": margins.checksum}
    arrays |= {"mean": ("column", margins.mean), "length": ("column", margins.lengths)}
    if np.any(margins.stacked_mean != margins.mean):
        arrays["stacked_mean"] = ("column", margins.stacked_mean)
    arrays["term_roots"] = ("term_entry", _joined(list(margins.term_roots.values())))
    return settings | {"dates": list(margins.dates), "forwards_by": margins.forwards_by}, arrays


def margins_from_record(settings: dict[str, Any], arrays: xr.Dataset, encoder: Encoder) -> Margins:
    own, rows, shape = settings["margins"], whole("rows", settings["rows"], 1), (len(encoder.names) + 1,)
    widths = {each.start: each.stop - each.start for each in rooted_terms(encoder)}
    roots = _parted(arrays["term_roots"], [(width, width) for width in widths.values()])
    if not all(isinstance(each, int | float | None) for each in (*own["traits"].values(), own["checksum"])):
        raise ValueError("a trait of the rows is not a number")
    return Margins(
        rows=rows,
        weight=positive("the total weight", settings["weight"]),
        mean=numbers(arrays["mean"], shape),
        stacked_mean=numbers(arrays.get("stacked_mean", arrays["mean"]), shape),
        lengths=numbers(arrays["length"], shape),
        term_roots=dict(zip(widths, roots, strict=True)),
        traits=Traits(**own["traits"]),
        checksum=own["checksum"],
        folds=folds_from_record(settings, arrays, rows),
        dates=tuple(map(str, settings["dates"])),
        forwards_by=settings["forwards_by"],
    )


def scaling_to_record(scaling: Scaling | None) -> Record:
    if scaling is None:
        return {}, {}
    groups = [[each.columns.tolist(), each.kept.tolist()] for each in scaling.bases]
    maps = _joined([scaling.combinations, *(each.forward for each in scaling.bases)])
    settings = {"scaling": {"groups": groups, "fitted_treatments": len(scaling.combinations)}}
    return settings, {"scale": ("coef", scaling.scale), "scaling_maps": ("scaling_entry", maps)}


def scaling_from_record(settings: dict[str, Any], arrays: xr.Dataset, width: int) -> Scaling:
    own, every = settings["scaling"], np.arange(width)
    groups = [[every[list(map(operator.index, each))] for each in group] for group in own["groups"]]
    shapes = [(own["fitted_treatments"], width), *((len(kept), len(columns)) for columns, kept in groups)]
    combinations, *maps = _parted(arrays["scaling_maps"], shapes)
    bases = (
        Basis(columns, kept, forward, linalg.pinv(forward, rtol=0.0))
        for (columns, kept), forward in zip(groups, maps, strict=True)
    )
    return Scaling(numbers(arrays["scale"], (width,)), tuple(bases), combinations)


def joint_to_record(joint: JointNormal | None) -> Record:
    if joint is None:
        return {}, {}
    factor = joint.factor.tocoo()
    return {}, {
        "imputation_center": ("coef", joint.center),
        "imputation_sd": ("coef", joint.sd),
        "imputation_factor": ("factor_entry", factor.data),
        "imputation_place": (("axis", "factor_entry"), np.array(factor.coords, np.int64)),
    }


def joint_from_record(arrays: xr.Dataset, width: int) -> JointNormal | None:
    if "imputation_factor" not in arrays:
        return None
    count = arrays.sizes["factor_entry"]
    values, places = numbers(arrays["imputation_factor"], (count,)), arrays["imputation_place"].to_numpy()
    factor = sparse.csr_array((values, tuple(places)), (width, width))
    if not factor.diagonal().all():
        raise ValueError("the model of the missing values is singular")
    return JointNormal(
        numbers(arrays["imputation_center"], (width,)), numbers(arrays["imputation_sd"], (width,)), factor
    )


def _joined(matrices: Sequence[Floats]) -> Floats:
    return np.concatenate([np.zeros(0), *map(np.ravel, matrices)])


def _parted(array: xr.DataArray, shapes: Sequence[tuple[int, int]]) -> list[Floats]:
    ends = np.cumsum([0, *(height * width for height, width in shapes)])
    parts = np.split(numbers(array, (int(ends[-1]),)), ends[1:])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
