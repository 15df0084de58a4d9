"""Out-of-fold predictions, and folds as a count, as labels or as a splitter."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.linear_model import Ridge

import bayesreg as br
from tests.results.made_up import clustered_table

TABLE = clustered_table().set_axis([f"r{i}" for i in range(90)])
QUICK = {"seed": 1, "draws": 100, "check": False}
pytestmark = pytest.mark.filterwarnings("ignore::bayesreg.ConvergenceWarning")


@pytest.fixture(scope="module")
def ridge():
    """Its posterior mean is scikit-learn's Ridge(alpha=20)."""
    return br.fit("y ~ a + b", TABLE, prior=br.ConjugateNormal(20), standardize=None, seed=1)


def test_each_row_is_predicted_by_a_fit_of_the_other_folds(ridge):
    splitter, X, y = selection.KFold(3, shuffle=True, random_state=4), TABLE[["a", "b"]], TABLE["y"]
    found = ridge.cross_predict(folds=splitter, prob=0.8)
    assert list(found) == list(ridge.predict())
    assert found.index.equals(TABLE.index)
    expected = selection.cross_val_predict(Ridge(alpha=20), X, y, cv=splitter)
    assert (
        np.abs(found["mean"] - expected).max() < 0.02 < np.abs(ridge.predict()["mean"] - expected).max() / 5
    )
    assert found.attrs["scores"] == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, found["mean"]),
            "r2": metrics.r2_score(y, found["mean"]),
            "coverage": y.between(found["lower"], found["upper"]).mean(),
        }
    )
    assert 0.7 < found.attrs["scores"]["coverage"] < 0.9


@pytest.mark.slow
def test_a_held_out_response_cannot_reach_its_own_fold():
    def predictions(table):
        options = {"prior": br.ParkCasella("cv"), "treatment": "a", "folds": "rater"}
        return br.fit("y ~ a + b + t", table, **options, **QUICK).cross_predict()

    own = TABLE["rater"] == "q"
    first, second = predictions(TABLE), predictions(TABLE.assign(y=TABLE["y"] + 5 * own * TABLE["b"]))
    assert first[own].equals(second[own])
    assert not np.allclose(first[~own], second[~own], atol=0.1)


def test_every_spelling_of_the_same_folds_agrees(ridge):
    codes = pd.Categorical(TABLE["rater"]).codes
    spellings = [
        TABLE["rater"].tolist(),
        codes,
        selection.PredefinedSplit(codes),
        selection.LeaveOneGroupOut().split(TABLE, groups=codes),
    ]
    expected = ridge.cross_predict(folds=TABLE["rater"])
    assert all(ridge.cross_predict(folds=each).equals(expected) for each in spellings)
    assert ridge.kfold(folds=codes).n_folds == 3
    assert not ridge.cross_predict(folds=3).equals(ridge.cross_predict(folds=3, seed=1))


def test_classes_get_the_auc_and_the_brier_score():
    fit = br.fit("event ~ a + t", TABLE, family=br.Bernoulli(), **QUICK)
    found = fit.cross_predict(folds=selection.StratifiedKFold(3))
    assert found.attrs["scores"] == pytest.approx(
        {
            "auc": metrics.roc_auc_score(TABLE["event"], found["mean"]),
            "brier": metrics.brier_score_loss(TABLE["event"], found["mean"]),
        }
    )


def test_counted_rows_score_as_the_rows_written_out():
    options = {"family": br.Bernoulli(), "prior": br.Normal(1.0), "standardize": None, "seed": 1}
    long = TABLE.loc[TABLE.index.repeat(TABLE["w"])]
    counted = br.fit("event ~ a + t", TABLE, weights="w", folds="rater", **options)
    expected = br.fit("event ~ a + t", long, folds="rater", **options).cross_predict().attrs["scores"]
    assert counted.cross_predict().attrs["scores"] == pytest.approx(expected, abs=0.005)
    dealt = counted.cross_predict(folds=3)  # which puts a row in several folds
    assert np.abs(dealt["mean"] - counted.predict()["mean"]).max() < 0.15


