"""A regression as plain JSON data and arrays, and back."""

from __future__ import annotations

import operator
from collections import ChainMap
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg._util.checks import positive, whole
from bayesreg._util.types import Floats, Indices
from bayesreg.design.by_column import penalty_factors
from bayesreg.design.design import Design, column_sums
from bayesreg.design.moments import Moments
from bayesreg.encoding.columns.cells import Cells
from bayesreg.encoding.dataset import Dataset, Encoder, Usage, or_one
from bayesreg.encoding.roles import Roles, are_usable
from bayesreg.families import FAMILIES, Family
from bayesreg.families.user import UserLikelihood
from bayesreg.model import BlockPrior, Regression
from bayesreg.model.block import arranged
from bayesreg.model.effect_block import EffectBlock, effect_blocks
from bayesreg.priors import PRIORS
from bayesreg.priors.hyperpriors import Hyperprior
from bayesreg.storage.descriptions import (
    description_from_dict,
    description_to_dict,
    value_from_json,
    value_to_json,
)
from bayesreg.storage.encoding import encoder_from_dict, encoder_to_dict, usage_from_dict, usage_to_dict

_FAMILIES = ChainMap[str, type[Family]]({UserLikelihood.label: UserLikelihood}, FAMILIES)
_WEIGHTS = ("precisions", "frequencies")


def to_record(regression: Regression) -> tuple[dict[str, Any], xr.Dataset]:
    design = regression.design
    settings = {
        "blocks": [_block_to_dict(each) for each in regression.description],
        "sigma": value_to_json(regression.sigma),
        "family": description_to_dict(regression.family, _FAMILIES),
        "treatment": list(design.treatment),
        "standardize": design.standardize,
        "intercept": bool(design.intercept),
        "rows": int(design.n),
        "weight": float(design.total_weight),
        "encoder": encoder_to_dict(design.encoder),
        "usage": usage_to_dict(design.usage),
    }
    arrays: dict[str, Any] = {"penalty_factor": ("coef", design.factors)}
    if (data := design.data) is None:
        moments = design.moments
        arrays |= {"origin": ("column", moments.origin), "offset": ("column", moments.offset)}
        arrays["root"] = (("root_row", "column"), moments.root)
    else:
        settings["additive"] = data.is_additive  # which a user's own likelihood does not say
        index = data.index.to_flat_index()
        whole = isinstance(index.dtype, np.dtype) and index.dtype.kind in "iu"
        arrays["label"] = (
            "obs",
            index.to_numpy() if whole else np.array(list(map(str, index)), dtype=object),
        )
        arrays |= {"X": (("obs", "coef"), data.X), "y": ("obs", data.y)}
        arrays |= {name: ("obs", each) for name in _WEIGHTS if (each := getattr(data, name)) is not None}
        if data.offset is not None:
            arrays["row_offset"] = ("obs", data.offset)
        if data.clusters is not None:
            arrays["clusters"] = (("obs", "clustering"), data.clusters)
        settings |= {"dates": list(data.dates), "forwards_by": data.forwards_by}
        if data.dates:
            arrays["date_rank"] = (("date", "obs"), np.array(list(data.dates.values())))
        if data.kept is not None:
            arrays["kept"] = ("table_row", data.kept.astype(np.int8))
        if isinstance(data.folds, np.ndarray):
            arrays["folds"] = (("obs", "fold"), data.folds)
        elif data.folds is not None:
            settings["folds"] = data.folds
        if data.unfilled is not None:
            arrays["unfilled"] = (("obs", "source"), _cells_to_numbers(data.unfilled, design.encoder))
    return settings, xr.Dataset(arrays)


def from_record(settings: dict[str, Any], arrays: xr.Dataset) -> Regression:
    """Raises one of Python's ordinary errors if the parts are missing or do not fit together."""
    family = description_from_dict(settings["family"], _FAMILIES)
    if family != family.with_defaults():
        raise ValueError("a parameter of the family is neither a number nor a hyperprior")
    design = _design(settings, arrays, family)
    sigma = value_from_json(settings["sigma"])
    if not isinstance(sigma, Hyperprior):
        sigma = positive("sigma", sigma)
    priors = [_block_from_dict(each) for each in settings["blocks"] if "prior" in each]
    scales = [value_from_json(each["scale"]) for each in settings["blocks"] if "prior" not in each]
    effects = _effect_blocks(scales, design, family)
    regression = Regression(arranged(design, priors), (*priors, *effects), sigma, family)
    for block in regression.blocks:
        if isinstance(block.prior.strength, str) or (len(block.columns) and block.prior.strength is None):
            raise ValueError(f"the prior's {block.strength_name} is neither a number nor a hyperprior")
    return regression


