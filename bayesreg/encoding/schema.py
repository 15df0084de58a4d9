"""Which of a table's columns to read, and as what."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from bayesreg.encoding.columns.types import ColumnType
from bayesreg.encoding.plan import Categorized, Plan
from bayesreg.errors import BayesregError


@dataclass(frozen=True)
class Schema:
    """A plan whose columns all have a type, without the terms of those that were left out."""

    plan: Plan
    types: Mapping[str, ColumnType]
    numeric: tuple[str, ...]
    categorical: Mapping[str, Categorized]  # by variable
    dates: frozenset[str]
    left_out: Mapping[str, str]  # by column, the reason

    @classmethod
    def of(cls, plan: Plan, types: Mapping[str, ColumnType]) -> Schema:
        left_out = {name: each.value for name, each in types.items() if each.is_left_out}
        if left_out:
            plan = replace(plan, terms=tuple(term for term in plan.terms if left_out.keys().isdisjoint(term)))
        if not (plan.terms or plan.intercept_only):
            reasons = "".join(f" {name!r} was left out: {why}." for name, why in list(left_out.items())[:5])
            cure = " To use such a column, name it in a formula." if left_out else ""
            alone = "For an intercept alone, use a formula such as y ~ 1."
            raise BayesregError(f"There are no predictors.{reasons}{cure} {alone}")
        variables = {name for term in plan.terms for name in term}
        plan = replace(plan, expressions={k: each for k, each in plan.expressions.items() if k in variables})
        categorical = {name: each for name, each in plan.declared.items() if name in variables}
        bare = plan.bare_columns()
        categorical |= {name: Categorized(name) for name in bare if types[name] is ColumnType.CATEGORY}
        numeric = dict.fromkeys([*(name for name in bare if name not in categorical), *plan.computed_from()])
        dates = frozenset(name for name in numeric if types[name] is ColumnType.DATE)
        return cls(plan, types, tuple(numeric), categorical, dates, left_out)

    def without_empty(self, empty: Collection[str]) -> Schema:
        """Leave out the columns that turned out to hold nothing."""
        return Schema.of(self.plan, {**self.types, **dict.fromkeys(empty, ColumnType.EMPTY)})
