"""Predictions for new rows, a chunk at a time."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from bayesreg._util.matrices import row_keys
from bayesreg._util.names import counted, find_column
from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.tables import as_column, has_names
from bayesreg.errors import BayesregError, ComputationError, warn
from bayesreg.results.chunks import chunks
from bayesreg.results.posterior import Posterior, tails
from bayesreg.results.prediction.predictive import Predictive, alike
from bayesreg.results.summary.quantiles import sorted_quantiles

if TYPE_CHECKING:
    from xarray import DataArray

_DOMINANT, _ENOUGH_DRAWS = 0.1, 200  # one draw's share of a mean, which is odd among so many


@dataclass(frozen=True, eq=False)
class PredictionRows:
    """The rows to predict. `predictors` are encoded already, or a table that is encoded piece by piece."""

    posterior: Posterior
    predictors: pd.DataFrame | Predictors
    index: pd.Index
    given_precisions: Floats | None
    unseen: str = "raise"
    offset: Floats | None = None  # of a table's rows

    @classmethod
    def of(
        cls, posterior: Posterior, new: Any, weights: Any = None, unseen: str = "raise", offset: Any = None
    ) -> Self:
        """From the arguments of `Fit.predict`."""
        encoder, labeled = posterior.design.encoder, new is None or has_names(new)
        if new is None:
            table, data = None, posterior.design.rows("Predicting the training rows")
            rows = cls.of_dataset(posterior, data)
            if (other := encoder.new_offset(offset, None, data.index, labeled)) is not None:
                rows = replace(rows, predictors=data.predictors._replace(offset=other))
        else:
            table = encoder._table(new)
            if (
                isinstance(new, pd.Series)
                and len(new) == len(table)
                and not new.index.isin(table.columns).any()
            ):
                table = table.set_axis(new.index)  # the one column, and not one row
            offset = encoder.new_offset(offset, table, table.index, labeled) if len(table) else None
            rows = cls(posterior, table, table.index, None, unseen, offset)
        if weights is None:
            return rows
        if not posterior.family.has_sigma:
            name = type(posterior.family).__name__
            raise BayesregError(
                f"weights divide a noise variance, and {name}() has none: they cannot change a new row's "
                "prediction. Leave them out."
            )
        return replace(rows, given_precisions=read_weights(weights, table, rows.index, labeled=labeled))

    @classmethod
    def of_dataset(cls, posterior: Posterior, data: Dataset) -> Self:
        return cls(posterior, data.predictors, data.index, data.precisions)

    def pieces(self) -> Iterator[tuple[int, Predictors]]:
        """Each with the position of its first row."""
        if not isinstance(self.predictors, pd.DataFrame):
            yield 0, self.predictors
        elif len(self.index):
            encoder = self.posterior.design.encoder
            yield from encoder.predictors_in_pieces(self.predictors, unseen=self.unseen, offset=self.offset)

    def checksum(self) -> int:
        """Of the rows' labels and values."""
        checksum = zlib.crc32(ascii(self.index.tolist()).encode())
        for _, piece in self.pieces():
            X = row_keys(piece.X)
            parts = [each for each in (X, piece.offset, piece.clusters) if each is not None]
            for rows in chunks(*X.shape):
                values = np.column_stack([each[rows] for each in parts])
                checksum = zlib.crc32(np.asarray(values, float).tobytes(), checksum)
        return checksum

    def map_linear[T](self, task: Callable[[slice, Floats, Predictors], T]) -> Iterator[T]:
        """As `Posterior.map_linear`, through every piece. The task also gets its rows' predictors."""
        family = self.posterior.family

        def checked(start: int, piece: Predictors, within: slice, linear: Floats) -> T:
            rows = slice(start + within.start, start + within.stop)
            far = ~(np.abs(linear).max(axis=1) < 1e300)
            far |= ~(family.mean(linear.max(axis=1)) < family.response.largest_mean)
            self.require_finite(~far, rows)
            return task(rows, linear, piece.take(within))

        for start, piece in self.pieces():
            yield from self.posterior.map_linear(partial(checked, start, piece), piece)

    def require_finite(self, is_finite: Mask, rows: slice = slice(None)) -> None:
        if not is_finite.all():
            label = self.index[rows][int(is_finite.argmin())]
            raise ComputationError(f"The prediction for row {label} overflows. Check that row's values.")

    def precisions(self) -> Floats:
        """What divides the variance of each row's new observation."""
        if self.given_precisions is not None:
            return self.given_precisions
        design, table = self.posterior.design, self.predictors
        if "trials" in design.encoder.companions and isinstance(table, pd.DataFrame):
            found = self.posterior.family.response.precisions(
                design.encoder.new_companions(table), self.index
            )
            if found is not None:
                return found
        if not self.posterior.family.has_sigma:
            return np.ones(len(self.index))
        name = design.encoder.weights_column
        if isinstance(table, pd.DataFrame) and name in table.columns and table[name].notna().any():
            return read_weights(name, table, self.index, labeled=True)
        if design.mean_weight != 1 or design.traits.has_uneven_weights:
            warn(
                "The fit has weights and the new rows have none, so each gets weight 1, against a training "
                f"mean of {design.mean_weight:.4g}. Pass weights= (--weights) to say how precise they are."
            )
        return np.ones(len(self.index))


