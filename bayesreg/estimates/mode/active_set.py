"""A primal active-set method for the lasso and the elastic net.

With the active coefficients' signs fixed, the objective is quadratic (Osborne, Presnell and Turlach 2000).
Each round minimises it, dropping coefficients that reach zero, and then admits columns that violate the KKT
conditions. The objective falls in every round, so no signed active set comes twice, and the last is exact.
"""

from __future__ import annotations

import numpy as np
from scipy import linalg

from bayesreg._util.types import Floats, Indices
from bayesreg.estimates.mode.factorization import DEPENDENT, ElasticNetSystem, LassoSystem
from bayesreg.penalty import allowed_part

_ROUNDING = 8 * np.finfo(float).eps
_SMALLEST_BATCH = 4
_REFINEMENTS = 30


class ActiveSet:
    """Minimises ½‖y − Ax‖² + Σ l1ⱼ·|xⱼ| + ½·Σ l2ⱼ·xⱼ², where y and the columns of A are at most 1 long.

    Each call of `solve` starts from the last solution.
    """

    def __init__(self, A: Floats, y: Floats) -> None:
        self.A, self.y = np.asfortranarray(A), y
        self.x, self._sign = np.zeros(A.shape[1]), np.zeros(A.shape[1])
        self._l1 = self._l2 = self._allowed = np.zeros(A.shape[1])
        self._system: LassoSystem | ElasticNetSystem | None = None

    def restart(self, x: Floats) -> None:
        self.x, self._system = x.copy(), None

    def extend(self, columns: Floats) -> None:
        """Append columns to A. Their coefficients start from zero."""
        self.A = np.vstack([self.A.T, columns.T]).T
        self.x, self._sign = (np.append(each, np.zeros(columns.shape[1])) for each in (self.x, self._sign))
        if self._system is not None:
            self._system.A = self.A

    def solve(self, l1: Floats, l2: Floats, signs: Floats) -> Floats:
        """Where `signs` is not 0, a coefficient can enter only with that sign."""
        self._l1, self._l2, self._allowed = l1, l2, signs
        system = self._starting_system()
        batch, refinements, last_error = _SMALLEST_BATCH, 0, np.inf
        for _ in range(200 + 50 * len(self.y)):
            before = len(system.active)
            self._descend(system)
            batch = max(_SMALLEST_BATCH, 2 * (batch - (before - len(system.active))), batch // 2)
            gradient = self._gradient(system.active)
            excess = np.abs(allowed_part(gradient, signs)) - l1
            error = np.abs((np.abs(gradient) - l1)[system.active]).max(initial=0.0)
            excess[system.active] = 0.0
            # A violation no larger than the active columns' error may be that error, seen in a twin column.
            violators = np.flatnonzero(excess > self._rounding + 2 * error)
            if len(violators):
                violators = violators[np.argsort(-excess[violators], kind="stable")[:batch]]
                self._sign[violators], batch = np.sign(gradient[violators]), len(violators)
                if system.add(violators) or self._exchange(system, violators):
                    continue
            if refinements and (error <= self._rounding or error >= last_error or refinements > _REFINEMENTS):
                break
            refinements, last_error = refinements + 1, error
        return np.where(np.abs(self.x) * (1 + l2) > self._rounding, self.x, 0.0)

    def is_unique(self) -> bool:
        """Whether the columns at the last penalty's threshold are independent (Tibshirani 2013)."""
        active = np.flatnonzero(self.x)
        if self._l2.any() or len(active) == 0:
            return True
        gradient = self._gradient(active)
        pulls = np.where(self._allowed, self._allowed * gradient, np.abs(gradient))
        tied = pulls >= self._l1 * (1 - 1e-10) - 10 * self._rounding
        tied[active] = True
        count = np.count_nonzero(tied)
        if count == len(active):
            return True
        return bool(count <= len(self.y) and linalg.svdvals(self.A[:, tied])[-1] > DEPENDENT)

    @property
    def _rounding(self) -> float:
        """The rounding error of a gradient."""
        return float(_ROUNDING * (1 + np.abs(self.x).sum()))

    def _gradient(self, active: Indices) -> Floats:
        return (self.y - self.A[:, active] @ self.x[active]) @ self.A - self._l2 * self.x

    def _starting_system(self) -> LassoSystem | ElasticNetSystem:
        if self._l2.any() or not isinstance(self._system, LassoSystem):
            self._system = ElasticNetSystem(self.A, self._l2) if self._l2.any() else LassoSystem(self.A)
            if self.x.any():
                self._system.add(np.flatnonzero(self.x))
            self.x[np.setdiff1d(np.flatnonzero(self.x), self._system.active)] = 0.0
            self._sign = np.sign(self.x)
        return self._system

    def _descend(self, system: LassoSystem | ElasticNetSystem) -> None:
        """Move to the minimum over the active columns, dropping any whose coefficient would change sign."""
        while len(active := system.active):
            columns, x, sign, l2 = self.A[:, active], self.x[active], self._sign[active], self._l2[active]
            slope = (self.y - columns @ x) @ columns - l2 * x - self._l1[active] * sign
            step = system.solve(slope)
            if (backward := (x == 0) & (step * sign <= 0)).any():
                system.remove(backward)
                continue
            curvature = np.sum((columns @ step) ** 2) + l2 @ step**2
            if not curvature > 0:
                return
            step *= min(1.0, float(abs(slope @ step) / curvature))  # 1, unless rounding has spoiled it
            if not (crossing := (x + step) * sign <= 0).any():
                self.x[active] = x + step
                return
            reach = np.divide(-x, step, out=np.full(len(x), np.inf), where=crossing)
            # Stopping at the first zero is safe. Going further, with more held at zero, is often better.
            lengths = np.array([reach.min(), *(t for t in (0.125, 0.25, 0.5, 1.0) if t > reach.min())])
            moves = np.where(reach <= lengths[:, None], -x, lengths[:, None] * step)
            gain = moves @ slope - 0.5 * (np.sum((moves @ columns.T) ** 2, axis=1) + moves**2 @ l2)
            x = x + moves[np.argmax(gain)]
            self.x[active] = x = np.where(x * sign > 0, x, 0.0)
            system.remove(x == 0)

    def _exchange(self, system: LassoSystem | ElasticNetSystem, violators: Indices) -> bool:
        """Swap in columns that the active ones already span, keeping the fit and lowering the penalty."""
        assert isinstance(system, LassoSystem)
        exchanged = False
        for column in violators:
            active = system.active
            if len(active) == 0:
                break
            x, sign, l1 = self.x[active], self._sign[active], self._l1[active]
            step = -self._sign[column] * system.express(column)
            columns = self.A[:, active]
            drift = columns @ step + self._sign[column] * self.A[:, column]  # 0, unless the twin is only near
            saving = (self.y - columns @ x) @ drift - (l1 * sign) @ step - self._l1[column]
            shrinking = step * sign < -DEPENDENT
            if saving <= _ROUNDING * (1 + np.abs(step).sum()) or not shrinking.any():
                continue
            reach = np.divide(-x, step, out=np.full(len(x), np.inf), where=shrinking)
            x = x + reach.min() * step
            x[(reach == reach.min()) | (x * sign < 0)] = 0.0
            self.x[active] = x
            system.remove(x == 0)
            if system.add(np.array([column])):
                self.x[column] = reach.min() * self._sign[column]
            exchanged = True
        return exchanged
