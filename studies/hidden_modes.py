"""Generated designs whose posteriors often have several modes: `python -m studies.hidden_modes [COUNT]`.

Each fit is judged by importance sampling. It must be right or give a warning, and the exit status says so.
"""

import sys
from collections import Counter

import numpy as np

import bayesreg as br
from studies import importance, marginal, reference
from studies.reference import Problem

LARGEST_GAP = 0.1  # between distribution functions; chance gives about 0.05 at the least effective sizes
LEAST_SIZE = 400  # of the reference


def _collinear(rng, columns_in_set, sets):
    """y follows the small difference between one column and a combination of the others in its set."""
    n, p = rng.choice([40, 100, 300]), columns_in_set * sets + rng.integers(0, 4)
    X, y = rng.standard_normal((n, p)), rng.standard_normal(n)
    for first in range(0, sets * columns_in_set, columns_in_set):
        last, difference = first + columns_in_set - 1, rng.standard_normal(n)
        X[:, last] = X[:, first:last].sum(axis=1) + 10 ** rng.uniform(-3, -1) * difference
        y += rng.uniform(4, 14) / np.sqrt(n) * difference
    y += rng.choice([0, 1, 10]) * X[:, -1]
    priors = [br.ParkCasella(br.R2()), br.ConjugateNormal(br.R2()), br.Horseshoe(br.HalfCauchy(0.02))]
    problem = Problem(X, priors[rng.integers(3)], br.Jeffreys(), br.Gaussian())
    return problem, y, importance.gaussian(problem, y, rng)


def _outlying(rng, spoil):
    n, p = rng.choice([30, 80, 200]), rng.integers(1, 4)
    X = rng.standard_normal((n, p))
    y = X @ (rng.choice([0, 0.5, 1, 2], p) * rng.choice([-1, 1], p)) + rng.standard_normal(n)
    spoil(X, y)
    problem = Problem(X, br.ParkCasella(br.R2()), br.Jeffreys(), br.StudentT(rng.choice([1.0, 2.0, 4.0])))
    return problem, y, importance.student_t(problem, y, rng)


def close_pair(rng):
    return _collinear(rng, 2, 1)


def close_triple(rng):
    return _collinear(rng, 3, 1)


def two_close_pairs(rng):
    return _collinear(rng, 2, 2)


def missing_value_codes(rng):
    def spoil(X, y):
        for column in X.T:
            column[rng.choice(len(y), rng.integers(1, 3 + len(y) // 40))] = rng.choice([-999, -99, 30])

    return _outlying(rng, spoil)


def far_cluster(rng):
    def spoil(X, y):
        count, distance = rng.integers(1, len(y) // 6), 10 ** rng.uniform(0.6, 2)
        X[:count] = 0.3 * X[:count] + distance * rng.standard_normal(X.shape[1])
        y[:count] = rng.normal(distance * rng.standard_normal(), 0.5, count)

    return _outlying(rng, spoil)


def two_lines(rng):
    def spoil(X, y):
        count = int(len(y) * rng.uniform(0.3, 0.5))
        y[:count] += rng.choice([0, 15]) + rng.uniform(5, 40) * X[:count, 0]

    return _outlying(rng, spoil)


def _opposed_slopes(rng, family, layout, columns=1):
    """The slope within clusters is −1, and between them it is +1. Either may be the better explanation."""
    clusters, spread = layout(rng), rng.uniform(2, 5)
    n, levels = len(clusters[0]), sum(each.max() + 1 for each in clusters)
    has_sigma = isinstance(family, br.Gaussian | br.StudentT)
    information = {br.Bernoulli: 0.12, br.NegativeBinomial: 1.0, br.Poisson: 2.0}.get(type(family), 1.0)
    sizes = np.sqrt(rng.uniform(1, 2.5, columns) * levels / (n * information * columns))
    between = spread * sum(rng.standard_normal((each.max() + 1, columns))[each] for each in clusters)
    between *= np.array([1, 6])[:columns] if has_sigma else 0.35
    within = sizes * rng.standard_normal((n, columns))
    noise = rng.standard_normal((n, rng.integers(0, 2)))
    linear = (between - within).sum(axis=1) + 0.15 * rng.standard_normal(n)[clusters[0]]
    is_spread = isinstance(family, br.NegativeBinomial)
    y = reference.draw_response(family, rng, linear, 1.0, 4.0 if is_spread else None)

    X = np.hstack([between + within, noise])
    priors = [br.ParkCasella(br.R2()), br.ConjugateNormal(br.R2()), br.Horseshoe(br.HalfCauchy(0.5))]
    problem = Problem(
        X,
        priors[rng.integers(3)],
        br.Jeffreys() if has_sigma else None,
        family,
        penalty_factor=np.append(float(rng.random() < 0.75), np.ones(X.shape[1] - 1)),
        clusters=clusters,
        cluster_scales=(br.HalfCauchy(1) if has_sigma else br.HalfNormal(2.5),) * len(clusters),
    )
    return problem, y, marginal.clustered(problem, y, rng)


def _sites(rng):
    """Of unequal sizes."""
    count = rng.choice([12, 30])
    return (np.repeat(np.arange(count), rng.integers(10, 60, count)),)


def _two_factors(rng):
    """Crossed, or nested."""
    first, second = np.indices((12, 4, 16)).reshape(3, -1)[:2]
    return (first, 4 * first + second) if rng.random() < 0.5 else (first, rng.permutation(first))


def opposed_slopes(rng):
    return _opposed_slopes(rng, br.Gaussian(), _sites)


def two_opposed_slopes(rng):
    return _opposed_slopes(rng, br.Gaussian(), _sites, columns=2)


def two_factors(rng):
    return _opposed_slopes(rng, br.Gaussian(), _two_factors)


def opposed_robust_slopes(rng):
    return _opposed_slopes(rng, br.StudentT(), _sites)


def opposed_odds(rng):
    return _opposed_slopes(rng, br.Bernoulli(), _sites)


def opposed_rates(rng):
    return _opposed_slopes(
        rng, [br.Poisson(), br.NegativeBinomial(br.HalfCauchy(5))][rng.integers(2)], _sites
    )


# How many data sets of each. The reference for a design with clusters takes some seconds.
DESIGNS = {
    **dict.fromkeys(
        [close_pair, close_triple, two_close_pairs, missing_value_codes, far_cluster, two_lines], 50
    ),
    **dict.fromkeys([opposed_slopes, two_opposed_slopes, two_factors], 25),
    **dict.fromkeys([opposed_robust_slopes, opposed_odds, opposed_rates], 25),
}


def verdict(design, seed):
    problem, y, truth = design(np.random.default_rng(seed))
    if truth.size < LEAST_SIZE:
        return "no reference"
    fit = br.fit(*problem.data(y), **problem.options, seed=seed, check=False, progress=False)
    if not fit.diagnostics().converged:
        return "warned"
    draws = fit.idata["posterior"]["beta"].to_numpy().reshape(-1, problem.X.shape[1])
    return "right" if truth.distance(draws) < LARGEST_GAP else "silently wrong"


def main(count=None):
    wrong = 0
    for design, usual in DESIGNS.items():
        verdicts = {seed: verdict(design, seed) for seed in range(count or usual)}
        seeds = {seed: each for seed, each in verdicts.items() if each in ("warned", "silently wrong")}
        print(f"{design.__name__}: {dict(Counter(verdicts.values()))} {seeds or ''}", flush=True)
        wrong += list(seeds.values()).count("silently wrong")
    return wrong


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
