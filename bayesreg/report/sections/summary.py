"""The opening: the data, what matters, how well it predicts, and whether to trust it."""

from __future__ import annotations

import re

import numpy as np

from bayesreg._util.names import counted, listing
from bayesreg._util.text import probability
from bayesreg.report.parts import Answer, Finding
from bayesreg.report.sections import findings
from bayesreg.report.sections.accuracy import PredictiveAccuracy
from bayesreg.report.sections.effects import effect, subject
from bayesreg.report.view import ReportView
from bayesreg.results.display import imputed_in_words, without_predictors

_MOST_RARE = 3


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
        *[Finding("What does the treatment do?", [(who, _treatment(lead))])] * bool(lead.design.treatment),
        Finding("What matters?", [(who, what_matters(lead))]),
        Finding("How well does it predict?", predicts),
        Finding.of("Can it be trusted?", lambda view: trust(view, accuracy), views),
    ]


def _data(view: ReportView, views: list[ReportView], source: str | None) -> Answer:
    usage, encoder = view.fit.usage, view.design.encoder
    response = view.posterior.response_name
    target = view.family.response.described(encoder) if view.family.is_built_in or view.event else response
    rows = counted(usage.rows_used, "row")
    if usage.rows_used < usage.rows_given:
        rows = f"{usage.rows_used:,} of the {usage.rows_given:,} rows"
    if view.family.is_partial:
        weighted = ", by weight" if view.design.traits.is_weighted else ""
        rows += f" ({counted(int(view.posterior.events), 'event')}{weighted})"
    elif encoder.companions:
        rows += f" ({counted(view.observations, view.family.response.unit)})"
    clusters = listing(
        {f"{len(each.levels):,} clusters of {each.grouping}": 0 for each in encoder.clusterings}
    )
    counts = {len(each.design.encoder.columns) for each in views}
    predictors = f" from {'up to ' * (len(counts) > 1)}{counted(max(counts), 'variable')}" * any(counts)
    said = f"{rows}{f' of {source}' if source else ''}{f', in {clusters},' if clusters else ''}"
    model = f"The model is a {view.model_in_words}."
    if views[1:]:
        kinds = (
            f"a {each.model_in_words}"
            + f" (“{each.name}”)" * (not re.search(rf"\b{re.escape(each.name)}\b", each.model_in_words))
            for each in views
        )
        model = f"There are {len(views)} fits: {listing(kinds)}."
    if any(len(each.design.penalized) > len(each.design.unscaled) for each in views):
        model += " Such a model shrinks weakly supported effects towards zero."
    if view.posterior.choice.has_replaced_default(view.posterior.regression):
        model += " A few effects are far larger than the rest, so each variable has its own penalty."
    if terms := listing(view.posterior.likelihood.terms):
        model += f" The analyst's model has more than those variables: it also uses {terms}."
    if beliefs := listing(view.posterior.likelihood.beliefs):
        model += f" The analyst added {beliefs} to its prior."
    if encoder.strata:
        model += f" Rows are compared only with those of the same {encoder.strata.grouping}."
    if usage.imputed:
        model += f" Gaps in the data were imputed: {imputed_in_words(view.design)}."
    verb = "is" if usage.rows_used == 1 else "are"
    return Answer("", f"{said} {verb} used to predict {target}{predictors}. {model}")


def _treatment(view: ReportView) -> Answer:
    terms = np.unique(view.term_of[list(view.design.treatment)])
    lead = "It has a clear effect." if view.is_clear[terms].any() else "Its effect is not clear."
    detail = f"This is the change in {subject(view)}. It allows for the other variables, and is not shrunk."
    return Answer(lead, detail, points=tuple((view.terms.names[k], effect(view, k).text) for k in terms))


def what_matters(view: ReportView) -> Answer:
    if not view.design.names:
        return Answer("", f"{without_predictors(view.design)}.")
    count, clear, shown = len(view.terms.names), int(view.is_clear.sum()), view.headlined
    one, many = ("has a clear effect", "have a clear effect")
    if view.posterior.has_point_mass:
        one, many = "probably matters", "probably matter"
    lead = f"{clear:,} of {count:,} {view.noun}s {one if clear == 1 else many}."
    if clear == 0:
        lead = f"No one {view.noun} {one} by itself."
    elif count == 1:
        lead = f"The one {view.noun} {one}."

    is_multiplied = view.ratios and not view.ratios.as_percent
    verbs = ("is multiplied", "are multiplied") if is_multiplied else ("changes", "change")
    changes = f"{subject(view)} {verbs[view.scale.endswith('odds')]}"
    if not view.is_clear[shown].any():
        lead = f"{lead[:-1]}, on the evidence of a few rows." if clear else lead
        detail = f"By the strongest hints, which are too uncertain to rely on, {changes} like this:"
    elif count == 1:
        detail = f"This is how {changes}:"
    else:
        above = view.term_order[: np.argsort(view.term_order)[shown[-1]]]
        skipped = ", leaving out those that rest on a few rows" * bool(
            (view.is_clear & view.rests_on_few)[above].any()
        )
        detail = f"With the others held fixed, {changes} like this, from the most important down{skipped}:"

    detail *= bool(len(shown))
    if terms := listing(view.posterior.likelihood.terms):
        detail = (
            f"That leaves out {terms}, which the analyst added and which may matter more. {detail}".strip()
        )

    def said(term: int) -> str:
        chance = None
        if "inclusion" in view.importance and view.can_be_out[term]:
            chance = view.importance["inclusion"].iloc[term]
        return effect(view, term).text + ("" if chance is None else f"; probability {probability(chance)}")

    return Answer(lead, detail, points=tuple((view.terms.names[k], said(k)) for k in shown))


def trust(view: ReportView, accuracy: PredictiveAccuracy) -> Answer:
    if not view.diagnostics.converged:
        return Answer(
            "No, not yet.",
            "The computation has not settled (its chains did not converge), so every figure on this page is "
            "rough, and some may be wrong. It needs to be run again, as the checks below explain.",
            True,
        )
    faults = [each.in_plain_words for each in view.checks if not each.passed]
    if (share := accuracy.poor_coverage(view)) is not None:
        faults.append(f"Only {share:.0%} of held-out rows fell inside their 95% prediction intervals.")
    if view.design.names and accuracy.beats_the_mean(view) is False:
        faults.append("The data do not show that the model can predict new rows.")
    if (agreement := findings.agreement(view)) and agreement.caution:
        faults.append("A second, independent calculation did not confirm the fit's peak (the MAP, below).")
    lead, remarks = "Yes.", ["The computation converged, and its checks found no fault."]
    if faults:
        lead, remarks = "Only with care.", faults
    elif view.design.names and accuracy.beats_the_mean(view) is None:
        lead = "As far as it was checked."
        remarks = ["The computation converged, but there is no sure test of its predictions on new rows."]
    if view.design.names and not view.design.intercept:
        remarks.append("The model has no intercept, so its effects also carry the response's overall level.")
    if len(rare := view.ranked_terms(view.is_clear & view.rests_on_few)):
        names = listing((view.terms.names[k] for k in rare), _MOST_RARE)
        remarks.append(f"But {names} {'rest' if len(rare) > 1 else 'rests'} on a few rows.")
    if len(view.design.penalized) > view.design.dof:
        remarks.append("With more coefficients than rows, each one is poorly known.")
    if view.design.names:
        remarks.append("Effects are associations, and need not be causes.")
    return Answer(lead, " ".join(remarks), bool(faults))
