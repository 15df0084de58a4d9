"""The group lasso's mode, its penalty, and the estimates beside it."""

import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import bayesreg as br
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.kkt import kkt_residual
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.tuning.cross_validation import cross_validate, splits_of
from tests.held_regressions import regression_of

pytestmark = pytest.mark.filterwarnings("error::bayesreg.errors.ConvergenceWarning")
LABELS = np.array([0, 1, 2, 0, 2, 0, 3, 3, 4, 3])
FACTORS = np.array([0.6, 0.0, 1.5, 1.0, 2.0])[LABELS]


def assert_optimal(X, score, coef, labels, l1, weights=None):
    """In the data's own terms: a group's penalty is l1·√rank times the sd of its contribution."""
    weights = np.ones(len(X)) if weights is None else weights
    root = np.sqrt(weights)
    A = root[:, None] * (X - np.average(X, axis=0, weights=weights))
    assert abs(score.sum()) < 1e-8 * np.abs(score).sum()
    for label in np.unique(labels):
        own, threshold = A[:, labels == label], np.broadcast_to(l1, len(labels))[labels == label][0]
        threshold *= np.sqrt(np.linalg.matrix_rank(own) / weights.sum())
        pull, fitted = own @ np.linalg.lstsq(own, score / root)[0], own @ coef[labels == label]
        if fitted.any():
            assert_allclose(pull, threshold * fitted / np.linalg.norm(fitted), atol=1e-9)
        else:
            assert np.linalg.norm(pull) <= threshold


def test_the_birthwt_mode(data_folder):
    """Solved independently. grpreg's vignette prints the same numbers to within 3e-4."""
    table = pd.read_csv(data_folder / "birthwt_grouped.csv")
    groups = np.repeat(range(8), [3, 3, 2, 1, 2, 1, 1, 3])
    lam = br.GroupLasso.from_penalty(br.Penalty.from_grpreg(0.05, n=189), sigma=0.7).lam
    mode = br.find_map(table.iloc[:, :16], table["bwt"], prior=br.GroupLasso(lam, groups), sigma=0.7)
    expected = [0.140742, 0.625972, 0.376736, 0.746906, -0.158501, 0.582859, 0.183462, -0.061040]
    expected += [-0.187781, -0.174249, 0.057004, -0.297744, -0.380491, 0, 0, 0]
    assert_allclose([mode.intercept, *mode.coef], [3.028911, *expected], rtol=0, atol=1e-6)
    assert (mode.coef.iloc[-3:] == 0).all()
    assert mode.kkt < 1e-13
    assert mode.unique
    assert mode.penalty.to_skglm(n=189) == {"alpha": pytest.approx(0.05)}


@pytest.mark.parametrize("kind", ["conditional", "joint"])
def test_groups_of_one_give_the_lasso(simulate, twin, kind):
    data = simulate(40, 8)
    options = {"sigma": 1.2 if kind == "conditional" else None, "kind": kind, "penalty_factor": data.factors}
    grouped, plain = (
        br.find_map(data.X, data.y, prior=prior(6), **options) for prior in (br.GroupLasso, br.ParkCasella)
    )
    assert 0 < np.count_nonzero(plain.coef) < 8
    assert_allclose(grouped.coef, plain.coef, rtol=1e-12)
    assert_allclose(twin(grouped).coef, plain.coef, atol=1e-9)


