"""What `br.build_model` promises beyond the files in models/."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from pytensor.compile import Mode
from scipy import integrate, special, stats

import bayesreg as br
from bayesreg.model.pymc import build
from bayesreg.model_options import ModelOptions
from studies import reference
from tests.correctness.grid import CASES, FAMILIES, PRIORS
from tests.model.plain_units import in_plain_units

RNG = np.random.default_rng(0)
X, Y = reference.correlated_columns(RNG, 12, 4), RNG.normal(3, 2, 12)
WEIGHTS, FACTORS = RNG.uniform(0.3, 3, 12), np.array([0.5, 0.0, 1.0, 3.0])


def log_density(model, **options):
    return model.compile_logp(mode=Mode("py", None), **options)


def random_point(model, rng):
    sizes = {name: len(labels) for name, labels in model.coords.items()}
    point = {
        model.rvs_to_values[variable].name: rng.standard_normal(
            [sizes[dim] for dim in model.named_vars_to_dims.get(variable.name, ())]
        )
        for variable in model.free_RVs
    }
    return point | ({"included": (point["included"] > 0).astype(int)} if "included" in point else {})


def log_slab_density(problem, u, shape):
    if not isinstance(problem.slab, br.GroupLasso):
        return np.log(reference.unit_density(problem.slab, u, problem.factors, shape)).sum()
    return sum(
        np.log(reference.group_density(np.linalg.norm(u[members]), len(members), problem.factors[members[0]]))
        for members in problem.groups
    )


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.family == "gaussian" or case.turn % 5 == 0], ids=str
)
def test_weights_factors_and_fixed_parameters_against_scipy(case):
    binary = case.family == "bernoulli"
    y, weights = ((Y > 3).astype(float), None) if binary else (Y, WEIGHTS)
    problem = reference.Problem(
        X, case.prior, case.sigma, FAMILIES[case.family], case.turn % 3 > 0, weights, FACTORS
    ).in_groups()
    model = in_plain_units(br.build_model(X, y, **problem.options))
    found, gaps = log_density(model, jacobian=False), []
    for point in (random_point(model, np.random.default_rng(seed)) for seed in range(3)):
        total, scalars = 0.0, []
        names = ("sigma", problem.strength_name, problem.shape_name)
        for name, scalar in zip(names, problem.scalars, strict=True):
            key, inverse = {
                "inclusion": ("inclusion_logodds__", special.expit),
                "shape": ("shape_interval__", lambda x: case.prior.shape.minimum + np.exp(x)),
            }.get(name, (f"{name}_log__", np.exp))
            assert (key in point) != isinstance(scalar, float)
            scalars.append(scalar if isinstance(scalar, float) else inverse(point[key]))
            total += 0 if isinstance(scalar, float) else scalar.log_density(scalars[-1])
        sigma, strength, shape = scalars
        spread = reference.spread(case.prior, sigma, strength)
        if case.kind is br.Horseshoe:
            local, standard = np.exp(point["local_scale_log__"]), point["beta_standard"]
            b = spread * local * standard
            if case.is_regularized:
                b = sigma * standard / np.hypot(1 / (shape * local), 1 / strength)
            total += np.sum(
                stats.halfcauchy.logpdf(local, scale=1 / problem.factors) + stats.norm.logpdf(standard)
            )
        elif case.kind is br.SpikeAndSlab:
            u, b = point["slab_beta_scaled"], np.zeros(len(problem.factors))
            for members, is_in in zip(problem.groups, point["included"], strict=True):
                b[members] = is_in * spread * u[members]
            total += (
                log_slab_density(problem, u, 1.0) + stats.bernoulli.logpmf(point["included"], shape).sum()
            )
        else:
            b = point["beta_scaled"]
            total += log_slab_density(problem, b / spread, shape) - len(b) * np.log(spread)
        flat = np.append(point.get("intercept_centered", []), point["beta_unpenalized"])
        linear, sd = problem.F @ flat + problem.Z @ b, sigma / np.sqrt(problem.row_weights)
        gaps.append(found(point) - total - reference.log_likelihood(problem.family, y, linear, sd).sum())
    assert np.ptp(gaps) < 1e-8


@pytest.mark.parametrize("prior", [*(kind() for kind in PRIORS), br.Horseshoe(slab=2)], ids=str)
def test_the_densities_of_u_integrate_to_one_and_match_the_reference(prior):
    half, _ = integrate.quad(
        lambda t: np.exp(t) * reference.unit_density(prior, np.exp(t), 1.7, 0.6), -30, 40, limit=200
    )
    assert 2 * half == pytest.approx(0.6 if prior.has_point_mass else 1.0, abs=2e-8)
    u = np.array([1e-3, 0.3, 2.0])
    np.testing.assert_allclose(
        prior.unit_density(u, 1.7, 0.6), reference.unit_density(prior, u, 1.7, 0.6), rtol=1e-3
    )


@pytest.mark.parametrize(
    "prior", [br.ParkCasella(br.Gamma(2, 1)), br.Laplace(), br.GroupLasso(groups=[0, 0, 0])], ids=str
)
def test_integrating_the_hierarchy_gives_the_marginal_form(prior):
    size = 3 if isinstance(prior, br.GroupLasso) else 1
    marginal, hierarchical = (
        in_plain_units(br.build_model(X[:, :size], Y, prior=prior, penalty_factor=[1.7] * size, form=form))
        for form in ("marginal", "hierarchical")
    )
    point = random_point(marginal, np.random.default_rng(1))
    expected, joint, b = log_density(marginal)(point), log_density(hierarchical), point.pop("beta_scaled")
    sigma = np.exp(point["sigma_log__"]) if prior.sigma_power else 1.0

    step, heights = 0.25, []
    for log_tau2 in np.arange(-14, 8, step):
        sd = sigma * np.exp(log_tau2 / 2)  # b = sd·standard, so the density of b gains 1/sd
        heights.append(
            joint(point | {"tau2_log__": np.array([log_tau2]), "beta_standard": b / sd}) - size * np.log(sd)
        )
    assert special.logsumexp(heights) + np.log(step) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("rows", [12, 4])
def test_sufficient_statistics_stand_for_the_rows(rows, intercept):
    options = ModelOptions(intercept=intercept, weights=WEIGHTS[:rows], penalty_factor=FACTORS)
    regression = options.regression(X[:rows], Y[:rows])
    whole, summarized = build(regression), build(regression, for_nuts=True)
    assert not summarized.observed_RVs
    left, right = log_density(whole), log_density(summarized)
    for point in (random_point(whole, np.random.default_rng(seed)) for seed in range(3)):
        assert left(point) == pytest.approx(right(point) + np.log(WEIGHTS[:rows]).sum() / 2, rel=1e-11)


def test_dimensions_are_named():
    table = pd.DataFrame(X, columns=["age", "km/h", "sigma", "σ²"])
    model = br.build_model(table, Y, penalty_factor={"km/h": 0})
    dims = {name: tuple(dims) for name, dims in model.named_vars_to_dims.items()}
    labels = {name: list(model.coords[dim]) for name, (dim,) in dims.items()}
    assert labels == {
        "beta": ["age", "km/h", "sigma", "σ²"],
        "beta_scaled": ["age", "sigma", "σ²"],
        "beta_unpenalized": ["km/h"],
        "y": list(range(12)),
    }


@pytest.mark.slow
def test_a_user_can_extend_the_model_and_sample_it():
    with br.build_model(X, Y, prior=br.ParkCasella(br.GammaOnSquare(2, 1))) as model:
        contrast = pm.Deterministic("contrast", model["beta"][0] - model["beta"][1])
        pm.Normal("earlier_study", contrast, 0.05, observed=2.0)
        posterior = pm.sample(300, chains=1, random_seed=0, progressbar=False, quiet=True).posterior
    assert posterior["beta"].dims == ("chain", "draw", "coef")
    assert float(posterior["contrast"].mean()) == pytest.approx(2.0, abs=0.05)
