"""Columns of text as numbers, booleans, dates or words, by the conventions that the file itself shows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.files.labels import would_lose_text
from bayesreg.files.numerals import (
    FIRST_INEXACT,
    NA_MARKS,
    NUMERIC_NA_MARKS,
    OTHER_MARK,
    in_ascii,
    looks_numeric,
    read_numeral,
    unit_of,
)
from bayesreg.files.text.dates import (
    are_dotted_times,
    looks_like_date,
    read_dates,
    read_duration,
    warn_of_short_years,
)
from bayesreg.files.text.layout import Layout

_NOT_PLAIN = {mark: re.compile(rf"[^-+0-9eE{mark}]") for mark in ".,"}
_COUNT = re.compile(r"0|[1-9][0-9]{0,14}")
_CHOICES = re.compile(r"[0-9]{1,3}|[1-9][0-9]?(?:,[1-9][0-9]?)+")
_IF_LABELS = "If the column holds labels, name it in text= (--text)."


@dataclass(frozen=True)
class Spelling:
    """What the caller said about how values are written. None leaves the matter to the file."""

    decimal: str | None
    thousands: str | None
    dayfirst: bool | None
    marks: frozenset[str] | None

    @classmethod
    def of(
        cls,
        decimal: str | None,
        thousands: str | None,
        dayfirst: bool | None,
        marks: str | Iterable[str] | None,
    ) -> Spelling:
        if (
            decimal not in (None, ".", ",")
            or thousands not in (None, ".", ",")
            or (decimal and decimal == thousands)
        ):
            raise BayesregError(
                'decimal= (--decimal) and thousands= (--thousands) must differ, each "." or ",".'
            )
        if dayfirst not in (None, True, False):
            raise BayesregError(f"dayfirst must be True or False, not {dayfirst!r}.")
        if marks is not None:
            given = marks if isinstance(marks, Iterable) and not isinstance(marks, str) else [marks]
            marks = frozenset(["", *(str(mark).strip() for mark in given)])
        return cls(decimal or OTHER_MARK.get(thousands or ""), thousands, dayfirst, marks)

    def is_gap(self, cell: str, *, among_numbers: bool) -> bool:
        if self.marks is not None:
            return cell in self.marks
        return cell.lower() in NUMERIC_NA_MARKS if among_numbers else cell in NA_MARKS


@dataclass(frozen=True)
class _Column:
    name: str
    cells: Sequence[str]
    lines: list[int]

    def place(self, cell: str) -> str:
        return f"{cell!r} (line {self.lines[self.cells.index(cell)]}, column {self.name!r})"


def read_columns(
    layout: Layout, spelling: Spelling, sep: str | None, text: Collection[str]
) -> dict[str, Any]:
    """Each column's values. `sep` is None for a workbook, and the columns named in `text` stay as typed."""
    columns = [
        _Column(name, cells, layout.lines) for name, cells in zip(layout.names, layout.columns, strict=True)
    ]
    values = {}
    if layout.has_row_labels and not all(map(_COUNT.fullmatch, columns[0].cells)):
        values[columns[0].name] = pd.array(columns[0].cells, dtype="str")
    values |= {column.name: _text(column, spelling) for column in columns if column.name in text}
    rest = [column for column in columns if column.name not in values]
    numeric = {column.name: column for column in rest if _is_mostly_numeric(column, spelling)}
    decimal = spelling.decimal or _find_decimal(list(numeric.values()), spelling, sep)
    for column in rest:
        is_number = column.name in numeric
        values[column.name] = _numbers(column, spelling, decimal) if is_number else _words(column, spelling)
    return {name: values[name] for name in layout.names}


def _text(column: _Column, spelling: Spelling) -> Any:
    cells = [None if spelling.is_gap(cell, among_numbers=False) else cell for cell in column.cells]
    return pd.array(cells, dtype="str")


