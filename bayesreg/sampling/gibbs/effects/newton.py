"""The clusters' effects and scales under a likelihood that is not Gaussian. O(n) for each clustering.

Given the rest, one clustering's effects are independent, so each has its own Metropolis step and two passes
over the rows serve them all. With g and h the slope and the curvature of its log posterior, an effect u is
proposed from Normal(u + (1 − cos a)·g/h, sin²a/h). At a right angle a, that is Newton's step. Smaller
angles free an effect that is far out, where the curvature misleads.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.families.base import CURVATURES, SLOPES, VALUES
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.effects.draws import (
    add_to_rows,
    effect_precision,
    span_of_effects,
    sum_by_cluster,
    trade_effects,
)
from bayesreg.sampling.gibbs.likelihood import NONE, Likelihood, log_likelihood, stretch
from bayesreg.sampling.gibbs.linalg.blas import copy, dot, scale
from bayesreg.sampling.gibbs.scales.slice import slice_step
from bayesreg.sampling.gibbs.state import State, Target, sigma_of

_SHARE_SHORT = 0.2  # of the sweeps, in which the angle is smaller


class EffectSteps(NamedTuple):
    """The family's terms, summed by cluster, before and after the steps."""

    before: Floats
    after: Floats
    steps: Floats

    @classmethod
    def of(cls, count: int) -> EffectSteps:
        return cls(np.zeros((3, count)), np.zeros((3, count)), np.zeros(count))


@outlined
def _sum_terms(state: State, data: Likelihood, k: int, linear: Floats, out: Floats) -> None:
    log_likelihood(state, data, linear)
    for term in range(3):
        sum_by_cluster(data.clusters, k, data.trial_terms[term], out[term])


@compiled
def _log_joint(terms: Floats, g: int, effect: float, step: float, precision: float, cosine: float) -> float:
    """The log density of being at `effect`, and of then proposing `step`."""
    curvature = terms[CURVATURES, g] + precision
    miss = step - (1 - cosine) * (terms[SLOPES, g] - precision * effect) / curvature
    proposal = math.log(curvature) - curvature * miss * miss / (1 - cosine * cosine)
    return terms[VALUES, g] + 0.5 * (proposal - precision * effect * effect)


@compiled
def _step_each(rng: np.random.Generator, state: State, data: Likelihood, work: EffectSteps, k: int) -> None:
    effects, steps, before, edges = state.effects, work.steps, work.before, data.clusters.edges
    angle = 0.5 * math.pi * (1.0 - rng.random() if rng.random() < _SHARE_SHORT else 1.0)
    cosine, sine, precision = math.cos(angle), math.sin(angle), effect_precision(state, k)
    _sum_terms(state, data, k, data.linear, before)
    for g in range(edges[k], edges[k + 1]):
        curvature = before[CURVATURES, g] + precision
        drift = (1 - cosine) * (before[SLOPES, g] - precision * effects[g]) / curvature
        steps[g] = drift + sine * standard_normal(rng) / math.sqrt(curvature)
    copy(data.trial, data.linear)
    add_to_rows(data.clusters, k, 1.0, steps, data.trial)
    _sum_terms(state, data, k, data.trial, work.after)
    for g in range(edges[k], edges[k + 1]):
        gain = _log_joint(work.after, g, effects[g] + steps[g], -steps[g], precision, cosine)
        gain -= _log_joint(before, g, effects[g], steps[g], precision, cosine)
        if not gain >= -rng.standard_exponential():
            steps[g] = 0.0
        effects[g] += steps[g]
    add_to_rows(data.clusters, k, 1.0, steps, data.linear)


@compiled
def _log_scale_density(t: float, given: Any) -> float:
    prior, log_scale, count, squares = given
    return evaluate(prior, log_scale + t) - count * t - 0.5 * squares * math.exp(-2 * (log_scale + t))


@compiled
def step_effects(
    rng: np.random.Generator,
    target: Target,
    state: State,
    data: Likelihood,
    work: EffectSteps,
    adapt: bool,
) -> None:
    """A scale is drawn given its effects, and then with them stretched too (Yu and Meng 2011)."""
    clusters = data.clusters
    for k in range(len(clusters.places)):
        _step_each(rng, state, data, work, k)
        effects, prior = state.effects[span_of_effects(clusters, k)], from_row(target.nuisance_priors[k])
        if prior.learned:
            given = (
                prior,
                state.nuisances[k],
                float(len(effects)),
                dot(effects, effects) / sigma_of(state) ** 2,
            )
            state.nuisances[k] += slice_step(rng, _log_scale_density, given, clusters.widths, k, adapt)
            for i in range(len(data.direction)):
                data.direction[i] = state.effects[clusters.places[k, i]]
            scale(effects, stretch(rng, target, state, data, NONE, k, 0.0, adapt))
    trade_effects(rng, state, clusters)
