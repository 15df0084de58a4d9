"""What a spike-and-slab fit says of its models, against enumeration and against planted draws."""

import itertools
import warnings
from dataclasses import replace

import arviz as az
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.model_options import ModelOptions
from bayesreg.results.diagnostics.verdict import diagnose
from bayesreg.results.fit import posterior_of
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.inclusion import inclusion

LAM, PRIOR_CHANCE = 2.0, 0.2
PRIOR = br.SpikeAndSlab(br.ConjugateNormal(LAM), PRIOR_CHANCE)
QUICK = {"draws": 100, "chains": 2, "seed": 1, "check": False}


@pytest.fixture(scope="module")
def table():
    """`a` and `twin` are near copies that share an effect."""
    rng, n = np.random.default_rng(0), 80
    table = pd.DataFrame(rng.standard_normal((n, 3)), columns=["a", "strong", "noise"])
    table["twin"] = table["a"] + 0.05 * rng.standard_normal(n)
    table["site"] = rng.choice(["east", "north", "west"], n)
    signal = 0.7 * table["a"] + table["strong"] + 0.4 * (table["site"] == "north")
    return table.assign(y=signal + rng.standard_normal(n))


@pytest.fixture(scope="module")
def fit(table):
    return br.fit(table, "y", prior=PRIOR, draws=4000, seed=1)


@pytest.fixture(scope="module")
def grouped(table):
    return br.fit(table, "y", prior=br.SpikeAndSlab(inclusion=PRIOR_CHANCE), seed=1)


def enumerated(fit, lam=LAM):
    """Each model's probability, by its set of names."""
    X, y, _ = fit.training_data()
    Z, y, logs = (X - X.mean()) / X.std(ddof=0), (y - y.mean()).to_numpy(), {}
    for size in range(X.shape[1] + 1):
        for names in itertools.combinations(X, size):
            columns = Z[list(names)].to_numpy()
            covariance = np.eye(len(y)) + columns @ columns.T / lam
            logs[frozenset(names)] = (
                size * np.log(PRIOR_CHANCE / (1 - PRIOR_CHANCE))
                - np.linalg.slogdet(covariance)[1] / 2
                - (len(y) - 1) / 2 * np.log(y @ np.linalg.solve(covariance, y))
            )
    total = np.logaddexp.reduce(list(logs.values()))
    return {model: np.exp(value - total) for model, value in logs.items()}


@pytest.fixture(scope="module")
def exact(fit):
    return enumerated(fit)


def any_of(exact, names):
    return sum(chance for model, chance in exact.items() if model & set(names))


def near(chance, draws=8000):
    """Within four standard errors of a share, if half of the 16,000 draws are effective."""
    return pytest.approx(chance, abs=4 * np.sqrt(max(chance * (1 - chance), 0) / draws) + 1 / draws)


def test_each_columns_probability_is_within_its_stated_error(fit, exact):
    groups = fit.inclusion().groups
    expected = np.array([any_of(exact, [name]) for name in groups.index])
    assert list(groups.index) == list(fit.mean().coef.index)
    assert groups["mcse"].max() < 0.006
    assert np.all(np.abs(groups["probability"] - expected) <= 4 * groups["mcse"] + 1e-6)
    np.testing.assert_array_equal(fit.compare()["inclusion"], groups["probability"])
    arviz = az.mcse(fit.idata, var_names="inclusion_probability")["inclusion_probability"]
    np.testing.assert_allclose(groups["mcse"], arviz, rtol=1e-6, atol=1e-9)


def test_a_term_is_in_when_any_of_its_columns_is(fit, exact):
    levels = [name for name in fit.mean().coef.index if name.startswith("site")]
    assert any_of(exact, levels) > 0.1 + max(any_of(exact, [name]) for name in levels)
    assert fit.terms().loc["site", "inclusion"] == near(any_of(exact, levels))
    assert fit.terms().loc["a", "inclusion"] == fit.inclusion().groups.loc["a", "probability"]


