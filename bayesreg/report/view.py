"""A fit as the report reads it: in the reader's units, and in the one order that the whole page keeps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import counted, listing
from bayesreg._util.types import Indices, Mask
from bayesreg.encoding.usage import Usage
from bayesreg.plots._view import FitView
from bayesreg.report import anonymity
from bayesreg.results.checks import Check
from bayesreg.results.diagnostics.verdict import Diagnostics
from bayesreg.results.effects.evidence import can_be_out, clear_terms
from bayesreg.results.effects.leading import VariableEffect
from bayesreg.results.effects.ratios import Ratios
from bayesreg.results.fit import Fit

_MOST_EFFECTS, _MOST_HINTS = 5, 3
_MOST_OF_A_TERM = 3  # columns, where only some can be shown


class ReportView(FitView):
    """Fits of the same columns are all ranked as their `leader`, the first of them, ranks its terms."""

    def __init__(self, fit: Fit, name: str = "") -> None:
        super().__init__(fit, name)
        self.support = fit._support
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
        return f"Bayesian {'mix of ' * (len(kinds) > 2)}{listing(kinds) or 'regression'}{informed}"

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

    @property
    def failed_checks(self) -> list[Check]:
        return [each for each in self.checks if not each.passed]

    @cached_property
    def compared(self) -> pd.DataFrame:
        return self.fit.compare()

    # The ranking.

    @cached_property
    def importance(self) -> pd.DataFrame:
        return self.fit._importance()

    @cached_property
    def term_order(self) -> Indices:
        return np.argsort(-self.leader.importance["importance"].to_numpy(), kind="stable")

    @cached_property
    def column_order(self) -> Indices:
        return np.lexsort(
            [-self.leader.support.column_sizes, np.argsort(self.term_order)[self.support.term_of]]
        )

    def ranked_by(self, measure: str) -> str:
        """The heading of a column of the leader's numbers."""
        return measure if self.leader is self else f"{measure} in {self.leader.name}"

    def ranked_columns(self, among: Mask) -> Indices:
        return self.column_order[among[self.column_order]]

    def leading(self, count: int) -> Indices:
        """The first columns that vary. If not all fit, rare ones give way, as do a long term's later ones."""
        order = self.ranked_columns(~self.design.constant)
        if len(order) <= count:
            return order
        is_rare = (self.support.is_rare | self.support.rests_on_few[self.support.term_of])[order]
        places = pd.Series(order).groupby([self.support.term_of[order], is_rare]).cumcount().to_numpy()
        return order[np.sort(np.lexsort([np.maximum(places, _MOST_OF_A_TERM - 1), is_rare])[:count])]

    # The evidence for each effect.

    @cached_property
    def is_clear(self) -> Mask:
        """By term."""
        return clear_terms(self.posterior, self.terms)

    @cached_property
    def effects(self) -> dict[str, VariableEffect]:
        """Of the leading variables, in the page's order."""
        found = {each.variable: each for each in self.fit._leading_effects()}
        return {name: found[name] for name in self.terms_by_variable if name in found}

    @cached_property
    def variables(self) -> dict[str, bool]:
        """The table's columns in the page's order, and whether each has a clear effect.

        One with several terms, such as x and x², can have one though no term by itself does.
        """
        found = {name: bool(self.is_clear[own].any()) for name, own in self.terms_by_variable.items()}
        for name, effect in self.effects.items():
            if not (effect.counts[2:] or self.posterior.has_point_mass):
                has_more = effect.curve is not None or bool(effect.interacts_with)
                found[name] = bool(effect.table["clear"].iloc[-1]) or (has_more and found[name])
        return found

    @cached_property
    def close_calls(self) -> list[str]:
        """The variables whose verdict hangs on one interval, and which another run could reverse."""
        found = []
        for name, effect in self.effects.items():
            first, *others = effect.of_last_level(effect.table).to_dict("records")
            if self.is_close_call(first) and not others and self.variables[name] == first["clear"]:
                found.append(name)
        return found

    @cached_property
    def headlined(self) -> list[str]:
        """The variables whose effects the summary gives."""
        return [name for name in self._sound if self.variables[name] or name in self.close_calls][
            :_MOST_EFFECTS
        ]

    @property
    def hints(self) -> list[str]:
        return self._sound[:_MOST_HINTS]

    @cached_property
    def _sound(self) -> list[str]:
        varies = self.terms.having(~self.design.constant)
        by_variable = self.terms_by_variable.items()
        return [name for name, own in by_variable if varies[own].any() and not self.rests_on_few(name)]

    def rests_on_few(self, variable: str) -> bool:
        return bool(self.support.rests_on_few[self.terms_by_variable[variable]].all())

    def is_close_call(self, row: Mapping[Any, Any]) -> bool:
        """Under a point mass an interval decides nothing, and an unsettled fit's all might change."""
        return row["close_call"] and self.diagnostics.converged and not self.posterior.has_point_mass

    def chance(self, variable: str) -> float | None:
        """Under a point mass, that its likeliest term is in the model, unless one always is."""
        own = self.terms_by_variable[variable]
        if not (self.posterior.has_point_mass and can_be_out(self.posterior, self.terms)[own].all()):
            return None
        return float(self.importance["inclusion"].iloc[own].max())

    @cached_property
    def terms_by_variable(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for term in self.term_order:
            for name in self.design.encoder.sources_of(self.terms.variables[term]):
                found.setdefault(name, []).append(term)
        return found

    # The words for coefficients.

    def subject(self, *, as_ratio: bool = True) -> str:
        """What a coefficient changes. Without `as_ratio`, what it adds to."""
        if self.ratios and as_ratio:
            return self.ratios.subject
        if not self.family.is_built_in:
            return "the linear predictor"
        if self.event:
            return f"the {self.scale} of the event that {self.event.clause}"
        return self.posterior.response_name if self.family.is_additive else f"the {self.scale}"

    def count_rows(self, rows: float) -> str:
        """In words. Where a row stands for several observations, the tallies are of those."""
        return counted(int(rows), "row" if self.support.observations == self.design.n else "observation")
