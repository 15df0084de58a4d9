"""The probability of each of a response's ordered levels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg._util.seeds import generator
from bayesreg._util.types import Floats
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.results.family_likelihood import FamilyLikelihood
from bayesreg.results.likelihood import NewRows
from bayesreg.results.posterior import tails
from bayesreg.results.prediction import new_rows
from bayesreg.results.prediction.new_rows import PredictionRows, Predictions, mean_and_quantiles
from bayesreg.results.prediction.predictive import alike

if TYPE_CHECKING:
    from xarray import DataArray


class OrdinalLikelihood(FamilyLikelihood):
    def mean_obstacle(self, purpose: str) -> str | None:
        return f"{purpose} needs each row's mean, and ordered classes have none. Use cross_predict."

    def predict(
        self, new: NewRows, kind: str | None, prob: float, inverse: Inverse | None, seed: int
    ) -> pd.DataFrame:
        new_rows.wants_observation_interval(self.posterior, kind)  # which refuses one
        return self._probabilities(self._rows(new), prob).table()

    def predict_held_out(self, rows: Any, prob: float, inverse: Inverse | None) -> Predictions:
        return self._probabilities(PredictionRows.of_dataset(self.posterior, rows), prob)

    def predict_draws(
        self, new: NewRows, kind: str, kept: int | None, inverse: Inverse | None, seed: int
    ) -> DataArray:
        rows = self._rows(new)
        found = new_rows.predict_draws(rows, kind, generator(seed, rows.checksum()), kept)
        return found.assign_coords(level=self._levels.to_numpy()) if "level" in found.dims else found

    @property
    def _levels(self) -> pd.Index:
        encoder = self.posterior.design.encoder
        return pd.Index(list(encoder.classes or ()), name=encoder.response)

    def _probabilities(self, rows: PredictionRows, prob: float) -> Predictions:
        posterior, probs, count = self.posterior, tails(prob), len(self._levels)

        def of_chunk(_: slice, linear: Floats, predictors: Predictors) -> Floats:
            found = np.empty((len(linear), 4, count))
            for some, each in alike(posterior, linear, predictors):
                points, draws = each.points()
                family = posterior.family_at(draws)
                for level in range(count):
                    chances = np.exp(family.log_density(np.array(level), points, 1.0, 1.0))
                    found[some, :, level] = mean_and_quantiles(chances, probs)
            return found

        values = np.vstack([np.empty((0, 4, count)), *rows.map_linear(of_chunk)])
        return Predictions(values, rows.index, labels=self._levels)
