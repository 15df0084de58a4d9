"""The unpenalised estimate."""

from __future__ import annotations

from collections.abc import Mapping

from bayesreg._util.resources import single_blas_thread
from bayesreg.estimates.estimate import Estimate
from bayesreg.estimates.held import holding_all
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.whitening import completed
from bayesreg.model import Regression


def least_squares(regression: Regression, held: Mapping[str, float] | None = None) -> Estimate | None:
    """Weighted least squares, or None if the columns do not determine it or the family has a link.

    With clusters it is generalised least squares, with each learned scale at its number in `held`.
    """
    design = regression.design
    if not regression.family.is_additive or design.dof < len(design.penalized):
        return None
    regression = holding_all(regression.stacked, held or {})
    with single_blas_thread():
        solver = Solver.of(regression)
        if (b := solver.least_squares()) is None:
            return None
        found = completed(regression, solver.reduced, b)
    label = "generalised least squares" if regression.has_clusters else "least squares"
    return Estimate._of(regression, found.scaled, found.intercept, label, effects=found.effects)
