"""A likelihood that bayesreg lacks, against SciPy's densities and optimisers."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import optimize, special, stats

import bayesreg as br
from bayesreg.results.fit import posterior_of
from bayesreg.results.scores.elpd import _relative_efficiency
from tests.custom.writing import NUTS, QUICK, SITES, TABLE, as_draws_of, censored, flat, written

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k")
X, SEEN, CODE = TABLE[list("abcde")].to_numpy(), TABLE["seen"].to_numpy(), TABLE["code"].to_numpy()


def tobit(y, mean, sigma):
    return np.where(y > 0, stats.norm.logpdf(y, mean, sigma), special.log_ndtr(-mean / sigma))


def tobit_lasso(X, y, offset, sigma, lam):
    """By L-BFGS-B in the coefficients' positive and negative parts, which reach zero exactly."""
    Z, p = stats.zscore(X), X.shape[1]

    def objective(point):
        mean = point[0] + Z @ (point[1 : p + 1] - point[p + 1 :]) + offset
        hazard = np.exp(stats.norm.logpdf(mean / sigma) - special.log_ndtr(-mean / sigma))
        slope = np.where(y > 0, (y - mean) / sigma, -hazard) / sigma
        gradient = np.r_[-slope.sum(), lam / sigma - Z.T @ slope, lam / sigma + Z.T @ slope]
        return lam / sigma * point[1:].sum() - tobit(y, mean, sigma).sum(), gradient

    bounds, options = [(None, None)] + [(0, None)] * (2 * p), {"ftol": 0, "gtol": 1e-10}
    point = optimize.minimize(objective, np.zeros(2 * p + 1), jac=True, bounds=bounds, options=options).x
    coef = (point[1 : p + 1] - point[p + 1 :]) / X.std(axis=0)
    return point[0] - coef @ X.mean(axis=0), coef


def latent_means(fit, X=X, code=CODE):
    """By draw and row."""
    return flat(fit, "intercept")[:, None] + flat(fit, "beta") @ X.T + flat(fit, "slope")[:, code] * X[:, 0]


@pytest.mark.slow
def test_the_mode_is_the_one_that_another_optimiser_finds(varying):
    sigma, lam, spread, z = (np.median(flat(varying, n), axis=0) for n in ("sigma", "lam", "spread", "z"))
    intercept, coef = tobit_lasso(X, SEEN, spread * z[CODE] * X[:, 0], sigma, lam)
    mode = varying.map()
    assert 0 < np.sum(coef == 0) < 5
    np.testing.assert_allclose(mode.coef, coef, rtol=1e-5)
    assert mode.intercept == pytest.approx(intercept, rel=1e-5)
    assert mode.kkt < 1e-9
    assert "spread and z" in mode.note
    np.testing.assert_array_equal(varying.compare()["map"], mode.coef)


@pytest.mark.slow
def test_the_mode_under_truncation_on_one_side():
    y, X = SEEN[SEEN > 0], TABLE[["a", "b"]].to_numpy()[SEEN > 0]
    options = {"prior": br.Normal(2.0), "sigma": 1.2, "standardize": None}
    with br.build_model(X, y, likelihood=False, **options) as model:
        pm.TruncatedNormal("y", model["mu"], 1.2, lower=0, observed=y)

    def objective(point):
        mean = point[0] + (X - X.mean(axis=0)) @ (point[1:] * [1, 0.01])
        rows = stats.norm.logpdf(y, mean, 1.2) - special.log_ndtr(mean / 1.2)
        return -rows.sum() - stats.norm.logpdf(point[1:] * [1, 0.01], 0, 2).sum()

    expected = optimize.minimize(objective, np.zeros(3)).x[1:] * [1, 0.01]
    fit = br.from_idata(as_draws_of(model, br.fit(X, y, **options, **QUICK)), model, check=False)
    np.testing.assert_allclose(fit.map().coef, expected, rtol=1e-5)


def test_a_response_that_is_not_the_formulas_goes_by_its_own_name(gaussian_twins):
    def likelihood(model):
        pm.Normal("doubled", model["mu"], model["sigma"], observed=2 * TABLE["y"])

    model = written(likelihood, "y ~ a + b + c + d + e", TABLE)
    fit = br.from_idata(as_draws_of(model, gaussian_twins[0]), model, check=False)
    assert "doubled" in repr(fit).splitlines()[0]
    assert br.plots.predictive(fit).axes[0].get_xlabel() == "doubled"


