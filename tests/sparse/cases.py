"""Small sparse tables, with every kind of model. Their dense twins are held to references elsewhere."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import bayesreg as br

ROWS, WORDS = 150, 14


@functools.cache
def dense_table():
    """Counts of words, the last a copy of the first; a dense column far from 0; and a category."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(1.0, (ROWS, WORDS)) * (rng.random((ROWS, WORDS)) < 0.2)
    counts[:, -1] = counts[:, 0]
    table = pd.DataFrame(counts, dtype=float).add_prefix("w")
    year, level, site = rng.normal(2000, 3, ROWS), rng.integers(6, size=ROWS), rng.integers(12, size=ROWS)
    linear = (
        counts[:, :3] @ [0.9, -0.7, 0.5]
        + 0.1 * (year - 2000)
        + 0.5 * (level == 1)
        + rng.normal(0, 0.4, 12)[site]
    )
    return table.assign(
        year=year,
        kind=np.array(list("abcdef"))[level],
        site=site,
        weight=rng.uniform(0.5, 2, ROWS),
        dose=rng.normal(size=ROWS) + counts[:, 1],
        y=linear + rng.standard_t(5, ROWS),
        event=(linear + rng.logistic(size=ROWS) > 0).astype(int),
        count=rng.poisson(np.exp(linear.clip(-3, 3) / 2)),
        grade=np.digitize(linear + rng.logistic(size=ROWS), [-1, 0.5, 2]),
        time=rng.exponential(np.exp(-linear)),
        died=rng.random(ROWS) < 0.8,
    )


def sparse_table():
    return dense_table().astype({f"w{j}": pd.SparseDtype(float, 0.0) for j in range(WORDS)})


def matrix_and_y():
    table = dense_table()
    return sparse.csr_array(table.iloc[:, :WORDS].to_numpy()), table["y"].to_numpy()


class Case(NamedTuple):
    left: str = "y"
    more: str = ""
    options: Any = None

    @property
    def formula(self):
        return f"{self.left} ~ {' + '.join(f'w{j}' for j in range(WORDS))} + year + kind{self.more}"

    def fit(self, table, **settings):
        options = {"prior": br.ParkCasella(), "seed": 0, "check": False, "progress": False}
        return br.fit(self.formula, table, **options | (self.options or {}) | settings)


def case(left="y", more="", **options):
    return Case(left, more, options)


SIGNS = {"w1": -1, "w2": 1, "w5": 1}
CASES = {
    "lasso": case(),
    "weights and flat columns": case(weights="weight", penalty_factor={"year": 0, "w3": 0, "w4": 2}),
    "no intercept": case(more=" - year", intercept=False),
    "ridge": case(prior=br.Normal()),
    "fixed strength": case(prior=br.ParkCasella(3.0)),
    "elastic net": case(prior=br.ElasticNet()),
    "adaptive lasso": case(prior=br.AdaptiveLasso()),
    "horseshoe": case(prior=br.Horseshoe()),
    "horseshoe with a slab": case(prior=br.Horseshoe(slab=2)),
    "group lasso": case(prior=br.GroupLasso()),
    "spike and slab": case(prior=br.SpikeAndSlab(), weights="weight"),
    "spike and slab with signs": case(prior=br.SpikeAndSlab(), signs=SIGNS),
    "signs": case(signs=SIGNS),
    "several priors": case(
        prior={"kind": br.Normal(), "year": br.Informative(0.2, 0.1), ".": br.ParkCasella()}
    ),
    "treatment": case(more=" + dose", treatment="dose"),
    "clusters": case(more=" + (1 | site)"),
    "slopes": case(more=" + (year || site)"),
    "student-t": case(family=br.StudentT()),
    "logistic": case("event", " + offset(weight)", family=br.Bernoulli(), penalty_factor={"year": 0}),
    "logistic with clusters": case("event", " + (1 | site)", family=br.Bernoulli()),
    "logistic with weights": case("event", family=br.Bernoulli(), weights="weight"),
    "poisson": case("count", family=br.Poisson()),
    "poisson with clusters": case("count", " + (1 | site)", family=br.Poisson(), prior=br.AdaptiveLasso()),
    "poisson with a point mass": case("count", family=br.Poisson(), prior=br.SpikeAndSlab()),
    "negative binomial": case("count", family=br.NegativeBinomial(), signs=SIGNS),
    "ordinal": case("grade", family=br.Ordinal()),
    "cox": case("Surv(time, died)"),
}