class Predictions(NamedTuple):
    """Each row's mean, median, lower end and upper end, and why the means will not do, if they will not."""

    values: Floats
    index: pd.Index
    no_mean: str = ""
    labels: pd.Index | None = None  # of a last axis, if a row has several predictions

    @classmethod
    def joined(cls, parts: Sequence[Predictions]) -> Predictions:
        index = parts[0].index.append([each.index for each in parts[1:]])
        no_mean = next((each.no_mean for each in parts if each.no_mean), "")
        return cls(np.vstack([each.values for each in parts]), index, no_mean, parts[0].labels)

    @property
    def shown(self) -> Floats:
        """The centres, the lower ends and the upper ends. If any row has no mean, all get their medians."""
        return np.moveaxis(self.values[:, [1 if self.no_mean else 0, 2, 3]], 1, 0)

    def table(self) -> pd.DataFrame:
        columns = pd.Index(["median" if self.no_mean else "mean", "lower", "upper"])
        if self.labels is not None:
            columns = pd.MultiIndex(
                [columns, self.labels],
                np.indices((3, len(self.labels))).reshape(2, -1),
                names=[None, self.labels.name],
            )
        table = pd.DataFrame(np.column_stack(list(self.shown)), self.index.copy(), columns)
        if self.no_mean:
            table.attrs = {"notes": [f"{self.no_mean} The median stands in its place."]}
        return table


def mean_and_quantiles(draws: Floats, probs: Sequence[float]) -> Floats:
    """From rows by draws, the `values` of `Predictions`."""
    return np.vstack([draws.mean(axis=1), sorted_quantiles(np.sort(draws, axis=1), (0.5, *probs))]).T


def predict(rows: PredictionRows, kind: str | None, prob: float) -> Predictions:
    """A count's median is that of its expectation, since the count's own is 0 wherever events are rare."""
    posterior, (lower, upper) = rows.posterior, tails(prob)
    observation = wants_observation_interval(posterior, kind)
    precisions, family = rows.precisions() if observation else None, posterior.family

    def of_chunk(chunk: slice, linear: Floats, predictors: Predictors) -> tuple[Floats, set[str]]:
        found, reasons = np.tile([np.nan, np.nan, -np.inf, np.inf], (len(linear), 1)), set()
        for some, each in alike(posterior, linear, predictors):
            if family.link.degree > 1:
                what = f"the expected {family.response.noun}"
                found[some, 0], reason = mean_of_curve(each, family.mean, family.link.degree, what)
                found[some, 1] = each.mean_quantiles([0.5])[0]
                reasons.add(reason)
            else:
                found[some, 0] = each.means.mean(axis=1)
            if precisions is None:
                found[some, 2:] = each.mean_quantiles((lower, upper)).T
            elif (bounded := precisions[chunk][some] > 0).any():  # 0 is noise of infinite variance
                some, each = some[bounded], replace(each, linear=each.linear[bounded])
                found[some, 2:] = each.observation_quantiles((lower, upper), precisions[chunk][some, None]).T
        if precisions is not None and family.response.is_discrete:  # in events, as the interval is
            found[:, :2] *= precisions[chunk, None]
            found[precisions[chunk] == 0] = 0.0
        return found, reasons

    return gathered(rows, of_chunk)


def gathered(
    rows: PredictionRows, of_chunk: Callable[[slice, Floats, Predictors], tuple[Floats, set[str]]]
) -> Predictions:
    """From each chunk's values, and its reasons for having no mean."""
    parts = list(rows.map_linear(of_chunk))
    values = np.vstack([np.empty((0, 4)), *(values for values, _ in parts)])
    reasons = {reason for _, own in parts for reason in own if reason}
    return Predictions(values, rows.index, min(reasons, default=""))


def mean_of_curve(
    each: Predictive, curve: Callable[[Floats], Floats], degree: float, what: str
) -> tuple[Floats, str]:
    """Each row's mean of a curve of the linear predictor, whose `degree` is an `Inverse`'s, or why not."""
    if not each.has_mean_of(degree):
        reason = f"For a new cluster, the uncertain sd between clusters leaves {what} no usable mean."
        return np.full(len(each.linear), np.nan), reason
    values = each.average(curve)
    if degree == math.inf and is_dominated(np.abs(values)).any():
        return np.full(len(values), np.nan), f"For some rows, a single draw would decide the mean of {what}."
    return values.mean(axis=1), ""


def is_dominated(sizes: Floats) -> Mask:
    """Whether one draw has a large share in each row's sum, as it has far from the training rows."""
    totals = sizes.sum(axis=1)
    return ~np.isfinite(totals) | (sizes.max(axis=1) > _DOMINANT * totals) & (sizes.shape[1] >= _ENOUGH_DRAWS)


