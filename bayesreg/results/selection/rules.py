"""Rules that turn a posterior into a set of variables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.checks import nonnegative, whole
from bayesreg._util.names import listing
from bayesreg._util.text import html_table, html_text, number, probability, text_table
from bayesreg._util.types import Mask
from bayesreg.errors import BayesregError, warn
from bayesreg.estimates.estimate import Estimate, Mode
from bayesreg.results import points
from bayesreg.results.effects.terms import Contribution, Terms, contribution_sds, response_sd
from bayesreg.results.posterior import Posterior, checked_prob
from bayesreg.results.selection.clear import clear_of_zero
from bayesreg.results.selection.indicators import (
    any_inclusion,
    require_indicators,
    term_inclusion,
)
from bayesreg.results.selection.projection import project
from bayesreg.results.selection.shared_effects import shared_effects

_OPTIONS = {
    "threshold": "threshold",
    "interval": "prob",
    "inclusion": "prob",
    "map": None,
    "projection": "size",
}
_MOST_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The variables that a rule keeps, and a sparse estimate.

    Attributes
    ----------
    method : {"threshold", "interval", "inclusion", "map", "projection"}
    by : {"column", "term"}
        What the rule kept or dropped whole.
    names
        The kept coefficients, in the order of the columns.
    estimate
        An estimate that is exactly zero for the others. `coef`, `intercept` and `predict` are its own.
    suggested_size
        For a projection, the fewest penalised columns or terms within the posterior's own uncertainty.
    path
        For a projection, by size: the column or term `added`, the submodel's `divergence` from the posterior
        mean's fitted values (Kullback–Leibler, summed over the rows), and the share of draws that lie
        `farther`. For a numeric response, the divergence is that of Gaussian noise of sd σ, whatever the
        family. With clusters it is that of the responses' joint distribution, the effects integrated out,
        which for classes and counts is an approximation.
    """

    method: str
    names: list[str]
    estimate: Estimate
    suggested_size: int | None = None
    path: pd.DataFrame | None = None
    by: str = "column"

    @property
    def terms(self) -> list[str]:
        """The terms that have any of the kept coefficients."""
        terms = Terms.of(self.estimate._outline.encoder)
        return list(compress(terms.names, terms.having(self.coef.index.isin(self.names))))

    @property
    def coef(self) -> pd.Series:
        """Every coefficient by name, with zeros for those that were dropped."""
        return self.estimate.coef

    @property
    def intercept(self) -> float:
        """The intercept that goes with `coef`."""
        return self.estimate.intercept

    def predict(
        self, new: Any, *, unseen: str = "raise", offset: Any = None, scale: str = "model"
    ) -> pd.Series:
        """The sparse estimate's prediction for each row."""
        return self.estimate.predict(new, unseen=unseen, offset=offset, scale=scale)

    def __repr__(self) -> str:
        return "\n".join([self._title(), *([text_table(["", "coef"], self._rows())] if self.names else [])])

    def _repr_html_(self) -> str:
        return (
            f"<p>{html_text(self._title())}</p>{html_table(['', 'coef'], self._rows()) if self.names else ''}"
        )

    def _title(self) -> str:
        kept = f"{len(self.names):,} of {len(self.coef):,} coefficients"
        if self.by == "term":
            every = self.estimate._outline.encoder.terms
            kept = (
                f"{len(self.terms):,} of {len(every):,} terms ({listing(self.terms) or 'none'}), with {kept}"
            )
        shown = f" The first {_MOST_SHOWN}:" if len(self.names) > _MOST_SHOWN else ""
        return f"Selection by {self.method} keeps {kept}.{shown}"

    def _rows(self) -> list[list[str]]:
        return [[name, number(value)] for name, value in self.coef[self.names[:_MOST_SHOWN]].items()]


