"""How many rows lie behind each column and each term, and which of them rest on only a few."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.encoding.columns.categories import MISSING_LEVEL, Category
from bayesreg.results.effects.columns import count_observations, tally_rows
from bayesreg.results.effects.terms import Terms, response_sd
from bayesreg.results.posterior import Posterior

FEW_ROWS = 10  # an effect that rests on fewer is flagged


@dataclass(frozen=True, eq=False)
class Support:
    """A row counts as the observations that it stands for."""

    posterior: Posterior

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.posterior.design.encoder)

    @cached_property
    def term_of(self) -> Indices:
        """Each column's."""
        return np.repeat(np.arange(len(self.terms.names)), self.terms.widths)

    @cached_property
    def column_sizes(self) -> Floats:
        """Which order a term's own columns, in the units of its importance."""
        return np.abs(self.posterior.mean) * self.posterior.design.x_sd / (response_sd(self.posterior) or 1.0)

    @cached_property
    def observations(self) -> int:
        return count_observations(self.posterior)

    @property
    def events(self) -> float:
        """How many observations ended in the event, if the response has one. They count by their weights."""
        design, family = self.posterior.design, self.posterior.family
        if family.is_partial:
            return self.posterior.events
        has_events = family.is_built_in and family.response.check == "calibration"
        return float(design.statistics.mean[-1] * design.total_weight) if has_events else 0.0

    def category(self, term: int) -> Category | None:
        """If the term is one alone."""
        first, *others = self.terms.variables[term]
        return None if others else self.posterior.design.encoder.categories.get(first)

    def levels(self, term: int) -> Indices:
        """A category's columns, without any that marks the rows whose level was imputed."""
        columns, category = self.terms.columns(term), self.category(term)
        is_imputed = self.posterior.design.usage.imputations
        is_marked = category and category.levels[-1] == MISSING_LEVEL and is_imputed
        return columns[:-1] if is_marked and len(columns) > 1 else columns

    @cached_property
    def is_indicator(self) -> Mask:
        return ~np.isnan(self._tally[0])

    @cached_property
    def is_rare(self) -> Mask:
        """By column: whether its effect rests on a few rows."""
        return self._tally[1] < FEW_ROWS

    @cached_property
    def rows(self) -> Floats:
        """Of each level. For any other column that `is_rare`, those in which it has an unusual value."""
        marked, apart = self._tally
        return np.where(self.is_rare & np.isnan(marked), apart, marked)

    def rows_behind(self, column: int) -> int:
        return int(self._tally[1][column])

    @cached_property
    def rests_on_few(self) -> Mask:
        """By term: whether its rare columns, or a category's rare levels, make up most of its size."""
        squares, count = self.column_sizes**2, len(self.terms.names)
        rare, whole = (np.bincount(self.term_of, each, count) for each in (squares * self.is_rare, squares))
        for term in (term for term in self.terms.wide if self.category(term)):
            columns = self.levels(term)
            rows = np.append(self._tally[0][columns], self.observations - self._tally[0][columns].sum())
            levels = np.append(self.posterior.mean[columns], 0.0)  # with any baseline
            parts = rows * (levels - rows @ levels / rows.sum()) ** 2
            rare[term], whole[term] = parts[rows < FEW_ROWS].sum(), parts.sum()
        return rare > whole / 2

    @cached_property
    def tally(self) -> tuple[Floats, Floats]:
        """As `tally_rows`, which takes a pass over X."""
        return tally_rows(self.posterior)

    @cached_property
    def _tally(self) -> tuple[Floats, Floats]:
        """A level's contrast with a baseline is known no better than that baseline."""
        (marked, apart), has_intercept = map(np.copy, self.tally), self.posterior.design.intercept
        for term in self.terms.wide:
            if (category := self.category(term)) and category.reference is not None and has_intercept:
                columns = self.levels(term)
                apart[columns] = np.minimum(apart[columns], self.observations - marked[columns].sum())
        return marked, apart
