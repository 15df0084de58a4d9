"""The likelihood of one of bayesreg's own families."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg._util.seeds import generator
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.errors import BayesregError
from bayesreg.estimates.estimate import Mode
from bayesreg.results import arviz_groups, points
from bayesreg.results.likelihood import Likelihood, NewRows
from bayesreg.results.prediction import new_rows, response_scale
from bayesreg.results.prediction.new_rows import PredictionRows
from bayesreg.results.prediction.predictive import alike

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr


class FamilyLikelihood(Likelihood):
    def model(self) -> pm.Model:
        from bayesreg.model.pymc import build

        return build(self.posterior.regression)

    def mode(self, kind: Any) -> Mode:
        return points.mode(self.posterior, kind)

    def refit_obstacle(self, purpose: str) -> str | None:
        if not self.posterior.choice.factors_saw_y:
            return None
        return (
            f"{purpose} would flatter this fit, whose penalty factors have seen every row's response. Fit "
            "again with prior=AdaptiveLasso() (--prior adaptive-lasso)."
        )

    def observed(self, purpose: str) -> Floats:
        return self.posterior.design.rows(purpose).y

    def map_log_likelihood[T](self, task: Callable[[Floats], T], data: Dataset) -> Iterator[T]:
        """A row's gaps are integrated out, as they would be in a new row."""
        columns = np.column_stack(
            np.broadcast_arrays(data.y, or_one(data.precisions), or_one(data.frequencies))
        )

        def of_chunk(rows: slice, linear: Floats) -> T:
            found = np.empty_like(linear)
            for some, each in alike(self.posterior, linear, data.predictors.take(rows)):
                y, precisions, frequencies = np.hsplit(columns[rows][some], 3)
                found[some] = each.log_likelihood(y, precisions, frequencies)
            return task(found)

        return self.posterior.map_linear(of_chunk, data.predictors)

    def map_mean[T](self, task: Callable[[slice, Floats], T], purpose: str) -> Iterator[T]:
        family, predictors = self.posterior.family, self.posterior.design.rows(purpose).predictors
        return self.posterior.map_linear(lambda rows, linear: task(rows, family.mean(linear)), predictors)

    def replicate(self, rng: np.random.Generator, rows: Indices, draws: Indices) -> tuple[Floats, Floats]:
        posterior = self.posterior
        data, family = posterior.design.dataset, posterior.family_at(draws)
        parts = posterior.map_linear(lambda _, linear: linear, data.predictors.take(rows), draws)
        linear, precisions = np.vstack(list(parts)), or_one(data.precisions, (rows, None))
        linear += posterior.gap_noise(data.predictors.take(rows), draws, rng)
        return family.mean(linear).mean(axis=1), family.draw(rng, linear, posterior.sigma[draws], precisions)

    def predict(
        self, new: NewRows, kind: str | None, prob: float, inverse: Inverse | None, seed: int
    ) -> pd.DataFrame:
        return response_scale.predict(self._rows(new), kind, prob, inverse).table()

    def predict_draws(
        self, new: NewRows, kind: str, kept: int | None, inverse: Inverse | None, seed: int
    ) -> xr.DataArray:
        rows = self._rows(new)
        found = new_rows.predict_draws(rows, kind, generator(seed, rows.checksum()), kept)
        return response_scale.predict_draws(found, rows, kind, inverse)

    def log_priors(self) -> dict[str, Floats]:
        return arviz_groups.log_hyperpriors(self.posterior)

    def posterior_predictive(self, rng: np.random.Generator) -> xr.Dataset:
        return arviz_groups.posterior_predictive(self.posterior, rng)

    def prior_predictive(
        self, sigma: Any, count: int, rng: np.random.Generator
    ) -> tuple[xr.Dataset, xr.Dataset]:
        return arviz_groups.prior_predictive(self.posterior, sigma, count, rng)

    def _rows(self, new: NewRows) -> PredictionRows:
        if new.data is not None:
            raise BayesregError("data is for the pm.Data of your own PyMC model, and this fit has none.")
        return PredictionRows.of(self.posterior, new.table, new.weights, new.unseen, new.offset)
