"""The routes that save time and memory on large matrices give what the plain ones give."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.design.design import Design
from bayesreg.encoding.dataset import make_dataset


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_int8_is_neither_widened_nor_overflowed(container):
    rng = np.random.default_rng(0)
    X = rng.choice(np.array([-128, -100, 100, 127], np.int8), (300, 4))
    y = X @ [0.01, 0.0, -0.02, 0.0] + rng.standard_normal(300)
    assert make_dataset(container(X), y).X.dtype == np.int8
    narrow, shifted = (br.fit(each, y, seed=1, draws=200, check=False) for each in (container(X), X + 0.5))
    np.testing.assert_allclose(narrow.compare(), shifted.compare(), rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(narrow.predict(), shifted.predict(), rtol=1e-6)
    assert narrow.loo().elpd == pytest.approx(shifted.loo().elpd)
    assert (narrow.training_data()[0].dtypes == np.float64).all()


@pytest.mark.parametrize("last", [128, -129, 0.5, 256])
def test_one_entry_that_int8_cannot_hold_keeps_its_value(last):
    X = np.array([[0, 1], [2, 1], [1, last]])
    np.testing.assert_array_equal(make_dataset(X, np.arange(3.0)).X, X)


def test_the_users_array_is_not_borrowed():
    X = np.eye(3, dtype=np.int8)
    assert not np.shares_memory(make_dataset(X, np.arange(3.0)).X, X)


@pytest.mark.parametrize("gap", [1.0, 1e-2, 1e-6, 0.0], ids=lambda gap: f"two rows {gap} apart")
@pytest.mark.parametrize("unequal", [False, True])
def test_a_wide_design_has_the_singular_values_of_lapack(gap, unequal):
    rng = np.random.default_rng(0)
    X, scale = rng.standard_normal((12, 60)), rng.uniform(1, 1 + 4 * unequal, 60)
    X[1] = X[0] + gap * X[1]
    design = Design.of(make_dataset(X, rng.standard_normal(12)))
    spectrum = design.reduced.spectrum(scale)
    expected = np.linalg.svd(design.scaled(X) * scale, compute_uv=False)[: 11 if gap else 10]
    np.testing.assert_allclose(spectrum.singular, expected, rtol=1e-8)
    np.testing.assert_allclose(
        spectrum.directions() @ spectrum.directions().T, np.eye(len(expected)), atol=1e-8
    )
