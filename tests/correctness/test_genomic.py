"""Genomic prediction on the wheat lines of Crossa et al. (2010)."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from tests.correctness.verdict import SEED

RUN = {"seed": SEED, "check": False, "progress": False}


@pytest.fixture(scope="module")
def wheat(data_folder):
    table = pd.read_csv(data_folder / "wheat.csv")
    return table.loc[:, "fold":].iloc[:, 1:].to_numpy(np.int8), table["yield1"].to_numpy(), table["fold"]


@pytest.mark.slow
def test_ridge_predicts_the_folds_as_reml_does(wheat):
    """Ridge at the REML penalty, pooled over the file's ten folds, correlates 0.503 with the yield."""
    X, y, folds = wheat
    predicted = np.empty(len(y))
    for fold in folds.unique():
        held = (folds == fold).to_numpy()
        fit = br.fit(X[~held], y[~held], prior=br.ConjugateNormal("eb"), standardize=None, draws=4, **RUN)
        predicted[held] = fit.map().predict(X[held])
    assert np.corrcoef(predicted, y)[0, 1] == pytest.approx(0.503, abs=0.001)


@pytest.mark.slow
def test_the_default_fit_converges_and_explains_half_of_the_yield(wheat):
    fit = br.fit(*wheat[:2], **RUN)
    assert fit.sampling.kernel == "transport"
    assert fit.diagnostics(screen=True).converged
    assert fit.r2()["lower"] < 0.5 < fit.r2()["upper"] < 0.7


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_pure_noise_may_well_have_no_variance_explained(wheat, seed):
    noise = np.random.default_rng(seed).standard_normal(599)
    explained = br.fit(wheat[0], noise, chains=2, draws=500, **RUN).r2()
    assert explained["lower"] < 0.02
    assert explained["median"] < 0.12
