"""Families that the package has never seen get estimates by what they declare, or the true reason why not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bayesreg as br
from bayesreg.estimates.path import strengths
from bayesreg.estimates.tuning.cross_validation import cross_validate
from tests.extensions.logistic_noise import LogisticNoise
from tests.extensions.probit import Probit


@pytest.fixture(params=[LogisticNoise(), Probit()], ids=str)
def case(request, simulate):
    data, family = simulate(80, 6), request.param
    if family.has_sigma:
        return data.X, data.y, {"family": family, "sigma": 0.7}
    return data.X, 1.0 * (data.y > 3), {"family": family}


def test_the_mode_against_a_general_optimiser(case):
    X, y, options = case
    family, sigma, Z = options["family"], options.get("sigma", 1), stats.zscore(X)

    def objective(point):
        linear = point[0] + Z @ (point[1:7] - point[7:])
        return point[1:].sum() / 0.2 - family.log_density(y, linear, sigma, 1).sum()

    bounds = [(None, None)] + [(0, None)] * 12
    point = optimize.minimize(objective, np.zeros(13), jac="3-point", bounds=bounds, tol=1e-15).x
    b = point[1:7] - point[7:]
    mode = br.find_map(X, y, prior=br.Laplace(0.2), **options)
    assert mode.kkt < 1e-11
    assert_allclose(mode.coef * X.std(axis=0), b, atol=1e-6)
    assert_allclose(mode.predict(X), family.mean(point[0] + Z @ b), atol=1e-6)
    assert "local" not in mode.note
    assert ("given σ" in mode.note) == family.has_sigma


def test_a_paths_grid_starts_where_the_mode_is_zero(case, describe):
    X, y, options = case
    weakest, strongest = strengths(describe(X, y, **options), 2)
    assert br.find_map(X, y, prior=br.ParkCasella(weakest), **options).coef.all()
    assert not br.find_map(X, y, prior=br.ParkCasella(strongest), **options).coef.any()


def test_what_needs_scikit_learn_says_so(case, describe, twin):
    X, y, options = case
    reason = f"scikit-learn has no .*{type(options['family']).__name__}"
    with pytest.raises(br.BayesregError, match=reason):
        twin(br.find_map(X, y, prior=br.Laplace(0.2), **options))
    if not options["family"].has_sigma:  # then a penalty settles the fit, and the mode's solver finds it
        found = cross_validate(describe(X, y, **options))
        mode = br.find_map(X, y, prior=br.ParkCasella(found.penalty.l1), **options)
        assert_allclose(found.coef, mode.coef, atol=1e-10)
        return
    with pytest.raises(br.BayesregError, match=reason):
        cross_validate(describe(X, y, **options))
    with pytest.raises(br.BayesregError, match=reason):
        br.fit(X, y, prior=br.Laplace("cv"), **options)


@pytest.mark.parametrize(("prior", "kind"), [(br.Laplace(0.2), "lasso"), (br.Normal(0.01), "ridge")], ids=str)
def test_a_bound_gives_back_its_penalty_unless_sigma_matters(case, prior, kind):
    X, y, options = case
    mode, family = br.find_map(X, y, prior=prior, **options), options["family"]
    if family.has_sigma:
        with pytest.raises(br.BayesregError, match="depends on sigma"):
            br.penalty_for_bound(X, y, bound=mode.bound, kind=kind, family=family)
    else:
        found = br.penalty_for_bound(X, y, bound=mode.bound, kind=kind, family=family)
        assert_allclose([found.l1, found.l2], [mode.penalty.l1, mode.penalty.l2], rtol=1e-9)
