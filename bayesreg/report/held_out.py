"""How each fit predicts rows that it has not seen, beside its penalised rival and beside the mean."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.estimates.estimate import Estimate, PenalizedEstimate
from bayesreg.families.base import Family
from bayesreg.families.gaussian import Gaussian
from bayesreg.report.view import ReportView
from bayesreg.results import points
from bayesreg.results.fit import posterior_of
from bayesreg.results.obstacles import optional
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.cross_prediction import note_of_medians, scores
from bayesreg.results.prediction.new_rows import Predictions
from bayesreg.results.scores.elpd import (
    loo_flattery,
    loo_obstacle,
    single_observations,
)
from bayesreg.results.scores.refits import map_refits
from bayesreg.sampling import Sampling, Settings
from bayesreg.validation.folds import Folds, Units, holds_out_once, own_folds

MOST_REFIT_WORK = 2e10  # sweeps times the size of the problem: several seconds for each fold

_FOLDS, _REFIT_DRAWS = 5, 250  # a chain's; an error over many rows needs far fewer than an interval does
_SPARSE_WORK = 10  # of a non-zero, in entries of a dense matrix
_MANY_COLUMNS = 500
_LEAST_GAIN = 0.005  # of the squared error; a smaller one can be Monte Carlo error
_FEWEST_ROWS = 20
_VERY_FEW = 0.01  # of the rows
_MOST_SCORED = 20_000  # rows
_MOST_CELLS = 1e8  # rows times draws, for leave-one-out
_MOST_UNRELIABLE = 0.01  # the share of rows whose Pareto k may be high, where refits would be slow


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One fit's results. `elpd` is by row, and adds up over the `units`.

    Attributes
    ----------
    model, rival, guess
        The scores of the fit, of the penalised fit called `rival_name`, and of predicting the mean. Each is
        empty if there are none.
    beats_guess
        Whether the fit's errors are clearly the smaller, if that is known.
    outliers
        How many rows hold over half of the squared error, if very few do.
    doubt
        Why these cannot be relied on, if they cannot.
    """

    method: str
    units: Units
    elpd: Floats
    model: dict[str, float]
    rival: dict[str, float]
    rival_name: str
    guess: dict[str, float]
    beats_guess: bool | None
    outliers: int = 0
    notes: tuple[str, ...] = ()
    doubt: str = ""

    def in_order(self, order: Indices) -> HeldOut:
        """Of leave-one-out, whose units are rows."""
        return replace(self, elpd=self.elpd[order], units=Units(self.units.counts[order]))


def held_out_obstacle(views: list[ReportView]) -> str | None:
    """For fits of the same rows."""
    if any(view.posterior.kept for view in views):
        return "The fit was saved without its rows."
    if any(view.design.data is None for view in views):
        return "The fit keeps only sums of the rows."
    if Units.of_rows(views[0].design.dataset).total < 2:
        return "One row is too few to hold any out."
    return None if _can_refit(views) else next(filter(None, map(_importance_obstacle, views)), None)


def _can_refit(views: list[ReportView]) -> bool:
    return not any(view.posterior.likelihood.refit_obstacle("K-fold") for view in views)


def _importance_obstacle(view: ReportView) -> str | None:
    if view.design.n * view.posterior.count > _MOST_CELLS:
        return f"With {view.design.n:,} rows, leave-one-out would be slow."
    return loo_obstacle(view.posterior)


def held_out(orders: dict[ReportView, Indices], folds: Folds | None, progress: bool) -> list[HeldOut]:
    """For fits of the same rows, by one method. `orders` put each fit's rows as the first has them."""
    views, posteriors = list(orders), in_one_order(orders)
    regressions = [each.regression for each in posteriors]
    own = own_folds(regressions)
    if folds is None and own is not None and holds_out_once(own):  # folds that repeat only choose a penalty
        folds = Folds.of(regressions, None)
    if not _can_refit(views) or (not folds and _are_slow_to_refit(views)):
        return [_by_importance(view).in_order(order) for view, order in orders.items()]
    folds = folds or Folds.of(regressions, min(_FOLDS, Units.of_rows(views[0].design.dataset).total))
    return [
        _by_refits(posterior, view.fit.sampling, folds, progress)
        for view, posterior in zip(views, posteriors, strict=True)
    ]


def in_one_order(orders: dict[ReportView, Indices]) -> list[Posterior]:
    return [posterior_of(view.fit._in_order(order)) for view, order in orders.items()]


