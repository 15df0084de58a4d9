"""Each hyperprior has three faces: in PyMC, in the kernels and as draws. All are held to SciPy."""

import numpy as np
import pymc as pm
import pytest
from pytensor.compile import Mode
from scipy import stats

import bayesreg as br
from bayesreg.model_options import ModelOptions
from bayesreg.priors.log_density import evaluate
from studies import reference
from tests.correctness.grid import HYPERPRIORS
from tests.correctness.verdict import LEVEL, SEED

POINTS = np.array([0.02, 0.3, 1.0, 2.7, 9.0])
INTERPRETED = Mode("py", None)


def require_faces_agree(given, expected):
    with pm.Model() as model:
        variable = given._variable("x")
    assert model.value_vars[0].name == "x_log__"
    log_density = model.compile_logp(jacobian=False, mode=INTERPRETED)
    found = [log_density({"x_log__": np.log(x)}) for x in POINTS]
    np.testing.assert_allclose(found, expected.log_density(POINTS), rtol=1e-10)

    # The kernels have the density of the logarithm, up to a constant.
    exact, density, logs = expected.log_density(POINTS) + np.log(POINTS), given._log_density(), np.log(POINTS)
    for found in (density.value(logs), [evaluate(density, x) for x in logs]):
        np.testing.assert_allclose(np.diff(found), np.diff(exact), rtol=1e-9)
    slopes = (density.value(logs + 1e-6) - density.value(logs - 1e-6)) / 2e-6
    np.testing.assert_allclose([density.derivative(x) for x in logs], slopes, rtol=1e-6, atol=1e-7)

    ours = given._draw(np.random.default_rng(SEED), 100_000)
    for draws in (ours, pm.draw(variable, 2000, random_seed=SEED, mode=INTERPRETED)):
        assert stats.kstest(draws, expected.cdf).pvalue > LEVEL


@pytest.mark.parametrize("given", HYPERPRIORS, ids=str)
def test_proper_hyperpriors(given):
    require_faces_agree(given, reference.hyperprior(given))


def test_jeffreys_is_flat_in_the_logarithm():
    with pm.Model() as model:
        br.Jeffreys()._variable("x")
    log_density, density = model.compile_logp(mode=INTERPRETED), br.Jeffreys()._log_density()
    for x in np.log(POINTS):
        assert log_density({"x_log__": x}) == pytest.approx(0, abs=1e-12)
        assert evaluate(density, x) == density.value(x) == 0


R2_PRIORS = [
    br.ParkCasella(br.R2(2, 3)),
    br.ConjugateNormal(br.R2(0.7, 4)),
    br.ElasticNet(br.R2(3, 1.5), 0.6),
]


def described(prior, family, standardize):
    rng = np.random.default_rng(0)
    X, factors = reference.correlated_columns(rng, 12, 4), np.array([0.5, 1.0, 0.0, 3.0])
    options = ModelOptions(prior=prior, family=family, standardize=standardize, penalty_factor=factors)
    regression = options.regression(X, np.arange(12) % 2)
    return regression, reference.Problem(X, prior, None, family, penalty_factor=factors)


@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli()], ids=["gaussian", "bernoulli"])
@pytest.mark.parametrize("prior", R2_PRIORS, ids=str)
def test_the_density_that_r2_induces(prior, family):
    regression, problem = described(prior, family, "sd")
    require_faces_agree(regression.only_block.strength, problem.scalars[1])


@pytest.mark.parametrize("standardize", ["sd", "l2", None])
@pytest.mark.parametrize("prior", R2_PRIORS, ids=str)
def test_r2_is_the_share_of_variance_whatever_the_scaling(prior, standardize):
    regression, problem = described(prior, br.Gaussian(), standardize)
    rng = np.random.default_rng(SEED)
    sd = {"sd": 1.0, "l2": 12**-0.5, None: problem.scale[problem.all_factors > 0]}[standardize]
    u, _ = reference.draw_unit(prior, rng, problem.factors, np.full((200_000, 1), 0.6))
    odds = reference.spread(prior, 1.0, regression.only_block.strength._draw(rng, 5000)) ** 2 * np.sum(
        sd**2 * u.var(axis=0)
    )
    assert stats.kstest(odds / (1 + odds), stats.beta(prior.lam.a, prior.lam.b).cdf).pvalue > LEVEL
