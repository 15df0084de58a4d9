"""The pairs of columns between which a sparse prior's effect is likely to move.

A fixed list makes each swap its own reverse, so no proposal's probability enters its acceptance.
"""

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import column_norms
from bayesreg.model import Regression

_LEAST_CORRELATION = 0.4
_PANEL = 512  # columns whose correlations are held at a time
_REACH = 4096  # columns on either side. That bounds the work, and linked markers lie close together.


def correlated_pairs(columns: Floats, each: int) -> Indices:
    """Each row of `columns` with up to `each` of the most correlated others: a row for each distinct pair."""
    lengths = column_norms(columns.T)
    units = np.empty(columns.shape, np.float32)
    np.divide(columns, np.where(lengths > 0, lengths, 1.0)[:, None], out=units, casting="same_kind")
    pairs = []
    for start in range(0, len(units), _PANEL):
        own, first = np.arange(start, min(start + _PANEL, len(units))), max(0, start - _REACH)
        sizes = np.abs(units[own] @ units[first : start + _PANEL + _REACH].T)
        sizes[own - start, own - first] = 0.0
        count = min(each, sizes.shape[1])
        nearest = np.argpartition(sizes, -count, axis=1)[:, -count:]
        rows, places = np.nonzero(np.take_along_axis(sizes, nearest, axis=1) >= _LEAST_CORRELATION)
        pairs.append(np.column_stack([own[rows], first + nearest[rows, places]]))
    return np.unique(np.sort(np.vstack(pairs), axis=1), axis=0)


def exchangeable_pairs(regression: Regression, columns: Floats, each: int) -> tuple[Indices, Floats]:
    """Those of single columns whose coefficients could trade places, and their correlations' signs."""
    groups, pairs = regression.groups, correlated_pairs(columns, each)
    pairs = pairs[(groups.sizes[groups.index[pairs]] == 1).all(axis=1)]
    likeness = np.array([np.sign(columns[j] @ columns[k]) for j, k in pairs], dtype=float)
    keeps_signs = regression.signs[pairs[:, 0]] * likeness == regression.signs[pairs[:, 1]]
    return pairs[keeps_signs], likeness[keeps_signs]
