"""The table of how much each term matters."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Indices
from bayesreg.errors import refuse
from bayesreg.estimates.estimate import Mode
from bayesreg.results import obstacles
from bayesreg.results.chunks import chunks, in_threads
from bayesreg.results.display import without_predictors
from bayesreg.results.effects.support import Support
from bayesreg.results.effects.terms import Contribution, Terms, response_sd
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.indicators import term_inclusion
from bayesreg.results.summary.quantiles import sorted_quantiles

_IMPORTANCE = ["importance", "lower", "upper"]


def term_table(support: Support, mode: Callable[[], Mode]) -> pd.DataFrame:
    posterior, terms = support.posterior, support.terms
    table = pd.DataFrame(_importance(posterior, terms), pd.Index(terms.names, name="term"), _IMPORTANCE)
    table.insert(0, "n_columns", terms.widths)
    table["few_rows"] = support.rests_on_few
    if table.empty:
        table.attrs = {"notes": [f"{without_predictors(posterior.design)}, so it has no terms."]}
        return table
    if posterior.has_point_mass:
        table["inclusion"] = term_inclusion(posterior, terms)
    notes = []
    found, reason = obstacles.optional(mode, obstacles.to_mode(posterior))
    if found is None:
        notes.append(f"There is no in_map column. {reason}")
    else:
        table["in_map"] = terms.having(found.coef.to_numpy() != 0)
        if not found.unique:
            notes.append("The mode is not unique: among collinear columns, another may keep other terms.")
    table.attrs = {"notes": notes}
    return table


def says_more_than_columns(posterior: Posterior) -> bool:
    """Whether a table of the terms is worth showing beside one of the coefficients."""
    return posterior.has_point_mass or len(Terms.of(posterior.design.encoder).wide) > 0


def importance_obstacle(posterior: Posterior) -> str | None:
    if response_sd(posterior) or not posterior.design.names:
        return None
    return (
        "Importance is relative to the sd of the response, and the response is constant. Read the "
        "coefficients in summary()."
    )


def _importance(posterior: Posterior, terms: Terms) -> Floats:
    """For each term, the mean and 95% interval of its contribution's sd, relative to the response's."""
    design, beta, unit = posterior.design, posterior["beta"], response_sd(posterior)
    refuse(importance_obstacle(posterior))
    found = np.empty((len(terms.names), len(_IMPORTANCE)))

    def of_single_columns(some: Indices) -> None:
        columns = terms.first_columns[some]
        sds = np.abs(np.take(beta, columns, axis=1).T, order="C")
        found[some] = _described(sds) * design.x_sd[columns, None]

    single = np.flatnonzero(terms.widths == 1)
    in_threads(of_single_columns, (single[chunk] for chunk in chunks(len(single), posterior.count)))
    for term in terms.wide:
        (found[term],) = _described(Contribution.of(design, terms, term).sds(beta)[None])
    return found / unit


def _described(draws: Floats) -> Floats:
    """The mean and the ends of the 95% interval of each row."""
    return np.column_stack([draws.mean(axis=1), *sorted_quantiles(np.sort(draws, axis=1), (0.025, 0.975))])
