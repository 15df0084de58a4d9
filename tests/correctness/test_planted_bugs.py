"""The checks can fail: each catches two slips that are easy to make and leave the draws looking sound."""

from contextlib import nullcontext

import numpy as np
import pytest

import bayesreg as br
from bayesreg.design.design import Design
from studies.reference import Problem, Sample, correlated_columns
from tests.correctness import geweke, quadrature
from tests.correctness.test_quadrature import X, Y
from tests.correctness.verdict import BATCHES, SEED, Disagreement, batch_means, require_zero_mean

PRIOR, NOISE = br.ParkCasella(0.8), br.InverseGammaOnSquare(2, 1.5)
SMALL = Problem(X, PRIOR, NOISE, br.Gaussian())
WIDE = Problem(correlated_columns(np.random.default_rng(0), 6, 10), PRIOR, NOISE, br.Gaussian())


@pytest.fixture(scope="module")
def exact():
    return quadrature.expectations(SMALL, quadrature.Likelihood(SMALL, Y))


@pytest.fixture
def n_for_n_minus_1(monkeypatch):
    monkeypatch.setattr(Design, "dof", property(lambda design: design.n))


@pytest.mark.usefixtures("n_for_n_minus_1")
@pytest.mark.parametrize("kernel", ["block", "coordinate", "collapsed"])
def test_quadrature_catches_n_for_n_minus_1(kernel, exact):
    fit = br.fit(X, Y, **SMALL.options, kernel=kernel, chains=2, draws=16_000, seed=SEED, check=False)
    with pytest.raises(Disagreement, match="sigma"):
        quadrature.check(SMALL, fit.idata.posterior, exact)


@pytest.mark.slow
@pytest.mark.usefixtures("n_for_n_minus_1")
def test_the_joint_distribution_catches_n_for_n_minus_1():
    rng = np.random.default_rng(SEED)
    with pytest.raises(Disagreement):
        geweke.check(WIDE, geweke.package_step(WIDE, "block", rng), rng, replicates=1500)


def textbook_sampler(problem, y, sigma, precision, rng, sweeps, *, stale):
    """The two-block sampler, for many chains at once. With `stale`, b is drawn before σ and not after it."""
    Z, lam, y = problem.Z, problem.prior.lam, y - y.mean(axis=-1, keepdims=True)
    n, p = Z.shape
    draws = []
    for _ in range(sweeps):
        covariance = np.linalg.inv(Z.T @ Z + lam**2 * precision[..., None] * np.eye(p))
        mean = np.matvec(covariance, y @ Z)
        misfit = np.vecdot(y, y) - np.vecdot(mean, y @ Z)
        old, sigma = (
            sigma,
            np.sqrt((NOISE.scale + misfit / 2) / rng.gamma(NOISE.shape + (n - 1) / 2, size=len(sigma))),
        )
        noise = np.matvec(np.linalg.cholesky(covariance), rng.standard_normal(mean.shape))
        b = mean + (old if stale else sigma)[:, None] * noise
        precision = rng.wald(sigma[:, None] / (lam * np.abs(b)), 1.0)
        draws.append(
            Sample(sigma, lam + 0 * sigma, 1 + 0 * sigma, b, b[:, :0], precision, b[:, :0], b[:, :0])
        )
    return Sample(*(np.stack(part, axis=1) for part in zip(*draws, strict=True)))


def outcome(stale):
    return pytest.raises(Disagreement) if stale else nullcontext()


@pytest.mark.parametrize("stale", [False, True])
def test_quadrature_catches_b_drawn_at_the_old_sigma(stale, exact):
    rng = np.random.default_rng(SEED)
    draws = textbook_sampler(SMALL, Y, np.ones(4000), np.ones((4000, 2)), rng, 120, stale=stale)
    with outcome(stale):
        quadrature.check(SMALL, {"beta_scaled": draws.b[:, 20:], "sigma": draws.sigma[:, 20:]}, exact)


@pytest.mark.parametrize("stale", [False, True])
def test_the_joint_distribution_catches_b_drawn_at_the_old_sigma(stale):
    rng = np.random.default_rng(SEED)
    starts, y = WIDE.draw(rng, 3000)
    ends = textbook_sampler(WIDE, y, starts.sigma, starts.precision, rng, geweke.DRAWS, stale=stale)
    with outcome(stale):
        geweke.compare(WIDE, starts, ends, y, rng)


def test_a_chain_that_hardly_moves_does_not_pass():
    drift = np.linspace(-1, 1, 2 * BATCHES).reshape(2, -1)
    with pytest.raises(AssertionError, match="standard error of"):
        require_zero_mean({"a drifting chain": batch_means(drift)})
