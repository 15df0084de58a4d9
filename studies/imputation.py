"""Do the 95% intervals of `missing="impute"` hold their level, when a confounder or the treatment has gaps?

`python -m studies.imputation` fails unless each design's intervals cover the treatment's true effect in 90%
to 98% of the runs. Beside them are those of filling in the column's mean.
"""

import sys
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import bayesreg as br

SEED, RUNS = 0, 200
ROWS, CLUSTERS, EFFECT = 400, 80, 0.3
LOWEST, HIGHEST = 0.90, 0.98


class Design(NamedTuple):
    """About 30% of the rows lack the column `gappy`."""

    confounder: str = "numeric"
    treatment: str = "numeric"
    gappy: str = "confounder"
    missing_by: str = "chance"
    response: str = "Gaussian"
    noise_columns: int = 2


DESIGNS = [
    Design(),
    Design(treatment="binary", missing_by="response"),
    Design(confounder="binary", missing_by="treatment"),
    Design(confounder="text", treatment="binary"),
    Design(treatment="binary", gappy="treatment"),
    Design(confounder="logged"),
    Design(confounder="by cluster"),
    Design(response="logistic"),
    Design(response="Poisson"),
    Design(noise_columns=40),
    Design(confounder="text", treatment="binary", missing_by="response"),
]
FAMILIES = {"Gaussian": br.Gaussian(), "logistic": br.Bernoulli(), "Poisson": br.Poisson()}


def simulate(design: Design, rng: np.random.Generator) -> tuple[str, pd.DataFrame]:
    site = np.arange(ROWS) % CLUSTERS if design.confounder == "by cluster" else np.arange(ROWS)
    z = rng.standard_normal(ROWS)[site]
    z = np.sign(z) if design.confounder in ("binary", "text") else z
    treatment = 0.8 * z + 0.6 * rng.standard_normal(ROWS)
    treatment = (treatment > 0) * 1.0 if design.treatment == "binary" else treatment
    linear = EFFECT * treatment + z * (0.5 if design.response == "Poisson" else 1.0)
    y = {
        "Gaussian": linear + rng.standard_normal(ROWS),
        "logistic": (rng.random(ROWS) < special.expit(linear)) * 1,
        "Poisson": rng.poisson(np.exp(linear)),
    }[design.response]
    written = {"binary": (z > 0) * 1.0, "text": np.where(z > 0, "yes", "no"), "logged": np.exp(z)}
    table = pd.DataFrame(rng.standard_normal((ROWS, design.noise_columns))).add_prefix("x")
    table = table.assign(confounder=written.get(design.confounder, z), treatment=treatment, y=y)
    cause = {"chance": np.zeros(ROWS), "response": y - y.mean(), "treatment": treatment}[design.missing_by]
    table[design.gappy] = table[design.gappy].mask(rng.random(ROWS)[site] < special.expit(cause - 1))
    if design.confounder == "by cluster":
        return "y ~ . + (1 | site)", table.assign(site=site)
    if (design.confounder, design.missing_by) == ("text", "response"):  # as the check of missing levels says
        return "y ~ . - confounder + C(confounder, mark_missing=False)", table
    return "y ~ . - confounder + log(confounder)" if design.confounder == "logged" else "y ~ .", table


def trial(design: Design, rng: np.random.Generator) -> dict[str, float]:
    (formula, table), found = simulate(design, rng), {}
    column = table[design.gappy]
    filled = table.assign(
        **{design.gappy: column.fillna("none" if design.confounder == "text" else column.mean())}
    )
    options = {"chains": 1, "draws": 400, "seed": int(rng.integers(2**31)), "check": False, "progress": False}
    for name, rows in (("imputed", table), ("means", filled)):
        with warnings.catch_warnings(action="ignore"):
            family = FAMILIES[design.response]
            fit = br.fit(formula, rows, family=family, treatment="treatment", missing="impute", **options)
        draws = fit.idata.posterior["beta"].sel(coef="treatment").to_numpy()
        lower, upper = np.quantile(draws, [0.025, 0.975])
        found |= {f"{name} bias": draws.mean() - EFFECT, f"{name} cover": float(lower <= EFFECT <= upper)}
    return found


def main(runs: int = RUNS, jobs: int = -1) -> int:
    print("| confounder | treatment | gaps in | missing by | response | other columns | imputed | means |")
    print("|---|---|---|---|---|--:|--:|--:|")
    failures = 0
    for design, rng in zip(DESIGNS, np.random.default_rng(SEED).spawn(len(DESIGNS)), strict=True):
        means = pd.DataFrame(Parallel(jobs)(delayed(trial)(design, each) for each in rng.spawn(runs))).mean()
        failures += not LOWEST <= means["imputed cover"] <= HIGHEST
        cells = (f"{means[f'{k} bias']:z.2f}, {means[f'{k} cover']:.1%}" for k in ("imputed", "means"))
        print(f"| {' | '.join(map(str, design))} | {' | '.join(cells)} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
