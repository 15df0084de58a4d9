"""Effects and curves, against R's values, closed forms and predictions for tables that were changed."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit

import bayesreg as br
from bayesreg.results.effects.evidence import average_effects
from bayesreg.results.effects.terms import Terms
from bayesreg.results.fit import posterior_of

QUICK = {"chains": 2, "draws": 60, "seed": 1, "check": False}
RIGHT = "log(dose) + bs(age, df=4) * arm + site + site:sqrt(dose)"
MODELS = {
    "gaussian": (f"y ~ {RIGHT}", {"weights": "w"}),
    "no main effects": ("y ~ 0 + site:age + arm:I(dose * age)", {}),
    "baselines": ("y ~ C(site, reference='west') * arm * age + arm:poly(dose, 2)", {}),
    "slopes": ("y ~ age * arm + site + log(dose) + (log(dose) || ward) + offset(age / 50)", {}),
    "rescaled": ("I(y / 10 + 3) ~ dose * arm + age + site", {"family": br.StudentT(4)}),
    "logged": (f"log(cost) ~ {RIGHT}", {"weights": "w"}),
    "logged, additive": ("log10(cost) ~ dose + age + site + arm + (1 | ward)", {}),
    "log1p": ("log1p(cost) ~ dose + age + site + arm", {}),
    "root": ("sqrt(cost) ~ dose + age * arm + site", {}),
    "bernoulli": (f"ill ~ {RIGHT} + (1 | ward)", {"family": br.Bernoulli(), "weights": "w"}),
    "bernoulli slopes": (f"ill ~ {RIGHT} + (log(dose) || ward)", {"family": br.Bernoulli(), "weights": "w"}),
    "binomial": ("hits | trials(n) ~ dose + age * arm + site", {"family": br.Binomial()}),
    "poisson": ("visits ~ age * arm + site + offset(log(n * dose))", {"family": br.Poisson()}),
    "negative binomial": ("visits ~ dose + age + arm + site", {"family": br.NegativeBinomial()}),
    "ordinal": ("grade ~ dose + age * arm + site + (1 | ward)", {}),
    "treatment": ("y ~ dose + age + arm + site", {"treatment": "arm"}),
}
SLOPED = ["slopes", "bernoulli slopes"]
UNSLOPED = [name for name in MODELS if name not in SLOPED]
VALUES = {"dose": [2, 3.5, 6], "age": [30, 60], "site": ["west", "east"], "arm": ["drug", "control"]}


@pytest.fixture(scope="module")
def fits(trial):
    class Fits(dict):
        def __missing__(self, name):
            formula, options = MODELS[name]
            return self.setdefault(name, br.fit(formula, trial, **QUICK, **options))

    return Fits()


def weights_of(name, table):
    return table.n if name == "binomial" else table.w if "weights" in MODELS[name][1] else table.w * 0 + 1


def by_hand(fit, table, variable, values, weights):
    """By chain, draw, value and any level."""
    draws = (fit.predict_draws(table.assign(**{variable: v}), kind="mean", scale="response") for v in values)
    return np.stack([np.average(each, axis=2, weights=weights) for each in draws], axis=2)


@pytest.mark.parametrize("name", UNSLOPED)
def test_they_are_the_averages_of_predictions(fits, trial, name):
    fit, weights = fits[name], weights_of(name, trial)
    for variable, values in VALUES.items():
        expected = by_hand(fit, trial, variable, values, weights)
        np.testing.assert_allclose(fit.curve_draws(variable, values=values), expected, rtol=1e-9)
        first, others = expected[:, :, :1], expected[:, :, 1:]
        np.testing.assert_allclose(fit.effect_draws(variable, values=values), others - first, atol=1e-9)
        ratios = (others / first).reshape(120, -1)
        table = fit.effect(variable, values=values, kind="ratio", prob=0.8)
        summary = [ratios.mean(axis=0), *np.quantile(ratios, [0.1, 0.9], axis=0), (ratios > 1).mean(axis=0)]
        np.testing.assert_allclose(table[["mean", "lower", "upper", "p_increase"]].T, summary, rtol=1e-9)


@pytest.mark.parametrize("name", UNSLOPED)
def test_within_groups_and_of_other_rows(fits, trial, name, monkeypatch):
    monkeypatch.setattr("bayesreg.results.effects.averages.BATCH_CELLS", 500)
    monkeypatch.setattr("bayesreg.results.chunks.CACHE_CELLS", 400)
    fit, other = fits[name], trial.iloc[::3].assign(old=lambda rows: rows.age > 45)
    for table, by, data in [(trial, "arm", None), (other, "old", other)]:
        found = fit.curve_draws("dose", values=[2, 5], by=by, data=data)
        for group, rows in table.groupby(by):
            expected = by_hand(fit, rows, "dose", [2, 5], weights_of(name, rows))
            np.testing.assert_allclose(found.sel(group=group), expected, rtol=1e-9)


@pytest.mark.parametrize("name", ["gaussian", "bernoulli", "poisson", "ordinal", "logged, additive"])
def test_the_mode_s_curve_is_that_of_its_predictions(fits, trial, name):
    fit, mode = fits[name], fits[name].map()
    predictions = (mode.predict(trial.assign(dose=v), scale="response") for v in (2, 5))
    expected = np.ravel([np.average(each, axis=0, weights=weights_of(name, trial)) for each in predictions])
    lift = np.exp((np.log(10) * mode.sigma) ** 2 / 2) if "logged" in name else 1
    np.testing.assert_allclose(fit.curve("dose", values=[2, 5])["map"], lift * expected, rtol=1e-9)


@pytest.mark.parametrize("response", ["y", "ill", "grade"])
def test_under_imputation_the_mode_s_curve_is_that_of_the_completed_tables(trial, response):
    gappy, family = trial.assign(age=trial.age.where(trial.y < 8.8)), {"ill": br.Bernoulli()}.get(response)
    fit = br.fit(f"{response} ~ dose + age", gappy, family=family, missing="impute", **QUICK)
    X, _, weights = fit.training_data()
    expected = np.average(fit.map().predict(X.assign(dose=4)), axis=0, weights=weights)
    np.testing.assert_allclose(fit.curve("dose", values=[4])["map"], expected, rtol=1e-9)


@pytest.fixture(scope="module")
def imputed(trial, tmp_path_factory):
    """With its rows and without. The gaps depend on y, so its completed tables have other means."""
    gappy = trial.assign(
        age=trial.age.where(trial.y < 8.8), drug=np.where(trial.y > 7, trial.arm == "drug", np.nan)
    )
    fit = br.fit("y ~ dose * age + drug", gappy, missing="impute", **QUICK)
    path = tmp_path_factory.mktemp("imputed") / "fit.nc"
    return fit, br.load(br.load(fit.save(path)).save(path))


@pytest.mark.parametrize("result", [br.Fit.curve, br.Fit.effect])
def test_an_imputed_fit_has_the_same_curve_without_its_rows(imputed, result):
    pd.testing.assert_frame_equal(*(result(fit, "dose", values=[2, 5]) for fit in imputed), rtol=1e-9)


def test_an_imputed_indicator_is_one_without_the_rows(imputed):
    for fit in imputed:
        assert fit._regression.design.are_indicators.tolist() == [
            name == "drug" for name in fit.mean().coef.index
        ]


def test_an_imputed_fit_s_terms_are_judged_by_the_effect_that_it_shows(imputed):
    for fit in imputed:
        posterior = posterior_of(fit)
        judged = average_effects(posterior, Terms.of(posterior.design.encoder))[0]
        np.testing.assert_allclose(judged, fit.effect_draws("dose", values=[2, 3]).to_numpy().ravel())


def test_birthwt_is_as_in_r(data_folder):
    """glm's estimates and delta-method errors. A posterior mean is within a fraction of an error of those."""
    table = pd.read_csv(data_folder / "birthwt.csv")
    formula = "low ~ age + lwt + C(race) + smoke + ht + ui"
    fit = br.fit(formula, table, family=br.Bernoulli(), prior=br.Normal(100), seed=1, check=False)
    for variable, options, estimate, error in [
        ("smoke", {}, 0.192489, 0.071608),
        ("smoke", {"kind": "ratio"}, 1.808110, 0.393060),
        ("race", {"values": [1, 2]}, 0.238737, 0.100629),
    ]:
        (row,) = fit.effect(variable, **options).itertuples()
        assert row.map == pytest.approx(estimate, rel=1e-4)
        assert row.mean == pytest.approx(estimate, abs=0.25 * error)
        assert fit.effect_draws(variable, **options).std() == pytest.approx(error, rel=0.15)
    lighter, heavier = (fit.curve("smoke", data=table.assign(lwt=table.lwt + h), by="smoke") for h in (-1, 1))
    own = (heavier - lighter)["map"].loc[[(0, 0), (1, 1)]] / 2
    assert own @ table.smoke.value_counts(normalize=True)[[0, 1]].to_numpy() == pytest.approx(
        -0.002949, rel=1e-3
    )


