"""The one look of every plot. The colours are Okabe and Ito's, and marks differ in shape too."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from cycler import cycler
from matplotlib import font_manager
from matplotlib.axes import Axes

BLUE, RED, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
INK, GRAY, FAINT = "#1A1A1A", "#666666", "#BBBBBB"
COLORS = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY)
DASHES = ("-", "--", "-.", ":")

MARKS: dict[str, dict[str, Any]] = {
    "mean": {"marker": "o", "ms": 5.5, "mfc": "white", "mec": BLUE, "mew": 1.4},
    "map": {"marker": "D", "ms": 6, "mfc": "none", "mec": RED, "mew": 1.2},
    "penalized": {"marker": "+", "ms": 5.5, "mec": INK, "mew": 1.0},
    "ols": {"marker": "v", "ms": 5, "mfc": GREEN, "mec": GREEN, "mew": 0.5},
}

# DejaVu Sans ships with matplotlib but has no Chinese, Japanese or Korean.
_FALLBACKS = ("Noto Sans CJK JP", "PingFang SC", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic")
_INSTALLED = set(font_manager.get_font_names())

STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", *(name for name in _FALLBACKS if name in _INSTALLED), "sans-serif"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": True,
    "text.usetex": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.edgecolor": GRAY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "grid.color": "#E8E8E8",
    "legend.columnspacing": 1.2,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.5,
    "xtick.color": GRAY,
    "xtick.labelcolor": INK,
    "xtick.labelsize": 8.5,
    "ytick.color": GRAY,
    "ytick.labelcolor": INK,
    "ytick.labelsize": 8.5,
}


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style, and put the user's back afterwards. Also a decorator."""
    with matplotlib.style.context(STYLE, after_reset=True):
        yield


def stripe_rows(axes: Axes, count: int) -> None:
    """For a panel with a named row at each of 0, 1, 2, …: stripes in place of the y axis."""
    for row in range(0, count, 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F4F4F4", lw=0)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def palette(count: int) -> list[Any]:
    """The usual colours if there are enough, and otherwise a run from dark to light."""
    if count <= len(COLORS):
        return list(COLORS[:count])
    return [matplotlib.colormaps["viridis"](0.9 * k / count) for k in range(count)]


def mark(kind: str, **changes: Any) -> dict[str, Any]:
    """Arguments of `Axes.plot` for one kind of estimate."""
    return {"ls": "none", "zorder": 4, **MARKS[kind], **changes}
