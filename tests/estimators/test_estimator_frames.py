"""The estimators on data frames that hold more than numbers."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import cross_val_score

import bayesreg as br

pytestmark = pytest.mark.filterwarnings("error::bayesreg.errors.BayesregWarning")
SAMPLING = {"draws": 100, "chains": 1, "check": False}
QUICK = SAMPLING | {"random_state": 1}


@pytest.fixture(scope="module")
def mixed():
    """Only `a` and the town Ely matter."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "town": rng.choice(["Ayr", "Ely", "Rye", "Wem"], 160),
            "a": rng.normal(size=160),
            "dose": pd.Categorical(rng.choice([1, 5, 20], 160)),
            "owner": rng.random(160) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 160), "D"),
        },
        index=rng.permutation(160),
    )
    return X, 2 * X["a"] + 6 * (X["town"] == "Ely") + 0.5 * rng.normal(size=160)


@pytest.fixture(params=["regressor", "classifier"])
def case(request, mixed):
    """An estimator, X, y, and a function for the estimator's mean of y."""
    X, y = mixed
    if request.param == "regressor":
        model = br.BayesianRegressor(sigma=br.HalfNormal(2), **QUICK)
        return model, X, y, model.predict
    model = br.BayesianClassifier(**QUICK)
    noisy = y + 2 * np.random.default_rng(1).logistic(size=len(y))
    return model, X, (noisy > 1).map({True: "yes", False: "no"}), lambda new: model.predict_proba(new)[:, 1]


@pytest.mark.parametrize(
    "options",
    [{}, {"penalty_factor": {"town": 0}}, {"prior": br.AdaptiveLasso()}, {"intercept": False}],
    ids=str,
)
def test_a_mixed_frame_gives_what_fit_gives(case, options):
    model, X, y, mean = case
    model.set_params(
        fit_intercept=options.get("intercept", True),
        penalty_factor=options.get("penalty_factor"),
        prior=options.get("prior", model.prior),
    )
    noise = {"sigma": model.sigma} if hasattr(model, "sigma") else {"family": br.Bernoulli()}
    expected = br.fit(X, y, seed=1, **noise, **options, **SAMPLING)
    model.fit(X, y)
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    assert model.selection_.coef.index.tolist() == expected.mean().coef.index.tolist()
    assert "dose[20]" in model.selection_.coef
    assert_allclose(model.selection_.coef, expected.mean().coef)
    assert_allclose(mean(X), expected.predict(X)["mean"])
    assert_allclose(mean(X[:1]), mean(X)[:1])


def test_the_threshold_judges_levels_and_the_support_is_of_columns(mixed):
    X, y = mixed
    model = br.BayesianRegressor(threshold=0.2, **QUICK).fit(X, y)
    assert model.selection_.names == ["town[Ely]", "a"]
    assert model.feature_names_in_[model.support_].tolist() == ["town", "a"]
    assert_allclose(
        model.predict(X), model.intercept_ + model.fit_.training_data()[0] @ model.selection_.coef
    )


def test_a_dropped_category_has_no_effect_on_the_probabilities(mixed):
    X, y = mixed
    y = y + 2 * np.random.default_rng(1).logistic(size=len(y)) > 1
    model = br.BayesianClassifier(threshold=0.5, **QUICK).fit(X, y)
    assert model.feature_names_in_[model.support_].tolist() == ["town", "a"]
    assert_array_equal(model.predict_proba(X.assign(dose=5)), model.predict_proba(X))


def test_an_unseen_level_is_the_average_with_a_warning(case):
    model, X, y, mean = case
    new = X[:3].assign(town=["Ayr", "Looe", "Looe"])
    model.fit(X, y)
    with pytest.warns(br.BayesregWarning, match="'town' has levels that the training rows did not: 'Looe'"):
        assert_allclose(mean(new), model.fit_.predict(new, unseen="average")["mean"])


def test_a_level_in_one_row_costs_no_fold_its_score(case):
    model, X, y, _ = case
    X = X.assign(town=["Looe", *X["town"][1:]])
    with pytest.warns(br.BayesregWarning, match="Looe"):
        assert cross_val_score(model, X, y, cv=3, error_score="raise").min() > 0.6


