"""Files as people save them, read into a data frame."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from bayesreg._util.names import find_column
from bayesreg.errors import BayesregError
from bayesreg.files.archives import COMPRESSORS, decompress, unzip
from bayesreg.files.formats.parquet_order import undeclared_categories, with_sorted_categories
from bayesreg.files.formats.statistical import R_FILES, READSTAT, read_r, read_readstat
from bayesreg.files.formats.value_labels import decode
from bayesreg.files.formats.workbooks import WORKBOOKS, sheet_records
from bayesreg.files.text.layout import find_layout
from bayesreg.files.text.rows import Lines, text_records
from bayesreg.files.text.values import Spelling, read_columns

_PARQUET = (".parquet", ".pq")
_UNREAD = {".numbers": "Save it as .xlsx or CSV"}
_UNREAD |= dict.fromkeys([".tar", ".tgz", ".7z", ".rar", ".zst"], "Unpack it first")
_UNREAD |= dict.fromkeys([".json", ".jsonl", ".nc", ".por"], "Save the table as CSV")


@dataclass(frozen=True)
class Options:
    """Those of `read_table`. None leaves the matter to the file."""

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: int | Literal["none"] | None = None
    lines: tuple[int, int | None] | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    dayfirst: bool | None = None
    missing_marks: str | Iterable[str] | None = None
    text: str | Iterable[str] | None = None

    def refuse(self, kind: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise BayesregError(
                    f"{name}= (--{name.replace('_', '-')}) does not apply to {kind}. Leave it out."
                )

    def allow(self, kind: str, *names: str) -> None:
        self.refuse(kind, *(field.name for field in fields(self) if field.name not in names))


class Contents(NamedTuple):
    """A file's table and, if it is text or a workbook, each column's cells as they were typed."""

    table: pd.DataFrame
    cells: Mapping[str, Sequence[str]] | None = None


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header: int | Literal["none"] | None = None,
    lines: tuple[int, int | None] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    dayfirst: bool | None = None,
    missing_marks: str | Iterable[str] | None = None,
    text: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read a table from delimited text, a workbook, Parquet, or a file of Stata, SPSS, SAS or R.

    The layout is worked out from the file. Where it could be read in two ways, the error names the option
    that settles it.

    Parameters
    ----------
    path
        The file. Its suffix marks a workbook (.xlsx, .xlsm, .xls, .xlsb, .ods), Parquet (.parquet, .pq),
        Stata (.dta), SPSS (.sav, .zsav), SAS (.sas7bdat, .xpt) or R (.rds, .RData, .rda); any other is text.
        Each may be compressed (.gz, .bz2, .xz) or in a .zip.
    sep
        The character between cells, or "tab", or "whitespace".
    decimal, thousands
        The decimal mark and the mark between groups of digits, each "." or ",".
    header
        The line that holds the column names, counting from 1, or "none" to name the columns x0, x1, ....
    lines
        The first and last line of the table, counting from 1. The last may be None. They include the
        header, unless `header` gives an earlier line.
    sheet
        A workbook's sheet, an archive's file or an R workspace's data frame, by name or by position from 1.
    encoding
        The encoding of a text file that is neither UTF-8 nor marked as UTF-16, or of a statistical file that
        does not state its own.
    dayfirst
        Whether 01/02/2024 is in February.
    missing_marks
        The marks for a missing value, in place of the usual ones (NA, ?, ...). An empty cell is always one.
    text
        Columns to leave as text, whatever they look like. One with value labels gives its codes.

    Returns
    -------
    pandas.DataFrame
        Numbers, booleans, dates, durations and text. A column stays text if numbers would spoil it, as they
        would 007, or 1.1 beside 1.10. Value labels become a Categorical in the order of their codes, and row
        labels under a blank heading become the index.

    Notes
    -----
    The .xls, .xlsb and .ods formats and those of Stata, SPSS, SAS and R need the `formats` extra. Text files
    and workbooks are checked cell by cell in memory, so past some tens of millions of cells, use Parquet.

    **These need no option:** commas, semicolons, tabs, bars or spaces between cells; decimal commas and
    grouped digits; currency signs, and percentages, of which 12% is 0.12; any line ending; titles, comments,
    empty rows and padding. `NA`, `N/A`, `NaN`, `NULL`, `#N/A`, `?` and an empty cell are missing values.
    `None`, `-` and `.` are missing only among numbers, dates and booleans.

    **These are settled with a warning:**

    - Totals, subtotals and statistics at the foot are left out if their numbers add up, and any row that is
      marked as a total and stays is named.
    - Notes below the table are left out. Other notes or a second header among the rows are kept, so pick the
      table out with `lines`.
    - If the header repeats a name, the later columns become `name.1`, `name.2` and so on.
    - If a row is shorter than the header, its last cells are missing. If the header is one name short, the
      first column becomes the index.
    - A two-digit year is taken to come last, and to lie between 1969 and 2068.

    **Numerals stay text** if numbers would lose something: leading zeros, an id of 16 digits or more, or two
    spellings of one fraction. `fit` still reads such a column as numbers, unless it is all digits with
    leading zeros. To calculate with it in pandas, call `astype(float)`. A cell such as `1,2` is a number only
    if `decimal=","` is given or the file has decimal commas elsewhere.

    **A workbook** gives the values that were last calculated, with its hidden rows and columns. A formula
    that was never calculated is missing, and so is each cell of a merged range but the first. Number formats
    are not applied. In .xls, .xlsb and .ods, an error such as `#DIV/0!` is missing. Durations become a
    timedelta column and times of day become text, but .ods does not tell a column of durations under a day
    from times of day.

    **Value labels** of Stata, SPSS and R give a Categorical. If only some of a column's numbers have labels,
    as with 99 for "refused", it keeps its numbers, with a warning, unless its codes are text or its labels
    are other numbers. One file may therefore give a column as labels and the next as codes. To get the codes,
    name the column in `text`. To get the labels, give the codes that have none in `missing_marks`. Values
    that the file declares missing are read as missing. SAS keeps its labels in a separate catalogue, which is
    not read, so write `C(code)` in the formula.

    **An R workspace** may hold other objects beside its data frames. Some, such as a fitted `glm`, make the
    whole file unreadable, so save the data frame alone with `saveRDS()`.
    """
    options = Options(sep, decimal, thousands, header, lines, sheet, encoding, dayfirst, missing_marks, text)
    return read_file(path, options).table


