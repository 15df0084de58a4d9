"""A folder of Parquet files, as a Dask data frame."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from bayesreg._util.names import listing
from bayesreg.errors import BayesregError
from bayesreg.files.formats.parquet_order import undeclared_categories, with_sorted_categories


def read_parquet_folder(path: str | os.PathLike[str]) -> Any:
    """The Parquet files in a folder, as one Dask data frame. No rows are read yet."""
    try:
        import dask.dataframe as dd
    except ImportError as error:
        raise BayesregError(
            'A folder of Parquet files is read with Dask. Install it with: pip install "bayesreg[dask]"'
        ) from error
    folder = Path(os.path.expanduser(path))
    if not folder.is_dir():
        raise BayesregError(f"There is no folder {folder}.")
    undeclared = undeclared_categories(_checked_schema(folder))
    try:
        frame = dd.read_parquet(str(folder.resolve()), blocksize="64MiB")
    except (OSError, ValueError, TypeError) as error:
        cause = error.__cause__ or error  # Dask wraps it in words about its backends
        raise BayesregError(f"{folder} cannot be read as Parquet: {cause}") from error
    return frame.map_partitions(with_sorted_categories, undeclared) if undeclared else frame


def _checked_schema(folder: Path) -> Any:
    """Dask trusts the first file, and would fail late, without a name, or overlook another's columns."""
    from pyarrow import parquet

    first: dict[str, Path] = {}
    for file in sorted(folder.rglob("*")):
        hidden = any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
        if hidden or file.suffix not in (".parquet", ".parq", ".pq") or file.is_dir():
            continue
        try:
            schema = parquet.read_schema(file)
        except (OSError, ValueError) as error:
            raise BayesregError(f"{file} cannot be read as Parquet: {error}") from error
        names = {name for name in schema.names if not name.startswith("__index_level_")}
        first = first or dict.fromkeys(names, file)
        if odd := sorted(names ^ first.keys()):
            raise BayesregError(
                f"Only one of {next(iter(first.values()))} and {file} has {listing(map(repr, odd))}. Every "
                "file must have the same columns."
            )
    if not first:
        raise BayesregError(f"{folder} holds no Parquet files (*.parquet, *.parq or *.pq).")
    return schema
