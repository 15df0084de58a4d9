"""What follows sampling: each step's wall-clock time beside ArviZ's on the same draws, or the fit's."""

import copy
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import arviz_stats
import numpy as np
import pandas as pd

import bayesreg as br
from benchmarks import workloads

_PREDICTED_ROWS = 1000


def run() -> pd.DataFrame:
    data = {
        name: (each.X, each.y)
        for name, each in workloads.at_hand("diabetes", "eye", "riboflavin", "we8there")
    }
    data["990 levels"] = _levels(990, rows=5000)
    with warnings.catch_warnings(action="ignore"):
        _ratios(*data["diabetes"])  # imports and compiles
        return pd.DataFrame.from_dict({name: _ratios(*each) for name, each in data.items()}, orient="index")


def _levels(count: int, rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    level, x = rng.integers(count, size=rows), rng.standard_normal(rows)
    y = x + rng.normal(0, 0.5, count)[level] + rng.standard_normal(rows)
    return pd.DataFrame({"x": x, "level": pd.Categorical(level)}), y


def _ratios(X: np.ndarray | pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    """Each step gets its own copy of the fit, so that none gains from what another has kept."""
    start = time.perf_counter()
    fit = br.fit(X, y, seed=1, progress=False)
    sampling = time.perf_counter() - start

    def timed(step: Callable[[br.Fit], object]) -> float:
        return _seconds(step, copy.deepcopy(fit))

    # The check of convergence leaves some of the summary's rows worked out, and all of a short one's.
    unchecked = br.fit(X, y, seed=1, check=False, progress=False)
    names = ["beta", "intercept", "sigma", "lam"]
    rows = np.random.default_rng(0).integers(len(y), size=_PREDICTED_ROWS)
    new = X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
    with tempfile.TemporaryDirectory() as folder:
        report = timed(lambda each: each.report(Path(folder) / "report.html"))
        return {
            "fit, seconds": sampling,
            "ArviZ / `summary`": _seconds(arviz_stats.summary, fit.idata, names)
            / _seconds(unchecked.summary),
            "ArviZ / `loo`": timed(_arviz_loo) / timed(br.Fit.loo),
            f"`predict` {_PREDICTED_ROWS:,} rows / fit": timed(lambda each: each.predict(new)) / sampling,
            "`compare` / fit": timed(br.Fit.compare) / sampling,
            "`report` / fit": report / sampling,
            "`report`, seconds": report,
        }


def _arviz_loo(fit: br.Fit) -> object:
    """From the draws, as ours is, so the log-likelihood counts on both sides."""
    return arviz_stats.loo(fit.add_log_likelihood())


def _seconds(task: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    task(*arguments)
    return time.perf_counter() - start
