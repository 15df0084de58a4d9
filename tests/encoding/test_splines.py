"""Splines in whole fits: with no penalty, and on rows beyond those of training."""

import formulaic
import numpy as np
import pandas as pd
import pytest

import bayesreg as br

QUICK = {"seed": 1, "draws": 100, "check": False}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(20, 80, 90), "x": rng.normal(size=90)})
    return table.assign(sex=rng.choice(["f", "m"], 90), y=np.sin(table["age"] / 15) + rng.normal(0, 0.2, 90))


@pytest.mark.parametrize(
    "terms",
    [
        "cr(age, df=4)",
        "cr(age, knots=[50])",
        "cr(age, df=4) + cr(x, df=3)",
        "sex * cr(age, df=4)",
        "x + x:cr(age, df=3)",
        "0 + cr(age, df=4)",
    ],
)
def test_an_unpenalised_natural_spline_is_least_squares(table, terms, tmp_path):
    table, terms = table.assign(z=np.cos(np.arange(90))), f"{terms} + z"  # a fit needs a penalised column
    names = br.fit(f"y ~ {terms}", table, **QUICK).mean().coef.index
    fit = br.fit(f"y ~ {terms}", table, penalty_factor=1.0 * (names == "z"), **QUICK)
    columns = formulaic.model_matrix(terms, table).to_numpy(float)
    expected = columns @ np.linalg.lstsq(columns, table["y"])[0]
    for each in (fit, br.load(fit.save(tmp_path / "fit.nc"))):
        np.testing.assert_allclose(each.least_squares().predict(table), expected, atol=1e-9)


def test_only_an_unpenalised_natural_spline_loses_a_column(table):
    formula, names = "y ~ cr(age, df=3) + x", [f"cr(age, df=3)[{j}]" for j in (1, 2, 3)]
    assert br.fit(formula, table, penalty_factor={"x": 0}, **QUICK).mean().coef.index.tolist() == [
        *names,
        "x",
    ]
    fit = br.fit(formula, table, penalty_factor={"age": 0}, **QUICK)
    assert fit.mean().coef.index.tolist() == [*names[1:], "x"]
    youngest = table.nsmallest(1, "age").assign(x=0.0)
    assert fit.mean().predict(youngest).item() == pytest.approx(fit.mean().intercept)


@pytest.mark.filterwarnings("ignore::bayesreg.ConvergenceWarning")
@pytest.mark.parametrize("spline", ["bs", "cr"])
def test_a_spline_predicts_past_the_oldest_row(table, spline):
    fit = br.fit(f"y ~ {spline}(age, df=4) + x", table, penalty_factor={"age": 0}, **QUICK)
    found = fit.predict(
        pd.DataFrame({"age": table["age"].max() + np.array([0, 10, 20]), "x": 0}), kind="mean"
    )
    assert np.diff(found["mean"], 2) == pytest.approx(0, abs=1e-9)
    assert (found["upper"] - found["lower"]).is_monotonic_increasing
    oldest_apart = np.where(table["age"] > 77, 2, np.arange(90) % 2)
    assert fit.cross_predict(folds=oldest_apart).attrs["scores"]["r2"] > 0.5
