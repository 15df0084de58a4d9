import numpy as np
import pytest

import bayesreg as br
from bayesreg.report import accuracy


@pytest.fixture(scope="module")
def fits():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, 40))
    y = 4 * X[:, 0] + rng.standard_normal(30)
    return {
        "informed": br.fit(X[:, :2], y, seed=1),
        "wide": br.fit(X, y, prior=br.ConjugateNormal(), seed=1),
    }


def page(fits, folder):
    with pytest.warns(br.BayesregWarning, match="Pareto k"):
        fits["wide"].loo()
    return br.write_report(fits, folder / "report.html").read_text(encoding="utf-8")


def test_a_high_pareto_k_brings_the_ranking_of_k_fold(fits, tmp_path):
    text = page(fits, tmp_path)
    assert "informed does." in text
    assert "By 10-fold cross-validation" in text
    assert accuracy.signed(fits["wide"].kfold().elpd, 5) in text
    assert "high k" not in text


def test_slow_refits_are_left_to_the_user(fits, tmp_path, monkeypatch):
    monkeypatch.setattr(accuracy, "MOST_REFIT_WORK", 1e5)
    text = page(fits, tmp_path)
    assert "Leave-one-out cannot tell." in text
    assert "10-fold" not in text
