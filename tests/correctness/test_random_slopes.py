"""Slopes that differ by cluster."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesreg as br
from studies import reference
from tests.correctness.quadrature import bounded
from tests.correctness.verdict import SEED, batch_means, require_zero_mean

RUN = {"seed": SEED, "progress": False, "check": False}
SLEEP = "Reaction ~ Days + (Days || Subject)"
slow = pytest.mark.slow

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k")


@pytest.fixture(scope="module")
def sleep(data_folder):
    return pd.read_csv(data_folder / "sleepstudy.csv")


@pytest.mark.parametrize(
    ("sds", "sigma", "errors", "subject"),
    [
        ((25.0513, 5.9882), 25.5653, (6.8854, 1.5596), (1.5127, 9.3235)),
        ((24.1713, 5.7994), 25.5561, (6.7077, 1.5193), (1.8547, 9.2364)),
    ],
    ids=["REML", "ML"],
)
def test_at_lme4_s_variances_the_sleep_study_is_lme4_s(sleep, sds, sigma, errors, subject):
    scales = dict(zip(["Subject", "Days|Subject"], np.divide(sds, sigma), strict=True))
    fit = br.fit(SLEEP, sleep, prior=br.Flat(), sigma=sigma, cluster_scale=scales, draws=5000, **RUN)
    mode = fit.map()
    assert_allclose([mode.intercept, mode.coef["Days"]], [251.4051, 10.4673], atol=1e-4)
    assert_allclose(mode.cluster_effect[["Subject[308]", "Days|Subject[308]"]], subject, atol=2e-4)
    assert_allclose(fit.summary().loc[["intercept", "beta[Days]"], "sd"], errors, rtol=0.03)


@pytest.mark.parametrize("options", [{}, pytest.param({"engine": "nuts"}, marks=slow)], ids=str)
def test_the_sleep_study_s_sds_are_those_of_quadrature(sleep, options):
    """The design is balanced, so every subject has one covariance, and the fixed effects are the means'."""
    y, F = sleep.Reaction.to_numpy().reshape(18, 10), np.column_stack([np.ones(10), np.arange(10)])
    units = np.array([1, 1 / np.sqrt(np.mean(F[:, 1] ** 2))])
    grid = np.stack(np.meshgrid(*[np.exp(np.arange(-4, 2.5, 0.05))] * 2), axis=-1).reshape(-1, 2)
    inverse = np.linalg.inv(np.eye(10) + (F * (grid * units)[:, None] ** 2) @ F.T)
    residuals = y - F @ np.linalg.lstsq(F, y.mean(axis=0))[0]
    squares = np.einsum("gij,ij->g", inverse, residuals.T @ residuals)
    logs = (
        9 * np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(F.T @ inverse @ F)[1] / 2 - 89 * np.log(squares)
    )
    weights = special.softmax(logs + np.log(grid / (1 + grid**2)).sum(axis=1))

    fit = br.fit(SLEEP, sleep, prior=br.Flat(), draws=4000, **options, **RUN)
    drawn = np.log(fit.idata.posterior["cluster_scale"].to_numpy() / units)
    require_zero_mean({"scales": batch_means(drawn) - weights @ np.log(grid)}, slack=1e-3, largest_error=0.01)
    sds = fit.summary().loc[["cluster_sd[Subject]", "cluster_sd[Days|Subject]"], "median"]
    assert_allclose(sds, [25.0513, 5.9882], rtol=0.06)  # lme4's, by REML


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "kernel", "bar"),
    [
        (br.Gaussian(), "block", "(x + z || g)"),
        (br.Poisson(), "newton", "(x || g)"),
        (br.Bernoulli(), "block", "(0 + x | g)"),
        pytest.param(br.StudentT(), "collapsed", "(x || g)", marks=slow),
        pytest.param(br.Gaussian(), "coordinate", "(x || g)", marks=slow),
        pytest.param(br.Bernoulli(), "hamiltonian", "(0 + x + z || g)", marks=slow),
    ],
    ids=str,
)
def test_the_posterior_is_that_of_weighted_prior_draws(family, kernel, bar):
    rng, count = np.random.default_rng(0), 1_000_000
    X, g = rng.normal(0.8, 0.5, (7, 2)), np.arange(7) % 2
    y = reference.draw_response(family, rng, X[:, 0] * (g - 0.3), 1.5)
    multipliers = [np.ones(7)] * ("0 +" not in bar) + [X[:, 0]] + [X[:, 1]] * ("z" in bar)
    sigma = rng.gamma(20, 1 / 15, count) if family.has_sigma else np.ones(count)
    beta = rng.laplace(0, 0.3, (count, 2)) / np.sqrt(np.mean(X**2, axis=0))
    scales = rng.gamma(3, 1 / 5, (count, len(multipliers)))
    effects = rng.normal(0, np.repeat(sigma[:, None] * scales, 2, axis=1))
    C = np.hstack([each[:, None] * np.eye(2)[g] for each in multipliers])
    weights = special.softmax(
        family.log_density(y, beta @ X.T + effects @ C.T, sigma[:, None], 1.0).sum(axis=1)
    )

    def functions(beta, scales, effects):
        fitted = beta @ X.T + effects @ C.T
        return bounded(np.concatenate([beta, np.log(scales), effects, fitted**2], axis=-1))

    values = functions(beta, scales, effects)
    expected = weights @ values
    error = np.sqrt(weights**2 @ (values - expected) ** 2).max()
    assert error < 0.003

    table = pd.DataFrame({"y": y, "x": X[:, 0], "z": X[:, 1], "g": g})
    options = {"sigma": br.Gamma(20, 15) if family.has_sigma else None, "cluster_scale": br.Gamma(3, 5)}
    options |= {"prior": br.Laplace(0.3), "family": family, "kernel": kernel, "draws": 8000}
    posterior = br.fit(f"y ~ 0 + x + z + {bar}", table, **options, **RUN).idata.posterior
    found = functions(*(posterior[name].to_numpy() for name in ("beta", "cluster_scale", "cluster_effect")))
    require_zero_mean({"all": batch_means(found) - expected}, slack=4 * error, largest_error=0.01)


