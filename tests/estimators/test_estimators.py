import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesreg as br

QUICK = {"draws": 100, "chains": 1, "check": False, "random_state": 1}


def checks_of(*estimators):
    names = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    repeats = dict.fromkeys(names, "the posterior is the same, but its random draws are not")
    return parametrize_with_checks(
        list(estimators),
        expected_failed_checks=lambda each: repeats if isinstance(each, br.BayesianClassifier) else {},
    )


@checks_of(br.BayesianRegressor(**QUICK), br.BayesianClassifier(**QUICK))
@pytest.mark.slow
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.exhaustive
@checks_of(br.BayesianRegressor(), br.BayesianClassifier())
def test_scikit_learns_own_checks_with_the_defaults(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "response"), [(br.BayesianRegressor, "y"), (br.BayesianClassifier, "answer")]
)
def test_the_defaults_fit(table, estimator, response):
    assert estimator(random_state=1).fit(table[list("abcd")], table[response]).fit_.diagnostics().converged


@pytest.mark.parametrize(
    ("estimator", "response"), [(br.BayesianRegressor, "y"), (br.BayesianClassifier, "answer")]
)
def test_a_grid_search_over_prior_and_threshold_in_a_pipeline(table, estimator, response):
    step = estimator.__name__.lower()
    grid = {f"{step}__prior": [br.ParkCasella(), br.ConjugateNormal()], f"{step}__threshold": [0.1, 50]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), estimator(**QUICK)), grid, cv=3, error_score="raise"
    )
    search.fit(table[list("abcd")], table[response])
    assert search.best_params_[f"{step}__threshold"] == 0.1
    plain = make_pipeline(StandardScaler(), LinearRegression() if response == "y" else LogisticRegression())
    assert (
        search.best_score_ > cross_val_score(plain, table[list("abcd")], table[response], cv=3).mean() - 0.05
    )


def test_the_regressor_is_the_thresholded_fit(table):
    X, options = (
        table[list("abcd")],
        {"penalty_factor": {"d": 3}, "sigma": br.HalfNormal(2), "prior": br.Laplace()},
    )
    model = br.BayesianRegressor(threshold=0.15, random_state=1, **options).fit(
        X, table["y"], weights=table["w"]
    )
    expected = br.fit(X, table["y"], weights=table["w"], seed=1, **options).select(threshold=0.15)
    assert model.selection_.names == ["a", "b"]
    assert model.support_.tolist() == [True, True, False, False]
    np.testing.assert_allclose(model.coef_, expected.coef, rtol=0.01)
    np.testing.assert_allclose(model.predict(X), model.intercept_ + X @ model.coef_)


def test_the_classifier_averages_over_the_draws(table):
    X = table[list("abcd")]
    model = br.BayesianClassifier(**QUICK).fit(X, table["answer"])
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], model.fit_.predict(X)["mean"])
    sparse = br.BayesianClassifier(threshold=np.median(np.abs(model.coef_[0]) * X.std()), **QUICK).fit(
        X, table["answer"]
    )
    assert sparse.support_.tolist() == [True, True, False, False]
    np.testing.assert_array_equal(sparse.predict_proba(X), sparse.predict_proba(X.assign(c=5.0)))


@pytest.mark.parametrize("prior", [None, br.Laplace(), br.Normal(), br.Horseshoe()], ids=str)
@pytest.mark.parametrize("unit", [1e-8, 1.0, 1e8])
def test_a_noiseless_or_constant_y_fits(table, prior, unit):
    X, model = table[list("abcd")], br.BayesianRegressor(prior, **QUICK)
    np.testing.assert_allclose(
        model.fit(X, unit * (1 + 2 * X["a"])).coef_ * X.std() / X["a"].std() / unit, [2, 0, 0, 0], atol=1e-3
    )
    np.testing.assert_allclose(model.fit(X, np.full(60, 0.1 * unit)).predict(X), 0.1 * unit, rtol=1e-7)
    np.testing.assert_allclose(model.fit(X, np.zeros(60)).predict(X), 0, atol=1e-7)


def test_a_running_number_is_still_a_feature(table):
    X = pd.DataFrame({"id": np.arange(60), "a": table["a"].to_numpy()})
    assert br.BayesianRegressor(**QUICK).fit(X, table["y"]).fit_.mean().coef.index.tolist() == ["id", "a"]


def test_the_classifiers_fit_names_the_classes(table, tmp_path):
    model = br.BayesianClassifier(**QUICK).fit(table[list("abcd")], table["answer"])
    assert br.load(model.fit_.save(tmp_path / "fit.nc")).classes == ("no", "yes")


def test_the_regressor_refuses_classes_and_named_weights(table):
    with pytest.raises(br.BayesregError, match="every column"):
        br.BayesianRegressor().fit(table[["w", "a"]].to_numpy(), table["y"], weights="x0")
    with pytest.raises(br.BayesregError, match="BayesianClassifier"):
        br.BayesianRegressor(family=br.Bernoulli()).fit(table[["a"]], table["y"] > 10)


