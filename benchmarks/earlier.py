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
from numba.core.event import install_timer
from scipy import sparse
X, y, options = np.load("X.npy"), np.load("y.npy"), eval(sys.argv[1])
X = sparse.csr_array(X) if options.pop("is_sparse", False) else X
quiet = {"cores": 1, "check": False, "progress": False}
br.fit(X[:, :100], y, **options | quiet | {"draws": 200})  # imports and compiles
start, compiling = time.process_time(), []
with install_timer("numba:compile", compiling.append):  # all the columns may need another kernel
    fit = br.fit(X, y, seed=int(sys.argv[2]), **options | quiet)
seconds, posterior = time.process_time() - start - sum(compiling), fit.idata["posterior"]
ess = fit.diagnostics().min_ess
medians = [float(posterior[name].median()) for name in ("sigma", "lam")]
print(json.dumps([seconds, ess, ess / seconds, *medians]))
"""
_TALL = 'dict(prior=br.ParkCasella(br.GammaOnSquare(1, 0.1)), standardize="l2", draws=50_000)'


def tall() -> pd.DataFrame:
    data = workloads.load("tall")
    return _side_by_side("0189541", data.X, data.y, (_TALL, _TALL), runs=7)


def reviews() -> pd.DataFrame:
    """The earlier commit needs them dense."""
    for _, data in workloads.at_hand("we8there"):
        return _side_by_side("987812a", data.X.toarray(), data.y, ("{}", "dict(is_sparse=True)"), runs=1)
    return pd.DataFrame()


def _side_by_side(
    commit: str, X: np.ndarray, y: np.ndarray, options: tuple[str, str], runs: int
) -> pd.DataFrame:
    """The medians, with the `options` of then and of now. The two take turns, as a machine's speed drifts."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), X)
        np.save(Path(folder, "y.npy"), y)
        archive = subprocess.check_output(["git", "archive", commit, "bayesreg"], cwd=_ROOT)
        earlier = Path(folder, commit)
        earlier.mkdir()
        subprocess.run(["tar", "-x"], input=archive, cwd=earlier, check=True)

        def measure(root: Path, options: str, seed: int) -> list[float]:
            command = [sys.executable, "-c", _FIT, options, str(seed)]
            environment = os.environ | {"PYTHONPATH": str(root)}
            return json.loads(subprocess.check_output(command, cwd=folder, env=environment))

        found = [
            [measure(earlier, options[0], seed), measure(_ROOT, options[1], seed)] for seed in range(runs)
        ]
    columns = ["CPU seconds", "smallest ESS", "for each second", "sigma", "lam"]
    return pd.DataFrame(np.median(found, axis=0), [commit, "now"], columns)
