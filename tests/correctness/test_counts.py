"""`br.fit` for counts and weighted classes, against numerical integration and known values."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayesreg as br
from bayesreg.sampling.gibbs.general.jumps import Jumps
from studies import reference
from studies.reference import Problem
from tests.correctness import quadrature
from tests.correctness.grid import marked
from tests.correctness.quadrature import bounded
from tests.correctness.test_published import read, require_expectation
from tests.correctness.test_quadrature import WEIGHTS, X
from tests.correctness.verdict import SEED, Disagreement, batch_means, require_zero_mean

RUN = {"chains": 2, "draws": 16_000, "cores": 1, "seed": SEED, "check": False}
FAMILIES = {
    "poisson": br.Poisson(),
    "negative-binomial": br.NegativeBinomial(1.5),
    "bernoulli": br.Bernoulli(),
}
COUNTS = np.array([0.0, 2, 0, 3, 1, 6, 4, 0])
OFFSET = np.array([0.3, -0.5, 0.0, 0.8, -0.2, 0.4, 1.0, -0.7])
PRIORS = {
    "park-casella": br.ParkCasella(br.R2(2, 4)),
    "normal": br.Normal(br.HalfNormal(0.6)),
    "elastic-net": br.ElasticNet(br.Gamma(5, 2.5), 0.6),
    "regularized": br.Horseshoe(br.HalfCauchy(0.5), slab=0.9),
    "spikes": br.SpikeAndSlab(br.ParkCasella(br.Gamma(6, 3)), br.Beta(2, 2)),
    "grouped-spikes": br.SpikeAndSlab(br.GroupLasso(br.Gamma(6, 3)), 0.4),
}


def response_for(family):
    return (COUNTS > 0).astype(float) if isinstance(family, br.Bernoulli) else COUNTS


def check_two_columns(family, prior, design, kernel):
    """With fractional weights and an offset. A one-sided column is not zero in two rows, whose y is."""
    columns = np.column_stack([X[:, 0], np.isin(np.arange(len(X)), (0, 7))]) if design == "one-sided" else X
    problem = Problem(
        columns, PRIORS[prior], None, FAMILIES[family], True, WEIGHTS, np.array([0.7, 1.6]), OFFSET
    ).in_groups([0, 0])
    y = response_for(problem.family)
    expected = quadrature.expectations(problem, quadrature.Likelihood(problem, y))
    fit = br.fit(columns, y, **problem.options, **RUN, kernel=kernel)
    quadrature.check(problem, fit.idata.posterior, expected)


def grid():
    for turn, family in enumerate(FAMILIES):
        for position, prior in enumerate(PRIORS):
            for k, design in enumerate(("correlated", "one-sided")):
                kernel = ("newton", "hamiltonian")[(turn + position // 2 + k) % 2]
                quick = position % 3 == turn and k == (position + 1) // 2 % 2
                yield marked(family, prior, design, kernel, quick=quick, otherwise=pytest.mark.exhaustive)


@pytest.mark.parametrize(("family", "prior", "design", "kernel"), list(grid()))
def test_two_columns_against_quadrature(family, prior, design, kernel):
    check_two_columns(family, prior, design, kernel)


def test_odds_of_inclusion_that_are_a_fifth_too_high_are_caught(monkeypatch):
    right = Jumps.of

    def wrong(*given):
        made = right(*given)
        return made._replace(odds=made.odds._replace(logs=made.odds.logs + np.log(1.2)))

    monkeypatch.setattr(Jumps, "of", wrong)
    with pytest.raises(Disagreement):
        check_two_columns("poisson", "spikes", "correlated", "newton")


def without_predictors(problem, y):
    """The posterior means of bounded functions. Given the rest, each cluster's effect is one integral."""
    sites = problem.clusters[0] if problem.clusters else np.zeros(len(y), int)
    dispersion, dispersion_mass = on_a_grid(getattr(problem.family, "dispersion", 1.0))
    scale, scale_mass = (
        on_a_grid(problem.cluster_scales[0]) if problem.clusters else (np.zeros(1), np.ones(1))
    )
    intercept, z = np.sinh(np.arange(-3.2, 3.2, 0.08)), np.arange(-6, 6.01, 0.15)
    # Axes: the dispersion, the scale, the intercept, the standardised effect, and the rows.
    effect = scale[:, None, None] * z
    linear = (intercept[:, None] + effect)[..., None] + (0 if problem.offset is None else problem.offset)
    rows = reference.log_likelihood(problem.family, y, linear, 1.0, dispersion[:, None, None, None, None])
    rows = (problem.row_weights * rows).reshape(len(dispersion), *linear.shape[:-1], len(y))
    joint = np.exp(rows @ np.eye(sites.max() + 1)[sites]) * special.softmax(-(z**2) / 2)[:, None]
    mass = joint.sum(axis=-2).prod(axis=-1) * np.hypot(1, intercept)
    mass *= np.outer(dispersion_mass, scale_mass)[..., None]
    values = {"intercept": bounded(intercept), "dispersion": bounded(np.log(dispersion))[:, None, None]}
    if problem.clusters:
        values["cluster_sd"] = bounded(np.log(scale))[:, None]
    found = {(name, power): each**power for name, each in values.items() for power in (1, 2)}
    for power in (1, 2) if problem.clusters else ():
        first = joint[..., 0] / np.maximum(joint[..., 0].sum(axis=-1, keepdims=True), 1e-300)
        found["cluster_effect", power] = np.sum(first * bounded(effect) ** power, axis=-1)
    return {key: np.sum(mass * each) / mass.sum() for key, each in found.items()}


