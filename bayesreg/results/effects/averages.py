"""The response averaged over some rows, with one variable set in all of them (g-computation)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse

from bayesreg._util.matrices import Matrix, centered_product, dense, is_sparse, product
from bayesreg._util.resources import BATCH_CELLS, require_memory, single_blas_thread
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.setting import Setting
from bayesreg.estimates.estimate import Mode
from bayesreg.results.chunks import chunks
from bayesreg.results.effects.measures import Measure, SurvivalTime
from bayesreg.results.effects.population import Population
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.predictive import UncertainPredictive

type Part = tuple[Matrix, Floats]  # of the linear predictor: columns by row, and their coefficients by draw


@dataclass(frozen=True, eq=False)
class Averages:
    """It keeps what every variable needs, so one serves for many."""

    measure: Measure
    rows: Population

    @property
    def posterior(self) -> Posterior:
        return self.measure.posterior

    def at_mode(self, mode: Mode) -> Averages:
        """The same, with the mode as the only draw."""
        posterior, beta = self.posterior, mode._beta
        values: dict[str, Any] = posterior.medians | {
            "beta": beta,
            "sigma": mode.sigma,
            "intercept_centered": mode._about(posterior.design.center)._centered_intercept,
            "cut_centered": mode._cuts - beta @ posterior.design.center,
        }
        if posterior.regression.has_clusters:
            values["cluster_effect"] = mode._coefficients.effects
            values["cluster_sd"] = np.median(posterior["cluster_sd"], axis=0)
        chains = {name: np.asarray(each)[None, None] for name, each in values.items()}
        measure = replace(self.measure, posterior=replace(posterior, chains=chains, tables=None))
        if isinstance(measure, SurvivalTime):
            measure = replace(measure, is_point=True)
        return Averages(measure, self.rows)

    @property
    def no_mean(self) -> str:
        """Why the draws of these averages have no mean, if that is known beforehand."""
        if self.measure.no_mean:
            return f"{self.measure.no_mean} So it is the rows' medians that are averaged."
        regression, none = self.posterior.regression, np.zeros(0)
        sizes = [
            int(np.diff(regression.clusters.edges)[k])
            for _, k, _ in regression.learned_effect_blocks
            if self._is_new[:, k].any()
        ]
        if UncertainPredictive(self.posterior, none, none, min(sizes, default=None)).has_mean_of(
            self.measure.degree
        ):
            return ""
        return "For a new cluster, the uncertain sd between clusters leaves no usable mean."

    @np.errstate(over="ignore", invalid="ignore")  # whoever summarises them refuses what overflows
    def of(self, setting: Setting) -> Floats:
        """By group, value, level and draw. Most measures have one level."""
        measure, (columns, entries) = self.measure, setting.shared
        levels = 1 if measure.levels is None else len(measure.levels)
        shape = (self._shares.shape[0], len(setting.values), levels, self.posterior.count)
        require_memory(3.0 * np.prod(shape), "The draws of these averages", "Ask for fewer values or groups.")
        with single_blas_thread():
            if measure.is_straight:
                linear = self.linear(setting)
                return linear[:, :, None] if measure.inverse is None else measure.inverse(linear)[:, :, None]
            shifts = self._contribution(entries, columns)
            if measure.exponent and setting.variable.is_additive:  # every row is multiplied alike
                first = self._of_rows(replace(setting, values=setting.values[:1]), shifts[:1], levels)
                return first * np.exp(measure.exponent * (shifts - shifts[0]))[:, None]
            return self._of_rows(setting, shifts, levels)

    def linear(self, setting: Setting) -> Floats:
        """The average of the linear predictor, by group, value and draw."""
        (columns, entries), shares = setting.shared, self._shares
        means, whole = self._means
        rest = whole - self._contribution(means[:, columns], columns)
        found = rest[:, None] + self._contribution(entries, columns)
        for k, (parts, _) in enumerate(self._changes(setting, self.rows)):
            found[:, k] += sum(_times(shares @ matrix, each) for matrix, each in parts)
        return found

    def _of_rows(self, setting: Setting, shifts: Floats, levels: int) -> Floats:
        count, columns = self.posterior.count, setting.shared[0]
        found = np.zeros((self._shares.shape[0], len(shifts), levels, count))
        for batch in self._batches:
            rows = self.rows.take(batch)
            linear = self._only_linear if len(self._batches) == 1 else self.posterior.linear(rows.predictors)
            rest = linear - self._contribution(rows.sources.X[:, columns], columns)
            shares, is_new = self._shares[:, batch].data, self._is_new[batch]
            groupings = [(some, *_grouping(rows.groups[some], shares[some])) for some in chunks(*rest.shape)]
            for k, (parts, multipliers) in enumerate(self._changes(setting, rows)):
                changed = sum((_times(*each) for each in parts), rest)
                for some, groups, own in groupings:
                    spreads = is_new[some] * multipliers[some]
                    given = changed[some] + shifts[k], spreads, rows.precisions[some], rows.strata[some]
                    for level, values in enumerate(self._values(*given)):
                        found[groups, k, level] += own @ values
        return found

    def _values(
        self, linear: Floats, spreads: Floats, precisions: Floats, strata: Indices
    ) -> Iterator[Floats]:
        """A new cluster's effects are integrated out. `spreads` multiply the clusterings' sds."""
        if not spreads.any():
            return self.measure(linear, precisions, strata)
        sd = np.sqrt(spreads**2 @ self.posterior["cluster_sd"].T ** 2)
        levels = 1 if self.measure.levels is None else len(self.measure.levels)
        each = UncertainPredictive(self.posterior, np.broadcast_to(linear, (levels, *linear.shape)), sd)
        return iter(each.average(lambda at: np.array(list(self.measure(at[0], precisions, strata)))))

    def _changes(self, setting: Setting, rows: Population) -> Iterator[tuple[list[Part], Floats]]:
        """For each value, what differs between rows in the change, and the rows' new `multipliers`."""
        posterior, variable, (X, offset, *_) = self.posterior, setting.variable, rows.predictors
        encoder, columns = posterior.design.encoder, variable.columns(variable.varying_terms)
        before = encoder.multipliers(X)
        if variable.is_additive:
            yield from repeat(([], before), len(setting.values))
            return
        old, beta = X[:, columns], posterior["beta"][:, columns]
        for new, new_offset in setting.varying(rows.sources):
            parts, after = [(new - old, beta)], before.copy()
            for k in np.flatnonzero(np.isin(encoder.slope_columns, columns)):
                after[:, [k]] = dense(new[:, np.flatnonzero(columns == encoder.slope_columns[k])])
            if np.any(after != before):
                parts.append(self._of_clusters(rows, after - before))
            if new_offset is not None and offset is not None:
                parts.append(((new_offset - offset)[:, None], np.ones((posterior.count, 1))))
            yield parts, after

    def _of_clusters(self, rows: Population, multipliers: Floats) -> Part:
        clusters, edges = rows.predictors.clusters, self.posterior.regression.clusters.edges
        assert clusters is not None
        row, k = np.nonzero(clusters >= 0)
        entries = multipliers[row, k], (row, edges[k] + clusters[row, k])
        return sparse.csr_array(entries, (len(clusters), edges[-1])), self.posterior.effects

    def _contribution(self, X: Matrix, columns: Indices) -> Floats:
        posterior = self.posterior
        return centered_product(X, posterior.design.center[columns], posterior["beta"][:, columns])

    @cached_property
    def _shares(self) -> sparse.csc_array:
        return self.rows.shares

    @cached_property
    def _is_new(self) -> Any:
        clusters = self.rows.predictors.clusters
        return np.zeros((len(self.rows.weights), 0), bool) if clusters is None else clusters < 0

    @cached_property
    def _batches(self) -> list[slice]:
        X = self.rows.sources.X
        cells = max(
            1 if is_sparse(X) else X.shape[1], 1 if self.measure.is_straight else self.posterior.count
        )
        return chunks(X.shape[0], cells, least=BATCH_CELLS // cells)

    @cached_property
    def _only_linear(self) -> Floats:
        return self.posterior.linear(self.rows.predictors)

    @cached_property
    def _means(self) -> tuple[Floats, Floats]:
        """By group: those of the columns, and that of the linear predictor in each draw."""
        posterior, shares, (X, offset, *_) = self.posterior, self._shares, self.rows.predictors
        means: Any = sum(dense(shares[:, batch] @ X[batch]) for batch in self._batches)
        in_none = np.full((len(means), self._is_new.shape[1]), -1)
        linear = posterior.linear(Predictors(means, None if offset is None else shares @ offset, in_none))
        if posterior.regression.has_clusters:
            matrix, effects = self._of_clusters(self.rows, posterior.design.encoder.multipliers(X))
            linear += _times(shares @ matrix, effects)
        return means, linear


def _times(matrix: Matrix, coefficients: Floats) -> Floats:
    return product(matrix.tocsr(), coefficients) if is_sparse(matrix) else matrix @ coefficients.T


def _grouping(groups: Indices, shares: Floats) -> tuple[Indices, Floats]:
    """The groups that a few rows are in, and the rows' shares of each."""
    distinct = np.unique(groups)
    return distinct, (distinct[:, None] == groups) * shares
