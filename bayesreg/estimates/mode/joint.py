"""The σ of the joint mode over the coefficients and σ².

At each x = log σ the best coefficients are a conditional mode. Along that path the log density has slope

    (RSS + k·(l1·‖b‖₁ + l2·‖b‖²))/σ² − (n + k·p + 2) + h'(x),

where k is 1 if the priors scale with σ and 0 if not, and h is the log density of x. Every h is concave.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from bayesreg.errors import BayesregError
from bayesreg.estimates.mode.solver import Solver
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty
from bayesreg.priors.hyperpriors import log_density

_RESOLUTION = 1e-3  # modes whose σ differ by less than this share count as one
_LARGEST_LOG = 345.0  # beyond this, σ cannot be squared


class JointSigma(NamedTuple):
    sigma: float  # at the highest mode
    local_modes: int


def joint_sigma(regression: Regression, held: Mapping[str, float], solver: Solver) -> JointSigma:
    """For a least-squares likelihood, a learned σ, and priors whose learned parameters are `held`."""
    design, reduced, factors = regression.design, solver.reduced, regression.factors
    prior = regression.blocks[0].prior
    hyperprior, k = log_density(regression.sigma), prior.sigma_power
    if any(block.prior.sigma_power != k for block in regression.blocks):
        raise BayesregError('A joint mode needs priors that all scale with σ alike. Use kind="conditional".')
    count = design.usage.rows_used + k * len(factors) + 2
    total = reduced.rss(regression.location)
    nothing_to_fit = total <= 1e-26 * design.y_sd**2 * design.total_weight
    excludes_zero = math.isinf(hyperprior.decay(upwards=False))
    if (nothing_to_fit if k else design.fits_exactly) and not excludes_zero:
        raise BayesregError(
            f"The predictors can fit {design.encoder.response!r} exactly, so with {type(prior).__name__} the "
            'density grows without bound as sigma → 0, and there is no joint mode. Use kind="conditional", '
            "or give sigma an InverseGammaOnSquare prior."
        )

    def penalty_at(x: float) -> ColumnPenalty:
        return regression.column_penalty(regression.penalties(held, math.exp(x)))

    @functools.cache  # warm starts could otherwise change the last digit, and with it a bracket's signs
    def squares_at(x: float) -> float:
        """The numerator of the slope's first term."""
        penalty = penalty_at(x)
        b = solver.solve_by_column(penalty)
        return reduced.rss(b) + k * penalty._replace(l2=2 * penalty.l2).cost(b)

    def slope_given(x: float, squares: float) -> float:
        return squares * math.exp(-2 * x) - count + hyperprior.derivative(x)

    def slope(x: float) -> float:
        return slope_given(x, squares_at(x))

    def height(x: float) -> float:
        penalty = penalty_at(x)
        b = solver.solve_by_column(penalty)
        return hyperprior.value(x) - count * x - (reduced.rss(b) / 2 + penalty.cost(b)) * math.exp(-2 * x)

    def root_given(squares: float) -> float:
        """The x at which a fixed sum of squares would make the slope zero."""
        start = 0.5 * math.log((squares or total or 1.0) / count)
        return _falling_root(lambda x: slope_given(x, squares), start)

    if k:  # the density is log-concave in (b/σ, 1/σ), so the slope only falls (Park and Casella 2008)
        return JointSigma(math.exp(_falling_root(slope, root_given(total))), local_modes=1)

    # RSS rises with σ from its floor to its total, so its values at an interval's ends bound the slope.
    ends = (root_given(reduced.floor or reduced.least_rss / 2) - _RESOLUTION, root_given(total) + _RESOLUTION)
    points, intervals = set(ends), [ends]
    while intervals:
        lower, upper = intervals.pop()
        may_cross = slope_given(lower, squares_at(upper)) > 0 >= slope_given(upper, squares_at(lower))
        if may_cross and upper - lower > _RESOLUTION:
            points.add(middle := (lower + upper) / 2)
            intervals += [(lower, middle), (middle, upper)]
    modes = [
        _root_between(slope, lower, upper)
        for lower, upper in itertools.pairwise(sorted(points))
        if slope(lower) > 0 >= slope(upper)
    ]
    return JointSigma(math.exp(max(modes, key=height)), local_modes=len(modes))


def _falling_root(function: Callable[[float], float], start: float) -> float:
    """Where a decreasing function of log σ crosses zero. Short steps one way keep the solver's start warm."""
    rightward = function(start) > 0
    step = 0.5 if rightward else -0.5
    while abs(end := start + step) < _LARGEST_LOG:
        if (function(end) > 0) != rightward:
            return _root_between(function, min(start, end), max(start, end))
        start, step = end, min(max(2 * step, -4.0), 4.0)
    raise BayesregError(
        'The joint mode puts sigma outside 1e-150 to 1e150. Use kind="conditional", or bring the '
        "prior's parameters to the size of the data."
    )


def _root_between(function: Callable[[float], float], lower: float, upper: float) -> float:
    from scipy.optimize import brentq

    return brentq(function, lower, upper, xtol=1e-15, maxiter=500)
