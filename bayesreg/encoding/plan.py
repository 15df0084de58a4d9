"""What the caller asked for, in terms of column names alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bayesreg.encoding.formula.expressions import Expression, all_columns_of

type Term = tuple[str, ...]  # the variables that are multiplied together


class Categorized(NamedTuple):
    """A column that is read as a category, with what the caller chose for it."""

    column: str
    reference: str | None = None
    mark_missing: bool = True  # whether the rows whose level is imputed get an indicator


@dataclass(frozen=True)
class Plan:
    """A variable is a key of `expressions` or `declared`, or else a column.

    `declared` holds each C(...). `implicit` holds the columns that came along
    without being named, and so may be left out as ids or free text. `intercept_only` says that a formula
    asked for no predictors, as against there being none to be had. `clusterings` has the columns of each
    random effect, and `declared_labels` those of them that were written as C(...). `repeating_ids` are those
    that no formula asked for. `slopes` has the term of each that is not an intercept, by its position.
    """

    response: Expression
    terms: tuple[Term, ...]
    implicit: frozenset[str] = frozenset()
    expressions: Mapping[str, Expression] = field(default_factory=dict)
    declared: Mapping[str, Categorized] = field(default_factory=dict)
    intercept: bool = True
    intercept_only: bool = False
    clusterings: tuple[tuple[str, ...], ...] = ()
    slopes: Mapping[int, Term] = field(default_factory=dict)
    declared_labels: frozenset[str] = frozenset()
    repeating_ids: frozenset[str] = frozenset()
    offsets: tuple[Expression, ...] = ()
    weights_column: str | None = None
    companions: Mapping[str, Expression] = field(default_factory=dict)  # as in `LeftSide`
    strata: tuple[str, ...] = ()  # the columns whose levels each have a baseline hazard
    unmentioned: tuple[str, ...] = ()  # the columns that a formula neither uses nor subtracts

    @classmethod
    def of_columns(cls, response: str, columns: Sequence[str], *, may_leave_out: bool) -> Plan:
        return cls(
            Expression(response, response), tuple(zip(columns)), frozenset(columns if may_leave_out else ())
        )

    def bare_columns(self) -> list[str]:
        """The columns that are variables as they stand."""
        variables = dict.fromkeys(name for term in self.terms for name in term)
        return [name for name in variables if name not in self.expressions and name not in self.declared]

    def optional_columns(self) -> frozenset[str]:
        """The columns that may be left out: neither named by the caller, nor read by an expression."""
        return self.implicit.difference(self.computed_from())

    def computed_from(self) -> list[str]:
        """The columns that expressions read."""
        return all_columns_of(self.expressions.values())

    def response_columns(self) -> list[str]:
        return all_columns_of([self.response, *self.companions.values()])

    def cluster_columns(self) -> list[str]:
        return list(dict.fromkeys(name for columns in self.clusterings for name in columns))
