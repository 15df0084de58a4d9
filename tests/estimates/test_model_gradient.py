"""The mode is a maximum of the PyMC model's own density."""

import numpy as np
import pytest

import bayesreg as br
from tests.model.plain_units import in_plain_units

LASSO, RIDGE, NET = br.ParkCasella(8), br.Normal(0.3), br.ElasticNet(6, 0.5)
CASES = [
    *((prior, br.Gaussian()) for prior in (br.Laplace(0.1), LASSO, RIDGE, br.ConjugateNormal(7), NET)),
    (LASSO, br.StudentT(3)),
    (br.ParkCasella(2), br.Bernoulli()),
]


@pytest.mark.parametrize(("prior", "family"), CASES, ids=str)
def test_no_direction_climbs(simulate, prior, family):
    import pytensor

    data = simulate(50, 7)
    options = {"prior": prior, "family": family, "penalty_factor": data.factors}
    joint = family == br.Gaussian()
    if family == br.Bernoulli():
        data.y = data.y > 3
    else:
        options |= {"weights": data.weights, "sigma": br.HalfCauchy(2) if joint else 1.5}
    mode = br.find_map(data.X, data.y, kind="joint" if joint else "conditional", **options)

    model = in_plain_units(br.build_model(data.X, data.y, **options))
    slopes = pytensor.grad(model.logp(jacobian=False), model.value_vars)
    gradient = pytensor.function(model.value_vars, slopes, mode="FAST_COMPILE")
    b = mode._scaled[data.factors > 0]
    point = {
        "beta_unpenalized": mode._scaled[data.factors == 0],
        "intercept_centered": mode._centered_intercept,
    }
    point |= {"sigma_log__": np.log(mode.sigma)} if joint else {}
    names = [variable.name for variable in model.value_vars]
    # One-sided slopes, from just above and just below each zero.
    above, below = (
        dict(zip(names, gradient(**point, beta_scaled=np.where(b, b, side)), strict=True))
        for side in (1e-100, -1e-100)
    )
    if joint:  # the model's density is of σ, and the mode's is of σ²
        above["sigma_log__"], below["sigma_log__"] = above["sigma_log__"] - 1, below["sigma_log__"] - 1
    assert (b == 0).any() == (mode.penalty.l1 > 0)
    assert max(np.max(slope) for slope in above.values()) < 1e-10
    assert min(np.min(slope) for slope in below.values()) > -1e-10
