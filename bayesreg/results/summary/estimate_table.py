"""The table that sets the posterior beside its mode and the penalised estimates."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesreg._util.text import number
from bayesreg.results import obstacles
from bayesreg.results.display import without_predictors
from bayesreg.results.effects.ratios import Ratios
from bayesreg.results.points import fitted_gap
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.indicators import column_inclusion

if TYPE_CHECKING:
    from bayesreg.results.fit import Fit

COLUMNS = [
    *("map", "penalized", "difference"),
    *("mean", "median", "sd", "lower", "upper", "mcse", "ess", "r_hat"),
    *("distance", "inclusion", "cv", "ols"),
]


def compare(fit: Fit, posterior: Posterior) -> pd.DataFrame:
    design = posterior.design
    names = pd.Index(design.names, name="coef")
    table = renamed(fit.summary().iloc[: len(names)]).set_axis(names)
    if names.empty:
        table = table[[column for column in COLUMNS if column in table]]
        table.attrs = {"notes": [f"{without_predictors(design)}, so there are no coefficients to compare."]}
        return table
    notes: list[str] = []

    def attempt[T](column: str, estimate: Callable[[], T], obstacle: str | None) -> T | None:
        found, reason = obstacles.optional(estimate, obstacle)
        if reason:
            notes.append(f"There is no {column} column. {reason}")
        return found

    if mode := attempt("map, penalized or distance", fit.map, obstacles.to_mode(posterior)):
        table["map"] = mode.coef
        table["distance"] = (table["mean"] - table["map"]) / table["sd"].where(table["sd"] > 0, float("inf"))
        if not mode.unique:
            notes.append("The mode is not unique: collinear columns can share their effect in other ways.")
        if penalized := attempt("penalized", fit.penalized, obstacles.to_penalized(posterior)):
            table["penalized"] = penalized.coef
            if not penalized.converged:
                notes.append(
                    f"There is no difference column: {penalized._package}'s penalised fit did not converge."
                )
            elif not mode.unique:
                gap, _ = fitted_gap(posterior, mode, penalized)
                notes.append(
                    "There is no difference column, since only the fitted values of map and penalized must "
                    f"agree. Their root-mean-square difference is {number(gap, 2)}."
                )
            else:
                table["difference"] = table["map"] - table["penalized"]
    if posterior.has_point_mass:
        table["inclusion"] = column_inclusion(posterior)
        notes += fit.inclusion()._shared_in_words()
    if validated := attempt("cv", fit.cross_validated, obstacles.to_cross_validated(posterior)):
        table["cv"] = validated.coef
        if not validated.converged:
            notes.append("The cross-validated fit did not converge, so cv is approximate.")
    if ordinary := fit.least_squares():
        table["ols"] = ordinary.coef
    else:
        cause = "the columns are collinear, or outnumber the rows"
        if not posterior.family.is_additive:
            cause = "least squares is for a response in the linear predictor's own units"
        notes.append(f"There is no ols column: {cause}.")

    table = table[[column for column in COLUMNS if column in table]]
    table.attrs = {"notes": notes}
    return table


def as_ratios(compared: pd.DataFrame, posterior: Posterior, ratios: Ratios) -> pd.DataFrame:
    table = compared.copy()
    drawn = renamed(ratios.summary(posterior, np.arange(len(table))))
    for column in table.columns:
        if column in ("map", "penalized", "cv", "ols"):
            table[column] = ratios(table[column].to_numpy())
        elif column in drawn:
            table[column] = drawn[column].to_numpy()
    if "difference" in table:
        table["difference"] = table["map"] - table["penalized"]
    table.attrs = {"notes": [ratios.note, *compared.attrs["notes"]]}
    return table


def renamed(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary under the names of `COLUMNS`."""
    table = summary.rename(columns={"eti95_lb": "lower", "eti95_ub": "upper", "mcse_mean": "mcse"})
    return table.assign(ess=table[["ess_bulk", "ess_tail"]].min(axis=1))
