"""The scores of a partial likelihood."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.families.cox import NO_DRAWS
from bayesreg.results.chunks import chunks
from bayesreg.results.family_likelihood import FamilyLikelihood
from bayesreg.results.prediction.new_rows import PredictionRows, predict_draws
from bayesreg.results.prediction.predictive import log_mean_exp
from bayesreg.results.survival.baseline import risk_sets

if TYPE_CHECKING:
    from bayesreg.validation.folds import Folds

_HELD_OUT_DRAWS = 400  # each takes a pass over all the rows


class SurvivalLikelihood(FamilyLikelihood):
    def mean_obstacle(self, purpose: str) -> str | None:
        return f"{purpose} needs each row's mean, and a censored time has none. Use cross_predict."

    def group_obstacle(self, purpose: str, group: str) -> str | None:
        return NO_DRAWS if group.endswith("_predictive") else super().group_obstacle(purpose, group)

    def map_log_likelihood[T](self, task: Callable[[Floats], T], data: Dataset) -> Iterator[T]:
        """An event has the log of its chance among its risk set, and a censored row has 0."""
        posterior, sets = self.posterior, risk_sets(self.posterior)
        shape = len(data.y), posterior.count
        require_memory(1.0 * shape[0] * shape[1], "The partial likelihood of each event", "Use fit.kfold().")
        values = np.empty(shape)
        for part in chunks(*shape[::-1], least=64):
            linear = posterior.linear(data.predictors, part)
            values[:, part] = np.transpose([sets.terms(sets.leveled(each)).values for each in linear.T])
        values *= (or_one(data.frequencies) / sets.weights)[:, None]
        for rows in chunks(*shape):
            yield task(values[rows])

    def log_predictive_density(self, rows: Any, is_repeated: bool) -> Floats:
        return self._added(self.posterior.design.dataset, rows, is_repeated)

    def in_sample_density(self, folds: Folds) -> Floats:
        """A row's score depends on its fold, so these are worked out in the same folds."""
        data = self.posterior.design.dataset
        parts = [
            self._added(
                data.take(split.training, repeats=split.training_weights),
                data.take(split.held_out, repeats=split.held_out_weights),
                data.repeats is not None,
            )
            for split in folds.splits
        ]
        return folds.by_row(np.concatenate(parts))

    def _added(self, trained: Dataset, rows: Dataset, is_repeated: bool) -> Floats:
        """What each of the `rows` adds to the partial likelihood of the others."""
        posterior, (chains, length) = self.posterior, self.posterior.shape
        kept, rng = min(length, -(-_HELD_OUT_DRAWS // chains)), np.random.default_rng(0)
        of_trained, of_rows = (
            np.log(predict_draws(PredictionRows.of_dataset(posterior, each), "mean", rng, kept).to_numpy())
            for each in (trained, rows)
        )
        at = posterior.family.given(trained).of_held_out(rows).at
        values = [at(of_rows[draw], of_trained[draw].copy) for draw in np.ndindex(chains, kept)]
        repeats = or_one(rows.frequencies) if is_repeated else 1.0
        return repeats * log_mean_exp((np.array(values) / repeats).T)
