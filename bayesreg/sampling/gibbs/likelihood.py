"""The likelihood row by row, for the kernels that read rows, and the stretch moves on it."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import address_of, compiled, outlined
from bayesreg._util.types import Floats
from bayesreg.families.base import AUGMENT, ROWS, call_augment, call_rows
from bayesreg.model import Regression
from bayesreg.model.kernel_rows import KernelRows
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.effects.draws import ClusterSums, add_effects, draw_effects
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot, scale
from bayesreg.sampling.gibbs.linalg.columns import Stored, add_column, add_columns, stored
from bayesreg.sampling.gibbs.linalg.markers import Markers
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.slice import log_hyperprior, slice_step, take_step
from bayesreg.sampling.gibbs.state import State, Target, sigma_of

NONE = -1


class Likelihood(NamedTuple):
    columns: Stored  # the flat ones that are in the state, then the penalised
    y: Floats
    weights: Floats
    rows: int  # the addresses of the family's functions, or 0
    augment: int
    theta: Floats  # as `Family.rows` takes it
    gaps: int  # how many of `State.nuisances`, at its end, are the family's gaps
    clusters: ClusterSums
    known: Floats  # the model's offset
    offset: Floats  # that, and the clusters' effects
    linear: Floats  # the linear predictor
    terms: Floats  # of `Family.rows` there, where a move has just put them
    trial: Floats  # a linear predictor that is being tried
    trial_terms: Floats
    direction: Floats  # of a stretch
    widths: Floats  # of the slice for each of `State.nuisances`

    @classmethod
    def of(cls, regression: Regression, rows: KernelRows, markers: Markers | None = None) -> Likelihood:
        family, n = regression.family, len(rows.y)
        known = np.zeros(n) if rows.offset is None else np.array(rows.offset)
        return cls(
            columns=markers or stored(rows.columns),
            y=np.array(rows.y),
            weights=np.array(rows.weights),
            rows=address_of(family.rows, ROWS),
            augment=address_of(family.augment, AUGMENT) if family.augment else 0,
            theta=np.ones(1) if regression.is_least_squares else regression.row_likelihood.theta(),
            gaps=len(family.gaps),
            clusters=ClusterSums.of(regression, rows.clusters),
            known=known,
            offset=known.copy(),
            linear=np.zeros(n),
            terms=np.zeros((3, n)),
            trial=np.zeros(n),
            trial_terms=np.zeros((3, n)),
            direction=np.zeros(n),
            widths=np.ones(len(regression.nuisances)),
        )


def needs_latent_weights(regression: Regression) -> str | None:
    """Only the general kernels move a family's own parameters."""
    family, data = regression.family, regression.design.data
    if not family.augment or family.parameters:
        return "a family with a latent weight for each row"
    is_weighted = data is not None and data.frequencies is not None and np.any(data.frequencies != 1)
    return "classes with no weights" if is_weighted else None


@compiled
def load_parameters(state: State, data: Likelihood) -> None:
    """theta ← σ and the family's parameters, as they stand."""
    clusterings = len(data.clusters.places)
    data.theta[0] = sigma_of(state)
    for k in range(clusterings, len(state.nuisances)):
        data.theta[1 + k - clusterings] = math.exp(state.nuisances[k])


@outlined
def evaluate_rows(state: State, data: Likelihood, linear: Floats, out: Floats) -> float:
    load_parameters(state, data)
    return call_rows(data.rows, (data.y, linear, data.weights, data.theta, out))


@compiled
def log_likelihood(state: State, data: Likelihood, linear: Floats) -> float:
    """Its terms are left in `trial_terms`."""
    return evaluate_rows(state, data, linear, data.trial_terms)


@compiled
def row_log_likelihood(state: State, data: Likelihood, i: int) -> float:
    row = slice(i, i + 1)
    load_parameters(state, data)
    return call_rows(
        data.rows, (data.y[row], data.linear[row], data.weights[row], data.theta, data.trial_terms)
    )


@compiled
def augment(
    rng: np.random.Generator, state: State, data: Likelihood, weights: Floats, working_y: Floats
) -> None:
    """Draw the latent weights, given which working_y ~ Normal(linear, σ²/weights)."""
    load_parameters(state, data)
    call_augment(data.augment, (rng, data.y, data.linear, data.weights, data.theta, weights, working_y))