def test_every_column_is_a_predictor_whatever_its_name(mixed):
    X, y = mixed
    names = ["y", "id", "in", "a + b", "it's", "`", "", "y_"]
    X = pd.concat([X["town"], *[pd.Series(range(160), X.index)] * 7], axis=1).set_axis(names, axis=1)
    X["`"] = mixed[0]["a"]
    model = br.BayesianRegressor(**QUICK).fit(X, y)
    assert model.selection_.coef.index.tolist()[3:] == ["y[Wem]", *names[1:]]
    assert model.score(X, y) > 0.9


def test_rows_are_paired_by_position(mixed):
    X, y = mixed
    weights, model = np.linspace(1, 2, 160), br.BayesianRegressor(**QUICK)
    expected = model.fit(X, y.to_numpy(), weights=weights).selection_.coef
    repeated = X.set_axis([0, 1] * 80)
    assert_array_equal(model.fit(repeated, y, weights=pd.Series(weights)).selection_.coef, expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.set_axis(range(5), axis=1),
        lambda X: X.astype({"town": "category", "owner": "boolean", "day": "str"}),
        lambda X: pa.Table.from_pandas(X, preserve_index=False),
    ],
    ids=["numbered", "other-dtypes", "arrow"],
)
def test_other_forms_of_the_same_frame(case, convert):
    model, X, y, mean = case
    model.fit(X, y)
    expected = mean(X)
    model.fit(convert(X), y)
    assert_allclose(mean(convert(X)), expected)


def test_it_survives_a_pickle_and_its_fit_a_file(case, tmp_path):
    model, X, y, mean = case
    assert_array_equal(pickle.loads(pickle.dumps(model.fit(X, y))).predict(X), model.predict(X))
    assert_allclose(br.load(model.fit_.save(tmp_path / "fit.nc")).predict(X)["mean"], mean(X))


@pytest.mark.parametrize(("column", "gap"), [("town", None), ("town", " "), ("a", np.nan), ("day", pd.NaT)])
def test_a_gap_is_refused_with_a_cure_that_an_estimator_has(case, column, gap):
    model, X, y, _ = case
    gappy = X.copy()
    gappy.loc[7, column] = gap
    with pytest.raises(br.BayesregError, match=f"missing values .* in '{column}'.*SimpleImputer"):
        model.fit(gappy, y)
    with pytest.raises(br.BayesregError, match=f"missing values .* in '{column}'.*SimpleImputer"):
        model.fit(X, y).predict(gappy)


def test_data_that_does_not_match_is_refused(case):
    model, X, y, _ = case
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(X, y[1:])
    with pytest.raises(ValueError, match="same order"):
        model.fit(X, y).predict(X[X.columns[::-1]])
    with pytest.raises(br.BayesregError, match=r"'day' has '3'.*not a date"):
        model.predict(X.assign(day=3))
    with pytest.raises(br.BayesregError, match=r"'a' has 'high'.*not a number"):
        model.fit(X[["a"]], y).predict(pd.DataFrame({"a": ["high"]}))


def test_select_from_model_keeps_or_drops_a_category_whole(case):
    model, X, y, _ = case
    selector = SelectFromModel(model).set_output(transform="pandas").fit(X, y)
    assert selector.transform(X).columns.tolist() == ["town", "a"]
    fitted = selector.estimator_
    parts = fitted.fit_.training_data()[0] * fitted.selection_.coef
    sds = [parts.filter(regex=rf"^{name}(\[|$)").sum(axis=1).std(ddof=0) for name in X]
    assert_allclose(fitted.feature_importances_ * (y.std(ddof=0) if y.dtype.kind == "f" else 1), sds)
    with pytest.raises(AttributeError, match=r"selection_\.coef has them all"):
        _ = fitted.coef_


def test_a_category_of_two_levels_has_its_place_in_coef(case):
    model, X, y, _ = case
    model.fit(pd.DataFrame({"ely": np.where(X["town"] == "Ely", "yes", "no"), "a": X["a"]}), y)
    assert_array_equal(model.coef_.ravel(), model.selection_.coef[["ely[yes]", "a"]])
