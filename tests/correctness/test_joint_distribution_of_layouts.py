"""Geweke's test with counts, clusters, offsets, weights under a link, and a flat intercept under a link."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import bayesreg as br
from bayesreg.sampling.gibbs.effects.draws import ClusterSums
from bayesreg.sampling.gibbs.likelihood import Likelihood
from studies.reference import Problem, correlated_columns
from tests.correctness import geweke
from tests.correctness.grid import COUNTS, FAMILIES, HYPERPRIORS, is_fixed, kernels, marked
from tests.correctness.verdict import SEED, Disagreement

ROWS = np.arange(12)
LAYOUTS = {
    "plain": (),
    "one": (np.array([0, 0, 0, 0, 0, 2, 2, 2, 3, 3, 3, 4]),),  # the second level is empty
    "crossed": (ROWS % 3, ROWS // 7),
    "nested": (ROWS // 6, np.array([0, 0, 0, 2, 2, 3, 4, 4, 4, 4, 5, 5]), ROWS % 2),
    "single": (ROWS // 4, ROWS),  # an effect for each row
    "cells": (np.arange(24) % 2, np.arange(24) // 9),  # Gaussian noise replaces these rows by their cells
}
# Light tails keep a flat intercept proper under a link.
PRIORS = {
    "park-casella": br.ParkCasella(br.R2(2, 4)),
    "fixed-park-casella": br.ParkCasella(2.5),
    "laplace": br.Laplace(br.HalfNormal(0.5)),
    "normal": br.Normal(0.5),
    "conjugate-normal": br.ConjugateNormal(br.Gamma(4, 1)),
    "elastic-net": br.ElasticNet(br.Gamma(5, 2.5), br.Gamma(2, 1.5)),
    "horseshoe": br.Horseshoe(br.HalfNormal(0.3)),
    "regularized": br.Horseshoe(br.HalfNormal(0.5), slab=0.9),
    "group-lasso": br.GroupLasso(br.Gamma(6, 2.5)),
    "spikes": br.SpikeAndSlab(br.ParkCasella(br.Gamma(6, 3)), 0.6),
    "grouped-spikes": br.SpikeAndSlab(br.GroupLasso(br.R2(2, 4)), br.Beta(5, 2)),
    "no-penalty": br.Normal(1.0),
}
SCALES = (br.HalfNormal(1.0), br.Gamma(3, 3.5), 0.7, br.HalfNormal(0.6))
QUICK = [
    ("poisson", "newton", "park-casella", "nested"),
    ("poisson", "newton", "spikes", "plain"),
    ("negative-binomial", "hamiltonian", "horseshoe", "one"),
    ("gaussian", "block", "park-casella", "cells"),
    ("gaussian", "transport", "elastic-net", "crossed"),
    ("student-t", "collapsed", "laplace", "nested"),
    ("bernoulli", "coordinate", "group-lasso", "one"),
    ("gaussian", "hamiltonian", "spikes", "nested"),
]
SLOW = [
    ("student-t", "newton", "fixed-park-casella", "crossed"),
    ("bernoulli", "newton", "grouped-spikes", "crossed"),
    ("poisson", "stretching", "park-casella", "crossed"),
    ("negative-binomial", "stretching", "elastic-net", "plain"),
    ("negative-binomial", "newton", "no-penalty", "crossed"),
    ("gaussian", "block", "no-penalty", "nested"),
    ("gaussian", "collapsed", "spikes", "single"),
    ("gaussian", "coordinate", "fixed-park-casella", "cells"),
    ("student-t", "sparse", "horseshoe", "one"),
]


def problem_of(family, kernel, prior, layout):
    """What the four names leave open is drawn from them, and so differs from case to case."""
    rng = np.random.default_rng(list(f"{family} {kernel} {prior} {layout}".encode()))
    clusters, family = LAYOUTS[layout], (FAMILIES | COUNTS)[family]
    n, has_link = len(clusters[0]) if clusters else len(ROWS), not family.has_sigma
    p = 14 if kernel in ("transport", "sparse") or (layout == "one" and kernel == "collapsed") else 6
    X, factors = correlated_columns(rng, n, p), rng.uniform(0.7, 2, p)
    X[:, -1] = np.arange(n) % 6 == 1  # under a link, often one-sided
    if clusters:
        X[:, 0] = rng.standard_normal(n)[clusters[0]]
    factors[1] *= has_link
    if prior == "no-penalty":
        X, factors = (X[:, :0], None) if has_link else (X[:, :2], np.zeros(2))
    if isinstance(family, br.NegativeBinomial) and rng.random() < 0.2:
        family = br.NegativeBinomial(1.5)
    # A Cauchy tail along a column that separates the classes would leave their intercept improper.
    may_have_intercept = not (isinstance(family, br.Bernoulli) and prior == "horseshoe")
    return Problem(
        X,
        PRIORS[prior],
        None if has_link else (*HYPERPRIORS[:4], 1.3)[rng.integers(5)],
        family,
        intercept=prior == "no-penalty" or bool(may_have_intercept and rng.random() < 0.85),
        weights=rng.uniform(0.3, 3, n) if not has_link and rng.random() < 0.7 else None,
        penalty_factor=factors,
        offset=rng.normal(0.3, 0.7, n) if layout == "plain" or rng.random() < 0.6 else None,
        clusters=clusters,
        cluster_scales=tuple(np.roll(np.array(SCALES, object), -rng.integers(4))[: len(clusters)]),
    ).in_groups()


def every_case():
    """Each family, kernel and prior, with the layouts in turn."""
    layouts = itertools.cycle([name for name in LAYOUTS if name != "plain"] + ["plain", "crossed"])
    for family, prior in itertools.product(FAMILIES | COUNTS, PRIORS):
        for kernel in kernels(
            family, type(PRIORS[prior]), wide=True, clustered=True, fixed=is_fixed(PRIORS[prior])
        ):
            layout = next(layouts)
            if kernel == "transport" and layout == "cells":
                layout = "nested"
            if prior != "no-penalty":
                yield family, kernel, prior, layout
            elif kernel in ("block", "newton", "hamiltonian"):
                yield family, kernel, prior, "one" if layout == "plain" else layout


def grid():
    for case in dict.fromkeys([*QUICK, *SLOW, *every_case()]):
        otherwise = pytest.mark.slow if case in SLOW else pytest.mark.exhaustive
        yield marked(*case, quick=case in QUICK, otherwise=otherwise)


def check(problem, kernel, *, merged=False):
    rng = np.random.default_rng(SEED)
    geweke.check(problem, geweke.package_step(problem, kernel, rng, merged=merged), rng)


@pytest.mark.parametrize(("family", "kernel", "prior", "layout"), list(grid()))
def test_sweeps_keep_the_joint_distribution(family, kernel, prior, layout):
    check(problem_of(family, kernel, prior, layout), kernel)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(("bernoulli", "newton", "park-casella", "crossed"), marks=pytest.mark.slow),
        pytest.param(("negative-binomial", "newton", "spikes", "one"), marks=pytest.mark.slow),
        pytest.param(("bernoulli", "hamiltonian", "grouped-spikes", "plain"), marks=pytest.mark.exhaustive),
        pytest.param(("poisson", "hamiltonian", "regularized", "nested"), marks=pytest.mark.exhaustive),
    ],
    ids="-".join,
)
def test_a_weight_stands_for_repeated_rows(case):
    problem, rows = problem_of(*case), np.repeat(ROWS, 1 + ROWS % 4)
    offset = None if problem.offset is None else problem.offset[rows]
    clusters = tuple(each[rows] for each in problem.clusters)
    check(replace(problem, X=problem.X[rows], offset=offset, clusters=clusters), case[1], merged=True)


PLANTED = {
    "the offset is dropped": (
        Likelihood,
        "of",
        lambda made: made._replace(known=0 * made.known),
        ("poisson", "newton", "laplace", "plain"),
    ),
    "crossed clusters are taken for nested": (
        ClusterSums,
        "of",
        lambda made: made._replace(nests=np.array([[0, 1]]), parents=np.array([[3, 3, 4, -1, -1]])),
        ("poisson", "newton", "laplace", "crossed"),
    ),
}


@pytest.mark.parametrize(
    "bug",
    [
        pytest.param(bug, marks=pytest.mark.slow if k % 2 else pytest.mark.exhaustive)
        for k, bug in enumerate(PLANTED)
    ],
)
def test_a_planted_bug_is_caught(bug, monkeypatch):
    owner, method, spoil, case = PLANTED[bug]
    right = getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda *given: spoil(right(*given)))
    with pytest.raises(Disagreement):
        check(problem_of(*case), case[1])
