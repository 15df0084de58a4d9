"""Each finding says what the numbers say."""

from dataclasses import replace

import numpy as np
import pytest

import bayesreg as br
from bayesreg.report.sections import findings
from bayesreg.report.sections.several import disagreement
from bayesreg.report.sections.summary import what_matters
from bayesreg.report.view import ReportView
from tests.report.reading import numbers

TABLE = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), np.array([-2, -2.2, 1.8, 2.4])


def test_effects_are_the_intervals_that_exclude_zero(pair):
    table = pair["lasso"].compare()
    answer = what_matters(ReportView(pair["lasso"]))
    assert answer.lead == "4 of 10 variables have a clear effect."
    assert {name for name, _ in answer.points} == set(table.index[table["lower"] * table["upper"] > 0])
    (sex,) = pair["lasso"].effect("sex").itertuples()
    assert numbers(dict(answer.points)["sex"])[:3] == pytest.approx(
        [sex.mean, sex.lower, sex.upper], rel=0.05
    )
    assert "for 0.05068 (207 rows), against −0.04464 (235 rows)" in dict(answer.points)["sex"]


def test_an_interval_that_ends_at_zero_is_a_close_call():
    X, sigma = TABLE[0], 2.0  # so each posterior is Normal(least squares, 1)
    answer = what_matters(ReportView(br.fit(X, X @ [1.96, 5.0], prior=br.Normal(1e4), sigma=sigma, seed=1)))
    assert answer.lead.endswith("For x0 the verdict is a close call.")


def test_one_coefficient_is_named():
    fit = br.fit(TABLE[0][:, 1:], TABLE[1], prior=br.Laplace(1), sigma=1, seed=1)
    assert what_matters(ReportView(fit)).lead == "The one variable's effect is not clear."
    assert findings.zeros(ReportView(fit)).lead == "The MAP zeroes 1 of 1 coefficient: x0."


def test_the_widest_gap_between_the_mean_and_the_mode_is_named(pair):
    table = pair["lasso"].compare()
    name, answer = table["distance"].abs().idxmax(), findings.farthest(ReportView(pair["lasso"]))
    assert answer.lead == f"For {name}."
    expected = [*table.loc[name, ["map", "mean", "lower", "upper"]], abs(table["distance"][name])]
    assert numbers(answer.detail) == pytest.approx(expected, rel=0.02)
    assert findings.farthest(ReportView(pair["ridge"])).lead == "They hardly differ."


def test_fits_disagree_where_an_estimate_is_outside_the_other_s_interval(pair, diabetes):
    assert disagreement(ReportView.ranked(pair)).lead == "Yes."
    fits = {"lasso": pair["lasso"], "tight": br.fit(*diabetes, prior=br.ConjugateNormal(1000), seed=1)}
    answer = disagreement(ReportView.ranked(fits))
    expected = [fit.effect("bmi").iloc[0][["mean", "lower", "upper"]] for fit in fits.values()]
    assert answer.caution
    assert numbers(dict(answer.points)["bmi"])[5:8] == pytest.approx(list(expected[1]), rel=0.05)
    assert numbers(dict(answer.points)["bmi"])[:3] == pytest.approx(list(expected[0]), rel=0.05)


def test_effects_of_different_changes_are_not_said_to_agree(pair, diabetes):
    X, y = diabetes

    def beside_lasso(fit):
        return disagreement(ReportView.ranked({"lasso": pair["lasso"], "other": fit}))

    assert beside_lasso(br.fit(X + 1.234, y, seed=1)).lead == "As far as they can be compared."
    assert "bmi" in beside_lasso(br.fit(X + 1.234, -y, seed=1)).lead
    assert beside_lasso(br.fit(X, y, draws=20, check=False, seed=1)) is None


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
    assert f"For {strongest}, which it zeroes," in answer.detail
    assert numbers(answer.detail) == pytest.approx(
        list(table.loc[strongest, ["mean", "lower", "upper"]]), 6e-3
    )
    assert findings.zeros(ReportView(pair["ridge"])).lead == "Nothing."


def test_constant_and_unpenalized_columns_are_not_counted_as_zeroed(awkward):
    zeroed = (awkward.map().coef.drop("k") == 0).sum()
    assert findings.zeros(ReportView(awkward)).lead.startswith(
        f"The MAP zeroes {zeroed} of 7 penalised coefficients"
    )
