"""Rows that share an id, or that follow one another in time, are not independent."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import bayesreg as br
from bayesreg.validation.splits import split_forwards

QUIET = {"seed": 1, "progress": False, "check": False, "chains": 2, "draws": 250}


def clear_effects(fit):
    table = fit.summary().filter(like="beta[", axis=0)
    return int((table["eti95_lb"] * table["eti95_ub"] > 0).sum())


@pytest.fixture(scope="module")
def visits():
    """40 patients of 5 rows, and 30 columns that say nothing of y."""
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    table = pd.DataFrame(rng.normal(size=(40, 30))[patient]).add_prefix("x")
    return table.assign(patient_id=patient + 100, y=rng.normal(size=40)[patient] + 0.3 * rng.normal(size=200))


@pytest.mark.parametrize(
    "written", [lambda ids: ids, lambda ids: ids * 1.0, lambda ids: "P" + ids.astype(str), pd.Categorical]
)
def test_an_id_that_repeats_becomes_a_random_intercept(visits, written):
    table = visits.assign(patient_id=written(visits["patient_id"]))
    with pytest.warns(br.BayesregWarning, match="'patient_id' is an id that repeats"):
        fit = br.fit(table, "y", **QUIET)
    assert fit.usage.clusters == {"patient_id": 40}
    assert clear_effects(fit) <= 2
    assert fit.summary().equals(br.fit("y ~ . + (1 | patient_id)", table, **QUIET).summary())


def test_a_formula_can_say_otherwise(visits):
    independent = br.fit("y ~ . - patient_id", visits, **QUIET)
    assert not independent.usage.clusters
    assert clear_effects(independent) > 15
    assert "patient_id" in br.fit("y ~ . + patient_id", visits, **QUIET).usage.columns


def test_a_formula_that_overlooks_the_id_gets_a_warning(visits):
    with pytest.warns(br.BayesregWarning, match=r"takes its rows as independent.*\(1 \| patient_id\)"):
        assert "'patient_id' is an id that repeats" in str(br.fit("y ~ x0", visits, **QUIET).usage)
    for formula in "y ~ x0 - patient_id", "y ~ x0 + (1 | patient_id)", "y ~ x0 + C(patient_id)":
        assert "an id that repeats" not in str(br.fit(formula, visits, **QUIET).usage)


def test_another_grouping_excuses_the_id_only_if_it_tells_the_patients_apart(visits):
    codes = pd.factorize(visits["patient_id"])[0]
    table = visits.assign(ward=codes % 4, bed=codes, gender_id=1 + np.arange(len(codes)) % 2)
    assert "'patient_id' is an id that repeats" in str(br.fit("y ~ x0 + (1 | ward)", table, **QUIET).usage)
    assert "an id that repeats" not in str(br.fit("y ~ x0 + (1 | bed)", table, **QUIET).usage)


@pytest.mark.parametrize("slope", ["t", "I(t + 1)"])
def test_a_slope_far_from_zero_gets_a_warning_whose_advice_works(slope):
    rng = np.random.default_rng(0)
    site, year = rng.integers(30, size=600), rng.uniform(2000, 2020, 600)
    y = rng.normal(size=30)[site] + rng.normal(0, 0.2, 30)[site] * (year - 2010) + rng.normal(size=600)
    table = pd.DataFrame({"site": site, "t": year, "y": y})
    with pytest.warns(br.BayesregWarning, match="far from the data.*" + re.escape(f"center({slope})")):
        br.fit(f"y ~ {slope} + ({slope} || site)", table, **QUIET)
    with warnings.catch_warnings(action="error", category=br.BayesregWarning):
        centered = br.fit(f"y ~ center({slope}) + (center({slope}) || site)", table, **QUIET)
    assert centered.summary().loc[f"cluster_sd[center({slope})|site]", "median"] == pytest.approx(
        0.2, abs=0.06
    )


@pytest.mark.parametrize(
    ("name", "ids"), [("patient_id", np.arange(200).clip(3)), ("Unnamed: 0", np.arange(200) % 100)]
)
def test_a_few_slips_or_the_row_numbers_of_joined_files_are_left_out(visits, name, ids):
    with pytest.warns(br.BayesregWarning, match="Left out"):
        assert not br.fit(
            visits.drop(columns="patient_id").assign(**{name: ids}), "y", **QUIET
        ).usage.clusters


def test_new_rows_with_no_id_are_new_patients(visits, tmp_path):
    with pytest.warns(br.BayesregWarning):
        fit = br.load(br.fit(visits, "y", **QUIET).save(tmp_path / "fit.nc", rows=True))
    new = visits[:3].drop(columns=["y", "patient_id"])
    assert fit.predict(new).equals(fit.predict(new.assign(patient_id=[1, 2, 3])))


@pytest.fixture(scope="module")
def walks():
    """Independent random walks, in shuffled rows."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 8)).cumsum(axis=0), columns=["y", *"abcdefg"])
    return table.assign(day=pd.date_range("2024", periods=200)).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "written",
    [
        lambda table: table,
        lambda table: table.astype({"day": str}),
        lambda table: table.set_index("day"),
        lambda table: table.assign(day=table["day"].rank()),
        lambda table: table.assign(day=table["day"].rank().astype(int)).set_index("day"),
    ],
)
def test_random_walks_are_validated_forwards(walks, written):
    table = written(walks)
    with pytest.warns(br.BayesregWarning, match="In the order of 'day', the residuals have an autocorr"):
        fit = br.fit("y ~ a + b + c + d + e + f + g", table, seed=1)
    forwards, shuffled = fit.cross_predict(folds=4), fit.cross_predict(folds=KFold(4))
    assert forwards.attrs["scores"]["r2"] < 0 < shuffled.attrs["scores"]["r2"]
    assert forwards["mean"].isna().tolist() == (walks["day"].rank() <= 66).tolist()
    assert "earlier by day" in forwards.attrs["notes"][0]


