"""A design's means and spreads are accurate, and come without a factorisation."""

from dataclasses import replace

import numpy as np
import pytest

from bayesreg import BayesregError
from bayesreg.design import moments
from bayesreg.design.design import Design
from bayesreg.encoding.dataset import make_dataset

SHAPES = pytest.mark.parametrize("shape", [(3000, 5), (12, 30)], ids=["tall", "wide"])


def rows(shape):
    rng = np.random.default_rng(0)
    return rng.normal(size=shape), rng.normal(size=shape[0]), rng.uniform(0.1, 9, shape[0])


@SHAPES
@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_means_and_spreads_hold_under_shifts_and_units(shape, unit, weighted, intercept):
    X, y, weights = rows(shape)
    X[:, 1], X[:, 2] = X[:, 1] + 1e6, 0.1
    X, weights = X * unit, weights if weighted else None
    design = Design.of(make_dataset(X, y, weights=weights), intercept=intercept)

    shifted = X.astype(np.longdouble) - X[0]
    offset = np.average(shifted, axis=0, weights=weights)
    sd = np.sqrt(np.average((shifted - offset if intercept else X) ** 2, axis=0, weights=weights))
    np.testing.assert_allclose(design.x_sd, sd.astype(float), rtol=1e-13)
    mean = (X[0] + offset).astype(float)
    np.testing.assert_allclose(design.center, mean * intercept, rtol=1e-15, atol=1e-14 * unit)
    assert np.flatnonzero(design.constant).tolist() == [2] * intercept
    squares = np.sum(design.root[0] ** 2, axis=0)
    np.testing.assert_allclose(squares, design.total_weight * ~design.constant, rtol=1e-12)


@SHAPES
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_spread_whose_square_is_no_float_is_refused(shape, unit):
    X, y, _ = rows(shape)
    X[:, 3] *= unit
    with pytest.raises(BayesregError, match="spread of 'x3'"):
        Design.of(make_dataset(X, y))


@SHAPES
def test_the_layout_of_the_rows_changes_no_digit(shape):
    X, y, weights = rows(shape)
    data = make_dataset(X, y, weights=weights)
    by_rows, by_columns = (Design.of(replace(data, X=X.copy(order))) for order in "CF")
    np.testing.assert_array_equal(by_rows.center, by_columns.center)
    np.testing.assert_array_equal(by_rows.root[0], by_columns.root[0])


@SHAPES
def test_scaling_factorises_nothing(shape, monkeypatch):
    for name in ("_cholesky_root", "_householder_root"):
        monkeypatch.setattr(moments, name, lambda _: pytest.fail("factorised"))
    X, y, _ = rows(shape)
    design = Design.of(make_dataset(X, y)).take(np.arange(10))
    np.testing.assert_allclose(design.scaled(X[:10]), (X[:10] - X[:10].mean(0)) / X[:10].std(0))
    assert (design.n, design.total_weight, design.dof) == (10, 10, 9)


def test_a_tall_table_is_passed_over_once(monkeypatch):
    passes, chunks = [], moments._ShiftedTable.chunks
    monkeypatch.setattr(moments._ShiftedTable, "chunks", lambda *a, **k: passes.append(1) or chunks(*a, **k))
    design = Design.of(make_dataset(*rows((3000, 5))[:2]))
    assert design.reduced.rank == replace(design, standardize="l2").reduced.rank == 5
    assert len(passes) == 1
