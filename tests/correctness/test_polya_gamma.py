import numba
import numpy as np
import pytest

from bayesreg.families.polya_gamma import draw_polya_gamma
from tests.correctness.verdict import SEED, require_zero_mean


@numba.njit
def fill(rng, z, out):
    for i in range(len(out)):
        out[i] = draw_polya_gamma(rng, z)


# The generator changes its method at |z| = 3.125 and at 40.
@pytest.mark.parametrize("z", [0.0, 1e-3, 1.0, -3.1, 3.2, 8.0, 39.0, -41.0, 600.0])
def test_moments_and_laplace_transform(z):
    draws = np.empty((200, 2000))
    fill(np.random.default_rng(SEED), z, draws.reshape(-1))

    # PolyaGamma(1, z) is Σₖ Exponential(rateₖ). The mean's series converges slowly, but has a closed form.
    rates = 2 * np.pi**2 * (np.arange(100_000) + 0.5) ** 2 + z**2 / 2
    mean = np.tanh(z / 2) / (2 * z) if z else 0.25
    differences = {
        "the mean": draws - mean,
        "the variance": (draws - mean) ** 2 - np.sum(rates**-2),
        "the third moment": (draws - mean) ** 3 - 2 * np.sum(rates**-3),
    }
    for t in (1 / mean, 5 / mean):
        exact = np.cosh(z / 2) / np.cosh(np.sqrt(z**2 / 4 + t / 2))
        differences[f"the Laplace transform at {t}"] = np.exp(-t * draws) - exact
    require_zero_mean({name: values.mean(axis=1) for name, values in differences.items()})
