"""The transport kernel for clustered rows. Its step sees the response less the effects, in the same basis.

With e the cells' effects, that response is U'y − C'e, where C holds each cell's weighted sums of U's columns.
So the effects cost r for each cell, and the one factorisation still serves the whole run.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.model.kernel_rows import ClusterCells
from bayesreg.sampling.gibbs.effects.draws import ClusterSums, add_effects, draw_effects, held_effects
from bayesreg.sampling.gibbs.gaussian.latent_weights import draw_flat, flat_residual
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, combine_rows, dot, multiply
from bayesreg.sampling.gibbs.scales.marginal import Marginal
from bayesreg.sampling.gibbs.state import State, Target, with_more_dof
from bayesreg.sampling.gibbs.sweep import Run, run_sweeps
from bayesreg.sampling.gibbs.transport.kernel import Residuals, Transport, transport_step
from bayesreg.sampling.gibbs.transport.surrogate import Surrogate


class CellSums(NamedTuple):
    """Weighted sums over each cell. y is projected off the flat columns, whose orthonormal basis is Q."""

    totals: Floats
    of_y: Floats
    of_basis: Floats  # C, by cell
    of_flats: Floats  # of Q, by column
    response: Floats  # U'y
    squares: float  # of y
    flat_system: Floats  # as `ReducedProblem.flat_system`, with the intercept


class ClusteredResiduals(NamedTuple):
    residuals: Residuals
    sums: CellSums
    clusters: ClusterSums
    flat_system: Floats  # for y less the effects
    zeros: Floats
    effects: Floats  # of each cell
    residual: Floats  # each cell's mean
    fitted: Floats  # U'Zb


@compiled
def _with_floor(work: Residuals, floor: float) -> Residuals:
    old, marginal = work.surrogate, work.surrogate.marginal
    surrogate = Surrogate(
        columns=old.columns,
        singular=old.singular,
        marginal=Marginal(marginal.diagonal, marginal.off_diagonal, marginal.response, floor),
        unit_sd=old.unit_sd,
        along=old.along,
        logs=old.logs,
        log_ratios=old.log_ratios,
        weights=old.weights,
        changes=old.changes,
        scaled_changes=old.scaled_changes,
        products=old.products,
        moved=old.moved,
    )
    return Residuals(surrogate, work.residual, work.gained, work.steps, work.gains, work.age)


@compiled
def _step(
    rng: np.random.Generator, target: Target, state: State, work: ClusteredResiduals, adapt: bool
) -> bool:
    sums, effects, residual, surrogate = work.sums, work.effects, work.residual, work.residuals.surrogate
    response = surrogate.marginal.response
    add_effects(state, work.clusters, work.zeros, effects)
    combine_rows(effects, sums.of_basis, response, keep=0.0)
    for k in range(len(response)):
        response[k] = sums.response[k] - response[k]
    outside = sums.squares - dot(response, response)  # the sum of squares that no column reaches
    for cell in range(len(effects)):
        outside += effects[cell] * (sums.totals[cell] * effects[cell] - 2 * sums.of_y[cell])
    for k in range(len(state.flat)):
        along = dot(sums.of_flats[k], effects)
        work.flat_system[k, -1], outside = sums.flat_system[k, -1] - along, outside - along * along
    count, squares = held_effects(state, work.clusters, len(work.clusters.places))
    given = _with_floor(work.residuals, max(outside, 0.0) + squares)
    transport_step(rng, with_more_dof(target, count), state, given, adapt)
    draw_flat(rng, state, work.flat_system)

    for k in range(len(response)):
        work.fitted[k] = -surrogate.singular[k] * surrogate.along[k]
    multiply(sums.of_basis, work.fitted, residual)
    for k in range(len(state.flat)):
        add_multiple(residual, flat_residual(state, sums.flat_system, k), sums.of_flats[k])
    for cell in range(len(effects)):
        residual[cell] = (residual[cell] + sums.of_y[cell]) / sums.totals[cell] - effects[cell]
    draw_effects(rng, target, state, work.clusters, sums.totals, residual, 0, adapt)
    return True


@compiled
def _sweeps(run: Run) -> None:
    run_sweeps(_step, run)


class ClusteredTransport(Transport):
    sweeps = staticmethod(_sweeps)

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        if regression.design.encoder.has_slopes:
            return "no random slopes"
        return (
            None
            if regression.is_wide_with_clusters
            else "Gaussian noise, and with clusters more columns than rows"
        )

    def workspace(self) -> Any:
        cells = len(self._sums.totals)
        return ClusteredResiduals(
            residuals=super().workspace(),
            sums=self._sums,
            clusters=ClusterSums.of(self.regression, self._cells.clusters),
            flat_system=self._sums.flat_system.copy(),
            zeros=np.zeros(cells),
            effects=np.zeros(cells),
            residual=np.zeros(cells),
            fitted=np.zeros(self.approximation.reduced.rank),
        )

    def resume(self, workspace: Any, state: State) -> None:
        super().resume(workspace.residuals, state)

    @property
    def cost(self) -> float:
        return super().cost + self._cells.of_rows.count * (60 + 0.8 * self.approximation.reduced.rank)

    @cached_property
    def _cells(self) -> ClusterCells:
        return ClusterCells.of(self.regression.clusters)

    @cached_property
    def _sums(self) -> CellSums:
        regression, spectrum, by_cell = self.regression, self.approximation.spectrum, self._cells.of_rows.sums
        weights, flats = regression.row_weights, regression.flats
        roots, penalized = np.sqrt(weights), regression.columns[flats:]
        basis, factor = linalg.qr((roots * regression.columns[:flats]).T, mode="economic")
        cross, along = (penalized @ (roots[:, None] * basis)).T, (roots * regression.y) @ basis
        y, of_flats = roots * regression.y - basis @ along, by_cell(roots[:, None] * basis)
        of_columns = by_cell(weights[:, None] * penalized.T) - of_flats @ cross
        return CellSums(
            totals=by_cell(weights),
            of_y=by_cell(roots * y),
            of_basis=(of_columns * spectrum.column_scale**2) @ spectrum.rotated.T / spectrum.singular**2,
            of_flats=np.ascontiguousarray(of_flats.T),
            response=np.array(spectrum.response),
            squares=float(y @ y),
            flat_system=np.ascontiguousarray(np.column_stack([factor, cross, along])),
        )
