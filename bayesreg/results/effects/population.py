"""The rows that an effect is averaged over, with their weights and their groups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesreg._util.matrices import is_sparse
from bayesreg._util.names import find_column
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.cells import Cells, where
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.formula.expressions import all_columns_of
from bayesreg.encoding.response import STRATUM
from bayesreg.encoding.setting import Variable
from bayesreg.encoding.sources import Sources, unencoded_values
from bayesreg.errors import BayesregError
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.new_rows import PredictionRows, read_weights

_MOST_NUMBERS = 50  # that `by` may have
_COMPLETIONS = 16  # pairs, of a new row that has gaps


@dataclass(frozen=True, eq=False)
class Population:
    """A row that had gaps comes once for each way of completing it, at a share of its weight."""

    predictors: Predictors
    sources: Sources
    weights: Floats
    precisions: Floats  # of the noise
    strata: Indices
    groups: Indices
    labels: pd.Index | None = None  # of the groups, if any were asked for

    @classmethod
    def of_training(cls, posterior: Posterior, by: Any = None) -> Self:
        data = posterior.design.dataset
        data = data if data.imputed is None else data.stacked
        ones, zeros = np.ones(len(data.y)), np.zeros(len(data.y), np.intp)
        rows = cls(
            Predictors(data.X, data.offset, data.clusters),
            data.sources,
            ones if data.weights is None else data.weights,
            ones if data.precisions is None else data.precisions,
            zeros if data.spells is None else data.outcomes[:, STRATUM].astype(np.intp),
            zeros,
        )
        return rows if by is None else rows._grouped(rows._own_column(_name(by)))

    @classmethod
    def of_means(cls, posterior: Posterior) -> Self:
        """One row at the columns' means. Its offset and clusters are stand-ins, which a contrast cancels."""
        encoder, X = posterior.design.encoder, posterior.design.stacked_mean[None, :-1]
        predictors = Predictors(X, None, np.zeros((1, len(encoder.clusterings)), np.intp))
        one, zero = np.ones(1), np.zeros(1, np.intp)
        return cls(predictors, Sources(encoder, X, None, pd.RangeIndex(1)), one, one, zero, zero)

    @classmethod
    def of_table(cls, posterior: Posterior, data: Any, by: Any, *, needs_noise: bool) -> Self:
        encoder = posterior.design.encoder
        if encoder.has_offset and not encoder.offset_columns:
            raise BayesregError(
                "The fit was given its offset as values, so data= has none. Fit with offset(column) in the "
                "formula, or leave out data=."
            )
        given = PredictionRows.of(posterior, data)
        table = given.predictors
        assert isinstance(table, pd.DataFrame)
        weights = _weights(posterior, table) if len(table) else np.zeros(0)
        if not weights.any():
            raise BayesregError("data has no rows to average over, or none with a weight above 0.")
        predictors = _joined([piece for _, piece in given.pieces()])
        cells = encoder._cells(table), Cells.read(table, encoder.offset_columns)
        rows = cls(
            predictors,
            Sources(encoder, predictors.X, unencoded_values(encoder, *cells), table.index),
            weights,
            given.precisions() if needs_noise else np.ones(len(table)),
            encoder.stratum_of(table),
            np.zeros(len(table), np.intp),
        )
        rows = rows if weights.all() else rows.take(weights > 0)
        if by is not None:
            rows = rows._grouped(table[find_column(_name(by), table.columns.tolist())][weights > 0])
        return rows if predictors.unknown is None else rows._completed()

    @property
    def shares(self) -> sparse.csc_array:
        """By group and row. Each group's add up to 1."""
        shares = self.weights / np.bincount(self.groups, self.weights)[self.groups]
        return sparse.csc_array((shares, (self.groups, np.arange(len(shares)))))

    def in_any_cluster(self, variable: Variable) -> Self:
        """As if in new clusters, where the variable has a random slope and the groups are not those clusters.

        The slopes of the clusters at hand would give too narrow an interval for its effect at large.
        """
        by, clusters = None if self.labels is None else self.labels.name, self.predictors.clusters
        clusterings = variable.encoder.clusterings
        sloped = {
            each.columns for each in clusterings if each.slope in variable.terms and by not in each.columns
        }
        is_open = [each.columns in sloped for each in clusterings]
        if clusters is None or not any(is_open):
            return self
        return replace(self, predictors=self.predictors._replace(clusters=np.where(is_open, -1, clusters)))

    def take(self, rows: Any) -> Self:
        sources = self.sources.take(rows)
        others = (None if each is None else each[rows] for each in self.predictors[1:])
        by_row = {name: getattr(self, name)[rows] for name in ("weights", "precisions", "strata", "groups")}
        return replace(self, predictors=Predictors(sources.X, *others), sources=sources, **by_row)

    def _grouped(self, column: pd.Series) -> Self:
        groups, labels = pd.factorize(column, sort=True)
        if groups.min() < 0:
            raise BayesregError(f"by={column.name!r} has no value {where(column.index, groups < 0)}.")
        if column.dtype.kind in "fM" and len(labels) > _MOST_NUMBERS:
            raise BayesregError(
                f"by={column.name!r} has {len(labels):,} different values, and each would be a group. Add a "
                "column of bands to the table, as pd.cut makes, and give that table as data=."
            )
        return replace(self, groups=groups, labels=pd.Index(np.asarray(labels), name=column.name))

    def _own_column(self, name: str) -> pd.Series:
        encoder = self.sources.encoder
        groupings = [(each, self.predictors.clusters, k) for k, each in enumerate(encoder.clusterings)]
        groupings += [(encoder.strata, self.strata[:, None], 0)] if encoder.strata else []
        for grouping, places, k in groupings:
            if name in grouping.columns and places is not None:
                levels = np.array([each[grouping.columns.index(name)] for each in grouping.levels], object)
                return pd.Series(pd.Categorical(levels[places[:, k]], pd.unique(levels)), name=name)
        if name not in (*encoder.columns, *encoder.offset_columns):
            raise BayesregError(
                f"by={name!r} is not a predictor, a cluster or a stratum, and the fit keeps no other column. "
                "Check its spelling, or give the table as data=."
            )
        variable = Variable(encoder, name)
        values = self.sources.complete(variable.key)
        if variable.category:
            return pd.Series(pd.Categorical.from_codes(values.astype(np.intp), variable.levels), name=name)
        return pd.Series(variable.labels(values))

    def _completed(self) -> Self:
        """Gaps are drawn given the row as it is, in mirrored pairs, so that their means are exact."""
        unknown, joint = self.predictors.unknown, self.sources.encoder.joint
        assert unknown is not None
        assert joint is not None
        gappy, rng = np.flatnonzero(unknown.any(axis=1)), np.random.default_rng(0)
        whole, means = np.flatnonzero(~unknown.any(axis=1)), self.sources.X[gappy]
        drawn = [joint.completed(means, unknown[gappy], rng) for _ in range(_COMPLETIONS)]
        X = np.vstack([self.sources.X[whole], *drawn, *(2 * means - each for each in drawn)])
        rows = self.take(np.append(whole, np.tile(gappy, 2 * _COMPLETIONS)))
        rows.weights[len(whole) :] /= 2 * _COMPLETIONS
        return replace(
            rows, predictors=rows.predictors._replace(X=X, unknown=None), sources=replace(rows.sources, X=X)
        )


