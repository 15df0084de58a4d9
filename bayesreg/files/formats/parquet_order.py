"""Which of a Parquet file's categories are in a declared order."""

from __future__ import annotations

from typing import Any

import pandas as pd


def undeclared_categories(schema: Any) -> list[str]:
    """The unordered dictionaries that neither pandas nor R wrote, whose order is that of appearance."""
    import pyarrow as pa

    if b"r" in (schema.metadata or {}):
        return []
    described = (schema.pandas_metadata or {}).get("columns", [])
    declared = {each["field_name"] for each in described if each["pandas_type"] == "categorical"}
    dictionaries = (field for field in schema if pa.types.is_dictionary(field.type))
    return [field.name for field in dictionaries if not field.type.ordered and field.name not in declared]


def with_sorted_categories(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    columns = {name: table[name].cat for name in names if name in table}
    ordered = {name: each.reorder_categories(sorted(each.categories)) for name, each in columns.items()}
    return table.assign(**ordered)
