"""A group lasso from its table to everything that a fit offers."""

import pickle
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.base import clone

import bayesreg as br
from bayesreg.model_options import ModelOptions
from bayesreg.plots._marginals import prior_density
from bayesreg.results.fit import posterior_of
from bayesreg.sampling import scaled_draws
from tests.correctness.verdict import LEVEL, SEED, require_same_distribution

FORMULA = "y ~ site + poly(dose, 3) + age + weight + shade"
RUN = {"seed": SEED, "chains": 2, "check": False}


@pytest.fixture(autouse=True)
def without_skglm(monkeypatch):
    """It compiles for a while in each process, and only the penalised twin may need it."""
    monkeypatch.setitem(sys.modules, "skglm", None)


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 120
    table = pd.DataFrame(rng.normal(5, 2, (n, 3)), columns=["dose", "age", "weight"])
    table["site"] = rng.choice(["east", "north", "south", "west"], n, p=[0.4, 0.3, 0.2, 0.1])
    table["shade"] = rng.choice(["dark", "light", "mid"], n)
    signal = 2 * (table.site == "north") + 0.3 * (table.dose - 5) ** 2 + 0.4 * table.age
    return table.assign(y=signal + rng.standard_normal(n))


@pytest.fixture(scope="module")
def fit(table):
    return br.fit(FORMULA, table, prior=br.GroupLasso(), draws=2000, **RUN)


def groups_of(table, groups=None, formula=FORMULA, **options):
    design = (
        ModelOptions(prior=br.GroupLasso(1, groups), sigma=1, **options).regression(formula, table).design
    )
    return design.labels.tolist()


def test_groups_are_terms_unless_they_are_given(table):
    assert groups_of(table) == [0, 0, 0, 0, 1, 1, 1, 2, 3, 4, 4, 4]
    assert groups_of(table, np.array(list("aabbcccadeee"))) == [0, 0, 1, 1, 2, 2, 2, 0, 3, 4, 4, 4]
    merged = [0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 3]
    assert groups_of(table, {"age": 7, "weight": 7}) == groups_of(table, {"weight": "age"}) == merged
    by_name = pd.Series({"site[west]": "own", "poly(dose, 3)": "x", "shade": "x"})
    assert groups_of(table, by_name) == [0, 0, 0, 1, 2, 2, 2, 3, 4, 2, 2, 2]
    assert groups_of(table, {"dose": 1}, "y ~ exp(dose) + age + I(dose**2)") == [0, 1, 0]


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        ([1, 1, 2], {}, "3 labels, and needs one for each of the model's 12 columns"),
        ([[0, 1], [2, 3]], {}, "must be text or a number"),
        ({"size": ["age", "weight"]}, {}, "must be text or a number"),
        ([np.nan] * 12, {}, "must be text or a number"),
        ("site", {}, "a label for each column"),
        (3, {}, "a label for each column"),
        ({"wieght": 1}, {}, "Did you mean 'weight'"),
        (None, {"penalty_factor": {"site[east]": 2}}, "one group, so they need the same"),
    ],
)
def test_bad_groups_are_refused(table, groups, options, message):
    with pytest.raises(br.BayesregError, match=message):
        groups_of(table, groups, **options)


@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(), br.Bernoulli()], ids=str)
def test_groups_of_one_draw_as_park_casella_does(table, family):
    X, y = table[["dose", "age", "weight"]], table.y > 3 if family == br.Bernoulli() else table.y
    options = {"family": family, "penalty_factor": [0.5, 1, 2], "draws": 2000, "chains": 2, "check": False}
    grouped = br.fit(X, y, prior=br.GroupLasso(), seed=SEED, **options)
    plain = br.fit(X, y, prior=br.ParkCasella(), seed=SEED + 1, **options)
    assert grouped._regression.parameters == plain._regression.parameters
    require_same_distribution(
        *({name: each.values for name, each in run.idata.posterior.items()} for run in (grouped, plain))
    )


def test_neither_a_reference_level_nor_a_basis_matters(table):
    recoded = "y ~ C(site, reference='south') + dose + I(dose**2) + I(dose**3) + age + weight + shade"
    powers, runs, modes = dict.fromkeys(["I(dose ** 2)", "I(dose ** 3)"], "dose"), [], []
    for seed, (formula, groups) in enumerate([(FORMULA, None), (recoded, powers)], SEED):
        prior = br.GroupLasso(groups=groups)
        options = {"prior": prior}
        found = br.fit(formula, table, **options, draws=2000, **RUN | {"seed": seed})
        runs.append({"mean": found.predict_draws(table[:12], kind="mean").values})
        runs[-1]["lam"] = found.idata.posterior["lam"].values
        modes.append(br.find_map(formula, table, **options | {"prior": prior.with_strength(15)}, sigma=1))
    require_same_distribution(*runs)
    assert_allclose(*(mode.predict(table) for mode in modes), rtol=1e-9)
    assert modes[0].coef["site[north]"] > 0.3