def test_the_regressor_fits_counts(table):
    X, y = table[list("abcd")], np.random.default_rng(0).poisson(np.exp(1 + table["a"] / 2))
    model = br.BayesianRegressor(family=br.Poisson(), **QUICK).fit(X, y)
    fit = br.fit(X, y, family=br.Poisson(), draws=100, chains=1, check=False, seed=1)
    np.testing.assert_allclose(model.predict(X), fit.predict(X)["mean"])
    for predictors in (X, X.assign(answer=table["answer"])):
        with pytest.raises(br.BayesregError, match="whole number"):
            model.fit(predictors, y + 0.5)


def test_a_sample_weight_of_two_is_the_row_twice(table):
    X, y, weights = table[list("abcd")], table["answer"], np.arange(60) % 4
    rows, model = np.repeat(np.arange(60), weights), br.BayesianClassifier(random_state=1)
    weighted = model.fit(X, y, sample_weight=weights).fit_.summary()[:5]
    repeated = model.fit(X.iloc[rows], y.iloc[rows]).fit_.summary()[:5]
    for name in ("mean", "sd"):
        error = np.hypot(weighted[f"mcse_{name}"], repeated[f"mcse_{name}"])
        np.testing.assert_array_less(abs(weighted[name] - repeated[name]), 4 * error)


@pytest.fixture(scope="module")
def exposed(table):
    """X, counts, and the logarithm of their exposure, whose labels are not those of X."""
    rng = np.random.default_rng(0)
    offset = pd.Series(rng.uniform(0, 3, 60))
    return table[["a", "b"]], rng.poisson(np.exp(offset.to_numpy() + table["a"] / 2)), offset


@pytest.mark.parametrize("family", [br.Poisson(), br.Gaussian()], ids=str)
@pytest.mark.parametrize("form", ["numbers", "mixed"])
def test_an_offset_gives_what_fit_gives(table, exposed, family, form):
    X, y, offset = exposed
    X = X.assign(offset=table["answer"]) if form == "mixed" else X
    options = {"family": family} | ({"sigma": 2.0} if family.has_sigma else {})
    model = br.BayesianRegressor(**options, **QUICK).fit(X, y, offset=offset)
    fit = br.fit(X, y, offset=offset.to_numpy(), draws=100, chains=1, check=False, seed=1, **options)
    expected = fit.predict()["mean"]
    np.testing.assert_allclose(model.predict(X, offset=offset), expected)
    np.testing.assert_allclose(model.predict(X, offset=0), fit.predict(X, offset=0)["mean"])
    assert model.score(X, y, offset=offset) == pytest.approx(r2_score(y, expected))


def test_an_offset_is_routed_through_a_pipeline_and_its_folds(exposed):
    X, y, offset = exposed
    with sklearn.config_context(enable_metadata_routing=True):
        model = br.BayesianRegressor(family=br.Poisson(), **QUICK)
        model.set_fit_request(offset=True).set_predict_request(offset=True)
        pipeline = make_pipeline(StandardScaler(), model.set_score_request(offset=True))
        found = cross_val_score(pipeline, X, y, cv=KFold(2), params={"offset": offset}, error_score="raise")
        predicted = pipeline.fit(X[30:], y[30:], offset=offset[30:]).predict(X[:30], offset=offset[:30])
    assert found[0] == pytest.approx(r2_score(y[:30], predicted))
    blind = cross_val_score(br.BayesianRegressor(family=br.Poisson(), **QUICK), X, y, cv=KFold(2))
    assert np.all(found > blind)


def test_an_offset_is_never_assumed(exposed):
    X, y, offset = exposed
    model = br.BayesianRegressor(family=br.Poisson(), **QUICK)
    for call, message in (
        (lambda: model.fit(X, y, offset=offset).score(X, y), "these rows need theirs"),
        (lambda: model.fit(X, y).predict(X, offset=offset), "has no offset"),
        (lambda: model.fit(X, y, offset="a"), "every column"),
        (lambda: model.fit(X, y, offset=offset[1:]), "59"),
    ):
        with pytest.raises(br.BayesregError, match=message):
            call()


@pytest.mark.parametrize("labels", [("high", "low"), (3, 7), (False, True)], ids=str)
@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("form", ["numbers", "mixed"])
def test_the_classes_are_sorted_and_the_second_is_the_event(table, labels, is_reversed, form):
    X = table[["a"]].assign(**({"side": np.resize(["l", "r"], 60)} if form == "mixed" else {}))
    y = (table["answer"] == "yes").map(dict(zip((False, True), labels, strict=True)))  # a raises the second
    y = y.astype(pd.CategoricalDtype(labels[::-1], ordered=True)) if is_reversed else y
    model = br.BayesianClassifier(**QUICK).fit(X, y)
    assert tuple(model.classes_) == model.fit_.classes == labels
    assert model.coef_[0, 0] > 0
    assert model.predict_proba(X.assign(a=5.0))[:, 1].min() > 0.9
    assert set(model.predict(X.assign(a=-5.0))) == {labels[0]}
