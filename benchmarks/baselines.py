"""PyMC models tuned for NUTS as an expert would tune them.

The intercept is integrated out where it can be. Tall data enter through Z'Z and Z'y, and wide data get
non-centred coefficients.
"""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from benchmarks.workloads import Workload


def lasso(data: Workload) -> pm.Model:
    with pm.Model() as model:
        sigma = jeffreys_sigma()
        gaussian(data, laplace(data, sigma), sigma)
    return model


def logistic(data: Workload) -> pm.Model:
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Flat("intercept") + data.Z @ laplace(data, 1.0), observed=data.y)
    return model


def counts(data: Workload, is_overdispersed: bool) -> pm.Model:
    """Constants are dropped, and the Gamma function is taken once for each distinct count."""
    y, (distinct, repeats) = data.y, np.unique(data.y, return_counts=True)
    with pm.Model() as model:
        linear = np.log(y.mean()) + pm.Flat("intercept") + data.Z @ laplace(data, 1.0)
        if not is_overdispersed:
            pm.Potential("likelihood", pt.sum(y * linear - pt.exp(linear)))
            return model
        size = pm.HalfCauchy("dispersion", 5.0)
        choices = pt.sum(repeats * (pt.gammaln(distinct + size) - pt.gammaln(size) + size * pt.log(size)))
        pm.Potential("likelihood", choices + pt.sum(y * linear - (y + size) * pt.log(size + pt.exp(linear))))
    return model


def random_intercepts(data: Workload) -> pm.Model:
    """The rows enter through their clusters' means and the cross-products within clusters.

    Each cluster's whole mean is the variable, which frees the columns that are constant within clusters.
    """
    table, sizes = pd.DataFrame(np.column_stack([data.Z, data.y])), np.bincount(data.cluster)
    means = table.groupby(data.cluster).mean().to_numpy()
    within = table.to_numpy() - means[data.cluster]
    gram = within.T @ within
    with pm.Model() as model:
        sigma = jeffreys_sigma()
        b, sd = laplace(data, sigma), pm.Deterministic("cluster_sd", sigma * pm.HalfCauchy("ratio", 1.0))
        expected = pm.Flat("intercept") + np.ascontiguousarray(means[:, :-1]) @ b
        level = pm.Normal("level", expected, sd)
        pm.Deterministic("cluster_effect", level - expected)
        rss = gram[-1, -1] - 2 * gram[-1, :-1] @ b + b @ (gram[:-1, :-1] @ b)
        rss += pt.sum(sizes * (means[:, -1] - level) ** 2)
        pm.Potential("likelihood", -len(data.y) * pm.math.log(sigma) - rss / (2 * sigma**2))
    return model


def horseshoe(data: Workload) -> pm.Model:
    count = data.X.shape[1]
    with pm.Model() as model:
        sigma = jeffreys_sigma()
        spread = sigma * pm.HalfCauchy("scale", count**-0.5) * pm.HalfCauchy("local", 1.0, shape=count)
        centered = _clearly_not_zero(data)
        free = pm.Normal("free", 0.0, pm.math.where(centered, spread, 1.0))
        gaussian(data, pm.Deterministic("beta", pm.math.where(centered, 1.0, spread) * free), sigma)
    return model


def _clearly_not_zero(data):
    """A coefficient that least squares pins down far from zero samples best centred, and the rest not."""
    (n, count), Z = data.X.shape, data.Z
    if n <= count + 1:
        return np.zeros(count, dtype=bool)
    b, rss = np.linalg.lstsq(Z, data.y - data.y.mean())[:2]
    return np.abs(b) > 4 * np.sqrt(rss / (n - count - 1) * np.diag(np.linalg.inv(Z.T @ Z)))


def jeffreys_sigma():
    return pm.Deterministic("sigma", pm.math.exp(pm.Flat("log_sigma")))


def laplace(data, sigma):
    n, count = data.X.shape
    lam = pm.Deterministic("lam", pm.math.sqrt(pm.Gamma("lam_squared", data.shape, data.delta)))
    if n > count:
        return pm.Laplace("beta", 0.0, sigma / lam, shape=count)
    return pm.Deterministic("beta", sigma / lam * pm.Laplace("standard", 0.0, 1.0, shape=count))


def gaussian(data, b, sigma):
    Z, y = data.Z, data.y - data.y.mean()
    if len(y) > Z.shape[1]:
        rss = np.float64(y @ y) - 2 * pm.math.dot(Z.T @ y, b) + pm.math.dot(b, pm.math.dot(Z.T @ Z, b))
    else:
        rss = pm.math.sum((y - pm.math.dot(Z, b)) ** 2)
    pm.Potential("likelihood", -(len(y) - 1) * pm.math.log(sigma) - rss / (2 * sigma**2))
