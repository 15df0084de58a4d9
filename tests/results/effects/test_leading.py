"""The effects that a report shows, and the terms that rest on a few rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesreg as br

QUICK = {"chains": 2, "draws": 200, "seed": 1, "check": False}
FIXTURES = Path(__file__).parents[2] / "fixtures" / "format-3"


def leading(fit):
    return {each.variable: each for each in fit._leading_effects()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("left", "family", "kind"),
    [
        ("y", None, "difference"),
        ("log(cost)", None, "ratio"),
        ("visits", br.Poisson(), "ratio"),
        ("ill", br.Bernoulli(), "difference"),
        ("grade", None, "difference"),
        ("Surv(time, died)", None, "difference"),
    ],
)
def test_they_are_the_fit_s_own_with_or_without_its_rows(trial, left, family, kind, tmp_path):
    options = {"family": family} if family else {}
    fit = br.fit(f"{left} ~ log(dose) + age * arm + site + seen", trial, **QUICK, **options)
    found, bare = leading(fit), leading(br.load(fit.save(tmp_path / "fit.nc")))
    assert found.keys() == {"dose", "age", "arm", "site", "seen"}
    for name, each in found.items():
        table = fit.effect(name, kind=kind)
        np.testing.assert_allclose(each.table[table.columns], table, rtol=1e-9)
        none = float(kind == "ratio")
        assert each.table.clear.tolist() == ((table.lower > none) | (table.upper < none)).tolist()
        assert each.to_json() == bare[name].to_json()
        assert (each.curve is not None) == (name == "dose")
    assert (found["dose"].change, found["dose"].size, found["age"].change) == ("factor", 2, "step")
    assert found["age"].interacts_with == ("arm",)
    assert found["site"].counts == tuple(trial.site.value_counts()[["north", "east", "west"]])
    assert not np.isin(found["dose"].curve.value, trial.dose).any()


def test_a_treatment_comes_first_and_rare_columns_last():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 11))).add_prefix("x").assign(arm=np.arange(80) % 2)
    X = X.assign(odd=(np.arange(80) == 3) * 37.25, rare=(np.arange(80) == 5) * 1.0)
    y = X.x4 + X.odd + 20 * X.rare + rng.normal(size=80)
    fit = br.fit(X, y, treatment="arm", **QUICK)
    found = fit._leading_effects()
    assert [each.variable for each in (*found[:2], *found[12:])] == ["arm", "x4", "odd"]
    assert (found[0].counts, found[-1].rests_on_few) == ((40, 40), True)
    assert 37.25 not in found[-1].ends
    assert fit.terms().query("few_rows").index.tolist() == ["odd", "rare"]


def test_a_close_call_and_a_sign():
    x, noise = np.linalg.qr(np.column_stack([np.ones(400), np.random.default_rng(0).normal(size=(400, 2))]))[
        0
    ].T[1:]
    options = QUICK | {"draws": 2000, "prior": br.Normal(1e3), "sigma": 1}
    for z, close in [(0.5, False), (1.96, True), (4, False)]:
        (each,) = br.fit(x[:, None], z * x + noise, **options)._leading_effects()
        assert each.table.close_call.item() == close
    for z in (0.5, 4):
        (each,) = br.fit(x[:, None], z * x + noise, signs={"x0": 1}, **options)._leading_effects()
        assert (each.table.lower.item() > 0, each.table.clear.item()) == (True, z == 4)


def test_a_sample_of_a_large_table_gives_nearly_the_same():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    fit = br.fit(X, X @ [1, -0.5, 0] + rng.logistic(size=8000) > 1, family=br.Bernoulli(), **QUICK)
    for name, each in leading(fit).items():
        whole = fit.effect(name).iloc[0]
        assert each.table["mean"].item() == pytest.approx(
            whole["mean"], abs=0.05 * (whole.upper - whole.lower)
        )


def test_earlier_files_give_what_they_can():
    assert "dose" in leading(br.load(FIXTURES / "poisson-without-rows.nc"))
    assert not leading(br.load(FIXTURES / "binomial-without-rows.nc"))
    splines = br.load(FIXTURES / "splines.nc")
    assert len(splines.effect("dose", values=[2, 4])) == 1
    with pytest.raises(br.BayesregError, match="Give values="):
        splines.effect("dose")
    own = br.load(FIXTURES / "own-model.nc")
    assert not leading(own)
    with pytest.raises(br.BayesregError, match="Your own likelihood"):
        own.effect("dose")


@pytest.mark.parametrize("draws", [1, 3, 10])
def test_the_shortest_chains_have_them_too(trial, draws):
    assert "dose" in leading(br.fit("y ~ dose", trial, **QUICK | {"draws": draws}))


@pytest.mark.slow
def test_a_slow_measure_takes_a_part_of_each_completed_table_s_draws(trial):
    gappy = pd.concat([trial.assign(age=trial.age.where(trial.n > 3))] * 4, ignore_index=True)
    fit = br.fit("Surv(time, died) ~ dose + age", gappy, missing="impute", **QUICK | {"draws": 1500})
    whole, some = fit.effect("dose").iloc[0], leading(fit)["dose"].table.iloc[0]
    assert some["mean"] == pytest.approx(whole["mean"], abs=0.05 * (whole.upper - whole.lower))


def test_the_roof_of_one_house_in_ames_is_flagged(data_folder):
    table = br.read_table(data_folder / "ames_train.csv")
    terms = br.fit("log(SalePrice) ~ GrLivArea + OverallQual + RoofMatl", table, **QUICK).terms()
    assert terms.query("few_rows").index.tolist() == ["RoofMatl"]
