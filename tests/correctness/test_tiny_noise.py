"""Noise of 1e-7 of the signal, where y'y − 2b'Z'y + b'Z'Zb has no digits left."""

import numpy as np
import pytest

import bayesreg as br
from studies import reference
from studies.reference import Problem, correlated_columns
from tests.correctness.grid import accelerators, marked
from tests.correctness.verdict import SEED, batch_means, require_same_distribution, require_zero_mean

RNG = np.random.default_rng(0)
X = correlated_columns(RNG, 40, 14)
SIGNAL = 3 + X @ (RNG.choice([-1, 1], 14) * RNG.uniform(0.5, 2, 14))
NOISE, WEIGHTS = SIGNAL.std() * RNG.standard_normal(40), RNG.uniform(0.3, 3, 40)
PRIORS = {
    prior.label: prior
    for prior in (
        br.ParkCasella(br.R2()),
        br.Laplace(br.HalfCauchy(1)),
        br.Normal(br.HalfCauchy(1)),
        br.ConjugateNormal(br.R2()),
        br.ElasticNet(br.R2()),
        br.Horseshoe(br.HalfCauchy(0.1)),
    )
}
RUN = {"chains": 2, "draws": 4000, "seed": SEED, "check": False, "progress": False}


def exact_sigma(problem, b, rss):
    """Values of σ and their posterior masses. The prior is constant over the likelihood's width about b."""
    dof = len(problem.X) - 1 - len(b)
    sigma = np.sqrt(rss / dof) * np.exp(np.arange(-1.5, 1.5, 0.02))[:, None]
    strength = np.exp(np.arange(-45, 25, 0.05))
    spread = reference.spread(problem.prior, sigma, strength)[..., None]
    prior = np.prod(reference.unit_density(problem.prior, b / spread, 1.0, 1.0) / spread, axis=-1)
    prior = prior @ (strength * np.exp(problem.scalars[1].log_density(strength)))
    ratio = rss / sigma[:, 0] ** 2
    return sigma[:, 0], prior / prior.max() * ratio ** (dof / 2) * np.exp(-ratio / 2)


@pytest.mark.parametrize(
    ("label", "method"),
    [
        *(
            (label, kernel)
            for label, prior in PRIORS.items()
            for kernel in accelerators("gaussian", type(prior))
            if kernel != "transport"
        ),
        marked("park-casella", "nuts", quick=False),
        marked("normal", "nuts", quick=False, otherwise=pytest.mark.exhaustive),
    ],
)
def test_sigma_and_the_coefficients_are_right(label, method):
    problem, y = (
        Problem(X, PRIORS[label], br.Jeffreys(), br.Gaussian(), weights=WEIGHTS),
        SIGNAL + 1e-7 * NOISE,
    )
    root = np.sqrt(WEIGHTS)
    columns = root[:, None] * np.hstack([problem.F, problem.Z])
    best = np.linalg.lstsq(columns, root * y)[0]
    sigma, mass = exact_sigma(problem, best[1:], np.sum((root * y - columns @ best) ** 2))
    mean = np.average(np.log(sigma), weights=mass)
    sd = np.average((np.log(sigma) - mean) ** 2, weights=mass) ** 0.5

    choice = {"engine": "nuts"} if method == "nuts" else {"kernel": method}
    posterior = br.fit(X, y, **problem.options, **choice, **RUN).idata.posterior
    draws = np.dstack([posterior["intercept_centered"], posterior["beta_scaled"]])
    white = (draws - best) @ np.linalg.qr(columns).R.T / posterior["sigma"].values[..., None]
    standard = (np.log(posterior["sigma"].values) - mean) / sd
    require_zero_mean(
        {
            "sigma": batch_means(standard),
            "the spread of sigma": batch_means(standard**2 - 1) / 2,
            "b": batch_means(white),
            "the spread of b": batch_means(white**2 - 1) / 2,
        }
    )


def test_student_t_gives_what_it_gives_for_more_noise():
    """Once the noise is small beside a fixed prior, σ's posterior is proportional to it."""

    def relative_sigma(size):
        options = {"prior": br.Laplace(2.0), "sigma": br.Jeffreys(), "family": br.StudentT(4)}
        fit = br.fit(X, SIGNAL + size * NOISE, **options, **RUN | {"seed": SEED + (size < 1e-5)})
        return {"sigma": fit.idata.posterior["sigma"].values / size}

    require_same_distribution(relative_sigma(1e-7), relative_sigma(1e-4))


def test_single_precision_is_refused_where_it_would_swamp_the_noise():
    with pytest.raises(br.BayesregError, match=r"transport kernel to be accurate with so little noise"):
        br.fit(X, SIGNAL + 1e-7 * NOISE, kernel="transport", **RUN)


@pytest.mark.slow
def test_single_precision_is_right_as_far_as_it_is_allowed():
    runs = (
        br.fit(X, SIGNAL + 2e-4 * NOISE, kernel=kernel, thin=20, **RUN) for kernel in ("transport", "block")
    )
    require_same_distribution(
        *({name: run.idata.posterior[name].to_numpy() for name in ("beta", "sigma", "lam")} for run in runs)
    )


def test_a_fixed_sigma_far_below_rounding_leaves_a_wide_posterior_at_its_limit():
    wide, y = np.hstack([X, X**2])[:12], SIGNAL[:12]
    runs = (br.fit(wide, y, prior=br.Normal(), sigma=sigma, **RUN) for sigma in (1e-6, 1e-25))
    require_same_distribution(*({"scale": run.idata.posterior["scale"].to_numpy()} for run in runs))
