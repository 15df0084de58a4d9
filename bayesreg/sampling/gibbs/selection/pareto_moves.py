"""Moves under an adaptive lasso with all its latent state integrated out. Each costs O(rp).

A coefficient's size x = factor·|b| then exceeds t with the chance exp(−H), where H = a·log(1 + t/(a·s)) for
the shape a and the spread s. Given p sizes, a and s are known to about 1/√p, though the data say nothing of
most of them. So a move of a or s carries along the sizes below a standard error, each at its quantile.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, inlined, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.families import elementary
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, combine_rows, copy, dot
from bayesreg.sampling.gibbs.state import SIGMA, STRENGTH, State, Target, log_spread, sigma_of

_CARRIED = 1.5  # in standard errors. It sets the pace, and any value would be valid.
_ACCEPTANCE, _ADAPTATION_RATE = 0.4, 0.1
_WIDEST = 2.0


class ParetoMoves(NamedTuple):
    columns: Floats  # Z'
    y: Floats
    residual: Floats  # y − Z·b
    squares: Floats  # of the columns' lengths
    steps: Floats  # in log H, and in 1/a
    trial: Floats  # the change in b
    trial_residual: Floats

    @classmethod
    def of(cls, columns: Floats, y: Floats, residual: Floats) -> ParetoMoves:
        squares, trial = np.zeros((2, len(columns)))
        return cls(columns, y, residual, squares, np.array([0.2, 0.1]), trial, np.zeros(len(y)))


@compiled
def begin(state: State, work: ParetoMoves) -> None:
    """The rows may have been weighted afresh."""
    copy(work.residual, work.y)
    for j in range(len(state.b)):
        work.squares[j] = dot(work.columns[j], work.columns[j])
        add_multiple(work.residual, -state.b[j], work.columns[j])


@compiled
def redraw_coefficients(rng: np.random.Generator, target: Target, state: State, work: ParetoMoves) -> None:
    """Propose each from its prior or from its likelihood, so that an effect enters or leaves in one step."""
    b, precision = state.b, 1 / sigma_of(state) ** 2
    spread = math.exp(log_spread(target, state, 0))
    for j in range(len(b)):
        information = work.squares[j] * precision
        score = dot(work.columns[j], work.residual) * precision + information * b[j]
        drawn = redraw(rng, b[j], score, information, state.shapes[0], spread / target.factors[j])
        if drawn != b[j]:
            add_multiple(work.residual, b[j] - drawn, work.columns[j])
            b[j] = drawn


@compiled
def redraw(
    rng: np.random.Generator, b: float, score: float, information: float, shape: float, width: float
) -> float:
    """One coefficient, whose log-likelihood is score·b − information·b²/2."""
    # Rough masses of the posterior near zero and near the estimate. The likelihood is 1 at zero.
    error = 1 / math.sqrt(information + 1e-100 / width**2)
    estimate, near = score * error * error, error / (error + width)
    far = 1.25 * error * width / (width + abs(estimate) + error) ** 2
    peak = 0.5 * score * estimate
    if rng.random() * (near * elementary.exp(-peak) + far) > far:
        trial = width * shape * math.expm1(rng.standard_exponential() / shape)
        trial = trial if rng.random() < 0.5 else -trial
    else:
        trial = estimate + error * standard_normal(rng)
    weights = (near, far * 2 * width / (error * math.sqrt(2 * math.pi)))
    before = _proposal_over_posterior(b, weights, score, information, shape, width)
    after = _proposal_over_posterior(trial, weights, score, information, shape, width)
    return trial if rng.random() * after < before else b


@compiled
def _proposal_over_posterior(
    b: float, weights: tuple[float, float], score: float, information: float, shape: float, width: float
) -> float:
    over_likelihood = elementary.exp(b * (0.5 * information * b - score))
    over_prior = elementary.exp((shape + 1) * elementary.log1p(abs(b) / (shape * width)))
    return weights[0] * over_likelihood + weights[1] * over_prior


@outlined
def _carry(target: Target, state: State, work: ParetoMoves, move: tuple[float, ...]) -> float:
    """Leave in `trial` what b loses at another shape and spread. Returns `rise`, with the priors' part."""
    limit, new_shape, new_spread, rise = move
    b, shape, spread = state.b, state.shapes[0], math.exp(log_spread(target, state, 0))
    knee, new_knee = shape * spread, new_shape * new_spread
    growth = math.expm1(-new_shape * math.log1p(limit / new_knee))
    growth /= math.expm1(-shape * math.log1p(limit / knee))
    log_growth, log_width = math.log(growth), math.log(spread / new_spread)
    for j in range(len(b)):
        size = target.factors[j] * abs(b[j])
        log_term = elementary.log1p(size / knee)
        is_held = size >= limit
        tail = 1 - growth * (1 - elementary.exp(-shape * log_term))
        new_log_term = elementary.log(1 + size / new_knee if is_held else tail)
        new_size = new_knee * (elementary.exp(-new_log_term / new_shape) - 1)
        work.trial[j] = 0.0 if is_held else b[j] - math.copysign(new_size / target.factors[j], b[j])
        rise += log_width + (shape + 1) * log_term - (new_shape + 1) * new_log_term if is_held else log_growth
    return rise


