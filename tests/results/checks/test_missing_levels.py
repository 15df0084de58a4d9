"""A gap in a factor may be a cause of the response or an effect of it, and a fit says when that matters."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesreg as br

QUICK = {"missing": "impute", "chains": 2, "draws": 400, "seed": 0, "check": False}
ROWS = 2000
UNMARKED = "y ~ . - g + C(g, mark_missing=False)"


def with_gaps(cause, effect=0.0):
    """x and the level "b" each have an effect of 1, and a gap has `effect`."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=ROWS), "g": rng.choice(list("abc"), ROWS)})
    table["y"] = table.x + (table.g == "b") + rng.normal(size=ROWS)
    is_gap = rng.random(ROWS) < (expit(1.5 * table[cause] - 1.5) if cause else 0.3)
    return table.assign(g=table.g.mask(is_gap), y=table.y + effect * is_gap)


def check(fit):
    return fit.checks().loc["missing levels"]


def errors_of_slope(fit):
    row = fit.summary().loc["beta[x]"]
    return abs(row["mean"] - 1) / row["sd"]


@pytest.mark.parametrize("frame", [pd.DataFrame, dd.from_pandas], ids=["pandas", "dask"])
def test_gaps_that_the_response_caused_fail_and_the_cure_gives_the_true_slope(frame):
    table = frame(with_gaps("y"))
    marked, unmarked = (br.fit(formula, table, **QUICK) for formula in ("y ~ x + g", UNMARKED))
    assert errors_of_slope(marked) > 5
    assert check(marked)["verdict"] == "failed"
    assert UNMARKED in check(marked)["cure"]
    assert errors_of_slope(unmarked) < 3
    assert unmarked.mean().coef.index.tolist() == ["x", "C(g)[a]", "C(g)[b]", "C(g)[c]"]


def test_the_figure_is_the_change_that_leaving_out_the_indicator_makes():
    table = with_gaps("y")
    table["g"] = table.g.mask(table.g.notna(), np.resize(["a", "b"], ROWS))  # x then has the only effect
    marked, unmarked = (br.fit(formula, table, **QUICK) for formula in ("y ~ x + g", UNMARKED))
    first, second = (fit.summary().loc["beta[x]"] for fit in (marked, unmarked))
    assert check(marked)["figure"] == pytest.approx((second["mean"] - first["mean"]) / first["sd"], rel=0.15)


def test_the_bias_is_found_when_an_interaction_spreads_it_over_columns():
    assert check(br.fit("y ~ x * g", with_gaps("y"), **QUICK))["verdict"] == "failed"


@pytest.mark.slow
@pytest.mark.parametrize(("family", "cuts"), [(br.Bernoulli(), [0.5]), (br.Ordinal(), [-0.5, 1])], ids=str)
def test_the_bias_is_found_under_a_link(family, cuts):
    table = with_gaps("y")
    table["y"] = np.digitize(table.y, cuts)
    assert check(br.fit("y ~ x + g", table, family=family, **QUICK))["verdict"] == "failed"


def test_gaps_in_the_same_rows_of_two_factors_are_judged_together():
    table = with_gaps("y")
    table["h"] = pd.Series(np.resize(["u", "v"], ROWS)).mask(table.g.isna())
    assert "lack 'g' and 'h'" in check(br.fit("y ~ x + g + h", table, **QUICK))["finding"]


def test_a_fact_that_goes_with_another_column_fails_and_its_own_level_gives_the_true_slope():
    table = with_gaps("x", effect=-2.0)
    assert check(br.fit("y ~ x + g", table, **QUICK))["verdict"] == "failed"
    filled = br.fit("y ~ x + g", table.fillna({"g": "none"}), **QUICK)
    assert "missing levels" not in filled.checks().index
    assert errors_of_slope(filled) < 3


@pytest.mark.parametrize(("cause", "effect"), [(None, 0.0), (None, -2.0), ("x", 0.0)])
def test_gaps_pass_if_the_other_coefficients_are_the_same_on_either_reading(cause, effect):
    fit = br.fit("y ~ x + g", with_gaps(cause, effect), **QUICK)
    assert check(fit)["verdict"] == "passed"
    assert errors_of_slope(fit) < 3


@pytest.mark.slow
def test_a_factor_without_the_indicator_predicts_saves_and_has_effects(tmp_path):
    table = with_gaps("y")
    fit = br.fit(UNMARKED, table, **QUICK)
    new = pd.DataFrame({"x": 0.0, "g": ["a", "b", "c", None]})
    predicted = fit.predict(new, kind="mean")["mean"]
    assert predicted[1] - predicted[0] == pytest.approx(1, abs=0.2)
    assert predicted[3] == pytest.approx(predicted[:3].mean(), abs=0.05)
    loaded = br.load(fit.save(tmp_path / "fit.nc"), data=table)
    pd.testing.assert_series_equal(loaded.predict(new, kind="mean")["mean"], predicted)
    pd.testing.assert_frame_equal(loaded.effect("g"), fit.effect("g"))
    assert "(missing)" not in fit.report(tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_the_failure_stays_with_a_fit_that_is_saved_without_its_rows(tmp_path):
    loaded = br.load(br.fit("y ~ x + g", with_gaps("y"), **QUICK).save(tmp_path / "fit.nc"))
    assert check(loaded)["verdict"] == "failed"
    assert "why some rows lack g" in loaded.report(tmp_path / "report.html").read_text("utf-8")


def test_a_level_that_is_spelled_like_the_indicator_stays():
    assert "C(g)[(missing)]" in br.fit(UNMARKED, with_gaps(None).fillna("(missing)"), **QUICK).mean().coef


def test_mark_missing_takes_only_true_or_false():
    with pytest.raises(br.BayesregError, match="mark_missing=False"):
        br.fit("y ~ C(g, mark_missing='no')", with_gaps(None), **QUICK)
