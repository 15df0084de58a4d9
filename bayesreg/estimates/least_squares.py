"""The unpenalised estimate."""

from __future__ import annotations

from collections.abc import Mapping

from scipy import linalg

from bayesreg._util.resources import single_blas_thread
from bayesreg.estimates.estimate import Estimate
from bayesreg.estimates.held import holding_all
from bayesreg.estimates.whitening import completed, whitened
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
        reduced = whitened(regression).design.reduced
        if reduced.rank < len(design.penalized):
            return None
        # With unit-length columns the rows are orthogonal, and dividing by their lengths leaves a rotation.
        unit = reduced.Z / reduced.lengths
        b = linalg.solve(unit / reduced.singular[:, None], reduced.y / reduced.singular) / reduced.lengths
        found = completed(regression, reduced, b)
    label = "generalised least squares" if regression.has_clusters else "least squares"
    return Estimate._of(regression, found.scaled, found.intercept, label, effects=found.effects)
