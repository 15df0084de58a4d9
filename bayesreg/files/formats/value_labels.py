"""The coded columns of Stata, SPSS, SAS and R, as categories."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pandas as pd

from bayesreg._util.names import find_column, listing
from bayesreg.errors import warn
from bayesreg.files.labels import label
from bayesreg.files.numerals import read_numeral

_BARE_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+")


class Coded(NamedTuple):
    """A table as its file holds it and, by column, the label of each code."""

    table: pd.DataFrame
    labels: Mapping[str, Mapping[Any, str]]


def decode(coded: Coded, marks: Collection[str], text: Collection[str]) -> pd.DataFrame:
    """With missing values for the `marks`, and labels for codes except in the `text` columns."""
    as_text = {find_column(name, coded.table.columns) for name in text}
    columns = {}
    for name, stored in coded.table.items():
        column = _masked(stored, marks)
        if name in as_text:
            columns[name] = column.astype(object).map(label, na_action="ignore").astype("str")
        else:
            columns[name] = _labeled(column, coded.labels.get(name, {}))
    return pd.DataFrame(columns)


def _masked(column: pd.Series, marks: Collection[str]) -> pd.Series:
    if column.dtype.kind in "fi":
        return column.mask(column.isin([read_numeral(mark, ".") for mark in marks if mark]))
    if isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        return column.mask(column.isin(["", *marks]))  # these programs write missing text as a blank
    return column


def _labeled(column: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """A category in the order of the codes, unless it looks like a quantity with a few special values."""
    if not labels or column.dtype.kind in "mM" or column.isna().all():
        return column
    codes = sorted(column.dropna().unique().tolist())
    if not (all(code in labels for code in codes) or _could_pass_for_labels(column, labels)):
        if examples := [f"{label(code)} is {str(labels[code])!r}" for code in codes if code in labels]:
            warn(
                f"Column {column.name!r} keeps its values, as only some have labels: {listing(examples, 4)}. "
                "If one means a missing value, give it in missing_marks= (--missing-marks)."
            )
        return column
    names = _distinct({code: label(code) for code in codes} | dict(labels))
    return column.map(names).astype(pd.CategoricalDtype([names[code] for code in codes]))


def _could_pass_for_labels(column: pd.Series, labels: Mapping[Any, str]) -> bool:
    """Whether a fit could not tell the codes from the labels, so that every file must give the labels."""
    return not pd.api.types.is_numeric_dtype(column) or any(
        _BARE_NUMBER.fullmatch(str(text)) and float(text) != code for code, text in labels.items()
    )


def _distinct(labels: Mapping[Any, str]) -> dict[Any, str]:
    """The value labels, with its code after each that several codes share."""
    uses = Counter(labels.values())
    return {
        code: str(text) if uses[text] == 1 else f"{text} ({label(code)})" for code, text in labels.items()
    }
