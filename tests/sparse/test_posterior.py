"""A sparse X has the posterior of its dense twin, which other kernels sample."""

import numpy as np
import pytest
from scipy import sparse

import bayesreg as br
from bayesreg.results.fit import posterior_of
from tests.correctness.verdict import SEED, require_same_distribution
from tests.sparse.cases import CASES, dense_table, sparse_table

JOINT = ("lasso", "weights and flat columns", "signs", "spike and slab", "clusters", "logistic", "student-t")
RUNS = [(name, "auto" if name not in JOINT else "coordinate") for name in CASES]
RUNS += [(name, "block") for name in JOINT] + [("poisson", "stretching"), ("logistic", "hamiltonian")]
RUNS += [
    (name, "collapsed") for name in ("lasso", "ridge", "weights and flat columns", "clusters", "student-t")
]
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


@pytest.mark.slow
@pytest.mark.parametrize("prior", [br.ParkCasella(br.R2(2, 2)), br.Normal()], ids=repr)
def test_a_wide_matrix_has_its_dense_posterior(prior):
    rng = np.random.default_rng(0)
    X = sparse.random_array((40, 120), density=0.1, rng=rng, format="csr")
    X = X[:, X.count_nonzero(axis=0) > 0]
    y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=40)
    options = {"prior": prior, "draws": 4000, "check": False, "progress": False}
    found, expected = (
        br.fit(X, y, kernel="collapsed", seed=SEED, **options),
        br.fit(X.toarray(), y, seed=SEED + 1, **options),
    )
    require_same_distribution(draws(expected), draws(found))


@pytest.mark.slow
def test_a_hidden_mode_is_never_missed_in_silence():
    """y follows the small difference of two columns, which a chain from the ridge fit takes for noise."""
    rng = np.random.default_rng(0)
    common, difference, noise = rng.standard_normal((3, 100))
    rare = sparse.random_array((100, 12), density=0.03, rng=rng, data_sampler=lambda size: np.ones(size))
    X = sparse.hstack([np.column_stack([common, common + 0.01 * difference]), rare], format="csr")
    X, y = X[:, X.count_nonzero(axis=0) > 0], 5 * difference + noise
    found, expected = (
        br.fit(each, y, prior=br.ParkCasella(), seed=SEED, check=False) for each in (X, X.toarray())
    )
    assert expected.mean().coef["x1"] > 400
    assert found.idata["posterior"]["beta"].sel(coef="x1").max() > 400
    assert found.mean().coef["x1"] > 400 or not found.diagnostics().converged


@pytest.mark.parametrize(("large", "expected"), [(0.0, br.ParkCasella), (3.0, br.AdaptiveLasso)])
def test_the_default_prior_gives_way_to_a_few_large_effects(large, expected):
    rng = np.random.default_rng(0)
    X = sparse.random_array((1000, 200), density=0.05, rng=rng, format="csr")
    y = X @ (rng.normal(0, 0.2, 200) + large * (np.arange(200) < 4)) + rng.normal(size=1000)
    assert isinstance(br.fit(X, y, draws=200, seed=SEED, check=False).prior, expected)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 4])
def test_a_ridge_fit_that_interpolates_does_not_hide_large_effects(seed):
    rng = np.random.default_rng(seed)
    X = sparse.csr_array(rng.random((300, 600)) < 0.02, dtype=float)
    X = X[:, X.count_nonzero(axis=0) > 0]
    y = X[:, :4] @ [4, -4, 3, -3] + rng.normal(size=300)
    assert isinstance(br.fit(X, y, draws=100, thin=2, seed=SEED, check=False).prior, br.AdaptiveLasso)
