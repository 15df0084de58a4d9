"""Where the table lies among a file's rows: titles, the header, row labels and notes at the foot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, dropwhile
from typing import Any

from bayesreg._util.names import counted, listing, suggests_id, tidy
from bayesreg.errors import BayesregError, warn
from bayesreg.files.numerals import NUMERIC_NA_MARKS, looks_numeric
from bayesreg.files.text.rows import Record
from bayesreg.files.text.strays import stray_rows
from bayesreg.files.text.totals import without_totals

_SAMPLE_ROWS = 200
_PICK_LINES = "If the table is only a part of the file, give its first and last line with lines= (--lines)."


@dataclass(frozen=True)
class Layout:
    """The table's columns as text, and the line that each row came from."""

    names: list[str]
    columns: list[Sequence[str]]
    lines: list[int]
    has_row_labels: bool


def find_layout(records: list[Record], header: Any, sep: str | None) -> Layout:
    if not records:
        raise BayesregError("It is empty.")
    records = _without_margins(records)
    if header == "none" or header is False:
        width = len(records[0].cells)
        names, body = [f"x{j}" for j in range(width)], records
    else:
        start = _find_header(records) if header is None else _given_header(records, header)
        heading, body = records[start], records[start + 1 :]
        body = [record for record in body if record.cells != heading.cells]  # files joined end to end
        width = max(_usual_width(body), len(heading.cells)) if body else 0
        body = _without_notes(body, width)
        if not body:
            raise BayesregError("It has a header but no rows.")
        if sep != " ":  # between spaces, an empty cell vanishes wherever it is
            body = _with_last_cells(body, len(heading.cells))
        if header is None:
            _check_header(heading, body, width)
        names = _names(heading, body, width)
    for line, cells in body:
        if len(cells) != len(names):
            raise BayesregError(
                f"Line {line} has {counted(len(cells), 'cell')}, but the table has "
                f"{counted(len(names), 'column')}. Correct the line, quoting any cell that holds the "
                "separator. If the layout was misjudged, give sep= (--sep) or header= (--header). "
                + _PICK_LINES
            )
    body = without_totals(body)
    if strays := stray_rows(body):
        warn(
            f"Kept {'lines' if strays[1:] else 'line'} {listing(str(line) for line, _ in strays)} as data, "
            f"with no numbers where the other rows have them: {' '.join(strays[0].cells).strip()[:60]!r}. "
            f"That looks like a header or a note. {_PICK_LINES}"
        )
    columns: list[Sequence[str]] = list(zip(*(record.cells for record in body), strict=True))
    has_row_labels = not names[0] and len(names) > 1 and _are_row_labels(columns[0])
    names = _told_apart([tidy(name) or f"Unnamed: {j}" for j, name in enumerate(names)])
    return Layout(names, columns, [record.line for record in body], has_row_labels)


def _usual_width(records: list[Record]) -> int:
    """Of the rows down to the last that holds a number, as the notes below a table may outnumber them."""
    rows = list(dropwhile(lambda record: not any(map(looks_numeric, record.cells)), reversed(records)))
    widths = Counter(len(record.cells) for record in (rows if len(rows) > 2 else records))
    return max(widths, key=lambda width: (widths[width] * min(width, 2), width))


def _without_margins(records: list[Record]) -> list[Record]:
    """Remove the columns that are empty from top to bottom, such as a separator at the end of each line."""
    widths = {len(record.cells) for record in records}
    used = [j for j in range(max(widths)) if any(j < len(cells) and cells[j] for _, cells in records)]
    if len(used) == max(widths):
        return records
    return [Record(line, [cells[j] for j in used if j < len(cells)]) for line, cells in records]


def _filled(record: Record) -> int:
    return len(record.cells) - record.cells.count("")


def _given_header(records: list[Record], header: Any) -> int:
    for position, record in enumerate(records):
        if str(record.line) == str(header):
            return position
    raise BayesregError(
        f'header= (--header) must be the number of a line with names on it, counting from 1, or "none". '
        f"It is {header!r}."
    )


def _find_header(records: list[Record]) -> int:
    """The first row about as wide as the table, unless the next is a fuller row of names."""
    width = _usual_width(records)
    for position, record in enumerate(records[:_SAMPLE_ROWS]):
        filled, rest = _filled(record), records[position + 1 :]
        spans = len(record.cells) >= width - 1 and 2 * (filled + (not record.cells[0])) > width
        if not spans or (rest and _is_heading(rest[0], rest[1:]) and _is_title(record, rest[0])):
            continue
        return position
    raise BayesregError(
        "No line looks like a header. Give its number with header= (--header), or the separator with sep= "
        f"(--sep). {_PICK_LINES}"
    )


def _is_title(record: Record, following: Record) -> bool:
    return (
        _filled(record) < _filled(following)
        or len(record.cells) != len(following.cells)
        or record.cells[0].startswith("#")
        or following.line > record.line + 1
    )


def _numeric_columns(body: list[Record], width: int) -> list[int]:
    rows = [cells for _, cells in body[:_SAMPLE_ROWS] if len(cells) == width]
    found = []
    for j, column in enumerate(zip(*rows, strict=True)):
        present = [cell for cell in column if cell.lower() not in NUMERIC_NA_MARKS][:9]
        if 2 * sum(map(looks_numeric, present)) > len(present):
            found.append(j)
    return found