@pytest.mark.parametrize("strata", ["", " + strata(site)"])
def test_survival_times_give_the_area_under_their_curves(trial, strata):
    fit = br.fit(f"Surv(time, died) ~ dose + age * arm{strata}", trial, family=br.Cox("breslow"), **QUICK)
    middles = np.arange(6) + 0.5  # the times are whole
    areas = [fit.survival(trial.assign(dose=v), times=middles)["mean"].sum(axis=1).mean() for v in (2, 5)]
    table = fit.curve("dose", values=[2, 5], until=6)
    np.testing.assert_allclose(table["mean"], areas, rtol=1e-4)
    assert "up to 6" in table.attrs["measure"]

    risks, new = fit.map().predict(trial), fit.map().predict(trial.assign(dose=2))
    total = 0.0
    for _, rows in trial.groupby("site" if strata else np.zeros(len(trial))):  # Breslow's estimate
        jumps = [
            (rows.died & (rows.time == t)).sum() / risks[rows.index][rows.time >= t].sum() for t in range(6)
        ]
        total += np.exp(-np.outer(np.cumsum(jumps), new[rows.index])).sum()
    assert table["map"][2] == pytest.approx(total / len(trial), rel=1e-4)
    with pytest.raises(br.BayesregError, match="within the follow-up"):
        fit.effect("dose", until=13)


