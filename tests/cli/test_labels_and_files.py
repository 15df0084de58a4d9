"""Labels from file to prediction, the choice of event, and output that cannot all be written."""

import errno
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bayesreg as br
from bayesreg.cli import output

QUICK = "--draws 100 --seed 1 --no-progress"
SAVING = [
    f"fit data.csv --target y {QUICK} --save out",
    f"report data.csv --target y --prior conjugate-normal {QUICK} --out out",
    "experiment --repetitions 2 --p 3 --workers 1 --no-progress --save out",
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "codes",
    [
        ["1.1", "1.10", "2.0", "beta"],
        ["1.1", "1.10", "2.0"],
        ["0117", "117", "1e3"],
        ["01/02/2024", "TRUE", "1,234", "None", "a"],
    ],
)
def test_each_code_is_predicted_as_itself(run, codes):
    noise = np.random.default_rng(0).normal(0, 0.1, 10 * len(codes))
    y = np.tile(10.0 * np.arange(len(codes)), 10) + noise
    pd.DataFrame({"v": codes * 10, "y": y}).to_csv("data.csv", index=False)
    assert run(f"fit data.csv --formula 'y ~ C(v)' {QUICK} --save fit.nc").status == 0
    for k, code in enumerate(codes):
        Path("new.csv").write_text(f'v,other\n"{code}",x\n')
        result = run("predict fit.nc new.csv --keep v --format json")
        (row,) = result.json()
        assert (str(row["v"]).upper(), round(row["mean"]), result.err) == (code.upper(), 10 * k, "")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["sav", "dta"])
@pytest.mark.parametrize("term", ["g", "C(g)"])
def test_a_fit_on_codes_asks_for_the_codes_behind_value_labels(run, suffix, term):
    old, new = [1, 2, 3], [2, 1]
    write, labels = getattr(pyreadstat, f"write_{suffix}"), {"g": {1: "low", 2: "mid"}}
    y = 10 * np.array(old * 10) + np.random.default_rng(0).normal(0, 0.1, 10 * len(old))
    write(pd.DataFrame({"g": old * 10, "y": y}), f"old.{suffix}", variable_value_labels=labels)
    write(pd.DataFrame({"g": new}), f"new.{suffix}", variable_value_labels=labels)
    assert run(f"fit old.{suffix} --formula 'y ~ {term}' {QUICK} --save fit.nc").status == 0
    line = f"predict fit.nc new.{suffix} --unseen average --keep g --format csv"
    assert "(--text)" in run(line).refusal()
    assert run(f"{line} --text g").frame()["mean"].round().tolist() == [20, 10]


@pytest.mark.slow
def test_a_weight_of_zero_gives_an_unbounded_interval(run, table):
    table.assign(w=table["w"].mask(table.index == 0, 0)).to_csv("data.csv", index=False)
    run(f"fit data.csv --formula 'y ~ a' --weights w {QUICK} --save fit.nc")
    line = "predict fit.nc data.csv --weights w"
    assert run(f"{line} --format csv").frame().loc[0, ["lower", "upper"]].tolist() == [-np.inf, np.inf]
    assert run(f"{line} --format json").json()[0]["upper"] is None
    assert re.search("[-−]inf +inf", run(line).out)


@pytest.mark.slow
def test_kept_cells_are_copied_exactly(run, table):
    run(f"fit data.csv --formula 'y ~ a' {QUICK} --save fit.nc")
    lines = ["id,a,day,land,long,n", "00042,-1.50,01/02/2024,NA,12345678901234567891,7", "1e3,+2,,=A1,2,"]
    Path("new.csv").write_text("\n".join(lines))
    line = "predict fit.nc new.csv --keep ID a day land long n --format"
    written = [",".join(row.split(",")[1:-3]) for row in run(f"{line} csv").out.splitlines()]
    assert written == [row.replace("=", "'=") for row in lines]
    assert run(f"{line} table").out.splitlines()[1].split()[1:7] == lines[1].split(",")
    assert list(run(f"{line} json").json()[0].values())[1:7] == [*lines[1].split(",")[:5], 7]


def test_lines_and_text(run, table):
    table["group"] = table["group"].map({"east": "01/02/2024", "west": "03/04/2024"})
    Path("data.csv").write_text("a,b\n1,2\n" + table.to_csv(index=False) + "c\n3\n")
    line = f"fit data.csv --formula 'y ~ C(group)' {QUICK} --format json"
    assert "(--lines)" in run(line).refusal()
    assert "(--text)" in run(f"{line} --lines 3-63").refusal()
    record = run(f"{line} --lines 3-63 --text group").json()
    assert record["data"]["rows_used"] == 60
    assert "C(group)[03/04/2024]" in record["coefficients"][0].values()
    assert "5-40" in run(f"{line} --lines 3").refusal()
    assert "(--lines 5-) to read to the end" in run(f"{line} --lines 9-3").refusal()


def test_the_event(run, table):
    line = f"fit data.csv --target group --family bernoulli {QUICK} --format json"
    assert run(f"{line} --event east").json()["classes"] == ["west", "east"]
    assert "'east' or 'west'" in run(f"{line} --event north").refusal()
    assert "--family bernoulli" in run("fit data.csv --target y --event east").refusal()
    table.astype({"group": pd.CategoricalDtype(["west", "east"])}).to_parquet("data.parquet")
    assert run(line.replace(".csv", ".parquet")).json()["classes"] == ["west", "east"]


def test_the_adaptive_lasso(run, table):
    expected = br.fit(table, "y", prior=br.AdaptiveLasso(), draws=100, seed=1, check=False).compare()
    found = run(f"fit data.csv --target y --prior adaptive-lasso {QUICK} --format csv").frame()
    np.testing.assert_allclose(found["mean"], expected["mean"], rtol=1e-9)


@pytest.mark.parametrize("line", SAVING)
def test_results_are_printed_though_the_disk_is_full(run, table, monkeypatch, line):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    result = run(f"{line} --format csv")
    assert result.status == 2
    assert len(result.out.splitlines()) > 1
    assert "error: Cannot write out: No space left" in result.err
    assert os.listdir() == ["data.csv"]


@pytest.mark.parametrize("line", SAVING)
def test_files_are_written_though_the_pipe_is_closed(run, table, monkeypatch, line):
    def fail(text, form):
        raise BrokenPipeError

    monkeypatch.setattr(output, "write", fail)
    assert run(line).status == 141
    assert Path("out").stat().st_size > 0


@pytest.mark.parametrize(
    "line",
    [
        "fit {} --target y",
        "fit data.csv --target y --save {}",
        "fit {} --target y --save a",
        "predict {} data.csv",
    ],
)
def test_a_name_that_is_too_long(run, table, line):
    assert re.search("too long|There is no file", run(line.format("x" * 300)).refusal())
