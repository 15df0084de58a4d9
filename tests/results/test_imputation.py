"""`missing="impute"` is multiple imputation, and new rows with gaps get wider intervals."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.linear_model import Lasso

import bayesreg as br
from bayesreg.results.summary.table import Summary
from benchmarks import workloads
from studies import imputation as study

QUICK = {"chains": 2, "draws": 200, "seed": 0, "check": False}
WIDE = br.Normal(100.0)


def confounded(rows=2000, seed=0):
    """The treatment does nothing. Returns the table, and the same with 30% of the confounder missing."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    table = pd.DataFrame({"x": x, "drug": 0.8 * x + 0.6 * rng.normal(size=rows)})
    table["y"] = x + 0.5 * rng.normal(size=rows)
    return table, table.assign(x=table.x.mask(rng.random(rows) < 0.3))


def assert_finds(fit, name, truth, largest_sd):
    row = fit.summary().loc[f"beta[{name}]"]
    assert row["sd"] < largest_sd
    assert abs(row["mean"] - truth) < 3.5 * row["sd"]


@pytest.fixture(scope="module")
def fit():
    return br.fit("y ~ x + drug", confounded()[1], missing="impute", seed=0)


@pytest.mark.slow
def test_a_confounder_s_gaps_invent_no_effect(fit):
    assert_finds(fit, "drug", 0.0, 0.03)
    assert_finds(fit, "x", 1.0, 0.03)
    assert fit.checks()["verdict"].eq("passed").all()


@pytest.mark.slow
def test_the_intervals_lie_between_those_of_the_whole_table_and_of_its_complete_rows():
    whole, gappy = confounded()
    whole["z"] = gappy["z"] = np.random.default_rng(1).normal(size=len(whole))
    sds = [
        br.fit("y ~ .", table, missing=how, seed=0).summary().loc["beta[z]", "sd"]
        for table, how in ((whole, "raise"), (gappy, "impute"), (gappy, "drop"))
    ]
    assert sds[0] * 1.02 < sds[1] < sds[2]


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["Temp ~ log_ozone", "Temp ~ log(Ozone)"])
def test_airquality_matches_mice(data_folder, formula):
    """mice(m = 200, method = "norm") of log Ozone, pooled. Its own Monte Carlo errors are in the last row."""
    table = br.read_table(data_folder / "airquality.csv")
    table["log_ozone"] = np.log(table.Ozone)
    found = br.fit(f"{formula} + `Solar.R` + Wind", table, prior=br.Normal(1e4), missing="impute", seed=0)
    found = found.summary().iloc[:4]
    means, sds, errors = [
        [7.60, -0.0031, -0.325, 55.69],
        [0.88, 0.0072, 0.186, 3.95],
        [0.03, 2e-4, 0.005, 0.11],
    ]
    # Matching donors is another method than mice's, and agrees only to a fraction of an sd.
    allowed = 3 * np.hypot(errors, found["mcse_mean"]) if "log_" in formula else np.multiply(sds, 0.3)
    assert np.all(np.abs(found["mean"] - means) < allowed)
    np.testing.assert_allclose(found["sd"], sds, rtol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [each for each in study.DESIGNS if each.noise_columns == 2],
    ids=lambda design: "-".join(map(str, design)),
)
def test_each_design_of_the_study_has_no_bias_in_a_large_table(design, monkeypatch):
    monkeypatch.setattr(study, "ROWS", 4000)
    monkeypatch.setattr(study, "CLUSTERS", 800)
    formula, table = study.simulate(design, np.random.default_rng(0))
    options = {"family": study.FAMILIES[design.response], "treatment": "treatment", **QUICK, "draws": 100}
    assert_finds(br.fit(formula, table, missing="impute", **options), "treatment", study.EFFECT, 0.09)


