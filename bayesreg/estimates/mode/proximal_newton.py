"""The penalised maximum of any smooth log density, by proximal Newton steps (Lee, Sun and Saunders 2014).

Each step gives the exact solver a quadratic model in a *working set*: the coefficients that are not zero, and
those nearest to leaving it. The curvature comes from differences of the gradient. Its error can only slow the
steps, since the optimality conditions are checked with the gradient itself.

A point is stacked as in irls.py: the flat coefficients, and then the penalised.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from bayesreg._util.newton import minimize
from bayesreg._util.resources import require_memory, single_blas_thread
from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.errors import ComputationError
from bayesreg.estimates.mode.solver import Solver
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty, allowed_part

_NEWCOMERS = 200  # groups that may join the working set in one step, or as many as are in it
_DIFFERENCE = 1e-4  # in posterior sds
_LEAST_CURVATURE = 1e-10  # of the largest
_EXACT = 1e-13


class Maximum(NamedTuple):
    """`kkt` and `unique` are as in `Mode`."""

    point: Floats
    kkt: float
    unique: bool


@dataclass(frozen=True, eq=False)
class SmoothProblem:
    """To maximise log_density − penalty. `log_density` gives its value and its gradient at a point."""

    regression: Regression
    log_density: Callable[[Floats], tuple[float, Floats]]
    penalty: ColumnPenalty

    def solve(self, mean: Floats, sd: Floats) -> Maximum:
        """From the posterior's mean and sd. With many columns, only its largest coefficients start it."""
        flats, groups, point = self.regression.flats, self.penalty.groups, mean.copy()
        if self.penalty.l1.any():
            sizes = groups.magnitudes(point[flats:])
            point[flats:] *= sizes >= np.sort(sizes)[-_NEWCOMERS:][0]
        if not np.isfinite(self._objective(point)):
            point = mean.copy()
        if not np.isfinite(self._objective(point)):
            raise ComputationError(
                "Your model's density is zero at the posterior mean, so no mode can be sought."
            )
        units = np.where(sd > 0, sd, np.abs(mean).max() or 1.0)

        def propose(point: Floats) -> Floats:
            gradient = self.log_density(point)[1]
            return self._step(point, gradient, units) if np.isfinite(gradient).all() else point

        with single_blas_thread():
            point = minimize(self._objective, propose, lambda _, to: self._kkt(to), point, _EXACT).point
            kkt = self._kkt(point)
            return Maximum(point, kkt, kkt < np.inf and self._is_unique(point))

    def _objective(self, point: Floats) -> float:
        return self.penalty.cost(point[self.regression.flats :]) - self.log_density(point)[0]

    def _kkt(self, point: Floats) -> float:
        """The largest violation, relative to the largest gradient where the penalised coefficients are 0."""
        flats, gradient = self.regression.flats, self.log_density(point)[1]
        if not np.isfinite(gradient).all():
            return np.inf
        worst = max(
            self.penalty.violations(point[flats:], gradient[flats:]).max(), *np.abs(gradient[:flats]), 0
        )
        null = np.abs(
            self.log_density(np.append(point[:flats], np.zeros(len(point) - flats)))[1][flats:]
        ).max()
        pull = np.max(self.penalty.l1 + self.penalty.l2 * np.abs(point[flats:]))
        return float(worst / (max(null if np.isfinite(null) else 0.0, 1e-3 * pull) or 1.0))

    def _working_set(self, b: Floats, gradient: Floats) -> Indices:
        groups = self.penalty.groups
        if not self.penalty.l1.any():
            return np.arange(len(b))
        is_in = (groups.magnitudes(b) > 0) | (self.penalty.l1 == 0)
        pulls = groups.magnitudes(allowed_part(gradient, self.penalty.signs))
        pressure = np.divide(pulls, self.penalty.l1, out=np.zeros(len(b)), where=~is_in)
        room = max(_NEWCOMERS, int(is_in.sum()))
        return np.flatnonzero(
            is_in | (pressure >= max(np.sort(pressure)[-room:][0], min(0.9, pressure.max())))
        )

    def _step(self, point: Floats, gradient: Floats, units: Floats) -> Floats:
        """The maximum of the quadratic model. Curvature of the wrong sign is reversed, so that it has one."""
        flats = self.regression.flats
        working = self._working_set(point[flats:], gradient[flats:])
        used = np.append(np.arange(flats), flats + working)
        require_memory(
            6.0 * len(used) ** 2, "The mode of your model", "Use fewer columns, or a Laplace prior."
        )
        curvature = np.empty((len(used), len(used)))
        for row, j in zip(curvature, used, strict=True):
            shift = _DIFFERENCE * units[j] * (np.arange(len(point)) == j)
            change = self.log_density(point - shift)[1] - self.log_density(point + shift)[1]
            row[:] = np.nan_to_num(change[used], nan=0, posinf=0, neginf=0) * units[used] / (2 * _DIFFERENCE)
        values, vectors = linalg.eigh((curvature + curvature.T) / 2)
        largest = np.abs(values).max() or np.abs(gradient * units).max()
        roots = np.sqrt(np.maximum(np.abs(values), _LEAST_CURVATURE * largest))
        columns = roots[:, None] * vectors.T / units[used]
        y = columns @ point[used] + vectors.T @ (gradient * units)[used] / roots

        reduced = ReducedProblem.of(columns[:, flats:], columns[:, :flats], y, ["a flat term"] * flats)
        penalty = self.penalty.among(working)
        solver = Solver(reduced, self.regression.factors[working], penalty.groups, penalty.signs)
        b = solver.solve_by_column(penalty, start=point[flats + working])
        proposal = np.zeros(len(point))
        proposal[used] = np.append(reduced.flat(b), b)
        return proposal

    def _is_unique(self, point: Floats) -> bool:
        """As it is for the least squares in the same columns that has this solution and this gradient."""
        if not self.penalty.l1.any():
            return True
        flats, reduced = self.regression.flats, self.regression.design.reduced
        b, gradient = point[flats:], self.log_density(point)[1][flats:]
        residual = linalg.lstsq((reduced.Z / reduced.lengths).T, gradient / reduced.lengths)[0]
        solver = Solver.of(self.regression, replace(reduced, y=reduced.Z @ b + residual))
        solver.solve_by_column(self.penalty, start=b)
        return solver.is_unique()
