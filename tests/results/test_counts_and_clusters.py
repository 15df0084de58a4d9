"""Predictions, scores and tables with offsets, clusters, counts and weights, against independent formulas."""

import pickle
import tracemalloc

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

import bayesreg as br
from bayesreg.results.fit import posterior_of
from bayesreg.results.prediction.predictive import UncertainPredictive
from bayesreg.results.summary.quantiles import count_quantile
from tests.results.made_up import clustered_table, draws_of, linear_of, made_up

TABLE = clustered_table()
TERMS = "a + b + offset(log(t))"
BOTH = ("site", "rater")
FAMILIES = {
    "gaussian": ("y", br.Gaussian()),
    "student": ("y", br.StudentT(4)),
    "bernoulli": ("event", br.Bernoulli()),
    "poisson": ("count", br.Poisson()),
    "negative": ("count", br.NegativeBinomial()),
}
GRID = np.linspace(-7, 7, 281)  # for integrals over a standard Normal, by the trapezoid rule
SHARES = stats.norm.pdf(GRID) * (GRID[1] - GRID[0])

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k", "ignore:Estimated shape parameter")


@pytest.fixture(scope="module")
def of_kind(fit):
    def of_kind(kind, clusters=" + (1 | site) + (1 | rater)", table=TABLE, **options):
        response, family = FAMILIES[kind]
        return made_up(f"{response} ~ {TERMS}{clusters}", table, fit.sampling, family=family, **options)

    return of_kind


def distribution(kind, fit, linear, weights=1.0):
    """SciPy's, with the draws along the last axis."""
    if kind == "negative":
        size = draws_of(fit, "dispersion")
        return stats.nbinom(size, size / (size + np.exp(linear)))
    if kind in ("poisson", "bernoulli"):
        return stats.poisson(np.exp(linear)) if kind == "poisson" else stats.bernoulli(special.expit(linear))
    sd = draws_of(fit, "sigma") / np.sqrt(weights)
    return stats.norm(linear, sd) if kind == "gaussian" else stats.t(4, linear, sd)


@pytest.mark.parametrize("kind", FAMILIES)
def test_every_score_and_mean_has_the_offset_the_effects_and_the_weights(of_kind, kind):
    weights = TABLE[["w"]].to_numpy() + 0.5  # under whole weights, loo leaves out single observations
    fit = of_kind(kind, weights=weights.ravel())
    y, exact = (
        TABLE[[FAMILIES[kind][0]]].to_numpy(float),
        distribution(kind, fit, linear_of(fit, TABLE, BOTH), weights),
    )
    pointwise = exact.logpdf(y) if fit.family.has_sigma else weights * exact.logpmf(y)
    np.testing.assert_allclose(
        fit.add_log_likelihood()["log_likelihood"]["y"].to_numpy().reshape(400, -1).T, pointwise
    )
    for rows in (None, TABLE):
        np.testing.assert_allclose(fit.predict(rows, kind="mean")["mean"], exact.mean().mean(axis=1))
    ours, theirs = fit.loo(), arviz_stats.loo(fit.idata, pointwise=True)
    np.testing.assert_allclose(ours.elpd_i, theirs.elpd_i, rtol=1e-6)
    assert pickle.loads(pickle.dumps(ours)).predicts == "new rows"
    assert "new rows of known clusters, and not for a new site or rater" in repr(ours)

    replicated = fit.add_posterior_predictive()["posterior_predictive"]["y"].to_numpy().reshape(400, -1).T
    scores = (replicated - exact.mean()) / exact.std()
    assert abs(scores.mean()) < 4 / np.sqrt(scores.size)
    assert scores.std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("kind", ["gaussian", "bernoulli", "poisson", "negative"])
