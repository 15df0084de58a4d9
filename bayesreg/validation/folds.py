"""What cross-validation leaves out together: single rows, whole clusters, or the user's own folds."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesreg._util.checks import whole
from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.roles import HELD_OUT, Roles
from bayesreg.errors import BayesregError
from bayesreg.model import Regression
from bayesreg.validation.argument import read_folds
from bayesreg.validation.splits import Split, deal, split_roles

_USUAL_FOLDS = 10


class WholeClusters(NamedTuple):
    """A clustering's name, and each row's cluster, numbered as they first appear so that fits agree."""

    name: str
    of_rows: Indices

    @classmethod
    def of(cls, regressions: Iterable[Regression], given: Any) -> WholeClusters | None:
        """From the argument `clusters`, for fits of the same rows, of which some have that clustering."""
        if given is None or given is False:
            return None
        found = _clusterings(regressions)
        if not found:
            raise BayesregError(
                "clusters= (--clusters) leaves out the clusters of a random intercept, and there is none. "
                "Add one to the formula, as in (1 | site)."
            )
        name = next(iter(found)) if given is True and len(found) == 1 else given
        if not isinstance(name, str) or name not in found:
            raise BayesregError(f"clusters must be {' or '.join(map(repr, found))}, not {given!r}.")
        first, *others = found[name]
        if not all(np.array_equal(first, other) for other in others):
            raise BayesregError(
                f"The fits put the rows in different clusters of {name!r}. Fit the same table."
            )
        return cls(name, first)

    def sums(self, of_rows: Floats) -> Floats:
        return np.bincount(self.of_rows, of_rows)

    def are_new_in(self, splits: list[Split]) -> bool:
        return not any(np.isin(self.of_rows[s.held_out], self.of_rows[s.training]).any() for s in splits)


class Units(NamedTuple):
    """What a sum of scores is over: observations, so many to each row, or else whole `clusters` of them."""

    counts: Indices
    clusters: WholeClusters | None = None

    @classmethod
    def of_rows(cls, data: Dataset) -> Units:
        return cls(np.ones(len(data.y), np.intp) if data.repeats is None else data.repeats)

    @property
    def total(self) -> int:
        return int(self._tallied(np.zeros(len(self.counts)))[1].sum())

    def scores(self, of_rows: Floats) -> Floats:
        """Of each unit, which are independent."""
        each, counts = self._tallied(of_rows)
        require_memory(4.0 * counts.sum(), "A score for each observation", "Compare the fits' own loo().")
        return np.repeat(each, counts)

    def standard_error(self, of_rows: Floats) -> float:
        """Of the sum of `scores`, without listing them, as weights can add up to billions."""
        each, counts = self._tallied(of_rows)
        return float(np.sqrt(counts.sum() * np.cov(each, fweights=counts))) if counts.sum() > 1 else np.nan

    def _tallied(self, of_rows: Floats) -> tuple[Floats, Indices]:
        counts = self.counts
        if self.clusters is not None:
            of_rows = self.clusters.sums(of_rows)
            counts = (np.bincount(self.clusters.of_rows, counts) > 0).astype(np.intp)
        return of_rows[counts > 0] / counts[counts > 0], counts[counts > 0]


@dataclass(frozen=True, eq=False)
class Folds:
    """Splits of `data` that hold out no observation twice, with any clusters that they leave out whole."""

    data: Dataset
    splits: list[Split]
    clusters: WholeClusters | None
    forwards_by: str | None = None

    @classmethod
    def of(cls, regressions: Sequence[Regression], folds: Any, seed: Any = 0, clusters: Any = None) -> Folds:
        """From the arguments of `Fit.kfold`, for fits of the same rows."""
        data, seed = regressions[0].design.rows("K-fold cross-validation"), whole("seed", seed, 0)
        asked = WholeClusters.of(regressions, clusters)
        if folds is None:
            folds = _default(own_folds(regressions), Units(Units.of_rows(data).counts, asked))
        else:
            folds = read_folds(folds, data, asked and asked.of_rows)
        if isinstance(folds, int):
            if asked and folds > (most := asked.of_rows.max() + 1):
                raise BayesregError(
                    f"folds can be at most the number of clusters of {asked.name!r}, {most:,}, not {folds:,}."
                )
            dealt = next((each for each in regressions if each.design.dataset.forwards_by), regressions[0])
            date = None if asked else dealt.design.dataset.forwards_by
            return cls(data, deal(dealt, folds, seed, asked and asked.of_rows), asked, date)

        splits = split_roles(folds)
        if not holds_out_once(folds):
            raise BayesregError(
                "These folds hold out a row more than once, so it has no one held-out prediction. Give "
                "folds= (--folds) a count, or a splitter that does not repeat."
            )
        if asked and not asked.are_new_in(splits):
            raise BayesregError(f"These folds part the rows of a {asked.name}. Leave out folds or clusters.")
        every = (WholeClusters(name, each[0]) for name, each in _clusterings(regressions).items())
        return cls(data, splits, asked or next((each for each in every if each.are_new_in(splits)), None))

    @cached_property
    def units(self) -> Units:
        """Those that are held out. A splitter may leave some rows in training throughout."""
        counts, repeats = np.zeros(len(self.data.y), np.intp), Units.of_rows(self.data).counts
        for _, rows, _, weights in self.splits:
            counts[rows] += repeats[rows] if weights is None else weights.astype(np.intp)
        return Units(counts, self.clusters)

    @cached_property
    def key(self) -> tuple[Any, ...]:
        """Equal for equal folds, however they were asked for."""
        digest = hashlib.sha256()
        for part in (part for split in self.splits for part in split if part is not None):
            digest.update(part.tobytes() + b"|")
        return digest.digest(), self.clusters and (self.clusters.name, self.clusters.of_rows.tobytes())

    @property
    def held_out(self) -> Indices:
        """The rows of each fold in turn."""
        return np.concatenate([split.held_out for split in self.splits])

    def by_row(self, values: Floats) -> Floats:
        """Each row's sum, from a value for each of `held_out`."""
        return np.bincount(self.held_out, values, minlength=len(self.data.y))

    def thinned(self, step: int) -> Folds:
        """With the same training rows, and every `step`-th of those that are held out."""
        splits = [
            Split(training, held_out[::step], weights, None if counts is None else counts[::step])
            for training, held_out, weights, counts in self.splits
        ]
        return replace(self, splits=splits)

    def note(self) -> str:
        """A sentence, if some rows are never held out."""
        kept, total = int(np.sum(self.units.counts == 0)), len(self.data.y)
        if self.forwards_by:
            how = f"Each fold is predicted from the rows that are earlier by {self.forwards_by}"
            return f"{how}, so the first {kept:,} of the {total:,} rows are not scored."
        return f"No fold holds out {kept:,} of the {total:,} rows, so they are not scored." if kept else ""