@pytest.mark.slow
def test_many_event_times_lose_little_by_being_pooled(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=600), "event": 1})
    fit = br.fit("Surv(t, event) ~ x", table.assign(t=rng.exponential(np.exp(-table.x))), **QUICK)
    curves = fit.survival(pd.DataFrame({"x": [0, 1]}), times=(np.arange(2000) + 0.5) / 1000)["mean"]
    found = fit.curve("x", values=[0, 1], until=2)["mean"]
    np.testing.assert_allclose(found, 2 * curves.mean(axis=1), rtol=2e-3)
    bare = br.load(fit.save(tmp_path / "fit.nc"))  # whose baseline is known at up to 50 times
    np.testing.assert_allclose(bare.curve("x", values=[0, 1], until=2, data=table)["mean"], found, rtol=0.02)


def test_new_clusters_are_averaged_over(fits, trial):
    new = trial.iloc[:20].assign(ward=["new"] * 15 + ["a"] * 5)
    means = [fits["bernoulli"].predict(new.assign(dose=v), kind="mean")["mean"] for v in (2, 5)]
    expected = np.average(means, axis=1, weights=new.w)
    np.testing.assert_allclose(
        fits["bernoulli"].curve("dose", values=[2, 5], data=new)["mean"], expected, 1e-5
    )
    assert fits["logged, additive"].curve("dose", data=new).columns[0] == "median"


@pytest.mark.parametrize("name", SLOPED)
def test_a_random_slope_is_averaged_over_all_clusters_unless_they_are_the_groups(fits, trial, name):
    fit, weights = fits[name], weights_of(name, trial)
    means = [fit.predict(trial.assign(dose=v, ward="new"), kind="mean")["mean"] for v in (2, 5)]
    expected = np.average(means, axis=1, weights=weights)
    np.testing.assert_allclose(fit.curve("dose", values=[2, 5])["mean"], expected, rtol=1e-5)
    found = fit.curve_draws("dose", values=[2, 5], by="ward")
    for ward, rows in trial.groupby("ward"):
        expected = by_hand(fit, rows, "dose", [2, 5], weights_of(name, rows))
        np.testing.assert_allclose(found.sel(group=ward), expected, rtol=1e-9)
    expected = by_hand(fit, trial, "age", [30, 60], weights)
    np.testing.assert_allclose(fit.curve_draws("age", values=[30, 60]), expected, rtol=1e-9)


def test_the_effect_of_a_random_slope_has_the_interval_of_its_coefficient(trial):
    fit = br.fit("y ~ dose + (dose || ward)", trial, **QUICK)
    (leading,), expected = fit._leading_effects(), fit.compare().loc["dose", ["mean", "lower", "upper"]]
    np.testing.assert_allclose(fit.effect("dose", values=[2, 3])[expected.index].iloc[0], expected, rtol=1e-9)
    np.testing.assert_allclose(leading.table[expected.index].iloc[0], leading.size * expected, rtol=1e-9)


