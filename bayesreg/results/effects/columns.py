"""What a reader must know of a column to judge its coefficient: a typical change, and the rows behind it."""

from __future__ import annotations

import numpy as np

from bayesreg._util.types import Floats, Mask
from bayesreg.design.design import Design
from bayesreg.model import Regression
from bayesreg.results.chunks import chunks

_ROWS_LOOKED_AT = 1000  # to tell whether a column holds whole numbers


def are_indicators(design: Design) -> Mask:
    """A column of 0 and 1 with a mean of m has a variance of m(1 − m), which shows it with no rows."""
    mean, lengths = design.statistics.mean[:-1], design.statistics.lengths[:-1]
    inside = np.where((mean > 0) & (mean < 1), mean, np.nan)
    return np.isclose(lengths / np.sqrt(design.total_weight), np.sqrt(inside * (1 - inside)), 1e-9, 0)


def increments(design: Design) -> Floats:
    """A round, typical change in each column: its sd to one digit, and at least 1 if it counts."""
    rounded = np.array([float(f"{sd:.0e}") or 1.0 for sd in design.x_sd])
    counts = are_indicators(design)
    if design.data is not None:
        counts |= ~np.any(design.data.X[:: 1 + design.n // _ROWS_LOOKED_AT] % 1, axis=0)
    return np.where(counts, np.maximum(rounded, 1.0), rounded)


def tally_rows(regression: Regression) -> tuple[Floats, Floats]:
    """How many rows each indicator marks; and of any column, how many differ from where the most are.

    That place is zero or an extreme. A row counts as the observations that it stands for. Where a number does
    not apply, or cannot be known without the rows, it is NaN.
    """
    design = regression.design
    data, indicators = design.data, are_indicators(design)
    if data is None:
        is_known = indicators & (design.total_weight == design.n)
        marked = np.where(is_known, np.round(design.statistics.mean[:-1] * design.n), np.nan)
        return marked, np.minimum(marked, design.n - marked)
    marked, apart = np.empty((2, len(design.names)))
    for columns in chunks(len(design.names), design.n):
        X = data.X[:, columns]
        differing = [regression.observations @ (usual != X) for usual in (0, X.min(axis=0), X.max(axis=0))]
        marked[columns], apart[columns] = differing[0], np.min(differing, axis=0)
    return np.where(indicators, marked, np.nan), np.where(design.constant, np.nan, apart)
