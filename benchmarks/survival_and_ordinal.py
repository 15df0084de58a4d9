"""Survival times and ordered classes, beside nutpie; and what ten times the rows costs."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import bayesreg as br
from benchmarks import baselines, contestants, scaling
from benchmarks.throughput import measure
from benchmarks.workloads import Workload

SHAPES = ((5000, 50), (200, 1000))


def survival(n: int, p: int) -> Workload:
    """Five coefficients of 0.5 among zeros. A third of the times are censored, and none are tied."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    event, censoring = rng.exponential(np.exp(-0.5 * X[:, :5].sum(axis=1))), rng.exponential(2.4, n)
    return Workload(X, np.column_stack([np.minimum(event, censoring), event < censoring]), 0.1, 3.0)


def ordered(n: int, p: int) -> Workload:
    """Five coefficients of 1 among zeros, and four levels."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return Workload(X, np.digitize(X[:, :5].sum(axis=1) + rng.logistic(size=n), [-2, 0, 2]), 0.1, 3.0)


def cox_model(data: Workload) -> pm.Model:
    """The rows are sorted once, so that the risk sets are one cumulative sum."""
    order = np.argsort(-data.y[:, 0])
    Z, events = data.Z[order], np.flatnonzero(data.y[order, 1])
    with pm.Model() as model:
        b = baselines.laplace(data, 1.0)
        pm.Potential("likelihood", Z[events].sum(axis=0) @ b - pt.log(pt.cumsum(pt.exp(Z @ b))[events]).sum())
    return model


def ordinal_model(data: Workload) -> pm.Model:
    """The rows are sorted by level, and each takes one exponential and one logarithm."""
    order, counts = np.argsort(data.y), np.bincount(data.y)
    start = np.log(np.cumsum(counts)[:-1] / np.cumsum(counts[::-1])[-2::-1])
    with pm.Model() as model:
        cut = pm.Flat("cut", shape=len(start), transform=pm.distributions.transforms.ordered, initval=start)
        linear = data.Z[order] @ baselines.laplace(data, 1.0)
        lowest, *middle, highest = pt.split(pt.exp(linear), counts, n_splits=len(counts))
        odds = pt.exp(cut)
        total = counts[0] * cut[0] - pt.log(odds[0] + lowest).sum() - pt.log(odds[-1] + highest).sum()
        for k, each in enumerate(middle):
            total += counts[k + 1] * pt.log(odds[k + 1] - odds[k])
            total -= pt.log((odds[k] + each) * (odds[k + 1] + each)).sum()
        pm.Potential("likelihood", total + linear[counts[0] :].sum())
    return model


CONTESTS = {"Cox": (survival, br.Cox(), cox_model), "ordinal": (ordered, br.Ordinal(), ordinal_model)}


def run() -> pd.DataFrame:
    rows = {}
    for name, (workload, family, model) in CONTESTS.items():
        for n, p in SHAPES:
            data, label = workload(n, p), f"{name}, {n:,} × {p:,}"
            ours = measure(label, contestants.ours(data, family=family, **data.options))
            theirs = measure(f"{label}, nutpie", contestants.nuts(model(data)), chains=4 if n > p else 2)
            rows[label] = {"bayesreg": ours, "nutpie": theirs, "ratio": ours / theirs}
    return pd.DataFrame(rows).T


def ten_times() -> pd.DataFrame:
    rows = {
        f"{name}, 5,000 to 50,000 rows of 50 columns": scaling.step(
            workload(5000, 50), workload(50_000, 50), family=family
        )
        for name, (workload, family, _) in CONTESTS.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")
