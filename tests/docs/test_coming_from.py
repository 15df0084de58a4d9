"""The calls that the manual sets beside other packages' all run, and the exact counterparts are exact."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, Ridge

import bayesreg as br
from tests.docs.pages import ROOT

PAGE = (ROOT / "docs" / "coming-from.md").read_text(encoding="utf-8")
CALLS = {
    theirs.replace("`", ""): ours.replace("\\|", "|")
    for theirs, ours in re.findall(r"(?m)^\| (.*) \| `(.*)` \|$", PAGE)
}


@pytest.fixture(scope="module")
def names():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 3)) * [1, 2, 3], columns=["x", "u", "v"])
    y = X["x"] + rng.normal(size=80)
    table = X.assign(y=y, site=np.arange(80) % 8, time=rng.exponential(size=80), c=rng.integers(2, size=80))
    return {"br": br, "X": X, "y": y, "n": 80, "table": table}


@pytest.mark.slow
@pytest.mark.parametrize("theirs", CALLS)
def test_a_call_runs(names, theirs):
    arguments = ("y ~ x + (1 | site)", names["table"]) if "ranef" in theirs else (names["X"], names["y"])
    assert eval(CALLS[theirs], names | {"fit": br.fit(*arguments, seed=1)}) is not None


@pytest.mark.parametrize("theirs", ["Lasso(alpha=0.1).fit(X, y)", "Ridge(alpha=2).fit(X, y)"])
def test_a_mode_is_scikit_learn_s_estimate(names, theirs):
    expected = eval(theirs, names | {"Lasso": Lasso, "Ridge": Ridge}).coef_
    np.testing.assert_allclose(eval(CALLS[theirs], names).coef, expected, atol=1e-4)
