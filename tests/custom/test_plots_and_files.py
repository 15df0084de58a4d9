"""A fit of the user's model is plotted, reported and saved."""

import pickle

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from tests.custom.writing import TABLE
from tests.plots.test_every_plot import OF_A_FIT, assert_legible

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k")
ALWAYS = {
    "map_vs_penalized": "No other package",
    "paths": "your own",
    "geometry": "your own",
    "sensitivity": "cannot refit",
}
REFUSED = {
    "varying": ALWAYS,
    "with_groups": ALWAYS,
    "bare": ALWAYS | {"predictive": "add_posterior_predictive"},
}


@pytest.fixture(scope="module")
def bare(varying, tmp_path_factory):
    return br.load(varying.save(tmp_path_factory.mktemp("own") / "bare.nc", rows=True))


@pytest.fixture(scope="module")
def with_groups(sampled, tmp_path_factory):
    fit = br.from_idata(*sampled, check=False)
    fit.add_log_prior()
    fit.add_posterior_predictive()
    return br.load(fit.save(tmp_path_factory.mktemp("own") / "groups.nc", rows=True))


@pytest.mark.parametrize("plot", OF_A_FIT)
@pytest.mark.parametrize(
    "kind", ["varying", "with_groups", pytest.param("bare", marks=pytest.mark.exhaustive)]
)
def test_a_plot_is_legible_or_refused(request, kind, plot):
    fit, draw = request.getfixturevalue(kind), getattr(br.plots, plot)
    if plot in REFUSED[kind]:
        with pytest.raises(br.BayesregError, match=REFUSED[kind][plot]):
            draw(fit)
    else:
        assert_legible(draw(fit))


def test_the_predictive_check_of_classes(logistic_twins):
    assert_legible(br.plots.predictive(logistic_twins[1]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("varying", ["Predictive check", "held at their posterior medians"]),
        ("bare", ["It was not tested on held-out rows", "held at their posterior medians"]),
        pytest.param(
            "with_groups",
            ["Predictive check", "held at their posterior medians"],
            marks=pytest.mark.exhaustive,
        ),
    ],
)
def test_the_report_is_of_the_user_s_model(request, tmp_path, kind, said):
    page = request.getfixturevalue(kind).report(tmp_path / "report.html", individuals=True).read_text("utf-8")
    assert [text for text in [*said, "Censored Normal", "slope[west]"] if text not in page] == []
    assert [text for text in ("½·RSS", "Lasso(", "fit.kfold()", "Gaussian") if text in page] == []


def test_a_saved_fit_keeps_its_draws_and_refuses_what_needs_code(sampled, varying, bare):
    for fit in (bare, pickle.loads(pickle.dumps(br.from_idata(*sampled, check=False)))):
        pd.testing.assert_frame_equal(fit.summary(), varying.summary())
        assert fit.family == varying.family
        for call, message in [
            (fit.loo, r"add_log_likelihood\(\) before saving"),
            (fit.predict, r"add_posterior_predictive\(\) before saving"),
            (lambda fit=fit: fit.predict(TABLE), "holds no code"),
            (lambda fit=fit: fit.model, "holds no code"),
        ]:
            with pytest.raises(br.BayesregError, match=message):
                call()


@pytest.mark.parametrize("rows", [False, True])
def test_a_saved_fit_keeps_its_mode(varying, tmp_path, rows):
    loaded, mode = br.load(varying.save(tmp_path / "fit.nc", rows=rows)), varying.map()
    saved_again = br.load(loaded.save(tmp_path / "again.nc", rows=rows))
    for fit in (loaded, saved_again, pickle.loads(pickle.dumps(loaded))):
        pd.testing.assert_series_equal(fit.map().coef, mode.coef)
        assert (fit.map().intercept, fit.map().kkt) == pytest.approx((mode.intercept, mode.kkt))
        pd.testing.assert_series_equal(fit.compare()["map"], varying.compare()["map"])


def test_a_pickle_of_a_fit_that_has_no_mode_yet_says_that_it_holds_no_code(sampled):
    with pytest.raises(br.BayesregError, match="holds no code"):
        pickle.loads(pickle.dumps(br.from_idata(*sampled, check=False))).map()


def test_stored_groups_give_the_scores_and_the_training_predictions(varying, with_groups):
    np.testing.assert_allclose(with_groups.loo().elpd_i, varying.loo().elpd_i, rtol=1e-12)
    stored = with_groups.idata["posterior_predictive"]["seen"]
    np.testing.assert_allclose(with_groups.predict()["mean"], stored.mean(["chain", "draw"]))


@pytest.mark.slow
def test_the_model_brings_a_loaded_fit_back(sampled, varying, bare, tmp_path):
    again = br.from_idata(bare.idata, sampled[1], check=False)
    pd.testing.assert_series_equal(again.map().coef, varying.map().coef)
    assert br.load(again.save(tmp_path / "again.nc", rows=True)).family == varying.family
