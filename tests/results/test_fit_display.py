import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg._util.text import number


@pytest.mark.parametrize(
    ("x", "text"),
    [
        (0.0, "0"),
        (-0.0, "0"),
        (1.0, "1.000"),
        (-523.449, "-523.4"),
        (0.00012346, "0.0001235"),
        (9.99996, "10.00"),
        (123456.7, "123457"),
        (1.5e-9, "1.500e-09"),
        (2e30, "2.000e+30"),
        (float("nan"), "nan"),
        (-float("inf"), "-inf"),
    ],
)
def test_significant_digits(x, text):
    assert number(x) == text


def test_a_fit_shows_its_model_its_numbers_and_its_verdict(fit):
    lines = {line.split()[0]: line.split()[1:] for line in repr(fit).splitlines() if line}
    table = fit.summary()[["mean", "median", "sd", "eti95_lb", "eti95_ub"]]
    np.testing.assert_allclose(np.array(lines["b"], float), table.loc["beta[b]"], rtol=1e-3)
    np.testing.assert_allclose(
        np.array(lines["lam"], float), table.loc["lam"].drop(["mean", "sd"]), rtol=1e-3
    )
    for words in ("60 rows", "ParkCasella", "unit sd", "Jeffreys", "seed 1", "have converged"):
        assert words in repr(fit)
        assert words in fit._repr_html_()


def test_a_fit_says_whether_it_scaled(make):
    assert "not scaled" in repr(make(standardize=None, draws=5))


def test_many_coefficients_are_cut_short_without_the_full_summary(wide_fit):
    fit = br.Fit(wide_fit._regression, wide_fit.idata, wide_fit.sampling)
    assert "20 largest of 120" in repr(fit)
    assert "\nx7 " in repr(fit)
    assert "summary" not in fit._cache


def test_names_stay_text():
    names = ["<script>", "$a$", "\x1b[2J", "sigma", "<i>y"]
    fit = br.fit(
        pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=names), "<i>y", check=False
    )
    for each in (fit, fit.select(threshold=0)):
        assert "\x1b" not in repr(each)
        assert "&lt;script&gt;" in each._repr_html_()
        assert not any(text in each._repr_html_() for text in ("<script>", "<i>", "$a$"))
    assert "beta[sigma]" in repr(fit)
