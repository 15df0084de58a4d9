"""Of several fits: which to use, and where they disagree."""

from __future__ import annotations

import itertools

from bayesreg._util.names import listing
from bayesreg.report.parts import Answer
from bayesreg.report.sections import effects
from bayesreg.report.sections.accuracy import PredictiveAccuracy
from bayesreg.report.view import ReportView

_MOST_DISPUTES = 3

type Pair = tuple[ReportView, ReportView]


def recommended(views: list[ReportView], accuracy: PredictiveAccuracy) -> ReportView | None:
    """Of those that converged and predict best: the fewest failed checks, and then the fewest terms."""
    return min(
        _tied(views, accuracy), key=lambda it: (len(it.failed_checks), len(it.terms.names)), default=None
    )


def which_to_use(views: list[ReportView], accuracy: PredictiveAccuracy) -> Answer:
    if not any(view.diagnostics.converged for view in views):
        return Answer("None of them, yet.", "No fit's computation converged.", True)
    if (best := recommended(views, accuracy)) is None:
        return Answer("The fits cannot be ranked.", accuracy.unranked or "None was tested on held-out rows.")
    if all(accuracy.beats_the_mean(view) is False for view in views):
        return Answer("None of them, for prediction.", "None is clearly better than guessing.", True)
    tied, said = _tied(views, accuracy), []
    if not (others := [view for view in tied if view is not best]):
        said.append("It gave the highest probability to the held-out rows" + _of_converged(views))
    else:
        said.append(f"{_names(tied)} predict equally well, so")
        if any(len(view.failed_checks) > len(best.failed_checks) for view in others):
            said.append("the checks decide, and none fails fewer of them.")
        elif any(len(view.terms.names) > len(best.terms.names) for view in others):
            said.append("the simplest will do.")
        else:
            said.append("the first will do for prediction.")
        worse = [view for view in views if view.diagnostics.converged and view not in tied]
        said += [f"Predictions are worse with {_names(worse)}."] * bool(worse)
    if len({view.family.has_atoms for view in views}) > 1:
        said.append("Only some are censored, so the gaps between them depend on the response's units.")
    return Answer(f"Use {best.name}.", " ".join(said))


def _tied(views: list[ReportView], accuracy: PredictiveAccuracy) -> list[ReportView]:
    ranking = {view: is_near for view, is_near in accuracy.ranking().items() if view.diagnostics.converged}
    return [view for view in views if ranking.get(view)] or list(ranking)[:1]


def disagreement(views: list[ReportView]) -> Answer | None:
    """Of the fits that converged, in pairs that describe the same response."""
    views = [view for view in views if view.diagnostics.converged and view.effects]
    pairs = [pair for pair in itertools.combinations(views, 2) if len(set(map(effects.measure, pair))) == 1]
    shared = [(pair, name) for pair in pairs for name in pair[0].effects if name in pair[1].effects]
    if not shared:
        return None
    disputes = {name: text for pair, name in shared if (text := _dispute(pair, name))}
    unlike = {name: 0 for pair, name in shared if not _alike(pair, name) and name not in disputes}
    split = {name: 0 for pair, name in shared if pair[0].variables[name] != pair[1].variables[name]}
    said = [f"Only some of them find a clear effect of {listing(split, 5)}."] * bool(split)
    if unlike:
        said.append(
            f"The sizes for {listing(unlike, 5)} cannot be compared, as they are not of the same change."
        )
    if disputes:
        said.insert(0, "So such an effect depends on which fit is used, more than its interval shows.")
        return Answer(
            f"Not on {listing(disputes, 5)}.", " ".join(said), True, (*disputes.items(),)[:_MOST_DISPUTES]
        )
    if unlike:
        return Answer("As far as they can be compared.", " ".join(said))
    said.insert(0, "Of the leading effects that they share, each estimate lies within the others' intervals.")
    return Answer("On the sizes of the effects, yes." if split else "Yes.", " ".join(said))


def _alike(pair: Pair, name: str) -> list[tuple[effects.Row, effects.Row]]:
    """The rows of the two fits' effects that are of the same change, on the same scale."""
    one, other = (view.effects[name] for view in pair)
    every = itertools.product(effects.rows_of(one), effects.rows_of(other))
    return [rows for rows in every if one.kind == other.kind and len(set(map(effects.change, rows))) == 1]


def _dispute(pair: Pair, name: str) -> str:
    """Where one's estimate lies outside the other's interval, or they clearly go opposite ways."""
    both = [view.effects[name] for view in pair]
    apart = [
        rows
        for rows in _alike(pair, name)
        if any(not it["lower"] <= other["center"] <= it["upper"] for it, other in (rows, rows[::-1]))
    ]
    one, other = (effects.rows_of(each)[0] for each in both)
    rise_alike = (one["p_increase"] > 0.5) == (other["p_increase"] > 0.5)
    go_alike = effects.change(one) == effects.change(other) or not any(each.levels for each in both)
    if one["clear"] and other["clear"] and go_alike and not rise_alike:
        apart.append((one, other))
    if not apart:
        return ""
    each = (
        f"{effects.estimate(view, effect, row)} from {effects.change(row)} in {view.name}"
        for view, effect, row in zip(pair, both, apart[0], strict=True)
    )
    return f"{listing(each)}."


def _of_converged(views: list[ReportView]) -> str:
    return "." if all(view.diagnostics.converged for view in views) else ", of the fits that converged."


def _names(views: list[ReportView]) -> str:
    return listing((view.name for view in views), len(views))
