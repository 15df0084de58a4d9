"""The likelihood of the coefficients' prior variances, with b integrated out, as they change one at a time.

With v the variances over σ² and K = Z·diag(v)·Z', y ~ Normal(0, σ²·(I + K)). Let M = (I + K)⁻¹, and for a
column z let S = z'Mz and Q = z'My. Adding δ to its variance multiplies |I + K| by 1 + δS, takes
δQ²/(1 + δS) from the misfit y'My, and changes M by rank one.

A learned σ follows the root of the misfit through every such change. That is a shear in log σ, with a
Jacobian of 1, and under Jeffreys' prior it is as good as integrating σ out.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._util.types import Floats
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.linalg.blas import (
    add_multiple,
    add_outer_product,
    add_outer_products,
    copy,
    dot,
    factor_lower,
    invert_factored,
    multiply_symmetric,
    solve_lower,
)
from bayesreg.sampling.gibbs.state import SIGMA, State, Target


class RowPrecision(NamedTuple):
    """`factorize` and then `invert` make M. Only the lower triangles of the matrices count."""

    columns: Floats  # Z'
    y: Floats
    floor: float  # the rest of y's sum of squares, which no coefficient can explain
    covariance: Floats  # K
    changes: Floats  # of v, which K has yet to take in
    panel: Floats  # room for some columns
    matrix: Floats  # M
    residual: Floats  # M·y
    diagonal: Floats  # of M
    misfit: Floats  # one number: floor + y'My
    products: Floats  # M·z, for two columns
    status: Any

    @classmethod
    def of(cls, columns: Floats, y: Floats, floor: float, covariance: Floats, panel: Floats) -> RowPrecision:
        rank = len(y)
        return cls(
            columns=columns,
            y=y,
            floor=floor,
            covariance=covariance,
            changes=np.zeros(len(columns)),
            panel=panel,
            matrix=np.zeros((rank, rank)),
            residual=np.zeros(rank),
            diagonal=np.zeros(rank),
            misfit=np.zeros(1),
            products=np.zeros((2, rank)),
            status=np.zeros(1, np.int32),
        )


@outlined
def add_changes(rows: RowPrecision, out: Floats) -> None:
    """out ← out + Z·diag(changes)·Z', a panel at a time. The changes become 0."""
    changes, panel, count = rows.changes, rows.panel, 0
    for j in range(len(changes)):  # this loop vectorises, and there are often none
        count += changes[j] != 0
    if count == 0:
        return
    for sign in (1.0, -1.0):
        filled = 0
        for j in range(len(changes)):
            if sign * changes[j] > 0:
                column, scaled, root = rows.columns[j], panel[filled], math.sqrt(sign * changes[j])
                for i in range(len(column)):
                    scaled[i] = root * column[i]
                filled, changes[j] = filled + 1, 0.0
            if filled == len(panel) or (filled and j == len(changes) - 1):
                add_outer_products(panel[:filled], out, 1.0, sign)
                filled = 0


@outlined
def factorize(rows: RowPrecision, multiple: float) -> tuple[float, float]:
    """The log determinant of L·L' = I + multiple·K + the changes, and the misfit, or NaN.

    It leaves L for M, and L⁻¹y. The changes become 0, and K does not keep them.
    """
    matrix, whitened = rows.matrix, rows.residual
    for i in range(len(matrix)):
        into, source = matrix[i], rows.covariance[i]
        for k in range(i + 1):
            into[k] = multiple * source[k]
        into[i] += 1.0
    add_changes(rows, matrix)
    if not factor_lower(matrix, rows.status):
        return math.nan, math.nan
    copy(whitened, rows.y)
    solve_lower(matrix, whitened, transposed=False)
    log_determinant = 0.0
    for i in range(len(matrix)):
        log_determinant += 2 * math.log(matrix[i, i])
    return log_determinant, rows.floor + dot(whitened, whitened)


@compiled
def invert(rows: RowPrecision) -> None:
    solve_lower(rows.matrix, rows.residual, transposed=True)
    invert_factored(rows.matrix, rows.status)
    _read_diagonal(rows)


@compiled
def _read_diagonal(rows: RowPrecision) -> None:
    for i in range(len(rows.y)):
        rows.diagonal[i] = rows.matrix[i, i]


@compiled
def measure(rows: RowPrecision, j: int, product: Floats) -> tuple[float, float]:
    """Column j's S and Q. Leaves M·z in `product`."""
    column = rows.columns[j]
    multiply_symmetric(rows.matrix, column, product)
    return dot(column, product), dot(column, rows.residual)


@outlined
def add_variance(rows: RowPrecision, j: int, change: float, product: Floats) -> None:
    """Add `change` to column j's variance, where `product` is M·z. The misfit is for the caller to accept."""
    column = rows.columns[j]
    weight = change / (1 + change * dot(column, product))
    add_multiple(rows.residual, -weight * dot(column, rows.residual), product)
    add_outer_product(rows.matrix, -weight, product)
    _read_diagonal(rows)
    rows.changes[j] += change


@compiled
def log_gain(target: Target, state: State, rows: RowPrecision, log_growth: float, misfit: float) -> float:
    """The rise in the log posterior, if log|I + K| rises by `log_growth` and the misfit becomes this."""
    hyperprior, log_sigma = from_row(target.hyperpriors[SIGMA]), state.logs[SIGMA]
    if not (hyperprior.learned and rows.misfit[0]):
        return -0.5 * (log_growth + (misfit - rows.misfit[0]) * math.exp(-2 * log_sigma))
    step = 0.5 * math.log(misfit / rows.misfit[0])
    change = evaluate(hyperprior, log_sigma + step) - evaluate(hyperprior, log_sigma)
    return change - target.dof * step - 0.5 * log_growth


@compiled
def accept_misfit(target: Target, state: State, rows: RowPrecision, misfit: float) -> None:
    if from_row(target.hyperpriors[SIGMA]).learned and rows.misfit[0]:
        state.logs[SIGMA] += 0.5 * math.log(misfit / rows.misfit[0])
    rows.misfit[0] = misfit
