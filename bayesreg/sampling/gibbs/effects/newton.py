"""The clusters' effects and scales under a likelihood that is not Gaussian. O(n) for each clustering.

Given the rest, one clustering's effects are independent, so each has its own Metropolis step and two passes
over the rows serve them all. With g and h the slope and the curvature of its log posterior, an effect u is
proposed from Normal(u + (1 − cos a)·g/h, sin²a/h). At a right angle a, that is Newton's step. Smaller
angles free an effect that is far out, where the curvature misleads.

A slope takes a second step, about its cluster's own centre, for which its partner makes up.

Under a partial likelihood the effects are independent only given the baseline, so that is drawn first.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import address_of, compiled, outlined
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.families.base import (
    CURVATURES,
    DRAW_BASELINE,
    ROWS,
    SLOPES,
    VALUES,
    call_draw_baseline,
    call_rows,
)
from bayesreg.model import Regression
from bayesreg.priors.log_density import evaluate, from_row
from bayesreg.sampling.gibbs.effects.draws import (
    effect_precision,
    span_of_effects,
    sum_with,
    trade_effects,
)
from bayesreg.sampling.gibbs.likelihood import NONE, Likelihood, load_parameters, stretch
from bayesreg.sampling.gibbs.linalg.blas import dot, scale
from bayesreg.sampling.gibbs.scales.slice import slice_step
from bayesreg.sampling.gibbs.state import State, Target, sigma_of

_SHARE_SHORT = 0.2  # of the sweeps, in which the angle is smaller


class EffectSteps(NamedTuple):
    """The family's terms, summed by cluster, before and after the steps."""

    before: Floats
    after: Floats
    steps: Floats
    pivots: Floats  # for each effect, the multiple of its partner's column that is nearest to its own
    centered: Floats  # the multipliers, less that
    rows: int  # the addresses of a likelihood that is a sum over the rows, and of any draw that makes it so
    draw_baseline: int
    level: Floats  # then the rows' shares in the mean linear predictor that the intercept is tied to

    @classmethod
    def of(cls, regression: Regression, data: Likelihood) -> EffectSteps:
        clusters, family, separate = data.clusters, regression.family, (data.rows, 0, np.zeros(0))
        if family.is_partial and regression.has_clusters:
            separate = (
                address_of(family.rows_given_baseline, ROWS),
                address_of(family.draw_baseline, DRAW_BASELINE),
                regression.row_likelihood.level_shares,
            )
        count, centered = clusters.edges[-1], clusters.multipliers.copy()
        pivots = np.zeros(count)
        for k in np.flatnonzero(clusters.partners >= 0):
            index, other = clusters.places[k], clusters.multipliers[clusters.partners[k]]
            squares = np.bincount(index, other**2, count)
            pivots += np.bincount(index, other * centered[k], count) / np.where(squares > 0, squares, 1.0)
            centered[k] -= pivots[index] * other
        return cls(np.zeros((3, count)), np.zeros((3, count)), np.zeros(count), pivots, centered, *separate)


@outlined
def _sum_terms(rows: int, data: Likelihood, k: int, x: Floats, linear: Floats, out: Floats) -> None:
    call_rows(rows, (data.y, linear, data.weights, data.theta, data.trial_terms))
    for power, term in enumerate((VALUES, SLOPES, CURVATURES)):
        sum_with(data.clusters, k, x, data.trial_terms[term], power, out[term])


@compiled
def _log_joint(terms: Floats, g: int, effect: float, step: float, precision: float, cosine: float) -> float:
    """The log density of being at `effect`, and of then proposing `step`."""
    curvature = terms[CURVATURES, g] + precision
    miss = step - (1 - cosine) * (terms[SLOPES, g] - precision * effect) / curvature
    proposal = math.log(curvature) - curvature * miss * miss / (1 - cosine * cosine)
    return terms[VALUES, g] + 0.5 * (proposal - precision * effect * effect)


@compiled
def _prior_along(
    state: State, work: EffectSteps, g: int, given: tuple[float, float, int]
) -> tuple[float, float]:
    """The effect's distance from its prior's peak along the step, and that prior's precision."""
    own, of_partner, shift = given
    pivot = work.pivots[g] if shift else 0.0
    precision = own + pivot * pivot * of_partner
    return (own * state.effects[g] - pivot * of_partner * state.effects[g + shift]) / precision, precision


@outlined
def _step_each(
    rng: np.random.Generator, state: State, data: Likelihood, work: EffectSteps, k: int, partner: int
) -> None:
    """A clustering that is its own `partner` moves alone."""
    effects, steps, before, edges = state.effects, work.steps, work.before, data.clusters.edges
    index, shift = data.clusters.places[k], edges[partner] - edges[k]
    x = work.centered[k] if shift else data.clusters.multipliers[k]
    angle = 0.5 * math.pi * (1.0 - rng.random() if rng.random() < _SHARE_SHORT else 1.0)
    cosine, sine = math.cos(angle), math.sin(angle)
    given = (effect_precision(state, k), effect_precision(state, partner), shift)
    load_parameters(state, data)
    if work.draw_baseline:
        call_draw_baseline(work.draw_baseline, (rng, data.linear, data.weights, data.theta, data.trial_terms))
    _sum_terms(work.rows, data, k, x, data.linear, before)
    for g in range(edges[k], edges[k + 1]):
        effect, precision = _prior_along(state, work, g, given)
        curvature = before[CURVATURES, g] + precision
        drift = (1 - cosine) * (before[SLOPES, g] - precision * effect) / curvature
        steps[g] = drift + sine * standard_normal(rng) / math.sqrt(curvature)
    for i in range(len(index)):
        data.trial[i] = data.linear[i] + x[i] * steps[index[i]]
    _sum_terms(work.rows, data, k, x, data.trial, work.after)
    for g in range(edges[k], edges[k + 1]):
        effect, precision = _prior_along(state, work, g, given)
        gain = _log_joint(work.after, g, effect + steps[g], -steps[g], precision, cosine)
        gain -= _log_joint(before, g, effect, steps[g], precision, cosine)
        if not gain >= -rng.standard_exponential():
            steps[g] = 0.0
        effects[g] += steps[g]
        if shift:
            effects[g + shift] -= work.pivots[g] * steps[g]
    rise = 0.0
    for i in range(len(work.level)):
        rise += work.level[i] * x[i] * steps[index[i]]
    if rise:
        state.flat[0] -= rise
    for i in range(len(index)):
        data.linear[i] += x[i] * steps[index[i]] - rise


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
        _step_each(rng, state, data, work, k, k)
        if clusters.partners[k] >= 0 and not clusters.are_shifts[k]:
            _step_each(rng, state, data, work, k, clusters.partners[k])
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
                data.direction[i] = clusters.multipliers[k, i] * state.effects[clusters.places[k, i]]
            scale(effects, stretch(rng, target, state, data, NONE, k, 0.0, adapt))
    trade_effects(rng, state, clusters)
