"""The penalty that predicts held-out rows best, by K-fold cross-validation along a path of penalties."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesreg._util.resources import require_memory, single_blas_thread
from bayesreg.encoding.roles import Roles
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import PenalizedEstimate
from bayesreg.estimates.held import holding_all
from bayesreg.estimates.mode.columns import training_predictor
from bayesreg.estimates.mode.find import minimize
from bayesreg.estimates.mode.irls import null_solver
from bayesreg.estimates.mode.kkt import TOLERANCE
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.penalty_curve import PenaltyCurve
from bayesreg.estimates.referees.linear import fit_penalized, unwarned
from bayesreg.estimates.referees.packages import referee_obstacle
from bayesreg.estimates.tuning.fold_path import COARSE, FoldPath, SparsePath, patience, steps_per_decade
from bayesreg.families.base import Family
from bayesreg.model import Regression
from bayesreg.model.evidence import rough_sigma
from bayesreg.penalty import Kind, Penalty
from bayesreg.priors.base import Prior
from bayesreg.priors.laplace import ParkCasella
from bayesreg.validation.splits import Split, deal, in_folds, split_roles

_FOLDS = 5
_ENOUGH_HELD_OUT = 1500  # rows, for a coarse search
_TABLES = 5  # that each fold imputes. A penalty needs far fewer than an interval does.


class Fold:
    """The training rows with their own scaling, and the held-out rows in that scaling.

    A held-out row gets its cluster's effect, which is 0 if the training rows have none of that cluster.
    """

    def __init__(self, regression: Regression, kind: Kind, split: Split) -> None:
        whole, held_out = regression.design, split.held_out
        part = regression.take(split.training, split.training_weights, _TABLES).stacked
        self._family, self._standardize = regression.family, whole.standardize
        self._share = part.design.total_weight / whole.total_weight
        new = whole.rows("Cross-validation").take(held_out, part.design.encoder, split.held_out_weights)
        self._Z, self._y = part.design.scaled(new.X), new.net_y
        self._offset = 0.0 if new.link_offset is None else new.link_offset
        places = regression.clusters.places[:, held_out]
        self._clusters = replace(
            regression.clusters, places=places, multipliers=new.encoder.multipliers(new.X).T
        )
        self._weights = np.ones(len(held_out)) if new.weights is None else new.weights
        if not self._family.is_least_squares:  # which may let the training rows go
            self._part, self._likelihood = part, part.row_likelihood.of_held_out(new)
        self.weight = float(self._weights.sum())
        self.path = (SparsePath if whole.is_sparse else FoldPath)(part, kind)

    def loss(self, penalty: Penalty) -> float:
        """The mean held-out squared error or half deviance, at this fold's share of the whole penalty."""
        scaled, intercept, effects = found = self.path.fit(self._share_of(penalty))
        linear = intercept + self._Z @ scaled + self._offset + self._clusters.of_rows(effects)
        if self._family.is_least_squares:
            return float(self._weights @ (self._y - linear) ** 2) / self.weight
        with np.errstate(over="ignore"):
            each = self._likelihood.at(linear, lambda: training_predictor(self._part, found))
        # The saturated part would inflate the folds' standard error.
        return (self._likelihood.saturated - float(each.sum())) / self.weight

    def _share_of(self, penalty: Penalty) -> Penalty:
        """The same penalty for each row. Unit-length columns have already grown by 1/√share."""
        if self._standardize == "l2":
            return replace(penalty, l1=penalty.l1 * math.sqrt(self._share))
        return replace(penalty, l1=penalty.l1 * self._share, l2=penalty.l2 * self._share)


def cross_validation_obstacle(regression: Regression, folds: int | Roles | None = None) -> str | None:
    if obstacle := regression.predictors_obstacle("there is no penalty to cross-validate"):
        return obstacle
    if len(regression.factors) == 0:
        return "No column is penalised, so there is no penalty to cross-validate."
    return (
        (None if is_compared_with_lasso(regression) else _penalty_obstacle(regression.only_block.prior))
        or loss_obstacle(regression.family, "Compare fits by loo or kfold")
        or regression.design.rows_obstacle("Cross-validation")
        or _splits_obstacle(regression, folds)
    )


