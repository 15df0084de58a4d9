"""Results by term, against the rows' own contributions and against statsmodels."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import bayesreg as br

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::bayesreg.BayesregWarning")

QUICK = {"seed": 1, "draws": 250, "check": False}
SPLINE = "bs(age, df=4)"
RIGHT = f"dose + noise + site + batch + {SPLINE} + dose:batch"
# Each term's coefficients, as a pattern.
TERMS = {
    "dose": r"dose$",
    "noise": r"noise$",
    "site": r"site\[",
    "batch": r"batch\[",
    SPLINE: r"bs\(",
    "dose:batch": r"dose:",
}
KINDS = {
    "plain": (f"y ~ {RIGHT}", {}),
    "weighted": (f"y ~ {RIGHT}", {"weights": "w", "penalty_factor": {"noise": 0}, "standardize": None}),
    "no intercept": (f"y ~ {RIGHT} - 1", {"weights": "w", "prior": br.Normal()}),
    "bernoulli": (f"answer ~ {RIGHT}", {"family": br.Bernoulli()}),
    "horseshoe": (f"y ~ {RIGHT}", {"prior": br.Horseshoe()}),
}


@pytest.fixture(scope="module")
def trial():
    """`dose`, `site` and `age` matter. `noise` and `batch` do not."""
    rng, n = np.random.default_rng(0), 200
    dose, age, w = rng.normal(size=n), rng.uniform(20, 80, n), rng.uniform(0.5, 3, n)
    site, batch = rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1]), rng.choice(list("pqr"), n)
    signal = 1.5 * dose + np.array([0, 2, -2, 1])[site] + ((age - 50) / 16) ** 2
    return pd.DataFrame(
        {
            "dose": dose,
            "noise": 100 * rng.normal(size=n) + 500,
            "site": np.array(list("abcd"))[site],
            "batch": batch,
            "age": age,
            "w": w,
            "y": signal + rng.normal(size=n),
            "answer": signal + rng.logistic(size=n) > 1,
        }
    )


@pytest.fixture(scope="module")
def fits(trial):
    return {kind: br.fit(formula, trial, **QUICK | options) for kind, (formula, options) in KINDS.items()}


@pytest.fixture(params=KINDS)
def each(request, fits):
    return fits[request.param]


def columns_of(fit, *terms):
    names = fit.mean().coef.index
    return names[names.str.match("|".join(TERMS[term] for term in terms))].tolist()


def has_intercept(fit):
    """Or a baseline in its place."""
    return "intercept" in fit.idata["posterior"] or isinstance(fit.family, br.Cox | br.Ordinal)


def relative_sds(fit, names, beta):
    """Of the rows' contributions, for each row of `beta`."""
    X, y, weights = fit.training_data()

    def sd(values):
        center = np.average(values, axis=0, weights=weights) if has_intercept(fit) else 0
        return np.sqrt(np.average((values - center) ** 2, axis=0, weights=weights))

    net = y if fit.offset is None else y - fit.offset
    is_additive = isinstance(fit.family, br.Gaussian | br.StudentT)
    return sd(X[names].to_numpy() @ np.transpose(beta)) / (sd(net.to_numpy()) if is_additive else 1)


def draws_of(fit, names):
    return fit.idata["posterior"]["beta"].sel(coef=names).to_numpy().reshape(-1, len(names))


def assert_importance(fit, term, names):
    sds, row = relative_sds(fit, names, draws_of(fit, names)), fit.terms().loc[term]
    assert row["n_columns"] == len(names)
    expected = [sds.mean(), *np.quantile(sds, [0.025, 0.975])]
    assert row[["importance", "lower", "upper"]].tolist() == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_importance_is_the_sd_of_the_rows_contributions(each):
    assert each.terms().index.tolist() == list(TERMS)
    assert each.terms().index.name == "term"
    for term in TERMS:
        assert_importance(each, term, columns_of(each, term))


