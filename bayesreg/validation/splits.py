"""The rows that a fold trains on, and those that it holds out."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bayesreg._util.seeds import generator
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.roles import HELD_OUT, TRAINING, Roles
from bayesreg.errors import BayesregError, ComputationError
from bayesreg.model import Regression

_FIRST_TRAINING = 1 / 3  # of the dates. A fit of fewer would say little about a fit of all.
_MOST_DEALT = 10**9  # NumPy's limit for hypergeometric draws


class Split(NamedTuple):
    """If rows stand for several observations, one can be on both sides, with the weights given here."""

    training: Indices
    held_out: Indices
    training_weights: Floats | None = None
    held_out_weights: Floats | None = None


@contextmanager
def in_folds(preamble: str = "") -> Iterator[None]:
    """A model that suits all the rows may be refused on some of them, and only fitting it there can tell."""
    try:
        yield
    except BayesregError as error:
        raise ComputationError(f"{preamble}{error}") from error


def split_roles(roles: Roles) -> list[Split]:
    return [Split(np.flatnonzero(each == TRAINING), np.flatnonzero(each == HELD_OUT)) for each in roles.T]


def deal(regression: Regression, folds: int, seed: int, clusters: Indices | None = None) -> list[Split]:
    """A count of folds: of the observations, with each stratum shared out evenly, or of whole `clusters`.

    Rows that depend on their dates are not dealt out, but predicted forwards.
    """
    data = regression.design.dataset
    if data.forwards_by and clusters is None:
        return split_forwards(data.dates[data.forwards_by], folds)
    strata = regression.family.response.fold_groups(data.sorted_outcomes)
    if clusters is not None:
        fold_of = assign_folds(np.zeros(clusters.max() + 1), folds, seed)[clusters]
    elif data.repeats is not None:
        return split_repeats(data.repeats, strata, folds, generator(seed))
    else:
        fold_of = assign_folds(strata, folds, seed)
    return [
        Split(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(fold_of.max() + 1)
    ]


def split_forwards(ranks: Indices, folds: int) -> list[Split]:
    """Each span of dates is predicted from all before it. A row with no date counts as the earliest."""
    dates = np.unique(ranks[ranks >= 0])
    starts = np.unique(
        dates[(len(dates) * np.linspace(_FIRST_TRAINING, 1, folds, endpoint=False)).astype(int)]
    )
    span = np.searchsorted(starts, ranks, side="right")
    return [Split(np.flatnonzero(span <= k), np.flatnonzero(span == k + 1)) for k in range(len(starts))]


def assign_folds(strata: Floats, folds: int, seed: int) -> Indices:
    """Deal the shuffled rows out like cards, one stratum after the other."""
    order = generator(seed).permutation(len(strata))
    return np.argsort(order[np.argsort(strata[order], kind="stable")]) % folds


def split_repeats(repeats: Indices, strata: Floats, folds: int, rng: np.random.Generator) -> list[Split]:
    """The shuffled observations are dealt out like cards, one stratum after the other. No fold is empty."""
    held, dealt = np.zeros((min(folds, int(repeats.sum())), len(repeats)), np.intp), 0
    for stratum in np.unique(strata):
        rows = strata == stratum
        held[:, rows] = np.roll(_hands(repeats[rows], len(held), rng), dealt, axis=0)
        dealt += repeats[rows].sum()
    splits = []
    for each in held.astype(float):
        training, held_out = np.flatnonzero(each < repeats), np.flatnonzero(each)
        splits.append(Split(training, held_out, (repeats - each)[training], each[held_out]))
    return splits


def _hands(repeats: Indices, folds: int, rng: np.random.Generator) -> Indices:
    """How many of each row's observations each fold gets. The first folds get any that are left over."""
    if repeats.sum() >= _MOST_DEALT:  # chance alone then gives folds of nearly one size
        return rng.multinomial(repeats, np.full(folds, 1 / folds)).T
    hands, left = [], repeats
    for waiting in range(folds, 0, -1):
        hands.append(rng.multivariate_hypergeometric(left, math.ceil(left.sum() / waiting)))
        left = left - hands[-1]
    return np.array(hands)
