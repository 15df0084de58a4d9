"""The tables of the leading estimates, the terms, the clusters and the other parameters."""

from __future__ import annotations

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.estimates.estimate import Estimate, PenalizedEstimate
from bayesreg.plots._labels import symbol
from bayesreg.report.parts import MOST_ROWS, Table, cell, fixed
from bayesreg.report.view import ReportView
from bayesreg.results.effects.evidence import can_be_out
from bayesreg.results.summary.estimate_table import renamed

_MOST_TERMS = 100


def estimates(view: ReportView) -> dict[str, Table]:
    if not view.design.names or (view.mode is None and view.least_squares is None):
        return {}
    shown, intercepts = view.leading(MOST_ROWS), list(view.fit.mean()._intercepts)

    def values(estimate: Estimate) -> Floats:
        return np.append(list(estimate._intercepts.values()), estimate.coef.to_numpy()[shown])

    def stopped(estimate: PenalizedEstimate) -> str:
        return "" if estimate.converged else "; it did not converge"

    notes = [f"These are plain coefficients: changes in {view.subject(as_ratio=False)} for one more unit."]
    if len(shown) < np.sum(~view.design.constant):
        notes.append(f"{len(shown)} of {len(view.design.names):,} are shown. The last table has them all.")
    columns = {"coefficient": [*intercepts, *view.design.names_of(shown)]}
    if view.mode is not None:
        columns["MAP"] = list(map(cell, values(view.mode)))
    if view.mode is not None and view.penalized is not None:
        columns["penalised"] = list(map(cell, values(view.penalized)))
        referee = f"{view.penalized._package}'s {view.method}"
        notes.append(f"Penalised is {referee} at the MAP's penalty{stopped(view.penalized)}.")
    columns["posterior mean"] = list(map(cell, values(view.fit.mean())))
    if view.cross_validated is not None:
        columns["CV"] = list(map(cell, values(view.cross_validated)))
        kind = view.cross_validated._method
        notes.append(
            f"CV is the {kind} at the penalty that cross-validation chooses{stopped(view.cross_validated)}."
        )
    if view.least_squares is not None:
        columns["least squares"] = list(map(cell, values(view.least_squares)))
        notes.append("Least squares has no penalty.")
    columns[view.ranked_by("importance")] = [""] * len(intercepts) + [
        cell(each, 3) for each in view.leader.importance["importance"].to_numpy()[view.support.term_of[shown]]
    ]
    flagged = (np.flatnonzero(view.support.is_rare[shown]) + len(intercepts)).tolist()
    return {"Estimates": Table.of_columns(columns, notes, flagged=flagged)}


def terms(view: ReportView) -> dict[str, Table]:
    if view.leader is not view or not view.design.names:
        return {}
    shown = view.term_order[:_MOST_TERMS]
    found = view.importance.iloc[shown]
    columns = {
        view.noun: found.index.tolist(),
        "importance": [cell(each, 3) for each in found["importance"]],
    }
    if "inclusion" in found:
        optional = can_be_out(view.posterior, view.terms)[shown]
        columns["probability"] = [
            fixed(chance, 3) if is_optional else "always in"
            for chance, is_optional in zip(found["inclusion"], optional, strict=True)
        ]
    else:
        columns["clear"] = ["yes" if each else "no" for each in view.is_clear[shown]]
    columns["MAP"] = ["keeps" if each else "drops" for each in found.get("in_map", ())]
    notes = [f"The first {len(shown)} of {len(view.term_order):,}."] * (len(shown) < len(view.term_order))
    notes.append(f"Importance is how far a {view.noun} typically moves the predictions, in either direction.")
    flagged = np.flatnonzero(view.support.rests_on_few[shown]).tolist()
    return {"Ranking": Table.of_columns(columns, notes, ["clear", "MAP"], flagged)}


def clusters(view: ReportView) -> dict[str, Table]:
    if not (view.posterior.regression.has_clusters and view.shows_individuals):
        return {}
    every = view.fit.cluster_effects()
    shown = every.iloc[np.argsort(-every["mean"].abs().to_numpy(), kind="stable")[:MOST_ROWS]]
    columns = {"cluster": shown.index.tolist()}
    for heading, name in (("mean", "mean"), ("2.5%", "lower"), ("97.5%", "upper")):
        columns[heading] = list(map(cell, shown[name]))
    columns["rows"] = list(map(str, shown["rows"]))
    notes = [f"What each adds to {view.subject(as_ratio=False)}, against an average cluster, largest first."]
    notes += [f"The first {len(shown)} of {len(every):,}."] * (len(shown) < len(every))
    return {"Clusters": Table.of_columns(columns, notes)}


def parameters(view: ReportView) -> dict[str, Table]:
    posterior = view.posterior
    others = [name for name in posterior.others if name not in view.withheld]
    names = [*posterior.intercepts, *posterior.learned, *others[:MOST_ROWS]]
    if not names:
        return {}
    found = renamed(posterior.summary.table(np.zeros(0, np.intp), names))
    notes = [
        f"The intercept is {view.subject(as_ratio=False)} where every column is zero."
    ] * posterior.regression.has_intercept
    notes += [
        "A cut is the log odds of being at or below the first of its levels, where every column is zero."
    ] * bool(posterior.cuts.size)
    if strengths := [name for name in posterior.learned if name != "sigma"]:
        found.loc[strengths, ["mean", "sd"]] = np.nan
        own = [name for name in strengths if name in view.family.parameters]
        what = ["the prior's parameters"] * (strengths != own) + [f"the {name}" for name in own]
        notes.append(f"{listing(what).capitalize()} can have tails too heavy for a mean or an sd.")
    if len(others) > MOST_ROWS:
        notes.append(f"{len(others) - MOST_ROWS:,} more are left out.")
    if view.withheld:
        notes.append(f"The entries of {listing(dict.fromkeys(view.withheld.values()))} are not shown.")
    columns = {
        "parameter": [_parameter_title(view, name) if name in posterior.learned else name for name in names]
    }
    for heading, name in {
        "median": "median",
        "2.5%": "lower",
        "97.5%": "upper",
        "mean": "mean",
        "sd": "sd",
    }.items():
        columns[heading] = list(map(cell, found[name]))
    columns["ESS"] = list(map(fixed, np.floor(found["ess"])))
    columns["R-hat"] = [fixed(each, 3) for each in found["r_hat"]]
    return {"Other parameters": Table.of_columns(columns, notes)}


def _parameter_title(view: ReportView, name: str) -> str:
    return f"{symbol(name)} ({'noise' if name in ('sigma', *view.family.parameters) else 'prior'})"
