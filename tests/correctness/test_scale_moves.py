"""A move of the spread is an exact Gamma draw if rejection succeeds, and otherwise a slice step."""

import numba
import numpy as np
import pytest

import bayesreg as br
from bayesreg.design.design import Design
from bayesreg.encoding.dataset import make_dataset
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.chain import Chain
from bayesreg.sampling.gibbs.pilot import candidates
from bayesreg.sampling.gibbs.scales.conditional import move_spreads
from bayesreg.sampling.gibbs.state import STRENGTH
from studies import reference
from tests.correctness.grid import HYPERPRIORS
from tests.correctness.verdict import BATCHES, SEED, require_zero_mean

COUNT = 8
X = reference.correlated_columns(np.random.default_rng(0), 12, COUNT)


@numba.njit
def repeat(rng, target, state, out):
    for i in range(len(out)):
        move_spreads(rng, target, state, False)
        out[i] = state.logs[STRENGTH]


# At size 1 the hyperpriors agree with b. At the others they pull against it, and rejection often gives up.
@pytest.mark.parametrize("size", [0.05, 1.0, 8.0])
@pytest.mark.parametrize("hyperprior", HYPERPRIORS, ids=str)
@pytest.mark.parametrize("kind", [br.ParkCasella, br.Laplace, br.Normal, br.ConjugateNormal, br.ElasticNet])
def test_the_strength_given_b(kind, hyperprior, size):
    rng, prior = np.random.default_rng(SEED), kind(hyperprior)
    design = Design.of(make_dataset(X, X[:, 0] + np.arange(12) % 2))
    chain = Chain(candidates(Regression.of(design, prior, 1.3, br.Gaussian()), "block")[0], rng)
    b = chain.state.b[:] = size * np.linspace(-1.5, 2, COUNT)
    draws = np.empty((BATCHES + 1, 1000))
    repeat(rng, chain.target, chain.state, draws.reshape(-1))

    logs = np.arange(-12, 12, 0.002)
    spread = reference.spread(prior, 1.3, np.exp(logs))[:, None]
    mass = np.prod(reference.unit_density(prior, b / spread, 1.0, 1.0) / spread, axis=1)
    mass *= np.exp(reference.hyperprior(hyperprior).log_density(np.exp(logs)) + logs)
    centered = np.interp(draws[1:], logs, (np.cumsum(mass) - mass / 2) / mass.sum()) - 0.5
    differences = {"the rank": centered.mean(axis=1), "its spread": np.mean(centered**2, axis=1) - 1 / 12}
    require_zero_mean(differences, largest_error=0.006)
