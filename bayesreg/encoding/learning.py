"""What an encoder learns from the training rows: bases, classes and levels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import counted, listing
from bayesreg._util.types import Indices
from bayesreg.encoding.columns.categories import MISSING_LEVEL, Category, declared_order, in_order
from bayesreg.encoding.columns.cells import Cells, label, parse_number, tally
from bayesreg.encoding.columns.cluster_levels import Clustering
from bayesreg.encoding.encoder import Encoder, outcome_labels
from bayesreg.encoding.formula.expressions import Expression
from bayesreg.encoding.missing import with_stand_ins
from bayesreg.encoding.schema import Schema
from bayesreg.encoding.usable_rows import Tallies, UsableRows
from bayesreg.errors import BayesregError

_FOR_TRIALS = "For events out of trials, write events | trials(n) ~ x, with Binomial() (--family binomial)."


def learn_expressions(schema: Schema, rows: UsableRows) -> Schema:
    """The same schema, whose expressions now hold what they need of the rows, such as a spline's knots."""
    plan, index = schema.plan, rows.predictors.index
    response = plan.response.learn(rows.outcome.by_name(), index)
    if response.width != 1:
        raise BayesregError(f"The response must be one column, but {response.text} is {response.width}.")
    numbers = with_stand_ins(rows.predictors).by_name() if plan.expressions else {}
    expressions = {name: each.learn(numbers, index) for name, each in plan.expressions.items()}
    offsets = tuple(each.learn(rows.offset.by_name(), index) for each in plan.offsets)
    if wide := [each for each in offsets if each.width != 1]:
        raise BayesregError(f"An offset must be one column, but {wide[0].text} is {wide[0].width}.")
    return replace(schema, plan=replace(plan, response=response, expressions=expressions, offsets=offsets))


def learn_clusterings(schema: Schema, cells: Cells) -> tuple[tuple[Clustering, ...], Indices | None]:
    """And by row and clustering, the position among its levels."""
    if not schema.plan.clusterings:
        return (), None
    learned = (Clustering.learn(columns, cells.labels) for columns in schema.plan.clusterings)
    clusterings, positions = zip(*learned, strict=True)
    slopes = schema.plan.slopes
    with_slopes = (replace(each, slope=slopes.get(k, ())) for k, each in enumerate(clusterings))
    return tuple(with_slopes), np.column_stack(positions)


def learn_classes(outcome: Expression, rows: UsableRows, table: pd.DataFrame, event: Any) -> tuple[Any, ...]:
    """The two classes, with the event second."""
    column = table[outcome.node] if isinstance(outcome.node, str) else pd.Series()
    labels = in_order(tally(outcome_labels(outcome, rows.outcome)), declared_order(column))
    if len(labels) != 2:
        raise BayesregError(
            f"A binary response needs exactly two classes, but {outcome.text!r} has "
            f"{counted(len(labels), 'value')}: {listing(map(repr, labels))}. {_FOR_TRIALS}"
        )
    if event is None and not isinstance(column.dtype, pd.CategoricalDtype):
        _refuse_quantities(labels, outcome.text, is_weighted=rows.weights is not None)
    return _event_last(own_values(labels, outcome, column), event, outcome.text)


def own_values(labels: list[str], outcome: Expression, column: pd.Series) -> tuple[Any, ...]:
    """The caller's own values of these labels, where JSON can hold those."""
    if not isinstance(outcome.node, str):
        return tuple(map(float, labels))
    values = column.dropna().unique().tolist()
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    own = {label(value): value for value in values if isinstance(value, str | int | float)}
    return tuple(own.get(text, text) for text in labels)


def learn_strata(schema: Schema, cells: Cells) -> Clustering | None:
    """One stratum is the same as none."""
    strata = Clustering.of(schema.plan.strata, cells.labels)[0] if schema.plan.strata else None
    return strata if strata and strata.levels[1:] else None


def learn_encoder(
    schema: Schema,
    tallies: Tallies,
    fills: Mapping[str, float] | None,
    classes: tuple[Any, ...] | None = None,
    clusterings: tuple[Clustering, ...] = (),
) -> Encoder:
    categories = {}
    for name, (column, reference, mark_missing) in schema.categorical.items():
        counts = tallies.levels[column]
        if not mark_missing:
            counts = counts - Counter({MISSING_LEVEL: tallies.missing.imputed.get(column, 0)})
        categories[name] = Category.learn(column, counts, reference, tallies.orders[column])
    return Encoder(
        outcome=schema.plan.response,
        terms=schema.plan.terms,
        classes=classes,
        intercept=schema.plan.intercept,
        categories=categories,
        expressions=schema.plan.expressions,
        dates=schema.dates,
        fills=fills,
        clusterings=clusterings,
        repeating_ids=schema.plan.repeating_ids,
        offsets=schema.plan.offsets,
        weights_column=schema.plan.weights_column,
        companions=schema.plan.companions,
    )


def _refuse_quantities(labels: list[str], response: str, *, is_weighted: bool) -> None:
    """A table of two arms has just two counts or proportions, and they are not classes."""
    numbers = {parse_number(text) for text in labels}
    are_codes = numbers in ({0, 1}, {-1, 1}) or (numbers == {1, 2} and not is_weighted)
    if None not in numbers and not are_codes:
        raise BayesregError(
            f"The response {response!r} is {labels[0]} or {labels[1]}, which may be counts or proportions "
            f"and not two classes. {_FOR_TRIALS} If they are classes, name the event: "
            f"Bernoulli(event={labels[1]!r}) (--event {labels[1]})."
        )


def _event_last(classes: tuple[Any, ...], event: Any, response: str) -> tuple[Any, ...]:
    if event is None:
        return classes
    labels = [label(each) for each in classes]
    wanted = label(event)
    matches = [text == wanted for text in labels]
    if not any(matches) and (number := parse_number(wanted)) is not None:  # 1, "1.0" and "true" for True
        matches = [parse_number(text) == number for text in labels]
    if sum(matches) != 1:
        raise BayesregError(
            f"The event must be one of the classes of {response!r}, {classes[0]!r} or {classes[1]!r}, but it "
            f"is {event!r}."
        )
    return classes if matches[1] else classes[::-1]