def predict_mean(rows: PredictionRows) -> Floats:
    """For rows in no cluster. An array has no name to change, so a warning tells of any medians."""
    family, noun = rows.posterior.family, rows.posterior.family.response.noun

    def of_chunk(_: slice, linear: Floats, __: Predictors) -> Floats:
        means = family.mean(linear)
        centers, is_ruled = means.mean(axis=1), is_dominated(means) & (family.link.degree > 1)
        centers[is_ruled] = np.median(means[is_ruled], axis=1)
        return np.array([centers, is_ruled])

    centers, is_ruled = np.hstack([np.empty((2, 0)), *rows.map_linear(of_chunk)])
    if is_ruled.any():
        warn(
            f"A single draw would decide the mean {noun} of {counted(int(is_ruled.sum()), 'row')}, such as "
            f"row {rows.index[int(is_ruled.argmax())]}. The median of the expected {noun} stands in for it."
        )
    return centers


def predict_draws(
    rows: PredictionRows, kind: str | None, rng: np.random.Generator, kept: int | None = None
) -> DataArray:
    """Draws for each row, from `kept` evenly spaced draws of each chain."""
    posterior = rows.posterior
    chosen, columns = spaced_draws(rows, kept)
    precisions = rows.precisions() if is_observation(kind, default=True) else None
    family, sigma = posterior.family_at(columns), posterior.sigma[columns]
    levels = family.predicted(np.zeros((0, len(columns)))).shape[2:] if precisions is None else ()
    result = np.empty((len(rows.index), len(columns), *levels))
    seed = int(rng.integers(2**63)) if posterior.regression.has_clusters else 0

    def with_new_effects(
        chunk: slice, linear: Floats, predictors: Predictors
    ) -> tuple[slice, Floats, Predictors]:
        linear, clusters = linear[:, columns], predictors.clusters
        clusters = np.empty((0, 0), np.intp) if clusters is None else clusters
        multipliers = posterior.design.encoder.multipliers(predictors.X)
        for row, k in np.argwhere(clusters < 0).tolist():
            own = np.random.default_rng([seed, k, -int(clusters[row, k])])  # the same for all of its rows
            linear[row] += (
                multipliers[row, k] * posterior["cluster_sd"][columns, k] * own.standard_normal(len(columns))
            )
        return chunk, linear, predictors

    # The noise is drawn here and not on the threads, so that it comes in a fixed order.
    for chunk, linear, predictors in rows.map_linear(with_new_effects):
        if predictors.unknown is not None:
            linear += posterior.gap_noise(predictors, columns, rng)
        if precisions is None:
            result[chunk] = family.predicted(linear)
        else:
            with np.errstate(divide="ignore"):  # a row of weight 0 draws ±inf
                own = precisions[chunk, None]
                result[chunk] = family.response.observed(family.draw(rng, linear, sigma, own), own)
    return as_draws(result, rows, chosen)


def spaced_draws(rows: PredictionRows, kept: int | None) -> tuple[Indices, Indices]:
    """The places of `kept` evenly spaced draws in a chain, and of every chain's among all the draws."""
    (chains, length), count = rows.posterior.shape, len(rows.index)
    kept = length if kept is None else kept
    if kept > length:
        raise BayesregError(f"draws can be at most {length:,}, the length of a chain, not {kept:,}.")
    require_memory(
        1.0 * chains * kept * count,
        f"{chains * kept:,} draws for each of {count:,} rows",
        "Ask for fewer draws or rows, or for intervals with predict().",
    )
    chosen = np.arange(kept) * length // kept
    return chosen, (np.arange(chains)[:, None] * length + chosen).ravel()


def as_draws(values: Floats, rows: PredictionRows, chosen: Indices) -> DataArray:
    """From rows by draws, and then by any levels."""
    import xarray as xr

    shape = (rows.posterior.shape[0], len(chosen), len(rows.index), *values.shape[2:])
    coords = {"chain": np.arange(shape[0]), "draw": chosen, "obs": rows.index.to_flat_index().rename("obs")}
    dims = ("chain", "draw", "obs", "level")[: len(shape)]
    return xr.DataArray(values.swapaxes(0, 1).reshape(shape), coords, dims, name="y")


def wants_observation_interval(posterior: Posterior, kind: str | None) -> bool:
    intervals = posterior.family.response.intervals
    observation = is_observation(kind, default=intervals[0] == "observation")
    if observation and "observation" not in intervals:
        raise BayesregError(posterior.family.response.no_observation)
    return observation


def is_observation(kind: str | None, *, default: bool) -> bool:
    if kind not in (None, "observation", "mean"):
        raise BayesregError(f'kind must be "observation" or "mean", not {kind!r}.')
    return default if kind is None else kind == "observation"


def read_weights(given: Any, table: pd.DataFrame | None, index: pd.Index, *, labeled: bool) -> Floats:
    if isinstance(given, str):
        if table is None:
            raise BayesregError("weights can name a column only of new data. Pass their values.")
        given = table[find_column(given, table.columns.tolist())]
    elif np.isscalar(given):
        given = np.full(len(index), given)
    column = as_column(given, "weights", index, labeled=labeled)
    weights = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise BayesregError(
            f"weights must be finite and positive, or 0, but row {index[bad][0]} has {column[bad].iloc[0]}. "
            "Correct it, or give other weights= (--weights)."
        )
    return weights
