import contextlib
import copy
import pickle

import arviz as az
import numpy as np
import pytest

import bayesreg as br
from bayesreg.sampling import scaled_draws


@pytest.fixture(params=[0, np.inf], ids=["large", "small"])
def result(data, fit, request, monkeypatch):
    monkeypatch.setattr(scaled_draws, "_MOST_BYTES_TWICE", request.param)
    X, y = data(30, 5)
    return fit(X * [1, 10, 100, 1000, 3], y, penalty_factor=[1, 0, 1, 1, 1], draws=20)


def expected(result):
    sd = result.training_data()[0].std(ddof=0).to_numpy()
    return np.delete(result.idata.posterior["beta"].to_numpy() * sd, 1, axis=-1)


@pytest.mark.parametrize(
    "key",
    [(), (1,), (1, 2, 3), (slice(1, 3), 0, slice(None, None, -2)), (slice(2), slice(5), [2, 0]), (..., -1)],
    ids=str,
)
def test_any_part_reads_as_an_array_would(result, key):
    np.testing.assert_allclose(result.idata.posterior["beta_scaled"][key], expected(result)[key])


def test_it_survives_copies_and_other_packages_files(result, tmp_path):
    result.idata.to_netcdf(tmp_path / "plain.nc")
    copies = copy.deepcopy(result.idata), pickle.loads(pickle.dumps(result.idata))
    for tree in (*copies, az.from_netcdf(tmp_path / "plain.nc")):
        np.testing.assert_allclose(tree.posterior["beta_scaled"], expected(result))


def test_a_change_to_it_is_kept_and_saved(result, tmp_path):
    result.idata.posterior["beta_scaled"][0, 0, 0] = 7.0
    assert br.load(result.save(tmp_path / "fit.nc", rows=True)).idata.posterior["beta_scaled"][0, 0, 0] == 7.0


def test_a_saved_file_has_every_free_variable_and_loads_whole(result, tmp_path):
    result.idata["posterior"].coords["gene"] = ("gene", ["a", "b"])
    path, beta = result.save(tmp_path / "fit.nc", rows=True), result.idata.posterior["beta"].to_numpy()
    stored = az.from_netcdf(path).posterior
    assert {"beta", "beta_scaled", "beta_unpenalized", "intercept_centered", "sigma", "lam"} <= set(stored)
    np.testing.assert_array_equal(stored["beta"], beta)
    assert stored["beta_scaled"].ndim == (2 if scaled_draws.is_large(beta) else 3)
    assert br.load(path).idata.identical(result.idata)


@pytest.mark.filterwarnings("ignore:The effect of Potentials")
def test_a_large_fit_of_groups_is_saved_once_and_pymc_does_not_misread_it(data, fit, tmp_path, monkeypatch):
    import pymc as pm

    monkeypatch.setattr(scaled_draws, "_MOST_BYTES_TWICE", 0)
    result = fit(*data(30, 5), prior=br.GroupLasso(groups=[0, 0, 0, 1, 1]), draws=20)
    path = result.save(tmp_path / "fit.nc", rows=True)
    assert br.load(path).idata.identical(result.idata)
    stored = az.from_netcdf(path)
    assert stored.posterior["beta_scaled"].ndim == 2
    with pytest.raises((TypeError, ValueError)):
        pm.sample_posterior_predictive(
            stored, result.model, progressbar=False, compile_kwargs={"mode": "FAST_COMPILE"}
        )


def test_a_change_through_its_array_is_kept_or_refused(result):
    with contextlib.suppress(ValueError):
        result.idata.posterior["beta_scaled"].values[0, 0, 0] = 7.0
        assert result.idata.posterior["beta_scaled"][0, 0, 0] == 7.0
