"""The random effects in a formula, such as (1 | site), which formulaic does not parse."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from bayesreg.errors import BayesregError

ALIAS = re.compile(r"_clusters_(\d+)_")

_MARKS = re.compile(r"""'[^']*'|"[^"]*"|[(){}\[\]|]""")
_CALLED = re.compile(r"\w\s*$")
_INTERCEPT = re.compile(r"\(\s*1\s*\|")  # after a name, it lacks a + and is no call
DECLARED = re.compile(r"C\s*\((.*)\)")


def hide_bars(formula: str) -> tuple[str, list[str]]:
    """The formula with an `ALIAS` for each (... | ...), and what was inside each pair of brackets."""
    opened: list[tuple[int, bool]] = []  # where each open bracket is, and whether it belongs to a function
    barred: int | None = None  # where the bracket is that holds a bar
    insides: list[str] = []
    pieces, done = [], 0
    for mark in _MARKS.finditer(formula):
        at = mark.start()
        if mark[0] in "({[":
            follows_name = _CALLED.search(formula[max(at - 20, 0) : at]) and not _INTERCEPT.match(formula, at)
            opened.append((at, mark[0] != "(" or bool(follows_name)))
        elif mark[0] in ")}]" and opened and (start := opened.pop()[0]) == barred:
            pieces += [formula[done:start], f" _clusters_{len(insides)}_ "]
            insides.append(formula[start + 1 : at])
            barred, done = None, at + 1
        elif mark[0] == "|" and not opened:
            raise BayesregError("A random intercept needs brackets around it, as in y ~ x + (1 | site).")
        elif mark[0] == "|" and barred is None and not any(called for _, called in opened):
            barred = opened[-1][0]
    return "".join([*pieces, formula[done:]]), insides


def read_grouping(grouping: str, shown: str, column: Callable[[str], str]) -> Iterator[dict[str, bool]]:
    """The columns of each clustering after a bar, and whether each was written as C(...).

    `column` finds the column that a word means.
    """
    columns: dict[str, bool] = {}
    for nested in grouping.split("/"):
        for word in map(str.strip, nested.split(":")):
            if declared := DECLARED.fullmatch(word):
                word = declared[1].strip()
            if not word or re.search(r"[+*|(),]", word):
                raise BayesregError(
                    f"The clusters in {shown} must be a column, as in (1 | a); the combinations of several, "
                    "(1 | a:b); or nested, (1 | a/b). For crossed clusters, write (1 | a) + (1 | b)."
                )
            columns[column(word)] = bool(declared)
        yield dict(columns)
