"""A table's own columns, read back from the matrix where it holds them, and kept beside it where not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesreg._util.matrices import Matrix, dense_column, is_sparse
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.categories import MISSING_LEVEL
from bayesreg.encoding.columns.cells import Cells
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.plan import Term
from bayesreg.errors import BayesregError


def unencoded_values(encoder: Encoder, predictors: Cells, offset: Cells) -> Matrix | None:
    """By row, those of `encoder.unencoded`. A category has its level's place, and a gap is NaN."""
    if not encoder.unencoded:
        return None
    numbers, of_offset = predictors.by_name(), offset.by_name()

    def values(name: str) -> Floats:
        if category := encoder.categories.get(name):
            codes = predictors.labels[category.column].set_categories(category.levels).codes
            return np.where(codes < 0, np.nan, codes)[:, None]
        return (of_offset if name in of_offset else numbers)[name][:, None]

    if is_sparse(predictors.numbers):
        return sparse.hstack([sparse.csc_array(values(name)) for name in encoder.unencoded], format="csr")
    return np.hstack([values(name) for name in encoder.unencoded])


def side_by_side(parts: list[Matrix]) -> Matrix:
    if any(map(is_sparse, parts)):
        return sparse.hstack([sparse.csc_array(each) for each in parts], format="csr")
    return np.hstack(parts)


@dataclass(frozen=True, eq=False)
class Sources:
    """What some rows of X were made from. Wherever X has imputed values, these are the same ones."""

    encoder: Encoder
    X: Matrix
    unencoded: Matrix | None
    index: pd.Index

    def take(self, rows: Any) -> Sources:
        unencoded = None if self.unencoded is None else self.unencoded[rows]
        return replace(self, X=self.X[rows], unencoded=unencoded, index=self.index[rows])

    def has(self, name: str) -> bool:
        """Whether `numbers` can give it. An earlier version's file has only what X holds."""
        return self.encoder.has_own_term(name) or self.unencoded is not None

    def numbers(self, name: str) -> Floats:
        """A numeric column, or the places of a category's levels. A gap that X does not fill is NaN."""
        encoder = self.encoder
        if not self.has(name):
            raise BayesregError(
                f"This needs each row's value of {name!r}, which the fit's file does not hold. Give the rows "
                "to average over, as data=."
            )
        if not encoder.has_own_term(name):
            return dense_column(self.unencoded, encoder.unencoded.index(name)).astype(float)
        if name not in encoder.categories:
            return dense_column(self.X, encoder.term_columns((name,)).start).astype(float)
        places = [k * (level != MISSING_LEVEL) for k, level in enumerate(encoder.categories[name].levels)]
        return np.rint(self._indicators(name) @ np.array(places, float))

    def complete(self, name: str) -> Floats:
        """As `numbers`, with no gaps."""
        if np.isnan(values := self.numbers(name)).any():
            raise BayesregError(
                f"This needs each row's value of {name!r}, which has gaps. Only a term of its own keeps its "
                "imputed values, so add it to the formula, or give complete rows as data=."
            )
        return values

    def factor(self, name: str, term: Term) -> Matrix:
        """The columns with which one of the formula's variables enters a term."""
        encoder = self.encoder
        if name in encoder.categories:
            return self._indicators(name)[:, coded_places(encoder, name, term)]
        if encoder.has_own_term(name):
            return self.X[:, encoder.term_columns((name,))].astype(float)
        if name not in encoder.expressions:
            return self.complete(name)[:, None]
        columns = {each: self.complete(each) for each in encoder.sources_of((name,))}
        return encoder.expressions[name].evaluate(columns, self.index)

    def _indicators(self, name: str) -> Matrix:
        """One for every level of a category, with the baseline."""
        encoder, levels = self.encoder, self.encoder.categories[name].levels
        if not encoder.has_own_term(name):
            return indicators(encoder, name, self.complete(name).astype(np.intp))
        held = self.X[:, encoder.term_columns((name,))].astype(float)
        coded = coded_places(encoder, name, (name,))
        if len(coded) == len(levels):
            return held
        (baseline,) = np.setdiff1d(np.arange(len(levels)), coded)
        others = held @ np.array([float(levels[k] != MISSING_LEVEL) for k in coded])
        return side_by_side([held[:, :baseline], 1 - others[:, None], held[:, baseline:]])


def indicators(encoder: Encoder, name: str, places: Indices) -> Matrix:
    """Of every level of a category, for rows that have the levels in these places."""
    category = encoder.categories[name]
    found = sparse.eye_array(len(category.levels), format="csr")[places]
    return found if category.has_many_levels else found.toarray()


def coded_places(encoder: Encoder, name: str, term: Term) -> Indices:
    """Those of the levels of a category that have a column in a term."""
    category = encoder.categories[name]
    coded = set(category.coded_levels(relative=encoder.is_relative(name, term)))
    return np.flatnonzero([level in coded for level in category.levels])
