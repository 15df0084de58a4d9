"""Cross-validation that leaves out whole clusters."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesreg as br
from bayesreg.results.fit import posterior_of
from bayesreg.validation.folds import Folds

SD, FIXED = (
    100.0,
    {"prior": br.Normal(1.0), "standardize": None, "intercept": False, "seed": 1, "check": False},
)


@pytest.fixture(scope="module")
def sites():
    """The sites differ by a hundred times the noise, and come in no order."""
    rng = np.random.default_rng(0)
    site, x = rng.permutation(np.arange(60) % 12), rng.normal(size=60)
    return pd.DataFrame({"site": site, "x": x, "y": x + SD * rng.normal(size=12)[site] + rng.normal(size=60)})


@pytest.fixture(scope="module")
def clustered(sites):
    return br.fit("y ~ x + (1 | site)", sites, sigma=1, cluster_scale=SD, **FIXED)


def test_the_score_for_new_clusters_is_the_exact_one(sites, clustered):
    x, y, site = (sites[name].to_numpy() for name in ("x", "y", "site"))
    posterior, expected = posterior_of(clustered), np.empty(60)
    folds = np.empty(60)
    for k, split in enumerate(Folds.of([posterior.regression], 3, 0, True).splits):
        folds[split.held_out] = k
    assert pd.Series(folds).groupby(site).nunique().eq(1).all()
    covariance = np.outer(x, x) + SD**2 * (site[:, None] == site) + np.eye(60)
    for out in folds == np.arange(3)[:, None]:
        gain = np.linalg.solve(covariance[~out][:, ~out], covariance[~out][:, out]).T
        variance = np.diag(covariance[out][:, out] - gain @ covariance[~out][:, out])
        expected[out] = stats.norm.logpdf(y[out], gain @ y[~out], np.sqrt(variance))
    found = clustered.kfold(folds=3, clusters="site")
    np.testing.assert_allclose(found.elpd_i, expected, atol=2e-3)
    assert found.se == pytest.approx(np.sqrt(12) * np.bincount(site, found.elpd_i).std(ddof=1))
    assert found.predicts == "new clusters"
    assert "for new clusters: each site was left out whole" in repr(found)
    of_rows = clustered.kfold(folds=3)
    assert of_rows.predicts == "new rows"
    assert of_rows.elpd > found.elpd + 150


def test_a_fit_without_the_random_intercept_gets_the_same_folds(sites, clustered, monkeypatch):
    left_out, take = [], type(posterior_of(clustered).design).take

    def spy(design, rows, *options):
        left_out.append(set(sites["site"]) - set(sites["site"][rows]))
        return take(design, rows, *options)

    monkeypatch.setattr(type(posterior_of(clustered).design), "take", spy)
    fits = {"plain": br.fit("y ~ x", sites, sigma=2 * SD, **FIXED), "clustered": clustered}
    table = br.compare_models(fits, clusters=True, folds=2)
    assert [len(each) for each in left_out] == [6] * 4
    assert left_out[:2] == left_out[2:]
    assert (table.attrs["method"], table.attrs["predicts"]) == ("kfold", "new clusters")
    assert "for new clusters" in table.attrs["verdict"]
    gaps = clustered.kfold(folds=2, clusters=True).elpd_i - stats.norm.logpdf(sites["y"], 0, 2 * SD)
    assert table["dse"].max() == pytest.approx(np.sqrt(12) * np.bincount(sites["site"], gaps).std(), rel=0.02)


def test_what_cannot_leave_out_clusters_says_why(sites, clustered, fit):
    quick = {"draws": 5, "check": False, "seed": 1}
    other = br.fit(
        "y ~ x + (1 | site) + (1 | ward)",
        sites.assign(site=sites["site"] // 2, ward=np.arange(60) % 5),
        **quick,
    )
    for call, message in (
        (lambda: fit.kfold(clusters=True), "there is none"),
        (lambda: other.kfold(clusters=True), "must be 'site' or 'ward', not True"),
        (lambda: clustered.kfold(clusters=["site"]), "must be 'site'"),
        (lambda: other.kfold(folds=10, clusters="ward"), "clusters of 'ward', 5, not 10"),
        (lambda: br.compare_models({"a": clustered, "b": other}, clusters="site"), "different clusters"),
        (
            lambda: br.compare_models({"a": clustered, "b": other}, clusters="ward", method="loo"),
            "cannot leave",
        ),
    ):
        with pytest.raises(br.BayesregError, match=message):
            call()


def test_clusters_need_no_penalised_column(sites):
    fit = br.fit("y ~ x + (1 | site)", sites, penalty_factor={"x": 0}, seed=1, draws=2000)
    within = sites[["x", "y"]] - sites.groupby("site").transform("mean")
    assert fit.compare().loc["x", "ols"] == pytest.approx(
        np.polyfit(within["x"], within["y"], 1)[0], abs=1e-3
    )
    assert fit.kfold(folds=5).elpd == pytest.approx(fit._loo().elpd, abs=15)
    assert "Prior: flat, on the coefficients" in repr(fit)
    for plot in (br.plots.strength, br.plots.sensitivity):
        with pytest.raises(br.BayesregError, match="No column is penalised"):
            plot(fit)