def test_a_term_enters_or_leaves_whole(table):
    mode = br.find_map(FORMULA, table, prior=br.GroupLasso(20), sigma=1)
    assert (mode.coef != 0).tolist() == [True] * 8 + [False] * 4
    assert "8 of 12 coefficients are not zero" in repr(mode)


def test_the_draws_are_in_the_datas_units(fit, table):
    X, posterior = fit.training_data()[0], fit.idata.posterior
    beta, scaled = posterior["beta"].values[0], posterior["beta_scaled"].values[0]
    assert scaled.shape[1] == 10, "each category has one direction fewer than it has levels"
    assert_allclose((beta[:, :4] @ X.iloc[:, :4].T.values).std(axis=1), np.linalg.norm(scaled[:, :3], axis=1))
    assert_allclose(beta[:, :4] @ X.iloc[:, :4].var(), 0, atol=1e-12)
    assert_allclose(fit.mean().predict(table), fit.predict(kind="mean")["mean"])
    assert_allclose(fit.median().coef, np.median(posterior["beta"], axis=(0, 1)))
    ordinary = np.linalg.lstsq(X.assign(one=1), table.y)[0]
    assert_allclose(fit.least_squares().predict(table), X.assign(one=1) @ ordinary)
    assert "in 5 orthogonalised groups" in repr(fit)


def test_selection_keeps_its_zeros_inside_a_group(fit):
    for selection in (fit.select(threshold=0.1), fit.select(size=3)):
        assert selection.coef.index[selection.coef != 0].tolist() == selection.names
        assert "site[north]" in selection.names
        assert "site[west]" not in selection.names
    whole = fit.select(size=5, by="term")
    assert_allclose(whole.coef, fit.mean().coef, atol=1e-10)
    assert fit.terms()["importance"].idxmax() == "poly(dose, 3)"


@pytest.mark.slow
def test_only_the_twin_needs_skglm(fit, tmp_path):
    comparison = fit.compare()
    assert {"map", "cv", "ols"} <= set(comparison) - {"penalized"} == set(comparison)
    assert 'pip install "bayesreg[skglm]"' in comparison.attrs["notes"][0]
    page = fit.report(tmp_path / "report.html").read_text("utf-8")
    assert all(word in page for word in ("group lasso penalty", "from skglm import", "library(grpreg)"))
    assert not any(word in page for word in ("library(glmnet)", "sklearn.linear_model", "statsmodels"))


@pytest.mark.slow
def test_the_rules_and_the_path_are_the_group_lassos(table):
    validated = br.fit(FORMULA, table, prior=br.GroupLasso("cv-1se"), draws=50, **RUN)
    assert_allclose(validated.map().coef, validated.cross_validated().coef, atol=1e-10)
    assert validated.cross_validated().penalty.kind == "group-lasso"
    assert validated.terms()["in_map"][["site", "weight"]].tolist() == [True, False]

    path = br.path(FORMULA, table, prior=br.GroupLasso(), values=4, sigma=1, draws=200, chains=2, seed=SEED)
    for lam in path["lam"].values:
        mode = br.find_map(FORMULA, table, prior=br.GroupLasso(lam), sigma=1)
        assert_allclose(path["map"].sel(lam=lam), mode.coef, atol=1e-10)
    assert [bool(path["map"][k].any()) for k in (-2, -1)] == [True, False]


def test_empirical_bayes_maximises_the_marginal_likelihood(table):
    """One orthonormal group of rank 3, at σ = 1: its estimate is Normal with variance τ² + 1/n."""
    fitted = table.groupby("site")["y"].transform("mean")
    tau2 = np.geomspace(1e-4, 1e3, 2000)
    likelihood = stats.chi2.pdf(fitted.var(ddof=0) / (tau2 + 1 / 120), 3) / (tau2 + 1 / 120)
    lams = np.geomspace(0.3, 10, 500)
    heights = np.trapezoid(likelihood * stats.gamma.pdf(tau2, 2, scale=2 / (3 * lams[:, None] ** 2)), tau2)
    found = br.fit("y ~ site", table, prior=br.GroupLasso("eb"), sigma=1, draws=10, **RUN)
    assert found.prior.lam == pytest.approx(lams[heights.argmax()], rel=0.05)


