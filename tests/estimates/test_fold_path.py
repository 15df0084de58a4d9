"""A fold's path of fits, against the exact mode."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesreg as br
from bayesreg.estimates.mode import columns
from bayesreg.estimates.mode.find import minimize
from bayesreg.estimates.mode.irls import null_solver
from bayesreg.estimates.tuning import fold_path
from bayesreg.estimates.tuning.cross_validation import Fold, cross_validate
from bayesreg.estimates.tuning.fold_path import FoldPath
from bayesreg.model_options import ModelOptions

TALL, VERY_TALL, WIDE = (60, 12), (200, 6), (40, 150)
PRIORS = {
    "lasso": br.ParkCasella(),
    "ridge": br.ConjugateNormal(),
    "elastic-net": br.ElasticNet(),
    "group-lasso": br.GroupLasso(groups={"x2": "pair", "x4": "pair"}),
}


@pytest.fixture
def small_is_large(monkeypatch):
    """So that a small table gets a working set, which must grow several times."""
    monkeypatch.setattr(fold_path, "_LARGE", 5)


@pytest.mark.usefixtures("small_is_large")
@pytest.mark.parametrize("shape", [TALL, VERY_TALL, WIDE], ids=str)
@pytest.mark.parametrize("kind", PRIORS)
@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli()], ids=str)
@pytest.mark.parametrize("extras", ["weights and factors", "origin", "clusters"])
def test_each_point_is_the_exact_mode(simulate, shape, kind, family, extras):
    data = simulate(*shape)
    table = pd.DataFrame(data.X).add_prefix("x").assign(y=data.y if family.has_sigma else data.y > 3)
    formula, options = {
        "weights and factors": ("y ~ .", {"weights": data.weights, "penalty_factor": {"x0": 0, "x1": 2.5}}),
        "origin": ("y ~ 0 + .", {"standardize": None}),
        "clusters": ("y ~ . + (1 | site)", {"cluster_scale": 0.7}),
    }[extras]
    table = table.assign(site=np.arange(len(table)) % 5) if extras == "clusters" else table
    regression = ModelOptions(prior=PRIORS[kind], family=family, **options).regression(formula, table)
    path, threshold = FoldPath(regression, kind), null_solver(regression).threshold
    for share in (2, 0.9, 0.8, 0.1, 0.03):  # the long steps leave violators for a second round
        l1, l2 = share * threshold * (kind != "ridge"), 20 * share * (kind in ("ridge", "elastic-net"))
        penalty = br.Penalty(l1, l2)
        exact = minimize(regression, regression.uniform_penalty(penalty), 1.0)
        for found, expected in zip(path.fit(penalty), exact.coefficients, strict=True):
            assert_allclose(found, expected, atol=1e-6 if family.has_sigma else 1e-3)


@pytest.mark.parametrize("rule", ["cv", "cv-1se"])
def test_a_working_set_makes_the_same_choice_sooner(simulate, describe, monkeypatch, request, rule):
    data = simulate(*WIDE)
    X = np.column_stack([data.X, data.X[:, :2], np.arange(len(data.y)) == 0])  # twins, and a rare level
    regression, steps, loss = describe(X, data.y, weights=data.weights), [], Fold.loss
    monkeypatch.setattr(Fold, "loss", lambda fold, penalty: steps.append(penalty) or loss(fold, penalty))
    expected, ordinary_steps = cross_validate(regression, rule=rule).penalty, len(steps)
    steps.clear()
    request.getfixturevalue("small_is_large")
    assert cross_validate(regression, rule=rule).penalty == expected
    assert len(steps) < ordinary_steps


def test_a_tall_search_finds_an_effect_that_only_a_weak_penalty_admits(describe):
    """Coordinate descent cannot follow it there, so the exact solver must take over."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 10))
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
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
