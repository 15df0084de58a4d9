"""The collapsed kernel: σ and the spreads with b integrated out, then b. O(r²p) for a sweep, at rank r."""

from __future__ import annotations

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.gaussian.pairs import PairedKernel
from bayesreg.sampling.gibbs.gaussian.prior_covariance import (
    PriorCovariance,
    correct_prior_draw,
    form_covariance,
)
from bayesreg.sampling.gibbs.kernel import needs_coefficients
from bayesreg.sampling.gibbs.linalg.blas import copy, rotate, tridiagonalize
from bayesreg.sampling.gibbs.scales.directions import Move, first_widths
from bayesreg.sampling.gibbs.scales.marginal import MARGINAL_MOVES, Marginal, move_marginally
from bayesreg.sampling.gibbs.state import State, Target, sigma_of

_CELLS_PER_ROUND = 20_000  # of Z: marginal moves cost O(r), so they then take about a tenth of a sweep


class DualProblem(NamedTuple):
    """A least-squares problem seen from its rows. Z·D·Z' = Q·T·Q', for a tridiagonal T."""

    prior: PriorCovariance
    y: Floats
    marginal: Marginal  # T and Q'y
    reflectors: Floats  # the scalars of the Householder reflections that make up Q
    duals: Floats
    pivots: Floats
    lapack_work: Floats
    lapack_status: Any

    @classmethod
    def of(cls, columns: Floats, y: Floats, floor: float) -> DualProblem:
        rank = columns.shape[1]
        return cls(
            prior=PriorCovariance.of(columns),
            y=y,
            marginal=Marginal(np.zeros(rank), np.zeros(rank), np.zeros(rank), floor),
            reflectors=np.zeros(rank),
            duals=np.zeros(rank),
            pivots=np.zeros(rank),
            lapack_work=np.zeros(32 * rank),
            lapack_status=np.zeros(1, np.int32),
        )


@compiled
def _rotate(problem: DualProblem, vector: Floats, back: bool) -> None:
    factored = problem.prior.covariance
    rotate(factored, problem.reflectors, vector, back, problem.lapack_work, problem.lapack_status)


@compiled
def _solve(marginal: Marginal, multiple: float, vector: Floats, pivots: Floats) -> None:
    """vector ← (I + multiple·T)⁻¹·vector."""
    last = len(vector) - 1
    pivots[0] = 1.0 + multiple * marginal.diagonal[0]
    for i in range(last):
        link = multiple * marginal.off_diagonal[i]
        pivots[i + 1] = 1.0 + multiple * marginal.diagonal[i + 1] - link * link / pivots[i]
        vector[i + 1] -= link * vector[i] / pivots[i]
    vector[last] /= pivots[last]
    for i in range(last - 1, -1, -1):
        vector[i] = (vector[i] - multiple * marginal.off_diagonal[i] * vector[i + 1]) / pivots[i]


@compiled
def _step(rng: np.random.Generator, target: Target, state: State, problem: DualProblem, adapt: bool) -> bool:
    form_covariance(rng, state, problem.prior)
    return draw_given_covariance(rng, target, state, problem, adapt)


@compiled
def draw_given_covariance(
    rng: np.random.Generator, target: Target, state: State, problem: DualProblem, adapt: bool
) -> bool:
    """b is a prior draw, corrected by what it and fresh noise leave of y (Bhattacharya et al. 2016).

    If the marginal moves multiply spread/σ by ρ, then with v ~ Normal(0, D) and e ~ Normal(0, I),

        b = σρ·v + ρ²·D·Z'·(I + ρ²·Z·D·Z')⁻¹·(y − σρ·Z·v − σ·e)
    """
    prior, marginal, duals = problem.prior, problem.marginal, problem.duals
    work, status = problem.lapack_work, problem.lapack_status
    tridiagonalize(
        prior.covariance, marginal.diagonal, marginal.off_diagonal, problem.reflectors, work, status
    )
    copy(marginal.response, problem.y)
    _rotate(problem, marginal.response, back=False)
    log_ratio = 0.0
    for _ in range(min(16, 2 + prior.columns.size // _CELLS_PER_ROUND)):
        log_ratio = move_marginally(rng, target, state, marginal, log_ratio, adapt, backwards=False)

    sigma, ratio = sigma_of(state), math.exp(log_ratio)
    for i in range(len(duals)):
        duals[i] = ratio**2 * (problem.y[i] - sigma * (ratio * prior.prior_fit[i] + standard_normal(rng)))
    _rotate(problem, duals, back=False)
    _solve(marginal, ratio**2, duals, problem.pivots)
    for pivot in problem.pivots:
        if not pivot > 0:
            return False
    _rotate(problem, duals, back=True)
    correct_prior_draw(state, prior, sigma * ratio, duals)
    return True


def needs_move_of_sigma(regression: Regression) -> str | None:
    """Two fixed strengths, one σ-scaled and one not, would change their spreads' ratio as σ moved."""
    possible = first_widths(regression, (Move.MARGINAL_NOISE, Move.MARGINAL_BOTH)).any()
    return None if possible or "sigma" not in regression.learned else "fixed priors that scale with σ alike"


class Collapsed(PairedKernel):
    name = "collapsed"
    moves: ClassVar[tuple[Move, ...]] = (*MARGINAL_MOVES, Move.PREDICTOR, Move.SPREAD)
    step: ClassVar[Any] = staticmethod(_step)

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        need = super().refusal(regression) or needs_coefficients(regression)
        return need or needs_move_of_sigma(regression) or cls.refusal_of_blocks(regression)

    @classmethod
    def refusal_of_blocks(cls, regression: Regression) -> str | None:
        return "one prior" if regression.blocks[1:] else None

    def problem(self, columns: Floats, y: Floats, floor: float) -> Any:
        return DualProblem.of(columns, y, floor)

    @property
    def step_size(self) -> float:
        return float(self.rank * (self.rank + self.count))

    @property
    def step_cost(self) -> float:
        rank = self.rank
        factoring = 2000 + 300 * rank + 8 * rank**2 + 0.05 * rank**3
        return factoring + self.count * (20 + 3 * rank + 0.015 * rank**2)

    @property
    def condition(self) -> float:
        return self.rows.dual_condition

    @property
    def is_promising(self) -> bool:
        """A short pilot would miss how slowly it moves the shape of a wide adaptive lasso."""
        blocks = self.regression.blocks
        if len(blocks) == 1 and blocks[0].prior.has_local_rates and self.count > self.rank:
            return False
        return self.rank < max(2 * self.count, 32)
