"""Each convention for a penalty, against the library that uses it."""

import shutil
import subprocess

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn import linear_model

import bayesreg as br

PENALTIES = {
    br.Penalty(l1=9): [br.Laplace, br.ParkCasella],
    br.Penalty(l2=14): [br.Normal, br.ConjugateNormal],
    br.Penalty(9, 14): [br.ElasticNet],
}
each_penalty = pytest.mark.parametrize("penalty", PENALTIES, ids=str)


@pytest.fixture
def scaled(simulate):
    data = simulate(50, 5)
    return (data.X - data.X.mean(axis=0)) / data.X.std(axis=0), data.y - data.y.mean()


def mode_at(Z, y, penalty, **options):
    sigma = None if "family" in options else 1
    return br.find_map(
        Z, y, prior=PENALTIES[penalty][0].from_penalty(penalty, sigma=1), sigma=sigma, **options
    )


@each_penalty
def test_scikit_learn(scaled, penalty):
    estimator = getattr(linear_model, penalty.kind.title().replace("-", ""))(
        **penalty.to_sklearn(n=50), tol=1e-13
    )
    assert_allclose(estimator.fit(*scaled).coef_, mode_at(*scaled, penalty).coef, rtol=1e-8)


@each_penalty
def test_scikit_learn_logistic(scaled, penalty):
    Z, y = scaled
    estimator = linear_model.LogisticRegression(
        **penalty.to_sklearn_logistic(), solver="newton-cd", tol=1e-10
    )
    expected = mode_at(Z, y > 0, penalty, family=br.Bernoulli()).coef
    assert expected.any()
    assert_allclose(estimator.fit(Z, y > 0).coef_[0], expected, atol=1e-7)


def test_scikit_learns_classes_do_not_share_a_convention(scaled):
    (Z, y), ridge = scaled, br.Penalty(l2=14)
    net = linear_model.ElasticNet(**ridge.to_sklearn(n=50), l1_ratio=0, tol=1e-13).fit(Z, y)
    assert_allclose(net.coef_, mode_with_intercept(Z, y, br.Penalty(l2=14 * 50))[1:], rtol=1e-6)
    arguments = br.Penalty(9, 14).to_sklearn(n=50)
    logistic = linear_model.LogisticRegression(**arguments, solver="newton-cd", tol=1e-10).fit(Z, y > 0)
    assert_allclose(
        logistic.coef_[0], mode_with_intercept(Z, y > 0, br.Penalty(9 / 50, 14 / 50))[1:], atol=1e-6
    )


@pytest.mark.filterwarnings("ignore:The solver 'liblinear' was deprecated")
def test_liblinear_penalises_the_intercept(scaled):
    (Z, y), penalty = scaled, br.Penalty(l2=14)
    found = linear_model.LogisticRegression(**penalty.to_sklearn_logistic(), solver="liblinear", tol=1e-10)
    found.fit(Z, y > 1)
    expected = mode_with_intercept(sm.add_constant(Z), y > 1, penalty, intercept=False)[1:]
    assert_allclose([*found.intercept_, *found.coef_[0]], expected, atol=1e-6)


def mode_with_intercept(Z, y, penalty, **options):
    """The intercept and then the coefficients, with Z taken as it is. A boolean y is logistic."""
    prior = {"lasso": br.Laplace, "ridge": br.Normal, "elastic-net": br.ElasticNet}[penalty.kind]
    noise = {"family": br.Bernoulli()} if y.dtype == bool else {"sigma": 1}
    mode = br.find_map(Z, y, prior=prior.from_penalty(penalty, sigma=1), standardize=None, **noise, **options)
    return np.array([mode.intercept, *mode.coef])


def regularized(model, penalty, n, **options):
    """statsmodels' fit at the converted penalty, with an alpha of 0 for the constant in the first column."""
    arguments = penalty.to_statsmodels(n=n)
    arguments["alpha"] *= np.array([0, 1, 1, 1, 1, 1])
    return model.fit_regularized(**arguments, maxiter=500, start_params=np.full(6, 0.1), **options).params


@each_penalty
def test_statsmodels_ols_and_wls(scaled, penalty):
    Z, y, weights = scaled[0], scaled[1] + 3, np.linspace(1, 5, 50)
    found = regularized(sm.OLS(y, sm.add_constant(Z)), penalty, 50)
    assert_allclose(found, mode_with_intercept(Z, y, penalty), atol=1e-6)
    found = regularized(sm.WLS(y, sm.add_constant(Z), weights), penalty, weights.sum())
    assert_allclose(found, mode_with_intercept(Z, y, penalty, weights=weights), atol=1e-6)


