"""The log prior, prior predictions, and the figure of sensitivity."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayesreg as br
from bayesreg.priors import hyperpriors
from tests.custom.writing import FORMULA, QUICK, TABLE, flat, normal, written


@pytest.mark.parametrize(
    "hyperprior",
    [
        br.Gamma(2.5, 3),
        br.GammaOnSquare(1.5, 2),
        br.InverseGammaOnSquare(3, 2),
        br.HalfNormal(2),
        br.HalfCauchy(0.3),
        br.Beta(2, 5),
        br.Jeffreys(),
        hyperpriors.InducedByR2(1.5, 2.0, 0.7, 2.0),
    ],
    ids=str,
)
def test_a_hyperprior_s_density_is_pymc_s(hyperprior):
    with pm.Model() as model:
        variable = hyperpriors.variable("x", hyperprior)
    x = np.array([0.01, 0.4, 0.9])
    expected = [
        pm.logp(variable, each).eval(mode="FAST_COMPILE")
        + sum(potential.eval({variable: each}, mode="FAST_COMPILE") for potential in model.potentials)
        for each in x
    ]
    np.testing.assert_allclose(hyperpriors.log_pdf(hyperprior, x), expected, rtol=1e-7)


@pytest.mark.slow
def test_the_log_prior_has_the_user_s_hyperpriors_and_no_conditional_prior(sampled):
    fit = br.from_idata(*sampled, check=False)
    group = fit.add_log_prior()["log_prior"]
    assert set(group.data_vars) == {"sigma", "lam", "spread"}
    np.testing.assert_allclose(
        np.ravel(group["spread"]), stats.halfnorm.logpdf(flat(fit, "spread")), rtol=1e-7
    )
    np.testing.assert_allclose(np.ravel(group["lam"]), stats.gamma.logpdf(flat(fit, "lam"), 40, scale=0.1))
    assert az.psense_summary(fit.idata, var_names=["lam"]).loc["lam", "prior"] > 0.05


def test_power_scaling_flags_a_hyperprior_that_fights_the_data():
    def sensitivity(lam):
        fit = br.fit(FORMULA, TABLE, prior=br.ParkCasella(lam), seed=1)
        return az.psense_summary(fit.add_log_prior(), var_names=["beta"])["prior"].max()

    assert sensitivity(br.Gamma(1, 0.01)) < 0.05 < sensitivity(br.Gamma(10, 0.1))


def test_a_fixed_prior_has_nothing_to_scale():
    fit = br.fit(FORMULA, TABLE, prior=br.Laplace(1.0), sigma=1.0, **QUICK)
    with pytest.raises(br.BayesregError, match="no hyperprior to scale"):
        fit.add_log_prior()


@pytest.mark.slow
@pytest.mark.parametrize("likelihood", [True, pytest.param(False, marks=pytest.mark.exhaustive)])
def test_pymc_s_prior_predictive_is_explained_and_the_advice_works(likelihood):
    model = br.build_model(FORMULA, TABLE) if likelihood else written(normal, FORMULA, TABLE)
    with pytest.raises(br.BayesregError, match="Nothing can be drawn"):
        pm.sample_prior_predictive(2, model=model)
    held = pm.do(model, {"intercept_centered": 0.0, "sigma": 1.0})
    assert np.isfinite(pm.sample_prior_predictive(2, model=held)["prior_predictive"]["y"]).all()


@pytest.mark.slow
def test_prior_predictions_use_the_user_s_priors_and_likelihood(sampled):
    fit = br.from_idata(*sampled, check=False)
    assert "sigma is held at" in fit.to_arviz()["prior"].attrs["note"]
    idata = fit.add_prior_predictive(sigma=2.0, draws=2000)
    prior = idata["prior"].to_dataset()
    assert stats.kstest(np.ravel(prior["spread"]), "halfnorm").pvalue > 0.001
    assert stats.kstest(np.ravel(prior["beta_scaled"] * prior["lam"] / 2.0), "laplace").pvalue > 0.001
    assert idata["prior_predictive"]["seen"].min() == 0


def drawn(figure):
    (axes,) = figure.axes
    lines = [each for each in axes.collections if str(each.get_gid()).startswith("intervals")]
    names = [label.get_text() for label in axes.get_yticklabels()]
    ends = [pd.DataFrame(np.array(each.get_segments())[..., 0], names) for each in lines]
    return [text.get_text() for text in figure.legends[0].get_texts()], ends


def test_sensitivity_draws_the_intervals_of_each_refit(gaussian_twins):
    legend, ends = drawn(br.plots.sensitivity(gaussian_twins[0], hyperpriors=[0.5, 1e4]))
    assert legend[0] == "lam = 10000: 0 clear of 0"
    assert "(this fit)" in legend[1]
    weak = br.fit(FORMULA, TABLE, prior=br.ParkCasella(0.5), **QUICK).compare()
    expected = weak[["lower", "upper"]].mul(TABLE[weak.index].std(ddof=0), axis=0)
    np.testing.assert_allclose(ends[2].loc[weak.index], expected, atol=1e-9)
    assert legend[2] == f"lam = 0.5: {np.sum(weak['lower'] * weak['upper'] > 0)} clear of 0"


def test_sensitivity_takes_fits_of_the_user_s_own(gaussian_twins):
    legend, ends = drawn(br.plots.sensitivity(dict(zip(["ours", "yours"], gaussian_twins, strict=True))))
    assert [each.partition(":")[0] for each in legend] == ["ours", "yours"]
    pd.testing.assert_frame_equal(*ends)


@pytest.mark.parametrize("given", [[], ["cv"], 3.0, [1.0] * 8])
def test_bad_hyperpriors_are_refused(gaussian_twins, given):
    with pytest.raises(br.BayesregError, match="a list of 1 to 7"):
        br.plots.sensitivity(gaussian_twins[0], hyperpriors=given)
