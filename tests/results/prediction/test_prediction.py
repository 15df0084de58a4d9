import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayesreg as br
from bayesreg.results.summary.quantiles import mixture_quantile

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("df", [None, 0.5, 3, 1000])
@pytest.mark.parametrize("prob", [1e-6, 0.025, 0.45, 0.975, 1 - 1e-6])
def test_mixture_quantiles_are_exact(df, prob):
    rng = np.random.default_rng(0)
    location = rng.normal(size=(5, 200)) * [[0], [0.1], [3], [1e4], [1]]
    location[4] += 50 * (rng.random(200) < 0.3)  # two modes
    sd = np.exp(rng.normal(size=(5, 200)) * [[0], [0.1], [1], [0.1], [0.1]])
    noise, family = (stats.norm(), br.Gaussian()) if df is None else (stats.t(df), br.StudentT(df))
    found = [
        mixture_quantile(family, at[None], each, np.ones((1, 1)), prob)
        for at, each in zip(location, sd, strict=True)
    ]
    tail = noise.cdf if prob < 0.5 else noise.sf
    np.testing.assert_allclose(tail((found - location) / sd).mean(axis=1), min(prob, 1 - prob), rtol=1e-6)


def test_intervals_have_their_closed_form(make, table):
    """With σ and the scale fixed, the posterior predictive is Normal."""
    fit = make(prior=br.Normal(1.0), sigma=0.8, draws=2500, weights=table["w"], standardize=None)
    X = np.c_[np.ones(60), table[list("abcd")]]
    covariance = np.linalg.inv((X.T * table["w"].to_numpy()) @ X / 0.64 + np.diag([0.0, 1, 1, 1, 1]))
    mean = X @ covariance @ X.T @ (table["w"] * table["y"]) / 0.64
    of_mean = np.sqrt(np.diag(X @ covariance @ X.T))
    for options, sd in [
        ({"kind": "mean", "prob": 0.8}, of_mean),
        ({"weights": "w", "prob": 0.8}, np.sqrt(of_mean**2 + 0.64 / table["w"].to_numpy())),
    ]:
        expected = mean[:, None] + np.outer(sd, stats.norm.ppf([0.5, 0.1, 0.9]))
        # 10,000 independent draws give the 10% quantile to 0.017 sd.
        assert (np.abs(fit.predict(table, **options) - expected) < 0.075 * of_mean[:, None]).all(axis=None)


def test_student_intervals_solve_the_mixture(make, table, flat):
    fit = make(family=br.StudentT(3))
    linear = flat(fit, "intercept") + flat(fit, "beta") @ table[list("abcd")].iloc[0]
    upper = optimize.brentq(
        lambda q: stats.t.cdf(q, 3, linear, flat(fit, "sigma") / 2).mean() - 0.975, -99, 99
    )
    assert fit.predict(table[:1], weights=4)["upper"].item() == pytest.approx(upper, rel=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(4)], ids=str)
def test_intervals_cover_95_percent_of_data_drawn_from_the_model(family):
    rng, shares = np.random.default_rng(3), []
    for seed in range(120):
        X, weights = rng.normal(size=(52, 6)), rng.uniform(0.3, 3, 52)
        sigma, lam = np.sqrt(2 / rng.gamma(3)), rng.gamma(4, 1 / 4)
        noise = rng.normal(size=52) if family == br.Gaussian() else rng.standard_t(4, 52)
        y = X @ rng.laplace(0, sigma / lam, 6) + sigma * noise / np.sqrt(weights)
        model = {
            "prior": br.ParkCasella(br.Gamma(4, 4)),
            "sigma": br.InverseGammaOnSquare(3, 2),
            "family": family,
        }
        run = {"draws": 400, "chains": 1, "seed": seed, "check": False}
        fit = br.fit(X[:12], y[:12], weights=weights[:12], standardize=None, intercept=False, **model, **run)
        found = fit.predict(X[12:], weights=weights[12:])
        shares.append(np.mean((found["lower"] < y[12:]) & (y[12:] < found["upper"])))
    error = stats.sem(shares)
    assert error < 0.01
    assert abs(np.mean(shares) - 0.95) < 3 * error


def test_a_row_does_not_depend_on_its_batch_or_on_the_order_of_columns(any_fit, table):
    options = {} if any_fit.classes else {"weights": "w"}
    whole = any_fit.predict(table, **options)
    assert whole.index.equals(table.index)
    assert whole.columns.tolist() == ["mean", "lower", "upper"]
    for rows in ([5], [9, 3, 3, 50, 1, 0, 59]):
        part = any_fit.predict(table.iloc[rows, ::-1].drop(columns="y"), **options)
        pd.testing.assert_frame_equal(part, whole.iloc[rows], rtol=1e-11)


