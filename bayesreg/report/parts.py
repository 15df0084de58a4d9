"""The pieces that the template lays out, and numbers as its sentences and its cells write them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bayesreg._util.names import listing
from bayesreg._util.text import number
from bayesreg.results.effects.support import FEW_ROWS

if TYPE_CHECKING:
    from bayesreg.report.view import ReportView

MOST_NAMED, MOST_ROWS = 10, 30  # in a sentence, and in a table that is not of every coefficient


@dataclass(frozen=True)
class Answer:
    """A verdict in a few words, the evidence for it, and any list of names with something said of each."""

    lead: str
    detail: str
    caution: bool = False
    points: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Finding:
    """A question, and its answers with the names of the fits that each is true of."""

    question: str
    answers: list[tuple[str, Answer]]

    @classmethod
    def of(
        cls, question: str, answer: Callable[[ReportView], Answer | None], views: list[ReportView]
    ) -> Finding:
        names: dict[Answer, list[str]] = {}
        for view in views:
            if found := answer(view):
                names.setdefault(found, []).append(view.name)
        return cls(
            question, [(listing(who) if len(who) < len(views) else "", it) for it, who in names.items()]
        )

    @property
    def caution(self) -> bool:
        return any(answer.caution for _, answer in self.answers)


@dataclass(frozen=True)
class Table:
    """Text in rows, each headed by its first cell.

    If it is `numeric`, the other columns hold numbers, except those whose headings are in `words`. `flagged`
    has the positions of the rows that rest on few of the data's.
    """

    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    numeric: bool = True
    words: Collection[str] = ()
    flagged: Collection[int] = ()

    @classmethod
    def of_columns(
        cls,
        columns: Mapping[str, Sequence[str]],
        notes: list[str],
        words: Collection[str] = (),
        flagged: Collection[int] = (),
    ) -> Table:
        """Without any column that is empty throughout."""
        kept = {heading: cells for heading, cells in columns.items() if any(cells)}
        if flagged := frozenset(flagged):  # the mark by the name is not copied with the table, so this is
            kept["†"] = ["†" * (k in flagged) for k in range(len(next(iter(kept.values()))))]
            notes = [*notes, f"† rests mostly on levels or values that fewer than {FEW_ROWS} rows have."]
        rows = [list(row) for row in zip(*kept.values(), strict=True)]
        return cls(list(kept), rows, notes, True, words, flagged)


def cell(value: float, digits: int = 4) -> str:
    """As a spreadsheet reads it: a hyphen for the sign, no separators, and nothing if there is no number."""
    return number(value, digits) if math.isfinite(value) else ""


def fixed(value: float, decimals: int = 0) -> str:
    return f"{value:z.{decimals}f}" if math.isfinite(value) else ""


def signed(value: float, digits: int = 4) -> str:
    """For a sentence. A true minus sign also keeps a line from breaking inside the number."""
    text = number(value, digits)
    if 1000 <= abs(value) < 1e15:
        text = f"{value:,.0f}"
    return text.replace("-", "−").replace("e−0", "e−")


def ratio_digits(ratio: float, digits: int) -> int:
    """Enough to show so many digits of its distance from 1."""
    gap = abs(ratio - 1)
    zeros = min(math.floor(-math.log10(gap)), 8) if 0 < gap < 1 else 0
    return digits + zeros + (1 < ratio < 2)


def first_sentence(message: str) -> str:
    """A refusal's reason, without the advice that follows it, which is for a programmer."""
    return message.partition(". ")[0].removesuffix(".") + "."
