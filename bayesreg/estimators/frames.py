"""Data frames that hold more than numbers, encoded as `fit` does but by scikit-learn's rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import listing
from bayesreg.encoding.columns.cells import as_labels, is_numeric
from bayesreg.encoding.columns.sparse import has_implicit_zeros
from bayesreg.encoding.dataset import Dataset, Encoder, make_dataset
from bayesreg.encoding.tables import as_table
from bayesreg.errors import BayesregError, warn


def is_mixed(X: Any) -> bool:
    """Whether X is a data frame in memory with a column of text, categories or dates, or a sparse one."""
    if not isinstance(X, pd.DataFrame):
        if not (hasattr(X, "columns") and hasattr(X, "to_pandas")):
            return False
        X = X[:0].to_pandas()
    return any(not is_numeric(dtype) or has_implicit_zeros(dtype) for dtype in X.dtypes.unique())


def complete_table(X: Any, names: Sequence[str]) -> pd.DataFrame:
    """X with its columns named by position. Missing values are refused, as they are in an array."""
    table = as_table(X).set_axis(list(names), axis=1)
    if gappy := [repr(name) for name, column in table.items() if _has_missing(column)]:
        raise BayesregError(
            f"X has missing values (NaN or blank) in {listing(gappy)}. Fill them first, as with a "
            "SimpleImputer in a Pipeline."
        )
    return table


def encode(table: pd.DataFrame, y: Any, weights: Any, **options: Any) -> Dataset:
    """Rows are paired by position, and every column is a predictor. The options are `make_dataset`'s."""
    response = "y"
    while response in table.columns:
        response += "_"
    if isinstance(weights, pd.Series | pd.DataFrame):
        weights = weights.to_numpy()
    # A column that a formula names is never left out as an id or as free text. Only a backtick has no escape.
    named = "".join(f" + `{name}`" for name in table.columns if "`" not in name)
    table = table.rename_axis([None] * table.index.nlevels)  # an index of ids must not become a term
    table = pd.concat([table, pd.Series(y, table.index, name=response)], axis=1)
    return make_dataset(f"{response} ~ .{named}", table, weights=weights, **options)


def warn_of_unseen_levels(encoder: Encoder, table: pd.DataFrame) -> None:
    """A rare level is often absent from a training fold, and an error would cost the fold its score."""
    for category in encoder.categories.values():
        labels = category.match(table[category.column]).categories
        if unseen := [repr(label) for label in labels if label not in category.levels]:
            warn(
                f"Column {category.column!r} has levels that the training rows did not: {listing(unseen)}. "
                "Each is predicted as the average of the training levels."
            )


def _has_missing(column: pd.Series) -> bool:
    has_labels = column.dtype.kind == "O"  # where a blank is a missing value too
    return bool(np.any((as_labels(column) if has_labels else column).isna()))
