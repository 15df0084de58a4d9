"""Fits that a release saved still load, and give the numbers that it gave."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bayesreg as br
from bayesreg.families import FAMILIES
from bayesreg.priors import PRIORS
from tests.fixtures.recording import record
from tests.fixtures.write import made_up_table

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*/*.nc"))
each_fixture = pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")


def assert_as_recorded(fit, path):
    recorded, found = json.loads(path.with_suffix(".json").read_text("utf-8")), record(fit)
    assert found["words"] == recorded["words"]
    assert found["numbers"].keys() == recorded["numbers"].keys()
    for name, numbers in recorded["numbers"].items():
        np.testing.assert_allclose(found["numbers"][name], numbers, rtol=1e-7, atol=1e-10, err_msg=name)


def as_loaded(group):
    """Files hold `sample_dims` in other forms, and format 2 had another name for `coef_group`."""
    if "sample_dims" in group.attrs:
        group = group.drop_attrs(deep=False).assign_attrs(
            {name: each for name, each in group.attrs.items() if name != "bayesreg_attributes"},
            sample_dims=[dim for dim in ("chain", "draw") if dim in group.dims],
        )
    return group.rename(group="coef_group") if "group" in group.dims else group


@each_fixture
def test_a_released_fit_gives_the_same_numbers(path):
    assert_as_recorded(br.load(path), path)


@each_fixture
@pytest.mark.slow
def test_a_released_fit_is_whole_and_can_be_saved_again(path, tmp_path):
    fit = br.load(br.load(path).save(tmp_path / "again.nc", rows="without-rows" not in path.stem))
    assert_as_recorded(fit, path)
    for name, group in xr.load_datatree(path).children.items():
        if name != "bayesreg_data":  # a large fit's file has no beta, whose numbers were checked above
            restored = ["beta"] if name == "posterior" and "beta" not in group else []
            assert as_loaded(group.to_dataset()).identical(fit.idata[name].to_dataset().drop_vars(restored))


@pytest.mark.slow
@pytest.mark.parametrize("number", [2, 3])
def test_every_prior_and_family_has_a_fixture(number):
    fits = [br.load(path) for path in FIXTURES if path.parent.name == f"format-{number}"]
    labels = {fit.prior.label for fit in fits if not isinstance(fit.prior, dict)}
    assert labels == PRIORS.keys() - ({"adaptive-lasso"} if number < 3 else set())
    assert {fit.family.label for fit in fits} == {*FAMILIES, "pymc"} - (
        {"binomial", "ordinal", "cox"} if number < 3 else set()
    )


@pytest.mark.slow
def test_what_format_2_added_is_loaded():
    folder = FIXTURES[0].parents[1]
    old, new = ({path.stem: br.load(path) for path in folder.glob(f"format-{n}/[aeiz]*.nc")} for n in (1, 2))
    assert new["event"].family == br.Bernoulli(event="no")
    assert "adaptive penalty factors" in repr(new["adaptive"])
    assert new["zero-weights"].usage.zero_weight == 36 - new["zero-weights"].usage.rows_used > 0
    for fit, relearns in ((old["imputed"], False), (new["imputed"], True)):
        assert fit.checks().loc["imputed means", "verdict"] == "failed"
        assert bool(fit._regression.take(np.arange(30)).design.imputations) == relearns


def test_saved_folds_are_the_ones_that_chose_the_penalty():
    fit = br.load(FIXTURES[0].parents[1] / "format-2" / "folds.nc")
    np.testing.assert_allclose(fit.cross_validated().coef, fit.map().coef, atol=1e-8)
    assert fit.cross_validated().penalty != fit.cross_validated(folds=5).penalty


def test_a_saved_model_of_the_user_s_answers_from_its_groups():
    fit = br.load(FIXTURES[0].parents[1] / "format-2" / "own-model.nc")
    assert repr(fit.family) == "Censored Normal, in your own PyMC model"
    assert "effect[north]" in fit.summary().index
    assert record(fit)["numbers"].keys() == {"summary", "mean", "training", "loo"}


def test_factors_that_saw_the_response_are_never_scored_without_a_word():
    fit = br.load(FIXTURES[0].parents[1] / "format-2" / "adaptive.nc")
    assert fit.checks().loc["adaptive penalty factors", "verdict"] == "failed"
    with pytest.raises(br.BayesregError, match="would flatter this fit"):
        fit.kfold()
    with pytest.warns(br.BayesregWarning, match="too hopeful"):
        fit.loo()


def test_effects_outlast_saving():
    """With its rows, a file has the columns that its terms were made from. Without, the leading effects."""
    folder = FIXTURES[0].parents[1] / "format-3"
    whole, bare = br.load(folder / "effects.nc"), br.load(folder / "effects-without-rows.nc")
    table = made_up_table()
    means = [whole.predict(table.assign(site=each), kind="mean")["mean"].mean() for each in ("east", "west")]
    np.testing.assert_allclose(whole.curve("site", values=["east", "west"])["mean"], means, rtol=1e-9)
    assert {each.variable for each in bare._leading_effects()} == {"dose", "age", "site", "seen"}
    for kept in bare._leading_effects():
        expected = whole.effect(kept.variable, values=[kept.start, *kept.ends])
        np.testing.assert_allclose(kept.table[expected.columns], expected, rtol=1e-7)
        assert (kept.curve is not None) == (kept.variable in ("dose", "age"))
