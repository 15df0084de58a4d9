import tracemalloc
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

import bayesreg as br
from bayesreg.sampling import scaled_draws


@pytest.mark.parametrize("prior", [br.ParkCasella(), br.ConjugateNormal(), br.ElasticNet()], ids=str)
@pytest.mark.parametrize("shape", [(6000, 10), (10, 6000)])
def test_nothing_is_square_in_the_long_side(data, fit, prior, shape):
    def analyze(X, y):
        fit(X, y, prior=prior, draws=10, chains=1, tune=10, thin=1).map()

    analyze(*data(*(min(side, 100) for side in shape)))  # imports and compiles
    X, y = data(*shape)
    tracemalloc.start()
    try:
        analyze(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert X.nbytes / 2 < peak < 8 * 6000**2 / 10


def test_too_many_draws_are_refused_with_their_size(data, fit):
    with pytest.raises(br.BayesregError, match=r"would take 352,000\.0 GB.*fewer draws"):
        fit(*data(20, 3), draws=10**12)


def test_a_kernel_that_is_too_large_is_refused(data, fit):
    with pytest.raises(br.BayesregError, match=r"block kernel .* would take .* GB.*auto"):
        fit(*data(5, 20_000), kernel="block", chains=2000, draws=1)


@contextmanager
def address_space(spare):
    """As under `ulimit -v`, with this many bytes to spare."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + spare, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def test_a_limit_on_the_process_counts_as_the_memory_that_is_free(data, fit):
    fit(*data(20, 3), draws=5)  # imports
    with pytest.raises(br.BayesregError, match=r"0\.7 GB.* 0\.3 GB is free"), address_space(3 * 10**8):
        fit(*data(20, 3), draws=2 * 10**6)


def test_running_out_unforeseen_is_a_refusal_and_still_a_memory_error(data, fit):
    fit(*data(20, 3), draws=5)
    X = np.broadcast_to(0.5, (10**6, 200))
    with pytest.raises(br.BayesregError, match="Memory ran out") as caught, address_space(3 * 10**8):
        fit(X, np.zeros(len(X)))
    assert isinstance(caught.value, MemoryError)


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(scaled_draws, "_MOST_BYTES_TWICE", 1e6)


def genotypes(n, p):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (n, p), dtype=np.int8)
    return X, X[:, :50].sum(axis=1) + 6 * rng.standard_normal(n)


@pytest.mark.slow
@pytest.mark.usefixtures("large")
def test_a_fit_holds_the_matrix_and_the_draws_once(fit):
    X, y = genotypes(400, 10_000)
    options = {"chains": 2, "draws": 190, "tune": 5, "thin": 1, "kernel": "transport"}
    fit(X, y, **options)  # imports and compiles whatever data of this size need
    tracemalloc.start()
    try:
        found = fit(X, y, **options)
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    matrix, draws = 8 * X.size, found.idata["posterior"]["beta"].nbytes
    assert draws < held < draws + 1.4 * matrix
    assert peak < draws + 2.5 * matrix


@pytest.mark.usefixtures("large")
def test_a_saved_fit_is_about_the_size_of_its_data_and_draws(fit, tmp_path):
    X, y = genotypes(300, 2000)
    found = fit(X, y, chains=2, draws=100, tune=5, thin=1)
    path = found.save(tmp_path / "fit.nc", rows=True)
    assert path.stat().st_size < 1.15 * (X.nbytes + found.idata["posterior"]["beta"].nbytes)
    assert br.load(path).idata.identical(found.idata)
