"""Each term's effect in the reader's units and words."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from bayesreg._names import counted, listing
from bayesreg._types import Indices
from bayesreg.encoding.categories import Category
from bayesreg.report.parts import ratio_digits, signed
from bayesreg.report.view import ReportView

TYPICAL = "a typical level"

type Direction = Literal["up", "down", "mixed"]


class Effect(NamedTuple):
    direction: Direction
    text: str


def effect(view: ReportView, term: int) -> Effect:
    variables, columns = view.terms.variables[term], view.terms.columns(term, ~view.design.constant)
    if len(columns) == 0:
        return Effect("mixed", "constant in these rows")
    if len(variables) > 1:
        return Effect("mixed", f"the effect of {variables[0]} depends on {listing(variables[1:])}")
    partners = (name for each in view.terms.variables if variables[0] in each for name in each)
    others = listing(name for name in dict.fromkeys(partners) if name != variables[0])
    aside = f", before its interaction with {others}" if others else ""
    category = _category(view, term)
    if view.terms.widths[term] > 1:
        return Effect("mixed", (_range(view, term, columns, category) if category else "a curve") + aside)
    (j,) = columns
    if category:
        against = baseline(view, term)
        change = f"for {_level(view, term, j, category)}{f', against {against}' if against else ''}"
    elif view.is_indicator[j]:
        change = f"where it is 1 ({counted(int(view.rows[j]), 'row')})"
    else:
        change = "for each unit" if view.increments[j] == 1 else f"for each {view.increments[j]:,.12g} more"
    rises = view.posterior.mean[j] * (view.ratios.exponent if view.ratios else 1.0) > 0
    return Effect("up" if rises else "down", f"{_amount(view, j)} {change}{aside}")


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
    category = _category(view, term)
    if category is None or not view.design.intercept:
        return ""
    if category.reference is None:
        return TYPICAL
    counts = view.rows[view.terms.columns(term)]
    data = view.design.data
    total = view.design.n if data is None or data.repeats is None else data.repeats.sum()
    return _with_count(category.reference, total - counts.sum())


def _category(view: ReportView, term: int) -> Category | None:
    first, *others = view.terms.variables[term]
    return None if others else view.design.encoder.categories.get(first)


def _range(view: ReportView, term: int, columns: Indices, category: Category) -> str:
    """From the lowest level to the highest, of those with enough rows unless the others are what matters."""
    common = columns[~view.is_rare[columns]]
    among = common if len(common) > 1 and not view.rests_on_few[term] else columns
    ends = among[np.argsort(view.posterior.mean[among] * (view.ratios.exponent if view.ratios else 1.0))]
    low, high = (f"{_amount(view, j)} for {_level(view, term, j, category)}" for j in ends[[0, -1]])
    against = baseline(view, term)
    return f"from {low} to {high}{f', against {against}' if against else ''}"


def _level(view: ReportView, term: int, column: int, category: Category) -> str:
    levels = category.coded_levels(relative=view.design.intercept)
    return _with_count(levels[column - view.terms.edges[term]], view.rows[column])


def _with_count(level: str, rows: float) -> str:
    return level if np.isnan(rows) else f"{level} ({counted(int(rows), 'row')})"


def _amount(view: ReportView, column: int) -> str:
    """The posterior mean for one increment or, as a ratio, the median."""
    draws = view.posterior["beta"][:, column] * view.increments[column]
    value = float(view.ratios(np.median(draws)) if view.ratios else draws.mean())
    if view.ratios and not view.ratios.as_percent:
        return f"×{signed(value, ratio_digits(value, 2))}"
    return f"{'+' * (value > 0)}{signed(value, 2)}{'%' * bool(view.ratios)}"
