"""Whether each term clearly has an effect."""

from __future__ import annotations

import numpy as np

from bayesreg._util.types import Floats, Mask
from bayesreg.results.effects.terms import Terms
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.clear import is_far_from_zero
from bayesreg.results.selection.indicators import term_inclusion
from bayesreg.results.selection.rules import excludes_zero


def clear_terms(posterior: Posterior, terms: Terms) -> Mask:
    """Whether its 95% region excludes zero or, under a point mass, it is more likely in than out."""
    if not posterior.design.names:
        return np.zeros(0, bool)
    is_clear = excludes_zero(posterior, terms, 0.95, centered=True)
    for term, draws in average_effects(posterior, terms).items():
        is_clear[term] = np.quantile(draws, [0.025, 0.975]).prod() > 0
        if posterior.design.signs is not None:  # which may hold the average to one side too
            is_clear[term] &= is_far_from_zero(draws, 0.95)
    if not posterior.has_point_mass:
        return is_clear
    return np.where(can_be_out(posterior, terms), term_inclusion(posterior, terms) >= 0.5, is_clear)


def can_be_out(posterior: Posterior, terms: Terms) -> Mask:
    """One that is in every model has a probability of 1, which is no evidence of an effect."""
    return ~terms.having(~posterior.regression.selectable.has_column & ~posterior.design.constant)


def interactions(terms: Terms) -> dict[str, list[int]]:
    """By variable of the formula, the terms that multiply it by others."""
    found: dict[str, list[int]] = {}
    for term, variables in enumerate(terms.variables):
        for name in variables if variables[1:] else ():
            found.setdefault(name, []).append(term)
    return found


def average_effects(posterior: Posterior, terms: Terms) -> dict[int, Floats]:
    """By term, draws of the effect of each single column that interacts, with its partners at their means.

    Its own coefficient holds only where they are zero, or is an arbitrary share of the levels' slopes.
    """
    beta, products, found = posterior["beta"], interactions(terms), {}
    alone = {variables[0]: k for k, variables in enumerate(terms.variables) if not variables[1:]}
    for name in (name for name in products if name in alone and terms.widths[alone[name]] == 1):
        draws = beta[:, terms.edges[alone[name]]]
        for term in products[name]:
            partner, *more = (alone.get(each) for each in terms.variables[term] if each != name)
            if more or partner is None or terms.widths[partner] != terms.widths[term]:
                break
            means = posterior.design.stacked_mean[terms.columns(partner)]
            draws = draws + beta[:, terms.columns(term)] @ means
        else:
            found[alone[name]] = draws
    return found
