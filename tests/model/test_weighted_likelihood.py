"""PyMC's own functions see the weights of classes and counts."""

import numpy as np
import pymc as pm
import pytest

import bayesreg as br

RNG = np.random.default_rng(0)
X, WEIGHTS, COUNTS = RNG.normal(size=(40, 2)), RNG.uniform(0.5, 4, 40), RNG.poisson(3, 40)
INTERPRETED = {"progressbar": False, "compile_kwargs": {"mode": "FAST_COMPILE"}}


def weighted_fit(family):
    y = COUNTS > 2 if family == br.Bernoulli() else COUNTS
    return br.fit(X, y, family=family, weights=WEIGHTS, chains=2, draws=100, seed=1, check=False)


@pytest.mark.parametrize("family", [br.Bernoulli(), br.Poisson(), br.NegativeBinomial()], ids=str)
def test_the_log_likelihood_is_weighted_and_a_prediction_is_of_one_observation(family):
    fit = weighted_fit(family)
    theirs = pm.compute_log_likelihood(fit.idata, model=fit.model, extend_inferencedata=False, **INTERPRETED)
    np.testing.assert_allclose(theirs["y"], fit.add_log_likelihood()["log_likelihood"]["y"], rtol=1e-9)

    drawn = pm.sample_posterior_predictive(fit.idata, fit.model, random_seed=1, progressbar=False)
    y = drawn["posterior_predictive"]["y"]
    assert (y.dims, y.dtype.kind) == (("chain", "draw", "obs"), "i")
    errors = y.mean(["chain", "draw"]) - fit.predict(kind="mean")["mean"].to_numpy()
    assert np.abs(errors / y.std(["chain", "draw"])).max() < 4.5 / np.sqrt(200)


@pytest.mark.filterwarnings("ignore:.*Pareto")
def test_a_model_that_the_user_extends_keeps_them():
    fit = weighted_fit(br.Bernoulli())
    with fit.model as model:
        pm.Deterministic("gap", model["beta"][0] - model["beta"][1])
    own = br.from_idata(fit.idata, model, check=False)
    assert own.family.values == "class"
    expected = fit.add_log_likelihood()["log_likelihood"]["y"]
    np.testing.assert_allclose(own.add_log_likelihood()["log_likelihood"]["y"], expected, rtol=1e-9)
    np.testing.assert_allclose(own.predict(kind="mean")["mean"], fit.predict(kind="mean")["mean"])
