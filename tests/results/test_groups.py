import arviz_stats
import numpy as np
import pytest
from scipy import stats

import bayesreg as br


def test_arviz_works_on_the_added_groups(make):
    fit = make()
    assert list(fit.idata.children) == ["posterior", "sample_stats", "observed_data"]
    fit.add_log_likelihood()
    pit = arviz_stats.loo_pit(fit.add_posterior_predictive())["y"]
    assert stats.kstest(pit, "uniform").pvalue > 0.01


def test_an_improper_prior_holds_sigma_at_its_posterior_median(make):
    fit = make(prior=br.ParkCasella(2.0))
    sigma, prior = float(fit.idata["posterior"]["sigma"].median()), fit.add_prior_predictive()["prior"]
    assert stats.kstest(np.ravel(prior["beta_scaled"]) * 2.0 / sigma, "laplace").pvalue > 0.001
    assert "sigma is held at" in prior.attrs["note"]


def test_a_family_with_no_noise_takes_no_sigma(make):
    with pytest.raises(br.BayesregError, match="no noise"):
        make(draws=5, family=br.Bernoulli()).add_prior_predictive(sigma=1)


def test_prior_draws_follow_the_prior(make, table):
    fit = make(prior=br.ParkCasella(br.Gamma(3, 2)), weights=table["w"], penalty_factor={"c": 0, "d": 2})
    idata = fit.add_prior_predictive(sigma=br.HalfNormal(2), draws=4000)
    prior = {name: each.to_numpy()[0] for name, each in idata["prior"].data_vars.items()}
    X = table[list("abcd")].to_numpy()
    sd = np.sqrt(np.cov(X.T, aweights=table["w"], ddof=0).diagonal())
    unit = prior["beta"] * sd * (prior["lam"] / prior["sigma"])[:, None]
    linear = prior["intercept"][:, None] + prior["beta"] @ X.T
    noise = (
        (idata["prior_predictive"]["y"][0] - linear)
        / prior["sigma"][:, None]
        * np.sqrt(table["w"].to_numpy())
    )
    for values, distribution in [
        (prior["sigma"], stats.halfnorm(0, 2)),
        (prior["lam"], stats.gamma(3, 0, 1 / 2)),
        (unit[:, 1], stats.laplace()),
        (unit[:, 3], stats.laplace(0, 1 / 2)),
        (noise.to_numpy().ravel(), stats.norm()),
    ]:
        assert stats.kstest(values, distribution.cdf).pvalue > 0.001
    np.testing.assert_allclose(prior["beta"][:, 2], fit.mean().coef["c"])
    assert f"c at {fit.mean().coef['c']:.4g}"[:-1] in idata["prior"].attrs["note"]


def test_every_kind_has_predictive_groups(any_fit):
    fit = br.Fit(any_fit._regression, any_fit.idata.copy(), any_fit.sampling)
    fit.add_posterior_predictive()
    idata = fit.add_prior_predictive(sigma=None if fit.classes else 1.0, draws=50)
    for group, shape in (("posterior_predictive", (4, 500, 60)), ("prior_predictive", (1, 50, 60))):
        assert idata[group]["y"].shape == shape
        assert idata[group]["y"].dtype == idata["observed_data"]["y"].dtype
        assert np.isfinite(idata[group]["y"]).all()
