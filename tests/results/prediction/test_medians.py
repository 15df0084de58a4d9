"""Where a prediction has no mean, or the draws cannot find it, the median stands in under its own name."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesreg as br
from bayesreg.cli import main
from bayesreg.report.sections.accuracy import PredictiveAccuracy
from bayesreg.report.view import ReportView
from tests.results.made_up import clustered_table, draws_of, linear_of, made_up

pytestmark = pytest.mark.filterwarnings(
    "error::bayesreg.BayesregWarning", "ignore::bayesreg.ConvergenceWarning"
)

TABLE = clustered_table().assign(y=lambda rows: np.exp(rows["y"]))
NEW = TABLE[:3].assign(site="new")
COLUMNS = ["median", "lower", "upper"]


@pytest.fixture(scope="module")
def sites():
    rng, site = np.random.default_rng(0), np.arange(40) % 4
    return pd.DataFrame(
        {"s": site, "x": rng.normal(size=40), "y": rng.poisson(np.array([1, 3, 6, 12])[site])}
    )


@pytest.fixture(scope="module")
def counts(sites):
    return br.fit("y ~ x + (1 | s)", sites, family=br.Poisson(), seed=1)


def below(values, fit, extra_variance=0.0, shift=0.0):
    """The chance that a new site's linear predictor, with any noise, is under each value."""
    sd = np.sqrt(draws_of(fit, "cluster_sd")[:, 0] ** 2 + extra_variance)
    return stats.norm.cdf(np.asarray(values)[:, None], linear_of(fit, NEW, (), 0) + shift, sd).mean(axis=1)


@pytest.mark.parametrize("kind", ["observation", "mean"])
@pytest.mark.parametrize("family", [br.Poisson(), br.NegativeBinomial()], ids=str)
def test_a_new_cluster_gets_the_median_of_its_expected_count(fit, family, kind):
    clustered = made_up("count ~ a + b + (1 | site)", TABLE, fit.sampling, family=family)
    found = clustered.predict(NEW, kind=kind)
    assert list(found) == COLUMNS
    assert "new cluster" in found.attrs["notes"][0]
    np.testing.assert_allclose(below(np.log(found["median"]), clustered), 0.5)


@pytest.mark.parametrize(("left", "forward"), [("log(y)", np.log), ("cbrt(y)", np.cbrt)])
def test_a_new_cluster_gets_the_median_of_a_transformed_response(fit, left, forward):
    clustered = made_up(f"{left} ~ a + b + (1 | site)", TABLE, fit.sampling)
    found, noise = clustered.predict(NEW, scale="response"), draws_of(clustered, "sigma") ** 2
    assert list(found) == COLUMNS
    np.testing.assert_allclose(below(forward(found["median"]), clustered, noise), 0.5)
    assert "mean" in clustered.predict(NEW)
    assert "mean" in clustered.predict(TABLE[:3], scale="response")
    if left == "log(y)":
        expected = clustered.predict(NEW, scale="response", kind="mean")["median"]
        np.testing.assert_allclose(below(np.log(expected), clustered, shift=noise / 2), 0.5)


def test_a_low_power_keeps_its_mean_if_the_clusters_are_enough(fit):
    """There are six sites and three raters."""
    clustered = made_up("sqrt(y) ~ a + b + (1 | site) + (1 | rater)", TABLE, fit.sampling)
    assert "mean" in clustered.predict(NEW, scale="response")
    assert "median" in clustered.predict(TABLE[:3].assign(rater="new"), scale="response")


def test_only_a_clustering_whose_sd_is_learned_loses_the_mean(fit):
    formula, options = "count ~ a + b + (1 | site) + (1 | rater)", {"cluster_scale": {"site": 0.5}}
    clustered = made_up(formula, TABLE, fit.sampling, family=br.Poisson(), **options)
    assert "mean" in clustered.predict(NEW)
    assert "median" in clustered.predict(TABLE[:3].assign(rater="new"))


def test_one_new_cluster_makes_the_whole_column_medians(counts):
    rows = pd.DataFrame({"s": [3, 9], "x": 0.0})
    found = counts.predict(rows)
    assert list(found) == COLUMNS
    assert found.loc[0, "median"] == pytest.approx(counts.predict_draws(rows[:1], kind="mean").median())
    assert 1 < found.loc[1, "median"] < 12
    assert list(counts.predict(rows[:1])) == ["mean", "lower", "upper"]


@pytest.mark.slow
def test_held_out_clusters_are_scored_by_their_medians(counts, sites):
    found = counts.cross_predict(clusters=True)
    assert list(found) == COLUMNS
    assert "in the scores too" in found.attrs["notes"][0]
    assert found["median"].between(1, 12).all()
    assert found.attrs["scores"]["rmse"] == pytest.approx(
        np.sqrt(np.mean((sites["y"] - found["median"]) ** 2))
    )
    accuracy = PredictiveAccuracy(ReportView.ranked(counts), sites["s"], False)
    (reported,) = accuracy.found.values()
    assert reported.model["rmse"] == pytest.approx(found.attrs["scores"]["rmse"], rel=0.05)
    assert found.attrs["notes"][0] in accuracy.table().notes


def test_a_cluster_that_is_new_in_one_fold_makes_every_fold_give_medians(sites):
    table = sites.assign(s=np.r_[sites["s"][:-1], 9])
    fit = br.fit("y ~ x + (1 | s)", table, family=br.Poisson(), seed=1, draws=200, check=False)
    found = fit.cross_predict(folds=np.arange(40) // 20)
    assert list(found) == COLUMNS
    assert found["median"].between(0.2, 20).all()


@pytest.mark.slow
def test_the_command_names_the_median(counts, tmp_path, capsys):
    (tmp_path / "new.csv").write_text("s,x\n9,0\n")
    path = counts.save(tmp_path / "fit.nc")
    assert main(["predict", str(path), str(tmp_path / "new.csv"), "--format", "csv"]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("row,median,lower,upper")
    assert "The median stands in its place" in printed.err


def test_a_mean_that_one_draw_would_decide_gives_way_too(fit):
    far = TABLE[:2].assign(b=[0, 60])
    counts = made_up("count ~ a + b", TABLE, fit.sampling, family=br.Poisson())
    found = counts.predict(far)
    np.testing.assert_allclose(found["median"], np.median(np.exp(linear_of(counts, far, (), 0)), axis=1))
    assert "a single draw" in found.attrs["notes"][0]
    few = br.fit("log(y) ~ a", TABLE[:4], seed=1).predict(TABLE[:4], scale="response")
    assert list(few) == COLUMNS
    assert few["median"].between(TABLE["y"][:4].min(), TABLE["y"][:4].max()).all()


def test_the_regressor_warns_of_a_median(sites):
    model = br.BayesianRegressor(family=br.Poisson(), random_state=1, check=False).fit(
        sites[["x"]], sites["y"]
    )
    rows = pd.DataFrame({"x": [0.0, 80.0]})
    with pytest.warns(br.BayesregWarning, match="1 row, such as row 1. The median"):
        found = model.predict(rows)
    expected = model.fit_.predict(rows[:1])["mean"][0], model.fit_.predict(rows)["median"][1]
    np.testing.assert_allclose(found, expected)
