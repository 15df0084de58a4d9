"""`pm.sample` needs no help with a built model, whatever the data's units."""

import arviz_stats
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from pymc.initial_point import make_initial_point_fn

import bayesreg as br
from bayesreg.model.pymc import build
from bayesreg.model_options import ModelOptions
from bayesreg.sampling import nuts
from bayesreg.sampling.gibbs.state import Draws
from tests.custom.test_partly_centered import CASES
from tests.custom.writing import NUTS, TABLE, normal, written

RNG = np.random.default_rng(0)
X = RNG.normal([50_000, 50_000, 0], [10_000, 3_000, 1], (200, 3))
SIGNAL = 5e-5 * (X[:, 0] - 50_000) + 0.3 * X[:, 2]
COUNTS, Y = RNG.poisson(np.exp(1 + SIGNAL)), 10 + SIGNAL + 0.3 * RNG.normal(size=200)
UNSCALED = {"family": br.Poisson(), "standardize": None, "penalty_factor": [0, 1, 1]}


def poisson(model):
    pm.Poisson("y", pm.math.exp(model["mu"]), observed=model["y_data"])


def weibull(model):
    pm.Weibull("y", 1 / model["sigma"], pm.math.exp(model["mu"]), observed=model["y_data"])


def starts(model, *names):
    """These variables where a chain would start, after PyMC's jitter."""
    continuous = {each for each in model.free_RVs if each.dtype == "float64"}
    point = make_initial_point_fn(model=model, jitter_rvs=continuous)(1)
    outputs = model.replace_rvs_by_values([model[name] for name in names])
    options = {"inputs": model.value_vars, "mode": "FAST_COMPILE", "on_unused_input": "ignore"}
    return model.compile_fn(outputs, **options)(point)


@pytest.mark.parametrize("prior", [*CASES, br.SpikeAndSlab()], ids=str)
def test_the_start_follows_the_units_of_the_response(prior):
    names = ("beta", "intercept", "sigma", "cluster_effect")
    small, large = (
        starts(
            br.build_model("y ~ a + b + c + (1 | site)", table, prior=prior, penalty_factor={"a": 0}), *names
        )
        for table in (TABLE, TABLE.assign(y=1e5 * TABLE["y"]))
    )
    for before, after in zip(small, large, strict=True):
        np.testing.assert_allclose(after, 1e5 * before, rtol=1e-8)


@pytest.mark.parametrize("prior", CASES, ids=str)
@pytest.mark.parametrize("likelihood", [True, False])
def test_unscaled_columns_start_at_a_moderate_rate(prior, likelihood):
    model = br.build_model(X, COUNTS, prior=prior, likelihood=likelihood, **UNSCALED)
    beta, intercept = starts(model, "beta", "intercept")
    assert np.abs(intercept + X @ beta - np.log(COUNTS.mean())).max() < 20


@pytest.mark.parametrize("sigma", [br.HalfCauchy(2), br.InverseGammaOnSquare(2, 3)], ids=str)
def test_sigma_starts_at_the_response_s_sd_and_keeps_its_prior(sigma):
    model = br.build_model(X, 1e5 * Y, sigma=sigma)
    assert np.exp(model.initial_point()["sigma_log__"]) == pytest.approx(1e5 * Y.std(ddof=1), rel=0.01)
    with pm.Model():
        plain = sigma._variable("sigma")
    found, expected = (pm.logp(each, 1.5).eval(mode="FAST_COMPILE") for each in (model["sigma"], plain))
    assert found == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("y", "options", "likelihood"),
    [
        (1e6 * Y, {}, None),
        (1e6 * Y, {"prior": br.Horseshoe()}, normal),
        (COUNTS, UNSCALED, None),
        (COUNTS, UNSCALED, poisson),
    ],
    ids=["large", "large, written", "counts", "counts, written"],
)
def test_pymc_finds_the_posterior_that_gibbs_does(y, options, likelihood):
    model = written(likelihood, X, y, **options) if likelihood else br.build_model(X, y, **options)
    ours = br.fit(X, y, seed=1, **options).summary().iloc[:3]
    theirs = br.from_idata(pm.sample(model=model, **NUTS), model, check=False).summary().iloc[:3]
    assert theirs["ess_bulk"].min() > 200
    assert (abs(ours["mean"] - theirs["mean"]) < 4 * np.hypot(ours["mcse_mean"], theirs["mcse_mean"])).all()


@pytest.mark.slow
def test_a_likelihood_with_a_sigma_may_still_have_a_link():
    times = 1e5 * np.exp(SIGNAL) * np.random.default_rng(1).weibull(2, 200)
    idata = pm.sample(model=written(weibull, X, times), **NUTS)
    assert arviz_stats.rhat(idata)["beta"].max() < 1.02
    beta = idata["posterior"]["beta"]
    assert np.abs((beta.mean(["chain", "draw"]) - [5e-5, 0, 0.3]) / beta.std(["chain", "draw"])).max() < 4


def test_nuts_starts_from_a_gibbs_draw_with_its_clusters():
    table = TABLE.assign(batch=pd.Series(np.arange(80) % 4).astype(str))
    options = ModelOptions(cluster_scale={"site": 0.7, "batch": br.HalfNormal(1)})
    regression = options.regression("y ~ a + b + (1 | site) + (1 | batch)", table)
    effects, scales = np.linspace(-2, 3, 7), np.array([0.7, 0.2])
    given = {"b": [1.0, -1.0], "flat": [0.5], "logs": np.log([1.5, 2]), "shapes": [1.0]}
    given |= {"effects": effects, "nuisances": np.log(scales)}
    draws = Draws(*(np.array([given.get(name, [])]) for name in Draws._fields))

    model = build(regression, for_nuts=True)
    point = nuts._last_point(regression, draws, np.random.default_rng(0))
    assert point.keys() == {each.name for each in model.free_RVs}
    values = {model[name]: each for name, each in point.items()}
    for name, expected in {"cluster_effect": effects, "cluster_sd": 1.5 * scales}.items():
        found = model[name].eval(values, mode="FAST_COMPILE", on_unused_input="ignore")
        np.testing.assert_allclose(found, expected)
