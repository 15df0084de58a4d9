"""How the spike-and-slab's default `inclusion` compares with others, on few columns and on many.

`python -m studies.inclusion_prior` prints the table of docs/validation.md.
"""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bayesreg as br

# Rows, columns, true effects, the share of y's variance that they explain, and data sets.
DESIGNS = [
    *((71, 10, effects, explained, 100) for effects, explained in ((0, 0), (3, 0.75), (8, 0.75), (8, 0.3))),
    *((71, 4088, effects, explained, 6) for effects, explained in ((0, 0), (5, 0.75))),
]


def choices(p: int) -> dict[str, float | br.Beta | None]:
    """With thousands of columns, a short chain cannot explore the posterior under Beta(1, 1)."""
    other = {"Beta(1, 1)": br.Beta(1, 1)} if p < 100 else {"Beta(1, p)": br.Beta(1, p)}
    return {"default": None, "0.5": 0.5, **other}


def errors(n: int, p: int, effects: int, explained: float, seed: int) -> dict[str, float]:
    """For each prior, the sum of squared differences between the probabilities and the truth."""
    rng = np.random.default_rng([n, p, effects, seed])
    X, is_in = rng.standard_normal((n, p)), np.arange(p) < effects
    size = np.sqrt(explained / (1 - explained) / max(effects, 1))
    y = size * X @ is_in + rng.standard_normal(n)
    options = {
        "chains": 1,
        "draws": 500,
        "thin": 4,
        "cores": 1,
        "seed": seed,
        "check": False,
        "progress": False,
    }
    found = {}
    for name, inclusion in choices(p).items():
        fit = br.fit(X, y, prior=br.SpikeAndSlab(inclusion=inclusion), **options)
        found[name] = float(np.sum((fit.inclusion().groups["probability"] - is_in) ** 2))
    return found


def main() -> None:
    rows = {}
    for n, p, effects, explained, count in DESIGNS:
        runs = Parallel(-1)(delayed(errors)(n, p, effects, explained, seed) for seed in range(count))
        rows[f"{effects} of {p:,}, explaining {explained:.0%}"] = pd.DataFrame(runs).mean()
    print(
        pd.DataFrame(rows)
        .T.rename_axis("true effects")
        .map("{:,.2f}".format)
        .replace("nan", "")
        .to_markdown(disable_numparse=True)
    )


if __name__ == "__main__":
    main()
