"""Whether fits with default settings converge, on the speed workloads and on data that are hard to sample."""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd

import bayesreg as br
from benchmarks import workloads


def run() -> pd.DataFrame:
    rows = {}
    for name, load in CASES.items():
        try:
            X, y, options = load()
        except FileNotFoundError as reason:
            print(f"skipping {name}: {reason}", file=sys.stderr)
            continue
        options = {"prior": br.ParkCasella()} | options
        br.fit(X, y, **options, draws=10, seed=1, check=False, progress=False)  # compiles
        start = time.perf_counter()
        fit = br.fit(X, y, **options, seed=1, check=False, progress=False)
        seconds, found = time.perf_counter() - start, fit.diagnostics()
        rows[name] = {
            "columns": fit.idata["posterior"].sizes["coef"],
            "kernel": fit.sampling.kernel,
            "sweeps per draw": fit.sampling.thin,
            "seconds": seconds,
            "largest R-hat": f"{found.max_r_hat:.4f}",
            "smallest ESS": found.min_ess,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _workload(name, *, own_prior):
    data = workloads.load(name)
    return data.X, data.y, data.options if own_prior else {}


def _spectra():
    table = br.read_table(workloads.public_file("octane.xlsx")).select_dtypes("number")
    return table.iloc[:, 1:], table.iloc[:, 0], {}


def _ames():
    """With no gaps, so that only the sampler is timed."""
    table = br.read_table(workloads.public_file("ames_train.csv"))
    return workloads.AMES, workloads.filled(table), {}


def _duplicates():
    X, y = workloads.load("diabetes")[:2]
    return np.hstack([X, X[:, 2:5]]), y, {}


def _noise():
    rng = np.random.default_rng(0)
    return rng.standard_normal((200, 50)), rng.standard_normal(200), {}


CASES = {
    **{name: partial(_workload, name, own_prior=True) for name in workloads.LASSO},
    **{f"{name}, ParkCasella": partial(_workload, name, own_prior=False) for name in workloads.LASSO},
    "octane spectra": _spectra,
    "Ames, one-hot": _ames,
    "duplicate columns": _duplicates,
    "pure-noise y": _noise,
    "n ≈ p (200 rows)": lambda: (*workloads.dense(200, 198)[:2], {}),
}
