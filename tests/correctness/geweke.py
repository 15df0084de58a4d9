"""The joint-distribution test of Geweke (2004), with independent replicates.

If θ is drawn from the prior and y given θ, then θ is a draw from the posterior of y, and a right kernel keeps
it one. So any function of (θ, y) has the same mean before and after any number of sweeps, however slowly the
kernel mixes.
"""

from dataclasses import replace

import numpy as np

import bayesreg as br
from bayesreg.design.design import Design
from bayesreg.encoding.columns.cluster_levels import Clustering
from bayesreg.encoding.dataset import make_dataset
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.chain import Chain
from bayesreg.sampling.gibbs.pilot import candidates
from bayesreg.sampling.gibbs.state import Draws, Position
from studies.reference import Sample, spread
from tests.correctness.verdict import require_zero_mean

REPLICATES, DRAWS, THIN = 600, 16, 3


def check(problem, step, rng, replicates=REPLICATES):
    """`step(start, y)` returns a Sample of later draws, or None if it refuses that y."""
    starts, responses = problem.draw(rng, replicates)
    runs = [step(Sample(*start), y) for *start, y in zip(*starts, responses, strict=True)]
    # A refusal depends on y alone, so it biases nothing.
    kept = np.array([run is not None for run in runs])
    assert kept.mean() > 0.99
    ends = Sample(*map(np.array, zip(*filter(None, runs), strict=True)))
    compare(problem, Sample(*(part[kept] for part in starts)), ends, responses[kept], rng)


def compare(problem, starts, ends, responses, rng):
    before = _functions(problem, Sample(*(part[:, None] for part in starts)), responses[:, None])
    after = _functions(problem, ends, responses[:, None])
    differences = {}
    for name, values in _functions(problem, *problem.draw(rng, 500)).items():
        lower, middle, upper = np.quantile(values, [0.16, 0.5, 0.84])
        if np.ptp(values) < 1e-9:
            np.testing.assert_allclose(after[name], middle, atol=1e-9, err_msg=f"{name} is fixed")
            continue
        # Under a point mass, a product of coefficients is zero at both quantiles.
        width = (
            upper - lower if upper - lower > 1e-9 else np.median(np.abs(values - middle)[values != middle])
        )
        # Bounded, because several priors have no moments.
        old, new = (np.tanh((each[name] - middle) / width) for each in (before, after))
        differences[name] = new.mean(axis=1) - old[:, 0]
        differences[f"the spread of {name}"] = (new**2).mean(axis=1) - old[:, 0] ** 2
    require_zero_mean(differences)


def sweep_from(kernel, position, rng):
    chain = Chain(kernel, rng, start=position)
    draws = Draws.empty((DRAWS,), chain.state, latent=True)
    chain.fill(draws, THIN)
    return draws


def package_step(problem, kernel, rng, *, merged=False):
    """Sweeps of the package's kernel. There is no warm-up, so every one of its moves is on.

    With `merged`, the package sees rows that are alike, in y too, as one row with a weight.
    """
    template, first = _dataset(problem), []
    reads_approximation = problem.clusters and kernel == "transport"

    def kernel_for(regression):
        if first and not (regression.is_least_squares or reads_approximation):
            return replace(first[0], regression=regression)  # the rest picks a starting point and step sizes
        first[:] = candidates(regression, kernel)
        return first[0]

    def step(start, y):
        data = replace(template, y=y)
        if merged:
            table = np.column_stack([problem.X, y, *problem.clusters])
            _, rows, repeats = np.unique(table, axis=0, return_index=True, return_counts=True)
            data = data.take(rows, repeats=repeats)
        design = Design.of(data, intercept=problem.intercept, penalty_factor=problem.penalty_factor)
        scales = problem.options.get("cluster_scale")
        regression = Regression.of(design, problem.prior, problem.sigma, problem.family, scales)
        position = Position(
            b=start.b,
            flat=np.zeros(0) if regression.is_least_squares else start.flat,
            logs=np.log([start.sigma, start.strength]),
            shapes=np.array([start.shape]),
            precision=start.precision,
            effects=start.effects,
            nuisances=np.log(start.nuisances),
        )
        try:
            draws = sweep_from(kernel_for(regression), position, rng)
        except br.BayesregError:  # a heavy-tailed prior now and then gives data too ill-conditioned
            return None
        scalars = *np.exp(draws.logs.T), draws.shapes[:, 0]
        return Sample(*scalars, draws.b, draws.flat, draws.precision, draws.effects, np.exp(draws.nuisances))

    return step


