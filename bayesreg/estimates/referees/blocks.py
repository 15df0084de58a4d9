"""Several blocks' penalties as one, since other packages take only one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.columns import unweighted_rows
from bayesreg.estimates.whitening import plain_regression, whitened
from bayesreg.model import Regression
from bayesreg.penalty import Penalty


def with_factors(
    regression: Regression, penalties: Mapping[str, Penalty]
) -> tuple[Regression, Penalty] | None:
    """If every block has the same norm, their strengths become penalty factors."""
    design, each = regression.design, [penalties[block.name] for block in regression.blocks]
    if design.blocks is None:
        return regression, each[0]
    l1, l2 = np.array([(penalty.l1, penalty.l2) for penalty in each]).T
    if l1.any() and l2.any():
        return None
    largest, strengths = Penalty(l1.max(), l2.max()), l1 + l2
    shares = np.where(strengths > 0, strengths / strengths.max(), 1.0)  # a block may have no columns
    return replace(
        regression, design=replace(design, factors=design.factors * shares[design.blocks])
    ), largest


def with_ridge_as_rows(
    regression: Regression, penalties: Mapping[str, Penalty]
) -> tuple[Regression, Penalty]:
    """For least squares: a lasso in the columns of `whitened`, some of which it leaves unpenalised."""
    design, penalty = whitened(regression).design, regression.column_penalty(penalties)
    used, largest = np.concatenate([design.unpenalized, design.penalized]), penalty.l1.max()
    X, y = penalty.ridge_as_rows(*unweighted_rows(design, used))
    factors = np.append(np.zeros(len(design.unpenalized)), penalty.l1 / largest)
    return plain_regression(regression, X, y, design.names_of(used), factors), Penalty(l1=largest)


def without_ridge_rows(regression: Regression, found: Coefficients) -> Coefficients:
    """The coefficients of `whitened(regression)`, from those of `with_ridge_as_rows`."""
    if regression.has_clusters:
        return found
    design = regression.design
    flat, b = np.split(found.scaled, [len(design.unpenalized)])
    return Coefficients(design.assemble(b, flat), design.y_center)
