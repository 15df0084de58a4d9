"""As much of a sparse matrix's spectrum as a few dozen products with it can show."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.design.least_squares import Spectrum

_STEPS = 60
_PROBES, _STEPS_OF_PROBE = 4, 20
_ROUNDING = 1e-11

type Gram = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class KrylovSpectrum(Spectrum):
    """Within the Krylov spaces of some vectors, where ridge regression is accurate at every penalty.

    What depends on all the singular values is estimated: a determinant from random probes (Ubaru, Chen and
    Saad 2017), and a coefficient's variance from its own column.
    """

    gram: Gram
    lengths: Floats  # of the scaled columns

    @classmethod
    def of(
        cls, Z: Any, y: Floats, lengths: Floats, column_scale: Floats, towards: Floats | None
    ) -> KrylovSpectrum:
        def gram(vector: Floats) -> Floats:
            return (Z @ (column_scale * vector) @ Z) * column_scale

        products = (y @ Z) * column_scale
        starts = [products] if towards is None else list(towards)
        if not np.any(starts):
            starts = [np.random.default_rng(0).standard_normal(len(lengths))]
        squares, directions = _ritz_pairs(gram, starts, _STEPS)
        singular = np.sqrt(squares)
        response = directions @ products / singular
        floor = max(float(y @ y - response @ response), 0.0)
        rotated = singular[:, None] * directions / column_scale
        return cls(singular, rotated, column_scale, response, floor, gram, lengths * column_scale)

    def log_determinants(self, log_ratios: Floats) -> Floats:
        squares, counts = self._density
        return np.logaddexp(0.0, 2 * log_ratios[:, None] + np.log(squares)) @ counts

    def determined(self, ratio: float) -> Floats:
        """Each column loses the same share of its information to the others, so that the total is right."""
        from scipy.optimize import brentq

        def shares(squares: Floats) -> Floats:
            return 1 - 1 / (1 + squares * ratio**2)

        squares, counts = self._density
        total, own = shares(squares) @ counts, self.lengths**2
        if not shares(1e-12 * own).sum() < total < shares(own).sum():
            return shares(own)
        return shares(
            np.exp(brentq(lambda x: shares(np.exp(x) * own).sum() - total, np.log(1e-12), 0.0)) * own
        )

    def shrunk_noise(self, noise: Floats, ratio: float) -> Floats:
        return noise / np.hypot(1.0, self.lengths * ratio)

    @cached_property
    def _density(self) -> tuple[Floats, Floats]:
        """Squared singular values, and how many each stands for."""
        count, parts = len(self.lengths), []
        if count <= _PROBES * _STEPS_OF_PROBE:  # the exact ones then cost no more
            squares, _ = _ritz_pairs(self.gram, list(np.eye(count)), count)
            return squares, np.ones(len(squares))
        for probe in np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, count)):
            squares, directions = _ritz_pairs(self.gram, [probe], _STEPS_OF_PROBE)
            parts.append((squares, (directions @ probe) ** 2 / _PROBES))
        squares, counts = map(np.concatenate, zip(*parts, strict=True))
        return squares, counts


def _ritz_pairs(gram: Gram, starts: list[Floats], steps: int) -> tuple[Floats, Floats]:
    """By Lanczos's method, with each vector made orthogonal to all before it. The largest come first."""
    width = len(starts[0])
    basis, images = np.empty((2, min(width, steps + steps // 4 * (len(starts) - 1)), width))
    waiting, count = list(starts), 0
    while waiting and count < len(basis):
        vector = waiting.pop(0)
        size = np.linalg.norm(vector)
        for _ in range(2):
            vector = vector - (basis[:count] @ vector) @ basis[:count]
        if (length := np.linalg.norm(vector)) > _ROUNDING * size:
            basis[count] = vector / length
            images[count] = gram(basis[count])
            waiting.append(images[count])
            count += 1
    squares, turn = np.linalg.eigh(basis[:count] @ images[:count].T)
    kept = np.flatnonzero(squares > 1e-14 * squares.max(initial=0.0))[::-1]
    return squares[kept], turn[:, kept].T @ basis[:count]
