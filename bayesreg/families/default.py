"""The family that a response chooses for itself, where none is given."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import find_column
from bayesreg.encoding.columns.cells import as_labels, tally
from bayesreg.encoding.columns.types import is_numeral
from bayesreg.encoding.inputs import Arguments
from bayesreg.encoding.tables import as_series, as_table, is_lazy
from bayesreg.errors import BayesregError
from bayesreg.families import FAMILIES, Bernoulli, Cox, Family, Gaussian, Ordinal

_LEFT = re.compile(r"\s*(?:`([^`]*)`\s*|([^~]*))~")


def default_family(arguments: Arguments) -> Family:
    """Gaussian, unless the response can only be of another kind. Its reader then names any fault."""
    if is_lazy(arguments.table) or is_lazy(arguments.y):
        return Gaussian()
    if isinstance(arguments.y, np.ndarray) and arguments.y.dtype.names:  # as scikit-survival has them
        return Cox()
    left = _LEFT.match(arguments.formula or "")
    name = (left[1] or left[2] or "").strip() if left else arguments.target
    with suppress(BayesregError):
        return _of_column(_column(arguments, name))
    for kind in FAMILIES.values() if left else ():
        if any(re.search(rf"\b{form}\s*\(", str(name)) for form in kind().response.forms):
            return kind()
    return Gaussian()


def _column(arguments: Arguments, name: str | None) -> pd.Series:
    if name is not None:
        table = as_table(arguments.table)
        return table[find_column(name, table.columns.tolist())]
    y: Any = arguments.y
    y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else y
    return y if isinstance(y, pd.Series) else as_series(y, "y")


def _of_column(column: pd.Series) -> Family:
    if column.dtype.kind != "O":
        return Gaussian()
    labels, is_category = tally(as_labels(column)), isinstance(column.dtype, pd.CategoricalDtype)
    if len(labels) == 2 and (is_category or not any(map(is_numeral, labels))):
        return Bernoulli()
    return Ordinal() if is_category and column.cat.ordered else Gaussian()
