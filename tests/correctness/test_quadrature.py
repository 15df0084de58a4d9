"""`br.fit` from end to end, pilot and warm-up included, against numerical integration."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import bayesreg as br
from studies.reference import Problem
from tests.correctness import quadrature
from tests.correctness.grid import CASES, FAMILIES, is_fixed, kernels, marked
from tests.correctness.verdict import SEED

X = np.array(
    [[-1.2, -0.4, 0.1, 0.3, 0.9, 1.6, 2.4, 0.7], [3.0, -2.0, 4.0, 1.0, 8.0, 5.0, 9.0, 0.0]],
).T
Y = np.array([-0.9, 0.8, -0.6, 1.9, 0.2, 2.6, 1.3, -0.3])
WEIGHTS = np.array([1.0, 0.5, 2.0, 1.5, 0.7, 1.0, 0.4, 1.8])
DESIGNS = {
    "one": {"X": X[:, :1]},
    "two": {"X": X, "weights": WEIGHTS, "penalty_factor": np.array([0.7, 1.6])},
    "twins": {"X": X[:, [0, 0]]},  # the rank is below p, as it is for wide data
    "unpenalized": {"X": X, "intercept": False, "penalty_factor": np.array([1.3, 0.0])},
}


def problem_of(case, design):
    problem = Problem(prior=case.prior, sigma=case.sigma, family=FAMILIES[case.family], **DESIGNS[design])
    if design == "two":
        problem = problem.in_groups([0, 0])
    if case.family == "bernoulli":
        return replace(problem, weights=None), (Y > 0).astype(float)
    if design == "one" and case.learns_sigma:
        problem = replace(problem, sigma=br.Jeffreys())
    return problem, Y


_likelihoods = {}


@functools.cache
def expected(case, design, fineness=1.0):
    problem, y = problem_of(case, design)
    if design == "twins" and case.kind is br.AdaptiveLasso:
        fineness *= 2  # heavy tails let the two cancel far out, on a ridge that is narrow beside the grid
    key = (case.family, case.learns_sigma, design, fineness, len(problem.groups))
    if key not in _likelihoods:
        _likelihoods[key] = quadrature.Likelihood(problem, y, fineness=fineness)
    return quadrature.expectations(problem, _likelihoods[key])


def grid():
    """A prior meets a kernel only through `penalties`. So a quick case has two kernels and one design."""
    for index, case in enumerate(CASES):
        names = kernels(case.family, case.kind, fixed=is_fixed(case.prior))
        for position, design in enumerate(DESIGNS):
            for kernel in names:
                quick = position == case.turn % len(DESIGNS)
                if case.kind is br.GroupLasso:  # the other designs have only groups of one
                    quick = design == "two" and case.learns_strength and case.sigma != 1.3
                elif isinstance(getattr(case.prior, "slab", None), br.GroupLasso):
                    quick = design == "two"
                quick &= kernel in (names[index % len(names)], names[(index + 3) % len(names)])
                yield marked(case, design, kernel, quick=quick, otherwise=pytest.mark.exhaustive)


@pytest.mark.parametrize(("case", "design", "kernel"), list(grid()))
def test_expectations_agree(case, design, kernel):
    problem, y = problem_of(case, design)
    fit = br.fit(
        problem.X,
        y,
        **problem.options,
        kernel=kernel,
        chains=2,
        draws=16_000,
        cores=1,
        seed=SEED,
        check=False,
    )
    quadrature.check(problem, fit.idata.posterior, expected(case, design))


def referee_grid():
    """These test the numerical integration alone. The quick ones have the prior with a pole at zero."""
    for case in CASES:
        for design in ("one", "twins") if case.turn % 3 == 0 else ("one",):
            quick = design == "one" and case.kind is br.Horseshoe and case.learns_strength
            yield marked(case, design, quick=quick, otherwise=pytest.mark.exhaustive)


@pytest.mark.parametrize(("case", "design"), list(referee_grid()))
def test_a_finer_grid_gives_the_same(case, design):
    assert expected(case, design) == pytest.approx(expected(case, design, 1.4), abs=quadrature.ERROR)
