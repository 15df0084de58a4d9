"""The regression as a PyMC model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesreg.design.scaling import Scaling
from bayesreg.design.sparse_columns import SparseColumns
from bayesreg.encoding.dataset import or_one
from bayesreg.errors import BayesregError
from bayesreg.model.block import Block
from bayesreg.model.regression import Regression
from bayesreg.model.units import (
    Start,
    cluster_errors,
    has_unit_free_raw_coefficients,
    parameter_starts,
    standardize,
    value_transforms,
)
from bayesreg.priors.centering import Centering
from bayesreg.priors.hyperpriors import variable
from bayesreg.priors.improper import Flat

_BUILT = "_bayesreg_built"


class Built(NamedTuple):
    """What bayesreg put in a model, before the user added anything."""

    regression: Regression
    names: frozenset[str]
    has_likelihood: bool
    data: dict[str, Any]  # the values that each `pm.Data` was given


def build(
    regression: Regression, *, form: str = "marginal", for_nuts: bool = False, likelihood: bool = True
) -> pm.Model:
    """A new model.

    `for_nuts` partly centres any cluster effects, and lets sufficient statistics stand for the observed `y`
    where they can. They also do when there are no rows. No one model is a mixture over imputations, so each
    missing value has its mean given the other predictors.
    """
    if form not in ("marginal", "hierarchical"):
        raise BayesregError(f'form must be "marginal" or "hierarchical", not {form!r}.')
    design = regression.design.at_means()
    regression = replace(regression, design=design if likelihood else design.densified("likelihood=False"))
    design, dims, data = regression.design, regression.dims, {}
    form = "partly centered" if form == "marginal" and not likelihood else form
    start = Start.of(regression, has_likelihood=likelihood)
    starts = parameter_starts(regression, start)
    with pm.Model(coords=regression.coords, model=None) as model:
        values = {
            name: variable(name, value, starts.get(name)) for name, value in regression.parameters.items()
        }
        sigma = values["sigma"]
        if len(regression.blocks) == 1:
            penalized = _coefficients(regression.only_block, values, form, dims)
        else:
            parts = [_coefficients(block, values, form, block.dims) for block in regression.blocks]
            penalized = pm.Deterministic("beta_scaled", pt.concatenate(parts), dims=dims)

        if regression.signs.any():  # a transform keeps them, and PyMC's forward draws warn of a potential
            pm.Potential("signs", pt.as_tensor(-_log_prior_share(regression)))

        scaled = penalized
        if dims != "coef":
            scaled = pt.zeros(design.width)[design.penalized].set(penalized)
        if len(design.unpenalized):
            scaled = scaled[design.unpenalized].set(Flat("beta_unpenalized", dims="unpenalized_coef"))
        beta = pm.Deterministic("beta", _in_data_units(design.scaling, scaled), dims="coef")

        centered: Any = 0.0
        if kind := regression.intercepts:
            if regression.has_intercept:
                centered = values[kind.centered] = Flat(kind.centered, start.intercept)
            else:
                values[kind.centered] = regression.row_likelihood.intercept_variable(kind.centered)
            at_zero = kind.moved(values[kind.centered], -pt.dot(beta, design.center))
            pm.Deterministic(kind.name, at_zero, dims=kind.dim)

        effects = _effects(regression, sigma, for_nuts or not likelihood) if regression.has_clusters else None
        if not likelihood:
            data = _linear_predictor(regression, beta, centered, effects)
        elif design.data is None or (for_nuts and regression.is_least_squares and not design.is_sparse):
            Z, y = _as_data(regression, for_nuts, Z=design.root[0], root_y=design.root[1])
            rss = pt.sum((y - pt.dot(Z, scaled)) ** 2)
            rss += np.float64(design.total_weight) * (centered - np.float64(design.y_center)) ** 2
            pm.Potential("likelihood", -design.n * pt.log(np.sqrt(2 * np.pi) * sigma) - rss / (2 * sigma**2))
        else:
            Z, *offset = _as_data(regression, for_nuts, **_row_data(regression))
            linear = sum(offset, centered + _product(Z, scaled))
            if effects is not None:
                linear += (effects[regression.clusters.places] * _multipliers(regression, for_nuts)).sum(0)
            model.add_coord("obs", np.arange(design.n))
            regression.row_likelihood.observe(linear, values)
    standardize(model, regression, value_transforms(regression, start))
    setattr(model, _BUILT, Built(regression, frozenset(model.named_vars), likelihood, data))
    return model


def _product(Z: Any, scaled: Any) -> Any:
    if not isinstance(columns := getattr(Z, "T", None), SparseColumns):
        return pt.dot(Z, scaled)
    entries = columns.values.tocoo()
    sums = pt.zeros(columns.shape[1])[entries.col].inc(entries.data * scaled[entries.row])
    return sums - pt.dot(scaled, columns.shifts)


def _log_prior_share(regression: Regression) -> np.float64:
    """Of the priors' mass, that which has the signs."""
    from scipy.special import log_ndtr

    total = np.float64(0.0)
    for block in regression.blocks:
        signs = regression.signs[block.span]
        inside = signs * (block.prior.location - regression.bounds[block.span])
        total += log_ndtr(inside[signs != 0] / (block.prior.strength if inside.any() else 1.0)).sum()
    return total


