import itertools

import numpy as np
import pytest

import bayesreg as br
from bayesreg import families
from bayesreg.priors.base import Prior
from bayesreg.sampling.settings import kernel_names
from studies.reference import Problem, correlated_columns
from tests.correctness import geweke, test_joint_distribution_of_layouts
from tests.correctness.grid import CASES, FAMILIES, GENERAL, PRIORS, is_fixed, kernels, marked

# Few rows, so that a slip of one degree of freedom is large. The coordinate kernel takes columns in fours.
SHAPES = {"tall": (9, 6), "wide": (6, 10)}


def problem_of(case, shape):
    rng = np.random.default_rng(case.turn)
    n, p = SHAPES[shape]
    binary, plain = case.family == "bernoulli", case.turn % 3 == 0
    factors = rng.uniform(0.5, 2, p)
    factors[1] *= binary  # a logistic model has no symmetry to stand in for a proper prior on flat terms
    return Problem(
        correlated_columns(rng, n, p),
        case.prior,
        case.sigma,
        FAMILIES[case.family],
        intercept=not binary and case.turn % 4 != 3,
        weights=None if binary or plain else rng.uniform(0.3, 3, n),
        penalty_factor=None if plain else factors,
    ).in_groups()


def grid():
    for case in CASES:
        names = kernels(case.family, case.kind, fixed=is_fixed(case.prior))
        for position, kernel in enumerate(names):
            shape = list(SHAPES)[(case.turn + position) % 2]
            full = case.learns_strength and (case.learns_sigma or case.family == "bernoulli")
            quick = full and position == (PRIORS.index(case.kind) + list(FAMILIES).index(case.family)) % len(
                names
            )
            quick |= full and case.family == "gaussian" and kernel in ("spectral", "sparse")
            otherwise = (
                pytest.mark.slow
                if full and (PRIORS.index(case.kind) + position) % 2
                else pytest.mark.exhaustive
            )
            yield marked(case, kernel, shape, quick=quick, otherwise=otherwise)


@pytest.mark.parametrize(("case", "kernel", "shape"), list(grid()))
def test_sweeps_keep_the_joint_distribution(case, kernel, shape):
    problem, rng = problem_of(case, shape), case.generator(kernel)
    geweke.check(problem, geweke.package_step(problem, kernel, rng), rng)


def test_the_quick_cases_leave_out_no_prior_and_no_kernel():
    exported = (getattr(br, name) for name in dir(br) if name[0].isupper())
    priors = {kind for kind in exported if isinstance(kind, type) and issubclass(kind, Prior)} - {Prior}
    quick = [each.values for each in grid() if not each.marks]
    assert {case.kind for case, _, _ in quick} == priors - {br.Informative}  # which samplers see as a Normal
    others = {each.values[1] for each in test_joint_distribution_of_layouts.grid() if not each.marks}
    assert {kernel for _, kernel, _ in quick} | others == set(kernel_names())


@pytest.mark.parametrize("family", families.FAMILIES)
def test_the_general_kernels_refuse_nothing(family):
    for prior, wide, clustered in itertools.product(PRIORS, (False, True), (False, True)):
        assert set(GENERAL) <= set(kernels(family, prior, wide=wide, clustered=clustered))
