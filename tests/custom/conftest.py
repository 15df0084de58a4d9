import pymc as pm
import pytest

import bayesreg as br
from tests.custom.writing import FORMULA, NUTS, SITES, TABLE, logistic, normal, twins


@pytest.fixture(scope="session")
def gaussian_twins():
    return twins(normal, FORMULA, TABLE)


@pytest.fixture(scope="session")
def logistic_twins():
    return twins(logistic, "answer ~ a + b + c + d + e", TABLE, family=br.Bernoulli())


@pytest.fixture(scope="session")
def sampled():
    """The draws and the model of a censored response with a slope for each site, by nutpie."""
    with br.build_model(
        "seen ~ a + b + c + d + e", TABLE, prior=br.ParkCasella(br.Gamma(40, 10)), likelihood=False
    ) as model:
        model.add_coord("site", SITES)
        code = pm.Data("code", TABLE["code"].to_numpy(), dims="obs")
        spread = pm.HalfNormal("spread", 1.0, initval=0.5)
        slope = pm.Deterministic("slope", spread * pm.Normal("z", dims="site"), dims="site")
        reading = pm.Normal.dist(model["mu"] + slope[code] * model["X"][:, 0], model["sigma"])
        pm.Censored("seen", reading, lower=0, upper=None, observed=TABLE["seen"], dims="obs")
        return pm.sample(300, **NUTS), model


@pytest.fixture(scope="session")
def varying(sampled):
    """Shared: a test that adds groups makes its own."""
    return br.from_idata(*sampled, check=False)
