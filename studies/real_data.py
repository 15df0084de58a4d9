"""The default fit's held-out loss on twelve real data sets, beside that of `ParkCasella()` and of glmnet.

The folder `suite` of the public data has the tables. Each has its response, its folds and then its
predictors, and `index.csv` has the loss of `cv.glmnet` on the same folds. `python -m studies.real_data` fails
if the default is worse than `ParkCasella()` by over 1% and over two standard errors.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bayesreg as br
from benchmarks.workloads import public_file

TOLERANCE = 0.01


def held_out(table: pd.DataFrame, is_binary: bool, fold: int) -> pd.DataFrame:
    """Each held-out row's squared error or log loss under both, and whether the default was adaptive."""
    response, is_held = table.columns[0], table["fold"] == fold
    training, new = table[~is_held].drop(columns="fold"), table[is_held]
    options = {"family": br.Bernoulli() if is_binary else br.Gaussian(), "chains": 2, "draws": 250}
    options |= {"cores": 1, "seed": 1, "check": False, "progress": False}

    def losses(fit: br.Fit) -> pd.Series:
        mean, y = fit.predict(new, kind="mean", unseen="average")["mean"], new[response]
        return -np.log(mean.where(y == 1, 1 - mean)) if is_binary else (y - mean) ** 2

    with warnings.catch_warnings(action="ignore"):
        default = br.fit(training, response, **options)
        is_adaptive = isinstance(default.prior, br.AdaptiveLasso)
        plain = br.fit(training, response, prior=br.ParkCasella(), **options) if is_adaptive else default
        return pd.DataFrame({"default": losses(default), "plain": losses(plain), "adaptive": is_adaptive})


def main(jobs: int = -1) -> int:
    print("| data | rows × predictors | loss | folds adaptive | default | `ParkCasella()` | lasso | ridge |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    failures = 0
    for entry in pd.read_csv(public_file("suite/index.csv")).itertuples():
        table, is_binary = pd.read_csv(public_file(f"suite/{entry.file}")), entry.kind == "binary"
        folds = Parallel(jobs)(delayed(held_out)(table, is_binary, fold) for fold in table["fold"].unique())
        rows, adaptive = pd.concat(folds), sum(each["adaptive"].iloc[0] for each in folds)
        default, plain = rows[["default", "plain"]].mean() ** (1 if is_binary else 0.5)
        excess = rows["default"] - rows["plain"]
        failures += default > (1 + TOLERANCE) * plain and excess.mean() > 2 * excess.sem()
        figures = " | ".join(
            f"{each:#.4g}" for each in (default, plain, entry.glmnet_lasso, entry.glmnet_ridge)
        )
        name, loss = entry.file.removesuffix(".csv"), "log loss" if is_binary else "RMSE"
        size = f"{entry.rows:,} × {entry.predictors}"
        print(f"| {name} | {size} | {loss} | {adaptive} of {len(folds)} | {figures} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
