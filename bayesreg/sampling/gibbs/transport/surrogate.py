"""A move of σ and the spreads that carries b along, as if b had been integrated out. O(rp), at rank r.

The *surrogate* is the posterior under a Normal prior of the same variance. Take the SVD
Z·diag(unit_sd) = U·diag(d)·V', and let a = V'(b/unit_sd). With s the spread, ρ = s/σ and κ = 1/(1 + ρ²d²),
the surrogate has

    a/s = κρd·U'y/σ + √κ·z

where z, and the part of b/(s·unit_sd) outside V, are standard Normal whatever σ and s are. The move holds
both still. Along that path the posterior is the surrogate's marginal density of σ and s, which costs O(r),
times the ratio of the true prior to the Normal one, which costs a product with V.

So it lays a few points along a Markov chain on the marginal, with the current one at a random place among
them, weights them by that ratio, and moves to another. One pass over V serves them all.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.sampling.gibbs.linalg.aligned import aligned_zeros
from bayesreg.sampling.gibbs.linalg.blas import copy
from bayesreg.sampling.gibbs.linalg.single import GROUP, Singles, UnitColumns, multiply_group
from bayesreg.sampling.gibbs.scales.marginal import Marginal, move_marginally
from bayesreg.sampling.gibbs.state import SIGMA, STRENGTH, State, Target, log_spread, span_of
from bayesreg.sampling.gibbs.transport.rotated import RotatedMarkers

_ROUNDS = 2  # of the marginal moves, from one point to the next. Many columns double it.
_MANY_COLUMNS = 5000


class Surrogate(NamedTuple):
    """The Normal model in its singular basis. The arrays from `logs` on have a row for each point."""

    columns: UnitColumns | RotatedMarkers  # of U'Z
    singular: Floats  # d
    marginal: Marginal  # d² and U'y
    unit_sd: Floats
    along: Floats  # a, which whoever changes b must keep up to date
    logs: Floats  # of σ and the strengths
    log_ratios: Floats  # log ρ
    weights: Floats
    changes: Floats  # in a/s, for each point but the current one
    scaled_changes: Singles  # those over d/d₀, so that U'Z can stand in for V
    products: Floats  # of the unit columns with those
    moved: Floats  # b, over the factor by which the spreads grow

    @classmethod
    def of(cls, approximation: NormalApproximation, columns: UnitColumns | RotatedMarkers) -> Surrogate:
        singular, response = np.array(approximation.spectrum.singular), approximation.spectrum.response
        rank, points = len(singular), GROUP + 1
        return cls(
            columns=columns,
            singular=singular,
            marginal=Marginal.of_diagonal(singular**2, response, approximation.reduced.floor),
            unit_sd=approximation.unit_sd,
            along=np.zeros(rank),
            logs=np.zeros((points, STRENGTH + len(approximation.strengths))),
            log_ratios=np.zeros(points),
            weights=np.zeros(points),
            changes=np.zeros((GROUP, rank)),
            scaled_changes=aligned_zeros(GROUP, rank, np.float32),
            products=np.zeros((GROUP, len(columns.units))),
            moved=np.zeros((GROUP, len(approximation.unit_sd))),
        )


@compiled
def _lay_points(
    rng: np.random.Generator, target: Target, state: State, surrogate: Surrogate, here: int, adapt: bool
) -> None:
    """Run the marginal's chain forwards from `here`, and backwards in time. The state ends as it began."""
    logs, log_ratios = surrogate.logs, surrogate.log_ratios
    copy(logs[here], state.logs)
    log_ratios[here] = log_spread(target, state, 0) - state.logs[SIGMA]
    for turn in range(GROUP):
        backwards = turn < here
        point = here - 1 - turn if backwards else turn + 1
        source = point + 1 if backwards else point - 1
        copy(state.logs, logs[source])
        log_ratio = log_ratios[source]
        for _ in range(_ROUNDS * (1 + (len(state.b) > _MANY_COLUMNS))):
            log_ratio = move_marginally(rng, target, state, surrogate.marginal, log_ratio, adapt, backwards)
        log_ratios[point] = log_ratio
        copy(logs[point], state.logs)
    copy(state.logs, logs[here])