def test_r2_is_of_the_whole_linear_predictor(of_kind, kind):
    fit, rows = of_kind(kind, **{"weights": "w"} if kind != "gaussian" else {}), TABLE
    if kind != "gaussian":  # weights count rows
        rows = TABLE.loc[TABLE.index.repeat(TABLE["w"])]
    exact = distribution(kind, fit, linear_of(fit, rows, BOTH))
    explained, noise = exact.mean().var(axis=0, ddof=1), exact.var().mean(axis=0)
    if kind == "poisson":
        noise = (rows[["count"]].to_numpy() - exact.mean()).var(axis=0, ddof=1)
    assert fit.r2()["mean"] == pytest.approx(np.mean(explained / (explained + noise)), rel=1e-10)


def test_a_new_cluster_adds_its_variance_to_gaussian_noise_exactly(of_kind):
    fit = of_kind("gaussian")
    new = TABLE.iloc[:4].assign(site=["u", "new", "v", "other"], rater=["p", "p", "new", None])
    site, rater = draws_of(fit, "cluster_sd").T ** 2
    known = [BOTH, ("rater",), ("site",), ()]
    linear = np.vstack([linear_of(fit, new.iloc[[i]], each) for i, each in enumerate(known)])
    between = np.array([0 * site, site, rater, site + rater])
    noise = draws_of(fit, "sigma") ** 2 / new[["w"]].to_numpy()
    for kind, variance, rows in (
        ("observation", between + noise, slice(None)),
        ("mean", between, slice(1, None)),
    ):
        found = fit.predict(new, kind=kind, prob=0.9, weights="w")[rows]
        np.testing.assert_allclose(found["mean"], linear[rows].mean(axis=1))
        for end, prob in (("lower", 0.05), ("upper", 0.95)):
            below = stats.norm.cdf(found[[end]], linear[rows], np.sqrt(variance[rows]))
            np.testing.assert_allclose(below.mean(axis=1), prob, rtol=1e-8)


@pytest.mark.parametrize(("kind", "scale"), [("bernoulli", None), ("poisson", 1.2)])
def test_the_mean_of_a_new_cluster_integrates_the_link(of_kind, kind, scale):
    """A count has one if the clusters' sd is given."""
    fit = of_kind(kind, " + (1 | site)", sds=(1.2,), cluster_scale=scale)
    new = TABLE.iloc[:3].assign(site="new")
    linear, sd = linear_of(fit, new), draws_of(fit, "cluster_sd")[:, 0]
    if kind == "poisson":
        expected, link = np.exp(linear + sd**2 / 2), np.log
    else:
        expected, _ = integrate.quad_vec(lambda z: special.expit(linear + sd * z) * stats.norm.pdf(z), -9, 9)
        link = special.logit
    found = fit.predict(new, kind="mean")
    np.testing.assert_allclose(found["mean"], expected.mean(axis=1), rtol=1e-6)
    np.testing.assert_allclose(stats.norm.cdf(link(found[["upper"]]), linear, sd).mean(axis=1), 0.975)


@pytest.mark.parametrize("kind", ["student", "poisson", "negative"])
def test_other_noise_in_a_new_cluster_matches_quadrature(of_kind, kind):
    fit, new = (
        of_kind(kind, " + (1 | site)", sds=(1.0,), draws=50),
        TABLE.iloc[:3].assign(site="new", t=[1, 30, 1e4]),
    )
    linear = linear_of(fit, new)[:, None] + GRID[:, None] * draws_of(fit, "cluster_sd")[:, 0]
    found, exact = fit.predict(new), distribution(kind, fit, linear)
    for end, prob in (("lower", 0.025), ("upper", 0.975)):
        at = found[end].to_numpy()[:, None, None]
        assert np.all(exact.cdf(at).mean(axis=2) @ SHARES > prob - 5e-4)
        assert np.all(exact.cdf(at - (kind != "student")).mean(axis=2) @ SHARES < prob + 5e-4)
    np.testing.assert_allclose(found.iloc[[1]], fit.predict(new.iloc[[1]]), rtol=1e-10)