@pytest.fixture(scope="module")
def table():
    rng, site = np.random.default_rng(0), np.arange(600) % 30
    found = pd.DataFrame({"x": rng.normal(2, 1, 600), "z": rng.normal(size=600), "site": site})
    linear = rng.normal(0, 0.5, 30)[site] + (0.3 + rng.normal(0, 0.4, 30)[site]) * found.x
    return found.assign(
        y=linear + rng.normal(0, 0.7, 600),
        count=rng.poisson(np.exp(linear)),
        kind=rng.choice(list("abc"), 600),
    )


@pytest.fixture(scope="module")
def fit(table):
    return br.fit("y ~ x + z + (x || site)", table, **RUN)


def test_predictions_for_known_and_new_clusters(fit):
    new = pd.DataFrame({"x": [0.0, 4.0] * 2, "z": 0.0, "site": [3, 3, 99, 99]})
    draws = fit.idata["posterior"].to_dataset()
    draws = draws.stack(sample=("chain", "draw"))
    fixed = draws["intercept"].to_numpy() + np.outer([0, 4], draws["beta"].sel(coef="x"))
    own = [[1, 0], [1, 4]] @ draws["cluster_effect"].sel(cluster=["site[3]", "x|site[3]"]).to_numpy()
    sds = np.sqrt([[1, 0], [1, 16]] @ draws["cluster_sd"].to_numpy() ** 2)
    found = fit.predict(new, kind="mean")
    assert_allclose(found["mean"], np.vstack([fixed + own, fixed]).mean(axis=1), atol=1e-9)
    assert_allclose(stats.norm.cdf(found[["upper"]][2:], fixed, sds).mean(axis=1), 0.975, atol=1e-4)
    assert_allclose(fit.mean().predict(new), found["mean"], atol=1e-9)
    drawn = fit.predict_draws(new, kind="mean", seed=0).to_numpy().reshape(-1, 4)
    assert_allclose(drawn[:, 2:].std(axis=0), np.sqrt(np.mean(sds**2, axis=1) + fixed.var(axis=1)), rtol=0.05)


