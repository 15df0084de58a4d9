"""The columns of a response that are not numbers, as in Surv(exit - entry, status == 'died')."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.encoding.columns.cells import Cells, as_labels, label, tally
from bayesreg.encoding.formula.expressions import LABEL_TEST, Call, Expression, Node, all_columns_of
from bayesreg.errors import BayesregError, warn


def label_test(column: str, text: str, *, is_equal: bool) -> Call:
    return Call(LABEL_TEST, (column,), state={"label": label(text), "is_equal": is_equal})


def response_cells(expressions: Collection[Expression], table: pd.DataFrame) -> Cells:
    """The numbers that they are worked out from. A column that is compared has the result in its place."""
    tests, columns = _label_tests(expressions), all_columns_of(expressions)
    if tests:
        table = table[columns].assign(**{name: _result(each, table[name]) for name, each in tests.items()})
    dates = [name for each in expressions for name in _subtracted_dates(each.node, table)]
    return Cells.read(table, columns, dates=dates)


def warn_of_lumped_labels(expressions: Collection[Expression], table: pd.DataFrame) -> None:
    for name, test in _label_tests(expressions).items():
        others = {each: n for each, n in tally(as_labels(table[name])).items() if each != test.state["label"]}
        if len(others) > 1:
            counts = listing((f"{each!r} ({n:,})" for each, n in others.items()), 6)
            warn(
                f"In {name!r}, {counts} all count as {'censored' if test.state['is_equal'] else 'events'}. "
                "If one marks an unknown outcome, leave its cells empty."
            )


def _label_tests(expressions: Collection[Expression]) -> dict[str, Call]:
    calls = (each.node for each in expressions if isinstance(each.node, Call))
    return {str(each.arguments[0]): each for each in calls if each.function == LABEL_TEST}


def _subtracted_dates(node: Node, table: pd.DataFrame) -> list[str]:
    """Their difference is in days."""
    if not isinstance(node, Call):
        return []
    dates = [each for each in node.arguments if isinstance(each, str) and table[each].dtype.kind == "M"]
    if node.function == "Sub" and len(dates) == 2:
        return dates
    return [name for each in node.arguments for name in _subtracted_dates(each, table)]


def _result(test: Call, column: pd.Series) -> Floats:
    labels, wanted = as_labels(column), str(test.state["label"])
    present = list(tally(labels))
    if wanted not in present:
        raise BayesregError(f"{column.name!r} is never {wanted!r}. It has {listing(map(repr, present), 6)}.")
    if twins := [each for each in present if each != wanted and each.casefold() == wanted.casefold()]:
        raise BayesregError(f"{column.name!r} has both {wanted!r} and {twins[0]!r}. Spell them alike.")
    return np.where(labels.isna(), np.nan, (labels == wanted) == bool(test.state["is_equal"]))
