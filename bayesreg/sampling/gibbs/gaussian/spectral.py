"""The spectral kernel, for a Normal prior: one SVD serves the whole run, and draws are nearly independent."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.kernel import Kernel, needs_least_squares
from bayesreg.sampling.gibbs.linalg.blas import combine_rows, multiply
from bayesreg.sampling.gibbs.scales.marginal import MARGINAL_MOVES, Marginal, move_marginally
from bayesreg.sampling.gibbs.state import SIGMA, State, Target, log_spread, sigma_of
from bayesreg.sampling.gibbs.sweep import Run, run_sweeps


class SingularBasis(NamedTuple):
    """Z·diag(unit_sd) = U·diag(singular)·directions."""

    marginal: Marginal  # singular² and U'y
    singular: Floats
    directions: Floats
    unit_sd: Floats
    along: Floats  # a prior draw's coordinates along the directions
    change: Floats  # what the data add to them


@compiled
def _step(rng: np.random.Generator, target: Target, state: State, basis: SingularBasis, adapt: bool) -> bool:
    """A prior draw, shrunk and shifted within the data's span. Outside it, the prior stands.

    With ρ = spread/σ and κ = 1/(1 + ρ²d²), b/unit_sd along a direction is Normal(κρ²d·U'y, κ·spread²).
    """
    b, marginal = state.b, basis.marginal
    log_ratio = log_spread(target, state, 0) - state.logs[SIGMA]
    ratio = math.exp(move_marginally(rng, target, state, marginal, log_ratio, adapt, backwards=False))
    spread = ratio * sigma_of(state)
    for j in range(len(b)):
        b[j] = spread * standard_normal(rng)
    # If the directions span everything, the prior draw can serve as its own coordinates, and is not kept.
    keep = 1.0 if len(basis.along) < len(b) else 0.0
    if keep:
        multiply(basis.directions, b, basis.along)
    along = basis.along if keep else b
    for i in range(len(along)):
        shrinkage = 1.0 / (1.0 + ratio**2 * marginal.diagonal[i])
        mean = shrinkage * ratio**2 * basis.singular[i] * marginal.response[i]
        basis.change[i] = mean + (math.sqrt(shrinkage) - keep) * along[i]
    combine_rows(basis.change, basis.directions, b, keep=keep)
    for j in range(len(b)):
        b[j] *= basis.unit_sd[j]
    return True


@compiled
def _sweeps(run: Run) -> None:
    run_sweeps(_step, run)


class Spectral(Kernel):
    name = "spectral"
    moves = MARGINAL_MOVES
    sweeps = staticmethod(_sweeps)
    is_independent = True

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        is_normal = len(regression.blocks) == 1 and regression.only_block.prior.is_normal
        return needs_least_squares(regression) if is_normal else "a single Normal prior"

    def workspace(self) -> SingularBasis:
        singular, response = self.approximation.spectrum.singular, self.approximation.spectrum.response
        floor = self.approximation.reduced.floor
        return SingularBasis(
            marginal=Marginal.of_diagonal(singular**2, response, floor),
            singular=np.array(singular),
            directions=self._directions,
            unit_sd=self.approximation.unit_sd,
            along=np.zeros_like(singular),
            change=np.zeros_like(singular),
        )

    @cached_property
    def _directions(self) -> Floats:
        return self.approximation.spectrum.directions()

    @property
    def workspace_size(self) -> float:
        return 5.0 * self.count

    @property
    def cost(self) -> float:
        rank = self.approximation.reduced.rank
        return 800 + 60 * rank + self.count * (6 + 0.2 * rank)

    @property
    def condition(self) -> float:
        return 1.0
