"""Penalised least squares by products with the columns alone.

Accelerated proximal gradient steps (Beck and Teboulle 2009) find which coefficients are zero. Newton steps by
conjugate gradients then settle the rest, however collinear their columns are. Neither raises the objective.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg, lsmr

from bayesreg._util.types import Floats, Mask
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.penalty import ColumnPenalty, allowed_part

_EXACT = 1e-14  # of the largest gradient at zero
_MOST_ROUNDS, _PATIENCE = 300, 12
_PROXIMAL_STEPS, _NEWTON_STEPS, _HALVINGS = 12, 200, 8
_OUT_OF_STEPS = 7  # as `lsmr` says it
_DAMPING = 1e-12  # of a column's curvature, since columns may be copies of each other


@dataclass(eq=False)
class Descent:
    """Each call of `solve` starts from `b`, which is the last solution."""

    problem: ReducedProblem
    b: Floats
    tolerance: float = 0.0  # how far a coefficient may stay from its best value, in standard errors
    _overlap: float = 1.0  # a bound on the curvature, in units of the columns' own

    def solve(self, penalty: ColumnPenalty) -> Floats:
        self._penalty, self._squares = penalty, penalty.groups.magnitudes(self.problem.lengths) ** 2
        self._is_kinked = (penalty.l1 > 0) | (penalty.signs != 0)
        least, idle, value = np.inf, 0, np.inf
        self.b = allowed_part(self.b, penalty.signs)
        for turn in range(2 * _MOST_ROUNDS):
            residual = self.problem.y - self.problem.Z @ self.b
            gradient = self._gradient = residual @ self.problem.Z
            error = np.max(penalty.violations(self.b, gradient) / np.sqrt(self._squares)) / self._size
            value, before = self._objective(residual, self.b), value
            idle, least = 0 if error < least or value < before * (1 - 1e-13) else idle + 1, min(error, least)
            enough = max(_EXACT, self.tolerance * np.sqrt(np.mean(residual**2)) / self._size)
            if error <= enough or idle == _PATIENCE:
                break
            if turn % 2 or not self._is_kinked.any():
                self._newton_step(residual, gradient, value, max(min(0.1, error**0.5), enough / error / 10))
            else:
                self._proximal_steps(residual, gradient, value)
        return self.b

    def is_unique(self) -> bool:
        """Whether the columns at the threshold are independent. If so, a random mix of them can be undone."""
        penalty, Z = self._penalty, self.problem.Z
        pulls = penalty.groups.magnitudes(allowed_part(self._gradient, penalty.signs))
        is_tied = ((self.b != 0) | (pulls >= penalty.l1 * (1 - 1e-9))) & (penalty.l2 == 0)
        if not (is_tied.any() and self.b.any()):
            return True
        groups, units = penalty.groups, is_tied / self.problem.lengths
        if not groups.are_single:  # a group can move only along its gradient
            units = (
                is_tied
                * self._gradient
                / np.maximum(groups.norms(self._gradient * self.problem.lengths), 1e-300)[groups.index]
            )
        system = LinearOperator(
            (Z.shape[0], len(groups.sizes)),
            lambda x: Z @ (units * x[groups.index]),
            lambda residual: groups.sums(units * (residual @ Z)),
            dtype=float,
        )
        planted = np.random.default_rng(0).standard_normal(len(groups.sizes)) * is_tied[groups.firsts]
        found, reason = lsmr(system, system @ planted, atol=1e-13, btol=1e-13, conlim=1e12, maxiter=10_000)[
            :2
        ]
        return bool(reason == _OUT_OF_STEPS or np.abs(found - planted).max() < 1e-4)

    @cached_property
    def _size(self) -> float:
        problem = self.problem
        return max(
            np.abs(problem.y @ problem.Z / problem.lengths).max(), 1e-3 * float(np.linalg.norm(problem.y))
        )

    def _objective(self, residual: Floats, b: Floats) -> float:
        return float(residual @ residual) / 2 + self._penalty.cost(b)

    def _shrunk(self, point: Floats, gradient: Floats) -> Floats:
        """The minimum of the penalty, plus a quadratic that bounds the loss."""
        penalty, curvature = self._penalty, self._overlap * self._squares
        pull = allowed_part(curvature * point + gradient + penalty.l2 * penalty.location, penalty.signs)
        sizes = penalty.groups.magnitudes(pull)
        return pull * np.maximum(sizes - penalty.l1, 0.0) / ((sizes + 1e-300) * (curvature + penalty.l2))

    def _proximal_steps(self, residual: Floats, gradient: Floats, value: float) -> None:
        Z, point, left = self.problem.Z, self.b, residual
        self._overlap *= 0.8
        for turn in range(_PROXIMAL_STEPS):
            while True:
                step = self._shrunk(point, gradient) - point
                change = Z @ step
                if not (ratio := float(change @ change / (self._squares @ step**2 or 1.0))) > self._overlap:
                    break
                self._overlap = max(1.5 * self._overlap, ratio)
            b, new_residual = point + step, left - change
            if (new_value := self._objective(new_residual, b)) > value and turn:
                return
            momentum = turn / (turn + 3)
            point, left = b + momentum * (b - self.b), new_residual + momentum * (new_residual - residual)
            self.b, residual, value, gradient = b, new_residual, new_value, left @ Z

    def _newton_step(self, residual: Floats, gradient: Floats, value: float, tolerance: float) -> None:
        """In the coefficients that are not at a kink. Any that would pass through zero stops there."""
        penalty, b, Z = self._penalty, self.b, self.problem.Z
        sizes = penalty.groups.magnitudes(b)
        is_free: Mask = (sizes > 0) | ~self._is_kinked
        signs = np.divide(b, sizes, out=np.zeros(len(b)), where=sizes > 0)
        counts = penalty.groups.sizes[penalty.groups.index]
        bending = np.divide(penalty.l1, sizes, out=np.zeros(len(b)), where=(sizes > 0) & (counts > 1))
        diagonal = penalty.l2 + bending + _DAMPING * self._squares
        units = is_free / np.sqrt(self._squares + diagonal)

        def curvature(x: Floats) -> Floats:
            step = units * x
            product = Z @ step @ Z + diagonal * step
            if bending.any():  # a group's norm is straight along its own direction
                product -= bending * signs * penalty.groups.sums(signs * step)[penalty.groups.index] / counts
            return units * product

        slope = gradient - penalty.l2 * (b - penalty.location) - penalty.l1 * signs
        system = LinearOperator((len(b), len(b)), curvature, dtype=float)
        step = units * cg(system, units * slope, rtol=tolerance, maxiter=_NEWTON_STEPS)[0]
        reach = np.divide(
            -b, step, out=np.ones(len(b)), where=self._is_kinked & (counts == 1) & (b * (b + step) < 0)
        )
        for share in [*(each for each in 0.5 ** np.arange(_HALVINGS) if each > reach.min()), reach.min()]:
            trial = b + share * step
            trial[
                self._is_kinked
                & (penalty.groups.sums(trial * b) <= 1e-15 * penalty.groups.sums(b * b))[penalty.groups.index]
            ] = 0.0
            left = residual - Z @ (trial - b)
            if self._objective(left, trial) <= value * (1 + 1e-15):
                self.b = trial
                return
