"""The joint mode of coefficients and cluster effects, against solutions that hold the indicators densely."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bayesreg as br
from bayesreg.estimates.least_squares import least_squares
from bayesreg.estimates.mode.kkt import kkt_residual
from bayesreg.estimates.tuning.cross_validation import Fold, Split, cross_validate, splits_of
from tests.held_regressions import regression_of

COLUMNS = list("abcd")
TERMS = {"one": ["site"], "crossed": ["site", "day"], "nested": ["site", "site:ward"]}
SCALES = {"site": 0.8, "day": 0.4, "site:ward": 1.5}
FAMILIES = [br.Gaussian(), br.StudentT(), br.Bernoulli(), br.Poisson(), br.NegativeBinomial(2.0)]
LASSO = br.ParkCasella(5.0)


def clustered(family, n=80):
    """Unbalanced, with a column that is constant within sites."""
    rng = np.random.default_rng(2)
    site, day = rng.binomial(7, 0.4, n), rng.integers(5, size=n)
    table = pd.DataFrame(rng.normal(1, 1, (n, 4)) * [1, 2, 0.5, 1], columns=COLUMNS)
    table = table.assign(d=site % 2, site=site, day=day, ward=rng.integers(2, size=n))
    table = table.assign(o=rng.normal(0, 0.5, n), w=rng.uniform(0.5, 3, n))
    linear = 0.7 * table.a - 0.3 * table.b + table.o + np.sin(2 * site) + 0.3 * np.cos(day)
    return table.assign(y=family.draw(rng, linear.to_numpy(), 0.7, 1.0))


def find(table, terms, family, prior=LASSO, **options):
    formula = " + ".join(["y ~ a + b + c + d + offset(o)", *(f"(1 | {term})" for term in terms)])
    options = {"sigma": 0.7 if family.has_sigma else None, "weights": "w", **options}
    scales = {term: SCALES[term] for term in terms}
    return br.find_map(formula, table, prior=prior, family=family, cluster_scale=scales, **options)


def indicators(table, terms):
    """With the names of `cluster_effect`, and each one's scale."""
    parts = []
    for term in terms:
        labels = [f"{name}[" + table[name].astype(str) + "]" for name in term.split(":")]
        parts.append(pd.get_dummies(pd.concat(labels, axis=1).agg(":".join, axis=1), dtype=float))
    return pd.concat(parts, axis=1), np.repeat([SCALES[term] for term in terms], [p.shape[1] for p in parts])


