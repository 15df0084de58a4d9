"""Code for skglm and for grpreg whose result is the MAP of a group lasso, as `recipes` has for the others."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesreg.design.design import Design
from bayesreg.design.groups import Groups
from bayesreg.estimates.referees.packages import referee_of
from bayesreg.model import Regression
from bayesreg.penalty import Penalty
from bayesreg.report.rendering import render


def skglm_code(design: Design, penalty: Penalty, facts: dict[str, Any]) -> str:
    assert design.labels is not None
    used = np.flatnonzero(~design.constant)
    groups = [used[each].tolist() for each in Groups.of(design.labels[used]).members]
    return render(
        "skglm.txt",
        groups=str(groups),
        factors=str([float(design.factors[each[0]]) for each in groups]),
        l1=f"{penalty.l1:.12g}",
        tolerance=f"{1e-12 * design.z_sd.max() * (design.y_sd or 1.0) * design.mean_weight:.0e}",
        **facts,
    ).strip()


def grpreg_obstacle(regression: Regression) -> str:
    """Why grpreg cannot give this MAP, if it cannot."""
    design = regression.design
    if referee_of(regression).skglm_form is None:
        return "There is code for grpreg only for Gaussian noise and for two classes."
    if regression.has_link_offset:
        return "grpreg takes no offset."
    if design.standardize != "sd":
        return "grpreg always makes each group's columns uncorrelated, with unit sd."
    if not design.intercept:
        return "grpreg always fits an intercept."
    if design.total_weight != design.n or design.has_weighted_loss:
        return "grpreg takes no weights."
    return ""


def grpreg_code(design: Design, penalty: Penalty, facts: dict[str, Any]) -> str:
    """grpreg leaves the group 0 unpenalised."""
    assert design.labels is not None
    groups = design.groups
    numbers = np.zeros(design.labels.max() + 1, dtype=int)
    numbers[design.labels[design.penalized]] = groups.index + 1
    factors = design.factors[design.penalized[groups.firsts]]
    multipliers = [f"{each:.12g}" for each in np.sqrt(groups.sizes) * factors]
    return render(
        "grpreg.txt",
        labels=numbers[design.labels].tolist(),
        multipliers=multipliers if np.any(factors != 1) else [],
        strength=f"{penalty.to_grpreg(n=design.n)['lambda']:.12g}",
        **facts,
    ).strip()
