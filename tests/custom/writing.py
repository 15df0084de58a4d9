"""Likelihoods as a user writes them, and draws for their models that need no NUTS."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import xarray as xr

import bayesreg as br

QUICK = {"chains": 2, "draws": 200, "seed": 1, "check": False}
NUTS = {"chains": 2, "cores": 1, "random_seed": 1, "quiet": True, "compute_convergence_checks": False}
FORMULA = "y ~ a + b + c + d + e"
SITES = ["east", "north", "west"]


def made_up_table():
    """Eighty rows in mixed units. `a` and `b` matter, and the slope of `a` varies with the site."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 5)), columns=list("abcde"))
    site = rng.integers(3, size=80)
    y = 1 + (2 + 0.5 * (site - 1)) * X["a"] - 1.5 * X["b"] + rng.normal(size=80)
    return (X * [1, 100, 0.01, 1, 1] + [0, 5000, 0, -3, 0]).assign(
        y=y, seen=np.maximum(y, 0), answer=y + rng.logistic(size=80) > 1, code=site, site=np.take(SITES, site)
    )


TABLE = made_up_table()


def normal(model):
    pm.Normal("y", model["mu"], model["sigma"], observed=model["y_data"], dims="obs")


def logistic(model):
    pm.Bernoulli("y", logit_p=model["mu"], observed=model["y_data"], dims="obs")


def censored(model):
    reading = pm.Normal.dist(model["mu"], model["sigma"])
    pm.Censored("y", reading, lower=0, upper=None, observed=model["y_data"], dims="obs")


def written(likelihood, *data, **options):
    with br.build_model(*data, likelihood=False, **options) as model:
        likelihood(model)
    return model


def as_draws_of(model, fit, **others):
    """A built-in fit's draws, with the raw coefficients that give them. `others` are the user's scalars."""
    posterior = fit.idata["posterior"].to_dataset()
    shape, scaled = posterior["beta"].shape[:2], posterior["beta_scaled"]
    scalars = [each for each in model.free_RVs if each.name in posterior and not each.ndim]
    raw = model["raw_beta_scaled"]
    given = pytensor.function(
        [raw, *scalars], model["beta_scaled"], mode="FAST_COMPILE", on_unused_input="ignore"
    )
    values = np.array([posterior[each.name].to_numpy().ravel() for each in scalars]).T
    multipliers = np.reshape([given(np.ones(scaled.shape[2]), *each) for each in values], scaled.shape)
    posterior = posterior.assign(raw_beta_scaled=scaled / multipliers)
    posterior = posterior.assign(
        {name: (("chain", "draw"), np.resize(v, shape)) for name, v in others.items()}
    )
    return xr.DataTree.from_dict({"posterior": posterior})


def twins(likelihood, *data, **options):
    """A built-in fit, and a fit of the written model that has the very same draws."""
    built_in, model = br.fit(*data, **options, **QUICK), written(likelihood, *data, **options)
    return built_in, br.from_idata(as_draws_of(model, built_in), model, check=False)


def flat(fit, name):
    values = fit.idata["posterior"][name].to_numpy()
    return values.reshape(-1, *values.shape[2:])