def _is_word(cell: str) -> bool:
    return cell.lower() not in NUMERIC_NA_MARKS and not looks_numeric(cell)


def _is_heading(record: Record, body: list[Record]) -> bool:
    """Whether the row has words above most columns of numbers, and no number above any."""
    if any(map(looks_numeric, record.cells)):
        return False
    cells = [record.cells[j] for j in _numeric_columns(body, len(record.cells))]
    return 2 * sum(map(_is_word, cells)) > len(cells) or (
        bool(cells) and _is_word(cells[-1]) and not cells[0]
    )


def _check_header(heading: Record, body: list[Record], width: int) -> None:
    cells = [""] * (width - len(heading.cells)) + heading.cells
    above = [cells[j] for j in _numeric_columns(body, width)]
    repeats = any(
        cell and len(row) == width and cell == row[j] for _, row in body[:20] for j, cell in enumerate(cells)
    )
    if any(map(looks_numeric, above)) and not any(map(_is_word, above)) and (cells[0] or repeats):
        raise BayesregError(
            f"Line {heading.line} looks like data, not names. If the file has no header, pass "
            f'header="none" (--header none). If those are the names, pass header={heading.line} '
            f"(--header {heading.line}). If the separator was misjudged, give sep= (--sep). {_PICK_LINES}"
        )
    # A survey's questions are followed by their ids, which shows them for a heading even above words.
    skipped = next((k + 1 for k, (_, row) in enumerate(body[:2]) if row[0].startswith('{"ImportId"')), 0)
    while skipped < len(body) and _is_heading(body[skipped], body[skipped + 1 :]):
        skipped += 1
    if skipped:
        data = body[skipped].line if skipped < len(body) else body[-1].line + 1
        raise BayesregError(
            f"Lines {heading.line} and {body[0].line} both look like headings. If the names "
            f"are on the first, with units or questions below them, pass header={heading.line}, "
            f"lines=({data}, None) (--header {heading.line} --lines {data}-). If they are on the second, "
            f"pass header={body[0].line} (--header {body[0].line}). {_PICK_LINES}"
        )


def _with_last_cells(body: list[Record], width: int) -> list[Record]:
    """Some programs omit the empty cells at the end of a row."""
    short = [str(line) for line, cells in body if len(cells) < width]
    if not short or any(not cells[-1] or 2 * len(cells) < width for _, cells in body):
        return body  # the file writes its empty cells, or has scraps that are no rows of this table
    warn(
        f"There are fewer cells than names on {'lines' if short[1:] else 'line'} {listing(short, 4)}, so "
        "the last columns are missing there. If it is another cell that is absent, or a name holds the "
        f"separator, correct the file. {_PICK_LINES}"
    )
    return [Record(line, cells + [""] * (width - len(cells))) for line, cells in body]


def _told_apart(names: list[str]) -> list[str]:
    """A name that comes again gets a number, as in pandas: licence, licence.1."""
    taken, distinct = set(names), dict[str, str]()
    for name in names:
        numbered = (f"{name}.{k}" for k in count(1))
        own = next(each for each in numbered if each not in taken) if name in distinct else name
        taken.add(own)
        distinct[own] = name
    if renamed := [f"{name!r} as {own!r}" for own, name in distinct.items() if own != name]:
        warn(f"The header repeats names, so later columns were renamed: {listing(renamed)}.")
    return list(distinct)


def _names(heading: Record, body: list[Record], width: int) -> list[str]:
    """R writes no heading at all above its row names."""
    names = heading.cells
    labels = [cells[0] for _, cells in body]
    if len(names) == width - 1 > 1 and _are_row_labels(labels):
        # An unquoted separator in every row looks the same, unless the labels just count the rows.
        if suggests_id(names[0]) or labels != [str(k + 1) for k in range(len(labels))]:
            warn(
                f"The header is one name short, so the first column ({labels[0]!r}, ...) was taken for row "
                "labels, as in R. If instead a cell in each row holds the separator, quote it."
            )
        return ["", *names]
    return [names[0].removeprefix("# "), *names[1:]]  # NumPy writes its header as a comment


def _are_row_labels(cells: Sequence[str]) -> bool:
    measured = all(map(looks_numeric, cells)) and not all(map(str.isdecimal, cells))
    return len(set(cells)) == len(cells) and all(cells) and not measured


def _without_notes(body: list[Record], width: int) -> list[Record]:
    """Remove comments, and lone remarks below the table."""
    body = [record for record in body if not (record.cells[0].startswith("#") and len(record.cells) < width)]
    end = len(body)
    while end and width > 1 and _is_note(body[end - 1], body[0], width):
        end -= 1
    if notes := body[end:]:
        first, last = notes[0].line, notes[-1].line
        which = f"lines {first} to {last}, which look" if notes[1:] else f"line {first}, which looks"
        warn(f"Left out {which} like a note below the table: {' '.join(notes[0].cells).strip()[:60]!r}.")
    return body[:end]


def _is_note(record: Record, first: Record, width: int) -> bool:
    if record is first or not _is_word(record.cells[0]):
        return False
    if len(record.cells) < width:
        return not any(map(looks_numeric, record.cells)) and (_filled(record) == 1 or " " in record.cells[0])
    return _filled(record) == 1 and (width > 2 or looks_numeric(first.cells[0]))
