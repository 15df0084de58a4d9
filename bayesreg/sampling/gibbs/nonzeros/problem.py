"""A weighted least squares of sparse columns S, with the flat coefficients integrated out.

With Q an orthonormal basis of the flat columns, the model's columns are (I − QQ')S, which are dense. So the
residual r is kept without that projection, beside Q'r. A step in one coefficient then changes r only at its
non-zeros, and Q'r by its row of S'Q. The intercept is among the flat columns, so this also centres S.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot, scale
from bayesreg.sampling.gibbs.linalg.columns import Nonzeros, add_nonzeros, product_with, stored
from bayesreg.sampling.gibbs.state import State, sigma_of


class Rows(NamedTuple):
    """A vector over the rows, and its coordinates in Q. It stands for `values` − Q·`inside`."""

    values: Floats
    inside: Floats
    taken: Floats  # the coordinates that have been projected out of `values` already

    @classmethod
    def empty(cls, regression: Regression) -> Rows:
        return cls(np.zeros(regression.design.n), *np.zeros((2, regression.flats)))


class Problem(NamedTuple):
    given: Nonzeros  # the penalised columns
    flat_columns: Floats
    roots: Floats  # of the rows' weights
    columns: Nonzeros  # S, which is `given` times those
    basis: Floats  # Q', where the flat columns times the roots are Q·R
    factor: Floats  # R
    cross: Floats  # S'Q
    squares: Floats  # of the projected columns' lengths
    residual: Rows
    trial: Rows

    @classmethod
    def of(cls, regression: Regression) -> Problem:
        given, flat = stored(regression.penalized_columns), regression.flat_columns
        count, flats = len(given.shifts), len(flat)
        return cls(
            given=given,
            flat_columns=flat,
            roots=np.zeros(regression.design.n),
            columns=given._replace(values=np.zeros_like(given.values)),
            basis=np.zeros_like(flat),
            factor=np.zeros((flats, flats)),
            cross=np.zeros((count, flats)),
            squares=np.zeros(count),
            residual=Rows.empty(regression),
            trial=Rows.empty(regression),
        )


@compiled
def weigh(problem: Problem, weights: Floats) -> None:
    roots, basis, given, columns = problem.roots, problem.basis, problem.given, problem.columns
    for i in range(len(roots)):
        roots[i] = math.sqrt(weights[i])
    for k in range(len(basis)):
        for i in range(len(roots)):
            basis[k, i] = roots[i] * problem.flat_columns[k, i]
        for before in range(k):
            problem.factor[before, k] = dot(basis[before], basis[k])
            add_multiple(basis[k], -problem.factor[before, k], basis[before])
        problem.factor[k, k] = math.sqrt(dot(basis[k], basis[k]))
        scale(basis[k], 1 / problem.factor[k, k])
    for j in range(len(problem.squares)):
        square = 0.0
        for entry in range(given.starts[j], given.starts[j + 1]):
            columns.values[entry] = value = given.values[entry] * roots[given.rows[entry]]
            square += value * value
        for k in range(len(basis)):
            problem.cross[j, k] = product_with(columns, j, basis[k])
            square -= problem.cross[j, k] ** 2
        problem.squares[j] = max(square, 0.0)


@compiled
def gradient(problem: Problem, j: int, rows: Rows) -> float:
    """The product with a projected column."""
    product = product_with(problem.columns, j, rows.values)
    for k in range(len(rows.inside)):
        product -= problem.cross[j, k] * rows.inside[k]
    return product


@compiled
def add(problem: Problem, j: int, multiple: float, rows: Rows) -> None:
    add_nonzeros(problem.columns, j, multiple, rows.values)
    for k in range(len(rows.inside)):
        rows.inside[k] += multiple * problem.cross[j, k]


@compiled
def move_to(problem: Problem, state: State, j: int, value: float) -> None:
    if value != state.b[j]:
        add(problem, j, state.b[j] - value, problem.residual)
        state.b[j] = value


@outlined
def project(problem: Problem, rows: Rows) -> None:
    """Make `values` what they stand for."""
    for k in range(len(rows.inside)):
        along = dot(problem.basis[k], rows.values)
        add_multiple(rows.values, -along, problem.basis[k])
        rows.inside[k], rows.taken[k] = 0.0, rows.taken[k] + along


@compiled
def clear(rows: Rows) -> None:
    for i in range(len(rows.values)):
        rows.values[i] = 0.0
    for k in range(len(rows.inside)):
        rows.inside[k] = rows.taken[k] = 0.0


@outlined
def try_step(problem: Problem, step: Floats) -> None:
    """trial ← the projected columns times a step in b."""
    clear(problem.trial)
    for j in range(len(step)):
        if step[j]:
            add_nonzeros(problem.columns, j, step[j], problem.trial.values)
    project(problem, problem.trial)


@compiled
def follow_step(problem: Problem, multiple: float) -> None:
    """Keep up the residual, as b takes a multiple of the step that was tried."""
    add_multiple(problem.residual.values, -multiple, problem.trial.values)
    add_multiple(problem.residual.taken, -multiple, problem.trial.taken)


@compiled
def draw_flat(rng: np.random.Generator, state: State, problem: Problem) -> None:
    """Given b, from a residual that has just been projected. It is left as that of the new coefficients."""
    residual, step, flats = problem.residual, problem.trial.inside, len(state.flat)
    copy(step, residual.taken)
    for k in range(flats - 1, -1, -1):
        noise = sigma_of(state) * standard_normal(rng)
        add_multiple(residual.values, -noise, problem.basis[k])
        step[k] = (step[k] + noise - dot(problem.factor[k, k + 1 :], step[k + 1 :])) / problem.factor[k, k]
        state.flat[k] += step[k]
