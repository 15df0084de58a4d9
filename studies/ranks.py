"""Judging, tabulating and plotting the ranks of a calibration study."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

DRAWS, BINS = 99, 10  # ranks run from 0 to DRAWS
FALSE_ALARM = 0.01  # for a whole study
MOST_REFUSED = 0.02
START, END = "<!-- calibration -->", "<!-- /calibration -->"


class Ranks(NamedTuple):
    """Of one model, on data of one shape."""

    model: str
    shape: str
    planted: bool
    datasets: int
    kernels: Counter[str]
    values: dict[str, np.ndarray]

    @classmethod
    def of(cls, model: str, shape: str, planted: bool, runs: list[tuple[str, dict[str, int]] | None]) -> Self:
        kernels, found = zip(*filter(None, runs), strict=True)
        values = {name: np.array([each[name] for each in found]) for name in found[0]}
        return cls(model, shape, planted, len(runs), Counter(kernels), values)

    @property
    def refused(self) -> int:
        return self.datasets - self.kernels.total()

    def counts(self, name: str) -> np.ndarray:
        return np.bincount(self.values[name] * BINS // (DRAWS + 1), minlength=BINS)

    @property
    def worst(self) -> tuple[float, str]:
        """The smallest p-value of a χ² test of uniformity, and its quantity."""
        return min((stats.chisquare(self.counts(name)).pvalue, name) for name in self.values)

    @property
    def coverage(self) -> float:
        """Of the central 90% intervals, over every quantity."""
        shares = (np.array(list(self.values.values())) + 0.5) / (DRAWS + 1)
        return float(np.mean(np.abs(shares - 0.5) < 0.45))


def threshold(results: list[Ranks]) -> float:
    """Bonferroni's, for each p-value."""
    return FALSE_ALARM / sum(len(each.values) for each in results if not each.planted)


def passed(results: list[Ranks]) -> bool:
    alarms = {each.planted for each in results if each.worst[0] < threshold(results)}
    return alarms == {True} and all(each.refused <= MOST_REFUSED * each.datasets for each in results)


def summary(results: list[Ranks]) -> str:
    lines = [
        f"{results[0].datasets:,} data sets for each row. A p-value below {threshold(results):.0e} is an "
        f"alarm, which a right sampler\nraises in at most {FALSE_ALARM:.0%} of studies.\n",
        "| model | data | kernels chosen | refused | 90% intervals cover | smallest p-value |",
        "|---|---|---|--:|--:|---|",
    ]
    for each in results:
        kernels = ", ".join(f"{name} {count:,}" for name, count in each.kernels.most_common())
        p, name = each.worst
        verdict = f"{p:.2g} ({name})" + " **alarm**" * bool(p < threshold(results))
        lines.append(
            f"| {each.model} | {each.shape} | {kernels} | {each.refused} | {each.coverage:.1%} | {verdict} |"
        )
    return "\n".join(lines)


def rewrite(page: Path, text: str) -> None:
    """Replace what stands between the page's two markers."""
    before, rest = page.read_text("utf-8").split(START)
    page.write_text(f"{before}{START}\n{text}\n{END}{rest.split(END)[1]}", "utf-8")


def plot(results: list[Ranks], path: Path) -> None:
    """A histogram for each model and quantity, with a line for each shape of data."""
    from matplotlib.figure import Figure

    from bayesreg.plots._style import BLUE, RED, styled

    models, shapes = (
        list(dict.fromkeys(column)) for column in zip(*(each[:2] for each in results), strict=True)
    )
    columns = max(len(each.values) for each in results)
    datasets, edges = results[0].datasets, np.linspace(0, 1, BINS + 1)
    band = np.array(stats.binom.interval(0.99, datasets, 1 / BINS)) * BINS / datasets
    with styled():
        figure = Figure((2 + columns, 0.6 + 0.9 * len(models)), layout="constrained")
        axes = figure.subplots(len(models), columns, sharex=True, sharey=True)
        for each in results:
            turn = shapes.index(each.shape)
            style = {"color": (BLUE, RED)[turn], "lw": (1.8, 1.0)[turn], "label": f"{each.shape} data"}
            for name, ax in zip(each.values, axes[models.index(each.model)], strict=False):
                counts = each.counts(name)
                ax.axhspan(*band, color="#E8E8E8", lw=0, zorder=0)
                ax.stairs(counts / counts.mean(), edges, baseline=None, **style)
                ax.set_title(name, loc="center", fontsize="small", fontweight="normal", pad=2)
        for ax in axes.flat:
            ax.set(xlim=(0, 1), xticks=[], ylim=(0.3, 1.7), yticks=[0.5, 1, 1.5])
            ax.set_visible(ax.has_data())
        for model, ax in zip(models, axes[:, 0], strict=True):
            ax.set_ylabel(model, rotation=0, ha="right", va="center")
        figure.legend(
            *axes[0, 0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=2,
            title="Rank of the true value, low to high, against its share of the count that is expected",
        )
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, dpi=110)