@pytest.mark.parametrize("n", [60, 9])
@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(3), br.Bernoulli()], ids=str)
def test_the_mode_is_optimal(simulate, family, n):
    data, binary = simulate(n, 10), family == br.Bernoulli()
    X = data.X.copy()
    X[:, 5] = X[:, 0] - 2 * X[:, 3]  # so the first group has rank 2
    y, weights = ((data.y > 3) * 1.0, None) if binary else (data.y, data.weights)
    factors = np.maximum(FACTORS, 0.8 * binary)
    options = {"family": family, "weights": weights, "penalty_factor": factors}
    prior = br.GroupLasso(n / 15 if binary else n / 6, LABELS)
    mode = br.find_map(X, y, prior=prior, sigma=None if binary else 1.3, **options)
    residual = y - mode.predict(X).to_numpy()
    score = residual if binary else weights * residual
    if family == br.StudentT(3):
        score *= 4 / (3 + weights * residual**2 / 1.3**2)
    assert_optimal(X, score, mode.coef.to_numpy(), LABELS, mode.penalty.l1 * factors, weights)
    assert 1 < np.count_nonzero(mode.coef) < 10
    assert mode.kkt < 1e-11


@pytest.mark.parametrize("standardize", ["sd", "l2", None])
@pytest.mark.parametrize("design", ["wide", "smooth", "copies", "units"])
def test_hard_designs_are_solved_at_every_strength(describe, design, standardize):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((15 if design == "wide" else 50, 40))
    if design == "smooth":
        X = X.cumsum(axis=1).cumsum(axis=1)
    elif design == "copies":
        X[:, 20:] = X[:, rng.integers(20, size=20)]
    y = X[:, :3] @ [1, -1, 2] + rng.standard_normal(len(X))
    X *= 10 ** rng.uniform(-2, 2, 40) if design == "units" else 1
    labels = rng.integers(14, size=40)
    threshold = Solver.of(describe(X, y, br.GroupLasso(1.0, labels), standardize=standardize)).threshold
    for share in (1.001, 0.999, 0.1, 1e-4, 1e-9, 1e-16):
        prior = br.GroupLasso(share * threshold, labels)
        mode = br.find_map(X, y, prior=prior, sigma=1, standardize=standardize)
        assert mode.kkt < 1e-10
        assert mode.coef.any() == (share < 1)
        assert (pd.Series(mode.coef.to_numpy() != 0).groupby(labels).nunique() == 1).all()


def test_the_certificate_refuses_what_is_not_the_mode(simulate):
    data = simulate(60, 10)
    mode = br.find_map(data.X, data.y, prior=br.GroupLasso(12, LABELS), sigma=1)
    regression = regression_of(mode)
    penalty = regression.uniform_penalty(mode.penalty)
    assert 0 < np.count_nonzero(mode.coef) < 10
    for wrong in (np.zeros(10), *(mode._scaled + 1e-5 * np.eye(10))):
        assert kkt_residual(regression, penalty, 1.0, Coefficients(wrong, mode._centered_intercept)) > 1e-7


def test_copies_of_a_group_make_the_mode_not_unique(simulate):
    data = simulate(40, 3)
    prior = br.GroupLasso(3, [0, 0, 0, 1, 1, 1])
    assert not br.find_map(np.hstack([data.X, data.X[:, ::-1]]), data.y, prior=prior, sigma=1).unique
    assert br.find_map(np.hstack([data.X, data.X**2]), data.y, prior=prior, sigma=1).unique


def test_the_joint_mode_counts_ranks_and_the_bound_is_the_sum_of_norms(simulate):
    data = simulate(40, 10)
    X = data.X.copy()
    X[:, 5] = X[:, 0] + X[:, 3]

    def norm(mode):
        parts = (X[:, g == LABELS] @ mode.coef[g == LABELS] for g in range(5))
        return np.sqrt([2, 1, 2, 3, 1]) @ [part.std() for part in parts]

    def depth(sigma):
        mode = br.find_map(X, data.y, prior=br.GroupLasso(4, LABELS), sigma=sigma)
        rss = np.sum((data.y - mode.predict(X)) ** 2)
        return (40 + 9 + 2) * np.log(sigma) + rss / (2 * sigma**2) + 4 * norm(mode) / sigma

    mode = br.find_map(X, data.y, prior=br.GroupLasso(4, LABELS), kind="joint")
    assert mode.sigma == pytest.approx(optimize.minimize_scalar(depth, bounds=(0.3, 5)).x, rel=1e-4)
    assert mode.bound == pytest.approx(norm(mode))