def _block_to_dict(block: BlockPrior | EffectBlock) -> dict[str, Any]:
    if isinstance(block, EffectBlock):
        return {"scale": value_to_json(block.scale)}
    return block._asdict() | {"prior": description_to_dict(block.prior, PRIORS)}


def _block_from_dict(saved: dict[str, Any]) -> BlockPrior:
    columns = None if saved["columns"] is None else tuple(map(operator.index, saved["columns"]))
    prior = description_from_dict(saved["prior"], PRIORS)
    return BlockPrior(prior, str(saved["name"]), columns, bool(saved["is_scaled"]))


def _effect_blocks(scales: list[Any], design: Design, family: Family) -> tuple[EffectBlock, ...]:
    names = [each.name for each in design.encoder.clusterings]
    if len(scales) != len(names) or None in scales:
        raise ValueError("there is not one scale for each clustering")
    return effect_blocks(dict(zip(names, scales, strict=True)) or None, design, family)


def _design(settings: dict[str, Any], arrays: xr.Dataset, family: Family) -> Design:
    encoder, usage = encoder_from_dict(settings["encoder"]), usage_from_dict(settings["usage"])
    data = _dataset(settings, arrays, encoder, usage, family) if "X" in arrays else None
    if data is None and not (family.is_least_squares and encoder.classes is None):
        raise ValueError("the family needs the rows, which are missing")
    if data is None and (encoder.clusterings or encoder.has_offset):
        raise ValueError("clusters and offsets need the rows, which are missing")
    factors = penalty_factors(arrays["penalty_factor"].to_numpy(), encoder)
    treatment = tuple(map(operator.index, settings["treatment"]))
    if not np.isin(treatment, np.flatnonzero(factors == 0)).all():
        raise ValueError("the treatment is not among the unpenalised columns")
    return Design(
        # Scaling comes from the rows where there are any, as it did in the fit, so that every digit agrees.
        statistics=_moments(settings, arrays, len(encoder.names) + 1) if data is None else column_sums(data),
        encoder=encoder,
        usage=usage,
        data=data,
        standardize=settings["standardize"],
        intercept=settings["intercept"],
        factors=factors,
        treatment=treatment,
    )


def _moments(settings: dict[str, Any], arrays: xr.Dataset, columns: int) -> Moments:
    return Moments(
        rows=int(settings["rows"]),
        weight=positive("the total weight", settings["weight"]),
        origin=numbers(arrays["origin"], (columns,)),
        offset=numbers(arrays["offset"], (columns,)),
        root=numbers(arrays["root"], (arrays.sizes["root_row"], columns)),
    )


def _dataset(
    settings: dict[str, Any], arrays: xr.Dataset, encoder: Encoder, usage: Usage, family: Family
) -> Dataset:
    n = int(settings["rows"])
    X, y = numbers(arrays["X"], (n, len(encoder.names)), np.int8), numbers(arrays["y"], (n,))
    weights = {name: numbers(arrays[name], (n,)) for name in _WEIGHTS if name in arrays}
    if any(np.any(each <= 0) for each in weights.values()):
        raise ValueError("a weight is not positive")
    index = pd.Index(arrays["label"].to_numpy())
    unfilled = _cells_from_numbers(arrays["unfilled"], encoder, index) if "unfilled" in arrays else None
    if ("row_offset" in arrays, "clusters" in arrays) != (encoder.has_offset, bool(encoder.clusterings)):
        raise ValueError("the rows' offset or clusters are not the model's")
    offset = numbers(arrays["row_offset"], (n,)) if encoder.has_offset else None
    clusters = _clusters(arrays["clusters"].to_numpy(), n, encoder) if encoder.clusterings else None
    if family.is_built_in:
        _check_response(y, weights.get("precisions"), index, encoder, family)
    is_additive = family.is_additive if family.is_built_in else bool(settings["additive"])
    folds, kept = _folds(settings, arrays, n), arrays["kept"].to_numpy() != 0 if "kept" in arrays else None
    if kept is not None and (kept.shape != (usage.rows_given,) or kept.sum() != n):
        raise ValueError("the rows that were kept are not those of the account")
    return Dataset(
        X=X,
        y=y,
        index=index,
        encoder=encoder,
        usage=usage,
        precisions=weights.get("precisions"),
        frequencies=weights.get("frequencies"),
        unfilled=unfilled,
        offset=offset,
        clusters=clusters,
        is_additive=is_additive,
        folds=folds,
        kept=kept,
        dates=_dates(settings, arrays, n),
        forwards_by=settings["forwards_by"],
    )


