"""A column of a response that is compared with a label, as in Surv(time, status == 'died')."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.encoding.columns.cells import Cells, as_labels, label, tally
from bayesreg.encoding.formula.expressions import LABEL_TEST, Call, Expression, all_columns_of
from bayesreg.errors import BayesregError


def label_test(column: str, text: str, *, is_equal: bool) -> Call:
    return Call(LABEL_TEST, (column,), state={"label": label(text), "is_equal": is_equal})


def response_cells(expressions: Collection[Expression], table: pd.DataFrame) -> Cells:
    """The numbers that they are worked out from. A column that is compared has the result in its place."""
    nodes, columns = [each.node for each in expressions], all_columns_of(expressions)
    tests = {
        str(each.arguments[0]): each
        for each in nodes
        if isinstance(each, Call) and each.function == LABEL_TEST
    }
    if tests:
        table = table[columns].assign(**{name: _result(each, table[name]) for name, each in tests.items()})
    return Cells.read(table, columns)


def _result(test: Call, column: pd.Series) -> Floats:
    labels, wanted = as_labels(column), str(test.state["label"])
    present = list(tally(labels))
    if wanted not in present:
        raise BayesregError(f"{column.name!r} is never {wanted!r}. It has {listing(map(repr, present), 6)}.")
    if twins := [each for each in present if each != wanted and each.casefold() == wanted.casefold()]:
        raise BayesregError(f"{column.name!r} has both {wanted!r} and {twins[0]!r}. Spell them alike.")
    return np.where(labels.isna(), np.nan, (labels == wanted) == bool(test.state["is_equal"]))
