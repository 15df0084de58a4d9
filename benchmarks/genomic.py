"""Thousands of rows by tens of thousands of columns, and Student-t noise on hundreds of columns."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayesreg as br
from bayesreg.sampling.gibbs.chain import Chain
from bayesreg.sampling.gibbs.pilot import candidates
from benchmarks import contestants, workloads
from benchmarks.convergence import CASES
from benchmarks.processes import convergence, in_a_new_process, peak_gigabytes

_QUIET = {"seed": 1, "check": False, "progress": False}
_BGLR_SWEEPS = {"wheat": 2000, "mice": 200}
_SHORT_CHAIN = 60


def run() -> pd.DataFrame:
    columns = {}
    for name, data in workloads.at_hand("wheat", "mice"):
        found = in_a_new_process(_default_fit, name)
        if contestants.has_bglr():
            sweep = contestants.bglr_sweep(data, _BGLR_SWEEPS[name])
            found["one BGLR sweep, ms"] = 1000 * sweep
            found["effective draws in that time"] = sweep * found["effective draws per CPU second"]
        columns[name] = found
    return pd.DataFrame(columns)


def other_families() -> pd.DataFrame:
    families = (br.StudentT(), br.Bernoulli()) if dict(workloads.at_hand("mice")) else ()
    return pd.DataFrame({type(each).__name__: in_a_new_process(_mice, each) for each in families}).T


def ten_times() -> pd.DataFrame:
    shapes = {"1,814 × 10,346": (1814, 10_346), "4,000 × 50,000": (4000, 50_000)}
    table = pd.DataFrame({name: in_a_new_process(_short_chain, *shape) for name, shape in shapes.items()})
    return table.assign(ratio=table.iloc[:, 1] / table.iloc[:, 0]).T


def student_t() -> pd.DataFrame:
    rows = {}
    try:
        formula, table, options = CASES["Ames, one-hot"]()
    except FileNotFoundError as reason:
        print(f"skipping Ames: {reason}", file=sys.stderr)
        return pd.DataFrame()
    options |= {"prior": br.ParkCasella()}
    for family in (br.Gaussian(), br.StudentT()):
        br.fit(formula, table, family=family, draws=10, **options, **_QUIET)  # compiles
        start = time.perf_counter()
        fit = br.fit(formula, table, family=family, **options, **_QUIET)
        rows[type(family).__name__] = {"seconds": time.perf_counter() - start, **convergence(fit)}
    return pd.DataFrame.from_dict(rows, orient="index")


def _default_fit(name: str) -> dict[str, Any]:
    data = workloads.load(name)
    _compile()
    start = time.perf_counter()
    fit = br.fit(data.X, data.y, **data.options, **_QUIET)
    wall, peak = time.perf_counter() - start, peak_gigabytes()
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        fit.summary(), fit.compare(), fit.loo(), fit.report(Path(folder, "report.html"))
    afterwards, start = time.perf_counter() - start, time.process_time()
    br.fit(data.X, data.y, cores=1, **data.options, **_QUIET)  # the same draws, on one core as BGLR is
    cpu = time.process_time() - start
    return {
        "seconds to fit": wall,
        "seconds for summary, compare, loo and report": afterwards,
        "peak GB of the fit": peak,
        **convergence(fit),
        "effective draws per CPU second": fit.diagnostics().min_ess / cpu,
    }


def _mice(family: Any) -> dict[str, Any]:
    data = workloads.load("mice")
    y = data.y if family.has_sigma else data.y > np.median(data.y)
    start = time.perf_counter()
    fit = br.fit(data.X, y, family=family, seed=1, progress=False)
    return {"seconds": time.perf_counter() - start, "peak GB": peak_gigabytes(), **convergence(fit)}


def _short_chain(n: int, p: int) -> dict[str, float]:
    """The sweeps are timed apart from the set-up, which would swamp so few."""
    data = workloads.genotypes(n, p)
    _compile()
    start = time.perf_counter()
    fit = br.fit(data.X, data.y, chains=1, draws=_SHORT_CHAIN, tune=10, thin=1, kernel="transport", **_QUIET)
    seconds, peak = time.perf_counter() - start, peak_gigabytes()
    chain = Chain(candidates(fit._regression, "transport")[0], np.random.default_rng(0))
    start = time.perf_counter()
    chain.warm_up(_SHORT_CHAIN)
    sweep = 1000 * (time.perf_counter() - start) / _SHORT_CHAIN
    return {"seconds to set up and make 70 sweeps": seconds, "ms for a sweep": sweep, "peak GB": peak}


def _compile() -> None:
    for shape in ((20, 600), (100, 20_000)):  # only the larger is read as int8
        br.fit(
            *workloads.genotypes(*shape)[:2], prior=br.ParkCasella(), kernel="transport", draws=10, **_QUIET
        )
