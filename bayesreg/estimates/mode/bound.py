"""The constrained form: from a bound on the coefficients' norm to a penalty. `Mode.bound` goes back.

For a log-concave likelihood, the best fit under ‖b‖ ≤ t is the penalised fit whose norm is t.
That norm falls as the penalty grows, so the penalty is the root of a monotone function.
"""

from __future__ import annotations

import functools

from bayesreg._util.checks import positive
from bayesreg._util.resources import single_blas_thread
from bayesreg.errors import BayesregError
from bayesreg.estimates.estimate import weighted_norm
from bayesreg.estimates.held import holding_all
from bayesreg.estimates.mode.irls import irls, null_solver
from bayesreg.estimates.penalty_curve import PenaltyCurve
from bayesreg.families.base import Family
from bayesreg.model import Regression
from bayesreg.model.propriety import require_proper
from bayesreg.penalty import Kind, Penalty

_LARGEST_RATIO = 1e150  # a larger one cannot be squared


def penalty_for_bound(regression: Regression, bound: float, kind: Kind = "lasso") -> Penalty:
    """The penalty whose estimate is the best fit with ‖b‖₁ ≤ bound (lasso) or ‖b‖₂ ≤ bound (ridge).

    It is the constraint's Lagrange multiplier, so it depends on the data and not on the regression's prior.
    Cluster effects are not bounded: they keep their Normal prior.
    """
    from scipy.optimize import brentq

    if kind not in ("lasso", "ridge"):
        raise BayesregError(
            f'kind must be "lasso" or "ridge", not {kind!r}. An elastic net has no single bound.'
        )
    bound = positive("bound", bound)
    _require_one_penalty(regression.family)
    regression = holding_all(regression.stacked, {})
    if len(regression.factors) == 0:
        raise BayesregError("No column is penalised, so there is nothing to bound.")
    if not regression.family.is_additive:  # the likelihood may have no maximum
        require_proper(regression)
    design = regression.design
    curve = PenaltyCurve(Penalty(l1=1.0) if kind == "lasso" else Penalty(l2=1.0))
    solver = null_solver(regression)

    def penalty(decades: float) -> Penalty:
        """This many powers of ten above the ratio at which least squares is shrunk to nothing."""
        return curve.at(largest * 10.0**decades)

    @functools.cache  # warm starts could otherwise change the last digit, and with it a bracket's signs
    def norm(decades: float) -> float:
        if regression.family.is_least_squares:
            return weighted_norm(solver.solve(penalty(decades)), regression, kind)
        found = irls(regression, regression.uniform_penalty(penalty(decades)), sigma=1.0)
        return weighted_norm(found.coefficients.scaled[design.penalized], regression, kind)

    with single_blas_thread():
        largest, upper = curve.largest_ratio(solver), 0.0
        while norm(upper) > bound:
            upper += 1
            if largest * 10.0**upper > _LARGEST_RATIO:
                raise BayesregError(f"No penalty that can be computed meets a bound as small as {bound:.6g}.")
        while norm(upper - 1) <= bound:
            upper -= 1
            if upper <= -curve.decades(solver) - 3:
                raise BayesregError(
                    f"A bound of {bound:.6g} constrains nothing: with next to no penalty, the scaled "
                    f"coefficients have norm {norm(upper):.6g}. Give a smaller bound."
                )
        return penalty(brentq(lambda x: norm(x) / bound - 1, upper - 1, upper, xtol=1e-16, maxiter=500))


def _require_one_penalty(family: Family) -> None:
    name = type(family).__name__
    if not family.is_log_concave:
        raise BayesregError(
            f"{name} is not log-concave, so a bound need not equal any penalty. "
            "Use Gaussian() or Bernoulli()."
        )
    if family.has_sigma and not family.is_least_squares:
        raise BayesregError(
            f"With {name} the best fit under a bound depends on sigma, so the bound alone gives no penalty. "
            "Use Gaussian(), or read the bound of a mode from find_map(...).bound."
        )
