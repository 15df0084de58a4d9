"""Coefficients that are held to one side of zero."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet, Lasso, Ridge

import bayesreg as br
from bayesreg.report.view import ReportView
from studies import reference
from tests.correctness.quadrature import bounded
from tests.correctness.verdict import SEED, batch_means, require_zero_mean
from tests.results.test_priors_by_term import printed_code

RUN = {"seed": SEED, "progress": False, "check": False}
SIGNS = {"x0": 1, "x1": -1, "x3": 1}
slow = pytest.mark.slow

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k")


@pytest.fixture(scope="module")
def diabetes():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


@pytest.mark.parametrize(
    ("lam", "expected"),
    [
        (2, [0, 0, 27.066079, 11.236995, 0, 0, 0, 2.360824, 23.273309, 0.746776]),
        (0.2, [0, 0, 27.763645, 12.163921, 0, 0, 0, 3.150286, 23.588413, 1.437954]),
    ],
)
def test_the_mode_is_glmnet_s_with_lower_limits_of_zero(diabetes, lam, expected):
    mode = br.find_map(*diabetes, prior=br.Laplace(54**2 / (442 * lam)), sigma=54, signs=1)
    assert_allclose([mode.intercept, *mode.coef], [152.133484, *expected], atol=1e-6)
    assert (mode.coef == 0).tolist() == [each == 0 for each in expected]
    assert mode.kkt < 1e-12


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "newton"}, pytest.param({"engine": "nuts"}, marks=slow)], ids=str
)
def test_the_posterior_of_the_diabetes_data(diabetes, options):
    """The values are from 400,000 single-site Gibbs draws, and are good to 0.01."""
    mean = [1.18, 0.68, 26.67, 10.37, 0.62, 0.71, 0.69, 3.31, 21.69, 2.51]
    sd = [1.04, 0.65, 3.02, 2.94, 0.60, 0.68, 0.66, 2.34, 3.29, 1.88]
    fit = br.fit(*diabetes, prior=br.Laplace(54**2 / 884), sigma=54, signs=1, draws=4000, **options, **RUN)
    beta = fit.idata.posterior["beta"].to_numpy()
    assert beta.min() >= 0
    require_zero_mean({"mean": (batch_means(beta) - mean) / sd}, slack=0.02, largest_error=0.03)
    assert_allclose(beta.std(axis=(0, 1)), sd, rtol=0.07)
    assert fit.select("interval").names == ["x2", "x3", "x8"]


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
@pytest.mark.parametrize("kind", ["lasso", "ridge", "elastic-net"])
def test_the_mode_is_scikit_learn_s_with_positive(shape, kind):
    rng = np.random.default_rng(0)
    X = reference.correlated_columns(rng, *shape)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    y = Z[:, :4] @ [1, -1, 2, 0.3] + rng.normal(size=len(Z))
    prior = {
        "lasso": br.ParkCasella(2.0),
        "ridge": br.ConjugateNormal(2.0),
        "elastic-net": br.ElasticNet(2.0, 1.0),
    }
    mode = br.find_map(Z, y, prior=prior[kind], sigma=1, signs=1)
    estimator = {"lasso": Lasso, "ridge": Ridge, "elastic-net": ElasticNet}[kind]
    theirs = estimator(**mode.penalty.to_sklearn(n=len(y)), positive=True, tol=1e-13, max_iter=10**6).fit(
        Z, y
    )
    assert_allclose(
        mode.coef, theirs.coef_, atol=1e-4 if kind == "ridge" else 1e-8
    )  # it has only L-BFGS there
    assert (mode.coef == 0).any()
    assert mode.kkt < 1e-12


def small_problem(family):
    rng = np.random.default_rng(1)
    X = reference.correlated_columns(rng, 9, 4)
    X[:, 3] = np.arange(9) == 2  # a rare level, and under a link one-sided
    Z = X / np.sqrt(np.mean(X**2, axis=0))
    return Z, reference.draw_response(family, rng, Z @ [0.6, 0.4, -0.3, 0], 1.5)


CASES = [
    (br.Gaussian(), br.ParkCasella(br.Gamma(4, 2)), {"kernel": "coordinate"}),
    (br.Gaussian(), br.Informative(-0.4, 0.5), {"kernel": "coordinate"}),
    (br.Gaussian(), br.SpikeAndSlab(br.ParkCasella(2.0), 0.5), {}),
    (br.Poisson(), br.Laplace(br.HalfNormal(0.5)), {"kernel": "newton"}),
    (br.Poisson(), br.Informative(-0.4, 0.5), {"kernel": "hamiltonian"}),
    (br.Bernoulli(), br.Horseshoe(br.HalfNormal(0.5)), {"kernel": "newton"}),
    pytest.param(br.Bernoulli(), br.ConjugateNormal(br.Gamma(4, 2)), {"kernel": "coordinate"}, marks=slow),
    pytest.param(br.StudentT(), br.AdaptiveLasso(br.Gamma(4, 2), 2), {"kernel": "coordinate"}, marks=slow),
    pytest.param(br.StudentT(), br.ElasticNet(2.0, 1.0), {"kernel": "hamiltonian"}, marks=slow),
    pytest.param(br.Poisson(), br.Informative(-0.4, 0.5), {"engine": "nuts"}, marks=slow),
    pytest.param(br.Gaussian(), br.Horseshoe(br.HalfNormal(0.5), slab=1), {"engine": "nuts"}, marks=slow),
]


@pytest.mark.parametrize(("family", "prior", "options"), CASES, ids=str)
@pytest.mark.slow
def test_the_posterior_is_that_of_weighted_prior_draws(family, prior, options):
    (Z, y), rng, count = small_problem(family), np.random.default_rng(0), 600_000
    signs, noise = np.array([1, -1, 0, 1]), br.Gamma(8, 5) if family.has_sigma else None

    def draws(given):
        return (
            np.full(count, given)
            if isinstance(given, float)
            else reference.hyperprior(given).draw(rng, count)
        )

    sigma = draws(noise or 1.0)
    if isinstance(prior, br.Informative):
        ends = np.where(signs > 0, 0.8, -np.inf), np.where(signs < 0, 0.8, np.inf)
        b = stats.truncnorm.rvs(*ends, -0.4, 0.5, (count, 4), random_state=rng)
    else:
        u, _ = reference.draw_unit(prior, rng, np.ones(4), draws(prior.shape)[:, None], np.arange(4)[:, None])
        b = reference.spread(prior, sigma, draws(prior.strength))[:, None] * u
        b = np.where(signs, signs * np.abs(b), b)
    weights = special.softmax(
        family.log_density(y, (b @ Z.T).clip(-500, 500), sigma[:, None], 1.0).sum(axis=1)
    )
    expected = weights @ bounded(b)
    error = np.sqrt(weights**2 @ (bounded(b) - expected) ** 2).max()
    assert error < 0.003

    fit = br.fit(
        Z,
        y,
        prior=prior,
        sigma=noise,
        family=family,
        signs=SIGNS,
        intercept=False,
        draws=8000,
        **options,
        **RUN,
    )
    beta = fit.idata.posterior["beta"].to_numpy()
    assert (signs * beta).min() >= 0
    require_zero_mean({"beta": batch_means(bounded(beta)) - expected}, slack=4 * error, largest_error=0.01)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    found = pd.DataFrame(rng.normal(size=(200, 5)), columns=["tv", "price", "radio", "wrong", "u"])
    linear = 0.8 * found.tv - 0.7 * found.price - 0.5 * found.wrong + 0.4 * found.u
    return found.assign(
        y=linear + rng.normal(size=200),
        event=linear + rng.logistic(size=200) > 0,
        count=rng.poisson(np.exp(linear)),
        site=np.arange(200) % 10,
        dose=rng.choice(list("abc"), 200),
    )


WANTED = {"tv": 1, "price": -1, "radio": 1, "wrong": 1}
RIGHT = "tv + price + radio + wrong + u"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("response", "family", "prior"),
    [
        ("y", br.Gaussian(), None),
        ("y", br.Gaussian(), br.ConjugateNormal()),
        ("event", br.Bernoulli(), br.Laplace()),
        ("count", br.Poisson(), {("wrong", "tv"): br.Informative(0.2, 0.3), "u": br.Flat()}),
    ],
    ids=str,
)
def test_the_mode_has_its_counterpart_and_its_code(table, response, family, prior, tmp_path):
    fit = br.fit(f"{response} ~ {RIGHT}", table, family=family, prior=prior, signs=WANTED, **RUN)
    mode, penalized = fit.map(), fit.penalized()
    assert fit.diagnostics().converged
    assert mode.coef["wrong"] == 0 == fit.cross_validated().coef["wrong"]
    assert mode.kkt < 1e-10
    assert penalized.converged
    assert_allclose(penalized.coef, mode.coef, atol=1e-7)
    coef, intercept = printed_code(fit, tmp_path / "report.html")
    assert_allclose([*coef, intercept], [*mode.coef, mode.intercept], atol=1e-6)
    assert set(fit.select("interval").names) & set(WANTED) == {"tv", "price"}


@pytest.mark.slow
def test_signs_are_shown_saved_drawn_and_refitted(table, tmp_path):
    fit = br.fit(f"y ~ {RIGHT} + dose + (1 | site)", table, signs=WANTED | {"dose": 1}, **RUN)
    assert "price negative" in repr(fit)
    assert "dose[a]" not in fit.mean().coef
    assert fit.select("interval", by="term").terms == ["tv", "price", "u"]
    assert fit.select("projection", size=7).coef[["wrong", "radio", "dose[b]", "dose[c]"]].min() >= 0
    assert fit.add_prior_predictive(sigma=1, seed=0)["prior"]["beta"].sel(coef="price").max() <= 0
    again = br.load(fit.save(tmp_path / "fit.nc"), data=table)
    assert repr(again) == repr(fit)
    assert again.map().coef["wrong"] == 0
    free = br.fit(f"y ~ {RIGHT} + dose + (1 | site)", table, **RUN)
    assert again.kfold(folds=2).elpd < free.kfold(folds=2).elpd - 8


def test_a_null_effect_is_seldom_clear():
    X = np.linalg.qr(np.random.default_rng(0).normal(size=(1000, 400)))[0]
    y = np.random.default_rng(1).normal(size=1000)
    fit = br.fit(X, y, prior=br.Normal(10), signs=1, **RUN)
    assert len(fit.select("interval").names) <= stats.binom.ppf(0.999, 400, 0.025)


def test_a_strength_by_a_rule_and_a_path_keep_the_signs(table):
    for prior in (br.ParkCasella("cv"), br.ConjugateNormal("eb")):
        assert br.fit(f"y ~ {RIGHT}", table, prior=prior, signs=WANTED, **RUN).map().coef["wrong"] == 0
    path = br.path(f"y ~ {RIGHT}", table, values=3, signs=WANTED, seed=0, progress=False).sel(coef="wrong")
    assert path["map"].max() == path["penalized"].max() == 0 < path["lower"].min()


@slow
def test_a_model_of_the_user_s_own_keeps_them(table):
    import pymc as pm

    with br.build_model(f"y ~ {RIGHT}", table, signs=WANTED, likelihood=False) as model:
        pm.Normal("y", model["mu"], model["sigma"], observed=model["y_data"], dims="obs")
        fit = br.from_idata(pm.sample(random_seed=0, chains=2, progressbar=False), model, check=False)
    built_in = br.fit(f"y ~ {RIGHT}", table, signs=WANTED, **RUN)
    assert fit.map().coef["wrong"] == 0
    assert_allclose(fit.mean().coef, built_in.mean().coef, atol=0.015)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"signs": {"tvv": 1}}, "'tvv' in signs.* matches no term.*'tv'"),
        ({"signs": {"dose[a]": 1}}, "is its category's baseline"),
        ({"signs": 1, "prior": br.Flat()}, "needs a proper prior"),
        ({"signs": {"tv": "+"}}, "takes 1 or -1"),
        ({"signs": 2}, "takes 1 or -1"),
        ({"signs": {"tv": 1}, "prior": {"tv": br.Flat()}}, "needs a proper prior"),
        ({"signs": {"dose": 1}, "prior": br.GroupLasso()}, "is in a group"),
        ({"signs": {"tv": 1}, "treatment": "u"}, "could not keep their signs"),
        ({"signs": 1, "kernel": "block"}, "needs coefficients with no signs"),
    ],
)
def test_refusals(table, options, said):
    with pytest.raises(br.BayesregError, match=said):
        br.fit(f"y ~ {RIGHT} + dose", table, **options, **RUN)


def test_an_average_effect_of_zero_is_not_clear_though_its_coefficient_is(table):
    aged = table.assign(age=60 + 5 * table.u)
    aged["z"] = aged.radio * (6 - 0.1 * aged.age) + np.random.default_rng(1).normal(size=200)
    fit = br.fit("z ~ radio * age", aged, prior=br.Normal(100), signs={"rad?o": 1}, **RUN)
    assert "radio" in fit.select("interval").names
    assert ReportView(fit).is_clear.tolist() == [False, False, True]
