"""Cross-validation, against scikit-learn pipelines that are refitted from scratch in every fold."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.metrics import log_loss

import bayesreg as br
from bayesreg.estimates.mode.find import find_mode
from bayesreg.estimates.tuning.cross_validation import cross_validate
from tests.estimates.folds import dealt

STEP = 10 ** (1 / 20)


def fold_losses(X, y, weights, penalty, standardize):
    """Each fold's error, with the penalty for each row held constant on sd-scaled or unscaled columns."""
    total = weights.sum()
    l1, l2 = (
        (penalty.l1 * total**0.5, penalty.l2 * total) if standardize == "l2" else (penalty.l1, penalty.l2)
    )
    losses, shares = [], []
    for train, test in dealt(np.zeros(len(X))):
        w = weights[train]
        Z = X / np.sqrt(np.diag(np.cov(X[train].T, aweights=w, bias=True))) if standardize else X
        estimator = Ridge(l2 * w.sum() / total)
        if l1:
            estimator = ElasticNet((l1 + l2) / total, l1_ratio=l1 / (l1 + l2), tol=1e-10, max_iter=100_000)
        errors = y[test] - estimator.fit(Z[train], y[train], sample_weight=w).predict(Z[test])
        losses.append(np.average(errors**2, weights=weights[test]))
        shares.append(weights[test].sum() / total)
    mean = np.dot(shares, losses)
    return mean, np.sqrt(np.dot(shares, (losses - mean) ** 2) / 4)


def moved(penalty, steps):
    return br.Penalty(penalty.l1 * STEP**steps, penalty.l2 * STEP ** (2 * steps))


@pytest.mark.parametrize(
    ("prior", "shape", "standardize"),
    [
        *((prior, (60, 12), each) for prior in (br.Laplace(), br.Normal()) for each in ("sd", "l2", None)),
        (br.ElasticNet(), (60, 12), "l2"),
        (br.ParkCasella(), (40, 60), "sd"),
        (br.ConjugateNormal(), (40, 60), "sd"),
    ],
    ids=str,
)
def test_both_rules(simulate, describe, prior, shape, standardize):
    data = simulate(*shape)
    regression = describe(data.X, data.y, prior, weights=data.weights, standardize=standardize)
    best, sparse = (cross_validate(regression, rule=rule) for rule in ("cv", "cv-1se"))

    def loss(penalty, steps):
        return fold_losses(data.X, data.y, data.weights, moved(penalty, steps), standardize)

    least, error = loss(best.penalty, 0)
    assert all(loss(best.penalty, steps)[0] > least for steps in (-10, -3, -1, 1, 3, 10))
    assert loss(sparse.penalty, 0)[0] <= least + error < loss(sparse.penalty, 1)[0]
    assert best.converged


@pytest.mark.parametrize("prior", [br.ParkCasella(), br.ConjugateNormal(), br.ElasticNet()], ids=str)
def test_factors_and_unpenalized_columns(simulate, describe, prior):
    data = simulate(60, 12)
    data.y[:] += 2 * np.random.default_rng(0).standard_normal(60)  # so that some penalty helps every prior
    options = {"penalty_factor": data.factors, "sigma": 1}
    chosen = cross_validate(describe(data.X, data.y, prior, **options)).penalty

    def loss(penalty):
        fold_prior = prior.from_penalty(br.Penalty(0.8 * penalty.l1, 0.8 * penalty.l2), sigma=1)
        return sum(
            np.sum(
                (
                    data.y[test]
                    - br.find_map(data.X[train], data.y[train], prior=fold_prior, **options).predict(
                        data.X[test]
                    )
                )
                ** 2
            )
            for train, test in dealt(np.zeros(len(data.X)))
        )

    assert loss(chosen) < min(loss(moved(chosen, -1)), loss(moved(chosen, 1)))


@pytest.mark.slow
@pytest.mark.parametrize("prior", [br.Laplace(), br.Normal()], ids=str)
def test_logistic(simulate, describe, prior):
    data = simulate(100, 6)
    y = data.y > 3
    chosen = cross_validate(describe(data.X, y, prior, family=br.Bernoulli())).penalty

    def loss(penalty):
        total = 0
        for train, test in dealt(y):
            Z = (data.X - data.X[train].mean(axis=0)) / data.X[train].std(axis=0)
            estimator = LogisticRegression(
                alpha=0.8 * (penalty.l1 + penalty.l2), l1_ratio=float(penalty.l1 > 0), tol=1e-8
            )
            total += log_loss(y[test], estimator.fit(Z[train], y[train]).predict_proba(Z[test]))
        return total

    assert all(loss(moved(chosen, steps)) > loss(chosen) for steps in (-8, -2, 2, 8))


@pytest.mark.parametrize("prior", [br.ParkCasella(), br.ConjugateNormal(), br.ElasticNet()], ids=str)
def test_units_do_not_matter(simulate, describe, prior):
    data = simulate(60, 12)
    plain = cross_validate(describe(data.X, data.y, prior))
    for unit in (1e-40, 1e40):
        assert_allclose(
            cross_validate(describe(data.X / unit, data.y * unit, prior)).coef / unit**2,
            plain.coef,
            rtol=1e-7,
        )


def test_the_grid_reaches_a_tiny_penalty_when_the_noise_is_tiny(simulate, describe):
    data = simulate(60, 12)
    y = data.X[:, 0] + 1e-6 * np.random.default_rng(1).standard_normal(60)
    for prior in (br.ParkCasella(), br.ConjugateNormal()):
        assert_allclose(cross_validate(describe(data.X, y, prior)).coef, np.arange(12) == 0, atol=3e-6)


def test_spectra_converge_to_the_exact_lasso(describe):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, 80)).cumsum(axis=1).cumsum(axis=1)
    regression = describe(X, X[:, 40] - X[:, 43] + 0.1 * rng.standard_normal(30), sigma=1)
    found = cross_validate(regression)
    assert found.converged
    assert_allclose(found.coef, find_mode(regression, {"lam": found.penalty.l1}).coef, atol=1e-7)


@pytest.mark.parametrize("prior", [br.ParkCasella(), br.Normal(1), br.ElasticNet()], ids=str)
def test_awkward_folds(table, describe, prior):
    rare = np.eye(10)[:, :1]  # constant in one training fold
    for X, y in [table, (table[0], np.ones(4)), (rare, np.arange(10.0) % 3)]:
        assert np.isfinite(cross_validate(describe(X, y, prior)).coef).all()


def test_refusals(table, describe):
    X, y = table
    plain = describe(X, y)
    for regression, message in [
        (describe(X, y, br.Horseshoe()), '"eb"'),
        (describe(X, y, family=br.StudentT()), "Gaussian"),
        (describe(X, y > 2, family=br.Bernoulli()), "both classes beside each fold"),
        (describe(X[1:3], y[1:3]), "more rows"),
        (replace(plain, design=replace(plain.design, data=None)), "needs the rows"),
    ]:
        with pytest.raises(br.BayesregError, match=message):
            cross_validate(regression)
    with pytest.raises(br.BayesregError, match="rule must be"):
        cross_validate(plain, rule="min")