@pytest.mark.parametrize("kind", ["poisson", "negative"])
@pytest.mark.parametrize("spread", [0.01, 1.0])
def test_a_count_s_interval_ends_at_the_mixture_s_own_quantiles(of_kind, kind, spread):
    fit, new = of_kind(kind, "", spread=spread), TABLE.iloc[:40].assign(t=np.geomspace(1e-6, 1e9, 40))
    exact = distribution(kind, fit, linear_of(fit, new))
    for inside in (0.5, 0.99):
        found = fit.predict(new, prob=inside)
        for end, prob in (("lower", (1 - inside) / 2), ("upper", (1 + inside) / 2)):
            at = found[[end]].to_numpy()
            assert np.all(at % 1 == 0)
            assert np.all(exact.cdf(at).mean(axis=1) >= prob - 1e-12)
            assert np.all(exact.cdf(at - 1).mean(axis=1) < prob + 1e-12)


@pytest.mark.parametrize("start", [0.0, 7.0, 1e12])
def test_the_search_for_a_count_needs_no_good_start(start):
    means = np.geomspace(1e-3, 1e6, 60)
    for prob in (1e-4, 0.3, 0.999):
        found = count_quantile(
            br.Poisson(), np.log(means)[:, None], np.ones((60, 1)), prob, np.full(60, start)
        )
        np.testing.assert_array_equal(found, stats.poisson.ppf(prob, means))


def test_rows_of_one_new_cluster_share_its_drawn_effect(of_kind):
    fit = of_kind("gaussian", " + (1 | site)", draws=1000)
    new = TABLE.iloc[:4].assign(site=["new", "other", "new", "u"])
    draws = fit.predict_draws(new, kind="mean").to_numpy().reshape(-1, 4).T
    first, other, again, known = draws - linear_of(fit, new)
    np.testing.assert_allclose(first, again, atol=1e-12)
    np.testing.assert_allclose(known, draws_of(fit, "cluster_effect", cluster="site[u]"), atol=1e-12)
    assert (
        stats.kstest(np.r_[first, other] / np.tile(draws_of(fit, "cluster_sd")[:, 0], 2), "norm").pvalue
        > 0.001
    )
    assert abs(np.corrcoef(first, other)[0, 1]) < 0.1


def test_an_offset_can_be_given_beside_the_rows(fit, of_kind):
    counts = of_kind("poisson", "")
    rates = np.exp(linear_of(counts, TABLE, offset=False)).mean(axis=1)
    for rows in (None, TABLE, TABLE.drop(columns="t")):
        np.testing.assert_allclose(counts.predict(rows, offset=np.log(2))["mean"], 2 * rates)
        np.testing.assert_allclose(
            counts.predict_draws(rows, kind="mean", offset=0).mean(("chain", "draw")), rates
        )
    for call, message in (
        (lambda: counts.predict(TABLE.drop(columns="t")), "offset"),
        (lambda: counts.predict(TABLE, offset=800), "overflows"),
        (lambda: counts.predict(TABLE, weights=2), "Leave them out"),
        (lambda: fit.predict(offset=1), "no offset"),
    ):
        with pytest.raises(br.BayesregError, match=message):
            call()