def test_a_mean_that_does_not_exist_is_not_shown(fits, trial):
    fit = br.fit("log(cost) ~ dose + age", trial, family=br.StudentT(4), **QUICK)
    table = fit.curve("dose", values=[2])
    medians = np.exp(fit.predict_draws(trial.assign(dose=2), kind="mean")).mean("obs")
    assert table["median"][2] == pytest.approx(float(medians.median()))
    assert "mean" not in table
    assert "too heavy" in table.attrs["notes"][1]
    counts = br.fit("visits ~ dose", trial, family=br.Poisson(), **QUICK | {"draws": 200})
    assert counts.effect("dose", values=[2, 900]).columns[0] == "median"
    assert counts.effect("dose").columns[0] == "mean"


@pytest.mark.slow
def test_gaps_keep_their_imputed_values(trial):
    gappy = trial.assign(age=trial.age.where(np.arange(120) % 5 > 0), site=trial.site.where(trial.n > 3))
    fit = br.fit("ill ~ dose * age + dose * site", gappy, family=br.Bernoulli(), missing="impute", **QUICK)
    (X, _, weights), draws = fit.training_data(), fit.idata["posterior"]
    products = {name: 4 * X[name.removeprefix("dose:")] for name in X if name.startswith("dose:")}
    linear = draws["intercept"].to_numpy()[..., None] + draws["beta"].to_numpy() @ (
        X.assign(dose=4, **products).to_numpy().T
    )
    expected = np.average(expit(linear), axis=2, weights=weights)
    np.testing.assert_allclose(fit.curve_draws("dose", values=[4])[..., 0], expected, rtol=1e-9)
    assert fit.effect("dose", by="site").index.unique("site").tolist() == ["east", "north", "west"]
    assert fit.effect("site").index.tolist() == [("north", "east"), ("north", "west")]

    straight = br.fit("y ~ dose + arm:log(age)", gappy, missing="impute", **QUICK)
    slope, rows = straight.mean().coef["dose"], gappy.iloc[:30]
    expected = (straight.predict(rows, kind="mean")["mean"] + slope * (4 - rows.dose)).mean()
    assert straight.curve("dose", values=[4], data=rows)["mean"][4] == pytest.approx(expected)
    with pytest.raises(br.BayesregError, match="'age', which has gaps"):
        straight.effect("arm")


@pytest.mark.slow
def test_sparse_columns_and_many_levels(tmp_path):
    rng = np.random.default_rng(0)
    counts = sparse.random_array((2400, 4), density=0.1, rng=rng).toarray().round(1) * 10
    table = pd.DataFrame(counts, columns=list("abcd")).astype(pd.SparseDtype(float, 0))
    table = table.assign(shop=[f"s{k % 1200}" for k in range(2400)], y=rng.poisson(1 + counts[:, 0]))
    fit = br.fit("y ~ a * b + a:log1p(c) + shop", table, **QUICK | {"draws": 10})
    assert sparse.issparse(fit._regression.design.data.X)
    loaded = br.load(fit.save(tmp_path / "fit.nc", rows=True))
    for variable, values in {"a": [0, 3], "c": [1, 2], "shop": ["s7", "s1100"]}.items():
        expected = by_hand(fit, table, variable, values, None)
        np.testing.assert_allclose(loaded.curve_draws(variable, values=values), expected, rtol=1e-9)
    shops = {each.variable: each for each in fit._leading_effects()}["shop"]
    assert (len(shops.table), shops.levels) == (6, 1200)


def test_the_default_change_is_one_that_a_reader_expects(trial, diabetes):
    table = trial.assign(days=np.arange(120) % 10, height=trial.age + 150)
    fit = br.fit("y ~ log(dose) + age + days + site + arm + log(height) + seen", table, **QUICK)
    expected = {"dose": (2, 4), "age": (40, 50), "days": (4, 5), "height": (190, 209)}
    for variable, change in (expected | {"arm": ("control", "drug")}).items():
        assert fit.effect(variable).index.tolist() == [change]
    assert fit.effect("site").index.tolist() == [("north", "east"), ("north", "west")]
    for variable in ("dose", "age", "days", "seen"):
        grid = fit.curve(variable).index
        assert table[variable].min() <= grid[0] < grid[-1] <= table[variable].max()
    week = fit.effect("seen", values=["2024-03-01", "2024-03-08"])["mean"].item()
    assert week == pytest.approx(7 * fit.mean().coef["seen"])
    assert br.fit(*diabetes, **QUICK).effect("sex").index.tolist() == [tuple(np.unique(diabetes[0].sex))]


