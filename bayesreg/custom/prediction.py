"""Predictions from a model that the user wrote, by drawing from its likelihood."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg._util.matrices import dense
from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.errors import BayesregError
from bayesreg.results.likelihood import NewRows
from bayesreg.results.posterior import tails
from bayesreg.results.prediction import new_rows, response_scale
from bayesreg.results.prediction.new_rows import PredictionRows, Predictions

if TYPE_CHECKING:
    from xarray import DataArray

    from bayesreg.custom.graph import Values
    from bayesreg.custom.likelihood import StoredLikelihood

_FEWEST_SIMULATIONS = 16_000  # an end of a Normal's 95% interval then errs by about 0.02 sd
_PURPOSE = "Prediction"
ENCODED = ("X", "offset", "cluster_index")  # the data that `build_model` makes from a table


class UserRows:
    """The rows to predict, in batches of as many as the model was built for, whose shapes it may rely on."""

    def __init__(self, likelihood: StoredLikelihood, given: NewRows) -> None:
        new, weights, unseen, offset, data = given
        if weights is not None:
            raise BayesregError(
                "weights belong to your own likelihood. Hold them in a pm.Data, and pass data=."
            )
        likelihood.response(_PURPOSE)
        self.likelihood, self.posterior = likelihood, likelihood.posterior
        self.rows = PredictionRows.of(self.posterior, new, None, unseen, offset)
        self._is_new, self._data = new is not None, {}
        if new is None and not (data is None and offset is None):
            raise BayesregError("data and offset belong to new rows. Give those too, or leave them out.")
        if self._is_new:
            self._data = _checked({} if data is None else data, likelihood, self.rows.index)
            model = likelihood.live(_PURPOSE)
            encoded = [name for name in ENCODED if name in model.built.data]
            model.require_predictable(likelihood.draw(0), [*encoded, *self._data])

    def batches(self) -> Iterator[tuple[int, Values]]:
        """How many of each batch's rows are wanted, and its data. The last row is repeated to fill one."""
        height = self.posterior.design.n
        if not self._is_new:
            yield height, {}
            return
        for first, piece in self.rows.pieces():
            X = dense(piece.X)
            for start in range(0, len(X), height):
                rows = np.minimum(np.arange(start, start + height), len(X) - 1)
                data = {name: values[first + rows] for name, values in self._data.items()}
                data |= self._encoded(piece.take(rows))
                self.likelihood.live(_PURPOSE).require_in_range({**self.likelihood.draw(0), **data})
                yield min(height, len(X) - start), data

    def _encoded(self, rows: Predictors) -> dict[str, Any]:
        data: dict[str, Any] = {"X": rows.X.astype(float)}
        if rows.offset is not None:
            data["offset"] = rows.offset
        if rows.clusters is not None and rows.clusters.size:
            if np.any(rows.clusters < 0):
                raise BayesregError("Your own model can predict only the clusters that it was fitted to.")
            data["cluster_index"] = self.posterior.regression.clusters.places_of(rows.clusters)
        return data

    def simulate(self, rng: np.random.Generator, data: Values, draws: Any) -> Floats:
        if self._is_new:
            return self.likelihood.simulate(rng, data, draws)
        return self.likelihood.replicate(rng, np.arange(self.posterior.design.n), draws)[1]


def predict(
    given: UserRows, kind: str | None, prob: float, rng: np.random.Generator, inverse: Inverse | None
) -> Predictions:
    likelihood, posterior, probs = given.likelihood, given.posterior, tails(prob)
    observation = new_rows.wants_observation_interval(posterior, kind)
    no_mean = response_scale.why_no_mean(posterior.family, inverse) if inverse and inverse.degree != 1 else ""
    if no_mean and not observation:
        raise BayesregError(f'{no_mean} Use kind="observation".')
    expectation = likelihood.mean_function if observation else likelihood.expectation('kind="mean"')
    rounds = -(-_FEWEST_SIMULATIONS // posterior.count) if likelihood.can_simulate else 1
    draws = np.tile(np.arange(posterior.count), rounds)
    is_whole = observation and posterior.family.response.is_discrete
    parts = [np.empty((0, 4))]
    for count, data in given.batches():
        means = likelihood.by_draw(expectation, data)[:count] if expectation else None
        values = given.simulate(rng, data, draws)[:count] if observation else means
        assert values is not None
        ends = np.quantile(values, probs, axis=1, method="inverted_cdf" if is_whole else "linear")
        mean = (values if means is None else means).mean(axis=1)
        parts.append(np.column_stack([mean, np.median(values, axis=1), *ends]))
    return response_scale.undone(Predictions(np.vstack(parts), given.rows.index, no_mean), inverse)


def predict_draws(given: UserRows, kind: str | None, rng: np.random.Generator, kept: int | None) -> DataArray:
    likelihood = given.likelihood
    chosen, draws = new_rows.spaced_draws(given.rows, kept)
    expectation = (
        None if new_rows.is_observation(kind, default=True) else likelihood.expectation('kind="mean"')
    )
    parts = [np.empty((0, len(draws)))]
    for count, data in given.batches():
        values = (
            likelihood.by_draw(expectation, data, draws) if expectation else given.simulate(rng, data, draws)
        )
        parts.append(values[:count])
    return new_rows.as_draws(np.vstack(parts), given.rows, chosen)


def _checked(data: Any, likelihood: StoredLikelihood, index: pd.Index) -> dict[str, Any]:
    model = likelihood.live("Predicting new rows")
    if not isinstance(data, Mapping):
        raise BayesregError("data must be a dict of each pm.Data's values for the new rows, by its name.")
    known = [name for name in model.data_by_row() if name not in ENCODED or name not in model.built.data]
    checked = {}
    for name, given in data.items():
        if name not in known:
            others = f"It has {listing(map(repr, known))}." if known else "Leave data out."
            raise BayesregError(
                f"The likelihood uses no pm.Data {name!r} with an entry for each row. {others}"
            )
        if (
            isinstance(given, pd.Series | pd.DataFrame)
            and len(given) == len(index)
            and not given.index.equals(index)
        ):
            raise BayesregError(
                f"data[{name!r}] has other row labels than the new rows. Give it in their order."
            )
        values, trained = np.asarray(given), model.data[name]
        shape = (len(index), *trained.shape[1:])
        if values.shape != shape or values.dtype.kind not in "biuf" or np.isnan(values).any():
            raise BayesregError(f"data[{name!r}] must hold numbers in the shape {shape}, with none missing.")
        # Whole numbers may be positions, where −1, which pandas gives an unknown level, means the last.
        if trained.dtype.kind in "iu" and np.any((values % 1 != 0) | (values < min(trained.min(), 0))):
            raise BayesregError(
                f"data[{name!r}] must hold whole numbers from {min(trained.min(), 0)} up, as the model's do."
            )
        checked[name] = values.astype(trained.dtype)
    return checked