def test_the_scores_on_the_response_s_scale_are_in_its_units():
    table = TABLE.assign(y=np.exp(TABLE["y"] / 2))
    fit = br.fit("log(y) ~ a + t", table, **QUICK)
    found, logs = fit.cross_predict(folds=3, scale="response"), fit.cross_predict(folds=3)
    np.testing.assert_allclose(found["upper"], np.exp(logs["upper"]))
    assert (found["mean"] > 1.05 * np.exp(logs["mean"])).all()
    assert found.attrs["scores"]["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(table.y, found["mean"])
    )


def test_rows_that_no_fold_holds_out_are_not_scored(ridge):
    splitter = selection.TimeSeriesSplit(2)
    found, score = ridge.cross_predict(folds=splitter), ridge.kfold(folds=splitter)
    assert found["mean"].isna().tolist() == [True] * 30 + [False] * 60
    assert (
        found.attrs["notes"]
        == [score.note]
        == ["No fold holds out 30 of the 90 rows, so they are not scored."]
    )
    assert found.attrs["scores"]["r2"] == pytest.approx(metrics.r2_score(TABLE["y"][30:], found["mean"][30:]))
    assert score.se == pytest.approx(np.sqrt(60) * score.elpd_i[30:].std(ddof=1))
    other = br.fit("y ~ b", TABLE, **QUICK)
    ranking = br.compare_models({"ridge": ridge, "other": other}, folds=splitter)
    gaps = (score.elpd_i - other.kfold(folds=splitter).elpd_i).to_numpy()[30:]
    assert ranking["dse"].max() == pytest.approx(np.sqrt(60) * gaps.std(), rel=0.02)


@pytest.mark.slow
def test_folds_that_keep_clusters_whole_are_for_new_clusters():
    fit = br.fit("y ~ a + (1 | site)", TABLE.assign(y=TABLE["y"] + 9 * (TABLE["site"] < "x")), **QUICK)
    by_label, by_row = fit.cross_predict(folds=TABLE["site"]), fit.cross_predict(folds=3)
    assert (by_label.attrs["predicts"], by_row.attrs["predicts"]) == ("new clusters", "new rows")
    assert (by_label["upper"] - by_label["lower"]).min() > 2 * (by_row["upper"] - by_row["lower"]).max()
    assert fit.kfold(folds=selection.GroupKFold(3), clusters=True).predicts == "new clusters"
    with pytest.raises(br.BayesregError, match="part the rows of a site"):
        fit.kfold(folds=selection.KFold(3), clusters=True)


@pytest.mark.slow
def test_cv_chooses_the_penalty_that_is_best_on_the_given_folds():
    rng = np.random.default_rng(0)
    plot = np.repeat(np.arange(6), 12)
    X = rng.normal(size=(6, 20))[plot] + 0.3 * rng.normal(size=(72, 20))
    y = X[:, 0] + rng.normal(size=6)[plot] + 0.3 * rng.normal(size=72)
    options = {"prior": br.ConjugateNormal("cv"), "standardize": None, **QUICK}
    fit, shuffled = br.fit(X, y, folds=plot, **options), br.fit(X, y, **options)

    def error(alpha):
        by_plot = {"cv": selection.LeaveOneGroupOut(), "groups": plot}
        return np.mean((y - selection.cross_val_predict(Ridge(alpha * 60 / 72), X, y, **by_plot)) ** 2)

    assert error(fit.prior.lam) < 1.005 * min(map(error, np.logspace(-2, 5, 60))) < error(shuffled.prior.lam)
    np.testing.assert_allclose(fit.cross_validated().coef, fit.map().coef, atol=1e-9)
    assert shuffled.cross_validated(folds=plot).penalty == fit.cross_validated().penalty
    estimator = br.BayesianRegressor(
        options["prior"], standardize=None, folds=selection.KFold(6), check=False
    )
    assert estimator.fit(X, y).fit_.prior.lam == pytest.approx(fit.prior.lam)


