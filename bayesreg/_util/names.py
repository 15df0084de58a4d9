"""Finding columns by name, and putting names into messages."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from bayesreg.errors import BayesregError

# Marks of direction and of line breaking, which come along with text that is copied from a page.
INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"))
# A name that merely ends in "id" may be a word, such as "acid" or "paid".
_ID_OWNERS = (
    "[fiu]|[gu]u|u?subj|subject|pat|patient|person|participant|resp|respondent|sample|case|record|user|cust|"
    "customer|hh|fam|obs|object|row"
)
_ID_NAME = re.compile(rf"(?i:(?:.*[\W_])?(?:{_ID_OWNERS})?id|unnamed: \d+|row[\W_]?names?|)|.*[a-z]I[dD]")
_ROW_LABEL = re.compile(r"(?i)unnamed: \d+|row[\W_]?(?:names?|id)|")
_PERSON = re.compile(
    r"(?i)(?:subj|subject|patient|participant|respondent|pid|mrn)[\W_]?(?:#|n[or]\.?|num|number)?"
)
_COUNTER_NAME = re.compile(
    r"(?i)#|idx|index|key|level_0|(?:s[rl]?\W*)?n[or]\.?|num(?:ber)?|"
    r"(?:row|obs|observation|case|record|sample|serial|subject|patient|participant|respondent|user|id)"
    r"[\W_]?(?:#|n[or]\.?|num|number|id)?"
)


def listing(items: Iterable[str], most: int = 8) -> str:
    """'a, b and c', cut short where there are many."""
    words = list(items)
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(name: str) -> str:
    """The name as a formula must spell it."""
    return name if name.isidentifier() else f"`{name}`"


def suggestion(name: str, columns: Collection[str]) -> str:
    """A sentence that helps someone who asked for a column that is not there."""
    folded = {_folded(column): column for column in columns}
    if close := difflib.get_close_matches(_folded(name), folded, n=3):
        return f"Did you mean {' or '.join(repr(folded[match]) for match in close)}?"
    return f"The columns are {listing(map(repr, columns), 20)}."


def find_column(name: str, columns: Collection[str]) -> str:
    """The column of that name or, failing that, the only one that differs just in letter case or padding."""
    if name in columns:
        return name
    alike = [column for column in columns if _folded(column) == _folded(name)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise BayesregError(f"{name!r} could be {' or '.join(map(repr, alike))}. Spell it exactly.")
    raise BayesregError(f"There is no column {name!r}. {suggestion(name, columns)}")


def choose_part(names: Sequence[str], choice: str | int | None, kind: str) -> str:
    """One of a file's sheets or other parts: by name, by position from 1, or the only one."""
    chosen = [name for name in names if choice is None or name == choice]
    chosen = chosen or [name for k, name in enumerate(names, 1) if str(k) == str(choice)]
    if len(chosen) == 1:
        return chosen[0]
    fault = f"Several {kind}s hold data" if chosen else f"There is no {kind} {choice!r}"
    raise BayesregError(f"{fault}. Choose among {listing(map(repr, names), 20)} with sheet= (--sheet).")


def require_distinct(names: Collection[str], what: str = "column") -> None:
    if len(set(names)) < len(names):
        repeated = [repr(name) for name, count in Counter(names).items() if count > 1]
        raise BayesregError(f"More than one {what} is called {listing(repeated)}. Give each its own name.")


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def names_a_unit(name: str) -> bool:
    """Whether the name is that of an id of something, such as a patient, that can have several rows."""
    return bool(_PERSON.fullmatch(name)) or (is_id_name(name) and not _ROW_LABEL.fullmatch(name))


def suggests_id(name: str) -> bool:
    """Whether the name is an id's, or one such as "No." or "index" that a row number often has."""
    return is_id_name(name) or bool(_COUNTER_NAME.fullmatch(name))


def tidy(text: str) -> str:
    """Text without the differences nobody can see: padding, kinds of space, and how accents are coded."""
    return unicodedata.normalize("NFC", " ".join(text.translate(INVISIBLE).split()))


def _folded(name: str) -> str:
    return tidy(name).casefold()
