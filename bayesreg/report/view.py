"""A fit as the report reads it: in the reader's units, and in the one order that the whole page keeps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesreg._util.names import counted
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.encoding.columns.categories import MISSING_LEVEL, Category
from bayesreg.encoding.usage import Usage
from bayesreg.plots._view import FitView
from bayesreg.report import anonymity
from bayesreg.results.checks import Check
from bayesreg.results.diagnostics.verdict import Diagnostics
from bayesreg.results.effects.columns import count_observations, increments, tally_rows
from bayesreg.results.effects.ratios import Ratios
from bayesreg.results.effects.term_table import importance_obstacle
from bayesreg.results.effects.terms import contribution_sds, response_sd
from bayesreg.results.fit import Fit
from bayesreg.results.selection.clear import is_far_from_zero
from bayesreg.results.selection.indicators import term_inclusion
from bayesreg.results.selection.rules import excludes_zero

FEW_ROWS = 10  # an effect that rests on fewer is flagged

_MOST_EFFECTS, _MOST_HINTS = 5, 3
_MOST_OF_A_TERM = 3  # columns, where only some can be shown


class ReportView(FitView):
    """Fits of the same columns are all ranked as their `leader`, the first of them, ranks its terms."""

    def __init__(self, fit: Fit, name: str = "") -> None:
        super().__init__(fit, name)
        self.leader: ReportView = self
        self.ratios: Ratios | None = None
        self.shows_individuals = False

    @classmethod
    def ranked(
        cls, fits: Fit | Mapping[str, Fit], scale: str | None = None, *, individuals: bool = False
    ) -> list[ReportView]:
        views = cls.each(fits)
        for view in views:
            view.name, view.shows_individuals = view.name or view.model_name, individuals
            view.leader = next(each for each in views if each.columns == view.columns)
            view.ratios = (
                Ratios.natural(view.posterior) if scale is None else Ratios.of(view.posterior, scale)
            )
        return views

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.design.names, self.design.encoder.term_names

    @property
    def noun(self) -> str:
        """A reader knows a term of one variable as that variable."""
        return "term" if any(len(term) > 1 for term in self.terms.variables) else "variable"

    @cached_property
    def model_name(self) -> str:
        if len(self.design.penalized) == 0:
            return "regression with no shrinkage" if self.design.names else "baseline with no predictors"
        kinds = []
        for block in self.posterior.regression.blocks:
            penalty = block.prior.unit_penalty(1.0)
            kind = f"{block.prior.label} regression" if penalty is None else penalty.kind.replace("-", " ")
            if not block.prior.is_scaled:
                continue
            kinds.append(f"adaptive {kind}" if block.prior.has_local_rates else kind)
        kinds = ["ridge regression" if kind == "ridge" else kind for kind in dict.fromkeys(kinds)]
        informed = " with an informative prior" * bool(self.design.unscaled)
        return f"Bayesian {' and '.join(kinds) or 'regression'}{informed}"

    @property
    def model_in_words(self) -> str:
        return f"{self.model_name} {self.family.purpose}".strip()

    @cached_property
    def usage(self) -> Usage:
        if self.shows_individuals:
            return self.fit.usage
        return anonymity.without_labels(self.fit.usage, self.design.encoder.cluster_columns)

    @cached_property
    def withheld(self) -> dict[str, str]:
        """The parameters that the page leaves out, with the variable that each is an entry of."""
        return {} if self.shows_individuals else anonymity.labeled_entries(self.posterior)

    # The checks, which the summary and the findings both cite.

    @cached_property
    def diagnostics(self) -> Diagnostics:
        found = self.fit.diagnostics()
        if self.shows_individuals or found.converged:
            return found
        return replace(found, message=anonymity.without_entries(found.message, self.posterior))

    @cached_property
    def checks(self) -> list[Check]:
        """Those of the model. `diagnostics` is the check of its chains."""
        return self.fit._checks_of_model()

    # The ranking.

    @cached_property
    def importance(self) -> pd.DataFrame:
        """`Fit.terms`. A constant response has no sd to measure against, so its units stay."""
        if not importance_obstacle(self.posterior):
            return self.fit.terms()
        sds = contribution_sds(self.design, self.terms, self.posterior.mean)
        return pd.DataFrame({"importance": sds, "lower": np.nan, "upper": np.nan}, list(self.terms.names))

    @cached_property
    def column_sizes(self) -> Floats:
        """Which order a term's own columns, in the units of `importance`."""
        return np.abs(self.posterior.mean) * self.design.x_sd / (response_sd(self.posterior) or 1.0)

    @cached_property
    def term_order(self) -> Indices:
        return np.argsort(-self.leader.importance["importance"].to_numpy(), kind="stable")

    @cached_property
    def term_of(self) -> Indices:
        """Each column's."""
        return np.repeat(np.arange(len(self.terms.names)), self.terms.widths)

    @cached_property
    def column_order(self) -> Indices:
        return np.lexsort([-self.leader.column_sizes, np.argsort(self.term_order)[self.term_of]])

    def ranked_by(self, measure: str) -> str:
        """The heading of a column of the leader's numbers."""
        return measure if self.leader is self else f"{measure} in {self.leader.name}"

    def ranked_columns(self, among: Mask) -> Indices:
        return self.column_order[among[self.column_order]]

    def ranked_terms(self, among: Mask) -> Indices:
        return self.term_order[among[self.term_order]]

    def leading(self, count: int) -> Indices:
        """The first columns that vary. If not all fit, rare ones give way, as do a long term's later ones."""
        order = self.ranked_columns(~self.design.constant)
        if len(order) <= count:
            return order
        is_rare = (self.is_rare | self.rests_on_few[self.term_of])[order]
        places = pd.Series(order).groupby([self.term_of[order], is_rare]).cumcount().to_numpy()
        return order[np.sort(np.lexsort([np.maximum(places, _MOST_OF_A_TERM - 1), is_rare])[:count])]

    # The evidence for each effect.

    @cached_property
    def is_clear(self) -> Mask:
        """By term: whether its 95% region excludes zero or, under a point mass, it is more likely in."""
        if not self.design.names:
            return np.zeros(0, bool)
        is_clear = excludes_zero(self.posterior, self.terms, 0.95, centered=True)
        for term, draws in self.average_effects.items():
            is_clear[term] = np.quantile(draws, [0.025, 0.975]).prod() > 0
            if self.design.signs is not None:  # which may hold the average to one side too
                is_clear[term] &= is_far_from_zero(draws, 0.95)
        if self.inclusion is None:
            return is_clear
        return np.where(self.can_be_out, term_inclusion(self.posterior, self.terms) >= 0.5, is_clear)

    @cached_property
    def can_be_out(self) -> Mask:
        """By term. One that is in every model has a probability of 1, which is no evidence of an effect."""
        return ~self.terms.having(~self.posterior.regression.selectable.has_column & ~self.design.constant)

    @cached_property
    def interactions(self) -> dict[str, list[int]]:
        """By variable, the terms that multiply it by others."""
        found: dict[str, list[int]] = {}
        for term, variables in enumerate(self.terms.variables):
            for name in variables if variables[1:] else ():
                found.setdefault(name, []).append(term)
        return found

    @cached_property
    def average_effects(self) -> dict[int, Floats]:
        """Draws of the effect of each single column that interacts, with its partners at their means.

        Its own coefficient holds only where they are zero, or is an arbitrary share of the levels' slopes.
        """
        terms, beta, found = self.terms, self.posterior["beta"], {}
        alone = {variables[0]: k for k, variables in enumerate(terms.variables) if not variables[1:]}
        for name in (name for name in self.interactions if name in alone and terms.widths[alone[name]] == 1):
            draws = beta[:, terms.edges[alone[name]]]
            for term in self.interactions[name]:
                partner, *more = (alone.get(each) for each in terms.variables[term] if each != name)
                if more or partner is None or terms.widths[partner] != terms.widths[term]:
                    break
                means = self.design.statistics.mean[terms.columns(partner)]
                draws = draws + beta[:, terms.columns(term)] @ means
            else:
                found[alone[name]] = draws
        return found

    @cached_property
    def increments(self) -> Floats:
        return increments(self.posterior)

    @cached_property
    def _tally(self) -> tuple[Floats, Floats]:
        """A level's contrast with a baseline is known no better than that baseline."""
        marked, apart = tally_rows(self.posterior)
        for term in self.terms.wide:
            if (category := self.category(term)) and category.reference is not None and self.design.intercept:
                columns = self.levels(term)
                apart[columns] = np.minimum(apart[columns], self.observations - marked[columns].sum())
        return marked, apart

    @cached_property
    def observations(self) -> int:
        return count_observations(self.posterior)

    def category(self, term: int) -> Category | None:
        """If the term is one alone."""
        first, *others = self.terms.variables[term]
        return None if others else self.design.encoder.categories.get(first)

    def levels(self, term: int) -> Indices:
        """A category's columns, without any that marks the rows whose level was imputed."""
        columns, category = self.terms.columns(term), self.category(term)
        is_marked = category and category.levels[-1] == MISSING_LEVEL and self.design.usage.imputations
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
    def made_from(self) -> dict[str, list[int]]:
        """By column of the table, the terms of one variable that are made from it, such as x and log(x)."""
        found: dict[str, list[int]] = {}
        for term, variables in enumerate(self.terms.variables):
            for source in () if variables[1:] else self.design.encoder.sources[self.terms.edges[term]]:
                found.setdefault(source, []).append(term)
        return found

    @cached_property
    def headlined(self) -> Indices:
        """The terms that the summary names: the first clear ones or, with none, the largest at the mean."""
        is_sound = self.terms.having(~self.design.constant) & ~self.rests_on_few
        if (self.is_clear & is_sound).any():
            return self.ranked_terms(self.is_clear & is_sound)[:_MOST_EFFECTS]
        sizes = np.where(is_sound, contribution_sds(self.design, self.terms, self.posterior.mean), -1.0)
        largest = np.argsort(-sizes, kind="stable")[:_MOST_HINTS]
        return self.ranked_terms(is_sound & np.isin(np.arange(len(sizes)), largest))

    def count_rows(self, rows: float) -> str:
        """In words. Where a row stands for several observations, the tallies are of those."""
        return counted(int(rows), "row" if self.observations == self.design.n else "observation")

    def rows_behind(self, column: int) -> int:
        return int(self._tally[1][column])
