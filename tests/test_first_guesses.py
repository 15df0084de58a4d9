"""What a user of R types first gets an error that names bayesreg's spelling, and that spelling works."""

import copy
import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import bayesreg as br


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, c = rng.integers(1, 9, 60), rng.integers(2, size=60)
    return pd.DataFrame({"x": x, "c": c, "time": rng.exponential(size=60), "y": x + rng.normal(size=60)})


@pytest.mark.parametrize(
    ("guess", "advice", "formula"),
    [
        ("y ~ ns(x, df=3)", "cr(x, df=4)", "y ~ cr(x, df=4)"),
        ("y ~ splines::ns(x, 3)", "cr(x, df=4)", "y ~ cr(x, df=4)"),
        ("y ~ c + s(x, bs='cr')", "bs(x, df=6)", "y ~ c + bs(x, df=6)"),
        ("y ~ factor(x)", "C(x)", "y ~ C(x)"),
        ("y ~ c:as.factor (x)", "C(x)", "y ~ c:C(x)"),
        ("y ~ c + (1 | factor(x))", "C(x)", "y ~ c + (1 | C(x))"),
        ("time | cens(c) ~ x", "Surv(time, c == 0)", "Surv(time, c == 0) ~ x"),
        ("y ~ splines::bs(x, df=4)", "leave out splines::", "y ~ bs(x, df=4)"),
        ("y ~ as.numeric(x)", "x alone", "y ~ x"),
        ("factor(c) ~ x", "family=br.Bernoulli()", "c ~ x"),
        ("y | weights(time) ~ x", "weights=", "y ~ x"),
    ],
)
def test_a_formula_from_r(table, guess, advice, formula):
    with pytest.raises(br.BayesregError, match=re.escape(advice)):
        br.fit(guess, table)
    assert "beta" in br.build_model(formula, table).named_vars


@pytest.mark.parametrize("term", ["`s(x)`", "s(x)"])
def test_a_column_may_be_named_like_a_function_of_r(table, term):
    mode = br.find_map(f"y ~ {term}", table.rename(columns={"x": "s(x)"}), prior=br.Laplace(1), sigma=1)
    assert mode.coef.index.tolist() == ["s(x)"]


@pytest.mark.parametrize(
    ("guess", "advice"),
    [
        (lambda: br.Normal(0, 1), "br.Normal(scale=...)"),
        (lambda: br.Normal(mu=0, sigma=1), "br.Informative(mean, sd)"),
        (lambda: br.Laplace(0, 1), "br.Laplace(scale=...)"),
        (lambda: br.HalfCauchy(0, 2.5), "br.HalfCauchy(scale=...)"),
        (lambda: br.Normal(sd=1), "br.Informative(mean, sd)"),
        (lambda: br.Informative(mu=0, sigma=1), "other arguments, so write br.Informative(mean=..., sd=...)"),
    ],
)
def test_a_distribution_with_a_location(guess, advice):
    with pytest.raises(br.BayesregError, match=re.escape(advice)):
        guess()


def test_distributions_keep_their_signatures_and_can_be_copied():
    prior = br.Informative(mean=0, sd=1)
    assert list(inspect.signature(br.Normal).parameters) == ["scale"]
    assert pickle.loads(pickle.dumps(prior)) == copy.deepcopy(prior) == prior


def test_a_subclass_may_take_other_arguments():
    class Product(br.Normal):
        def __init__(self, *factors):
            super().__init__(np.prod(factors))

    assert Product(2, 3).scale == 6


@pytest.mark.parametrize("function", [br.fit, br.build_model, br.find_map, br.path])
def test_an_argument_from_r(table, function):
    with pytest.raises(TypeError, match=re.escape('br.fit("y ~ x", table)')):
        function("y ~ x", data=table)


def test_a_member_from_r(table):
    fit = br.fit("y ~ x", table, seed=1, check=False)
    with pytest.raises(AttributeError, match=re.escape("fit.mean().coef or fit.map().coef")):
        _ = fit.coef
    with pytest.raises(AttributeError, match="no attribute 'sumary'"):
        _ = fit.sumary
    assert not hasattr(fit, "coef_")
    with pytest.raises(TypeError, match=re.escape("fit.predict(table)")):
        fit.predict(newdata=table)
    assert fit.summary(coefs=["sigma"]).index.tolist() == ["sigma"]