def _check_response(
    y: Floats, precisions: Floats | None, index: pd.Index, encoder: Encoder, family: Family
) -> None:
    """It must be what the family would read again."""
    response = family.response
    if response.reads_labels != (encoder.classes is not None):
        raise ValueError("the family does not suit the response")
    observed = response.observed(y, or_one(precisions)).astype(float)
    if not np.array_equal(response.coded(observed, precisions, encoder.response, index), y):
        raise ValueError(f"the response is not a {response.noun}")


def _folds(settings: dict[str, Any], arrays: xr.Dataset, n: int) -> int | Roles | None:
    if "folds" not in arrays:
        return whole("folds", settings["folds"], 2) if "folds" in settings else None
    roles = arrays["folds"].to_numpy()
    fits = roles.dtype == np.int8 and roles.ndim == 2 and len(roles) == n and roles.size
    if not (fits and are_usable(roles).all()):
        raise ValueError("a fold has no rows to train on, or none to hold out")
    return roles


def _dates(settings: dict[str, Any], arrays: xr.Dataset, n: int) -> dict[str, Indices]:
    names = list(map(str, settings["dates"]))
    ranks = arrays["date_rank"].to_numpy() if names else np.zeros((0, n), np.intp)
    fits = (
        ranks.shape == (len(names), n)
        and ranks.dtype.kind == "i"
        and settings["forwards_by"] in (None, *names)
    )
    if not (fits and np.all((ranks >= -1) & (ranks < settings["usage"]["rows_given"]))):
        raise ValueError("the dates are not those of the rows")
    return dict(zip(names, ranks.astype(np.intp), strict=True))


def _clusters(positions: np.ndarray, n: int, encoder: Encoder) -> Indices:
    counts = [len(each.levels) for each in encoder.clusterings]
    fits = positions.shape == (n, len(counts)) and positions.dtype.kind == "i"
    if not (fits and np.all((positions >= 0) & (positions < counts))):
        raise ValueError("a row's cluster is not among the levels")
    return positions.astype(np.intp)


def numbers(array: xr.DataArray, shape: tuple[int, ...], *other_types: type) -> Floats:
    values = array.to_numpy()
    if (
        values.shape != shape
        or values.dtype not in (np.float64, *other_types)
        or not np.isfinite(values).all()
    ):
        raise ValueError(f"{array.name} should hold finite numbers in the shape {shape}")
    return values


def _levels(encoder: Encoder) -> dict[str, tuple[str, ...]]:
    return {category.column: category.levels for category in encoder.categories.values()}


def _cells_to_numbers(cells: Cells, encoder: Encoder) -> Floats:
    """The numeric columns, with NaN for a gap; then each category's position in its levels, or −1."""
    columns = cells.by_name()
    codes = (cells.labels[name].set_categories(levels).codes for name, levels in _levels(encoder).items())
    return np.column_stack([*(columns[name] for name in encoder.numeric_columns), *codes])


def _cells_from_numbers(array: xr.DataArray, encoder: Encoder, index: pd.Index) -> Cells:
    values, levels, count = array.to_numpy(), _levels(encoder), len(encoder.numeric_columns)
    if encoder.fills is None:
        raise ValueError("there are missing values, and nothing to fill them with")
    numbers(array.fillna(0.0), (len(index), count + len(levels)))
    labels = {
        name: pd.Categorical.from_codes(codes.astype(int), pd.Index(levels[name], dtype=object))
        for name, codes in zip(levels, np.nan_to_num(values[:, count:].T, nan=-1), strict=True)
    }
    return Cells(index, encoder.numeric_columns, values[:, :count], labels)
