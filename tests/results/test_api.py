import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayesreg as br

RNG = np.random.default_rng(2)
X = pd.DataFrame(RNG.normal(size=(12, 3)), columns=list("abc"))
Y = pd.Series(RNG.normal(size=12), name="y")
WIDE = RNG.normal(size=(12, 30))
T = pd.DataFrame({"x1": [-1.0, -1, 1, 1], "x2": [-1.0, 1, -1, 1], "y": [-2, -2.2, 1.8, 2.4]})


def spoiled(data, value):
    data = data.copy()
    data.iloc[3] = value
    return data


REFUSALS = {
    "NaN in X": (X.assign(b=spoiled(X["b"], np.nan)), Y, {}, "'b'"),
    "NaN in y": (X, spoiled(Y, np.nan), {}, "'y'"),
    "infinity in X": (X.assign(b=spoiled(X["b"], np.inf)), Y, {}, "'b'.*inf|inf.*'b'"),
    "infinity in y": (X, spoiled(Y, -np.inf), {}, "'y'.*inf|inf.*'y'"),
    "lengths": (X, Y[:-1], {}, "12 rows but y has 11"),
    "indexes": (X, Y[::-1], {}, "different indexes"),
    "no rows": (X[:0], Y[:0], {}, "no rows"),
    "one row": (X[:1], Y[:1], {}, "Too few rows"),
    "two rows": (X[:2], Y[:2], {}, "Too few rows"),
    "duplicate names": (X.set_axis(["x", "x", "c"], axis=1), Y, {}, "called 'x'"),
    "zero sigma": (X, Y, {"sigma": 0}, "sigma must be a positive"),
    "negative weight": (X, Y, {"weights": np.arange(12.0) - 1}, "Weights must be positive"),
    "unscaled, Jeffreys, wide": (WIDE, Y, {"prior": br.Laplace(), "sigma": br.Jeffreys()}, "improper"),
    "leaked response": (X.assign(leak=2 * Y), Y, {}, "exactly.*improper"),
    "no noise": (X, X["a"] - X["b"], {"prior": br.Normal(1.0)}, "exactly.*improper"),
    "constant y": (X, np.full(12, 0.1), {}, "constant.*improper"),
    "collinear flats": (X.assign(d=X["a"]), Y, {"penalty_factor": {"a": 0, "d": 0}}, "collinear"),
    "separation": (
        X,
        (X["a"] > 0).rename("y"),
        {"family": br.Bernoulli(), "penalty_factor": {"a": 0}},
        "separate",
    ),
    "not a prior": (X, Y, {"prior": "lasso"}, "prior must be"),
    "not a family": (X, Y, {"family": "gaussian"}, "family must be"),
    "intercept": (X, Y, {"intercept": "no"}, "True or False"),
}


@pytest.mark.parametrize("entry", [br.fit, br.build_model])
@pytest.mark.parametrize(("X", "y", "options", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_its_cause(entry, X, y, options, cause):
    with pytest.raises(br.BayesregError, match=cause):
        entry(X, y, **options)


@pytest.mark.parametrize("prior", [br.Laplace, br.Normal, br.ParkCasella, br.ConjugateNormal, br.Horseshoe])
@pytest.mark.parametrize("value", [0, -1.0, np.nan, np.inf])
def test_a_scale_must_be_positive(prior, value):
    with pytest.raises(br.BayesregError, match="positive, finite"):
        prior(value)


@pytest.mark.parametrize("shift", [0, 30])
def test_find_map_is_the_lasso_wherever_the_origin_is(shift):
    mode = br.find_map(T.assign(y=T["y"] + shift), "y", prior=br.Laplace(1), sigma=1)
    assert mode.coef.tolist() == [pytest.approx(1.85), 0]
    assert mode.intercept == pytest.approx(shift, abs=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"prior": br.ParkCasella(), "sigma": 1},
        {"prior": br.Normal("cv"), "sigma": 1},
        {"prior": br.Normal(1)},
    ],
)
def test_find_map_without_numbers_points_to_fit(options):
    with pytest.raises(br.BayesregError, match=r"fit\.map\(\)"):
        br.find_map(X, Y, **options)


def test_find_map_says_that_the_horseshoe_has_no_mode():
    with pytest.raises(br.BayesregError, match="no finite mode"):
        br.find_map(X, Y, prior=br.Horseshoe(), sigma=1)


def test_the_joint_mode_needs_no_sigma_and_is_that_of_a_fit():
    prior = br.ParkCasella(0.5)
    direct = br.find_map(X, Y, prior=prior, kind="joint")
    sampled = br.fit(X, Y, prior=prior, draws=10, check=False).map(kind="joint")
    pd.testing.assert_series_equal(direct.coef, sampled.coef)
    assert direct.sigma == sampled.sigma


