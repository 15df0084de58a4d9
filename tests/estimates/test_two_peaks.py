"""Empirical Bayes when the marginal likelihood has two peaks."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import bayesreg as br
from bayesreg.estimates.tuning.empirical_bayes import _maximum, likeliest_strength
from bayesreg.estimates.tuning.likelihood_curve import LikelihoodCurve
from bayesreg.sampling import Settings

SETTINGS = Settings(seed=1, cores=1, progress=False)


def close_pair(noise):
    """y follows the small difference between two columns, which only a very weak prior can fit."""
    rng = np.random.default_rng(0)
    X, difference = rng.standard_normal((100, 20)), rng.standard_normal(100)
    X[:, 1] = X[:, 0] + 0.01 * difference
    return X, difference + noise * rng.standard_normal(100)


def weak_peak(X, y):
    """λ there, and its log likelihood less λ = ∞'s, by averaging the prior over a flat one's posterior."""
    rng, Z, y = np.random.default_rng(1), stats.zscore(X), y - y.mean()
    (n, p), (b, (rss,), *_) = Z.shape, np.linalg.lstsq(Z, y)
    sigma = np.sqrt(rss / rng.chisquare(n - 1 - p, 50_000))
    spread = rng.multivariate_normal(np.zeros(p), np.linalg.inv(Z.T @ Z), len(sigma))
    norm = np.abs(b / sigma[:, None] + spread).sum(axis=1)

    def evidence(dof, squares):
        return special.gammaln(dof / 2) - dof / 2 * np.log(np.pi * squares)

    flat = evidence(n - 1 - p, rss) - np.linalg.slogdet(Z.T @ Z)[1] / 2 - evidence(n - 1, y @ y)

    def height(lam):
        return flat + special.logsumexp(p * np.log(lam / (2 * sigma)) - lam * norm) - np.log(len(sigma))

    lam = optimize.minimize_scalar(lambda lam: -height(lam), bounds=(0.005, 0.3)).x
    return lam, height(lam)


@pytest.mark.slow
@pytest.mark.parametrize("noise", [pytest.param(0.3, marks=pytest.mark.exhaustive), 0.33])
def test_the_weak_peak_is_found_when_it_is_the_higher(describe, noise):
    """At 0.33, a hyperprior centred on the default's would make it much the rarer."""
    X, y = close_pair(noise)
    expected, lead = weak_peak(X, y)
    assert lead > 1.5
    # Five standard errors, for a log strength of posterior sd 0.24 and 1,000 effective draws.
    found = likeliest_strength(describe(X, y, br.ParkCasella("eb")), SETTINGS)
    assert found == pytest.approx(expected, rel=5 * 2.4 * 0.24 / np.sqrt(1000))


@pytest.mark.slow
def test_the_weak_peak_is_passed_over_when_it_is_the_lower(describe):
    X, y = close_pair(0.35)
    assert weak_peak(X, y)[1] < -2
    with pytest.raises(br.BayesregError, match="goes to infinity"):
        likeliest_strength(describe(X, y, br.ParkCasella("eb")), SETTINGS)


def curve_of(lead):
    """Exact draws, for a likelihood with peaks at 0 and −4. The second is higher by `lead`, and the rarer."""
    x = np.linspace(-7, 3, 100_001)
    log_likelihood = np.logaddexp(-0.5 * (x / 0.4) ** 2, lead - 0.5 * ((x + 4) / 0.2) ** 2)
    chances = special.softmax(log_likelihood + stats.hypsecant.logpdf(x))
    assert chances[x < -2].sum() < 0.06
    return LikelihoodCurve(np.random.default_rng(0).choice(x, 100_000, p=chances))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("lead", "expected"), [(1, -4), (-0.5, 0)])
def test_the_height_decides_and_not_the_share_of_the_draws(table, describe, lead, expected):
    assert np.log(_maximum(describe(*table), 0, curve_of(lead))) == pytest.approx(expected, abs=0.04)


def test_peaks_of_one_height_are_warned_of(table, describe):
    with pytest.warns(br.ConvergenceWarning, match="another peak near"):
        _maximum(describe(*table), 0, curve_of(0))


@pytest.mark.parametrize("lead", [-0.05, 0.05])
def test_a_normal_priors_peaks_are_compared_at_their_tops(describe, lead):
    """With orthogonal columns of two lengths and σ = 1, the marginal likelihood is in closed form."""
    lengths = np.repeat([1.0, 1e-3], 30)

    def peaks(small):
        def depth(x):
            sd = np.hypot(1, np.exp(x) * lengths)
            return -stats.norm.logpdf(np.repeat([3.0, small], 30), scale=sd).sum()

        return [optimize.minimize_scalar(depth, bounds=ends) for ends in ((0, 3), (6, 11))]

    small = optimize.brentq(lambda small: peaks(small)[0].fun - peaks(small)[1].fun - lead, 4, 6)
    X, y = np.eye(70)[:, :60] * lengths, np.repeat([3.0, small, 1.0], [30, 30, 10])
    regression = describe(X, y, br.Normal("eb"), sigma=1, intercept=False, standardize=None)
    assert np.log(likeliest_strength(regression, SETTINGS)) == pytest.approx(
        peaks(small)[lead > 0].x, abs=1e-4
    )