def others(name):
    """Models under which a column is not linear in the response, with one variance."""
    (table, gappy), rng = confounded(), np.random.default_rng(1)
    x, noise, g = table.x, rng.normal(size=2000), rng.integers(80, size=2000)
    w, trials = np.exp(rng.normal(size=2000)), rng.choice([1, 2, 5, 200], 2000)
    formula, y, options = {
        "interaction": ("y ~ x * odd + drug", x * (1 + g % 2) + 0.5 * noise, {}),
        "weights": ("y ~ x + drug", x + 0.5 * noise / np.sqrt(w), {"weights": "w"}),
        "trials": ("y | trials(n) ~ x + drug", rng.binomial(trials, expit(x)), {"family": br.Binomial()}),
        "exposure": ("y ~ x + drug + offset(log(w))", rng.poisson(w * np.exp(x)), {"family": br.Poisson()}),
        "dispersion": (
            "y ~ x + drug",
            rng.poisson(np.exp(x + 1) * rng.gamma(5, 0.2, 2000)),
            {"family": br.NegativeBinomial()},
        ),
        "levels": ("y ~ x + drug + C(g)", x + 3 * rng.normal(size=80)[g] + 0.5 * noise, {}),
    }[name]
    return formula, gappy.assign(y=y, w=w, n=trials, g=g, odd=g % 2), options


@pytest.mark.slow
@pytest.mark.parametrize("name", ["interaction", "weights", "trials", "exposure", "dispersion", "levels"])
def test_imputations_suit_the_model_s_own_likelihood(name):
    formula, table, options = others(name)
    found = br.fit(formula, table, missing="impute", **options, **QUICK | {"draws": 100})
    assert_finds(found, "drug", 0.0, 0.05)
    for coefficient in ("x", "x:odd") if name == "interaction" else ("x",):
        assert_finds(found, coefficient, 1.0, 0.05)
    assert found.checks()["verdict"].drop("convergence").eq("passed").all()


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ 1 + (1 | g)"])
def test_a_model_with_no_predictors_has_nothing_to_impute(formula):
    table = confounded(50)[1].assign(g=np.arange(50) % 5)
    assert br.fit(formula, table, missing="impute", **QUICK).usage.imputations == 0


def test_a_gap_s_stand_in_is_never_blamed_for_leaving_a_transform_s_range():
    rng = np.random.default_rng(0)
    low, gap = rng.uniform(0, 9, 200), rng.uniform(1, 2, 200)
    table = pd.DataFrame({"low": low, "high": low + gap, "y": np.log(gap) + 0.1 * rng.normal(size=200)})
    table.loc[:19, "low"] = np.nan
    found = br.fit("y ~ log(high - low)", table, missing="impute", **QUICK)
    assert_finds(found, "log(high - low)", 1.0, 0.1)
    assert np.isfinite(found.predict(table[:20])).all(axis=None)


@pytest.mark.slow
def test_columns_that_are_missing_together_are_still_drawn_given_the_response():
    whole, gappy = confounded()
    twin = whole.x + 0.05 * np.random.default_rng(1).normal(size=len(whole))
    found = br.fit("y ~ .", gappy.assign(twin=twin.mask(gappy.x.isna())), missing="impute", **QUICK)
    assert_finds(found, "drug", 0.0, 0.03)


@pytest.mark.slow
def test_transforms_and_interactions_are_worked_out_from_the_imputed_values():
    _, table = confounded(200)
    table = table.assign(
        x=np.exp(table.x), g=np.where(table.index % 7, np.where(table.drug > 0, "a", "b"), None)
    )
    X = br.fit("y ~ x * g + log(x) + drug", table, missing="impute", **QUICK).training_data()[0]
    np.testing.assert_allclose(X["log(x)"], np.log(X["x"]))
    for level in ("g[b]", "g[(missing)]"):
        np.testing.assert_allclose(X[f"x:{level}"], X["x"] * X[level])
    assert X["g[(missing)]"].tolist() == table.g.isna()[X.index].tolist()
    assert set(X["g[b]"][X["g[(missing)]"] == 1]) == {0, 1}


@pytest.mark.slow
def test_a_missing_level_that_is_a_fact_keeps_its_effect():
    rng = np.random.default_rng(0)
    garage = rng.choice(np.array(["brick", "steel", "wood", None]), 1000)
    table = pd.DataFrame({"garage": garage, "y": -2.0 * pd.isna(garage) + rng.normal(size=1000)})
    found = br.fit("y ~ garage", table, missing="impute", **QUICK)
    assert_finds(found, "garage[(missing)]", -2.0, 0.1)
    assert found.predict({"garage": None})["mean"].item() == pytest.approx(-2.0, abs=0.2)


