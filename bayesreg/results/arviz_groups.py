"""The optional groups of the ArviZ DataTree."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreg._util.checks import positive, whole
from bayesreg._util.resources import require_memory
from bayesreg._util.text import number
from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import Dataset as Rows
from bayesreg.encoding.dataset import or_one
from bayesreg.errors import BayesregError, ComputationError
from bayesreg.families.ordinal import CUTS
from bayesreg.model import Regression
from bayesreg.model.block import Block
from bayesreg.model.location import draw_with_signs
from bayesreg.priors import hyperpriors
from bayesreg.priors.hyperpriors import Hyperprior, Jeffreys
from bayesreg.priors.informative import Informative
from bayesreg.results.posterior import Posterior, linear_predictor
from bayesreg.results.prediction.new_rows import PredictionRows, predict_draws

if TYPE_CHECKING:
    from xarray import Dataset


def log_likelihood(posterior: Posterior, data: Rows) -> Dataset:
    n = len(data.y)
    require_memory(
        1.0 * n * posterior.count,
        f"The log-likelihood of {n:,} rows under {posterior.count:,} draws",
        "fit.loo() takes a few rows at a time, and does not need it.",
    )
    values, start = np.empty((posterior.count, n)), 0
    for chunk in posterior.likelihood.map_log_likelihood(np.transpose, data):
        values[:, start : start + chunk.shape[1]] = chunk
        start += chunk.shape[1]
    return _of_rows(values.reshape(*posterior.shape, n))


def log_hyperpriors(posterior: Posterior) -> dict[str, Floats]:
    """The log density of each learned parameter, and of each informative prior, by chain and draw."""
    densities = {
        name: hyperpriors.log_pdf(each, posterior.chains[name])
        for name, each in posterior.parameters.items()
        if isinstance(each, Hyperprior)
    }
    for block in posterior.regression.blocks:
        if isinstance(block.prior, Informative):
            each = block.prior.log_density(posterior.chains["beta"][..., block.columns])
            densities[f"{block.prefix}beta_scaled"] = each @ block.factors
    return densities


def log_prior(posterior: Posterior, densities: dict[str, Floats]) -> Dataset:
    """These densities of scalars, and those of the clusterings' learned scales."""
    import xarray as xr

    group = xr.Dataset({name: (("chain", "draw"), each) for name, each in densities.items()})
    if posterior.regression.learned_effect_blocks:
        # A fixed scale keeps its place, since a group's dimensions are aligned with the posterior's.
        scales = posterior.chains["cluster_scale"]
        values, names = np.zeros(scales.shape), posterior.regression.coords["clustering"]
        for _, k, scale in posterior.regression.effect_blocks:
            if isinstance(scale, Hyperprior):
                values[..., k] = hyperpriors.log_pdf(scale, scales[..., k])
        group["cluster_scale"] = (("chain", "draw", "clustering"), values)
        group = group.assign_coords(clustering=np.array(names, dtype=object))
    if not group.data_vars:
        raise ComputationError(
            "Every parameter of this prior is fixed, so there is no hyperprior to scale. To see what its "
            "strength does, use br.plots.sensitivity or br.path."
        )
    return group


def posterior_predictive(posterior: Posterior, rng: np.random.Generator) -> Dataset:
    rows = PredictionRows.of_dataset(posterior, posterior.design.rows("The posterior predictive group"))
    return of_responses(posterior, predict_draws(rows, "observation", rng).to_numpy())


def prior_size(posterior: Posterior, rows: int, count: int) -> float:
    """The floats that so many prior predictive draws take, as they are worked out."""
    design = posterior.design
    return count * (4.0 * rows + 3.0 * len(design.names) + 2.0 * posterior.regression.clusters.count)