@each_penalty
def test_statsmodels_binomial_glm(scaled, penalty):
    Z, y = scaled[0], scaled[1] > 1
    found = regularized(sm.GLM(y, sm.add_constant(Z), sm.families.Binomial()), penalty, 50)
    # Its ridge is by BFGS, which stops at a gradient of 1e-5.
    assert_allclose(found, mode_with_intercept(Z, y, penalty), atol=1e-6 if penalty.l1 else 1e-4)


@each_penalty
def test_statsmodels_penalises_the_constant_unless_its_alpha_is_zero(scaled, penalty):
    X, y = sm.add_constant(scaled[0]), scaled[1] + 3
    found = sm.OLS(y, X).fit_regularized(**penalty.to_statsmodels(n=50), maxiter=500, start_params=np.ones(6))
    assert_allclose(found.params, mode_with_intercept(X, y, penalty, intercept=False)[1:], atol=1e-6)
    assert found.params[0] == pytest.approx((50 * 3 - penalty.l1) / (50 + penalty.l2))


@each_penalty
def test_statsmodels_logit_gets_a_lasso_that_is_n_times_too_weak(scaled, penalty):
    Z, y = scaled[0], scaled[1] > 1
    found = regularized(sm.Logit(y, sm.add_constant(Z)), penalty, 50, disp=False, acc=1e-14)
    assert_allclose(found, mode_with_intercept(Z, y, br.Penalty((penalty.l1 + penalty.l2) / 50)), atol=1e-5)


@pytest.mark.filterwarnings("ignore:GLM ridge optimization may have failed")
def test_statsmodels_gaussian_glm_differs_with_weights_and_for_ridge(scaled):
    (Z, y), weights, lasso, ridge = scaled, np.linspace(1, 5, 50), br.Penalty(9), br.Penalty(l2=14)
    X = sm.add_constant(Z)
    assert_allclose(regularized(sm.GLM(y, X), lasso, 50), mode_with_intercept(Z, y, lasso), atol=1e-6)
    found = regularized(sm.GLM(y, X, var_weights=weights), lasso, weights.sum())
    weaker = br.Penalty(9 / weights.mean())
    assert_allclose(found, mode_with_intercept(Z, y, weaker, weights=weights), atol=1e-6)
    # Its ridge alone divides the RSS by an estimate of σ², so it does not follow y's units as a ridge must.
    found = regularized(sm.GLM(10 * y, X), ridge, 50)
    assert np.linalg.norm(found) < 0.5 * np.linalg.norm(mode_with_intercept(Z, 10 * y, ridge))


@pytest.mark.slow
def test_what_glmnet_divides_y_and_the_factors_by(scaled, tmp_path):
    rscript = shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", "library(glmnet)"], capture_output=True).returncode:
        pytest.skip("needs Rscript with glmnet on PATH")
    Z, y, penalty = scaled[0], scaled[1] + 3, br.Penalty(l2=14)
    cases = [  # glmnet's option, ours, sd_y and the factors' mean
        ('family = "gaussian"', {}, y.std(), 1),
        ("family = gaussian()", {}, 1, 1),
        ("intercept = FALSE", {"intercept": False}, np.sqrt(np.mean(y**2)), 1),
        ("penalty.factor = 1:5", {"penalty_factor": [1, 2, 3, 4, 5]}, y.std(), 3),
    ]
    np.savetxt(tmp_path / "data.txt", np.column_stack([y, Z]))
    script = ["library(glmnet)", 'data <- as.matrix(read.table("data.txt"))']
    for option, _, sd_y, mean in cases:
        strength = mean * penalty.to_glmnet(n=50, sd_y=sd_y)["lambda"]
        script += [
            f"model <- glmnet(data[, -1], data[, 1], alpha = 0, lambda = {strength}, {option},",
            "                standardize = FALSE, control = list(thresh = 1e-20))",
            "writeLines(format(as.vector(coef(model)), digits = 15))",
        ]
    (tmp_path / "cases.R").write_text("\n".join(script))
    done = subprocess.run([rscript, "cases.R"], cwd=tmp_path, capture_output=True, text=True, check=True)
    expected = [mode_with_intercept(Z, y, penalty, **options) for _, options, _, _ in cases]
    assert_allclose(np.array(done.stdout.split(), float), np.ravel(expected), atol=1e-6)


@each_penalty
def test_textbook(scaled, penalty):
    (Z, y), multipliers = scaled, penalty.to_textbook()

    def objective(parts):
        b = parts[:5] - parts[5:]
        return np.sum((y - Z @ b) ** 2) + multipliers["lasso"] * parts.sum() + multipliers["ridge"] * b @ b

    parts = optimize.minimize(objective, np.zeros(10), bounds=[(0, None)] * 10, tol=1e-14).x
    assert_allclose(parts[:5] - parts[5:], mode_at(Z, y, penalty).coef, atol=1e-5)


