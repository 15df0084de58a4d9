"""The summary and leave-one-out, on awkward draws, beside ArviZ's."""

import arviz_stats
import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from scipy import signal, special

from bayesreg.results.scores.psis import leave_one_out
from bayesreg.results.summary.quantiles import sorted_quantiles
from bayesreg.results.summary.table import Summary

SHAPES = [(4, 1000), (4, 101), (1, 200), (1, 33), (2, 4), (2, 5), (3, 7), (2, 10), (4, 13), (2, 34), (2, 39)]


def awkward(chains, draws):
    rng = np.random.default_rng(0)

    def series(correlation=0.0):
        return signal.lfilter([1], [1, -correlation], rng.normal(size=(chains, draws)))

    chain = np.arange(chains)[:, None]
    return {
        **{f"correlation {rho}": series(rho) for rho in (-0.95, -0.5, 0, 0.3, 0.6, 0.8, 0.9, 0.99, 1)},
        "shifted": series() + chain,
        "wider": series() * (1 + chain),
        "trend": series() + np.arange(draws),
        "heavy": rng.standard_cauchy((chains, draws)),
        "skewed": np.exp(3 * series(0.5)),
        "rounded": np.round(2 * series(0.5)),
        "repeated": np.repeat(series(), 3, axis=1)[:, :draws],
        "capped": np.minimum(series(), 0.3),
        "three values": rng.choice([0.0, 1, 5], (chains, draws)),
    }


@np.errstate(all="ignore")
def arviz_summary(values, names):
    dataset = xr.Dataset({"beta": (("chain", "draw", "coef"), values)}, {"coef": names})
    tails = arviz_stats.ess(dataset, method="tail", prob=(0.05, 0.95))["beta"].to_numpy()
    return arviz_stats.summary(dataset, ci_prob=0.95, round_to="none").assign(ess_tail=tails)


def summarize(columns):
    return Summary(np.dstack(list(columns.values())), list(columns), {}).table()


@pytest.mark.parametrize(("chains", "draws"), SHAPES)
def test_the_summary_is_that_of_arviz(chains, draws):
    columns = awkward(chains, draws)
    values = np.dstack(list(columns.values()))
    ours, theirs = summarize(columns), arviz_summary(values, list(columns))
    # Rounding breaks the tie of the two middle draws' distances from the median, so R-hat needs equal units.
    rescaled = (values - values[0, 0]) / np.ptp(values, axis=(0, 1))
    theirs["r_hat"] = arviz_summary(rescaled, list(columns))["r_hat"]
    assert ours.index.equals(theirs.index)
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-10, err_msg=name)
    np.testing.assert_allclose(ours["median"], np.median(values, axis=(0, 1)), rtol=1e-14)


@pytest.mark.parametrize("unit", [2.0**-400, 2.0**400])
def test_the_summary_is_the_same_in_any_units(unit):
    columns = awkward(4, 100)
    plain, scaled = summarize(columns), summarize({name: each * unit for name, each in columns.items()})
    scaled[["mean", "median", "sd", "eti95_lb", "eti95_ub", "mcse_mean", "mcse_sd"]] /= unit
    np.testing.assert_array_equal(scaled, plain)


@pytest.mark.filterwarnings("error")
def test_constant_and_stuck_chains():
    stuck = np.repeat([[0.1], [0.2], [0.7]], 50, axis=1)
    constant, stuck = summarize({"constant": np.full((3, 50), 0.1), "stuck": stuck}).to_dict("records")
    assert list(constant.values()) == pytest.approx([0.1, 0.1, 0, 0.1, 0.1, 150, 150, 1, 0, 0], abs=0)
    assert stuck["r_hat"] > 1e10
    assert stuck["ess_bulk"] < 4


@pytest.mark.parametrize("count", [1, 2, 41, 1000])
def test_quantiles_are_those_of_numpy(count):
    values, probs = np.random.default_rng(0).normal(size=(3, count)), [0, 0.025, 0.11, 0.5, 0.975, 1]
    np.testing.assert_array_equal(
        sorted_quantiles(np.sort(values), probs), np.quantile(values, probs, axis=1)
    )


def log_likelihoods(count):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(12, count))
    return np.vstack(
        [
            -((normal[:6] * [[0.01], [0.1], [0.5], [1], [2], [5]] + 1) ** 2) / 2,
            1e-4 * normal[6] - 700,
            30 * normal[7],
            np.log(rng.uniform(0.5, 1, count)),  # bounded weights, whose k is negative
            np.round(normal[8], 1),
            np.repeat(normal[9], 4)[:count],
            np.r_[-3, -2, np.maximum(normal[10, 2:], 0)],  # most of the tail ties
            np.r_[-2000, normal[11, 1:]],  # one weight dominates, and the others underflow
        ]
    )


@pytest.mark.parametrize(
    ("count", "efficiency"), [(100, 1), (101, 2), (225, 1), (226, 1), (999, 0.1), (4000, 0.06), (4000, 1.3)]
)
def test_leave_one_out_is_that_of_arviz(count, efficiency):
    rows = log_likelihoods(count)
    with np.errstate(all="ignore"):
        elpd, k, effective = array_stats.loo(rows[:, None, :], r_eff=efficiency)
    found = leave_one_out(rows, efficiency)
    np.testing.assert_allclose(found.elpd, elpd, rtol=1e-11)
    np.testing.assert_allclose(found.effective, effective, rtol=1e-11, atol=1e-12)
    assert np.isnan(k[-2:]).all()
    np.testing.assert_allclose(found.pareto_k, np.where(np.isnan(k), np.inf, k), atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_rows_that_arviz_refuses_go_unsmoothed():
    two_values = np.arange(400) % 2
    rows = np.array([np.full(400, -1.5), -0.5 * two_values, -5.0 * two_values])
    found = leave_one_out(rows, 1.0)
    np.testing.assert_allclose(found.elpd, -special.logsumexp(-rows, axis=1, b=1 / 400), rtol=1e-14)
    assert found.pareto_k.tolist() == [0, 0, np.inf]
    assert found.effective[0] == 0
