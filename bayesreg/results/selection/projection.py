"""Projecting the posterior onto submodels, by forward search (Piironen, Paasiniemi and Vehtari 2020).

A submodel is fitted to the posterior mean's fitted values, not to y, so it inherits the prior's shrinkage.
The suggested one is the first within the 95% credible ball about those values.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.least_squares import dependent_columns
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import Estimate
from bayesreg.results.effects.terms import Terms
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.forward_search import Candidate, forward_search
from bayesreg.results.selection.submodels import reference_of

_LEAST_FARTHER = 0.05
_SHORTEST_PATH = 20  # so that the path shows what lies past the suggestion


class Projection(NamedTuple):
    kept: Mask  # by term
    estimate: Estimate
    suggested_size: int
    path: pd.DataFrame


def project(posterior: Posterior, terms: Terms, size: int | None) -> Projection:
    """`size` counts the terms that are added to those that have an unpenalised column."""
    if not posterior.family.is_built_in:
        raise BayesregError(
            "Projection refits the model's columns, and cannot allow for your own likelihood and terms. "
            'Select by "interval", "threshold" or "map".'
        )
    refuse(posterior.design.sums_obstacle("Projection"))
    if posterior.design.width > len(posterior.design.names):
        raise BayesregError(
            "A projection would pass the effects of the controls that it drops to the treatment. Use "
            'select("interval") or select(threshold=...), which keep the treatment\'s posterior mean.'
        )
    design = posterior.design.arranged().densified("Projection")  # a submodel may take part of a group
    reference = reference_of(posterior, design)
    varying = ~design.constant
    kept = terms.having(varying & (design.factors == 0))
    forced = np.flatnonzero(terms.columns_of(kept) & varying)
    candidates = np.flatnonzero(terms.having(varying) & ~kept).tolist()
    # Submodels are fitted in independent columns, which a category's levels are not.
    independent = [forced[~dependent_columns(reference.Z[:, forced])]]
    offered = [
        Candidate(terms.columns(term, varying), frozenset(terms.variables[term])) for term in candidates
    ]
    search = forward_search(reference.Z, reference.target, independent[0], offered)
    added: list[int] = []
    steps: list[tuple[str, float, float]] = []
    suggested = None
    while True:
        divergence = max(reference.fit(np.concatenate(independent)).divergence, 0.0)
        farther = float(np.mean(reference.divergences >= divergence))
        steps.append((terms.names[added[-1]] if added else "", divergence, farther))
        if suggested is None and farther >= _LEAST_FARTHER:
            suggested = len(added)
        if suggested is not None and len(added) >= max(size or 0, _SHORTEST_PATH):
            break
        if (best := next(search, None)) is None:
            break
        added.append(candidates[best[0]])
        independent.append(best[1])

    suggested = len(added) if suggested is None else suggested
    size = suggested if size is None else size
    if size > len(added):
        raise BayesregError(
            f"size can be at most {len(added):,}: that many penalised {terms.noun}s span all the others."
        )
    kept[added[:size]] = True
    columns = spanning = np.concatenate(independent[: size + 1])
    submodel, scaled = reference.fit(columns), np.zeros(len(design.names))
    signs = design.column_signs
    while (sides := signs[columns] * submodel.scaled).min(initial=0) < 0:  # the worst stays at zero
        columns = np.delete(columns, np.argmin(sides))
        submodel = reference.fit(columns)
    scaled[columns] = submodel.scaled
    if len(dependent := np.setdiff1d(np.flatnonzero(terms.columns_of(kept) & varying), spanning)):
        shared = scaled.copy()
        shared[np.append(spanning, dependent)] = _shared(reference.Z, spanning, dependent, scaled[spanning])
        scaled = scaled if np.any(signs * shared < 0) else shared
    beta, label = design.scaling.to_data(scaled), "projected posterior mean"
    intercept, effects = submodel.centered_intercept, submodel.effects
    estimate = Estimate._in_data_units(posterior.regression, beta, intercept, label, effects)
    path = pd.DataFrame(steps, columns=["added", "divergence", "farther"]).rename_axis("size")
    return Projection(kept, estimate, suggested, path)


def _shared(Z: Floats, independent: Indices, dependent: Indices, coefficients: Floats) -> Floats:
    """The shortest coefficients of both sets of columns that fit as these of the first do.

    So no level of a category becomes a baseline by accident.
    """
    basis, factor = linalg.qr(Z[:, independent], mode="economic")
    combinations = linalg.solve_triangular(factor, basis.T @ Z[:, dependent])
    return linalg.lstsq(np.hstack([np.eye(len(independent)), combinations]), coefficients)[0]