def _is_mostly_numeric(column: _Column, spelling: Spelling) -> bool:
    if all(map(looks_numeric, column.cells[:: max(1, len(column.cells) // 9)])):
        return True
    counts = Counter(cell for cell in column.cells if not spelling.is_gap(cell, among_numbers=True))
    return 2 * sum(count for cell, count in counts.items() if looks_numeric(cell)) > counts.total()


def _find_decimal(columns: list[_Column], spelling: Spelling, sep: str | None) -> str:
    """The mark that some cell can only be read with. 1,234 and 1.234 alone prove nothing."""
    proof: dict[str, str] = {}
    ambiguous: dict[str, str] = {}
    lists = []
    for column in columns:
        text = "".join(column.cells)
        if "," in text and (listed := _possible_list(column, spelling, sep)):
            lists.append(column.place(listed))
            continue
        for mark in ".,":
            if mark not in text or (mark in proof and text.count(OTHER_MARK[mark]) == 0):
                continue
            for cell in column.cells:
                readings = [each for each in ".," if mark in cell and read_numeral(cell, each) is not None]
                found, key = (proof, readings[0]) if len(readings) == 1 else (ambiguous, mark)
                if readings and key not in found:
                    found[key] = column.place(cell)
                if len(readings) == 1 and OTHER_MARK[mark] not in text:
                    break
    if "." in ambiguous and not proof:
        for column in columns:
            if padded := _grouped_with_points(column):
                raise _ambiguous(column.place(padded), ".")
    if "." in ambiguous and (sep in (",", None) or (sep != ";" and not proof and "," not in ambiguous)):
        proof.setdefault(".", ambiguous["."])  # points seldom group digits without semicolons
    if lists and "," not in proof:
        raise BayesregError(
            f"{lists[0]} could be a list of choices or a number with a decimal comma. For lists, name the "
            'column in text= (--text). For numbers, pass decimal="," (--decimal ,).'
        )
    if len(proof) == 2:
        raise BayesregError(
            f"{proof['.']} needs a decimal point, but {proof[',']} needs a decimal comma. Correct one, or "
            f"say which is meant with decimal= (--decimal). {_IF_LABELS}"
        )
    if ambiguous and not proof:
        mark, place = next(iter(ambiguous.items()))
        raise _ambiguous(place, mark)
    return next(iter(proof), ".")


def _possible_list(column: _Column, spelling: Spelling, sep: str | None) -> str | None:
    """A cell such as 1,2, if the whole column looks like the answers to "tick all that apply"."""
    cells = [cell for cell in dict.fromkeys(column.cells) if not spelling.is_gap(cell, among_numbers=True)]
    cells = [cell for cell in cells if any(map(str.isdecimal, cell))]  # "other" is a choice too
    if sep == ";" or not all(map(_CHOICES.fullmatch, cells)):  # semicolons go with decimal commas
        return None
    has_single_choices = any(map(str.isdecimal, cells))
    return next((cell for cell in cells if "," in cell), None) if sep == "," or has_single_choices else None


def _grouped_with_points(column: _Column) -> str | None:
    """Whoever wrote 12.500 for twelve and a half would have written 850 as 850.000."""
    padded = next((cell for cell in column.cells if cell.endswith("0") and "." in cell), None)
    return padded if padded and any(cell.isdecimal() and int(cell[:9]) for cell in column.cells) else None


def _ambiguous(place: str, mark: str) -> BayesregError:
    return BayesregError(
        f'In {place}, "{mark}" could mark decimals or thousands. Pass decimal="{mark}" (--decimal {mark}) or '
        f'thousands="{mark}" (--thousands {mark}), or correct the cell. {_IF_LABELS}'
    )


def _numbers(column: _Column, spelling: Spelling, decimal: str) -> Any:
    """Numbers; or, if some cell is not one, text in which just those cells are refused when it is used."""
    if (plain := _plain_numbers(column.cells, spelling, decimal)) is not None:
        return _unless_codes(column, plain, decimal)
    cells = [cell for cell in dict.fromkeys(column.cells) if not spelling.is_gap(cell, among_numbers=True)]
    values = {cell: value for cell in cells if (value := read_numeral(cell, decimal)) is not None}
    if units := Counter(unit_of(cell) for cell in values if values[cell]):
        unit = units.most_common(1)[0][0]
        if odd := [cell for cell in values if values[cell] and unit_of(cell) != unit]:
            usual = next(cell for cell in values if values[cell] and unit_of(cell) == unit)
            raise BayesregError(
                f"{column.place(odd[0])} and {usual!r} are in different units. Write them alike. "
                + _IF_LABELS
            )
    if spelling.marks is not None:  # -999 also marks -999.0
        marks = {read_numeral(mark, decimal) for mark in spelling.marks}
        cells = [cell for cell in cells if cell not in values or values[cell] not in marks]
        values = {cell: value for cell, value in values.items() if value not in marks}
    if not spelling.thousands:
        _require_clear_grouping(column, values, decimal)
    if len(values) == len(cells):
        return _unless_codes(column, np.array([values.get(cell, np.nan) for cell in column.cells]), decimal)
    texts = {cell: cell for cell in cells}
    # Such a column may yet be used as numbers, by code that does not know the file's conventions.
    texts |= {
        cell: repr(value).removesuffix(".0")
        if _NOT_PLAIN[decimal].search(in_ascii(cell))
        else in_ascii(cell).replace(",", ".")
        for cell, value in values.items()
    }
    return pd.array([texts.get(cell) for cell in column.cells], dtype="str")


def _plain_numbers(cells: Sequence[str], spelling: Spelling, decimal: str) -> Floats | None:
    """The quick way, for a column of nothing but digits, signs, exponents and the decimal mark."""
    if spelling.marks is not None or _NOT_PLAIN[decimal].search("".join(cells)):
        return None
    if decimal == "," or "" in cells:
        cells = [cell.replace(",", ".") or "nan" for cell in cells]
    try:
        return np.fromiter(map(float, cells), np.float64)
    except ValueError:
        return None


def _require_clear_grouping(column: _Column, values: dict[str, float], decimal: str) -> None:
    """One 1,234 among values like 1.233 is more likely a slip than a thousand times larger."""
    mark = OTHER_MARK[decimal]
    grouped = [cell for cell in values if mark in cell]
    if grouped and all(read_numeral(cell, mark) is not None for cell in grouped):
        others = [cell for cell in values if mark not in cell]
        if any(decimal in cell or abs(values[cell]) >= 1000 for cell in others):
            raise _ambiguous(column.place(grouped[0]), mark)


def _unless_codes(column: _Column, values: Floats, decimal: str) -> Any:
    """The numbers, unless they would lose what may be codes. Those get a decimal point, to fit as numbers."""
    cells = set(compress(column.cells, (~np.isnan(values)).tolist()))
    if decimal == "," and any("." in cell for cell in cells):  # grouped digits
        return _narrowed(values)
    texts = {cell: in_ascii(cell).replace(decimal, ".") for cell in cells}
    if would_lose_text(texts.values()):
        return pd.array([texts.get(cell) for cell in column.cells], dtype="str")
    return _narrowed(values)


def _narrowed(values: Floats) -> np.ndarray:
    whole = np.all((np.abs(values) < FIRST_INEXACT) & (values == np.round(values)))
    return values.astype(np.int64) if whole else values


def _words(column: _Column, spelling: Spelling) -> Any:
    cells = [cell for cell in dict.fromkeys(column.cells) if not spelling.is_gap(cell, among_numbers=False)]
    if not cells:
        return np.full(len(column.cells), np.nan)
    known = [cell for cell in cells if not spelling.is_gap(cell, among_numbers=True)]
    if known and all(cell.lower() in ("true", "false") for cell in known):
        truths = {cell: cell.lower() == "true" for cell in known}
        flags = pd.array([truths.get(cell) for cell in column.cells], dtype="boolean")
        return flags if flags.isna().any() else flags.to_numpy(bool)
    texts = {cell: cell for cell in cells}
    if any(" day" in cell or "PT" in cell for cell in known):  # 2:30:00 alone may be a time of day
        durations = {cell: length for cell in known if (length := read_duration(cell)) is not None}
        if len(durations) == len(known):
            return pd.Series(durations).reindex(list(column.cells)).array
    if (
        known
        and not are_dotted_times(known)
        and 2 * len(dated := list(filter(looks_like_date, known))) > len(known)
    ):
        moments = read_dates(dated, spelling.dayfirst, column.place)
        warn_of_short_years(moments, column.place)
        if len(moments) == len(known):
            return moments.reindex(list(column.cells)).array
        # As with numbers, just the stray cells are refused when the column is used.
        texts = {cell: cell for cell in known} | moments.astype(str).to_dict()
    return pd.array([texts.get(cell) for cell in column.cells], dtype="str")
