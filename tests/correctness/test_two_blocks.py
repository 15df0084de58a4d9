"""A regression with a prior of its own on each of two blocks of columns."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import bayesreg as br
from bayesreg.design.design import Design
from bayesreg.encoding.dataset import make_dataset
from bayesreg.model import BlockPrior, Regression
from bayesreg.sampling import Settings, sample
from bayesreg.sampling.gibbs.pilot import candidates
from bayesreg.sampling.gibbs.state import Position
from studies import reference
from tests.correctness import geweke
from tests.correctness.quadrature import ERROR, bounded
from tests.correctness.verdict import SEED, batch_means, require_zero_mean

NOISE = br.InverseGammaOnSquare(2, 1.5)
# Which moves are possible depends on which strengths are fixed, and on whether they scale with σ.
PAIRS = {
    "learned": (br.ParkCasella(br.Gamma(3, 2.5)), br.Normal(br.HalfNormal(1.3))),
    "one tied to sigma": (br.Horseshoe(br.HalfNormal(0.8)), br.ConjugateNormal(0.7)),
    "one unscaled": (br.Laplace(0.9), br.ElasticNet(br.Gamma(3, 2.5), br.Gamma(2, 1.5))),
    "fixed unlike": (br.ParkCasella(0.8), br.Normal(1.2)),
}
SAMPLERS = [
    *((br.Gaussian(), kernel) for kernel in ("block", "coordinate", "collapsed", "transport")),
    *((br.StudentT(), kernel) for kernel in ("block", "coordinate", "collapsed", "newton")),
    *((br.Bernoulli(), kernel) for kernel in ("block", "collapsed", "newton")),
]


def regression_of(data, priors, split, family, intercept):
    blocks = [
        BlockPrior(priors[0], "first", tuple(range(split))),
        BlockPrior(priors[1], "second"),
    ]
    return Regression.of(
        Design.of(data, intercept=intercept), blocks, NOISE if family.has_sigma else None, family
    )


def prior_draws(given, rng, count):
    return np.full(count, given) if isinstance(given, float) else reference.hyperprior(given).draw(rng, count)


def joint_cases():
    for turn, name in enumerate(PAIRS):
        for position, (family, kernel) in enumerate(SAMPLERS):
            if not (name == "fixed unlike" and kernel == "collapsed"):
                marks = pytest.mark.exhaustive if (turn + position) % 2 else ()
                yield pytest.param(
                    PAIRS[name], family, kernel, id=f"{name}-{family.label}-{kernel}", marks=marks
                )


@pytest.mark.slow
@pytest.mark.parametrize(("priors", "family", "kernel"), list(joint_cases()))
def test_sweeps_keep_the_joint_distribution(priors, family, kernel):
    rng, count, split = np.random.default_rng(SEED), 500, 3
    X = reference.correlated_columns(rng, *((6, 8) if kernel in ("collapsed", "transport") else (9, 7)))
    Z = X / np.sqrt(np.mean(X**2, axis=0))
    sigma = prior_draws(NOISE if family.has_sigma else 1.0, rng, count)
    strengths = [prior_draws(prior.strength, rng, count) for prior in priors]
    shapes = [prior_draws(getattr(prior, "ridge", 1.0), rng, count) for prior in priors]
    b, precision = np.empty((2, count, X.shape[1]))
    spans = (slice(split), slice(split, None))
    for prior, strength, shape, span in zip(priors, strengths, shapes, spans, strict=True):
        u, precision[:, span] = reference.draw_unit(prior, rng, np.ones(len(b.T[span])), shape[:, None])
        b[:, span] = reference.spread(prior, sigma, strength)[:, None] * u
    y = reference.draw_response(family, rng, b @ Z.T, sigma[:, None])
    none = b[:, :0]
    starts = Position(b, none, np.log([sigma, *strengths]).T, np.transpose(shapes), precision, none, none)

    template, ends = make_dataset(X, np.arange(len(X)) % 2.0, intercept=False), []
    first = candidates(regression_of(template, priors, split, family, False), kernel)[0]
    for response, *start in zip(y, *starts, strict=True):
        regression = regression_of(replace(template, y=response), priors, split, family, False)
        approximation = first.approximation  # only least squares reads the data from it
        if family.is_least_squares:
            approximation = approximation.at(regression, regression.design.reduced, 1.0, np.ones(2))
        draws = geweke.sweep_from(type(first)(regression, approximation), Position(*start), rng)
        ends.append(draws.position(slice(None)))

    def functions(points):
        found = {"σ and the strengths": points.logs, "the shapes": np.log(points.shapes), "b": points.b}
        for k, (prior, span) in enumerate(zip(priors, spans, strict=True)):
            spread = reference.spread(prior, *np.exp([points.logs[..., :1], points.logs[..., k + 1 : k + 2]]))
            u = points.b[..., span] / spread
            found[f"the size of block {k}'s u"] = np.log(np.abs(u).sum(axis=-1))
            found[f"its precisions against it, in block {k}"] = np.log(
                np.vecdot(points.precision[..., span], u**2)
            )
        residual = (y[:, None] - points.b @ Z.T) / np.exp(points.logs[..., :1])
        return found | {"the size of the residuals": np.log(np.vecdot(residual, residual))}

    before = functions(Position(*(part[:, None] for part in starts)))
    after, differences = functions(Position(*map(np.array, zip(*ends, strict=True)))), {}
    for name in before:
        old, new = (each[name].reshape(count, each[name].shape[1], -1) for each in (before, after))
        lower, middle, upper = np.quantile(old, [0.16, 0.5, 0.84], axis=(0, 1))
        varies = upper - lower > 1e-9
        np.testing.assert_allclose(
            new[..., ~varies] - middle[~varies], 0, atol=1e-9, err_msg=f"{name}: fixed"
        )
        if varies.any():
            old, new = (
                np.tanh((each - middle)[..., varies] / (upper - lower)[varies]) for each in (old, new)
            )
            differences[name] = new.mean(axis=1) - old[:, 0]
            differences[f"the spread of {name}"] = (new**2).mean(axis=1) - old[:, 0] ** 2
    require_zero_mean(differences)


def on_a_grid(given, logs):
    """Values, and the prior mass of each."""
    if isinstance(given, float):
        return np.array([given]), np.ones(1)
    return np.exp(logs), np.exp(reference.hyperprior(given).log_density(np.exp(logs)) + logs)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("learned", {}),
        ("learned", {"kernel": "coordinate"}),
        ("one tied to sigma", {"kernel": "collapsed"}),
        ("fixed unlike", {"kernel": "block"}),
        pytest.param("fixed unlike", {"engine": "nuts"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_posterior_is_that_of_quadrature(name, options):
    priors, rng = PAIRS[name], np.random.default_rng(0)
    X = reference.correlated_columns(rng, 7, 2)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    y = Z @ [1.0, -0.5] + rng.standard_normal(7)
    size = np.exp(np.arange(-22, 3.5, 0.1))  # even in the logarithm, where a pole at zero is smooth
    b, width = np.append(-size, size), np.append(size, size)
    sigma, sigma_mass = on_a_grid(NOISE, np.arange(-2.5, 3, 0.15))
    rss = np.sum((y - y.mean() - b[:, None, None] * Z[:, 0] - b[:, None] * Z[:, 1]) ** 2, axis=-1)
    mass = np.exp(-rss / 2 / sigma[:, None, None] ** 2) * (sigma_mass / sigma ** (len(y) - 1))[:, None, None]
    values = {"sigma": bounded(np.log(sigma))[:, None, None], "b0": bounded(b)[:, None], "b1": bounded(b)}
    for k, prior in enumerate(priors):
        strength, strength_mass = on_a_grid(prior.strength, np.arange(-12, 4, 0.2))
        spread = reference.spread(prior, sigma[:, None], strength)[..., None]
        joint = reference.unit_density(prior, b / spread, 1.0, 1.0) / spread * strength_mass[:, None] * width
        density = joint.sum(axis=1)
        mass *= np.expand_dims(density, 2 - k)
        given_b = bounded(np.log(strength)) @ joint / np.maximum(density, 1e-300)
        values[f"{('first', 'second')[k]}_{prior.strength_name}"] = np.expand_dims(given_b, 2 - k)
    values["b0·b1"] = values["b0"] * values["b1"]

    regression = regression_of(make_dataset(X, y), priors, 1, br.Gaussian(), True)
    posterior = sample(regression, Settings(draws=8000, seed=SEED, **options))[0]["posterior"]
    found = {name: bounded(np.log(posterior[name].to_numpy())) for name in regression.learned}
    found["b0"], found["b1"] = np.moveaxis(bounded(posterior["beta_scaled"].to_numpy()), -1, 0)
    found["b0·b1"] = found["b0"] * found["b1"]
    differences = {
        name: batch_means(found[name]) - np.sum(mass * values[name]) / mass.sum() for name in found
    }
    require_zero_mean(differences, slack=ERROR, largest_error=0.01)


def test_a_kernel_that_could_not_move_sigma_refuses():
    X = reference.correlated_columns(np.random.default_rng(0), 7, 2)
    regression = regression_of(
        make_dataset(X, np.arange(7.0) % 3), PAIRS["fixed unlike"], 1, br.Gaussian(), True
    )
    with pytest.raises(br.BayesregError, match=r"ParkCasella and Normal.*scale with σ alike"):
        candidates(regression, "collapsed")


@pytest.mark.parametrize("kernel", ["coordinate", "collapsed", "newton"])
def test_point_masses_beside_a_normal_block_are_those_of_enumeration(kernel):
    rng = np.random.default_rng(0)
    X = reference.correlated_columns(rng, 20, 7)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    y = Z @ [0.6, 0, 0.4, 0, -0.5, 0.3, 0] + rng.standard_normal(20)
    priors = [
        BlockPrior(br.SpikeAndSlab(br.ConjugateNormal(2.0), br.Beta(2, 3)), "learned", (0, 3, 6)),
        BlockPrior(br.Normal(0.4), "always", (1, 4)),
        BlockPrior(br.SpikeAndSlab(br.ConjugateNormal(0.5), 0.3), "fixed"),
    ]
    variances, selectable = np.array([0.5, 0.16, 2, 0.5, 0.16, 2, 0.5]), [0, 3, 6, 2, 5]
    logs, values = [], []
    for included in itertools.product([0, 1], repeat=5):
        prior = variances.copy()
        prior[selectable] *= included
        first, second, covariance = sum(included[:3]), sum(included[3:]), Z * prior @ Z.T + np.eye(20)
        log_prior = special.betaln(2 + first, 6 - first) + second * np.log(0.3 / 0.7)
        logs.append(log_prior + stats.multivariate_normal.logpdf(y - y.mean(), cov=covariance))
        mean = prior * (np.linalg.solve(covariance, y - y.mean()) @ Z)
        values.append([*included, (2 + first) / 8, *mean])
    inclusion, probability, b = np.split(special.softmax(logs) @ np.array(values), [5, 6])

    regression = Regression.of(Design.of(make_dataset(X, y)), priors, 1.0, br.Gaussian())
    posterior = sample(regression, Settings(draws=8000, seed=SEED, kernel=kernel))[0]["posterior"]
    assert posterior["coef_group"].to_numpy().tolist() == [f"x{j}" for j in selectable]
    expected = {
        "included": inclusion,
        "inclusion_probability": inclusion,
        "fixed_included": inclusion[3:],
        "learned_inclusion": probability[0],
        "beta": b / X.std(axis=0),
    }
    differences = {name: batch_means(posterior[name].to_numpy()) - each for name, each in expected.items()}
    require_zero_mean(differences, largest_error=0.01)


@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli()], ids=str)
def test_a_group_beside_another_block_is_that_of_importance_sampling(family):
    rng, count = np.random.default_rng(0), 400_000
    X = reference.correlated_columns(rng, 10, 3)
    X -= X.mean(axis=0)
    y = reference.draw_response(family, rng, X @ [0.5, -0.5, 0.0], 2.0)
    priors = [BlockPrior(br.Laplace(0.4), "alone", (1,)), BlockPrior(br.GroupLasso(3.0, [0, 0, 0]), "pair")]
    sigma = 2.0 if family.has_sigma else 1.0
    # In the plane, a density of exp(−rate·‖b‖) has a Gamma(2) length. The pair's fit has that sd.
    length, angle = rng.gamma(2, sigma / 3 / np.sqrt(2), count), rng.uniform(0, 2 * np.pi, count)
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(X[:, [0, 2]].T, bias=True)))
    beta = np.empty((count, 3))
    beta[:, [0, 2]] = (length * [np.cos(angle), np.sin(angle)]).T @ whitening
    beta[:, 1] = rng.laplace(0, 0.4, count) / X[:, 1].std()
    weights = special.softmax(family.log_density(y, beta @ X.T, sigma, 1.0).sum(axis=1))
    expected = weights @ bounded(beta)
    error = np.sqrt(weights**2 @ (bounded(beta) - expected) ** 2).max()

    design = Design.of(make_dataset(X, y, family=family, intercept=False), intercept=False)
    regression = Regression.of(design, priors, sigma if family.has_sigma else None, family)
    drawn = sample(regression, Settings(draws=8000, seed=SEED))[0]["posterior"]["beta"].to_numpy()
    require_zero_mean({"beta": batch_means(bounded(drawn)) - expected}, slack=4 * error, largest_error=0.01)


@pytest.mark.parametrize("sigma", [br.Jeffreys(), 0.8], ids=str)
def test_the_strengths_of_two_wide_blocks_are_those_of_quadrature(sigma):
    """Blocks this large have their spreads moved one at a time, with b integrated out."""
    rng = np.random.default_rng(0)
    X = reference.correlated_columns(rng, 12, 50)
    Z = X / np.sqrt(np.mean(X**2, axis=0))
    y = Z[:, :25] @ rng.normal(0, 0.4, 25) + 0.8 * rng.standard_normal(12)
    grid = np.stack(np.meshgrid(*[np.arange(-4, 6, 0.1)] * 2), axis=-1).reshape(-1, 2)
    parts = np.array([Z[:, :25] @ Z[:, :25].T, Z[:, 25:] @ Z[:, 25:].T])
    covariance = np.eye(12) + np.tensordot(np.exp(-grid), parts, 1)
    duals = np.linalg.solve(covariance, y)
    logs = np.sum(2 * grid - 0.1 * np.exp(grid), axis=1) - np.linalg.slogdet(covariance)[1] / 2
    weights = special.softmax(logs - (duals @ y / 2 / 0.64 if sigma == 0.8 else 6 * np.log(duals @ y)))

    ridge = br.ConjugateNormal(br.Gamma(2, 0.1))
    priors = [BlockPrior(ridge, "first", tuple(range(25))), BlockPrior(ridge, "second")]
    design = Design.of(make_dataset(X, y, intercept=False), intercept=False)
    regression = Regression.of(design, priors, sigma, br.Gaussian())
    drawn = sample(regression, Settings(draws=5000, seed=SEED, kernel="collapsed"))[0]["posterior"]
    strengths = np.log(np.stack([drawn["first_lam"], drawn["second_lam"]], axis=-1))
    b = weights @ (duals @ Z * np.repeat(np.exp(-grid), 25, axis=1))
    differences = {"strengths": batch_means(strengths) - weights @ grid}
    require_zero_mean(
        differences | {"b": batch_means(drawn["beta_scaled"].to_numpy()) - b}, largest_error=0.02
    )