def test_the_effect_of_a_gap_does_not_pass_to_the_levels_that_are_imputed_for_it():
    rng = np.random.default_rng(0)
    level, is_gap = rng.choice(["a", "b"], 2000), rng.random(2000) < 0.3
    y = (level == "b") - 6.0 * is_gap + rng.normal(size=2000)
    table = pd.DataFrame({"g": np.where(is_gap, None, level), "y": y})
    found = br.fit("y ~ g", table, missing="impute", **QUICK)
    assert_finds(found, "g[(missing)]", -6.0, 0.07)
    X = found.training_data()[0]
    assert X.loc[X["g[(missing)]"] == 1, "g[b]"].mean() == pytest.approx(0.5, abs=0.05)


def test_the_mode_is_the_lasso_of_the_stacked_tables(fit):
    (X, y, weights), mode = fit.training_data(), fit.map()
    assert weights.groupby(level=0).sum().to_numpy() == pytest.approx(np.ones(2000))
    sds = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal())
    lasso = Lasso(mode.penalty.l1 / 2000, tol=1e-13, max_iter=10**5).fit(X / sds, y, sample_weight=weights)
    np.testing.assert_allclose(mode.coef, lasso.coef_ / sds, atol=1e-9)
    np.testing.assert_allclose(fit.penalized().coef, mode.coef, atol=1e-9)
    assert "40 completed tables" in mode.note
    alone = br.find_map("y ~ x + drug", confounded()[1], prior=mode.prior, sigma=mode.sigma, missing="impute")
    np.testing.assert_allclose(alone.coef, mode.coef, atol=1e-10)


@pytest.mark.slow
def test_under_student_t_noise_a_stacked_row_has_a_share_of_its_log_likelihood():
    from scipy.optimize import minimize

    options = {"family": br.StudentT(3), "sigma": 0.5, "prior": br.Normal(1.0), "standardize": None}
    found = br.fit("y ~ x + drug", confounded(150)[1], missing="impute", **options, **QUICK)
    X, y, shares = (each.to_numpy() for each in found.training_data())

    def loss(b):
        return b[1:] @ b[1:] / 2 - shares @ stats.t.logpdf(y, 3, b[0] + X @ b[1:], 0.5)

    np.testing.assert_allclose(found.map().coef, minimize(loss, np.zeros(3), tol=1e-10).x[1:], atol=1e-5)


def test_chains_are_compared_within_a_table_and_the_error_counts_the_tables(fit):
    tables, drug = fit.idata["sample_stats"]["imputation"], fit.idata["posterior"]["beta"].sel(coef="drug")
    assert np.bincount(tables.to_numpy().ravel()).tolist() == [100] * 40
    row = fit.summary().loc["beta[drug]"]
    assert row["ess_bulk"] > 1500
    assert row["mcse_mean"] == pytest.approx(drug.groupby(tables).mean().std(ddof=1).item() / 40**0.5)


def test_chains_that_stick_within_their_tables_are_still_caught():
    rng, tables = np.random.default_rng(0), np.arange(1000) // 50
    sound = rng.normal(size=(4, 1000)) * np.exp(rng.normal(size=20))[tables] + 5 * rng.normal(size=20)[tables]
    stuck = rng.normal(size=(4, 20))[:, tables] + 0.1 * rng.normal(size=(4, 1000))
    ess = Summary(np.dstack([sound, stuck]), ["sound", "stuck"], {}, tables).table()[["ess_bulk", "ess_tail"]]
    assert ess.loc["beta[sound]"].min() > 2000
    assert ess.loc["beta[stuck]"].min() < 200


