"""Modes and all that follows from a fit, for a sparse X."""

import functools
import warnings

import numpy as np
import pytest

import bayesreg as br
from bayesreg.estimates.mode.find import find_mode
from bayesreg.results import obstacles, points
from bayesreg.results.fit import posterior_of
from tests.sparse.cases import CASES, dense_table, sparse_table

QUICK = ("lasso", "logistic", "clusters", "group lasso", "signs")
NAMES = [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in CASES]


@functools.cache
def fits(name):
    return [CASES[name].fit(table, draws=200, chains=2) for table in (sparse_table(), dense_table())]


def fitted(estimate):
    return np.asarray(estimate.predict(dense_table()))


@pytest.mark.parametrize("name", NAMES)
def test_the_mode_is_the_dense_solvers(name):
    found, dense = map(posterior_of, fits(name))
    if obstacles.to_mode(found):
        assert obstacles.to_mode(found) == obstacles.to_mode(dense)
        return
    held = points.held(found)
    mode, expected = (find_mode(each.regression.with_factors(found.factors), held) for each in (found, dense))
    assert mode.kkt < 1e-10
    assert mode.unique == expected.unique
    np.testing.assert_allclose(fitted(mode), fitted(expected), atol=1e-6 if name == "treatment" else 1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_scikit_learn_agrees_where_it_can(name):
    fit = fits(name)[0]
    if obstacle := obstacles.to_penalized(posterior_of(fit)):
        with pytest.raises(br.BayesregError, match=obstacle[:20]):
            fit.penalized()
    else:
        assert fit.penalized().converged
        np.testing.assert_allclose(fitted(fit.penalized()), fitted(fit.map()), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_saved_fit_predicts_as_it_did(name, tmp_path):
    fit = fits(name)[0]
    expected = fit.predict(dense_table())
    np.testing.assert_allclose(fit.predict(sparse_table()), expected, atol=1e-9)
    whole = br.load(fit.save(tmp_path / "whole.nc", rows=True))
    restored = br.load(fit.save(tmp_path / "bare.nc"), data=sparse_table())
    for each in (whole, restored):
        assert posterior_of(each).design.is_sparse
        np.testing.assert_allclose(each.predict(), expected, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_report_and_the_checks_are_whole(name, tmp_path):
    fit, dense = fits(name)
    assert fit.checks().index.equals(dense.checks().index)
    assert fit.terms().shape == dense.terms().shape
    with warnings.catch_warnings(action="ignore", category=br.BayesregWarning):
        assert "kind" in fit.report(tmp_path / "report.html").read_text()
        assert set(fit.select("interval").names) <= set(fit.mean().coef.index)


@pytest.mark.parametrize("name", ["lasso", "ridge", "logistic", "clusters", "group lasso", "cox"])
def test_cross_validation_finds_the_same_least_loss(name):
    from bayesreg.estimates.tuning.cross_validation import cross_validate

    found, dense = map(posterior_of, fits(name))
    losses = [
        cross_validate(each.regression, held=points.held(found))._held_out_loss for each in (found, dense)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=2e-3)
