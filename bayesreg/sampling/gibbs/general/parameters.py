"""A slice step for σ, and one for each of a family's own parameters, given the linear predictor."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import address_of, compiled
from bayesreg._util.types import Floats
from bayesreg.families import elementary
from bayesreg.families.base import IN_PARAMETERS, call_in_parameters, call_rows
from bayesreg.model import Regression
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.effects.draws import held_effects
from bayesreg.sampling.gibbs.likelihood import Likelihood, load_parameters
from bayesreg.sampling.gibbs.scales.conditional import noise_stretch, stretch_density
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.scales.slice import slice_step, take_step
from bayesreg.sampling.gibbs.state import SIGMA, State, Target


class Parameters(NamedTuple):
    """What `Family.in_parameters` needs. The address is 0 if the family has none."""

    address: int
    distinct_y: Floats
    distinct_weights: Floats

    @classmethod
    def of(cls, regression: Regression, data: Likelihood) -> Parameters:
        if not (function := regression.family.in_parameters):
            return cls(0, np.zeros(0), np.zeros(0))
        distinct_y, places = np.unique(data.y, return_inverse=True)
        return cls(address_of(function, IN_PARAMETERS), distinct_y, np.bincount(places, data.weights))


@compiled
def _rows_at(data: Likelihood, place: int, log_value: float) -> float:
    data.theta[place] = math.exp(log_value)
    return call_rows(data.rows, (data.y, data.linear, data.weights, data.theta, data.trial_terms))


@compiled
def _log_noise_density(t: float, given: Any) -> float:
    data, log_sigma, rest = given
    return _rows_at(data, 0, log_sigma + t) + stretch_density(t, rest)


@compiled
def _log_parameter_density(t: float, given: Any) -> float:
    data, work, place, prior, log_value = given
    if not work.address:
        return _rows_at(data, place, log_value + t) + evaluate(prior, log_value + t)
    data.theta[place] = math.exp(log_value + t)
    rows = (data.y, data.trial, data.weights, work.distinct_y, work.distinct_weights, data.theta)
    return call_in_parameters(work.address, rows) + evaluate(prior, log_value + t)


@compiled
def move_parameters(
    rng: np.random.Generator, target: Target, state: State, data: Likelihood, work: Parameters, adapt: bool
) -> None:
    """The move of σ leaves `penalties` stale."""
    clusterings = len(data.clusters.places)
    for k in range(clusterings, len(state.nuisances) - data.gaps):
        prior = from_row(target.nuisance_priors[k])
        if prior.learned:
            for i in range(len(data.trial) if work.address else 0):
                data.trial[i] = elementary.exp(data.linear[i])
            load_parameters(state, data)
            given = (data, work, 1 + k - clusterings, prior, state.nuisances[k])
            state.nuisances[k] += slice_step(rng, _log_parameter_density, given, data.widths, k, adapt)

    move = Move.NOISE.value
    if state.widths[move]:
        absent = target.dof + len(state.flat) - len(data.y)  # rows for which a least squares' fewer stand
        effects, squares = held_effects(state, data.clusters, clusterings)
        rest = (target, state.logs, noise_stretch(target, state, squares, absent + effects), move)
        load_parameters(state, data)
        t = slice_step(rng, _log_noise_density, (data, state.logs[SIGMA], rest), state.widths, move, adapt)
        take_step(target, state, move, t)
