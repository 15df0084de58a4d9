"""What becomes of the matrix when one of the table's columns is set to the same value in every row."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.matrices import Matrix, dense
from bayesreg._util.names import find_column, listing
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.categories import MISSING_LEVEL, Category
from bayesreg.encoding.columns.cells import as_days, as_numbers, parse_number
from bayesreg.encoding.columns.sparse import interaction
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.formula.expressions import Expression, columns_of
from bayesreg.encoding.plan import Term
from bayesreg.encoding.sources import Sources, coded_places, indicators, side_by_side
from bayesreg.errors import BayesregError


@dataclass(frozen=True, eq=False)
class Variable:
    """A column of the table. Its values are held as numbers: a level as its place, and a date in days."""

    encoder: Encoder
    name: str

    @classmethod
    def named(cls, encoder: Encoder, name: Any) -> Variable:
        if not isinstance(name, str):
            raise BayesregError(f"variable must be the name of one column of the table, not {name!r}.")
        known = [*encoder.columns, *encoder.offset_columns]
        if encoder.strata and name in encoder.strata.columns:
            raise BayesregError(
                f"{name!r} sets the strata, whose baseline hazards are no effect. To see each, use by=."
            )
        if name in known:
            return cls(encoder, name)
        if name in encoder.cluster_columns:
            raise BayesregError(f"{name!r} labels the clusters. Use cluster_effects(), or name it in by=.")
        if name in encoder.term_names or name in encoder.names:
            term = name if name in encoder.term_names else encoder.term_of(encoder.names.index(name))
            sources = encoder.sources_of(encoder.terms[encoder.term_names.index(term)])
            raise BayesregError(
                f"{name!r} is made by the formula. Name a column of the table: "
                f"{' or '.join(map(repr, sources))}."
            )
        if not known:
            raise BayesregError("The model has no predictors, so nothing has an effect.")
        try:
            return cls(encoder, find_column(name, dict.fromkeys(known)))
        except BayesregError as error:
            raise BayesregError(f"The variable must be one of the model's predictors. {error}") from None

    @cached_property
    def factors(self) -> list[str]:
        """The formula's variables that are made from it."""
        made = [*self.encoder.categories, *self.encoder.expressions]
        own = [name for name in made if self.name in self.encoder.sources_of((name,))]
        return list(dict.fromkeys([*own, self.name]))

    @cached_property
    def terms(self) -> list[Term]:
        factors = set(self.factors)
        return [term for term in self.encoder.terms if not factors.isdisjoint(term)]

    @cached_property
    def key(self) -> str:
        """Under which `Sources` has its values."""
        return next((name for name in self.factors if name in self.encoder.categories), self.name)

    @property
    def category(self) -> Category | None:
        return self.encoder.categories.get(self.key)

    @property
    def levels(self) -> list[str]:
        return [level for level in self.category.levels if level != MISSING_LEVEL] if self.category else []

    @property
    def is_date(self) -> bool:
        return self.name in self.encoder.dates and not self.category

    @cached_property
    def offsets(self) -> list[Expression]:
        """Those that are made from it."""
        is_read = self.name in self.encoder.offset_columns
        return [each for each in self.encoder.offsets if is_read and self.name in columns_of(each.node)]

    @cached_property
    def partners(self) -> tuple[str, ...]:
        """The table's other columns that share a term with it."""
        sources = (name for term in self.terms for name in self.encoder.sources_of(term))
        return tuple(name for name in dict.fromkeys(sources) if name != self.name)

    @cached_property
    def varying_terms(self) -> list[Term]:
        """Those that still differ between rows once it is set, in their columns or by a random slope."""
        slopes = {each.slope for each in self.encoder.clusterings}
        return [
            term for term in self.terms if term in slopes or self.encoder.sources_of(term) != (self.name,)
        ]

    @property
    def is_additive(self) -> bool:
        """Whether to change it moves every row's linear predictor alike."""
        return not (self.varying_terms or self.offsets)

    def columns(self, terms: Sequence[Term]) -> Indices:
        spans = map(self.encoder.term_columns, terms)
        return np.concatenate([np.zeros(0, np.intp), *(np.arange(each.start, each.stop) for each in spans)])

    def read(self, values: Any) -> Floats:
        """From the user's `values`."""
        given = [values] if np.ndim(np.asarray(values, object)) == 0 else list(values)
        if not given or not all(map(pd.api.types.is_scalar, given)) or pd.isna(given).any():
            raise BayesregError(f"values must be a list of values of {self.name!r}, with none missing.")
        column = pd.Series(given, name=self.name)
        if self.category:
            labels = self.category.match(column)
            found = pd.Index(self.levels).get_indexer(labels.astype(object)).astype(float)
            if found.min() < 0:
                raise BayesregError(
                    f"{self.name!r} has no level {given[found.argmin()]!r}. Its levels are "
                    f"{listing(map(repr, self.levels))}."
                )
        else:
            try:
                found = as_days(column) if self.is_date else as_numbers(column)
            except BayesregError:
                found = np.array([np.nan])
            if not np.isfinite(found).all():
                wanted = "dates, such as '2024-01-31'" if self.is_date else "finite numbers"
                raise BayesregError(f"The values of {self.name!r} must be {wanted}, not {given[:8]!r}.")
        if len(np.unique(found)) < len(found):
            raise BayesregError(f"The values of {self.name!r} must all differ, but one is there twice.")
        return found

    def labels(self, values: Floats) -> pd.Index:
        """As the user knows them."""
        if self.category:
            return pd.Index(np.array(self.levels, object)[values.astype(np.intp)], name=self.name)
        if self.is_date:
            return pd.DatetimeIndex(np.rint(values * 86_400).astype("datetime64[s]"), name=self.name)
        is_whole = np.all((values % 1 == 0) & (np.abs(values) < 1e15))
        return pd.Index(values.astype(np.int64) if is_whole else values, name=self.name)


