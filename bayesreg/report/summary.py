"""The opening: the data, what matters, how well it predicts, and whether to trust it."""

from __future__ import annotations

from bayesreg._names import counted, listing
from bayesreg._text import probability
from bayesreg.report import findings
from bayesreg.report.accuracy import PredictiveAccuracy
from bayesreg.report.effects import effect, subject
from bayesreg.report.parts import Answer, Finding
from bayesreg.report.view import ReportView
from bayesreg.results.display import without_predictors
from bayesreg.results.overdispersion import overdispersion

_MOST_EFFECTS, _MOST_HINTS = 5, 3


def leading_view(views: list[ReportView]) -> ReportView:
    """The fit that the summary describes: the first that has predictors."""
    return next((view for view in views if view.design.names), views[0])


def summary(views: list[ReportView], accuracy: PredictiveAccuracy, source: str | None) -> list[Finding]:
    lead = leading_view(views)
    who = lead.name if views[1:] else ""
    ranking = accuracy.ranking()
    predicts = [(who, accuracy.answer(lead))] + ([("", ranking)] if ranking else [])
    return [
        Finding("The data", [("", _data(lead, views, source))]),
        Finding("What matters?", [(who, what_matters(lead))]),
        Finding("How well does it predict?", predicts),
        Finding.of("Can it be trusted?", lambda view: trust(view, accuracy), views),
    ]


def _data(view: ReportView, views: list[ReportView], source: str | None) -> Answer:
    usage, encoder = view.fit.usage, view.design.encoder
    response = view.posterior.response_name
    target = f"whether {response} is {encoder.classes[1]!r}" if encoder.classes else response
    rows = counted(usage.rows_used, "row")
    if usage.rows_used < usage.rows_given:
        rows = f"{usage.rows_used:,} of the {usage.rows_given:,} rows"
    clusters = listing(f"{len(each.levels):,} clusters of {each.name}" for each in encoder.clusterings)
    predictors = f" from {counted(len(encoder.columns), 'variable')}" * bool(encoder.columns)
    said = f"{rows}{f' of {source}' if source else ''}{f', in {clusters},' if clusters else ''}"
    model = f"The model is a {view.model_in_words}."
    if views[1:]:
        kinds = listing(f"{each.name} is a {each.model_in_words}" for each in views)
        model = f"Of the {len(views)} fits, {kinds}."
    if any(len(each.design.penalized) for each in views):
        model += " Such a model shrinks weakly supported effects towards zero."
    verb = "is" if usage.rows_used == 1 else "are"
    return Answer("", f"{said} {verb} used to predict {target}{predictors}. {model}")


def what_matters(view: ReportView) -> Answer:
    if not view.design.names:
        return Answer("", f"{without_predictors(view.design)}.")
    total, clear = counted(len(view.terms.names), view.noun), int(view.is_clear.sum())
    shown = view.ranked_terms(view.is_clear & ~view.rests_on_few)[:_MOST_EFFECTS]
    if view.posterior.has_point_mass:
        lead = f"{clear:,} of {total} probably {'matters' if clear == 1 else 'matter'}."
        lead = lead if clear else f"No one {view.noun} probably matters by itself."
    else:
        lead = f"{clear:,} of {total} {'has' if clear == 1 else 'have'} a clear effect."
        lead = lead if clear else f"No one {view.noun} has a clear effect by itself."
    if len(view.terms.names) == 1 and clear and not view.posterior.has_point_mass:
        lead = "Its effect is clear."
    changes = f"{subject(view)} changes" if not view.design.encoder.classes else f"{subject(view)} change"
    detail = f"With the others held fixed, {changes} like this, from the most important down:"
    if len(view.terms.names) == 1:
        detail = f"This is how {changes}:"
    if len(shown) == 0:
        shown = view.ranked_terms(view.terms.having(~view.design.constant) & ~view.rests_on_few)[:_MOST_HINTS]
        detail = f"The strongest hints of how {changes} are too uncertain to rely on:"
    if clear and not (view.is_clear & ~view.rests_on_few).any():
        lead = f"{lead[:-1]}, on the evidence of a few rows."

    def said(term: int) -> str:
        chance = view.importance["inclusion"].iloc[term] if "inclusion" in view.importance else None
        return effect(view, term).text + ("" if chance is None else f"; probability {probability(chance)}")

    return Answer(
        lead, detail * bool(len(shown)), points=tuple((view.terms.names[k], said(k)) for k in shown)
    )


def trust(view: ReportView, accuracy: PredictiveAccuracy) -> Answer:
    if not view.fit.diagnostics().converged:
        return Answer(
            "No, not yet.",
            "The computation has not settled (its chains did not converge), so every figure on this page is "
            "rough, and some may be wrong. It needs to be run again, as the checks below explain.",
            True,
        )
    faults = []
    if overdispersion(view.posterior):
        faults.append("The counts vary more than this model allows, so its effects look surer than they are.")
    elif (share := accuracy.poor_coverage(view)) is not None:
        faults.append(f"Only {share:.0%} of held-out rows fell inside their 95% prediction intervals.")
    if view.design.names and accuracy.beats_the_mean(view) is False:
        faults.append("The data do not show that the model can predict new rows.")
    if view.design.adaptive:
        faults.append(
            "The penalty was fitted to each variable's apparent effect, which overstates the largest."
        )
    if (agreement := findings.agreement(view)) and agreement.caution:
        faults.append("A second, independent calculation did not confirm the fit's peak (the MAP, below).")
    remarks = [] if faults else ["The computation converged, and its checks found no fault."]
    if len(rare := view.ranked_terms(view.is_clear & view.rests_on_few)):
        names = listing((view.terms.names[k] for k in rare), _MOST_HINTS)
        remarks.append(f"But {names} {'rest' if len(rare) > 1 else 'rests'} on a few rows.")
    if len(view.design.penalized) > view.design.dof:
        remarks.append("With more coefficients than rows, each one is poorly known.")
    if view.design.names:
        remarks.append("Effects are associations, and need not be causes.")
    return Answer("Only with care." if faults else "Yes.", " ".join([*faults, *remarks]), bool(faults))
