"""Least squares with cluster effects at given scales, as a plain regression on transformed rows.

Minimising ½·RSS + ½·Σ (effect/scale)² over the effects leaves generalised least squares in the coefficients.
So one factorisation gives the mode, and any solver for independent rows can find it.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats
from bayesreg.design.design import Design
from bayesreg.design.least_squares import ReducedProblem, panels
from bayesreg.design.tables import column_sums
from bayesreg.encoding.dataset import Dataset, Encoder
from bayesreg.encoding.formula.expressions import Expression
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.mode.columns import fitted_values
from bayesreg.families.gaussian import Gaussian
from bayesreg.model import BlockPrior, Regression
from bayesreg.priors.normal import Normal


def whitened(regression: Regression) -> Regression:
    """With no clusters, the regression itself. Otherwise it is for solvers only, which are given a penalty.

    Its columns are those of `regression.columns`, so its intercept is an unpenalised column.
    """
    if not regression.has_clusters:
        return regression
    design, first = regression.design, int(regression.design.intercept)
    used = np.concatenate([design.unpenalized, design.penalized])

    def transform(table: Floats) -> Floats:
        return regression.clusters.whitened(table, regression.row_weights, regression.cluster_scales)

    ones, y = transform(np.column_stack([np.ones(design.n), _centered_y(regression)])).T.copy()
    require_memory(2.0 * len(y) * len(used), "An estimate with clusters", "Use fewer rows or columns.")
    X = np.empty((len(y), first + len(used)), order="F")
    X[:, :first] = ones[:, None]
    for panel in panels(columns := X[:, first:]):
        columns[:, panel] = transform(design.scaled_columns(used[panel]))

    factors = np.append(np.zeros(regression.flats), regression.factors)
    return plain_regression(regression, X, y, ["(intercept)"] * first + design.names_of(used), factors)


def generalized_problem(regression: Regression) -> ReducedProblem:
    """The least squares of `whitened(regression)`."""
    if regression.design.is_sparse and regression.has_clusters:
        return regression.implicit_problem(regression.row_weights, _centered_y(regression))
    return whitened(regression).design.reduced


def plain_regression(like: Regression, X: Floats, y: Floats, names: list[str], factors: Floats) -> Regression:
    """Least squares on these very columns, for solvers only. The last have `like`'s groups and signs."""
    response, usage, groups = like.design.encoder.response, like.design.usage, like.groups
    encoder = Encoder(Expression(response, response), tuple(zip(names)), intercept=False)
    data, first = Dataset(X, y, pd.RangeIndex(len(y)), encoder, usage), len(names) - len(groups.index)
    design = Design(
        column_sums(data),
        encoder,
        usage,
        data,
        standardize=None,
        intercept=False,
        factors=factors,
        signs=np.append(np.zeros(first), like.signs) if like.signs.any() else None,
        labels=None if groups.are_single else np.append(np.arange(first), first + groups.index),
    )
    return Regression(design, (BlockPrior(Normal(1.0)),), like.sigma, Gaussian())


def unwhitened(regression: Regression, found: Coefficients) -> Coefficients:
    """The regression's coefficients and effects, from the coefficients of `whitened(regression)`."""
    if not regression.has_clusters:
        return found
    design = regression.design
    scaled, shift, _ = Coefficients.of_stacked(design, found.scaled)
    residual = _centered_y(regression) - shift - fitted_values(design, scaled)
    effects = regression.clusters.fitted(residual, regression.row_weights, regression.cluster_scales)
    return Coefficients(scaled, design.y_center + shift, effects)


def completed(regression: Regression, reduced: ReducedProblem, b: Floats) -> Coefficients:
    """With the flat coefficients and the effects at their best, given b of the whitened problem `reduced`."""
    if not regression.has_clusters:
        return Coefficients.profiled(regression.design, b)
    return unwhitened(regression, Coefficients(np.append(reduced.flat(b), b), 0.0))


def _centered_y(regression: Regression) -> Floats:
    return (regression.y - regression.design.y_center) * (regression.design.y_sd > 0)
