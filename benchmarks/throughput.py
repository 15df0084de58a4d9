"""Effective draws for each CPU second, beside other samplers of the same posterior."""

import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import bayesreg as br
from benchmarks import baselines, contestants, workloads
from models import park_casella

_LONG_SECONDS = 4.0
_RUNS, _MOST_SECONDS = 5, 30.0  # runs are repeated until either is reached
# (chains, draws) where 4 × 1,000 would take many minutes.
_SHORT_RUNS = {
    ("riboflavin", "baseline"): (2, 1000),
    ("riboflavin", "plain"): (2, 1000),
    ("tall", "plain"): (1, 400),
}


def lasso(chart: Path | None = None) -> pd.DataFrame:
    rows = {}
    for name, data in workloads.at_hand(*workloads.LASSO):
        samplers = {
            "bayesreg": contestants.ours(data, **data.options),
            "baseline": contestants.nuts(baselines.lasso(data)),
            "plain": contestants.nuts(park_casella.build(data.X, data.y, rate=data.delta)),
        }
        if contestants.has_bglr():
            samplers["BGLR"] = contestants.bglr(data)
        rows[name] = {
            label: measure(f"{name}, {label}", sampler, *_SHORT_RUNS.get((name, label), (4, 1000)))
            for label, sampler in samplers.items()
        }
    table = pd.DataFrame(rows).T
    if chart:
        _draw(table, chart)
    return table.assign(**{"× baseline": table["bayesreg"] / table["baseline"]})


def long_runs() -> pd.DataFrame:
    """Where the baseline's run takes only a second, its warm-up weighs on it. Here both sides run longer."""
    rows = {}
    for name, data in workloads.at_hand("diabetes", "diabetes64", "tall"):
        ours, baseline = (
            measure(f"{name}, long", sampler, least_seconds=_LONG_SECONDS)
            for sampler in (contestants.ours(data, **data.options), contestants.nuts(baselines.lasso(data)))
        )
        rows[name] = {"bayesreg": ours, "baseline": baseline, "× baseline": ours / baseline}
    return pd.DataFrame(rows).T


def other_models() -> pd.DataFrame:
    rows = {}
    for shape in ((10_000, 50), (100, 500)):
        data, binary = workloads.sparse(*shape), workloads.sparse(*shape, binary=True)
        for name, ours, model in (
            (
                "horseshoe",
                contestants.ours(data, prior=br.Horseshoe(), standardize="l2"),
                baselines.horseshoe(data),
            ),
            (
                "logistic",
                contestants.ours(binary, family=br.Bernoulli(), **binary.options),
                baselines.logistic(binary),
            ),
        ):
            label = f"{name}, {shape[0]:,} × {shape[1]}"
            speeds = measure(label, ours), measure(f"{label}, nutpie", contestants.nuts(model))
            rows[label] = {"bayesreg": speeds[0], "nutpie": speeds[1], "ratio": speeds[0] / speeds[1]}
    return pd.DataFrame(rows).T


def measure(
    label: str, sampler: contestants.Sampler, chains: int = 4, draws: int = 1000, least_seconds: float = 1.0
) -> float:
    """The smallest bulk or tail ESS of any parameter for each CPU second: the median of long enough runs."""
    speeds, spent = [], 0.0
    while len(speeds) < _RUNS and spent < _MOST_SECONDS:
        variables, seconds = sampler(chains, draws, len(speeds) + 1)
        if seconds < least_seconds:
            draws = math.ceil(draws * 1.25 * least_seconds / seconds)
            continue
        ess, spent = min(map(smallest_ess, variables.values())), spent + seconds
        speeds.append(ess / seconds)
        medians = ", ".join(
            f"{name[-20:]} {np.median(each):.3g}"
            for name, each in variables.items()
            if name not in ("beta", "cluster_effect")
        )
        print(
            f"{label}: ESS {ess:,.0f} of {chains * draws:,} in {seconds:.1f} s; median {medians}",
            file=sys.stderr,
        )
    return float(np.median(speeds))


def smallest_ess(values: np.ndarray) -> float:
    axes = {"chain_axis": 0, "draw_axis": 1}
    tail = array_stats.ess(values, method="tail", prob=(0.05, 0.95), **axes)
    return float(min(np.min(array_stats.ess(values, method="bulk", **axes)), np.min(tail)))


def _draw(table: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    marks = {
        "bayesreg": ("bayesreg", "o", "#0072B2"),
        "baseline": ("nutpie, expert model", "s", "#D55E00"),
        "plain": ("nutpie, plain model", "^", "#E69F00"),
        "BGLR": ("BGLR", "D", "#009E73"),
    }
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for column in table:
        label, marker, color = marks[column]
        axes.plot(table[column], table.index, marker, color=color, label=label, markersize=7, alpha=0.9)
    for name, row in table.iterrows():
        ratio = f"{row['bayesreg'] / row.drop('bayesreg').max():,.0f}× the best of these"
        axes.annotate(ratio, (row["bayesreg"], name), (9, 0), textcoords="offset points", va="center", size=9)
    axes.set(xscale="log", xlabel="effective draws per CPU second (worst parameter)")
    axes.set_xlim(right=150 * table["bayesreg"].max())
    axes.invert_yaxis()
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=130)
