"""Each check finds its fault, passes its cure, and is shown wherever the fit is."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.cli import main

RUN = {"seed": 1, "progress": False}
QUIET = RUN | {"check": False, "chains": 2, "draws": 250}


def failed(fit):
    checks = fit.checks().drop("convergence")
    return checks.index[checks["verdict"] == "failed"].tolist()


def ordinary(seed, n=300, p=6):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    return rng, table, table @ rng.normal(0, 0.4, p)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(), br.Bernoulli(), br.Poisson()], ids=str)
def test_a_sound_model_fails_none(family, seed):
    rng, table, linear = ordinary(seed)
    site = np.arange(len(table)) % 25
    y = family.draw(rng, (linear + rng.normal(0, 0.5, 25)[site]).to_numpy(), 1.0, 1.0)
    table = table.assign(y=y, site=site, day=pd.date_range("2024", periods=len(table)))
    table = table.sort_values("y")  # which must not pass for an order in time
    fit = br.fit("y ~ . - day + (1 | site)", table, family=family, penalty_factor={"x0": 0}, **QUIET)
    assert {"predictive fit", "autocorrelation", "confounding", "slopes by cluster"} <= set(
        fit.checks().index
    )
    assert failed(fit) == []


def test_the_diabetes_data_raise_no_warning(diabetes):
    with warnings.catch_warnings(action="error"):
        checks = br.fit(*diabetes, **RUN).checks()
    assert checks.columns.tolist() == ["figure", "verdict", "finding", "cure"]
    assert (checks["verdict"] == "passed").all()
    assert (checks["cure"] == "").all()


@pytest.mark.slow
def test_two_classes_under_gaussian_noise_are_named_everywhere(tmp_path, capsys):
    rng, table, linear = ordinary(0)
    table["y"] = (linear + rng.logistic(size=len(table)) > 0).astype(int)
    with pytest.warns(br.BayesregWarning, match=r"only two values.*Bernoulli") as caught:
        fit = br.fit(table, "y", **RUN)
    assert len(caught) == 1
    assert failed(fit) == ["distinct responses"]
    assert "only two values" in repr(fit)
    assert "only two values" in fit._repr_html_()
    page = fit.report(tmp_path / "report.html", folds=False).read_text("utf-8")
    assert "Only with care." in page
    assert "treats it as a measurement" in page
    table.to_csv(tmp_path / "data.csv", index=False)
    assert main(["fit", str(tmp_path / "data.csv"), "--target", "y", "--seed", "1"]) == 0
    assert "only two values" in capsys.readouterr().err
    assert failed(br.fit(table, "y", family=br.Bernoulli(), **QUIET)) == []


def test_a_skewed_response_misfits_until_its_logarithm_is_taken():
    rng, table, linear = ordinary(0, n=1000)
    table["y"] = np.exp(linear + rng.normal(size=len(table)))
    assert failed(br.fit("y ~ .", table, **QUIET)) == ["predictive fit"]
    assert failed(br.fit("log(y) ~ .", table, **QUIET)) == []


def test_a_curve_misfits_until_it_has_a_spline():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(-2, 2, 1000)})
    table["y"] = 3 * table["x"] + 2 * np.sin(3 * table["x"]) + rng.normal(size=1000)
    assert failed(br.fit("y ~ x", table, **QUIET)) == ["predictive fit"]
    assert failed(br.fit("y ~ bs(x, df=8)", table, **QUIET)) == []


def test_a_narrow_slab_is_found_by_the_sigma_that_it_inflates():
    rng, table, _ = ordinary(0, n=100)
    y = 30 * table["x0"] + rng.normal(size=100)
    narrow, wide = (br.fit(table, y, prior=br.Horseshoe(slab=slab), **QUIET) for slab in (2, 30))
    assert failed(narrow) == ["slab width"]
    inflation = narrow.summary().loc["sigma", "median"] / wide.summary().loc["sigma", "median"]
    assert narrow.checks().loc["slab width", "figure"] == pytest.approx(inflation, rel=0.15)
    assert failed(wide) == []


def test_the_slopes_of_sleepstudy_differ_by_subject(data_folder):
    table = pd.read_csv(data_folder / "sleepstudy.csv")
    fit = br.fit("Reaction ~ Days + (1 | Subject)", table, **QUIET)
    assert failed(fit) == ["slopes by cluster"]
    assert "By Subject, the slope of 'Days'" in fit.checks().loc["slopes by cluster", "finding"]


@pytest.mark.parametrize("size", [2, 10])
def test_noise_that_grows_with_a_column_is_not_taken_for_slopes_that_differ(size):
    rng, table, linear = ordinary(0, n=1000, p=2)
    table = table.assign(site=np.arange(1000) // size, y=linear + table["x0"] * rng.normal(size=1000))
    assert "slopes by cluster" not in failed(br.fit("y ~ . + (1 | site)", table, **QUIET))