def test_models_and_sizes_agree_with_enumeration(fit, exact):
    found = fit.inclusion()
    assert found.models["probability"].is_monotonic_decreasing
    for members, size, chance in found.models[:8].itertuples(index=False):
        assert size == len(members)
        assert chance == near(exact[frozenset(members)])
    for size, chance in found.sizes.items():
        assert chance == near(sum(each for model, each in exact.items() if len(model) == size))
    assert found.sizes.sum() == pytest.approx(1)


def test_near_copies_are_said_to_share_an_effect(fit, exact):
    members, chance = fit.inclusion().shared.iloc[0]
    assert set(members) == {"a", "twin"}
    assert max(any_of(exact, [name]) for name in members) < 0.8
    assert chance == near(any_of(exact, members))
    for text in (" ".join(fit.compare().attrs["notes"]), repr(fit.inclusion())):
        assert f"{members[0]} and {members[1]} share an effect: at least one of these" in text


@pytest.mark.filterwarnings("ignore:The selection keeps none")
@pytest.mark.parametrize("prob", [None, 0.9])
def test_selection_keeps_what_is_probable_enough(fit, exact, prob):
    chosen, mean = fit.select("inclusion", prob=prob), fit.mean().coef
    assert chosen.names == [name for name in mean.index if any_of(exact, [name]) >= (prob or 0.5)]
    np.testing.assert_array_equal(chosen.coef, mean.where(mean.index.isin(chosen.names), 0.0))


@pytest.mark.filterwarnings("ignore:The selection keeps none")
def test_selection_by_term_uses_the_terms_probability(fit):
    least = fit.terms().loc["site", "inclusion"] - 0.01
    assert "site" in fit.select("inclusion", by="term", prob=least).terms
    assert "site" not in fit.select("inclusion", prob=least).terms
    with pytest.raises(br.BayesregError, match="between 0 and 1"):
        fit.select("inclusion", prob=50)


def test_a_term_that_is_often_zero_is_not_selected_by_its_interval(grouped):
    out = 1 - grouped.terms().loc["site", "inclusion"]
    assert out > 0.1
    for prob in np.linspace(1 - out / 2, 0.99, 8):
        assert "site" not in grouped.select("interval", by="term", prob=prob).terms


def test_groups_are_named_and_every_column_has_its_groups_probability(table):
    prior = br.SpikeAndSlab(br.GroupLasso(groups={"a": "pair", "twin": "pair"}))
    with pytest.warns(br.BayesregWarning, match="Constant"):
        fit = br.fit(
            "y ~ fixed + a + strong + site + twin + noise",
            table.assign(fixed=1.0),
            prior=prior,
            penalty_factor={"strong": 0},
            seed=1,
        )
    groups, terms = fit.inclusion().groups["probability"], fit.terms()["inclusion"]
    assert list(groups.index) == ["a + twin", "site", "noise"]
    expected = {"fixed": 0, "strong": 1, "a": groups.iloc[0], "twin": groups.iloc[0], **groups.iloc[1:]}
    assert terms.to_dict() == expected
    nonzero = (fit.idata["posterior"]["beta"] != 0).mean(["chain", "draw"])
    np.testing.assert_allclose(fit.compare()["inclusion"], nonzero, atol=0.04)
    assert "strong" in fit.select("inclusion").names
    assert "fixed" not in fit.select("inclusion").names


@pytest.mark.parametrize("factor", [None, {"strong": 2}])
def test_the_cross_validated_fit_is_the_plain_lasso(table, factor):
    spike, lasso = (
        br.fit(table, "y", prior=prior, penalty_factor=factor, **QUICK) for prior in (br.SpikeAndSlab(), None)
    )
    pd.testing.assert_series_equal(spike.cross_validated().coef, lasso.cross_validated().coef)
    np.testing.assert_array_equal(spike.compare()["cv"], lasso.cross_validated().coef)
    pd.testing.assert_series_equal(
        spike.cross_validated().predict(table), lasso.cross_validated().predict(table)
    )


def test_what_needs_a_mode_names_what_works(table, grouped):
    for refused in (
        grouped.map,
        grouped.penalized,
        lambda: grouped.map(kind="joint"),
        lambda: grouped.select("map"),
        lambda: br.find_map(table, "y", prior=PRIOR, sigma=1),
    ):
        with pytest.raises(br.BayesregError, match=r'no mode.*select\("inclusion"\)'):
            refused()
    with pytest.raises(br.BayesregError, match=r'equals no penalty.*"eb"'):
        br.fit(table, "y", prior=br.SpikeAndSlab(br.GroupLasso("cv")))


