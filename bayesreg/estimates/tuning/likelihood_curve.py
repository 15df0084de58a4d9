"""The marginal likelihood of a strength, read from its posterior draws.

The posterior divided by the hyperprior is the likelihood, so a bin's share of the draws over its share of the
hyperprior is the mean likelihood in that bin. Here x is the log of the strength over the scale of its
half-Cauchy hyperprior, and draws of x are flat arrays with one chain after another.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats

_BATCHES = 40  # runs of consecutive draws, whose scatter gives the standard errors
_VALLEY_BINS, _VALLEY_ERRORS = 100, 5.0  # the deepest of many bins must be well beyond chance
_LEVELS = (0.02, 0.06, *np.linspace(0.14, 0.86, 7), 0.94, 0.98)  # quantiles that divide a mode into bins
_COARSE_LEVELS, _FEW_DRAWS = (0.1, 0.35, 0.65, 0.9), 4_000
_BANDWIDTH = 0.75  # in posterior sds


class Histogram:
    """`heights` is the log of the mean likelihood between `edges`, up to a constant."""

    def __init__(self, x: Floats, cuts: Floats) -> None:
        self.edges = np.unique([-np.inf, *cuts, np.inf])
        batches = np.array([np.histogram(part, self.edges)[0] for part in np.array_split(x, _BATCHES)])
        counts = np.maximum(batches.sum(axis=0), 0.5)  # a chain that repeats a value can leave a bin empty
        self.heights = np.log(counts / _hyperprior_mass(self.edges))
        self._shares = batches * _BATCHES / counts

    def is_above(self, first: int, second: int, *, errors: float = 3.0) -> bool:
        """Whether one bin is higher than another by more than this many standard errors."""
        error = np.std(self._shares[:, first] - self._shares[:, second], ddof=1) / math.sqrt(_BATCHES)
        return bool(self.heights[first] - self.heights[second] > errors * error)

    def highest(self, start: int, stop: int) -> int:
        return start + int(np.argmax(self.heights[start:stop]))


class Peak(NamedTuple):
    bin: int  # the highest between two valleys
    draws: Floats  # all those between the valleys


class LikelihoodCurve:
    """Each peak gets bins and a bandwidth of its own, since pooled ones would straddle the valleys."""

    def __init__(self, x: Floats) -> None:
        self._x = x
        fine = Histogram(x, np.quantile(x, np.linspace(0, 1, _VALLEY_BINS + 1)[1:-1]))
        valleys = _valleys(fine, 0, len(fine.heights))
        ranges = list(itertools.pairwise([-np.inf, *valleys, np.inf]))
        modes = [x[(lower <= x) & (x < upper)] for lower, upper in ranges]
        cuts = [np.quantile(mode, _COARSE_LEVELS if len(mode) < _FEW_DRAWS else _LEVELS) for mode in modes]
        self.histogram = histogram = Histogram(x, np.concatenate([valleys, *cuts]))
        peaks = [
            Peak(histogram.highest(*np.searchsorted(histogram.edges, ends).tolist()), mode)
            for ends, mode in zip(ranges, modes, strict=True)
        ]
        self.peaks = sorted(peaks, key=lambda peak: -histogram.heights[peak.bin])  # the highest first

    def locate(self, peak: Peak) -> float:
        """Fit a cubic to the log likelihood near the peak, by local Poisson regression, and recentre."""
        ends = self.histogram.edges[peak.bin : peak.bin + 2]
        center = float(np.mean(np.clip(ends, peak.draws.min(), peak.draws.max())))
        bandwidth = _BANDWIDTH * float(np.ptp(np.quantile(peak.draws, [0.16, 0.84]))) / 2
        steps, near = np.linspace(-4, 4, 162), np.linspace(-1, 1, 2001)  # in bandwidths
        for _ in range(20):
            edges = center + bandwidth * steps
            counts = np.histogram(self._x, edges)[0].astype(float)
            cubic = _local_cubic((steps[:-1] + steps[1:]) / 2, counts, _hyperprior_mass(edges))
            move = near[np.argmax(np.polyval(cubic, near))]
            center += bandwidth * move / 2
            if abs(move) < 0.002:
                break
        return center


def _valleys(histogram: Histogram, start: int, stop: int) -> list[float]:
    """Points, in order, at which these bins are clearly lower than some bin on each side."""
    heights = histogram.heights[start:stop]
    rims = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    if not np.any(rims > heights):
        return []
    deepest = start + int(np.argmax(rims - heights))
    sides = (histogram.highest(start, deepest), histogram.highest(deepest + 1, stop))
    if not all(histogram.is_above(side, deepest, errors=_VALLEY_ERRORS) for side in sides):
        return []
    middle = float(np.mean(histogram.edges[deepest : deepest + 2]))
    return [*_valleys(histogram, start, deepest), middle, *_valleys(histogram, deepest + 1, stop)]


def _hyperprior_mass(edges: Floats) -> Floats:
    """Of a half-Cauchy between logarithms, less a constant factor. The nearer tail keeps the digits."""
    return np.abs(
        np.where(edges[:-1] < 0, np.diff(np.arctan(np.exp(edges))), np.diff(np.arctan(np.exp(-edges))))
    )


def _local_cubic(t: Floats, counts: Floats, exposure: Floats) -> Floats:
    """The f of counts ~ Poisson(exposure·exp f(t)), with a Normal kernel's weights (Loader 1996)."""
    from scipy.optimize import minimize

    powers, kernel = np.vander(t, 4), np.exp(-(t**2) / 2)
    observed, baseline = kernel * counts / (kernel @ counts), kernel * exposure / (kernel @ exposure)

    def expected(cubic: Floats) -> Floats:
        return baseline * np.exp(powers @ cubic)

    return minimize(
        lambda cubic: expected(cubic).sum() - observed @ powers @ cubic,
        np.zeros(4),
        method="trust-exact",
        jac=lambda cubic: (expected(cubic) - observed) @ powers,
        hess=lambda cubic: powers.T * expected(cubic) @ powers,
        options={"gtol": 1e-7, "max_trust_radius": 4.0},  # a longer step could overflow the exponential
    ).x
