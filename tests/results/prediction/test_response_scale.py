"""Predictions of the response's own column, against integrals and simulation."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesreg as br
from tests.results.made_up import clustered_table, draws_of, linear_of, made_up

TABLE = clustered_table().assign(y=lambda rows: special.expit(rows["y"] - 1.5))
NEW = TABLE[:3]
INVERSES = {
    "log(y)": np.exp,
    "np.log10(y)": lambda z: 10**z,
    "log2(y + 3)": lambda z: 2**z - 3,
    "log1p(y)": np.expm1,
    "I(-2 * log(y / 5))": lambda z: 5 * np.exp(-z / 2),
    "sqrt(y)": lambda z: np.maximum(z, 0) ** 2,
    "cbrt(y)": lambda z: z**3,
    "I((y ** (1 / 4) - 1) / 0.25)": lambda z: np.maximum(z / 4 + 1, 0) ** 4,
    "log(y / (1 - y))": special.expit,
    "I(7 - y * 100)": lambda z: (7 - z) / 100,
    "scale(y)": lambda z: TABLE["y"].mean() + TABLE["y"].std() * z,
    "center(log(y))": lambda z: np.exp(z + np.log(TABLE["y"]).mean()),
}


@pytest.fixture(scope="module")
def of(fit):
    return lambda left, right="", **options: made_up(f"{left} ~ a + b{right}", TABLE, fit.sampling, **options)


def conditional_means(inverse, linear, sd, noise=stats.norm, reach=14):
    """By row and draw, from adaptive quadrature."""
    integrand = lambda e: inverse(linear + sd * e) * noise.pdf(e)  # noqa: E731
    return integrate.quad_vec(integrand, -reach, reach, epsrel=1e-7, limit=300)[0]


@pytest.mark.parametrize("left", INVERSES)
def test_the_mean_allows_for_the_noise_and_the_ends_carry_over(of, left):
    fit, inverse, weights = of(left), INVERSES[left], np.array([1.0, 2.0, 4.0])
    weights *= 5 if "log10" in left else 1  # or one draw would decide the mean
    sd = draws_of(fit, "sigma") / np.sqrt(weights[:, None])
    means = conditional_means(inverse, linear_of(fit, NEW, offset=False), sd, reach=20)

    found, on_model = (fit.predict(NEW, weights=weights, scale=each) for each in ("response", "model"))
    assert list(found) == ["mean", "lower", "upper"]
    np.testing.assert_allclose(found["mean"], means.mean(axis=1), rtol=2e-5)
    np.testing.assert_allclose(found.iloc[:, 1:], np.sort(inverse(on_model.iloc[:, 1:].to_numpy())), 1e-9)
    assert on_model.equals(fit.predict(NEW, weights=weights))

    options = {"kind": "mean", "weights": weights, "scale": "response"}
    ends = np.quantile(means, [0.025, 0.975], axis=1).T
    np.testing.assert_allclose(fit.predict(NEW, **options).iloc[:, 1:], ends, rtol=1e-3)
    np.testing.assert_allclose(
        fit.predict_draws(NEW, **options).to_numpy().reshape(-1, 3).T, means, rtol=1e-3
    )
    np.testing.assert_allclose(
        fit.predict_draws(NEW, scale="response"), inverse(fit.predict_draws(NEW)), 1e-9
    )


def test_a_log_model_predicts_the_total_that_undoing_its_mean_would_miss():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    fit = br.fit("log(y) ~ x", {"x": x, "y": np.exp(0.5 * x + rng.normal(size=4000))}, seed=1)
    found = fit.predict({"x": [0.0, 1.0]}, scale="response")["mean"]
    np.testing.assert_allclose(found, np.exp([0.5, 1.0]), rtol=0.06)


@pytest.mark.parametrize(("left", "df"), [("sqrt(y)", 2.5), ("cbrt(y)", 5), ("log(y / (1 - y))", 1)])
def test_student_t_noise_leaves_a_mean_to_a_low_power(of, left, df):
    fit = of(left, family=br.StudentT(df), draws=20)
    linear, sd = linear_of(fit, NEW, offset=False), draws_of(fit, "sigma")
    means = conditional_means(INVERSES[left], linear, sd, stats.t(df), np.inf)
    np.testing.assert_allclose(fit.predict(NEW, scale="response")["mean"], means.mean(axis=1), rtol=3e-4)


@pytest.mark.parametrize(
    ("left", "family", "inverse"),
    [
        ("log(y)", br.StudentT(30), np.exp),
        ("sqrt(y)", br.StudentT(2), np.square),
        ("I(10 / y)", br.Gaussian(), lambda z: 10 / z),
    ],
)
def test_with_no_mean_it_is_the_median_under_its_own_name(of, left, family, inverse):
    fit = of(left, family=family)
    found = fit.predict(NEW, scale="response")
    assert list(found) == ["median", "lower", "upper"]
    assert "The median stands in its place" in found.attrs["notes"][0]
    np.testing.assert_allclose(found["median"], inverse(fit.predict(NEW, prob=1e-9)["lower"]), rtol=1e-6)
    assert (found["lower"] < found["median"]).all()
    assert (found["median"] < found["upper"]).all()
    with pytest.raises(br.BayesregError, match="mean"):
        fit.predict_draws(NEW, kind="mean", scale="response")


def test_a_new_cluster_adds_a_given_variance_to_the_mean(of):
    fit, new = of("log(y)", " + (1 | site)", cluster_scale=0.5), NEW.assign(site="new")
    sigma, sd, linear = draws_of(fit, "sigma"), draws_of(fit, "cluster_sd")[:, 0], linear_of(fit, NEW, (), 0)
    expected = np.exp(linear + (sigma**2 + sd**2) / 2).mean(axis=1)
    found = fit.predict(new, kind="mean", scale="response")
    np.testing.assert_allclose(found["mean"], expected, rtol=1e-7)
    for end, prob in (("lower", 0.025), ("upper", 0.975)):
        below = stats.norm.cdf(np.log(found[[end]].to_numpy()), linear + sigma**2 / 2, sd).mean(axis=1)
        np.testing.assert_allclose(below, prob, atol=1e-7)


@pytest.mark.parametrize(
    ("left", "family"), [("y", br.Gaussian()), ("I(y > 0.4)", br.Bernoulli()), ("count", br.Poisson())]
)
def test_with_nothing_to_undo_nothing_changes(of, left, family):
    fit = of(left, family=family)
    assert fit.predict(NEW, scale="response").equals(fit.predict(NEW))


@pytest.mark.parametrize("left", ["abs(y)", "I(y ** 2)", "log(y / t)", "I(y + y)", "I(1 / (y - 0.5))"])
def test_what_cannot_be_undone_is_refused(of, left):
    with pytest.raises(br.BayesregError, match="cannot undo"):
        of(left).predict(NEW, scale="response")


def test_other_refusals(of):
    fit = of("log(y)")
    for options, message in [
        ({"scale": "log"}, '"model" or "response"'),
        ({"scale": "response", "weights": 0}, "weight of 0"),
        ({"scale": "response", "weights": 1e-5}, "overflows"),
    ]:
        with pytest.raises(br.BayesregError, match=message):
            fit.predict(NEW, **options)


def test_a_saved_fit_undoes_the_same(of, tmp_path):
    fit = of("scale(sqrt(y))")
    again = br.load(fit.save(tmp_path / "fit.nc"))
    assert again.predict(NEW, scale="response").equals(fit.predict(NEW, scale="response"))


def test_a_point_estimate_gives_the_median(of):
    mode = of("log(y)").map()
    assert mode.predict(NEW, scale="response").equals(np.exp(mode.predict(NEW)).rename("y"))


def test_with_no_rows_a_reciprocal_s_sign_is_unknown():
    dd = pytest.importorskip("dask.dataframe")
    table = dd.from_pandas(TABLE[["a", "y"]], npartitions=2)
    assert br.fit("log(y) ~ a", table, seed=1).predict(NEW, scale="response")["lower"].min() > 0
    with pytest.raises(br.BayesregError, match="needs the rows"):
        br.fit("I(1 / y) ~ a", table, seed=1).predict(NEW, scale="response")
