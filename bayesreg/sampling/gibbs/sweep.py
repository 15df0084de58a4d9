"""The one loop of the Gibbs sampler."""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, inlined
from bayesreg.priors.base import Latent, call_update
from bayesreg.priors.log_density import from_row
from bayesreg.sampling.gibbs.linalg.blas import copy
from bayesreg.sampling.gibbs.scales.conditional import move_spreads
from bayesreg.sampling.gibbs.state import SIGMA, STRENGTH, Draws, State, Target, log_spread, span_of

type Run = tuple[np.random.Generator, Target, State, Any, Draws, Schedule]
"""The arguments of one call of the loop. The fourth is the kernel's workspace."""


class Schedule(NamedTuple):
    thin: int  # sweeps for each row of the draws
    adapt: bool  # whether the slices' widths may change
    priors_only: bool = False  # make only the priors' update, which spares it an entry point to compile


@inlined
def run_sweeps(step: Any, run: Run) -> None:
    """Fill the draws. A sweep is the kernel's step, each block's spread given b, and each prior's update."""
    rng, target, state, workspace, draws, schedule = run
    for row in range(len(draws.b)):
        for _ in range(schedule.thin):
            if not schedule.priors_only:
                if not step(rng, target, state, workspace, schedule.adapt):
                    state.failures[0] += 1
                move_spreads(rng, target, state, schedule.adapt)
            update_priors(rng, target, state)
        _record(state, draws, row, schedule.thin)


@compiled
def update_priors(rng: np.random.Generator, target: Target, state: State) -> None:
    """Each prior draws its latent state, and any shape that is learned, given b and its spread."""
    whole = state.latent
    for k in range(len(target.blocks)):
        span, log_width = span_of(target, k), log_spread(target, state, k)
        latent = Latent(
            precision=whole.precision[span],
            linear=whole.linear[span],
            quadratic=whole.quadratic[span],
            normals=whole.normals[span],
            uniforms=whole.uniforms[span],
            firsts=whole.firsts[span],
        )
        b, factors, shape = state.b[span], target.factors[span], state.shapes[k : k + 1]
        spread, strength = math.exp(log_width), math.exp(state.logs[STRENGTH + k])
        shape_prior = from_row(target.shape_priors[k])
        call_update(target.blocks[k].update, (rng, b, spread, strength, factors, shape, shape_prior, latent))
        penalties, weight = state.penalties[span], math.exp(2 * (state.logs[SIGMA] - log_width))
        for j in range(len(penalties)):
            penalties[j] = weight * latent.precision[j]


@compiled
def _record(state: State, draws: Draws, row: int, sweeps: int) -> None:
    copy(draws.b[row], state.b)
    copy(draws.flat[row], state.flat)
    copy(draws.effects[row], state.effects)
    copy(draws.nuisances[row], state.nuisances)
    copy(draws.precision[row], state.latent.precision)
    for group in range(len(state.inclusion)):
        draws.inclusion[row, group], state.inclusion[group] = state.inclusion[group] / sweeps, 0.0
    for k in range(len(state.shapes)):
        draws.logs[row, STRENGTH + k], draws.shapes[row, k] = state.logs[STRENGTH + k], state.shapes[k]
    draws.logs[row, SIGMA], draws.failures[row, 0] = state.logs[SIGMA], state.failures[0]
