"""A table in memory, checked and encoded as a matrix."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.matrices import Matrix, is_sparse
from bayesreg._util.names import suggests_id
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.encoding import offsets
from bayesreg.encoding.account import give_account
from bayesreg.encoding.columns.categories import level_order
from bayesreg.encoding.columns.cells import Cells, is_numeric, label
from bayesreg.encoding.columns.cluster_levels import refuse_measurements
from bayesreg.encoding.columns.sparse import MOST_FILLED
from bayesreg.encoding.columns.suspicious import RowCounters, cluster_warnings
from bayesreg.encoding.columns.types import ColumnType, Profile, evident_types, settle_types
from bayesreg.encoding.dependence import (
    date_ranks,
    ids_of_index,
    ignored_id_warning,
    ignored_ids,
    is_repeating_id,
    names_a_date,
    repeating_ids,
    with_index_as_id,
    with_repeating_ids,
)
from bayesreg.encoding.encoder import Encoder, Predictors
from bayesreg.encoding.formula.expressions import Expression, all_columns_of, values_of
from bayesreg.encoding.formula.labels import warn_of_lumped_labels
from bayesreg.encoding.inputs import Arguments, Inputs, make_plan, response_name
from bayesreg.encoding.learning import learn_clusterings, learn_encoder, learn_expressions, learn_strata
from bayesreg.encoding.missing import Means, check_policy
from bayesreg.encoding.response import NUMBERS, Reading
from bayesreg.encoding.roles import Roles, among
from bayesreg.encoding.schema import Schema
from bayesreg.encoding.sources import Sources, unencoded_values
from bayesreg.encoding.tables import column_names
from bayesreg.encoding.usable_rows import UsableRows, read_rows
from bayesreg.encoding.usage import Usage
from bayesreg.errors import BayesregError

__all__ = ["Dataset", "Encoder", "Predictors", "Usage", "make_dataset", "or_one"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite numbers in the data's units, with no intercept column, in memory of our own.

    X is int8 if that holds every entry exactly, as it does genotypes and indicators. Centre it before any
    sum. It is sparse if it came so or has a category of many levels, unless it is too full to gain by that.

    A row's precision divides its variance, and its frequency multiplies its log-likelihood.
    """

    X: Matrix
    y: Floats
    index: pd.Index
    encoder: Encoder
    usage: Usage
    precisions: Floats | None = None
    frequencies: Floats | None = None
    unfilled: Cells | None = None  # what X was made from, if any value in it is missing
    imputed: Floats | None = None  # by completed table, the `unknown` entries of X
    unencoded: Matrix | None = None  # as in `unencoded_values`
    offset: Floats | None = None  # a known part of the linear predictor
    clusters: Indices | None = None  # by row and clustering, the position among its levels
    spells: Floats | None = None  # for survival times, the rest of `outcomes`
    is_additive: bool = True  # whether y is the linear predictor plus noise, so that an offset can leave y
    family: Reading = NUMBERS  # that read it, and whose likelihood its imputations must suit
    folds: int | Roles | None = None  # the user's choice, for every cross-validation
    kept: Mask | None = None  # which of the table's rows these are, if some were dropped and that is known
    dates: Mapping[str, Indices] = field(default_factory=dict)  # by column, each row's rank, or −1 for none
    forwards_by: str | None = None  # the date in whose order a count of folds goes, if rows depend on it

    @cached_property
    def weights(self) -> Floats | None:
        """What each row counts for in sums of squares and in derivatives."""
        if self.precisions is None or self.frequencies is None:
            return self.frequencies if self.precisions is None else self.precisions
        return self.precisions * self.frequencies

    @cached_property
    def net_y(self) -> Floats:
        """What is regressed: y, less any offset in its own units."""
        return self.y - self.offset if self.offset is not None and self.is_additive else self.y

    @property
    def outcomes(self) -> Floats:
        """y or, for survival times, a row of its stop, start, event and stratum."""
        return self.y if self.spells is None else np.column_stack([self.y, self.spells])

    def labeled_response(self) -> pd.Series | pd.DataFrame:
        """A copy. Survival times have only the columns that were given."""
        if self.spells is None:
            return pd.Series(self.y, self.index.copy(), name=self.encoder.response, copy=True)
        table = pd.DataFrame(self.outcomes, self.index.copy(), ["stop", "start", "event", "stratum"])
        has_start, has_strata = "start" in self.encoder.companions, bool(self.encoder.strata)
        return table[["start"] * has_start + ["stop", "event"] + ["stratum"] * has_strata]

    @property
    def link_offset(self) -> Floats | None:
        """Any offset that `net_y` has not allowed for."""
        return None if self.is_additive else self.offset

    @property
    def predictors(self) -> Predictors:
        return Predictors(self.X, self.offset, self.clusters, self.unknown if self.encoder.joint else None)

    @property
    def sources(self) -> Sources:
        return Sources(self.encoder, self.X, self.unencoded, self.index)

    @property
    def groupings(self) -> Indices:
        """By distinct grouping and row, the position among its levels."""
        places = {each.columns: k for k, each in enumerate(self.encoder.clusterings)}
        if self.clusters is None:
            return np.empty((0, len(self.y)), np.intp)
        return self.clusters.T[list(places.values())]

    @cached_property
    def unknown(self) -> Mask | None:
        """The entries of X that depend on a missing value, if any value is missing."""
        return self.encoder.unknown(self.unfilled) if self.unfilled and self.unfilled.missing() else None

    def table(self, number: int) -> Dataset:
        """One of the completed tables."""
        assert self.imputed is not None
        X = self.X.copy()
        X[self.unknown] = self.imputed[number]
        return replace(self, X=X, unfilled=None, imputed=None)

    @cached_property
    def stacked(self) -> Dataset:
        """The rows that all the completed tables share, and then each table's others, at a share of a row."""
        assert self.imputed is not None
        assert self.unknown is not None
        count, differs = len(self.imputed), np.zeros(len(self.y), dtype=bool)
        differs[np.nonzero(self.unknown)[0][np.ptp(self.imputed, axis=0) > 0]] = True
        rows = np.append(np.flatnonzero(~differs), np.tile(np.flatnonzero(differs), count))
        shares = np.where(differs[rows], 1 / count, 1.0) * or_one(self.frequencies, rows)
        X = np.vstack(
            [self.table(0).X[~differs], *(self.table(number).X[differs] for number in range(count))]
        )
        return replace(replace(self, unfilled=None).take(rows, repeats=shares), X=X, usage=self.usage)

    @property
    def sorted_outcomes(self) -> Floats:
        """`outcomes`, with any classes coded in sorted order: the same whichever is the event."""
        keys = [level_order(label(each)) for each in self.encoder.classes or ()]
        places = np.array(list(map(sorted(keys).index, keys)), float)
        return places[self.y.astype(np.intp)] if keys else self.outcomes

    @cached_property
    def repeats(self) -> Indices | None:
        """How many observations each row stands for, if the frequencies are all whole numbers.

        Cross-validation must then leave out single observations. To leave out a row of events, and keep the
        row of non-events beside it, would make every model look wrong.
        """
        if self.frequencies is None or np.any(self.frequencies % 1) or self.frequencies.max() == 1:
            return None
        return self.frequencies.astype(np.intp)

    def take(self, positions: Any, encoder: Encoder | None = None, repeats: Floats | None = None) -> Dataset:
        """Some of the rows, such as a fold, with the levels and bases that were learned from all of them.

        Rows that are held out have their gaps imputed by the others' `encoder`. Any others have no completed
        tables until they are imputed again. `repeats` replace their frequencies.
        """
        y = self.y[positions]
        by_row = {
            name: getattr(self, name)
            for name in ("precisions", "frequencies", "offset", "clusters", "spells", "unencoded")
        }
        taken = {name: values[positions] for name, values in by_row.items() if values is not None}
        taken |= {} if repeats is None else {"frequencies": repeats.astype(float)}
        usage = Usage(len(y), len(y), self.usage.columns, left_out=self.usage.left_out)
        part = replace(
            self,
            X=self.X[positions],
            y=y,
            index=self.index[positions],
            encoder=encoder or self.encoder,
            usage=usage,
            unfilled=self.unfilled and self.unfilled.keep(positions),
            imputed=None,
            folds=among(self.folds, positions),
            kept=None,
            dates={name: ranks[positions] for name, ranks in self.dates.items()},
            **taken,
        )
        if encoder is None or encoder.joint is None or part.unknown is None:
            return part
        return replace(part, X=encoder.joint.completed(part.X, part.unknown))