@pytest.mark.parametrize("terms", TERMS.values(), ids=TERMS)
@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_the_lasso_against_a_general_optimiser(family, terms):
    table, sigma = clustered(family), 0.7 if family.has_sigma else 1.0
    X, y, w, offset = (table[name].to_numpy(float) for name in (COLUMNS, "y", "w", "o"))
    sd = np.sqrt(np.diag(np.cov(X.T, aweights=w, ddof=0)))
    Z, (U, scales) = (X - X.mean(axis=0)) / sd, indicators(table, terms)
    dense, factors = U.to_numpy(), np.array([1, 0, 2, 1])
    precisions, frequencies = (w, 1.0) if family.has_sigma else (1.0, w)

    def linear(point):
        return offset + point[0] + Z @ (point[1:5] - point[5:9]) + dense @ point[9:]

    def objective(point):
        prior = 5 / sigma * np.tile(factors, 2) @ point[1:9] + np.sum((point[9:] / (sigma * scales)) ** 2) / 2
        return prior - np.sum(frequencies * family.log_density(y, linear(point), sigma, precisions))

    bounds = [(None, None)] + [(0, None)] * 8 + [(None, None)] * len(scales)
    point = optimize.minimize(objective, np.zeros(len(bounds)), jac="3-point", bounds=bounds, tol=1e-15).x
    mode = find(table, terms, family, penalty_factor=factors)
    assert mode.kkt < 1e-11
    assert_allclose(mode.coef * sd, point[1:5] - point[5:9], atol=1e-5)
    assert_allclose(mode.cluster_effect[U.columns], point[9:], atol=1e-5)
    assert_allclose(mode.predict(table), family.mean(linear(point)), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("terms", TERMS.values(), ids=TERMS)
def test_ridge_and_least_squares_against_the_dense_covariance(terms, intercept):
    table = clustered(br.Gaussian())
    U, scales = indicators(table, terms)
    X, y = table[COLUMNS].assign(one=1.0).to_numpy()[:, : 4 + intercept], table.y - table.o
    precision = np.linalg.inv(np.diag(1 / table.w) + (U * scales**2).to_numpy() @ U.to_numpy().T)
    mode = find(table, terms, br.Gaussian(), br.ConjugateNormal(9.0), standardize=None, intercept=intercept)
    for estimate, l2 in ((mode, 9.0), (least_squares(regression_of(mode)), 0.0)):
        ridge = np.diag([l2] * 4 + [0] * intercept)
        beta = np.linalg.solve(X.T @ precision @ X + ridge, X.T @ precision @ y)
        assert_allclose([*estimate.coef, estimate.intercept][: len(beta)], beta, atol=1e-11)
        effects = scales**2 * (U.to_numpy().T @ precision @ (y - X @ beta))
        assert_allclose(estimate.cluster_effect[U.columns], effects, atol=1e-11)


def test_sleepstudy_at_its_reml_sds(data_folder, twin):
    table, formula = pd.read_csv(data_folder / "sleepstudy.csv"), "Reaction ~ Days + (1 | Subject)"
    options = {"sigma": 30.9912, "cluster_scale": 37.1238 / 30.9912}
    flat = br.find_map(formula, table, prior=br.ParkCasella(), penalty_factor=[0], **options)
    weak = br.find_map(formula, table, prior=br.ParkCasella(1e-9), **options)
    means = table.groupby("Subject").Reaction.mean()
    effects = (means - means.mean()) * 37.1238**2 / (37.1238**2 + 30.9912**2 / 10)
    for estimate in (flat, weak, twin(weak), least_squares(regression_of(flat))):
        assert_allclose([estimate.intercept, *estimate.coef], [251.4051, 10.4673], atol=5e-5)
        assert_allclose(estimate.cluster_effect, effects)
    assert "an sd of 37.12 for Subject" in flat.note
    assert (flat.penalty, flat.bound) == (br.Penalty(), 0)
    for refused in (twin, lambda mode: cross_validate(regression_of(mode))):
        with pytest.raises(br.BayesregError, match="No column is penalised"):
            refused(flat)


@pytest.mark.parametrize("family", FAMILIES[1:], ids=str)
def test_with_no_penalised_column_it_is_the_limit_of_weak_priors(family):
    table = clustered(family)
    flat = find(table, TERMS["crossed"], family, penalty_factor=[0] * 4)
    weak = find(table, TERMS["crossed"], family, br.ConjugateNormal(1e-10))
    assert_allclose(flat.predict(table), weak.predict(table), atol=1e-8)


@pytest.mark.parametrize(
    "prior",
    [
        *(LASSO, br.ConjugateNormal(9.0), br.ElasticNet(4.0, 1.5)),
        pytest.param(br.GroupLasso(5.0, [0, 1, 0, 2]), marks=pytest.mark.exhaustive),
    ],
    ids=str,
)
def test_gaussian_noise_keeps_its_twin(twin, prior):
    table = clustered(br.Gaussian())
    for terms, factors in zip(TERMS.values(), (None, [1, 0, 1, 2], [2, 1, 2, 0]), strict=True):
        mode = find(table, terms, br.Gaussian(), prior, penalty_factor=factors)
        found = twin(mode)
        assert found.converged
        assert_allclose(found.coef, mode.coef, atol=1e-8)
        assert_allclose(found.predict(table), mode.predict(table), atol=1e-8)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_a_group_lasso_is_certified_and_the_certificate_covers_the_effects(family):
    mode = find(clustered(family), TERMS["crossed"], family, br.GroupLasso(5.0, [0, 1, 0, 2]))
    regression, found = regression_of(mode), mode._coefficients
    assert mode.kkt < 1e-11
    # Each row has one site and one day, so this changes no fitted value.
    trade = regression.clusters.by_effect([1e-5, -1e-5])
    penalty = regression.uniform_penalty(mode.penalty)
    assert kkt_residual(regression, penalty, mode.sigma, found._replace(effects=found.effects + trade)) > 1e-8


def test_a_response_far_from_zero_keeps_its_digits():
    table = clustered(br.Gaussian()).assign(o=0.0).eval("y = floor(1024 * y) / 1024")
    near, far = (find(table.assign(y=table.y + shift), ["site"], br.Gaussian()) for shift in (0, 2.0**23))
    assert_allclose(far.coef, near.coef, atol=1e-12)
    assert_allclose(far.cluster_effect, near.cluster_effect, atol=1e-12)


def test_a_new_cluster_has_no_effect():
    table = clustered(br.Poisson())
    mode = find(table, TERMS["crossed"], br.Poisson())
    effects = mode.cluster_effect[[f"site[{site}]" for site in table.site]].to_numpy()
    assert_allclose(mode.predict(table.assign(site=99)), mode.predict(table) / np.exp(effects))
    assert "clusters are in .cluster_effect" in repr(mode)


@pytest.mark.slow
@pytest.mark.parametrize("family", [br.Gaussian(), br.Poisson()], ids=str)
def test_cross_validation_predicts_with_the_effects_of_the_other_rows(family):
    table, terms = clustered(family), TERMS["nested"]
    regression = regression_of(find(table, terms, family))
    alone = table.groupby(["site", "ward"]).y.transform("size").to_numpy() == 1
    assert alone.any()
    for training, held_out, *_ in splits_of(regression):
        kept, out = table.iloc[training], table.iloc[held_out]
        sigma = 0.7 if family.has_sigma else 1.0
        mean = find(kept, terms, family, br.ParkCasella(4 / sigma * kept.w.sum() / table.w.sum())).predict(
            out
        )
        half_deviance = stats.poisson.logpmf(out.y, out.y) - stats.poisson.logpmf(out.y, mean)
        losses = (out.y - mean) ** 2 if family.has_sigma else half_deviance
        loss = Fold(regression, "lasso", Split(training, held_out)).loss(br.Penalty(l1=4))
        assert loss == pytest.approx(np.average(losses, weights=out.w), rel=1e-6)
    found = cross_validate(regression)
    mode = find(table, terms, family, br.ParkCasella(found.penalty.l1 / sigma))
    assert found.converged
    assert_allclose(found.predict(table), mode.predict(table), atol=1e-8)


@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli()], ids=str)
def test_a_bound_gives_back_its_penalty(family):
    table = clustered(family)
    mode, formula = find(table, ["site"], family), "y ~ a + b + c + d + offset(o) + (1 | site)"
    options = {"bound": mode.bound, "family": family, "weights": "w"}
    found = br.penalty_for_bound(formula, table, cluster_scale=SCALES["site"], **options)
    assert found.l1 == pytest.approx(mode.penalty.l1, rel=1e-9)
    with pytest.raises(br.BayesregError, match="number for cluster_scale"):
        br.penalty_for_bound(formula, table, **options)


def test_refusals(twin):
    table = clustered(br.Poisson())
    with pytest.raises(br.BayesregError, match=r"number for cluster_scale\[site\]"):
        br.find_map("y ~ a + (1 | site)", table, prior=LASSO, sigma=1)
    with pytest.raises(br.BayesregError, match="no joint mode"):
        find(table, ["site"], br.Gaussian(), sigma=None, kind="joint")
    with pytest.raises(br.BayesregError, match="no random intercepts"):
        twin(find(table, ["site"], br.Poisson()))