def read_file(path: str | os.PathLike[str], options: Options, labels: Collection[str] = ()) -> Contents:
    """`labels` are columns to leave as text, if the file has them and does not store types of its own."""
    if not isinstance(path, str | os.PathLike):
        raise BayesregError(f"read_table needs the path of a file, not a {type(path).__name__}.")
    file = Path(os.path.expanduser(path))  # pathlib's own raises an error on a name such as "~$book.xlsx"
    try:
        if "\0" in str(file):
            raise BayesregError("A file's name cannot hold a NUL character.")
        if file.suffix.lower() in _PARQUET or file.is_dir():
            file.stat()  # for the system's own words if it is not there
            return Contents(_read_parquet(file, options))
        return _read_content(*_unpacked(file, options), labels)
    except OSError as error:
        raise BayesregError(f"{file} cannot be opened: {error.strerror or error}.") from error
    except BayesregError as error:
        raise BayesregError(f"{file.name}: {error}") from None


def _unpacked(file: Path, options: Options) -> tuple[bytes, str, Options]:
    """The table's bytes, the suffix that says what they are, and the options that are still to be used."""
    name, content = file.name, file.read_bytes()
    if (suffix := file.suffix.lower()) == ".zip":
        name, content, sheet = unzip(content, options.sheet)
        options = replace(options, sheet=sheet)
    elif suffix in COMPRESSORS:
        name, content = file.stem, decompress(content, suffix)
    _, point, ending = name.lower().rpartition(".")  # R's workspace is called just ".RData"
    return content, point + ending, options


