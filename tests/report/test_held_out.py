"""The report's held-out errors, and what it makes of them."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_predict

import bayesreg as br
from bayesreg.results.scores import held_out
from tests.report.reading import section, tables, text
from tests.results.made_up import clustered_table


def scores_on(page):
    (table,) = tables(page, "Prediction")
    return {name: {key: float(cell) for key, cell in row.items() if cell} for name, row in table.items()}


@pytest.mark.slow
def test_the_three_errors_are_of_the_same_folds(pair, diabetes, page_of):
    (X, y), splitter = diabetes, KFold(3)
    page = page_of({"lasso": pair["lasso"]}, folds=splitter)
    found, own = scores_on(page), pair["lasso"].cross_predict(folds=splitter).attrs["scores"]
    rival = np.concatenate(
        [
            br.fit(X.iloc[training], y.iloc[training], seed=1).cross_validated().predict(X.iloc[new])
            for training, new in splitter.split(X)
        ]
    )
    guess = cross_val_predict(DummyRegressor(), X, y, cv=splitter)
    assert [found["lasso"][key] for key in ("RMSE", "R²", "coverage")] == pytest.approx(
        list(own.values()), 0.01
    )
    assert found["cross-validated lasso"]["RMSE"] == pytest.approx(root_mean_squared_error(y, rival), 1e-3)
    assert found["predicting the mean"]["RMSE"] == pytest.approx(root_mean_squared_error(y, guess), 1e-3)
    assert f"{root_mean_squared_error(y, guess):.1f} for always predicting the mean" in text(page)


@pytest.mark.slow
def test_a_tie_of_good_fits_reads_differently_from_one_of_useless_fits(pair_page, diabetes, page_of):
    assert "Use lasso. lasso and ridge predict equally well" in text(
        section(pair_page.read_text(encoding="utf-8"), "summary")
    )
    X, noise = diabetes[0], np.random.default_rng(0).normal(size=442)
    fits = {"lasso": br.fit(X, noise, seed=1), "ridge": br.fit(X, noise, prior=br.ConjugateNormal(), seed=1)}
    words = text(section(page_of(fits), "summary"))
    assert "No better than guessing the mean." in words
    assert "None of them, for prediction." in words
    assert "Only with care." in words
    assert "The data do not show that the model can predict new rows." in words


@pytest.mark.slow
def test_the_better_fit_is_named(pair, diabetes, page_of):
    X, y = diabetes
    page = page_of({"age": br.fit(X[["age"]], y, seed=1), "all": pair["lasso"]})
    assert "Use all. It gave the highest probability to the held-out rows." in text(page)
    assert "What matters? all 4 of 10 variables" in text(page)


@pytest.mark.slow
def test_of_two_that_predict_alike_the_simpler_is_named(pair, diabetes, page_of):
    X, y = diabetes
    page = page_of({"all": pair["lasso"], "few": br.fit(X.drop(columns=["age", "s4"]), y, seed=1)})
    assert "Use few. all and few predict equally well, so the simplest will do." in text(page)


@pytest.mark.slow
def test_it_says_when_the_classical_fit_predicts_better(pair_page, diabetes, page_of):
    said = "The classical fit predicts better here, and by more than chance."
    assert said in text(section(page_of(br.fit(*diabetes, prior=br.ParkCasella(300), seed=1)), "summary"))
    assert "predicts better" not in text(pair_page.read_text(encoding="utf-8"))


@pytest.mark.slow
def test_the_median_miss_and_the_share_without_the_clusters(page_of):
    rng, site = np.random.default_rng(0), np.arange(900) % 30
    table = pd.DataFrame({"x": rng.normal(size=900), "site": site})
    between = 2 * rng.normal(size=30)[site]
    table["y"] = table["x"] + between + rng.normal(size=900)
    fit = br.fit("y ~ x + (1 | site)", table, seed=1)
    words = text(page_of(fit, folds=KFold(5)))
    misses = (fit.cross_predict(folds=KFold(5))["mean"] - table["y"]).abs()
    assert float(re.search(r"miss by less than ([\d.]+)\.", words)[1]) == pytest.approx(
        misses.median(), abs=0.02
    )
    without = int(re.search(r"(\d+)% without knowing the site", words)[1])
    assert without == pytest.approx(100 * np.corrcoef(table["x"], table["y"])[0, 1] ** 2, abs=2)


@pytest.mark.slow
def test_the_mean_of_counts_allows_for_their_exposure(page_of):
    table = clustered_table()
    fit = br.fit("count ~ a + offset(log(t))", table, family=br.Poisson(), folds="rater", seed=1)
    others = table[["count", "t"]].sum() - table.groupby("rater")[["count", "t"]].transform("sum")
    expected = root_mean_squared_error(table["count"], table["t"] * others["count"] / others["t"])
    assert scores_on(page_of(fit))["predicting the mean"]["RMSE"] == pytest.approx(expected, 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"prior": br.Horseshoe()}, {"family": br.StudentT()}])
def test_a_model_with_no_penalty_meets_the_lasso(diabetes, pair_page, page_of, options):
    found = scores_on(page_of(br.fit(*diabetes, draws=200, check=False, seed=1, **options)))
    expected = scores_on(pair_page.read_text(encoding="utf-8"))
    assert found["cross-validated lasso"] == expected["cross-validated lasso"]


def test_where_refits_are_slow_leave_one_out_stands_in(diabetes, page_of, monkeypatch):
    X, y = diabetes[0].to_numpy()[:120], diabetes[1].to_numpy()[:120]
    fit = br.fit(X, y, prior=br.ConjugateNormal(0.1), standardize=None, seed=1)
    monkeypatch.setattr(held_out, "MOST_REFIT_WORK", 0)
    page = page_of({"ridge": fit})
    centered = X - X.mean(axis=0)
    hat = 1 / 120 + centered @ np.linalg.solve(centered.T @ centered + 0.1 * np.eye(10), centered.T)
    exact = np.sqrt(np.mean(((y - hat @ y) / (1 - np.diag(hat))) ** 2))
    found = scores_on(page)
    assert found["ridge"]["RMSE"] == pytest.approx(exact, rel=3e-3)
    assert found["predicting the mean"]["RMSE"] == pytest.approx(y.std() * 120 / 119, rel=1e-3)
    assert found["cross-validated ridge"]["RMSE"] == pytest.approx(exact, rel=0.05)
    assert "leave-one-out" in text(page)


@pytest.mark.slow
def test_many_rows_are_scored_in_part(pair, page_of, monkeypatch):
    monkeypatch.setattr(held_out, "_MOST_SCORED", 250)
    assert "The scores are of 222 evenly spaced rows." in text(page_of(pair["lasso"]))


@pytest.mark.slow
def test_the_author_can_leave_it_out_and_cannot_give_bad_folds(pair, diabetes, page_of):
    page = page_of(pair, folds=False)
    assert "The author left out the test on held-out rows." in text(page)
    assert not tables(page, "Prediction")
    with pytest.raises(br.BayesregError, match="at least 2"):
        page_of(pair, folds=1)
    assert "5-fold" in page_of(br.fit(*diabetes, folds=RepeatedKFold(n_repeats=2), seed=1))


@pytest.mark.slow
def test_one_far_row_does_not_hide_a_clear_gain(page_of):
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=119), 40.0)
    words = text(page_of(br.fit(x, 2 * x + rng.normal(size=120) + 15 * (x == 40), seed=1)))
    assert "Clearly better than guessing the mean." in words
    assert "Over half of its squared error comes from 1 row." in words
