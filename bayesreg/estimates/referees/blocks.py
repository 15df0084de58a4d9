"""Several blocks' penalties as one, since other packages take only one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.estimates.whitening import plain_regression
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty, Penalty


def with_factors(
    regression: Regression, penalties: Mapping[str, Penalty]
) -> tuple[Regression, Penalty] | None:
    """If every block has the same norm about zero, their strengths become penalty factors."""
    design, each = regression.design, [penalties[block.name] for block in regression.blocks]
    if regression.location.any():
        return None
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
    regression: Regression, penalty: ColumnPenalty, Z: Floats, y: Floats
) -> tuple[Regression, Penalty]:
    """A lasso that leaves some columns unpenalised, and perhaps all. Z's penalised columns are its last."""
    if (is_held := (penalty.signs != 0) & (penalty.l1 == 0)).any():
        # On one side of zero, a ridge about a location further out makes up for any l1.
        pulls = np.abs(y @ Z[:, -len(is_held) :]) + penalty.l2 * np.abs(penalty.location)
        added = is_held * (1e-3 * pulls[is_held].max() or 1.0)
        moves = np.divide(penalty.signs * added, penalty.l2, out=np.zeros(len(added)), where=is_held)
        penalty = penalty._replace(l1=penalty.l1 + added, location=penalty.location + moves)
    largest = penalty.l1.max()
    factors = np.append(np.zeros(Z.shape[1] - len(penalty.l1)), penalty.l1 / (largest or 1.0))
    names = [f"column {j}" for j in range(len(factors))]
    return plain_regression(regression, *penalty.ridge_as_rows(Z, y), names, factors), Penalty(l1=largest)
