"""The linear algebra of an active set: the columns whose coefficients are free to move."""

from __future__ import annotations

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from bayesreg._util.types import Floats, Indices, Mask

DEPENDENT = 1e-8  # a unit-length column this near the span of others adds nothing to it
_ROTATIONS_LIMIT = 8  # past this many columns, one factorisation is cheaper than rotating each one out


class LassoSystem:
    """Linearly independent columns of A, with a QR factorisation that follows them as they come and go."""

    def __init__(self, A: Floats) -> None:
        self.A = A
        self.active: Indices = np.zeros(0, dtype=np.intp)
        self._Q, self._R = np.zeros((len(A), 0), order="F"), np.zeros((0, 0), order="F")

    def add(self, candidates: Indices) -> int:
        """Admit as many as keep the columns independent, and say how many that was."""
        size = len(self.active)
        if size == len(self.A):
            return 0
        block = self.A[:, candidates]
        inside = self._Q.T @ block
        Q, R, order = linalg.qr(block - self._Q @ inside, mode="economic", pivoting=True, check_finite=False)
        count = min(int(np.sum(np.abs(np.diag(R)) > DEPENDENT)), len(self.A) - size)
        if count == 0:
            return 0
        Q, R, order = Q[:, :count], R[:count, :count], order[:count]
        # Projecting a second time restores the orthogonality that cancellation cost.
        leak = self._Q.T @ Q
        Q, correction = linalg.qr(Q - self._Q @ leak, mode="economic", check_finite=False)
        factor = np.zeros((size + count,) * 2, order="F")
        factor[:size, :size], factor[size:, size:] = self._R, correction @ R
        factor[:size, size:] = inside[:, order] + leak @ R
        self._Q, self._R = np.hstack([self._Q, Q]), factor
        self.active = np.append(self.active, candidates[order])
        return count

    def remove(self, leaving: Mask) -> None:
        positions, Q, R = np.flatnonzero(leaving), self._Q, self._R
        self.active = self.active[~leaving]
        size = len(self.active)
        if size > positions[0] and len(positions) <= _ROTATIONS_LIMIT:
            for position in positions[::-1]:
                Q, R = linalg.qr_delete(Q, R, position, which="col", overwrite_qr=True, check_finite=False)
        elif size > (first := positions[0]):
            R = R[:, ~leaving]
            turn, R[first:size, first:] = linalg.qr(R[first:, first:], mode="economic", check_finite=False)
            Q[:, first:size] = Q[:, first:] @ turn
        self._Q, self._R = np.asfortranarray(Q[:, :size]), np.asfortranarray(R[:size, :size])

    def solve(self, slope: Floats) -> Floats:
        """The Newton step."""
        return lapack.dpotrs(self._R, slope)[0]

    def express(self, column: int) -> Floats:
        """The combination of the active columns that is nearest to another column."""
        return lapack.dtrtrs(self._R, self._Q.T @ self.A[:, column])[0]


class ElasticNetSystem:
    """Any columns of A. A ridge keeps their system regular, and it is solved on its shorter side."""

    def __init__(self, A: Floats, ridge: Floats) -> None:
        self.A = A
        self.active: Indices = np.zeros(0, dtype=np.intp)
        self._ridge = ridge

    def add(self, candidates: Indices) -> int:
        self.active = np.append(self.active, candidates)
        return len(candidates)

    def remove(self, leaving: Mask) -> None:
        self.active = self.active[~leaving]

    def solve(self, slope: Floats) -> Floats:
        # A weaker ridge would drown in rounding. The floor changes the steps, not where they lead.
        root = np.sqrt(np.maximum(self._ridge[self.active], 1e-13 * len(slope)))
        columns, slope = self.A[:, self.active] / root, slope / root
        if len(root) <= len(columns):
            return _solve_shifted(columns.T @ columns, slope) / root
        return (slope - columns.T @ _solve_shifted(columns @ columns.T, columns @ slope)) / root


def _solve_shifted(gram: Floats, right: Floats) -> Floats:
    gram[np.diag_indices_from(gram)] += 1.0
    return linalg.cho_solve(linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False), right)