@compiled
def _find_changes(surrogate: Surrogate, here: int, point: int, row: int) -> None:
    """How a/s differs between two points that share z."""
    singular, response, along = surrogate.singular, surrogate.marginal.response, surrogate.along
    changes, scaled_changes = surrogate.changes[row], surrogate.scaled_changes[row]
    old_ratio, new_ratio = math.exp(surrogate.log_ratios[here]), math.exp(surrogate.log_ratios[point])
    old_sigma, new_sigma = math.exp(surrogate.logs[here, SIGMA]), math.exp(surrogate.logs[point, SIGMA])
    for k in range(len(singular)):
        old, new = old_ratio * singular[k], new_ratio * singular[k]
        old_shrinkage, new_shrinkage = 1.0 / (1.0 + old * old), 1.0 / (1.0 + new * new)
        old_mean = old_shrinkage * old * (response[k] / old_sigma)
        new_mean = new_shrinkage * new * (response[k] / new_sigma)
        deviation = along[k] / (old_ratio * old_sigma) - old_mean
        changes[k] = new_mean - old_mean + (math.sqrt(new_shrinkage / old_shrinkage) - 1.0) * deviation
    for k in range(len(singular)):
        scaled_changes[k] = changes[k] * (singular[0] / singular[k])


@compiled
def _log_weight(target: Target, state: State, surrogate: Surrogate, row: int) -> float:
    """Move b to a point, and return the rise in log(true prior / Normal prior)."""
    spread, total = math.exp(log_spread(target, state, 0)), 0.0
    for k in range(len(target.blocks)):
        span, inverse = span_of(target, k), math.exp(-log_spread(target, state, k))
        b, moved, unit_sd = state.b[span], surrogate.moved[row][span], surrogate.unit_sd[span]
        linear, quadratic = state.latent.linear[span], state.latent.quadratic[span]
        products, lengths = surrogate.products[row][span], surrogate.columns.lengths[span]
        for j in range(len(b)):
            normal_sd = spread * unit_sd[j]
            change = products[j] * (unit_sd[j] * lengths[j] / surrogate.singular[0])
            moved[j] = b[j] + normal_sd * change
            old, new = b[j] * inverse, moved[j] * inverse
            total += change * (b[j] / normal_sd + 0.5 * change)
            total -= linear[j] * (abs(new) - abs(old)) + 0.5 * quadratic[j] * (new - old) * (new + old)
    return total


@compiled
def _weight_below(surrogate: Surrogate, point: int) -> float:
    """Of the points that have a lower ρ or, at the same ρ, come earlier."""
    total, log_ratios = 0.0, surrogate.log_ratios
    for other in range(GROUP + 1):
        if log_ratios[other] < log_ratios[point] or (
            log_ratios[other] == log_ratios[point] and other < point
        ):
            total += surrogate.weights[other]
    return total


@compiled
def _opposite(rng: np.random.Generator, surrogate: Surrogate, here: int) -> int:
    """From quantile q of the weighted points to quantile 1 − q: an over-relaxed draw (Neal 1998)."""
    weights, total = surrogate.weights, 0.0
    for weight in weights:
        total += weight
    place = total - _weight_below(surrogate, here) - weights[here] * rng.random()
    for point in range(GROUP + 1):
        if 0 <= place - _weight_below(surrogate, point) < weights[point]:
            return point
    return here


@compiled
def transport(
    rng: np.random.Generator, target: Target, state: State, surrogate: Surrogate, adapt: bool
) -> None:
    weights, here = surrogate.weights, int(rng.random() * (GROUP + 1))
    _lay_points(rng, target, state, surrogate, here, adapt)
    for row in range(GROUP):
        _find_changes(surrogate, here, row + (row >= here), row)
    multiply_group(surrogate.columns, surrogate.scaled_changes, surrogate.products)
    highest = weights[here] = 0.0
    for row in range(GROUP):
        log_weight = weights[row + (row >= here)] = _log_weight(target, state, surrogate, row)
        highest = max(highest, log_weight)
    for point in range(GROUP + 1):
        weights[point] = math.exp(weights[point] - highest)

    point = _opposite(rng, surrogate, here)
    if point == here:
        return
    row, old_spread = point - (point > here), math.exp(log_spread(target, state, 0))
    copy(state.logs, surrogate.logs[point])
    growth = math.exp(log_spread(target, state, 0)) / old_spread
    for j in range(len(state.b)):
        state.b[j] = growth * surrogate.moved[row, j]
    for k in range(len(surrogate.along)):
        surrogate.along[k] = growth * (surrogate.along[k] + old_spread * surrogate.changes[row, k])
