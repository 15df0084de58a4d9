"""Posterior summaries from the literature, and from a sampler written by others."""

import numpy as np
import pytest

import bayesreg as br
from benchmarks import workloads
from tests.correctness.grid import marked
from tests.correctness.verdict import SEED, batch_means, require_zero_mean

LEVELS = (0.025, 0.5, 0.975)

# From R's LassoHiDFastGibbs on n − 1 rotated rows: the mean, the sd and the quantiles at LEVELS.
DIABETES_COEFFICIENTS = {
    "age": "-3.5 53.1 -109.8 -3.0 102.4",
    "sex": "-209.1 61.8 -330.3 -209.1 -88.2",
    "bmi": "523.4 66.3 393.2 523.4 653.0",
    "bp": "304.6 65.5 176.2 304.5 432.8",
    "s1": "-171.4 175.9 -573.9 -151.6 119.4",
    "s2": "-2.1 144.6 -264.9 -10.8 329.1",
    "s3": "-156.4 115.4 -378.1 -157.5 65.3",
    "s4": "95.4 119.0 -121.9 86.8 345.0",
    "s5": "517.7 99.5 330.6 514.6 722.9",
    "s6": "63.7 61.4 -50.7 61.7 188.5",
}
# From the same: σ's mean and sd, λ's quantiles, and the least number of draws behind them.
SCALES = {
    "diabetes": ("54.42 1.86", "0.141 0.2766 0.483", 400_000),
    "diabetes64": ("53.00 1.88", "0.484 0.680 0.935", 10_000),
    "eye": ("0.0683 0.0065", "0.85 1.35 2.19", 10_000),
    "riboflavin": ("0.287 0.090", "0.94 3.28 6.19", 10_000),
}


def read(printed):
    """The number, and the most that rounding can have moved it."""
    return float(printed), 0.5 * 10.0 ** -len(printed.partition(".")[2])


def require_expectation(name, values, expected, rounding, their_draws):
    """Their own error is taken as three standard errors, at one effective draw in four."""
    slack = rounding + 3 * values.std() / np.sqrt(their_draws / 4)
    require_zero_mean({name: batch_means(values) - expected}, slack=slack)


def require_probability(name, events, expected, rounding, their_draws):
    """In units of the event's own sd, so that the cap on the standard error guards a rare event too."""
    sd = np.sqrt(expected * (1 - expected))
    require_expectation(name, events / sd, expected / sd, rounding / sd, their_draws)


def require_moments(name, draws, printed, their_draws):
    (mean, mean_rounding), (sd, sd_rounding) = map(read, printed)
    standard = (draws - mean) / sd
    require_expectation(f"the mean of {name}", standard, 0, mean_rounding / sd, their_draws)
    require_expectation(f"the sd of {name}", standard**2 / 2, 0.5, sd_rounding / sd, their_draws)


def require_quantiles(name, draws, printed, their_draws, levels=LEVELS):
    for level, (value, rounding) in zip(levels, map(read, printed), strict=True):
        doubtful = np.mean(np.abs(draws - value) < rounding) / 2
        require_probability(f"{name} at {level}", draws < value, level, doubtful, their_draws)


def sample(X, y, method, draws, **options):
    options |= {"engine": "nuts"} if method == "nuts" else {"kernel": method}
    fit = br.fit(X, y, chains=2, draws=draws, seed=SEED, check=False, progress=False, **options)
    return {name: values.to_numpy() for name, values in fit.idata.posterior.items()}


def require_scales(name, posterior):
    sigma, lam, their_draws = SCALES[name]
    require_moments("sigma", posterior["sigma"], sigma.split(), their_draws)
    require_quantiles("lam", posterior["lam"], lam.split(), their_draws)


def test_a_chain_that_seldom_reaches_a_tail_does_not_pass():
    one_long_visit = np.arange(8000).reshape(2, -1) < 200
    with pytest.raises(AssertionError, match="standard error of"):
        require_probability("a tail", one_long_visit, 0.025, 0, np.inf)


