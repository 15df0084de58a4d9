"""A proposal for one block's latent precisions in one basin."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesreg._util.types import Floats
from bayesreg.model import Block
from bayesreg.priors.base import Prior
from bayesreg.priors.spike_and_slab import SpikeAndSlab

_CELL = 0.2
_EDGES = np.arange(-60, 30, _CELL)  # the cells' lower ends, in the log precision at a penalty factor of 1
_PRIOR_SHARE = 0.02  # of each precision's proposal, which bounds the weights
_SPREAD_STEP = 0.1  # log spreads this close share their grids
_KEPT_CELLS = 1 << 22


class _Grid(NamedTuple):
    """One row for each group of coefficients."""

    probability: Floats
    cumulative: Floats  # flattened, with each row raised by its index, so that one search serves them all


def precision_proposal(
    block: Block, estimates: Floats, variances: Floats, typical_shape: float
) -> PrecisionProposal | IndicatorProposal:
    """`estimates` and `variances` are what the data say of each coefficient, given typical others."""
    if isinstance(prior := block.unit_prior, SpikeAndSlab):
        return IndicatorProposal(block, prior.slab, estimates, variances)
    return PrecisionProposal(block, prior, estimates, variances, typical_shape)


class PrecisionProposal:
    """Each precision w has a histogram of prior(w)·Normal(estimate; 0, variance + spread²/w).

    The coefficients of a group share one precision, and each brings its own Normal factor.
    """

    def __init__(
        self, block: Block, prior: Prior, estimates: Floats, variances: Floats, typical_shape: float
    ) -> None:
        self.prior, self.groups = prior, block.groups
        self.factors = block.factors[self.groups.firsts]
        self._estimates, self._variances, self._shape = estimates[:, None], variances[:, None], typical_shape
        self._origins, self._rows = 2 * np.log(self.factors), np.arange(len(self.factors))
        kept = max(1, _KEPT_CELLS // (len(_EDGES) * len(self._rows)))
        self._grid = functools.lru_cache(kept)(self._make_grid)

    def draw(self, rng: np.random.Generator, spread: float, shape: float) -> Floats:
        least = self.prior.least_precision(self.factors, shape)
        if self.prior.is_normal:
            return least[self.groups.index]
        within, across = rng.random((2, len(self._rows)))
        cells = np.searchsorted(self._grid_at(spread).cumulative, self._rows + across) % len(_EDGES)
        return (least + np.exp(self._origins + _EDGES[cells] + _CELL * within))[self.groups.index]

    def log_weights(self, precision: Floats, spread: float, shape: float) -> Floats:
        """For each group, the log of the prior's density over this one's.

        It is infinite for a precision that could not have been proposed, so a chain that is there stays.
        """
        if self.prior.is_normal:
            return np.zeros(len(self._rows))
        with np.errstate(divide="ignore", invalid="ignore"):
            x = np.log(precision[self.groups.firsts] - self.prior.least_precision(self.factors, shape))
            cells = np.floor((x - self._origins - _EDGES[0]) / _CELL)
            is_inside = (cells >= 0) & (cells < len(_EDGES))
            proposed = self._grid_at(spread).probability[
                self._rows, np.where(is_inside, cells, 0).astype(int)
            ]
            weights = self.prior.log_mixing_density(x, self.factors, shape) - np.log(proposed / _CELL)
        return np.where(is_inside, weights, np.inf)

    def _grid_at(self, spread: float) -> _Grid:
        return self._grid(round(math.log(spread) / _SPREAD_STEP))

    def _make_grid(self, step: int) -> _Grid:
        factors, middles = self.factors[:, None], self._origins[:, None] + _EDGES + _CELL / 2
        prior = self.prior.log_mixing_density(middles, factors, self._shape)
        precision = np.exp(middles) + self.prior.least_precision(factors, self._shape)
        variance = (
            self._variances + math.exp(min(2 * step * _SPREAD_STEP, 600)) / precision[self.groups.index]
        )
        posterior = prior - self.groups.sums(np.log(variance) + self._estimates**2 / variance, axis=0) / 2
        probability = (1 - _PRIOR_SHARE) * _normalized(posterior) + _PRIOR_SHARE * _normalized(prior)
        return _Grid(probability, (np.cumsum(probability, axis=1) + self._rows[:, None]).ravel())


class IndicatorProposal:
    """Each group is in by its odds under a Normal slab. One that is out has an infinite precision."""

    def __init__(self, block: Block, slab: Prior, estimates: Floats, variances: Floats) -> None:
        self.groups, self._slab = block.groups, PrecisionProposal(block, slab, estimates, variances, 1.0)
        self._scores, self._ratios = estimates**2 / variances, slab.unit_variance(block.factors) / variances

    def draw(self, rng: np.random.Generator, spread: float, inclusion: float) -> Floats:
        is_in = rng.random(len(self.groups.sizes)) < self._chances(spread, inclusion)
        return np.where(is_in[self.groups.index], self._slab.draw(rng, spread, 1.0), np.inf)

    def log_weights(self, precision: Floats, spread: float, inclusion: float) -> Floats:
        chances = self._chances(spread, inclusion)
        if_in = np.log(inclusion / chances) + self._slab.log_weights(precision, spread, 1.0)
        return np.where(
            precision[self.groups.firsts] < np.inf, if_in, np.log((1 - inclusion) / (1 - chances))
        )

    def _chances(self, spread: float, inclusion: float) -> Floats:
        growth = 1 + spread**2 * self._ratios
        log_factors = self.groups.sums(self._scores * (1 - 1 / growth) - np.log(growth)) / 2
        posterior = special.expit(special.logit(inclusion) + log_factors)
        return (1 - _PRIOR_SHARE) * posterior + _PRIOR_SHARE * inclusion


def _normalized(logs: Floats) -> Floats:
    mass = np.exp(logs - logs.max(axis=1, keepdims=True))
    return mass / mass.sum(axis=1, keepdims=True)
