"""The move of an adaptive lasso's shape a, which carries the local rates along and has b integrated out.

Given p rates, 1/a is known to about 1/√p, so with many columns it would crawl. This holds instead variables
whose prior hardly depends on a. For a rate g, let G = a·g, which is Gamma(a). Adding an exponential variable
gives H, which is Gamma(a + 1), and (G/H)^a is uniform. Doing that twice leaves a Gamma(a + 2) variable, whose
cube root is all but Normal (Marsaglia and Tsang 2000). The spread changes too, so that the variances of the
many small coefficients keep their sum.
"""

import math
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.selection.local_scales import LocalScales, Widths, variance_of, widths_of
from bayesreg.sampling.gibbs.selection.row_precision import RowPrecision, accept_misfit, factorize, log_gain
from bayesreg.sampling.gibbs.state import STRENGTH, State, Target

_ACCEPTANCE, _ADAPTATION_RATE = 0.4, 0.1


@compiled
def _log_constant(offset: float) -> float:
    """Of the density of the standardised cube root of Gamma(offset + ⅓)."""
    return (offset - 1 / 6) * math.log(offset) - offset - math.lgamma(offset + 1 / 3)


@compiled
def _carry_rates(rng: np.random.Generator, scales: LocalScales, shape: float, trial: float) -> float:
    """Write the τ² that go with the trial shape, and return the rise in the held variables' log prior."""
    before, after = shape + 5 / 3, trial + 5 / 3
    rise, stretch = (
        len(scales.squares) * (_log_constant(after) - _log_constant(before)),
        math.sqrt(before / after),
    )
    for j in range(len(scales.squares)):
        gamma = shape * math.sqrt(scales.mixers[j] / scales.squares[j])
        once = gamma + rng.standard_exponential()
        twice = once + rng.standard_exponential()
        log_root = math.log(twice / before) / 3
        root = 1 + (math.exp(log_root) - 1) * stretch
        if not root > 0:
            return -math.inf
        rise += after * (3 * math.log(root) - root**3 + 1) - before * (3 * log_root - twice / before + 1)
        shares = math.log(gamma / once) * shape / trial + math.log(once / twice) * (shape + 1) / (trial + 1)
        scales.trial[j] = scales.mixers[j] / (after * root**3 * math.exp(shares) / trial) ** 2
    return rise


@compiled
def _log_bulk(squares: Any, large: float) -> float:
    total = 0.0
    for square in squares:
        total += square / (large * large + square)
    return math.log(total)


@outlined
def move_shape(
    rng: np.random.Generator,
    target: Target,
    state: State,
    rows: RowPrecision,
    scales: LocalScales,
    adapt: bool,
) -> bool:
    """A Metropolis step in 1/a. True if it was taken, after which the covariance must be formed again."""
    prior, of_strength, shape = (
        from_row(target.shape_priors[0]),
        from_row(target.hyperpriors[STRENGTH]),
        state.shapes[0],
    )
    if not (len(scales.mixers) and prior.learned):
        return False
    widest = math.exp(-prior.least)
    inverse = abs(1 / shape + widest * scales.spacing[1] * (2 * rng.random() - 1))
    trial = 1 / (inverse if inverse <= widest else 2 * widest - inverse)
    rise = _carry_rates(rng, scales, shape, trial) + math.log(trial / shape)
    rise += evaluate(prior, math.log(trial)) - evaluate(prior, math.log(shape))
    is_taken = False
    if rise > -math.inf:
        t, log_strength = 0.0, state.logs[STRENGTH]
        if of_strength.learned:
            t = (_log_bulk(scales.squares, scales.large) - _log_bulk(scales.trial, scales.large)) / 2
            rise += evaluate(of_strength, log_strength - t) - evaluate(of_strength, log_strength)
        log_determinant, rows.misfit[0] = factorize(rows, 1.0)
        widths = Widths(widths_of(state, scales).scale * math.exp(t), 0.0)
        for j in range(len(scales.squares)):
            rows.changes[j] = variance_of(target, j, scales.trial[j], widths)
        trial_determinant, misfit = factorize(rows, 0.0)
        rise += log_gain(target, state, rows, trial_determinant - log_determinant, misfit)
        is_taken = rise > -rng.standard_exponential()
        if is_taken:
            state.shapes[0], state.logs[STRENGTH] = trial, log_strength - t
            for j in range(len(scales.squares)):
                scales.squares[j] = scales.trial[j]
            accept_misfit(target, state, rows, misfit)
    if adapt:
        scales.spacing[1] = min(
            1.0, scales.spacing[1] * math.exp(_ADAPTATION_RATE * (is_taken - _ACCEPTANCE))
        )
    return is_taken
