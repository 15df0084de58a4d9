"""A Cholesky factor that columns join and leave, for the ridge regression on a changing set of them.

With Z those columns, L·L' = Z'Z + diag(penalties), W = L⁻¹Z' and t = L⁻¹Z'y. A new column z adds the row
(Wz, d) to L, where d² = penalty + ‖z‖² − ‖Wz‖². That multiplies the marginal likelihood by

    √penalty/d · exp(tₖ²/2σ²)

where tₖ is the new entry of t.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats, Indices
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot, multiply, scale

_SIZE, _WHITENED = 0, 1  # places in `counts`


class Factor(NamedTuple):
    lower: Floats  # L
    whitened: Floats  # W. Its last row is worked out only when needed, as most columns leave at once.
    solved: Floats  # t
    members: Indices  # the column that each row is for
    counts: Indices  # of the members, and of the rows of W that are ready

    @classmethod
    def empty(cls, capacity: int, rank: int) -> Factor:
        return cls(
            lower=np.zeros((capacity, capacity)),
            whitened=np.zeros((capacity, rank)),
            solved=np.zeros(capacity),
            members=np.zeros(capacity, np.intp),
            counts=np.zeros(2, np.intp),
        )


@compiled
def size_of(factor: Factor) -> int:
    return factor.counts[_SIZE]


@compiled
def truncate(factor: Factor, size: int) -> None:
    """Keep only the first members."""
    factor.counts[_SIZE], factor.counts[_WHITENED] = size, min(size, factor.counts[_WHITENED])


@outlined
def _whiten_last(factor: Factor, columns: Floats) -> None:
    k = factor.counts[_WHITENED]
    if k < size_of(factor):
        row = factor.whitened[k]
        copy(row, columns[factor.members[k]])
        for i in range(k):
            add_multiple(row, -factor.lower[k, i], factor.whitened[i])
        scale(row, 1.0 / factor.lower[k, k])
        factor.counts[_WHITENED] += 1


@compiled
def append(
    factor: Factor, columns: Floats, j: int, square: float, product: float, penalty: float, sigma: float
) -> float:
    """Add column j, given ‖z‖² and z'y. Returns the rise in the log marginal likelihood."""
    k = size_of(factor)
    if k:
        _whiten_last(factor, columns)
        row = factor.lower[k, :k]
        copy(factor.whitened[k], columns[j])  # BLAS needs doubles
        multiply(factor.whitened[:k], factor.whitened[k], row)
        square, product = max(0.0, square - dot(row, row)), product - dot(row, factor.solved)
    factor.lower[k, k] = pivot = math.sqrt(penalty + square)
    factor.solved[k], factor.members[k] = product / pivot, j
    factor.counts[_SIZE] += 1
    return 0.5 * ((factor.solved[k] / sigma) ** 2 - math.log(1.0 + square / penalty))


@outlined
def find_residual(factor: Factor, columns: Floats, y: Floats, out: Floats) -> None:
    """out ← y − W't, which the ridge regression leaves."""
    _whiten_last(factor, columns)
    copy(out, y)
    for k in range(size_of(factor)):
        add_multiple(out, -factor.solved[k], factor.whitened[k])


@outlined
def remove(factor: Factor, columns: Floats, j: int) -> None:
    """Take out column j. The rows after it move up, and Givens rotations make L triangular again."""
    _whiten_last(factor, columns)
    lower, solved, last, place = factor.lower, factor.solved, size_of(factor) - 1, 0
    while factor.members[place] != j:
        place += 1
    for k in range(place, last):
        factor.members[k] = factor.members[k + 1]
        copy(lower[k, : k + 2], lower[k + 1])
    for k in range(place, last):
        length = math.hypot(lower[k, k], lower[k, k + 1])
        cosine, sine = lower[k, k] / length, lower[k, k + 1] / length
        for i in range(k, last):
            lower[i, k], lower[i, k + 1] = _rotated(cosine, sine, lower[i, k], lower[i, k + 1])
        solved[k], solved[k + 1] = _rotated(cosine, sine, solved[k], solved[k + 1])
        row, following = factor.whitened[k], factor.whitened[k + 1]
        for i in range(len(row)):
            row[i], following[i] = _rotated(cosine, sine, row[i], following[i])
    truncate(factor, last)


@compiled
def _rotated(cosine: float, sine: float, one: float, other: float) -> tuple[float, float]:
    return cosine * one + sine * other, cosine * other - sine * one


@outlined
def draw_members(
    rng: np.random.Generator, factor: Factor, columns: Floats, sigma: float, b: Floats, residual: Floats
) -> None:
    """Their coefficients are L'⁻¹(t + σ·noise), whose fit leaves the residual. The factor is then empty."""
    solved = factor.solved
    for k in range(size_of(factor)):
        solved[k] += sigma * standard_normal(rng)
    for k in range(size_of(factor) - 1, -1, -1):
        j, value = factor.members[k], solved[k] / factor.lower[k, k]
        add_multiple(solved[:k], -value, factor.lower[k])
        add_multiple(residual, -value, columns[j])
        b[j] = value
    truncate(factor, 0)