@pytest.mark.slow
def test_a_fit_without_rows_answers_what_needs_none(fits, trial, tmp_path):
    def bare(fit):
        return br.load(fit.save(tmp_path / "fit.nc"))

    for name, variable, kind in [
        ("rescaled", "dose", "difference"),
        ("rescaled", "arm", "ratio"),
        ("gaussian", "arm", "difference"),
        ("gaussian", "age", "difference"),
        ("slopes", "site", "difference"),
        ("negative binomial", "age", "ratio"),
        ("logged, additive", "site", "ratio"),
    ]:
        pd.testing.assert_frame_equal(
            *(f.effect(variable, kind=kind) for f in (bare(fits[name]), fits[name]))
        )
    for name, variable in [("bernoulli", "arm"), ("slopes", "dose"), ("no main effects", "site")]:
        with pytest.raises(br.BayesregError, match="as data="):
            bare(fits[name]).effect(variable)
        whole = fits[name].effect(variable)
        pd.testing.assert_frame_equal(bare(fits[name]).effect(variable, data=trial), whole)
        pd.testing.assert_frame_equal(br.load(tmp_path / "fit.nc", data=trial).effect(variable), whole)
        saved = br.load(fits[name].save(tmp_path / "rows.nc", rows=True))
        pd.testing.assert_frame_equal(saved.effect(variable), whole)
        pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(saved)).effect(variable), whole)


def test_a_dask_fit_answers_from_its_means(trial):
    dd = pytest.importorskip("dask.dataframe")
    fit = br.fit("y ~ dose * arm + age", dd.from_pandas(trial[["y", "dose", "arm", "age"]], 2), **QUICK)
    expected = by_hand(fit, trial, "dose", [2, 4], None)
    np.testing.assert_allclose(fit.curve_draws("dose", values=[2, 4]), expected, rtol=1e-9)
    with pytest.raises(br.BayesregError, match="as data="):
        fit.effect("dose", by="arm")


def test_only_what_the_matrix_lacks_is_kept(fits):
    assert fits["treatment"]._regression.design.data.unencoded is None
    assert fits["gaussian"]._regression.design.encoder.unencoded == ("dose", "age")


@pytest.mark.parametrize(
    ("variable", "options", "message"),
    [
        ("agee", {}, "Did you mean 'age'"),
        ("bs(age, df=4)", {}, "Name a column of the table: 'age'"),
        ("site[west]", {}, "Name a column of the table: 'site'"),
        ("ward", {}, "labels the clusters"),
        (["age"], {}, "name of one column"),
        ("age", {"values": 30}, "two values or more"),
        ("age", {"values": [30, 30]}, "all differ"),
        ("age", {"values": [30, "old"]}, "finite numbers"),
        ("age", {"values": [30, np.inf]}, "finite numbers"),
        ("age", {"values": [30, None]}, "none missing"),
        ("age", {"values": [[1, 2], [3]]}, "list of values"),
        ("dose", {"values": [0, 1]}, "not a finite number.*dose = 0"),
        ("site", {"values": ["east", "south"]}, "no level 'south'"),
        ("age", {"kind": "odds"}, "kind must be"),
        ("age", {"prob": 95}, "between 0 and 1"),
        ("age", {"by": "n"}, "give the table as data="),
        ("age", {"by": ["arm"]}, "name of one column"),
        ("age", {"by": "dose"}, "different values"),
        ("age", {"until": 3}, "for survival times"),
        ("age", {"data": pd.DataFrame({"age": [1]})}, "no column"),
    ],
)
def test_bad_arguments_are_refused(fits, variable, options, message):
    with pytest.raises(br.BayesregError, match=message):
        fits["bernoulli"].effect(variable, **options)


def test_other_refusals(fits, trial):
    with pytest.raises(br.BayesregError, match="no rows to average"):
        fits["gaussian"].effect("age", data=trial.iloc[:0])
    with pytest.raises(br.BayesregError, match="above zero"):
        br.fit("I(y - cost) ~ age", trial, **QUICK).effect("age", kind="ratio")
    with pytest.raises(br.BayesregError, match="overflows"):
        fits["logged, additive"].effect("age", values=[30, 1e9])
    with pytest.raises(br.BayesregError, match="no predictors"):
        br.fit("y ~ 1", trial, **QUICK).effect("age")
