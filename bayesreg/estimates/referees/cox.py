"""skglm's penalised Cox regression, on a regression's scaled columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesreg.encoding.response import EVENT, STOP
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.model import Regression
from bayesreg.penalty import Penalty

_TOLERANCE = 1e-12  # of the gradient for each row


def fit_cox(regression: Regression, penalty: Penalty, steps: int) -> tuple[Any, Coefficients]:
    """By its solver, since `CoxEstimator` has no penalty factors, and ignores its method for ties."""
    import skglm

    design, family = regression.design, regression.family
    used, total = np.append(design.unpenalized, design.penalized), penalty.l1 + penalty.l2
    Z, y = design.scaled_columns(used), design.dataset.outcomes[:, [STOP, EVENT]]
    factors = np.append(np.zeros(len(design.unpenalized)), regression.factors)
    loss = skglm.datafits.Cox(use_efron=getattr(family, "ties", "") == "efron")
    if penalty.l2:
        cost = skglm.penalties.L1_plus_L2(total * factors[0] / design.n, penalty.l1 / total)
    else:
        cost = skglm.penalties.WeightedL1(total / design.n, factors)
    solver = skglm.solvers.ProxNewton(fit_intercept=False, tol=_TOLERANCE * design.z_sd.max(), max_iter=steps)
    scaled = np.zeros(design.width)
    scaled[used] = b = solver.solve(Z, y, loss, cost)[0]
    linear = Z @ b
    return solver, Coefficients(scaled, float(np.mean(regression.row_likelihood.leveled(linear) - linear)))
