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


def test_a_fault_in_a_figure_is_not_taken_for_its_absence(fit, monkeypatch, tmp_path):
    monkeypatch.setattr(br.plots, "trace", failing(br.BayesregError("A fault.")))
    with pytest.raises(br.BayesregError, match="A fault"):
        fit.report(tmp_path / "report.html", folds=False)


def test_what_could_not_be_computed_is_left_out_with_the_reason(fit, monkeypatch):
    monkeypatch.setattr(points, "mode", failing(ComputationError("Memory ran out.")))
    compared = fit.compare()
    assert "map" not in compared
    assert compared.attrs["notes"] == ["There is no map, penalized or distance column. Memory ran out."]
