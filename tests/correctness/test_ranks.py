"""Cox and ordinal posteriors against draws from the prior, each weighted by the plain likelihood."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesreg as br
from studies import calibration, reference
from studies.ranked import Ranked
from tests.correctness.verdict import LEVEL, SEED, Disagreement, batch_means, require_zero_mean

TIMES = pd.DataFrame(
    {
        "start": [0, 0, 0, 2, 1, 0, 0, 3, 0],
        "stop": [1, 2, 2, 4, 5, 3, 3, 6, 7],
        "event": [1, 1, 1, 1, 0, 1, 0, 1, 1],
        "stratum": [0, 0, 0, 0, 0, 1, 1, 1, 1],
    }
)
LEVELS = np.array([0, 2, 1, 3, 1, 0, 2, 3, 1])
FAMILIES = {"efron": br.Cox(), "breslow": br.Cox("breslow"), "ordinal": br.Ordinal()}
LASSO = br.ParkCasella(br.Gamma(8, 3))
MODELS = {
    "lasso": (LASSO, 2, {}),
    "wide": (br.ParkCasella(br.Gamma(14, 2)), 12, {}),
    "clusters": (LASSO, 2, {"clusters": (np.arange(9) % 3,), "cluster_scales": (br.HalfNormal(1),)}),
    "adaptive": (br.AdaptiveLasso(br.Gamma(12, 2), br.Pareto(1, 6)), 12, {}),
    "ridge": (br.ConjugateNormal(br.Gamma(6, 2)), 4, {}),
    "horseshoe": (br.Horseshoe(br.HalfNormal(0.5), slab=1), 3, {}),
    "groups": (br.GroupLasso(br.Gamma(8, 3)), 4, {}),
    "spikes": (br.SpikeAndSlab(br.ParkCasella(1.5), 0.5), 3, {}),
    "signs": (LASSO, 2, {"signs": np.array([1, -1])}),
}
CASES = [
    ("efron", "lasso", "newton"),
    ("ordinal", "lasso", "newton"),
    ("efron", "wide", "stretching"),
    ("ordinal", "wide", "stretching"),
    ("breslow", "clusters", "hamiltonian"),
    ("efron", "adaptive", "hamiltonian"),
    ("efron", "clusters", "newton"),
    ("ordinal", "clusters", "stretching"),
    ("ordinal", "adaptive", "newton"),
    ("breslow", "ridge", "stretching"),
    ("ordinal", "horseshoe", "hamiltonian"),
    ("efron", "groups", "newton"),
    ("efron", "spikes", "newton"),
    ("ordinal", "spikes", "hamiltonian"),
    ("efron", "signs", "newton"),
]
PARTS, DRAWS = 20, 40_000  # from the prior
CUTS = stats.logistic(scale=1.2)  # stands in for their flat prior, with longer tails than their posterior


def model_and_data(family, model):
    (prior, width, more), rng = MODELS[model], np.random.default_rng(0)
    X, weights, offset = (
        reference.correlated_columns(rng, 9, width),
        rng.uniform(0.5, 1.2, 9),
        rng.normal(0, 0.4, 9),
    )
    ranked = Ranked.of(X, prior, FAMILIES[family], weights, offset=offset, **more)
    return ranked, TIMES if ranked.is_cox else LEVELS


def statistics(sample):
    """Bounded, and along the last axis."""
    values = [sample.b[..., :3], sample.flat / 2, sample.effects, sample.nuisances, np.diff(sample.flat) / 2]
    values = np.tanh(np.concatenate(values, axis=-1))
    return np.concatenate([values, values**2], axis=-1)


def require_agreement(ranked, y, fit):
    def scalars(sample):
        learned = [isinstance(each, reference.Power) for each in ranked.problem.scalars[1:]]
        return np.log(np.stack([sample.strength, sample.shape], axis=-1)[..., learned])

    rng, parts = np.random.default_rng(SEED), []
    count = DRAWS if ranked.is_cox else 3 * DRAWS  # the cuts make the weights more uneven
    for _ in range(PARTS):
        cuts = CUTS.rvs((count, 0 if ranked.is_cox else 3), random_state=rng)
        sample = ranked.prior_draws(rng, count)._replace(flat=np.sort(cuts))
        weights = np.exp(ranked.log_likelihood(y, sample) - CUTS.logpdf(cuts).sum(axis=1))
        parts.append(weights @ np.column_stack([np.ones(count), statistics(sample), scalars(sample)]))
    totals, sums = np.hsplit(np.array(parts), [1])
    expected = sums.sum(axis=0) / totals.sum()
    errors = (sums - totals * expected) / totals.mean()
    drawn = ranked.sample_of(fit.idata.posterior)
    found = batch_means(np.concatenate([statistics(drawn), scalars(drawn)], axis=-1))
    # Each part of the reference is paired with some of the batches, so that both errors count.
    differences = found.reshape(PARTS, -1, found.shape[1]).mean(axis=1) - expected - errors
    require_zero_mean({"a statistic": differences}, largest_error=0.012)


@pytest.mark.parametrize(
    ("family", "model", "kernel"),
    [pytest.param(*each, marks=[pytest.mark.slow] * (k > 3)) for k, each in enumerate(CASES)],
)
def test_the_posterior_is_the_prior_times_the_likelihood(family, model, kernel):
    ranked, y = model_and_data(family, model)
    thin = 16 if model == "horseshoe" else 2
    require_agreement(
        ranked, y, ranked.fit(y, kernel=kernel, draws=10_000, thin=thin, seed=SEED, check=False)
    )


@pytest.mark.slow
def test_a_dropped_start_time_is_caught():
    ranked, y = model_and_data("efron", "lasso")
    fit = ranked.fit(y.drop(columns="start"), draws=10_000, seed=SEED, check=False)
    with pytest.raises(Disagreement):
        require_agreement(ranked, y, fit)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["efron", "ordinal"])
def test_nuts_agrees(family):
    ranked, y = model_and_data(family, "lasso")
    require_agreement(ranked, y, ranked.fit(y, engine="nuts", draws=5000, seed=SEED, check=False))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Cox", "Ordinal"])
def test_a_small_study_is_calibrated(name):
    assert calibration.calibrate(name, "tall", 30, SEED).worst[0] > LEVEL
