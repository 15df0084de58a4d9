"""The move of the global scale that holds the local ones, with b integrated out. Each trial costs O(r³).

Multiplying the scale by eᵗ multiplies each variance v, and so the covariance, by e²ᵗ. A slab of precision q
spoils that, and forming the covariance again would cost O(r²p). So only the few large τ are then held, and
the covariance is corrected for them. Each other τ² changes a little, by the factor (1 − qv)/(1 − qv·e²ᵗ)
that does multiply its v by e²ᵗ. The prior weighs that change, and no τ may become large by it.
"""

import math
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg.priors.log_density import LogDensity, evaluate, from_row
from bayesreg.sampling.gibbs.linalg.blas import scale
from bayesreg.sampling.gibbs.selection.local_scales import (
    LocalScales,
    Widths,
    strength_power,
    variance_of,
    widths_of,
)
from bayesreg.sampling.gibbs.selection.row_precision import (
    RowPrecision,
    accept_misfit,
    add_changes,
    factorize,
    log_gain,
)
from bayesreg.sampling.gibbs.state import STRENGTH, State, Target

_USUAL_POINTS, _MOST_POINTS = 3, 16  # of the lattice, in a slice
_ADAPTATION_RATE = 0.03
_WIDEST = 2.0
_HELD = 0.4  # times a large τ


@compiled
def _hyperprior(target: Target, scales: LocalScales) -> LogDensity:
    return from_row(target.shape_priors[0] if scales.has_slab else target.hyperpriors[STRENGTH])


@compiled
def _log_hyperprior(t: float, target: Target, state: State, scales: LocalScales) -> float:
    log_scale = math.log(widths_of(state, scales).scale) + t
    return evaluate(_hyperprior(target, scales), strength_power(scales) * log_scale)


@outlined
def _follow_slab(
    t: float, target: Target, state: State, rows: RowPrecision, scales: LocalScales, take: bool
) -> float:
    """Set the corrections in `rows.changes`, and return the rise in the log prior of the log variances."""
    if not scales.has_slab:
        return 0.0
    widths, multiple, least_held = widths_of(state, scales), math.exp(2 * t), (_HELD * scales.large) ** 2
    moved, rise = Widths(widths.scale * math.exp(t), widths.slab_precision), 0.0
    for j in range(len(scales.squares)):
        square = scales.squares[j]
        variance = variance_of(target, j, square, widths)
        if square > least_held:
            rows.changes[j] = variance_of(target, j, square, moved) - multiple * variance
            continue
        share = variance * widths.slab_precision
        factor = (1 - share) / (1 - share * multiple)
        if not 0 < square * factor <= least_held:
            rise = -math.inf
        else:
            rise += 0.5 * math.log(factor**3 * ((1 + square) / (1 + square * factor)) ** 2)
        if take:
            scales.squares[j] *= factor
    return rise


@outlined
def _log_density(t: float, given: Any) -> float:
    """Up to a constant, or NaN."""
    target, state, rows, scales, start = given
    rise = _follow_slab(t, target, state, rows, scales, False)
    log_determinant, misfit = factorize(rows, math.exp(2 * t))
    rise += log_gain(target, state, rows, log_determinant - start, misfit)
    return rise + _log_hyperprior(t, target, state, scales)


@compiled
def move_global_scale(
    rng: np.random.Generator,
    target: Target,
    state: State,
    rows: RowPrecision,
    scales: LocalScales,
    adapt: bool,
) -> bool:
    """Jump to the mirror image in the slice, and leave `rows` factorised there. False if that fails.

    The slice is the run of points around t = 0 on a lattice, which is the same from each of them. The local
    scales hold the global one to a small part of its range, so over-relaxing (Neal 2003) doubles its pace.
    """
    hyperprior = _hyperprior(target, scales)
    log_determinant, rows.misfit[0] = factorize(rows, 1.0)
    if math.isnan(log_determinant) or not hyperprior.learned:
        return not math.isnan(log_determinant)
    given = (target, state, rows, scales, log_determinant)
    level = _log_hyperprior(0.0, target, state, scales) - rng.standard_exponential()
    spacing, mirror, points = scales.spacing[0] * (0.75 + 0.5 * rng.random()), 0, 1
    for way in (-1, 1):
        place = way
        while points <= _MOST_POINTS and _log_density(place * spacing, given) >= level:
            place, mirror, points = place + way, mirror + way, points + 1
    if adapt:
        growth = math.exp(_ADAPTATION_RATE * (points - _USUAL_POINTS))
        scales.spacing[0] = min(_WIDEST, scales.spacing[0] * growth)

    t = mirror * spacing if points <= _MOST_POINTS else 0.0
    for i in range(len(rows.y)):
        scale(rows.covariance[i], math.exp(2 * t))
    _follow_slab(t, target, state, rows, scales, True)
    add_changes(rows, rows.covariance)
    log_determinant, misfit = factorize(rows, 1.0)
    if scales.has_slab:
        state.shapes[0] *= math.exp(t)
    else:
        state.logs[STRENGTH] += strength_power(scales) * t
    if math.isnan(log_determinant):
        return False
    accept_misfit(target, state, rows, misfit)
    return True
