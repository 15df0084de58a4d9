"""One variable's effect as plain numbers, which a fit can keep without its rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

_LABELS, _FLAGS = ("from", "to", "value", "level"), ("clear", "close_call")


@dataclass(frozen=True, eq=False)
class VariableEffect:
    """Nothing in it shows a single row.

    Attributes
    ----------
    variable
        A column of the user's table.
    change
        "levels", "two values", "step" or "factor".
    start, ends
        The value that each effect is from, and those that they are to. A level or a date is text.
    size
        The step, in days for a date; or the factor, such as 2.
    counts
        For levels and for two values, the observations at `start` and then at each of `ends`.
    levels
        How many a category has, which may be more than are shown. It is 0 for a number.
    kind
        "difference" or "ratio".
    measure, until
        What changes, such as "expected price"; and for survival times, the time up to which it counts.
    table
        The columns `from`, `to` and any ordered `level`; those of `Fit.effect`, at 95%; whether the effect is
        `clear`; and whether that is a `close_call`, which another run could reverse.
    curve
        If the variable enters by a curve: the column `value`, any `level`, and those of `Fit.curve`.
    interacts_with
        The table's other columns that share a term with it.
    is_even
        Whether a step of this size has the same effect from any start.
    """

    variable: str
    change: str
    start: str | float
    ends: tuple[str | float, ...]
    size: float | None
    counts: tuple[int, ...]
    levels: int
    kind: str
    measure: str
    until: float | None
    table: pd.DataFrame
    curve: pd.DataFrame | None
    interacts_with: tuple[str, ...]
    rests_on_few: bool
    is_even: bool
    is_date: bool

    @property
    def center(self) -> str:
        """The name of the table's estimate: "mean", or "median" if there is no mean."""
        return "mean" if "mean" in self.table else "median"

    def count(self, value: str | float) -> int | None:
        """The observations at `start` or at one of `ends`, if that is known."""
        return dict(zip((self.start, *self.ends), self.counts, strict=False)).get(value)

    @staticmethod
    def of_last_level(table: Any) -> pd.DataFrame:
        """From `table` or `curve`, if the response has ordered levels."""
        if "level" not in table:
            return table
        return table[table["level"] == table["level"].iloc[-1]].drop(columns="level")

    def plain(self) -> VariableEffect:
        """With the very types that it has once it is saved and loaded."""
        return self.from_json(self.to_json())

    def to_json(self) -> dict[str, Any]:
        return {
            name: each.to_dict("list") if isinstance(each, pd.DataFrame) else each
            for name, each in vars(self).items()
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> VariableEffect:
        if saved["change"] not in ("levels", "two values", "step", "factor"):
            raise ValueError("an effect is of no known change")
        if saved["kind"] not in ("difference", "ratio"):
            raise ValueError("an effect is neither a difference nor a ratio")
        size, until = (
            None if saved[name] is None else float(f"{saved[name]:.12g}") for name in ("size", "until")
        )
        return cls(
            variable=str(saved["variable"]),
            change=saved["change"],
            start=saved["start"],
            ends=tuple(saved["ends"]),
            size=size,
            counts=tuple(map(int, saved["counts"])),
            levels=int(saved["levels"]),
            kind=saved["kind"],
            measure=str(saved["measure"]),
            until=until,
            table=_table(saved["table"]),
            curve=None if saved["curve"] is None else _table(saved["curve"]),
            interacts_with=tuple(map(str, saved["interacts_with"])),
            rests_on_few=bool(saved["rests_on_few"]),
            is_even=bool(saved["is_even"]),
            is_date=bool(saved["is_date"]),
        )


def _table(columns: dict[str, list[Any]]) -> pd.DataFrame:
    types = {name: bool if name in _FLAGS else float for name in columns if name not in _LABELS}
    return pd.DataFrame(columns).astype(types)
