"""Which row of one fit is which row of another, so that their scores can be subtracted."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesreg._util.matrices import is_sparse, row_keys
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.errors import refuse
from bayesreg.families.base import Family
from bayesreg.results.posterior import Posterior

_ROUNDING = 1e-12  # of a column's largest value
_UNPAIRED = (
    "their rows cannot be paired, by label or by value. Fit both to one table whose rows have distinct "
    "labels, and first drop the rows in which either has a missing value."
)


class Pairing(NamedTuple):
    """For each fit, the positions of the first fit's rows among its own. Or else the obstacle to that."""

    orders: list[Indices]
    obstacle: str | None = None

    @classmethod
    def of(cls, posteriors: Mapping[str, Posterior]) -> Pairing:
        for each in posteriors.values():
            if obstacle := each.likelihood.observed_obstacle("compare_models"):
                return cls([], obstacle)
        rows = {name: _Rows.of(each) for name, each in posteriors.items()}
        # A fit such as an intercept alone cannot tell rows apart, so it cannot pair two others.
        widest = max(rows, key=lambda name: len(rows[name].columns))
        orders = []
        for name, own in rows.items():
            if name == widest:
                orders.append(np.arange(len(own.y)))
            elif (cause := _mismatch(rows[widest], own)) or (order := _positions(rows[widest], own)) is None:
                first, second = (each for each in rows if each in (name, widest))
                return cls([], f"{first!r} and {second!r} are fits of different data: {cause or _UNPAIRED}")
            else:
                orders.append(order)
        to_first = np.argsort(orders[0])
        return cls([order[to_first] for order in orders])


def pair_rows(posteriors: Mapping[str, Posterior]) -> list[Indices]:
    orders, obstacle = Pairing.of(posteriors)
    refuse(obstacle)
    return orders


def in_order(posterior: Posterior, order: Indices) -> Posterior:
    """The same posterior with its training rows in this order, for refits on folds that fits share."""
    data = posterior.design.dataset
    folds = data.folds[order] if isinstance(data.folds, np.ndarray) else data.folds
    design = replace(posterior.design, data=replace(data.take(order), folds=folds))
    return replace(posterior, regression=replace(posterior.regression, design=design))


class _Rows(NamedTuple):
    """All that a fit knows of its rows. `y` has any classes in sorted order, whichever is the event."""

    data: Dataset
    y: Floats
    is_density: bool
    multiples: Floats  # of the rows' scores
    columns: dict[tuple[str, str], np.ndarray]  # by role and name
    partial: Family | None  # if its likelihood is

    @classmethod
    def of(cls, posterior: Posterior) -> _Rows:
        y, data = posterior.likelihood.observed("compare_models"), posterior.design.dataset
        names = ("\0".join(data.encoder.names),) if is_sparse(data.X) else data.encoder.names
        columns = {("predictor", name): each for name, each in zip(names, row_keys(data.X).T, strict=True)}
        if data.clusters is not None:
            clusterings = enumerate(data.encoder.clusterings)
            columns |= {("cluster", each.name): data.clusters[:, k] for k, each in clusterings}
        if data.offset is not None:
            columns["offset", ""] = data.offset
        if data.weights is not None:
            columns["weight", ""] = data.weights
        if data.spells is None and np.array_equal(
            y, data.y
        ):  # a binomial's score is of its events, as another count's would be
            y = posterior.family.response.observed(data.sorted_outcomes, or_one(data.precisions))
        weights = posterior.frequencies
        return cls(
            data,
            y,
            not posterior.family.response.is_discrete,
            np.ones(len(y)) if weights is None else weights,
            columns,
            posterior.family if posterior.family.is_partial else None,
        )

    @property
    def is_whole_array(self) -> bool:
        """Whether the rows and the columns are only numbered, and no row was dropped."""
        data, names = self.data, self.data.encoder.columns
        is_numbered = bool(names) and all(name == f"x{j}" for j, name in enumerate(names))
        return is_numbered and data.index.equals(pd.RangeIndex(data.usage.rows_given))

    def are_interchangeable(self, keys: Indices) -> bool:
        """Whether rows of equal key are equal in every column, so that it matters not which is which."""
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(keys):
            return True
        return all(np.array_equal(column, column[first[group]]) for column in self.columns.values())


def _positions(reference: _Rows, other: _Rows) -> Indices | None:
    """Of the reference's rows among the other's. Each key here is a code, by fit and row."""
    outcomes = _outcomes(reference, other)
    values = _joined(outcomes, _shared_columns(reference, other))
    labels = _labels(reference, other)
    # Labels may have been lost in a shuffle, so the values alone come next. Last, a predictor may have been
    # shuffled on purpose.
    for keys, has_labels in (
        (_joined(labels, values), True),
        (values, False),
        (_joined(labels, outcomes), True),
    ):
        if not _are_rearranged(keys):
            continue
        is_same_table = has_labels and np.array_equal(*keys) and not _dropped_others(reference, other)
        if is_same_table or other.are_interchangeable(keys[1]):
            first, second = np.argsort(keys, axis=1, kind="stable")
            if not _are_out_of_step(reference, other, order := second[np.argsort(first)]):
                return order
        break
    return None


