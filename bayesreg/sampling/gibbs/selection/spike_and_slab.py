"""The coordinate and collapsed kernels for a prior with a point mass, by indicators.py."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats, Indices
from bayesreg.model import Regression
from bayesreg.priors.spike_and_slab import expected_inclusion
from bayesreg.sampling.gibbs.gaussian.latent_weights import Weighted
from bayesreg.sampling.gibbs.gaussian.pairs import PairedKernel
from bayesreg.sampling.gibbs.kernel import sparse_start
from bayesreg.sampling.gibbs.linalg.aligned import aligned_zeros
from bayesreg.sampling.gibbs.linalg.blas import dot
from bayesreg.sampling.gibbs.linalg.factor import Factor
from bayesreg.sampling.gibbs.neighbors import correlated_pairs
from bayesreg.sampling.gibbs.scales.conditional import move_noise, stretch_signal
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.selection.indicators import Indicators, adapt_attention, draw_indicators
from bayesreg.sampling.gibbs.selection.odds import PriorOdds, draw_probabilities, is_swappable
from bayesreg.sampling.gibbs.state import State, Target

_MOST_WORK = 2e8  # the room for included columns, times the cells of Z
_LEAST_ROOM = 16
_FEWEST_SINGLES = 100_000  # cells of Z
_MOST_SIGNAL = 1000.0  # the length of y over σ, for singles


@compiled
def _step(rng: np.random.Generator, target: Target, state: State, work: Indicators, adapt: bool) -> bool:
    draw_indicators(rng, state, work)
    if adapt and not work.room:
        adapt_attention(work)
    draw_probabilities(rng, target, state, work.odds, work.included)
    rss, cross, square = work.floor, 0.0, 0.0
    for i in range(len(work.y)):
        residual, fitted = work.residual[i], work.y[i] - work.residual[i]
        rss, cross, square = rss + residual**2, cross + residual * fitted, square + fitted**2
    rise = stretch_signal(rng, target, state, cross, square, adapt)[1]
    move_noise(rng, target, state, rss + rise, target.dof, adapt)
    return True


@compiled
def _refresh(state: State, weighted: Weighted, work: Indicators) -> None:
    for j in range(len(state.b)):
        work.squares[j] = dot(work.columns[j], work.columns[j])


class CoordinateSpikes(PairedKernel):
    """Each group's indicator with its own coefficients, given the others'. O(rp) for a sweep."""

    name = "coordinate"
    moves = (Move.SIGNAL, Move.NOISE, Move.PREDICTOR, Move.SPREAD)
    step, refresh = staticmethod(_step), staticmethod(_refresh)
    draws_indicators = True
    is_local = True
    neighbors: ClassVar[int] = 4  # of each column, to swap with

    def fixed_problem(self) -> Indicators:
        reduced = self.approximation.reduced
        y = np.pad(reduced.y, (0, self._columns.shape[1] - reduced.rank))
        return self.problem(self._columns, y, reduced.floor)

    def first_coefficients(self, rng: np.random.Generator) -> Floats:
        return sparse_start(self, rng, self.rank)

    @property
    def room(self) -> int:
        return 0

    @property
    def step_size(self) -> float:
        return self._capacity * (self._capacity + self.rank) + 3.0 * self.count

    @property
    def step_cost(self) -> float:
        sizes = self.regression.groups.sizes
        considered = 1.0 if self.room else min(1.0, 0.3 + 64 / len(sizes))
        return (
            1000 + 20 * self.count + considered * (30 * self.count + 0.15 * self.rank * float(sizes @ sizes))
        )

    @property
    def condition(self) -> float:
        return self.approximation.condition

    @property
    def is_promising(self) -> bool:
        """With few rows, it sticks in rare models for so long that a pilot would not see them end."""
        has_few_rows = 2 * self.rank < self.count and self.rank**2 * self.count < _MOST_WORK
        return not has_few_rows or _expected_count(self.regression) > self.rank / 2

    def problem(self, columns: Floats, y: Floats, floor: float) -> Indicators:
        groups = self.regression.groups
        return Indicators(
            columns=columns,
            squares=np.einsum("jk,jk->j", columns, columns, dtype=float),
            y=y,
            floor=floor,
            members=np.argsort(groups.index, kind="stable"),
            starts=np.append(0, np.cumsum(groups.sizes)),
            pairs=self._pairs,
            odds=PriorOdds.of(self.regression),
            room=self.room,
            included=np.zeros(len(groups.sizes), dtype=bool),
            attention=np.ones(len(groups.sizes)),
            typical=np.full(len(groups.sizes), 0.01),
            residual=np.zeros(len(y)),
            factor=Factor.empty(self._capacity, len(y)),
            ridge_residual=np.zeros(len(y)),
        )

    @property
    def _capacity(self) -> int:
        return max(self.room, int(self.regression.groups.sizes.max()))

    @cached_property
    def _columns(self) -> Floats:
        """Memory bounds the speed. Singles err in the fitted values by 6e-8 times their length."""
        signal = np.linalg.norm(self.approximation.reduced.y) / self.approximation.sigma
        lengths = self.approximation.reduced.lengths
        is_safe = signal < _MOST_SIGNAL and lengths.min() > 1e-15 and lengths.max() < 1e15
        is_single = is_safe and self.count * self.rank > _FEWEST_SINGLES
        columns = aligned_zeros(self.count, self.rank, np.float32 if is_single else float)
        columns[:, : self.rank] = self.approximation.reduced.Z.T
        return columns

    @cached_property
    def _pairs(self) -> Indices:
        columns = correlated_pairs(self.approximation.reduced.Z.T, self.neighbors)
        pairs = self.regression.groups.index[columns[is_swappable(self.regression, columns)]]
        return np.ascontiguousarray(np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0))


class CollapsedSpikes(CoordinateSpikes):
    """Each group's indicator with all k included coefficients integrated out. At most O(krp) for a sweep."""

    name = "collapsed"
    is_local = False
    neighbors = 8

    @property
    def room(self) -> int:
        """A sweep's cost also grows as the cube of the columns that are in, which the rank does not bound."""
        affordable = max(_LEAST_ROOM, min(2 * self.rank, int(_MOST_WORK / (self.rank * self.count))))
        return min(self.count, max(affordable, int(self.regression.groups.sizes.max())))

    @property
    def step_cost(self) -> float:
        """For a guess at how many columns are in. Groups of several always look promising."""
        sizes, included = self.regression.groups.sizes, min(self.room / 2, 4 + self.rank / 8)
        considered = sizes[sizes > 1].sum() + self.count / 8 + 4 * self.neighbors * included
        return super().step_cost + considered * (100 + 0.15 * included * self.rank)

    @property
    def is_promising(self) -> bool:
        return _LEAST_ROOM * self.rank * self.count <= _MOST_WORK


def _expected_count(regression: Regression) -> float:
    """Of the included columns, under the prior."""
    return sum(
        len(block.columns) * (expected_inclusion(block.shape) if block.prior.has_point_mass else 1.0)
        for block in regression.blocks
    )
