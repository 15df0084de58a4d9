"""Which of the levels that a fit learned each label of a new column means."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from functools import cached_property

import pandas as pd

from bayesreg._util.names import counted, listing
from bayesreg.encoding.columns.cells import as_labels, label, relabeled
from bayesreg.errors import BayesregError, warn
from bayesreg.files.numerals import FIRST_INEXACT, TRUTHS, looks_numeric, read_numeral
from bayesreg.files.text.dates import looks_like_date, read_dates, read_duration

_WHOLE = re.compile(r"-?[0-9]{1,400}")
_DECORATION = re.compile(r"^\+|(?<=\d)\.0+$")
_AS_TEXT = "Give the column as text, written as in training; for a file, name it in text= (--text)."


class Levels:
    """A label means the level that is spelled like it or else the one that is the same number or date."""

    def __init__(self, column: str, levels: Iterable[str]) -> None:
        self.column = column
        self.levels = dict.fromkeys(levels)

    def match(self, column: pd.Series) -> pd.Categorical:
        """The column's labels, with each that means a level spelled as that level is."""
        labels = as_labels(column)
        texts = labels.categories.tolist()
        dtype = (
            column.dtype.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
        )
        if texts and dtype.kind != "O":
            self._require_values_to_suffice(texts, are_floats=dtype.kind == "f")
        found = self.find(texts)
        if texts and self.levels and not found and dtype.kind != "b":
            self._check_kind(texts, column)
        self._check_respellings(found)
        if self._rivals:
            self._warn_of_other_spellings([text for text in texts if text not in found])
        return relabeled(labels, found)

    def find(self, texts: Collection[str]) -> dict[str, str]:
        """The level of each label that has one."""
        found = {text: text for text in texts if text in self.levels}
        if len(found) == len(texts) or self._rivals:
            return found
        for text, meanings in _meanings(texts).items():
            if text not in found and (level := self._same_value(text, meanings)) is not None:
                found[text] = level
        return found

    def _same_value(self, text: str, meanings: set[Hashable]) -> str | None:
        alike = [level for meaning in meanings for level in self._by_meaning.get(meaning, [])]
        if not self._by_meaning.keys() <= {0, 1}:  # True is 1 only where the other level is 0
            alike = [level for level in alike if (level.lower() in TRUTHS) == (text.lower() in TRUTHS)]
        if alike and (len(meanings) > 1 or len(self._meanings[alike[0]]) > 1):
            raise BayesregError(
                f"Column {self.column!r} has {text!r}, which may or may not be the level {min(alike)!r}, as "
                f"one of them can be read in two ways. {_AS_TEXT}"
            )
        if not alike and _is_long(text) and self._are_floats and label(float(text)) in self.levels:
            raise BayesregError(
                f"Column {self.column!r} has {text!r}, but the fit was given floats, which have lost the "
                "last digits of such long ids. Fit again with the column as text."
            )
        return alike[0] if alike else None

    def _require_values_to_suffice(self, texts: list[str], *, are_floats: bool) -> None:
        """A number or a date does not say how it was written."""
        if self._rivals:
            raise BayesregError(
                f"Column {self.column!r} holds values such as {texts[0]}, and not text, which cannot tell "
                f"levels such as {listing(map(repr, self._rivals))} apart. {_AS_TEXT}"
            )
        if are_floats and any(map(_is_long, texts)) and not self._are_floats:
            raise BayesregError(
                f"Column {self.column!r} holds floats, which have lost the last digits of such long ids. "
                + _AS_TEXT
            )

    def _check_kind(self, unseen: list[str], column: pd.Series) -> None:
        """Nothing but numbers where the levels are words, or the reverse, may be the same levels recoded."""
        if not set(map(looks_numeric, unseen)).isdisjoint(map(looks_numeric, self.levels)):
            return
        fault = (
            f"Column {self.column!r} has {listing(map(repr, unseen), 4)}, but the training rows had "
            f"{listing(map(repr, self.levels), 4)}. If these are codes and their labels, write them as in "
            "training. A file's value labels give way to their codes with text= (--text), and codes to their "
            "labels once those that have none are in missing_marks= (--missing-marks)."
        )
        if column.dtype.kind in "fiu" or isinstance(column.dtype, pd.CategoricalDtype):
            raise BayesregError(f"{fault} If they are new levels, give them as text.")
        warn(fault)  # a word such as "new" is a natural name for a new cluster

    def _check_respellings(self, found: dict[str, str]) -> None:
        """A spreadsheet drops the zeros of 007 and of 1.10, but they may also set two codes apart."""
        spellings: dict[str, str] = {}
        for text, level in found.items():
            if looks_numeric(text) and _undecorated(spellings.setdefault(level, text)) != _undecorated(text):
                raise BayesregError(
                    f"Column {self.column!r} has both {spellings[level]!r} and {text!r}, and the fit has one "
                    f"level for that number, {level!r}. Write them alike if they are the same. If not, leave "
                    "out the rows of the new one."
                )
        guesses = [
            f"{text!r}, which was taken for the level {level!r}"
            for level, text in spellings.items()
            if looks_numeric(level) and _undecorated(text) != _undecorated(level)
        ]
        if guesses:
            others = f" The same goes for {counted(len(guesses) - 1, 'other label')}." if guesses[1:] else ""
            warn(
                f"Column {self.column!r} has {guesses[0]}, as they are the same number.{others} If they are "
                "different labels, leave out those rows."
            )

    def _warn_of_other_spellings(self, unseen: list[str]) -> None:
        """Where spelling sets some levels apart, another spelling of a known number is a new label."""
        for text, meanings in _meanings(unseen).items():
            if alike := [level for meaning in meanings for level in self._by_meaning.get(meaning, [])]:
                warn(
                    f"Column {self.column!r} has {text!r}, which was taken for a new label and not for "
                    f"{min(alike)!r}, since the fit tells {listing(map(repr, self._rivals))} apart. "
                    "If it is the same label, write it as in training."
                )
                return

    @cached_property
    def _meanings(self) -> dict[str, set[Hashable]]:
        return _meanings(self.levels)

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[str]]:
        found: dict[Hashable, list[str]] = {}
        for level, meanings in self._meanings.items():
            for meaning in meanings:
                found.setdefault(meaning, []).append(level)
        return found

    @cached_property
    def _rivals(self) -> list[str]:
        """Some levels that only their spelling tells apart, if there are any."""
        return next((alike for alike in self._by_meaning.values() if len(alike) > 1), [])

    @cached_property
    def _are_floats(self) -> bool:
        return all(label(float(level)) == level for level in self.levels if _is_long(level))


