"""What imputing costs, beside a fit of a table that has no gaps."""

import sys
import time
import warnings

import numpy as np
import pandas as pd

import bayesreg as br
from benchmarks import workloads

_QUIET = {"seed": 1, "check": False, "progress": False, "cores": 1}
_MISSING = 0.02


def run() -> pd.DataFrame:
    rows = {}
    try:
        ames = br.read_table(workloads.public_file("ames_train.csv"))
    except FileNotFoundError as reason:
        print(f"skipping Ames: {reason}", file=sys.stderr)
    else:
        filled = workloads.filled(ames)
        _timed(workloads.AMES, filled, draws=10)  # compiles
        complete, error = (
            _timed(workloads.AMES, filled, prior=br.ParkCasella())[0],
            _error(filled, br.ParkCasella()),
        )
        for name, prior in (("Ames, ParkCasella", br.ParkCasella()), ("Ames, default prior", None)):
            rows[name] = _row(complete, *_timed(workloads.AMES, ames, prior=prior, missing="impute"))
            rows[name] |= {"RMSE, no gaps": f"{error:.4f}", "RMSE, imputed": f"{_error(ames, prior):.4f}"}
    for name, data in workloads.at_hand("wheat", "mice"):
        gappy = np.where(np.random.default_rng(0).random(data.X.shape) < _MISSING, np.nan, data.X)
        _timed(data.X[:200], data.y[:200], draws=10, kernel="transport")  # compiles, for int8 too
        rows[name] = _row(_timed(data.X, data.y)[0], *_timed(gappy, data.y, missing="impute"))
    return pd.DataFrame.from_dict(rows, orient="index")


def _timed(X, y, **options) -> tuple[float, br.Fit]:
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        fit = br.fit(X, y, **_QUIET | options)
    return time.process_time() - start, fit


def _row(complete: float, seconds: float, fit: br.Fit) -> dict:
    found = {
        "no gaps": complete,
        "imputed": seconds,
        "ratio": seconds / complete,
        "tables": fit.usage.imputations,
    }
    return found | {"smallest ESS": fit.diagnostics(screen=True).min_ess}


def _error(table: pd.DataFrame, prior) -> float:
    folds, errors = np.random.default_rng(0).permutation(len(table)) % 5, []
    for fold in range(5):
        options = {"prior": prior, "missing": "impute", "chains": 1, "draws": 200}
        fit, new = _timed(workloads.AMES, table[folds != fold], **options)[1], table[folds == fold]
        errors.append(np.log(new["SalePrice"]) - fit.predict(new, kind="mean", unseen="average")["mean"])
    return float(np.sqrt(np.mean(pd.concat(errors) ** 2)))