@pytest.mark.slow
def test_the_mode_the_checks_the_folds_the_file_and_the_report(fit, table, tmp_path):
    assert fit.diagnostics().converged
    assert fit.map().kkt < 1e-10
    assert_allclose(fit.penalized().coef, fit.map().coef, atol=1e-8)
    assert fit.cross_validated()._held_out_loss == pytest.approx(0.7**2, rel=0.2)
    without = br.fit("y ~ x + z + (1 | site)", table, **RUN)
    assert "(0 + x | site)" in without.checks().loc["slopes by cluster", "cure"]
    assert fit.checks().loc["slopes by cluster", "verdict"] == "passed"
    assert fit.kfold(folds=2).elpd > without.kfold(folds=2).elpd + 20
    again = br.load(fit.save(tmp_path / "fit.nc"))
    pd.testing.assert_frame_equal(again.predict(table[:5]), fit.predict(table[:5]))
    pd.testing.assert_frame_equal(
        br.load(tmp_path / "fit.nc", data=table).cluster_effects(), fit.cluster_effects()
    )
    page = fit.report(tmp_path / "report.html", folds=False).read_text(encoding="utf-8")
    assert "30 clusters of site differ in their slope of x" in page


@pytest.mark.slow
def test_counts_recover_their_sds_in_any_units(table):
    fits = [
        br.fit("count ~ x + z + (x || site)", table.assign(x=unit * table.x), family=br.Poisson(), **RUN)
        for unit in (1, 1000)
    ]
    assert all(each.diagnostics().converged for each in fits)
    first, second = (each.idata.posterior["cluster_sd"].median(("chain", "draw")).to_numpy() for each in fits)
    assert_allclose(first, [0.5, 0.4], atol=0.2)
    assert_allclose(second * [1, 1000], first, rtol=0.06)


@pytest.mark.slow
def test_gaps_in_a_slope_s_column_are_imputed_and_predicted_with_each_cluster_s_slope():
    rng, site = np.random.default_rng(0), np.arange(400) % 8
    x, slopes = rng.normal(size=400), np.linspace(-3, 3, 8)
    table = pd.DataFrame({"x": np.where(rng.random(400) < 0.25, np.nan, x), "site": site})
    table["y"] = slopes[site] * x + rng.normal(0, 0.7, 400)
    fit = br.fit("y ~ x + (x || site)", table, missing="impute", **RUN)
    assert float(fit.idata.posterior["sigma"].median()) == pytest.approx(0.7, abs=0.08)
    new = pd.DataFrame({"x": np.nan, "site": [0, 3, 99]})
    found, drawn = fit.predict(new), fit.predict_draws(new, seed=0).to_numpy().reshape(-1, 3)
    sds = np.hypot([3, 3 / 7, float(fit.idata.posterior["cluster_sd"][..., 1].mean())], 0.7)
    assert_allclose((found["upper"] - found["lower"]) / 3.92, sds, rtol=0.2)
    assert_allclose(drawn.std(axis=0), sds, rtol=0.2)


@slow
def test_a_model_of_the_user_s_own_has_them_in_mu(fit, table):
    import pymc as pm

    with br.build_model("y ~ x + z + (x || site)", table, likelihood=False) as model:
        pm.Normal("y", model["mu"], model["sigma"], observed=model["y_data"], dims="obs")
        own = br.from_idata(pm.sample(random_seed=0, chains=2, progressbar=False), model, check=False)
    new = table[:20].assign(x=3.0)
    assert_allclose(own.predict(new, kind="mean")["mean"], fit.predict(new, kind="mean")["mean"], atol=0.05)


@pytest.mark.parametrize(
    ("right", "said"),
    [
        ("x + (x | site)", r"Write \(x \|\| site\)"),
        ("x + z + (0 + x + z | site)", r"Write \(0 \+ x \+ z \|\| site\)"),
        ("z + (x || site)", "Add x as a term"),
        ("kind + (kind || site)", "A random slope is of one column, and kind makes 3"),
        ("x + (x || site) + (1 | site)", "random intercept for site twice"),
        ("x + (x || site) + (0 + x | site)", "random slope of x for site twice"),
    ],
)
def test_refusals(table, right, said):
    with pytest.raises(br.BayesregError, match=said):
        br.fit(f"y ~ {right}", table, **RUN)
