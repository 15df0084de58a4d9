"""The three ways to give data, (X, y), (table, column) and (formula, table), brought to one form."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from bayesreg._util.names import find_column, listing, quoted
from bayesreg.encoding import offsets
from bayesreg.encoding.columns.cells import as_labels, tally
from bayesreg.encoding.columns.types import is_numeral
from bayesreg.encoding.formula.expressions import Expression, columns_of
from bayesreg.encoding.plan import Plan
from bayesreg.encoding.response import NUMBERS, ResponseReader, which_event
from bayesreg.encoding.tables import as_column, as_table, has_names, is_lazy
from bayesreg.errors import BayesregError

_MANY_CLASSES = (
    "If they have an order, list them in the family Ordinal(levels=[...]) (--levels). If not, fit each "
    "against the rest, with scikit-learn's OneVsRestClassifier(br.BayesianClassifier())."
)


@dataclass(frozen=True, eq=False)
class Arguments:
    """The caller's X and y, told apart: a table, and just one of the next three."""

    table: Any
    formula: str | None = None
    target: str | None = None  # the name of the response's column
    y: Any = None
    set_aside: str | None = None  # a column that is a predictor only if a formula names it

    @classmethod
    def of(cls, X: Any, y: Any) -> Arguments:
        if isinstance(X, str):
            if "~" not in X:
                raise BayesregError(
                    f"{X!r} is not a formula, which looks like 'y ~ a + b'. To read a file, use "
                    "read_table(path)."
                )
            if not has_names(y):
                raise BayesregError("A formula must be followed by a table whose columns have names.")
            return cls(table=y, formula=X)
        if y is None:
            raise BayesregError("There is no response. Pass its values, or the name of its column, as y.")
        if isinstance(y, str):
            if "~" in y and y not in getattr(X, "columns", ()):
                raise BayesregError(f"The formula comes first, and then the table: ({y!r}, table).")
            return cls(table=X, target=y)
        return cls(table=X, y=y)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Tables with the same rows: one holds the predictors, one the response, and one just the weights."""

    table: pd.DataFrame
    outcome: pd.DataFrame
    weights: pd.DataFrame | None
    offset: pd.DataFrame | None = None  # if it was given as values

    @classmethod
    def of(
        cls, data: Any, y: Any, weights: Any, offset: Any = None, reader: ResponseReader = NUMBERS.response
    ) -> Inputs:
        """`y` is None where the table holds the response, and the last two may name its columns."""
        table = outcome = as_table(data)
        source = next((each for each in (data, y) if isinstance(each, pd.DataFrame | pd.Series)), None)
        labeled = source is not None
        if source is not None and source is y and len(source) == len(table):
            table = table.set_axis(source.index)
        if y is not None and (several := reader.columns(y)) is not None:
            has_labels = isinstance(y, pd.DataFrame)
            outcome = pd.DataFrame(
                {
                    name: as_column(each, "y", table.index, labeled=has_labels).array
                    for name, each in several.items()
                },
                table.index,
            )
        elif y is not None:
            outcome = as_column(y, "y", table.index, labeled=labeled).to_frame(response_name(y))
        if isinstance(weights, str):
            weights = table[[find_column(weights, table.columns.tolist())]]
        elif weights is not None:
            weights = as_column(weights, "weights", table.index, labeled=labeled).to_frame("weights")
        if offset is None or isinstance(offset, str):
            return cls(table, outcome, weights)
        return cls(table, outcome, weights, offsets.as_frame(offset, table.index, labeled=labeled))

    def with_table(self, table: pd.DataFrame) -> Inputs:
        """The same rows, with more columns."""
        return replace(self, table=table, outcome=table if self.outcome is self.table else self.outcome)

    def chunks(self, height: int) -> Iterator[Inputs]:
        """The rows, in even parts of at most so many. A table with none gives one empty chunk."""
        height = math.ceil(len(self.table) / math.ceil(len(self.table) / height)) if len(self.table) else 1
        for start in range(0, max(len(self.table), 1), height):
            rows = slice(start, start + height)
            table = self.table.iloc[rows]
            outcome = table if self.outcome is self.table else self.outcome.iloc[rows]
            others = (None if each is None else each.iloc[rows] for each in (self.weights, self.offset))
            yield Inputs(table, outcome, *others)

    def check_response(self, plan: Plan, *, may_be_labels: bool = False) -> None:
        """Refuse a response that is also a predictor, and one of words where numbers are needed."""
        event = plan.companions["event"].node if "event" in plan.companions else None
        if isinstance(event, str) and (labels := _words(self.outcome[event])):
            raise BayesregError(f"{event!r} holds labels. {which_event(event, map(repr, sorted(labels)))}")
        if not isinstance(name := plan.response.node, str) or len(self.table) == 0:
            return
        column = self.outcome[name]
        shared = [] if self.outcome is self.table else self.outcome.columns.intersection(self.table.columns)
        for leak in (each for each in shared if self.table[each].equals(self.outcome[each])):
            cure = "use a formula" if plan.companions else f"pass its name: (table, {leak!r})"
            raise BayesregError(
                f"The response {leak!r} is also a column of X, where it would predict itself. Drop it from "
                f"X, or {cure}."
            )
        if "event" in plan.companions and (column.dtype.kind == "M" or _words(column)):
            raise BayesregError(
                f"{name!r} must be a length of time. For the days between two columns of dates, write "
                "Surv(exit - entry, event)."
            )
        if not may_be_labels and (labels := _words(column)):
            two_classes = "For two classes, pass family=Bernoulli() (--family bernoulli)."
            cure = two_classes if len(labels) == 2 else _MANY_CLASSES
            if isinstance(column.dtype, pd.CategoricalDtype):
                cure += (
                    " If its levels are quantities, convert it with astype(float) or, for the codes behind a "
                    "file's value labels, name it in text= (--text)."
                )
            raise BayesregError(
                f"The response {name!r} is not numeric: it holds the labels "
                f"{listing(map(repr, labels), 4)}. {cure}"
            )


def _words(column: pd.Series) -> list[str]:
    """Its labels, unless it holds numbers."""
    labels = list(tally(as_labels(column))) if column.dtype.kind == "O" else []
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return labels if is_category or not any(map(is_numeral, labels)) else []


def make_plan(
    arguments: Arguments,
    columns: Sequence[str],
    weights: Any,
    offset: Any = None,
    *,
    intercept: bool,
    reader: ResponseReader = NUMBERS.response,
) -> Plan:
    if isinstance(offset, str) and "(" in offset and offset not in columns:
        raise BayesregError(
            f"offset= (--offset) names a column, and there is no {offset!r}. For an expression, write "
            f"offset({offset}) in a formula."
        )
    named_columns = (arguments.set_aside, weights, offset)
    reserved = [find_column(each, columns) for each in named_columns if isinstance(each, str)]
    if arguments.formula is not None:
        from bayesreg.encoding.formula.parser import parse_formula

        plan = parse_formula(arguments.formula, columns, reserved, reader)
    else:
        target = None if arguments.target is None else find_column(arguments.target, columns)
        predictors = [name for name in columns if name != target and name not in reserved]
        response = response_name(arguments.y) if target is None else target
        named = is_lazy(arguments.table) or has_names(arguments.table)
        plan = Plan.of_columns(response, predictors, may_leave_out=named)
        if target is None and (several := reader.columns(arguments.y)) is not None:
            left = reader.left_side(reader.forms[0], [Expression(name, name) for name in several.columns])
            plan = replace(plan, response=left.outcome, companions=left.companions)
    if isinstance(weights, str):
        plan = replace(plan, weights_column=find_column(weights, columns))
    if offset is not None:
        if plan.offsets:
            raise BayesregError(
                f"The formula has {plan.offsets[0].text}, and offset= (--offset) is given too. Give the "
                "offset in one way. Several offset(...) in a formula add up."
            )
        named_offset = isinstance(offset, str)
        if named_offset and arguments.y is None and columns_of(plan.response.node) == reserved[-1:]:
            raise BayesregError(f"The response would predict itself: {offset!r} cannot be its offset.")
        source = (
            Expression(f"offset({quoted(reserved[-1])})", reserved[-1]) if named_offset else offsets.GIVEN
        )
        plan = replace(plan, offsets=(source,))
    return replace(plan, intercept=reader.has_baseline or (plan.intercept and intercept))


def response_name(y: Any) -> str:
    name = y.columns[0] if isinstance(y, pd.DataFrame) and y.shape[1] else getattr(y, "name", None)
    return "y" if name is None else str(name)
