"""The mode of a likelihood that is not least squares, by iteratively reweighted least squares.

Each step solves the penalised least squares of the family's working weights and responses. The objective is
penalty/σ² − log-likelihood. With Newton's weights, that is the proximal Newton method of glmnet (Friedman,
Hastie and Tibshirani 2010). Cluster effects add Σ (effect/scale)²/2 to the penalty, and each step solves for
them too.

Coefficients here are *stacked* in the order of `regression.columns`: the flat ones, then the penalised.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from bayesreg._util.newton import accelerated, minimize
from bayesreg._util.types import Floats, Indices
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.whitening import completed
from bayesreg.model import Regression
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.penalty import ColumnPenalty, Penalty
from bayesreg.sampling.multimodal.leverage import robust_fits

_LEAST_LEFT = 1e-10  # of a direction's curvature


class Minimum(NamedTuple):
    coefficients: Coefficients
    objective: float
    unique: bool  # no collinear columns could trade places


def irls(regression: Regression, penalty: ColumnPenalty, sigma: float) -> Minimum:
    """The lowest minimum from several starts. A log-concave likelihood needs only one."""
    family, starts = regression.family, [intercept_only(regression)]
    if not family.is_log_concave and family.is_additive:
        solver = Solver.of(regression)
        starts.append(completed(regression, solver.reduced, solver.solve_by_column(penalty)))
        if math.isfinite(family.tail_index) and len(regression.factors):
            starts += [
                Coefficients.of_stacked(regression.design, fit.coefficients, starts[0].effects)
                for fit in robust_fits(regression, NormalApproximation.of(regression))
            ]
    minima = (descend(regression, penalty, sigma, start) for start in starts)
    return min(minima, key=lambda minimum: minimum.objective)


def intercept_only(regression: Regression) -> Coefficients:
    scaled, effects = np.zeros(regression.design.width), np.zeros(regression.clusters.count)
    return Coefficients(scaled, regression.null_intercept(), effects)


def null_solver(regression: Regression) -> Solver:
    """Of a least-squares problem that shrinks to nothing at about the penalties at which the mode does."""
    regression = regression.stacked
    if regression.family.is_additive:
        return Solver.of(regression)
    return Solver.of(regression, regression.linearized(null_predictor(regression, 1.0), 1.0))


def null_predictor(regression: Regression, sigma: float) -> Floats:
    """The linear predictor of the best fit that has no penalised column."""
    design = regression.design
    without = (*design.redundant, *np.flatnonzero(design.is_shrunk).tolist())
    null = replace(regression, design=replace(design, redundant=without, labels=None, given_scaling=None))
    none = null.uniform_penalty(Penalty())
    found = descend(null, none, sigma, intercept_only(null), tolerance=1e-10).coefficients
    return null.linear(found.stacked(null.design), found.effects)


def descend(
    regression: Regression,
    penalty: ColumnPenalty,
    sigma: float,
    start: Coefficients,
    tolerance: float = 1e-13,
    step: Callable[[Floats, Floats], Floats] | None = None,
) -> Minimum:
    """Until a step moves no fitted value by more than `tolerance`·σ.

    `step(linear, b)` gives the stacked minimum of the weighted least squares. By default it is exact.
    """
    design, flats, count = regression.design, regression.flats, len(regression.columns)
    scales = regression.clusters.by_effect(regression.cluster_scales)

    solver: Solver | None = None  # of the last exact step

    # A point is the stacked coefficients, and then the effects.
    def linear(point: Floats) -> Floats:
        return regression.linear(point[:count], point[count:])

    def objective(point: Floats) -> float:
        cost = penalty.cost(point[flats:count]) + float(np.sum((point[count:] / scales) ** 2)) / 2
        with np.errstate(over="ignore"):  # a step that overflows is halved
            return cost / sigma**2 - float(regression.log_likelihood(linear(point), sigma).sum())

    def exact_step(fitted: Floats, start: Floats) -> Floats:
        nonlocal solver
        if regression.row_likelihood.has_exact_curvature or design.is_sparse:
            reduced = regression.linearized(fitted, sigma)
        else:
            reduced = regression.reduced_from(newton_rows(regression, fitted, slice(None)))
        solver = Solver.of(regression, reduced, tolerance)
        b = solver.solve_by_column(penalty, start=start)
        return np.concatenate([solver.reduced.flat(b), b])

    def propose(point: Floats) -> Floats:
        fitted = linear(point)
        stacked = (step or exact_step)(fitted, point[flats:count])
        proposal = np.append(stacked, regression.profiled_effects(fitted, sigma, stacked))
        if regression.family.is_partial:  # whose curvature ties the intercept down only roughly
            proposal[0] -= regression.row_likelihood.level_shares @ linear(proposal)
        return proposal

    def distance(point: Floats, proposal: Floats) -> float:
        move = proposal - point
        return float(np.abs(move[:count] @ regression.columns).max() + np.abs(move[count:]).max(initial=0.0))

    def term_sizes(point: Floats) -> float:
        return _rounding_scale(regression, linear(point))

    first = np.append(start.stacked(design), start.effects)
    is_newton = regression.row_likelihood.has_exact_curvature or not (
        regression.has_clusters or design.is_sparse
    )
    steps = propose if is_newton else accelerated(propose, objective)
    point, value, _ = minimize(objective, steps, distance, first, tolerance * sigma, term_sizes)
    unique = solver is None or solver.is_unique()
    return Minimum(Coefficients.of_stacked(design, point[:count], point[count:]), value, unique)


def newton_rows(regression: Regression, linear: Floats, used: Indices | slice) -> Floats:
    """As `Regression.working_rows` at σ = 1, but less the curvature that a baseline absorbs.

    That is taken out in an orthonormal basis of the columns, where it is accurate. Cluster effects would need
    it too, so with those the rows stay as they are.
    """
    table, likelihood = regression.working_rows(linear, 1.0, used), regression.row_likelihood
    if likelihood.has_exact_curvature or regression.has_clusters:
        return table
    roots = np.sqrt(likelihood.working(linear, 1.0)[0])
    basis, factor = linalg.qr(table[:, :-1], mode="economic", check_finite=False)
    absorbed, fitted = likelihood.absorbed(basis.T / roots, linear), roots * (linear - likelihood.offset)
    taken, directions = np.linalg.eigh(absorbed @ absorbed.T)
    left = np.sqrt(np.maximum(1 - taken, _LEAST_LEFT))
    fit, residual = (each @ basis @ directions for each in (fitted, table[:, -1] - fitted))
    return np.column_stack([left[:, None] * (directions.T @ factor), left * fit + residual / left])


def _rounding_scale(regression: Regression, linear: Floats) -> float:
    """The log-likelihood of a large count is a small difference of terms about as large as y·linear."""
    if not regression.family.response.is_discrete:
        return regression.design.n
    return float(regression.row_weights @ (1 + 0.01 * regression.y * np.abs(linear)))
