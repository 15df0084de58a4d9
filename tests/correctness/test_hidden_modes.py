"""Posteriors with a mode that a chain from the ridge fit never visits."""

import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

import bayesreg as br
from bayesreg.design.design import Design
from bayesreg.encoding.dataset import make_dataset
from bayesreg.model import Regression
from bayesreg.sampling.multimodal.starts import find_starts
from studies import hidden_modes, importance, reference
from tests.correctness.modes import require_jumps_to_match_sweeps, require_same_share
from tests.correctness.verdict import SEED

pytestmark = pytest.mark.filterwarnings("error::bayesreg.errors.ConvergenceWarning")
ENGINES = ["gibbs", pytest.param("nuts", marks=pytest.mark.slow)]


def coded_as_missing():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(200)
    y = 2 * x + 0.5 * rng.standard_normal(200)
    x[:4] = -999
    return x[:, None], y


def close_pair(gap, noise, columns=20):
    rng = np.random.default_rng(0)
    X, difference = rng.standard_normal((100, columns)), rng.standard_normal(100)
    X[:, 1] = X[:, 0] + gap * difference
    return X, difference + noise * rng.standard_normal(100)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_far_rows_do_not_hold_a_robust_slope_at_zero(engine):
    X, y = coded_as_missing()
    draws = 4000 if engine == "nuts" else 1000  # the slope and the intercept lie along a narrow ridge
    fit = br.fit(X, y, family=br.StudentT(), engine=engine, draws=draws, seed=SEED)
    problem = reference.Problem(X, br.ParkCasella(br.R2()), br.Jeffreys(), br.StudentT())
    truth = importance.student_t(problem, y, np.random.default_rng(SEED))
    row = fit.compare().iloc[0]
    assert row["mean"] == pytest.approx((truth.weights @ truth.beta).item(), abs=5 * row["mcse"] + 0.002)
    assert row[["mean", "map"]].tolist() == pytest.approx([1.92, 1.92], abs=0.01)


@pytest.mark.slow
def test_the_mode_and_the_adaptive_lasso_see_past_far_rows_too():
    X, y = coded_as_missing()
    mode = br.find_map(X, y, prior=br.Laplace(300), sigma=0.5, family=br.StudentT())
    assert mode.coef.item() == pytest.approx(1.92, abs=0.01)
    X = np.column_stack([X, np.cos(np.arange(200))])
    fit = br.fit(X, y, family=br.StudentT(), prior=br.AdaptiveLasso(), seed=SEED)
    assert fit.map().coef["x0"] == pytest.approx(1.92, abs=0.02)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("gap", "noise", "prior", "expected"), [(0.05, 0.5, br.Horseshoe(), 18.9), (0.01, 0.25, None, 95.5)]
)
def test_the_difference_of_two_close_columns_is_found(engine, gap, noise, prior, expected):
    # NUTS mixes slowly along so narrow a ridge, and says so.
    fit = br.fit(*close_pair(gap, noise), prior=prior, engine=engine, seed=SEED, check=engine == "gibbs")
    row = fit.summary().loc["beta[x1]"]
    assert row["mean"] == pytest.approx(expected, abs=0.05 + 5 * row["mcse_mean"])
    assert "several modes" not in fit.diagnostics().message


@pytest.mark.slow
def test_the_horseshoe_finds_a_close_pair_among_more_columns_than_rows():
    X, y = close_pair(0.05, 0.3, columns=150)
    fit = br.fit(X, y, prior=br.Horseshoe(), seed=SEED, draws=100, thin=2, check=False)
    pair = np.linalg.lstsq(X[:, :2] - X[:, :2].mean(axis=0), y)[0]
    np.testing.assert_allclose(fit.mean().coef[:2], pair, atol=0.5)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "columns", "terms"), [(100, 99, 2), (50, 45, 2), (100, 150, 3)])
def test_the_horseshoe_finds_a_column_that_is_nearly_the_sum_of_others(rows, columns, terms):
    rng = np.random.default_rng(0)
    X, difference = rng.standard_normal((rows, columns)), rng.standard_normal(rows)
    X[:, terms] = X[:, :terms].sum(axis=1) + 0.05 * difference
    y = difference + 0.15 * rng.standard_normal(rows)
    fit = br.fit(X, y, prior=br.Horseshoe(), seed=SEED, draws=100, thin=2, check=False)
    np.testing.assert_allclose(fit.mean().coef[: terms + 1], [-20] * terms + [20], atol=1.5)