def cross_validate(
    regression: Regression,
    *,
    rule: str = "cv",
    held: Mapping[str, float] | None = None,
    folds: int | Roles | None = None,
    is_coarse: bool = False,
) -> PenalizedEstimate:
    """The fit to all the rows, by scikit-learn if it can, at the cross-validated penalty of the prior's kind.

    An elastic net's mix of l1 and l2 depends on σ and on the prior's shape, which `held` may give. It must
    give any learned dispersion and cluster scales, at which every fold holds them.
    """
    if rule not in ("cv", "cv-1se"):
        raise BayesregError(f'rule must be "cv" or "cv-1se", not {rule!r}.')
    refuse(cross_validation_obstacle(regression, folds))
    regression = holding_all(regression, held or {})
    if is_compared_with_lasso(regression):
        regression, held = as_lasso(regression), None
    fixed = {name: value for name, value in regression.parameters.items() if isinstance(value, float)}
    values = {**(held or {}), **fixed}
    unit = unit_penalty(regression, values)
    curve = PenaltyCurve(unit)  # for a lasso or a ridge, σ would only relabel the points of the curve
    if unit.kind == "elastic-net":
        curve = PenaltyCurve(unit, values.get("sigma") or rough_sigma(regression))
    splits = splits_of(regression, folds)
    if is_coarse:
        splits = splits[-math.ceil(_ENOUGH_HELD_OUT / len(splits[-1].held_out)) :]
    penalty, loss = choose_penalty(regression, curve, splits, rule, is_coarse)
    return replace(_fit_at(regression.stacked, penalty), _held_out_loss=loss)


def _fit_at(regression: Regression, penalty: Penalty) -> PenalizedEstimate:
    label = f"cross-validated {penalty.kind.replace('-', ' ')}"
    needs_skglm = regression.family.is_partial or not regression.groups.are_single  # which is slow to start
    if needs_skglm or regression.design.is_sparse or referee_obstacle(regression, penalty.kind):
        return _exact_fit(regression, penalty, label)
    start = None
    if regression.family.is_least_squares and penalty.l1:
        with single_blas_thread():  # from zero, coordinate descent may never finish on spectra
            start = Solver.of(regression).solve(penalty)
    return fit_penalized(
        regression, {regression.only_block.name: penalty}, sigma=1.0, start=start, label=label
    )


def is_compared_with_lasso(regression: Regression) -> bool:
    """A point mass or an informative prior has no penalty to tune, and several blocks have too many."""
    return regression.has_point_mass or len(regression.blocks) > 1 or bool(regression.design.unscaled)


def as_lasso(regression: Regression) -> Regression:
    """The lasso of the same columns, each taken alone."""
    return regression.with_prior(ParkCasella(1.0))


def loss_obstacle(family: Family, advice: str) -> str | None:
    """A penalty alone settles the fit only if the loss is convex, and free of σ."""
    if family.is_least_squares or (family.is_log_concave and not family.has_sigma):
        return None
    return (
        f"scikit-learn has no {type(family).__name__} estimator to cross-validate. {advice}, or use "
        "family=Gaussian() (--family gaussian)."
    )


def _exact_fit(regression: Regression, penalty: Penalty, label: str) -> PenalizedEstimate:
    """By the mode's solver, for what scikit-learn lacks. So a group lasso does not need skglm."""
    by_column = regression.uniform_penalty(penalty)
    (scaled, intercept, effects), kkt, _ = minimize(regression, by_column, sigma=1.0)
    penalties = {regression.only_block.name: penalty}
    details = {"_penalties": penalties, "estimator": None, "converged": kkt <= TOLERANCE}
    return PenalizedEstimate._of(regression, scaled, intercept, label, effects=effects, **details)


