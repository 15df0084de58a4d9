"""Fits whose draws are made up, for tests of how draws are read."""

from dataclasses import replace

import numpy as np
import pandas as pd

import bayesreg as br
from bayesreg.model_options import ModelOptions
from bayesreg.sampling.datatree import build_tree, derived_variables


def clustered_table(n=90):
    """Six sites crossed with three raters, an exposure `t`, weights `w`, and a response of each kind."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    table = table.assign(site=np.resize(list("uvwxyz"), n), rater=rng.choice(list("pqr"), n))
    table = table.assign(t=rng.uniform(0.5, 3, n), w=rng.integers(1, 4, n))
    linear = 1 + 0.5 * table["a"] + np.log(table["t"])
    return table.assign(
        y=rng.normal(linear), count=rng.poisson(np.exp(linear)), event=rng.logistic(linear) > 1.5
    )


def made_up(formula, table, sampling, *, draws=200, spread=0.1, sds=(0.8, 0.4), **options):
    """`spread` is the sd of every coefficient's draws, and of the logarithm of every scale's."""
    regression = ModelOptions(**options).regression(formula, table)
    rng, shape, design = np.random.default_rng(1), (2, draws), regression.design
    free = {name: 1.5 * rng.lognormal(0, spread, shape) for name in regression.learned}
    free["beta_scaled"] = rng.normal(
        np.resize([0.5, 0.02], len(design.penalized)), spread, (*shape, len(design.penalized))
    )
    free["intercept_centered"] = rng.normal(1, spread, shape)
    if regression.has_clusters:
        levels = regression.clusters.count
        for block in regression.learned_effect_blocks:
            free[block.variable] = (
                sds[block.position] * rng.lognormal(0, 2 * spread, shape) / free.get("sigma", 1.0)
            )
        free["cluster_effect"] = rng.normal(rng.normal(0, 0.5, levels), spread, (*shape, levels))
    idata = build_tree(regression, free | derived_variables(regression, free))
    return br.Fit(regression, idata, replace(sampling, chains=2, draws=draws))


def draws_of(fit, name, **labels):
    values = fit.idata["posterior"][name].sel(labels).to_numpy()
    return values.reshape(-1, *values.shape[2:])


def linear_of(fit, rows, clusterings=(), offset=True):
    """By row and draw, from the labels. Only these clusterings' effects are added."""
    linear = draws_of(fit, "intercept") + rows[["a", "b"]].to_numpy() @ draws_of(fit, "beta").T
    for name in clusterings:
        linear += draws_of(fit, "cluster_effect", cluster=[f"{name}[{level}]" for level in rows[name]]).T
    return linear + offset * np.log(rows[["t"]].to_numpy())
