"""Each variable's effect in the reader's words. The numbers are those of `Fit.effect`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from bayesreg._util.names import listing
from bayesreg.report.parts import Table, ratio_digits, signed
from bayesreg.report.view import ReportView
from bayesreg.results.effects.leading import VariableEffect
from bayesreg.results.effects.support import FEW_ROWS

CLOSE_CALL = "a close call"

_MOST_LEVELS_SAID = 3

type Row = dict[str, Any]


def measure(view: ReportView) -> str:
    """What the effects change."""
    first = next(iter(view.effects.values()))
    if "level" not in first.table:
        return f"the {first.measure}"
    return f"the probability that {view.posterior.response_name} is {first.table['level'].iloc[-1]}"


def rows_of(effect: VariableEffect) -> list[Row]:
    """Of ordered classes, only the highest."""
    table = effect.of_last_level(effect.table).rename(columns={effect.center: "center"})
    return table.to_dict("records")


def described(view: ReportView, effect: VariableEffect) -> str:
    rows = rows_of(effect)
    if effect.counts:
        shown = _extremes(effect, rows)
        each = [f"{estimate(view, effect, row)} for {_value(view, effect, row['to'])}" for row in shown]
        against = f"against {_value(view, effect, effect.start)}"
        said = ["; ".join([*each, f"each {against}"]) if each[1:] else f"{each[0]}, {against}"]
        said += [f"These are the extremes of its {effect.levels:,} levels"] * (len(shown) < effect.levels - 1)
    else:
        said = [f"{estimate(view, effect, rows[0])} {_step(effect)}"]
    if effect.interacts_with:
        said.append(f"That is an average, as it may vary with {listing(effect.interacts_with)}")
    if effect.curve is not None:
        said.append("It follows a curve, which is drawn below")
    is_clear = any(row["clear"] for row in rows) or view.posterior.has_point_mass
    if view.variables[effect.variable] and not is_clear:
        said.append(
            "These figures leave room for no change, but the variable does matter in other comparisons"
        )
    return ". ".join(said)


def estimate(view: ReportView, effect: VariableEffect, row: Row) -> str:
    """With its own interval."""
    center, lower, upper = (_amount(view, effect, row, name) for name in ("center", "lower", "upper"))
    points = " points" * _is_in_points(view, effect)
    return f"{center}{points} ({lower} to {upper}{f', {CLOSE_CALL}' * view.is_close_call(row)})"


def change(row: Row) -> str:
    return f"{_plain(row['from'])} to {_plain(row['to'])}"


def table(view: ReportView) -> dict[str, Table]:
    if not view.effects:
        return {}
    pairs = [(effect, row) for effect in view.effects.values() for row in rows_of(effect)]
    columns = {
        "variable": [effect.variable for effect, _ in pairs],
        "change": [change(row) for _, row in pairs],
        "effect (95% interval)": [estimate(view, *pair) for pair in pairs],
        "MAP": [_amount(view, effect, row, "map") if "map" in row else "" for effect, row in pairs],
    }
    notes = [
        f"Each is a change in {measure(view)}. The variable is changed in every row, and the others stay as "
        "they are."
    ]
    count = len(view.design.encoder.columns)
    notes += [f"These are {len(view.effects)} of the {count:,} variables."] * (len(view.effects) < count)
    if any(effect.levels > len(effect.counts) for effect in view.effects.values()):
        notes.append("Of a long list of levels, only the lowest and the highest are shown.")
    flagged = [k for k, (effect, row) in enumerate(pairs) if effect.rests_on_few or _is_rare(effect, row)]
    return {"Effects": Table.of_columns(columns, notes, list(columns)[1:3], flagged)}


def _extremes(effect: VariableEffect, rows: list[Row]) -> list[Row]:
    """Rare levels give way, unless they are what matters."""
    rows = [row for row in rows if effect.rests_on_few or not _is_rare(effect, row)] or rows
    if len(rows) <= _MOST_LEVELS_SAID and effect.levels <= len(effect.counts):
        return rows
    lowest, *others = sorted(rows, key=lambda row: row["center"])
    return [lowest, *others[-1:]]


def _is_rare(effect: VariableEffect, row: Row) -> bool:
    return any(0 < (effect.count(row[end]) or 0) < FEW_ROWS for end in ("from", "to"))


def _step(effect: VariableEffect) -> str:
    if effect.is_even:
        return f"for each {_plain(effect.size)} {'days later' if effect.is_date else 'more'}"
    verb = "doubles" if effect.change == "factor" and effect.size == 2 else "goes"
    return f"as it {verb} from {_plain(effect.start)} to {_plain(effect.ends[0])}"


def _value(view: ReportView, effect: VariableEffect, value: Any) -> str:
    count = effect.count(value)
    return _plain(value) + (f" ({view.count_rows(count)})" if count else "")


def _plain(value: Any) -> str:
    if isinstance(value, str):
        return value
    return f"{value:z.{12 if value == round(value, 3) else 4}g}".replace("-", "−")


def _is_in_points(view: ReportView, effect: VariableEffect) -> bool:
    return effect.kind == "difference" and view.family.response.is_bounded


def _amount(view: ReportView, effect: VariableEffect, row: Row, name: str) -> str:
    """To two digits, or to as many as it takes to show the interval's width."""
    is_factor = effect.kind == "ratio" and not view.family.is_additive
    is_percent = effect.kind == "ratio" and view.family.is_additive
    unit = 100 if is_percent or _is_in_points(view, effect) else 1
    value, width = unit * (row[name] - is_percent), unit * (row["upper"] - row["lower"])
    digits = 2
    if 0 < 3 * width < abs(value) < math.inf:
        digits = min(8, 2 + math.floor(math.log10(abs(value))) - math.floor(math.log10(3 * width)))
    if is_factor:
        return f"×{signed(value, max(digits, ratio_digits(value, 1)))}"
    return f"{'+' * (value > 0)}{signed(value, digits)}{'%' * is_percent}"


def coefficient(view: ReportView, variable: str) -> str:
    """In the place of an effect that cannot be worked out."""
    columns = np.flatnonzero([variable in each for each in view.design.encoder.sources])
    if len(columns) > 1:
        return f"it has {len(columns):,} coefficients, which the last table lists"
    row = view.compared.iloc[columns[0]]
    mean, lower, upper = (signed(row[name], 2) for name in ("mean", "lower", "upper"))
    return f"the coefficient of {row.name} is {mean} ({lower} to {upper})"
