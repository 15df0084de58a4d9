"""How each fit predicts rows that it has not seen, beside its penalised rival and beside the mean."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.estimates.estimate import Estimate, PenalizedEstimate
from bayesreg.families.gaussian import Gaussian
from bayesreg.results import points
from bayesreg.results.fit import Fit, posterior_of
from bayesreg.results.obstacles import optional, to_cross_validated
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.cross_prediction import note_of_medians, scores
from bayesreg.results.prediction.new_rows import Predictions
from bayesreg.results.scores.elpd import (
    loo_flattery,
    loo_obstacle,
    single_observations,
)
from bayesreg.results.scores.errors import Errors
from bayesreg.results.scores.refits import map_refits
from bayesreg.sampling import Sampling, Settings
from bayesreg.sampling.settings import kernel_names
from bayesreg.validation.folds import Folds, Units, holds_out_once, own_folds

MOST_REFIT_WORK = 2e10  # sweeps times the size of the problem: several seconds for each fold

_FOLDS, _FEW_FOLDS = 5, 3
_REFIT_DRAWS, _REFIT_TABLES = 250, 5
_SPARSE_WORK = 10  # of a non-zero, in entries of a dense matrix
_MANY_COLUMNS = 500
_SHORTFALL = 3.0  # standard errors, and at least as many points, by which coverage must miss 95%
_FEWEST_ROWS = 20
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
    median_miss
        The error that half of the rows stay within, for a response with no bounds.
    trails_rival
        Whether the rival's errors are clearly the smaller.
    r2_without_clusters
        Of the same predictions with no cluster's effect, if those were known.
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
    median_miss: float | None = None
    trails_rival: bool = False
    r2_without_clusters: float | None = None
    notes: tuple[str, ...] = ()
    doubt: str = ""

    @property
    def poor_coverage(self) -> float | None:
        """The share of rows in their 95% intervals, if it is clearly lower than that."""
        error = max(math.sqrt(0.95 * 0.05 / self.units.counts.sum()), 0.01)
        coverage = self.model.get("coverage", 1.0)
        return coverage if coverage < 0.95 - _SHORTFALL * error else None

    def gap_to(self, better: HeldOut) -> tuple[float, float]:
        """How far its elpd is below that of a fit of the same rows, and the standard error of that."""
        gap = better.elpd - self.elpd
        return gap.sum(), self.units.standard_error(gap)

    def in_order(self, order: Indices) -> HeldOut:
        """Of leave-one-out, whose units are rows."""
        return replace(self, elpd=self.elpd[order], units=Units(self.units.counts[order]))


def held_out_obstacle(fits: list[Fit]) -> str | None:
    """For fits of the same rows."""
    posteriors = list(map(posterior_of, fits))
    if any(each.kept for each in posteriors):
        return "The fit was saved without its rows."
    if any(each.design.data is None for each in posteriors):
        return "The fit keeps only sums of the rows."
    if Units.of_rows(posteriors[0].design.dataset).total < 2:
        return "One row is too few to hold any out."
    return None if _can_refit(fits) else next(filter(None, map(_importance_obstacle, posteriors)), None)


def _can_refit(fits: list[Fit]) -> bool:
    return not any(posterior_of(fit).likelihood.refit_obstacle("K-fold") for fit in fits)


def _importance_obstacle(posterior: Posterior) -> str | None:
    if posterior.design.n * posterior.count > _MOST_CELLS:
        return f"With {posterior.design.n:,} rows, leave-one-out would be slow."
    return loo_obstacle(posterior)


def held_out(fits: list[Fit], orders: list[Indices], folds: Folds | None, progress: bool) -> list[HeldOut]:
    """For fits of the same rows, by one method. `orders` put each fit's rows as the first has them."""
    posteriors = in_one_order(fits, orders)
    regressions = [each.regression for each in posteriors]
    own = own_folds(regressions)
    if folds is None and own is not None and holds_out_once(own):  # folds that repeat only choose a penalty
        folds = Folds.of(regressions, None)
    if not _can_refit(fits) or (not folds and _are_slow_to_refit(fits)):
        return [_by_importance(fit).in_order(order) for fit, order in zip(fits, orders, strict=True)]
    folds = folds or Folds.of(regressions, min(_FOLDS, Units.of_rows(posteriors[0].design.dataset).total))
    return [
        _by_refits(posterior, fit.sampling, folds, progress)
        for fit, posterior in zip(fits, posteriors, strict=True)
    ]


def in_one_order(fits: list[Fit], orders: list[Indices]) -> list[Posterior]:
    return [posterior_of(fit._in_order(order)) for fit, order in zip(fits, orders, strict=True)]


