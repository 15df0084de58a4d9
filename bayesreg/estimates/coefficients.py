"""One value of all the coefficients, in the scaled form that estimates are computed in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.design.design import Design

NO_EFFECTS = np.zeros(0)


class Coefficients(NamedTuple):
    """`scaled` has one entry for each column of Z, and `intercept` is the linear predictor where Z is 0.

    `effects` has one entry for each cluster.
    """

    scaled: Floats
    intercept: float
    effects: Floats = NO_EFFECTS

    @classmethod
    def profiled(cls, design: Design, penalized: Floats) -> Coefficients:
        """With the intercept and the unpenalised coefficients at their least-squares values given these."""
        return cls(design.assemble(penalized, design.reduced.flat(penalized)), design.y_center)

    @classmethod
    def of_stacked(cls, design: Design, stacked: Floats, effects: Floats = NO_EFFECTS) -> Coefficients:
        """From coefficients in the order of `Regression.columns`."""
        first, flats = int(design.intercept), design.n - design.dof
        scaled = design.assemble(stacked[flats:], stacked[first:flats])
        return cls(scaled, float(stacked[0]) if first else 0.0, effects)

    def stacked(self, design: Design) -> Floats:
        used = np.concatenate([design.unpenalized, design.penalized])
        return np.append([self.intercept] * design.intercept, self.scaled[used])
