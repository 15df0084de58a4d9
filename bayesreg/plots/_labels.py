"""Names as labels."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable

from bayesreg._util.text import name_pieces

TITLE_LINES = 6  # that a name may take above its panel

_GREEK = {"sigma": "σ", "lam": "λ"}


def symbol(parameter: str) -> str:
    """Its Greek letter if it is known by one, and otherwise its name."""
    return _GREEK.get(parameter, parameter)


def label(name: object, most: int = 28, lines: int = 1) -> str:
    """At most so many lines of `most` letters, in which matplotlib finds no mathematics."""
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn", "Zl", "Zp") else c for c in str(name))
    wrapped = [""]
    for piece in name_pieces(text):
        if wrapped[-1] and len(wrapped[-1] + piece.rstrip()) > most:
            wrapped.append("")
        wrapped[-1] += piece
    if len(wrapped) <= lines and all(len(line.rstrip()) <= most for line in wrapped):
        text = "\n".join(line.rstrip() for line in wrapped)
    else:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    return text.replace("$", r"\$")


def labels(names: Iterable[str], positions: Iterable[int], most: int = 28, lines: int = 1) -> list[str]:
    """As `label`, with the column's number where shortening would make two alike."""
    texts = [label(name, most, lines) for name in names]
    counts = Counter(texts)
    return [
        f"{text} #{j + 1}" if counts[text] > 1 else text for text, j in zip(texts, positions, strict=True)
    ]


def room_for_titles(titles: Iterable[str]) -> float:
    """The inches that a panel needs for any lines after the first."""
    return 0.15 * max((title.count("\n") for title in titles), default=0)
