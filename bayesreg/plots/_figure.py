"""A figure with its panels, its legend above and its note below."""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Iterable
from numbers import Real
from typing import Any, cast

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullFormatter

from bayesreg.errors import BayesregError
from bayesreg.plots._style import GRAY, STYLE

_NOTE_LETTERS = 17.2  # to the inch
_TICK_LETTER = 0.092  # inches, with some room to spare


class Figure(matplotlib.figure.Figure):
    """A figure outside pyplot's list, so that none piles up and a notebook shows it only once."""

    def draw(self, renderer: Any) -> None:
        with matplotlib.rc_context(STYLE):  # ticks are made as late as this
            super().draw(renderer)

    def show(self, warn: bool = True) -> None:
        """Hand the figure to pyplot and show it."""
        from matplotlib import pyplot

        pyplot.figure(self)
        pyplot.show()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        # IPython learns to show a figure only when pyplot first makes one.
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=150)
        return image.getvalue(), {"width": round(100 * self.get_figwidth())}


def checked_width(width: Any) -> float:
    if not isinstance(width, Real) or not 3 <= float(width) <= 40:
        raise BayesregError(f"width is in inches and must lie between 3 and 40, not {width!r}.")
    return float(width)


def panels(
    count: int,
    width: float,
    *,
    least: float,
    height: float,
    gap: float = 0.05,
    ax: Axes | None = None,
    **shared: Any,
) -> tuple[Figure, list[Axes]]:
    """Even rows of panels that are at least `least` inches wide, `height` high and a share `gap` apart."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise BayesregError(f"ax must be one of matplotlib's Axes, not {type(ax).__name__}.")
        if count > 1:
            raise BayesregError(f"This plot has {count} panels here, and ax is one. Leave out ax.")
        return cast(Figure, ax.figure.figure), [ax]
    rows = math.ceil(count / max(1, int(checked_width(width) / least)))
    figure = Figure((width, rows * height), layout=ConstrainedLayoutEngine(wspace=gap, hspace=0.04))
    axes = list(figure.subplots(rows, math.ceil(count / rows), squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def finish(figure: Figure, *notes: str, ax: Axes | None = None) -> Figure:
    """Add the legend of every labelled artist and the notes, and make room for them."""
    if ax is not None:
        _finish_own(ax, " ".join(filter(None, notes)))
        return figure
    width, height = figure.get_size_inches()
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        columns = _legend_columns(list(entries), width)
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns)
        height += 0.1 + 0.19 * math.ceil(len(entries) / columns)
    if lines := textwrap.wrap(" ".join(filter(None, notes)), int(_NOTE_LETTERS * width)):
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7.5, color=GRAY)
        height += 0.1 + 0.13 * len(lines)
    figure.set_size_inches(width, height)
    return figure


def _finish_own(ax: Axes, note: str) -> None:
    """The rest of the figure is the user's, so the legend and the note belong to the axes."""
    handles, labels = ax.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        ax.legend(entries.values(), entries, frameon=True, edgecolor="none")
    text = textwrap.fill(note, max(30, int(_NOTE_LETTERS * ax.bbox.width / ax.figure.dpi)))
    under_label: Any = {"xycoords": ("axes fraction", ax.xaxis.label), "textcoords": "offset points"}
    ax.annotate(text, (0, 0), (0, -5), va="top", fontsize=7.5, color=GRAY, **under_label)


def few_ticks(axis: Axis, count: int) -> None:
    """For a small panel: few ticks, each complete in itself, with no shared power of ten to overlook."""
    axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(_ShortNumbers())


class _ShortNumbers(Formatter):
    """Plain numbers or, if any of an axis's would be long, scientific notation for all. None touch."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        plain = [f"{value:z.12g}" for value in values]
        scientific = [_scientific(value) for value in values]
        shown = (each for value, *each in zip(values, plain, scientific, strict=True) if low <= value <= high)
        long = any("e" in full or len(full.lstrip("-")) > max(6, len(short)) for full, short in shown)
        texts = [text.replace("-", "−") for text in (scientific if long else plain)]
        if self._crowded(values, texts):
            anchor = texts.index("0") if "0" in texts else 1
            return ["" if (j - anchor) % 2 else text for j, text in enumerate(texts)]
        return texts

    def _crowded(self, values: list[float], texts: list[str]) -> bool:
        if not isinstance(self.axis, XAxis) or len(values) < 4:  # two of the ticks lie off the axis
            return False
        axes = self.axis.axes
        pixels = axes.get_xaxis_transform().transform([(value, 0) for value in values])[:, 0]
        lengths = np.array([len(text) for text in texts]) * _TICK_LETTER * axes.figure.dpi
        return bool(np.any(np.abs(np.diff(pixels))[1:-1] < (lengths[1:] + lengths[:-1])[1:-1] / 2))


def _scientific(value: float) -> str:
    mantissa, exponent = f"{value:.11e}".split("e")
    return f"{float(mantissa):.12g}e{int(exponent)}" if value else "0"


def log_x(axes: Axes, low: float, high: float) -> None:
    """A logarithmic x axis with plain numbers on it."""
    axes.set_xscale("log")
    axes.set_xlim(low, high)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,), numticks=6))
    axes.xaxis.set_major_formatter(_ShortNumbers())
    axes.xaxis.set_minor_formatter(NullFormatter())


def _legend_columns(labels: list[str], width: float) -> int:
    def inches(column: Iterable[str]) -> float:
        return 0.39 + 0.066 * max(map(len, column))

    for rows in range(1, len(labels)):
        starts = range(0, len(labels), rows)
        if sum(inches(labels[start : start + rows]) for start in starts) <= width:
            return len(starts)
    return 1
