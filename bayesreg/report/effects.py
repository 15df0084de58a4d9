"""Each term's effect in the reader's units and words."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from bayesreg._names import counted, listing
from bayesreg._types import Indices
from bayesreg.encoding.categories import Category
from bayesreg.encoding.inverse import logarithm
from bayesreg.report.parts import ratio_digits, signed
from bayesreg.report.view import ReportView

TYPICAL = "a typical level"

type Direction = Literal["up", "down", "mixed"]


class Effect(NamedTuple):
    direction: Direction
    text: str


def effect(view: ReportView, term: int) -> Effect:
    first, *others = view.terms.variables[term]
    columns = view.terms.columns(term, ~view.design.constant)
    if len(columns) == 0:
        return Effect("mixed", "constant in these rows")
    if others:
        return Effect("mixed", f"the effect of {first} depends on {listing(others)}")
    alone = _alone(view, term, columns)
    partners = [name for each in view.terms.variables if first in each for name in each if name != first]
    if not partners:
        return alone
    partners = list(dict.fromkeys(partners))
    origin = listing(_origin(view, name) for name in partners)
    return Effect("mixed", f"depends on {listing(partners)}; where {origin}, it is {alone.text}")


def _alone(view: ReportView, term: int, columns: Indices) -> Effect:
    """Of a variable, but for any interactions."""
    category, j = view.category(term), columns[0]
    against = (
        f", against {baseline(view, term)}" if view.design.intercept else ", which includes the overall level"
    )
    if view.terms.widths[term] > 1:
        return Effect("mixed", _range(view, term, columns, category) + against if category else "a curve")
    increment = view.increments[j]
    if category:
        change = f"for {_level(view, term, j, category)}{against}"
    elif view.is_indicator[j]:
        change = f"where it is 1 ({counted(int(view.rows[j]), 'row')})"
    elif growth := _growth(view, term):
        increment, change = growth
    else:
        change = "for each unit" if increment == 1 else f"for each {increment:,.12g} more"
    rises = view.posterior.mean[j] * (view.ratios.exponent if view.ratios else 1.0) > 0
    return Effect("up" if rises else "down", f"{_amount(view, j, increment)} {change}")


def _growth(view: ReportView, term: int) -> tuple[float, str] | None:
    """For the logarithm of a column: a change in that, and the growth of the column that it stands for."""
    expression = view.design.encoder.expressions.get(view.terms.variables[term][0])
    found = expression and logarithm(expression)
    if not found or found[0] < 0 or not isinstance(column := found[1], str):
        return None
    if found[0] * view.design.x_sd[view.terms.edges[term]] > math.log(2) / 2:
        return math.log(2) / found[0], f"for each doubling of {column}"
    return math.log(1.1) / found[0], f"for each 10% more {column}"


def _origin(view: ReportView, variable: str) -> str:
    """Where a variable's part in an interaction vanishes."""
    category = view.design.encoder.categories.get(variable)
    return f"{variable} is {0 if category is None else category.reference or f'at {TYPICAL}'}"


def subject(view: ReportView, *, as_ratio: bool = True) -> str:
    """What an effect changes. Without `as_ratio`, what a coefficient adds to."""
    if view.ratios and as_ratio:
        return view.ratios.subject
    if not view.family.is_built_in:
        return "the linear predictor"
    if classes := view.design.encoder.classes:
        return f"the {view.scale} of {classes[1]!r}"
    return view.posterior.response_name if view.family.is_additive else f"the {view.scale}"


def baseline(view: ReportView, term: int) -> str:
    """What the levels of a category are compared with, if anything."""
    category = view.category(term)
    if category is None or not view.design.intercept:
        return ""
    if category.reference is None:
        return TYPICAL
    return _with_count(category.reference, view.observations - view.rows[view.terms.columns(term)].sum())


def _range(view: ReportView, term: int, columns: Indices, category: Category) -> str:
    """From the lowest level to the highest, of those with enough rows unless the others are what matters."""
    common = columns[~view.is_rare[columns]]
    among = common if len(common) > 1 and not view.rests_on_few[term] else columns
    ends = among[np.argsort(view.posterior.mean[among] * (view.ratios.exponent if view.ratios else 1.0))]
    low, high = (f"{_amount(view, j, 1.0)} for {_level(view, term, j, category)}" for j in ends[[0, -1]])
    return f"from {low} to {high}"


def _level(view: ReportView, term: int, column: int, category: Category) -> str:
    levels = category.coded_levels(relative=view.design.intercept)
    return _with_count(levels[column - view.terms.edges[term]], view.rows[column])


def _with_count(level: str, rows: float) -> str:
    return level if np.isnan(rows) else f"{level} ({counted(int(rows), 'row')})"


def _amount(view: ReportView, column: int, increment: float) -> str:
    """The posterior mean or, for a ratio, the median. A point mass would often make that exactly zero."""
    draws = view.posterior["beta"][:, column] * increment
    is_median = view.ratios and not view.posterior.has_point_mass
    center = np.asarray(np.median(draws) if is_median else draws.mean())
    value = float(view.ratios(center) if view.ratios else center)
    if view.ratios and not view.ratios.as_percent:
        return f"×{signed(value, ratio_digits(value, 2))}"
    return f"{'+' * (value > 0)}{signed(value, 2)}{'%' * bool(view.ratios)}"
