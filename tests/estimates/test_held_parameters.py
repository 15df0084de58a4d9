"""Estimates that need a learned dispersion or cluster sd hold it where the posterior puts it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesreg as br
from bayesreg.estimates.least_squares import least_squares
from bayesreg.estimates.path import strengths
from bayesreg.estimates.tuning.cross_validation import cross_validate
from bayesreg.model_options import ModelOptions
from bayesreg.plots._geometry import loss
from bayesreg.plots._paths import _computed
from bayesreg.plots._view import FitView
from bayesreg.results import points
from bayesreg.results.fit import posterior_of
from tests.held_regressions import regression_of

FORMULA = "y ~ a + b + c + d + e + offset(o) + (1 | site)"
QUICK = {"draws": 200, "chains": 2, "seed": 1, "progress": False}
FAMILIES = [br.Gaussian(), br.NegativeBinomial()]


def simulated(family, n=120):
    """`c` follows the sites' effects, and has none of its own."""
    rng = np.random.default_rng(4)
    site, effects = np.arange(n) % 12, rng.normal(0, 1.2, 12)
    table = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("abcdeo")).assign(site=site)
    table["c"] += effects[site]
    linear = (1 + 0.8 * table.a - 0.4 * table.b + table.o + effects[site]).to_numpy()
    return table.assign(y=family.holding({"dispersion": 4.0}).draw(rng, linear, 0.4, 1.0))


def mode_at(table, family, medians, lam):
    """The mode with every number given by hand."""
    sigma = float(medians["sigma"]) if family.has_sigma else None
    family = family if family.has_sigma else br.NegativeBinomial(float(medians["dispersion"]))
    scale = medians["cluster_sd"].item() / (sigma or 1)
    prior = br.ParkCasella(float(lam))
    return br.find_map(FORMULA, table, prior=prior, sigma=sigma, family=family, cluster_scale=scale)


@pytest.fixture(scope="module", params=FAMILIES, ids=lambda family: family.label)
def case(request):
    table = simulated(request.param)
    fit = br.fit(FORMULA, table, family=request.param, check=False, **QUICK)
    medians = fit.idata["posterior"].to_dataset().median(["chain", "draw"])
    return table, request.param, fit, medians


@pytest.mark.slow
def test_the_mode_and_its_companions_hold_the_posterior_medians(case):
    table, family, fit, medians = case
    mode, expected = fit.map(), mode_at(table, family, medians, medians["lam"])
    assert_allclose(mode.predict(table), expected.predict(table), rtol=1e-10)
    assert "cluster_sd[site] are at their posterior medians" in mode.note
    assert ("dispersion" in mode.note) == (not family.has_sigma)
    assert_allclose(fit.cross_validated().coef, cross_validate(regression_of(expected)).coef, atol=1e-8)
    if family.has_sigma:
        assert_allclose(fit.penalized().coef, mode.coef, atol=1e-8)
        posterior = posterior_of(fit)
        held = least_squares(posterior.regression, points.held(posterior))
        assert_allclose(held.coef, least_squares(regression_of(expected)).coef)


def test_the_mean_and_the_median_have_the_posteriors_effects(case):
    table, family, fit, medians = case
    assert_allclose(fit.median().cluster_effect, medians["cluster_effect"])
    draws = fit.predict_draws(table, kind="mean").to_numpy()
    link = np.asarray if family.is_additive else np.log
    assert_allclose(link(fit.mean().predict(table)), link(draws).mean(axis=(0, 1)), atol=1e-10)


def assert_contours_balance_the_penalty(fit):
    view, two = FitView(fit), np.array([0, 1])
    sd = view.design.x_sd[two]
    at, steps = view.points["map"][two] * sd, 1e-5 * np.eye(2)[None]
    slopes = (loss(view, two, at + steps) - loss(view, two, at - steps))[0] / 2e-5
    l1 = view.mode.penalty.l1 * view.design.scaling.scale[two] / sd
    assert_allclose(slopes / (1 + fit.family.has_sigma), -l1 * np.sign(at), rtol=1e-5)


def test_the_geometrys_contours_balance_the_penalty_at_the_mode(case):
    assert_contours_balance_the_penalty(case[2])


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_they_do_so_under_imputation(family):
    table = simulated(family)
    gappy = table.assign(b=table.b.where(table.index % 4 > 0))
    assert_contours_balance_the_penalty(
        br.fit(FORMULA, gappy, family=family, missing="impute", check=False, **QUICK)
    )


@pytest.mark.exhaustive
def test_the_plotted_paths_hold_them_too(case):
    table, family, fit, medians = case
    view = FitView(fit)
    lasso, *_ = _computed(view)
    expected = mode_at(table, family, medians, lasso.grid[30] / medians.get("sigma", 1))
    assert_allclose(lasso.values[30], expected.coef * view.design.x_sd, atol=1e-9)
    assert not lasso.values[0].any()
    assert lasso.values[1].any()


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_a_path_holds_them_at_each_points_own_medians(family):
    table = simulated(family)
    path = br.path(FORMULA, table, family=family, values=2, **QUICK)
    weak, strong = (path.isel(lam=k) for k in range(2))
    assert_allclose(weak["map"], mode_at(table, family, weak, weak["lam"]).coef, atol=1e-10)
    assert abs(weak["map"]).sum() > 0.95 * mode_at(table, family, weak, 1e-9).coef.abs().sum()
    assert not strong["map"].any()
    assert ("penalized" in path) == family.has_sigma
    assert path["cluster_sd"].dims == ("lam", "clustering")


@pytest.mark.parametrize("family", [br.StudentT(), br.Bernoulli(), br.Poisson()], ids=str)
def test_a_paths_grid_spans_the_mode_at_a_given_scale(family):
    table = simulated(family)
    options = {"family": family, "cluster_scale": 1.5, "sigma": 0.4 if family.has_sigma else None}
    grid = strengths(ModelOptions(**options).regression(FORMULA, table), 2)
    modes = (br.find_map(FORMULA, table, prior=br.ParkCasella(lam), **options) for lam in (1e-9, *grid))
    free, weak, strong = modes
    assert weak.coef.abs().sum() > 0.95 * free.coef.abs().sum()
    assert not strong.coef.any()


@pytest.mark.slow
def test_the_rule_cv_holds_them_at_a_pilots_medians(case):
    table, family, fit, _ = case
    chosen = br.fit(FORMULA, table, prior=br.ParkCasella("cv"), family=family, check=False, **QUICK)
    step = 0.05 if family.has_sigma else 0.1  # of the grid, as the two sets of medians differ a little
    assert abs(np.log10(chosen.map().penalty.l1 / fit.cross_validated().penalty.l1)) < 1.5 * step
