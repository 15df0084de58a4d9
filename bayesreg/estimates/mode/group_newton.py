"""The group lasso, by Newton's method on one variance for each group.

Since w·‖x‖ is the least of (‖x‖²/t + w²·t)/2 over t ≥ 0, the group lasso is ridge regression in which each
group has the best prior variance t. With x minimised out, the objective is

    F(t) = ½·y'M⁻¹y + ½·Σ w²·t,  where M = I + Σ t·AA' over the groups.

F is smooth and convex. With c = A'M⁻¹y, a group's gradient is (w² − ‖c‖²)/2, and its x is t·c. So a group
leaves by meeting the bound t = 0, exactly, and Newton's method has no kink to cross.
"""

from __future__ import annotations

import numpy as np
from scipy import linalg

from bayesreg._util.types import Floats, Indices
from bayesreg.design.groups import Groups
from bayesreg.estimates.mode.factorization import DEPENDENT

_ROUNDING = 8 * np.finfo(float).eps
_SMALLEST_BATCH = 4  # of groups that may enter at once
_MOST_STEPS, _MOST_HALVINGS = 1000, 60
_PATIENCE = 4  # steps that improve nothing, after which only rounding error is left
_DAMPINGS = np.geomspace(1e-10, 100, 7)  # collinear groups make the Hessian singular


class _Ridge:
    """The fit at given variances. It factors whichever of M and I + B'B is smaller, for B = A·√t."""

    def __init__(self, A: Floats, y: Floats, variances: Floats) -> None:
        self.active = np.flatnonzero(variances)
        self._sd = np.sqrt(variances[self.active])
        B = self._B = A[:, self.active] * self._sd
        self._is_wide = B.shape[1] > len(B)
        matrix = B @ B.T if self._is_wide else B.T @ B
        self._factor = linalg.cholesky(matrix + np.eye(len(matrix)), lower=True, check_finite=False)
        self._z = self._solve(y) @ B if self._is_wide else self._solve(y @ B)
        self.x = np.zeros(len(variances))
        self.x[self.active] = self._sd * self._z
        self._residual = y - B @ self._z
        self.value = float(self._residual @ self._residual + self._z @ self._z) / 2

    def correlations(self, A: Floats) -> Floats:
        """c. Where it is x/t, that keeps the digits which a small residual has lost."""
        c = self._residual @ A
        c[self.active] = self._z / self._sd
        return c

    def inner_products(self, V: Floats) -> Floats:
        """V'M⁻¹V."""
        if self._is_wide:
            whitened = linalg.solve_triangular(self._factor, V, lower=True, check_finite=False)
            return whitened.T @ whitened
        inside = self._solve(self._B.T @ V)
        outside = V - self._B @ inside
        return outside.T @ outside + inside.T @ inside

    def _solve(self, right: Floats) -> Floats:
        return linalg.cho_solve((self._factor, True), right, check_finite=False)