def _dataset(problem):
    """The clusters are put in by hand, so that a level can have no rows, as in a fold."""
    given = replace(problem, clusters=()).data(np.arange(len(problem.X)) % 2.0)
    data = make_dataset(*given, weights=problem.weights, family=problem.family, intercept=problem.intercept)
    clusterings = tuple(
        Clustering((f"c{k}",), tuple((str(level),) for level in range(count)))
        for k, count in enumerate(problem.levels)
    )
    return replace(
        data,
        encoder=replace(data.encoder, clusterings=clusterings),
        offset=problem.offset,
        clusters=np.column_stack(problem.clusters) if clusterings else None,
    )


def _log(x):
    """A spike-and-slab may leave every column out."""
    return np.log(x + 1e-30)


def _residuals(problem, sample, y):
    root, sigma = np.sqrt(problem.row_weights), sample.sigma[..., None]
    if isinstance(problem.family, br.Gaussian) and not problem.clusters:
        basis = np.linalg.qr(root[:, None] * problem.F).Q  # its kernels integrate the flat coefficients out
        residual = root * (y - problem.linear(sample, flat=False)) / sigma
        return residual - residual @ basis @ basis.T
    linear = problem.linear(sample)
    if problem.has_counts:
        mean = np.exp(np.minimum(linear, 100))
        return (y - mean) / np.sqrt(1 + y + mean)
    if problem.has_link:
        return (2 * y - 1) / 2 * (1 - np.tanh((2 * y - 1) * linear / 2))
    return root * (y - linear) / sigma


def _functions(problem, sample, y):
    """Without a link, none of them changes if y and the flat coefficients are shifted together."""
    root, residual, b = np.sqrt(problem.row_weights), _residuals(problem, sample, y), sample.b
    found = {
        "sigma": np.log(sample.sigma),
        "the size of the residuals": np.sum(np.log1p(residual**2), axis=-1),
        "the sum of the residuals": residual @ root,
    }
    found |= {f"nuisance {k}": np.log(sample.nuisances[..., k]) for k in range(len(problem.nuisances))}
    if problem.has_link and problem.intercept:
        found["the intercept"] = sample.flat[..., 0]
    standard = sample.effects / problem.effect_sds(sample.sigma, sample.nuisances)
    for k, (stop, levels) in enumerate(zip(np.cumsum(problem.levels), problem.clusters, strict=True)):
        own = standard[..., stop - problem.levels[k] : stop]
        found |= {
            f"clustering {k}'s first effect": own[..., 0],
            f"clustering {k}'s second effect": own[..., 1],
            f"the sum of clustering {k}'s effects": own.sum(axis=-1),
            f"the size of clustering {k}'s effects": np.log(np.vecdot(own, own)),
            f"the residuals against clustering {k}'s effects": np.vecdot(residual * root, own[..., levels]),
            f"the residuals within clustering {k}": _log(
                np.sum((residual * root @ np.eye(problem.levels[k])[levels]) ** 2, axis=-1)
            ),
        }
    if b.shape[-1] == 0:
        return found
    u = b / spread(problem.prior, sample.sigma, sample.strength)[..., None]
    if problem.clusters:
        found["the effects against the fit"] = np.vecdot(standard @ problem.indicators.T, u @ problem.Z.T)
    return found | {
        "the strength": np.log(sample.strength),
        "the shape": np.log(sample.shape),
        "the first b": b[..., 0],
        "the last b": b[..., -1],
        "the size of b": _log(np.abs(b).sum(axis=-1)),
        "the size of u": _log(np.abs(u).sum(axis=-1)),
        "the count of b": np.count_nonzero(b, axis=-1),
        "the product of two u": u[..., 0] * u[..., -1],
        "the precisions": np.log(sample.precision).mean(axis=-1),
        "u against its precision": _log(np.sum(sample.precision * u**2, axis=-1)),
        "the residuals against a column": residual @ (root * problem.Z[:, -1]),
        "the residuals against the fit": np.sum(residual * root * (u @ problem.Z.T), axis=-1),
    }
