"""Rows among the data that look like notes, or like the header of another table."""

from __future__ import annotations

from itertools import pairwise, takewhile

from bayesreg.files.numerals import NUMERIC_NA_MARKS, looks_numeric
from bayesreg.files.text.rows import Record

_SAMPLE_ROWS = 40


def stray_rows(body: list[Record]) -> list[Record]:
    """Rows with no number in any column of numbers, if more than that sets them apart from the rest."""
    if not (numeric := _columns_with_numbers(body)):
        return []

    def lacks_numbers(record: Record) -> bool:
        if record.cells[numeric[-1]].lstrip("-").replace(".", "", 1).isdecimal():  # spares most rows the rest
            return False
        return not any(looks_numeric(record.cells[j]) for j in numeric)

    def words(record: Record) -> set[str]:
        cells = {record.cells[j] for j in numeric}
        return {
            cell for cell in cells if cell.lower() not in NUMERIC_NA_MARKS and any(map(str.isalpha, cell))
        }

    spacing = min((b.line - a.line for a, b in pairwise(body[:_SAMPLE_ROWS])), default=1)
    found = set()
    for before, record in pairwise([body[0], *body]):
        # One word may be a mark for a missing value, such as "n.d.", unless a blank line comes before it.
        fewest = 1 if record.line - before.line > spacing else 2
        if lacks_numbers(record) and len(words(record)) >= fewest:
            found.add(record.line)
    for rows in (body, body[::-1]):
        edge = list(takewhile(lacks_numbers, rows))
        after_blank = any(abs(b.line - a.line) > spacing for a, b in pairwise(rows[: len(edge) + 1]))
        if edge and (after_blank or (len(edge) > 1 and _are_lone(set().union(*map(words, edge)), body))):
            found.update(record.line for record in edge)
    return [record for record in body if record.line in found] if found else []


def _columns_with_numbers(body: list[Record]) -> list[int]:
    sample = (cells for _, cells in body[:: max(1, len(body) // _SAMPLE_ROWS)])
    found = []
    for j, column in enumerate(zip(*sample, strict=True)):
        present = [cell for cell in column if cell.lower() not in NUMERIC_NA_MARKS]
        if sum(map(looks_numeric, present)) >= max(2, len(present) / 3):
            found.append(j)
    return found


def _are_lone(words: set[str], body: list[Record]) -> bool:
    """Whether there are words, and none comes again as a level would."""
    return 0 < len(words) == sum(cell in words for _, cells in body for cell in cells)
