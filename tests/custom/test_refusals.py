"""What a fit of the user's model cannot know, it refuses."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesreg as br
from tests.custom.writing import FORMULA, TABLE, as_draws_of, normal, written

Y = TABLE["y"].to_numpy()


def refused(message):
    return pytest.raises(br.BayesregError, match=message)


@pytest.fixture
def adopt(gaussian_twins):
    def adopt(likelihood, **others):
        model = written(likelihood, FORMULA, TABLE)
        return br.from_idata(as_draws_of(model, gaussian_twins[0], **others), model, check=False)

    return adopt


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": br.SpikeAndSlab()}, "point mass"),
        ({"weights": np.arange(1.0, 81)}, "weights belong to the likelihood"),
        ({"likelihood": "no"}, "True or False"),
    ],
)
def test_models_that_cannot_be_begun(options, message):
    with refused(message):
        br.build_model(FORMULA, TABLE, **{"likelihood": False} | options)


def test_a_copy_of_the_model_or_the_wrong_arguments(sampled, gaussian_twins):
    idata, model = sampled
    own = gaussian_twins[1]
    for arguments, message in [
        ((own.idata, own.model.copy()), "a copy"),
        ((idata, pm.Model()), "did not come from br.build_model"),
        ((model, idata), "the draws and then the PyMC model"),
        ((idata["posterior"]["beta"], model), "what pm.sample returned"),
        ((own.idata, model), "lacks 'spread'"),
        ((idata, own.model), "and the model does not"),
    ]:
        with refused(message):
            br.from_idata(*arguments)


def test_draws_of_another_prior_or_of_other_rows(gaussian_twins):
    idata = gaussian_twins[1].idata
    for model in (
        written(normal, FORMULA, TABLE, penalty_factor={"a": 5}),
        written(normal, FORMULA, TABLE.assign(b=TABLE["b"] * 2)),
    ):
        with refused("another model"):
            br.from_idata(idata, model)
    with refused("'y' differs from the one that was sampled"):
        br.from_idata(idata, written(normal, FORMULA, TABLE.assign(y=Y[::-1])))


@pytest.mark.parametrize("term", [lambda spread: -spread, lambda spread: pm.math.log(spread > 50)])
def test_draws_from_before_the_model_changed(sampled, term):
    idata, model = sampled
    model.potentials.append(potential := term(model["spread"]))  # as pm.Potential does, but it can be undone
    potential.name = "afterthought"
    model.named_vars["afterthought"] = potential
    try:
        with refused("before it changed"):
            br.from_idata(idata, model)
    finally:
        model.potentials.pop()
        del model.named_vars["afterthought"]


@pytest.mark.parametrize(("name", "message"), [("X", "no longer what"), ("code", "differs from the one")])
def test_set_data_is_refused_before_and_harmless_after(sampled, varying, name, message):
    idata, model = sampled
    before, kept = varying.predict_draws(draws=2), model[name].get_value()
    pm.set_data({name: kept[::-1]}, model=model)
    try:
        with refused(message):
            br.from_idata(idata, model)
        assert varying.predict_draws(draws=2).equals(before)
    finally:
        pm.set_data({name: kept}, model=model)


@pytest.mark.parametrize(
    ("likelihood", "message"),
    [
        (lambda model: None, "Nothing in this model is observed"),
        (lambda model: pm.Normal("y", 0, model["sigma"], observed=Y), "depends on the coefficients"),
        (lambda model: pm.Normal("y", model["mu"], 1, observed=Y), r'does not use model\["sigma"\]'),
    ],
)
def test_a_likelihood_that_leaves_the_posterior_improper(adopt, likelihood, message):
    with refused(message):
        adopt(likelihood)


def test_a_sigma_that_scales_only_a_latent_variable(adopt):
    def likelihood(model):
        pm.Normal("y", model["mu"] + pm.Normal("shift", 0, model["sigma"]), 1, observed=Y)

    with refused("only latent variables"):
        adopt(likelihood, shift=0.1)


def test_whatever_would_refit_or_needs_a_built_in_family(gaussian_twins):
    built_in, own = gaussian_twins
    for call, message in [
        (own.kfold, "cannot refit"),
        (own.cross_validated, "cannot refit"),
        (lambda: br.compare_models({"a": built_in, "b": own}, method="kfold", folds=2), "cannot refit"),
        (lambda: br.plots.sensitivity(own), "cannot refit"),
        (own.penalized, "No other package"),
        (own.select, "Projection"),
        (lambda: own.map().predict(TABLE), "fit.predict"),
        (lambda: own.map(kind="joint"), "only a"),
        (lambda: own.predict(TABLE, weights=2), "weights belong"),
        (lambda: br.fit(FORMULA, TABLE, family=own.family), "family must be"),
    ]:
        with refused(message):
            call()
    assert own.least_squares() is None
    assert own.select("map").names == built_in.select("map").names


@pytest.mark.parametrize(
    "term",
    [
        lambda model: TABLE["code"].to_numpy(),
        lambda model: model["X"][:, 0].mean(),
        lambda model: model["mu"][::-1],
        lambda model: 0.1 * model["y_data"],
    ],
    ids=["array", "mean of the rows", "other rows", "response"],
)
def test_new_rows_when_a_term_uses_the_training_rows(adopt, term):
    fit = adopt(lambda model: pm.Normal("y", model["mu"] + term(model), model["sigma"], observed=Y))
    with refused("something of each training row"):
        fit.predict(TABLE)  # as many rows, so that no shape gives it away


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "needs 'code' for each new row"),
        ({"cod": [0, 1]}, "It has 'code'"),
        ({"code": [0]}, "in the shape"),
        ({"code": ["east", "west"]}, "must hold numbers"),
        ({"code": [0, -1]}, "whole numbers from 0"),
        ({"code": [0, 3]}, "a level that"),
        ({"code": pd.Series([0, 1], [1, 0])}, "other row labels"),
        (TABLE[["code"]][:2], "must be a dict"),
    ],
)
def test_bad_data_for_new_rows(varying, data, message):
    with refused(message):
        varying.predict(TABLE[:2], data=data)


def test_a_censored_mean_has_no_formula(varying):
    for call in (varying.r2, lambda: varying.predict(kind="mean")):
        with refused("mean of Censored Normal"):
            call()


def as_potential(model):
    pm.Potential("fit", pm.logp(pm.Normal.dist(model["mu"], model["sigma"]), Y))


def in_two_parts(model):
    pm.Normal("first", model["mu"][:30], model["sigma"], observed=Y[:30])
    pm.Normal("second", model["mu"][30:], model["sigma"], observed=Y[30:])


def with_a_potential(model):
    normal(model)
    pm.Potential("truncation", -pm.logcdf(pm.Normal.dist(model["mu"], model["sigma"]), 20.0))


@pytest.mark.parametrize("likelihood", [as_potential, in_two_parts, with_a_potential])
def test_a_likelihood_that_is_not_one_variable_has_no_scores(adopt, likelihood):
    fit = adopt(likelihood)
    for call in (fit.loo, fit.predict, fit.add_posterior_predictive, lambda: br.plots.predictive(fit)):
        with refused("one observed variable"):
            call()


@pytest.mark.slow
def test_a_potential_still_has_a_mode_and_a_report(adopt, gaussian_twins, tmp_path):
    fit = adopt(as_potential)
    np.testing.assert_allclose(fit.map().coef, gaussian_twins[0].map().coef, rtol=1e-6)
    assert "It was not tested on held-out rows" in fit.report(tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_likelihood_with_corners_has_no_certified_mode(adopt):
    fit = adopt(lambda model: pm.Laplace("y", model["mu"], model["sigma"], observed=Y))
    with refused("could be certified"):
        fit.map()
    assert "map" not in fit.compare()
