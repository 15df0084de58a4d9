"""Kernels that read int8 have the posterior that they have from doubles."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.results.fit import posterior_of
from bayesreg.sampling.gibbs.linalg import markers
from tests.correctness.verdict import SEED, require_same_distribution


def genotypes():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, rng.uniform(0.2, 0.8, 101), (43, 101))
    linear = (X - X.mean(axis=0)) @ rng.laplace(size=101) / 8 + X[:, 0]
    table = pd.DataFrame(X).add_prefix("m")
    return table, {
        "y": linear + rng.normal(size=43),
        "event": (linear + rng.logistic(size=43) > linear.mean()).astype(int),
        "count": rng.poisson(np.exp(linear / 3)),
    }


CASES = {
    "transport": ("y", {"kernel": "transport"}),
    "transport with a flat column": ("y", {"kernel": "transport", "penalty_factor": {"m0": 0, "m1": 3}}),
    "transport with no intercept": ("y", {"kernel": "transport", "intercept": False}),
    "student-t": ("y", {"kernel": "coordinate", "family": br.StudentT()}),
    "logistic": ("event", {"kernel": "coordinate", "family": br.Bernoulli(), "penalty_factor": {"m0": 0}}),
    "poisson": ("count", {"kernel": "hamiltonian", "family": br.Poisson()}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_markers_are_read_as_they_are_stored(name, monkeypatch):
    (X, responses), (response, options) = genotypes(), CASES[name]
    read, of = [], markers.Markers.of

    def draws(seed):
        prior = br.ParkCasella(br.R2(3, 3))
        fit = br.fit(X, responses[response], prior=prior, draws=4000, seed=seed, check=False, **options)
        return {"beta": posterior_of(fit).chains["beta"], **posterior_of(fit).scalars}

    monkeypatch.setattr(markers.Markers, "of", lambda *given, **named: read.append(1) or of(*given, **named))
    expected = draws(SEED)
    assert not read
    monkeypatch.setattr(markers, "FEWEST_CELLS", 0)
    require_same_distribution(expected, draws(SEED + 1))
    assert read
