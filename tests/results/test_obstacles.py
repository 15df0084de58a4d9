"""A table or a page leaves out what does not exist or could not be computed, and hides no other fault."""

import pytest

import bayesreg as br
from bayesreg.errors import ComputationError
from bayesreg.results import points
from tests.results.made_up import clustered_table


def failing(error):
    def fail(*arguments, **options):
        raise error

    return fail


@pytest.fixture
def fit():
    return br.fit("y ~ a + b", clustered_table(), seed=1)


@pytest.mark.slow
def test_a_fault_in_the_mode_is_not_taken_for_its_absence(fit, monkeypatch, tmp_path):
    monkeypatch.setattr(points, "mode", failing(br.BayesregError("A fault.")))
    for call in (
        fit.compare,
        fit.terms,
        lambda: br.plots.forest(fit),
        lambda: fit.report(tmp_path / "r.html"),
    ):
        with pytest.raises(br.BayesregError, match="A fault"):
            call()


@pytest.mark.slow
def test_a_fault_in_a_figure_is_not_taken_for_its_absence(fit, monkeypatch, tmp_path):
    monkeypatch.setattr(br.plots, "trace", failing(br.BayesregError("A fault.")))
    with pytest.raises(br.BayesregError, match="A fault"):
        fit.report(tmp_path / "report.html", folds=False)


def test_what_could_not_be_computed_is_left_out_with_the_reason(fit, monkeypatch):
    monkeypatch.setattr(points, "mode", failing(ComputationError("Memory ran out.")))
    compared = fit.compare()
    assert "map" not in compared
    assert compared.attrs["notes"] == ["There is no map, penalized or distance column. Memory ran out."]


@pytest.mark.slow
def test_a_held_out_prediction_that_overflows_leaves_the_rest_of_the_report(tmp_path):
    table = clustered_table()
    table.loc[0, "a"] = 9999  # a code for a missing value
    fit = br.fit("count ~ a + b", table, family=br.Poisson(), seed=1, check=False)
    page = fit.report(tmp_path / "report.html", progress=False).read_text(encoding="utf-8")
    assert "It was not tested on held-out rows" in page
    assert "overflows" in page


@pytest.mark.slow
def test_a_likelihood_with_no_gradient_is_compared_without_its_mode():
    import pymc as pm
    import pytensor.tensor as pt
    from pytensor.compile.ops import wrap_py

    opaque = wrap_py(itypes=[pt.dvector], otypes=[pt.dvector])(lambda linear: linear.copy())
    with br.build_model("y ~ a + b", clustered_table(), likelihood=False) as model:
        pm.Normal("y", opaque(model["mu"]), model["sigma"], observed=model["y_data"], dims="obs")
        idata = pm.sample(20, tune=20, chains=1, step=pm.Slice(), random_seed=1, progressbar=False)
    compared = br.from_idata(idata, model, check=False).compare()
    assert "map" not in compared
    assert "needs the likelihood's gradient" in compared.attrs["notes"][0]