def on_a_grid(given):
    if isinstance(given, float):
        return np.array([given]), np.ones(1)
    values = np.exp(np.arange(-4, 2.5, 0.25))
    return values, values * np.exp(reference.hyperprior(given).log_density(values))


SITES = {"clusters": (np.array([0, 1, 0, 1, 2, 2, 3, 0]),), "cluster_scales": (br.Gamma(4, 5),)}
WITHOUT_PREDICTORS = {
    "poisson": (br.Poisson(), {"weights": WEIGHTS}),
    "poisson, offset": (br.Poisson(), {"offset": OFFSET}),
    "poisson, clusters": (br.Poisson(), {"weights": WEIGHTS, "offset": OFFSET} | SITES),
    "dispersion": (br.NegativeBinomial(br.Gamma(3, 2)), {"weights": WEIGHTS, "offset": OFFSET}),
    "dispersion, clusters": (br.NegativeBinomial(br.Gamma(3, 2)), {"weights": WEIGHTS} | SITES),
    "classes": (br.Bernoulli(), {"weights": WEIGHTS}),
    "classes, clusters": (br.Bernoulli(), {"offset": OFFSET} | SITES),
    "classes, weights, clusters": (br.Bernoulli(), {"weights": WEIGHTS} | SITES),
}


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        *(marked(name, "gibbs", quick=True) for name in WITHOUT_PREDICTORS),
        marked("dispersion, clusters", "nuts", quick=False, otherwise=pytest.mark.exhaustive),
    ],
)
def test_no_predictors_against_quadrature(name, engine):
    family, parts = WITHOUT_PREDICTORS[name]
    problem, y = replace(Problem(X[:, :0], None, None, family), **parts), response_for(family)
    fit = br.fit(*problem.data(y), **problem.options, **RUN | {"draws": 6000}, engine=engine)
    posterior, differences = fit.idata.posterior, {}
    for (variable, power), expected in without_predictors(problem, y).items():
        if variable != "dispersion" or problem.nuisances[len(problem.clusters) :]:
            draws = np.atleast_3d(posterior[variable].values)[..., 0]
            draws = np.log(draws) if variable in ("dispersion", "cluster_sd") else draws
            differences[f"{variable}^{power}"] = batch_means(bounded(draws) ** power) - expected
    require_zero_mean(differences, slack=quadrature.ERROR, largest_error=0.015)


# The posterior mean and sd, from an independent sampler.
ROACHES = {
    "intercept": "2.7966 .2222",
    "roach1": "1.2069 .2353",
    "treatment": "-.6486 .2457",
    "senior": "-.2452 .2393",
    "dispersion": ".2715 .0260",
}


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["newton", "hamiltonian"])
def test_roaches(kernel, data_folder):
    table = pd.read_csv(data_folder / "roaches.csv").eval("roach1 = roach1 / 100")
    posterior = br.fit(
        "y ~ roach1 + treatment + senior + offset(log(exposure2))",
        table,
        family=br.NegativeBinomial(br.Gamma(1, 1)),
        prior=br.Laplace(0.5),
        standardize=None,
        kernel=kernel,
        **RUN,
    ).idata.posterior
    for name, printed in ROACHES.items():
        (mean, rounding), (sd, _) = map(read, printed.split())
        draws = posterior[name] if name in posterior else posterior["beta"].sel(coef=name)
        standard = (draws.values - mean) / sd
        # The number of their draws is not known, so they are given credit for many.
        require_expectation(name, standard, 0, rounding / sd, 100_000)
        require_expectation(f"the sd of {name}", standard**2 / 2, 1 / 2, rounding / sd, 100_000)
