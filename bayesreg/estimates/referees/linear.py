"""scikit-learn's fit at a penalty. It shares no solver with the mode, so their agreement means something."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats
from bayesreg.design.least_squares import column_norms
from bayesreg.errors import refuse
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.estimate import PenalizedEstimate, method_name
from bayesreg.estimates.mode.columns import unweighted_rows
from bayesreg.estimates.mode.irls import descend, intercept_only
from bayesreg.estimates.mode.kkt import TOLERANCE, kkt_residual
from bayesreg.estimates.referees.blocks import with_factors, with_ridge_as_rows
from bayesreg.estimates.referees.cox import fit_cox
from bayesreg.estimates.referees.glm import Glm
from bayesreg.estimates.referees.group_lasso import fit_group_lasso, skglm_obstacle
from bayesreg.estimates.referees.packages import referee_obstacle, referee_of
from bayesreg.estimates.referees.sparse import fit_sparse, sparse_obstacle
from bayesreg.estimates.whitening import unwhitened, whitened
from bayesreg.model import Regression
from bayesreg.penalty import ColumnPenalty, Penalty

_WORK = 2e10  # multiplications, after which coordinate descent is told to give up
_FIRST_STAGE = 100  # sweeps


class _Fitted(NamedTuple):
    estimator: Any
    coefficients: Coefficients
    gave_up: bool = False


def penalized_obstacle(regression: Regression, penalties: Mapping[str, Penalty]) -> str | None:
    """Why no other package can fit penalties of these kinds, if none can."""
    regression = regression.stacked
    merged = _as_one(regression, penalties)
    obstacle = (
        referee_obstacle(regression, merged[1].kind) if merged else referee_of(regression).lack(regression)
    )
    if regression.design.is_sparse and not obstacle:
        obstacle = sparse_obstacle(merged[0], merged[1].kind) if merged else sparse_obstacle(regression, None)
    if obstacle:
        return f"{obstacle} The mode (map) is the penalised estimate, and is exact without it."
    return None if regression.groups.are_single else skglm_obstacle()


def fit_penalized(
    regression: Regression,
    penalties: Mapping[str, Penalty],
    sigma: float,
    *,
    effort: float = 1.0,
    start: Floats | None = None,
    label: str = "",
) -> PenalizedEstimate:
    """The fit, or as near as scikit-learn gets in bounded work, which `effort` scales.

    `start` has penalised scaled coefficients to begin from. A fit that is to check a mode must have none.
    The dispersion and the clusterings' scales must be numbers.
    """
    regression = regression.stacked
    refuse(penalized_obstacle(regression, penalties))
    with single_blas_thread(), unwarned():
        by_column = regression.column_penalty(penalties)
        if merged := _as_one(regression, penalties):
            fitted = _fit(*merged, effort, start)
            coefficients = unwhitened(regression, fitted.coefficients)
        else:
            fitted = _fit_by_rows(regression, by_column, effort)
            coefficients = fitted.coefficients
        converged = (
            not fitted.gave_up and kkt_residual(regression, by_column, sigma, coefficients) <= TOLERANCE
        )
    return PenalizedEstimate._of(
        regression,
        coefficients.scaled,
        coefficients.intercept,
        label or method_name(penalties),
        effects=coefficients.effects,
        _penalties=dict(penalties),
        estimator=fitted.estimator,
        converged=converged,
    )


def _as_one(regression: Regression, penalties: Mapping[str, Penalty]) -> tuple[Regression, Penalty] | None:
    """For one call of an estimator. Several blocks, or signs, that can have none go `_fit_by_rows`."""
    if (merged := with_factors(regression, penalties)) is None:
        return None
    if regression.signs.any():
        return merged if regression.family.is_least_squares and not merged[1].l2 else None
    return None if regression.blocks[1:] and referee_obstacle(regression, merged[1].kind) else merged


def _fit_by_rows(regression: Regression, penalty: ColumnPenalty, effort: float) -> _Fitted:
    """By `Lasso`, with each ridge as further rows. Under a link, that is repeated with new weights."""
    fits: list[_Fitted] = []

    def solve(Z: Floats, y: Floats) -> Floats:
        fits[:] = [_fit(*with_ridge_as_rows(regression, penalty, Z, y), effort, None)]
        return fits[0].coefficients.scaled

    def step(linear: Floats, _: Floats) -> Floats:
        table = regression.working_rows(linear, 1.0)
        return solve(table[:, :-1], table[:, -1])

    if regression.family.is_least_squares:
        design = whitened(regression).design
        rows = unweighted_rows(design, np.append(design.unpenalized, design.penalized))
        flat, b = np.split(solve(*rows), [len(design.unpenalized)])
        found = unwhitened(regression, Coefficients(design.assemble(b, flat), design.y_center))
    else:
        found = descend(regression, penalty, 1.0, intercept_only(regression), 1e-10, step).coefficients
    return fits[0]._replace(coefficients=found)


def _response_unit(penalty: Penalty, y_size: float) -> float:
    """What to divide y and l1 by. scikit-learn takes l2 from 1 − l1_ratio, which cancels if l1 dwarfs l2."""
    if 0 < 1e4 * penalty.l2 < penalty.l1 and y_size > 0:
        return min(penalty.l1 / penalty.l2, 1e30 * y_size)
    return 1.0


@contextmanager
def unwarned() -> Iterator[None]:
    """Convergence is judged by the result, and scikit-learn's advice on it names options that users lack."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", linalg.LinAlgWarning)
        warnings.filterwarnings("ignore", "(?i).*line search")
        yield


