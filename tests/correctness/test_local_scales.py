"""The sparse kernel, where its flips and swaps do most of the work: wide data with near copies."""

import numpy as np
import pytest

import bayesreg as br
from benchmarks import workloads
from studies.reference import Problem, draw_unit, hyperprior
from tests.correctness import geweke
from tests.correctness.grid import FAMILIES
from tests.correctness.verdict import BATCHES, SEED, batch_means, require_zero_mean

RUN = {"seed": SEED, "check": False, "progress": False}
PRIORS = [br.Horseshoe(br.HalfNormal(0.1), slab=slab) for slab in (None, 1.5)]


def near_copies(rng, n, p):
    """In sets of three."""
    return np.repeat(rng.standard_normal((n, p // 3)), 3, axis=1) + 0.25 * rng.standard_normal((n, p))


@pytest.mark.slow
@pytest.mark.parametrize("prior", [*PRIORS, br.AdaptiveLasso(br.Gamma(3, 0.3))], ids=str)
@pytest.mark.parametrize("family", FAMILIES)
def test_sweeps_keep_the_joint_distribution(family, prior):
    rng, binary = np.random.default_rng(SEED), family == "bernoulli"
    X, factors = near_copies(rng, 6, 36), rng.uniform(0.5, 2, 36)
    sigma = None if binary else br.Gamma(3, 2.5)
    problem = Problem(X, prior, sigma, FAMILIES[family], intercept=not binary, penalty_factor=factors)
    geweke.check(problem, geweke.package_step(problem, "sparse", rng), rng)


def summaries(scale, local):
    """How far each of the first two sets of columns is from being shrunk away, and all of them."""
    freedom = 1 - 1 / (1 + (scale[..., None] * local) ** 2)
    return {"each": freedom[..., :6], "all": np.tanh(freedom.sum(axis=-1) / 3), "scale": np.tanh(10 * scale)}


def weighted_prior_draws(problem, y, rng, count=5000):
    """One estimate of each summary's mean. Under Jeffreys' prior, b and σ integrate out in closed form."""
    scale = hyperprior(problem.prior.scale).draw(rng, count)
    local = np.abs(rng.standard_cauchy((count, len(problem.factors)))) / problem.factors
    variances = 1 / ((scale[:, None] * local) ** -2 + (problem.prior.slab or np.inf) ** -2)
    covariance = np.eye(len(y)) + (problem.Z * variances[:, None]) @ problem.Z.T
    centered = y - y.mean()
    misfit = np.linalg.solve(covariance, centered) @ centered
    weights = np.linalg.det(covariance) ** -0.5 * misfit ** (-(len(y) - 1) / 2)
    return weights.sum(), {name: weights @ each for name, each in summaries(scale, local).items()}


@pytest.mark.slow
@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_near_copies_share_an_effect_as_importance_sampling_says(prior):
    rng = np.random.default_rng(0)
    X, factors = near_copies(rng, 8, 24), rng.uniform(0.5, 2, 24)
    y = 3 * X[:, 0] + rng.standard_normal(8)
    problem = Problem(X, prior, br.Jeffreys(), br.Gaussian(), penalty_factor=factors)
    masses, sums = zip(*(weighted_prior_draws(problem, y, rng) for _ in range(BATCHES)), strict=True)

    fit = br.fit(X, y, **problem.options, kernel="sparse", chains=2, draws=20_000, **RUN)
    differences = {}
    for name, values in summaries(*(fit.idata.posterior[x].values for x in ("scale", "local_scale"))).items():
        totals = np.array([each[name] for each in sums])
        mean = totals.sum(axis=0) / sum(masses)
        errors = (totals - np.multiply.outer(masses, mean)) / np.mean(masses)  # of a ratio, to first order
        differences[name] = batch_means(values) - mean - errors
    require_zero_mean(differences, largest_error=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["sparse", "collapsed"])
def test_the_shape_of_an_adaptive_lasso_is_as_importance_sampling_says(kernel):
    rng = np.random.default_rng(0)
    X, factors = near_copies(rng, 8, 24), rng.uniform(0.5, 2, 24)
    y = 3 * X[:, 0] + rng.standard_normal(8)
    problem = Problem(
        X, br.AdaptiveLasso(br.Gamma(4, 1)), br.Jeffreys(), br.Gaussian(), penalty_factor=factors
    )

    def batch(count=5000):
        lam, shape = (each.draw(rng, count) for each in problem.scalars[1:])
        _, precision = draw_unit(problem.prior, rng, factors, shape[:, None])
        covariance = np.eye(len(y)) + (problem.Z / (lam[:, None] ** 2 * precision)[:, None]) @ problem.Z.T
        misfit = np.linalg.solve(covariance, y - y.mean()) @ (y - y.mean())
        weights = np.linalg.det(covariance) ** -0.5 * misfit ** (-(len(y) - 1) / 2)
        return weights @ np.column_stack([np.ones(count), 1 / shape, np.tanh(lam / 4)])

    totals = np.array([batch() for _ in range(BATCHES)])
    mean = totals[:, 1:].sum(axis=0) / totals[:, 0].sum()
    errors = (totals[:, 1:] - totals[:, :1] * mean) / totals[:, 0].mean()
    drawn = br.fit(X, y, **problem.options, kernel=kernel, chains=2, draws=20_000, **RUN).idata.posterior
    values = np.dstack([1 / drawn["shape"].values, np.tanh(drawn["lam"].values / 4)])
    require_zero_mean({"1/shape and lam": batch_means(values) - mean - errors}, largest_error=0.01)


def test_an_effect_passes_between_near_copies_in_a_few_sweeps():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, 600))
    X[:, 1] = X[:, 0]
    y = 10 * X[:, 0] + rng.standard_normal(30)

    def passages(kernel):
        fit = br.fit(X, y, prior=br.Horseshoe(), kernel=kernel, chains=1, draws=500, thin=1, **RUN)
        beta = fit.idata.posterior["beta"].values[0]
        return np.count_nonzero(np.diff(beta[:, 0] > beta[:, 1]))

    assert passages("sparse") > 100 > 25 > passages("collapsed")


def test_other_priors_are_refused():
    X = np.random.default_rng(0).standard_normal((10, 20))
    with pytest.raises(br.BayesregError, match="needs a single horseshoe or a single adaptive lasso"):
        br.fit(X, X[:, 0] + X[:, 1], kernel="sparse", **RUN)


@pytest.mark.slow
def test_default_settings_converge_on_riboflavin(data_folder):
    fit = br.fit(*workloads.load("riboflavin")[:2], prior=br.Horseshoe(), **RUN)
    assert fit.sampling.kernel == "sparse"
    assert fit.diagnostics().converged
