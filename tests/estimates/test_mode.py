"""The conditional mode: against scikit-learn, on hard designs, and under changes that must not matter."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, Lasso, Ridge

import bayesreg as br
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.least_squares import least_squares
from bayesreg.estimates.mode.kkt import kkt_residual
from bayesreg.estimates.mode.solver import Solver
from tests.held_regressions import regression_of

PRIORS = [br.Laplace(0.3), br.ParkCasella(4), br.Normal(0.4), br.ConjugateNormal(7), br.ElasticNet(4, 0.5)]
SHAPES = [(60, 8), (25, 70)]


def assert_same(found, expected):
    assert_allclose(found.coef, expected.coef, rtol=0, atol=1e-6 * expected.coef.abs().max())
    assert_array_equal(found.coef == 0, expected.coef == 0)
    assert found.intercept == pytest.approx(expected.intercept, abs=1e-6 * expected.coef.abs().max())


@pytest.mark.parametrize("prior", PRIORS, ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(
    "extras", ["", "weights", "factors", "weights factors", "unpenalized", "doubled", "origin"]
)
def test_mode_equals_the_penalized_fit(simulate, twin, prior, shape, extras):
    data = simulate(*shape)
    options = {
        "weights": {"weights": data.weights},
        "factors": {"penalty_factor": data.factors},
        "unpenalized": {"penalty_factor": {"x1": 0, "x5": 0}, "standardize": None},
        "doubled": {"penalty_factor": np.full(shape[1], 2.0), "weights": data.weights},
        "origin": {"intercept": False, "weights": data.weights},
    }
    given = {name: value for extra in extras.split() for name, value in options[extra].items()}
    mode = br.find_map(data.X, data.y, prior=prior, sigma=1.3, **given)
    penalized = twin(mode)
    assert penalized.converged
    assert mode.kkt < 1e-11
    assert mode.unique
    assert np.count_nonzero(mode.coef) > 1
    assert_same(mode, penalized)


@pytest.mark.parametrize(
    ("prior", "estimator"),
    [
        (br.Laplace(0.5), Lasso(4 / 0.5 / 60, tol=1e-13)),
        (br.ParkCasella(3), Lasso(3 * 2 / 60, tol=1e-13)),
        (br.Normal(0.5), Ridge(4 / 0.25)),
        (br.ConjugateNormal(3), Ridge(3)),
        (br.ElasticNet(3, 2), ElasticNet((6 + 18) / 60, l1_ratio=0.25, tol=1e-13)),
    ],
    ids=str,
)
def test_fit_gives_what_scikit_learn_gives_by_hand(simulate, prior, estimator):
    data = simulate(60, 8)
    fit = br.fit(data.X, data.y, prior=prior, sigma=2, draws=20, thin=1, seed=1, check=False)
    Z = (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)
    estimator.fit(Z, data.y)
    assert type(fit.penalized().estimator) is type(estimator)
    for estimate in (fit.map(), fit.penalized()):
        assert_allclose(estimate.coef * data.X.std(axis=0), estimator.coef_, rtol=1e-8)
        assert_allclose(estimate.predict(data.X), estimator.predict(Z), rtol=1e-8)


def test_learned_parameters_are_held_at_their_medians(diabetes):
    fit = br.fit(*diabetes, draws=100, seed=1, check=False)
    lam, sigma = (float(fit.idata["posterior"][name].median()) for name in ("lam", "sigma"))
    assert fit.map().prior == br.ParkCasella(lam)
    assert fit.map().penalty.l1 == pytest.approx(lam * sigma)
    assert fit.map(kind="joint").sigma < sigma
    assert_same(fit.map(), fit.penalized())


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_a_whole_weight_is_a_repeated_row(simulate, prior):
    data = simulate(30, 6)
    counts = np.ceil(data.weights).astype(int)
    weighted = br.find_map(data.X, data.y, prior=prior, sigma=1, weights=counts)
    assert_same(
        weighted, br.find_map(data.X.repeat(counts, axis=0), data.y.repeat(counts), prior=prior, sigma=1)
    )


@pytest.mark.parametrize("prior", [br.ParkCasella(4), br.ConjugateNormal(7), br.ElasticNet(4, 0.5)], ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("unit", [1e-100, 1e-9, 1e9, 1e100])
def test_units_and_order_change_only_what_they_must(simulate, twin, prior, shape, unit):
    data = simulate(*shape)
    plain = br.find_map(data.X, data.y, prior=prior, kind="joint")
    units = np.where(np.arange(shape[1]) % 2, 1 / unit, 1.0)
    mode = br.find_map((data.X * units)[:, ::-1], (data.y + 1000) * unit, prior=prior, kind="joint")
    assert mode.kkt < 1e-11
    assert mode.sigma / unit == pytest.approx(plain.sigma, rel=1e-10)
    penalized = twin(mode)
    assert penalized.converged
    for estimate, precision in ((mode, 1e-10), (penalized, 1e-7)):
        assert_allclose(estimate.coef[::-1] * units / unit, plain.coef, atol=precision)
        assert_array_equal(estimate.coef[::-1] == 0, plain.coef == 0)


@pytest.mark.parametrize(
    "prior", [br.ParkCasella(1e-6), br.ConjugateNormal(1e-12), br.ElasticNet(1e-6)], ids=str
)
def test_unscaled_columns_of_very_different_sizes(simulate, twin, prior):
    """The largest column dominates `kkt`, so check each column's own condition."""
    data = simulate(60, 6)
    X = (data.X - data.X.mean(axis=0)) * np.array([1e-7, 1e9, 1, 1e-12, 1e4, 1e-3])
    mode = br.find_map(X, data.y, prior=prior, sigma=1, standardize=None)
    b = mode.coef.to_numpy()
    gradient = (data.y - mode.intercept - X @ b) @ X - mode.penalty.l2 * b
    violation = np.where(b, abs(gradient - mode.penalty.l1 * np.sign(b)), abs(gradient) - mode.penalty.l1)
    assert np.all(violation < 1e-11 * X.std(axis=0) * 60)
    assert_allclose(twin(mode).coef * X.std(axis=0), b * X.std(axis=0), atol=1e-7)


