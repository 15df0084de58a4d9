"""Odds ratios, rate ratios and percentage changes."""

import numpy as np
import pytest

import bayesreg as br
from bayesreg.plots._ratio_axis import ratio_ticks
from bayesreg.results.effects.ratios import Ratios
from tests.results.made_up import clustered_table, draws_of, made_up

TABLE = clustered_table().assign(y=lambda rows: np.exp(rows["y"]), age=lambda rows: 50 + 11 * rows["b"])


@pytest.fixture(scope="module")
def of(fit):
    return lambda left, **options: made_up(f"{left} ~ a + age + rater", TABLE, fit.sampling, **options)


@pytest.mark.parametrize(
    ("left", "family", "scale", "label", "convert", "subject"),
    [
        ("event", br.Bernoulli(), "response", "odds_ratio", np.exp, "odds that event is True"),
        ("count", br.NegativeBinomial(), "response", "rate_ratio", np.exp, "expected count"),
        ("count", br.Poisson(), "percent", "percent", lambda b: 100 * np.expm1(b), "expected count"),
        ("log(y)", br.Gaussian(), "response", "percent", lambda b: 100 * np.expm1(b), "changes in y,"),
        ("log10(y / t)", br.StudentT(), "ratio", "ratio", lambda b: 10**b, "multiply y / t,"),
        ("log1p(y)", br.Gaussian(), "ratio", "ratio", np.exp, "multiply 1 + y,"),
        ("I(-100 * log(y))", br.Gaussian(), "ratio", "ratio", lambda b: np.exp(-b / 100), "multiply y,"),
    ],
)
def test_a_summary_is_of_the_converted_draws(of, left, family, scale, label, convert, subject):
    fit = of(left, family=family)
    found, draws = fit.summary(scale=scale), convert(draws_of(fit, "beta"))
    assert found.index[0] == f"{label}[a]"
    assert "against a typical level" in found.attrs["notes"][0]
    assert subject in found.attrs["notes"][0]
    expected = [draws.mean(axis=0), draws.std(axis=0, ddof=1), *np.quantile(draws, [0.025, 0.975], axis=0)]
    np.testing.assert_allclose(found[["mean", "sd", "eti95_lb", "eti95_ub"]][:5].T, expected, rtol=1e-9)
    assert found[5:].equals(fit.summary()[5:])
    assert fit.summary(coefs=["age", "intercept"], scale=scale).equals(found.iloc[[1, 5]])

    compared = fit.compare(scale=scale)
    np.testing.assert_allclose(compared["map"], convert(fit.map().coef), rtol=1e-9)
    np.testing.assert_allclose(compared["upper"], expected[3], rtol=1e-9)
    assert fit.compare()["map"].equals(fit.map().coef.rename("map"))


def test_the_forest_plot_is_for_a_level_or_a_round_increase(of):
    fit = of("event", family=br.Bernoulli())
    (axes,) = br.plots.forest(fit, coefs=["age", "rater[q]"], scale="ratio").axes
    assert [each.get_text() for each in axes.get_yticklabels()] == ["age, per 10", "rater[q]"]
    marks = {line.get_gid(): line.get_xdata() for line in axes.lines}
    np.testing.assert_allclose(marks["map"], np.exp(fit.map().coef[["age", "rater[q]"]] * [10, 1]))
    np.testing.assert_allclose(marks["mean"], np.exp(fit.median().coef[["age", "rater[q]"]] * [10, 1]))
    half, one, two = axes.transData.transform([(0.5, 0), (1, 0), (2, 0)])[:, 0]
    assert two - one == pytest.approx(one - half)
    assert axes.get_xlabel() == "Odds ratio"


@pytest.mark.parametrize("ends", [(0.99, 1.02), (0.58, 1.25), (0.6, 2.1), (0.2, 15), (0.01, 3), (1e-9, 1e7)])
def test_an_axis_has_a_few_ticks_on_each_side_of_no_change(ends):
    ticks, _ = ratio_ticks(Ratios("ratio", "y"), *np.log(ends))
    assert 3 <= len(ticks) <= 6
    assert ticks.min() < 1 < ticks.max()


def test_where_there_are_no_ratios(of):
    plain = of("y")
    assert plain.summary(scale="response").equals(plain.summary())
    for fit, scale, message in [
        (plain, "percent", "not constant ratios"),
        (of("sqrt(y)"), "response", "not constant ratios"),
        (plain, "odds", "scale must be"),
    ]:
        for use in (fit.summary, fit.compare, lambda scale, fit=fit: br.plots.forest(fit, scale=scale)):
            with pytest.raises(br.BayesregError, match=message):
                use(scale=scale)


def test_a_ratio_that_overflows_names_its_column(fit):
    tiny = made_up("log(y) ~ a + b", TABLE.assign(a=TABLE["a"] / 1e4), fit.sampling)
    with pytest.raises(br.BayesregError, match="whole unit of 'a' overflows"):
        tiny.summary(scale="ratio")
    assert br.plots.forest(tiny, scale="ratio").axes


def test_ratios_of_different_things_share_no_axis(of):
    with pytest.raises(br.BayesregError, match="ratios of different things"):
        br.plots.forest({"log": of("log(y)"), "log1p": of("log1p(y)")}, scale="percent")
