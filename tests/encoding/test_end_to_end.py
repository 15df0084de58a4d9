"""From a file or a Dask data frame to a fit and its predictions."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br

QUICK = {"draws": 100, "chains": 2, "seed": 3, "check": False}


def test_the_two_wine_files_give_the_same_coefficients(data_folder):
    plain = br.fit(br.read_table(data_folder / "winequality-red.csv"), "quality", **QUICK)
    table = br.read_table(data_folder / "winequality-red_decimal_comma.csv")
    with pytest.warns(br.BayesregWarning, match="Left out 'Id'"):
        unasked = br.fit(table, "quality", **QUICK)
    for fit in (unasked, br.fit("quality ~ . - Id", table, **QUICK)):
        pd.testing.assert_series_equal(fit.mean().coef, plain.mean().coef, rtol=1e-6, atol=0)
        pd.testing.assert_series_equal(fit.map().coef, plain.map().coef, rtol=1e-6, atol=0)


@pytest.mark.slow
def test_ames_fits_with_imputing_and_predicts_its_test_file(data_folder):
    train, test = (br.read_table(data_folder / f"ames_{part}.csv") for part in ("train", "test"))
    fit = br.fit("log(SalePrice) ~ . - Id", train, missing="impute", **QUICK)
    assert "MasVnrType[None]" in fit.mean().coef.index
    predicted = fit.predict(test)
    assert predicted.index.equals(test.index)
    assert ((predicted["lower"] < predicted["mean"]) & (predicted["mean"] < predicted["upper"])).all()
    # The test file has no prices, but it is a random half of the same sales.
    prices = np.log(train.SalePrice)
    assert predicted["mean"].mean() == pytest.approx(prices.mean(), abs=0.05)
    assert predicted["mean"].std() == pytest.approx(prices.std(), rel=0.15)


def test_no_intercept_keeps_both_levels():
    table = pd.DataFrame({"s": list("fmfmfm"), "y": [1.0, 5, 2, 6, 3, 7]})
    mode = br.find_map(table, "y", prior=br.Normal(1e6), sigma=1, intercept=False)
    assert mode.coef.to_dict() == pytest.approx({"s[f]": 2, "s[m]": 6})


def test_the_dask_fit_equals_the_fit_in_memory():
    dd = pytest.importorskip("dask.dataframe")
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "far", "idle"])
    table["g"], table["keep"] = rng.choice(list("pqr"), 400), np.arange(400) // 100 != 1
    table["y"] = table.a - table.far + (table.g == "q") + rng.normal(size=400)
    table["far"] += 1e8
    table.loc[::17, "a"] = np.nan
    lazy = dd.from_pandas(table, npartitions=8)
    formula = "y ~ a + far + idle + C(g, reference='p')"
    options = {"prior": br.Laplace(0.05), "sigma": 1.0, "missing": "drop", **QUICK}
    found, expected = (br.fit(formula, each[each.keep], **options) for each in (lazy, table))

    assert found.map().coef["idle"] == 0
    for estimate in ("map", "penalized", "mean"):
        ours, theirs = getattr(found, estimate)(), getattr(expected, estimate)()
        pd.testing.assert_series_equal(ours.coef, theirs.coef, rtol=1e-7, atol=1e-9)
        assert ours.intercept == pytest.approx(theirs.intercept, rel=1e-7)
    columns = ["map", "penalized", "mean", "median", "sd", "lower", "upper", "ols"]
    pd.testing.assert_frame_equal(found.compare()[columns], expected.compare()[columns], rtol=1e-6, atol=1e-9)
    with pytest.raises(br.BayesregError, match="needs the rows"):
        found.loo()
