"""A hand-written likelihood that bayesreg also has gives the built-in answers, from the same draws."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayesreg as br
from tests.custom.writing import FORMULA, NUTS, QUICK, TABLE, flat, normal, twins, written

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k")
more = pytest.mark.exhaustive
NEW = TABLE.sample(100, replace=True, random_state=0).assign(a=np.linspace(-3, 3, 100))  # over one batch


@pytest.fixture(params=["gaussian_twins", "logistic_twins"])
def pair(request):
    return request.getfixturevalue(request.param)


def assert_same_mode(built_in, own):
    expected, found = built_in.map(), own.map()
    assert found.kkt < 1e-9
    assert (found.unique, found.penalty) == (expected.unique, expected.penalty)
    X = own.training_data()[0]
    np.testing.assert_allclose(*(each.intercept + X @ each.coef for each in (found, expected)), rtol=1e-6)
    if expected.unique:
        np.testing.assert_allclose(found.coef, expected.coef, rtol=1e-6)  # so zeros are exact
        assert found.intercept == pytest.approx(expected.intercept, rel=1e-6)


def test_the_mode(pair):
    assert_same_mode(*pair)
    pd.testing.assert_frame_equal(pair[1].compare(), pair[0].compare()[pair[1].compare().columns], rtol=1e-6)
    assert {"map", "mean", "distance"} <= set(pair[1].compare())
    assert {"penalized", "cv", "ols"}.isdisjoint(pair[1].compare())


def test_loo(pair):
    expected, found = (fit.loo() for fit in pair)
    np.testing.assert_allclose(found.elpd_i, expected.elpd_i, rtol=1e-9)
    np.testing.assert_allclose(found.pareto_k, expected.pareto_k, atol=1e-7)
    ranking = br.compare_models(dict(zip("ab", pair, strict=True)), method="loo")
    np.testing.assert_allclose(ranking["elpd"], expected.elpd, rtol=1e-9)


@pytest.mark.parametrize("new", [None, NEW, NEW[:1]], ids=["training", "many", "one"])
def test_predicted_means(pair, new):
    expected, found = (fit.predict(new, kind="mean") for fit in pair)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)
    expected, found = (fit.predict_draws(new, kind="mean", draws=7) for fit in pair)
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.slow
def test_intervals_for_observations(gaussian_twins):
    expected, found = (fit.predict(NEW[:80]) for fit in gaussian_twins)
    np.testing.assert_allclose(found["mean"], expected["mean"], rtol=1e-9)
    sd = (expected["upper"] - expected["lower"]) / (2 * 1.96)
    error = np.sqrt(0.025 * 0.975 / 16_000) / stats.norm.pdf(1.96)  # of a simulated quantile
    assert (found - expected).abs().div(sd, axis=0).max(axis=None) < 5 * error


def test_the_seed_fixes_the_noise(gaussian_twins):
    first, again, other = (gaussian_twins[1].predict_draws(NEW, draws=3, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert (first != other).all()


def test_r2_of_classes(logistic_twins):
    pd.testing.assert_series_equal(*(fit.r2() for fit in logistic_twins), rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "options", "has_zeros"),
    [
        (FORMULA + " + site", {"prior": br.GroupLasso(12.0)}, True),
        (FORMULA, {"prior": br.ElasticNet(12.0, 0.5), "penalty_factor": {"c": 0, "d": 2}}, True),
        pytest.param(FORMULA, {"prior": br.Normal(), "intercept": False}, False, marks=more),
        pytest.param("y ~ a + b + site", {"prior": br.Laplace(1.0), "sigma": 1.2}, False, marks=more),
        pytest.param(FORMULA, {"prior": br.ConjugateNormal(), "standardize": "l2"}, False, marks=more),
        pytest.param(FORMULA, {"prior": br.ParkCasella(1e4), "standardize": None}, True, marks=more),
        pytest.param(FORMULA, {"prior": br.ParkCasella(1e4)}, True, marks=more),
        pytest.param(
            FORMULA + " + site", {"prior": br.GroupLasso(), "penalty_factor": {"a": 0}}, False, marks=more
        ),
        pytest.param("I(1e6 * y) ~ a + b + c + d + e", {"prior": br.ParkCasella(12.0)}, True, marks=more),
    ],
)
def test_the_mode_under_other_priors_and_designs(formula, options, has_zeros):
    built_in, own = twins(normal, formula, TABLE, **options)
    assert_same_mode(built_in, own)
    assert (own.map().coef == 0).any() or not has_zeros


def test_the_mode_with_a_dummy_for_every_level_of_two():
    X = TABLE[["a"]].assign(high=1.0 * (TABLE["b"] > 5000), low=1.0 * (TABLE["b"] <= 5000))
    options = {"prior": br.ParkCasella(2.0)}
    built_in, own = twins(normal, X.to_numpy(), TABLE["y"].to_numpy(), **options)
    assert not own.map().unique
    assert_same_mode(built_in, own)


@pytest.mark.parametrize("prior", [br.ParkCasella(3.0), pytest.param(br.ConjugateNormal(3.0), marks=more)])
def test_the_mode_of_wide_data(prior):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(25, 300))  # more columns than one working set starts with
    assert_same_mode(
        *twins(normal, X, 3 * X[:, 7] + rng.normal(size=25), prior=prior, sigma=br.HalfNormal(1))
    )


@pytest.mark.slow
def test_pymc_s_own_nuts_samples_the_built_in_posterior():
    model = written(normal, FORMULA, TABLE)
    idata = pm.sample(400, tune=400, model=model, nuts_sampler="pymc", **NUTS)
    own, built_in = br.from_idata(idata, model, check=False), br.fit(FORMULA, TABLE, seed=1)
    found, expected = (fit.summary().drop("lam") for fit in (own, built_in))
    errors = (found["mean"] - expected["mean"]) / np.hypot(found["mcse_mean"], expected["mcse_mean"])
    assert errors.abs().max() < 4
    assert own.map().kkt < 1e-9

    def heavy_tailed(model):
        pm.StudentT("y", 3, mu=model["mu"], sigma=model["sigma"], observed=model["y_data"], dims="obs")

    with pytest.raises(br.BayesregError, match="another model"):
        br.from_idata(idata, written(heavy_tailed, FORMULA, TABLE))


def test_a_model_with_nothing_added_gives_an_ordinary_fit(tmp_path):
    fit = br.fit(FORMULA, TABLE, **QUICK)
    again = br.from_idata(fit.idata, br.build_model(FORMULA, TABLE), check=False)
    assert type(again) is br.Fit
    assert again.family == br.Gaussian()
    pd.testing.assert_frame_equal(again.compare(), fit.compare())
    assert again.kfold(folds=2).elpd == pytest.approx(fit.kfold(folds=2).elpd, abs=3)
    np.testing.assert_array_equal(
        flat(br.load(again.save(tmp_path / "fit.nc", rows=True)), "beta"), flat(fit, "beta")
    )


def test_a_built_likelihood_with_something_added_is_the_user_s():
    fit, model = br.fit(FORMULA, TABLE, **QUICK), br.build_model(FORMULA, TABLE)
    with model:
        pm.Potential("belief", -0.5 * ((model["beta"][3] - 1) / 1e-3) ** 2)
    own = br.from_idata(fit.idata, model, check=False)
    assert own.map().coef["d"] == pytest.approx(1, abs=1e-3)
    with pytest.raises(br.BayesregError, match="likelihood=False"):
        own.predict(NEW)


@pytest.mark.slow
def test_a_logarithm_on_the_left_is_undone_for_the_user_s_model_too():
    table = TABLE.assign(y=10 ** (TABLE["y"] / 10))
    built_in, own = twins(normal, "log10(y) ~ a + c", table)
    expected, found = (fit.summary(coefs="a", scale="response")["median"] for fit in (built_in, own))
    assert found.to_dict() == pytest.approx(expected.to_dict())
    medians = own.predict(table[:3], scale="response")["median"]
    np.testing.assert_allclose(medians, 10 ** built_in.predict(table[:3])["mean"], rtol=0.02)
