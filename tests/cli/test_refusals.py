from dataclasses import dataclass
from pathlib import Path
from unittest.mock import Mock

import pytest

import bayesreg as br
from bayesreg.cli.model import fit_options
from bayesreg.cli.parser import parse
from bayesreg.families import FAMILIES
from bayesreg.priors import PRIORS

FIT = "fit data.csv --target y"


@pytest.fixture(autouse=True)
def _no_sampling(monkeypatch):
    monkeypatch.setattr("bayesreg.sampling.gibbs.run.sample", lambda *_: pytest.fail("refused too late"))
    monkeypatch.setattr("distributed.Client", Mock(side_effect=OSError("timed out")))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fits data.csv", "invalid choice"),
        ("fit", "DATA"),
        ("fit data.csv", "--target"),
        ("fit '' --target y", "is empty"),
        ("fit '~$data.csv' --target y", "cannot be opened"),
        (f"{FIT} --save '~$old/fit.nc'", "there is no folder"),
        ("fit nowhere.csv --target y", "nowhere.csv cannot be opened"),
        ("fit data.csv --target grop", "Did you mean 'group'"),
        ("fit data.csv --target group --family gaussian", "(--family bernoulli)"),
        ("fit data.csv --target 'y ~ a'", "--formula"),
        ("fit data.csv --formula y", "tilde"),
        ("fit diabetes --sep ,", "--sep does not apply"),
        ("fit . --target y --no-dayfirst", "dayfirst does not apply"),
        (f"{FIT} --formula 'y ~ a'", "not allowed with"),
        (f"{FIT} --target a", "--target was given more than once"),
        (f"{FIT} --dayfirst --no-dayfirst", "not allowed with"),
        (f"{FIT} --out report.html", "'fit' does not take --out"),
        (f"{FIT} --sig 1", "does not take --sig"),
        (f"{FIT} --sheet 1", "(--sheet) does not apply to a text file"),
        (f"{FIT} --header first", "(--header) must be"),
        (f"{FIT} --prior lasso", "elastic-net, group-lasso, horseshoe"),
        (f"{FIT} --prior ''", "There is no prior"),
        (f"{FIT} --scale 1", "--scale does not apply to park-casella, which takes --lam"),
        (f"{FIT} --prior laplace --lam 1", "--lam does not apply to laplace, which takes --scale"),
        (f"{FIT} --param ridge=1", "--param ridge does not apply"),
        (f"{FIT} --param lam=1", "with --lam"),
        (f"{FIT} --param ridge", "NAME=VALUE"),
        (f"{FIT} --lam -1", "lam must be a positive"),
        (f"{FIT} --lam nan", "lam must be a positive"),
        (f"{FIT} --lam best", "'cv-1se'"),
        (f"{FIT} --lam 'Gamma(1)'", "Gamma(shape, rate)"),
        (f"{FIT} --lam 'Gamma(1, x)'", "Gamma(shape, rate)"),
        (f"{FIT} --lam 'print(1)'", "no hyperprior 'print'"),
        (f"{FIT} --sigma eb", "sigma must be a positive"),
        (f"{FIT} --family logistic", "no family 'logistic'. Choose among bernoulli, binomial"),
        (f"{FIT} --family ''", "There is no family"),
        (f"{FIT} --family student-t --event a", "--event applies only with --family bernoulli"),
        (f"{FIT} --df 3", "only with --family student-t"),
        (f"{FIT} --family student-t --df 0", "--df must be"),
        ("fit data.csv --target group --family bernoulli --sigma 1", "Leave out sigma= (--sigma)"),
        (f"{FIT} --engine nuts --thin 2", "--engine gibbs"),
        (f"{FIT} --draws 0", "draws must be"),
        (f"{FIT} --draws 100000000000", "GB"),
        (f"{FIT} --exclude c", "no column 'c'"),
        (f"{FIT} --exclude y", "which --target needs"),
        (f"{FIT} --exclude w --weights w", "which --weights needs"),
        ("fit data.csv --formula 'y ~ a + b' --exclude b", "--exclude"),
        (f"{FIT} --penalty-factor c=1", "(--penalty-factor) names 'c'"),
        (f"{FIT} --penalty-factor a=1 a=2", "more than once"),
        (f"{FIT} --scheduler unused", "only where DATA is a folder"),
        (f"{FIT} --save nowhere/fit.nc", "there is no folder nowhere"),
        (f"{FIT} --save data.csv/fit.nc", "there is no folder data.csv"),
        (f"{FIT} --save {'x' * 300}", "too long"),
        (f"{FIT} --save .", "is a folder"),
        (f"{FIT} --save ''", "is a folder"),
        ("fit . --target y --save fit.nc", "inside the data's folder"),
        ("report data.csv --target y", "--out"),
        ("report data.csv --target y --out r.html --scale 1", "--scale does not apply"),
        ("report data.csv --target y --out r.html --prior normal normal", "more than once"),
        ("predict nowhere.nc data.csv", "nowhere.nc"),
        ("experiment --repetitions 0", "repetitions must be"),
        ("experiment --save nowhere/scores.csv", "there is no folder"),
        ("experiment --scheduler silent", "No Dask scheduler answers at 'silent'"),
        ("experiment --workers 2 --scheduler unused", "--workers does not apply"),
    ],
)
def test_a_refusal_is_one_message_before_any_sampling(run, table, line, words):
    result = run(line)
    assert words in result.refusal()
    assert len(result.err.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


@pytest.mark.parametrize("name", ["data.csv", "./data.csv", "soft.csv", "hard.csv"])
@pytest.mark.parametrize("command", ["fit data.csv --save", "report data.csv --out"])
def test_the_data_is_never_overwritten(run, table, command, name):
    Path("soft.csv").symlink_to("data.csv")
    Path("hard.csv").hardlink_to("data.csv")
    before = Path("data.csv").read_bytes()
    assert "would overwrite the data" in run(f"{command} {name} --target y").refusal()
    assert Path("data.csv").read_bytes() == before


def test_a_new_prior_needs_no_change_here(run, table, monkeypatch):
    @dataclass(frozen=True)
    class Novel(br.Laplace):
        tail: float = 1.0
        label = "novel"

    monkeypatch.setitem(PRIORS, "novel", Novel)
    assert "which takes --scale and --param tail" in run(f"{FIT} --prior novel --lam 1").refusal()


def test_a_new_family_needs_no_change_here(monkeypatch):
    @dataclass(frozen=True)
    class Novel(br.StudentT):
        label = "novel"

    monkeypatch.setitem(FAMILIES, "novel", Novel)
    assert fit_options(parse(f"{FIT} --family novel --df 7".split()))["family"] == Novel(7)
