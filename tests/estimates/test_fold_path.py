"""The paths for large tables, run on small ones beside the exact mode and the ordinary path."""

from dataclasses import replace

import numpy as np
import pytest
from bayesreg.estimates.tuning.large_paths import TallLassoPath, WidePath
from numpy.testing import assert_allclose

import bayesreg as br
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode import columns
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.tuning import large_paths
from bayesreg.estimates.tuning.cross_validation import Fold, cross_validate

TALL, WIDE = (60, 12), (40, 90)


@pytest.mark.parametrize(
    ("path", "shape", "l2"), [(TallLassoPath, TALL, 0), (WidePath, WIDE, 0), (WidePath, WIDE, 0.5)]
)
@pytest.mark.parametrize("extras", ["plain", "weights and factors", "origin"])
def test_each_point_is_the_exact_mode(simulate, describe, path, shape, l2, extras):
    data = simulate(*shape)
    options = {
        "plain": {},
        "weights and factors": {"weights": data.weights, "penalty_factor": data.factors},
        "origin": {"intercept": False, "standardize": None, "penalty_factor": {"x1": 0, "x5": 0}},
    }
    regression = describe(data.X, data.y, **options[extras])
    solver = Solver.of(regression)
    found = path(regression, "elastic-net" if l2 else "lasso")
    for share in (2, 0.9, 0.8, 0.1, 0.01):  # the long steps leave violators for a second round
        penalty = br.Penalty(share * solver.threshold, l2)
        exact = Coefficients.profiled(regression.design, solver.solve(penalty))
        coefficients = found.fit(penalty)
        assert_allclose(coefficients.scaled, exact.scaled, atol=1e-9 if path is WidePath else 1e-6)
        assert coefficients.intercept == exact.intercept


@pytest.mark.parametrize("shape", [TALL, WIDE], ids=str)
@pytest.mark.parametrize("rule", ["cv", "cv-1se"])
def test_the_choice_is_that_of_the_ordinary_path(simulate, describe, monkeypatch, shape, rule):
    data = simulate(*shape)
    X = np.column_stack([data.X, data.X[:, :2], np.arange(len(data.y)) == 0])  # twins, and a rare level
    regression, steps, loss = describe(X, data.y, weights=data.weights), [], Fold.loss
    monkeypatch.setattr(Fold, "loss", lambda fold, penalty: steps.append(fold.path) or loss(fold, penalty))
    expected, ordinary_steps = cross_validate(regression, rule=rule).penalty, len(steps)
    steps.clear()
    monkeypatch.setattr(large_paths, "_LARGE", 5)
    assert cross_validate(regression, rule=rule).penalty == expected
    assert {type(path) for path in steps} == {TallLassoPath if shape == TALL else WidePath}
    assert len(steps) == ordinary_steps if shape == TALL else len(steps) < ordinary_steps


def test_a_tall_search_finds_an_effect_that_only_a_weak_penalty_admits(describe, monkeypatch):
    """Coordinate descent cannot follow it there, so the exact solver must take over."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 10))
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    monkeypatch.setattr(large_paths, "_LARGE", 5)
    found = cross_validate(describe(X, 1e3 * (X[:, 1] - X[:, 0]) + 0.1 * rng.standard_normal(100)))
    assert_allclose(found.coef[:2], [-1e3, 1e3], rtol=0.05)


@pytest.mark.filterwarnings("ignore:Constant")
@pytest.mark.parametrize("order", ["C", "F"])
def test_small_integers_are_widened_a_chunk_at_a_time(describe, monkeypatch, order):
    rng = np.random.default_rng(0)
    X = rng.integers(-128, 128, (20, 30)).astype(np.int8, order=order)
    X[:, 3] = 7
    design = describe(X.astype(float), rng.standard_normal(20)).design
    Z, b, values = design.scaled(X.astype(float)), rng.standard_normal(30), rng.standard_normal((2, 20))
    design = replace(design, data=replace(design.data, X=X))
    monkeypatch.setattr(columns, "CACHE_CELLS", 200)
    assert_allclose(columns.fitted_values(design, b), Z @ b)
    assert_allclose(columns.column_products(design, values), values @ Z)
    assert_allclose(design.scaled_columns(design.penalized), Z[:, design.penalized])
