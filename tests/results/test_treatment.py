"""`treatment=` is the model with one more unpenalised column, which is folded back into the others."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bayesreg as br
from bayesreg.cli import main
from studies import treatment as study
from tests.correctness.verdict import require_same_distribution

QUIET = {"seed": 1, "progress": False, "check": False, "chains": 2, "draws": 250}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = study.simulate(study.Design(80, 12, 0.4, 0.2), rng)
    return table.assign(x3=100 + 20 * table["x3"], y=table["y"] + 3)


def fitted_drug(table):
    """The posterior mean of a ridge regression, by dense algebra."""
    X, drug = table.filter(like="x"), table["drug"] - table["drug"].mean()
    Z, n = ((X - X.mean()) / X.std(ddof=0)).to_numpy(), len(table)
    logs, fits = [], []
    for odds in np.geomspace(1e-4, 1e4, 400):
        signal = odds / Z.shape[1] * (n - 1) / n * Z @ Z.T
        solved = np.linalg.solve(np.eye(n) + signal, drug)
        evidence = -np.linalg.slogdet(np.eye(n) + signal)[1] / 2 - (n - 1) / 2 * np.log(drug @ solved)
        logs.append(evidence + np.log(odds / (1 + odds) ** 2))
        fits.append(signal @ solved)
    return np.exp(logs - np.max(logs)) @ fits


def by_hand(table):
    fitted = fitted_drug(table)
    return table.assign(fitted=fitted / fitted.std())


@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli(), br.Poisson()], ids=str)
def test_the_mode_is_that_of_the_model_with_the_column_added(table, family):
    table = table.assign(
        y={"gaussian": table["y"], "bernoulli": table["y"] > 3}.get(family.label, table["y"].round().clip(0))
    )
    options = {"prior": br.ParkCasella(3), "family": family, "sigma": 1 if family.has_sigma else None}
    ours = br.find_map(table, "y", treatment="drug", **options)
    theirs = br.find_map(by_hand(table), "y", penalty_factor={"drug": 0, "fitted": 0}, **options)
    assert ours.coef.index.tolist() == table.columns[:-1].tolist()
    assert ours.coef["drug"] == pytest.approx(theirs.coef["drug"], rel=1e-4)
    assert_allclose(ours.predict(table), theirs.predict(by_hand(table)), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("engine", ["gibbs", pytest.param("nuts", marks=pytest.mark.slow)])
def test_so_is_the_posterior(table, engine):
    run = QUIET | {"draws": 2000, "prior": br.ParkCasella()}
    ours = br.fit(table, "y", treatment="drug", engine=engine, **run)
    theirs = br.fit(by_hand(table), "y", penalty_factor={"drug": 0, "fitted": 0}, **run | {"seed": 2})
    require_same_distribution(
        *(
            {
                "drug": fit.idata.posterior["beta"].sel(coef="drug").values,
                "rows": fit.predict_draws(by_hand(table)[:5], kind="mean").values,
            }
            for fit in (ours, theirs)
        )
    )


def test_strong_confounding_is_named_and_then_removed():
    table = study.simulate(study.DESIGNS[0], np.random.default_rng(0))
    with pytest.warns(br.BayesregWarning, match="unpenalised 'drug'.*treatment='drug'"):
        plain = br.fit(table, "y", penalty_factor={"drug": 0}, seed=1)
    adjusted = br.fit(table, "y", treatment="drug", seed=1)
    assert plain.summary().loc["beta[drug]", "eti95_lb"] > study.EFFECT
    assert adjusted.summary().loc["beta[drug]", "eti95_lb"] < study.EFFECT
    assert (adjusted.checks()["verdict"] == "passed").all()
    assert "Treatment: drug, unpenalised and adjusted for its fitted values" in repr(adjusted)


@pytest.mark.slow
def test_a_sample_of_the_study():
    runs = pd.DataFrame(study.trial(study.DESIGNS[0], each) for each in np.random.default_rng(1).spawn(20))
    assert runs["adjusted cover"].mean() >= 0.8 > 0.2 >= runs["plain cover"].mean()


MODELS = {
    "plain": ("y ~ . - arm - site", {}),
    "classes": ("I(y > 3) ~ . - arm - site", {"family": br.Bernoulli()}),
    "robust": ("y ~ . - arm - site", {"family": br.StudentT()}),
    "clusters": ("y ~ . - arm + (1 | site)", {}),
    "arms": ("y ~ . - drug - site", {"treatment": "arm"}),
    "two": ("y ~ . - site", {"treatment": ["drug", "arm"], "penalty_factor": {"x0": 0}}),
    "interaction": ("y ~ drug * x0 + x1 + x2", {}),
    "one control": ("y ~ drug + x0", {}),
    "no control": ("y ~ drug", {}),
    "no intercept": ("y ~ . - arm - site - 1", {}),
    "adaptive": ("y ~ . - arm - site", {"prior": br.AdaptiveLasso()}),
    "spikes": ("y ~ . - site", {"prior": br.SpikeAndSlab()}),
    "tuned": ("y ~ . - arm - site", {"prior": br.ConjugateNormal("cv")}),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
def test_every_result_works(table, name, tmp_path):
    formula, options = MODELS[name]
    table = table.assign(arm=pd.qcut(table["x1"] + table["drug"], 3, list("abc")), site=np.arange(80) % 8)
    fit = br.fit(formula, table, **{"treatment": "drug"} | options, **QUIET)
    compared, loaded = fit.compare(), br.load(fit.save(tmp_path / "fit.nc"))
    if "difference" in compared:
        assert compared["difference"].abs().max() < 1e-6
    assert_allclose(loaded.compare(), compared, atol=1e-9)
    assert_allclose(loaded.predict(table), fit.predict())
    assert fit.select("interval").names
    assert "prior" in fit.add_prior_predictive(sigma=1 if fit.family.has_sigma else None, draws=5)
    assert br.plots.marginals(fit, coefs=1).axes
    assert "What does the treatment do?" in fit.report(tmp_path / "report.html", folds=2).read_text("utf-8")


def test_one_control_is_least_squares(table):
    fit = br.fit("y ~ drug + x0", table, treatment="drug", **QUIET)
    assert_allclose(fit.map().coef, fit.least_squares().coef)


def test_a_balanced_design_needs_no_adjustment():
    table = pd.DataFrame(np.indices((2,) * 4).reshape(4, -1).T, columns=["drug", "a", "b", "c"])
    table["y"] = np.random.default_rng(0).normal(table["drug"])
    adjusted, plain = (
        br.fit(table, "y", **how, **QUIET) for how in ({"treatment": "drug"}, {"penalty_factor": {"drug": 0}})
    )
    assert adjusted.summary().equals(plain.summary())


def test_sums_of_partitions_give_the_same_mode(table):
    options = {"prior": br.ParkCasella(3), "sigma": 1, "treatment": "drug"}
    parts = dd.from_pandas(table, npartitions=3)
    assert_allclose(br.find_map(parts, "y", **options).coef, br.find_map(table, "y", **options).coef)


def test_the_pymc_model_folds_the_column_back(table):
    model = br.build_model(table, "y", treatment="drug", prior=br.ParkCasella(3), sigma=1)
    given = {"beta_scaled": np.zeros(12), "beta_unpenalized": np.array([0.0, 1.0])}
    beta = pm.draw(pm.do(model, given)["beta"])
    X = table.drop(columns="y")
    assert_allclose((X - X.mean()) @ beta, by_hand(table)["fitted"], atol=1e-4)


def test_the_command_takes_it(table, tmp_path, capsys):
    table.to_csv(tmp_path / "data.csv", index=False)
    assert main(["fit", str(tmp_path / "data.csv"), "--target", "y", "--treatment", "drug"]) == 0
    assert "Treatment: drug" in capsys.readouterr().out


@pytest.mark.parametrize(("given", "said"), [("drog", "Did you mean 'drug'"), (3, "name of a predictor")])
def test_a_bad_name_is_refused(table, given, said):
    with pytest.raises(br.BayesregError, match=said):
        br.fit(table, "y", treatment=given)


def test_weights_that_count_rows_give_the_fitted_treatment_of_the_rows_written_out():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((40, 20))).add_prefix("x")
    table = table.assign(drug=table["x0"] + rng.standard_normal(40), y=rng.poisson(2.0, 40))
    counts = rng.integers(1, 6, 40)
    options = {
        "treatment": "drug",
        "family": br.Poisson(),
        "prior": br.Normal(0.3),
        "draws": 10,
        "check": False,
    }
    weighted = br.fit(table, "y", weights=counts, **options)
    written_out = br.fit(table.loc[table.index.repeat(counts)].reset_index(drop=True), "y", **options)
    np.testing.assert_allclose(weighted.map().coef, written_out.map().coef, atol=1e-8)
