"""The mode with a prior for each block of columns, against a general optimiser."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

import bayesreg as br
from bayesreg.estimates.mode.find import find_mode
from bayesreg.estimates.referees.linear import fit_penalized
from bayesreg.model import BlockPrior, Regression
from bayesreg.model_options import ModelOptions

SIGMA = 1.3
FIRST = (0, 2, 6)  # the blocks' columns are interleaved
# Each prior's l1 and l2 in terms of σ.
PRIORS = {
    "lasso": (br.ParkCasella(2.0), lambda s: (2 * s, 0)),
    "other lasso": (br.Laplace(0.25), lambda s: (4 * s**2, 0)),
    "ridge": (br.Normal(0.5), lambda s: (0, 4 * s**2)),
    "other ridge": (br.ConjugateNormal(20.0), lambda s: (0, 20)),
    "elastic net": (br.ElasticNet(3.0, 0.5), lambda s: (3 * s, 4.5)),
}
PAIRS = [
    ("lasso", "ridge"),
    ("ridge", "lasso"),
    ("lasso", "other lasso"),
    ("ridge", "other ridge"),
    ("elastic net", "ridge"),
    ("elastic net", "lasso"),
]


def blocks(first, second):
    return [BlockPrior(first, "a", FIRST), BlockPrior(second, "b")]


def by_column(pair, sigma, factors):
    both = np.array([PRIORS[name][1](sigma) for name in pair])
    return both[np.where(np.isin(np.arange(len(factors)), FIRST), 0, 1)].T * factors


def optimum(loss, X, l1, l2):
    """The intercept and b, with b split into positive and negative parts so that the objective is smooth."""
    Z, p = (X - X.mean(axis=0)) / X.std(axis=0), X.shape[1]

    def objective(point):
        plus, minus = point[1 : p + 1], point[p + 1 :]
        b = plus - minus
        value, slope = loss(point[0] + Z @ b)
        smooth = slope @ Z + l2 * b
        return value + l1 @ (plus + minus) + l2 @ b**2 / 2, np.r_[slope.sum(), l1 + smooth, l1 - smooth]

    bounds, options = [(None, None)] + [(0, None)] * 2 * p, {"ftol": 0, "gtol": 1e-10}
    found = optimize.minimize(objective, np.zeros(2 * p + 1), jac=True, bounds=bounds, options=options).x
    return found[0], found[1 : p + 1] - found[p + 1 :]


@pytest.mark.parametrize("pair", PAIRS, ids=" and ".join)
@pytest.mark.parametrize("shape", [(60, 8), (25, 40)], ids=str)
@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli()], ids=str)
def test_against_a_general_optimiser(simulate, describe, pair, shape, family):
    data = simulate(*shape)
    y, sigma = (data.y, SIGMA) if family.has_sigma else (1.0 * (data.y > 3), None)

    def loss(linear):
        if family.has_sigma:
            return np.sum((y - linear) ** 2) / 2, linear - y
        return np.sum(np.logaddexp(0, linear) - y * linear), special.expit(linear) - y

    priors = blocks(*(PRIORS[name][0] for name in pair))
    regression = describe(data.X, y, priors, sigma=sigma, family=family, penalty_factor=data.factors)
    mode = find_mode(regression, {})
    intercept, b = optimum(loss, data.X, *by_column(pair, sigma or 1, data.factors))
    assert mode.kkt < 1e-11
    assert mode.unique
    assert_allclose([mode._centered_intercept, *mode._scaled], [intercept, *b], atol=1e-6)
    assert_array_equal(mode.coef == 0, b == 0)


def test_learned_parameters_are_held_by_their_blocks_names(simulate, describe):
    data = simulate(60, 8)
    learned = describe(data.X, data.y, blocks(br.ParkCasella(), br.Normal()))
    fixed = describe(data.X, data.y, blocks(br.ParkCasella(2.0), br.Normal(0.5)), sigma=SIGMA)
    held = find_mode(learned, {"sigma": SIGMA, "a_lam": 2, "b_scale": 0.5})
    assert_array_equal(held.coef, find_mode(fixed, {}).coef)
    assert held.prior == {"a": br.ParkCasella(2.0), ".": br.Normal(0.5)}
    assert held.penalty == {"a": br.Penalty(2 * SIGMA), "b": br.Penalty(l2=(SIGMA / 0.5) ** 2)}
    assert "ParkCasella(lam=2) for a and Normal(scale=0.5) for b" in repr(held)


@pytest.mark.parametrize(("copy", "original", "unique"), [(2, 0, False), (5, 4, True), (5, 0, True)])
def test_copies_are_ambiguous_only_within_the_lasso(simulate, describe, copy, original, unique):
    data = simulate(60, 8)
    data.X[:, copy] = data.X[:, original]
    regression = describe(data.X, data.y, blocks(br.ParkCasella(2.0), br.Normal(0.5)), sigma=SIGMA)
    mode = find_mode(regression, {})
    assert mode.kkt < 1e-11
    assert mode.unique == unique


GROUPED = br.GroupLasso(3.0, groups={"x0": "pair", "x6": "pair"})


@pytest.mark.parametrize(
    "pair",
    [
        *((PRIORS[first][0], PRIORS[second][0]) for first, second in PAIRS),
        pytest.param((GROUPED, br.ParkCasella(2.0)), marks=pytest.mark.slow),
        pytest.param((GROUPED, br.ElasticNet(3.0, 0.5)), marks=pytest.mark.slow),
        pytest.param((GROUPED, br.Normal(0.5)), marks=pytest.mark.slow),
    ],
    ids=lambda pair: " and ".join(map(str, pair)),
)
@pytest.mark.parametrize("shape", [(60, 8), (25, 40)], ids=str)
@pytest.mark.parametrize("has_clusters", [False, True])
def test_the_penalised_estimate_is_the_mode(simulate, pair, shape, has_clusters):
    data = simulate(*shape)
    table = pd.DataFrame(data.X).add_prefix("x").assign(y=data.y)
    formula = "y ~ . + (1 | site)" if has_clusters else "y ~ ."
    table = table.assign(site=np.arange(len(table)) % 5) if has_clusters else table
    options = ModelOptions(weights=data.weights, penalty_factor={"x1": 0, "x3": 2})
    design = options.regression(formula, table).design
    regression = Regression.of(design, blocks(*pair), SIGMA, br.Gaussian(), 0.7 if has_clusters else None)
    mode = find_mode(regression, {})
    penalized = fit_penalized(regression, mode.penalty, SIGMA)
    assert mode.kkt < 1e-10
    assert penalized.converged
    assert_allclose([penalized.intercept, *penalized.coef], [mode.intercept, *mode.coef], atol=1e-6)


@pytest.mark.parametrize("pair", PAIRS, ids=" and ".join)
def test_logistic_blocks_have_a_penalised_estimate(simulate, describe, pair):
    data = simulate(60, 8)
    regression = describe(
        data.X, data.y > 3, blocks(*(PRIORS[name][0] for name in pair)), family=br.Bernoulli()
    )
    mode = find_mode(regression, {})
    assert_allclose(fit_penalized(regression, mode.penalty, 1.0).coef, mode.coef, atol=1e-7)


def test_an_unscaled_block_has_its_prior_in_the_data_s_units(simulate, describe):
    data = simulate(60, 8)
    X = data.X * np.geomspace(0.1, 10, 8)
    priors = [BlockPrior(br.Normal(0.2), "a", FIRST, is_scaled=False), BlockPrior(br.Normal(0.5), "b")]
    sd = np.where(np.isin(np.arange(8), FIRST), 0.2, 0.5 / X.std(axis=0))
    centered = X - X.mean(axis=0)
    expected = np.linalg.solve(centered.T @ centered + np.diag((SIGMA / sd) ** 2), data.y @ centered)
    assert_allclose(find_mode(describe(X, data.y, priors, sigma=SIGMA), {}).coef, expected, rtol=1e-10)


def test_the_joint_mode_is_the_best_of_the_conditional_ones(simulate, describe):
    data = simulate(60, 8)
    regression = describe(data.X, data.y, blocks(br.ParkCasella(2.0), br.ConjugateNormal(20.0)))

    def loss(log_sigma):
        mode, sigma = find_mode(regression, {"sigma": np.exp(log_sigma)}), np.exp(log_sigma)
        first, second = mode._scaled[list(FIRST)], np.delete(mode._scaled, FIRST)
        squares = np.sum((data.y - mode.predict(data.X)) ** 2) + 20 * second @ second
        return (60 + 8 + 2) * log_sigma + squares / 2 / sigma**2 + 2 * np.abs(first).sum() / sigma

    expected = np.exp(optimize.minimize_scalar(loss, bounds=(-3, 3), options={"xatol": 1e-8}).x)
    assert find_mode(regression, {}, "joint").sigma == pytest.approx(expected, rel=1e-6)
