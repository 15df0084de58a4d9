"""The compiled arithmetic of the families, against NumPy and SciPy."""

import numba
import numpy as np
import pytest
from scipy import special, stats

import bayesreg as br
from bayesreg._numba.compiled import address_of, compiled
from bayesreg.families import elementary
from bayesreg.families.base import IN_PARAMETERS, ROWS, call_in_parameters, call_rows

RNG = np.random.default_rng(0)
LINEAR = np.append(RNG.normal(0, 3, 200), [-30, -15, 0, 15])
WEIGHTS = RNG.uniform(0.3, 3, len(LINEAR))
COUNTS = RNG.geometric(0.2, len(LINEAR)) - 1.0


@compiled
def exp_and_log(x, y, out):
    """In a loop and with the kernels' own flags, which let the compiler reorder the arithmetic."""
    for i in range(len(x)):
        out[0, i] = elementary.exp(x[i])
    for i in range(len(x)):
        out[1, i] = elementary.log(y[i])


@numba.njit
def call_exp_and_log(x, y, out):
    exp_and_log(x, y, out)


@numba.njit
def rows_at(address, y, linear, weights, dispersion, out):
    return call_rows(address, (y, linear, weights, np.array([1.0, dispersion]), out))


@numba.njit
def in_dispersion_at(address, arguments):
    return call_in_parameters(address, arguments)


def test_exp_and_log():
    seams = np.log(2) * np.arange(-20, 20, 0.5)  # where the power of two changes
    x = np.concatenate([RNG.uniform(-700, 700, 5000), RNG.normal(0, 1, 5000), 1e-9 * seams, seams])
    out = np.empty((2, len(x)))
    call_exp_and_log(x, np.exp(x), out)
    # Rounding x itself moves exp(x) by |x| units in its last place.
    assert np.max(np.abs(out[0] / np.exp(x) - 1) / (1 + np.abs(x))) < 1e-15
    np.testing.assert_allclose(out[1], np.log(np.exp(x)), rtol=1e-15)

    far = np.array([-1e300, -701, 701, 1e300])
    call_exp_and_log(far, np.ones(4), out := np.empty((2, 4)))
    np.testing.assert_allclose(out, [np.exp(far.clip(-700, 700)), np.zeros(4)], rtol=1e-12)


def negative_binomial(size):
    def exact(y, linear):
        share = special.expit(linear - np.log(size))
        return (
            stats.nbinom.logpmf(y, size, 1 - share),
            y - (y + size) * share,
            (y + size) * share * (1 - share),
        )

    return br.NegativeBinomial(size), COUNTS, exact


def poisson(y, linear):
    return stats.poisson.logpmf(y, np.exp(linear)), y - np.exp(linear), np.exp(linear)


def bernoulli(y, linear):
    return special.log_expit((2 * y - 1) * linear), y - special.expit(linear), stats.logistic.pdf(linear)


@pytest.mark.parametrize(
    ("family", "y", "exact"),
    [
        (br.Poisson(), COUNTS, poisson),
        (br.Bernoulli(), COUNTS % 2, bernoulli),
        *map(negative_binomial, (0.05, 1.5, 300.0)),
    ],
    ids=["poisson", "bernoulli", "dispersion 0.05", "dispersion 1.5", "dispersion 300"],
)
def test_the_terms_of_each_row(family, y, exact):
    address, size = address_of(family.rows, ROWS), getattr(family, "dispersion", 1.0)
    terms, at_zero = np.empty((2, 3, len(y)))
    total = rows_at(address, y, LINEAR, WEIGHTS, size, terms)
    rows_at(address, y, 0 * LINEAR, WEIGHTS, size, at_zero)
    assert total == pytest.approx(terms[0].sum(), rel=1e-12)
    np.testing.assert_allclose(terms[1:], WEIGHTS * exact(y, LINEAR)[1:], rtol=1e-7, atol=1e-10)

    whole, origin = (WEIGHTS * family.log_density(y, each, 1.0, 1.0) for each in (LINEAR, 0 * LINEAR))
    np.testing.assert_allclose(terms[0] - at_zero[0], whole - origin, rtol=1e-10, atol=1e-10)
    mild = np.abs(LINEAR) < 10  # beyond which SciPy's probability loses digits
    np.testing.assert_allclose(whole[mild], (WEIGHTS * exact(y, LINEAR)[0])[mild], rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("family", [br.Poisson(), br.NegativeBinomial(1e-3)], ids=str)
def test_the_likelihood_keeps_falling_where_the_mean_overflows(family):
    linear, terms = np.array([100, 500, 650, 800, 1e4, 1e8]), np.empty((3, 6))
    rows_at(address_of(family.rows, ROWS), np.full(6, 7.0), linear, np.ones(6), 1e-3, terms)
    assert np.all(terms[0, 2:] < terms[0, 1])
    assert terms[0, :2] - terms[0, 0] == pytest.approx(
        family.log_density(7.0, linear[:2], 1.0, 1.0) - family.log_density(7.0, linear[0], 1.0, 1.0)
    )


def test_the_terms_in_the_dispersion():
    address = address_of(br.NegativeBinomial().in_parameters, IN_PARAMETERS)
    distinct, places = np.unique(COUNTS, return_inverse=True)
    rows, sizes = (
        (COUNTS, np.exp(LINEAR), WEIGHTS, distinct, np.bincount(places, WEIGHTS)),
        (0.05, 1.5, 300.0),
    )
    found = [in_dispersion_at(address, (*rows, np.array([1.0, size]))) for size in sizes]
    expected = [WEIGHTS @ br.NegativeBinomial(size).log_density(COUNTS, LINEAR, 1.0, 1.0) for size in sizes]
    assert np.diff(found) == pytest.approx(np.diff(expected), rel=1e-10)


def test_a_sure_row_keeps_the_digits_of_its_slope():
    y, linear, terms = np.array([1.0, 0.0]), np.array([50.0, -50.0]), np.empty((3, 2))
    rows_at(address_of(br.Bernoulli().rows, ROWS), y, linear, np.ones(2), 1.0, terms)
    np.testing.assert_allclose(terms[1], [np.exp(-50), -np.exp(-50)], rtol=1e-12)


def test_a_huge_dispersion_gives_the_poisson_likelihood():
    nearly, exactly, linear = *np.empty((2, 3, len(LINEAR))), LINEAR.clip(-5, 5)
    rows_at(address_of(br.NegativeBinomial().rows, ROWS), COUNTS, linear, WEIGHTS, 1e18, nearly)
    rows_at(address_of(br.Poisson().rows, ROWS), COUNTS, linear, WEIGHTS, 1.0, exactly)
    np.testing.assert_allclose(nearly, exactly, rtol=1e-9, atol=1e-9)