def holds_out_once(folds: int | Roles) -> bool:
    """Whether no row is held out by several folds."""
    return isinstance(folds, int) or bool(np.sum(folds == HELD_OUT, axis=1).max() <= 1)


def own_folds(regressions: Iterable[Regression]) -> Any:
    """The first that any of these was fitted with, or None."""
    every = (each.design.data.folds for each in regressions if each.design.data is not None)
    return next((folds for folds in every if folds is not None), None)


def _default(own: Any, units: Units) -> Any:
    """A fit's own folds, unless they part the clusters that are to be left out whole."""
    asked = units.clusters
    if own is not None and (asked is None or isinstance(own, int) or asked.are_new_in(split_roles(own))):
        return own
    return min(_USUAL_FOLDS, units.total)


def _clusterings(regressions: Iterable[Regression]) -> dict[str, list[Indices]]:
    found: dict[str, list[Indices]] = {}
    for each in regressions:
        if each.has_clusters:
            groupings = (clustering.grouping for clustering in each.design.encoder.clusterings)
            for name, index in dict(zip(groupings, each.clusters.places, strict=True)).items():
                found.setdefault(name, []).append(pd.factorize(index)[0])
    return found


def known_clusterings(regressions: Iterable[Regression]) -> list[str]:
    """Those in which a held-out row's cluster can have other rows: not one with an effect for each row."""
    return [name for name, (rows, *_) in _clusterings(regressions).items() if np.bincount(rows).max() > 1]


def purpose(regressions: Iterable[Regression], clusters: WholeClusters | None) -> dict[str, str]:
    """What a score `predicts`, and a `note` that says so wherever there are clusters."""
    if clusters is not None:
        note = f"The score is for new clusters: each {clusters.name} was left out whole."
        return {"predicts": "new clusters", "note": note}
    names = known_clusterings(regressions)
    note = f"The score is for new rows of known clusters, and not for a new {' or '.join(names)}."
    return {"predicts": "new rows", "note": note if names else ""}
