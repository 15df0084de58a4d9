"""One Hamiltonian trajectory of the coefficients and their spreads together.

With many columns, b settles its spread far more tightly than the data do, and so does b/spread. Steps that
take turns then crawl along the ridge between them, and a trajectory keeps its way along it. Its coordinates
are t, the flat coefficients and q = b·e⁻ᵗ. The spreads and any gaps are multiplied by eᵗ.

The masses may not depend on where the trajectory starts, so the likelihood's curvature enters them as it is
at a usual spread.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.families.base import SLOPES, call_rows
from bayesreg.sampling.gibbs.general.trajectory import Trajectory, adapt_angle, add_step, draw_steps
from bayesreg.sampling.gibbs.likelihood import Likelihood, load_parameters, point_at_signal
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, copy, dot
from bayesreg.sampling.gibbs.linalg.columns import add_column
from bayesreg.sampling.gibbs.linalg.single import multiply_roughly
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.slice import hyperprior_tangent, take_step
from bayesreg.sampling.gibbs.state import State, Target, log_spread, sigma_of

LENGTH, FIRST_ANGLE = 8.0, 0.5

_SDS_PER_WIDTH = 14.0  # of a stretch's slice
_ADAPTATION_RATE = 0.1


class Stretching(NamedTuple):
    """Each vector ends with t. It is empty if the kernel makes no such move."""

    in_gaps: int  # the address of `Family.in_gaps`, or 0
    tuning: Floats  # the angle, and the usual log spread, which warm-up adapts
    squares: Floats  # the diagonal of the likelihood's curvature
    point: Floats
    sds: Floats  # the inverse roots of the masses
    momentum: Floats
    gradient: Floats  # times `sds`
    rest: Floats  # of the linear predictor, beside q's part

    @classmethod
    def of(cls, in_gaps: int, log_spread: float, squares: Floats, rows: int) -> Stretching:
        point, sds, momentum, gradient = np.zeros((4, len(squares) + (len(squares) > 0)))
        tuning = np.array([FIRST_ANGLE, log_spread])
        return cls(in_gaps, tuning, squares, point, sds, momentum, gradient, np.zeros(rows))


@outlined
def _log_posterior(
    target: Target, state: State, data: Likelihood, work: Stretching, shared: Trajectory
) -> float:
    """At `point`, with q's part of the linear predictor in `direction`."""
    flats, last, gradient, sigma = len(state.flat), len(work.point) - 1, work.gradient, sigma_of(state)
    t, first = work.point[last], 1 + len(state.nuisances) - len(data.clusters.places) - data.gaps
    growth, slopes = math.exp(t), data.trial_terms[SLOPES]
    for i in range(len(data.trial)):
        data.trial[i] = work.rest[i] + growth * data.direction[i]
    value, in_t = hyperprior_tangent(target, state.logs, Move.SIGNAL.value, t)
    load_parameters(state, data)
    rows = (data.y, data.trial, data.weights, data.theta, data.trial_terms)
    gaps = data.theta[first : first + data.gaps]
    if data.gaps:
        for k in range(data.gaps):
            gaps[k] *= growth
        call_rows(work.in_gaps, rows)
        value, in_t = value + data.gaps * t, in_t + data.gaps + dot(gaps, slopes)
    value += call_rows(data.rows, rows)
    for i in range(len(slopes)):
        shared.slopes[i] = sigma * slopes[i]
    multiply_roughly(shared.curvature.columns, shared.slopes, gradient[:last])
    for j in range(flats):
        gradient[j] *= work.sds[j] / sigma
    for j in range(len(state.b)):
        standard = work.point[flats + j] / sigma
        pull = state.penalties[j] * standard
        gradient[flats + j] = work.sds[flats + j] / sigma * (growth * gradient[flats + j] - pull)
        value -= 0.5 * pull * standard
    gradient[last] = work.sds[last] * (in_t + growth * dot(slopes, data.direction))
    return value


@compiled
def _begin(target: Target, state: State, data: Likelihood, work: Stretching) -> None:
    flats, last, sigma = len(state.flat), len(work.point) - 1, sigma_of(state)
    usual = math.exp(2 * (work.tuning[1] - log_spread(target, state, 0)))
    for j in range(flats):
        work.point[j], work.sds[j] = state.flat[j], sigma / math.sqrt(work.squares[j])
    for j in range(len(state.b)):
        work.point[flats + j] = state.b[j]
        work.sds[flats + j] = sigma / math.sqrt(usual * work.squares[flats + j] + state.penalties[j])
    work.point[last] = 0.0
    work.sds[last] = max(state.widths[Move.SIGNAL], state.widths[Move.PREDICTOR]) / _SDS_PER_WIDTH
    point_at_signal(state, data)
    for i in range(len(work.rest)):
        work.rest[i] = data.linear[i] - data.direction[i]


@compiled
def _drift(state: State, data: Likelihood, work: Stretching, shared: Trajectory, time: float) -> None:
    flats, step, last = len(state.flat), shared.vector, len(shared.vector)
    for j in range(last):
        step[j] = time * work.sds[j] * work.momentum[j]
        work.point[j] += step[j]
    work.point[last] += time * work.sds[last] * work.momentum[last]
    for j in range(flats):
        add_column(data.columns, j, 0.0, step[j], work.rest)
        step[j] = 0.0
    add_step(data, shared, step, data.direction)


@compiled
def follow_stretch(
    rng: np.random.Generator,
    target: Target,
    state: State,
    data: Likelihood,
    work: Stretching,
    shared: Trajectory,
    adapt: bool,
) -> None:
    """It leaves `penalties` stale."""
    if not len(work.point):
        return
    if adapt:
        work.tuning[1] += _ADAPTATION_RATE * (log_spread(target, state, 0) - work.tuning[1])
    _begin(target, state, data, work)
    # The stiffness grows with the spread, so steps that suit most of the posterior are too long for its tail.
    steps, angle, is_usual = draw_steps(rng, LENGTH, work.tuning[0])
    angle, momentum = angle * (0.4 + 0.8 * rng.random()), work.momentum
    for j in range(len(momentum)):
        momentum[j] = standard_normal(rng)
    end = _log_posterior(target, state, data, work, shared)
    start, kick = end - 0.5 * dot(momentum, momentum), math.tan(0.5 * angle)
    for _ in range(steps):
        add_multiple(momentum, kick, work.gradient)
        _drift(state, data, work, shared, math.sin(angle))
        end = _log_posterior(target, state, data, work, shared)
        add_multiple(momentum, kick, work.gradient)
    gain = end - 0.5 * dot(momentum, momentum) - start
    if adapt and is_usual:
        adapt_angle(work.tuning, gain)
    if math.isfinite(gain) and gain >= -rng.standard_exponential():
        flats, t = len(state.flat), work.point[len(momentum) - 1]
        copy(state.flat, work.point[:flats])
        for j in range(len(state.b)):
            state.b[j] = math.exp(t) * work.point[flats + j]
        for k in range(len(state.nuisances) - data.gaps, len(state.nuisances)):
            state.nuisances[k] += t
        take_step(target, state, Move.SIGNAL.value, t)
        copy(data.linear, data.trial)