@each_penalty
def test_round_trips(penalty):
    glmnet = penalty.to_glmnet(n=50, sd_y=3)
    for back in (
        br.Penalty.from_textbook(**penalty.to_textbook()),
        br.Penalty.from_sklearn(**penalty.to_sklearn(n=50), kind=penalty.kind, n=50),
        br.Penalty.from_sklearn_logistic(**penalty.to_sklearn_logistic()),
        br.Penalty.from_glmnet(glmnet["lambda"], alpha=glmnet["alpha"], n=50, sd_y=3),
        br.Penalty.from_statsmodels(**penalty.to_statsmodels(n=50), n=50),
        *(prior.from_penalty(penalty, sigma=2.5).penalty(sigma=2.5) for prior in PENALTIES[penalty]),
    ):
        assert_allclose([back.l1, back.l2], [penalty.l1, penalty.l2], rtol=1e-14)


@pytest.mark.parametrize("bad", [-1, np.inf, np.nan, None, "1", True])
@pytest.mark.parametrize(
    "convert",
    [
        br.Penalty,
        lambda bad: br.Penalty(1).to_sklearn(n=bad),
        lambda bad: br.Penalty(1, 1).to_glmnet(n=5, sd_y=bad),
        lambda bad: br.Penalty.from_textbook(lasso=bad),
        lambda bad: br.Penalty.from_sklearn(bad, kind="lasso", n=5),
        lambda bad: br.Penalty.from_sklearn(bad, kind="ridge", n=5),
        lambda bad: br.Penalty.from_glmnet(1, alpha=bad, n=5, sd_y=1),
    ],
)
def test_a_conversion_quotes_the_number_that_it_refuses(convert, bad):
    with pytest.raises(br.BayesregError, match=f"not {bad!r}"):
        convert(bad)


def test_a_prior_of_another_kind_is_refused():
    for prior, penalty in [
        (br.Normal, br.Penalty(l1=1)),
        (br.Laplace, br.Penalty(1, 1)),
        (br.ElasticNet, br.Penalty(1)),
    ]:
        with pytest.raises(br.BayesregError, match=prior.__name__):
            prior.from_penalty(penalty, sigma=1)


@pytest.mark.parametrize(("kind", "prior"), [("lasso", br.ParkCasella), ("ridge", br.ConjugateNormal)])
def test_a_bound_gives_the_constrained_fit(scaled, kind, prior):
    Z, y = scaled
    penalty = br.penalty_for_bound(Z, y, bound=1.5, kind=kind)
    mode = br.find_map(Z, y, prior=prior.from_penalty(penalty, sigma=1), sigma=1)

    def room(parts):
        return 1.5 - (parts.sum() if kind == "lasso" else np.linalg.norm(parts[:5] - parts[5:]))

    parts = optimize.minimize(
        lambda parts: np.mean((y - Z @ (parts[:5] - parts[5:])) ** 2),
        np.linspace(0, 0.1, 10),
        bounds=[(0, None)] * 10,
        constraints={"type": "ineq", "fun": room},
        tol=1e-14,
    ).x
    assert mode.bound == pytest.approx(1.5, rel=1e-12)
    assert_allclose(mode.coef, parts[:5] - parts[5:], atol=1e-5)


@pytest.mark.parametrize(
    "prior", [br.ParkCasella(2), br.ConjugateNormal(3), br.ConjugateNormal(1e9)], ids=str
)
@pytest.mark.parametrize("binary", [False, True])
def test_a_bound_leads_back_to_its_penalty(simulate, prior, binary):
    data = simulate(30, 40)
    y = data.y > 3 if binary else data.y
    options = {"penalty_factor": data.factors} | (
        {"family": br.Bernoulli()} if binary else {"weights": data.weights}
    )
    mode = br.find_map(data.X, y, prior=prior, sigma=None if binary else 1, **options)
    back = br.penalty_for_bound(data.X, y, bound=mode.bound, kind=mode.penalty.kind, **options)
    assert_allclose([back.l1, back.l2], [mode.penalty.l1, mode.penalty.l2], rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bound": 3}, r"constrains nothing.*norm 2\.2\b"),
        ({"bound": 0}, "positive"),
        ({"bound": 1, "kind": "elastic-net"}, "no single bound"),
        ({"bound": 1, "family": br.StudentT()}, "Gaussian"),
    ],
)
def test_bounds_that_give_no_penalty(table, options, message):
    with pytest.raises(br.BayesregError, match=message):
        br.penalty_for_bound(*table, **options)