@compiled
def predict(state: State, data: Likelihood) -> None:
    """`linear` afresh, since the moves gather rounding error as they keep it up."""
    add_effects(state, data.clusters, data.known, data.offset)
    copy(data.linear, data.offset)
    add_columns(data.columns, len(state.flat), state.b, data.linear)
    for j in range(len(state.flat)):
        add_column(data.columns, j, 0.0, state.flat[j], data.linear)


@compiled
def move_effects(
    rng: np.random.Generator,
    target: Target,
    state: State,
    data: Likelihood,
    weights: Floats,
    working_y: Floats,
    first: int,
    adapt: bool,
) -> None:
    """The clusters' scales and effects given the latent weights, starting with one clustering."""
    if len(state.effects):
        linear, residual = data.linear, data.trial
        for i in range(len(linear)):
            residual[i] = working_y[i] - linear[i]
        draw_effects(rng, target, state, data.clusters, weights, residual, first, adapt)
        for i in range(len(linear)):
            linear[i] = working_y[i] - residual[i]
        add_effects(state, data.clusters, data.known, data.offset)


@compiled
def _log_density(t: float, given: Any) -> float:
    target, state, data, move, clustering, jacobian = given
    change = math.exp(t) - 1.0
    for i in range(len(data.trial)):
        data.trial[i] = data.linear[i] + change * data.direction[i]
    load_parameters(state, data)
    for k in range(data.gaps if move == Move.PREDICTOR.value else 0):
        data.theta[len(state.nuisances) - len(data.clusters.places) - k] *= math.exp(t)
    value = call_rows(data.rows, (data.y, data.trial, data.weights, data.theta, data.trial_terms))
    value += jacobian * t
    if move != NONE:
        return value + log_hyperprior(target, state.logs, move, t)
    return value + evaluate(from_row(target.nuisance_priors[clustering]), state.nuisances[clustering] + t)


@outlined
def stretch(
    rng: np.random.Generator,
    target: Target,
    state: State,
    data: Likelihood,
    move: int,
    clustering: int,
    jacobian: float,
    adapt: bool,
) -> float:
    """Multiply by eᵗ the part `direction` of the linear predictor, and a move's spreads or a cluster scale.

    One of `move` and `clustering` is `NONE`. Returns eᵗ, by which the caller stretches what makes that part.
    """
    widths, place = (state.widths, move) if move != NONE else (data.widths, clustering)
    t = slice_step(rng, _log_density, (target, state, data, move, clustering, jacobian), widths, place, adapt)
    if move != NONE:
        take_step(target, state, move, t)
    else:
        state.nuisances[clustering] += t
    add_multiple(data.linear, math.exp(t) - 1.0, data.direction)
    return math.exp(t)


@compiled
def _point_at_coefficients(state: State, data: Likelihood) -> None:
    """direction ← the coefficients' part of the linear predictor."""
    add_effects(state, data.clusters, data.known, data.direction)
    for i in range(len(data.direction)):
        data.direction[i] = data.linear[i] - data.direction[i]


@compiled
def point_at_signal(state: State, data: Likelihood) -> None:
    """direction ← b's part of the linear predictor."""
    _point_at_coefficients(state, data)
    for j in range(len(state.flat)):
        add_column(data.columns, j, 0.0, -state.flat[j], data.direction)


@compiled
def stretch_predictor(
    rng: np.random.Generator, target: Target, state: State, data: Likelihood, adapt: bool
) -> None:
    """The spreads, all the coefficients and any gaps. The prior cancels the Jacobian of b.

    Other moves hold the size of the linear predictor almost still when the classes nearly separate.
    """
    if state.widths[Move.PREDICTOR]:
        _point_at_coefficients(state, data)
        jacobian = float(len(state.flat) + data.gaps)
        growth = stretch(rng, target, state, data, Move.PREDICTOR.value, NONE, jacobian, adapt)
        scale(state.b, growth)
        scale(state.flat, growth)
        for k in range(len(state.nuisances) - data.gaps, len(state.nuisances)):
            state.nuisances[k] += math.log(growth)


@compiled
def stretch_signal(
    rng: np.random.Generator, target: Target, state: State, data: Likelihood, importance: Floats, adapt: bool
) -> None:
    """The spreads and b. The intercept keeps the rows' mean fit, weighted by their `importance`."""
    if state.widths[Move.SIGNAL]:
        point_at_signal(state, data)
        center = dot(importance, data.direction)
        for i in range(len(data.direction)):
            data.direction[i] -= center
        growth = stretch(rng, target, state, data, Move.SIGNAL.value, NONE, 0.0, adapt)
        scale(state.b, growth)
        if center:
            state.flat[0] -= (growth - 1.0) * center
