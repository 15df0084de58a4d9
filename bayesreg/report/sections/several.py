"""Of several fits: which to use, and where they disagree."""

from __future__ import annotations

import itertools

from bayesreg._util.names import listing
from bayesreg.report.parts import Answer
from bayesreg.report.sections import effects
from bayesreg.report.sections.accuracy import PredictiveAccuracy
from bayesreg.report.view import ReportView

_MOST_DISPUTES = 3


def which_to_use(views: list[ReportView], accuracy: PredictiveAccuracy) -> Answer:
    """Among those that converged and that predict best: the fewest failed checks, then the fewest terms."""
    ranking = {view: is_near for view, is_near in accuracy.ranking().items() if view.diagnostics.converged}
    if not any(view.diagnostics.converged for view in views):
        return Answer("None of them, yet.", "No fit's computation converged.", True)
    if not ranking:
        reason = accuracy.unranked or "None was tested on held-out rows."
        return Answer("The fits cannot be ranked.", reason)
    if all(accuracy.beats_the_mean(view) is False for view in views):
        return Answer("None of them, for prediction.", "None is clearly better than guessing.", True)
    tied = [view for view in views if ranking.get(view)] or list(ranking)[:1]
    best = min(tied, key=lambda view: (len(view.failed_checks), len(view.terms.names)))
    others, said = [view for view in tied if view is not best], []
    if not others:
        said.append("It gave the highest probability to the held-out rows" + _of_converged(views))
    else:
        said.append(f"{_names(tied)} predict equally well, so")
        if any(len(view.failed_checks) > len(best.failed_checks) for view in others):
            said.append("the checks decide, and none fails fewer of them.")
        elif any(len(view.terms.names) > len(best.terms.names) for view in others):
            said.append("the simplest will do.")
        else:
            said.append("the first will do for prediction.")
        worse = [view for view in ranking if view not in tied]
        said += [f"Predictions are worse with {_names(worse)}."] * bool(worse)
    if len({view.family.has_atoms for view in views}) > 1:
        said.append("Only some are censored, so the gaps between them depend on the response's units.")
    return Answer(f"Use {best.name}.", " ".join(said))


def disagreement(views: list[ReportView]) -> Answer | None:
    """Two fits disagree on an effect if the estimate of one lies outside the other's interval."""
    disputes: dict[str, str] = {}
    pairs = [pair for pair in itertools.combinations(views, 2) if _are_comparable(*pair)]
    for pair in pairs:
        for name in (name for name in pair[0].effects if name in pair[1].effects):
            if said := _dispute(pair, name):
                disputes.setdefault(name, said)
    if not pairs:
        return None
    shared = [name for name in views[0].variables if all(name in view.variables for view in views)]
    split = [name for name in shared if len({view.variables[name] for view in views}) > 1]
    detail = f"Only some of them find a clear effect of {listing(split, 5)}." * bool(split)
    if not disputes:
        same = "Each estimate of the leading effects lies within the other fits' intervals."
        return Answer("On the sizes of the effects, yes." if split else "Yes.", f"{same} {detail}".strip())
    choice = "So the size of such an effect depends on the choice of model, more than its interval shows."
    return Answer(
        f"Not on {listing(disputes, 5)}.",
        f"{choice} {detail}".strip(),
        True,
        tuple(disputes.items())[:_MOST_DISPUTES],
    )


def _are_comparable(one: ReportView, other: ReportView) -> bool:
    return bool(one.effects and other.effects) and effects.measure(one) == effects.measure(other)


def _dispute(pair: tuple[ReportView, ReportView], name: str) -> str:
    both = [view.effects[name] for view in pair]
    for rows in itertools.product(*map(effects.rows_of, both)) if both[0].kind == both[1].kind else ():
        is_same = all(rows[0][key] == rows[1][key] for key in ("from", "to"))
        if is_same and any(
            not it["lower"] <= other["center"] <= it["upper"] for it, other in (rows, rows[::-1])
        ):
            each = (f"{effects.estimate(*it)} in {it[0].name}" for it in zip(pair, both, rows, strict=True))
            return f"from {effects.change(rows[0])}, it is {listing(each)}."
    return ""


def _of_converged(views: list[ReportView]) -> str:
    return "." if all(view.diagnostics.converged for view in views) else ", of the fits that converged."


def _names(views: list[ReportView]) -> str:
    return listing((view.name for view in views), len(views))
