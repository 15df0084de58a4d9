"""The moves of σ and the strengths. Each multiplies some quantities by eᵗ and draws t (Liu and Sabatti 2000).

docs/samplers.md gives the density of t for each.
"""

from collections.abc import Collection
from enum import IntEnum

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.priors.hyperpriors import Hyperprior


class Move(IntEnum):
    """Each move by what it stretches."""

    NOISE = 0  # σ
    SIGNAL = 1  # every spread, and b: for data that say little about b
    RESIDUAL = 2  # σ, and b's distance from a fixed point: for n close to p
    MARGINAL_NOISE = 3  # σ, with b integrated out
    MARGINAL_SPREAD = 4  # every spread, likewise
    MARGINAL_BOTH = 5  # σ and every spread, likewise
    PREDICTOR = 6  # every spread and coefficient, with the rows' latent weights integrated out
    SPREAD = 7  # the first block's spread. Block k's move is SPREAD + k.


_OF_SIGMA = [Move.NOISE, Move.RESIDUAL, Move.MARGINAL_NOISE]
_OF_SPREADS = [Move.SIGNAL, Move.MARGINAL_SPREAD, Move.PREDICTOR]


def directions(regression: Regression) -> tuple[Floats, Floats]:
    """How fast things move with t, in a row for each move: log σ and each log strength; each log spread.

    A move of σ holds each spread still by changing its strength, unless that is fixed.
    """
    blocks = regression.blocks
    sigma_powers = np.array([block.prior.sigma_power for block in blocks])
    strength_powers = np.array([block.prior.strength_power for block in blocks])
    noise = np.zeros((Move.SPREAD + len(blocks), 1))
    spreads = np.zeros((Move.SPREAD + len(blocks), len(blocks)))
    noise[[*_OF_SIGMA, Move.MARGINAL_BOTH]] = 1.0
    spreads[_OF_SIGMA] = sigma_powers * ~is_learned(regression)[1:]
    spreads[[*_OF_SPREADS, Move.MARGINAL_BOTH]] = 1.0
    spreads[Move.SPREAD :] = np.eye(len(blocks))
    return np.hstack([noise, (spreads - noise * sigma_powers) / strength_powers]), spreads


def is_learned(regression: Regression) -> np.ndarray:
    """For σ, and then each block's strength."""
    parameters = [regression.sigma, *(block.strength for block in regression.blocks)]
    return np.array([isinstance(each, Hyperprior) for each in parameters])


def first_widths(regression: Regression, moves: Collection[Move]) -> Floats:
    """A slice width of 1 for each of `moves` that is possible, and 0 for the rest."""
    rates, spread_rates = directions(regression)
    wanted = np.isin(np.minimum(np.arange(len(rates)), Move.SPREAD), list(moves))
    possible = ~rates[:, ~is_learned(regression)].any(axis=1)
    # With b integrated out, one factorisation serves only while the spreads keep their ratios.
    possible[Move.MARGINAL_NOISE] &= np.ptp(spread_rates[Move.MARGINAL_NOISE]) == 0
    possible[Move.RESIDUAL] &= len(regression.factors) > regression.design.dof / 4
    possible[Move.PREDICTOR] &= regression.family.link.degree <= 1 and not regression.family.is_least_squares
    return np.where(wanted & possible, 1.0, 0.0)


def retire_idle_moves(widths: Floats, essential: Collection[Move]) -> None:
    """After warm-up, turn off a move whose steps are small beside those of others on the same parameters."""
    spread = widths[Move.SPREAD :].min()
    rivals = {
        Move.SIGNAL: 0.4 * spread,
        Move.PREDICTOR: 0.4 * spread,
        Move.RESIDUAL: 0.4 * widths[Move.NOISE],
        Move.NOISE: 2.0 * widths[Move.MARGINAL_BOTH],
    }
    for move, least in rivals.items():
        if widths[move] < least and move not in essential:
            widths[move] = 0.0