def test_another_prior_names_the_one_that_has_probabilities(table):
    lasso = br.fit(table, "y", **QUICK)
    assert "inclusion" not in {*lasso.terms(), *lasso.compare()}
    for refused in (lasso.inclusion, lambda: lasso.select("inclusion")):
        with pytest.raises(br.BayesregError, match="SpikeAndSlab"):
            refused()


def test_an_intercept_alone_has_nothing_to_include(table, tmp_path):
    fit = br.load(br.fit("y ~ 1", table, prior=br.SpikeAndSlab(), seed=1).save(tmp_path / "fit.nc"))
    assert fit.terms().empty
    assert "have converged" in repr(fit)
    with pytest.raises(br.BayesregError, match="intercept alone"):
        fit.inclusion()


def test_a_saved_fit_gives_the_same_answers(grouped, tmp_path):
    again = br.load(grouped.save(tmp_path / "fit.nc"))
    assert (repr(again), repr(again.inclusion())) == (repr(grouped), repr(grouped.inclusion()))
    del again.idata["posterior"]["included"]
    with pytest.raises(br.BayesregError, match="included"):
        again.save(tmp_path / "changed.nc")


def test_partitions_give_the_same_probabilities(table, exact):
    fit = br.fit(dd.from_pandas(table, npartitions=3), "y", prior=PRIOR, draws=4000, seed=1)
    for name, chance in fit.compare()["inclusion"].items():
        assert chance == near(any_of(exact, [name]))
    assert set(fit.inclusion().shared["members"][0]) == {"a", "twin"}


def test_a_path_has_the_probabilities_at_each_strength(table, fit):
    path = br.path(table, "y", prior=PRIOR, values=[0.1, 20], draws=4000, seed=1)
    assert "map" not in path
    for lam in path["lam"].to_numpy():
        exact = enumerated(fit, lam)
        for name, chance in path["inclusion_probability"].sel(lam=lam).to_series().items():
            assert chance == near(any_of(exact, [name]))


@pytest.mark.slow
def test_leave_one_out_agrees_with_refitting(table):
    fit = br.fit(table[:40], "y", prior=PRIOR, seed=1)
    with warnings.catch_warnings(action="ignore", category=br.ConvergenceWarning):
        refitted = fit.kfold(folds=40)
    np.testing.assert_allclose(fit.loo().elpd_i, refitted.elpd_i, atol=0.1)


def test_prior_draws_leave_out_whole_terms_as_often_as_the_prior_says(table):
    fit = br.fit(table, "y", prior=br.SpikeAndSlab(inclusion=0.3), **QUICK)
    nonzero = fit.add_prior_predictive(sigma=1, draws=8000)["prior"]["beta"][0].to_pandas() != 0
    assert nonzero.filter(like="site").nunique(axis=1).max() == 1
    assert nonzero.mean().tolist() == [near(0.3)] * nonzero.shape[1]


def test_a_search_can_vary_the_slab(table):
    estimator = br.BayesianRegressor(br.SpikeAndSlab(), random_state=1)
    estimator.set_params(prior__slab__lam=2.0, prior__inclusion=0.3).fit(table.drop(columns="y"), table["y"])
    assert estimator.fit_.prior == br.SpikeAndSlab(br.GroupLasso(2.0), 0.3)
    np.testing.assert_allclose(estimator.predict(table.drop(columns="y")), estimator.fit_.predict()["mean"])


def test_names_stay_text(table):
    fit = br.fit(table.rename(columns={"strong": "<b>\x1b"}), "y", prior=PRIOR, **QUICK)
    assert "<b>" not in fit.inclusion()._repr_html_()
    assert "\x1b" not in repr(fit.inclusion())


# The convergence check, on draws that were changed.


