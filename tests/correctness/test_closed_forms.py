"""Normal priors, at sizes that reach the kernels' routes for large matrices."""

import numpy as np
import pytest
from scipy import linalg, stats

import bayesreg as br
from studies import reference
from studies.reference import Problem, correlated_columns
from tests.correctness.verdict import SEED, batch_means, require_zero_mean

KERNELS = ["spectral", "block", "coordinate", "collapsed", "transport"]


def problem_of(n, p, prior, sigma):
    rng = np.random.default_rng(0)
    X, factors = correlated_columns(rng, n, p), rng.uniform(0.5, 2, p)
    factors[[1, 3]] = 0
    problem = Problem(X, prior, sigma, br.Gaussian(), True, rng.uniform(0.3, 3, n), factors)
    return problem, 5 + X[:, :5].sum(axis=1) / 3 + rng.standard_normal(n)


def sample(problem, y, kernel):
    options = {"chains": 2, "draws": 4000, "seed": SEED, "check": False}
    return br.fit(problem.X, y, **problem.options, kernel=kernel, **options)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("n", "p", "prior"),
    [(60, 7, br.Normal(0.4)), (40, 27, br.ConjugateNormal(3.0)), (12, 37, br.Normal(0.2))],
)
def test_mean_and_covariance_with_everything_fixed(n, p, prior, kernel):
    problem, y = problem_of(n, p, prior, 1.3)
    require_closed_form(problem, y, sample(problem, y, kernel))


@pytest.mark.parametrize("kernel", ["spectral", "collapsed", "transport"])
def test_mean_and_covariance_of_hundreds_of_columns(kernel):
    problem, y = problem_of(10, 600, br.Normal(0.1), 1.3)
    require_closed_form(problem, y, sample(problem, y, kernel))


def require_closed_form(problem, y, fit):
    """In the data's units, with the intercept and the unpenalised columns."""
    columns = np.column_stack([np.ones(len(y)), problem.X])
    spread = reference.spread(problem.prior, problem.sigma, getattr(problem.prior, problem.strength_name))
    weighted = columns.T * problem.weights / problem.sigma**2
    precision = weighted @ columns + np.diag(
        np.append(0, problem.all_factors * (problem.scale / spread) ** 2)
    )
    mean = np.linalg.solve(precision, weighted @ y)
    mode = fit.map()
    np.testing.assert_allclose(np.append(mode.intercept, mode.coef), mean, atol=1e-9)

    posterior = fit.idata.posterior
    draws = np.concatenate([posterior["intercept"].values[..., None], posterior["beta"].values], axis=-1)
    white = (draws - mean) @ np.linalg.cholesky(precision)
    first, second = np.triu_indices(min(len(mean), 8), 1)
    require_zero_mean(
        {
            "the mean": batch_means(white),
            "the variance": batch_means(white**2 - 1),
            "the total variance": batch_means(np.mean(white**2 - 1, axis=-1)),
            "the covariance": batch_means(white[..., first] * white[..., second]),
        }
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n", "p"), [(40, 27), (14, 30)])
@pytest.mark.parametrize(
    ("prior", "sigma"),
    [(br.Normal(br.HalfCauchy(0.3)), br.HalfNormal(2)), (br.ConjugateNormal(br.R2(2, 3)), br.Jeffreys())],
    ids=["normal", "conjugate-normal"],
)
def test_sigma_and_the_strength_follow_the_marginal_likelihood(prior, sigma, n, p, kernel):
    problem, y = problem_of(n, p, prior, sigma)
    root = np.sqrt(problem.weights)
    contrasts = linalg.null_space(problem.F.T * root).T * root
    Z = contrasts @ problem.Z
    variances, directions = np.linalg.eigh(Z / problem.factors @ Z.T)

    logs = np.meshgrid(np.arange(-12, 3, 0.06), np.arange(-12, 12, 0.15))
    noise, strength = np.exp(logs)
    sd = np.sqrt(
        noise[..., None] ** 2 + reference.spread(prior, noise, strength)[..., None] ** 2 * variances.clip(0)
    )
    height = stats.norm.logpdf(directions.T @ contrasts @ y, 0, sd).sum(axis=-1)
    for scalar, log in zip(problem.scalars, logs, strict=False):
        height += 0 if isinstance(scalar, br.Jeffreys) else scalar.log_density(np.exp(log)) + log
    mass = np.exp(height - height.max())

    posterior, differences = sample(problem, y, kernel).idata.posterior, {}
    for name, log in zip(("sigma", problem.strength_name), logs, strict=True):
        middle = np.average(log, weights=mass)
        found, exact = np.tanh(np.log(posterior[name].values) - middle), np.tanh(log - middle)
        for power in (1, 2):
            differences[f"{name}^{power}"] = batch_means(found**power) - np.average(
                exact**power, weights=mass
            )
    require_zero_mean(differences)
