from pathlib import Path

import numpy as np
import pytest

import bayesreg as br

FIT = "fit data.csv --formula 'log(w) ~ a + b' --seed 1 --save fit.nc"


@pytest.mark.slow
def test_effects_and_predictions_in_the_response_s_units(run, table):
    effects = run(f"{FIT} --effects percent --format json").json()
    fit = br.load("fit.nc")
    assert effects["effects"] == "percent"
    assert [row["map"] for row in effects["coefficients"]] == pytest.approx(100 * np.expm1(fit.map().coef))
    assert "% change" in run(f"{FIT} --effects response").out
    found = run("predict fit.nc data.csv --scale response --format csv").frame()
    np.testing.assert_allclose(found, fit.predict(table, scale="response"))


def test_a_median_is_called_one(run, table):
    run(f"{FIT} --family student-t")
    result = run("predict fit.nc data.csv --scale response --keep group --format csv")
    assert list(result.frame()) == ["group", "median", "lower", "upper"]
    assert "too heavy for it to have a mean" in result.err


@pytest.mark.slow
def test_cross_predict_uses_the_folds_that_the_fit_saved(run, table):
    assert run(f"{FIT} --lam cv --folds group").status == 0
    expected = br.load("fit.nc", data=table).cross_predict(folds=table["group"], scale="response")
    result = run("cross-predict fit.nc --data data.csv --scale response --format csv")
    np.testing.assert_allclose(result.frame(), expected.assign(observed=table["w"]))
    assert f"rmse {expected.attrs['scores']['rmse']:.4f}" in result.err
    assert "(--data)" in run("cross-predict fit.nc").refusal()
    assert run(f"{FIT} --lam cv --folds group --save-rows").status == 0
    record = run("cross-predict fit.nc --folds 3 --seed 2 --format json").json()
    assert record["scores"] == br.load("fit.nc", data=table).cross_predict(folds=3, seed=2).attrs["scores"]
    assert len(record["predictions"]) == 60
    assert "fit --folds" in run("cross-predict fit.nc --folds group").refusal()


@pytest.mark.slow
def test_the_report_names_its_file_and_takes_a_note(run, table):
    line = "report data.csv --target y --prior park-casella --folds 3 --note 'For <you>.' --out r.html"
    assert run(line).status == 0
    page = Path("r.html").read_text(encoding="utf-8")
    assert [each for each in ("60 rows of data.csv", "For &lt;you&gt;.", "3-fold") if each not in page] == []


def test_effects_that_do_not_apply_are_refused_before_sampling(run, table, monkeypatch):
    monkeypatch.setattr(br, "fit", None)
    assert "ratios" in run("fit data.csv --formula 'sqrt(w) ~ a' --effects response").refusal()
    assert "not constant ratios" in run("fit data.csv --target y --effects ratio").refusal()
    assert "not constant ratios" in run("report data.csv --target y --effects ratio --out r.html").refusal()