def or_one(weights: Floats | None, rows: Any = slice(None)) -> Any:
    """Precisions or frequencies, for arithmetic. `rows` may also add an axis."""
    return 1.0 if weights is None else weights[rows]


def make_dataset(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    offset: Any = None,
    missing: str = "raise",
    family: Reading = NUMBERS,
    intercept: bool = True,
    set_aside: str | None = None,
) -> Dataset:
    """Check and encode the data of a regression.

    Parameters
    ----------
    X, y
        Predictors and a response; or a table and the name of its response; or a formula and a table.
    weights
        One number for each row, or the name of the column that holds them. A row of weight 0 is left out.
    offset
        One number for each row, or the name of their column, unless the formula has offset(...).
    missing : {"raise", "drop", "impute"}
        What to do about missing values in the columns that are used.
    family
        It reads the response, and says what the weights and the offset mean.
    intercept
        False if the model has none, whatever a formula says. No level can then be a baseline.
    set_aside
        A column with another job, which is a predictor only if a formula names it.
    """
    check_policy(missing)
    is_plain = weights is None and offset is None and not set_aside and missing != "impute"
    is_plain &= not (family.response.reads_labels or family.response.has_baseline)
    data = _of_numbers(X, y, intercept) if is_plain else None
    if data is None:
        arguments = replace(Arguments.of(X, y), set_aside=set_aside)
        data = _of_table(arguments, weights, offset, missing, family, intercept)
    return coded(data, family)


