"""Values as labels, and the numerals that may be labels themselves."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from bayesreg._util.names import tidy

_NOT_BARE = re.compile(r"[^-+0-9.eE\n]")
_PADDED = re.compile(r"^0[0-9]", re.MULTILINE)
_LONG = re.compile(r"^[0-9]{16,}$", re.MULTILINE)
_ENDS_IN_ZERO = re.compile(r"^[0-9]+\.[0-9]*[1-9]0+$", re.MULTILINE)


def label(value: Any) -> str:
    """A level as text, the same for 4, 4.0 and '4 ', because one NaN turns a column of integers to floats."""
    if not isinstance(value, float | np.floating):
        return tidy(str(value))
    number = float(value)
    if number.is_integer():
        return str(int(number))
    short = float(f"{number:.6g}")  # single precision holds 0.1 as 0.10000000149, even once it is widened
    return str(short if float(np.float32(short)) == number else number)


def are_padded_codes(numerals: Collection[str]) -> bool:
    """Whether they are all digits, and some begin with a zero, as postal codes do."""
    return all(map(str.isdecimal, numerals)) and any(map(_PADDED.match, numerals))


def would_lose_text(numerals: Collection[str]) -> bool:
    """Whether these may be codes that numbers would spoil: 0117, a long id, or 1.1 beside 1.10.

    A unit or grouped digits show that they are quantities, and 4.0 is just how some programs write 4.
    """
    lines = "\n".join(numerals)
    if _NOT_BARE.search(lines):
        return False
    if _PADDED.search(lines) or _LONG.search(lines):
        return True
    shortened = [numeral.rstrip("0") for numeral in set(_ENDS_IN_ZERO.findall(lines))]
    return len(set(shortened).difference(numerals)) < len(shortened)
