"""The priors of a model that the user wrote: their densities, and draws from them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from bayesreg._util.checks import whole
from bayesreg._util.names import listing
from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats
from bayesreg.custom.graph import Function
from bayesreg.priors import hyperpriors
from bayesreg.priors.improper import IMPROPER_OPS
from bayesreg.results import arviz_groups

if TYPE_CHECKING:
    from bayesreg.custom.likelihood import StoredLikelihood


def log_hyperpriors(likelihood: StoredLikelihood) -> dict[str, Floats]:
    """Of the user's scalar variables whose priors depend on no other, by chain and draw.

    An array of such variables is most often a non-centred effect, whose prior is a conditional one.
    """
    posterior, model = likelihood.posterior, likelihood.live("The log prior")
    names = [
        name
        for name, each in model.free.items()
        if name in likelihood.description.variables
        and each.ndim == 0
        and not model.depends(each, [*model.free, "beta_scaled"])
    ]
    if not names:
        return {}
    function = Function([model.log_density(name) for name in names], model, interpreted=True)
    values = np.array([function(likelihood.draw(index)) for index in range(posterior.count)])
    return dict(zip(names, values.T.reshape(-1, *posterior.shape), strict=True))


def prior_predictive(
    likelihood: StoredLikelihood, sigma: Any, count: int, rng: np.random.Generator
) -> tuple[xr.Dataset, xr.Dataset]:
    """As `arviz_groups.prior_predictive`. Potentials have no part in it, as in PyMC."""
    posterior = likelihood.posterior
    purpose, count = "The prior predictive group", whole("draws", count, 1)
    response, model = likelihood.response(purpose), likelihood.live(purpose)
    drawn = likelihood.tree["posterior"].to_dataset()
    require_memory(4.0 * count * posterior.design.n, f"{count:,} prior predictive draws", "Ask for fewer.")
    noise = arviz_groups.noise_prior(posterior, sigma)
    sigmas = {"sigma": hyperpriors.draw(noise, rng, count)} if posterior.family.has_sigma else {}
    flat = [name for name, each in model.free.items() if isinstance(each.owner.op, IMPROPER_OPS)]
    held = {name: posterior[name].mean(axis=0) for name in flat if name not in sigmas}
    random = [name for name in (*model.free, *model.observed, "beta_scaled") if name not in (*held, *sigmas)]
    wanted = ["beta", "beta_scaled", *["intercept"] * posterior.design.intercept, *posterior.learned]
    names = [name for name in (*wanted, *likelihood.description.variables) if name not in (*held, *sigmas)]

    function = Function(model.all_given([model.model[name] for name in (*names, response)], random), model)
    function.seed(rng)
    draws = [function(held | {name: each[k] for name, each in sigmas.items()}) for k in range(count)]
    *values, y = (np.array(each)[None] for each in zip(*draws, strict=True))
    variables = {name: (drawn[name].dims, each) for name, each in zip(names, values, strict=True)}
    if isinstance(noise, hyperpriors.Hyperprior):
        variables["sigma"] = (("chain", "draw"), sigmas["sigma"][None])
    dims = {dim for dims, _ in variables.values() for dim in dims[2:]}
    coords = {"chain": [0], "draw": np.arange(count)} | {dim: drawn[dim].to_numpy() for dim in dims}
    note = arviz_groups.prior_note(posterior, noise)
    if own := [name for name in held if name not in model.built.names]:
        note += f" Also held at its posterior mean: {listing(own)}."
    if beliefs := likelihood.description.beliefs:
        note += f" These draws leave out {listing(beliefs)}, so they are not of the model's whole prior."
    groups = xr.Dataset(variables, coords), arviz_groups.of_responses(posterior, y)
    return groups[0].assign_attrs(note=note), groups[1].assign_attrs(note=note)
