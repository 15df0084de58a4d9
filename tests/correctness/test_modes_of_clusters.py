"""A slope within clusters that differs from the slope between them gives a random intercept two modes."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.design.design import Design
from bayesreg.encoding.dataset import make_dataset
from bayesreg.model import Regression
from bayesreg.sampling.multimodal.cluster_scales import rival_peaks
from bayesreg.sampling.multimodal.starts import find_starts
from studies import marginal, reference
from tests.correctness.modes import require_jumps_to_match_sweeps, require_same_share
from tests.correctness.verdict import SEED

pytestmark = pytest.mark.filterwarnings("error::bayesreg.errors.ConvergenceWarning", "error::RuntimeWarning")
FORMULA = "y ~ x + (1 | site)"


def opposed(within_sd=0.33, sites=100, rows=20, between_sd=3):
    """The slope is +1 between sites and −1 within them."""
    rng, site = np.random.default_rng(0), np.repeat(np.arange(sites), rows)
    between, within = between_sd * rng.normal(size=sites)[site], within_sd * rng.normal(size=len(site))
    linear = between - within + 0.2 * rng.normal(size=sites)[site]
    y = linear + rng.normal(size=len(site))
    return pd.DataFrame({"site": site, "x": between + within, "linear": linear, "y": y})


def truth_of(table, family=None, prior=None):
    family = family or br.Gaussian()
    problem = reference.Problem(
        table[["x"]].to_numpy(),
        prior or br.ParkCasella(br.R2()),
        br.Jeffreys() if family.has_sigma else None,
        family,
        clusters=(table["site"].to_numpy(),),
        cluster_scales=(br.HalfCauchy(1) if family.has_sigma else br.HalfNormal(2.5),),
    )
    return marginal.clustered(problem, table["y"].to_numpy(), np.random.default_rng(SEED))


def describe(formula, table, prior, family, **options):
    return Regression.of(
        Design.of(make_dataset(formula, table, family=family), **options), prior, None, family
    )


def test_the_heavier_mode_has_the_slope_within_sites():
    """The interval is that of quadrature, and lme4's estimate is −0.81."""
    fit = br.fit(FORMULA, opposed(), seed=SEED)
    row = fit.compare().loc["x"]
    assert row[["mean", "lower", "upper"]].tolist() == pytest.approx([-0.79, -0.94, -0.64], abs=0.02)
    assert row[["map", "penalized"]].tolist() == pytest.approx([-0.8, -0.8], abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        *({"prior": each()} for each in (br.Laplace, br.Normal, br.ConjugateNormal, br.ElasticNet)),
        *({"prior": each()} for each in (br.GroupLasso, br.Horseshoe, br.SpikeAndSlab)),
        {"prior": br.ParkCasella("eb")},
        {"penalty_factor": {"x": 0}},
        {"kernel": "coordinate"},
        pytest.param({"engine": "nuts"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_so_it_has_whatever_the_prior_or_the_sampler(options):
    fit = br.fit(FORMULA, opposed(), seed=SEED, check="engine" not in options, **options)
    assert fit.mean().coef["x"] == pytest.approx(-0.79, abs=0.03)


def test_a_path_follows_the_heavier_mode():
    found = br.path(FORMULA, opposed(), values=[0.01, 0.3], seed=SEED)
    np.testing.assert_allclose(found["map"], -0.8, atol=0.02)


@pytest.mark.parametrize("prior", [br.Horseshoe(), br.SpikeAndSlab()], ids=str)
@pytest.mark.parametrize(("sites", "rows", "columns", "within_sd"), [(100, 20, 70, 0.4), (12, 10, 125, 1.0)])
@pytest.mark.slow
def test_the_slope_is_found_among_many_columns(prior, sites, rows, columns, within_sd):
    table = opposed(within_sd, sites, rows, between_sd=10).drop(columns="linear")
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(len(table), columns))).add_prefix("noise")
    fit = br.fit("y ~ . + (1 | site)", table.join(noise), prior=prior, seed=SEED, draws=100, check=False)
    x, y = (table[name] - table.groupby("site")[name].transform("mean") for name in "xy")
    assert fit.mean().coef["x"] == pytest.approx(x @ y / (x @ x), abs=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(("within_sd", "slope"), [(0.4, -0.85), (0.2, 0.98)])
@pytest.mark.parametrize("others", ["numbers", "levels"])
def test_stronger_columns_do_not_hide_the_slope(others, within_sd, slope):
    rng, table = np.random.default_rng(1), opposed(within_sd).drop(columns="linear")
    if others == "numbers":
        table = table.join(strong := pd.DataFrame(rng.normal(size=(2000, 70))).add_prefix("v"))
        table["y"] += 5 * strong.sum(axis=1)
    else:
        table["kind"] = pd.Categorical(kind := rng.integers(100, size=2000))
        table["y"] += rng.normal(0, 50, 100)[kind]
    fit = br.fit("y ~ . + (1 | site)", table, seed=SEED, draws=100, check=False)
    assert fit.mean().coef["x"] == pytest.approx(slope, abs=0.15)


@pytest.mark.slow
def test_two_modes_of_like_mass_are_weighed():
    table = opposed(0.235, sites=20, rows=24)
    require_same_share(br.fit(FORMULA, table, seed=SEED), truth_of(table), 0, 0.3)


@pytest.mark.slow
def test_so_they_are_for_counts():
    table, prior = opposed(0.15, sites=16, rows=20, between_sd=1.2), br.ParkCasella(br.R2())
    table["y"] = np.random.default_rng(0).poisson(np.exp(table["linear"] + 0.5))
    fit = br.fit(FORMULA, table, prior=prior, family=br.Poisson(), seed=SEED)
    require_same_share(fit, truth_of(table, br.Poisson(), prior), 0, 0.3)


def test_modes_that_cannot_be_weighed_are_named_with_their_sds(monkeypatch):
    monkeypatch.setattr("bayesreg.sampling.multimodal.mixture._MOST_FACTORED", -1)
    with pytest.warns(br.ConvergenceWarning, match=r"x = -0\.[78]\d*, σ = [\d.]+, cluster_sd\[site\] = 5"):
        br.fit(FORMULA, opposed(), seed=SEED, thin=1)


@pytest.mark.slow
def test_another_sampler_s_draws_are_held_against_the_modes(monkeypatch):
    right, model = br.fit(FORMULA, opposed(), seed=SEED), br.build_model(FORMULA, opposed())
    with monkeypatch.context() as patch:
        patch.setattr("bayesreg.sampling.multimodal.starts.rival_peaks", lambda *_: [])
        wrong = br.fit(FORMULA, opposed(), seed=SEED)
    assert br.from_idata(right.idata, model).diagnostics().converged
    with pytest.warns(br.ConvergenceWarning, match=r"x = 0\.9\d*.*\(100% of the draws\).*br\.fit can jump"):
        br.from_idata(wrong.idata, model)
    assert "unweighed_modes" not in wrong.idata["sample_stats"].attrs


@pytest.mark.slow
def test_a_fold_may_leave_a_site_with_no_rows():
    fit = br.fit(FORMULA, opposed(0.5, sites=30), seed=SEED)
    predicted = fit.cross_predict(folds=3, clusters="site", seed=SEED)
    assert np.corrcoef(predicted["mean"], opposed(0.5, sites=30)["x"])[0, 1] < -0.8


@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli(), br.NegativeBinomial()], ids=str)
@pytest.mark.parametrize("bars", ["(1 | a)", "(1 | a) + (1 | b)", "(1 | a/b)"])
@pytest.mark.slow
def test_ordinary_clusters_seldom_have_a_rival_peak(family, bars):
    found = []
    for seed in range(12):
        rng, (a, b) = np.random.default_rng(seed), np.indices((15, 4, 4)).reshape(3, -1)[:2]
        X = rng.normal(size=(240, 3)) + rng.normal(size=(15, 3))[a]
        linear = X @ [0.5, -0.5, 0] + [0.1, 0.5, 1.5][seed % 3] * rng.normal(size=15)[a]
        y = reference.draw_response(family, rng, linear, 1.0)
        table = pd.DataFrame(X, columns=list("uvw")).assign(a=a, b=b, y=y)
        regression = describe(f"y ~ u + v + w + {bars}", table, br.ParkCasella(), family)
        found.append(bool(rival_peaks(regression, find_starts(regression)[0])))
    assert np.mean(found) <= 0.25