def coded(data: Dataset, family: Reading) -> Dataset:
    """With y in the units of its mean."""
    return replace(
        data,
        y=family.response.coded(data.y, data.precisions, data.encoder.response, data.index),
        is_additive=family.is_additive,
        family=family,
    )


def _of_table(
    arguments: Arguments, weights: Any, offset: Any, missing: str, family: Reading, intercept: bool
) -> Dataset:
    reader = family.response
    inputs = Inputs.of(arguments.table, arguments.y, weights, offset, reader)
    inputs = inputs.with_table(table := with_index_as_id(inputs.table, ids_of_index(inputs.table.index)))
    if is_repeating_id(table, arguments.set_aside):  # folds by patient do not make the rows independent
        arguments = replace(arguments, set_aside=None)
    if len(table) == 0:
        raise BayesregError("The data has no rows.")
    plan = make_plan(arguments, table.columns.tolist(), weights, offset, intercept=intercept, reader=reader)
    ids = repeating_ids(plan, table)
    pieces = [name for name in ids if reader.are_pieces(plan, inputs.outcome, table[name])]
    plan = with_repeating_ids(plan, [name for name in ids if name not in pieces])
    inputs.check_response(plan, may_be_labels=reader.reads_labels)
    for names, *kind in (
        (plan.cluster_columns(), "clusters", "(1 | {})"),
        (plan.strata, "strata", "strata({})"),
    ):
        for name in (name for name in names if name not in plan.declared_labels):
            refuse_measurements(table[name], *kind)

    evident = evident_types(plan, table) | dict.fromkeys(pieces, ColumnType.HISTORY)
    profiles = {name: Profile.of(table[name]) for name, found in evident.items() if found is None}
    schema = Schema.of(plan, settle_types(plan, evident, profiles))

    rows = read_rows(schema, inputs, missing, reader)
    if empty := rows.tallies.missing.empty_columns(schema.plan.optional_columns()):
        schema = schema.without_empty(empty)  # they must not cost every row
        rows = read_rows(schema, inputs, missing, reader)
    rows.tallies.missing.enforce()
    warn_of_lumped_labels(plan.companions.values(), inputs.outcome)
    fills = Means.of(rows.predictors.numbers).fills(schema.numeric) if missing == "impute" else None

    schema = learn_expressions(schema, rows)
    classes = reader.learn_classes(schema.plan.response, rows, inputs.outcome)
    clusterings, clusters = learn_clusterings(schema, rows.clusters)
    encoder = learn_encoder(schema, rows.tallies, fills, classes, clusterings)
    if strata := learn_strata(schema, rows.clusters):
        encoder = replace(encoder, strata=strata)

    ignored = [
        name for name in ignored_ids(plan, table) if not reader.are_pieces(plan, inputs.outcome, table[name])
    ]
    doubts = [*map(ignored_id_warning, ignored[:1])]
    doubts += [] if clusters is None else cluster_warnings(encoder, clusters)
    return encoded(
        rows, table, encoder, give_account(schema, rows.tallies, encoder, doubts), clusters, family
    )


