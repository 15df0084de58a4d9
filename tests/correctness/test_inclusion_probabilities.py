"""The spike-and-slab's probabilities, against every model weighed in closed form and against known values."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.datasets import load_diabetes

import bayesreg as br
from bayesreg.sampling.gibbs.selection import spike_and_slab
from benchmarks import workloads
from tests.correctness.verdict import SEED, batch_means, require_zero_mean

RUN = {"chains": 2, "draws": 8000, "seed": SEED, "check": False, "progress": False}
KERNELS = ["coordinate", "collapsed"]


def require_probabilities(fit, expected, slack=0.0):
    """Both the share of draws that are not zero, and the mean of the conditional probabilities."""
    posterior = fit.idata.posterior
    differences = {
        name: batch_means(posterior[name].values) - expected for name in ("included", "inclusion_probability")
    }
    # A column that is nearly always in, or out, may never change in so many draws.
    require_zero_mean(differences, slack=slack + 5e-4, largest_error=0.01)
    np.testing.assert_allclose(fit.terms()["inclusion"].sort_index(), _by_name(fit, expected), atol=0.03)


def _by_name(fit, values):
    return pd.Series(values, fit.idata.posterior["coef_group"].values).sort_index()


def enumerated(X, y, lam, inclusion):
    """Under a slab of ConjugateNormal(lam) and Jeffreys' prior."""
    (n, p), centered = X.shape, y - y.mean()
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    models = np.array(list(itertools.product([0, 1], repeat=p)))
    precisions = lam * np.eye(p) + Z.T @ Z * models[:, :, None] * models[:, None, :]
    scores = centered @ Z * models
    misfits = centered @ centered - np.vecdot(scores, np.linalg.solve(precisions, scores[..., None])[..., 0])
    logs, sizes = -(np.linalg.slogdet(precisions)[1] + (n - 1) * np.log(misfits)) / 2, models.sum(axis=1)
    if isinstance(inclusion, br.Beta):
        logs += special.betaln(inclusion.a + sizes, inclusion.b + p - sizes)
    else:
        logs += sizes * special.logit(inclusion)
    return special.softmax(logs) @ models


def with_near_copies(n, gap):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 12))
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    return X, X[:, :4] @ [2.0, 0.0, 0.5, -0.3] + rng.standard_normal(n)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("n", "gap", "inclusion"),
    [
        (60, 0.05, 0.5),
        (60, 0.0, br.Beta(1, 3)),
        (60, 0.05, 0.01),  # so that most columns look unpromising
        (9, 0.1, br.Beta(1, 30)),
    ],
    ids=str,
)
def test_near_copies_share_an_effect_as_enumeration_says(n, gap, inclusion, kernel):
    X, y = with_near_copies(n, gap)
    fit = br.fit(X, y, prior=br.SpikeAndSlab(br.ConjugateNormal(0.5), inclusion), kernel=kernel, **RUN)
    require_probabilities(fit, enumerated(X, y, 0.5, inclusion))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.slow
def test_the_savings_for_large_data_change_nothing(monkeypatch, kernel):
    """Single precision, and columns that most sweeps pass over. The 400 of noise are too narrow to matter."""
    monkeypatch.setattr(spike_and_slab, "_FEWEST_SINGLES", 0)
    X, y = with_near_copies(60, 0.05)
    padded = np.hstack([X, np.random.default_rng(1).standard_normal((60, 400))])
    prior, factors = br.SpikeAndSlab(br.ConjugateNormal(0.5), 0.05), [1.0] * 12 + [1e12] * 400
    fit = br.fit(padded, y, prior=prior, penalty_factor=factors, kernel=kernel, thin=4, **RUN)
    require_probabilities(fit, np.r_[enumerated(X, y, 0.5, 0.05), [0.05] * 400])


def test_models_too_large_to_integrate_out_keep_their_mass(monkeypatch):
    monkeypatch.setattr(spike_and_slab, "_MOST_WORK", 1)
    monkeypatch.setattr(spike_and_slab, "_LEAST_ROOM", 4)
    X, y = with_near_copies(60, 0.05)
    fit = br.fit(
        X, y, prior=br.SpikeAndSlab(br.ConjugateNormal(0.5), 0.5), kernel="collapsed", thin=20, **RUN
    )
    assert 0.2 < (fit.idata.posterior["included"].sum("coef_group") > 4).mean() < 0.8
    require_probabilities(fit, enumerated(X, y, 0.5, 0.5))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("variance", "expected"),
    [
        (1.0, [0.1918, 0.7756, 1.0, 0.9827, 0.5192, 0.3716, 0.6956, 0.4016, 0.9998, 0.2507]),
        (0.492, [0.1908, 0.9908, 1.0, 1.0, 0.6584, 0.4354, 0.7971, 0.4732, 1.0, 0.3075]),
    ],
)
def test_diabetes_as_hans_2010_sets_it_up(variance, expected, kernel):
    X, y = ((each - each.mean(axis=0)) / each.std(axis=0, ddof=1) for each in load_diabetes(return_X_y=True))
    prior = br.SpikeAndSlab(br.ParkCasella(4.25), 0.5)
    fit = br.fit(X, y, prior=prior, sigma=variance**0.5, standardize=None, kernel=kernel, **RUN)
    require_probabilities(fit, np.array(expected), slack=5e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_us_crime(data_folder, kernel):
    table = pd.read_csv(data_folder / "UScrime.csv").drop(columns=["rownames", "Unnamed: 0"], errors="ignore")
    table = np.log(table.assign(So=np.exp(table["So"])))
    fit = br.fit("y ~ .", table, prior=br.SpikeAndSlab(br.ConjugateNormal(1), 0.5), kernel=kernel, **RUN)
    expected = [0.8708, 0.3181, 0.9827, 0.7810, 0.6165, 0.2152, 0.2019, 0.3505]
    expected += [0.8527, 0.2505, 0.6020, 0.5030, 0.9966, 0.9306, 0.4206]
    require_probabilities(fit, np.array(expected), slack=5e-5)


@pytest.mark.slow
def test_two_seeds_agree_on_every_gene_of_riboflavin(data_folder):
    X, y = workloads.load("riboflavin")[:2]
    fits = [br.fit(X, y, prior=br.SpikeAndSlab(), seed=SEED + each, progress=False) for each in (0, 1)]
    first, second = (fit.terms()["inclusion"] for fit in fits)
    assert (first - second).abs().max() < 0.05 < 0.5 < first.max()
