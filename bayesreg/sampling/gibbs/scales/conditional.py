"""Moves of σ and the strengths given b, or together with a stretch of b. Each costs O(p).

In the formulas, m = eᵗ − 1, u = b/spread, ν is the degrees of freedom and G is Z'Z.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._util.types import Floats
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.sampling.gibbs.linalg.blas import scale
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.slice import (
    hyperprior_slope,
    hyperprior_tangent,
    log_hyperprior,
    slice_step,
    take_step,
)
from bayesreg.sampling.gibbs.state import SIGMA, State, Target, log_spread, span_of

_REJECTIONS = 2


class Center(NamedTuple):
    """RSS(point + δ) = rss − 2δ'gradient + δ'Gδ. About a point near the posterior, nothing cancels."""

    point: Floats
    gradient: Floats  # Z'(y − Z·point)
    rss: Floats  # one number
    gram_point: Floats  # G·point

    @classmethod
    def of(cls, reduced: ReducedProblem, point: Floats) -> Center:
        fitted = reduced.Z @ point
        return cls(
            point=point.copy(),
            gradient=(reduced.y - fitted) @ reduced.Z,
            rss=np.array([reduced.rss(point)]),
            gram_point=fitted @ reduced.Z,
        )


class Quadratic(NamedTuple):
    """constant + linear·m + square·m²."""

    constant: float
    linear: float
    square: float


class Stretch(NamedTuple):
    """A move's log density in t, less the hyperpriors:

        power·t − ½·steady(m) − ½·shrinking(m)·e^(−2t) − absolute·e^(−t)

    The last two are the sums of squares and of absolute values whose σ or spread the move stretches. `steady`
    is the sum of squares of the others, and `power` comes from normalising constants and the Jacobian.
    """

    power: float
    steady: Quadratic
    shrinking: Quadratic
    absolute: float


_ZERO = Quadratic(0.0, 0.0, 0.0)


@compiled
def rescaling(count: float, squares: float, absolute: float) -> Stretch:
    """The density when only the scale of `count` values moves, and these are their sums at that scale."""
    shrinking = Quadratic(constant=squares, linear=0.0, square=0.0)
    return Stretch(power=-count, steady=_ZERO, shrinking=shrinking, absolute=absolute)


@compiled
def _value(quadratic: Quadratic, m: float) -> float:
    return quadratic.constant + m * (quadratic.linear + m * quadratic.square)


@compiled
def stretch_density(t: float, given: Any) -> float:
    target, logs, stretch, move = given
    growth = math.exp(t) if t else 1.0
    m, inverse = growth - 1.0, 1.0 / growth
    value = stretch.power * t - 0.5 * _value(stretch.steady, m)
    value -= inverse * (0.5 * _value(stretch.shrinking, m) * inverse + stretch.absolute)
    return value + log_hyperprior(target, logs, move, t)


@outlined
def _slice_step(rng: np.random.Generator, given: Any, widths: Floats, move: int, adapt: bool) -> float:
    return slice_step(rng, stretch_density, given, widths, move, adapt)


@outlined
def gamma(rng: np.random.Generator, shape: float) -> float:
    return rng.standard_gamma(shape)


@compiled
def _exact_step(rng: np.random.Generator, target: Target, logs: Floats, stretch: Stretch, move: int) -> float:
    """An independent draw, where the stretch's own density makes e^(−t) or e^(−2t) a Gamma variable. Or NaN.

    Hyperpriors are log-concave in t, so a tangent bounds them and rejection is exact. Whether it gives up
    does not depend on where along the line the chain stands, so a slice step may then take over.
    """
    squares, absolute = 0.5 * stretch.shrinking.constant, stretch.absolute
    if stretch.steady.square or stretch.shrinking.square or (squares > 0) == (absolute > 0):
        return math.nan
    if stretch.power > -2:
        return math.nan
    exponent, rate = (2.0, squares) if squares > 0 else (1.0, absolute)
    slope = hyperprior_slope(target, move)
    if not math.isnan(slope):  # a power law needs no rejection
        return math.log(rate / gamma(rng, -(stretch.power + slope) / exponent)) / exponent
    peak = math.log(rate * exponent / -stretch.power) / exponent
    height, tilt = hyperprior_tangent(target, logs, move, peak)
    if abs(tilt) < -0.5 * stretch.power:
        for _ in range(_REJECTIONS):
            t = math.log(rate / gamma(rng, -(stretch.power + tilt) / exponent)) / exponent
            gap = height + tilt * (t - peak) - log_hyperprior(target, logs, move, t)
            if gap <= rng.standard_exponential():
                return t
    return math.nan


@compiled
def draw_stretch(
    rng: np.random.Generator, target: Target, state: State, stretch: Stretch, move: int, adapt: bool
) -> float:
    """Move σ and the strengths, and return eᵗ. It is for the caller to stretch b."""
    t = math.nan if adapt else _exact_step(rng, target, state.logs, stretch, move)
    if math.isnan(t):
        t = _slice_step(rng, (target, state.logs, stretch, move), state.widths, move, adapt)
    take_step(target, state, move, t)
    return math.exp(t)


@compiled
def _prior_sums(target: Target, state: State, move: int) -> tuple[float, float, float]:
    """The count, Σ quadratic·u² and Σ linear·|u|, over the blocks whose spreads the move stretches.

    These have the latent precisions integrated out, so the priors' update must come before those are used.
    """
    count = squares = absolute = 0.0
    is_continuous = len(state.inclusion) == 0  # a coefficient at a point mass has no density to stretch
    for k in range(len(target.blocks)):
        if target.spread_rates[move, k]:
            span, inverse = span_of(target, k), math.exp(-log_spread(target, state, k))
            b, linear, quadratic = state.b[span], state.latent.linear[span], state.latent.quadratic[span]
            for j in range(len(b)):
                u = b[j] * inverse
                count += b[j] != 0 or is_continuous
                squares += quadratic[j] * u * u
                absolute += linear[j] * abs(u)
    return count, squares, absolute


@compiled
def move_spreads(rng: np.random.Generator, target: Target, state: State, adapt: bool) -> None:
    """For each block, spread | b ∝ spread^−p·Πⱼ p(bⱼ/spread)·hyperprior."""
    for move in range(Move.SPREAD.value, len(state.widths)):
        if state.widths[move]:
            count, squares, absolute = _prior_sums(target, state, move)
            draw_stretch(rng, target, state, rescaling(count, squares, absolute), move, adapt)


@compiled
def _residual_stretch(target: Target, state: State, point: Floats, misfit: Quadratic) -> Stretch:
    """σ → σeᵗ and δ → δeᵗ, given the latent precisions. `misfit` is RSS/σ² along the way.

    The Jacobian is e^(pt), the likelihood has e^(−νt), and so has each coefficient whose spread follows σ.
    """
    power, steady, shrinking = len(state.b) - target.dof, _ZERO, misfit
    for k in range(len(target.blocks)):
        span, inverse = span_of(target, k), math.exp(-log_spread(target, state, k))
        b, center, precision = state.b[span], point[span], state.latent.precision[span]
        constant = linear = square = 0.0
        for j in range(len(b)):
            u, delta = b[j] * inverse, (b[j] - center[j]) * inverse
            constant += precision[j] * u * u
            linear += 2 * precision[j] * u * delta
            square += precision[j] * delta * delta
        if target.spread_rates[Move.RESIDUAL, k]:
            power, shrinking = power - len(b), _sum(shrinking, Quadratic(constant, linear, square))
        else:
            steady = _sum(steady, Quadratic(constant, linear, square))
    return Stretch(power=power, steady=steady, shrinking=shrinking, absolute=0.0)


@compiled
def _sum(one: Quadratic, other: Quadratic) -> Quadratic:
    return Quadratic(one.constant + other.constant, one.linear + other.linear, one.square + other.square)


@compiled
def stretch_signal(
    rng: np.random.Generator, target: Target, state: State, cross: float, square: float, adapt: bool
) -> tuple[float, float]:
    """b → beᵗ with its spreads, so u stays and the Jacobian cancels the prior's constant. Only RSS moves.

    `cross` is the product of Zb with the residual, and `square` with itself. Returns eᵗ and the rise in RSS.
    """
    if not state.widths[Move.SIGNAL]:
        return 1.0, 0.0
    unit = math.exp(-2 * state.logs[SIGMA])
    misfit = Quadratic(constant=0.0, linear=-2 * cross * unit, square=square * unit)
    stretch = Stretch(power=0.0, steady=misfit, shrinking=_ZERO, absolute=0.0)
    growth = draw_stretch(rng, target, state, stretch, Move.SIGNAL.value, adapt)
    scale(state.b, growth)
    return growth, (growth - 1) * ((growth - 1) * square - 2 * cross)


@compiled
def noise_stretch(target: Target, state: State, rss: float, dof: float) -> Stretch:
    """σ^−ν·exp(−RSS/2σ²), times the prior of each block whose spread follows σ."""
    count, squares, absolute = _prior_sums(target, state, Move.NOISE.value)
    return rescaling(dof + count, squares + rss * math.exp(-2 * state.logs[SIGMA]), absolute)


@compiled
def move_noise(
    rng: np.random.Generator, target: Target, state: State, rss: float, dof: float, adapt: bool
) -> None:
    """σ | b, under Gaussian noise."""
    if state.widths[Move.NOISE]:
        draw_stretch(rng, target, state, noise_stretch(target, state, rss, dof), Move.NOISE.value, adapt)


@compiled
def move_with_fit(
    rng: np.random.Generator, target: Target, state: State, center: Center, curvature: float, adapt: bool
) -> tuple[float, float]:
    """The moves that involve the RSS, where `curvature` is δ'Gδ for δ = b − point.

    Returns the (α, β) for which δ has become α·δ + β·point.
    """
    b, point = state.b, center.point
    delta_gradient = delta_gram_point = point_gradient = point_gram_point = 0.0
    for j in range(len(b)):
        delta_gradient += (b[j] - point[j]) * center.gradient[j]
        delta_gram_point += (b[j] - point[j]) * center.gram_point[j]
        point_gradient += point[j] * center.gradient[j]
        point_gram_point += point[j] * center.gram_point[j]
    rss = center.rss[0] - 2 * delta_gradient + curvature
    of_delta = 1.0

    if state.widths[Move.RESIDUAL]:
        unit = math.exp(-2 * state.logs[SIGMA])
        misfit = Quadratic(
            constant=rss * unit, linear=2 * (curvature - delta_gradient) * unit, square=curvature * unit
        )
        stretch = _residual_stretch(target, state, point, misfit)
        of_delta = draw_stretch(rng, target, state, stretch, Move.RESIDUAL.value, adapt)
        for j in range(len(b)):
            b[j] += (of_delta - 1) * (b[j] - point[j])
        delta_gradient, delta_gram_point = of_delta * delta_gradient, of_delta * delta_gram_point
        curvature *= of_delta * of_delta
        rss = center.rss[0] - 2 * delta_gradient + curvature

    cross = delta_gradient + point_gradient - curvature - delta_gram_point
    square = curvature + 2 * delta_gram_point + point_gram_point
    growth, rise = stretch_signal(rng, target, state, cross, square, adapt)
    move_noise(rng, target, state, rss + rise, target.dof, adapt)
    return of_delta * growth, growth - 1
