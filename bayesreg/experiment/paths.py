"""Exact lasso and ridge coefficients along a grid of penalties, from G = X'X and c = X'y."""

import numpy as np
from scipy.linalg.blas import dger

from bayesreg._util.types import Floats


def ridge_path(values: Floats, vectors: Floats, products: Floats, grid: Floats) -> Floats:
    """One column of coefficients for each l2: (G + l2·I)⁻¹c, from the eigenvalues and eigenvectors of G."""
    return vectors @ ((vectors.T @ products)[:, None] / (values[:, None] + grid))


def lasso_path(gram: Floats, products: Floats, grid: Floats) -> Floats:
    """One column of coefficients for each l1 of a descending grid. X must be in general position.

    The solution is piecewise linear in l1 (Osborne, Presnell and Turlach 2000), so the smallest penalties,
    where coordinate descent crawls, cost no more than the others. With g = c − Gb, a column has either
    bⱼ = 0 or gⱼ = ±l1. The tableau gives each column's other quantity, `offset + l1·slope`, in terms of those
    known ones, and a column enters or leaves by one pivot. That is several times as fast as `lars_path_gram`.
    """
    p = len(products)
    tableau = np.asfortranarray(np.column_stack([-gram, products, np.zeros(p)]))
    offset, slope = tableau[:, p], tableau[:, p + 1]
    signs, path, done = np.zeros(p), np.zeros((p, len(grid))), 0
    while True:
        active, heading = signs != 0, np.sign(offset)
        # As l1 falls each quantity heads for its offset: bⱼ may cross zero on the way, or |gⱼ| may reach l1.
        rate = np.where(active, signs * slope, 1 - heading * slope)
        knots = np.divide(np.abs(offset), rate, out=np.zeros(p), where=(heading != signs) & (rate > 0))
        j = knots.argmax()
        if grid[done] >= knots[j]:
            reached = int(np.count_nonzero(grid >= knots[j]))
            path[active, done:reached] = offset[active, None] + slope[active, None] * grid[done:reached]
            if (done := reached) == len(grid):
                return path
        slope -= signs[j] * tableau[:, j]
        signs[j] = 0.0 if active[j] else heading[j]
        _pivot(tableau, j)
        slope += signs[j] * tableau[:, j]


def _pivot(tableau: Floats, j: int) -> None:
    """Exchange row j's variable with column j's, in place."""
    pivot = tableau[j, j]
    row, column = tableau[j] / -pivot, tableau[:, j].copy()
    dger(1.0, column, row, a=tableau, overwrite_a=True)
    tableau[j], tableau[:, j] = row, column / pivot
    tableau[j, j] = 1 / pivot
