"""The files of Stata, SPSS, SAS and R."""

from __future__ import annotations

import io
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesreg._names import choose_part, listing, require_distinct
from bayesreg.errors import BayesregError, warn
from bayesreg.files.archives import decompress
from bayesreg.files.codebook import IF_MISSING
from bayesreg.files.labels import label
from bayesreg.files.libraries import optional, reading
from bayesreg.files.numerals import read_numeral
from bayesreg.files.source import remember

READSTAT = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
R_FILES = (".rds", ".rdata", ".rda")

_R_COMPRESSION = {b"\x1f\x8b": ".gz", b"BZh": ".bz2", b"\xfd7zXZ": ".xz"}
_R_CLASSES = ("data.frame", "Date", "POSIXct", "difftime", "integer64", "haven_labelled")
_R_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


class _Classed(NamedTuple):
    """An R object of one of `_R_CLASSES`. rdata alone would give a date or a long integer as a bare float."""

    content: Any
    attributes: Mapping[str, Any]

    def inherits(self, name: str) -> bool:
        return name in self.attributes["class"]


def read_readstat(content: bytes, suffix: str, encoding: str | None, marks: Collection[str]) -> pd.DataFrame:
    program, reader = READSTAT[suffix]
    read = getattr(optional("pyreadstat"), reader)
    with reading(f"a file of {program}"):
        table, about = read(io.BytesIO(content), encoding=encoding, dates_as_pandas_datetime=True)
    labels = about.variable_value_labels
    columns = {name: _decoded(column, labels.get(name, {}), marks) for name, column in table.items()}
    return _with_labels(pd.DataFrame(columns), labels)


def read_r(
    content: bytes, choice: str | int | None, encoding: str | None, marks: Collection[str]
) -> pd.DataFrame:
    """The data frame that the file holds, or the chosen one of a workspace or a named list."""
    rdata = optional("rdata")
    while suffix := next((each for start, each in _R_COMPRESSION.items() if content.startswith(start)), None):
        content = decompress(content, suffix, "save it with compress = FALSE")  # rdata would set no limit
    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, **dict.fromkeys(_R_CLASSES, _Classed)}
    with reading("a file of R"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about suffixes, and classes such as a tibble's
            warnings.filterwarnings("error", "Exception while decoding")
            parsed = rdata.parser.parse_data(content)
            held = rdata.conversion.convert(parsed, classes, default_encoding=encoding)
        objects = held if isinstance(held, dict) else {"data": held}
        frames = {
            str(name): each
            for name, each in objects.items()
            if isinstance(each, _Classed) and each.inherits("data.frame")
        }
        if not frames:
            raise BayesregError("It holds no data frame. Make one in R with as.data.frame().")
        return _r_table(frames[choose_part(list(frames), choice, "data frame")], marks)


def _r_table(frame: _Classed, marks: Collection[str]) -> pd.DataFrame:
    require_distinct(list(map(str, frame.attributes["names"])))
    columns = {str(name): _r_column(str(name), each, marks) for name, each in frame.content.items()}
    table, rows = pd.DataFrame(columns), frame.attributes["row.names"]
    # R stores the row names 1, 2, ... as NA and their count.
    table = table.set_axis(range(1, len(table) + 1) if np.ma.is_masked(rows) else rows.tolist())
    return _with_labels(table, {str(name): _r_labels(each) for name, each in frame.content.items()})


def _r_column(name: str, held: Any, marks: Collection[str]) -> pd.Series:
    if not isinstance(held, _Classed):
        return _decoded(_r_vector(name, held), {}, marks)
    column, attributes = _r_vector(name, held.content), held.attributes
    if held.inherits("Date") or held.inherits("POSIXct"):
        seconds = column.astype(float) * (_R_SECONDS["days"] if held.inherits("Date") else 1)
        return pd.to_datetime((1e6 * seconds.where(np.isfinite(seconds))).round(), unit="us")
    if held.inherits("difftime"):
        return pd.to_timedelta(column.astype(float) * _R_SECONDS[attributes["units"][0]], unit="s")
    if held.inherits("integer64"):
        whole = column.to_numpy().view(np.int64)
        return _decoded(pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)), {}, marks)
    missing = column.isin(list(attributes.get("na_values", ())))  # SPSS's own marks, which haven can keep
    if "na_range" in attributes:
        missing |= column.between(*attributes["na_range"])
    return _decoded(column.mask(missing), _r_labels(held), marks)


def _r_labels(held: Any) -> dict[Any, str]:
    codes = held.attributes.get("labels") if isinstance(held, _Classed) else None
    if codes is None or not hasattr(codes, "coords"):  # rdata drops the names of a vector of text
        return {}
    return dict(zip(codes.values.tolist(), codes["dim_0"].values, strict=True))


def _r_vector(name: str, held: Any) -> pd.Series:
    if isinstance(held, dict | list):
        return pd.Series(list(held.values() if isinstance(held, dict) else held), dtype=object, name=name)
    if isinstance(held, pd.Categorical):
        return pd.Series(held.rename_categories(str), name=name)
    values = np.ma.asarray(held)
    if values.size != len(values):
        raise BayesregError(f"Column {name!r} is a matrix. Give each of its columns a name of its own in R.")
    data, missing = values.data.reshape(-1), np.ma.getmaskarray(values).reshape(-1)
    dtype = {"b": "boolean" if missing.any() else bool, "i": np.int64, "U": "str", "O": "str"}.get(
        data.dtype.kind
    )
    return pd.Series(data, dtype=dtype, name=name).mask(missing)


def _decoded(column: pd.Series, labels: Mapping[Any, str], marks: Collection[str]) -> pd.Series:
    """The column with missing values for its marks, and as a category if each of its values has a label."""
    if column.dtype.kind in "fi":
        column = column.mask(column.isin([read_numeral(mark, ".") for mark in marks if mark]))
    elif isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        column = column.mask(column.isin(["", *marks]))  # these programs write missing text as a blank
    present = column.dropna().unique().tolist() if labels else []
    if not (labelled := sorted(value for value in present if value in labels)):
        return column
    if len(labelled) < len(present):
        examples = listing((f"{label(value)} is {str(labels[value])!r}" for value in labelled), 4)
        warn(f"Column {column.name!r} keeps its values, as only some have labels: {examples}. {IF_MISSING}")
        return column
    names = _distinct(labels)
    return column.map(names).astype(pd.CategoricalDtype([names[value] for value in labelled]))


def _distinct(labels: Mapping[Any, str]) -> dict[Any, str]:
    """The value labels, with its code after each that several codes share."""
    uses = Counter(labels.values())
    return {
        code: str(text) if uses[text] == 1 else f"{text} ({label(code)})" for code, text in labels.items()
    }


def _with_labels(table: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]]) -> pd.DataFrame:
    """The table, which now remembers the value labels of each column that has some."""
    as_text = {
        name: {label(code): label(text) for code, text in _distinct(each).items()}
        for name, each in labels.items()
        if each
    }
    if as_text:
        remember(table, value_labels=as_text)
    return table
