"""The elastic net's normalising constant moves with σ, λ and ridge, so an error in it biases all three."""

import numpy as np
import pymc as pm
import pytest
from pytensor.compile import Mode
from scipy import integrate

import bayesreg as br
from bayesreg.priors.elastic_net import _log_mass

# The compiled constant changes its method where factor/ridge is 1,200.
RIDGES = [1e-9, 1e-4, 1.7 / 1201, 1.7 / 1199, 0.03, 1.0, 50.0, 1e7]


def log_mass(factor, ridge):
    width = min(1 / factor, (factor * ridge) ** -0.5)
    half, _ = integrate.quad(lambda u: np.exp(-factor * (u + ridge * u**2 / 2)), 0, 40 * width, epsabs=0)
    return np.log(2 * half)


@pytest.mark.parametrize("ridge", RIDGES)
def test_in_the_kernels(ridge):
    assert _log_mass(1.7, ridge) == pytest.approx(log_mass(1.7, ridge), abs=1e-11)


def test_in_the_model_with_everything_learned():
    prior = br.ElasticNet(br.Gamma(2, 1), br.Gamma(2, 1))
    model = br.build_model(
        [[0.0], [1.0], [3.0], [4.0]], [1.0, 0.0, 2.0, 5.0], prior=prior, penalty_factor=[1.7]
    )
    term = pm.logp(model["beta_scaled"], np.zeros(1))
    height = model.compile_fn(
        model.replace_rvs_by_values([term])[0],
        inputs=[model.rvs_to_values[model[name]] for name in ("sigma", "lam", "ridge")],
        mode=Mode("py", None),
    )
    for ridge, (sigma, lam) in zip(RIDGES, np.random.default_rng(0).lognormal(0, 2, (8, 2)), strict=True):
        point = {"sigma_log__": np.log(sigma), "lam_log__": np.log(lam), "ridge_log__": np.log(ridge)}
        assert height(point) == pytest.approx(-np.log(sigma / lam) - log_mass(1.7, ridge), abs=1e-10)
