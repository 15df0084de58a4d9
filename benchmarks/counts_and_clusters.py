"""Counts and random intercepts, beside nutpie; and what a random intercept adds to a genomic fit."""

import sys
import time

import pandas as pd

import bayesreg as br
from benchmarks import baselines, contestants, workloads
from benchmarks.throughput import measure

_QUIET = {"seed": 1, "check": False, "progress": False}


def run() -> pd.DataFrame:
    contests = {}
    for name, dispersion in (("Poisson", None), ("negative binomial", 2.0)):
        for n, p in ((10_000, 50), (200, 500)):
            data = workloads.counts(n, p, dispersion)
            family = br.NegativeBinomial() if dispersion else br.Poisson()
            contests[f"{name}, {n:,} × {p}"] = data, family, baselines.counts(data, bool(dispersion))
    data = workloads.clustered()
    contests["20,000 × 50 in 500 clusters"] = data, br.Gaussian(), baselines.random_intercepts(data)
    rows = {}
    for label, (data, family, model) in contests.items():
        ours = measure(label, contestants.ours(data, family=family, **data.options))
        theirs = measure(f"{label}, nutpie", contestants.nuts(model))
        rows[label] = {"bayesreg": ours, "nutpie": theirs, "ratio": ours / theirs}
    return pd.DataFrame(rows).T


def cages() -> pd.DataFrame:
    """Default fits of the mice, with `sex` unpenalised."""
    try:
        markers, mice = workloads.load("mice").X, pd.read_csv(workloads.public_file("mice.csv"))
    except FileNotFoundError as reason:
        print(f"skipping the mice: {reason}", file=sys.stderr)
        return pd.DataFrame()
    table = pd.concat([pd.DataFrame(markers).add_prefix("m"), mice[["bmi", "sex", "cage"]]], axis=1)
    small = table.iloc[:200]  # and yet large enough to be read as int8
    rows = {}
    for formula in ("bmi ~ . - cage", "bmi ~ . + (1 | cage)"):
        br.fit(formula, small, kernel="transport", draws=10, **_QUIET)  # compiles
        start = time.perf_counter()
        fit = br.fit(formula, table, penalty_factor={"sex": 0}, **_QUIET)
        seconds, found = time.perf_counter() - start, fit.diagnostics()
        rows["with cages" if "|" in formula else "plain"] = {
            "seconds": seconds,
            "sweeps per draw": fit.sampling.thin,
            "largest R-hat": f"{found.max_r_hat:.4f}",
            "smallest ESS": found.min_ess,
        }
    return pd.DataFrame.from_dict(rows, orient="index")