def test_every_form_of_new_data_gives_the_same(fit, table, monkeypatch):
    X = table[list("abcd")]
    expected = fit.predict(X)
    pd.testing.assert_frame_equal(fit.predict(), expected)
    np.testing.assert_allclose(expected["mean"], fit.mean().predict(X))
    for one in (X.iloc[2], X.iloc[2].to_dict(), X.to_numpy()[2], X.to_numpy()[2:3].tolist()):
        np.testing.assert_allclose(fit.predict(one), expected[2:3])
    assert fit.predict(X[:0]).shape == (0, 3)
    monkeypatch.setattr("bayesreg.encoding.encoder.BATCH_CELLS", 28)
    pd.testing.assert_frame_equal(fit.predict(X), expected)


def test_a_series_keeps_its_index(table):
    fit = br.fit(table["a"], table["y"], draws=5, check=False)
    for new in (table["a"], table["a"].rename(None)):
        pd.testing.assert_frame_equal(fit.predict(new), fit.predict())


def test_a_column_far_from_zero_costs_no_digits(table):
    data = table[["a", "y"]].assign(a=(table["a"] * 64).round())
    near, far = (
        br.fit(each, "y", prior=br.Normal(1), sigma=1, seed=1)
        for each in (data, data.assign(a=data["a"] + 2**40))
    )
    np.testing.assert_allclose(far.predict(), near.predict(), atol=1e-5)


def test_class_probabilities_average_over_the_draws(make, table, flat):
    fit = make(family=br.Bernoulli())
    chance = 1 / (
        1 + np.exp(-(table[list("abcd")].to_numpy() @ flat(fit, "beta").T + flat(fit, "intercept")))
    )
    assert fit.classes == ("no", "yes")
    np.testing.assert_allclose(
        fit.predict(table), np.c_[chance.mean(1), np.quantile(chance, [0.025, 0.975], 1).T]
    )
    assert chance.mean(1)[table["answer"] == "yes"].mean() > 0.65
    for options in ({"kind": "observation"}, {"weights": 2}):
        with pytest.raises(br.BayesregError, match=r"class|Bernoulli"):
            fit.predict(table, **options)


def test_draws_agree_with_the_intervals(any_fit, table):
    options = {} if any_fit.classes else {"weights": "w"}
    draws, found = any_fit.predict_draws(table, **options), any_fit.predict(table, **options)
    assert draws.sizes == {"chain": 4, "draw": 500, "obs": 60}
    assert draws["obs"].to_numpy().tolist() == table.index.tolist()
    np.testing.assert_allclose(
        any_fit.predict_draws(table, kind="mean").mean(["chain", "draw"]), found["mean"]
    )
    values = draws.to_numpy()
    event, chance = (
        (values == 1, found["mean"].mean()) if any_fit.classes else (values > found["upper"].values, 0.025)
    )
    assert abs(event.mean() - chance) < 4 * np.sqrt(chance * (1 - chance) / event.size)


def test_draws_follow_their_seed_and_can_be_fewer(fit, table):
    assert fit.predict_draws(table[:2]).equals(fit.predict_draws(table[:2]))
    assert not fit.predict_draws(table[:2]).equals(fit.predict_draws(table[:2], seed=5))
    few = fit.predict_draws(table, kind="mean", draws=10)
    assert few.equals(fit.predict_draws(table, kind="mean").isel(draw=slice(None, None, 100)))


@pytest.mark.parametrize("seed", [None, 5])
def test_rows_predicted_in_separate_calls_have_independent_noise(fit, table, seed):
    """Otherwise a total over batches would be far too uncertain."""

    def noise(row):
        return (fit.predict_draws(row, seed=seed) - fit.predict_draws(row, kind="mean")).to_numpy().ravel()

    first = table[:1]
    for other in (table[1:2].set_axis(first.index), first.set_axis(["a twin"])):
        assert abs(np.corrcoef(noise(first), noise(other))[0, 1]) < 4 / np.sqrt(4000)


def test_levels_at_prediction(table):
    data = table[["a", "y"]].assign(group=list("abc") * 20)
    fit = br.fit("y ~ .", data, seed=1, check=False, draws=100)
    pd.testing.assert_frame_equal(fit.predict(data[1:2]), fit.predict(data)[1:2])
    new = pd.DataFrame({"a": 1.0, "group": list("abcd")})
    with pytest.raises(br.BayesregError, match=r"'group'.*'d'|'d'.*'group'"):
        fit.predict(new)
    means = fit.predict(new, unseen="average")["mean"]
    assert means[3] == pytest.approx(means[:3].mean())


def test_weights_out_of_step_with_the_rows_are_refused(fit, table):
    for rows in (table, None):
        fit.predict(rows, weights=table["w"])
        with pytest.raises(br.BayesregError, match="different indexes"):
            fit.predict(rows, weights=table["w"][::-1])