def _read_content(content: bytes, suffix: str, options: Options, labels: Collection[str]) -> Contents:
    if suffix == ".zip" or suffix in COMPRESSORS:
        raise BayesregError("It is packed twice over. Unpack it first.")
    if suffix in _UNREAD:
        raise BayesregError(f"{suffix} files are not supported. {_UNREAD[suffix]}.")
    if suffix in _PARQUET:
        return Contents(_read_parquet(io.BytesIO(content), options))
    spelling = Spelling.of(options.decimal, options.thousands, options.dayfirst, options.missing_marks)
    marks, text = spelling.marks or (), _listed(options.text)
    if suffix in READSTAT:
        options.allow(f"{READSTAT[suffix].name} files", "encoding", "missing_marks", "text")
        return Contents(decode(read_readstat(content, suffix, options.encoding), marks, text))
    if suffix in R_FILES:
        options.allow("R files", "sheet", "encoding", "missing_marks", "text")
        return Contents(decode(read_r(content, options.sheet, options.encoding), marks, text))
    return _read_cells(content, suffix, options, spelling, labels)


def _read_cells(
    content: bytes, suffix: str, options: Options, spelling: Spelling, labels: Collection[str]
) -> Contents:
    """Text or a workbook, whose layout and types must be worked out."""
    lines = Lines.checked(options.lines, options.header)
    if suffix in WORKBOOKS:
        options.refuse("a workbook", "sep", "encoding")
        records, sep = sheet_records(content, suffix, options.sheet, lines, spelling.decimal or "."), None
    else:
        options.refuse("a text file", "sheet")
        records, sep = text_records(_decode(content, options.encoding), options.sep, lines)
    if options.lines is not None and not records:
        raise BayesregError("There is nothing in the range that lines= (--lines) gives.")
    layout = find_layout(records, options.header, sep)
    text = {find_column(name, layout.names) for name in _listed(options.text)}
    for name in labels:
        with suppress(BayesregError):  # whatever needs the column will say that it is absent
            text.add(find_column(name, layout.names))
    table = pd.DataFrame(read_columns(layout, spelling, sep, text))
    if layout.has_row_labels:
        table = table.set_index(layout.names[0]).rename_axis(None)
    return Contents(table, dict(zip(layout.names, layout.columns, strict=True)))


def _listed(names: Any) -> list[str]:
    if names is None:
        return []
    return list(map(str, names if isinstance(names, Iterable) and not isinstance(names, str) else [names]))


def _decode(content: bytes, encoding: str | None) -> str:
    advice = (
        'Save it as UTF-8, or give its encoding: encoding="cp1252" (--encoding cp1252) is usual for CSV from '
        "Windows. If it is not text at all, end its name with the suffix of its kind, such as .xlsx, "
        ".parquet or .gz."
    )
    encoding = encoding or json.detect_encoding(content)  # UTF-8, unless a byte-order mark says otherwise
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeError as error:
        raise BayesregError(f"It is not {encoding.upper()} text. {advice}") from error
    except LookupError as error:
        raise BayesregError(f"There is no encoding called {encoding!r}. {advice}") from error
    if "\0" in text:
        raise BayesregError(f"It holds NUL bytes, so it is not {encoding.upper()} text. {advice}")
    return text.replace("\ufeff", "")


def _read_parquet(file: Path | io.BytesIO, options: Options) -> pd.DataFrame:
    from pyarrow import parquet

    options.allow("Parquet")
    try:
        is_folder = isinstance(file, Path) and file.is_dir()
        table = pd.read_parquet(file, schema=_common_schema(file) if is_folder else None)
        undeclared = undeclared_categories(parquet.ParquetDataset(file).schema)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise BayesregError(f"It cannot be read as Parquet: {error}") from error
    if table.shape[1] == 0:
        raise BayesregError("It holds no Parquet data.")
    table.attrs = {}  # pandas restores whatever the file's author had there
    return with_sorted_categories(table, undeclared)


def _common_schema(folder: Any) -> Any:
    """Types that hold every file's values, if the files differ. Arrow would impose the first file's."""
    import pyarrow as pa
    from pyarrow import parquet

    files = parquet.ParquetDataset(folder)
    schemas = [files.schema, *(file.physical_schema for file in files.fragments)]
    common = pa.unify_schemas(schemas, promote_options="permissive")
    return None if common == files.schema else common
