"""Each public data file goes from disk to a report, at once or with what one message asks for."""

import shlex
from pathlib import Path

import numpy as np
import pytest

FILES = {
    "prostate_corrected.data": ("--target lpsa --exclude train", ""),
    "Hitters.csv": ("--formula 'log(Salary) ~ .'", "--missing drop"),
    "Auto.csv": ("--target mpg", "--missing drop"),
    "eyedata.csv": ("--target y", ""),
    "riboflavin.csv": ("--target y", ""),
    "winequality-red.csv": ("--target quality", ""),
    "winequality-red_decimal_comma.csv": ("--target quality", ""),
    "octane.xlsx": ("--target 'Octane number'", ""),
    "ames_train.csv": ("--target SalePrice", "--missing impute"),
}
# A tall text file that is refused at first, and a wide workbook. tests/data reads every one of the files.
SAMPLED = ("Hitters.csv", "octane.xlsx")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.slow if name in SAMPLED else pytest.mark.exhaustive)
        for name in FILES
    ],
)
def test_a_file_becomes_a_report(run, data_folder, name):
    response, addition = FILES[name]
    line = (
        f"report {shlex.quote(str(data_folder / name))} {response} --seed 1 --out report.html --format json"
    )
    if addition:
        assert addition in run(line).refusal()
    record = run(f"{line} {addition}").json()
    assert list(record) in (["lasso", "ridge"], ["adaptive lasso", "lasso", "ridge"])
    assert all(fit["diagnostics"]["converged"] for fit in record.values())
    assert "</html>" in Path("report.html").read_text(encoding="utf-8")


def test_a_file_without_the_response_is_refused_by_its_name(run, data_folder):
    line = f"report {shlex.quote(str(data_folder / 'ames_test.csv'))} --target SalePrice --out report.html"
    assert "no column 'SalePrice'" in run(line).refusal()


@pytest.mark.slow
def test_ames_predicts_its_test_file(run, data_folder):
    train, test = (shlex.quote(str(data_folder / f"ames_{part}.csv")) for part in ("train", "test"))
    assert (
        run(f"fit {train} --formula 'log(SalePrice) ~ .' --missing impute --seed 1 --save fit.nc").status == 0
    )
    predicted = run(f"predict fit.nc {test} --unseen average --keep Id --format csv").frame()
    assert predicted["Id"].tolist() == list(range(1461, 2920))
    assert np.exp(predicted["mean"].median()) == pytest.approx(163_000, rel=0.1)  # the training median
