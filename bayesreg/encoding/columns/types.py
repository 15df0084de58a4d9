"""What a column is: a number, a date, a category, or nothing that should predict."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import is_id_name, suggests_id
from bayesreg.encoding.columns.cells import ISO_DATE, as_labels, as_numbers, is_numeric, parse_number, tally
from bayesreg.encoding.plan import Plan
from bayesreg.files.labels import are_padded_codes
from bayesreg.files.numerals import CURRENCIES
from bayesreg.files.text.dates import are_dotted_times, looks_like_date

# Numbers in a spelling that we do not read. They must be refused, not taken for levels.
_DRESSED_NUMBER = re.compile(
    rf"[-+−(]?[{CURRENCIES}]?\s?[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[%{CURRENCIES}]?[-)]?"
)
_MOST_LABELS = 100_000  # enough to judge a column by
_FEWEST_LABELS = 8  # fewer distinct words than this are levels, even if none repeats
_FEWEST_PHRASES = 20


class ColumnType(Enum):
    """Each type that is left out has its reason as its value."""

    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"
    ID = "it looks like a row number or an id"
    TEXT = "nearly every row has its own text, as with names or labels"
    EMPTY = "it is empty"
    HISTORY = "it only says which rows are one subject's history"
    STUDY_DATE = "it is a date, and a study's dates can give away the survival time"

    @property
    def is_left_out(self) -> bool:
        return self not in (ColumnType.NUMBER, ColumnType.DATE, ColumnType.CATEGORY)


@dataclass(frozen=True)
class Profile:
    """What we need to see of a column to judge it. Profiles of chunks of rows add up."""

    counts: Counter[str]
    present: int = 0
    whole: bool = True
    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def of(cls, column: pd.Series) -> Profile:
        if not is_numeric(column.dtype):
            return cls(Counter(tally(as_labels(column))))
        values = as_numbers(column)
        values = values[~np.isnan(values)]
        whole = column.dtype.kind != "b" and bool(np.all(values == np.round(values)))
        return cls(Counter(), len(values), whole, values.min(initial=np.inf), values.max(initial=-np.inf))

    def merge(self, other: Profile) -> Profile:
        counts = self.counts if len(self.counts) > _MOST_LABELS else self.counts + other.counts
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Profile(counts, self.present + other.present, self.whole and other.whole, low, high)


def evident_types(plan: Plan, table: pd.DataFrame) -> dict[str, ColumnType | None]:
    """The type of each column in the plan, or None where its values must decide."""
    dtypes = dict(zip(table.columns.tolist(), table.dtypes.tolist(), strict=True))
    optional = plan.optional_columns()
    return {
        name: _evident_type(name, dtypes[name], optional=name in optional)
        for name in plan.bare_columns() + plan.computed_from()
    }


def settle_types(
    plan: Plan, evident: Mapping[str, ColumnType | None], profiles: Mapping[str, Profile]
) -> dict[str, ColumnType]:
    """`profiles` has the columns whose type is not evident."""
    optional = plan.optional_columns()
    types = {
        name: found or _judged_type(name, profiles[name], optional=name in optional)
        for name, found in evident.items()
    }
    dates = [name for name in optional if types.get(name) is ColumnType.DATE and "event" in plan.companions]
    return types | dict.fromkeys(dates, ColumnType.STUDY_DATE)


def _evident_type(name: str, dtype: Any, *, optional: bool) -> ColumnType | None:
    """The type, where the name and dtype settle it. An `optional` column was not asked for by name."""
    if is_numeric(dtype):
        return None if optional and suggests_id(name) else ColumnType.NUMBER
    if isinstance(dtype, pd.CategoricalDtype):
        return ColumnType.CATEGORY
    if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
        return ColumnType.DATE
    return ColumnType.NUMBER if dtype.kind in "cm" else None


def _judged_type(name: str, profile: Profile, *, optional: bool) -> ColumnType:
    """The type of a column for which `_evident_type` has no answer."""
    counts, cells = profile.counts, profile.counts.total()
    if profile.present:
        running = profile.high - profile.low + 1 == profile.present
        return ColumnType.ID if profile.whole and (running or is_id_name(name)) else ColumnType.NUMBER
    if not cells:
        return ColumnType.EMPTY if optional else ColumnType.NUMBER

    words = ColumnType.TEXT if optional and is_free_text(len(counts), cells) else ColumnType.CATEGORY

    def mostly(test: Callable[[str], Any]) -> bool:
        return 2 * sum(count for text, count in counts.items() if test(text)) > cells

    if optional and is_id_name(name) and (len(counts) == cells or all(map(str.isdecimal, counts))):
        return ColumnType.ID
    if are_dotted_times(counts):
        return words
    if mostly(lambda text: ISO_DATE.fullmatch(text) or looks_like_date(text)):
        return ColumnType.DATE
    numbers = [text for text in counts if is_numeral(text)]
    if are_padded_codes(numbers):
        return words
    # The second test finds measurements among which one word, such as "n.d.", is the commonest value.
    if mostly(set(numbers).__contains__) or len(numbers) > max(_FEWEST_LABELS, 0.8 * len(counts)):
        return ColumnType.NUMBER
    return words


def is_free_text(distinct: int, cells: int) -> bool:
    return distinct == cells >= _FEWEST_LABELS or distinct > max(_FEWEST_PHRASES, cells / 2)


def is_numeral(text: str) -> bool:
    return parse_number(text) is not None or bool(_DRESSED_NUMBER.fullmatch(text))
