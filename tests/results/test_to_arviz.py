import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesreg as br
from bayesreg._util import resources

OF_ROWS = {"log_likelihood", "posterior_predictive", "log_prior", "prior", "prior_predictive"}
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # ArviZ's, from xarray


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def added(tree, fit):
    return set(tree.children) - set(fit.idata.children)


def test_it_adds_every_group_and_leaves_the_fit_alone(fit):
    before = fit.idata.copy(deep=True)
    tree = fit.to_arviz()
    assert added(tree, fit) == {*OF_ROWS, "map", "penalized"}
    assert not tree.attrs["notes"]
    xr.testing.assert_identical(fit.idata, before)
    xr.testing.assert_identical(tree, fit.to_arviz())
    assert np.shares_memory(tree["posterior"]["beta"].to_numpy(), fit.idata["posterior"]["beta"].to_numpy())


def test_arviz_gives_the_fit_s_own_loo(any_fit):
    assert az.loo(any_fit.to_arviz()).elpd == pytest.approx(any_fit.loo().elpd, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("weights", [None, "n"])
def test_arviz_scores_censored_times(table, weights):
    rows = table.assign(n=1 + np.arange(60) % 3)
    fit = br.fit("Surv(w, answer == 'yes') ~ a + b", rows, weights=weights, seed=1)
    assert az.loo(fit.to_arviz()).elpd == pytest.approx(fit.loo().elpd, abs=0.01)


@pytest.fixture
def tallies():
    rows = pd.DataFrame({"x": np.repeat(np.linspace(-1, 1, 20), 2), "y": [0, 1] * 20})
    chance = 1 / (1 + np.exp(2.2 - rows["x"]))
    return rows.assign(n=np.ceil(40 * np.where(rows["y"], chance, 1 - chance)))


@pytest.mark.slow
def test_rows_count_as_often_as_they_were_observed(tallies):
    fit = br.fit("y ~ x", tallies, family=br.Bernoulli(), weights="n", seed=1)
    tree, rate = fit.to_arviz(), np.average(tallies["y"], weights=tallies["n"])
    assert float(tree["observed_data"]["y"].mean()) == pytest.approx(rate)
    assert float(tree["posterior_predictive"]["y"].mean()) == pytest.approx(rate, abs=0.005)
    assert tree["prior_predictive"].sizes["obs"] == tallies["n"].sum()
    assert az.loo(tree).elpd == pytest.approx(fit.loo().elpd, abs=0.01)
    assert az.loo_pit(tree)["y"].size == tallies["n"].sum()


@pytest.mark.slow
def test_each_observation_of_a_row_with_a_gap_has_its_own_term():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(80)
    rows = pd.DataFrame({"y": rng.poisson(np.exp(1 + x)), "x": np.where(rng.random(80) < 0.4, np.nan, x)})
    options = {"weights": 1 + np.arange(80) % 2, "missing": "impute", "draws": 200, "check": False}
    fit = br.fit("y ~ x", rows, family=br.Poisson(), seed=1, **options)
    assert az.loo(fit.to_arviz()).elpd == pytest.approx(fit.loo().elpd, abs=0.01)


def test_fractional_weights_get_no_predictive_groups(tallies):
    fit = br.fit("y ~ x", tallies, family=br.Bernoulli(), weights=tallies["n"] / 7, seed=1, check=False)
    tree = fit.to_arviz()
    assert {"posterior_predictive", "prior_predictive"}.isdisjoint(tree.children)
    assert tree.attrs["notes"].count("not whole numbers") == 1


def test_huge_weights_are_refused_with_a_way_out(tallies):
    fit = br.fit("y ~ x", tallies, family=br.Bernoulli(), weights=tallies["n"] * 1e9, seed=1, check=False)
    with pytest.raises(br.BayesregError, match="omit="):
        fit.to_arviz()
    assert "map" in fit.to_arviz(omit=sorted(OF_ROWS)).children


def test_the_fit_cannot_be_changed_through_the_tree(make):
    fit = make(draws=20)
    before = fit.idata.copy(deep=True)
    with pytest.raises(ValueError, match="read-only"):
        fit.to_arviz()["posterior"]["beta"] *= 2
    xr.testing.assert_identical(fit.idata, before)


@pytest.mark.parametrize("options", [{}, {"penalty_factor": {"c": 0}}], ids=["default", "unpenalised"])
def test_arviz_s_checks_need_no_options(make, options):
    tree = make(**options).to_arviz()
    assert "intercept" not in tree["prior"]
    assert az.plot_prior_posterior(tree).viz["figure"].item().axes
    assert az.plot_ppc_dist(tree, group="prior_predictive").viz["figure"].item().axes
    assert az.loo_pit(tree)["y"].size == 60
    assert len(az.psense_summary(tree, var_names=["beta"])) == 4


@pytest.mark.parametrize("group", ["map", "penalized"])
def test_arviz_marks_an_estimate_in_its_own_panel(fit, group):
    tree, estimate = fit.to_arviz(), getattr(fit, group)()
    plot = az.add_lines(az.plot_dist(tree, var_names="beta"), tree[group]["beta"])
    for name, value in estimate.coef.items():
        assert plot.get_target("beta", {"coef": name}).lines[-1].get_xdata()[0] == value
    assert tree[group]["intercept"] == estimate.intercept


def test_the_mode_has_the_posterior_s_labels(table):
    rows = table.assign(grade=pd.qcut(table["y"], 3, labels=list("lmh")), site=np.arange(60) % 6)
    fit = br.fit("grade ~ a + b + (1 | site)", rows, seed=1, draws=100, check=False)
    tree = fit.to_arviz()
    assert set(tree["map"].data_vars) == {"beta", "cut", "cluster_effect"}
    for name, values in tree["map"].data_vars.items():
        assert values.dims == tree["posterior"][name].dims[2:]
        xr.align(values, tree["posterior"][name], join="exact")
    np.testing.assert_array_equal(tree["map"]["cut"], fit.map().cuts)


@pytest.mark.parametrize(
    ("formula", "options", "absent", "reason"),
    [
        ("y ~ a", {"prior": br.Horseshoe()}, {"map", "penalized"}, "Horseshoe"),
        ("y ~ 1", {}, {"map", "penalized"}, "intercept alone"),
        ("y ~ a", {"prior": br.Laplace(1), "sigma": 1}, {"log_prior"}, "is fixed"),
        ("floor(w) ~ a", {"family": br.NegativeBinomial()}, {"penalized"}, "scikit-learn"),
        (
            "Surv(w, answer == 'yes') ~ a + offset(d)",
            {},
            {"posterior_predictive", "prior", "prior_predictive", "penalized"},
            "partial likelihood",
        ),
    ],
    ids=["horseshoe", "intercept", "fixed", "counts", "survival"],
)
def test_a_group_that_does_not_exist_gets_a_note(table, formula, options, absent, reason):
    fit = br.fit(formula, table, seed=1, draws=100, check=False, **options)
    tree = fit.to_arviz()
    assert added(tree, fit) == {*OF_ROWS, "map", "penalized"} - absent
    assert all(name in tree.attrs["notes"] for name in (*absent, reason))


def test_a_fit_without_rows_has_its_estimates(fit, dask_fit, tmp_path):
    loaded = br.load(fit.save(tmp_path / "fit.nc"))
    for each in loaded, dask_fit:
        assert added(each.to_arviz(), each) == {"map", "penalized"}
    assert "br.load(path, data=table)" in loaded.to_arviz().attrs["notes"]


def test_it_can_be_written_and_read(make, tmp_path):
    tree = make(prior=br.Horseshoe(), draws=20).to_arviz()
    tree.to_netcdf(tmp_path / "tree.nc")
    again = xr.load_datatree(tmp_path / "tree.nc")
    xr.testing.assert_equal(again, tree)
    assert again.attrs["notes"] == tree.attrs["notes"]


def test_a_group_can_be_left_out(make):
    fit = make(draws=20)
    fit.add_log_likelihood()
    assert {"log_likelihood", "prior"}.isdisjoint(fit.to_arviz(omit=["log_likelihood", "prior"]).children)
    assert "map" not in fit.to_arviz(omit="map").children
    assert "log_likelihood" in fit.idata.children
    with pytest.raises(br.BayesregError, match=r"'posterior'.*log_likelihood"):
        fit.to_arviz(omit="posterior")


@pytest.mark.parametrize(
    ("megabytes", "omit"),
    [
        (5, ["posterior_predictive"]),
        (3, ["posterior_predictive", "prior", "prior_predictive"]),
        (1, ["posterior_predictive", "prior", "prior_predictive", "log_likelihood"]),
    ],
)
def test_groups_that_would_not_fit_are_named_with_the_way_out(fit, monkeypatch, megabytes, omit):
    monkeypatch.setattr(resources, "_available_memory", lambda: megabytes * 1e6)
    with pytest.raises(br.BayesregError, match="memory") as refusal:
        fit.to_arviz()
    assert f"fit.to_arviz(omit={omit})" in str(refusal.value)
    assert added(fit.to_arviz(omit=omit), fit) == {*OF_ROWS, "map", "penalized"} - set(omit)
