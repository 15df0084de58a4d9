"""Survival times and ordered classes, from a file to predictions."""

import pytest
from numpy.testing import assert_allclose

import bayesreg as br
from tests.families import test_cox, test_ordinal
from tests.report import reading

QUICK = "--draws 200 --seed 1 --no-progress"


@pytest.mark.slow
def test_survival_times(run):
    table = test_cox.simulated()
    table.to_csv("trial.csv", index=False)
    model = f"trial.csv --formula 'Surv(time, died) ~ a + b + strata(g)' --ties breslow {QUICK}"
    assert run(f"fit {model} --save fit.nc --format json").json()["family"] == "Cox(ties='breslow')"
    found = run("predict fit.nc trial.csv --times 10 30.5 --format csv").frame()
    assert found.columns[:3].tolist() == ["mean[10]", "mean[30.5]", "lower[10]"]
    assert_allclose(found, br.load("fit.nc").survival(table, times=[10, 30.5]))
    assert "These are hazards" in run("predict fit.nc trial.csv").err
    held_out = run("cross-predict fit.nc --data trial.csv --folds 3 --format csv")
    assert held_out.frame()["event"].tolist() == table.died.tolist()
    assert "concordance 0.7" in held_out.err
    assert run(f"report {model} --out page.html").status == 0
    with open("page.html", encoding="utf-8") as file:
        page = reading.text(file.read())
    for words in (
        f"({table.died.sum()} events)",
        "hazard",
        "will have the event first",
        "same g",
        "cox.ties",
    ):
        assert words in page


@pytest.mark.slow
def test_ordered_classes(run):
    table = test_ordinal.simulated()
    table.to_csv("survey.csv", index=False)
    model = f"survey.csv --formula 'y ~ a + b' {QUICK}"
    assert "--levels" in run(f"fit {model}").refusal()
    assert run(f"fit {model} --levels Low Medium High --save fit.nc").status == 0
    found = run("predict fit.nc survey.csv --format csv").frame()
    assert found.columns[:3].tolist() == ["mean[Low]", "mean[Medium]", "mean[High]"]
    assert_allclose(found, br.load("fit.nc").predict(table))
    assert "need a fit of Surv" in run("predict fit.nc survey.csv --times 3").refusal()
    held_out = run("cross-predict fit.nc --data survey.csv --folds 3 --format csv")
    assert held_out.frame()["observed"].tolist() == table.y.tolist()