def loosely(level: str) -> str:
    """The same for spellings that differ only in case, in the width of their letters or by a final stop."""
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")


def _undecorated(text: str) -> str:
    """A number without what programs add as they save it: +4, 4.0 and 4,00 are 4. 1.10 and 04 stay."""
    return _DECORATION.sub("", text.replace(",", "."))


def _is_long(text: str) -> bool:
    return bool(_WHOLE.fullmatch(text)) and abs(int(text)) >= FIRST_INEXACT


def _meanings(texts: Collection[str]) -> dict[str, set[Hashable]]:
    """What each text may be as a number, a moment or a duration. 1,234 and 01/02/2024 may be two things."""
    found = {text: _quantities(text) for text in texts}
    dated = list(filter(looks_like_date, texts))
    for dayfirst in (True, False) if dated else ():
        with suppress(BayesregError):  # some of the dates rule this order out
            for text, moment in read_dates(dated, dayfirst, repr).items():
                found[text].add(moment)
    return found


def _quantities(text: str) -> set[Hashable]:
    if _WHOLE.fullmatch(text):
        return {int(text)}  # a float would confuse long codes
    numbers = (read_numeral(text, mark) for mark in (".," if "," in text else "."))
    values = {float(label(number)) for number in numbers if number is not None}
    return {*values, TRUTHS.get(text.lower()), read_duration(text)} - {None}
