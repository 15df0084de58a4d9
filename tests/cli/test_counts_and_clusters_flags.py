"""Counts, offsets and random intercepts, from a file to its predictions."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br

QUICK = "--draws 100 --chains 2 --seed 1 --no-progress"
FORMULA = "k ~ a + offset(log(t)) + (1 | site)"


@pytest.fixture
def counts(tmp_path):
    rng, site = np.random.default_rng(0), np.arange(90) % 6
    table = pd.DataFrame({"a": rng.normal(size=90).round(2), "t": rng.integers(1, 5, 90), "site": site})
    table["k"] = rng.poisson(table.t * np.exp(0.5 * table.a + site / 2) * rng.gamma(2, 0.5, 90))
    table["shift"] = np.log(table.t).round(3)
    table.to_csv(tmp_path / "counts.csv", index=False)
    return table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "flags", "options", "learned"),
    [
        (FORMULA, "", {"family": br.NegativeBinomial()}, {"cluster_sd[site]", "dispersion"}),
        (
            FORMULA,
            "--dispersion 'Gamma(2, 1)' --cluster-scale 'site=HalfNormal(1)'",
            {"family": br.NegativeBinomial(br.Gamma(2, 1)), "cluster_scale": br.HalfNormal(1)},
            {"cluster_sd[site]", "dispersion"},
        ),
        (
            "k ~ a + (1 | site)",
            "--dispersion 2 --cluster-scale 0.5 --offset shift --weights t",
            {"family": br.NegativeBinomial(2), "cluster_scale": 0.5, "offset": "shift", "weights": "t"},
            set(),
        ),
    ],
)
def test_the_flags_give_the_librarys_fit(run, counts, formula, flags, options, learned):
    line = f"fit counts.csv --formula '{formula}' --family negative-binomial {flags} {QUICK}"
    record = run(f"{line} --format json").json()
    summary = br.fit(formula, counts, draws=100, chains=2, seed=1, check=False, **options).summary()
    assert record["data"]["clusters"] == {"site": 6}
    table = run(line).out
    for name in {"intercept", *learned}:
        assert record["parameters"][name]["median"] == pytest.approx(summary.loc[name, "median"])
        assert f"\n{name} " in table


@pytest.mark.slow
def test_an_overdispersed_poisson_fit_warns_and_predicts_with_any_offset(run, counts):
    fitted = run(f"fit counts.csv --formula '{FORMULA}' --family poisson {QUICK} --save fit.nc")
    assert (fitted.status, fitted.err.count("--family negative-binomial")) == (0, 1)
    fit = br.load("fit.nc")
    for flag, offset in (("", None), ("--offset -1", -1), ("--offset shift --keep shift", counts["shift"])):
        found = run(f"predict fit.nc counts.csv {flag} --format csv").frame()[["mean", "lower", "upper"]]
        np.testing.assert_allclose(found, fit.predict(counts, offset=offset))
    counts.drop(columns="t").to_csv("new.csv", index=False)
    assert "--offset" in run("predict fit.nc new.csv").refusal()


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        ["0117", "117", "1e3", "20", "3", "4"],
        ["1.1", "1.10", "a", "b", "c", "d"],
        ["01/02/2024", "TRUE", "1,234", "None", "a", "b"],
        ["007", "008", "009", "010", "011", "012"],
    ],
    ids=lambda labels: labels[0],
)
def test_a_file_with_just_one_cluster_finds_its_effect(run, counts, labels):
    table = counts.assign(site=np.array(labels)[counts.site])
    table.to_csv("counts.csv", index=False)
    fitted = run(f"fit counts.csv --formula 'k ~ a + (1 | site)' {QUICK} --save fit.nc --save-rows")
    assert "cluster_sd[site]" in fitted.out, fitted.err
    expected = br.load("fit.nc").predict()["mean"]
    for row in range(3):
        table.iloc[[row]].to_csv("new.csv", index=False)
        result = run("predict fit.nc new.csv --format csv")
        assert (result.frame()["mean"].item(), result.err) == (pytest.approx(expected[row]), "")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target k --dispersion 2", "only with --family negative-binomial"),
        ("--target k --family negative-binomial --dispersion many", "dispersion must be"),
        ("--target k --cluster-scale 1", "(1 | site)"),
        (f"--formula '{FORMULA}' --cluster-scale 1 2", "takes NAME=VALUE"),
        (f"--formula '{FORMULA}' --cluster-scale ward=1", "names 'ward'"),
        (f"--formula '{FORMULA}' --offset shift", "in one way"),
        ("--target k --offset 'log(t)'", "offset(log(t)) in a formula"),
        ("--target k --offset t --exclude t", "which --offset needs"),
        ("--target a --family poisson", "cannot be negative"),
    ],
)
@pytest.mark.usefixtures("counts")
def test_refusals(run, flags, message):
    assert message in run(f"fit counts.csv {flags}").refusal()
