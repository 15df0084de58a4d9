"""The gaps between a family's cut points, all at once and given the linear predictor.

Their logarithms follow a trajectory as the coefficients do in `trajectory.py`. The gaps have a flat prior.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import address_of, compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.families.base import ROWS, SLOPES, Family, call_rows
from bayesreg.sampling.gibbs.general.trajectory import adapt_angle, draw_steps
from bayesreg.sampling.gibbs.likelihood import Likelihood, load_parameters
from bayesreg.sampling.gibbs.linalg.blas import add_multiple, combine_rows, copy, dot, multiply
from bayesreg.sampling.gibbs.state import State


class Gaps(NamedTuple):
    address: int  # of `Family.in_gaps`, or 0
    whitener: Floats  # L⁻¹, where L·L' is the curvature
    angle: Floats  # one number, which warm-up adapts
    logs: Floats
    momentum: Floats
    gradient: Floats  # whitened

    @classmethod
    def of(cls, family: Family, curvature: Floats) -> Gaps:
        whitener = np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(curvature)))
        address = address_of(family.in_gaps, ROWS) if family.gaps else 0
        return cls(address, whitener, np.ones(1), *np.zeros((3, len(curvature))))


@outlined
def _log_posterior(data: Likelihood, work: Gaps, first: int) -> float:
    """At `logs`. The gaps begin at `first` in theta."""
    gaps, slopes = data.theta[first : first + data.gaps], data.trial_terms[SLOPES, : data.gaps]
    for k in range(data.gaps):
        gaps[k] = math.exp(work.logs[k])
    value = call_rows(work.address, (data.y, data.linear, data.weights, data.theta, data.trial_terms))
    for k in range(data.gaps):
        slopes[k] = slopes[k] * gaps[k] + 1.0
        value += work.logs[k]
    multiply(work.whitener, slopes, work.gradient)
    return value


@compiled
def move_gaps(rng: np.random.Generator, state: State, data: Likelihood, work: Gaps, adapt: bool) -> None:
    if not data.gaps:
        return
    before, momentum = len(state.nuisances) - data.gaps, work.momentum
    first, step = 1 + before - len(data.clusters.places), data.direction[: data.gaps]
    load_parameters(state, data)
    copy(work.logs, state.nuisances[before:])
    steps, angle, is_usual = draw_steps(rng, 0.5 * math.pi, work.angle[0])
    for k in range(data.gaps):
        momentum[k] = standard_normal(rng)
    end = _log_posterior(data, work, first)
    start, kick = end - 0.5 * dot(momentum, momentum), math.tan(0.5 * angle)
    for _ in range(steps):
        add_multiple(momentum, kick, work.gradient)
        combine_rows(momentum, work.whitener, step, keep=0.0)
        add_multiple(work.logs, math.sin(angle), step)
        end = _log_posterior(data, work, first)
        add_multiple(momentum, kick, work.gradient)
    gain = end - 0.5 * dot(momentum, momentum) - start
    if adapt and is_usual:
        adapt_angle(work.angle, gain)
    if math.isfinite(gain) and gain >= -rng.standard_exponential():
        copy(state.nuisances[before:], work.logs)
