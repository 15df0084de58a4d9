"""Do the 95% intervals of `treatment=` hold their level, when many controls confound it?

Ten of the controls act on both the treatment and the response. `python -m studies.treatment` fails unless
each design's intervals cover the true effect in 90% to 98% of the runs.
"""

import sys
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bayesreg as br

SEED, RUNS = 0, 200
EFFECT, CONFOUNDERS = 0.5, 10
LOWEST, HIGHEST = 0.90, 0.98


class Design(NamedTuple):
    rows: int
    controls: int
    on_treatment: float
    on_response: float
    binary_controls: bool = False
    binary_treatment: bool = False

    def __str__(self) -> str:
        kinds = ("binary" if each else "numeric" for each in (self.binary_controls, self.binary_treatment))
        return (
            f"{self.rows} × {self.controls} | {' | '.join(kinds)} | {self.on_treatment}, {self.on_response}"
        )


DESIGNS = [
    Design(150, 100, 0.5, 0.2),
    Design(150, 100, 0.2, 0.1),
    Design(150, 100, 0.0, 0.2),
    Design(100, 200, 0.4, 0.2),
    Design(150, 100, 0.5, 0.2, binary_controls=True),
    Design(200, 100, 0.5, 0.2, binary_treatment=True),
    Design(200, 100, 0.5, 0.2, binary_controls=True, binary_treatment=True),
]


def simulate(design: Design, rng: np.random.Generator) -> pd.DataFrame:
    """The weights are for one sd of a control."""
    size = design.rows, design.controls
    X = rng.integers(2, size=size) if design.binary_controls else rng.standard_normal(size)
    confounding = (2 * X - 1 if design.binary_controls else X)[:, :CONFOUNDERS].sum(axis=1)
    drug = design.on_treatment * confounding + rng.standard_normal(design.rows)
    drug = (drug > 0).astype(int) if design.binary_treatment else drug
    y = EFFECT * drug + design.on_response * confounding + rng.standard_normal(design.rows)
    return pd.DataFrame(X).add_prefix("x").assign(drug=drug, y=y)


def trial(design: Design, rng: np.random.Generator) -> dict[str, float]:
    table, found = simulate(design, rng), {}
    options = {"chains": 1, "cores": 1, "seed": int(rng.integers(2**31)), "check": False, "progress": False}
    for name, how in (("adjusted", {"treatment": "drug"}), ("plain", {"penalty_factor": {"drug": 0}})):
        with warnings.catch_warnings(action="ignore"):
            fit = br.fit(table, "y", **how, **options)
        draws = fit.idata.posterior["beta"].sel(coef="drug").to_numpy()
        lower, upper = np.quantile(draws, [0.025, 0.975])
        found |= {f"{name} bias": draws.mean() - EFFECT, f"{name} cover": float(lower <= EFFECT <= upper)}
    return found | {"warned": float(fit.checks().loc["confounding", "verdict"] == "failed")}


def main(jobs: int = -1) -> int:
    print("| rows × controls | controls | treatment | weights | `treatment=` | `penalty_factor` 0 | warned |")
    print("|---|---|---|---|--:|--:|--:|")
    failures = 0
    for design, rng in zip(DESIGNS, np.random.default_rng(SEED).spawn(len(DESIGNS)), strict=True):
        means = pd.DataFrame(Parallel(jobs)(delayed(trial)(design, each) for each in rng.spawn(RUNS))).mean()
        failures += not LOWEST <= means["adjusted cover"] <= HIGHEST
        cells = (f"{means[f'{k} bias']:z.2f}, {means[f'{k} cover']:.1%}" for k in ("adjusted", "plain"))
        print(f"| {design} | {' | '.join(cells)} | {means['warned']:.0%} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
