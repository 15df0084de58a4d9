"""A text file as numbered rows of trimmed text, with the empty rows gone."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

from bayesreg.errors import BayesregError
from bayesreg.files.numerals import looks_numeric

_SEPARATORS = ("\t", ";", "|", ",", " ")  # the rarer a mark is inside cells, the earlier it wins a tie
_NAMED = {"tab": "\t", "\\t": "\t", "whitespace": " ", "space": " ", r"\s+": " "}
_DECLARATION = re.compile(r'"?sep=(.)"?[,;]*(?=\n)', re.IGNORECASE)  # Excel's first line
_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 40


class Record(NamedTuple):
    line: int
    cells: list[str]


class Lines(NamedTuple):
    """A range of a file's lines, counting from 1, and any line of names above it. `last` is included."""

    first: int = 1
    last: int | None = None
    header: Any = None

    @classmethod
    def checked(cls, given: Any, header: Any) -> Lines:
        match given:
            case None:
                return cls()
            case [Integral() as first, Integral() | None as last] if (
                1 <= int(first) <= int(first if last is None else last) < sys.maxsize
            ):
                return cls(int(first), None if last is None else int(last), header)
        raise BayesregError(
            f"Give the first line and the last, counting from 1, as in lines=(5, 40) (--lines 5-40), or "
            f"lines=(5, None) (--lines 5-) to read to the end. Got {given!r}."
        )

    def of[T](self, rows: Iterable[T], blank: T) -> Iterator[T]:
        """The rows, with a blank for each that is passed over, so that the others keep their numbers."""
        for line, row in enumerate(islice(rows, self.last), 1):
            yield row if line >= self.first or str(line) == str(self.header) else blank


def text_records(text: str, sep: str | None, lines: Lines) -> tuple[list[Record], str]:
    """The rows, and the separator that was used."""
    if declared := _DECLARATION.match(text):
        text, sep = text[declared.end() :], sep or declared[1]
    text = text.rstrip("\x1a")  # the end-of-file mark of DOS
    if lines != Lines():
        text = "".join(lines.of(io.StringIO(text), "\n"))
    sep = _choose_separator(text) if sep is None else _NAMED.get(sep, sep)
    if not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n':
        raise BayesregError(f'sep= (--sep) must be one character, "tab" or "whitespace", not {sep!r}.')
    return list(_split(text, sep)), sep


def _split(text: str, sep: str) -> Iterator[Record]:
    lines: Iterator[str] = io.StringIO(text)
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line or (cells and cells[-1].endswith("\n")):
                _require_closed_quotes(cells, sep, line)
            if any(cells := list(map(str.strip, cells))):
                yield Record(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise BayesregError(f"Line {line} cannot be read ({error}). Check its quotation marks.") from error


def _require_closed_quotes(cells: list[str], sep: str, line: int) -> None:
    """A cell may span lines, but one that has swallowed whole rows began with a stray quotation mark."""
    for cell in cells:
        later = cell.splitlines()[1:]
        if (
            later
            and len(cells) > 1
            and all(part.count(sep) >= len(cells) - 1 for part in later[:-1] or later)
        ):
            raise BayesregError(f"A quotation mark on line {line} is not closed on that line. Correct it.")


def _choose_separator(text: str) -> str:
    """The mark that cuts most rows into equally many cells. A close call goes to the most numbers."""
    sample = "".join(islice(filter(str.strip, io.StringIO(text)), 10 * _SAMPLE_ROWS))
    scores = {}
    for sep in filter(sample.__contains__, _SEPARATORS):
        rows: list[list[str]] = []
        with suppress(BayesregError):  # judge by the rows so far; the full reading reports the fault
            rows.extend(record.cells for record in islice(_split(sample, sep), _SAMPLE_ROWS))
        if sep == " " and sum(len(cells) == 1 for cells in rows[:10]) > 5:
            continue  # the spaces are those of notes below the table
        if widths := Counter(len(cells) for cells in rows if len(cells) > 1):
            width, regular = widths.most_common(1)[0]
            if sep != " " and len(rows[0]) == max(widths):  # the others may omit empty cells at their ends
                regular = widths.total()
            cells = [cell for row in rows if len(row) == width for cell in row[:_SAMPLE_CELLS] if cell]
            if len(rows[-1]) > 1 or 2 * regular > len(rows) or sep != " ":
                numeric = sum(map(looks_numeric, cells)) / max(len(cells), 1)
                scores[sep] = regular + 2 * numeric - (sep == " ") / 2  # spaces line up by chance most often
            if sep == "\t" and regular == len(rows):
                return sep  # tabs are hardly ever part of a cell
    return max(scores, key=scores.__getitem__, default=",")
