"""Gibbs against NUTS. They share the description of the regression, and none of the sampling."""

import numpy as np
import pytest

import bayesreg as br
from studies.reference import Problem, correlated_columns, draw_response
from tests.correctness.grid import COUNTS, FAMILIES, GENERAL, accelerators, kernels, marked
from tests.correctness.verdict import SEED, require_same_distribution

PRIORS = {
    "park-casella": br.ParkCasella(),
    "laplace": br.Laplace(),
    "normal": br.Normal(),
    "conjugate-normal": br.ConjugateNormal(),
    "elastic-net": br.ElasticNet(ridge=br.Gamma(2, 1.5)),
    "horseshoe": br.Horseshoe(),
    "regularized": br.Horseshoe(expected=2, slab=0.3),
    "group-lasso": br.GroupLasso(groups=[0, 1, 0, 0, 2, 1]),
}
CASES = [
    *(marked("gaussian", prior, "tall", quick=True) for prior in ("park-casella", "normal")),
    *(
        marked("gaussian", prior, "tall", quick=False)
        for prior in ("elastic-net", "horseshoe", "group-lasso")
    ),
    *(
        marked("gaussian", prior, "tall", quick=False, otherwise=pytest.mark.exhaustive)
        for prior in ("laplace", "conjugate-normal", "regularized")
    ),
    marked("bernoulli", "regularized", "tall", quick=False),
    marked("student-t", "park-casella", "tall", quick=False),
    marked("bernoulli", "laplace", "tall", quick=True),
    *(
        marked("gaussian", prior, "wide", quick=False, otherwise=pytest.mark.exhaustive)
        for prior in ("park-casella", "normal", "elastic-net")
    ),
    *(
        marked("student-t", prior, "tall", quick=False, otherwise=pytest.mark.exhaustive)
        for prior in ("normal", "horseshoe", "group-lasso")
    ),
    *(
        marked("bernoulli", prior, "tall", quick=False, otherwise=pytest.mark.exhaustive)
        for prior in ("elastic-net", "horseshoe", "group-lasso")
    ),
    *(marked(family, "park-casella", "wide", quick=False) for family in ("student-t", "bernoulli")),
]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "prior", "shape"), CASES)
def test_every_kernel_agrees_with_nuts(family, prior, shape):
    rng = np.random.default_rng(0)
    n, p = (60, 6) if shape == "tall" else (24, 30)
    X, factors = correlated_columns(rng, n, p), rng.uniform(0.5, 2, p)
    y = 3 + X[:, :4] @ [0.6, -0.5, 0.4, -0.6] + 2 * rng.standard_t(6, n)
    factors[4] = 0
    if prior == "group-lasso":  # whose first group has rank 2
        X[:, 3], factors = X[:, 0] - X[:, 2], factors[[0, 1, 0, 0, 4, 1]]
    options = {"prior": PRIORS[prior], "family": FAMILIES[family], "penalty_factor": factors}
    if family == "bernoulli":
        y = y > np.median(y)
    else:
        options["weights"] = rng.uniform(0.3, 3, n)
    if shape == "wide" and prior != "normal":  # keeps NUTS out of the funnels at either end of R²
        options["prior"] = options["prior"].with_strength(br.R2(6, 6))
    elif shape == "wide":
        options |= {"prior": br.Normal(br.Gamma(6, 20)), "sigma": br.Gamma(6, 3)}
    options |= {"chains": 2, "draws": 4000, "seed": SEED, "check": False, "progress": False}

    nuts = br.fit(X, y, engine="nuts", **options)
    expected = nuts.idata.posterior.to_dataset()
    assert {variable.name for variable in nuts.model.free_RVs} <= set(expected)
    for kernel in [*accelerators(family, type(PRIORS[prior])), "newton"]:
        found = br.fit(X, y, kernel=kernel, **options).idata.posterior.to_dataset()
        assert [(name, found[name].dims) for name in found] == [
            (name, expected[name].dims) for name in expected
        ]
        assert found.coords.equals(expected.coords)
        require_same_distribution(*({name: run[name].values for name in run} for run in (found, expected)))


@pytest.mark.parametrize(
    ("family", "prior"),
    [
        marked("poisson", "park-casella", quick=False),
        marked("student-t", "laplace", quick=False),
        *(
            marked(*case, quick=False, otherwise=pytest.mark.exhaustive)
            for case in [
                ("negative-binomial", "regularized"),
                ("bernoulli", "normal"),
                ("gaussian", "horseshoe"),
            ]
        ),
    ],
)
def test_with_clusters_weights_and_an_offset(family, prior):
    rng, rows = np.random.default_rng(0), np.arange(80)
    problem = Problem(
        correlated_columns(rng, len(rows), 4),
        PRIORS[prior],
        None,
        (FAMILIES | COUNTS)[family],
        weights=rng.uniform(0.3, 3, len(rows)),
        penalty_factor=np.array([0.7, 0, 1.6, 1]),
        offset=rng.normal(0, 0.5, len(rows)),
        clusters=(rows // 8, rows % 7),
        cluster_scales=(br.Gamma(4, 5), 0.5),
    )
    linear = 1 + problem.offset + problem.Z @ [0.5, -0.4, 0] + problem.indicators @ rng.normal(0, 0.6, 17)
    y = draw_response(problem.family, rng, linear, 1.0, 2.0 if family == "negative-binomial" else None)
    options = problem.options | {"chains": 2, "draws": 3000, "seed": SEED, "check": False, "progress": False}

    nuts = br.fit(*problem.data(y), engine="nuts", **options)
    expected = nuts.idata.posterior.to_dataset()
    assert {variable.name for variable in nuts.model.free_RVs} <= set(expected)
    for kernel in GENERAL if problem.has_link else kernels(family, type(problem.prior), clustered=True):
        found = br.fit(*problem.data(y), kernel=kernel, **options).idata.posterior.to_dataset()
        assert [(name, found[name].dims) for name in found] == [
            (name, expected[name].dims) for name in expected
        ]
        assert found.coords.equals(expected.coords)
        runs = (run.isel(clustering=0) for run in (found, expected))  # the other's scale is fixed
        require_same_distribution(*({name: run[name].values for name in run} for run in runs))
