"""What `load` gives back suits ArviZ, and it blames a file only when the file is at fault."""

import errno
from pathlib import Path

import arviz as az
import h5netcdf
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr

import bayesreg as br

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-2"
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # xarray's, about ArviZ


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["own-sampler", "own-model", "own-model-final"])
def test_pymc_s_draws_still_suit_arviz(name, tmp_path):
    released = br.load(FOLDER / f"{name}.nc")
    path = released.save(tmp_path / "fit.nc", rows=True)
    for idata in (released.idata, br.load(path).idata):
        assert idata["posterior"].attrs["sample_dims"] == ["chain", "draw"]
        assert idata["observed_data"].attrs["sample_dims"] == []
        az.plot_forest(idata, var_names="beta")
    assert az.extract(xr.load_datatree(path), var_names="sigma").sizes == {"sample": 100}


def test_attributes_come_back_as_they_were(tmp_path):
    attributes = {"one": ["a"], "none": [], "mixed": [1, "a"], "flag": True, "nothing": None, "seed": 2**100}
    attributes |= {"settings": {"k": [1.5]}, "text": '["a"]', "number": 3}
    fit = br.load(FOLDER / "normal.nc")
    for place in ("/", "posterior", "posterior/beta"):
        fit.idata[place].attrs = attributes
    loaded = br.load(fit.save(tmp_path / "fit.nc", rows=True))
    for place in ("/", "posterior", "posterior/beta"):
        assert loaded.idata[place].attrs == fit.idata[place].attrs == attributes
        assert loaded.idata[place].attrs["flag"] is True


@pytest.mark.parametrize("name", ["spike-and-slab", "clusters", "regularized-horseshoe"])
def test_our_names_are_not_among_those_that_arviz_adds(name):
    fit = br.load(FOLDER / f"{name}.nc")
    idata = fit.add_prior_predictive(sigma=1, draws=50)
    inside_arviz = {"group", "sample", "model", "column", "summary", "ci_bound", "quantile", "prob", "alpha"}
    inside_arviz |= {"component", "component_group", "plot_axis", "kwarg", "variable", "label"}
    assert inside_arviz.isdisjoint(name for node in idata.subtree for name in (*node.dims, *node.variables))
    az.plot_prior_posterior(idata, var_names=["sigma"])


@pytest.mark.parametrize("name", ["spike-and-slab", "clusters", "weighted-classes"])
def test_pymc_gives_the_log_likelihood_of_a_released_fit(name):
    fit = br.load(FOLDER / f"{name}.nc")
    options = {
        "extend_inferencedata": False,
        "progressbar": False,
        "compile_kwargs": {"mode": "FAST_COMPILE"},
    }
    theirs = pm.compute_log_likelihood(fit.idata, model=fit.model, **options)
    np.testing.assert_allclose(theirs["y"], fit.add_log_likelihood()["log_likelihood"]["y"], rtol=1e-8)


def test_released_draws_of_pymc_are_still_draws_of_the_built_model():
    fit = br.load(FOLDER / "own-sampler.nc")
    assert br.from_idata(fit.idata, fit.model, check=False).summary().equals(fit.summary())


def test_a_released_model_of_the_user_s_names_its_variables():
    assert "Added by hand: effect" in repr(br.load(FOLDER / "own-model.nc"))


def test_a_library_that_is_too_old_is_blamed(monkeypatch):
    monkeypatch.delattr(h5netcdf.core.Variable, "filters")  # which came in 1.8
    with pytest.raises(br.BayesregError, match=r"pip install -U xarray h5netcdf") as refusal:
        br.load(FOLDER / "normal.nc")
    assert "damaged" not in str(refusal.value)


def test_a_fault_of_the_system_is_named(monkeypatch):
    def locked(*arguments, **options):
        raise OSError(errno.EAGAIN, "unable to lock file")

    monkeypatch.setattr(xr, "load_datatree", locked)
    with pytest.raises(br.BayesregError, match=r"cannot be read: unable to lock file\.$"):
        br.load(FOLDER / "normal.nc")
