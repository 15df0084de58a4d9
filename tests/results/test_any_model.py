"""Results, plots and the report serve priors, families and blocks that they have never heard of.

The draws are made up, since what is tested is how they are read.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import optimize, special, stats

import bayesreg as br
from bayesreg._numba.compiled import compiled
from bayesreg.families.base import Family
from bayesreg.families.links import Log
from bayesreg.families.responses import Response
from bayesreg.model import Regression
from bayesreg.model.block import BlockPrior
from bayesreg.model_options import ModelOptions
from bayesreg.sampling.datatree import build_tree, derived_variables
from tests.extensions.probit import Probit

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 4)) * [1, 10, 0.1, 1] + [0, 50, 0, -3]
SLOPES = np.array([0.8, -0.5, 0.0, 0.1])  # per sd
LINEAR = stats.zscore(X) @ SLOPES
Y = LINEAR + 0.5 * RNG.normal(size=40)
WEIGHTS = RNG.uniform(0.5, 2, 40)


@compiled
def log_normal_rows(y, linear, weights, theta, out):
    total = 0.0
    for i in range(len(y)):
        residual, precision = math.log(y[i]) - linear[i], weights[i] / theta[0] ** 2
        out[0, i] = -0.5 * precision * residual**2 - math.log(theta[0])
        out[1, i], out[2, i] = precision * residual, precision
        total += out[0, i]
    return total


@dataclass(frozen=True)
class LogNormal(Family):
    """Skewed, and with a mean that is not the linear predictor, which is here that of log y."""

    label = "log-normal"
    purpose = "with log-normal noise"
    link = Log()
    response = Response()
    has_sigma = True
    is_log_concave = True
    unit_noise_variance = 1.0
    tail_index = math.inf
    rows = staticmethod(log_normal_rows)
    observe = None

    def log_density(self, y, linear, sigma, weights):
        return stats.lognorm.logpdf(y, sigma / np.sqrt(weights), scale=np.exp(linear))

    def cdf(self, y, linear, sigma, weights):
        return stats.lognorm.cdf(y, sigma / np.sqrt(weights), scale=np.exp(linear))

    def quantile(self, prob, linear, sigma, weights):
        return stats.lognorm.ppf(prob, sigma / np.sqrt(weights), scale=np.exp(linear))

    def draw(self, rng, linear, sigma, weights):
        return rng.lognormal(linear, sigma / np.sqrt(weights))


@dataclass(frozen=True, init=False)
class Renamed(br.Laplace):
    """Its strength has a name that no prior of the package uses. `replace` passes the inherited one too."""

    width: object = None

    strength_name = "width"

    def __init__(self, width=None, scale=None):
        object.__setattr__(self, "width", width)


def made_up(regression, sampling):
    rng, shape = np.random.default_rng(1), (2, 200)
    free = {name: 0.5 * rng.lognormal(0, 0.1, shape) for name in regression.learned}
    free["beta_scaled"] = SLOPES + 0.1 * rng.normal(size=(*shape, 4))
    free["intercept_centered"] = 0.1 * rng.normal(size=shape)
    idata = build_tree(regression, free | derived_variables(regression, free))
    return br.Fit(regression, idata, replace(sampling, chains=2, draws=200))


def linear_draws(fit, flat):
    return flat(fit, "intercept") + X @ flat(fit, "beta").T


@pytest.fixture(scope="module")
def skewed(fit):
    options = ModelOptions(prior=Renamed(), family=LogNormal(), weights=WEIGHTS)
    return made_up(options.regression(X, np.exp(Y)), fit.sampling)


@pytest.fixture(scope="module")
def probit(fit):
    return made_up(ModelOptions(family=Probit()).regression(X, Y > 0), fit.sampling)


@pytest.fixture(scope="module")
def blocks(fit):
    priors = [
        BlockPrior(br.ElasticNet(br.Gamma(2, 2), br.Gamma(2, 2)), "main", (0, 1)),
        BlockPrior(br.Normal(br.HalfNormal(3.0)), "site", (2, 3)),
    ]
    design = ModelOptions().regression(X, Y).design
    return made_up(Regression.of(design, priors, br.HalfNormal(1.0), br.Gaussian()), fit.sampling)


def test_skewed_noise_gets_both_of_its_own_tails(skewed, flat):
    found, sd = skewed.predict(prob=0.9), flat(skewed, "sigma") / np.sqrt(WEIGHTS[:, None])
    for end, prob in (("lower", 0.05), ("upper", 0.95)):
        below = special.ndtr((np.log(found[[end]].to_numpy()) - linear_draws(skewed, flat)) / sd)
        np.testing.assert_allclose(below.mean(axis=1), prob, rtol=1e-8)


def test_r2_is_on_the_scale_of_the_response(skewed, flat):
    fitted = np.exp(linear_draws(skewed, flat))
    explained, noise = (
        np.diag(np.cov(each.T, aweights=WEIGHTS)) for each in (fitted, np.exp(Y)[:, None] - fitted)
    )
    assert skewed.r2()["mean"] == pytest.approx(np.mean(explained / (explained + noise)), rel=1e-10)


def test_projection_uses_the_family_s_own_link(probit, flat):
    target = special.ndtr(linear_draws(probit, flat)).mean(axis=1)
    columns = np.c_[np.ones(40), X[:, 0]]

    def divergence(coefficients):
        fitted = special.ndtr(columns @ coefficients)
        return np.sum(special.rel_entr(target, fitted) + special.rel_entr(1 - target, 1 - fitted))

    expected = optimize.minimize(divergence, np.zeros(2), method="BFGS", jac="3-point", tol=1e-9)
    found = probit.select(size=1)
    assert found.names == ["x0"]
    np.testing.assert_allclose([found.intercept, found.coef["x0"]], expected.x, atol=1e-6)
    assert found.path.loc[1, "divergence"] == pytest.approx(expected.fun, abs=1e-9)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Pareto k")
@pytest.mark.parametrize(
    ("model", "said", "unsaid"),
    [
        ("skewed", ["width (prior)", "code for this likelihood"], ["several peaks", "½·RSS"]),
        ("probit", ["code for this likelihood", "linear predictor of"], ["log odds", "LogisticRegression("]),
        (
            "blocks",
            ["main_ridge (prior)", "site_scale (prior)", "elastic net and ridge"],
            ["There is no MAP"],
        ),
    ],
)
def test_the_report_claims_only_what_is_true_of_the_model(request, tmp_path, model, said, unsaid):
    page = request.getfixturevalue(model).report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert [text for text in said if text not in page] == []
    assert [text for text in unsaid if text in page] == []
    for title in ("Posteriors and the prior", "Predictive check", "Chains"):
        assert title in page


@pytest.mark.filterwarnings("ignore:Pareto k")
def test_several_blocks_are_summarised_predicted_and_scored(blocks, flat):
    assert list(blocks.summary().index[4:]) == ["intercept", "sigma", "main_lam", "main_ridge", "site_scale"]
    assert "for main and Normal(" in repr(blocks)
    linear = linear_draws(blocks, flat)
    np.testing.assert_allclose(blocks.predict()["mean"], linear.mean(axis=1), atol=1e-12)
    pointwise = stats.norm.logpdf(Y[:, None], linear, flat(blocks, "sigma"))
    score = blocks.loo()
    assert score.elpd + score.p == pytest.approx(special.logsumexp(pointwise, axis=1, b=1 / 400).sum())


def test_each_block_is_drawn_from_its_own_prior(blocks):
    prior = blocks.add_prior_predictive(draws=4000)["prior"]
    unit = prior["beta_scaled"].to_numpy()[0, :, 2:] / prior["site_scale"].to_numpy().T
    assert stats.kstest(unit.ravel(), "norm").pvalue > 0.001
    assert {"main_lam", "main_ridge"} <= set(prior.data_vars)


def test_each_marginal_shows_the_prior_of_its_own_block(blocks, flat):
    (axes,) = br.plots.marginals(blocks, coefs="x3").axes
    (line,) = (line for line in axes.lines if line.get_gid() == "prior")
    sd = np.median(flat(blocks, "site_scale")) / X[:, 3].std()
    np.testing.assert_allclose(line.get_ydata(), stats.norm.pdf(line.get_xdata(), scale=sd))


def test_what_needs_one_strength_refuses_several(blocks):
    for plot in (br.plots.strength, br.plots.sensitivity):
        with pytest.raises(br.BayesregError, match="one prior"):
            plot(blocks)