@pytest.mark.parametrize("gaps_in_training", [False, True])
def test_a_column_that_is_blank_in_new_rows_widens_their_intervals(gaps_in_training):
    found = br.fit("y ~ x + drug", confounded()[gaps_in_training], missing="impute", **QUICK)
    new, _ = confounded(seed=1)
    blank = found.predict(new.assign(x=None))
    # Given the treatment, x has the mean 0.8·drug and the sd 0.6.
    np.testing.assert_allclose(blank["mean"], 0.8 * new.drug, atol=0.15)
    np.testing.assert_allclose(blank.upper - blank.lower, 2 * 1.96 * np.hypot(0.6, 0.5), rtol=0.06)
    assert new.y.between(blank.lower, blank.upper).mean() == pytest.approx(0.95, abs=0.02)
    draws = found.predict_draws(new[:5].assign(x=None), kind="mean")
    np.testing.assert_allclose(draws.std(["chain", "draw"]), 0.6, rtol=0.15)
    known = found.predict(new)
    np.testing.assert_allclose(known.upper - known.lower, 2 * 1.96 * 0.5, rtol=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(4), br.Poisson()], ids=str)
def test_a_row_s_log_likelihood_integrates_its_gap_out(family):
    _, table = confounded(200)
    table["y"] = table.y if family.has_sigma else np.random.default_rng(0).poisson(np.exp(table.y + 1))
    found = br.fit("y ~ x + drug", table, family=family, missing="impute", **QUICK)
    gaps, drawn = table[table.x.isna()][:10], found.idata["posterior"].isel(chain=0, draw=0)
    encoder, beta = found._regression.design.encoder, drawn["beta"].to_numpy()
    sd, grid = encoder.joint.sds(np.array([0]), beta[None]), np.linspace(-8, 8, 4001)
    linear = (drawn["intercept"].item() + encoder.transform(gaps) @ beta)[:, None] + sd * grid
    sigma = drawn["sigma"].item() if family.has_sigma else 1.0
    density = np.exp(family.log_density(gaps.y.to_numpy(float)[:, None], linear, sigma, 1.0))
    exact = np.log(np.trapezoid(density * stats.norm.pdf(grid), grid))
    ours = found.add_log_likelihood()["log_likelihood"]["y"].isel(chain=0, draw=0, obs=gaps.index)
    np.testing.assert_allclose(ours, exact, atol=0.1)


@pytest.mark.slow
def test_held_out_rows_are_imputed_without_their_responses():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=400)})
    table["y"] = table.x + 0.1 * rng.normal(size=400)
    table.loc[:199, "x"] = np.nan
    found = br.fit("y ~ x", table, missing="impute", **QUICK | {"draws": 400})
    predicted = found.cross_predict(folds=2, progress=False)
    assert predicted["mean"][:200].std() < 0.2
    assert predicted.attrs["scores"]["coverage"] > 0.9
    expected = stats.norm(0, 1).logpdf(table.y[:200]).sum()
    assert found.loo().elpd_i[:200].sum().item() == pytest.approx(expected, abs=5)


def test_scattered_gaps_get_one_mean_from_their_neighbours():
    rng = np.random.default_rng(0)
    markers = np.repeat(rng.binomial(2, 0.4, (150, 100)), 2, axis=1).astype(float)
    y, gaps = markers[:, 0] + rng.normal(size=150), rng.random(markers.shape) < 0.03
    found = br.fit(np.where(gaps, np.nan, markers), y, prior=br.ConjugateNormal(), missing="impute", **QUICK)
    assert found.usage.imputations == 1
    assert np.mean((found.training_data()[0].to_numpy() - markers)[gaps] ** 2) < 0.1 * markers.var()


@pytest.mark.slow
def test_a_confounder_among_scattered_gaps_is_still_imputed_many_times():
    _, table = confounded(500)
    rng = np.random.default_rng(1)
    markers = pd.DataFrame(rng.normal(size=(500, 110))).add_prefix("m").mask(rng.random((500, 110)) < 0.02)
    found = br.fit(table.join(markers), "y", missing="impute", prior=br.Normal(1.0), **QUICK)
    assert found.usage.imputations == 40
    assert_finds(found, "drug", 0.0, 0.08)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["large", "small", "sorted by x", "one has no x"])
