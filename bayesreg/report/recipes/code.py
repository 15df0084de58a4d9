"""Code for scikit-learn and for glmnet whose result is the MAP.

Both start from `X`, `y`, `w` and `offset`, end with `coef` and `intercept` in the data's units, and hold no
text of the user's. A penalty factor f is like dividing its column by f for the lasso, and by √f for ridge.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg.estimates.estimate import Mode
from bayesreg.estimates.referees.linear import penalized_obstacle
from bayesreg.estimates.referees.packages import GlmReferee, referee_obstacle, referee_of
from bayesreg.model import Regression
from bayesreg.penalty import Penalty
from bayesreg.report.recipes.blocks import blocks_code
from bayesreg.report.recipes.groups import grpreg_code, grpreg_obstacle, skglm_code
from bayesreg.report.rendering import render

MOST_FACTORS_SPELLED = 40


@dataclass(frozen=True)
class Recipe:
    """Code for one package, and what it starts from. If there can be no code, the note says why."""

    package: str
    code: str
    note: str


def recipes(regression: Regression, mode: Mode) -> list[Recipe]:
    """`regression` holds the clusterings' scales and any dispersion where the mode does."""
    design, penalty = regression.design, next(iter(mode._penalties.values()))
    if referee_of(regression).glmnet_family is None or len(regression.factors) == 0:
        return []
    by_column = bool(regression.blocks[1:] or design.unscaled or regression.signs.any())
    packages = ("skglm", "grpreg") if penalty.grouped and not by_column else ("scikit-learn", "glmnet")
    if by_column and not regression.groups.are_single:
        note = "Neither has a group lasso beside other penalties, so no call on the data gives this MAP."
        return [Recipe(" or ".join(packages), "", note)]
    if regression.has_clusters:
        return [Recipe(" or ".join(packages), "", _why_not_clusters(regression, mode))]
    if design.treatment:
        note = "Neither adjusts for a fitted treatment, so no call on the data's columns gives this MAP."
        return [Recipe(" or ".join(packages), "", note)]
    facts = _facts(regression, penalty)
    coded = " as a proportion" if facts["proportions"] else " as 0 and 1" * facts["binary"]
    coded = ", as a table with the columns of fit.training_data()" if facts["survival"] else coded
    inputs = f"X is the matrix with a column for each coefficient, and y the response{coded}."
    if facts["weighted"]:
        inputs += f" w is the weights{', or ones if there were none' * (design.traits.is_weighted is None)}."
    if facts["offset"]:
        inputs += " offset is each row's offset, as in fit.offset."
    if facts["factored"] and not facts["spelled"] and (by_column or not penalty.grouped):
        inputs += " factor is an array of each column's penalty_factor, as in fit.penalty_factor."
    if count := design.usage.imputations * (design.usage.imputations > 1):
        inputs += (
            f" A row with gaps comes once for each of the {count} imputations, at 1/{count} of its weight."
        )
    source = "" if design.traits.is_weighted is None else " X, y, w = fit.training_data() gives the data."
    if by_column and (note := referee_of(regression).no_python_code):
        return [Recipe(packages[0], "", note)]
    if by_column:
        return [Recipe(packages[0], blocks_code(regression, mode, facts), inputs + source)]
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


def python_obstacle(regression: Regression, penalty: Penalty) -> str:
    """Why the code for scikit-learn or skglm cannot give this MAP, if it cannot."""
    referee, design = referee_of(regression), regression.design
    if obstacle := referee.no_python_code or referee_obstacle(regression, penalty.kind):
        return obstacle
    if not isinstance(referee, GlmReferee):
        return ""
    if penalty.grouped and (referee.skglm_form is None or design.has_weighted_loss):  # groups of one
        return "There is code for skglm only for Gaussian noise, and for two classes without weights."
    if penalty.kind == "elastic-net" and not np.isin(design.factors, (0, 1)).all():
        return f"{referee.estimator(penalty.kind)} cannot give an elastic net penalty factors."
    return ""


def glmnet_arguments(regression: Regression, penalty: Penalty) -> dict[str, float]:
    """glmnet rescales the penalty factors to a mean of 1, so lambda takes up their mean."""
    design = regression.design
    sd_y = (design.y_sd or 1.0) if regression.family.is_additive else 1.0
    arguments = penalty.to_glmnet(n=design.total_weight, sd_y=sd_y)
    return {"lambda": arguments["lambda"] * float(design.factors.mean()), "alpha": arguments["alpha"]}


def _why_not_clusters(regression: Regression, mode: Mode) -> str:
    note = "Neither has random effects, so no call on the data's own rows gives this MAP."
    if penalized_obstacle(regression, mode._penalties):
        return note
    return f"{note} fit.penalized() gets it from rows that are transformed to allow for the clusters."


def _facts(regression: Regression, penalty: Penalty) -> dict[str, Any]:
    design, family = regression.design, regression.family
    changed = {int(j): float(design.factors[j]) for j in np.flatnonzero(design.factors != 1)}
    return referee_of(regression).facts(regression) | {
        "kind": penalty.kind,
        "l2": penalty.l2,
        "offset": design.encoder.has_offset,
        "additive": family.is_additive,
        "intercept": design.intercept,
        "standardize": design.standardize,
        "weighted": design.has_weighted_loss or design.traits.is_weighted is None,  # sums alone cannot tell
        "single": len(design.names) == 1,
        "constant": np.flatnonzero(design.constant).tolist(),
        "factored": bool(changed),
        "free": bool(np.any(design.factors == 0)),
        "spelled": changed if len(changed) <= MOST_FACTORS_SPELLED else {},
    }


def _sklearn_code(regression: Regression, penalty: Penalty, facts: dict[str, Any]) -> str:
    design, referee = regression.design, referee_of(regression)
    uneven = penalty.kind == "elastic-net" and facts["factored"]
    if isinstance(referee, GlmReferee):
        projected, tolerance = False, 1e-9 * referee.gradient_size(regression)
        solver = (
            "newton-cd"
            if penalty.l1
            else "newton-cholesky"
            if design.dof > len(design.names)
            else "newton-cg"
        )
        arguments = _keywords(referee.arguments(regression, penalty))
        arguments += f', solver="{solver}", tol={tolerance:.0e}, max_iter=1000'
    else:
        projected = facts["free"] or uneven
        n = design.n if projected else design.total_weight
        if uneven:  # its L2 part becomes rows, and a lasso is left
            n, penalty = n + int(np.sum(design.factors > 0)), Penalty(l1=penalty.l1)
        accuracy = "tol=1e-12, max_iter=10**6" if penalty.l1 else 'solver="svd"'
        arguments = f"{_keywords(penalty.to_sklearn(n=n))}, {accuracy}"
    estimator = referee.estimator(penalty.kind)
    code = render("sklearn.txt", estimator=estimator, arguments=arguments, projected=projected, **facts)
    return code.strip()


def _keywords(arguments: dict[str, float], equals: str = "=") -> str:
    return ", ".join(f"{name}{equals}{value:.12g}" for name, value in arguments.items())
