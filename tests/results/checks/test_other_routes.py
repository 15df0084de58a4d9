"""The defaults for ids, dates and treatments hold however the table names them."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br

QUICK = {"chains": 2, "draws": 200, "seed": 0, "check": False}


@pytest.fixture
def visits():
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    table = pd.DataFrame(rng.normal(size=(40, 3))[patient]).add_prefix("x")
    return table.assign(y=rng.normal(size=40)[patient] + 0.3 * rng.normal(size=200), patient_id=patient)


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 100))).add_prefix("x")
    severity = table.iloc[:, :10].sum(axis=1)
    return table.assign(drug=0.5 * severity + rng.normal(size=150), y=0.4 * severity + rng.normal(size=150))


@pytest.mark.slow
@pytest.mark.parametrize("route", ["folds", "index", "second level"])
def test_an_id_that_gives_the_folds_or_the_index_has_a_random_intercept(visits, route, tmp_path):
    table = visits if route == "folds" else visits.set_index("patient_id", append=route != "index")
    with pytest.warns(br.BayesregWarning, match="id that repeats"):
        fit = br.fit(table, "y", folds="patient_id" if route == "folds" else None, **QUICK)
    assert fit.usage.clusters == {"patient_id": 40}
    np.testing.assert_allclose(fit.predict(table), fit.predict())
    np.testing.assert_allclose(br.load(fit.save(tmp_path / "fit.nc"), data=table).predict(), fit.predict())
    of_array, of_strangers = (fit.predict(each) for each in (np.zeros((1, 3)), {"x0": 0, "x1": 0, "x2": 0}))
    np.testing.assert_allclose(of_array, of_strangers)
    assert not br.fit("y ~ . - patient_id", table, **QUICK).usage.clusters


@pytest.mark.parametrize("form", ["dates", "text", "second level"])
def test_dates_in_any_kind_of_index_are_checked(form):
    days = pd.date_range("2020-01-01", periods=200)
    index = {
        "dates": pd.Index(days.date),
        "text": days.strftime("%Y-%m-%d"),
        "second level": pd.MultiIndex.from_arrays([range(200), days]),
    }[form]
    walks = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=0), index, ["x", "y"])
    assert br.fit(walks, "y", **QUICK).checks().loc["autocorrelation", "verdict"] == "failed"


def test_a_penalised_interaction_does_not_hide_confounding(study):
    fit = br.fit("y ~ . + drug:x99", study, penalty_factor={"drug": 0}, **QUICK)
    assert fit.checks().loc["confounding", "verdict"] == "failed"


def test_no_selection_undoes_the_adjustment_of_a_treatment(study):
    fit = br.fit(study, "y", treatment="drug", **QUICK)
    with pytest.raises(br.BayesregError, match="pass the effects of the controls"):
        fit.select()
    assert fit.select("interval").coef["drug"] == fit.mean().coef["drug"]
