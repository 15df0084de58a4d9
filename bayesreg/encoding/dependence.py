"""The columns which show that rows may not be independent: ids that repeat, and dates."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from bayesreg._util.names import is_id_name, names_a_unit, quoted
from bayesreg._util.types import Indices
from bayesreg.encoding.columns.cells import ISO_DATE, as_labels, as_numbers, is_numeric, label
from bayesreg.encoding.plan import Plan

_LEAST_REPEATED = 0.1  # of the rows. Fewer are slips, which a random intercept could not tell from noise.
_FEWEST_UNITS = 8  # fewer labels than this are the levels of a category
_MOST_DATES = 4
_TIME_UNIT = re.compile(r"(?i)date|year|yr|quarter|month|week|day|period")


def with_index_as_id(table: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """With a column for each level of the index that has one of these names."""
    absent = [name for name in table.index.names if name in names and name not in table.columns]
    return (
        table.assign(**{str(name): table.index.get_level_values(name).array for name in absent})
        if absent
        else table
    )


def ids_of_index(index: pd.Index) -> list[str]:
    """The names of its levels that are ids which repeat."""
    named = (name for name in index.names if isinstance(name, str) and names_a_unit(name))
    return [name for name in named if _repeats(pd.Series(index.get_level_values(name)))]


def is_repeating_id(table: pd.DataFrame, name: str | None) -> bool:
    return name is not None and name in table.columns and names_a_unit(name) and _repeats(table[name])


def repeating_ids(plan: Plan, table: pd.DataFrame) -> list[str]:
    """Those that came along without being named."""
    optional = plan.optional_columns().difference(plan.cluster_columns())
    return [name for name in plan.bare_columns() if name in optional and is_repeating_id(table, name)]


def with_repeating_ids(plan: Plan, ids: list[str]) -> Plan:
    """Each becomes a random intercept."""
    if not ids:
        return plan
    terms = tuple(term for term in plan.terms if set(ids).isdisjoint(term))
    return replace(
        plan,
        terms=terms,
        intercept_only=not terms,
        clusterings=(*plan.clusterings, *zip(ids)),
        repeating_ids=frozenset(ids),
    )


def repeating_id_warning(name: str) -> str:
    return (
        f"Column {name!r} is an id that repeats, so it has a random intercept. Write (1 | {quoted(name)}) in "
        f"a formula to confirm that or, if rows that share it are independent, ~ . - {quoted(name)}"
    )


def ignored_ids(plan: Plan, table: pd.DataFrame) -> list[str]:
    """Those that a formula overlooks, unless one of its own groupings already tells their units apart."""
    groupings = [each for each in (*plan.clusterings, plan.strata) if each]

    def is_ignored(name: str) -> bool:
        units = pd.Series(as_labels(table[name]).codes)
        within = (units.groupby([as_labels(table[each]).codes for each in columns]) for columns in groupings)
        return units.nunique() >= _FEWEST_UNITS and all(each.nunique().max() > 1 for each in within)

    return [name for name in plan.unmentioned if is_repeating_id(table, name) and is_ignored(name)]


def ignored_id_warning(name: str) -> str:
    return (
        f"Column {name!r} is an id that repeats, and the formula takes its rows as independent, so effects "
        f"can look clear by chance. Add + (1 | {quoted(name)}) or, if they are independent, - {quoted(name)}"
    )


def names_a_date(name: object) -> bool:
    """Numbers under such a name may be dates too."""
    return isinstance(name, str) and bool(_TIME_UNIT.fullmatch(name))


def date_ranks(table: pd.DataFrame, response: Collection[str]) -> dict[str, Indices]:
    """For the first few date columns, in the model or not: each row's place among the dates, or −1.

    A column of the `response` would order the residuals by itself.
    """
    others = (name for name, dtype in table.dtypes.items() if not is_numeric(dtype) or names_a_date(name))
    columns = ((str(name), _moments(table[name])) for name in others if name not in response)
    found = dict(islice(((name, each) for name, each in columns if each is not None), _MOST_DATES))
    for level in map(table.index.get_level_values, range(table.index.nlevels)):
        if level.name not in response and (moments := _moments(pd.Series(level))) is not None:
            found.setdefault(str(level.name or "the index"), moments)
    return {name: pd.factorize(each, sort=True)[0] for name, each in found.items()}


def _repeats(column: pd.Series) -> bool:
    has_numbers = is_numeric(column.dtype)
    if has_numbers and (column.dtype.kind == "b" or np.any(np.nan_to_num(as_numbers(column)) % 1)):
        return False
    codes = as_labels(column).codes
    present, distinct = int(np.sum(codes >= 0)), int(codes.max(initial=-1)) + 1
    fewest = 2 if has_numbers and is_id_name(str(column.name)) else _FEWEST_UNITS
    return distinct >= fewest and present - distinct >= max(2, _LEAST_REPEATED * present)


def _moments(column: pd.Series) -> pd.Series | None:
    """The column need not be in the model, so a cell that is no date is only missing."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return column
    if is_numeric(column.dtype):
        # A series has one row for each. Numbers that repeat are as often a car's year, or a birth's week.
        is_series = names_a_date(column.name) and column.dropna().is_unique
        return pd.Series(as_numbers(column)) if is_series else None
    present = column.dropna()
    if present.empty or not ISO_DATE.fullmatch(label(present.iloc[0])):
        return None
    return pd.to_datetime(column.astype("str"), format="ISO8601", utc=True, errors="coerce")