def test_the_table_says_which_terms_the_mode_keeps(trial):
    fit = br.fit(f"y ~ {RIGHT}", trial, prior=br.ParkCasella(40), **QUICK)
    kept = [term for term in TERMS if fit.map().coef[columns_of(fit, term)].any()]
    assert {"dose", "site"} <= set(kept) < set(TERMS)
    assert fit.terms().query("in_map").index.tolist() == kept

    found = fit.select("map", by="term")
    assert found.terms == fit.select("map").terms == kept
    assert found.names == columns_of(fit, *kept) != fit.select("map").names
    pd.testing.assert_series_equal(found.coef, fit.map().coef)


def test_a_prior_with_no_mode_leaves_its_column_out(fits):
    table = fits["horseshoe"].terms()
    assert table.columns.tolist() == ["n_columns", "importance", "lower", "upper", "few_rows"]
    assert table.attrs["notes"][0].startswith("There is no in_map column. Horseshoe has no finite mode")
    table.attrs["notes"].clear()
    table["importance"] = 0.0
    assert fits["horseshoe"].terms().attrs["notes"]
    assert fits["horseshoe"].terms()["importance"].all()


@pytest.mark.parametrize("intercept", [True, False])
def test_a_dask_fit_needs_no_rows(trial, intercept):
    dd = pytest.importorskip("dask.dataframe")
    table = trial[["dose", "site", "batch", "w", "y"]]
    fit = br.fit(dd.from_pandas(table, npartitions=3), "y", weights="w", intercept=intercept, **QUICK)
    rows = br.fit(table, "y", weights="w", intercept=intercept, **QUICK)
    for term in ("dose", "site", "batch"):
        names = columns_of(fit, term)
        expected = relative_sds(rows, names, draws_of(fit, names)).mean()
        assert fit.terms().loc[term, "importance"] == pytest.approx(expected, rel=1e-9)
    assert fit.select(by="term", size=2).terms == ["dose", "site"]


@pytest.mark.parametrize(
    "path",
    sorted((Path(__file__).parents[2] / "fixtures").glob("format-*/*.nc")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
@pytest.mark.slow
def test_every_saved_fit_has_terms(path):
    fit = br.load(path)
    table, names = fit.terms(), fit.mean().coef.index
    assert table["n_columns"].sum() == len(names)
    for term, end in table["n_columns"].cumsum().items():
        own = names[end - table.loc[term, "n_columns"] : end].tolist()
        assert fit.summary(coefs=term).index.tolist() == [f"beta[{name}]" for name in own]
        if "dask" not in path.stem and "without-rows" not in path.stem:
            assert_importance(fit, term, own)


def test_an_intercept_alone_has_no_terms(trial):
    table = br.fit("y ~ 1", trial, **QUICK).terms()
    assert table.shape == (0, 5)
    assert "intercept alone" in table.attrs["notes"][0]


def test_a_constant_response_has_no_unit_of_importance(trial):
    fit = br.fit(trial[["dose"]], np.ones(200), prior=br.Laplace(1), sigma=1, **QUICK)
    with pytest.raises(br.BayesregError, match="response is constant"):
        fit.terms()


def test_constant_columns_count_for_nothing(trial):
    table = trial.assign(one=1.0, treated=(trial["site"] != "d") * trial["dose"])
    with pytest.warns(br.BayesregWarning, match="Constant"):
        fit = br.fit("y ~ one + treated:site", table, **QUICK)
    every = [f"treated:site[{level}]" for level in "abcd"]
    assert fit.terms().loc["one"].tolist() == [1, 0, 0, 0, False, False]
    assert_importance(fit, "treated:site", every)
    for options in ({"threshold": 0}, {"prob": 0.5}, {"method": "map"}, {"size": 1}):
        assert fit.select(by="term", **options).names == every[:3]
    assert len(br.plots.marginals(fit, coefs="treated:site").axes) == 3


def test_many_terms_copy_neither_the_draws_nor_the_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(100, 10_000))).add_prefix("x")
    options = {"prior": br.ConjugateNormal(), "draws": 100, "chains": 1, "tune": 10, "thin": 1}
    fit = br.fit(X.assign(site=rng.choice(list("abc"), 100)), rng.normal(size=100), **QUICK | options)
    fit.map()
    tracemalloc.start()
    try:
        fit.terms()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.to_numpy().nbytes == fit.idata["posterior"]["beta"][..., :10_000].nbytes
    assert_importance(fit, "x9999", ["x9999"])
    assert_importance(fit, "site", ["site[a]", "site[b]", "site[c]"])


