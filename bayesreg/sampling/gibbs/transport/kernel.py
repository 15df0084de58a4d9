"""The transport kernel, for many rows and more columns. O(rp) for a sweep, which reads U'Z twice.

The first pass draws each coefficient given the others, and keeps the residual e up to date: bⱼ is Normal with
precision (‖zⱼ‖² + penaltyⱼ)/σ², and with mean bⱼ + (zⱼ'e − penaltyⱼ·bⱼ)/(‖zⱼ‖² + penaltyⱼ). That alone leaves
σ and the strength almost still. The second pass moves them, by surrogate.py.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined, widen_vectors
from bayesreg._numba.ziggurat import fill_normals
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.kernel import Kernel, needs_least_squares
from bayesreg.sampling.gibbs.linalg.aligned import aligned_zeros
from bayesreg.sampling.gibbs.linalg.blas import scale
from bayesreg.sampling.gibbs.linalg.markers import has_markers
from bayesreg.sampling.gibbs.linalg.single import GROUP, Singles, UnitColumns, combine_exactly, group_of
from bayesreg.sampling.gibbs.scales.conditional import move_noise, stretch_signal
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.marginal import MARGINAL_MOVES
from bayesreg.sampling.gibbs.state import State, Target, sigma_of
from bayesreg.sampling.gibbs.sweep import Run, run_sweeps
from bayesreg.sampling.gibbs.transport.rotated import (
    RotatedMarkers,
    from_rows,
    row_multiple,
    to_rows,
    unit_product,
)
from bayesreg.sampling.gibbs.transport.surrogate import Surrogate, transport

_RELAXATION = -0.5  # each draw leans to the far side of its conditional mean (Adler 1981)
_SWEEPS_PER_REFRESH = 32  # of the fitted values, in double precision, so that no rounding error gathers
_FEWEST_CELLS = 10_000  # of Z. Below this the other kernels are as fast, and a pilot would only cost time.
_FEWEST_CELLS_FOR_HEAVY_TAILS = 2_000_000  # the surrogate is then poor, but the others are out of reach


class Residuals(NamedTuple):
    surrogate: Surrogate
    residual: Singles  # U'e/σ as the pass began
    gained: Singles  # by the fitted values in this pass, over σ. Summed apart, it keeps its digits.
    steps: Floats  # of each coefficient, as far as they are known
    gains: Floats  # how far a step grows with the product of its unit column and the residual
    age: Floats  # one number: sweeps since the last refresh


@compiled
def _refresh(state: State, work: Residuals) -> None:
    surrogate = work.surrogate
    combine_exactly(surrogate.columns, state.b, surrogate.along)
    for k in range(len(surrogate.along)):
        surrogate.along[k] /= surrogate.singular[k]
    work.age[0] = 0.0


@compiled
def _begin_steps(rng: np.random.Generator, state: State, work: Residuals) -> None:
    """All of each step that does not depend on the residual, in loops that vectorise."""
    b, normals, sigma = state.b, state.latent.normals, sigma_of(state)
    lengths = work.surrogate.columns.lengths
    noise = sigma * math.sqrt(1 - _RELAXATION**2)
    fill_normals(rng, normals)
    for j in range(len(b)):
        variance = 1.0 / (lengths[j] * lengths[j] + state.penalties[j])
        work.gains[j] = (1 - _RELAXATION) * variance * lengths[j] * sigma
        shrinking = (1 - _RELAXATION) * (variance * state.penalties[j]) * b[j]
        work.steps[j] = noise * math.sqrt(variance) * normals[j] - shrinking


@compiled
def _finish_step(work: Residuals, j: int, product: Singles, taken: float, inverse_sigma: float) -> float:
    """Returns the multiple of its unit column that the step adds to the fitted values, over σ.

    `product` is of its row of `units` with the residual, before its group's earlier steps had `taken` a part.
    """
    columns = work.surrogate.columns
    work.steps[j] += work.gains[j] * (unit_product(columns, j, float(product)) - taken)
    return work.steps[j] * (columns.lengths[j] * inverse_sigma)


@outlined
def _finish_steps(work: Residuals, inverse_sigma: float) -> None:
    """One loop adds a group's steps to the fitted values, and takes the next group's products."""
    columns = work.surrogate.columns
    units, overlaps, count = columns.units, columns.overlaps, len(columns.units) // GROUP
    residual, gained = to_rows(columns, work.residual, work.gained)
    widen_vectors(units)
    shift0 = shift1 = shift2 = shift3 = 0.0
    for group in range(count + 1):
        i0, i1, i2, i3 = group_of(units, max(group - 1, 0))
        j0, j1, j2, j3 = group_of(units, min(group, count - 1))
        last0, last1, last2, last3 = units[i0], units[i1], units[i2], units[i3]
        next0, next1, next2, next3 = units[j0], units[j1], units[j2], units[j3]
        by0 = np.float32(row_multiple(columns, i0, shift0))
        by1 = np.float32(row_multiple(columns, i1, shift1))
        by2 = np.float32(row_multiple(columns, i2, shift2))
        by3 = np.float32(row_multiple(columns, i3, shift3))
        product0 = product1 = product2 = product3 = np.float32(0.0)
        for k in range(len(residual)):
            total = gained[k] + (by0 * last0[k] + by1 * last1[k] + by2 * last2[k] + by3 * last3[k])
            gained[k], left = total, residual[k] - total
            product0 += next0[k] * left
            product1 += next1[k] * left
            product2 += next2[k] * left
            product3 += next3[k] * left
        if group < count:
            shift0 = _finish_step(work, j0, product0, 0.0, inverse_sigma)
            shift1 = _finish_step(work, j1, product1, overlaps[j1, 0] * shift0, inverse_sigma)
            taken = overlaps[j2, 0] * shift0 + overlaps[j2, 1] * shift1
            shift2 = _finish_step(work, j2, product2, taken, inverse_sigma)
            taken = overlaps[j3, 0] * shift0 + overlaps[j3, 1] * shift1 + overlaps[j3, 2] * shift2
            shift3 = _finish_step(work, j3, product3, taken, inverse_sigma)
    from_rows(columns, work.gained)


@compiled
def _draw_coefficients(rng: np.random.Generator, state: State, work: Residuals) -> None:
    surrogate, sigma = work.surrogate, sigma_of(state)
    singular, along = surrogate.singular, surrogate.along
    for k in range(len(along)):
        work.residual[k] = (surrogate.marginal.response[k] - singular[k] * along[k]) / sigma
        work.gained[k] = 0.0
    _begin_steps(rng, state, work)
    _finish_steps(work, 1.0 / sigma)
    for j in range(len(state.b)):
        state.b[j] += work.steps[j]
    for k in range(len(along)):
        along[k] += sigma * work.gained[k] / singular[k]


@compiled
def transport_step(
    rng: np.random.Generator, target: Target, state: State, work: Residuals, adapt: bool
) -> bool:
    surrogate, widths = work.surrogate, state.widths
    if work.age[0] >= _SWEEPS_PER_REFRESH:
        _refresh(state, work)
    work.age[0] += 1
    _draw_coefficients(rng, state, work)

    rss, cross, square = surrogate.marginal.floor, 0.0, 0.0
    for k in range(len(surrogate.along)):
        fitted = surrogate.singular[k] * surrogate.along[k]
        residual = surrogate.marginal.response[k] - fitted
        rss, cross, square = rss + residual**2, cross + residual * fitted, square + fitted**2
    growth, rise = stretch_signal(rng, target, state, cross, square, adapt)
    scale(surrogate.along, growth)
    move_noise(rng, target, state, rss + rise, target.dof, adapt)

    if widths[Move.MARGINAL_NOISE] or widths[Move.MARGINAL_SPREAD] or widths[Move.MARGINAL_BOTH]:
        transport(rng, target, state, surrogate, adapt)
    return True


@compiled
def _sweeps(run: Run) -> None:
    run_sweeps(transport_step, run)


class Transport(Kernel):
    name = "transport"
    moves = (*MARGINAL_MOVES, Move.SIGNAL, Move.NOISE, Move.SPREAD)
    essential_moves = (Move.NOISE,)  # the marginal moves only propose, so their widths overstate their steps
    sweeps = staticmethod(_sweeps)
    is_local = True

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        return needs_least_squares(regression)

    def workspace(self) -> Residuals:
        residual, gained = aligned_zeros(2, self.approximation.reduced.rank, np.float32)
        columns = self._columns.for_a_chain() if isinstance(self._columns, RotatedMarkers) else self._columns
        return Residuals(
            surrogate=Surrogate.of(self.approximation, columns),
            residual=residual,
            gained=gained,
            steps=np.zeros_like(self._columns.lengths),
            gains=np.zeros_like(self._columns.lengths),
            age=np.zeros(1),
        )

    def resume(self, workspace: Residuals, state: State) -> None:
        workspace.age[:] = _SWEEPS_PER_REFRESH

    @cached_property
    def _columns(self) -> UnitColumns | RotatedMarkers:
        design, spectrum = self.regression.design, self.approximation.spectrum
        return (
            RotatedMarkers.of(design, spectrum) if self._reads_markers else UnitColumns.of(spectrum.rotated)
        )

    @property
    def _reads_markers(self) -> bool:
        """U' is read three times in a sweep, so it must be much the smaller."""
        design = self.regression.design
        return has_markers(design) and design.dataset.weights is None and self.count > 2 * design.n

    @property
    def workspace_size(self) -> float:
        return self.count * (14 + self.approximation.reduced.rank / 8)

    @property
    def cost(self) -> float:
        rank = self.approximation.reduced.rank
        return 8000 + 60 * rank + self.count * (45 + (0.12 if self._reads_markers else 0.25) * rank)

    @property
    def condition(self) -> float:
        """Singles err in the fitted values by 6e-8 times their length over σ. The limits suit its square."""
        return 100 * float(np.sum(1 / self.approximation.shrinkage - 1))

    @property
    def is_promising(self) -> bool:
        rank, is_light = self.approximation.reduced.rank, not self.regression.favors_sparsity
        fewest = _FEWEST_CELLS if is_light else _FEWEST_CELLS_FOR_HEAVY_TAILS
        return self.count > rank and self.count * rank > fewest