class GroupNewton:
    """Minimises ½‖y − Ax‖² + Σ w·‖x‖ over the groups, where y and the columns of A are about 1 long.

    Each call of `solve` starts from `x`, which is the last solution.
    """

    def __init__(self, A: Floats, y: Floats, groups: Groups) -> None:
        self.A, self.y, self.groups = np.asfortranarray(A), y, groups
        self.x, self._weights = np.zeros(A.shape[1]), np.ones(len(groups.sizes))
        self._c = np.zeros(A.shape[1])

    def solve(self, weights: Floats) -> Floats:
        # A weaker penalty changes no digit of the fit, and its variances could not be factored.
        weights = self._weights = np.maximum(weights, _ROUNDING)
        t = self.groups.norms(self.x) / weights
        while (ridge := self._ridge(t)) is None:
            t = t / 100
        least_error, idle = np.inf, 0
        for _ in range(_MOST_STEPS):
            self.x, self._c = ridge.x, ridge.correlations(self.A)
            norms = self.groups.norms(self._c)
            excess = norms - weights
            error = np.where(t > 0, np.abs(excess), excess).max()
            if error <= self._rounding or idle == _PATIENCE:
                break
            violators = np.flatnonzero((t == 0) & (excess > self._rounding))
            batch = max(_SMALLEST_BATCH, np.count_nonzero(t) // 2)
            entering = violators[np.argsort(-(norms / weights)[violators], kind="stable")[:batch]]
            moving = np.union1d(np.flatnonzero(t), entering)
            gradient, step = -excess * (norms + weights) / 2, np.zeros(len(t))
            hessian = ridge.inner_products(self._directions(moving))
            step[moving] = _bounded_step(hessian, gradient[moving], t[moving], weights[moving])
            before = self._objective(ridge, t)
            t, ridge = self._search(ridge, t, step, float(gradient @ step))
            improved = error < least_error or self._objective(ridge, t) < before * (1 - 1e-12)
            least_error, idle = min(error, least_error), 0 if improved else idle + 1
        return np.where(self.groups.magnitudes(self.x) > self._rounding, self.x, 0.0)

    def is_unique(self) -> bool:
        """Whether the groups at the threshold pull in independent directions."""
        if not self.x.any():
            return True
        norms = self.groups.norms(self._c)
        at_threshold = norms >= self._weights * (1 - 1e-10) - 10 * self._rounding
        tied = np.flatnonzero(at_threshold | (self.groups.norms(self.x) > 0))
        if len(tied) > len(self.y) or not norms[tied].all():
            return False
        return bool(linalg.svdvals(self._directions(tied) / norms[tied])[-1] > DEPENDENT)

    @property
    def _rounding(self) -> float:
        """The rounding error of a gradient."""
        return float(_ROUNDING * (1 + np.abs(self.x).sum()))

    def _ridge(self, t: Floats) -> _Ridge | None:
        try:
            return _Ridge(self.A, self.y, t[self.groups.index])
        except linalg.LinAlgError:
            return None

    def _objective(self, ridge: _Ridge, t: Floats) -> float:
        return ridge.value + float(self._weights**2 @ t) / 2

    def _directions(self, chosen: Indices) -> Floats:
        """A·c for each of these groups, which are in order."""
        columns = np.flatnonzero(np.isin(self.groups.index, chosen))
        return Groups.of(self.groups.index[columns]).sums(self.A[:, columns] * self._c[columns])

    def _search(self, ridge: _Ridge, t: Floats, step: Floats, slope: float) -> tuple[Floats, _Ridge]:
        """Halve the step until F falls by a share of what its slope promises, rounding error apart."""
        ceiling = self._objective(ridge, t) * (1 + 1e-13) + self._rounding * np.sqrt(ridge.value)
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = np.maximum(t + length * step, 0.0)
            found = self._ridge(trial)
            if found and self._objective(found, trial) <= ceiling + 0.01 * length * slope:
                return trial, found
        return t, ridge


def _bounded_step(hessian: Floats, gradient: Floats, t: Floats, weights: Floats) -> Floats:
    """The step that minimises F's quadratic approximation, with t + step ≥ 0."""
    from scipy.optimize import nnls

    units = np.sqrt(np.maximum(np.diag(hessian), 1e-12 * weights**2 / (1 + t)))
    hessian, gradient, room = hessian / units / units[:, None], gradient / units, t * units
    for damping in _DAMPINGS:
        factor, failed = linalg.lapack.dpotrf(hessian + damping * np.eye(len(t)), clean=True)
        if not failed:
            break
    target = linalg.solve_triangular(factor, -gradient, trans="T", check_finite=False)
    step = linalg.solve_triangular(factor, target, check_finite=False)
    if np.all(step >= -room):
        return step / units
    return nnls(factor, factor @ room + target, maxiter=100 * len(t))[0] / units - t
