"""The prior odds of a group's being in the model, with each block's probability of inclusion integrated out.

Under Beta(a, b), with k of the block's other groups in and l out, they are (a + k)/(b + l).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.model import Block, Regression
from bayesreg.priors.hyperpriors import log_density
from bayesreg.priors.log_density import from_row
from bayesreg.sampling.gibbs.scales.conditional import gamma
from bayesreg.sampling.gibbs.state import State, Target


class PriorOdds(NamedTuple):
    edges: Indices  # block k has the groups from edges[k] up to edges[k + 1]
    logs: Floats  # at edges[k] plus the number of its other groups that are in. Infinite with no point mass.

    @classmethod
    def of(cls, regression: Regression) -> PriorOdds:
        edges = np.array([0, *(block.group_span.stop for block in regression.blocks)], dtype=np.intp)
        return cls(edges, np.concatenate([_log_odds(block) for block in regression.blocks]))


def _log_odds(block: Block) -> Floats:
    others = np.arange(len(block.groups.sizes))
    if not (block.prior.has_point_mass and len(others)):
        return np.full(len(others), np.inf)
    if isinstance(block.shape, float):
        return np.full(len(others), np.log(block.shape / (1 - block.shape)))
    prior = log_density(block.shape)
    return np.log((prior.slope + others) / (prior.tail - prior.slope + others[::-1]))


def is_swappable(regression: Regression, pairs: Indices) -> Mask:
    """Whether each pair of places in b is in one block with a point mass: a swap then keeps the odds."""
    blocks = regression.blocks
    owners = np.searchsorted([block.span.stop for block in blocks], pairs, side="right")
    has_point_mass = np.array([block.prior.has_point_mass for block in blocks])
    return (owners[:, 0] == owners[:, 1]) & has_point_mass[owners[:, 0]]


@compiled
def selects(odds: PriorOdds, k: int) -> bool:
    """Whether any of block k's groups can be out."""
    return odds.edges[k] < odds.edges[k + 1] and math.isfinite(odds.logs[odds.edges[k]])


@compiled
def count_in(odds: PriorOdds, included: Mask, k: int) -> int:
    count = 0
    for group in range(odds.edges[k], odds.edges[k + 1]):
        count += included[group]
    return count


@compiled
def draw_probabilities(
    rng: np.random.Generator, target: Target, state: State, odds: PriorOdds, included: Mask
) -> None:
    """Of inclusion, given the indicators. On the log odds, Beta(a, b) has slope a and tail a + b."""
    for k in range(len(target.blocks)):
        prior = from_row(target.shape_priors[k])
        if prior.learned and selects(odds, k):
            a = prior.slope + count_in(odds, included, k)
            share, groups = gamma(rng, a), odds.edges[k + 1] - odds.edges[k]
            state.shapes[k] = share / (share + gamma(rng, prior.tail + groups - a))