@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(4)], ids=str)
def test_a_row_of_weight_zero_has_its_mean_and_an_unbounded_observation(make, table, family):
    new = table.assign(w=table["w"].mask(np.arange(60) % 7 == 0, 0))
    zero, fit = (new["w"] == 0).to_numpy(), make(weights=new["w"], family=family)
    expected = fit.predict(table, weights="w")
    expected.loc[zero, ["lower", "upper"]] = [-np.inf, np.inf]
    for weights in ("w", new["w"]):
        pd.testing.assert_frame_equal(fit.predict(new, weights=weights), expected)
        pd.testing.assert_frame_equal(
            fit.predict(new, weights=weights, kind="mean"), fit.predict(new, kind="mean")
        )
    pd.testing.assert_frame_equal(fit.predict(new[zero], weights=0), expected[zero])
    draws = fit.predict_draws(new, weights="w").to_numpy()
    assert np.isinf(draws[..., zero]).all()
    assert np.isfinite(draws[..., ~zero]).all()


def test_a_weighted_fit_says_when_new_rows_have_no_weights(make, table):
    fit = make(weights=table["w"])
    with pytest.warns(br.BayesregWarning, match="weight 1"):
        found = fit.predict(table)
    pd.testing.assert_frame_equal(found, fit.predict(table, weights=1))
    pd.testing.assert_frame_equal(fit.predict(), fit.predict(table, weights=table["w"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prob": 95}, "between 0 and 1"),
        ({"kind": "new"}, "kind must be"),
        ({"unseen": "skip"}, "unseen must be"),
        ({"weights": -1}, "positive"),
        ({"weights": "answer"}, "positive"),
        ({"weights": "nothing"}, "no column"),
        ({"weights": [1, 2]}, "60 rows but weights has 2"),
        ({"weights": pd.Series(np.ones(60))}, "different indexes"),
    ],
)
def test_bad_options_are_refused(fit, table, options, cause):
    with pytest.raises(br.BayesregError, match=cause):
        fit.predict(table, **options)


def test_a_row_too_far_out_to_compute_is_refused(fit, table):
    with pytest.raises(br.BayesregError, match=r"row 1.*overflows"):
        fit.predict(table[:3].assign(c=[0, 1e308, 0]))


def test_a_dask_fit_predicts_new_rows_only(dask_fit, fit, table):
    np.testing.assert_allclose(dask_fit.predict(table), fit.predict(table), atol=0.06)
    with pytest.raises(br.BayesregError, match="needs the rows"):
        dask_fit.predict()


@pytest.mark.slow
def test_memory_does_not_grow_with_rows_times_draws(fit):
    new = np.random.default_rng(0).normal([0, 5000, 0, -3], [1, 100, 0.01, 1], size=(2000, 4))
    tracemalloc.start()
    fit.predict(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 4000 * 8 / 2


def test_draws_that_cannot_fit_in_memory_are_refused(fit, table, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 1e6}))
    for request in (lambda: fit.predict_draws(table), fit.add_log_likelihood, fit.add_posterior_predictive):
        with pytest.raises(br.BayesregError, match="GB of memory"):
            request()


def test_an_estimate_widens_small_integers_a_piece_at_a_time():
    new = np.random.default_rng(0).integers(0, 3, (200_000, 100), dtype=np.int8)
    estimate = br.fit(new[:50], new[:50, 0] + np.arange(50) / 50, draws=20, check=False).mean()
    tracemalloc.start()
    try:
        found = estimate.predict(new)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * new.size
    np.testing.assert_allclose(found[-9:], estimate.intercept + new[-9:] @ estimate.coef.to_numpy())


@pytest.mark.slow
@pytest.mark.filterwarnings("error::bayesreg.errors.BayesregWarning")
def test_the_column_of_weights_is_read_from_new_rows(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=80), "w": rng.choice([0.25, 16.0], 80)})
    table["y"] = np.exp(table.x + rng.normal(size=80) / np.sqrt(table.w))
    fresh = br.fit("log(y) ~ x", table, weights="w", seed=1)
    for fit in (fresh, br.load(fresh.save(tmp_path / "fit.nc", rows=True))):
        for scale in ("model", "response"):
            pd.testing.assert_frame_equal(fit.predict(table, scale=scale), fit.predict(scale=scale))
        assert fit.predict_draws(table, seed=1).equals(fit.predict_draws(table, weights="w", seed=1))
    given = fresh.predict(table, weights=16)
    assert np.ptp(given["upper"] - given["lower"]) < 0.2
    assert fresh.predict(table.assign(w=np.nan), kind="mean").notna().all(axis=None)
    for without in (table.drop(columns="w"), table.assign(w=np.nan)):
        with pytest.warns(br.BayesregWarning, match="weight 1"):
            fresh.predict(without)
