"""Which columns, terms and groups are in the model, in draws from a prior with a point mass at zero."""

from __future__ import annotations

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.errors import BayesregError
from bayesreg.results.effects.terms import Terms
from bayesreg.results.posterior import Posterior


def require_indicators(posterior: Posterior) -> None:
    posterior.regression.require_predictors("there is nothing to include")
    if not posterior.has_point_mass:
        raise BayesregError(
            "This fit's prior never makes a coefficient exactly zero, so it has no inclusion probabilities. "
            "Fit with prior=br.SpikeAndSlab() (--prior spike-and-slab)."
        )


def column_inclusion(posterior: Posterior) -> Floats:
    """The probability that each coefficient is not zero."""
    return posterior.regression.selectable.column_probabilities(posterior.group_inclusion)


def term_inclusion(posterior: Posterior, terms: Terms) -> Floats:
    """The probability that any of each term's coefficients is not zero."""
    found = np.maximum.reduceat(column_inclusion(posterior), terms.first_columns)
    selectable = posterior.regression.selectable
    for term in terms.wide:
        groups = np.unique(selectable.of_columns[terms.columns(term, selectable.has_column)])
        if len(groups) > 1:
            found[term] = max(found[term], any_inclusion(posterior, groups))
    return found


def any_inclusion(posterior: Posterior, groups: Indices) -> float:
    """The share of draws with any of these groups, within the bounds of their own, more exact, figures."""
    each = posterior.group_inclusion[groups]
    return float(np.clip(posterior["included"][:, groups].any(axis=1).mean(), each.max(), each.sum()))
