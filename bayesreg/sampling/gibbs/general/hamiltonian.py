"""The general kernels, which sample any family under any prior from the likelihood's own derivatives.

Each step costs O(np). `newton` takes few, after factorising the curvature at a cost of p³. `hamiltonian` uses
its diagonal. `stretching` adds a longer trajectory, on which the spreads move too.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.design.sparse_columns import SparseColumns, weighted_squares
from bayesreg.model import Regression
from bayesreg.model.kernel_rows import KernelRows
from bayesreg.sampling.gibbs.effects.newton import EffectSteps, step_effects
from bayesreg.sampling.gibbs.general import stretching
from bayesreg.sampling.gibbs.general.gaps import Gaps, move_gaps
from bayesreg.sampling.gibbs.general.jumps import Jumps, jump
from bayesreg.sampling.gibbs.general.one_sided import OneSided, redraw_one_sided
from bayesreg.sampling.gibbs.general.parameters import Parameters, move_parameters
from bayesreg.sampling.gibbs.general.rates import move_rates, rate_moves
from bayesreg.sampling.gibbs.general.stretching import Stretching, follow_stretch
from bayesreg.sampling.gibbs.general.trajectory import MOST_STEPS, Curvature, Trajectory, follow_trajectory
from bayesreg.sampling.gibbs.general.walls import Walls
from bayesreg.sampling.gibbs.kernel import Kernel
from bayesreg.sampling.gibbs.likelihood import (
    Likelihood,
    needs_latent_weights,
    predict,
    stretch_predictor,
    stretch_signal,
)
from bayesreg.sampling.gibbs.linalg.columns import ENTRY_COST
from bayesreg.sampling.gibbs.linalg.markers import Markers, markers_of
from bayesreg.sampling.gibbs.reflection import RareColumns, reflect_rare_columns
from bayesreg.sampling.gibbs.scales.directions import Move, first_widths
from bayesreg.sampling.gibbs.selection.pareto_moves import ParetoMoves
from bayesreg.sampling.gibbs.state import State, Target
from bayesreg.sampling.gibbs.sweep import Run, run_sweeps

_SWEEPS_PER_REFRESH = 16  # of the linear predictor
_POWER_STEPS = 12
_ROUGH_CONDITION = 1e4  # below it, single precision gets a step right to 1e-5 of its length
_MOST_FACTORED = 700  # columns of a wide table. A pilot of such slow sweeps is too short to judge them.


class Dynamics(NamedTuple):
    likelihood: Likelihood
    importance: Floats  # each row's share of the curvature, or zeros if there is no intercept to move
    trajectory: Trajectory
    walls: Walls | None
    jumps: Jumps | None
    one_sided: OneSided
    effect_steps: EffectSteps
    parameters: Parameters
    gaps: Gaps
    stretching: Stretching
    rates: ParetoMoves
    rare: RareColumns | None
    age: Floats  # one number: sweeps since the last refresh


@compiled
def _step(rng: np.random.Generator, target: Target, state: State, work: Dynamics, adapt: bool) -> bool:
    data = work.likelihood
    if work.age[0] >= _SWEEPS_PER_REFRESH:
        predict(state, data)
        work.age[0] = 0.0
    work.age[0] += 1
    move_rates(rng, target, state, data, work.rates, adapt)
    jump(rng, target, state, data, work.jumps)
    drawn = follow_trajectory(rng, state, data, work.trajectory, work.walls, adapt)
    redraw_one_sided(rng, state, data, work.one_sided)
    step_effects(rng, target, state, data, work.effect_steps, adapt)
    move_gaps(rng, state, data, work.gaps, adapt)
    follow_stretch(rng, target, state, data, work.stretching, work.trajectory, adapt)
    move_parameters(rng, target, state, data, work.parameters, adapt)
    stretch_predictor(rng, target, state, data, adapt)
    stretch_signal(rng, target, state, data, work.importance, adapt)
    reflect_rare_columns(rng, target, state, data, work.rare)
    return drawn


@compiled
def _sweeps(run: Run) -> None:
    run_sweeps(_step, run)


class Newton(Kernel):
    name = "newton"
    moves = (Move.NOISE, Move.SIGNAL, Move.PREDICTOR, Move.SPREAD)
    sweeps = staticmethod(_sweeps)
    is_dense: ClassVar[bool] = True

    @classmethod
    def unmet_need(cls, regression: Regression) -> str | None:
        return None  # with or without a point mass, or signs

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        return None

    def workspace(self) -> Dynamics:
        regression, data = self.regression, Likelihood.of(self.regression, self._rows, self._markers)
        moves_intercept = regression.design.intercept and not regression.is_least_squares
        importance = moves_intercept * self._weights / self._weights.sum()
        gaps = Gaps.of(regression.family, self._gap_curvature)
        log_spread = math.log(self.approximation.spread)
        penalized = self._rows.columns[len(self._rows.columns) - self.count :]
        return Dynamics(
            likelihood=data,
            importance=importance,
            trajectory=Trajectory.of(
                self._curvature, len(data.y), *self._length_and_angle, is_rough=self._is_rough
            ),
            walls=Walls.of(regression, len(self._rows.columns)),
            jumps=Jumps.of(regression, penalized, importance) if regression.has_point_mass else None,
            one_sided=OneSided.of(regression),
            effect_steps=EffectSteps.of(regression, data),
            parameters=Parameters.of(regression, data),
            gaps=gaps,
            stretching=Stretching.of(gaps.address, log_spread, self._stretched_squares, len(data.y)),
            rates=rate_moves(regression, weighted_squares(penalized, self._weights)),
            rare=RareColumns.of(regression),
            age=np.zeros(1),
        )

    def resume(self, workspace: Dynamics, state: State) -> None:
        workspace.age[:] = _SWEEPS_PER_REFRESH

    @property
    def workspace_size(self) -> float:
        size, n = self._rows.columns.shape
        return 14.0 * n + (size + self.regression.clusters.count) * (10 + size * self.is_dense)

    @property
    def cost(self) -> float:
        regression, (length, angle) = self.regression, self._length_and_angle
        (size, n), clusters = self._rows.columns.shape, regression.clusters.count
        each_step = 300 + 5 * n + self._passes_cost * (1 + clusters / n) + 0.5 * size**2 * self.is_dense
        factoring = (0.01 * size + 0.03 * clusters + 1) * size**2 * self.is_dense
        family = regression.family
        slices = len(regression.effect_blocks) + len(family.parameters) + family.has_sigma + bool(family.gaps)
        others = 1000 + 40 * size + n * (15 + 25 * slices + 0.5 * size * regression.has_point_mass)
        return others + factoring + (0.5 + min(MOST_STEPS, length / angle)) * each_step

    @property
    def condition(self) -> float:
        return self.approximation.condition

    @property
    def is_promising(self) -> bool:
        """Other kernels do better with a σ to learn, and so do latent weights with more columns than rows."""
        regression = self.regression
        if regression.signs.any():  # nothing else moves collinear columns together
            return self.count < regression.design.n or not self.is_dense
        if regression.family.is_least_squares:
            return False
        is_tall = regression.design.n > len(regression.columns)
        if self.is_dense and not is_tall and self.count > _MOST_FACTORED:
            return False
        return needs_latent_weights(regression) is not None or (is_tall and not regression.family.has_sigma)

    @property
    def _is_rough(self) -> bool:
        return self.condition < _ROUGH_CONDITION

    @property
    def _passes_cost(self) -> float:
        """Of a step's two passes over the columns."""
        columns = self._rows.columns
        if isinstance(columns, SparseColumns):
            return 2 * ENTRY_COST * columns.values.nnz
        return (0.22 if self._is_rough else 0.4) * columns.size

    @cached_property
    def _rows(self) -> KernelRows:
        return self.regression.reduced_rows if self.regression.is_least_squares else self.regression.all_rows

    @cached_property
    def _markers(self) -> Markers | None:
        return None if self.regression.is_least_squares else markers_of(self.regression)

    @property
    def _stretched_squares(self) -> Floats:
        return np.zeros(0)

    @cached_property
    def _held(self) -> Regression:
        return self.regression.holding(self.approximation.nuisances)

    @cached_property
    def _linear(self) -> Floats:
        return self._held.linear(self.approximation.coefficients, self.approximation.effects)

    @cached_property
    def _weights(self) -> Floats:
        if self.regression.family.is_least_squares:
            return self._rows.weights
        return self._held.working(self._linear, self.approximation.sigma)[0]

    @cached_property
    def _gap_curvature(self) -> Floats:
        has_gaps = bool(self.regression.family.gaps)
        return self._held.row_likelihood.gap_curvature(self._linear) if has_gaps else np.zeros((0, 0))

    def _absorbed(self, columns: Floats) -> Floats:
        if self.regression.family.is_least_squares:
            return columns[:, :0]
        return self._held.row_likelihood.absorbed(columns, self._linear)

    @cached_property
    def _curvature(self) -> Curvature:
        added = self.approximation.sigma**2 * self.approximation.wall_precisions(self.regression)
        added = np.pad(added, (len(self._rows.columns) - self.count, 0))
        return Curvature.of(
            self._rows, self._weights, self._absorbed, added, self._markers, is_dense=self.is_dense
        )

    @cached_property
    def _length_and_angle(self) -> tuple[float, float]:
        """A quarter turn, and a first guess at the step, which is smaller with few rows for each column."""
        rows_each = self.regression.design.n / (self.regression.flats + self.count)
        return 0.5 * math.pi, min(1.4, 0.25 * math.sqrt(rows_each) + 0.2)