def _name(by: Any) -> str:
    if not isinstance(by, str):
        raise BayesregError(f"by must be the name of one column, not {type(by).__name__}.")
    return by


def _weights(posterior: Posterior, table: pd.DataFrame) -> Floats:
    """The table's own weights and trials, as far as it has their columns."""
    encoder, weights = posterior.design.encoder, np.ones(len(table))
    if encoder.weights_column in table.columns:
        weights = read_weights(encoder.weights_column, table, table.index, labeled=True)
    if "trials" in encoder.companions and set(all_columns_of(encoder.companions.values())) <= set(table):
        trials = posterior.family.response.precisions(encoder.new_companions(table), table.index)
        weights = weights * (1.0 if trials is None else trials)
    return weights


def _joined(pieces: list[Predictors]) -> Predictors:
    if len(pieces) == 1:
        return pieces[0]
    if any(each.unknown is not None for each in pieces):
        pieces = [
            each._replace(unknown=np.zeros(each.X.shape, bool)) if each.unknown is None else each
            for each in pieces
        ]
    matrices, *others = zip(*pieces, strict=True)
    X = sparse.vstack(matrices, format="csr") if is_sparse(matrices[0]) else np.vstack(matrices)
    return Predictors(X, *(None if each[0] is None else np.concatenate(each) for each in others))
