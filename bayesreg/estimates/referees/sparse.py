"""scikit-learn's fit of sparse columns. It centres them itself, by way of its intercept."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from bayesreg._util.matrices import Matrix
from bayesreg._util.types import Floats
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.model import Regression
from bayesreg.penalty import Kind, Penalty

# scikit-learn penalises every column. Stretching one leaves it this share of the penalty, which is far below
# the precision of any comparison.
_NEGLIGIBLE_FACTOR = 1e-10
_FEWEST_SWEEPS = 1000


class StretchedColumns:
    """The scaled columns, each divided so that one penalty for all acts as their factors would."""

    def __init__(self, regression: Regression, kind: Kind) -> None:
        design = self._design = regression.design
        self._used, self.unit = np.flatnonzero(design.varies), float(regression.factors.min())
        factors = design.assemble(regression.factors, np.zeros(len(design.unpenalized)))[self._used]
        factors = np.maximum(factors / self.unit, _NEGLIGIBLE_FACTOR)
        self._divisors = np.sqrt(factors) if kind == "ridge" else factors
        self._shifts: Floats = np.zeros(len(factors))
        self.matrix: Matrix
        if design.is_sparse:
            columns = design.sparse_columns[self._used]
            self.matrix, self._shifts = sparse.csr_array(columns.values.T / self._divisors), columns.shifts
            self.matrix.indices, self.matrix.indptr = sparse.safely_cast_index_arrays(self.matrix)
        else:
            self.matrix = design.scaled(design.dataset.X)[:, self._used] / self._divisors

    def coefficients(self, estimator: Any, baseline: float) -> Coefficients:
        scaled = np.zeros(self._design.width)
        scaled[self._used] = own = estimator.coef_.ravel() / self._divisors
        return Coefficients(scaled, baseline + float(np.ravel(estimator.intercept_)[0] + own @ self._shifts))


def sparse_obstacle(regression: Regression, kind: Kind | None) -> str:
    """What a dense X gets around by changing its rows. `kind` is None if no one penalty will do."""
    is_uneven = np.ptp(regression.design.factors) > 0 or np.ptp(regression.factors) > 0
    lacks = {
        "Cox regression": regression.family.is_partial,
        "random effects": regression.has_clusters,
        "groups": not regression.groups.are_single,
        "signs by column": regression.signs.any(),
        "mix of penalties": kind is None or (kind == "elastic-net" and is_uneven),
    }
    return next(
        (f"For a sparse X, scikit-learn has no {what}." for what, is_needed in lacks.items() if is_needed), ""
    )


def fit_sparse(regression: Regression, penalty: Penalty, work: float) -> tuple[Any, Coefficients]:
    """Of a least squares."""
    from sklearn.linear_model import ElasticNet, Lasso, Ridge

    design, columns = regression.design, StretchedColumns(regression, penalty.kind)
    options: dict[str, Any] = Penalty(penalty.l1 * columns.unit, penalty.l2 * columns.unit).to_sklearn(
        n=design.total_weight
    )
    options |= {
        "fit_intercept": design.intercept,
        "tol": 1e-12,
        "max_iter": max(_FEWEST_SWEEPS, int(work / 10 / columns.matrix.nnz)),
    }
    estimator = {"ridge": Ridge, "lasso": Lasso}.get(penalty.kind, ElasticNet)(**options)
    estimator.fit(
        columns.matrix, design.dataset.net_y - design.y_center, sample_weight=design.dataset.weights
    )
    return estimator, columns.coefficients(estimator, design.y_center)
