"""Forward search by least squares, over candidates of one column or of several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from bayesreg._util.types import Floats, Indices

_NEGLIGIBLE = 1e-8  # of a column's length


class Candidate(NamedTuple):
    columns: Indices
    variables: frozenset[str]


def forward_search(
    Z: Floats, target: Floats, forced: Indices, candidates: Sequence[Candidate]
) -> Iterator[tuple[int, Indices]]:
    """Each candidate that most lowers the residual sum of squares, given those before it.

    It comes as its position, and those of its columns that are independent of each other and of all before.
    The `forced` columns must be independent.

    The best of an interaction's margins, which have only some of its variables, goes before it. Otherwise an
    interaction that spans its main effect would always win, whether or not it matters.
    """
    if not candidates:
        return
    edges = np.cumsum([0, *(len(each.columns) for each in candidates)])
    first, wide = edges[:-1], np.diff(edges) > 1
    rest = np.column_stack([Z[:, np.concatenate([each.columns for each in candidates])], target])
    lengths = np.sqrt(np.sum(rest[:, :-1] ** 2, axis=0))
    free = np.ones(len(lengths), dtype=bool)

    def span(candidate: int) -> tuple[Floats, Indices]:
        own = slice(edges[candidate], edges[candidate + 1])
        basis, factor, order = linalg.qr(rest[:, own] / lengths[own], mode="economic", pivoting=True)
        rank = np.count_nonzero(np.abs(np.diag(factor)) > _NEGLIGIBLE)
        return basis[:, :rank], order[:rank]

    basis = linalg.qr(Z[:, forced], mode="economic")[0]
    while True:
        rest -= basis @ (basis.T @ rest)
        left = np.sqrt(np.sum(rest[:, :-1] ** 2, axis=0))
        free &= left > _NEGLIGIBLE * lengths
        if not free.any():
            return
        # The length of the residual's part along what is left of each candidate, or −1 if nothing is left.
        gains = np.divide(np.abs(rest[:, -1] @ rest)[:-1], left, out=np.full(len(left), -1.0), where=free)
        gains = np.maximum.reduceat(gains, first)
        for candidate in np.flatnonzero(wide & (gains >= 0)).tolist():
            gains[candidate] = np.linalg.norm(rest[:, -1] @ span(candidate)[0])
        margins = np.flatnonzero(gains >= 0).tolist()
        while margins:
            best = margins[np.argmax(gains[margins])]
            margins = [each for each in margins if candidates[each].variables < candidates[best].variables]
        if wide[best]:
            basis, independent = span(best)
        else:
            basis, independent = rest[:, [first[best]]] / left[first[best]], np.array([0])
        free[edges[best] : edges[best + 1]] = False
        yield best, candidates[best].columns[independent]
