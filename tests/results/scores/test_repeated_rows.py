"""Whole-number weights stand for repeated rows, in cross-validation too."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.validation.splits import split_repeats

DOSES = pd.DataFrame({"dose": [1, 2, 4, 8], "events": [3, 9, 22, 36]})
TABLE = pd.concat(
    [DOSES.assign(y=1, n=DOSES.events), DOSES.assign(y=0, n=40 - DOSES.events)], ignore_index=True
)
TRIALS = TABLE.loc[TABLE.index.repeat(TABLE.n)]
OPTIONS = {"family": br.Bernoulli(), "seed": 1, "check": False}


@pytest.fixture(scope="module")
def counted():
    return br.fit("y ~ log(dose)", TABLE, weights="n", **OPTIONS)


@pytest.fixture(scope="module")
def repeated():
    return br.fit("y ~ log(dose)", TRIALS, **OPTIONS)


def test_the_cross_validated_slope_is_that_of_the_single_trials(counted, repeated):
    sd = repeated.summary()["sd"].iloc[0]
    assert counted.cross_validated().coef.iloc[0] == pytest.approx(
        repeated.cross_validated().coef.iloc[0], abs=sd
    )


def test_scores_leave_out_single_trials(counted, repeated):
    ours, theirs = counted.loo(), repeated.loo()
    assert not ours.warning
    assert (ours.elpd, ours.se, ours.p) == pytest.approx((theirs.elpd, theirs.se, theirs.p), abs=0.3)
    assert counted.kfold().elpd == pytest.approx(theirs.elpd, abs=2)


@pytest.mark.parametrize("folds", [2, 5, 13])
def test_folds_share_out_each_class_evenly(folds):
    repeats, classes = np.array([2, 1, 1, 5, 1, 3]), np.array([0, 1, 0, 0, 1, 0])
    held = np.zeros((folds, 6))
    for fold, split in zip(
        held, split_repeats(repeats, classes, folds, np.random.default_rng(0)), strict=True
    ):
        fold[split.held_out] = split.held_out_weights
        np.testing.assert_array_equal(split.training_weights, (repeats - fold)[split.training])
    np.testing.assert_array_equal(held.sum(axis=0), repeats)
    assert max(np.ptp(held @ each) for each in (classes, 1 - classes, np.ones(6))) <= 1


def test_two_events_are_enough_to_cross_validate():
    rare = TABLE.assign(n=[0, 0, 0, 2, 40, 40, 40, 38])
    fit = br.fit("y ~ dose", rare, weights="n", prior=br.ParkCasella("cv"), draws=200, **OPTIONS)
    assert fit.rule == "cv"
    assert fit.mean().coef.iloc[0] > 0


def test_billions_of_trials_are_scored_without_listing_them():
    table = TABLE.assign(n=TABLE.n * 10**8)
    fit = br.fit("y ~ log(dose)", table, weights="n", draws=200, **OPTIONS)
    chance = fit.predict(table)["mean"].to_numpy()
    scores = np.log(np.where(table.y, chance, 1 - chance))
    expected = np.sqrt(table.n @ (scores - np.average(scores, weights=table.n)) ** 2)
    assert fit.loo().se == pytest.approx(expected, rel=1e-3)
    assert fit.kfold(folds=2).se == pytest.approx(expected, rel=1e-3)


def test_a_clear_effect_wins_a_comparison(counted):
    null = br.fit("y ~ 1", TABLE, weights="n", draws=200, **OPTIONS)
    table = br.compare_models({"dose": counted, "null": null})
    assert table["verdict"].tolist() == ["best", "worse"]
    assert table.loc["null", "elpd"] == pytest.approx(
        70 * np.log(70 / 160) + 90 * np.log(90 / 160) - 1, abs=0.3
    )


@pytest.mark.slow
def test_the_report_says_that_single_trials_are_left_out(counted, tmp_path):
    page = counted.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Cross-validation leaves single observations out." in page


def test_the_calibration_curve_pools_equal_rows(counted):
    (curve,) = (
        each for each in br.plots.predictive(counted).axes[0].lines if each.get_label() == "observed share"
    )
    np.testing.assert_allclose(curve.get_ydata(), DOSES.events / 40)


@pytest.mark.filterwarnings("ignore::bayesreg.BayesregWarning")
def test_an_exposure_without_its_logarithm_is_refused():
    with pytest.raises(br.BayesregError, match=r"give log\(t\)"):
        br.fit("events ~ dose + offset(t)", DOSES.assign(t=[55, 200, 400, 900]), family=br.Poisson())
