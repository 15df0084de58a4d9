"""The ways in which a date, a time of day or a duration is written."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta

import pandas as pd

from bayesreg.errors import BayesregError, warn

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_TIME = r"(?P<time>(?:[T ]+\d\d?:\d\d.*| +\d\d?\.\d\d(?:\.\d\d)?)?)"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}")
# 1.2.10 is more likely a version than a date, so without slashes a short year needs a padded day and month.
_YEAR_LAST = re.compile(rf"(?=.*/|.*\d{{4}}|\d\d.\d\d)(\d\d?)[-/.](\d\d?)[-/.]{_YEAR}{_TIME}")
_MONTH_NAMED = re.compile(rf"(?P<day>\d\d?[- ]{MONTH}|{MONTH} \d\d?(?=,? \d{{4}})),?[- ]{_YEAR}{_TIME}")
DOTTED_TIME = r"(?:[01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d"
_TRAILING_DOTTED_TIME = re.compile(r"(?<= )\d\d?\.\d\d(?:\.\d\d)?$")
_DURATION = re.compile(r"(?:(-?\d{1,5}) days?,? \+?)?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
_ISO_DURATION = re.compile(r"-?PT\d{1,6}H\d\d?M\d\d?(?:\.\d+)?S")
_FIRST_SHORT_YEAR = 69  # as in POSIX

type Place = Callable[[str], str]  # says where in the file a cell is


def looks_like_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED))


def are_dotted_times(cells: Collection[str]) -> bool:
    """Whether cells such as 09.30.00 are times of day, as they could not well be dates."""
    times = [cell for cell in cells if re.fullmatch(DOTTED_TIME, cell)]
    if 2 * len(times) <= len(cells) or any(map(looks_like_date, set(cells).difference(times))):
        return False
    first, second, third = zip(*(map(int, cell.split(".")) for cell in times), strict=True)

    def are_dates(days: Sequence[int], months: Sequence[int]) -> bool:
        return 1 <= min(days) <= max(days) <= 31 and 1 <= min(months) <= max(months) <= 12

    # Points seldom go with the month first, and less often still with nothing but the year 2000.
    return not are_dates(first, second) and not (are_dates(second, first) and any(third))


def read_duration(text: str) -> pd.Timedelta | None:
    """A length of time as pandas, Python or OpenDocument writes it: 1 days 02:30:00, 2:30:00, PT26H30M00S."""
    if _ISO_DURATION.fullmatch(text):
        return pd.Timedelta(text)
    if not (match := _DURATION.fullmatch(text)):
        return None
    days, hours, minutes = (int(part or 0) for part in match.groups()[:3])
    return pd.Timedelta(timedelta(days, float(match[4]), hours=hours, minutes=minutes))


def read_dates(cells: Sequence[str], dayfirst: bool | None, place: Place) -> pd.Series:
    """By cell, its moment in UTC, if the calendar has it. Each cell must look like a date."""
    texts = {cell: _YEAR_FIRST.sub(r"\1-\2-\3\4", cell) for cell in cells}
    year_last = [match for cell in cells if (match := _YEAR_LAST.fullmatch(cell))]
    named = [match for cell in cells if (match := _MONTH_NAMED.fullmatch(cell))]
    if dayfirst is None:
        dayfirst = _find_dayfirst(year_last, place)
    for match in year_last:
        day, month = int(match[2 - dayfirst]), int(match[1 + dayfirst])
        if month > 12 >= day:
            raise BayesregError(f"{place(match[0])} has no month {month}. Check dayfirst= (--dayfirst).")
        texts[match[0]] = f"{_year(match):04}-{month:02}-{day:02}{match['time']}"
    texts |= {match[0]: f"{match['day']} {_year(match)}{match['time']}" for match in named}
    written = pd.Series(texts).str.replace(
        _TRAILING_DOTTED_TIME, lambda time: time[0].replace(".", ":"), regex=True
    )
    moments = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
    if moments.isna().any():
        moments = pd.to_datetime(written, format="mixed", utc=True, errors="coerce")
    return moments.dropna().dt.tz_localize(None).dt.as_unit("us")


def warn_of_short_years(moments: pd.Series, place: Place) -> None:
    dates = (_YEAR_LAST.fullmatch(cell) or _MONTH_NAMED.fullmatch(cell) for cell in moments.index)
    if short := next((date[0] for date in dates if date and len(date["year"]) == 2), None):
        warn(
            f"The date {place(short)} was read as {moments[short].date()}: a two-digit year is taken to come "
            f"last, and to lie between 19{_FIRST_SHORT_YEAR} and 20{_FIRST_SHORT_YEAR - 1}. If that is "
            "wrong, write years in full."
        )


def _year(date: re.Match[str]) -> int:
    year = int(date["year"])
    return year if len(date["year"]) == 4 else year + (2000 if year < _FIRST_SHORT_YEAR else 1900)


def _find_dayfirst(dates: list[re.Match[str]], place: Place) -> bool:
    if any(int(date[1]) > 12 for date in dates):
        return True
    unclear = [date for date in dates if int(date[1]) != int(date[2])]
    if unclear and all(int(date[2]) <= 12 for date in dates):
        raise BayesregError(
            f"The date {place(unclear[0][0])} could have the day or the month first. Pass "
            "dayfirst=True (--dayfirst) or dayfirst=False (--no-dayfirst). If the column holds labels, name "
            "it in text= (--text)."
        )
    return False
