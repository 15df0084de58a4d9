"""A Normal distribution of the encoded columns, which says what a row's missing entries may be.

Each column is regressed on earlier ones. In a narrow table that is on all of them, which gives the sample's
covariance. In a wide one it is on the few that predict it, so the model stays small: it is saved with the
fit, and the rows cannot be recovered from it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.encoding.imputation.regressors import forward_selection, with_unit_length

_ROWS_FOR_EACH = 10  # column that another is regressed on
_MOST_NARROW, _MOST_TRIED_IN_FULL, _MOST_CANDIDATES = 200, 500, 20
_PANEL, _REACH = 256, 2000  # in a wide table, the candidates are among so many columns before
_LEAST_VARIANCE = 1e-8  # as a share. The indicators of a category's levels would otherwise leave none.


@dataclass(frozen=True, eq=False)
class JointNormal:
    """`factor`·(x − center)/sd is standard Normal. A column whose sd is 0 stays at its centre."""

    center: Floats
    sd: Floats
    factor: sparse.csr_array

    @classmethod
    def of(cls, root: Floats, center: Floats, rows: int, is_rare: Mask) -> JointNormal:
        """`root`'root is the covariance of so many rows.

        A column that `is_rare` is left independent, since its covariances would show its few rows.
        """
        units = with_unit_length(root)
        sd, used = np.vecdot(units.T, root.T), np.flatnonzero(~is_rare & units.any(axis=0))
        is_narrow = len(used) <= min(rows / _ROWS_FOR_EACH, _MOST_NARROW)
        factor = sparse.coo_array((_on_all if is_narrow else _on_a_few)(units[:, used], rows))
        alone = np.setdiff1d(np.arange(len(sd)), used)
        places = (np.append(used[factor.row], alone), np.append(used[factor.col], alone))
        values = np.append(factor.data, np.ones(len(alone)))
        return cls(center, sd, sparse.csr_array((values, places), (len(sd), len(sd))))

    def completed(self, X: Floats, unknown: Mask, rng: np.random.Generator | None = None) -> Floats:
        """A copy, with each unknown entry at its mean given the rest of its row or, with `rng`, at a draw."""
        X = np.array(X, dtype=float)
        for rows, columns in patterns(unknown):
            scores = (X[rows] - self.center) / np.where(self.sd > 0, self.sd, np.inf)
            scores[:, columns] = 0.0
            pull = self._precision[columns] @ scores.T
            if rng:
                pull += (self.factor.T @ rng.standard_normal(scores.T.shape))[columns]
            means = -self._solver(columns)(pull).T
            X[np.ix_(rows, columns)] = self.center[columns] + self.sd[columns] * means
        return X

    def sds(self, columns: Indices, beta: Floats) -> Floats:
        """For each row of `beta`, the sd of what these columns contribute, given the others."""
        scaled = beta[:, columns] * self.sd[columns]
        return np.sqrt(np.abs(np.vecdot(scaled, self._solver(columns)(scaled.T).T)))

    def _solver(self, columns: Indices) -> Any:
        """It multiplies by their conditional covariance."""
        from scipy.sparse.linalg import splu

        return splu(self._precision[columns][:, columns].tocsc()).solve

    @cached_property
    def _precision(self) -> sparse.csr_array:
        return (self.factor.T @ self.factor).tocsr()


def patterns(unknown: Mask) -> Iterator[tuple[Indices, Indices]]:
    """Each set of rows that lack the same columns, with those columns. Complete rows are in none."""
    alike: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(unknown.any(axis=1)).tolist():
        alike.setdefault(unknown[row].tobytes(), []).append(row)
    return ((np.array(rows), np.flatnonzero(unknown[rows[0]])) for rows in alike.values())


def _on_all(units: Floats, rows: int) -> Floats:
    identity = np.eye(units.shape[1])
    lower = np.linalg.cholesky(units.T @ units + _LEAST_VARIANCE * identity)
    whitening = linalg.solve_triangular(lower, identity, lower=True) if len(lower) else lower
    return whitening * _allowance(rows, np.arange(len(lower)))[:, None]


def _on_a_few(units: Floats, rows: int) -> sparse.coo_array:
    count, most = units.shape[1], min(rows // _ROWS_FOR_EACH, _MOST_CANDIDATES)
    units, entries = np.asfortranarray(units), []
    for column, candidates, tried in _best_correlated(units, rows):
        parents, slopes, target = candidates, np.zeros(0), units[:, column]
        if len(candidates):
            parents = candidates[
                forward_selection(units[:, candidates], target[:, None], rows=rows, most=most, tried=tried)
            ]
            slopes = np.linalg.lstsq(units[:, parents], target)[0]
        variance = np.sum((target - units[:, parents] @ slopes) ** 2) + _LEAST_VARIANCE
        values = np.append(-slopes, 1.0) * _allowance(rows, len(parents)) / np.sqrt(variance)
        entries.append((values, np.full(len(values), column), np.append(parents, column)))
    values, *places = map(np.concatenate, zip(*entries, strict=True))
    return sparse.coo_array((values, tuple(places)), (count, count))


def _best_correlated(units: Floats, rows: int) -> Iterator[tuple[int, Indices, int]]:
    """Each column, its best candidates among those before it, and how many those are the best of."""
    single = units.astype(np.float32)
    for start in range(0, units.shape[1], _PANEL):
        first, stop = max(0, start - _REACH), start + _PANEL
        for column, sizes in enumerate(np.abs(single[:, start:stop].T @ single[:, first:stop]), start):
            tried = column - first
            if units.shape[1] <= _MOST_TRIED_IN_FULL:
                yield column, np.arange(column), tried
                continue
            # Forward selection would pass over a smaller correlation at its first step.
            likely = np.flatnonzero(rows * sizes[:tried] ** 2 > np.log(tried + 1))
            yield column, first + likely[np.argsort(-sizes[likely], kind="stable")[:_MOST_CANDIDATES]], tried


def _allowance(rows: int, regressors: Any) -> Any:
    """The sd of a regression's residuals, over that of its error in a new row."""
    return np.sqrt(np.maximum(rows - regressors - 1, 1) / (rows + regressors + 1))