def _fit(regression: Regression, penalty: Penalty, effort: float, start: Floats | None) -> _Fitted:
    """Its coefficients are those of `whitened(regression)`."""
    if len(regression.factors) == 0:
        return _fit_unpenalized(regression)
    if not regression.groups.are_single:
        grouped = Penalty(penalty.l1, grouped=True)
        return _Fitted(*fit_group_lasso(whitened(regression), grouped, effort * _WORK))
    plain = Penalty(penalty.l1, penalty.l2)  # groups of one make a lasso
    if regression.family.is_least_squares and regression.design.is_sparse:
        return _Fitted(*fit_sparse(regression, plain, effort * _WORK))
    if regression.family.is_least_squares:
        return _fit_linear(whitened(regression), plain, effort * _WORK, start)
    if regression.family.is_partial:
        return _Fitted(*fit_cox(regression, plain, steps=math.ceil(200 * effort)))
    return _fit_glm(regression, plain, steps=math.ceil(200 * effort))


def _fit_unpenalized(regression: Regression) -> _Fitted:
    """What is left when every penalty has become rows."""
    from sklearn.linear_model import LinearRegression

    data = regression.design.dataset
    lengths = column_norms(data.X)
    estimator = LinearRegression(fit_intercept=False, tol=1e-14).fit(data.X / lengths, data.y)
    return _Fitted(estimator, Coefficients(estimator.coef_ / lengths, 0.0))


def _fit_glm(regression: Regression, penalty: Penalty, steps: int) -> _Fitted:
    glm = Glm(regression, penalty.kind, steps)
    return _Fitted(glm.estimator, glm.fit(penalty))


