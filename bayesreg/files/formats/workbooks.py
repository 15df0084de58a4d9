"""A workbook's sheet as numbered rows of text."""

from __future__ import annotations

import datetime
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from bayesreg._util.names import choose_part
from bayesreg.errors import warn
from bayesreg.files.archives import require_modest_workbook
from bayesreg.files.libraries import optional, reading
from bayesreg.files.numerals import looks_numeric
from bayesreg.files.text.rows import Lines, Record

_EXCEL = (".xlsx", ".xlsm")
WORKBOOKS = (*_EXCEL, ".xls", ".xlsb", ".ods")
_SAMPLE_ROWS = 100


class _Page(NamedTuple):
    title: str
    is_visible: bool
    rows: Callable[[], Iterable[Sequence[Any]]]


def sheet_records(
    content: bytes, suffix: str, sheet: str | int | None, lines: Lines, decimal: str
) -> list[Record]:
    """The rows of the chosen sheet, or of the only visible one that holds a table."""
    with reading("a workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, not values
        require_modest_workbook(content)
        pages = _excel_pages(content) if suffix in _EXCEL else _calamine_pages(content)
        if sheet is None:
            pages = _with_tables(pages)
        if not pages:
            return []
        title = choose_part([page.title for page in pages], sheet, "sheet")
        page = next(page for page in pages if page.title == title)
        records = list(_page_records(page, lines, decimal))
    width = max((len(record.cells) for record in records), default=0)
    return [Record(line, cells + [""] * (width - len(cells))) for line, cells in records]


def _excel_pages(content: bytes) -> list[_Page]:
    import openpyxl

    sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs record the wrong extent
    return [
        _Page(sheet.title, sheet.sheet_state == "visible", partial(sheet.iter_rows, values_only=True))
        for sheet in sheets
    ]


def _calamine_pages(content: bytes) -> list[_Page]:
    calamine = optional("python_calamine")
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))

    def rows(title: str) -> Any:
        return book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)

    return [
        _Page(sheet.name, sheet.visible == calamine.SheetVisibleEnum.Visible, partial(rows, sheet.name))
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]


def _with_tables(pages: list[_Page]) -> list[_Page]:
    filled = [page for page in pages if page.is_visible and next(_page_records(page, Lines(), "."), None)]
    if len(filled) > 1 and len(tables := list(filter(_has_numbers, filled))) == 1:
        warn(f"Read the sheet {tables[0].title!r}, as the others hold only text.")
        return tables
    return filled


def _has_numbers(page: _Page) -> bool:
    records = islice(_page_records(page, Lines(), "."), _SAMPLE_ROWS)
    return any(any(map(looks_numeric, cells)) for _, cells in records)


def _page_records(page: _Page, lines: Lines, decimal: str) -> Iterator[Record]:
    for line, values in enumerate(lines.of(page.rows(), ()), 1):
        if any(cells := [_cell_text(value, decimal) for value in values]):
            yield Record(line, cells)


def _cell_text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, datetime.timedelta):
        return str(pd.Timedelta(value))  # with its days, or 2:30:00 would be a time of day
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).strip()
