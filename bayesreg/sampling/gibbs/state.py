"""What every kernel is given, what it changes, and where its draws go."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from bayesreg._numba.compiled import address_of, compiled
from bayesreg._util.types import Floats, Mask
from bayesreg.model import Regression
from bayesreg.priors.base import UPDATE, Latent
from bayesreg.priors.hyperpriors import log_density
from bayesreg.priors.log_density import LogDensity
from bayesreg.sampling.gibbs.scales.directions import directions

SIGMA, STRENGTH = 0, 1  # places in `logs`. Block k's strength is at STRENGTH + k.
_JUDGED_EFFECTS = 200

_BLOCK = np.dtype(
    [
        ("start", np.intp),  # its span in b
        ("stop", np.intp),
        ("sigma_power", np.float64),
        ("strength_power", np.float64),
        ("update", np.intp),  # the address of its prior's compiled update
    ]
)


class Target(NamedTuple):
    """What compiled code knows of the posterior beside the data. Its type is the same for any blocks."""

    dof: float
    factors: Floats
    blocks: Any  # a record of `_BLOCK` for each
    hyperpriors: Floats  # a row of `LogDensity` for each of `State.logs`
    shape_priors: Floats  # and for each of `State.shapes`
    nuisance_priors: Floats  # and for each of `State.nuisances`
    rates: Floats  # for each move, how fast each of `State.logs` moves with t
    spread_rates: Floats  # and each block's log spread

    @classmethod
    def of(cls, regression: Regression) -> Target:
        blocks, records = regression.blocks, np.zeros(len(regression.blocks), _BLOCK)
        for record, block in zip(records, blocks, strict=True):
            record["start"], record["stop"] = block.span.start, block.span.stop
            record["sigma_power"] = block.prior.sigma_power
            record["strength_power"] = block.prior.strength_power
            record["update"] = address_of(block.prior.update, UPDATE)
        rates, spread_rates = directions(regression)
        scales = [regression.sigma, *(block.strength for block in blocks)]
        nuisances = [log_density(each) for each in regression.nuisances.values()]
        return cls(
            dof=float(regression.design.dof),
            factors=regression.factors,
            blocks=records,
            hyperpriors=np.array([log_density(each) for each in scales], dtype=float),
            shape_priors=np.array([log_density(block.shape) for block in blocks], dtype=float),
            nuisance_priors=np.array(nuisances, dtype=float).reshape(-1, len(LogDensity._fields)),
            rates=rates,
            spread_rates=spread_rates,
        )


class State(NamedTuple):
    """One chain's place, which is changed in place."""

    b: Floats
    flat: Floats  # empty for least squares, where the flat coefficients are integrated out
    logs: Floats  # of σ, and of each block's strength
    shapes: Floats  # one for each block
    latent: Latent
    penalties: Floats  # σ² over each coefficient's prior variance given `latent`, as the sweep began
    inclusion: Floats  # with a point mass, each group's probability given the rest, summed over sweeps
    widths: Floats  # of each move's slice; 0 turns the move off
    failures: Floats  # one number: how many factorisations have failed so far
    effects: Floats  # of the clusters
    nuisances: Floats  # the logs of each clustering's scale, and then of the family's parameters

    @classmethod
    def empty(cls, regression: Regression, widths: Floats) -> State:
        count, blocks = len(regression.factors), len(regression.blocks)
        firsts = np.concatenate([block.groups.firsts[block.groups.index] for block in regression.blocks])
        return cls(
            b=np.zeros(count),
            flat=np.zeros(0 if regression.is_least_squares else regression.flats),
            logs=np.zeros(STRENGTH + blocks),
            shapes=np.ones(blocks),
            latent=Latent._make([*np.zeros((len(Latent._fields) - 1, count)), firsts]),
            penalties=np.zeros(count),
            inclusion=np.zeros(len(regression.groups.sizes) * regression.has_point_mass),
            widths=widths,
            failures=np.zeros(1),
            effects=np.zeros(regression.clusters.count),
            nuisances=np.zeros(len(regression.nuisances)),
        )


class Position(NamedTuple):
    """A point of the posterior, as one row of `Draws` holds it."""

    b: Floats
    flat: Floats
    logs: Floats
    shapes: Floats
    precision: Floats
    effects: Floats = np.zeros(0)
    nuisances: Floats = np.zeros(0)


class Draws(NamedTuple):
    """One row for each stored draw, after any leading axes. Arrays that are not wanted have no columns."""

    b: Floats
    flat: Floats
    logs: Floats
    shapes: Floats
    precision: Floats
    effects: Floats
    nuisances: Floats
    inclusion: Floats
    failures: Floats  # one column: the running count

    @classmethod
    def empty(cls, shape: tuple[int, ...], state: State, *, latent: bool = False) -> Draws:
        precision = state.latent.precision if latent else np.zeros(0)
        position = (state.b, state.flat, state.logs, state.shapes, precision, state.effects, state.nuisances)
        recorded = (*position, state.inclusion, state.failures)
        return cls(*(np.empty((*shape, len(each))) for each in recorded))

    @property
    def scalars(self) -> Floats:
        """As logarithms, since a few draws far in a tail would hide the autocorrelation of the rest."""
        return np.concatenate([self.logs, np.log(np.maximum(self.shapes, 1e-300)), self.nuisances], axis=-1)

    @property
    def some_effects(self) -> Floats:
        """Enough to show how they mix."""
        return self.effects[..., :: 1 + self.effects.shape[-1] // _JUDGED_EFFECTS]

    def part(self, index: int | slice | Mask) -> Draws:
        return Draws(*(array[index] for array in self))

    def position(self, row: int) -> Position:
        return Position(*(getattr(self, name)[row] for name in Position._fields))


@compiled
def with_more_dof(target: Target, count: float) -> Target:
    """For a step that holds `count` cluster effects still, each of whose densities has a factor of 1/σ."""
    return Target(
        dof=target.dof + count,
        factors=target.factors,
        blocks=target.blocks,
        hyperpriors=target.hyperpriors,
        shape_priors=target.shape_priors,
        nuisance_priors=target.nuisance_priors,
        rates=target.rates,
        spread_rates=target.spread_rates,
    )


@compiled
def sigma_of(state: State) -> float:
    return math.exp(state.logs[SIGMA])


@compiled
def prior_precision(state: State, j: int) -> float:
    """Of a penalised coefficient, given the latent state."""
    return state.penalties[j] * math.exp(-2 * state.logs[SIGMA])


@compiled
def span_of(target: Target, k: int) -> slice:
    """Block k's place in b."""
    return slice(target.blocks[k].start, target.blocks[k].stop)


@compiled
def log_spread(target: Target, state: State, k: int) -> float:
    """Of block k."""
    block = target.blocks[k]
    return block.sigma_power * state.logs[SIGMA] + block.strength_power * state.logs[STRENGTH + k]