def verdict(fit, *, screen, **changes):
    """`changes` replace the draws of the column `noise`."""
    posterior, j = posterior_of(fit), list(fit.mean().coef.index).index("noise")
    chains = {name: each.copy() for name, each in posterior.chains.items()}
    for name, values in changes.items():
        chains[name][..., j] = values
    return diagnose(replace(posterior, chains=chains), fit.sampling, screen=screen)


@pytest.mark.parametrize("screen", [False, True])
@pytest.mark.parametrize("visit", [0, 1, 100])
def test_a_column_that_is_hardly_ever_included_is_no_failure(fit, screen, visit):
    included = np.zeros((4, 4000))
    included[0, :visit] = 1
    found = verdict(fit, screen=screen, beta=included, included=included)
    assert found.converged
    assert np.isfinite([found.max_r_hat, found.min_ess]).all()


@pytest.mark.parametrize("screen", [False, True])
def test_an_indicator_that_never_moves_does_not_hide_chains_that_disagree(fit, screen):
    chances = np.random.default_rng(0).uniform(0, 0.1, (4, 4000)) * [[1], [1], [1], [3]]
    found = verdict(fit, screen=screen, beta=0, included=0, inclusion_probability=chances)
    assert not found.converged
    assert "inclusion_probability[noise]" in found.message
    assert "nuts" not in found.message.lower()


def test_the_summary_of_mostly_zero_draws_is_arvizs(fit):
    ours = fit.summary().filter(like="beta", axis=0)
    np.testing.assert_allclose(ours["ess_bulk"], az.ess(fit.idata, var_names="beta")["beta"], rtol=1e-6)
    np.testing.assert_allclose(ours["r_hat"], az.rhat(fit.idata, var_names="beta")["beta"], atol=1e-4)
    assert np.isfinite(ours).all(axis=None)


# Shared effects, in planted draws.


def planted(X, included):
    regression = ModelOptions(prior=PRIOR).regression(X, np.arange(len(X), dtype=float))
    included = included.reshape(4, -1, X.shape[1])
    chains = {"beta": included * 1.0, "included": included.astype(np.int8)}
    chains["inclusion_probability"] = chains["beta"]
    found = inclusion(Posterior(chains, regression))
    return {frozenset(int(name[1:]) for name in members) for members in found.shared["members"]}


def test_planted_sets_and_no_others_are_found_among_thousands_of_columns():
    rng, draws, count = np.random.default_rng(0), 1000, 5000
    X = rng.standard_normal((60, count))
    X[:, 100:112] = X[:, [100]] + 0.1 * X[:, 100:112]  # copies, of which the draws alone say too little
    X[:, 300:310] = X[:, [300]] + 0.1 * X[:, 300:310]  # copies that come and go independently
    included = rng.random((draws, count)) < 0.005
    included[:, 300:310] = rng.random((draws, 10)) < 0.4
    sets = [range(100, 112), [7, 2000, 4999]]  # the second are not correlated
    for members in sets:
        included[:, members] = False
        included[np.arange(draws), rng.choice(members, draws)] = True
    assert planted(X, included) == set(map(frozenset, sets))


def test_a_set_that_is_often_out_is_not_reported():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, 1)) + 0.1 * rng.standard_normal((30, 3))
    for none, expected in ((0.4, set()), (0.1, {frozenset(range(3))})):
        which = rng.choice(4, (1000, 1), p=[*[(1 - none) / 3] * 3, none])
        assert planted(X, which == np.arange(3)) == expected


def test_a_selection_that_drops_every_copy_of_an_effect_warns():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((100, 50))
    X[:, :5] = X[:, [0]] + 0.02 * rng.standard_normal((100, 5))
    fit = br.fit(X, 2 * X[:, 0] + rng.standard_normal(100), prior=br.SpikeAndSlab(inclusion=0.02), seed=1)
    with pytest.warns(br.BayesregWarning, match="keeps none of x.*at least one of them"):
        assert fit.select("inclusion").names == []


def test_a_summary_takes_its_own_labels(table):
    fit = br.fit(table, "y", prior=PRIOR, **QUICK)
    pd.testing.assert_frame_equal(fit.summary(coefs=fit.summary().index[:2]), fit.summary()[:2])
    assert len(fit.summary(coefs=np.array(3))) == 3
