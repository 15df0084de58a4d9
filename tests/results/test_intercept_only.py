"""`y ~ 1`, against closed forms and quadrature, and through everything that a fit offers."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesreg as br
from bayesreg.cli import main

FAMILIES = {"y": br.Gaussian(), "wild": br.StudentT(), "sick": br.Bernoulli()}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, w = rng.standard_normal(30), rng.uniform(0.5, 4, 30)
    y = 5 + 3 * x + rng.standard_normal(30)
    return pd.DataFrame({"x": x, "w": w, "y": y, "wild": np.append(y[:-1], 60), "sick": y > 6})


@pytest.fixture(scope="module", params=FAMILIES)
def fit(request, table):
    return br.fit(f"{request.param} ~ 1", table, family=FAMILIES[request.param], seed=1, draws=400)


def assert_moments(fit, name, mean, sd):
    row = fit.summary().loc[name]
    assert row["mcse_mean"] < 0.05 * sd
    assert abs(row["mean"] - mean) < 4 * row["mcse_mean"]
    assert abs(row["sd"] - sd) < 4 * row["mcse_sd"]


def assert_as_on_grid(fit, name, grid, log_density):
    mass = special.softmax(log_density)
    mean = np.sum(mass * grid)
    assert_moments(fit, name, mean, np.sqrt(np.sum(mass * (grid - mean) ** 2)))


@pytest.mark.parametrize("how", ["gibbs", "dask", "nuts"])
def test_gaussian_noise_gives_students_t(table, how):
    data = dd.from_pandas(table, npartitions=2) if how == "dask" else table
    fit = br.fit("y ~ 1", data, weights="w", engine="nuts" if how == "nuts" else "gibbs", seed=1)
    mean = np.average(table.y, weights=table.w)
    rss = np.sum(table.w * (table.y - mean) ** 2)
    assert_moments(fit, "intercept", mean, stats.t(29).std() * np.sqrt(rss / 29 / table.w.sum()))
    grid = np.linspace(0.5, 20, 2000)
    assert_as_on_grid(
        fit, "sigma", grid, stats.invgamma(29 / 2, scale=rss / 2).logpdf(grid**2) + np.log(grid)
    )


def test_a_fixed_sigma_gives_a_normal(table):
    assert_moments(br.fit("y ~ 1", table, sigma=2, seed=1), "intercept", table.y.mean(), 2 / np.sqrt(30))


def test_two_classes_give_the_logit_of_a_beta(table):
    counts = np.array([table.sick.sum(), (~table.sick).sum()])
    fit = br.fit("sick ~ 1", table, family=br.Bernoulli(), seed=1)
    assert_moments(
        fit, "intercept", special.digamma(counts) @ [1, -1], special.polygamma(1, counts).sum() ** 0.5
    )


def test_heavy_tails_agree_with_quadrature(table):
    fit = br.fit("wild ~ 1", table, family=br.StudentT(3), weights="w", sigma=br.HalfNormal(2), seed=1)
    center, sigma = np.meshgrid(np.linspace(0, 10, 120), np.linspace(0.3, 9, 120))
    sd = sigma[..., None] / np.sqrt(table.w.to_numpy())
    log_density = stats.t.logpdf(table.wild.to_numpy(), 3, center[..., None], sd).sum(axis=-1) - sigma**2 / 8
    assert_as_on_grid(fit, "intercept", center, log_density)
    assert_as_on_grid(fit, "sigma", sigma, log_density)


def test_heavy_tails_weigh_two_clusters():
    y = np.array([0, 0.2, -0.1, 0.4, 50, 50.9, 49.4, 50.3])
    fit = br.fit("y ~ 1", pd.DataFrame({"y": y}), family=br.StudentT(2), sigma=0.5, seed=1, thin=2)
    grid = np.linspace(-5, 55, 6000)
    assert_as_on_grid(fit, "intercept", grid, stats.t.logpdf(y, 2, grid[:, None], 0.5).sum(axis=1))


def test_cores_do_not_change_the_draws(table):
    one, two = (br.fit("y ~ 1", table, seed=1, draws=20, cores=cores, check=False) for cores in (1, 2))
    assert one.idata["posterior"].equals(two.idata["posterior"])


def test_it_is_the_baseline_that_a_predictor_beats(fit, table):
    response = fit.training_data()[1].name
    fits = {"none": fit, "x": br.fit(f"{response} ~ x", table, family=fit.family, seed=1, check=False)}
    assert br.compare_models(fits, method="auto", folds=2).index.tolist() == ["x", "none"]
    assert fit.kfold(folds=3).elpd == pytest.approx(fit.loo().elpd, rel=0.1)


def test_it_predicts_and_is_saved(fit, table, tmp_path):
    again = br.load(fit.save(tmp_path / "fit.nc"))
    assert repr(again) == repr(fit)
    assert "intercept alone" in again._repr_html_()
    assert again.compare().empty
    assert again.mean().coef.empty
    predicted = again.predict(table[[]])
    pd.testing.assert_frame_equal(predicted, fit.predict())
    assert predicted["mean"].to_numpy() == pytest.approx(fit.predict_draws(table, kind="mean").mean().item())


def test_what_needs_coefficients_is_refused(fit, table):
    plots = [
        "forest",
        "geometry",
        "map_vs_penalized",
        "marginals",
        "mean_vs_map",
        "pair",
        "paths",
        "strength",
        "terms",
    ]
    calls = [fit.map, fit.penalized, fit.cross_validated, fit.select]
    calls += [lambda name=name: getattr(br.plots, name)(fit) for name in plots]
    calls += [
        lambda: br.path("y ~ 1", table),
        lambda: br.find_map("y ~ 1", table, prior=br.ParkCasella(1), sigma=1),
        lambda: br.penalty_for_bound("y ~ 1", table, bound=1),
    ]
    for call in calls:
        with pytest.raises(br.BayesregError, match="an intercept alone"):
            call()


def test_no_predictors_by_accident_is_still_refused(table):
    for data in (("y ~ .", table[["y"]]), (table[["y"]], "y"), ("y ~ 0", table)):
        with pytest.raises(br.BayesregError, match="no predictors"):
            br.fit(*data)


@pytest.mark.slow
def test_the_command_line_fits_and_reports_it(table, tmp_path, capsys):
    data, report = tmp_path / "data.csv", tmp_path / "report.html"
    table.to_csv(data, index=False)
    model = ["--formula", "sick ~ 1", "--family", "bernoulli", "--seed", "1"]
    assert main(["report", str(data), *model, "--out", str(report)]) == 0
    assert "intercept" in capsys.readouterr().out
    assert "The model is an intercept alone." in report.read_text("utf-8")
