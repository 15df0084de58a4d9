from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.held_regressions import note_regressions, regression_of  # noqa: F401


@pytest.fixture
def table():
    """Four rows and two orthogonal columns, for which every estimate has a closed form."""
    return pd.DataFrame({"x1": [-1.0, -1, 1, 1], "x2": [-1.0, 1, -1, 1]}), np.array([-2, -2.2, 1.8, 2.4])


@pytest.fixture(scope="session")
def simulate():
    """Correlated columns of unequal spread and mean, three of which matter."""

    def simulate(n, p, seed=0):
        rng = np.random.default_rng(seed)
        standard = rng.standard_normal((n, p)) + 0.7 * rng.standard_normal((n, 1))
        y = 3 + standard[:, :3] @ np.array([2.0, -1.5, 1.0])[:p] + rng.standard_normal(n)
        X = standard * rng.uniform(0.2, 5, p) + rng.normal(0, 2, p)
        factors = rng.uniform(0.3, 3, p)
        factors[1:2] = 0
        return SimpleNamespace(X=X, y=y, weights=rng.uniform(0.2, 4, n), factors=factors)

    return simulate


@pytest.fixture(scope="session")
def twin():
    """scikit-learn's fit at a mode's penalty, without the sampling that `fit.penalized()` needs."""
    from bayesreg.estimates.referees.linear import fit_penalized

    return lambda mode, **options: fit_penalized(regression_of(mode), mode._penalties, mode.sigma, **options)


@pytest.fixture(scope="session")
def describe():
    """The regression that `fit` would sample."""
    import bayesreg as br
    from bayesreg.design.design import Design
    from bayesreg.encoding.dataset import make_dataset
    from bayesreg.model import Regression

    def describe(X, y, prior=None, *, sigma=None, family=None, weights=None, **options):
        family = family or br.Gaussian()
        design = Design.of(make_dataset(X, y, weights=weights, family=family), **options)
        return Regression.of(design, prior or br.ParkCasella(), sigma, family)

    return describe