def table_data(regression: Regression) -> dict[str, Any]:
    """What differs between completed tables, by its name in a model that was built `for_nuts`."""
    design = regression.design
    if regression.is_least_squares:
        return {"Z": design.root[0], "root_y": design.root[1]}
    clusters = (
        {"multipliers": regression.clusters.multipliers} if regression.design.encoder.has_slopes else {}
    )
    return _row_data(regression) | clusters


def _row_data(regression: Regression) -> dict[str, Any]:
    data = regression.design.dataset
    return {"Z": regression.design.scaled(data.X)} | ({} if data.offset is None else {"offset": data.offset})


def _multipliers(regression: Regression, for_nuts: bool) -> Any:
    if not regression.design.encoder.has_slopes:
        return 1.0
    return _as_data(regression, for_nuts, multipliers=regression.clusters.multipliers)[0]


def _as_data(regression: Regression, for_nuts: bool, **arrays: Any) -> list[Any]:
    """NUTS compiles one model for all the completed tables. Elsewhere, constants make faster code."""
    is_table = for_nuts and regression.design.usage.imputations > 1
    return [pm.Data(name, values) if is_table else values for name, values in arrays.items()]


def built_part(model: Any) -> Built:
    if not isinstance(model, pm.Model):
        raise BayesregError(f"Give the draws and then the PyMC model, not {type(model).__name__}.")
    if not hasattr(model, _BUILT):
        raise BayesregError(
            "This model did not come from br.build_model, so its columns and prior are unknown. Extend that "
            "very model, in a `with` block: a copy, such as pm.do makes, will not do."
        )
    return getattr(model, _BUILT)


def _effects(regression: Regression, sigma: Any, is_partly_centered: bool) -> Any:
    blocks = regression.effect_blocks
    scales = pt.stack([variable(block.variable, block.scale) for block in blocks])
    if regression.learned_effect_blocks:
        pm.Deterministic("cluster_scale", scales, dims="clustering")
    sds = pm.Deterministic("cluster_sd", sigma * scales, dims="clustering")
    sd = sds[regression.clusters.by_effect(np.arange(len(blocks)))]
    if not is_partly_centered:
        return pm.Normal("cluster_effect", 0.0, sd, dims="cluster")
    multiplier = Centering(sigma * cluster_errors(regression)).multiplier(sd)
    raw = pm.Normal("raw_cluster_effect", 0.0, sd / multiplier, dims="cluster")
    return pm.Deterministic("cluster_effect", multiplier * raw, dims="cluster")


def _linear_predictor(regression: Regression, beta: Any, centered: Any, effects: Any) -> dict[str, Any]:
    """Add `mu` and the data, which are returned."""
    design, rows = regression.design, regression.design.rows("likelihood=False")
    pm.modelcontext(None).add_coord("obs", np.arange(design.n))
    y = regression.family.response.observed(rows.y, or_one(rows.precisions))
    data: dict[str, Any] = {"X": rows.X, "y_data": y}
    X = pm.Data("X", rows.X.astype(float), dims=("obs", "coef"))
    pm.Data("y_data", y, dims="obs")
    for name in ["sigma"] * regression.family.has_sigma + list(regression.family.parameters):
        if isinstance(fixed := regression.parameters[name], float):
            data[name] = np.float64(fixed)
            pm.Data(name, data[name])
    mu = pt.dot(X, beta) + (centered - pt.dot(beta, design.center))
    if rows.offset is not None:
        data["offset"] = rows.offset
        mu += pm.Data("offset", rows.offset, dims="obs")
    if effects is not None:
        data["cluster_index"] = regression.clusters.places.T
        own = effects[pm.Data("cluster_index", data["cluster_index"], dims=("obs", "clustering"))]
        if regression.design.encoder.has_slopes:
            own *= pt.where(design.encoder.slope_columns >= 0, X[:, design.encoder.slope_columns], 1.0)
        mu += own.sum(axis=1)
    pm.Deterministic("mu", mu, dims="obs")
    return data


def _in_data_units(scaling: Scaling, scaled: Any) -> Any:
    width = len(scaling.scale)
    if not (scaling.bases or len(scaling.combinations)):
        return scaled / scaling.scale
    rows, columns, values = scaling.entries()
    beta = pt.zeros(width)[rows].inc(values * scaled[columns])
    return beta + pt.dot(scaled[width:], scaling.combinations) if len(scaling.combinations) else beta


def _coefficients(block: Block, values: dict[str, Any], form: str, dims: str) -> Any:
    prior, shape = block.unit_prior, block.shape_in(values)
    if form == "hierarchical":
        strength = values[block.strength_name]
        return prior.hierarchy(block.prefix, values["sigma"], strength, block.factors, shape, dims)
    if form == "marginal":
        return prior.variable(block.prefix, block.spread(values), block.factors, shape, dims)
    design = block.design
    lengths = block.groups.magnitudes(design.z_sd[block.columns]) * np.sqrt(design.total_weight)
    errors = values["sigma"] * np.sqrt(block.family.unit_noise_variance) / lengths
    centering = Centering(errors, errors if has_unit_free_raw_coefficients(design) else 1.0)
    return prior.partly_centered(block.prefix, block.spread(values), block.factors, shape, dims, centering)
