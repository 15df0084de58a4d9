"""Ordered classes, against R's polr and ordinalNet for the housing data; and the default family."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import bayesreg as br
from studies.ranked import cumulative_likelihood
from tests.correctness.verdict import SEED, batch_means, require_same_distribution, require_zero_mean

LEVELS = ["Low", "Medium", "High"]
HOUSING = "Sat ~ InflMedium + InflHigh + TypeApartment + TypeAtrium + TypeTerrace + ContHigh"
BY_FREQUENCY = {"weights": "Freq", "standardize": None}
QUICK = {"seed": SEED, "draws": 200, "check": False}


@pytest.fixture(scope="module")
def housing(data_folder):
    table = pd.read_csv(data_folder / "housing.csv")
    table["Sat"] = pd.Categorical(table.Sat, LEVELS, ordered=True)
    return pd.get_dummies(table, columns=["Infl", "Type", "Cont"], prefix_sep="", dtype=float)


def simulated(n=240):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(2, 1, (n, 2)), columns=["a", "b"]).assign(site=np.arange(n) % 12)
    table["score"] = np.digitize(table.a + rng.logistic(size=n), [1, 3])
    return table.assign(y=np.array(LEVELS)[table.score])


@pytest.fixture(scope="module")
def fit():
    return br.fit("y ~ a + b", simulated(), family=br.Ordinal(LEVELS), seed=SEED)


@pytest.mark.parametrize(
    ("strength", "expected", "likelihood"),
    [
        (
            1e-12,
            [0.566394, 1.288819, -0.572350, -0.366186, -1.091015, 0.360284, -0.496135, 0.690708],
            -1739.574650,
        ),
        (0.02, [0.015290, 0.541400, 0, 0, -0.210742, 0, -0.594859, 0.522447], -1784.425157),
        (0.005, [0.428073, 1.083436, -0.281322, 0, -0.730714, 0.225969, -0.415684, 0.747056], -1745.735223),
    ],
)
def test_the_modes_of_housing(housing, strength, expected, likelihood):
    mode = br.find_map(HOUSING, housing, prior=br.ParkCasella(1681 * strength), **BY_FREQUENCY)
    assert_allclose([*mode.coef, *mode.cuts], expected, atol=1e-6)
    assert (mode.cuts.index.tolist(), mode.kkt < 1e-12) == (["Low|Medium", "Medium|High"], True)
    chances = mode.predict(housing).to_numpy()[np.arange(len(housing)), housing.Sat.cat.codes]
    assert np.log(chances) @ housing.Freq == pytest.approx(likelihood, abs=1e-6)


def test_the_posterior_of_housing(housing):
    mean = np.array([0.4278, 1.0883, -0.3139, -0.0809, -0.7653, 0.2337, -0.4447, 0.7212])
    sd = np.array([0.1036, 0.1249, 0.1090, 0.1086, 0.1426, 0.0931, 0.1174, 0.1182])
    fit = br.fit(HOUSING, housing, prior=br.Laplace(1 / 8.405), draws=5000, seed=SEED, **BY_FREQUENCY)
    standard = (np.dstack([fit.idata.posterior["beta"], fit.idata.posterior["cut"]]) - mean) / sd
    moments = {"mean": batch_means(standard), "sd": batch_means(standard**2 - 1) / 2}
    require_zero_mean(moments, slack=0.0005 / sd, largest_error=0.02)


def test_two_levels_are_a_logistic_regression():
    table = simulated().assign(y=lambda rows: 1 * (rows.score > 0))
    options = {"prior": br.ParkCasella(2.0), "draws": 2000, "seed": SEED}
    ordinal, logistic = (
        br.fit("y ~ a + b", table, family=each, **options) for each in (br.Ordinal(), br.Bernoulli())
    )
    assert_allclose(
        [*ordinal.map().coef, *-ordinal.map().cuts], [*logistic.map().coef, logistic.map().intercept]
    )
    one, other = ordinal.idata.posterior, logistic.idata.posterior
    require_same_distribution(
        {"beta": one["beta"].to_numpy(), "level": -one["cut"].to_numpy()[..., 0]},
        {"beta": other["beta"].to_numpy(), "level": other["intercept"].to_numpy()},
    )


def test_each_level_has_its_probability_and_its_interval(fit):
    new, posterior = simulated()[:4], fit.idata.posterior
    beta, cuts = (np.concatenate(posterior[name].to_numpy()) for name in ("beta", "cut"))
    below = special.expit(cuts[:, None] - (beta @ new[["a", "b"]].to_numpy().T)[..., None])
    chances, found = np.diff(below, prepend=0, append=1), fit.predict(new, prob=0.8)
    assert found["mean"].columns.tolist() == list(fit.classes) == LEVELS
    assert_allclose(found["mean"], chances.mean(axis=0))
    assert_allclose([found["lower"], found["upper"]], np.quantile(chances, [0.1, 0.9], axis=0))
    assert_allclose(
        fit.predict_draws(new, kind="mean").sel(level="High").to_numpy().reshape(-1, 4), chances[..., 2]
    )
    assert_allclose(fit.mean().cuts, cuts.mean(axis=0))
    assert fit.summary(scale="ratio").index[0] == "odds_ratio[a]"


def test_a_new_cluster_and_a_gap_widen_the_probabilities():
    table = simulated().assign(score=lambda rows: np.minimum(rows.score + (rows.site % 3 == 0), 2))
    fit = br.fit("score ~ a + b + (1 | site)", table, family=br.Ordinal(), missing="impute", **QUICK)
    new = table.iloc[[1, 1, 1]].assign(site=[1, 99, 1], a=[2, 2, np.nan])
    found, drawn = fit.predict(new), fit.predict_draws(new, kind="mean")
    known, *others = (found["upper"] - found["lower"])[2]
    assert min(others) > 1.3 * known
    assert_allclose(found["mean"].sum(axis=1), 1)
    assert_allclose(found["mean"], drawn.mean(("chain", "draw")), atol=0.04)
    # A new cluster is harder to predict than a known one, and easier than with no predictor at all.
    shares = table.score.value_counts(normalize=True)
    assert np.log(table.score.map(shares)).sum() < fit.kfold(folds=3, clusters=True).elpd < fit.loo().elpd


def test_the_held_out_scores_are_of_the_probabilities(fit):
    found, y = fit.cross_predict(folds=3), simulated().score.to_numpy()
    chances, scores = found["mean"].to_numpy(), found.attrs["scores"]
    expected, pairs = chances @ np.arange(3), y[:, None] > y
    assert scores["rps"] == pytest.approx(
        np.mean((chances.cumsum(axis=1) - (y[:, None] <= range(3)))[:, :2] ** 2)
    )
    assert scores["concordance"] == pytest.approx((expected[:, None] > expected)[pairs].mean())
    assert scores["accuracy"] == pytest.approx(np.mean(chances.argmax(axis=1) == y))


def test_the_pointwise_likelihood_is_the_plain_one(fit):
    table, posterior = simulated(), fit.idata.posterior
    linear = posterior["beta"].to_numpy() @ table[["a", "b"]].to_numpy().T
    expected = cumulative_likelihood(table.score.to_numpy(), linear, posterior["cut"].to_numpy())
    assert_allclose(fit.add_log_likelihood()["log_likelihood"]["y"].sum("obs"), expected)


def test_every_way_to_declare_the_order_is_one_model():
    table, prior = simulated(), br.ParkCasella(3.0)
    expected = br.find_map("y ~ a + b", table, prior=prior, family=br.Ordinal(LEVELS))
    for y, family in (
        (pd.Categorical(table.y, ["None", *LEVELS], ordered=True), None),
        (np.array([-1, 2, 10])[table.score], br.Ordinal()),
        (table.score.astype(str), br.Ordinal()),
        (table.score / 2, br.Ordinal([0, 0.5, 1])),
    ):
        mode = br.find_map(table[["a", "b"]], y, prior=prior, family=family)
        assert_allclose([*mode.coef, *mode.cuts], [*expected.coef, *expected.cuts])
    reverse = br.find_map("y ~ a + b", table, prior=prior, family=br.Ordinal(LEVELS[::-1]))
    assert_allclose([*reverse.coef, *reverse.cuts], [*-expected.coef, *-expected.cuts[::-1]])


@pytest.mark.parametrize(
    ("y", "levels", "message"),
    [
        (lambda rows: rows.y, None, r"no declared order.*Ordinal\(levels=.*ordered=True"),
        (lambda rows: rows.y.astype("category"), None, "no declared order"),
        (lambda rows: rows.y, ["Low", "High"], "'Medium', which levels"),
        (lambda rows: rows.score / 2, None, "looks like a measurement"),
        (lambda rows: rows.index, None, "240 levels, and the limit is 100"),
        (3, None, "nothing to order"),
        (3, "abc", "two or more different levels"),
    ],
)
def test_a_fault_in_the_levels_is_named(y, levels, message):
    with pytest.raises(br.BayesregError, match=message):
        br.fit("y ~ a", simulated().assign(y=y), family=br.Ordinal(levels))


def test_a_column_that_orders_the_levels_needs_a_light_tailed_prior():
    table, family = simulated().assign(b=lambda rows: rows.score + rows.b / 100), br.Ordinal(LEVELS)
    for options in ({"penalty_factor": {"b": 0}}, {"prior": br.Horseshoe()}):
        with pytest.raises(br.BayesregError, match="improper"):
            br.fit("y ~ a + b", table, family=family, **options)
    assert br.find_map("y ~ a + b", table, family=family, prior=br.ParkCasella(0.1)).kkt < 1e-10


@pytest.mark.slow
def test_a_level_of_one_row_is_fitted_and_cannot_be_held_out():
    table = simulated().assign(score=lambda rows: rows.score.mask(rows.index == 0, 7))
    fit = br.fit("score ~ a + b", table, family=br.Ordinal(), seed=SEED)
    assert fit.diagnostics().converged
    with pytest.raises(br.BayesregError, match="a row of the level 7"):
        fit.kfold()


def test_the_figure_has_each_level_in_each_third(fit):
    axes = br.plots.predictive(fit).axes[0]
    low, _, high = (line.get_ydata() for line in axes.lines)
    assert [text.get_text() for text in axes.get_xticklabels()] == LEVELS
    assert (low.sum(), low[0] > high[0], low[2] < high[2]) == (pytest.approx(1), True, True)


@pytest.mark.parametrize(
    ("left", "kind"),
    [
        ("Surv(a + 9, score > 0)", br.Cox),
        ("cbind(score, 2 - score)", br.Binomial),
        ("score | trials(2)", br.Binomial),
        ("ordered", br.Ordinal),
        ("`Surv(x, y)`", br.Gaussian),
        ("answer", br.Bernoulli),
        ("score", br.Gaussian),
    ],
)
def test_a_response_chooses_its_own_family(left, kind):
    table = simulated()
    table = table.assign(
        ordered=pd.Categorical(table.y, LEVELS, ordered=True), answer=np.where(table.score, "yes", "no")
    )
    table["Surv(x, y)"] = table.a
    assert type(br.fit(f"{left} ~ b", table, **QUICK).family) is kind
    if left in table:
        for data in (
            (table[["b", left]], left),
            (table[["b"]], table[left]),
            (table[["b"]], table[left].array),
        ):
            assert type(br.fit(*data, **QUICK).family) is kind


def test_three_unordered_classes_are_refused_with_a_route_that_works():
    from sklearn.multiclass import OneVsRestClassifier

    table = simulated()
    with pytest.raises(br.BayesregError, match=r"OneVsRestClassifier\(br.BayesianClassifier\(\)\)"):
        br.fit("y ~ a + b", table)
    model = OneVsRestClassifier(br.BayesianClassifier()).fit(table[["a", "b"]], table.y)
    assert model.predict_proba(table[["a", "b"]]).shape == (240, 3)