@pytest.mark.slow
@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli()], ids=str)
def test_cross_validation_finds_the_least_held_out_loss(simulate, describe, family, monkeypatch):
    monkeypatch.setitem(sys.modules, "skglm", None)
    data, binary = simulate(80, 10), family == br.Bernoulli()
    y = (data.y > 3) * 1.0 if binary else data.y
    regression = describe(data.X, y, br.GroupLasso(groups=LABELS), family=family)

    def mode(rows, l1):
        prior = br.GroupLasso(l1 * len(rows) / 80, LABELS)
        return br.find_map(data.X[rows], y[rows], prior=prior, sigma=None if binary else 1, family=family)

    def loss(l1):
        total = 0.0
        for training, held_out, *_ in splits_of(regression):
            error = y[held_out] - mode(training, l1).predict(data.X[held_out]).to_numpy()
            total += np.sum(-np.log1p(-np.abs(error)) if binary else error**2)
        return total

    found = cross_validate(regression)
    l1, step = found.penalty.l1, 10 ** (0.1 if binary else 0.05)
    assert loss(l1) < min(loss(l1 * each) for each in (step, 1 / step, 3, 1 / 3))
    assert_allclose(found.coef, mode(np.arange(80), l1).coef, atol=1e-10)
    assert found.converged
    assert "exact solver" in repr(found)


@pytest.mark.slow
def test_skglm_finds_the_same_mode(simulate, twin):
    """In one test, because skglm compiles afresh in each process."""
    data = simulate(60, 10)
    table = pd.DataFrame(data.X).add_prefix("x").assign(y=data.y, w=data.weights)
    for X, y, options in [
        (data.X, data.y, {}),
        (data.X, data.y, {"weights": data.weights, "penalty_factor": FACTORS}),
        (data.X, data.y, {"standardize": None, "intercept": False}),
        (dd.from_pandas(table, npartitions=2), "y", {"weights": "w", "penalty_factor": FACTORS}),
        (data.X, data.y > 3, {"family": br.Bernoulli(), "sigma": None, "penalty_factor": FACTORS}),
    ]:
        mode = br.find_map(X, y, prior=br.GroupLasso(6, LABELS), **{"sigma": 1.5} | options)
        found = twin(mode)
        assert found.converged
        assert_allclose([found.intercept, *found.coef], [mode.intercept, *mode.coef], atol=1e-7)
        assert ((found.coef == 0) == (mode.coef == 0)).all()
        assert "skglm's" in repr(found)


def test_a_group_penalty_converts_only_to_packages_that_have_one():
    penalty, plain = br.GroupLasso(3).penalty(sigma=2), br.Penalty(6)
    assert (penalty, penalty.kind) == (br.Penalty(6, grouped=True), "group-lasso")
    assert (penalty.to_grpreg(n=12), penalty.to_skglm(n=12)) == ({"lambda": 0.5}, {"alpha": 0.5})
    assert br.Penalty.from_grpreg(0.5, n=12) == br.Penalty.from_skglm(0.5, n=12) == penalty != plain
    assert br.GroupLasso.from_penalty(penalty, sigma=2) == br.GroupLasso(3)
    for refused in (
        penalty.to_textbook,
        penalty.to_sklearn_logistic,
        lambda: penalty.to_sklearn(n=12),
        lambda: penalty.to_glmnet(n=12, sd_y=1),
        lambda: penalty.to_statsmodels(n=12),
        lambda: plain.to_grpreg(n=12),
        lambda: plain.to_skglm(n=12),
        lambda: br.Penalty(1, 1, grouped=True),
        lambda: br.ParkCasella.from_penalty(penalty, sigma=2),
        lambda: br.GroupLasso.from_penalty(plain, sigma=2),
    ):
        with pytest.raises(br.BayesregError, match=r"group.lasso|grouped=True"):
            refused()
