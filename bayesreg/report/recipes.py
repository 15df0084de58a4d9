"""Code for scikit-learn and for glmnet whose result is the MAP.

Both start from `X`, `y`, `w` and `offset`, end with `coef` and `intercept` in the data's units, and hold no
text of the user's. A penalty factor f is like dividing its column by f for the lasso, and by √f for ridge.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg.estimates.estimate import Mode
from bayesreg.estimates.sklearn.obstacles import twin_obstacle
from bayesreg.families.base import Family
from bayesreg.families.counts import NegativeBinomial
from bayesreg.model import Regression
from bayesreg.penalty import Penalty
from bayesreg.report.group_recipes import grpreg_code, grpreg_obstacle, skglm_code
from bayesreg.report.rendering import render

MOST_FACTORS_SPELLED = 40
ESTIMATORS = {"lasso": "Lasso", "ridge": "Ridge", "elastic-net": "ElasticNet"}
GLM_ESTIMATORS: dict[str | None, str] = {"logistic": "LogisticRegression", "poisson": "PoissonRegressor"}


@dataclass(frozen=True)
class Recipe:
    """Code for one package, and what it starts from. If there can be no code, the note says why."""

    package: str
    code: str
    note: str


def recipes(regression: Regression, mode: Mode) -> list[Recipe]:
    """`regression` holds the clusterings' scales and any dispersion where the mode does."""
    penalty = mode.penalty
    design, family = regression.design, regression.family
    if not has_glmnet_family(family) or len(regression.factors) == 0:
        return []
    packages = ("skglm", "grpreg") if penalty.grouped else ("scikit-learn", "glmnet")
    if regression.has_clusters:
        return [Recipe(" or ".join(packages), "", _why_not_clusters(regression, penalty))]
    facts = _facts(regression, penalty)
    coded = " as 0 and 1" * facts["binary"]
    inputs = f"X is the matrix with a column for each coefficient, and y the response{coded}."
    if facts["weighted"]:
        inputs += f" w is the weights{', or ones if there were none' * (design.data is None)}."
    if facts["offset"]:
        inputs += " offset is each row's offset, as in fit.offset."
    if facts["factored"] and not (facts["spelled"] or penalty.grouped):
        inputs += " factor is an array of each column's penalty_factor, as in fit.penalty_factor."
    source = "" if design.data is None else " X, y, w = fit.training_data() gives the data."
    in_python, in_r = python_obstacle(regression, penalty), ""
    if penalty.grouped:
        python_code = "" if in_python else skglm_code(design, penalty, facts)
        in_r = grpreg_obstacle(regression)
        r_code = "" if in_r else grpreg_code(design, penalty, facts)
    else:
        python_code = "" if in_python else _sklearn_code(regression, penalty, facts)
        arguments = _keywords(glmnet_arguments(regression, penalty), " = ")
        r_code = render("glmnet.txt", arguments=arguments, **facts).strip()
    return [
        Recipe(packages[0], python_code, in_python or inputs + source),
        Recipe(packages[1], r_code, in_r or inputs),
    ]


def has_glmnet_family(family: Family) -> bool:
    return family.sklearn_twin is not None or isinstance(family, NegativeBinomial)


def python_obstacle(regression: Regression, penalty: Penalty) -> str:
    """Why the code for scikit-learn or skglm cannot give this MAP, if it cannot."""
    if obstacle := twin_obstacle(regression, penalty.kind):
        return obstacle
    twin, design = regression.family.sklearn_twin, regression.design
    if twin == "linear":
        return ""
    if penalty.grouped and (twin == "poisson" or design.dataset.weights is not None):  # groups of one
        return "There is code for skglm only for Gaussian noise, and for two classes without weights."
    if penalty.kind == "elastic-net" and not np.isin(design.factors, (0, 1)).all():
        return f"{GLM_ESTIMATORS[twin]} cannot give an elastic net penalty factors."
    return ""


