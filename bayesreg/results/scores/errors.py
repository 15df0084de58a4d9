"""What the errors of held-out predictions show, beyond their mean."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bayesreg._util.types import Floats, Indices
from bayesreg.families.base import Family
from bayesreg.validation.folds import Units

_LEAST_GAIN = 0.005  # of the squared error; a smaller one can be Monte Carlo error
_VERY_FEW = 0.01  # of the rows


@dataclass(frozen=True, eq=False)
class Errors:
    """The held-out responses, with the row of the `units` that each belongs to."""

    units: Units
    rows: Indices
    weights: Floats
    y: Floats
    family: Family

    def are_clearly_smaller(self, predicted: Floats, other: Floats) -> bool:
        """One far row can swamp the standard error of a gain in squares, so absolute errors may show it."""
        own, theirs = self._losses(predicted), self._losses(other)
        gains = [
            np.bincount(self.rows, worse - each, len(self.units.counts))
            for each, worse in zip(own, theirs, strict=True)
        ]
        critical = stdtrit(self.units.total - 1, 0.975)
        is_clear = any(each.sum() > critical * self.units.standard_error(each) for each in gains)
        return bool(is_clear and own[0].sum() < (1 - _LEAST_GAIN) * theirs[0].sum())

    def beat_guess(self, predicted: Floats, guess: Floats) -> bool:
        """And the held-out rows' own average, since the training rows' can be worse than that."""
        average = np.broadcast_to(self.family.response.average(self.y, self.weights), guess.shape)
        own, spread = (self._losses(each)[0].sum() for each in (predicted, average))
        return self.are_clearly_smaller(predicted, guess) and bool(own < (1 - _LEAST_GAIN) * spread)

    def outliers(self, predicted: Floats) -> int:
        """How many rows hold over half of the squared error, if very few do."""
        if not self._are_distances:
            return 0
        squares = self._losses(predicted)[0]
        count = int(np.searchsorted(np.cumsum(np.sort(squares)[::-1]), squares.sum() / 2, side="right")) + 1
        return count if count <= _VERY_FEW * len(squares) else 0

    def median_miss(self, predicted: Floats) -> float | None:
        if not self._are_distances:
            return None
        misses = np.abs(self.y - predicted)
        return float(np.quantile(misses, 0.5, weights=self.weights, method="inverted_cdf"))

    @property
    def _are_distances(self) -> bool:
        return not (self.family.response.is_bounded or self.family.is_partial)

    def _losses(self, predicted: Floats) -> list[Floats]:
        return self.family.response.losses(self.y, predicted, self.weights)