@pytest.mark.parametrize("kind", ["bernoulli", "poisson", "negative"])
def test_projection_minimises_the_weighted_divergence(of_kind, kind):
    fit = of_kind(kind, "", weights="w")
    target = distribution(kind, fit, linear_of(fit, TABLE)).mean().mean(axis=1)
    counts, size = (
        np.arange(2 if kind == "bernoulli" else 500)[:, None],
        posterior_of(fit).medians.get("dispersion"),
    )

    def log_mass(mean):
        if kind == "negative":
            return stats.nbinom.logpmf(counts, size, size / (size + mean))
        return (stats.poisson if kind == "poisson" else stats.bernoulli).logpmf(counts, mean)

    def divergence(coefficients):
        linear = coefficients[0] + coefficients[1] * TABLE["a"].to_numpy() + np.log(TABLE["t"].to_numpy())
        other = log_mass(special.expit(linear) if kind == "bernoulli" else np.exp(linear))
        return np.sum(np.exp(reference) * (reference - other), axis=0) @ TABLE["w"]

    reference = log_mass(target)
    expected, found = optimize.minimize(divergence, [1, 0.5], jac="3-point", tol=1e-8), fit.select(size=1)
    np.testing.assert_allclose([found.intercept, *found.coef], [*expected.x, 0], atol=1e-6)
    assert found.path.loc[1, "divergence"] == pytest.approx(expected.fun, abs=1e-8)
    assert found.suggested_size == 1


@pytest.mark.parametrize("names", [("site",), BOTH])
def test_projection_with_clusters_is_generalised_least_squares(of_kind, names):
    terms = "".join(f" + (1 | {name})" for name in names)
    table = TABLE.assign(b=TABLE["b"] + 3 * (TABLE["site"] == "u"))[:80]
    fit = of_kind("gaussian", terms, table, weights="w")
    indicators = [pd.get_dummies(table[name]).to_numpy(float) for name in names]
    sds, sigma = np.median(draws_of(fit, "cluster_sd"), axis=0), np.median(draws_of(fit, "sigma"))
    between = sum(sd**2 * each @ each.T for sd, each in zip(sds, indicators, strict=True))
    precision = np.linalg.inv(between + np.diag(sigma**2 / table["w"]))
    target, columns = linear_of(fit, table, offset=False).mean(axis=1), np.c_[np.ones(80), table["a"]]
    expected = np.linalg.solve(columns.T @ precision @ columns, columns.T @ precision @ target)
    lost, found = target - columns @ expected, fit.select(size=1)
    np.testing.assert_allclose([found.intercept, *found.coef], [*expected, 0], atol=1e-10)
    assert found.path.loc[1, "divergence"] == pytest.approx(lost @ precision @ lost / 2)
    fitted = linear_of(fit, table, names, offset=False).mean(axis=1) - lost + between @ precision @ lost
    np.testing.assert_allclose(found.predict(table, offset=0), fitted)


@pytest.mark.parametrize("names", [("site",), BOTH])
@pytest.mark.parametrize("kind", ["bernoulli", "poisson", "negative"])
def test_projection_with_clusters_under_a_link_minimises_the_penalised_divergence(of_kind, kind, names):
    table = TABLE.assign(b=TABLE["b"] + 3 * (TABLE["site"] == "u"))
    fit = of_kind(kind, "".join(f" + (1 | {name})" for name in names), table, weights="w")
    target = distribution(kind, fit, linear_of(fit, table, names)).mean().mean(axis=1)
    indicators = [pd.get_dummies(table[name]).to_numpy(float) for name in names]
    sds = np.repeat(np.median(draws_of(fit, "cluster_sd"), axis=0), [each.shape[1] for each in indicators])
    for size, kept in enumerate([[], ["a"]]):
        found = fit.select(size=size)
        assert found.names == kept
        mean = found.predict(table).to_numpy()
        dispersion = posterior_of(fit).medians.get("dispersion", np.inf)
        score = table["w"].to_numpy() * (target - mean) / (1 + mean / dispersion)
        moved = found.estimate.cluster_effect - fit.mean().cluster_effect
        np.testing.assert_allclose(score @ np.c_[np.ones(90), table[kept]], 0, atol=1e-4)
        np.testing.assert_allclose(score @ np.hstack(indicators), moved / sds**2, atol=1e-4)


