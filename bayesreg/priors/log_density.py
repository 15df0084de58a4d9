"""Every hyperprior as one family of densities of a logarithm, which is all that the kernels see of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats


class LogDensity(NamedTuple):
    """log p(x) = slope·x − rate·exp(power·x) − tail·log(1 + exp(power·(x − knee))), for x the logarithm.

    It is −∞ below `least`, which only the shape of an adaptive lasso has, and which `evaluate` leaves to it.
    """

    learned: bool = True
    slope: float = 0.0
    rate: float = 0.0
    tail: float = 0.0
    power: float = 0.0
    knee: float = 0.0
    least: float = -math.inf

    def value(self, x: Any) -> Any:
        """At a number or an array. Kernels call `evaluate`."""
        gamma_part = self.rate * np.exp(np.minimum(self.power * x, 700.0))
        value = self.slope * x - gamma_part - self.tail * np.logaddexp(0.0, self.power * (x - self.knee))
        return value if math.isinf(self.least) else np.where(x < self.least, -np.inf, value)

    def derivative(self, x: float) -> float:
        logistic = 0.5 + 0.5 * math.tanh(0.5 * self.power * (x - self.knee))
        return self.slope - self.power * (self.rate * math.exp(self.power * x) + self.tail * logistic)

    def decay(self, *, upwards: bool) -> float:
        """How fast log p(x) falls, far out on one side."""
        curved = self.power > 0 if upwards else self.power < 0
        if not self.learned or (curved and self.rate > 0):
            return math.inf
        slope = self.slope - curved * self.tail * self.power
        return -slope if upwards else slope

    @property
    def log_mass(self) -> float:
        """Of exp(`value`), by the Gamma or the Beta integral. It is 0 for a density that has neither term."""
        if math.isfinite(self.least):
            return self.slope * self.least - math.log(-self.slope)
        if not (self.rate or self.tail):
            return 0.0
        shape = self.slope / self.power
        common = math.lgamma(shape) - math.log(abs(self.power))
        if self.rate:
            return common - shape * math.log(self.rate)
        return common + math.lgamma(self.tail - shape) - math.lgamma(self.tail) + self.slope * self.knee

    @property
    def middle(self) -> float:
        """Where the slope changes or, if it never does, the median."""
        if math.isfinite(self.least):
            return self.least - math.log(2) / self.slope
        return self.knee if self.tail else -math.log(self.rate) / self.power


@compiled
def from_row(row: Floats) -> LogDensity:
    """An array can hold any number of them under one type, which a tuple cannot."""
    return LogDensity(
        learned=row[0] != 0, slope=row[1], rate=row[2], tail=row[3], power=row[4], knee=row[5], least=row[6]
    )


@compiled
def evaluate(density: LogDensity, x: float) -> float:
    value = density.slope * x
    if density.rate > 0:
        value -= density.rate * math.exp(density.power * x)
    if density.tail > 0:
        excess = density.power * (x - density.knee)
        value -= density.tail * (max(excess, 0.0) + math.log(1.0 + math.exp(-abs(excess))))
    return value


@compiled
def tangent(density: LogDensity, x: float) -> tuple[float, float]:
    """The value and the derivative."""
    value, slope = density.slope * x, density.slope
    if density.rate > 0:
        term = density.rate * math.exp(density.power * x)
        value, slope = value - term, slope - density.power * term
    if density.tail > 0:
        excess = density.power * (x - density.knee)
        small = math.exp(-abs(excess))
        value -= density.tail * (max(excess, 0.0) + math.log(1.0 + small))
        slope -= density.tail * density.power * (1.0 if excess > 0 else small) / (1.0 + small)
    return value, slope
