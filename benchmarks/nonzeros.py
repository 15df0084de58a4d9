"""Sparse matrices: a bag of words beside glmnet, and 100,000 simulated rows."""

import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import bayesreg as br
from bayesreg.sampling.gibbs.chain import Chain
from bayesreg.sampling.gibbs.pilot import candidates
from benchmarks import workloads
from benchmarks.processes import convergence, in_a_new_process, peak_gigabytes

_QUIET = {"seed": 1, "check": False, "progress": False}
_SHAPE, _FILLED = (100_000, 20_000), 0.001
_SWEEPS = 100


def reviews() -> pd.DataFrame:
    rows = {}
    for name, data in workloads.at_hand("we8there"):
        _compile(br.Gaussian())
        start = time.process_time()
        fit = br.fit(data.X, data.y, cores=1, **_QUIET)
        rows["the default fit"] = {"CPU seconds": time.process_time() - start, **convergence(fit)}
        start = time.process_time()
        fit.cross_validated(folds=np.arange(len(data.y)) % 5)
        rows["`cross_validated`"] = {"CPU seconds": time.process_time() - start}
        if shutil.which("Rscript"):
            command = ["Rscript", Path(__file__).with_name("cv_glmnet.R"), workloads.public_file(name)]
            rows["`cv.glmnet`"] = {"CPU seconds": float(subprocess.check_output(command))}
    return pd.DataFrame.from_dict(rows, orient="index")


def large() -> pd.DataFrame:
    families = (br.Gaussian(), br.Bernoulli())
    return pd.DataFrame({type(each).__name__: in_a_new_process(_large_fit, each) for each in families})


def _large_fit(family: Any) -> dict[str, Any]:
    _compile(family)
    X, y = _simulated(_SHAPE, family)
    start = time.perf_counter()
    fit = br.fit(X, y, family=family, seed=1, progress=False)
    found = {"seconds to fit": time.perf_counter() - start, "peak GB": peak_gigabytes(), **convergence(fit)}
    whole, tenth = _sweep(X, y, family), _sweep(*_simulated((_SHAPE[0] // 10, _SHAPE[1]), family), family)
    emptier = _sweep(*_simulated(_SHAPE, family, _FILLED / 10), family)
    return found | {
        "ms for a sweep": whole,
        "with a tenth of the rows": tenth,
        "with all the rows, a tenth as full": emptier,
    }


def _simulated(shape: tuple[int, int], family: Any, filled: float = _FILLED) -> tuple[Any, np.ndarray]:
    """Counts, with Laplace effects that explain about two thirds of a Gaussian response."""
    rng = np.random.default_rng(0)
    X = sparse.random_array(
        shape, density=filled, rng=rng, data_sampler=lambda size: 1.0 + rng.poisson(0.3, size)
    )
    return X.tocsr(), family.draw(rng, X @ rng.laplace(0, 0.16, shape[1]), 1.0, 1.0)


def _sweep(X: Any, y: np.ndarray, family: Any) -> float:
    X = X[:, X.count_nonzero(axis=0) > 0]
    short = {"draws": 1, "chains": 1, "tune": 0, "thin": 1, "kernel": "coordinate"}
    fit = br.fit(X, y, family=family, prior=br.ParkCasella(), **short, **_QUIET)
    chain = Chain(candidates(fit._regression, "coordinate")[0], np.random.default_rng(0))
    start = time.perf_counter()
    chain.warm_up(_SWEEPS)
    return 1000 * (time.perf_counter() - start) / _SWEEPS


def _compile(family: Any) -> None:
    br.fit(*_simulated((200, 10), family, 0.1), family=family, draws=10, **_QUIET)