def _fit_linear(regression: Regression, penalty: Penalty, work: float, start: Floats | None) -> _Fitted:
    design, factors, data = regression.design, regression.factors, regression.design.data
    if data is None:
        (Z, y), weights, intercept = design.root, None, False
        columns, flat = Z[:, design.penalized], Z[:, design.unpenalized]
    else:
        columns, flat = (design.scaled_columns(each) for each in (design.penalized, design.unpenalized))
        y, weights, intercept = data.net_y - design.y_center, data.weights, design.intercept
    # scikit-learn has no penalty factors. Dividing a column by one does the same, for one norm at a time.
    divisors = np.sqrt(factors) if penalty.kind == "ridge" else factors
    columns /= divisors
    uneven = penalty.kind == "elastic-net" and np.ptp(factors) > 0

    cross = np.zeros((0, len(factors) + 1))
    if flat.size or uneven:
        # The columns are centred already. Regress the unpenalised ones out (Frisch, Waugh and Lovell).
        root = np.ones((len(y), 1)) if weights is None else np.sqrt(weights)[:, None]
        table = root * np.column_stack([columns, y])
        basis, factor = linalg.qr(root * flat, mode="economic")
        cross = linalg.solve_triangular(factor, inside := basis.T @ table)
        table -= basis @ inside
        columns, y, weights, intercept = table[:, :-1], table[:, -1], None, False

    signs = regression.signs
    if signs.any():  # `positive` is for every column, so one that has no sign comes once with each
        owners = np.append(np.flatnonzero(signs >= 0), np.flatnonzero(signs <= 0))
        sides = np.repeat([1.0, -1.0], [np.sum(signs >= 0), np.sum(signs <= 0)])
        columns, start = np.asfortranarray(columns[:, owners] * sides), None
    sweeps = int(np.clip(work / (min(columns.shape) * columns.shape[1] + 2e4), 1000, 1e6))
    if uneven:  # the ridge becomes one more row for each column, stored sparsely
        from scipy import sparse

        ridge = sparse.diags_array(np.sqrt(penalty.l2 / factors))
        columns = sparse.vstack([sparse.csc_array(columns), ridge], format="csc")
        y, folded = np.append(y, np.zeros(len(factors))), Penalty(penalty.l1)
    else:
        folded = Penalty(penalty.l1, penalty.l2 / factors[0]) if penalty.l1 else penalty

    from sklearn.linear_model import ElasticNet, Lasso, Ridge

    unit = _response_unit(folded, design.y_sd)
    y, folded = y / unit, Penalty(folded.l1 / unit, folded.l2)
    options: dict[str, Any] = folded.to_sklearn(n=len(y) if weights is None else float(weights.sum()))
    if folded.kind == "ridge":
        estimator = Ridge(
            **options, fit_intercept=intercept, solver=_ridge_solver(regression, columns, folded)
        )
        estimator.fit(columns, y, sample_weight=weights)
    else:
        options |= {"tol": 1e-12, "precompute": bool(not uneven and len(y) > len(factors))}
        options["positive"] = bool(signs.any())
        estimator = (Lasso if folded.kind == "lasso" else ElasticNet)(**options, fit_intercept=intercept)
        if start is not None:
            estimator.coef_ = start * divisors / unit
        _descend(estimator, columns, y, weights, sweeps)
    b = unit * (np.bincount(owners, sides * estimator.coef_) if signs.any() else estimator.coef_)
    scaled = design.assemble(b / divisors, cross[:, -1] - cross[:, :-1] @ b)
    coefficients = Coefficients(scaled, design.y_center + unit * float(estimator.intercept_))
    return _Fitted(
        estimator, coefficients, gave_up=penalty.l1 > 0 and estimator.n_iter_ >= estimator.max_iter
    )


def _descend(estimator: Any, columns: Floats, y: Floats, weights: Floats | None, sweeps: int) -> None:
    """Fit in stages of doubling length, and perhaps centre `columns` in place.

    At so fine a tolerance, scikit-learn sets aside the columns that must be zero only as a stage begins.
    """
    stage = sweeps if estimator.precompute else _FIRST_STAGE
    estimator.set_params(warm_start=True, copy_X=weights is not None)
    while sweeps > 0:
        estimator.set_params(max_iter=min(stage, sweeps)).fit(columns, y, sample_weight=weights)
        if estimator.n_iter_ < estimator.max_iter:
            break
        sweeps, stage = sweeps - stage, 2 * stage
    estimator.set_params(warm_start=False, copy_X=True)


def _ridge_solver(regression: Regression, columns: Floats, penalty: Penalty) -> str:
    """Cholesky copes with columns in any units, and the SVD with collinear ones under a weak penalty."""
    reduced = regression.design.reduced
    ridge = penalty.l2 * np.min(regression.factors / reduced.lengths**2)
    independent = reduced.rank == len(regression.factors) and reduced.singular[-1] > 1e-3
    tiny = column_norms(columns).max() < 1e-6  # scikit-learn drops singular values below a fixed 1e-15
    return "cholesky" if independent or ridge > 1e-6 or tiny else "svd"