def _outcomes(first: _Rows, second: _Rows) -> Indices:
    """Codes of what is scored."""
    return _joined(_responses(first, second), _codes(first.multiples, second.multiples))


def _responses(first: _Rows, second: _Rows) -> Indices:
    codes = _codes(first.y, second.y)
    if first.data.spells is None or second.data.spells is None:
        return codes
    return functools.reduce(_joined, map(_codes, first.data.spells.T, second.data.spells.T), codes)


def _mismatch(first: _Rows, second: _Rows) -> str | None:
    """How what is scored differs between the fits, if it does."""
    if len(first.y) != len(second.y):
        fewer, more = sorted((len(first.y), len(second.y)))
        return f"they used {fewer:,} and {more:,} rows. Fit both to the same rows."
    if first.partial != second.partial:
        return (
            "a partial likelihood can be compared only with another, under the same method for ties. Give "
            "both the same Cox family."
        )
    if first.is_density != second.is_density:
        return (
            "only one treats the response as classes or counts, and a probability cannot be compared "
            "with a density. Give both such a family, or neither."
        )
    if not _are_rearranged(_codes(first.y, second.y)):
        return "their responses differ. Fit both to the same rows, on the same scale."
    if not _are_rearranged(_responses(first, second)):
        return "their starts, events or strata differ, and so do the risk sets that they are scored on."
    if not _are_rearranged(_outcomes(first, second)):
        return "their weights differ, and a weight multiplies its row's score. Give both the same weights."
    return None


def _shared_columns(first: _Rows, second: _Rows) -> Indices:
    """Codes of the columns that have the same name and the same values in both fits, in whatever order."""
    keys, is_settled = np.zeros((2, len(first.y)), np.intp), False
    for name in (name for name in first.columns if name in second.columns):
        one, other = first.columns[name], second.columns[name]
        if is_settled and np.array_equal(one, other):  # spares a wide table its sorting
            continue
        if _are_rearranged(codes := _codes(one, other)):
            keys = _joined(keys, codes)
            is_settled = np.array_equal(*keys) and keys.max() + 1 == len(one)
    return keys


def _labels(first: _Rows, second: _Rows) -> Indices:
    """Codes of the labels as text, which is how a fit saves them. An array's rows go by position."""
    one, other = first.data.index, second.data.index
    if first.is_whole_array or second.is_whole_array:
        return np.tile(np.arange(len(one)), (2, 1))
    if one.equals(other):
        return np.tile(pd.factorize(one, use_na_sentinel=False)[0], (2, 1))
    texts = np.array([*map(str, one), *map(str, other)], dtype=object)
    return pd.factorize(texts)[0].reshape(2, -1)


def _dropped_others(first: _Rows, second: _Rows) -> bool:
    """Whether the fits left out different rows of their tables, which repeated labels would hide."""
    one, other = first.data.kept, second.data.kept
    return one is not None and other is not None and not np.array_equal(one, other)


def _are_out_of_step(first: _Rows, second: _Rows, order: Indices) -> bool:
    """Whether a shared measurement shows other rows in each fit, as after `dropna(ignore_index=True)`.

    Its values then differ in some rows, and mostly turn up in others. One that was transformed or imputed has
    new values there instead, and one that was shuffled on purpose has all the same values.
    """
    for name in (name for name in first.columns if name in second.columns):
        one, other = first.columns[name], second.columns[name][order]
        if np.array_equal(one, other):
            continue
        codes = _codes(one, other)
        moved = codes[:, codes[0] != codes[1]]
        is_measurement = 2 * len(np.unique(codes[0])) > len(one)
        if is_measurement and not _are_rearranged(codes) and 2 * np.isin(*moved).sum() > moved.shape[1]:
            return True
    return False


def _codes(first: np.ndarray, second: np.ndarray) -> Indices:
    """The same for values that differ only by rounding."""
    distinct, places = np.unique(np.concatenate([first, second], dtype=float), return_inverse=True)
    is_step = np.diff(distinct, prepend=distinct[0]) > _ROUNDING * np.abs(distinct).max()
    return np.cumsum(is_step)[places].reshape(2, -1)


def _joined(first: Indices, second: Indices) -> Indices:
    """A code for each combination of two."""
    return pd.factorize((first * (second.max() + 1) + second).ravel())[0].reshape(2, -1)


def _are_rearranged(codes: Indices) -> bool:
    """Whether both fits have the same codes, in whatever order."""
    return np.array_equal(*np.sort(codes, axis=1))
