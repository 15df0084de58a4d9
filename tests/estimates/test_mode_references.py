"""Modes against published numbers, other packages and closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes

import bayesreg as br
from bayesreg.estimates.least_squares import least_squares
from tests.held_regressions import regression_of


@pytest.mark.parametrize(
    ("options", "sigma", "expected"),
    [
        (
            {"sigma": 54},
            54,
            [
                0,
                -211.8075,
                524.558577,
                305.686876,
                -149.093318,
                0,
                -188.538225,
                52.667483,
                522.259414,
                59.582835,
            ],
        ),
        (
            {"kind": "joint"},
            53.461445,
            [
                0,
                -212.057226,
                524.599242,
                305.838498,
                -149.895548,
                0,
                -187.909454,
                53.603331,
                522.392884,
                59.668371,
            ],
        ),
    ],
)
def test_diabetes(diabetes, options, sigma, expected):
    mode = br.find_map(*diabetes, prior=br.ParkCasella(0.237), standardize="l2", **options)
    assert_allclose(mode.coef, expected, atol=1e-6)
    assert mode.coef[["age", "s2"]].tolist() == [0, 0]
    assert mode.sigma == pytest.approx(sigma, abs=1e-6)
    assert mode.penalty.l1 == pytest.approx(0.237 * sigma)
    assert mode.kkt < 1e-11
    assert mode.unique


GLMNET_LASSO = (
    "-228.762777 0 -15.1668598 5.57946006 0.953836234 -0.0785938018 0 -0.778167867 0 44.3617375 0.147202297"
)
GLMNET_RIDGE = (
    "-219.857586 0.01235894 -19.013003 5.16787785 1.02025154 -0.0944024719 -0.120007333 -0.700981421 "
    "4.3242418 39.0517525 0.374662408"
)


@pytest.mark.parametrize(
    ("prior", "lam", "alpha", "expected"),
    [
        (br.Laplace, 2, 1, GLMNET_LASSO),
        (br.ParkCasella, 2, 1, GLMNET_LASSO),
        (br.Normal, 10, 0, GLMNET_RIDGE),
        (br.ConjugateNormal, 10, 0, GLMNET_RIDGE),
    ],
    ids=lambda value: str(value)[:30],
)
def test_glmnet_on_raw_diabetes(prior, lam, alpha, expected):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    penalty = br.Penalty.from_glmnet(lam, alpha=alpha, n=len(y), sd_y=y.std())
    mode = br.find_map(X, y, prior=prior.from_penalty(penalty, sigma=50), sigma=50)
    assert_allclose([mode.intercept, *mode.coef], np.array(expected.split(), dtype=float), rtol=1e-6)


@pytest.mark.parametrize(("cross", "scale", "expected"), [(1.96, 0.5, 0), (1.3, 1, 0.3)])
def test_hans_one_predictor(cross, scale, expected):
    x = np.array([0.6, 0.8])
    mode = br.find_map(
        x[:, None], cross * x, prior=br.Laplace(scale), sigma=1, intercept=False, standardize=None
    )
    assert_allclose(mode.coef, [expected], rtol=1e-13)
    assert mode.intercept == 0


@pytest.mark.parametrize(("scale", "expected"), [(1 / 3, 3 + np.sqrt(3)), (1 / 5, 0)])
def test_the_higher_of_two_modes(scale, expected):
    x, noise = np.zeros((2, 10))
    x[:2] = noise[2:4] = np.array([1, -1]) / np.sqrt(2)
    mode = br.find_map(
        x[:, None],
        5 * x + noise,
        prior=br.Laplace(scale),
        sigma=br.Jeffreys(),
        kind="joint",
        standardize=None,
    )
    assert_allclose(mode.coef, [expected], rtol=1e-12)
    assert "highest of 2 local modes" in mode.note


def test_prostate(data_folder):
    data = pd.read_csv(data_folder / "prostate_corrected.data", sep="\t", index_col=0)
    training, y, X = data["train"] == 1, data["lpsa"], data.drop(columns=["train", "lpsa"])
    X = (X - X.mean()) / X.std()
    lasso = br.find_map(X[training], y[training], prior=br.ParkCasella(0.209 * 67), sigma=1)
    for estimate, expected, error in [
        (lasso, [2.468, 0.533, 0.169, 0, 0.002, 0.094, 0, 0, 0], 0.479),
        (
            least_squares(regression_of(lasso)),
            [2.465, 0.68, 0.263, -0.141, 0.21, 0.305, -0.288, -0.021, 0.267],
            0.521,
        ),
    ]:
        assert_allclose([estimate.intercept, *estimate.coef], expected, atol=1e-3)
        assert ((estimate.predict(X[~training]) - y[~training]) ** 2).mean() == pytest.approx(error, abs=1e-3)


@pytest.mark.parametrize("shift", [0, 30])
def test_orthogonal_lasso_is_soft_thresholding(table, twin, shift):
    X, y = table
    mode = br.find_map(X, y + shift, prior=br.Laplace(1), sigma=1)
    assert_allclose(mode.coef, [1.85, 0], rtol=1e-13)
    assert mode.intercept == pytest.approx(shift, abs=1e-13)
    assert twin(mode).estimator.alpha == 0.25


def test_a_coefficient_exactly_at_the_threshold_is_zero(table):
    assert br.find_map(*table, prior=br.ParkCasella(0.4), sigma=1).coef["x2"] == 0


def test_orthogonal_ridge_in_each_convention(table):
    mode = br.find_map(*table, prior=br.ConjugateNormal(4), sigma=1)
    assert_allclose(mode.coef, [1.05, 0.05], rtol=1e-13)
    assert mode.penalty.to_sklearn(n=4) == {"alpha": 4}
    assert mode.penalty.to_statsmodels(n=4)["alpha"] == 1
    assert mode.penalty.to_glmnet(n=4, sd_y=table[1].std())["lambda"] == pytest.approx(2.11187, abs=1e-5)


def test_a_constant_column_changes_nothing(table, twin):
    X, y = table
    with pytest.warns(br.BayesregWarning, match="tenth"):
        mode = br.find_map(X.assign(tenth=0.1), y, prior=br.Laplace(1), sigma=1)
    for estimate in (mode, twin(mode)):
        assert_allclose(estimate.coef, [1.85, 0, 0], rtol=1e-12)


def test_scaling_is_not_ignored(table):
    X, y = table
    X = X.assign(x1=100 * X["x1"])
    on, off = (br.find_map(X, y, prior=br.Laplace(1), sigma=1, standardize=each) for each in ("sd", None))
    assert_allclose([on.coef["x1"], off.coef["x1"]], [0.0185, (840 - 1) / 40_000], rtol=1e-13)
