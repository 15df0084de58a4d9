"""Does the default fit predict as well as a cross-validated lasso or ridge, whatever the truth is like?

`python -m studies.default_prior` fails if its held-out error is over 3% above the better of the two for any
design, or if its 95% intervals cover under 85% of a design's large effects, which are those of 1 or more.
"""

import itertools
import sys
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import bayesreg as br

SEED, DATA_SETS, NEW_ROWS = 0, 10, 2000
# One data set's large effects tend to be covered or missed together, so coverage needs more of them.
SPARSE_SETS, TALL_LARGE_SETS = 30, 100
WORST_RATIO, LEAST_COVERAGE = 1.03, 0.85
CORRELATION = 0.5  # of neighbouring columns
SHAPES = {
    "Gaussian": {"tall": (300, 40), "wide": (100, 300), "square": (100, 60)},
    "logistic": {"tall": (500, 40), "wide": (200, 300)},
}
SIGNAL = {"Gaussian": 1.0, "logistic": 1.5}  # multiplies the coefficients


def _few(count: int, size: float) -> Callable[[np.random.Generator, int], np.ndarray]:
    def coefficients(rng: np.random.Generator, p: int) -> np.ndarray:
        return rng.permutation(np.pad(size * rng.choice([-1, 1], count), (0, p - count)))

    return coefficients


LARGE = {"3 of 2": _few(3, 2.0), "5 of 1": _few(5, 1.0), "1 of 10": _few(1, 10.0)}
SPARSE = LARGE | {"10 of 0.6": _few(10, 0.6)}
TRUTHS = SPARSE | {
    "Laplace": lambda rng, p: rng.laplace(0, (2 / p) ** 0.5, p),
    "Normal": lambda rng, p: rng.normal(0, (4 / p) ** 0.5, p),
    "null": lambda rng, p: np.zeros(p),
}
DESIGNS = [
    *itertools.product(SHAPES, ("tall", "wide"), [name for name in TRUTHS if name != "1 of 10"]),
    *itertools.product(["Gaussian"], ["square"], TRUTHS),
    ("Gaussian", "tall", "1 of 10"),
]


def columns(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = CORRELATION * X[:, j - 1] + np.sqrt(1 - CORRELATION**2) * X[:, j]
    return X


def trial(noise: str, shape: str, truth: str, rng: np.random.Generator) -> dict[str, float]:
    """Each error is the expected RMSE or log loss on new rows."""
    (n, p), is_binary = SHAPES[noise][shape], noise == "logistic"
    beta, X, new = SIGNAL[noise] * TRUTHS[truth](rng, p), columns(rng, n, p), columns(rng, NEW_ROWS, p)
    y = X @ beta + rng.logistic(size=n) > 0 if is_binary else X @ beta + rng.standard_normal(n)

    def error(mean: np.ndarray) -> float:
        if not is_binary:
            return float(np.sqrt(1 + np.mean((mean - new @ beta) ** 2)))
        chance, odds = special.expit(new @ beta), np.log(mean.clip(1e-12)) - np.log((1 - mean).clip(1e-12))
        return float(-np.mean(chance * special.log_expit(odds) + (1 - chance) * special.log_expit(-odds)))

    options = {"family": br.Bernoulli() if is_binary else br.Gaussian(), "check": False, "progress": False}
    options |= {"cores": 1, "seed": int(rng.integers(2**31))}
    with warnings.catch_warnings(action="ignore"):
        fit = br.fit(X, y, chains=2, draws=200, **options)
        lasso, ridge = (
            br.fit(X, y, prior=prior, chains=1, draws=4, thin=1, **options).cross_validated()
            for prior in (br.ParkCasella(1.0), br.ConjugateNormal(1.0))
        )
    lower, upper = np.quantile(fit.idata.posterior["beta"], [0.025, 0.975], axis=(0, 1))
    is_covered = ((lower <= beta) & (beta <= upper))[beta != 0]
    return {
        "adaptive": float(isinstance(fit.prior, br.AdaptiveLasso)),
        "default": error(fit.predict(new, kind="mean")["mean"].to_numpy()),
        "lasso": error(lasso.predict(new).to_numpy()),
        "ridge": error(ridge.predict(new).to_numpy()),
        "cover": is_covered.mean() if truth in SPARSE else np.nan,
    }


def data_sets(shape: str, truth: str) -> int:
    if truth in LARGE and shape == "tall":
        return TALL_LARGE_SETS
    return SPARSE_SETS if truth in SPARSE else DATA_SETS


def main(jobs: int = -1) -> int:
    print("| response | rows × columns | truth | adaptive | default | lasso | ridge | ratio | cover |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    failures = 0
    for (noise, shape, truth), rng in zip(
        DESIGNS, np.random.default_rng(SEED).spawn(len(DESIGNS)), strict=True
    ):
        streams = rng.spawn(data_sets(shape, truth))
        runs = Parallel(jobs)(delayed(trial)(noise, shape, truth, each) for each in streams)
        adaptive, default, lasso, ridge, cover = pd.DataFrame(runs).mean()
        ratio, (n, p) = default / min(lasso, ridge), SHAPES[noise][shape]
        failures += ratio > WORST_RATIO or (truth in LARGE and cover < LEAST_COVERAGE)
        figures = " | ".join(f"{each:.3f}" for each in (default, lasso, ridge, ratio))
        covered = "" if np.isnan(cover) else f"{cover:.0%}"
        print(f"| {noise} | {n} × {p} | {truth} | {adaptive:.0%} | {figures} | {covered} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