@compiled
def _try_on_residuals(rng: np.random.Generator, state: State, given: ParetoMoves, rise: float) -> bool:
    copy(given.trial_residual, given.residual)
    combine_rows(given.trial, given.columns, given.trial_residual, keep=1.0)
    misfit = dot(given.trial_residual, given.trial_residual) - dot(given.residual, given.residual)
    if not rise - 0.5 * misfit / sigma_of(state) ** 2 > -rng.standard_exponential():
        return False
    copy(given.residual, given.trial_residual)
    return True


@compiled
def move_hyperparameters(
    rng: np.random.Generator, target: Target, state: State, work: ParetoMoves, adapt: bool
) -> None:
    """Of a least squares."""
    step_hyperparameters(rng, target, state, work, _try_on_residuals, work, adapt)


@inlined
def step_hyperparameters(
    rng: np.random.Generator,
    target: Target,
    state: State,
    work: ParetoMoves,
    accepts: Any,
    given: Any,
    adapt: bool,
) -> None:
    """A step in log H at the limit, and one in 1/a that holds H, since the sizes above it fix H best.

    `accepts(rng, state, given, rise)` makes the Metropolis test of b − `trial`, and then keeps up the fit.
    """
    of_strength, of_shape = from_row(target.hyperpriors[STRENGTH]), from_row(target.shape_priors[0])
    information = 1e-300
    for j in range(len(state.b)):
        information += work.squares[j] / target.factors[j] ** 2
    limit = _CARRIED * sigma_of(state) * math.sqrt(len(state.b) / information)
    for turn in range(0 if of_strength.learned else 1, 2 if of_shape.learned else 1):
        shape, spread = state.shapes[0], math.exp(log_spread(target, state, 0))
        step = work.steps[turn] * math.copysign(0.5 + rng.random(), rng.random() - 0.5)
        new_shape, new_spread, rise = shape, spread, 0.0
        if turn:
            widest = math.exp(-of_shape.least)
            inverse = abs((1 / shape + widest * (step + 1)) % (2 * widest) - widest)  # mirrored at both ends
            new_shape = 1 / inverse
            rise += evaluate(of_shape, math.log(new_shape)) - evaluate(of_shape, math.log(shape))
            rise += math.log(new_shape / shape)
        if of_strength.learned:
            before = math.log1p(limit / (shape * spread))  # H/a
            after = before * (shape / new_shape if turn else math.exp(step))
            new_spread = limit / (new_shape * math.expm1(after))
            rise += evaluate(of_strength, state.logs[SIGMA] - math.log(new_spread))
            rise -= evaluate(of_strength, state.logs[STRENGTH])
            rise += math.log(after * math.expm1(-before) / (before * math.expm1(-after)))  # d log s/d log H
        is_taken = accepts(
            rng, state, given, _carry(target, state, work, (limit, new_shape, new_spread, rise))
        )
        if is_taken:
            add_multiple(state.b, -1.0, work.trial)
            state.shapes[0] = new_shape
            state.logs[STRENGTH] += math.log(spread / new_spread)
        if adapt:
            growth = math.exp(_ADAPTATION_RATE * (is_taken - _ACCEPTANCE))
            work.steps[turn] = min(0.5 if turn else _WIDEST, work.steps[turn] * growth)
