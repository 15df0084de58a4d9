"""ArviZ's summary of the draws, for many columns at once and in any units."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Indices
from bayesreg.results.chunks import chunks, in_threads
from bayesreg.results.diagnostics.convergence import FEWEST_DRAWS, Ranking, effective_size, r_hat, split
from bayesreg.results.summary.quantiles import sorted_quantiles
from bayesreg.sampling.mixing import within_tables

_DESCRIPTION = ["mean", "median", "sd", "eti95_lb", "eti95_ub"]
_MIXING = ["ess_bulk", "ess_tail", "r_hat", "mcse_mean", "mcse_sd"]
# `ess_tail` is the lesser effective size of these quantiles, as Vehtari et al. (2021) define it and set its
# limit. ArviZ's own summary takes 11% and 89%, which pass more easily.
_TAILS = (0.05, 0.95)


class Summary:
    """A row for each coefficient and each scalar parameter, computed when it is first asked for.

    `tables` is as in `Posterior`.
    """

    def __init__(
        self, beta: Floats, names: Sequence[str], scalars: Mapping[str, Floats], tables: Indices | None = None
    ) -> None:
        self._beta, self._names, self._scalars, self._tables = beta, names, scalars, tables
        self._rows = np.empty((len(names) + len(scalars), len(_DESCRIPTION + _MIXING)))
        self._known = np.zeros(len(self._rows), dtype=bool)

    def table(self, columns: Indices | None = None, scalars: Sequence[str] | None = None) -> pd.DataFrame:
        """These coefficients and then these scalar parameters. By default, all."""
        width, place = len(self._names), {name: k for k, name in enumerate(self._scalars)}
        columns = np.arange(width) if columns is None else columns
        scalars = list(place) if scalars is None else scalars
        rows = np.array([*columns, *(width + place[name] for name in scalars)], dtype=np.intp)
        new = np.unique(rows[~self._known[rows]])
        count = self._beta.shape[0] * self._beta.shape[1]
        in_threads(self._compute, (new[chunk] for chunk in chunks(len(new), count)))
        labels = [*(f"beta[{self._names[j]}]" for j in columns), *scalars]
        return pd.DataFrame(self._rows[rows], labels, _DESCRIPTION + _MIXING)

    @property
    def is_whole(self) -> bool:
        """Whether every coefficient's row has been worked out."""
        return bool(self._known[: len(self._names)].all())

    def _compute(self, rows: Indices) -> None:
        """`rows` ascend, so the coefficients come first."""
        width, scalars = len(self._names), list(self._scalars.values())
        beta = np.take(self._beta, rows[rows < width], axis=2)
        values = np.dstack([beta, *(scalars[row - width] for row in rows[rows >= width])])
        self._rows[rows] = _table(values, self._tables)
        self._known[rows] = True


def describe(values: Floats) -> Floats:
    """The mean, median, sd and 95% interval of each column of (chain, draw, column), as a row."""
    return _Series(values).description() if values.shape[2] else np.empty((0, len(_DESCRIPTION)))


def mean_effective_size(values: Floats) -> Floats:
    """Of each column of (chain, draw, column)."""
    parts = (values[..., chunk] for chunk in chunks(values.shape[2], values[..., 0].size))
    return np.concatenate(in_threads(lambda part: effective_size(split(_Series(part).unit)), parts))


def mean_mixing(values: Floats) -> Floats:
    """Split R-hat and the effective size of the mean, as two rows, with no ranks. A constant has mixed."""

    def of_chunk(part: Floats) -> Floats:
        halves = split(_Series(part).unit)
        return np.array([np.where(np.ptp(halves, axis=(1, 2)), r_hat(halves), 1.0), effective_size(halves)])

    parts = (values[..., chunk] for chunk in chunks(values.shape[2], values[..., 0].size))
    return np.hstack(in_threads(of_chunk, parts))


def _table(values: Floats, tables: Indices | None) -> Floats:
    series = _Series(values)
    if tables is None or tables[-1] == 0:
        return np.hstack([series.description(), series.mixing()])
    mixing = _Series(within_tables(values, tables)).mixing()
    # Other imputations would give other means and sds. More draws cannot lessen that part of their error.
    moments = np.array([series.unit, series.squares])
    by_table = [moments[..., tables == table].mean(axis=(2, 3)) for table in np.unique(tables)]
    errors = np.std(by_table, axis=0, ddof=1) / np.sqrt(len(by_table)) * series.range
    errors[1] /= 2 * np.sqrt(np.where(series.variance > 0, series.variance, 1.0))
    mixing[:, -2:] = np.maximum(series.sd / np.sqrt(mixing[:, 0] * [[1], [2]]), errors).T
    return np.hstack([series.description(), mixing])


class _Series:
    """The columns of (chain, draw, column), each with its draws side by side in memory.

    Moments are taken of `unit`, which is centred and has a range of 1, so that fourth powers cannot overflow.
    """

    def __init__(self, values: Floats) -> None:
        self.values = np.ascontiguousarray(np.moveaxis(values, 2, 0))
        self.count = values.shape[0] * values.shape[1]
        self.range = np.ptp(self.values, axis=(1, 2))
        self.unit = self._rescaled(self.values)
        offset = self.unit.mean(axis=(1, 2))
        self.mean = self.values[:, 0, 0] + offset * self.range
        self.unit -= offset[:, None, None]
        self.squares = self.unit**2
        self.variance = self.squares.mean(axis=(1, 2))
        self.sd = np.sqrt(self.variance * self.count / max(1, self.count - 1)) * self.range

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.values)

    def description(self) -> Floats:
        lower, median, upper = sorted_quantiles(self.ranking.ascending, (0.025, 0.5, 0.975))
        return np.column_stack([self.mean, median, self.sd, lower, upper])

    @np.errstate(divide="ignore", invalid="ignore")  # constant columns, which are filled in last
    def mixing(self) -> Floats:
        width, chains, draws = self.values.shape
        if draws < FEWEST_DRAWS:
            return np.full((width, len(_MIXING)), np.nan)
        halves = split(self.values)
        ranking = Ranking.of(halves) if draws % 2 else self.ranking._replace(shape=halves.shape)
        scores = ranking.normal_scores()
        tails = [
            effective_size((halves <= quantile[:, None, None]).astype(float))
            for quantile in sorted_quantiles(self.ranking.ascending, _TAILS)
        ]
        # Distances from the median show chains that differ in spread. The middle two tie but for rounding, so
        # R-hat's last digits depend on the units. These are the ones in which saved fits keep their numbers.
        folded = ranking._replace(ascending=self._rescaled(ranking.ascending[:, None])[:, 0]).folded()
        worst_r_hat = np.fmax(r_hat(scores), r_hat(folded.normal_scores()))
        # By the delta method, the sd's error is the variance's over twice the sd.
        variance_error = self.squares.var(axis=(1, 2)) / effective_size(split(self.squares))
        table = np.column_stack(
            [
                effective_size(scores),
                np.minimum(*tails),
                worst_r_hat if chains > 1 else np.full(width, np.nan),
                self.sd / np.sqrt(effective_size(split(self.unit))),
                np.sqrt(variance_error / self.variance) / 2 * self.range,
            ]
        )
        table[self.range == 0] = self.count, self.count, 1.0, 0.0, 0.0
        return table

    def _rescaled(self, values: Floats) -> Floats:
        """From the first draw, so that a constant is exactly 0, and in units of the range."""
        return (values - self.values[:, :1, :1]) / np.where(self.range > 0, self.range, 1.0)[:, None, None]
