"""A prior for each term, from the argument to the report."""

import html
import re

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesreg as br

RUN = {"seed": 1, "progress": False}
MIXED = {"drug": br.Informative(-0.3, 0.1), ("age", "arm"): br.Flat(), "gene_*": br.Laplace()}
FAMILIES = {"y": br.Gaussian(), "event": br.Bernoulli(), "count": br.Poisson()}
RIGHT = "drug + age + arm + gene_0 + gene_1 + gene_2 + gene_3 + u + v"

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k")


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 150
    found = pd.DataFrame(rng.normal(size=(n, 6)), columns=[*(f"gene_{j}" for j in range(4)), "u", "v"])
    found = found.assign(
        drug=3 * rng.random(n),
        age=rng.normal(60, 9, n),
        arm=rng.choice(list("abc"), n),
        site=np.arange(n) % 9,
    )
    linear = found.gene_0 - 0.5 * found.drug + 0.03 * (found.age - 60) + 0.6 * found.u + 0.5
    return found.assign(
        y=linear + rng.normal(size=n),
        event=linear + rng.logistic(size=n) > 0,
        count=rng.poisson(np.exp(linear)),
    )


def printed_code(fit, path):
    """What the report's code for scikit-learn makes of the training data."""
    page = fit.report(path, folds=False).read_text(encoding="utf-8")
    (code,) = re.findall(r"<code[^>]*>(import numpy.*?)</code>", page, re.DOTALL)
    X, y, w = fit.training_data()
    names = {"X": X, "y": y, "w": w, "offset": fit.offset, "factor": fit.penalty_factor.to_numpy()}
    exec(html.unescape(code), names)
    return names["coef"], names["intercept"]


@pytest.mark.parametrize("engine", ["gibbs", pytest.param("nuts", marks=pytest.mark.slow)])
def test_normal_blocks_have_the_closed_form(table, engine):
    prior = {"drug": br.Informative(-0.3, 0.1), "age": br.Flat(), "gene_*": br.Normal(0.2), ".": br.Normal(1)}
    names = ["drug", "age", "gene_0", "gene_1", "u"]
    fit = br.fit(table[names], table.y, prior=prior, sigma=1.2, engine=engine, **RUN)
    X = np.column_stack([table[names], np.ones(len(table))])
    precisions = np.array([100, 0, 25, 25, 1, 0]) * np.append([1, 1], X[:, 2:].var(axis=0))
    covariance = np.linalg.inv(X.T @ X / 1.2**2 + np.diag(precisions))
    mean, sd = covariance @ (X.T @ table.y / 1.2**2 - 30 * np.eye(6)[0]), np.sqrt(np.diag(covariance))
    summary = fit.summary()
    assert_allclose(
        (summary["mean"] - mean) / sd, 0, atol=0.1
    )  # 4.5 standard errors, at 2,000 effective draws
    assert_allclose(summary["sd"], sd, rtol=0.08)
    for estimate in (fit.map(), fit.penalized()):
        assert_allclose([*estimate.coef, estimate.intercept], mean, rtol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("response", FAMILIES)
def test_the_mode_has_its_counterpart_and_its_code(table, response, tmp_path):
    fit = br.fit(f"{response} ~ {RIGHT}", table, prior=MIXED, family=FAMILIES[response], **RUN)
    mode, penalized = fit.map(), fit.penalized()
    assert mode.kkt < 1e-10
    assert penalized.converged
    assert_allclose(penalized.coef, mode.coef, atol=1e-7)
    coef, intercept = printed_code(fit, tmp_path / "report.html")
    assert_allclose([*coef, intercept], [*mode.coef, mode.intercept], atol=1e-6)


@pytest.mark.slow
def test_parameters_are_labelled_by_key_and_survive_saving(table, tmp_path):
    fit = br.fit(f"y ~ {RIGHT} + (1 | site)", table, prior=MIXED, **RUN)
    assert {"gene_*_scale", "rest_lam"} < set(fit.summary().index)
    assert "arm[a]" not in fit.mean().coef
    for said in ("Informative(mean=-0.3, sd=0.1) for drug", "Flat() for age and arm"):
        assert said in repr(fit)
        assert said in fit.report(tmp_path / "r.html", folds=False).read_text("utf-8").replace("<wbr>", "")
    again = br.load(fit.save(tmp_path / "fit.nc"))
    assert again.prior == fit.prior
    pd.testing.assert_frame_equal(again.compare(), fit.compare())
    assert len(br.plots.priors(fit.map().prior).axes[0].lines) == 4


def test_power_scaling_finds_an_informative_prior_that_the_data_dispute(table):
    fit = br.fit(
        "y ~ drug + u + gene_0", table, prior={"drug": br.Informative(0.3, 0.08)}, check=False, **RUN
    )
    found = az.psense_summary(fit.add_log_prior(), var_names="beta")
    assert fit.checks().loc["informative prior", "verdict"] == "failed"
    assert found.loc["beta[drug]", "prior"] > 0.2 > found.loc["beta[u]", "prior"]
    drawn = fit.add_prior_predictive(draws=4000, seed=0)["prior"]["beta"].sel(coef="drug")
    assert_allclose([drawn.mean(), drawn.std()], [0.3, 0.08], atol=0.006)


def test_an_informative_prior_on_a_category_is_on_its_contrasts(table):
    fit = br.fit("y ~ arm + u", table, prior={"arm[b]": br.Informative(2, 1e-3)}, **RUN)
    assert list(fit.mean().coef.index) == ["arm[b]", "arm[c]", "u"]
    assert fit.mean().coef["arm[b]"] == pytest.approx(2, abs=2e-3)


@pytest.mark.slow
def test_flat_alone_is_least_squares(table, tmp_path):
    fit = br.fit("y ~ drug + age", table, prior=br.Flat(), **RUN)
    expected = np.linalg.lstsq(np.column_stack([table.drug, table.age, np.ones(150)]), table.y)[0]
    assert_allclose([*fit.map().coef, fit.map().intercept], expected)
    assert fit.prior == br.Flat()
    page = fit.report(tmp_path / "report.html", folds=False).read_text(encoding="utf-8")
    assert not re.search("Ridge shrinks|ridge penalty|λ = 1|≤ t", page)
    assert br.load(fit.save(tmp_path / "fit.nc")).map().prior == br.Flat()


def test_a_fit_s_prior_can_be_given_again(table):
    fit = br.fit(f"y ~ {RIGHT}", table, prior=MIXED | {("u", "v"): br.Normal()}, **RUN)
    assert fit.checks().loc["informative prior", "verdict"] == "passed"
    again = br.find_map(f"y ~ {RIGHT}", table, prior=fit.map().prior, sigma=fit.map().sigma)
    assert_allclose(again.coef, fit.map().coef, atol=1e-12)


def test_a_category_in_an_interaction_has_its_baseline_too(table):
    mode = br.find_map(
        "y ~ arm * u", table, sigma=1, prior={"arm": br.Informative(2, 1e-4), ".": br.Normal(1)}
    )
    assert_allclose(mode.predict(pd.DataFrame({"arm": ["a", "b"], "u": 0})).diff().iloc[1], 2, atol=1e-3)


def test_a_fold_that_lacks_a_column_s_only_row_predicts_it_from_the_prior(table):
    rare = table.assign(rare=np.arange(150) == 0)
    rare.loc[0, "y"] += 20
    fit = br.fit("y ~ rare + u", rare, prior={"rare": br.Informative(20, 0.1)}, **RUN)
    assert fit.cross_predict(folds=2)["mean"][0] == pytest.approx(fit.predict()["mean"][0], abs=0.7)
    with pytest.raises(br.BayesregError, match="'rare' is constant"):
        br.fit("y ~ rare + u", rare[1:].astype({"rare": int}), prior={"rare": br.Informative(20, 0.1)})


@pytest.mark.slow
def test_sums_and_imputed_tables_keep_the_prior_mean(table):
    import dask.dataframe as dd

    prior, columns = {"drug": br.Informative(-1, 0.05)}, table[["y", "drug", "u", "v"]]
    whole = br.fit(columns, "y", prior=prior, **RUN).mean()
    summed = br.fit(dd.from_pandas(columns, npartitions=2), "y", prior=prior, **RUN).mean()
    gaps = columns.assign(drug=columns.drug.mask(np.arange(150) < 4))
    for other in (summed, br.fit(gaps, "y", prior=prior, missing="impute", **RUN).mean()):
        assert_allclose([*other.coef, other.intercept], [*whole.coef, whole.intercept], atol=0.05)


@pytest.mark.slow
def test_the_rest_get_the_default_which_may_turn_adaptive():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 100))
    fit = br.fit(X, X[:, :3] @ [1, 5, -5] + rng.normal(size=60), prior={"x0": br.Informative(1, 1)}, **RUN)
    assert isinstance(fit.prior["."], br.AdaptiveLasso)
    assert "chosen because" in repr(fit)