def select(
    posterior: Posterior, mode: Callable[[], Mode], method: str | None, by: str, **options: Any
) -> Selection:
    design = posterior.design
    posterior.regression.require_predictors("there is nothing to select")
    method = _settle(method, [name for name, value in options.items() if value is not None])
    if not isinstance(by, str) or by not in ("column", "term"):
        raise BayesregError(f'by must be "column" or "term", not {by!r}.')
    terms = Terms.of(design.encoder) if by == "term" else Terms.of_columns(design.names)

    def columns_of(kept: Mask) -> Mask:
        unpenalized = terms.having((design.factors == 0) & ~design.constant)
        return terms.columns_of(kept | unpenalized) & ~design.constant

    if method == "projection":
        size = None if options["size"] is None else whole("size", options["size"], 0)
        found = project(posterior, terms, size)
        names = design.names_of(np.flatnonzero(columns_of(found.kept)))
        return Selection(method, names, found.estimate, found.suggested_size, found.path, by)

    if method == "map":
        kept = terms.having(mode().coef.to_numpy() != 0)
    elif method == "interval":
        kept = excludes_zero(posterior, terms, 0.95 if options["prob"] is None else options["prob"])
    elif method == "inclusion":
        require_indicators(posterior)
        least = 0.5 if options["prob"] is None else checked_prob(options["prob"])
        kept = term_inclusion(posterior, terms) >= least
        _warn_of_lost_effects(posterior, terms.columns_of(kept), least)
    else:
        least = nonnegative("threshold", options["threshold"]) * response_sd(posterior)
        kept = contribution_sds(design, terms, posterior.mean) >= least
    columns, label = columns_of(kept), f"posterior mean, selected by {method}"
    estimate = (
        mode()
        if method == "map"
        else points.estimate(posterior, np.where(columns, posterior.mean, 0.0), label)
    )
    return Selection(method, design.names_of(np.flatnonzero(columns)), estimate, by=by)


def _warn_of_lost_effects(posterior: Posterior, kept: Mask, least: float) -> None:
    """Columns that share an effect can each miss the threshold, though together they pass it."""
    selectable = posterior.regression.selectable
    is_kept, names = selectable.having(kept), selectable.names
    for members in shared_effects(posterior):
        if not is_kept[members].any() and (chance := any_inclusion(posterior, members)) >= least:
            warn(
                f"The selection keeps none of {listing(names[group] for group in members)}, though at least "
                f"one of them is in with probability {probability(chance)}. fit.inclusion().shared lists "
                'such sets, and select("projection") can keep one of each.'
            )
            return


def excludes_zero(posterior: Posterior, terms: Terms, prob: float, *, centered: bool = False) -> Mask:
    """Whether each term's credible region does: an interval for one column, and a ball for several.

    The ball is about the posterior mean, and measures distance by the sd of a difference in contribution.
    Unlike the levels' own intervals, it does not depend on how the term is coded. `centered` takes an sd
    even if there is no intercept, and so judges only the differences between levels.
    """
    excludes = clear_of_zero(posterior, prob)[terms.first_columns]
    is_signed = terms.having(posterior.design.column_signs != 0)
    for term in terms.wide:
        if is_signed[term]:  # no ball holds zero, so its columns are judged alone, by Bonferroni's rule
            each = clear_of_zero(posterior, 1 - (1 - prob) / terms.widths[term])
            excludes[term] = each[terms.columns(term)].any()
            continue
        contribution = Contribution.of(posterior.design, terms, term)
        if centered:
            contribution = replace(contribution, means=None)
        radius = np.quantile(contribution.sds(posterior["beta"], about=posterior.mean), float(prob))
        # Under a point mass, draws of zero can lie on the ball's edge. Rounding must not put zero outside.
        (excludes[term],) = contribution.sds(posterior.mean[None]) > radius * (1 + 1e-9)
    return excludes


def _settle(method: str | None, given: list[str]) -> str:
    if method is None:
        method = next((name for name, option in _OPTIONS.items() if option in given), "projection")
    if not isinstance(method, str) or method not in _OPTIONS:
        raise BayesregError(f"method must be one of {', '.join(map(repr, _OPTIONS))}, not {method!r}.")
    if stray := [option for option in given if option != _OPTIONS[method]]:
        raise BayesregError(f"{stray[0]} has no part in selection by {method}. Use one rule at a time.")
    return method
