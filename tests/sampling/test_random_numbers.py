import numpy as np
import pytest
from scipy import stats

from bayesreg._numba import ziggurat
from bayesreg._numba.compiled import bind, compiled
from bayesreg._numba.uniforms import fill_uniforms

COUNT = 20_000_000


@compiled
def one_by_one(rng, out):
    for i in range(len(out)):
        out[i] = ziggurat.standard_normal(rng)


@compiled
def by_hundreds(rng, out):
    for start in range(0, len(out), 100):
        ziggurat.fill_normals(rng, out[start : start + 100])


@compiled
def uniforms_by_tens(rng, out):
    for start in range(0, len(out), 10):
        fill_uniforms(rng, out[start : start + 10])


def drawn(fill):
    rng, out = np.random.Generator(np.random.SFC64(0)), np.empty(COUNT)
    bind(fill, rng, out)(rng, out)
    return out


@pytest.fixture(scope="module", params=[one_by_one, by_hundreds], ids=lambda fill: fill.__name__)
def draws(request):
    return drawn(request.param)


@pytest.mark.slow
def test_pairs_of_uniforms_fill_the_square_evenly():
    first, second = (100 * drawn(uniforms_by_tens)).astype(int).reshape(-1, 2).T
    assert stats.chisquare(np.bincount(100 * first + second, minlength=10_000)).pvalue > 1e-4


def test_the_top_layer_has_the_area_of_the_others():
    areas = ziggurat._EDGES[1:-1] * np.diff(ziggurat._HEIGHTS[1:])
    np.testing.assert_allclose(areas, ziggurat._EDGES[0] * ziggurat._HEIGHTS[1], rtol=1e-9)


@pytest.mark.parametrize(
    "limits",
    [np.linspace(0.005, 3.6, 720), np.array([3.4, 3.65, 3.75, 3.9, 4.1, 4.4, 4.7])],
    ids=["layers", "tail"],
)
def test_draws_are_normal(draws, limits):
    edges = np.concatenate([[-np.inf], -limits[::-1], [0.0], limits, [np.inf]])
    counts, _ = np.histogram(draws, edges)
    assert stats.chisquare(counts, COUNT * np.diff(stats.norm.cdf(edges))).pvalue > 1e-4


@pytest.mark.slow
def test_successive_draws_are_uncorrelated(draws):
    for values in (draws, np.abs(draws)):
        assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / np.sqrt(COUNT)