# Names.


def test_a_term_names_its_coefficients(fits):
    fit = fits["plain"]
    found = fit.summary(coefs=["sigma", "site[c]", "site", "dose"])
    rows = [*(f"beta[site[{level}]]" for level in "cabd"), "beta[dose]", "sigma"]
    pd.testing.assert_frame_equal(found, fit.summary().loc[rows])
    with pytest.raises(br.BayesregError, match="Did you mean 'site'"):
        fit.summary(coefs="Site")


def test_a_coefficient_or_parameter_keeps_a_name_that_a_term_shares(trial):
    table = trial[["y", "site"]].assign(sigma=trial["batch"], **{"site[a]": trial["batch"]})
    fit = br.fit(table, "y", **QUICK)
    assert fit.terms()["n_columns"].to_dict() == {"site": 4, "sigma": 3, "site[a]": 3}
    assert fit.summary(coefs=["sigma", "site[a]"]).index.tolist() == ["beta[site[a]]", "sigma"]


def test_a_column_named_like_an_interaction_is_another_term(trial):
    fit = br.fit("y ~ `dose:site` + dose:site", trial.assign(**{"dose:site": trial["age"]}), **QUICK)
    assert fit.terms()["n_columns"].to_dict() == {"`dose:site`": 1, "dose:site": 4}


# Selection.


@pytest.mark.parametrize("options", [{"threshold": 0.15}, {"prob": 0.99}, {}, {"size": 3}])
def test_each_rule_keeps_the_three_signals_whole(trial, options):
    fit = br.fit(f"y ~ {RIGHT} - dose:batch", trial, **QUICK)
    found = fit.select(by="term", **options)
    assert (found.by, found.terms) == ("term", ["dose", "site", SPLINE])
    assert found.names == columns_of(fit, *found.terms) == found.coef.index[found.coef != 0].tolist()
    assert "3 of 5 terms (dose, site and bs(age, df=4)), with 9 of 13 coefficients" in repr(found)


@pytest.mark.parametrize("options", [{"threshold": 0.15}, {"prob": 0.5}, {"method": "map"}, {"size": 3}])
def test_terms_of_one_column_are_selected_as_columns_are(fit, options):
    by_column, by_term = fit.select(**options), fit.select(by="term", **options)
    assert by_term.terms == by_term.names == by_column.names
    pd.testing.assert_series_equal(by_term.coef, by_column.coef)


def test_the_threshold_is_on_the_contribution_of_the_posterior_mean(each):
    names = columns_of(each, "batch")
    size = relative_sds(each, names, each.mean().coef[names].to_numpy())
    kept = each.select(by="term", threshold=size * (1 - 1e-6))
    pd.testing.assert_series_equal(kept.coef[names], each.mean().coef[names], check_names=False)
    assert "batch" not in each.select(by="term", threshold=size * (1 + 1e-6)).terms


@pytest.mark.parametrize("term", ["batch", "C(batch, reference='r')"])
def test_under_a_vague_prior_the_ball_is_the_analysis_of_variance(trial, term):
    """With σ known, the levels' sum of squares is χ², however they are coded."""
    fit = br.fit(f"y ~ {term}", trial, prior=br.Normal(100), sigma=2.5, **QUICK | {"draws": 2500})
    means = trial.groupby("batch")["y"].transform("mean")
    squares = np.sum((means - means.mean()) ** 2) / 2.5**2
    level = stats.chi2.cdf(squares, 2)
    # The ball's radius has Monte Carlo error, and so has its centre.
    error = 4 * np.sqrt((level * (1 - level) + 4 * squares * stats.chi2.pdf(squares, 2) ** 2) / 10_000)
    assert error < level < 1 - error
    assert fit.select(by="term", prob=level - error).names
    assert not fit.select(by="term", prob=level + error).names


