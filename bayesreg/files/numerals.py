"""The ways in which one number is written."""

from __future__ import annotations

import re

from bayesreg._util.names import INVISIBLE

NA_MARKS = frozenset(["", "NA", "N/A", "n/a", "NaN", "nan", "?", "NULL", "null", "#N/A", "<NA>", "\\N"])
# Among numbers these can only be missing values. Among words, "None" and "-" are levels.
NUMERIC_NA_MARKS = frozenset([*map(str.lower, NA_MARKS), "none", "nat", "n.a.", ".", "-", "--", "–", "—"])
FIRST_INEXACT = 2.0**53  # from here on, a float stands for more than one whole number
TRUTHS = {"true": 1.0, "false": 0.0}
CURRENCIES = "$€£¥₹₩₽₺₪"
OTHER_MARK = {".": ",", ",": "."}

_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE | re.ASCII)
_UNITS = f"{CURRENCIES}%"
_PLAIN = {
    **INVISIBLE,
    **str.maketrans("−–\xa0\u202f\u2009’０１２３４５６７８９．，－", "--   '0123456789.,-"),
}


def _pattern(decimal: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{OTHER_MARK[decimal]} ']"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}|\d+"
    digits = rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    sign = "[-+]?"
    return re.compile(rf"({sign})(?:[{CURRENCIES}] ?({sign}))?({digits})(?: ?[{_UNITS}])?", re.ASCII)


_NUMERAL = {decimal: _pattern(decimal) for decimal in ".,"}
_BARE = {
    decimal: str.maketrans({decimal: ".", other: None, " ": None, "'": None})
    for decimal, other in OTHER_MARK.items()
}


def in_ascii(numeral: str) -> str:
    return numeral if numeral.isascii() else numeral.translate(_PLAIN)


def read_numeral(cell: str, decimal: str) -> float | None:
    """The value under that decimal mark. 12% is 0.12, and an accountant's (3) is −3."""
    text = in_ascii(cell)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    match = _NUMERAL[decimal].fullmatch(text)
    if not match or (match[1] and match[2]):
        return float(text) if _INFINITY.fullmatch(text) else None
    digits, _, exponent = match[3].translate(_BARE[decimal]).lower().partition("e")
    return float(f"{match[1] or match[2] or ''}{digits}e{int(exponent[:9] or 0) - 2 * text.endswith('%')}")


def looks_numeric(cell: str) -> bool:
    return read_numeral(cell, ".") is not None or read_numeral(cell, ",") is not None


def unit_of(cell: str) -> str:
    return "".join(unit for unit in _UNITS if unit in cell)