def test_the_prior_that_is_drawn_is_the_prior_that_is_plotted(table):
    fit = br.fit(
        FORMULA, table, prior=br.GroupLasso(2), sigma=1.5, penalty_factor={"site": 3}, draws=5, **RUN
    )
    ours = fit.add_prior_predictive(draws=4000)["prior"]
    theirs = pm.draw(fit.model["beta_scaled"], 4000, random_seed=SEED, mode="FAST_COMPILE")
    length = stats.gamma(3, scale=1.5 / (2 * 3 * np.sqrt(3)))
    for scaled in (ours["beta_scaled"].values[0], theirs):
        assert stats.kstest(np.linalg.norm(scaled[:, :3], axis=1), length.cdf).pvalue > LEVEL
    for j in (0, 3, 5, 7):
        drawn = ours["beta"].values[0, :, j]
        grid = np.linspace(-12, 12, 1201) * drawn.std()
        cdf = integrate.cumulative_trapezoid(prior_density(posterior_of(fit), j, grid), grid, initial=0)
        assert cdf[-1] == pytest.approx(1, abs=1e-3)
        assert stats.kstest(np.interp(drawn, grid, cdf), "uniform").pvalue > LEVEL


@pytest.mark.slow
def test_plots_show_the_groups_or_say_why_not(fit):
    titles = [axes.get_title(loc="left") for axes in br.plots.paths(fit).axes]
    assert titles == ["Group lasso", "Bayesian group lasso", "Ridge"]
    assert len(br.plots.marginals(fit, coefs="site").axes) == 4
    (axes, *_) = br.plots.geometry(fit).axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("age", "weight")
    with pytest.raises(br.BayesregError, match="alone in its group"):
        br.plots.geometry(fit, coefs=["age", "site[west]"])


def test_folds_make_their_own_bases(table):
    """The level with one row is constant in one fold, and its group loses a direction."""
    rare = table.assign(site=table.site.mask(table.index == 0, "isle"))
    fit = br.fit(FORMULA, rare, prior=br.GroupLasso(), draws=500, **RUN)
    folded, left_out = fit.kfold().elpd_i.values[1:], fit._loo().elpd_i.values[1:]
    assert folded.sum() == pytest.approx(left_out.sum(), abs=5)
    assert np.corrcoef(folded, left_out)[0, 1] > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("groups", [None, {"age": "kind", "weight": "kind"}, list("aabbcccadeee")], ids=str)
def test_a_saved_fit_keeps_its_groups(table, tmp_path, monkeypatch, groups, large):
    options = {"prior": br.GroupLasso(groups=groups), "draws": 20, **RUN}
    scaled = br.fit(FORMULA, table, **options).idata.posterior["beta_scaled"]
    monkeypatch.setattr(scaled_draws, "_MOST_BYTES_TWICE", 0 if large else np.inf)
    fit = br.fit(FORMULA, table, **options)
    for copy in (br.load(fit.save(tmp_path / "fit.nc")), pickle.loads(pickle.dumps(fit))):
        assert (copy.prior, hash(copy.prior)) == (fit.prior, hash(fit.prior))
        assert_allclose(copy.map().coef, fit.map().coef, atol=1e-12)
        assert_allclose(copy.idata.posterior["beta"], fit.idata.posterior["beta"], atol=1e-12)
        assert_allclose(copy.idata.posterior["beta_scaled"][1, 3, 2], scaled[1, 3, 2], atol=1e-12)
        assert_allclose(copy.idata.posterior["beta_scaled"], scaled, atol=1e-12)


def test_dask_gives_the_same_fit(table, tmp_path):
    options = {"prior": br.GroupLasso(12), "sigma": 1, "penalty_factor": {"shade": 0}, "draws": 50, **RUN}
    formula = "y ~ site * age + shade"
    whole, parts = (
        br.fit(formula, each, **options) for each in (table, dd.from_pandas(table, npartitions=3))
    )
    parts = br.load(parts.save(tmp_path / "fit.nc"))
    assert_allclose(parts.map().coef, whole.map().coef, atol=1e-9)
    assert_allclose(parts.idata.posterior["beta"], whole.idata.posterior["beta"], atol=1e-6)


def test_an_estimator_takes_the_prior_and_its_groups(table):
    estimator = br.BayesianRegressor(br.GroupLasso(), draws=100, check=False, random_state=SEED)
    estimator = clone(estimator.set_params(prior__groups={"age": 0, "weight": 0}))
    estimator.fit(table.drop(columns="y"), table.y)
    assert "in 4 orthogonalised groups" in repr(estimator.fit_)
    assert_allclose(estimator.predict(table.drop(columns="y")), estimator.fit_.predict(kind="mean")["mean"])


def test_an_intercept_alone_and_a_constant_member(table):
    assert br.fit("y ~ 1", table, prior=br.GroupLasso(), draws=20, **RUN).compare().empty
    prior = br.GroupLasso(5, {"age": 0, "weight": 0})
    with pytest.warns(br.BayesregWarning, match="Constant"):
        mode = br.find_map("y ~ age + weight + site", table.assign(weight=1.0), prior=prior, sigma=1)
    expected = br.find_map("y ~ age + site", table, prior=br.GroupLasso(5), sigma=1)
    assert_allclose(mode.coef.drop("weight"), expected.coef)
