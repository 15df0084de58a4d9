"""What a spike-and-slab fit says of which variables matter, beside the cross-validated lasso."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayesreg._util.names import counted, listing
from bayesreg._util.text import probability
from bayesreg.report.parts import MOST_NAMED, MOST_ROWS, Answer, Table, first_sentence, fixed
from bayesreg.report.view import ReportView

_MOST_MODELS, _MOST_MEMBERS = 5, 4
_UNLIKELY = 0.1


def which_matter(view: ReportView) -> Answer | None:
    if not view.posterior.has_point_mass:
        return None
    found, groups = view.fit.inclusion(), _ranked(view)
    likely, noun = groups[groups["probability"] >= 0.5], found._noun
    if len(likely):
        verb = "is" if len(likely) == 1 else "are"
        lead = f"{len(likely):,} of {counted(len(groups), noun)} {verb} more likely in the model than out."
        said = [f"With {'its probability' if len(likely) == 1 else 'their probabilities'}: {_named(likely)}."]
    else:
        lead = f"No {noun} is more likely in the model than out."
        said = [f"The likeliest is {_named(groups[:1])}."]
    if len(close := groups[np.abs(groups["probability"] - 0.5) < 2 * groups["mcse"]]):
        said.append(f"For {listing(close.index)} it is a close call, which another run could reverse.")
    return Answer(lead, " ".join([*said, found._size_in_words()]))


def shared_sets(view: ReportView) -> list[tuple[str, str]]:
    """As points of an answer, the likeliest first."""
    if not view.posterior.has_point_mass:
        return []
    return [
        (
            listing(members, _MOST_MEMBERS),
            f"these stand in for each other, and at least one matters, with probability {probability(p)}.",
        )
        for members, p in view.fit.inclusion().shared.itertuples(index=False)
    ]


def against_lasso(view: ReportView) -> Answer | None:
    if not view.posterior.has_point_mass:
        return None
    if view.cross_validated is None:
        return Answer("There is none to compare.", first_sentence(view.refusals["cv"]))
    groups = _ranked(view)
    kept, likely = groups["kept"], groups["probability"] >= 0.5
    said = []
    if kept.any():
        said.append(f"The posterior gives {np.sum(kept & likely):,} of those a probability of 0.5 or more.")
    if doubted := np.sum(kept & (groups["probability"] < _UNLIKELY)):
        said.append(f"For {doubted:,} it is under {_UNLIKELY}.")
    if (missed := likely & ~kept).any():
        said.append(f"The lasso drops {_named(groups[missed])}.")
    if not view.cross_validated.converged:
        said.append("The lasso did not converge, so what it keeps is approximate.")
    lead = f"It keeps {kept.sum():,} of {counted(len(groups), view.fit.inclusion()._noun)}."
    return Answer(lead, " ".join(said))


def inclusion_tables(view: ReportView) -> dict[str, Table]:
    if not view.posterior.has_point_mass:
        return {}
    found, tables = view.fit.inclusion(), {"Inclusion": _probabilities(view)}
    if not found.shared.empty:
        rows = [
            [f"{chance:.3f}", ", ".join(members)] for members, chance in found.shared.itertuples(index=False)
        ]
        note = (
            "The members of a set rise and fall together in the data, so any one can stand in for the "
            "others. Each alone may then be improbable. The probability is that at least one is in the model."
        )
        tables["Sets that share an effect"] = Table(["probability", "members"], rows, [note], False)
    if found._has_likeliest_model():
        rows = [
            [f"{chance:.3f}", listing(members, MOST_ROWS) or "none"]
            for members, _, chance in found.models[:_MOST_MODELS].itertuples(index=False)
        ]
        others = ~view.posterior.regression.selectable.has_column & ~view.design.constant
        notes = [f"Every model also has {listing(view.design.names_of(np.flatnonzero(others)))}."]
        notes *= bool(others.any())
        tables["The most probable models"] = Table(["probability", f"{found._noun}s"], rows, notes, False)
    return tables


def _probabilities(view: ReportView) -> Table:
    groups = _ranked(view)
    shown, notes = groups[:MOST_ROWS], ["MCSE is how far another run might move a probability."]
    columns = {
        view.fit.inclusion()._noun: list(shown.index),
        "probability": [f"{each:.3f}" for each in shown["probability"]],
        "MCSE": [fixed(each, 3) for each in shown["mcse"]],
    }
    if len(shown) < len(groups):
        notes.insert(0, f"The {MOST_ROWS} most probable of {len(groups):,}. The last table has them all.")
    if "kept" in groups:
        notes.append("CV lasso is the lasso whose penalty cross-validation chooses.")
        columns["CV lasso"] = ["keeps" if each else "drops" for each in shown["kept"]]
        if not view.design.groups.are_single:
            notes.append("The lasso takes each column alone, and keeps a row here if it keeps any column.")
        if others := groups["kept"][MOST_ROWS:].sum():
            notes.append(f"The cross-validated lasso keeps {others:,} of the others.")
    return Table.of_columns(columns, notes, words=["CV lasso"])


def _ranked(view: ReportView) -> pd.DataFrame:
    """The groups, from the most probable down, with whether any lasso `kept` each."""
    groups, selectable = view.fit.inclusion().groups, view.posterior.regression.selectable
    if view.cross_validated is not None:
        groups["kept"] = selectable.having(view.cross_validated.coef.to_numpy() != 0)
    return groups.sort_values("probability", ascending=False, kind="stable")


def _named(groups: pd.DataFrame) -> str:
    return listing((f"{name} ({probability(p)})" for name, p in groups["probability"].items()), MOST_NAMED)