def _by_refits(posterior: Posterior, sampling: Sampling, folds: Folds, progress: bool) -> HeldOut:
    family = posterior.family
    notes, is_repeated = [folds.note()], folds.data.repeats is not None
    if (step := -(-len(folds.held_out) // _MOST_SCORED)) > 1:
        folds = folds.thinned(step)
        notes.append(f"The scores are of {np.count_nonzero(folds.units.counts):,} evenly spaced rows.")

    def of_fold(refit: Posterior, new: Dataset) -> tuple[Predictions, str, list[Floats]]:
        rival, guess = _rival(refit), _guess(refit, new)
        by_row = [
            new.outcomes,
            np.ones(len(new.y)) * or_one(new.weights),
            refit.likelihood.log_predictive_density(new, is_repeated),
            rival._mean(new.predictors) if rival else np.full(guess.shape, np.nan),
            guess,
        ]
        return refit.likelihood.predict_held_out(new, 0.95, None), rival._label if rival else "", by_row

    short = replace(
        Settings.like(sampling),
        engine="auto",
        draws=min(sampling.draws, _REFIT_DRAWS),
        chains=min(sampling.chains, 2 if _is_large(posterior) else 4),
        seeks_modes=not posterior.has_one_basin,
    )
    if not posterior.choice.has_replaced_default(posterior.regression):  # the page is of that very prior
        posterior = replace(posterior, choice=replace(posterior.choice, is_default=False))
    parts, _ = map_refits(of_fold, posterior, short, folds, check=False, progress=progress)
    predictions, (rival_name, *_), by_row = zip(*parts, strict=True)
    predicted = Predictions.joined(predictions)
    notes.append(note_of_medians(predicted))
    center, lower, upper = predicted.shown
    y, weights, elpd, rival, guess = map(np.concatenate, zip(*by_row, strict=True))
    beats_guess = _beats(folds.units, folds.held_out, weights, y, center, guess, family)
    # A table of a few rows can hold many trials, and yet give too few folds to show anything.
    are_too_few = (
        not folds.clusters
        and folds.units.total < _FEWEST_ROWS
        and "trials" in posterior.design.encoder.companions
    )
    return HeldOut(
        method=f"{len(folds.splits):,}-fold {'forward ' * bool(folds.forwards_by)}cross-validation",
        units=folds.units,
        elpd=folds.by_row(elpd),
        model=scores(family, y, center, weights, (lower, upper)),
        rival=scores(family, y, rival, weights) if np.isfinite(rival).all() else {},
        rival_name=rival_name,
        guess=scores(family, y, guess, weights),
        beats_guess=None if are_too_few and not beats_guess else beats_guess,
        outliers=_outliers(y, center, weights, family),
        notes=tuple(filter(None, notes)),
    )


def _is_large(posterior: Posterior) -> bool:
    """Then the folds get half the draws, and their rivals half the penalties to choose from."""
    return len(posterior.design.names) > _MANY_COLUMNS


def _beats(
    units: Units, rows: Indices, weights: Floats, y: Floats, mean: Floats, guess: Floats, family: Family
) -> bool:
    """One far row can swamp the standard error of a gain in squares, so absolute errors may show it too."""
    response = family.response
    own, guessed = (response.losses(y, each, weights) for each in (mean, guess))
    gains = [
        np.bincount(rows, other - each, len(units.counts)) for each, other in zip(own, guessed, strict=True)
    ]
    critical = stdtrit(units.total - 1, 0.975)
    is_clear = any(each.sum() > critical * units.standard_error(each) for each in gains)
    spread = response.losses(y, np.broadcast_to(response.average(y, weights), guess.shape), weights)
    return bool(is_clear and own[0].sum() < (1 - _LEAST_GAIN) * min(spread[0].sum(), guessed[0].sum()))


def _outliers(y: Floats, mean: Floats, weights: Floats, family: Family) -> int:
    if family.response.is_bounded or family.is_partial:
        return 0
    squares = family.response.losses(y, mean, weights)[0]
    count = int(np.searchsorted(np.cumsum(np.sort(squares)[::-1]), squares.sum() / 2, side="right")) + 1
    return count if count <= _VERY_FEW * len(squares) else 0


def _rival(refit: Posterior) -> PenalizedEstimate | None:
    """The penalised fit of the prior's kind or else the lasso, on least squares if the noise has a σ."""
    from bayesreg.estimates.tuning.cross_validation import as_lasso, cross_validate, cross_validation_obstacle

    regression = as_lasso(refit.regression) if refit.regression.mode_obstacle else refit.regression
    if regression.family.has_sigma:
        regression = replace(regression, family=Gaussian())
    rival = partial(cross_validate, regression, held=points.held(refit), is_coarse=_is_large(refit))
    return optional(rival, cross_validation_obstacle(regression))[0]


def _guess(refit: Posterior, new: Dataset) -> Floats:
    """The training rows' mean, allowing for any offset."""
    data, regression = refit.design.dataset, refit.regression
    if data.is_additive:
        return np.average(data.net_y, weights=data.weights) + new.y - new.net_y
    scaled, effects = np.zeros(refit.design.width), np.zeros(regression.clusters.count)
    if data.offset is not None:
        return Estimate._of(regression, scaled, regression.null_intercept(), "", effects)._mean(
            new.predictors
        )
    average = refit.family.response.average(data.outcomes, regression.row_weights)
    return np.multiply.outer(np.ones(len(new.y)), average)


def _are_slow_to_refit(views: list[ReportView]) -> bool:
    """And whether leave-one-out can stand in for the refits."""

    def work(view: ReportView) -> float:
        sampling, n, p = view.fit.sampling, view.design.n, len(view.design.names)
        size = _SPARSE_WORK * view.design.dataset.X.nnz if view.design.is_sparse else p * min(n, p)
        return sampling.chains * sampling.draws * sampling.thin * size

    def can_weigh(view: ReportView) -> bool:
        if not view.family.is_least_squares or loo_flattery(view.posterior):
            return False
        return not _importance_obstacle(view) and not _unreliable(view)

    return max(map(work, views)) > MOST_REFIT_WORK and all(map(can_weigh, views))


def _unreliable(view: ReportView) -> int:
    """How many rows have too high a Pareto k, if more than a few do."""
    score = view.fit._loo()
    high = int((score.pareto_k > score.good_k).sum())
    return high if high > _MOST_UNRELIABLE * view.design.n else 0


def _by_importance(view: ReportView) -> HeldOut:
    """Leave-one-out from the fit's own draws. The rival's error is the one that chose its penalty."""
    posterior, data = view.posterior, view.design.dataset
    doubts = [f"{flattery}."] if (flattery := loo_flattery(posterior)) else []
    if high := _unreliable(view):
        doubts.append(f"The approximation fails for {high:,} of the {len(data.y):,} rows (Pareto k is high).")
    found = HeldOut(
        method="approximate leave-one-out cross-validation",
        units=Units.of_rows(data),
        elpd=view.fit._loo().elpd_i.to_numpy(),
        model={},
        rival={},
        rival_name="",
        guess={},
        beats_guess=None,
        doubt=" ".join(doubts),
    )
    if posterior.likelihood.mean_obstacle("Cross-validation"):
        return found
    mean = _left_out_means(posterior)
    y, weights = posterior.likelihood.observed("Cross-validation"), posterior.regression.row_weights
    net, own = y - (data.y - data.net_y), weights / found.units.counts
    guess = y - net + (weights @ net - own * net) / (weights.sum() - own)
    found = replace(
        found,
        model=scores(view.family, y, mean, weights),
        guess=scores(view.family, y, guess, weights),
        beats_guess=_beats(found.units, np.arange(len(y)), weights, y, mean, guess, view.family),
        outliers=_outliers(y, mean, weights, view.family),
    )
    rival = view.cross_validated if view.family.is_least_squares else None
    if rival is None or rival._held_out_loss is None:
        return found
    note = f"The {rival._label}'s error is from the five folds that chose its penalty, so it is only a guide."
    return replace(found, rival={"rmse": rival._held_out_loss**0.5}, rival_name=rival._label, notes=(note,))


def _left_out_means(posterior: Posterior) -> Floats:
    """By importance sampling. Weights are cut at √draws times their mean, which bounds the variance."""
    data = posterior.design.dataset

    def weights_of(log_likelihood: Floats) -> Floats:
        weights = np.exp(log_likelihood.min(axis=1, keepdims=True) - log_likelihood)
        return np.minimum(weights, np.sqrt(posterior.count) * weights.mean(axis=1, keepdims=True))

    means = posterior.likelihood.map_mean(lambda _, mean: mean, "Cross-validation")
    single, _ = single_observations(data, data.repeats is not None)
    chunks = zip(means, posterior.likelihood.map_log_likelihood(weights_of, single), strict=True)
    return np.concatenate([np.average(mean, axis=1, weights=weights) for mean, weights in chunks])