@dataclass(frozen=True, eq=False)
class Setting:
    """A variable at each of some values in turn. Only the terms that are made from it are encoded again."""

    variable: Variable
    values: Floats

    @cached_property
    def shared(self) -> tuple[Indices, Matrix]:
        """The columns that are then the same in every row, and their entries by value."""
        varying = set(self.variable.varying_terms)
        terms = [term for term in self.variable.terms if term not in varying]
        parts = [functools.reduce(interaction, (self._own(name, term) for name in term)) for term in terms]
        return self.variable.columns(terms), side_by_side([np.empty((len(self.values), 0)), *parts])

    @property
    def changes_nothing(self) -> bool:
        """Whether all that is made from the variable is sure to be the same at every value."""
        variable = self.variable
        made = [(name, term) for term in variable.terms for name in term if name in variable.factors]
        if variable.offsets or any(variable.encoder.sources_of((name,))[1:] for name, _ in made):
            return False
        try:
            return not any(np.ptp(dense(self._own(*pair)), axis=0).any() for pair in made)
        except BayesregError:  # as for the logarithm of zero
            return True

    def varying(self, rows: Sources) -> Iterator[tuple[Matrix, Floats | None]]:
        """For each value, the columns of the `varying_terms`, and the offset if that changes."""
        variable, encoder, first = self.variable, self.variable.encoder, np.zeros(len(rows.index), np.intp)
        pairs = [(name, term) for term in variable.varying_terms for name in term]
        alone = {pair: self._own(*pair) for pair in pairs if encoder.sources_of(pair[:1]) == (variable.name,)}
        others = {pair: rows.factor(*pair) for pair in pairs if pair[0] not in variable.factors}

        def evaluated(expression: Expression, k: int) -> Floats:
            columns = {
                name: self._numbers[first + k] if name == variable.name else rows.complete(name)
                for name in columns_of(expression.node)
            }
            return expression.evaluate(columns, rows.index)

        def factor(name: str, term: Term, k: int) -> Matrix:
            if (name, term) in alone:
                return alone[name, term][first + k]
            return others[name, term] if (name, term) in others else evaluated(encoder.expressions[name], k)

        for k in range(len(self.values)):
            parts = [
                functools.reduce(interaction, (factor(name, term, k) for name in term))
                for term in variable.varying_terms
            ]
            offsets = [evaluated(each, k)[:, 0] for each in encoder.offsets if variable.offsets]
            yield side_by_side([np.empty((len(first), 0)), *parts]), np.sum(offsets, 0) if offsets else None

    @cached_property
    def _numbers(self) -> Floats:
        """A column can be both a category and a number."""
        labels = self.variable.labels(self.values)
        return np.array(list(map(parse_number, labels)), float) if self.variable.category else self.values

    def _own(self, name: str, term: Term) -> Matrix:
        """By value, one of the formula's variables that is made from this column alone."""
        encoder = self.variable.encoder
        if name in encoder.categories:
            return indicators(encoder, name, self.values.astype(np.intp))[
                :, coded_places(encoder, name, term)
            ]
        if name not in encoder.expressions:
            return self._numbers[:, None]
        index = pd.Index([f"values[{k}]" for k in range(len(self.values))])
        return encoder.expressions[name].evaluate({self.variable.name: self._numbers}, index)
