"""Plots of a prior with a point mass at zero."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesreg as br


@pytest.fixture(scope="module")
def fit():
    """`never` has so wide a slab that no draw includes it."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((60, 4)), columns=["strong", "weak", "never", "free"])
    table["site"] = rng.choice(["east", "north", "west"], 60)
    table["y"] = 2 * table["strong"] + 0.3 * table["weak"] + rng.standard_normal(60)
    prior, factors = br.SpikeAndSlab(br.GroupLasso(1.0), 0.3), {"never": 1e-7, "free": 0}
    return br.fit(table, "y", prior=prior, penalty_factor=factors, seed=1)


def line(axes, gid):
    (found,) = (each for each in axes.lines if each.get_gid() == gid)
    return found.get_xydata().T


def test_a_marginals_stem_and_curve_share_the_probability(fit):
    (axes,) = br.plots.marginals(fit, coefs="weak").axes
    zeros = float((fit.idata["posterior"]["beta"].sel(coef="weak") == 0).mean())
    x, height = line(axes, "posterior")
    assert 0.1 < zeros < 0.9
    assert line(axes, "posterior at zero")[1, 1] == pytest.approx(zeros, abs=0.03)
    assert np.trapezoid(height, x) == pytest.approx(1 - zeros, abs=0.03)
    assert line(axes, "prior at zero")[1, 1] == pytest.approx(0.7)


@pytest.mark.parametrize("name", ["marginals", "pair", "trace", "rank", "forest"])
def test_a_coefficient_that_is_always_zero_can_be_drawn(fit, name):
    assert not fit.idata["posterior"]["beta"].sel(coef="never").any()
    figure = getattr(br.plots, name)(fit, coefs=["never", "weak", "free"])
    figure.savefig(io.BytesIO(), dpi=40)
    assert all(np.isfinite(each.get_xydata()).all() for axes in figure.axes for each in axes.lines)


def test_terms_shows_each_probability_in_its_row(fit):
    axes, beside = br.plots.terms(fit).axes
    names = [tick.get_text().partition(" ×")[0] for tick in axes.get_yticklabels()]
    bars = [bar.get_width() for bar in beside.patches if bar.get_gid() == "inclusion"]
    assert bars == fit.terms().loc[names, "inclusion"].tolist()


@pytest.mark.slow
def test_paths_are_the_lassos(fit):
    titles = [axes.get_title("left") for axes in br.plots.paths(fit).axes]
    assert titles == ["Lasso", "Bayesian lasso", "Ridge"]


@pytest.mark.parametrize("name", ["geometry", "mean_vs_map", "map_vs_penalized"])
def test_plots_of_the_mode_refuse(fit, name):
    with pytest.raises(br.BayesregError, match="no mode"):
        getattr(br.plots, name)(fit)


def test_the_prior_has_its_stem():
    axes, _ = br.plots.priors(br.SpikeAndSlab(br.ConjugateNormal(4.0), 0.2)).axes
    b, height = axes.lines[0].get_xydata().T
    np.testing.assert_allclose(height, 0.2 * stats.norm.pdf(b, 0, 0.5))
    assert b.max() == pytest.approx(1.5)
    assert line(axes, "at zero")[1, 1] == pytest.approx(0.8)


def test_the_posterior_mean_allows_for_the_point_mass():
    (axes,) = br.plots.thresholding(br.SpikeAndSlab(br.ConjugateNormal(0.25), 0.1), sigma=2).axes
    x, mean = line(axes, "mean")
    slab, spike = 0.1 * stats.norm.pdf(x, 0, np.sqrt(4 + 16)), 0.9 * stats.norm.pdf(x, 0, 2)
    np.testing.assert_allclose(mean, slab / (slab + spike) * 0.8 * x, atol=1e-5)
