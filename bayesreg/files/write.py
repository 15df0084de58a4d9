"""Tables as CSV that a spreadsheet opens without running anything."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from bayesreg.files.numerals import looks_numeric


def to_csv(
    frame: pd.DataFrame, *, index: bool = True, copied: Collection[str] = (), digits: int | None = None
) -> str:
    """The frame as CSV. Text that would start a formula gets an apostrophe in front; numbers do not.

    The `copied` columns hold a file's cells as text, and the numbers among those count as numbers.
    """
    if index:
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    safe = pd.DataFrame(
        {
            j: column
            if is_numeric_dtype(column.dtype)
            else column.astype(object).map(_as_copy if name in copied else _as_text)
            for j, (name, column) in enumerate(frame.items())
        }
    )
    # Ending lines with CRLF makes the writer quote a lone CR, which would otherwise start a new row.
    header, rounding = [_as_text(name) for name in frame.columns], digits and f"%.{digits}g"
    text = safe.to_csv(header=header, index=False, lineterminator="\r\n", float_format=rounding)
    pieces = text.split('"')
    pieces[::2] = [outside.replace("\r\n", "\n") for outside in pieces[::2]]
    return '"'.join(pieces)


def _as_copy(value: Any) -> Any:
    return value if isinstance(value, str) and looks_numeric(value) else _as_text(value)


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and starts_formula(value) else value


def starts_formula(text: str) -> bool:
    return text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@"))