def test_a_dask_data_frame_is_imputed_however_it_is_partitioned(layout):
    whole, gappy = confounded(8000)
    if layout == "one has no x":
        gappy.loc[:1999, "x"] = np.nan
    gappy = gappy.sort_values("x") if layout == "sorted by x" else gappy
    frame = dd.from_pandas(gappy.reset_index(drop=True), npartitions=40 if layout == "small" else 4)
    found = br.fit("y ~ x + drug", frame, missing="impute", **QUICK)
    assert (found.usage.imputations, found.usage.rows_used) == (20, 8000)
    assert_finds(found, "drug", 0.0, 0.02)
    assert found.map().coef["drug"] == pytest.approx(found.mean().coef["drug"], abs=0.01)
    blank = found.predict(whole[:3].assign(x=None))
    np.testing.assert_allclose(blank.upper - blank.lower, 2 * 1.96 * np.hypot(0.6, 0.5), rtol=0.06)


def test_too_many_rows_that_no_partition_can_impute_are_refused(monkeypatch):
    monkeypatch.setattr("bayesreg.encoding.dask.imputing._MOST_DEFERRED_CELLS", 300)
    with pytest.raises(br.BayesregError, match="Over 100 rows have gaps that their own partitions cannot"):
        br.fit("y ~ x + drug", dd.from_pandas(confounded()[1], npartitions=4), missing="impute")


def test_the_pymc_model_has_each_gap_s_mean_given_the_other_predictors():
    _, gappy = confounded()
    X = br.build_model("y ~ x + drug", gappy, missing="impute", likelihood=False)["X"].get_value()
    np.testing.assert_allclose(X[gappy.x.isna(), 0], 0.8 * gappy.drug[gappy.x.isna()], atol=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(5)], ids=str)
def test_nuts_samples_every_table(family):
    _, gappy = confounded(150)
    options = {"family": family, "missing": "impute", "chains": 2, "seed": 0, "check": False}
    fits = [br.fit("y ~ x + drug", gappy, **options, **how) for how in ({"engine": "nuts", "tune": 200}, {})]
    by_table = [
        each.idata["posterior"]["beta"]
        .sel(coef="drug")
        .groupby(each.idata["sample_stats"]["imputation"])
        .mean()
        for each in fits
    ]
    assert np.corrcoef(*by_table)[0, 1] > 0.7
    nuts, gibbs = (each.summary() for each in fits)
    assert np.all(np.abs(nuts["median"] - gibbs["median"]) < 0.15 * gibbs["sd"])


@pytest.mark.slow
def test_no_table_lingers_in_a_basin_that_has_almost_no_mass(data_folder):
    """Ames's living area is the sum of three floor areas, so only the prior says which carry the effect."""
    ames = br.read_table(data_folder / "ames_train.csv")
    fit = br.fit(workloads.AMES, ames, missing="impute", prior=br.AdaptiveLasso(), seed=1, check=False)
    areas = ["GrLivArea", "1stFlrSF", "2ndFlrSF", "LowQualFinSF"]
    draws = fit.idata["posterior"].to_dataset().stack(sample=("chain", "draw")).isel(sample=slice(0, None, 8))
    beta = draws["beta"].sel(coef=areas).transpose("sample", "coef").to_numpy()
    lam, shape, sigma = (draws[name].to_numpy()[:, None, None] for name in ("lam", "shape", "sigma"))

    # Quadrature along the line on which the likelihood is flat, with the rates integrated out.
    living = np.linspace(-3e-4, 6e-4, 1801)
    line = beta[:, None] + (living - beta[:, :1])[..., None] * [1, -1, -1, -1]
    sizes = np.abs(line) * ames[areas].std().to_numpy()
    density = softmax(np.sum(-(shape + 1) * np.log1p(lam * sizes / (shape * sigma)), axis=2), axis=1)
    is_low = living < 1e-4
    assert np.mean(beta[:, 0] < 1e-4) == pytest.approx(density[:, is_low].sum(axis=1).mean(), abs=0.05)


def test_every_display_says_how_much_was_imputed(fit, tmp_path, monkeypatch):
    monkeypatch.setattr("bayesreg.report.page.gallery", lambda views: {})
    count = int(confounded()[1].x.isna().sum())
    said = f"{count} missing values in x ({count / 2000:.0%}), 40 times over"
    assert said in repr(fit)
    assert said in fit._repr_html_()
    assert said in fit.report(tmp_path / "r.html", folds=False).read_text("utf-8")
    assert f"Imputed {count} missing values 40 times over" in " ".join(fit.usage.lines())