@pytest.mark.exhaustive
def test_rows_far_in_the_tails_leave_the_mode_and_the_scores_finite():
    """Most rows are hundreds of sds from the limit, and one is censored 60 sds from its mean."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    latent = X @ [200, -100, 0] + rng.normal(size=80)
    y = np.maximum(latent, 0)
    y[np.argmin(np.abs(latent - 60))] = 0
    options = {"prior": br.ParkCasella(0.1), "sigma": br.HalfNormal(1.0)}
    model = written(censored, X, y, **options)
    fit = br.from_idata(as_draws_of(model, br.fit(X, latent, **options, **QUICK)), model, check=False)
    _, coef = tobit_lasso(X, y, 0, np.median(flat(fit, "sigma")), 0.1)
    np.testing.assert_allclose(fit.map().coef, coef, rtol=1e-5)
    mean = flat(fit, "intercept")[:, None] + flat(fit, "beta") @ X.T
    found = fit.add_log_likelihood()["log_likelihood"]["y"].to_numpy().reshape(mean.shape)
    np.testing.assert_allclose(found, tobit(y, mean, flat(fit, "sigma")[:, None]), rtol=1e-7, atol=1e-12)


@pytest.mark.exhaustive
def test_nuts_samples_it_far_from_the_origin():
    with written(censored, X, 1000 * SEEN) as model:
        fit = br.from_idata(pm.sample(**NUTS), model, check=False)
    assert fit.diagnostics().converged


def test_loo_is_arviz_s_of_the_censored_density(sampled):
    fit = br.from_idata(*sampled, check=False)
    found = fit.add_log_likelihood()["log_likelihood"]["seen"].to_numpy().reshape(-1, 80)
    np.testing.assert_allclose(found, tobit(SEEN, latent_means(fit), flat(fit, "sigma")[:, None]), atol=1e-9)
    efficiency = _relative_efficiency(posterior_of(fit))  # which sets how many weights are smoothed
    assert fit.loo().elpd == pytest.approx(az.loo(fit.idata, reff=efficiency).elpd, abs=1e-6)
    assert "log_likelihood" not in sampled[0].children


@pytest.mark.slow
def test_new_rows_are_censored_and_use_their_own_site(varying):
    new, code = TABLE[:3].assign(a=[3.0, 3.0, -0.5], b=5000.0), np.array([0, 2, 1])
    found = varying.predict(new, data={"code": code})
    mean, sigma = latent_means(varying, new[list("abcde")].to_numpy(), code), flat(varying, "sigma")[:, None]
    expected = (mean * special.ndtr(mean / sigma) + sigma * stats.norm.pdf(mean / sigma)).mean(axis=0)
    np.testing.assert_allclose(found["mean"], expected, atol=5 * sigma.max() / np.sqrt(16_000))
    below = special.ndtr((found["upper"].to_numpy() - mean) / sigma).mean(axis=0)
    np.testing.assert_allclose(below, 0.975, atol=5 * np.sqrt(0.025 * 0.975 / 16_000))
    assert found["lower"].iloc[2] == 0
    assert varying.predict_draws(new, data={"code": code}, draws=50).min() == 0


def test_the_summary_has_each_entry_of_the_user_s_variables(varying):
    summary, slopes = varying.summary(), [f"slope[{site}]" for site in SITES]
    assert list(summary.index[5:]) == [
        "intercept",
        "sigma",
        "lam",
        "spread",
        *(f"z[{s}]" for s in SITES),
        *slopes,
    ]
    np.testing.assert_allclose(summary.loc[slopes, "mean"], flat(varying, "slope").mean(axis=0))
    assert list(varying.summary(coefs="slope").index) == slopes
    assert "slope[west]" in repr(varying)
    assert "Censored Normal" in repr(varying)


def test_a_stuck_entry_of_the_user_s_fails_the_convergence_check(gaussian_twins):
    def with_effects(model):
        censored(model)
        pm.Normal("effect", shape=2)

    model = written(with_effects, "y ~ a + b + c + d + e", TABLE)
    idata = as_draws_of(model, gaussian_twins[0])
    effect = np.random.default_rng(0).normal(size=(2, 200, 2))
    effect[0, :, 1] += 10
    idata["posterior"]["effect"] = xr.DataArray(effect, dims=("chain", "draw", "effect_dim"))
    with pytest.warns(br.ConvergenceWarning, match=r"effect\[1\].* in pm.sample"):
        fit = br.from_idata(idata, model)
    assert fit.diagnostics().max_r_hat > 1.5


def test_it_ranks_beside_a_built_in_fit_with_a_caution(varying):
    plain = br.fit("seen ~ a + b + c + d + e", TABLE, **QUICK)
    ranking = br.compare_models({"plain": plain, "censored": varying})
    assert ranking.loc["censored", "elpd"] == pytest.approx(varying.loo().elpd)
    assert "depends on the response's units" in ranking.attrs["verdict"]
    with pytest.raises(br.BayesregError, match="responses differ"):
        br.compare_models({"other": br.fit("y ~ a", TABLE, **QUICK), "censored": varying})