def encoded(
    rows: UsableRows,
    table: pd.DataFrame,
    encoder: Encoder,
    usage: Usage,
    clusters: Indices | None,
    family: Reading,
) -> Dataset:
    """The usable `rows` of a table. Any gaps have only stand-ins, until they are imputed."""
    index = rows.predictors.index.copy()
    unfilled = replace(rows.predictors, index=index) if rows.tallies.missing.imputed else None
    matrix = encoder.encode_with_gaps(unfilled) if unfilled else encoder.encode(rows.predictors)
    response = encoder.encode_response(rows.outcome)
    known = offsets.total(encoder.offsets, rows.offset) if encoder.has_offset else None
    companions = values_of(encoder.companions, rows.outcome)
    precisions = family.response.precisions(companions, index)
    strata = encoder.stratum_of(pd.DataFrame(rows.clusters.labels, index))
    unencoded = unencoded_values(encoder, rows.predictors, rows.offset)
    dates = date_ranks(table, all_columns_of([encoder.outcome, *encoder.companions.values()]))
    return Dataset(
        X=_narrowed(matrix),
        y=response,
        index=index,
        encoder=encoder,
        usage=usage,
        precisions=rows.weights if family.has_sigma else precisions,
        frequencies=None if family.has_sigma else rows.weights,
        unfilled=unfilled,
        unencoded=None if unencoded is None else _narrowed(unencoded),
        offset=known,
        clusters=clusters,
        spells=family.response.spells(response, companions, strata, encoder, index),
        kept=rows.kept,
        dates={name: each if rows.kept is None else each[rows.kept] for name, each in dates.items()},
    )


def _narrowed(matrix: Matrix) -> Matrix:
    """If dense, as int8 if nothing is lost, and otherwise as float64. Most tables show that in one row."""
    if is_sparse(matrix):
        matrix.eliminate_zeros()
        if matrix.nnz <= MOST_FILLED * math.prod(matrix.shape):
            return matrix
        matrix = matrix.toarray()
    with np.errstate(invalid="ignore"):
        if np.array_equal(matrix[:1].astype(np.int8), matrix[:1]):
            narrow = matrix.astype(np.int8, copy=False)
            if np.array_equal(narrow, matrix):
                return narrow
    return matrix.astype(np.float64, copy=False)


def _of_numbers(X: Any, y: Any, intercept: bool) -> Dataset | None:
    """A short cut for finite numbers with nothing to remark on. The rest takes the general route."""
    if type(X) is pd.DataFrame and isinstance(y, str) and X.columns.is_unique and y in X.columns:
        X, y = X.drop(columns=y), X[y]
    if type(X) not in (np.ndarray, pd.DataFrame) or type(y) not in (np.ndarray, pd.Series):
        return None
    if X.ndim != 2 or y.shape != X.shape[:1] or X.size == 0:
        return None
    named, response = isinstance(X, pd.DataFrame), response_name(y)
    dtypes = [*(X.dtypes.unique() if named else [X.dtype]), y.dtype]
    if not all(isinstance(dtype, np.dtype) and is_numeric(dtype) for dtype in dtypes):
        return None
    indexes = [each.index for each in (X, y) if not isinstance(each, np.ndarray)] or [pd.RangeIndex(len(y))]
    names = column_names(X) if named else [f"x{j}" for j in range(X.shape[1])]
    if response in names or not indexes[0].equals(indexes[-1]):
        return None
    given = X.to_numpy(np.result_type(*dtypes[:-1])) if isinstance(X, pd.DataFrame) else X
    matrix, values = _narrowed(given), np.array(y, dtype=np.float64)
    if matrix is given:
        matrix = given.copy(order="K")
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(matrix.sum() + values.sum()):
            return None
    if named:
        whole = np.flatnonzero(matrix[0] == np.round(matrix[0]))
        counters = RowCounters.of(Cells(indexes[0], tuple(names), matrix, {}))
        if counters.names() or ids_of_index(indexes[0]) or any(suggests_id(names[j]) for j in whole):
            return None
        if any(map(names_a_date, names)):
            return None
    encoder = Encoder(Expression(response, response), tuple(zip(names)), intercept=intercept)
    usage = Usage(len(y), len(y), encoder.columns)
    dates = date_ranks(pd.DataFrame(index=indexes[0]), [response])
    return Dataset(matrix, values, indexes[0].copy(), encoder, usage, dates=dates)