def prior_predictive(
    posterior: Posterior, sigma: Any, count: int, rng: np.random.Generator
) -> tuple[Dataset, Dataset]:
    """The groups `prior` and `prior_predictive`, each with one chain."""
    import xarray as xr

    regression, design = posterior.regression, posterior.design
    data, count = design.rows("The prior predictive group"), whole("draws", count, 1)
    require_memory(
        prior_size(posterior, len(data.y), count), f"{count:,} prior predictive draws", "Ask for fewer."
    )
    parameters = regression.parameters | {"sigma": noise_prior(posterior, sigma)}
    values = {name: hyperpriors.draw(each, rng, count) for name, each in parameters.items()}
    penalized = np.hstack(
        [_coefficient_draws(block, regression.signs[block.span], values, rng) for block in regression.blocks]
    )
    centered = float(posterior.centered_intercept.mean())
    flat = posterior["beta_unpenalized"].mean(axis=0) if len(design.unpenalized) else np.zeros(0)
    scaled = design.assemble(penalized, flat)
    beta, intercept = design.to_data_units(scaled, centered)
    linear = linear_predictor(design, data.X, beta, centered).T
    if data.offset is not None:
        linear += data.offset
    of_clusters = _cluster_draws(regression, values["sigma"], rng)
    if of_clusters:
        linear += regression.clusters.of_rows(of_clusters["cluster_effect"][1].T).T
    if not np.isfinite(linear).all():
        raise ComputationError(
            "The prior is so vague that its draws overflow. Give sigma, or the prior, less spread."
        )
    family = posterior.family.holding({name: values[name][:, None] for name in posterior.family.parameters})
    if posterior.cuts.size:
        family = family.holding({CUTS.centered: posterior[CUTS.centered].mean(axis=0)})
    precisions = or_one(data.precisions)
    y = family.response.observed(family.draw(rng, linear, values["sigma"][:, None], precisions), precisions)

    variables = {
        "beta": (("chain", "draw", "coef"), beta[None]),
        "beta_scaled": (("chain", "draw", regression.dims), penalized[None]),
    }
    variables |= {name: (("chain", "draw", dim), each[None]) for name, (dim, each) in of_clusters.items()}
    scalars = {"intercept": intercept} if regression.has_intercept else {}
    scalars |= {name: values[name] for name, each in parameters.items() if isinstance(each, Hyperprior)}
    coords = {"chain": [0], "draw": np.arange(count)}
    labels = regression.coords
    coords |= {dims[2]: np.array(labels[dims[2]], dtype=object) for dims, _ in variables.values()}
    group = xr.Dataset(
        variables | {name: (("chain", "draw"), each[None]) for name, each in scalars.items()}, coords
    )
    note = prior_note(posterior, parameters["sigma"])
    return group.assign_attrs(note=note), of_responses(posterior, y[None]).assign_attrs(note=note)


def _coefficient_draws(
    block: Block, signs: Floats, values: dict[str, Floats], rng: np.random.Generator
) -> Floats:
    """The block's scaled coefficients, with a row for each draw of the parameters in `values`."""
    spread = block.spread(values)
    shape = np.full(len(spread), block.shape_in(values))
    if block.prior.location:
        return draw_with_signs(
            block.prior.location, block.prior.strength, signs, (len(spread), len(signs)), rng
        )
    b = spread[:, None] * block.unit_prior.unit_draw(rng, block.factors, shape)
    return np.where(signs, signs * np.abs(b), b)


def _cluster_draws(
    regression: Regression, sigma: Floats, rng: np.random.Generator
) -> dict[str, tuple[str, Floats]]:
    """Each of the clusters' variables by name, as its dimension and a row for each draw of σ."""
    if not regression.has_clusters:
        return {}
    scales = np.column_stack(
        [hyperpriors.draw(each.scale, rng, len(sigma)) for each in regression.effect_blocks]
    )
    sds = sigma[:, None] * scales
    effects = regression.clusters.by_effect(sds)
    effects *= rng.standard_normal(effects.shape)
    variables = {"cluster_sd": ("clustering", sds), "cluster_effect": ("cluster", effects)}
    if regression.learned_effect_blocks:
        variables["cluster_scale"] = ("clustering", scales)
    return variables


def noise_prior(posterior: Posterior, given: Any) -> hyperpriors.Parameter:
    if given is not None and not posterior.family.has_sigma:
        raise BayesregError(f"{type(posterior.family).__name__}() has no noise parameter. Leave sigma out.")
    sigma = posterior.parameters["sigma"] if given is None else given
    if isinstance(sigma, Jeffreys):  # which is flat in log σ, so nothing can be drawn from it
        return posterior.medians["sigma"]
    return sigma if isinstance(sigma, Hyperprior) else positive("sigma", sigma, " or a hyperprior")


def prior_note(posterior: Posterior, sigma: hyperpriors.Parameter) -> str:
    design = posterior.design
    flat = [
        f"the linear predictor at the mean of X at {number(posterior.centered_intercept.mean())}"
    ] * posterior.regression.has_intercept
    flat += ["the cut points at the mean of X"] * bool(posterior.cuts.size)
    flat += [f"{design.names[j]} at {number(posterior.mean[j])}" for j in design.unadjusted.unpenalized]
    flat += ["the coefficient of the fitted treatment"] * (design.width > len(design.names))
    noise = sigma if isinstance(sigma, Hyperprior) else f"held at {number(sigma)}"
    sentences = [f"sigma is {noise}."] * posterior.family.has_sigma
    if flat:
        sentences.append(f"The flat terms are held at their posterior means: {'; '.join(flat)}.")
    return " ".join(sentences)


def of_responses(posterior: Posterior, y: Floats) -> Dataset:
    """From values as they are observed, which may have lost their type."""
    return _of_rows(posterior.family.response.observed(y, 1.0))


def _of_rows(values: Any) -> Dataset:
    import xarray as xr

    dims = ("chain", "draw", "obs")
    return xr.Dataset({"y": (dims, values)}, dict(zip(dims, map(np.arange, values.shape), strict=True)))
