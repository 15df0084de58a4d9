import io
from pathlib import Path

import pandas as pd
import pytest

import bayesreg as br
from bayesreg.priors import PRIORS

FIT = "fit data.csv --target y --seed 1 --draws 200"


def assert_same_table(result, fit):
    pd.testing.assert_frame_equal(result.frame(), fit.compare(), check_exact=True, check_index_type=False)


def test_the_example_prints_its_table_and_says_what_it_used(run):
    result = run("fit diabetes --seed 1")
    rows = {line.split()[0]: line.split()[1:] for line in result.out.splitlines() if line}

    assert result.status == 0
    assert rows["coef"][:4] == ["map", "penalized", "difference", "mean"]
    assert rows["bmi"][0] == rows["bmi"][1]
    assert float(rows["bmi"][-1]) == 519.8  # least squares, as in Efron, Hastie, Johnstone and Tibshirani
    assert rows["age"][0] == "0"
    assert {"intercept", "sigma", "lam"} <= rows.keys()
    assert "442 rows" in result.err
    assert "warning" not in result.err


@pytest.mark.parametrize("label", PRIORS)
def test_every_prior_is_reached_by_its_label(run, table, label):
    expected = br.fit(table, "y", prior=PRIORS[label](), seed=1, draws=200, check=False)
    assert_same_table(run(f"{FIT} --prior {label} --format csv"), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--lam 2.5 --sigma 0.7", {"prior": br.ParkCasella(2.5), "sigma": 0.7}),
        ("--prior normal --scale eb", {"prior": br.Normal("eb")}),
        ("--prior group-lasso --groups a=x b=x", {"prior": br.GroupLasso(groups={"a": "x", "b": "x"})}),
        ("--lam cv-1se", {"prior": br.ParkCasella("cv-1se")}),
        (
            "--lam 'GammaOnSquare(1, 1.78)' --sigma 'HalfCauchy(2)' --standardize l2",
            {
                "prior": br.ParkCasella(br.GammaOnSquare(1, 1.78)),
                "sigma": br.HalfCauchy(2),
                "standardize": "l2",
            },
        ),
        ("--prior elastic-net --param ridge=0.3", {"prior": br.ElasticNet(ridge=0.3)}),
        ("--family student-t --df 7", {"family": br.StudentT(7)}),
        ("--weights w --penalty-factor a=0 b=2", {"weights": "w", "penalty_factor": {"a": 0, "b": 2}}),
        ("--standardize none --no-intercept", {"standardize": None, "intercept": False}),
        (
            "--chains 3 --engine gibbs --kernel block --tune 50 --thin 2 --cores 1",
            {"chains": 3, "kernel": "block", "tune": 50, "thin": 2},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_options_mean_what_the_arguments_do(run, table, options, arguments):
    expected = br.fit(table, "y", seed=1, draws=200, check=False, **arguments)
    assert_same_table(run(f"{FIT} {options} --format csv"), expected)


@pytest.mark.parametrize(
    ("options", "cure"),
    [("--prior horseshoe", "--prior park-casella"), ("--family student-t", "--family gaussian")],
)
def test_an_absent_column_is_explained_with_the_flag_that_gives_it(run, table, options, cure):
    result = run(f"{FIT} {options} --format csv")
    assert "penalized" not in result.frame()
    assert "There is no cv column" in result.err
    assert cure in result.err


def test_a_formula_with_a_binary_response(run, table):
    expected = br.fit("group ~ a + y", table, family=br.Bernoulli(), seed=1, draws=200, check=False)
    line = "fit data.csv --formula 'group ~ a + y' --family bernoulli --seed 1 --draws 200 --format csv"
    assert_same_table(run(line), expected)


@pytest.mark.slow
def test_the_nuts_engine_keeps_standard_output_clean(run, table):
    assert run(f"{FIT} --engine nuts --format json").json()["sampling"]["engine"] == "nuts"


def test_rows_and_columns_are_accounted_for(run, table):
    table.loc[3, "a"] = table.loc[4, "b"] = None
    table.to_csv("data.csv", index=False)

    message = run(FIT).refusal()
    result = run(f"{FIT} --missing drop --exclude B w --format csv")

    assert "(--missing drop)" in message
    assert not {"b", "w"} & set(result.frame().index)
    assert "59 of 60 rows" in result.err
    assert "Left out 'b' and 'w'" in result.err


def test_reading_options_reach_the_reader(run, table):
    days = pd.to_datetime([f"2024-{1 + k % 12}-{1 + k % 7}" for k in range(60)])
    table = table.rename(columns={"a": "é"}).assign(day=days)
    text = table.to_csv(sep="|", decimal=",", index=False, date_format="%d/%m/%Y")
    Path("odd.txt").write_text(f"a|b|c|d|e|f\n{text}-999|1|1|east|1|01/01/2024\n", encoding="cp1252")
    options = (
        "--sep '|' --decimal , --thousands . --header 2 --encoding cp1252 --dayfirst --missing-marks -999"
    )

    result = run(f"fit odd.txt --target y --seed 1 --draws 200 --missing drop --format csv {options}")

    expected = br.fit(table, "y", seed=1, draws=200, check=False)
    pd.testing.assert_series_equal(result.frame()["ols"], expected.compare()["ols"], check_index_type=False)


def test_every_option_of_read_table_has_a_flag():
    from bayesreg.cli.parser import READING

    assert set(READING) == set(br.read_table.__kwdefaults__)


def test_json_is_strict_and_complete(run, table):
    result = run(f"{FIT} --chains 1 --format json")
    record, expected = result.json(), br.fit(table, "y", seed=1, draws=200, chains=1, check=False)

    assert [row["mean"] for row in record["coefficients"]] == expected.compare()["mean"].tolist()
    assert record["coefficients"][0]["r_hat"] is None
    assert record["parameters"]["sigma"]["mean"] == expected.summary().loc["sigma", "mean"]
    assert record["diagnostics"]["converged"] is False
    assert record["data"]["rows_used"] == 60
    (warning,) = (line for line in result.err.splitlines() if line.startswith("bayesreg: warning: "))
    assert "--chains 4" in warning


def test_names_stay_text(run, table):
    names = {"a": "=1+1", "b": "σ² \x1b[31m", "w": "mean"}
    table.rename(columns=names).assign(same=1.0).to_csv("data.csv", index=False)

    shown = run(FIT)

    assert "σ² \\x1b[31m" in shown.out
    assert "\x1b" not in shown.out + shown.err
    assert "bayesreg: warning: Constant, and so given a coefficient of 0: 'same'." in shown.err.splitlines()
    assert ".py" not in shown.err
    assert run(f"{FIT} --format csv").frame().index[0] == "'=1+1"
    assert [row["coef"] for row in run(f"{FIT} --format json").json()["coefficients"]][:3] == [
        *names.values()
    ]


def test_a_folder_of_parquet_files_gives_the_fit_of_the_table(run, table):
    distributed = pytest.importorskip("distributed")
    Path("parts").mkdir()
    for start in range(0, 60, 20):
        table[start : start + 20].to_parquet(f"parts/{start}.parquet")
    options = "--target y --exclude w --lam 2 --sigma 1 --draws 200 --format csv"
    expected = run(f"fit data.csv {options}").frame()[["map", "ols"]]

    pd.testing.assert_frame_equal(run(f"fit parts {options}").frame()[["map", "ols"]], expected, rtol=1e-9)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        remote = run(f"fit parts {options} --scheduler {cluster.scheduler_address}")
        assert cluster.workers[0].state.executed_count > 0
    pd.testing.assert_frame_equal(remote.frame()[["map", "ols"]], expected, rtol=1e-9)


@pytest.mark.slow
def test_a_saved_fit_predicts(run, table):
    assert run(f"{FIT} --exclude w --save fit.nc").status == 0
    new = table.drop(columns="y").head(3).assign(ticket=[1234567.25, 2, 3])
    new.to_csv("new.csv", index=False)
    fit = br.fit(table.drop(columns="w"), "y", seed=1, draws=200, check=False)

    for options, arguments in (
        ("", {}),
        ("--kind mean --prob 0.5", {"kind": "mean", "prob": 0.5}),
        ("--weights w", {"weights": "w"}),
    ):
        predicted = run(f"predict fit.nc new.csv --format csv {options}").frame()
        pd.testing.assert_frame_equal(predicted, fit.predict(new, **arguments).rename_axis("row"), rtol=1e-12)
    assert "1234567.25" in run("predict fit.nc new.csv --keep ticket").out
    assert list(run("predict fit.nc new.csv --keep group --format json").json()[0]) == [
        *("row", "group", "mean", "lower", "upper")
    ]
    assert "--weights" in run("predict fit.nc new.csv --weights w --kind mean").refusal()

    new.assign(group="north").to_csv("new.csv", index=False)
    assert "(--unseen average)" in run("predict fit.nc new.csv").refusal()
    assert len(run("predict fit.nc new.csv --unseen average --format csv").frame()) == 3
    assert "data.csv" in run("predict data.csv fit.nc").refusal()


@pytest.mark.slow
def test_the_report_sets_lasso_beside_ridge(run, table):
    table.assign(id=range(60)).to_csv("data.csv", index=False)
    result = run("report data.csv --target y --draws 200 --out report.html --title 'A <b>' --format json")
    record = result.json()

    assert record["lasso"]["prior"].startswith("ParkCasella")
    assert record["ridge"]["prior"].startswith("ConjugateNormal")
    assert record["lasso"]["sampling"]["seed"] == record["ridge"]["sampling"]["seed"]
    assert result.err.count("Used 60 rows") == result.err.count("Left out 'id'") == 1
    assert "A &lt;b&gt;" in Path("report.html").read_text(encoding="utf-8")


def test_the_report_gives_each_parameter_to_the_priors_that_have_it(run, table, monkeypatch):
    reported = {}
    monkeypatch.setattr(br, "write_report", lambda fits, *_, **__: reported.update(fits))
    line = "report data.csv --target y --draws 50 --out r.html --prior laplace park-casella --lam 2 --scale 3"

    frame = pd.read_csv(io.StringIO(run(f"{line} --format csv").out))

    assert [fit.prior for fit in reported.values()] == [br.Laplace(3), br.ParkCasella(2)]
    assert frame["fit"].unique().tolist() == ["laplace", "park-casella"]
    assert run(line).out.count("penalized") == 2


def test_the_experiment_command_equals_the_function(run):
    line = "experiment --repetitions 3 --p 5 10 --equal-variance --seed 4 --workers 1"
    expected = br.run_experiment(3, p=[5, 10], equal_variance=True, seed=4, workers=1)

    assert run(f"{line} --save scores.csv").out == f"{expected}\n"
    pd.testing.assert_frame_equal(pd.read_csv("scores.csv"), expected.scores)
    pd.testing.assert_frame_equal(run(f"{line} --format csv").frame().reset_index(), expected.summary())
    assert run(f"{line} --format json").json()["contests"] == expected.summary().to_dict("records")


def test_the_experiment_runs_on_the_cluster_that_is_named(run):
    distributed = pytest.importorskip("distributed")
    line = "experiment --repetitions 3 --p 5 --seed 4 --format csv"
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        remote = run(f"{line} --scheduler {cluster.scheduler_address}")
        assert cluster.workers[0].state.executed_count > 0
    pd.testing.assert_frame_equal(remote.frame(), run(f"{line} --workers 1").frame())
