"""Rows that sum up other rows: totals, subtotals and statistics at the foot."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.errors import warn
from bayesreg.files.numerals import looks_numeric, read_numeral
from bayesreg.files.text.rows import Record

_TOTAL = re.compile(r"(?i)(?:.{1,40} )?(?:sub-?)?totals?\b.{0,20}|(?:zwischen)?sum(?:me)?\W*|gesamt.{0,20}")
_STATISTIC = re.compile(
    r"(?i)(?:mean|average)\b.{0,20}|(?:avg|median|min(?:imum)?|max(?:imum)?|count|n|sd|se|std|"
    r"std?\.? ?dev|standard (?:deviation|error)|variance)\W*"
)
_FEWEST_ADDED = 4  # above a row with no label; fewer add up by chance
_MOST_GRAND_TOTALS = 2  # more often than that, the word is a level
_SAMPLE_ROWS = 200
_LABEL_CELLS = 3  # a label stands in one of a row's first cells, unless it is just one of the next words
_BARE_LABELS = frozenset(
    case(words)
    for words in ("total", "subtotal", "grand total")
    for case in (str.lower, str.upper, str.title, str.capitalize)
)


def without_totals(body: list[Record]) -> list[Record]:
    """The rows that are data. A label alone removes nothing: the numbers must add up as well."""
    words = {
        cell for _, cells in body for cell in cells[:_LABEL_CELLS] if not cell[-1:].isdigit() or " " in cell
    }
    labels = set(filter(_TOTAL.fullmatch, words))
    marked = {
        line
        for line, cells in body
        if not (labels.isdisjoint(cells[:_LABEL_CELLS]) and _BARE_LABELS.isdisjoint(cells))
    }
    end = len(body)
    while end > 2 and (body[end - 1].line in marked or _STATISTIC.fullmatch(_label(body[end - 1]))):
        end -= 1
    rows = [record for record in body[:end] if record.line not in marked]

    sums = _Sums(rows)
    found = _subtotals(body, marked, sums)
    rest = [record for record in body if record.line in marked and record.line not in found]
    if len(rest) <= _MOST_GRAND_TOTALS:
        found |= {record.line for record in rest if sums.agree(record, [0], len(rows))}
    if foot := [record for record in body[end:] if record.line not in marked]:
        levels = set(map(_label, rows))  # a level may happen to be called "average"
        foot = [record for record in foot if _label(record) not in levels]
        if foot and any(sums.agree(record, [0], len(rows)) for record in body[end:]):
            found |= {record.line for record in foot}
    if not found and _is_unlabeled_total(body[-1], body[:-1]):
        found = {body[-1].line}

    if found:
        warn(f"Left out {_lines(found)}, for holding totals or means of the other rows.")
    if kept := marked - found:
        warn(
            f"Kept {_lines(kept)} as data: the label speaks of a total, but the numbers are not the sums of "
            "the other rows. Delete any such line that is not data."
        )
    return [record for record in body if record.line not in found] if found else body


def _lines(numbers: set[int]) -> str:
    return f"line{'s' if len(numbers) > 1 else ''} {listing(map(str, sorted(numbers)))}"


def _label(record: Record) -> str:
    return next(filter(None, record.cells))


class _Sums:
    """Running sums of the columns of the data, so that any run of rows is added up at once."""

    def __init__(self, rows: list[Record]) -> None:
        self.rows = rows
        self._running = cache(self._accumulate)

    def agree(self, record: Record, starts: Sequence[int], end: int) -> bool:
        """Whether most of its numbers are the sums or means of some rows[start:end], to the digits shown."""
        for decimal in ".,":
            numbers, agreements = _numbers(record, decimal), np.zeros(len(starts))
            for j, stated in numbers.items():
                digits = len(re.sub(r"\D", "", record.cells[j].partition(decimal)[2]))
                rounding = 0.501 * 10.0 ** -(digits + 2 * record.cells[j].endswith("%")) if digits else 1e-9
                with np.errstate(all="ignore"):
                    running = self._running(j, decimal)
                    sums, counts = (running[end] - running[starts]).T
                    close = np.abs([sums - stated, sums / counts - stated]) <= max(
                        0.005 * abs(stated), rounding
                    )
                agreements += close.any(axis=0) & (counts > 0) & math.isfinite(stated)
            if np.any(2 * agreements > len(numbers)):
                return True
        return False

    def _accumulate(self, j: int, decimal: str) -> Floats:
        """Before each row and after the last, the sum and the count of the column's numbers."""
        values = np.array([None, *(read_numeral(cells[j], decimal) for _, cells in self.rows)], dtype=float)
        present = np.isfinite(values)
        return np.column_stack([np.where(present, values, 0.0), present]).cumsum(axis=0)


def _subtotals(body: list[Record], marked: set[int], sums: _Sums) -> set[int]:
    """The marked rows that add up the group above them or, just below another such row, several groups."""
    found, starts, end = set[int](), [0], 0
    for previous, record in pairwise([body[0], *body] if marked else ()):
        if record.line not in marked:
            end = min(end + 1, len(sums.rows))  # statistics at the foot are not among them
            continue
        if sums.agree(record, starts if previous.line in found else starts[-1:], end):
            found.add(record.line)
        starts.append(end)
    return found if 2 * len(found) >= len(marked) - 1 else set()  # or they agreed by chance


def _is_unlabeled_total(last: Record, rows: list[Record]) -> bool:
    numbers = [cell for cell in last.cells if cell]
    if len(rows) < _FEWEST_ADDED or len(numbers) < min(2, len(last.cells)):
        return False
    # A sum of many rows stands out from them, which spares adding up the columns of an ordinary file.
    if not all(map(looks_numeric, numbers)) or (len(rows) > _SAMPLE_ROWS and not _stands_out(last, rows)):
        return False
    for decimal in ".,":
        stated = _numbers(last, decimal)
        if sum(map(bool, stated.values())) >= 2 and all(
            math.isclose(value, sum(_column(rows, j, decimal)), rel_tol=1e-6, abs_tol=1e-9)
            for j, value in stated.items()
        ):
            return True
    return False


def _stands_out(record: Record, rows: list[Record]) -> bool:
    return any(
        abs(value) > 2 * max(map(abs, _column(rows[:_SAMPLE_ROWS], j, decimal)), default=math.inf)
        for decimal in ".,"
        for j, value in list(_numbers(record, decimal).items())[-3:]
    )


def _numbers(record: Record, decimal: str) -> dict[int, float]:
    values = (read_numeral(cell, decimal) for cell in record.cells)
    return {j: value for j, value in enumerate(values) if value is not None}


def _column(rows: Sequence[Record], j: int, decimal: str) -> list[float]:
    return [value for _, cells in rows if (value := read_numeral(cells[j], decimal)) is not None]
