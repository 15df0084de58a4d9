"""A sparse X has the posterior of its dense twin, which other kernels sample."""

import numpy as np
import pytest

from bayesreg.results.fit import posterior_of
from tests.correctness.verdict import SEED, require_same_distribution
from tests.sparse.cases import CASES, dense_table, sparse_table

JOINT = ("lasso", "weights and flat columns", "signs", "spike and slab", "clusters", "logistic", "student-t")
RUNS = [(name, "auto" if name not in JOINT else "coordinate") for name in CASES]
RUNS += [(name, "block") for name in JOINT] + [("poisson", "stretching"), ("logistic", "hamiltonian")]
QUICK = ("lasso", "logistic", "poisson")


def draws(fit):
    posterior = posterior_of(fit)
    return {"beta": posterior.chains["beta"], **posterior.scalars}


@pytest.mark.parametrize(
    ("name", "kernel"), [pytest.param(*run, marks=[pytest.mark.slow] * (run[0] not in QUICK)) for run in RUNS]
)
def test_the_posterior_is_that_of_the_dense_table(name, kernel):
    found = CASES[name].fit(sparse_table(), kernel=kernel, draws=4000, seed=SEED)
    expected = CASES[name].fit(dense_table(), draws=4000, seed=SEED + 1)
    assert posterior_of(found).design.is_sparse
    require_same_distribution(draws(expected), draws(found))
    if posterior_of(found).has_point_mass:
        np.testing.assert_allclose(
            posterior_of(found).group_inclusion, posterior_of(expected).group_inclusion, atol=0.03
        )


@pytest.mark.slow
def test_nuts_reads_the_nonzeros_too():
    case = CASES["weights and flat columns"]
    require_same_distribution(draws(case.fit(dense_table())), draws(case.fit(sparse_table(), engine="nuts")))