@pytest.mark.parametrize(
    ("prior", "rows", "columns", "far", "code"),
    [
        (br.ParkCasella(), 400, 10, 4, -999),
        (br.Laplace(br.HalfCauchy(1)), 400, 10, 4, -999),
        (br.Laplace(br.HalfCauchy(1)), 200, 3, 1, -999_999),
        (br.Horseshoe(), 200, 3, 1, -999_999),
    ],
    ids=str,
)
def test_far_rows_do_not_hold_a_logistic_slope_at_zero(prior, rows, columns, far, code):
    """In the heavier mode, by log odds of 40 or more, those rows are certain and the prior is nearly flat."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    y = rng.random(rows) < special.expit(3 * X[:, 0])
    X[np.flatnonzero(~y)[:far], 0] = code
    near = X[:, 0] != code
    slope = LogisticRegression(alpha=1e-8).fit(X[near], y[near]).coef_[0, 0]
    fit = br.fit(X, y, prior=prior, family=br.Bernoulli(), seed=SEED)
    assert fit.median().coef["x0"] == pytest.approx(slope, rel=0.12)


@pytest.mark.parametrize(
    ("prior", "gap", "noise", "columns"),
    [
        (br.ParkCasella(br.R2()), 0.01, 0.3, 20),
        (br.ConjugateNormal(br.R2()), 0.01, 0.8, 5),
        (br.Horseshoe(br.HalfCauchy(0.02)), 0.01, 1.0, 5),
    ],
    ids=str,
)
@pytest.mark.slow
def test_modes_of_like_mass_are_weighed(prior, gap, noise, columns):
    X, y = close_pair(gap, noise, columns)
    problem = reference.Problem(X, prior, br.Jeffreys(), br.Gaussian())
    truth = importance.gaussian(problem, y, np.random.default_rng(SEED))
    require_same_share(br.fit(X, y, prior=prior, seed=SEED), truth, 1, 20)


@pytest.mark.slow
def test_two_lines_under_cauchy_noise_are_weighed():
    rng = np.random.default_rng(0)
    x, noise = rng.standard_normal((2, 30))
    X, y = np.append(x, x)[:, None], np.append(9 * x + noise, -9 * x - 0.98 * noise)
    problem = reference.Problem(X, br.ParkCasella(br.R2()), br.Jeffreys(), br.StudentT(1.0))
    truth = importance.student_t(problem, y, np.random.default_rng(SEED))
    require_same_share(br.fit(X, y, family=problem.family, seed=SEED), truth, 0, 0)


@pytest.mark.slow
def test_jumps_leave_the_draws_to_the_seed():
    fits = [br.fit(*close_pair(0.01, 0.3), seed=1, draws=30, check=False, cores=cores) for cores in (1, 2)]
    assert fits[0].idata["posterior"].equals(fits[1].idata["posterior"])


@pytest.mark.slow
def test_nuts_says_which_modes_it_cannot_weigh(tmp_path):
    with pytest.warns(br.ConvergenceWarning, match=r"several modes.*x1 = 9\d(\.\d)?.*can jump") as caught:
        fit = br.fit(*close_pair(0.01, 0.3), engine="nuts", seed=SEED)
    assert br.load(fit.save(tmp_path / "fit.nc")).diagnostics(screen=True).message == str(caught[0].message)


def test_chains_that_cannot_jump_say_which_modes_they_are_in(monkeypatch):
    monkeypatch.setattr("bayesreg.sampling.multimodal.mixture._USABLE", -np.inf)
    with pytest.warns(br.ConvergenceWarning, match=r"x1 = 9\d(\.\d)?, σ = 0\.3\d* \(50% of the draws\)"):
        br.fit(*close_pair(0.01, 0.3), seed=SEED, thin=1)


@pytest.mark.slow
@pytest.mark.parametrize("design", hidden_modes.DESIGNS, ids=lambda design: design.__name__)
def test_a_generated_design_is_right(design):
    assert hidden_modes.verdict(design, 0) == "right"


@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(), br.Bernoulli()], ids=str)
@pytest.mark.parametrize("prior", [br.ParkCasella(), br.Normal(), br.Horseshoe()], ids=str)
def test_ordinary_data_seldom_need_a_second_start(prior, family):
    counts = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = reference.correlated_columns(rng, *[(100, 5), (200, 30), (40, 80)][seed % 3])
        y = reference.draw_response(family, rng, (X[:, :3] - X[:, :3].mean(axis=0)) @ [1, -1, 0.5], 1.0)
        counts.append(
            len(find_starts(Regression.of(Design.of(make_dataset(X, y, family=family)), prior, None, family)))
        )
    assert np.mean(np.array(counts) > 1) <= 0.25


@pytest.mark.parametrize(
    ("prior", "family"),
    [
        (br.Laplace(), br.Gaussian()),
        (br.Horseshoe(), br.Gaussian()),
        (br.ElasticNet(ridge=br.Gamma(2, 1)), br.Gaussian()),
        (br.GroupLasso(groups=[0, 1, 0, 2]), br.Gaussian()),
        (br.SpikeAndSlab(br.ParkCasella()), br.Gaussian()),
        (br.SpikeAndSlab(br.ConjugateNormal(), 0.4), br.Gaussian()),
        (br.ParkCasella(), br.NegativeBinomial(br.Gamma(4, 1))),
        (br.Normal(), br.StudentT()),
        (br.ParkCasella(), br.Bernoulli()),
    ],
    ids=str,
)
@pytest.mark.slow
def test_the_jumps_alone_sample_the_posterior(prior, family):
    rng = np.random.default_rng(SEED)
    X = reference.correlated_columns(rng, 40, 4)
    y = reference.draw_response(family, rng, (X - X.mean(axis=0)) @ [0.5, 0, -0.5, 0.2], 1.0)
    weights = None if family == br.Bernoulli() else rng.uniform(0.5, 2, 40)
    factors = [0.5 if isinstance(prior, br.GroupLasso) else 1, 2, 0.5, 0]
    design = Design.of(make_dataset(X, y, weights=weights, family=family), penalty_factor=factors)
    require_jumps_to_match_sweeps(Regression.of(design, prior, None, family), rng)
