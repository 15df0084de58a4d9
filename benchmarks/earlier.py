"""Two workloads beside earlier commits, which are unpacked from git."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import workloads

_ROOT = Path(__file__).parents[1]

# It runs under each version, so it uses only what they all have.
_FIT = """
import json, sys, time
import numpy as np, bayesreg as br
from scipy import sparse
X, y, options = np.load("X.npy"), np.load("y.npy"), eval(sys.argv[1])
X = sparse.csr_array(X) if options.pop("is_sparse", False) else X
quiet = {"cores": 1, "check": False, "progress": False}
br.fit(X, y, **options | quiet | {"draws": 2, "chains": 1, "tune": 1, "thin": 1, "kernel": "coordinate"})
runs = []
for seed in range(int(sys.argv[2])):
    start = time.process_time()
    fit = br.fit(X, y, seed=seed, **options | quiet)
    seconds, posterior = time.process_time() - start, fit.idata["posterior"]
    ess = fit.diagnostics().min_ess
    medians = [float(posterior[name].median()) for name in ("sigma", "lam")]
    runs.append([seconds, ess, ess / seconds, *medians])
print(json.dumps(np.median(runs, axis=0).tolist()))
"""
_TALL = 'dict(prior=br.ParkCasella(br.GammaOnSquare(1, 0.1)), standardize="l2", draws=50_000)'


def run() -> pd.DataFrame:
    tall, rows = workloads.load("tall"), {}
    for commit in ("0189541", None):
        rows[f"tall, {commit or 'now'}"] = _measure(commit, tall.X, tall.y, _TALL, runs=5)
    for name, data in workloads.at_hand("we8there"):
        rows[f"{name}, dense, 987812a"] = _measure("987812a", data.X.toarray(), data.y, "{}", runs=1)
        rows[f"{name}, now"] = _measure(None, data.X.toarray(), data.y, "dict(is_sparse=True)", runs=3)
    columns = ["CPU seconds", "smallest ESS", "for each second", "sigma", "lam"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def _measure(commit: str | None, X: np.ndarray, y: np.ndarray, options: str, runs: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), X)
        np.save(Path(folder, "y.npy"), y)
        if commit:
            archive = subprocess.check_output(["git", "archive", commit, "bayesreg"], cwd=_ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        environment = os.environ | {"PYTHONPATH": folder if commit else str(_ROOT)}
        command = [sys.executable, "-c", _FIT, options, str(runs)]
        return json.loads(subprocess.check_output(command, cwd=folder, env=environment))
