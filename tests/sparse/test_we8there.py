"""Taddy's restaurant reviews, against glmnet 5.0 and against two other samplers."""

import numpy as np
import pandas as pd
import pytest
from scipy import io

import bayesreg as br

PHRASES = ["never return", "never go", "stay away", "veri rude"]


@pytest.fixture(scope="module")
def reviews(data_folder):
    folder = data_folder / "we8there"
    phrases = (folder / "bigrams.txt").read_text().splitlines()
    counts = pd.DataFrame.sparse.from_spmatrix(io.mmread(folder / "counts.mtx"), columns=phrases)
    return counts, pd.read_csv(folder / "ratings.csv")["Overall"]


@pytest.mark.parametrize(
    ("lam", "objective", "count", "intercept", "slopes"),
    [
        (0.03, 0.700632066, 377, 4.022586, [-1.255556, -0.960626, -1.207060, -1.153136]),
        (0.01, 0.519147263, 1155, 3.911813, [-1.075744, -0.826947, -1.293225, -1.277089]),
    ],
)
def test_the_mode_is_glmnets(reviews, lam, objective, count, intercept, slopes):
    X, y = reviews
    mode = br.find_map(X, y, prior=br.ParkCasella(lam * len(y)), sigma=1)
    counts = X.sparse.to_coo().tocsr()
    sds = np.sqrt(np.ravel(counts.power(2).mean(axis=0) - np.square(counts.mean(axis=0))))
    assert np.mean((y - mode.predict(X)) ** 2) / 2 + lam * sds @ mode.coef.abs() == pytest.approx(
        objective, abs=1e-9
    )
    assert np.count_nonzero(mode.coef) == count
    np.testing.assert_allclose([mode.intercept, *mode.coef[PHRASES]], [intercept, *slopes], atol=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The responses do not look")  # they are ratings from 1 to 5
def test_the_default_fit(reviews):
    fit = br.fit(*reviews, seed=0)
    posterior = fit.idata["posterior"]
    assert fit.diagnostics(screen=True).converged
    assert float(posterior["sigma"].median()) == pytest.approx(0.940, abs=0.002)
    assert float(posterior["lam"].median()) == pytest.approx(90.0, abs=0.4)
    lasso = fit.cross_validated(folds=np.arange(len(reviews[1])) % 5)
    assert lasso._held_out_loss**0.5 == pytest.approx(1.0676, abs=5e-4)