@pytest.mark.parametrize("family", [br.Bernoulli(), br.Poisson(), br.NegativeBinomial()], ids=str)
def test_a_bare_selection_with_clusters_keeps_the_effect_and_not_the_clusters_noise(family):
    """`z` is constant in each site, so it would seem to matter if the effects were held."""
    rng, site = np.random.default_rng(0), np.arange(400) % 20
    table = pd.DataFrame({"site": site, "a": rng.normal(size=400), "b": rng.normal(size=400)})
    table["z"], linear = rng.normal(size=20)[site], table["a"] + rng.normal(size=20)[site]
    table["y"] = rng.logistic(linear) > 0 if family == br.Bernoulli() else rng.poisson(np.exp(linear))
    fit = br.fit("y ~ a + b + z + (1 | site)", table, family=family, seed=1, draws=300, check=False)
    assert fit.select().names == ["a"]


@pytest.mark.parametrize("kind", FAMILIES)
def test_the_density_of_a_row_in_a_new_cluster_matches_quadrature(of_kind, kind):
    """The last row is precise beside the clusters' sd and far out, where few effects from the prior fall."""
    fit, rows = of_kind(kind, " + (1 | site)", draws=1000, spread=0.02), TABLE[:3]
    y = np.array([[0], [1], [1 if kind == "bernoulli" else 2 if fit.family.has_sigma else 90]], float)
    weights, linear, sd = (
        np.array([[1], [2], [900 if fit.family.has_sigma else 5]]),
        linear_of(fit, rows),
        draws_of(fit, "cluster_sd")[:, 0],
    )
    precisions, frequencies = (weights, np.ones((3, 1)))[:: 1 if fit.family.has_sigma else -1]
    found = UncertainPredictive(posterior_of(fit), linear, sd).log_density(y, precisions, frequencies)
    for i, own in enumerate(found):
        middle = np.log(y[i] + 1) if not fit.family.is_additive and not fit.classes else y[i]
        grid = middle + 0.05 * np.sinh(np.linspace(-6, 6, 301))
        exact = distribution(kind, fit, grid[:, None], weights[i])
        likelihood = exact.pdf(y[i]) if fit.family.has_sigma else exact.pmf(y[i]) ** weights[i]
        density = np.mean(likelihood * stats.norm.pdf(grid[:, None], linear[i], sd), axis=1)
        assert own == pytest.approx(np.log(integrate.simpson(density, x=grid)), abs=0.03)


def test_the_tables_have_the_sds_the_dispersion_and_the_effects(fit, of_kind):
    found = of_kind("negative")
    assert list(found.summary().index[-3:]) == ["dispersion", "cluster_sd[site]", "cluster_sd[rater]"]
    assert found.summary(coefs="cluster_sd")["mean"].tolist() == pytest.approx(
        draws_of(found, "cluster_sd").mean(axis=0)
    )
    for text in (
        "with an offset",
        "Clusters: 6 of site, with sd ~ HalfNormal(",
        "3 of rater",
        "cluster_sd[rater]",
    ):
        assert text in repr(found)
    row, draws = (
        found.cluster_effects().loc["rater[q]"],
        draws_of(found, "cluster_effect", cluster="rater[q]"),
    )
    assert row.iloc[:2].tolist() == ["rater", (TABLE["rater"] == "q").sum()]
    expected = [draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.025, 0.975])]
    assert row[["mean", "sd", "lower", "upper"]].tolist() == pytest.approx(expected)
    with pytest.raises(br.BayesregError, match="no clusters"):
        fit.cluster_effects()


@pytest.mark.parametrize(
    ("name", "place", "label"),
    [
        ("cluster_effect", 7, "cluster_effect[rater[q]]"),
        ("cluster_sd", 1, "cluster_sd[rater]"),
        ("dispersion", ..., "dispersion"),
    ],
)
def test_a_chain_that_strays_is_caught(of_kind, name, place, label):
    fit = of_kind("negative", draws=1000)
    assert fit.diagnostics().converged
    idata = fit.idata.copy(deep=True)
    idata["posterior"][name].to_numpy()[0, :, place] += 0.3
    assert f"for {label} " in br.Fit(fit._regression, idata, fit.sampling).diagnostics(screen=True).message