def glmnet_arguments(regression: Regression, penalty: Penalty) -> dict[str, float]:
    """glmnet rescales the penalty factors to a mean of 1, so lambda takes up their mean."""
    design = regression.design
    sd_y = (design.y_sd or 1.0) if regression.family.is_additive else 1.0
    arguments = penalty.to_glmnet(n=design.total_weight, sd_y=sd_y)
    return {"lambda": arguments["lambda"] * float(design.factors.mean()), "alpha": arguments["alpha"]}


def glm_arguments(regression: Regression, penalty: Penalty) -> dict[str, float]:
    """For `LogisticRegression`, or for `PoissonRegressor` with the exposures among its weights."""
    if regression.family.sklearn_twin == "logistic":
        return penalty.to_sklearn_logistic()
    exposure = 1.0 if regression.offset is None else np.exp(regression.offset)
    return penalty.to_sklearn_poisson(n=float(np.sum(regression.row_weights * exposure)))


def _why_not_clusters(regression: Regression, penalty: Penalty) -> str:
    note = "Neither has random intercepts, so no call on the data's own rows gives this MAP."
    if twin_obstacle(regression, penalty.kind):
        return note
    return f"{note} fit.penalized() gets it from rows that are transformed to allow for the clusters."


def _facts(regression: Regression, penalty: Penalty) -> dict[str, Any]:
    design, family = regression.design, regression.family
    changed = {int(j): float(design.factors[j]) for j in np.flatnonzero(design.factors != 1)}
    return {
        "kind": penalty.kind,
        "l2": penalty.l2,
        "binary": family.sklearn_twin == "logistic",
        "counts": family.response == "count",
        "dispersion": f"{family.dispersion:.12g}" if isinstance(family, NegativeBinomial) else "",
        "offset": design.data is not None and design.data.offset is not None,
        "additive": family.is_additive,
        "intercept": design.intercept,
        "standardize": design.standardize,
        "weighted": design.data is None or design.data.weights is not None,  # sums alone cannot tell
        "single": len(design.names) == 1,
        "constant": np.flatnonzero(design.constant).tolist(),
        "factored": bool(changed),
        "free": bool(np.any(design.factors == 0)),
        "spelled": changed if len(changed) <= MOST_FACTORS_SPELLED else {},
    }


def _sklearn_code(regression: Regression, penalty: Penalty, facts: dict[str, Any]) -> str:
    design, twin = regression.design, regression.family.sklearn_twin
    uneven = penalty.kind == "elastic-net" and facts["factored"]
    if twin != "linear":
        estimator, projected = GLM_ESTIMATORS[twin], False
        solver = (
            "newton-cd"
            if penalty.l1
            else "newton-cholesky"
            if design.dof > len(design.names)
            else "newton-cg"
        )
        arguments = _keywords(glm_arguments(regression, penalty))
        arguments += f', solver="{solver}", tol={_tolerance(regression)}, max_iter=1000'
    else:
        projected = facts["free"] or uneven
        n = design.n if projected else design.total_weight
        if uneven:  # its L2 part becomes rows, and a lasso is left
            n, penalty = n + int(np.sum(design.factors > 0)), Penalty(l1=penalty.l1)
        estimator = ESTIMATORS[penalty.kind]
        accuracy = "tol=1e-12, max_iter=10**6" if penalty.l1 else 'solver="svd"'
        arguments = f"{_keywords(penalty.to_sklearn(n=n))}, {accuracy}"
    code = render("sklearn.txt", estimator=estimator, arguments=arguments, projected=projected, **facts)
    return code.strip()


def _tolerance(regression: Regression) -> str:
    """It is of the gradient for each unit of exposure, which is in proportion to the rate of events."""
    if regression.family.sklearn_twin == "logistic":
        return "1e-9"
    return f"{1e-9 * np.exp(regression.null_intercept()):.0e}"


def _keywords(arguments: dict[str, float], equals: str = "=") -> str:
    return ", ".join(f"{name}{equals}{value:.12g}" for name, value in arguments.items())