class Hamiltonian(Newton):
    name = "hamiltonian"
    is_dense = False
    is_local = True
    is_stretched: ClassVar[bool] = False

    @classmethod
    def reads(cls, regression: Regression) -> bool:
        return not (regression.design.is_sparse and regression.family.is_least_squares)

    @property
    def is_promising(self) -> bool:
        """Where many columns can put ranks in order, a short pilot would miss how slowly the spread moves."""
        regression = self.regression
        is_ridge_long = (
            regression.family.response.has_baseline
            and 2 * self.count > regression.design.n
            and not (regression.favors_sparsity or Stretched.unmet_need(regression))
        )
        if regression.design.is_sparse:
            return needs_latent_weights(regression) is not None and is_ridge_long == self.is_stretched
        return super().is_promising and self.count > 20 and is_ridge_long == self.is_stretched

    @cached_property
    def _length_and_angle(self) -> tuple[float, float]:
        """A quarter turn of a typical coefficient, in steps that suit the stiffest direction."""
        if not self.count:
            return 0.5 * math.pi, 0.5
        approximation = self.approximation
        prior_sd = approximation.spread * approximation.unit_sd
        sd = approximation.sd
        Z = approximation.reduced.Z
        inflation = np.mean(np.maximum((1 - approximation.determined) * (prior_sd / sd) ** 2, 1.0))
        relative = sd / approximation.sigma
        vector, stiffest = np.random.default_rng(0).standard_normal(self.count), 1.0
        for _ in range(_POWER_STEPS):
            vector = relative * (Z @ (relative * vector) @ Z) + (sd / prior_sd) ** 2 * vector
            vector /= (stiffest := float(np.linalg.norm(vector)))
        return 0.5 * math.pi * math.sqrt(inflation), min(0.5, stiffest**-0.5)


class Stretched(Hamiltonian):
    name = "stretching"
    is_stretched = True
    essential_moves = (Move.SIGNAL, Move.PREDICTOR)  # whose widths set the mass of t

    @classmethod
    def unmet_need(cls, regression: Regression) -> str | None:
        if regression.family.has_sigma or regression.has_point_mass or regression.signs.any():
            return "a family with no σ, and coefficients with no signs and no point mass"
        is_learned = len(regression.factors) and first_widths(regression, [Move.SIGNAL]).any()
        return None if is_learned else "learned strengths"

    @property
    def cost(self) -> float:
        n = len(self._rows.y)
        return super().cost + stretching.LENGTH / stretching.FIRST_ANGLE * (300 + 10 * n + self._passes_cost)

    @cached_property
    def _stretched_squares(self) -> Floats:
        return weighted_squares(self._rows.columns, self._weights)
