"""Which starts lead to different basins: regions of the posterior that a chain seldom leaves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.sparse_columns import in_rows, without_shifts
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.chain import Chain, Tick
from bayesreg.sampling.gibbs.kernel import Kernel
from bayesreg.sampling.gibbs.state import Draws, Position

_WARM_UP, _DRAWS = 40, 240
_LONG_THIN = 5
_LEAST_GAP = 0.1  # between two clouds of draws, as a share of their widths
_PROBED_ROWS = 50


class Features:
    """What tells basins apart: the coefficients, the log of every scale, and the farthest rows' fit."""

    def __init__(self, regression: Regression) -> None:
        self._probes = np.zeros((len(regression.factors), 0))
        # A baseline's intercept and gaps follow the rest, and a posterior does not have them in this form.
        self._first = int(regression.design.intercept and not regression.has_intercept)
        self._nuisances = len(regression.nuisances) - len(regression.family.gaps)
        if not regression.is_least_squares:
            columns = regression.columns[self._first :]
            farthest = np.argsort(-(without_shifts(columns) ** 2).sum(axis=0))[:_PROBED_ROWS]
            self._probes = in_rows(columns, farthest)

    def __call__(self, points: Draws | Position) -> Floats:
        coefficients = np.concatenate([points.flat[..., self._first :], points.b], axis=-1)
        nuisances = points.nuisances[..., : self._nuisances]
        return np.concatenate([coefficients, points.logs, nuisances, coefficients @ self._probes], -1)


class Boundary(NamedTuple):
    """One feature's value in the middle of the gap between two clouds, and their medians."""

    feature: int
    threshold: float
    medians: tuple[float, float]

    @classmethod
    def between(cls, one: Floats, other: Floats) -> Boundary | None:
        """None if the clouds overlap in every feature."""
        lower, middle, upper = np.stack([np.quantile(x, [0.01, 0.5, 0.99], axis=0) for x in (one, other)], 1)
        gap, widths = lower.max(axis=0) - upper.min(axis=0), np.sum(upper - lower, axis=0)
        scores = gap / np.where(widths > 0, widths, np.inf)
        if scores[best := int(np.argmax(scores))] < _LEAST_GAP:
            return None
        return cls(best, upper[:, best].min() + gap[best] / 2, (middle[0, best], middle[1, best]))

    def is_beyond(self, features: Floats) -> np.ndarray:
        """Whether each point is on the second cloud's side."""
        return (features[..., self.feature] > self.threshold) == (self.medians[1] > self.threshold)

    def crossings(self, features: Floats) -> int:
        """How often a chain went all the way from one median to the other."""
        values = features[:, self.feature]
        sides = np.sign(values - self.threshold)[
            (values <= min(self.medians)) | (values >= max(self.medians))
        ]
        return int(np.count_nonzero(np.diff(sides)))


@dataclass(frozen=True, eq=False)
class Basin:
    """A short chain's draws in one region."""

    kernel: Kernel
    draws: Draws
    rng: np.random.Generator
    tick: Tick

    @cached_property
    def continued(self) -> Draws:
        """Those draws and a longer run from the last of them, which may leave the region."""
        more = _run(Chain(self.kernel, self.rng, self.tick, start=self.draws.position(-1)), _LONG_THIN)
        return Draws(*map(np.concatenate, zip(self.draws, more, strict=True)))


class Partition:
    """The basins found so far, and the rule that gives every point to one of them."""

    def __init__(self, regression: Regression) -> None:
        self.features = Features(regression)
        self.basins: list[Basin] = []
        self._boundaries: list[list[Boundary]] = []  # between each basin and those before it

    def explore(self, kernel: Kernel, rng: np.random.Generator, tick: Tick) -> bool:
        """Run a short chain from the kernel's start, and say whether it found a new basin."""
        draws = _run(Chain(kernel, rng, tick), thin=1)
        ends = [draws.part(slice(_DRAWS // 3)), draws.part(slice(-_DRAWS // 3, None))]
        moved = Boundary.between(*map(self.features, ends)) is not None
        added = [self._add(Basin(kernel, each, rng, tick)) for each in (ends if moved else [draws])]
        return any(added)

    def locate(self, points: Draws | Position) -> Indices:
        """Each point's basin: the one that is left when each in turn has challenged the last winner."""
        features = self.features(points)
        winner = np.zeros(features.shape[:-1], dtype=np.intp)
        for challenger, boundaries in enumerate(self._boundaries):
            for holder, boundary in enumerate(boundaries):
                winner[(winner == holder) & boundary.is_beyond(features)] = challenger
        return winner

    def draws_in(self, index: int) -> Draws:
        draws = self.basins[index].continued
        return draws.part(self.locate(draws) == index)

    def _add(self, new: Basin) -> bool:
        clouds = [self.features(basin.draws) for basin in (*self.basins, new)]
        boundaries = list(filter(None, (Boundary.between(cloud, clouds[-1]) for cloud in clouds[:-1])))
        if len(boundaries) < len(self.basins):
            return False
        for basin, boundary in zip(self.basins, boundaries, strict=True):
            # Short chains that mix slowly look apart too. A round trip shows that nothing stands between.
            if any(boundary.crossings(self.features(each.continued)) >= 2 for each in (basin, new)):
                return False
        self.basins.append(new)
        self._boundaries.append(boundaries)
        return True


def _run(chain: Chain, thin: int) -> Draws:
    chain.warm_up(_WARM_UP)
    draws = Draws.empty((_DRAWS,), chain.state, latent=True)
    chain.fill(draws, thin)
    return draws
