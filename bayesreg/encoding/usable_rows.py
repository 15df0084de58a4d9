"""The cells of a chunk of rows, read as a schema says, less the rows that cannot be used."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Mask
from bayesreg.encoding.columns.categories import MISSING_LEVEL, declared_order
from bayesreg.encoding.columns.cells import Cells, tally, where
from bayesreg.encoding.columns.suspicious import RowCounters
from bayesreg.encoding.formula.expressions import all_columns_of, values_of
from bayesreg.encoding.formula.labels import response_cells
from bayesreg.encoding.inputs import Inputs
from bayesreg.encoding.missing import MissingCounts
from bayesreg.encoding.plan import Plan
from bayesreg.encoding.response import NUMBERS, ResponseReader
from bayesreg.encoding.schema import Schema
from bayesreg.errors import BayesregError


@dataclass(frozen=True, eq=False)
class Tallies:
    """What the later steps need to know of the rows, besides their cells. Those of chunks add up."""

    missing: MissingCounts
    counters: RowCounters
    levels: dict[str, Counter[str]]  # by column, how often each level occurs in the usable rows
    orders: dict[str, list[str]]  # by column, the order that it declares for its levels

    def merge(self, other: Tallies) -> Tallies:
        return Tallies(
            self.missing.merge(other.missing),
            self.counters.merge(other.counters),
            {column: counts + other.levels[column] for column, counts in self.levels.items()},
            {
                column: list(dict.fromkeys(order + other.orders[column]))
                for column, order in self.orders.items()
            },
        )


@dataclass(frozen=True, eq=False)
class UsableRows:
    predictors: Cells
    outcome: Cells
    weights: Floats | None
    tallies: Tallies
    offset: Cells  # what it is made from
    clusters: Cells  # and any strata
    kept: Mask | None  # which of the table's rows these are, unless they are all


def read_rows(
    schema: Schema,
    inputs: Inputs,
    missing: str,
    reader: ResponseReader = NUMBERS.response,
    *,
    borrow: bool = False,
) -> UsableRows:
    """With `borrow` the numbers are dense, may be the table's own memory, and must only be read."""
    categorical = [each.column for each in schema.categorical.values()]
    predictors = Cells.read(
        inputs.table,
        schema.numeric,
        categorical,
        schema.dates,
        borrow=borrow,
        may_be_sparse=not borrow and missing != "impute",
    )
    outcome = _read_outcome(schema.plan, inputs.outcome, reader)
    source = inputs.table if inputs.offset is None else inputs.offset
    offset = Cells.read(source, all_columns_of(schema.plan.offsets))
    clusters = Cells.read(inputs.table, labeled=[*schema.plan.cluster_columns(), *schema.plan.strata])
    never_imputed, weights = _either(outcome.missing(), offset.missing(), clusters.missing()), None
    if inputs.weights is not None:
        cells = Cells.read(inputs.weights, inputs.weights.columns.tolist())
        never_imputed, weights = _either(never_imputed, cells.missing()), cells.numbers[:, 0]
        _refuse_negative(weights, cells.index)
    has_weight = np.ones(len(predictors.index), dtype=bool) if weights is None else weights != 0
    if schema.plan.companions:
        has_weight &= ~_are_empty(schema.plan, outcome, reader, has_weight)
    counts, keep = MissingCounts.find(
        missing,
        predictors.index,
        predictors=predictors.missing(),
        never_imputed=never_imputed,
        has_weight=has_weight,
    )
    counters = RowCounters.of(predictors)  # before a dropped row breaks the sequence
    if counts.used < counts.rows:
        predictors, outcome, offset, clusters = (
            each.keep(keep) for each in (predictors, outcome, offset, clusters)
        )
        weights = None if weights is None else weights[keep]
    levels = {column: _level_counts(labels) for column, labels in predictors.labels.items()}
    orders = {column: declared_order(inputs.table[column]) for column in categorical}
    tallies, kept = Tallies(counts, counters, levels, orders), keep if counts.used < counts.rows else None
    return UsableRows(predictors, outcome, weights, tallies, offset, clusters, kept)


def _either(*masks: dict[str, Mask]) -> dict[str, Mask]:
    """Values given apart from the table may share a name with one of its columns."""
    merged: dict[str, Mask] = {}
    for name, mask in (item for each in masks for item in each.items()):
        merged[name] = mask | merged.get(name, False)
    return merged


def _read_outcome(plan: Plan, table: pd.DataFrame, reader: ResponseReader) -> Cells:
    """The cells that the response is made from. Classes are labels, unless they are computed."""
    if reader.reads_labels and isinstance(plan.response.node, str):
        return Cells.read(table, labeled=[plan.response.node])
    return response_cells([plan.response, *plan.companions.values()], table)


def _are_empty(plan: Plan, outcome: Cells, reader: ResponseReader, among: Mask) -> Mask:
    """The rows that observed nothing, such as no events in no trials."""
    empty = among & ~np.isnan(outcome.numbers).any(axis=1)
    cells = outcome.keep(empty)
    precisions = reader.precisions(values_of(plan.companions, cells), cells.index)
    if precisions is None:
        return np.zeros_like(empty)
    empty[empty] = (precisions == 0) & (plan.response.evaluate(cells.by_name(), cells.index)[:, 0] == 0)
    return empty


def _level_counts(labels: pd.Categorical) -> Counter[str]:
    """Any missing value that is still here is to be imputed."""
    return Counter(tally(labels)) + Counter({MISSING_LEVEL: int(labels.isna().sum())})


def _refuse_negative(weights: Floats, index: pd.Index) -> None:
    if np.any(wrong := weights < 0):
        raise BayesregError(
            f"Weights must be positive, or 0 to leave a row out, but one is {weights[wrong][0]:g} "
            f"{where(index, wrong)}."
        )
