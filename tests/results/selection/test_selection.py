import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import bayesreg as br

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::bayesreg.BayesregWarning")


@pytest.mark.parametrize(
    "options", [{"threshold": 0.15}, {"prob": 0.99}, {"method": "interval"}, {}, {"size": 2}]
)
def test_each_rule_finds_the_two_signals(fit, dask_fit, table, options):
    for each in (fit, dask_fit):
        found = each.select(**options)
        assert found.names == ["a", "b"]
        assert found.coef[["c", "d"]].eq(0).all()
        np.testing.assert_allclose(found.predict(table), found.intercept + table[list("abcd")] @ found.coef)
        assert found.predict(table).mean() == pytest.approx(table["y"].mean(), abs=0.01)


def test_the_threshold_is_on_the_standardized_mean(fit, table):
    size = fit.mean().coef["b"] * table["b"].std() / table["y"].std()
    assert "b" in fit.select(threshold=abs(size) * 0.999).names
    assert "b" not in fit.select(threshold=abs(size) * 1.001).names
    assert fit.select(threshold=0).coef.tolist() == fit.mean().coef.tolist()
    assert fit.select(threshold=9).names == []


def test_the_mode_selects_its_support(make):
    fit = make(prior=br.ParkCasella(30))
    assert fit.select("map").names == ["a", "b"]
    pd.testing.assert_series_equal(fit.select("map").coef, fit.map().coef)
    with pytest.raises(br.BayesregError, match="no finite mode"):
        make(prior=br.Horseshoe(), draws=10).select("map")


@pytest.mark.parametrize("options", [{"threshold": 9}, {"method": "interval"}, {"size": 0}])
def test_unpenalized_columns_are_always_kept(make, kinds, options):
    assert "c" in make(**kinds["weighted"]).select(**options).names


@pytest.mark.filterwarnings("ignore:Perfect separation")  # statsmodels' words for an exact fit
@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_projection_is_the_regression_on_the_posterior_fit(any_fit, size):
    found = any_fit.select(size=size)
    X, _, weights = any_fit.training_data()
    target = any_fit.predict(kind="mean")["mean"]
    family = sm.families.Binomial() if any_fit.classes else sm.families.Gaussian()

    def regress(names):
        columns = sm.add_constant(X[names]) if found.intercept else X[names]
        return sm.GLM(target, columns, family, var_weights=weights).fit()

    expected = regress(found.names)
    np.testing.assert_allclose(found.coef[found.names], expected.params[found.names], rtol=1e-6)
    np.testing.assert_allclose(found.predict(X), expected.fittedvalues, rtol=1e-6)
    if any_fit.classes:
        assert found.path.loc[size, "divergence"] == pytest.approx(expected.deviance / 2, abs=1e-8)
    else:  # no other column would have done better than the last one added
        before = [name for name in found.names if name != found.path.loc[size, "added"]]
        best = min(X.columns.difference(before), key=lambda name: regress([*before, name]).deviance)
        assert best == found.path.loc[size, "added"]


def test_the_suggested_size_is_the_first_inside_the_credible_ball(fit, flat):
    found, X = fit.select(), fit.training_data()[0]
    X = (X - X.mean()).to_numpy()
    radius = np.quantile(np.linalg.norm((flat(fit, "beta") - fit.mean().coef.to_numpy()) @ X.T, axis=1), 0.95)
    inside = [np.linalg.norm(X @ (fit.select(size=k).coef - fit.mean().coef)) <= radius for k in range(5)]
    assert found.suggested_size == inside.index(True) == 2
    assert (found.path["farther"] >= 0.05).tolist() == inside


def test_projection_of_noise_keeps_nothing(table):
    found = br.fit(table[["c", "d"]], table["y"], seed=1, check=False).select()
    assert found.names == []
    assert found.predict(table).nunique() == 1
    assert "0 of 2" in repr(found)


def test_projection_keeps_a_column_that_separates_the_classes():
    X = np.random.default_rng(0).normal(size=(30, 2))
    assert br.fit(X, X[:, 0] > 0, family=br.Bernoulli(), seed=1, check=False).select().names == ["x0"]


def test_projection_with_more_columns_than_rows(wide_fit):
    assert wide_fit.select(size=1).names == ["x7"]
    assert wide_fit.select(size=24).path["divergence"].iloc[-1] < 1e-12
    with pytest.raises(br.BayesregError, match="at most 24"):
        wide_fit.select(size=25)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "best"}, "method must be"),
        ({"method": "threshold"}, "threshold must be"),
        ({"threshold": -1}, "threshold must be"),
        ({"threshold": 0.1, "size": 2}, "one rule at a time"),
        ({"method": "map", "prob": 0.9}, "one rule at a time"),
        ({"prob": 1}, "between 0 and 1"),
        ({"size": 1.5}, "whole number"),
    ],
)
def test_bad_options_are_refused(fit, options, cause):
    with pytest.raises(br.BayesregError, match=cause):
        fit.select(**options)


def test_prostate_agrees_with_the_elements_of_statistical_learning(data_folder):
    """Table 3.3 of Hastie, Tibshirani and Friedman."""
    data = pd.read_csv(data_folder / "prostate_corrected.data", sep="\t", index_col=0)
    X, y, train = data.iloc[:, :8], data["lpsa"], data["train"] == 1
    X = (X - X.mean()) / X.std()
    prior = br.Laplace.from_penalty(br.Penalty(l1=0.209 * 67), sigma=0.7)
    fit = br.fit(X[train], y[train], prior=prior, sigma=0.7, seed=1)
    for estimate, published, error in [
        (fit.least_squares(), [2.465, 0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267], 0.521),
        (fit.select("map"), [2.468, 0.533, 0.169, 0, 0.002, 0.094, 0, 0, 0], 0.479),
    ]:
        np.testing.assert_allclose([estimate.intercept, *estimate.coef], published, atol=0.001)
        assert np.mean((estimate.predict(X[~train]) - y[~train]) ** 2) == pytest.approx(error, abs=0.001)
    assert fit.select("map").names == ["lcavol", "lweight", "lbph", "svi"]