def regress(fit, names):
    X, _, weights = fit.training_data()
    columns = sm.add_constant(X[names]) if has_intercept(fit) else X[names]
    family = sm.families.Binomial() if fit.classes else sm.families.Gaussian()
    return sm.GLM(fit.predict(kind="mean")["mean"], columns, family, var_weights=weights).fit()


@pytest.mark.filterwarnings("ignore:Perfect separation")  # statsmodels' words for an exact fit
@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_a_projection_by_term_is_the_regression_on_the_posterior_fit(each, trial, size):
    found = each.select(by="term", size=size)
    assert found.names == columns_of(each, *found.terms)
    assert set(found.terms) == {
        *found.path["added"][1 : size + 1],
        *each.penalty_factor.loc[lambda f: f == 0].index,
    }
    expected = regress(each, found.names)
    np.testing.assert_allclose(found.predict(trial), expected.fittedvalues, rtol=1e-6)
    if each.classes:
        assert found.path.loc[size, "divergence"] == pytest.approx(expected.deviance / 2, abs=1e-8)
    elif (last := found.path.loc[size, "added"]) not in ("dose", "batch"):  # which may be there as margins
        before = set(found.terms) - {last}
        deviances = {term: regress(each, columns_of(each, *before, term)).deviance for term in TERMS}
        assert last == min(TERMS.keys() - before, key=deviances.get)


def test_an_interaction_does_not_stand_in_for_its_main_effect(fits):
    assert fits["plain"].select(by="term").terms == ["dose", "site", SPLINE]


def test_an_interaction_that_matters_brings_its_main_effects_first(trial):
    table = trial.assign(y=trial["y"] + 30 * trial["dose"] * trial["batch"].map({"p": 1, "q": -1, "r": 0}))
    added = br.fit(f"y ~ {RIGHT}", table, **QUICK).select(by="term").path["added"]
    assert (set(added[1:3]), added[3]) == ({"dose", "batch"}, "dose:batch")


def test_a_projection_makes_no_level_the_baseline(fits):
    fit = fits["plain"]
    found = fit.select(by="term", size=3)
    X, target = fit.training_data()[0][found.names], fit.predict(kind="mean")["mean"]
    shortest = np.linalg.pinv(stats.zscore(X), rcond=1e-10) @ target
    np.testing.assert_allclose(found.coef[found.names] * X.std(ddof=0), shortest, rtol=1e-8)


def test_a_term_that_others_span_is_never_added(trial):
    table = trial.assign(region=trial["site"].map({"a": "n", "b": "s", "c": "e", "d": "e"}))
    fit = br.fit("y ~ region + site + dose", table, **QUICK)
    assert fit.select(by="term", size=2).terms == ["site", "dose"]
    with pytest.raises(br.BayesregError, match="at most 2: that many penalised terms"):
        fit.select(by="term", size=3)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("options", [{"threshold": 9}, {"prob": 0.999}, {"size": 0}])
def test_a_term_with_an_unpenalized_column_is_kept_whole(trial, options):
    fit = br.fit("y ~ noise + batch", trial, penalty_factor={"batch[q]": 0}, **QUICK)
    found = fit.select(by="term", **options)
    assert found.names == ["batch[p]", "batch[q]", "batch[r]"]
    if "size" in options:
        np.testing.assert_allclose(found.predict(trial), regress(fit, found.names).fittedvalues, rtol=1e-8)


def test_by_is_checked(fit):
    with pytest.raises(br.BayesregError, match='by must be "column" or "term", not \'terms\''):
        fit.select(by="terms")
