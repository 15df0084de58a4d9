"""Forward selection that can add a few nearly collinear columns at once, when only their contrast matters."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.model import Regression
from bayesreg.priors.hyperpriors import Hyperprior

_MOST_COLUMNS = 30
_LEAST_GAIN = 3.0  # in log-likelihood for each column, beyond what picking the best one gives by chance
_LARGEST_SET = 5
_COLLAPSE = 0.19  # a partial correlation of 0.9. Below it, a chain finds the set one column at a time.
_LEAST_CORRELATION = 0.4  # with its nearest column, for one to be a combination of a few others
_ROUNDING = 1e-12  # what is left of a unit column's square when the others determine it
_CORRELATION_CELLS = 1 << 21  # held at a time


def forward_selection(regression: Regression, reduced: ReducedProblem) -> list[Floats]:
    """Sparse least-squares fits: one before each set of collinear columns is added, and the last."""
    dof, columns, residual = regression.design.dof, reduced.Z / reduced.lengths, reduced.y.copy()
    singles = np.arange(columns.shape[1])[:, None]
    collinear, by_chance = _collinear_sets(columns, min(_LARGEST_SET, dof // 4)), math.log(len(singles))

    def best_of(sets: Indices) -> tuple[float, list[int]]:
        """The highest gain in log-likelihood, beyond what is asked of so many columns, and its set."""
        explained = _explained(columns, residual, sets)
        best, rss = int(np.argmax(explained)), reduced.floor + float(residual @ residual)
        if isinstance(regression.sigma, Hyperprior):
            gain = -dof / 2 * math.log(max(1 - explained[best] / rss, 1e-16)) if rss else 0.0
        else:
            gain = explained[best] / (2 * regression.sigma**2)
        return gain - by_chance - _LEAST_GAIN * sets.shape[1], sets[best].tolist()

    chosen: list[int] = []
    supports = []
    while len(chosen) < min(_MOST_COLUMNS, dof // 3 + 1):
        excess, added = best_of(singles)
        if excess <= 0:
            excess, added = max(map(best_of, collinear), default=(0.0, []))
            if excess <= 0:
                break
            supports.append(chosen)
        for j in added:
            if (square := columns[:, j] @ columns[:, j]) > _ROUNDING:
                direction = columns[:, j] / math.sqrt(square)
                residual -= (direction @ residual) * direction
                columns -= np.outer(direction, direction @ columns)
        chosen = list(dict.fromkeys(chosen + added))

    fits = np.zeros((len(supports) + 1, columns.shape[1]))
    for fit, support in zip(fits, [*supports, chosen], strict=True):
        lengths = reduced.lengths[support]
        fit[support] = np.linalg.lstsq(reduced.Z[:, support] / lengths, reduced.y)[0] / lengths
    return list(fits)


def _explained(columns: Floats, residual: Floats, sets: Indices) -> Floats:
    """The fall in the RSS from least squares on each row of `sets`."""
    members = columns.T[sets]
    products, gram = members @ residual, members @ members.mT + _ROUNDING * np.eye(sets.shape[1])
    return np.vecdot(products, np.linalg.solve(gram, products[..., None])[..., 0])


def _collinear_sets(columns: Floats, largest: int) -> list[Indices]:
    """For each size, the sets in which one column is nearly a combination of the others.

    Each column is regressed on the others by orthogonal matching pursuit. A set is kept if its last member
    takes away most of what was left.
    """
    rows = np.ascontiguousarray(columns.T, dtype=np.float32)
    height = max(1, _CORRELATION_CELLS // len(rows))
    found: dict[int, list[list[int]]] = defaultdict(list)
    for start in range(0, len(rows), height):
        sets = np.arange(start, min(start + height, len(rows)))[:, None]
        left = rows[sets[:, 0]]
        for size in range(2, min(max(largest, 2), len(rows)) + 1):
            products = np.abs(left @ rows.T)
            np.put_along_axis(products, sets, -1.0, axis=1)
            sets, before = np.column_stack([sets, products.argmax(axis=1)]), np.vecdot(left, left)
            basis = np.linalg.qr(rows[sets[:, 1:]].mT).Q
            left = left - np.matvec(basis, np.vecmat(left, basis))
            after = np.vecdot(left, left)
            found[size] += sets[after < _COLLAPSE * before].tolist()
            going = (after < 1 - _LEAST_CORRELATION**2) & (after > 1e-6)  # single precision ends there
            sets, left = sets[going], left[going]
    return [np.array(sets) for sets in found.values() if sets]
