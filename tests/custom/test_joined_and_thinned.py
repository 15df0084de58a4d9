"""`from_idata` takes draws as ArviZ and xarray leave them."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesreg as br
from tests.custom.writing import FORMULA, QUICK, TABLE, flat


def halves(idata):
    """As two runs, each of which counts its draws from 0."""
    first, second = (idata.isel(draw=slice(start, start + 150)).copy() for start in (0, 150))
    for name in ("posterior", "sample_stats"):
        second[name] = second[name].to_dataset().assign_coords(draw=np.arange(150))
    return first, second


@pytest.mark.slow
@pytest.mark.parametrize(("dim", "shape"), [("chain", (4, 150)), ("draw", (2, 300))])
@pytest.mark.parametrize("data_vars", ["all", "minimal"])
def test_joined_runs(sampled, varying, tmp_path, dim, shape, data_vars):
    idata, model = sampled
    joined = xr.concat(halves(idata), dim, data_vars=data_vars)
    fit = br.from_idata(joined, model, check=False)
    assert (fit.sampling.chains, fit.sampling.draws) == shape
    assert not joined["posterior"].indexes[dim].is_unique  # it was left as it was
    assert az.extract(fit.idata, var_names="sigma").indexes["sample"].is_unique
    assert fit.diagnostics().divergences == varying.diagnostics().divergences
    pd.testing.assert_series_equal(
        br.load(fit.save(tmp_path / "fit.nc", rows=True)).mean().coef, varying.mean().coef
    )
    assert fit.idata["observed_data"].identical(varying.idata["observed_data"])


@pytest.mark.parametrize(
    ("group", "name", "message"),
    [("observed_data", "seen", "different data"), ("sample_stats", "logp", "another model")],
)
def test_a_second_run_of_something_else_is_refused(sampled, group, name, message):
    idata, model = sampled
    first, second = halves(idata)
    second[f"{group}/{name}"] = second[group][name] + 1
    with pytest.raises(br.BayesregError, match=message):
        br.from_idata(xr.concat([first, second], "chain", data_vars="all"), model)


@pytest.mark.slow
def test_thinned_draws(sampled):
    idata, model = sampled
    replaced = idata.copy()
    replaced["posterior"] = az.thin(idata, factor=3)
    expected = idata["posterior"]["sigma"][:, ::3].to_numpy().ravel()
    for thinned in (az.thin(idata, factor=3), az.thin(idata, factor=3).to_dataset(), replaced):
        fit = br.from_idata(thinned, model, check=False)
        np.testing.assert_array_equal(flat(fit, "sigma"), expected)
        assert fit.add_log_likelihood()["log_likelihood"].sizes["draw"] == 100
    assert fit.idata["sample_stats"].identical(idata["sample_stats"].isel(draw=slice(0, None, 3)))


def test_statistics_of_only_some_of_the_draws_are_refused(sampled):
    idata, model = sampled
    first, second = halves(idata)
    first["posterior"] = xr.concat([each["posterior"].to_dataset() for each in (first, second)], "chain")
    with pytest.raises(br.BayesregError, match="whole trees"):
        br.from_idata(first, model)


def test_the_draws_of_a_spike_and_slab(tmp_path):
    fit = br.fit(FORMULA, TABLE, prior=br.SpikeAndSlab(), **QUICK)
    pd.testing.assert_frame_equal(br.from_idata(fit.idata, fit.model, check=False).terms(), fit.terms())

    as_pymc_s = fit.idata["posterior"].to_dataset().drop_vars("inclusion_probability")
    again = br.load(br.from_idata(as_pymc_s, fit.model, check=False).save(tmp_path / "fit.nc", rows=True))
    shares = as_pymc_s["included"].mean(["chain", "draw"]).to_pandas()
    assert again.terms()["inclusion"].to_dict() == pytest.approx(shares.to_dict())