@pytest.mark.slow
def test_five_effects_beside_200_noise_columns_predict_better_in_two_blocks():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2080, 205))
    y = X[:, :5] @ [1, -1, 0.8, -0.8, 0.6] + rng.normal(size=len(X))

    def error(prior):
        fit = br.fit(X[:80], y[:80], prior=prior, check=False, **RUN)
        return np.sqrt(np.mean((fit.mean().predict(X[80:]) - y[80:]) ** 2))

    two = {("x0", "x1", "x2", "x3", "x4"): br.ParkCasella(), ".": br.ParkCasella()}
    assert error(two) < min(1.15, 0.8 * error(br.ParkCasella()))


def test_folds_keep_the_blocks(table):
    tight = br.fit("y ~ drug + u", table, prior={"drug": br.Informative(3, 0.01)}, check=False, **RUN)
    loose = br.fit("y ~ drug + u", table, prior={"drug": br.Informative(3, 9)}, **RUN)
    assert tight.kfold(folds=3).elpd < loose.kfold(folds=3).elpd - 50


@pytest.mark.parametrize(
    ("prior", "more", "said"),
    [
        ({"drgu": br.Flat()}, {}, "'drgu' in prior.* matches no term.*'drug'"),
        ({"snp_*": br.Flat()}, {}, "matches no term"),
        ({"gene_*": br.Flat(), "gene_1": br.Normal()}, {}, "'gene_1' matches both 'gene_\\*' and 'gene_1'"),
        ({"*": br.Normal(), ".": br.Flat()}, {}, '"." in prior matches nothing'),
        ({3: br.Flat()}, {}, "A key of prior must be"),
        ({"age": br.Flat}, {}, "The prior of 'age' must be"),
        ({"age": br.Normal("cv")}, {}, "chooses the strength of one prior"),
        ({"drug": br.Informative(0, 1)}, {"treatment": "drug"}, "has an informative prior"),
    ],
)
def test_refusals(table, prior, more, said):
    with pytest.raises(br.BayesregError, match=said):
        br.fit(f"y ~ {RIGHT}", table, prior=prior, **more, **RUN)


@pytest.mark.parametrize("values", [(0, 0), (np.nan, 1), (0, br.Gamma(1, 1))])
def test_an_informative_prior_takes_numbers(values):
    with pytest.raises(br.BayesregError, match="of Informative"):
        br.Informative(*values)