@pytest.mark.parametrize(
    ("terms", "prior", "family"),
    [
        ("u + v + (1 | a)", br.ParkCasella(), br.Gaussian()),
        ("(1 | a)", br.Normal(), br.Gaussian()),
        ("u + v + offset(v / 3) + (1 | a)", br.SpikeAndSlab(), br.Poisson()),
        pytest.param("u + v + (1 | a) + (1 | b)", br.Horseshoe(), br.Gaussian(), marks=pytest.mark.slow),
        pytest.param("u + v + (1 | a/b)", br.Laplace(), br.StudentT(), marks=pytest.mark.slow),
        pytest.param("u + v + (1 | a)", br.ParkCasella(), br.Bernoulli(), marks=pytest.mark.slow),
        pytest.param("u + v + (1 | a)", br.Normal(), br.NegativeBinomial(), marks=pytest.mark.slow),
    ],
    ids=str,
)
@pytest.mark.slow
def test_the_jumps_alone_sample_the_posterior(terms, prior, family):
    rng, (a, b) = np.random.default_rng(SEED), np.indices((8, 3, 4)).reshape(3, -1)[:2]
    table = pd.DataFrame(rng.normal(size=(96, 2)), columns=list("uv")).assign(a=a, b=b)
    linear = 0.5 * table["u"] + 0.1 * table["v"] + 0.7 * rng.normal(size=8)[a] + 0.5 * rng.normal(size=3)[b]
    table["y"] = reference.draw_response(family, rng, linear.to_numpy(), 1.0)
    require_jumps_to_match_sweeps(describe(f"y ~ {terms}", table, prior, family), rng, count=4000)
