"""The subgradient (KKT) conditions, which certify a mode however it was found.

With g the gradient of σ²·log-likelihood − ½·Σ l2ⱼ·bⱼ², they are gⱼ = l1ⱼ·sign(bⱼ) where bⱼ ≠ 0, and
|gⱼ| ≤ l1ⱼ where bⱼ = 0 (Tibshirani 2013). An unpenalised column, like the intercept, has l1ⱼ = l2ⱼ = 0.
In a group, |bⱼ| and |gⱼ| stand for its root mean squares, and sign(bⱼ) for bⱼ over that.
At zero, a coefficient with a sign feels only a gradient of that sign.
A cluster's effect has l1ⱼ = 0 and l2ⱼ = 1/scale².
"""

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.columns import column_products, training_predictor
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty

TOLERANCE = 1e-8  # a larger residual is more than rounding error


def kkt_residual(
    regression: Regression, penalty: ColumnPenalty, sigma: float, coefficients: Coefficients
) -> float:
    """The largest violation, relative to the largest |Z'y|. It uses none of the solver's factorisations."""
    design, b = regression.design, coefficients.scaled
    largest_sd, y_sd, of_intercepts = design.z_sd.max(), design.y_sd, 0.0
    if regression.is_least_squares and design.has_short_root:
        Z, y = design.root
        gradient, null_gradient = (y - Z @ b) @ Z, y @ Z
    else:
        slopes = score(regression, sigma, coefficients)
        null_score, y_sd = _null_score(regression)
        gradient, null_gradient = column_products(design, np.array([slopes, null_score]))
        of_intercepts = largest_sd * _intercept_violation(regression, slopes, coefficients.effects)
    violation = penalty.violations(b[design.penalized], gradient[design.penalized])
    violation = np.append(violation, np.abs(gradient[design.unpenalized]))
    # When y is orthogonal to every column, Z'y is itself rounding error.
    least = 1e-3 * largest_sd * y_sd * design.total_weight
    size = max(np.abs(null_gradient).max(), least) or 1.0
    return float(max(violation.max(), of_intercepts, 0.0) / size)


def score(regression: Regression, sigma: float, coefficients: Coefficients) -> Floats:
    """The slope of σ²·log-likelihood in each row's linear predictor."""
    design, family = regression.design, regression.family
    if family.is_least_squares:  # centred, to keep the digits of a y that is far from zero
        centered = coefficients._replace(intercept=coefficients.intercept - design.y_center)
        y = (regression.y - design.y_center) * (design.y_sd > 0)
        return regression.row_weights * (y - training_predictor(regression, centered))
    linear = training_predictor(regression, coefficients)
    weights, working_y = regression.working(linear, sigma)
    return weights * (working_y - (linear if regression.offset is None else linear - regression.offset))


def _null_score(regression: Regression) -> tuple[Floats, float]:
    """What stands for the weighted, centred y, and for its sd. Overdispersed counts say far less than y."""
    design, y, weights = regression.design, regression.y, regression.row_weights
    if regression.family.is_additive:
        return weights * (y - design.y_center) * (design.y_sd > 0), design.y_sd
    linear = regression.null_linear()
    curvatures, working_y = regression.row_likelihood.working(linear, 1.0)
    return curvatures * (working_y - linear), float(np.sqrt(curvatures.sum() / design.total_weight))


def _intercept_violation(regression: Regression, score: Floats, effects: Floats) -> float:
    """The largest of the intercept's and the clusters'. Least squares fits the first by centring."""
    of_intercept = abs(score.sum()) if regression.design.intercept and not regression.is_least_squares else 0
    if not regression.has_clusters:
        return float(of_intercept)
    scales = regression.clusters.by_effect(regression.cluster_scales)
    return float(max(of_intercept, np.abs(regression.clusters.sums(score) - effects / scales**2).max()))
