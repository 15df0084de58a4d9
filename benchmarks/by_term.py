"""Two priors, signs and random slopes, each beside a PyMC model that is tuned for NUTS."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from benchmarks import baselines, contestants, workloads
from benchmarks.throughput import measure
from benchmarks.workloads import Workload


class Formula(NamedTuple):
    arguments: tuple[str, pd.DataFrame]


def run() -> pd.DataFrame:
    rows = {}
    for label, contest in {
        "two priors, 200 × 1,000": two_priors,
        "signs, 1,000 × 50": signs,
        "slopes, 10,000 × 20 in 500 clusters": slopes,
    }.items():
        sampler, model = contest()
        ours, theirs = measure(label, sampler), measure(f"{label}, nutpie", contestants.nuts(model))
        rows[label] = {"bayesreg": ours, "nutpie": theirs, "ratio": ours / theirs}
    return pd.DataFrame(rows).T


def two_priors() -> tuple[contestants.Sampler, pm.Model]:
    """A lasso on each half of the columns. The first half has the effects."""
    data = workloads.sparse(200, 1000)
    first, lasso = tuple(f"x{j}" for j in range(500)), data.options["prior"]
    with pm.Model() as model:
        sigma = baselines.jeffreys_sigma()
        lam = pm.Deterministic("lam", pt.sqrt(pm.Gamma("lam_squared", data.shape, data.delta, shape=2)))
        b = pm.Deterministic("beta", pt.repeat(sigma / lam, 500) * pm.Laplace("standard", 0, 1, shape=1000))
        baselines.gaussian(data, b, sigma)
    return contestants.ours(data, **data.options | {"prior": {first: lasso, ".": lasso}}), model


def signs() -> tuple[contestants.Sampler, pm.Model]:
    data = workloads.sparse(1000, 50)
    with pm.Model() as model:
        sigma = baselines.jeffreys_sigma()
        lam = pm.Deterministic("lam", pt.sqrt(pm.Gamma("lam_squared", data.shape, data.delta)))
        baselines.gaussian(data, pm.Exponential("beta", lam / sigma, shape=50), sigma)
    return contestants.ours(data, signs=1, **data.options), model


def slopes() -> tuple[contestants.Sampler, pm.Model]:
    """For NUTS the rows enter by their cross-products, and each cluster's whole line is the variable."""
    rng, n, count = np.random.default_rng(0), 10_000, 500
    X, cluster = rng.standard_normal((n, 20)), rng.integers(count, size=n)
    X[:, 0] += 1
    intercepts, gradients = rng.normal(0, 0.5, (2, count))[:, cluster]
    data = Workload(X, X[:, :5].sum(axis=1) + intercepts + gradients * X[:, 0] + rng.standard_normal(n), 0.1)
    table = pd.DataFrame(X).add_prefix("x").assign(y=data.y, cluster=cluster)

    own, rest = np.column_stack([np.ones(n), X[:, 0]]), np.column_stack([data.Z[:, 1:], data.y])
    indicators = np.eye(count)[cluster]
    within, across = (
        np.einsum("ig,ia,ib->gab", indicators, own, each, optimize=True) for each in (own, rest)
    )
    length, units = np.linalg.norm(X[:, 0] - X[:, 0].mean()), [1, np.mean(X[:, 0] ** 2) ** -0.5]
    with pm.Model() as model:
        sigma = baselines.jeffreys_sigma()
        b = baselines.laplace(data, sigma)
        sd = pm.Deterministic("cluster_sd", sigma * pm.HalfCauchy("ratio", np.array(units)))
        mean = pt.stack([pm.Flat("intercept"), b[0] / length])
        lines = pm.Normal("lines", mean, sd, shape=(count, 2))
        pm.Deterministic("cluster_effect", lines - mean)
        others = pt.concatenate([-b[1:], [1.0]])
        rss = others @ (rest.T @ rest @ others) - 2 * lines.ravel() @ (across.reshape(2 * count, -1) @ others)
        rss += pt.sum(within * lines[:, :, None] * lines[:, None, :])
        pm.Potential("likelihood", -n * pt.log(sigma) - rss / (2 * sigma**2))
    return contestants.ours(Formula(("y ~ . + (x0 || cluster)", table)), **data.options), model
