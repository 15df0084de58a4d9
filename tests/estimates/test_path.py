import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesreg as br
from bayesreg.estimates.least_squares import least_squares
from bayesreg.estimates.path import strengths

QUICK = {"draws": 300, "seed": 1, "progress": False}


@pytest.mark.parametrize("prior", [br.Laplace, br.ParkCasella, br.Normal, br.ConjugateNormal, br.ElasticNet])
def test_the_default_grid_runs_from_all_shrunk_to_least_squares(diabetes, describe, prior):
    path, regression = br.path(*diabetes, prior=prior(), values=6, **QUICK), describe(*diabetes, prior())
    grid, default = path[regression.only_block.strength_name], strengths(regression, None)
    assert len(default) == 50
    assert_allclose(default[[0, -1]], grid[[0, -1]])
    share = np.sort(abs(path["map"]).sum("coef") / least_squares(regression).coef.abs().sum())
    assert share[0] < 0.01
    assert share[-1] > 0.95
    assert path["converged"].all()
    assert_allclose(path["penalized"], path["map"], atol=1e-6 * float(abs(path["map"]).max()))


def test_each_point_is_the_fit_at_that_value(diabetes):
    path = br.path(*diabetes, values=[8, 2, 30], **QUICK)
    assert path["lam"].to_numpy().tolist() == [2, 8, 30]
    assert path["mean"].dims == ("lam", "coef")
    fit, point = br.fit(*diabetes, prior=br.ParkCasella(8), check=False, **QUICK), path.sel(lam=8)
    beta = fit.idata["posterior"]["beta"]
    assert_allclose(point["mean"], fit.mean().coef)
    assert_allclose(point["map"], fit.map().coef)
    quantiles = [point[name] for name in ("lower", "median", "upper")]
    assert_allclose(quantiles, beta.quantile([0.025, 0.5, 0.975], ("chain", "draw")))
    assert_allclose([point["sigma"], point["l1"], point["l2"]], [fit.map().sigma, 8 * fit.map().sigma, 0])


@pytest.mark.slow
def test_what_does_not_exist_is_left_out_and_explained(simulate):
    data = simulate(60, 4)
    horseshoe = br.path(data.X, data.y, prior=br.Horseshoe(), values=3, **QUICK)
    assert "map" not in horseshoe
    assert "no finite mode" in horseshoe.attrs["notes"][0]
    robust = br.path(data.X, data.y, family=br.StudentT(), values=3, **QUICK)
    assert "penalized" not in robust
    assert "StudentT" in robust.attrs["notes"][0]
    logistic = br.path(data.X, data.y > 3, family=br.Bernoulli(), values=3, **QUICK)
    assert "sigma" not in logistic
    assert_allclose(logistic["penalized"], logistic["map"], atol=1e-6)
    for path in (robust, logistic):
        assert path["map"][0].all()
        assert not path["map"][-1].any()


def test_short_chains_are_warned_of(diabetes):
    with pytest.warns(br.ConvergenceWarning, match="more draws"):
        br.path(*diabetes, values=5, draws=6, seed=1)


@pytest.mark.parametrize("values", [[], [0, 1], [np.nan], [[1, 2]], 1, 0.5, True, "many", 10**9])
def test_bad_values(table, values):
    with pytest.raises(br.BayesregError, match="values must be"):
        br.path(*table, values=values)
