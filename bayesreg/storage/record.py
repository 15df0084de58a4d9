"""A regression as plain JSON data and arrays, and back."""

from __future__ import annotations

import operator
from collections import ChainMap
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayesreg._util.checks import positive
from bayesreg.design.by_column import penalty_factors
from bayesreg.design.design import Design
from bayesreg.design.margins import Margins
from bayesreg.design.moments import ColumnSums, Moments
from bayesreg.design.tables import RowTables, SummedTables, column_sums
from bayesreg.encoding.dataset import Dataset, Encoder, Usage
from bayesreg.families import FAMILIES, Family
from bayesreg.families.user import UserLikelihood
from bayesreg.model import BlockPrior, Regression
from bayesreg.model.block import arranged
from bayesreg.model.effect_block import EffectBlock, effect_blocks
from bayesreg.priors import BLOCK_PRIORS
from bayesreg.priors.hyperpriors import Hyperprior
from bayesreg.storage import sums
from bayesreg.storage.descriptions import (
    description_from_dict,
    description_to_dict,
    value_from_json,
    value_to_json,
)
from bayesreg.storage.encoding import encoder_from_dict, encoder_to_dict, usage_from_dict, usage_to_dict
from bayesreg.storage.rows import rows_from_record, rows_to_record

_FAMILIES = ChainMap[str, type[Family]]({UserLikelihood.label: UserLikelihood}, FAMILIES)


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
    arrays |= {} if design.signs is None else {"signs": ("coef", design.signs)}
    is_estimated = design.is_sparse and design.treatment  # its fitted values, by a method that may change
    scaling = design.scaling if is_estimated else design.given_scaling
    records = [sums.scaling_to_record(scaling), sums.joint_to_record(design.encoder.joint)]
    if design.data is not None:
        records.append(rows_to_record(design.data))
    elif isinstance(design.statistics, Margins):
        records.append(sums.margins_to_record(design.statistics))
    else:
        tables = design.tables
        records.append(
            sums.moments_to_record(tables.moments if isinstance(tables, SummedTables) else (design.moments,))
        )
    for more_settings, more_arrays in records:
        settings, arrays = settings | more_settings, arrays | more_arrays
    return settings, xr.Dataset(arrays)


def from_record(settings: dict[str, Any], arrays: xr.Dataset) -> Regression:
    """Raises one of Python's ordinary errors if the parts are missing or do not fit together."""
    family = description_from_dict(settings["family"], _FAMILIES)
    design = _design(settings, arrays, family)
    sigma = value_from_json(settings["sigma"])
    if not isinstance(sigma, Hyperprior):
        sigma = positive("sigma", sigma)
    priors = [_block_from_dict(each) for each in settings["blocks"] if "prior" in each]
    scales = [value_from_json(each["scale"]) for each in settings["blocks"] if "prior" not in each]
    effects = _effect_blocks(scales, design, family)
    design = arranged(design, priors)
    if "scaling" in settings or "margins" in settings:
        design = replace(design, given_scaling=sums.scaling_from_record(settings, arrays, len(design.names)))
    regression = Regression(design, (*priors, *effects), sigma, family)
    for block in regression.blocks:
        if isinstance(block.prior.strength, str) or (len(block.columns) and block.prior.strength is None):
            raise ValueError(f"the prior's {block.strength_name} is neither a number nor a hyperprior")
    return regression


def _block_to_dict(block: BlockPrior | EffectBlock) -> dict[str, Any]:
    if isinstance(block, EffectBlock):
        return {"scale": value_to_json(block.scale)}
    return block._asdict() | {"prior": description_to_dict(block.prior, BLOCK_PRIORS)}


def _block_from_dict(saved: dict[str, Any]) -> BlockPrior:
    columns = None if saved["columns"] is None else tuple(map(operator.index, saved["columns"]))
    prior = description_from_dict(saved["prior"], BLOCK_PRIORS)
    return BlockPrior(
        prior, str(saved["name"]), columns, bool(saved["is_scaled"]), value_from_json(saved.get("key", ""))
    )


def _effect_blocks(scales: list[Any], design: Design, family: Family) -> tuple[EffectBlock, ...]:
    names = [each.name for each in design.encoder.clusterings]
    if len(scales) != len(names) or None in scales:
        raise ValueError("there is not one scale for each clustering")
    return effect_blocks(dict(zip(names, scales, strict=True)) or None, design, family)


def _design(settings: dict[str, Any], arrays: xr.Dataset, family: Family) -> Design:
    encoder, usage = encoder_from_dict(settings["encoder"]), usage_from_dict(settings["usage"])
    if family != family.with_defaults(encoder):
        raise ValueError("a parameter of the family is neither a number nor a hyperprior")
    encoder = replace(encoder, joint=sums.joint_from_record(arrays, len(encoder.names)))
    factors = penalty_factors(arrays["penalty_factor"].to_numpy(), encoder)
    treatment = tuple(map(operator.index, settings["treatment"]))
    if not np.isin(treatment, np.flatnonzero(factors == 0)).all():
        raise ValueError("the treatment is not among the unpenalised columns")
    data, statistics, tables = _contents(settings, arrays, encoder, usage, family)
    return Design(
        statistics=statistics,
        encoder=encoder,
        usage=usage,
        data=data,
        standardize=settings["standardize"],
        intercept=settings["intercept"],
        factors=factors,
        treatment=treatment,
        signs=np.sign(arrays["signs"].to_numpy()).reshape(len(factors)) if "signs" in arrays else None,
        tables=tables,
    )


def _contents(
    settings: dict[str, Any], arrays: xr.Dataset, encoder: Encoder, usage: Usage, family: Family
) -> tuple[Dataset | None, ColumnSums | Moments | Margins, RowTables | SummedTables | None]:
    if "margins" in settings:
        return None, sums.margins_from_record(settings, arrays, encoder), None
    if "y" in arrays:
        # Scaling comes from the rows, as it did in the fit, so that every digit agrees.
        data = rows_from_record(settings, arrays, encoder, usage, family)
        return data, column_sums(data), RowTables(data) or None
    if not family.is_least_squares or encoder.classes or encoder.clusterings or encoder.has_offset:
        raise ValueError("the model needs the rows, which are missing")
    each = sums.moments_from_record(settings, arrays, len(encoder.names) + 1)
    tables = SummedTables(each) if each[1:] else None
    return None, tables.stacked.statistics if tables else each[0], tables
