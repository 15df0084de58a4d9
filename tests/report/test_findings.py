"""Each finding says what the numbers say."""

from dataclasses import replace

import numpy as np
import pytest

import bayesreg as br
from bayesreg.report.sections import findings
from bayesreg.report.view import ReportView
from tests.report.reading import numbers

TABLE = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), np.array([-2, -2.2, 1.8, 2.4])


def test_effects_are_the_intervals_that_exclude_zero(pair):
    table = pair["lasso"].compare()
    assert set(table.index[table["lower"] * table["upper"] > 0]) == {"s5", "bmi", "bp", "sex"}
    answer = findings.effects(ReportView(pair["lasso"]))
    assert answer.lead.startswith("Those of 4 of the 10")
    assert answer.detail.endswith("bp (+) and sex (−).")


def test_an_interval_that_ends_at_zero_is_a_close_call():
    X, sigma = TABLE[0], 2.0  # so each posterior is Normal(least squares, 1)
    fit = br.fit(X, X @ [1.96, 5.0], prior=br.Normal(1e4), sigma=sigma, seed=1)
    assert "For x0 it is a close call" in findings.effects(ReportView(fit)).detail


def test_one_coefficient_is_named():
    fit = br.fit(TABLE[0][:, 1:], TABLE[1], prior=br.Laplace(1), sigma=1, seed=1)
    assert findings.effects(ReportView(fit)).lead == "The effect of x0 is not clear."
    assert findings.zeros(ReportView(fit)).lead == "The MAP zeroes 1 of 1 coefficient: x0."


def test_agreement_gives_the_gap_and_notices_a_wrong_estimate(pair):
    view, table = ReportView(pair["lasso"]), pair["lasso"].compare()
    answer = findings.agreement(view)
    assert (answer.lead, answer.caution) == ("Yes.", False)
    gap = table["difference"].abs().max() / table["map"].abs().max()  # the columns have equal sds
    assert numbers(answer.detail) == [np.floor(-np.log10(gap))]

    view.points["penalized"] = 0.999 * view.points["penalized"]
    answer = findings.agreement(view)
    assert (answer.lead, answer.caution) == ("No, although they should.", True)
    assert "by up to 0.10% of the largest" in answer.detail

    view.penalized = replace(view.penalized, converged=False)
    assert "did not converge" in findings.agreement(view).lead


def test_the_mode_says_what_is_held(pair, diabetes):
    sigma, lam = (float(pair["lasso"].idata["posterior"][name].median()) for name in ("sigma", "lam"))
    detail = findings.mode(ReportView(pair["lasso"])).detail
    assert "(posterior medians)" in detail
    assert numbers(detail) == pytest.approx([sigma, lam, sigma * lam], rel=6e-4)

    fixed = br.fit(*TABLE, prior=br.Laplace(0.5), sigma=1, seed=1)
    assert "σ = 1.000 and scale = 0.5000 (fixed)" in findings.mode(ReportView(fixed)).detail
    assert "lasso penalty l1 = 2.000" in findings.mode(ReportView(fixed)).detail

    validated = br.fit(*diabetes, prior=br.ParkCasella("cv"), seed=1)
    detail, mode = findings.mode(ReportView(validated)).detail, validated.map()
    assert "(by cross-validation)" in detail
    assert "median" not in detail
    assert numbers(detail) == pytest.approx([mode.sigma, mode.prior.lam, mode.penalty.l1], rel=6e-4)


def test_zeros_are_set_beside_their_posteriors(pair):
    table = pair["lasso"].compare().query("map == 0")
    table = table.loc[pair["lasso"].terms().loc[table.index, "importance"].sort_values().index[::-1]]
    strongest = table.index[0]
    answer = findings.zeros(ReportView(pair["lasso"]))
    assert answer.lead == f"The MAP zeroes 2 of 10 coefficients: {' and '.join(table.index)}."
    assert f"One is {strongest}," in answer.detail
    assert numbers(answer.detail) == pytest.approx(
        list(table.loc[strongest, ["mean", "lower", "upper"]]), 6e-3
    )
    assert findings.zeros(ReportView(pair["ridge"])).lead == "Nothing."


def test_constant_and_unpenalized_columns_are_not_counted_as_zeroed(awkward):
    zeroed = (awkward.map().coef.drop("k") == 0).sum()
    assert findings.zeros(ReportView(awkward)).lead.startswith(
        f"The MAP zeroes {zeroed} of 7 penalised coefficients"
    )