def test_the_bound_of_a_mode_gives_back_its_penalty():
    mode = br.find_map(T, "y", prior=br.Laplace(1), sigma=1)
    assert br.penalty_for_bound(T, "y", bound=mode.bound).l1 == pytest.approx(1.0)


def test_a_path_passes_through_the_mode():
    path = br.path(T, "y", prior=br.Laplace(), values=[0.5, 1.0], sigma=1, draws=200, seed=1)
    np.testing.assert_allclose(path["map"].sel(scale=1.0), [1.85, 0], atol=1e-12)


def test_a_rule_has_no_model_until_it_is_fitted():
    with pytest.raises(br.BayesregError, match=r"fit\(\.\.\.\)\.model"):
        br.build_model(X, Y, prior=br.ParkCasella("eb"))


@pytest.mark.parametrize("rule", ["cv", "cv-1se"])
def test_under_a_rule_the_mode_is_the_cross_validated_lasso(make, rule):
    fit = make(prior=br.ParkCasella(rule))
    table = fit.compare()
    assert fit.rule == rule
    assert "lam" not in fit.idata["posterior"]
    assert "cross-validated" in fit.map().note
    np.testing.assert_allclose(table["map"], table["cv"], rtol=1e-6)


def test_without_an_intercept_every_level_has_a_column():
    table = T.assign(group=list("abab"))
    mode = br.find_map("y ~ group", table, prior=br.Normal(1), sigma=1, intercept=False)
    assert mode.coef.index.tolist() == ["group[a]", "group[b]"]


@pytest.mark.parametrize(
    "prior", [br.ParkCasella(), br.ConjugateNormal(), br.Laplace(), br.Horseshoe()], ids=str
)
@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_defaults_do_not_depend_on_the_units_of_the_weights(make, table, prior, unit):
    plain, changed = (make(prior=prior, weights=table["w"] * each).summary() for each in (1, unit))
    changed.loc["sigma"] /= np.sqrt(unit)
    rows = plain.index.drop(["lam", "scale"], errors="ignore")
    error = np.hypot(plain["mcse_mean"], changed["mcse_mean"])
    assert ((plain["mean"] - changed["mean"]).abs() < 4 * error)[rows].all()


@pytest.mark.parametrize("partitioned", [False, True])
def test_an_unpenalized_category_takes_a_baseline(table, partitioned, tmp_path):
    data = table[["a", "b", "y"]].assign(site=list("pqr") * 20, arm=list("tuvw") * 15)
    given = pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=2) if partitioned else data
    options = {"prior": br.ParkCasella(3.0), "sigma": 1.0, "penalty_factor": {"site": 0}}
    fit = br.fit("y ~ site + a + b + arm", given, seed=1, draws=100, check=False, **options)
    fit = br.load(fit.save(tmp_path / "fit.nc"))
    assert fit.mean().coef.index[:3].tolist() == ["site[q]", "site[r]", "a"]
    assert len(fit.mean().coef) == 8
    other = br.find_map("y ~ C(site, reference='r') + a + b + arm", data, **options)
    for estimate in (fit.map(), fit.penalized()):
        np.testing.assert_allclose(estimate.predict(data), other.predict(data))


def test_a_path_warns_of_a_mean_that_does_not_exist(table):
    X = table[["a"]].assign(rare=np.arange(60) == 0)
    options = {"prior": br.Horseshoe(), "family": br.Bernoulli(), "values": [0.1], "draws": 3, "seed": 1}
    with pytest.warns(br.BayesregWarning, match="no posterior mean"):
        br.path(X, table["answer"], **options)


@pytest.mark.parametrize("as_array", [False, True])
def test_the_callers_data_is_neither_changed_nor_kept(as_array):
    given = [X.copy(), Y.copy(), pd.Series(np.linspace(1, 2, 12))]
    given = [each.to_numpy(copy=True) for each in given] if as_array else given
    before = [each.copy() for each in given]
    fit = br.fit(*given[:2], weights=given[2], seed=1, draws=100, check=False)
    fit.compare(), fit.predict(given[0], weights=given[2]), fit.select(), fit.add_log_likelihood()
    for now, then in zip(given, before, strict=True):
        np.testing.assert_array_equal(now, then)
        now[:] = 99.0
    for kept, then in zip(fit.training_data(), before, strict=True):
        np.testing.assert_array_equal(kept, then)


@pytest.mark.slow
def test_a_fit_and_its_comparison_load_no_plotting_or_pymc():
    script = (
        "import sys, numpy as np, bayesreg as br\n"
        "X = np.random.default_rng(0).normal(size=(30, 3))\n"
        "br.fit(X[:, :2], X[:, 2]).compare()\n"
        "print([name for name in ('arviz_stats', 'arviz', 'matplotlib', 'pymc') if name in sys.modules])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == "[]"
