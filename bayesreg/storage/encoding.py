"""An encoder and a `Usage` as JSON data, and back. What is read is checked, as a file may hold anything."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

from bayesreg.encoding.columns.categories import Category
from bayesreg.encoding.columns.cells import label
from bayesreg.encoding.columns.cluster_levels import Clustering
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.formula.expressions import Call, Expression, Node, columns_of, json_data
from bayesreg.encoding.limits import MAX_BASIS, MAX_LEVELS, MAX_NESTING
from bayesreg.encoding.usage import Usage
from bayesreg.errors import BayesregError

_FORMAT = 1  # of the encoder's own entry, which is the same in every format of the file


def encoder_to_dict(encoder: Encoder) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "outcome": _expression_to_list(encoder.outcome),
        "terms": [list(term) for term in encoder.terms],
        "classes": None if encoder.classes is None else list(encoder.classes),
        "intercept": encoder.intercept,
        "categories": {
            name: [each.column, list(each.levels), list(each.shares), each.reference]
            for name, each in encoder.categories.items()
        },
        "expressions": [_expression_to_list(each) for each in encoder.expressions.values()],
        "dates": sorted(encoder.dates),
        "fills": None if encoder.fills is None else dict(encoder.fills),
        "clusterings": [_clustering_to_list(each) for each in encoder.clusterings],
        "repeating_ids": sorted(encoder.repeating_ids),
        "offsets": [_expression_to_list(each) for each in encoder.offsets],
        "weights_column": encoder.weights_column,
        "companions": {role: _expression_to_list(each) for role, each in encoder.companions.items()},
        "strata": encoder.strata and _clustering_to_list(encoder.strata),
    }


def encoder_from_dict(saved: Any) -> Encoder:
    try:
        _check(saved["format"] == _FORMAT, "its format is not the one that this version writes")
        classes, fills = saved["classes"], saved["fills"]
        encoder = Encoder(
            outcome=_expression(*saved["outcome"]),
            terms=tuple(_texts(term) for term in saved["terms"]),
            classes=None if classes is None else _classes(classes),
            intercept=bool(saved["intercept"]),
            categories={name: _category(*fields) for name, fields in saved["categories"].items()},
            expressions={fields[0]: _expression(*fields) for fields in saved["expressions"]},
            dates=frozenset(_texts(saved["dates"])),
            fills=None if fills is None else {name: _finite(value) for name, value in fills.items()},
            clusterings=tuple(_clustering(*fields) for fields in saved["clusterings"]),
            repeating_ids=frozenset(_texts(saved["repeating_ids"])),
            offsets=tuple(_expression(*fields) for fields in saved["offsets"]),
            weights_column=None if saved["weights_column"] is None else str(saved["weights_column"]),
            companions={
                role: Expression(str(text), _node(node))
                for role, (text, node, _) in saved["companions"].items()
            },
            strata=_clustering(*saved["strata"]) if saved.get("strata") else None,
        )
        variables = {name for term in encoder.terms for name in term}
        _check(all(encoder.terms), "a term is empty")
        _check(variables >= {*encoder.categories, *encoder.expressions}, "a variable is in no term")
        _check(not encoder.categories.keys() & encoder.expressions.keys(), "a variable is defined twice")
        _check(fills is None or set(fills) == set(encoder.numeric_columns), "the fills do not match")
        _check(all(each.width == 1 for each in encoder.offsets), "an offset is too wide")
        clustered = {(frozenset(each.columns), each.slope) for each in encoder.clusterings}
        _check(all(not slope or slope in encoder.terms for _, slope in clustered), "a slope has no term")
        _check(len(clustered) == len(encoder.clusterings), "a clustering is repeated")
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise BayesregError(f"The saved encoding cannot be used ({error}). Fit the model again.") from error
    return encoder


def usage_to_dict(usage: Usage) -> dict[str, Any]:
    return asdict(usage)


def usage_from_dict(saved: Any) -> Usage:
    try:
        return Usage(
            rows_given=int(saved["rows_given"]),
            rows_used=int(saved["rows_used"]),
            columns=tuple(map(str, saved["columns"])),
            dropped_rows=tuple(map(str, saved["dropped_rows"])),
            dropped_for={str(name): int(count) for name, count in saved["dropped_for"].items()},
            imputed={str(name): int(count) for name, count in saved["imputed"].items()},
            left_out={str(name): str(reason) for name, reason in saved["left_out"].items()},
            notes=tuple(map(str, saved["notes"])),
            zero_weight=int(saved["zero_weight"]),
            clusters={str(name): int(count) for name, count in saved["clusters"].items()},
            offset=None if saved["offset"] is None else str(saved["offset"]),
            imputations=int(saved["imputations"]),
        )
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise BayesregError(f"The saved account of the data is damaged ({error}). Fit again.") from error


def _expression_to_list(expression: Expression) -> list[Any]:
    return [expression.text, _node_to_list(expression.node), expression.width]


def _expression(text: Any, saved: Any, width: Any) -> Expression:
    node = _node(saved)
    _check(isinstance(text, str) and bool(columns_of(node)), "an expression has no name or no column")
    _check(isinstance(width, int) and 1 <= width <= 5 * MAX_BASIS, "an expression is too wide")
    return Expression(text, node, width)


def _node_to_list(node: Node) -> Any:
    if not isinstance(node, Call):
        return node
    arguments = [_node_to_list(argument) for argument in node.arguments]
    return [node.function, arguments, json_data(node.options), json_data(node.state)]


def _node(saved: Any, depth: int = 0) -> Node:
    if isinstance(saved, str):
        return saved
    if isinstance(saved, int | float):
        return float(saved)
    if depth > MAX_NESTING:
        raise BayesregError("an expression is nested too deeply")
    function, arguments, options, state = saved
    nodes = tuple(_node(argument, depth + 1) for argument in arguments)
    return Call(function, nodes, dict(options), dict(state))


def _category(column: Any, levels: Any, shares: Any, reference: Any) -> Category:
    levels = _texts(levels)
    _check(isinstance(column, str) and 1 <= len(levels) <= MAX_LEVELS, "a category is malformed")
    _check(len(shares) == len(levels) and reference in (None, *levels), "a category is malformed")
    return Category(column, levels, tuple(map(_finite, shares)), reference)


def _clustering_to_list(clustering: Clustering) -> list[Any]:
    return [
        list(clustering.columns),
        list(map(list, zip(*clustering.levels, strict=True))),
        clustering.is_hashed,
        list(clustering.slope),
    ]


def _clustering(columns: Any, labels: Any, is_hashed: Any = False, slope: Any = None) -> Clustering:
    """`labels` has a list for each column."""
    columns, levels = _texts(columns), tuple(zip(*map(_texts, labels), strict=True))
    _check(len(set(columns)) == len(columns) == len(labels) > 0, "a clustering is malformed")
    _check(len(set(levels)) == len(levels) > 1, "a clustering's levels are not distinct")
    return Clustering(columns, levels, bool(is_hashed), _texts(slope) if slope else ())


def _classes(values: Any) -> tuple[Any, ...]:
    plain = isinstance(values, list) and all(isinstance(value, str | int | float) for value in values)
    _check(plain and len(set(map(label, values))) == len(values) > 1, "the classes are malformed")
    return tuple(values)


def _texts(values: Any) -> tuple[str, ...]:
    _check(isinstance(values, list) and all(isinstance(value, str) for value in values), "a name is not text")
    return tuple(values)


def _finite(value: Any) -> float:
    _check(math.isfinite(value), "a number is not finite")
    return float(value)


def _check(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
