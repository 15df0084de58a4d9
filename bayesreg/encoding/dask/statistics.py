"""A Dask data frame reduced to sufficient statistics, in the encoding that it would get in memory.

The numbers are read once. Text columns are read beforehand, alone, to find their levels. Under multiple
imputation, each completed table has statistics of its own.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, Self

import pandas as pd

from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.account import give_account
from bayesreg.encoding.columns.categories import MISSING_LEVEL, Category
from bayesreg.encoding.columns.cells import as_labels
from bayesreg.encoding.columns.types import ColumnType, Profile, evident_types, settle_types
from bayesreg.encoding.dask.imputing import Pool, completed, rows_to_defer
from bayesreg.encoding.dask.passes import Partitions
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.formula.expressions import columns_of, learns
from bayesreg.encoding.inputs import Arguments, Inputs, make_plan
from bayesreg.encoding.learning import learn_encoder
from bayesreg.encoding.missing import Means, check_policy
from bayesreg.encoding.plan import Plan
from bayesreg.encoding.schema import Schema
from bayesreg.encoding.tables import is_lazy
from bayesreg.encoding.usable_rows import Tallies, read_rows
from bayesreg.encoding.usage import Usage
from bayesreg.errors import BayesregError

_PARTITIONED = "a Dask data frame or a folder of Parquet files"
NO_CLUSTERS = (
    f"Random intercepts need every row at every sweep, which {_PARTITIONED} does not allow. Fit a sample of "
    "the clusters that fits in memory."
)
NO_OFFSET = (
    f"An offset cannot be used with {_PARTITIONED}. Subtract it from the response instead, as in "
    "I(y - baseline) ~ x."
)


class Statistics(Protocol):
    """What is kept of the encoded rows [X y] of a chunk, in place of the rows."""

    def merge(self, other: Self) -> Self: ...

    def select(self, columns: Indices) -> Self: ...


type Summarize[S] = Callable[[Floats, Floats, Floats | None], S]  # of X, y and the weights


def is_partitioned(X: Any, y: Any) -> bool:
    """Whether either argument is a Dask data frame or series. Dask is not imported to find out."""
    return is_lazy(X) or is_lazy(y)


def encode_partitions[S: Statistics](
    X: Any, y: Any, summarize: Summarize[S], *, weights: Any, missing: str, intercept: bool
) -> tuple[tuple[S, ...], Encoder, Usage]:
    """The steps of `make_dataset` for a Dask data frame, with `summarize` of each chunk for the matrix.

    There are statistics for each completed table or, if nothing was imputed, just one.
    """
    check_policy(missing)
    arguments = Arguments.of(X, y)
    partitions = Partitions.of(arguments.table, arguments.y, weights)
    plan = make_plan(arguments, partitions.names, weights, intercept=intercept)
    _refuse_learners(plan)
    if plan.clusterings:
        raise BayesregError(NO_CLUSTERS)
    if plan.offsets:
        raise BayesregError(NO_OFFSET)

    evident = evident_types(plan, partitions.empty)
    profiles = _profile(partitions, plan, evident)
    schema = Schema.of(plan, settle_types(plan, evident, profiles.unsettled))

    draft = _draft_encoder(schema, profiles, missing)
    summary = _summarize(partitions, schema, draft, missing, summarize)
    if empty := summary.tallies.missing.empty_columns(schema.plan.optional_columns()):
        schema = schema.without_empty(empty)  # they must not cost every row
        draft = _draft_encoder(schema, profiles, missing)
        summary = _summarize(partitions, schema, draft, missing, summarize)
    summary.tallies.missing.enforce()
    fills = None if summary.means is None else summary.means.fills(schema.numeric)

    tables = summary.tables
    if summary.pool:
        with single_blas_thread():
            tables = _merged(tables, [summarize(*each) for each in summary.pool.deferred(draft)])

    encoder = learn_encoder(schema, summary.tallies, fills)
    encoder.require_few_levels("In a Dask data frame or a folder of Parquet files")
    usage = give_account(schema, summary.tallies, encoder)
    tables = tuple(each.select(draft.positions_of(encoder)) for each in tables)
    return tables, encoder, replace(usage, imputations=len(tables) if usage.imputed else 0)


@dataclass(frozen=True, eq=False)
class _Profiles:
    """Profiles of the columns whose type is not evident, and of those that are known to be categories."""

    unsettled: dict[str, Profile]
    categorical: dict[str, Profile]

    def merge(self, other: _Profiles) -> _Profiles:
        return _Profiles(
            {name: each.merge(other.unsettled[name]) for name, each in self.unsettled.items()},
            {name: each.merge(other.categorical[name]) for name, each in self.categorical.items()},
        )

    def levels(self, column: str) -> Counter[str]:
        return (self.categorical if column in self.categorical else self.unsettled)[column].counts


@dataclass(frozen=True, eq=False)
class _Summary[S: Statistics]:
    tables: tuple[S, ...]  # one stands for all, if nothing was imputed
    tallies: Tallies
    means: Means | None
    pool: Pool | None

    def merge(self, other: _Summary[S]) -> _Summary[S]:
        return _Summary(
            _merged(self.tables, other.tables),
            self.tallies.merge(other.tallies),
            self.means and other.means and self.means.merge(other.means),
            self.pool and other.pool and self.pool.merge(other.pool),
        )


def _merged[S: Statistics](first: tuple[S, ...], second: Sequence[S]) -> tuple[S, ...]:
    if not second:
        return first
    count = max(len(first), len(second))
    return tuple(first[k % len(first)].merge(second[k % len(second)]) for k in range(count))


def _refuse_learners(plan: Plan) -> None:
    for expression in (plan.response, *plan.expressions.values()):
        if learns(expression.node):
            raise BayesregError(
                f"{expression.text} is learned from all the rows at once, which a Dask data frame or a "
                "folder of Parquet files does not allow. Write it with fixed numbers, as in I((x - 10) / 2) "
                "or x + I(x**2), or make it a column."
            )


def _profile(partitions: Partitions, plan: Plan, evident: Mapping[str, ColumnType | None]) -> _Profiles:
    """A pass over just the columns whose dtypes do not say enough."""
    unsettled = [name for name, found in evident.items() if found is None]
    categorical = [name for name, found in evident.items() if found is ColumnType.CATEGORY]
    categorical += [each.column for each in plan.declared.values()]
    if not (unsettled or categorical):
        return _Profiles({}, {})
    return partitions.only(unsettled + categorical).reduce(partial(_profile_chunk, unsettled, categorical))


def _profile_chunk(unsettled: list[str], categorical: list[str], inputs: Inputs) -> _Profiles:
    return _Profiles(
        {name: Profile.of(inputs.table[name]) for name in unsettled},
        {name: Profile.of(pd.Series(as_labels(inputs.table[name]))) for name in categorical},
    )


def _draft_encoder(schema: Schema, profiles: _Profiles, missing: str) -> Encoder:
    """With a column for every level and no baseline, since any level may go with the dropped rows."""
    categories = {}
    for name, (column, _, mark_missing) in schema.categorical.items():
        category = Category.learn(column, profiles.levels(column))
        if missing == "impute" and mark_missing and MISSING_LEVEL not in category.levels:
            category = replace(
                category, levels=(*category.levels, MISSING_LEVEL), shares=(*category.shares, 0.0)
            )
        categories[name] = replace(category, reference=None)
    plan = schema.plan
    return Encoder(plan.response, plan.terms, categories=categories, expressions=plan.expressions)


def _summarize[S: Statistics](
    partitions: Partitions, schema: Schema, draft: Encoder, missing: str, summarize: Summarize[S]
) -> _Summary[S]:
    partitions = partitions.for_fit([*draft.columns, *columns_of(schema.plan.response.node)])
    return partitions.reduce(partial(_summarize_chunk, schema, draft, missing, summarize), len(draft.names))


def _summarize_chunk[S: Statistics](
    schema: Schema, draft: Encoder, missing: str, summarize: Summarize[S], inputs: Inputs
) -> _Summary[S]:
    inputs.check_response(schema.plan)
    rows = read_rows(schema, inputs, missing, borrow=True)
    cells, y, weights = rows.predictors, draft.encode_response(rows.outcome), rows.weights
    if missing != "impute":
        return _Summary((summarize(draft.encode(cells), y, weights),), rows.tallies, None, None)
    now = ~rows_to_defer(cells)
    means, pool = Means.of(cells.numbers), Pool.of(cells, y, weights, is_deferred=~now)
    cells, y, weights = cells.keep(now), y[now], None if weights is None else weights[now]
    return _Summary(
        tuple(summarize(X, y, weights) for X in completed(draft, cells, y)), rows.tallies, means, pool
    )
