"""The argument `folds`: a count, a label for each row, or a scikit-learn splitter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.checks import whole
from bayesreg._util.matrices import row_keys
from bayesreg._util.resources import require_memory
from bayesreg._util.types import Indices
from bayesreg.encoding.columns.cells import where
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.response import EVENT
from bayesreg.encoding.roles import HELD_OUT, TRAINING, UNUSED, Roles, are_usable
from bayesreg.encoding.tables import as_series
from bayesreg.errors import BayesregError, warn

_FORMS = "a whole number of at least 2, a label for each row, or a scikit-learn splitter"


def read_folds(given: Any, data: Dataset, groups: Indices | None = None) -> int | Roles:
    """A count, whose rows are still to be dealt out, or each row's role. A splitter is given the `groups`."""
    if isinstance(given, str):
        raise BayesregError(
            f"folds can name a column only in br.fit, since a fit does not keep the table. Pass its values, "
            f"as in folds=table[{given!r}]."
        )
    if isinstance(given, Integral) and not isinstance(given, bool):
        return _count(given, data)
    if hasattr(given, "get_n_splits"):
        roles = _of_pairs(_split(given, data, groups), len(data.y))
        return _warned_if_parted(roles, data) if groups is None else roles
    if not isinstance(given, Iterable):
        raise BayesregError(f"folds must be {_FORMS}, not {given!r}.")
    given = list(given) if isinstance(given, Iterator) else given
    return _of_table_pairs(given, data) if _are_pairs(given) else _of_labels(given, data)


def _count(given: Any, data: Dataset) -> int:
    most, what = (len(data.y), "rows") if data.repeats is None else (int(data.repeats.sum()), "observations")
    if whole("folds", given, 2) > most:
        raise BayesregError(f"folds can be at most the number of {what}, {most:,}, not {given:,}.")
    return int(given)


def _split(splitter: Any, data: Dataset, groups: Indices | None) -> Iterator[tuple[Any, Any]]:
    if isinstance(splitter, type):
        raise BayesregError(f"folds needs a splitter, such as {splitter.__name__}(), and not its class.")
    routing = getattr(splitter, "get_metadata_routing", None)
    takes_groups = routing is None or routing().consumes("split", ["groups"])
    if routing and takes_groups and groups is None:
        raise BayesregError(
            f"{type(splitter).__name__} needs each row's group. Give the groups themselves as folds=, to "
            "leave out one at a time, or pass folds=splitter.split(X, y, groups)."
        )
    try:
        y = data.sorted_outcomes if data.spells is None else data.outcomes[:, EVENT]
        yield from splitter.split(data.X, y, groups if takes_groups else None)
    except ValueError as error:
        raise BayesregError(f"{type(splitter).__name__} cannot split these rows: {error}") from error


def _are_pairs(given: Any) -> bool:
    """Whether it is a list of training and held-out positions, as a splitter's `split` gives."""
    first = given[0] if isinstance(given, list | tuple) and given else None
    return isinstance(first, list | tuple) and len(first) == 2 and np.ndim(first[0]) == 1


def _warned_if_parted(roles: Roles, data: Dataset) -> Roles:
    if data.repeats is not None and len(np.unique(row_keys(data.X), axis=0)) < len(data.y):
        warn(
            "A splitter holds out whole rows, and here a row stands for several observations. To hold out a "
            "row of events, and keep the non-events beside it, makes every model look wrong. Give folds a "
            "count, which shares out the observations, or labels that keep such rows together."
        )
    return roles


def _of_table_pairs(pairs: Any, data: Dataset) -> Roles:
    """Positions in the table as it was given. With rows dropped, only its last row can show that they are."""
    roles = _of_pairs(pairs, data.usage.rows_given)
    if len(roles) == len(data.y):
        return roles
    if data.kept is None or not roles[-1].any():
        raise BayesregError(
            "Some rows were dropped, so it is unclear whether these folds count them. Give the splitter "
            "itself, or a label for each row."
        )
    roles = roles[data.kept]
    if not are_usable(roles).all():
        raise BayesregError("Without the rows that were dropped, a fold is empty. Choose other folds.")
    return roles


def _of_pairs(pairs: Iterable[Any], rows: int) -> Roles:
    columns: list[Roles] = []
    for pair in pairs:
        if not _are_pairs([pair]):
            raise BayesregError("Each of folds must be a pair: the training rows, and the held-out rows.")
        _require_room(rows, len(columns) + 1)
        training, held_out = (_positions(each, rows) for each in pair)
        roles = np.full(rows, UNUSED, np.int8)
        roles[training], roles[held_out] = TRAINING, HELD_OUT
        if np.count_nonzero(roles) < len(training) + len(held_out):
            raise BayesregError(
                f"Fold {len(columns) + 1} has a row twice, or trains on a row that it holds out."
            )
        columns.append(roles)
    if not columns:
        raise BayesregError("folds is empty. A generator can be read only once, so make a list of it.")
    return np.column_stack(columns)


def _positions(given: Any, rows: int) -> Indices:
    positions = np.asarray(given)
    if positions.size == 0:
        raise BayesregError("Every fold needs rows to train on, and rows to hold out.")
    if positions.dtype.kind not in "iu" or positions.min() < 0 or positions.max() >= rows:
        raise BayesregError(
            f"A fold must list positions from 0 to {rows - 1:,}. A splitter sees only the rows that the "
            "fit used."
        )
    return positions


def _of_labels(given: Any, data: Dataset) -> Roles:
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    labels = given if isinstance(given, pd.Series) else as_series(given, "folds")
    if data.kept is not None and len(labels) == len(data.kept):
        labels = labels[data.kept]
    if isinstance(given, pd.Series):
        labels = _aligned(labels, data.index)
    if len(labels) != len(data.y):
        cure = " Pass a Series with the table's index." * (len(labels) == data.usage.rows_given)
        raise BayesregError(f"folds has {len(labels):,} labels, and the fit used {len(data.y):,} rows.{cure}")
    if (missing := labels.isna().to_numpy()).any():
        raise BayesregError(f"folds has no label {where(data.index, missing)}. Give every row one.")
    codes = pd.Categorical(labels).remove_unused_categories().codes
    count = int(codes.max()) + 1
    if count < 2:
        raise BayesregError("folds gives every row the same label. It needs at least two.")
    _require_room(len(codes), count)
    return np.where(codes[:, None] == np.arange(count), np.int8(HELD_OUT), np.int8(TRAINING))


def _aligned(labels: pd.Series, index: pd.Index) -> pd.Series:
    """Without any rows that the fit lacks. A saved fit has the labels of its rows as text."""
    own, wanted = (pd.Index(map(str, each.to_flat_index())) for each in (labels.index, index))
    used = own.isin(wanted)
    if not own[used].equals(wanted):
        raise BayesregError(
            "folds and the fit's rows have different indexes, so they may be out of step. Align them, with "
            "no label twice, or pass folds.to_numpy() to pair the rows by position."
        )
    return labels[used]


def _require_room(rows: int, folds: int) -> None:
    require_memory(1.5 * rows * folds, f"{folds:,} folds of {rows:,} rows", "Use fewer folds.")