def unit_penalty(regression: Regression, values: Mapping[str, float]) -> Penalty:
    """The prior's, with a learned shape at its number in `values`, or at 1."""
    prior = regression.only_block.held_prior(values)
    refuse(_penalty_obstacle(prior))
    unit = prior.unit_penalty(prior.shape if isinstance(prior.shape, float) else 1.0)
    assert unit is not None
    return unit


def _penalty_obstacle(prior: Prior) -> str | None:
    return prior.mode_obstacle and (
        f"{type(prior).__name__} equals no penalty, so there is none to cross-validate. Give "
        f'{prior.strength_name} a hyperprior or "eb", and compare fits in a report or by compare_models.'
    )


def choose_penalty(
    regression: Regression, curve: PenaltyCurve, splits: list[Split], rule: str, is_coarse: bool = False
) -> tuple[Penalty, float]:
    """The penalty of least loss ("cv"), or the strongest within a standard error ("cv-1se"), and its loss.

    The standard error is that of the weighted mean of the folds' losses, as in glmnet.
    """
    design = regression.design
    if rule == "cv-1se" and len(splits) == 1:
        raise BayesregError('"cv-1se" needs two or more folds for its standard error. Use "cv".')
    if len(splits) > _FOLDS:
        require_memory(2.0 * len(splits) * design.dataset.X.size, f"{len(splits):,} folds", "Use fewer.")
    with single_blas_thread(), unwarned(), in_folds():
        solver = null_solver(regression)
        folds = [Fold(regression, curve.unit.kind, split) for split in splits]
        shares = np.array([fold.weight for fold in folds]) / sum(fold.weight for fold in folds)
        steps = COARSE if is_coarse else steps_per_decade(regression)
        decades = np.arange(0, curve.decades(solver), 1 / steps)
        # A hair above the largest, so that rounding cannot leave a coefficient there.
        ratios = curve.largest_ratio(solver) * (1 + 1e-9) * 10**-decades
        losses, least = [], math.inf
        for ratio in ratios:
            losses.append([fold.loss(curve.at(ratio)) for fold in folds])
            least = min(least, shares @ losses[-1])
            if len(losses) - np.argmin(losses @ shares) > steps * patience(regression, curve.unit.kind):
                break
            if all(fold.path.is_saturated(least * design.mean_weight) for fold in folds):
                break
    means = np.array(losses) @ shares
    best = int(np.argmin(means))
    if rule == "cv-1se" and means[best] > 0:
        relative_error = math.sqrt(shares @ (losses[best] / means[best] - 1) ** 2 / (len(folds) - 1))
        best = int(np.argmax(means <= means[best] * (1 + relative_error)))
    return curve.at(float(ratios[best])), float(means[best])


def splits_of(regression: Regression, folds: int | Roles | None = None) -> list[Split]:
    """By default the data's own folds. A count gives those of `Fit.kfold` at its default seed."""
    refuse(regression.design.rows_obstacle("Cross-validation") or _splits_obstacle(regression, folds))
    return _splits(regression, folds)


def _splits(regression: Regression, folds: int | Roles | None) -> list[Split]:
    folds = regression.design.dataset.folds if folds is None else folds
    return split_roles(folds) if isinstance(folds, np.ndarray) else deal(regression, folds or _FOLDS, seed=0)


def _splits_obstacle(regression: Regression, folds: int | Roles | None) -> str | None:
    data, response = regression.design.dataset, regression.family.response
    are_given = folds is not None or data.folds is not None
    cure = "Choose other folds" if are_given else "Give the prior a number or a hyperprior instead"
    for trained in (data.outcomes[split.training] for split in _splits(regression, folds)):
        if needed := "more rows" if len(trained) <= regression.flats else response.lack(trained):
            return f"Cross-validation needs {needed} beside each fold. {cure}."
    return None