def test_duplicate_columns_are_flagged_and_the_fitted_values_agree(twin):
    X, y = np.arange(1.0, 6)[:, None].repeat(2, axis=1), np.array([1.0, 5, 2, 3, 4])
    mode = br.find_map(X, y, prior=br.ParkCasella(1), sigma=1)
    assert not mode.unique
    assert "not unique" in mode.note
    assert_allclose(mode.predict(X), twin(mode).predict(X))
    assert_allclose(
        mode.predict(X), br.find_map(X[:, :1], y, prior=br.ParkCasella(1), sigma=1).predict(X[:, :1])
    )
    for unique in (br.ParkCasella(100), br.ElasticNet(1), br.ConjugateNormal(1)):
        mode = br.find_map(X, y, prior=unique, sigma=1)
        assert mode.unique
        assert mode.coef["x0"] == pytest.approx(mode.coef["x1"])
    assert br.find_map(X, y, prior=br.ParkCasella(1), sigma=1, penalty_factor=[1, 2]).unique


@pytest.mark.parametrize("seed", range(40))
def test_degenerate_designs(describe, seed):
    """Small whole numbers make ties, and copies, sums and near copies make dependent active sets."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(4, 30, 2)
    X = rng.integers(0, 2 + seed % 2, (n, p)).astype(float)
    X[0], X[1] = 0, 1
    near = X[:, :3] + 10.0 ** -rng.integers(3, 14) * rng.standard_normal((n, 3))
    X = np.column_stack([X, 1 - X[:, :3], X[:, :2] + X[:, 2:4], near])
    regression = describe(X, rng.integers(0, 4, n).astype(float), standardize=[None, "sd"][seed // 2 % 2])
    design = regression.design
    solver = Solver.of(regression)
    for l2 in (0, 10.0 ** -rng.integers(0, 16)):
        for share in rng.permutation([1, 0.5, 0.1, 1e-2, 1e-3, 1e-4]):
            penalty = regression.uniform_penalty(br.Penalty(share * solver.threshold, l2))
            found = Coefficients.profiled(design, solver.solve_by_column(penalty))
            assert kkt_residual(regression, penalty, 1, found) < 1e-11


def test_the_residual_notices_a_wrong_answer(diabetes):
    mode = br.find_map(*diabetes, prior=br.ParkCasella(5), sigma=54)
    penalty = regression_of(mode).uniform_penalty(mode.penalty)
    for column in range(10):
        nudged = Coefficients(mode._scaled + 1e-6 * (np.arange(10) == column), mode._centered_intercept)
        assert kkt_residual(regression_of(mode), penalty, 54, nudged) > 1e-8


@pytest.mark.slow
@pytest.mark.parametrize("name", ["riboflavin", "ames", "octane"])
def test_hard_public_data(data_folder, describe, twin, name):
    if name == "ames":
        table = pd.get_dummies(pd.read_csv(data_folder / "ames_train.csv", index_col="Id"), dtype=float)
        table, target = table.fillna(table.mean()), "SalePrice"
    elif name == "octane":
        table = pd.read_excel(data_folder / "octane.xlsx").select_dtypes("number").rename(columns=str)
        target = table.columns[0]
    else:
        table, target = br.read_table(data_folder / "riboflavin.csv"), "y"
    regression = describe(table, target)
    threshold = Solver.of(regression).threshold
    modes = [
        br.find_map(table, target, prior=br.ParkCasella(threshold * s), sigma=1) for s in (0.1, 0.01, 1e-5)
    ]
    assert max(mode.kkt for mode in modes) < 1e-11
    assert [mode.unique for mode in modes] == [True, name != "ames", name != "ames"]
    assert_same(modes[0], twin(modes[0]))


def test_scikit_learn_giving_up_is_reported(twin):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 1)) + 1e-2 * rng.standard_normal((40, 20))
    mode = br.find_map(X, X[:, 0] - X[:, 1], prior=br.ParkCasella(1e-6), sigma=1)
    penalized = twin(mode, effort=1e-3)
    assert mode.kkt < 1e-11
    assert not penalized.converged
    assert "did not converge" in repr(penalized)


@pytest.mark.parametrize(
    "prior", [br.ParkCasella(1), br.ConjugateNormal(1), br.ElasticNet(0.05, 1000)], ids=str
)
@pytest.mark.parametrize("shape", [(12, 3000), (3000, 12)], ids=str)
def test_no_square_array_of_the_long_side(simulate, prior, shape):
    data = simulate(*shape)
    tracemalloc.start()
    try:
        mode = br.find_map(data.X, data.y, prior=prior, sigma=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert mode.kkt < 1e-11
    assert peak < 8 * 3000**2 / 8


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_nothing_to_explain(table, twin, prior):
    X, _ = table
    for y in (np.full(4, 2.0), 2 + (X["x1"] * X["x2"]).to_numpy()):
        mode = br.find_map(X, y, prior=prior, sigma=1)
        assert_allclose([mode.intercept, *mode.coef], [2, 0, 0], atol=1e-15)
        assert mode.kkt < 1e-11
        assert twin(mode).converged
    copied = br.find_map(X.assign(x2=X["x1"]), table[1], prior=prior, sigma=1, penalty_factor=[0, 1])
    assert_allclose(copied.coef, [2.1, 0])


@pytest.mark.parametrize("prior", PRIORS[1::2] + PRIORS[-1:], ids=str)
def test_sufficient_statistics_give_the_same_estimates(simulate, twin, prior):
    dd = pytest.importorskip("dask.dataframe")
    data = simulate(90, 5)
    frame = pd.DataFrame(data.X, columns=list("abcde")).assign(y=data.y, w=data.weights)
    for factors in (None, data.factors):
        options = {"prior": prior, "kind": "joint", "weights": "w", "penalty_factor": factors}
        mode = br.find_map(dd.from_pandas(frame, npartitions=3), "y", **options)
        assert regression_of(mode).design.data is None
        assert_same(mode, br.find_map(frame, "y", **options))
        assert_same(twin(mode), mode)


def test_least_squares(simulate, describe):
    data = simulate(40, 5)
    found = least_squares(describe(data.X, data.y, weights=data.weights, penalty_factor=data.factors))
    root = np.sqrt(data.weights)
    expected = np.linalg.lstsq(root[:, None] * np.column_stack([np.ones(40), data.X]), root * data.y)[0]
    assert_allclose([found.intercept, *found.coef], expected, rtol=1e-11)
    assert least_squares(describe(data.X[:5], data.y[:5])) is None
    assert least_squares(describe(np.column_stack([data.X, data.X[:, 0]]), data.y)) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": br.Horseshoe(1), "sigma": 1}, "no finite mode"),
        ({"prior": br.Laplace(1), "sigma": 1, "kind": "marginal"}, "kind must be"),
        ({"prior": br.Laplace(1)}, "number for sigma"),
        ({"prior": br.ParkCasella(), "sigma": 1}, r"fit\.map\(\)"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(br.BayesregError, match=message):
        br.find_map(*table, **options)
