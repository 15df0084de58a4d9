"""What the written page holds, for each kind of fit."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from tests.report.reading import code, tables, text, value

ESTIMATES = {
    "MAP": "map",
    "penalised": "penalized",
    "posterior mean": "mean",
    "CV": "cv",
    "least squares": "ols",
}
POSTERIOR = {"mean": "mean", "2.5%": "lower", "97.5%": "upper", "MAP": "map", "R-hat": "r_hat"}


def read(path):
    return path.read_text(encoding="utf-8")


def test_the_sections_come_in_order(pair_page):
    sections = ["summary", "variables", "map", "prediction", "checks", "penalty", "run", "coefficients"]
    assert re.findall('<section id="(.*)">', read(pair_page)) == sections
    assert read(pair_page).count("<img") == 12
    assert f"bayesreg {br.__version__}, Python 3" in text(read(pair_page))
    assert tables(read(pair_page), "Models and sampling")[0]["seed"] == {"lasso": "1", "ridge": "1"}


@pytest.mark.parametrize(("label", "columns"), [("Estimates", ESTIMATES), ("Every coefficient", POSTERIOR)])
def test_the_tables_are_those_of_compare(pair, pair_page, label, columns):
    for fit, table in zip(pair.values(), tables(read(pair_page), label), strict=True):
        for name, row in fit.compare().iterrows():
            shown = [float(table[name][heading]) for heading in columns]
            assert shown == pytest.approx(row[list(columns.values())].tolist(), rel=6e-4)


def test_the_code_on_the_page_gives_the_map(pair, pair_page, awkward, awkward_page):
    blocks = code(read(pair_page) + read(awkward_page), "scikit-learn")
    for fit, block in zip([*pair.values(), awkward], blocks, strict=True):
        names = dict(zip("Xyw", fit.training_data(), strict=True))
        exec(block, names)
        np.testing.assert_allclose(names["coef"], fit.map().coef, atol=1e-6 * fit.map().coef.abs().max())
        assert names["intercept"] == pytest.approx(fit.map().intercept, rel=1e-6)


def test_each_convention_gives_the_map(pair, pair_page, diabetes):
    import statsmodels.api as sm
    from sklearn import linear_model

    X, y = diabetes
    Z, y = ((X - X.mean()) / X.std(ddof=0)).to_numpy(), (y - y.mean()).to_numpy()
    shown = tables(read(pair_page), "The penalty in each convention")
    for (name, fit), table in zip(pair.items(), shown, strict=True):
        given = {
            key: {k: float(v) for k, v in re.findall(r"(\S+) = ([^,]+)", row["value"])}
            for key, row in table.items()
        }
        b = (fit.map().coef * X.std(ddof=0)).to_numpy()
        estimator = getattr(linear_model, table["scikit-learn"]["form"])(tol=1e-12, **given["scikit-learn"])
        np.testing.assert_allclose(estimator.set_params(max_iter=10**5).fit(Z, y).coef_, b, atol=1e-3)
        found = sm.OLS(y, Z).fit_regularized(maxiter=1000, **given["statsmodels"]).params
        np.testing.assert_allclose(found, b, atol=1e-3)
        assert given["constrained"]["t"] == pytest.approx(
            np.linalg.norm(b, 1 if name == "lasso" else 2), 1e-5
        )
        j, (textbook,) = np.argmax(b), given["textbook"].values()  # the gradient of the RSS balances it
        assert 2 * Z[:, j] @ (y - Z @ b) == pytest.approx(
            textbook * (1 if name == "lasso" else 2 * b[j]), 1e-5
        )


def test_names_stay_text(awkward, awkward_page):
    page = read(awkward_page)
    assert not re.search("<script|<i>|<b>R|\u202e", page)
    (table,), (estimates,) = tables(page, "Every coefficient"), tables(page, "Estimates")
    assert set(table) == {name.replace("\u202e", r"\u202e") for name in awkward.mean().coef.index}
    assert value(table["intercept"]["mean"]) == pytest.approx(awkward.mean().coef["intercept"], 1e-3)
    assert value(estimates["(intercept)"]["MAP"]) == pytest.approx(awkward.map().intercept, 1e-3)
    assert table["k"]["ESS"] == ""
    figures = [ElementTree.fromstring(base64.b64decode(it)) for it in re.findall('base64,([^"]+)"', page)]
    labels = {each.text for figure in figures for each in figure.findall(".//{*}text")}
    assert {"$a$", "=A1+1", "_under", "cost $ <i>$"} <= labels


def test_imputation_weights_and_factors_are_said(awkward_page):
    page = read(awkward_page)
    assert "5 missing values in =A1+1 were imputed" in text(page)
    assert "Constant, and so given 0: k." in text(page)
    (run,) = tables(page, "Models and sampling")
    assert run["rows"] == {"Bayesian lasso": "weighted"}
    assert run["columns"]["Bayesian lasso"].endswith("2 with a penalty factor")


@pytest.mark.slow
def test_a_loaded_fit_gives_the_same_page(awkward, awkward_page, tmp_path):
    loaded = br.load(awkward.save(tmp_path / "fit.nc", rows=True))
    assert read(loaded.report(tmp_path / awkward_page.name, title="</title><b>R&D</b>")) == read(awkward_page)


@pytest.mark.slow
def test_the_horseshoe_has_no_mode(diabetes, pair, page_of):
    page = page_of({"horseshoe": br.fit(*diabetes, prior=br.Horseshoe(), seed=1), "lasso": pair["lasso"]})
    assert "horseshoe There is no MAP. Horseshoe has no finite mode" in text(page)
    assert ["MAP" in table["bmi"] for table in tables(page, "Estimates")] == [False, True]
    assert len(code(page, "glmnet")) == 1


@pytest.mark.slow
def test_student_t_has_a_mode_and_no_code(diabetes, page_of):
    page = page_of(br.fit(*diabetes, family=br.StudentT(4), draws=200, check=False, seed=1))
    assert "There is no penalised estimate to compare." in text(page)
    assert "a higher one may exist" in text(page)
    assert "<pre" not in page


@pytest.mark.slow
def test_a_binary_fit_says_which_class_the_signs_favour(diabetes, page_of):
    X, y = diabetes
    labels = pd.Series(np.where(y > 140, "high", "low"), name="progress")
    page = page_of(br.fit(X, labels, family=br.Bernoulli(), draws=200, check=False, seed=1))
    assert "the changes in the probability that progress is 'low', in percentage points" in text(page)
    assert re.search(r"bmi: −\d+ points \(−\d+ to −", text(page))
    assert "odds ratios, which multiply the odds that progress is 'low'" in text(page)
    assert "(Brier score)" in text(page)
    assert "σ =" not in text(page)
    assert "LogisticRegression(" in code(page, "scikit-learn")[0]


@pytest.mark.slow
def test_a_dask_fit_leaves_out_what_needs_rows(diabetes, tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    X, y = diabetes
    fit = br.fit(dd.from_pandas(X[["bmi", "s5"]].assign(y=y), npartitions=3), "y", seed=1)
    page = read(fit.report(tmp_path / "report.html"))
    assert "keeps sums and not the rows" in text(page)
    assert f"R² is {fit.r2()['median']:.2f}" in text(page)
    assert "Predictive check" not in page
    assert page.count("<img") == 5


@pytest.mark.slow
def test_a_wide_fit_shows_the_largest(page_of):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(25, 600))
    page = page_of(br.fit(X, 5 * X[:, 417] + rng.normal(size=25), draws=200, check=False, seed=1))
    assert "30 of 600 are shown" in text(page)
    assert list(tables(page, "Estimates")[0])[:2] == ["(intercept)", "x417"]
    assert "It keeps x417" in text(page)
    assert "fit, the cross-validated lasso" in text(page)
    assert "too few rows to determine every coefficient" in text(page)


@pytest.mark.slow
def test_a_solution_that_is_not_unique_is_judged_by_its_fitted_values(diabetes, page_of):
    X, y = diabetes
    page = page_of(br.fit(X[["bmi", "s5"]].assign(twin=X["bmi"]), y, draws=200, check=False, seed=1))
    assert "In their fitted values, yes; the solution is not unique." in text(page)


@pytest.mark.slow
def test_fits_of_different_rows_are_scored_and_not_ranked(diabetes, pair, page_of):
    X, y = diabetes
    page = page_of({"all": pair["lasso"], "some": br.fit(X[["bmi"]][:100], y[:100], seed=1)})
    assert "fits of different data" in text(page)
    assert list(tables(page, "Prediction")[0]["some"]) == ["RMSE", "R²", "coverage", "elpd", "its s.e."]


@pytest.mark.slow
def test_a_failure_leaves_the_old_file(pair, tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr("bayesreg.report.page.gallery", lambda views: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pair["lasso"].report(path)
    assert list(tmp_path.iterdir()) == [path]
    assert read(path) == "old"


def test_refusals(pair, tmp_path):
    fit, path = pair["lasso"], tmp_path / "report.html"
    for fits, where, message in [
        ({}, path, "no fits"),
        ([fit], path, "not list"),
        (dict.fromkeys("abcdefghi", fit), path, "up to 8"),
        (fit, None, "name of a file"),
        (fit, tmp_path, "not an ordinary file"),
        (fit, tmp_path / "absent" / "report.html", "Cannot write"),
    ]:
        with pytest.raises(br.BayesregError, match=message):
            br.write_report(fits, where)
    assert not list(tmp_path.iterdir())
