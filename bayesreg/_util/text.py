"""Numbers and small tables, for a terminal and for a notebook."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from html import escape

_BETWEEN_WORDS = re.compile(r"(?<=[ _:/])|(?=[\[(])|(?<=\.)(?=[^\W\d])")
_BEFORE_CAPITAL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_SHORT_WORD = 16


def number(x: float, digits: int = 4) -> str:
    """`x` to so many significant digits. An exact zero is "0", and whole digits are never rounded away."""
    if x == 0 or not math.isfinite(x):
        return f"{x + 0.0:g}"
    scientific = f"{x:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    return f"{x:.{max(digits - 1 - exponent, 0)}f}" if -4 <= exponent < 7 else scientific


def probability(p: float) -> str:
    """For a sentence. An estimate is never called certain or impossible."""
    return "over 0.99" if p >= 0.995 else "under 0.01" if p < 0.005 else f"{p:.2f}"


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def name_pieces(name: str) -> list[str]:
    """The name, cut wherever a line can end without splitting a word."""
    words = _BETWEEN_WORDS.split(name)
    return [
        part for word in words for part in (_BEFORE_CAPITAL.split(word) if word[_SHORT_WORD:] else [word])
    ]


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip() for name, *cells in lines
    )


def html_text(text: str) -> str:
    """Escaped for HTML. Jupyter would typeset what lies between two dollars of one text node."""
    return escape(text).replace("$", "<span>$</span>")


def html_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{html_text(cell)}</th>" for cell in header)
    body = "".join(
        f'<tr><th style="text-align:left">{html_text(name)}</th>'
        f"{''.join(f'<td>{html_text(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
