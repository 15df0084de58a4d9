"""Logistic regression whose classes separate. The marginal likelihood grows as spread^(flat coefficients)."""

import warnings

import numpy as np
import pytest

import bayesreg as br
from studies.reference import Problem, correlated_columns
from tests.correctness import quadrature
from tests.correctness.grid import PRIORS, is_fixed, kernels, marked
from tests.correctness.verdict import SEED

RNG = np.random.default_rng(0)
WIDE, CLASSES = correlated_columns(RNG, 20, 30), np.arange(20) % 2
TALL = correlated_columns(RNG, 60, 3)
SEPARABLE = {"wide": (WIDE, CLASSES), "tall": (TALL, TALL @ [1, -1, 0.5] > 0.3)}
CAUCHY_TAILED = (br.Horseshoe, br.AdaptiveLasso)
RUN = {"family": br.Bernoulli(), "chains": 2, "seed": SEED, "check": False}

# Each with the α for which P(spread > s) falls as s^−α.
HEAVY = [
    (br.Laplace(br.HalfCauchy(1)), 1),
    (br.Normal(br.InverseGammaOnSquare(0.5, 1)), 1),
    (br.Horseshoe(br.HalfCauchy(1)), 1),
    (br.ParkCasella(br.HalfNormal(1)), 1),
    (br.ParkCasella(br.R2(1, 1)), 2),
    (br.ElasticNet(br.GammaOnSquare(1, 1)), 2),
    (br.ConjugateNormal(br.Gamma(1, 1)), 2),
]


@pytest.mark.parametrize("data", SEPARABLE)
@pytest.mark.parametrize(("prior", "alpha"), HEAVY, ids=str)
def test_as_many_flat_coefficients_as_alpha_are_refused(prior, alpha, data):
    with pytest.raises(br.BayesregError, match=r"separate.*improper"):
        br.fit(*SEPARABLE[data], prior=prior, penalty_factor={"x2": 2 - alpha}, **RUN)


@pytest.mark.parametrize(("prior", "alpha"), HEAVY, ids=str)
def test_one_fewer_leaves_a_posterior_without_a_mean(prior, alpha):
    with pytest.warns(UserWarning, match="no posterior mean"):
        br.fit(WIDE, CLASSES, prior=prior, intercept=alpha == 2, draws=20, thin=1, **RUN)


def test_the_horseshoe_when_one_column_is_enough():
    with pytest.raises(br.BayesregError, match=r"x1.*improper"):
        br.fit(TALL, TALL[:, 1] > 1, prior=br.Horseshoe(1.0), **RUN)


def test_the_horseshoe_when_as_many_columns_as_flat_coefficients_are_enough():
    """k horseshoe coefficients grow together with a tail of s^−k, which k flat ones cancel."""
    with pytest.raises(br.BayesregError, match="improper"):
        br.build_model(
            *SEPARABLE["tall"], prior=br.Horseshoe(), family=br.Bernoulli(), penalty_factor={"x2": 0}
        )


def test_the_horseshoe_has_no_mean_when_one_more_column_is_enough():
    X = np.random.default_rng(0).standard_normal((40, 20))
    with pytest.warns(UserWarning, match=r"'x3' and 'x7'.*no posterior mean"):
        br.fit(X, X[:, 3] > X[:, 7], prior=br.Horseshoe(), draws=20, thin=1, **RUN)


@pytest.mark.parametrize(
    ("kind", "data", "factor"),
    [
        marked(kind, data, f, quick=data == "wide" and f and kind is not br.Horseshoe)
        for kind in PRIORS
        for data in SEPARABLE
        for f in (1, 0)
        if not (kind in CAUCHY_TAILED and (data, f) == ("tall", 0))  # improper, as above
    ],
)
def test_the_defaults_converge(kind, data, factor):
    with warnings.catch_warnings(action="error", category=UserWarning):
        warnings.filterwarnings("ignore", ".*of the unpenalised 'x2'")  # which its neighbours do predict
        if kind in CAUCHY_TAILED and (data, factor) == ("wide", 0):  # three columns and the flat two separate
            warnings.filterwarnings("ignore", ".*no posterior mean")
        br.fit(
            *SEPARABLE[data], prior=kind(), penalty_factor={"x2": factor}, draws=6000, **RUN | {"check": True}
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "prior",
    [
        br.Laplace(br.Gamma(3, 6)),
        br.Normal(br.HalfNormal(0.8)),
        br.ParkCasella(br.InverseGammaOnSquare(2, 6)),
        br.ElasticNet(0.8, br.Gamma(2, 1.5)),
    ],
    ids=str,
)
def test_three_rows_against_quadrature(prior):
    X, y = np.array([[-1.0, 0.5], [0.2, 2.0], [1.5, 1.0]]), np.array([0.0, 1.0, 1.0])
    problem = Problem(X, prior, None, br.Bernoulli(), penalty_factor=np.array([0.7, 1.6]))
    expected = quadrature.expectations(problem, quadrature.Likelihood(problem, y))
    for kernel in kernels("bernoulli", type(prior), wide=True, fixed=is_fixed(prior)):
        fit = br.fit(X, y, **problem.options | RUN, kernel=kernel, draws=32_000)
        quadrature.check(problem, fit.idata.posterior, expected)