@pytest.mark.slow
@pytest.mark.parametrize("folds", ["rater", 4, selection.RepeatedKFold(n_splits=3, random_state=0)])
def test_a_fit_keeps_its_folds_when_it_is_saved(folds, tmp_path):
    fit = br.fit(TABLE[["a", "b", "rater", "y"]], "y", prior=br.ParkCasella("cv-1se"), folds=folds, **QUICK)
    assert ("rater" in fit.usage.columns) != isinstance(folds, str)
    again = br.load(fit.save(tmp_path / "fit.nc", rows=True))
    np.testing.assert_allclose(again.cross_validated().coef, fit.map().coef, atol=1e-8)
    assert again.kfold(folds=TABLE["rater"]).elpd == fit.kfold(folds=TABLE["rater"]).elpd


@pytest.mark.slow
def test_folds_follow_their_rows_when_some_are_dropped(tmp_path):
    gappy = TABLE.assign(a=TABLE["a"].mask(TABLE["b"] > 1)).set_axis(list(range(45)) * 2)
    expected = br.fit("y ~ a", gappy.dropna(), folds="rater", **QUICK).cross_predict()
    fit = br.fit("y ~ a", gappy, missing="drop", folds="rater", **QUICK)
    again, labels = br.load(fit.save(tmp_path / "fit.nc", rows=True)), gappy["rater"]
    pairs = list(selection.LeaveOneGroupOut().split(gappy, groups=labels))
    for folds in (None, labels, labels.array, tuple(labels), gappy.dropna()["rater"], pairs):
        assert again.cross_predict(folds=folds).equals(expected)
    with pytest.raises(br.BayesregError, match="unclear whether these folds count them"):
        fit.cross_predict(folds=[(np.arange(30), np.arange(30, 50))])
    estimator = br.BayesianRegressor(folds=TABLE["rater"], draws=50, check=False)
    estimator.fit(TABLE[["a"]], TABLE["y"], weights=TABLE["w"].to_numpy() - 1)
    assert estimator.fit_.kfold().n_folds == 3


@pytest.mark.slow
def test_whole_clusters_keep_the_fit_s_own_folds_if_they_can():
    halves = TABLE["site"] < "x"
    for own, count in ((3, 3), (halves, 2), ("rater", 6), (None, 6)):
        assert br.fit("y ~ a + (1 | site)", TABLE, folds=own, **QUICK).kfold(clusters=True).n_folds == count


def test_a_splitter_of_events_and_trials_is_warned_of():
    table = {"dose": [1, 2, 3, 4] * 2, "died": [1] * 4 + [0] * 4, "n": [2, 9, 22, 36, 38, 31, 18, 4]}
    fit = br.fit("died ~ dose", table, family=br.Bernoulli(), weights="n", **QUICK)
    with pytest.warns(br.BayesregWarning, match="holds out whole rows"):
        fit.cross_validated(folds=selection.LeaveOneOut())


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (1, "at least 2"),
        (91, "at most the number of rows"),
        (2.5, "must be a whole number"),
        (True, "must be a whole number"),
        ("rater", "only in br.fit"),
        (["a"] * 90, "the same label"),
        ([0, 1] * 20, "40 labels"),
        ([0, 1, None] * 30, "no label in row 'r2'"),
        (TABLE["rater"][::-1], "different indexes"),
        (selection.KFold, "not its class"),
        (selection.GroupKFold(3), "needs each row's group"),
        (selection.StratifiedKFold(3), "cannot split these rows"),
        (selection.RepeatedKFold(), "more than once"),
        ([(np.arange(60), np.arange(59, 90))], "trains on a row that it holds out"),
        ([(np.arange(60), np.arange(60, 91))], "positions from 0 to 89"),
        (iter([]), "0 labels"),
    ],
)
def test_bad_folds_are_refused(ridge, folds, message):
    with pytest.raises(br.BayesregError, match=message):
        ridge.cross_predict(folds=folds)


def test_a_fit_with_no_rows_refuses(dask_fit):
    with pytest.raises(br.BayesregError, match="needs the rows"):
        dask_fit.cross_predict()