def test_the_hyperpriors_include_the_scales_and_the_dispersion(of_kind):
    fit = of_kind("negative", cluster_scale={"site": 0.8})
    group = fit.add_log_prior()["log_prior"]
    expected = stats.halfnorm.logpdf(draws_of(fit, "cluster_scale", clustering="rater"), scale=2.5)
    np.testing.assert_allclose(group["cluster_scale"].sum("clustering").to_numpy().ravel(), expected)
    expected = stats.halfcauchy.logpdf(draws_of(fit, "dispersion"), scale=5)
    np.testing.assert_allclose(group["dispersion"].to_numpy().ravel(), expected)


@pytest.mark.parametrize("kind", ["gaussian", "negative"])
def test_the_prior_predictive_draws_the_effects_and_the_dispersion(of_kind, kind):
    options = {"sigma": br.HalfNormal(2.0)} if kind == "gaussian" else {}
    fit = of_kind(kind, prior=br.Normal(0.2), cluster_scale=br.HalfNormal(0.5), **options)
    idata = fit.add_prior_predictive(draws=2000)
    prior = type("Prior", (), {"idata": {"posterior": idata["prior"]}})
    sd = draws_of(prior, "cluster_sd", clustering="rater")
    assert (
        stats.kstest(sd / (draws_of(prior, "sigma") if options else 1), "halfnorm", (0, 0.5)).pvalue > 0.001
    )
    assert stats.kstest(draws_of(prior, "cluster_effect", cluster="rater[p]") / sd, "norm").pvalue > 0.001
    exact, y = (
        distribution(kind, prior, linear_of(prior, TABLE[:5], BOTH)),
        idata["prior_predictive"]["y"].to_numpy()[0, :, :5].T,
    )
    uniform = np.random.default_rng(0).uniform(exact.cdf(y - (kind == "negative")), exact.cdf(y))
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 0.001


def test_fits_with_other_likelihood_weights_are_not_ranked(of_kind):
    with pytest.raises(br.BayesregError, match="their weights differ"):
        br.compare_models({"plain": of_kind("poisson"), "weighted": of_kind("poisson", weights="w")})
    table = br.compare_models(
        {"plain": of_kind("gaussian", ""), "weighted": of_kind("gaussian", weights="w")}
    )
    assert table.attrs["predicts"] == "new rows"
    assert "new rows of known clusters" in table.attrs["verdict"]


@pytest.mark.slow
def test_many_clusters_are_never_copied_whole(of_kind):
    table = clustered_table(30_000).assign(site=np.arange(30_000).clip(1))
    fit = of_kind("gaussian", " + (1 | site)", table)
    posterior, rng = posterior_of(fit), np.random.default_rng(0)
    tracemalloc.start()
    try:
        repr(fit), fit.cluster_effects(), fit.predict(table[:50]), fit.loo()
        posterior.likelihood.replicate(rng, np.arange(100), np.arange(300))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < posterior.effects.nbytes / 3


@pytest.mark.filterwarnings("ignore::bayesreg.BayesregWarning")
def test_projection_with_clusters_keeps_a_column_that_separates_the_classes():
    table = TABLE.assign(event=TABLE["a"] > 0)
    fit = br.fit("event ~ a + b + (1 | site)", table, family=br.Bernoulli(), seed=1, draws=300, check=False)
    found = fit.select()
    assert found.names == ["a"]
    assert found.path.loc[0, "farther"] == 0


def test_projection_keeps_nothing_where_the_clusters_settle_the_classes():
    table = TABLE.assign(event=TABLE["site"] > "w")
    fit = br.fit("event ~ a + b + (1 | site)", table, family=br.Bernoulli(), seed=1, draws=300, check=False)
    assert fit.select().names == []
