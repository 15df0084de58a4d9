"""skglm's group lasso, on a regression's scaled columns. scikit-learn itself has none."""

from __future__ import annotations

import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np

from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.columns import unweighted_rows
from bayesreg.model import Regression
from bayesreg.penalty import Penalty

_TOLERANCE = 1e-12  # of the gradient for each row, as a share of its natural size
_ROUNDS = 50  # of skglm's working sets, each of which cuts its error by 0.3 or more


def skglm_obstacle() -> str | None:
    if find_spec("skglm"):
        return None
    return (
        "scikit-learn has no group lasso, so the penalised fit comes from skglm. Install it with: "
        'pip install "bayesreg[skglm]". The mode (map) is exact without it.'
    )


def fit_group_lasso(regression: Regression, penalty: Penalty, work: float) -> tuple[Any, Coefficients]:
    """The fitted estimator, and its coefficients. It stops after about `work` multiplications.

    It sees the penalised columns, and then each unpenalised one as a group of weight 0.
    """
    import skglm
    from numba.core.errors import NumbaPerformanceWarning

    design, groups = regression.design, regression.groups
    used = np.concatenate([design.penalized, design.unpenalized])
    members = [each.tolist() for each in groups.members] + [[j] for j in range(len(groups.index), len(used))]
    weights = np.zeros(len(members))
    weights[: len(groups.sizes)] = np.sqrt(groups.sizes) * regression.factors[groups.firsts]
    logistic = not regression.family.is_least_squares  # the only other that its referee allows
    Z, y = (design.scaled_columns(used), regression.y) if logistic else unweighted_rows(design, used)
    size = design.z_sd.max() * design.y_sd * design.total_weight / len(y)
    options = {
        "tol": _TOLERANCE * size,
        "max_iter": _ROUNDS,
        "max_epochs": int(np.clip(work / _ROUNDS / (Z.size + 2e4), 100, 1e5)),
        "fit_intercept": bool(logistic and design.intercept),
    }
    alpha = penalty.to_skglm(n=len(y))["alpha"]
    if logistic:
        indices, pointers = skglm.utils.data.grp_converter(members, len(used))
        estimator = skglm.GeneralizedLinearEstimator(
            skglm.datafits.LogisticGroup(pointers, indices),
            skglm.penalties.WeightedGroupL2(alpha, weights, pointers, indices),
            skglm.solvers.GroupBCD(**options),
        )
    else:
        estimator = skglm.GroupLasso(members, alpha, weights, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NumbaPerformanceWarning)
        estimator.fit(Z, y)
    scaled = np.zeros(design.width)
    scaled[used] = estimator.coef_.ravel()
    return estimator, Coefficients(scaled, float(estimator.intercept_) if logistic else design.y_center)
