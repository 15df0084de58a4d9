"""The files of Stata, SPSS, SAS and R."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesreg._util.names import choose_part, require_distinct
from bayesreg.errors import BayesregError
from bayesreg.files.archives import decompress
from bayesreg.files.formats.value_labels import Coded
from bayesreg.files.libraries import optional, reading

_DAY = 86_400
_MOST_SECONDS = 9e12  # that 64 bits hold as microseconds


class _Program(NamedTuple):
    """How it counts time, and patterns for the display formats that mark a number as a time."""

    name: str
    reader: str
    origin: str
    seconds_in_tick: float
    ticks_in_day: int  # of a date; 1 where dates are counted in days
    durations: str
    moments: str
    dates: str


_STATA = _Program(
    "Stata",
    "read_dta",
    origin="1960-01-01",
    seconds_in_tick=0.001,
    ticks_in_day=1,
    durations=r"%-?tc(?:HH|Hh|hH|hh):MM.*",
    moments=r"%-?t[cC].*",
    dates=r"%-?t?d.*",
)
_SPSS = _Program(
    "SPSS",
    "read_sav",
    origin="1582-10-14",
    seconds_in_tick=1,
    ticks_in_day=_DAY,
    durations="D?TIME",
    moments="DATETIME|YMDHMS",
    dates="[AEJS]?DATE",
)
_SAS = _Program(
    "SAS",
    "read_sas7bdat",
    origin="1960-01-01",
    seconds_in_tick=1,
    ticks_in_day=1,
    durations="TIME|TIMEAMPM|HHMM|TOD|(?:IS|E|B)8601TM",
    moments="DATETIME|DATEAMPM|MDYAMPM|DTDATE|(?:IS|E|B)8601D[TN]",
    dates="DATE|WEEKDAT[EX]|(?:DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|(?:IS|E|B)8601DA",
)
READSTAT = {
    ".dta": _STATA,
    ".sav": _SPSS,
    ".zsav": _SPSS,
    ".sas7bdat": _SAS,
    ".xpt": _SAS._replace(reader="read_xport"),
}
R_FILES = (".rds", ".rdata", ".rda")

_R_ALONE = (
    "Some of R's objects, such as a fitted glm, cannot be read past. If it holds more than a data frame, "
    "save that alone, with saveRDS()"
)
_R_COMPRESSION = {b"\x1f\x8b": ".gz", b"BZh": ".bz2", b"\xfd7zXZ": ".xz"}
_R_CLASSES = ("data.frame", "Date", "POSIXct", "difftime", "integer64", "haven_labelled")
_R_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": _DAY, "weeks": 7 * _DAY}


class _Classed(NamedTuple):
    """An R object of one of `_R_CLASSES`. rdata alone would give a date or a long integer as a bare float."""

    content: Any
    attributes: Mapping[str, Any]

    def inherits(self, name: str) -> bool:
        return name in self.attributes["class"]


def read_readstat(content: bytes, suffix: str, encoding: str | None) -> Coded:
    program = READSTAT[suffix]
    read = getattr(optional("pyreadstat"), program.reader)
    with reading(f"a file of {program.name}"):
        # Its own conversion would wrap a duration at 24 hours, and fail on a date after the year 9999.
        table, about = read(io.BytesIO(content), encoding=encoding, disable_datetime_conversion=True)
    formats = about.original_variable_types
    columns = {name: _timed(column, formats.get(name) or "", program) for name, column in table.items()}
    return Coded(pd.DataFrame(columns), about.variable_value_labels)


def _timed(column: pd.Series, display: str, program: _Program) -> pd.Series:
    """The column as durations or dates, if its display format says that it holds them."""
    kind = display.rstrip("0123456789.")  # without the width
    if re.fullmatch(program.durations, kind):
        return _durations(column.astype(float) * program.seconds_in_tick)
    if re.fullmatch(program.moments, kind):
        return _moments(column.astype(float) * program.seconds_in_tick, program.origin)
    if re.fullmatch(program.dates, kind):
        return _moments(column.astype(float) // program.ticks_in_day * _DAY, program.origin)
    return column


def _durations(seconds: pd.Series) -> pd.Series:
    seconds = seconds.where(np.isfinite(seconds))
    if (seconds.abs() > _MOST_SECONDS).any():
        raise BayesregError(
            f"Column {seconds.name!r} is marked as dates or times, but one is over 280,000 years away. "
            "Correct its values or its format."
        )
    whole = np.floor(seconds)  # apart, as a float does not hold the microseconds of several centuries
    parts = whole.to_numpy().astype("m8[s]"), (1e6 * (seconds - whole)).round().to_numpy().astype("m8[us]")
    return pd.Series(parts[0] + parts[1], name=seconds.name)


def _moments(seconds: pd.Series, origin: str) -> pd.Series:
    return _durations(seconds) + np.datetime64(origin, "us")


def read_r(content: bytes, choice: str | int | None, encoding: str | None) -> Coded:
    """The data frame that the file holds, or the chosen one of a workspace or a named list."""
    rdata = optional("rdata")
    while suffix := next((each for start, each in _R_COMPRESSION.items() if content.startswith(start)), None):
        content = decompress(content, suffix, "save it with compress = FALSE")  # rdata would set no limit
    with reading("a file of R", _R_ALONE):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about suffixes, and classes such as a tibble's
            warnings.filterwarnings("error", "Exception while decoding")
            objects = _r_objects(rdata, rdata.parser.parse_data(content), encoding)
        frames = {
            str(name): each
            for name, each in objects.items()
            if isinstance(each, _Classed) and each.inherits("data.frame")
        }
        if not frames:
            raise BayesregError("It holds no data frame. Make one in R with as.data.frame().")
        return _r_table(frames[choose_part(list(frames), choice, "data frame")])


def _r_objects(rdata: Any, parsed: Any, encoding: str | None) -> dict[str, Any]:
    """By name. Of a workspace just the data frames are converted, as rdata fails on a function."""
    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, **dict.fromkeys(_R_CLASSES, _Classed)}
    types = rdata.parser.RObjectType

    def convert(part: Any) -> Any:
        try:
            return rdata.conversion.convert(replace(parsed, object=part), classes, default_encoding=encoding)
        except UserWarning as warning:
            raise UnicodeError(str(warning)) from warning

    link, objects = parsed.object, {}
    if link.info.type is not types.LIST:
        held = convert(link)
        return held if isinstance(held, dict) else {"data": held}
    while link.info.type is types.LIST:
        name, (value, link) = convert(link.tag), link.value
        is_classed_list = value.info.type is types.VEC and value.info.object
        if is_classed_list and "data.frame" in convert(value.attributes)["class"]:
            objects[name] = convert(value)
    return objects


def _r_table(frame: _Classed) -> Coded:
    require_distinct(list(map(str, frame.attributes["names"])))
    columns = {str(name): _r_column(str(name), each) for name, each in frame.content.items()}
    table, rows = pd.DataFrame(columns), frame.attributes["row.names"]
    # R stores the row names 1, 2, ... as NA and their count.
    table = table.set_axis(range(1, len(table) + 1) if np.ma.is_masked(rows) else rows.tolist())
    return Coded(table, {str(name): _r_labels(each) for name, each in frame.content.items()})


def _r_column(name: str, held: Any) -> pd.Series:
    if not isinstance(held, _Classed):
        return _r_vector(name, held)
    column, attributes = _r_vector(name, held.content), held.attributes
    if held.inherits("Date") or held.inherits("POSIXct"):
        return _moments(column.astype(float) * (_DAY if held.inherits("Date") else 1), "1970-01-01")
    if held.inherits("difftime"):
        return _durations(column.astype(float) * _R_SECONDS[attributes["units"][0]])
    if held.inherits("integer64"):
        whole = column.to_numpy().view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    missing = column.isin(list(attributes.get("na_values", ())))  # SPSS's own marks, which haven can keep
    if "na_range" in attributes:
        missing |= column.between(*attributes["na_range"])
    return column.mask(missing)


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