@pytest.mark.parametrize("method", ["auto", "coordinate", "collapsed", marked("nuts", quick=False)])
def test_diabetes(method):
    data = workloads.load("diabetes")
    posterior = sample(data.X, data.y, method, 40_000, **data.options)
    require_scales("diabetes", posterior)
    for position, (name, printed) in enumerate(DIABETES_COEFFICIENTS.items()):
        draws, figures = posterior["beta_scaled"][..., position], printed.split()
        require_moments(name, draws, figures[:2], 400_000)
        require_quantiles(name, draws, figures[2:], 400_000)
    # Park and Casella (2008, section 3). Their run is taken to be as long as the shortest above.
    require_quantiles("the paper's lam", posterior["lam"], ["0.139", "0.279", "0.486"], 10_000)


def test_the_papers_medians_have_59_percent_of_the_norm_of_least_squares(diabetes):
    X, y = diabetes
    beta = sample(X, y, "auto", 40_000, prior=br.ParkCasella(0.237), standardize="l2")["beta"]
    least_squares = np.linalg.lstsq(X, y - y.mean())[0]
    medians = np.median(beta.reshape(40, -1, 10), axis=1)
    shares = np.abs(medians).sum(axis=1) / np.abs(least_squares).sum()
    require_zero_mean({"the share": shares - 0.59}, slack=read("0.59")[1], largest_error=0.001)


@pytest.mark.parametrize(
    ("name", "kernel", "draws"),
    [
        marked("diabetes64", "auto", 8000, quick=True),
        marked("eye", "auto", 4000, quick=True),
        marked("riboflavin", "auto", 1000, quick=True),
        marked("diabetes64", "block", 8000, quick=False),
        marked("diabetes64", "collapsed", 8000, quick=False),
        marked("eye", "transport", 4000, quick=True),
        marked("eye", "block", 2000, quick=False, otherwise=pytest.mark.exhaustive),
        marked("eye", "collapsed", 4000, quick=False),
        marked("riboflavin", "collapsed", 6000, quick=False, otherwise=pytest.mark.exhaustive),
    ],
)
def test_sigma_and_lambda_on_harder_data(name, kernel, draws, request):
    if name != "diabetes64":
        request.getfixturevalue("data_folder")
    data = workloads.load(name)
    require_scales(name, sample(data.X, data.y, kernel, draws, **data.options))


@pytest.mark.parametrize(
    "method",
    ["block", "coordinate", "collapsed", marked("nuts", quick=False, otherwise=pytest.mark.exhaustive)],
)
def test_hans_one_predictor(method):
    """Hans (2009, section 2.3), whose figures are exact: x'x = 1 and σ = 1."""
    x = np.array([0.6, 0.8])

    def draws(cross, scale):
        options = {"prior": br.Laplace(scale), "sigma": 1, "intercept": False, "standardize": None}
        return sample(x[:, None], cross * x, method, 100_000, **options)["beta"][..., 0]

    first, second = draws(1.96, 0.5), draws(1.3, 1)
    require_expectation("the first mean", first, *read("0.617"), np.inf)
    require_probability("P(beta > 1)", first > 1, *read("0.258"), np.inf)
    require_expectation("the second mean", second, *read("0.6788"), np.inf)
    require_quantiles("the second median", second, ["0.6025"], np.inf, levels=[0.5])


@pytest.mark.parametrize("kernel", ["block", "coordinate", "collapsed"])
@pytest.mark.parametrize("scale", [1 / 3, 1 / 5], ids=["third", "fifth"])
def test_each_of_two_modes_gets_its_share(scale, kernel):
    """Park and Casella's appendix B: n = 10, x'x = 1, x'y = 5 and y'y = 26. σ integrates out exactly."""
    x, noise = np.zeros((2, 10))
    x[:2] = noise[2:4] = np.array([1, -1]) / np.sqrt(2)
    options = {"prior": br.Laplace(scale), "sigma": br.Jeffreys(), "standardize": None}
    draws = sample(x[:, None], 5 * x + noise, kernel, 40_000, **options)["beta"][..., 0]

    b = np.arange(-10, 15, 0.001) + 0.0005
    density = (1 + (b - 5) ** 2) ** -4.5 * np.exp(-np.abs(b) / scale)
    for cut in (0, 1, 3, 4.5):
        require_probability(
            f"P(beta < {cut})", draws < cut, density[b < cut].sum() / density.sum(), 0, np.inf
        )
