"""Each term's effect in the reader's units and words."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.categories import Category
from bayesreg.encoding.formula.inverse import logarithm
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
        has_main_effects = all((name,) in view.terms.variables for name in (first, *others))
        varies = f"how the effect of {first} varies with {listing(others)}"
        return Effect(
            "mixed", varies if has_main_effects else f"the joint effect of {listing([first, *others])}"
        )
    for source in view.design.encoder.sources[columns[0]]:
        if twins := [view.terms.names[k] for k in view.made_from[source] if k != term]:
            return Effect("mixed", f"one part of the effect of {source}, with {listing(twins)}")

    products = (view.terms.variables[k] for k in view.interactions.get(first, ()))
    partners = listing(dict.fromkeys(name for each in products for name in each if name != first))
    if term in view.average_effects:
        direction, text = _single(view, term, view.average_effects[term])
        return Effect(direction, f"{text}, on average; it may vary with {partners}")
    if partners:
        return Effect("mixed", f"it may vary with {partners}")
    levels = view.levels(term)
    if len(levels) == 1:
        return _single(view, term, view.posterior["beta"][:, levels[0]])
    columns = columns[np.isin(columns, levels)] if np.isin(columns, levels).any() else columns
    category = view.category(term)
    return Effect(
        "mixed", _range(view, term, columns, category) + _against(view, term) if category else "a curve"
    )


def _single(view: ReportView, term: int, draws: Floats) -> Effect:
    """Of a term of one column."""
    category, j = view.category(term), int(view.terms.edges[term])
    increment = view.increments[j]
    if category:
        change = f"for {_level(view, term, j, category)}{_against(view, term)}"
    elif view.is_indicator[j]:
        change = f"where it is 1 ({view.count_rows(view.rows[j])})"
    elif growth := _growth(view, term):
        increment, change = growth
    else:
        change = "for each unit" if increment == 1 else f"for each {increment:,.12g} more"
    rises = draws.mean() * (view.ratios.exponent if view.ratios else 1.0) > 0
    return Effect("up" if rises else "down", f"{_amount(view, draws * increment)} {change}")


def _against(view: ReportView, term: int) -> str:
    if view.design.intercept:
        return f", against {baseline(view, term)}"
    return "; with no intercept, only the differences between levels count"


def _growth(view: ReportView, term: int) -> tuple[float, str] | None:
    """For the logarithm of a column: a change in that, and the growth of the column that it stands for."""
    expression = view.design.encoder.expressions.get(view.terms.variables[term][0])
    found = expression and logarithm(expression)
    if not found or found[0] < 0 or not isinstance(column := found[1], str):
        return None
    if found[0] * view.design.x_sd[view.terms.edges[term]] > math.log(2) / 2:
        return math.log(2) / found[0], f"for each doubling of {column}"
    return math.log(1.1) / found[0], f"for each 10% more {column}"


def subject(view: ReportView, *, as_ratio: bool = True) -> str:
    """What an effect changes. Without `as_ratio`, what a coefficient adds to."""
    if view.ratios and as_ratio:
        return view.ratios.subject
    if not view.family.is_built_in:
        return "the linear predictor"
    if view.event:
        return f"the {view.scale} of {view.event.name}"
    return view.posterior.response_name if view.family.is_additive else f"the {view.scale}"


def baseline(view: ReportView, term: int) -> str:
    """What the levels of a category are compared with, if anything."""
    category = view.category(term)
    if category is None or not view.design.intercept:
        return ""
    if category.reference is None:
        return TYPICAL
    return _with_count(view, category.reference, view.observations - view.rows[view.levels(term)].sum())


def _range(view: ReportView, term: int, columns: Indices, category: Category) -> str:
    """From the lowest level to the highest, of those with enough rows unless the others are what matters."""
    common = columns[~view.is_rare[columns]]
    among = common if len(common) > 1 and not view.rests_on_few[term] else columns
    ends = among[np.argsort(view.posterior.mean[among] * (view.ratios.exponent if view.ratios else 1.0))]
    low, high = (
        f"{_amount(view, view.posterior['beta'][:, j])} for {_level(view, term, j, category)}"
        for j in ends[[0, -1]]
    )
    return f"from {low} to {high}"


def _level(view: ReportView, term: int, column: int, category: Category) -> str:
    levels = category.coded_levels(relative=view.design.intercept)
    return _with_count(view, levels[column - view.terms.edges[term]], view.rows[column])


def _with_count(view: ReportView, level: str, rows: float) -> str:
    return level if np.isnan(rows) else f"{level} ({view.count_rows(rows)})"


def _amount(view: ReportView, draws: Floats) -> str:
    """The posterior mean or, for a ratio, the median. A point mass would often make that exactly zero."""
    is_median = view.ratios and not view.posterior.has_point_mass
    center = np.asarray(np.median(draws) if is_median else draws.mean())
    value = float(view.ratios(center) if view.ratios else center)
    if view.ratios and not view.ratios.as_percent:
        return f"×{signed(value, ratio_digits(value, 2))}"
    return f"{'+' * (value > 0)}{signed(value, 2)}{'%' * bool(view.ratios)}"
