"""What a reader must know of a column to judge its coefficient: a typical change, and the rows behind it."""

from __future__ import annotations

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.results.chunks import chunks
from bayesreg.results.posterior import Posterior

_ROWS_LOOKED_AT = 1000  # to tell whether a column holds whole numbers


def increments(posterior: Posterior) -> Floats:
    """A round, typical change in each column: its sd to one digit, and at least 1 if it counts."""
    if posterior.kept:
        return posterior.kept.increments
    design = posterior.design
    rounded = np.array([float(f"{sd:.0e}") or 1.0 for sd in design.x_sd])
    counts, design = design.are_indicators, posterior.regression.completed.design
    if design.data is not None:
        counts |= ~np.any(design.data.X[:: 1 + design.n // _ROWS_LOOKED_AT] % 1, axis=0)
    return np.where(counts, np.maximum(rounded, 1.0), rounded)


def count_observations(posterior: Posterior) -> int:
    """Which the rows stand for, as their repeats and their trials do."""
    if posterior.kept:
        return posterior.kept.observations
    return (
        posterior.design.n if posterior.design.data is None else int(posterior.regression.observations.sum())
    )


def tally_rows(posterior: Posterior) -> tuple[Floats, Floats]:
    """How many rows each indicator marks; and of any column, how many differ from where the most are.

    That place is zero or an extreme. A row counts as the observations that it stands for. Where a number does
    not apply, or cannot be known without the rows, it is NaN.
    """
    if posterior.kept:
        return posterior.kept.marked.copy(), posterior.kept.apart.copy()
    indicators, regression = posterior.design.are_indicators, posterior.regression.completed
    design, data = regression.design, regression.design.data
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
