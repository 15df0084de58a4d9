"""Under Student-t noise, a level with one row is either an effect or an outlier. Chains must weigh both."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesreg as br
from studies.reference import Problem
from tests.correctness import geweke
from tests.correctness.verdict import SEED, batch_means, require_zero_mean

KERNELS = ["block", "coordinate", "collapsed"]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("coding", [(0, 1), (1, 0)], ids=["rare", "common"])
@pytest.mark.slow
def test_each_reading_gets_its_share(kernel, coding):
    """The two are 60 σ apart. Draws given the latent weights alone pass between them too seldom."""
    y = np.random.default_rng(0).standard_t(4, 12)
    y[3] = 60
    x = np.where(np.arange(12) == 3, coding[1], coding[0])
    intercept, effect = np.linspace(-3, 3, 121)[:, None], np.linspace(-40, 110, 3001)
    mass = stats.t.pdf(np.delete(y, 3) - intercept, 4).prod(axis=1, keepdims=True)
    mass = mass * stats.t.pdf(60 - intercept - effect, 4) * stats.laplace.pdf(effect, scale=3.8)
    share = mass[:, effect > 30].sum() / mass.sum()
    assert 0.2 < share < 0.8

    model = {"prior": br.Laplace(3.8), "sigma": 1.0, "family": br.StudentT(4), "standardize": None}
    fit = br.fit(x[:, None], y, **model, kernel=kernel, thin=1, draws=4000, seed=SEED, check=False)
    drawn = fit.idata.posterior["beta"].to_numpy()[..., 0] * (coding[1] - coding[0])
    require_zero_mean({"the share": batch_means(drawn > 30) - share}, slack=1e-3, largest_error=0.015)


@pytest.mark.slow
def test_each_reading_gets_its_share_in_a_group():
    """Orthonormal columns are not rare, so here the search for modes must find both readings."""
    y, level = np.random.default_rng(0).standard_t(4, 40), np.arange(40) % 2
    y[3], level[3] = 60, 2
    means = np.meshgrid(*[np.linspace(-3, 3, 61)] * 2, np.linspace(-40, 110, 751), indexing="ij", sparse=True)
    shares = np.bincount(level) / 40
    center = sum(share * mean for share, mean in zip(shares, means, strict=True))
    sd = np.sqrt(sum(share * (mean - center) ** 2 for share, mean in zip(shares, means, strict=True)))
    rows = [stats.t.logpdf(y[level == k] - mean[..., None], 4).sum(axis=-1) for k, mean in enumerate(means)]
    mass = np.exp(sum(rows) - 1.2 * np.sqrt(2) * sd)
    share = np.sum(mass * (means[2] > 30)) / mass.sum()
    assert 0.2 < share < 0.8

    table = pd.DataFrame({"level": np.array(list("abc"))[level], "y": y})
    fit = br.fit(table, "y", prior=br.GroupLasso(1.2), sigma=1.0, family=br.StudentT(4), seed=SEED)
    drawn = fit.idata.posterior["beta"].to_numpy()[..., 2]
    require_zero_mean({"the share": batch_means(drawn > 30) - share}, slack=2e-3, largest_error=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "prior", "intercept"),
    [
        ("coordinate", br.ElasticNet(br.Gamma(3, 2.5), 0.6), True),
        ("block", br.Horseshoe(br.HalfNormal(1.3)), False),
    ],
    ids=["coordinate", "block"],
)
def test_reflections_keep_the_joint_distribution(kernel, prior, intercept):
    rng, X = np.random.default_rng(SEED), np.zeros((12, 5))
    X[[0, 0, 1, 2, 3, 4], [0, 1, 1, 1, 2, 3]] = [1, 1, -2, 0.5, 1, 3]
    X[:, 2], X[:, 4] = 1 - X[:, 2], X[:, 0] + 2 * X[:, 3]  # a common level, and a total of others
    sigma, weights = br.InverseGammaOnSquare(2, 1.5), rng.uniform(0.3, 3, 12)
    problem = Problem(X, prior, sigma, br.StudentT(3), intercept, weights)
    geweke.check(problem, geweke.package_step(problem, kernel, rng), rng)