@pytest.mark.slow
def test_every_score_of_random_walks_goes_forwards(walks, tmp_path):
    fit = br.load(br.fit("y ~ . - day", walks, seed=1, check=False).save(tmp_path / "fit.nc", rows=True))
    with pytest.warns(br.BayesregWarning, match="neighbours in day.*too hopeful"):
        fit.loo()
    ranking = br.compare_models({"none": br.fit("y ~ 1", walks.drop(columns="day"), **QUIET), "all": fit})
    assert ranking.attrs["method"] == "kfold"
    assert "earlier by day" in ranking.attrs["verdict"]
    page = fit.report(tmp_path / "report.html").read_text("utf-8")
    assert "forward cross-validation" in page
    assert "only drift together" in page
    tuned = br.fit("y ~ . - day", walks, prior=br.ParkCasella("cv"), **QUIET)
    undated = br.fit("y ~ .", walks.drop(columns="day"), prior=br.ParkCasella("cv"), **QUIET)
    assert tuned.map().penalty.l1 > 3 * undated.map().penalty.l1


def test_a_response_that_is_named_like_a_date_does_not_order_the_residuals(walks):
    table = walks[["a"]].assign(year=np.random.default_rng(0).normal(2000, 10, 200))
    for each in table, table.set_index("year", drop=False):
        assert "autocorrelation" not in br.fit(each, "year", **QUIET).checks().index


def test_the_years_of_separate_cars_are_no_series():
    rng = np.random.default_rng(0)
    cars = pd.DataFrame({"year": rng.integers(1995, 2021, 600)})
    fit = br.fit(cars, 30 * np.exp((cars["year"] - 2020) / 10) + rng.standard_normal(600), **QUIET)
    assert "autocorrelation" not in fit.checks().index
    assert fit.cross_predict(folds=3)["mean"].notna().all()


def test_years_among_plain_numbers_order_the_residuals(walks):
    X = walks[["a"]].assign(Year=1800 + walks["day"].rank())
    assert br.fit(X, walks["y"], **QUIET).checks().loc["autocorrelation", "verdict"] == "failed"


def test_changes_from_day_to_day_pass(walks):
    changes = walks.set_index("day").sort_index().diff().dropna()
    assert br.fit(changes, "y", **QUIET).checks().loc["autocorrelation", "verdict"] == "passed"


def test_the_order_of_rows_proves_nothing_even_within_a_date():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(30, size=600), "D")
    table = pd.DataFrame({"x": rng.normal(size=600), "y": rng.normal(size=600), "day": days}).sort_values("y")
    assert br.fit("y ~ x", table, **QUIET).checks().loc["autocorrelation", "verdict"] == "passed"
    assert "autocorrelation" not in br.fit(table[["x"]], table["y"], **QUIET).checks().index


@pytest.mark.parametrize("folds", [2, 5, 100])
def test_no_forward_fold_sees_its_own_date_or_a_later_one(folds):
    ranks = np.random.default_rng(0).integers(-1, 20, 100)
    splits = split_forwards(ranks, folds)
    assert len(splits) == min(folds, 14)
    assert all(ranks[each.training].max() < ranks[each.held_out].min() for each in splits)
    assert sorted(np.concatenate([each.held_out for each in splits])) == np.flatnonzero(ranks >= 6).tolist()
