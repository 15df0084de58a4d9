"""What a reader must know of a column to judge its coefficient: a typical change, and the rows behind it."""

from __future__ import annotations

import numpy as np

from bayesreg._util.matrices import Matrix, extremes
from bayesreg._util.types import Floats
from bayesreg.encoding.imputation.training import FEW_ROWS
from bayesreg.results.chunks import chunks
from bayesreg.results.posterior import Posterior

_ROWS_LOOKED_AT = 1000  # to tell whether a column holds whole numbers


def increments(posterior: Posterior) -> Floats:
    """A round, typical change in each column: its sd to one digit, and at least 1 if it counts.

    For a column of two values it is the gap between them, unless only a few rows have one of those.
    """
    if posterior.kept:
        return posterior.kept.increments
    design = posterior.design
    rounded = np.array([float(f"{sd:.0e}") or 1.0 for sd in design.x_sd])
    counts, design = design.are_indicators, posterior.regression.completed.design
    if design.data is not None:
        some = design.data.X if design.is_sparse else design.data.X[:: 1 + design.n // _ROWS_LOOKED_AT]
        counts |= (some != (some.rint() if design.is_sparse else np.rint(some))).sum(axis=0) == 0
        if not design.is_sparse:
            low, high = some.min(axis=0), some.max(axis=0)
            at_ends = np.array([np.sum(some == end, axis=0) for end in (low, high)])
            has_two = (at_ends.sum(axis=0) == len(some)) & (at_ends.min(axis=0) >= FEW_ROWS)
            rounded = np.where(has_two, high.astype(float) - low, rounded)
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
    tally = _tally_nonzeros if design.is_sparse else _tally
    differing = tally(data.X, regression.observations)
    marked, apart = differing[0], differing.min(axis=0)
    return np.where(indicators, marked, np.nan), np.where(design.constant, np.nan, apart)


def _tally(X: Floats, observations: Floats) -> Floats:
    """For each column, the observations that differ from zero, from its least value and from its greatest."""
    differing = np.empty((3, X.shape[1]))
    for columns in chunks(X.shape[1], len(X)):
        part = X[:, columns]
        differing[:, columns] = [
            observations @ (usual != part) for usual in (0, part.min(axis=0), part.max(axis=0))
        ]
    return differing


def _tally_nonzeros(X: Matrix, observations: Floats) -> Floats:
    entries, width = X.tocoo(), X.shape[1]
    rows = observations[entries.row]
    nonzero = np.bincount(entries.col, rows, width)
    at_ends = [
        np.bincount(entries.col, rows * (entries.data == end[entries.col]), width) for end in extremes(X.T)
    ]
    return np.array([nonzero, *(observations.sum() - each for each in at_ends)])
