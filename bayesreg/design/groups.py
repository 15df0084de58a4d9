"""Coefficients that a prior takes together."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesreg._util.types import Floats, Indices


@dataclass(frozen=True, eq=False)
class Groups:
    """A partition of some coefficients. A group's members need not be neighbours.

    `index` has each coefficient's group, and the groups are numbered in the order of their first members.
    """

    index: Indices

    @classmethod
    def of(cls, labels: Indices) -> Groups:
        _, firsts, index = np.unique(labels, return_index=True, return_inverse=True)
        return cls(np.argsort(np.argsort(firsts))[index])

    @classmethod
    def singles(cls, count: int) -> Groups:
        return cls(np.arange(count))

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.index)

    @property
    def are_single(self) -> bool:
        return len(self.sizes) == len(self.index)

    @cached_property
    def firsts(self) -> Indices:
        """Each group's first member."""
        return self._order[self._starts]

    @property
    def members(self) -> list[Indices]:
        return np.split(self._order, self._starts)[1:]

    def sums(self, values: Floats, axis: int = -1) -> Floats:
        """One for each group, along an axis that runs over the coefficients."""
        if self.are_single:
            return values
        return np.add.reduceat(np.take(values, self._order, axis), self._starts, axis)

    def norms(self, b: Floats) -> Floats:
        """Each group's Euclidean length."""
        return np.hypot.reduceat(np.abs(b)[self._order], self._starts) if len(b) else b

    def magnitudes(self, b: Floats) -> Floats:
        """For each coefficient, its group's root mean square: |b| in a group of one.

        A group of m adds up to √m·‖b‖, so these turn the lasso's formulas into the group lasso's.
        """
        return np.abs(b) if self.are_single else (self.norms(b) / np.sqrt(self.sizes))[self.index]

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.index, kind="stable")

    @cached_property
    def _starts(self) -> Indices:
        return np.cumsum(self.sizes) - self.sizes