def _by_refits(posterior: Posterior, sampling: Sampling, folds: Folds, progress: bool) -> HeldOut:
    family = posterior.family
    notes, is_repeated = [folds.note()], folds.data.repeats is not None
    if (step := -(-len(folds.held_out) // _MOST_SCORED)) > 1:
        folds = folds.thinned(step)
        notes.append(f"The scores are of {np.count_nonzero(folds.units.counts):,} evenly spaced rows.")
    has_known_clusters = posterior.regression.has_clusters and not folds.clusters and family.is_additive

    def of_fold(refit: Posterior, new: Dataset) -> tuple[Predictions, str, list[Floats]]:
        rival, guess = _rival(refit), _guess(refit, new)
        by_row = [
            new.outcomes,
            np.ones(len(new.y)) * or_one(new.weights),
            refit.likelihood.log_predictive_density(new, is_repeated),
            rival._mean(new.predictors) if rival else np.full(guess.shape, np.nan),
            guess,
            _without_clusters(refit, new) if has_known_clusters else guess,
        ]
        return refit.likelihood.predict_held_out(new, 0.95, None), rival._label if rival else "", by_row

    short = _short_run(posterior, sampling)
    if not posterior.choice.has_replaced_default(posterior.regression):  # the page is of that very prior
        posterior = replace(posterior, choice=replace(posterior.choice, is_default=False))
    parts, _ = map_refits(of_fold, posterior, short, folds, check=False, progress=progress)
    predictions, (rival_name, *_), by_row = zip(*parts, strict=True)
    predicted = Predictions.joined(predictions)
    notes.append(note_of_medians(predicted))
    center, lower, upper = predicted.shown
    y, weights, elpd, rival, guess, unclustered = map(np.concatenate, zip(*by_row, strict=True))
    errors = Errors(folds.units, folds.held_out, weights, y, family)
    beats_guess, has_rival = errors.beat_guess(center, guess), bool(np.isfinite(rival).all())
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
        rival=scores(family, y, rival, weights) if has_rival else {},
        rival_name=rival_name,
        guess=scores(family, y, guess, weights),
        beats_guess=None if are_too_few and not beats_guess else beats_guess,
        outliers=errors.outliers(center),
        median_miss=errors.median_miss(center),
        trails_rival=has_rival and errors.are_clearly_smaller(rival, center),
        r2_without_clusters=scores(family, y, unclustered, weights)["r2"] if has_known_clusters else None,
        notes=tuple(filter(None, notes)),
    )


def _short_run(posterior: Posterior, sampling: Sampling) -> Settings:
    """An error over many rows needs far fewer draws and tables than an interval does."""
    short = replace(
        Settings.like(sampling),
        engine="auto",
        draws=min(sampling.draws, _REFIT_DRAWS),
        chains=min(sampling.chains, 2 if _is_large(posterior) else 4),
        seeks_modes=not posterior.has_one_basin,
        tables=_REFIT_TABLES,
    )
    keeps_prior = not posterior.choice.has_replaced_default(posterior.regression)
    if _is_large(posterior) and keeps_prior and sampling.kernel in kernel_names():
        return replace(short, kernel=str(sampling.kernel), thin=sampling.thin)  # a pilot would take as long
    return short


def _is_large(posterior: Posterior) -> bool:
    """Then the folds get half the draws, and their rivals fewer penalties and fewer folds to choose by."""
    return len(posterior.design.names) > _MANY_COLUMNS


def _without_clusters(refit: Posterior, new: Dataset) -> Floats:
    assert new.clusters is not None
    mean = points.estimate(refit, refit.mean, "")
    return mean._mean(new.predictors._replace(clusters=np.full_like(new.clusters, -1)))


def _rival(refit: Posterior) -> PenalizedEstimate | None:
    """The penalised fit of the prior's kind or else the lasso, on least squares if the noise has a σ."""
    from bayesreg.estimates.tuning.cross_validation import as_lasso, cross_validate, cross_validation_obstacle

    regression = refit.regression.completed  # or each of its own folds would impute again
    if regression.mode_obstacle:
        regression = as_lasso(regression)
    if regression.family.has_sigma:
        regression = replace(regression, family=Gaussian())
    folds = _FEW_FOLDS if _is_large(refit) and regression.design.dataset.folds is None else None
    rival = partial(
        cross_validate, regression, held=points.held(refit), folds=folds, is_coarse=_is_large(refit)
    )
    return optional(rival, cross_validation_obstacle(regression, folds))[0]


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


def _are_slow_to_refit(fits: list[Fit]) -> bool:
    """And whether leave-one-out can stand in for the refits."""

    def work(fit: Fit) -> float:
        sampling, design = fit.sampling, posterior_of(fit).design
        p = len(design.names)
        size = _SPARSE_WORK * design.dataset.X.nnz if design.is_sparse else p * min(design.n, p)
        return sampling.chains * sampling.draws * sampling.thin * size

    def can_weigh(fit: Fit) -> bool:
        if not fit.family.is_least_squares or loo_flattery(posterior_of(fit)):
            return False
        return not _importance_obstacle(posterior_of(fit)) and not _unreliable(fit)

    return max(map(work, fits)) > MOST_REFIT_WORK and all(map(can_weigh, fits))


def _unreliable(fit: Fit) -> int:
    """How many rows have too high a Pareto k, if more than a few do."""
    score = fit._loo()
    high = int((score.pareto_k > score.good_k).sum())
    return high if high > _MOST_UNRELIABLE * len(score.pareto_k) else 0


def _by_importance(fit: Fit) -> HeldOut:
    """Leave-one-out from the fit's own draws. The rival's error is the one that chose its penalty."""
    posterior = posterior_of(fit)
    data, family = posterior.design.dataset, posterior.family
    doubts = [f"{flattery}."] if (flattery := loo_flattery(posterior)) else []
    if high := _unreliable(fit):
        doubts.append(f"The approximation fails for {high:,} of the {len(data.y):,} rows (Pareto k is high).")
    found = HeldOut(
        method="approximate leave-one-out cross-validation",
        units=Units.of_rows(data),
        elpd=fit._loo().elpd_i.to_numpy(),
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
    errors = Errors(found.units, np.arange(len(y)), weights, y, family)
    found = replace(
        found,
        model=scores(family, y, mean, weights),
        guess=scores(family, y, guess, weights),
        beats_guess=errors.beat_guess(mean, guess),
        outliers=errors.outliers(mean),
        median_miss=errors.median_miss(mean),
    )
    if not family.is_least_squares:
        return found
    rival, _ = optional(fit.cross_validated, to_cross_validated(posterior))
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
