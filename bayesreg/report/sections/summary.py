"""The opening: the data, what matters, and the answers that the other sections give."""

from __future__ import annotations

import re

import numpy as np

from bayesreg._util.names import counted, listing
from bayesreg._util.text import probability
from bayesreg.report.parts import MOST_NAMED, Answer, Finding
from bayesreg.report.sections import effects, several
from bayesreg.report.sections.accuracy import PredictiveAccuracy
from bayesreg.report.sections.inclusion import shared_sets
from bayesreg.report.sections.trust import trust
from bayesreg.report.view import ReportView
from bayesreg.results.display import imputed_in_words, without_predictors

_MOST_SETS = 3


def leading_view(views: list[ReportView], accuracy: PredictiveAccuracy) -> ReportView:
    """The fit that the summary describes: the one to use or else the first, if it has predictors."""
    offered = [several.recommended(views, accuracy), *views]
    return next((view for view in offered if view and view.design.names), views[0])


def summary(views: list[ReportView], accuracy: PredictiveAccuracy, source: str | None) -> list[Finding]:
    lead = leading_view(views, accuracy)
    who = lead.name if views[1:] else ""
    answers = {
        "The data": ("", _data(lead, views, source)),
        "Which fit should be used?": ("", several.which_to_use(views, accuracy) if views[1:] else None),
        "What does the treatment do?": (who, _treatment(lead)),
        "What matters?": (who, what_matters(lead)),
        "Do the fits agree?": ("", several.disagreement(views)),
        "How well does it predict?": (who, accuracy.answer(lead)),
    }
    return [
        *(Finding(question, [(name, answer)]) for question, (name, answer) in answers.items() if answer),
        Finding.of("Can it be trusted?", lambda view: trust(view, accuracy), views),
    ]


def _data(view: ReportView, views: list[ReportView], source: str | None) -> Answer:
    usage, encoder = view.fit.usage, view.design.encoder
    response = view.posterior.response_name
    target = view.family.response.described(encoder) if view.family.is_built_in or view.event else response
    rows = counted(usage.rows_used, "row")
    if usage.rows_used < usage.rows_given:
        rows = f"{usage.rows_used:,} of the {usage.rows_given:,} rows"
    observations, unit = view.support.observations, view.family.response.unit
    counts = [counted(observations, "observation" if unit == "row" else unit)] * (
        observations != view.design.n
    )
    if events := view.support.events:
        is_weighted = view.design.traits.total_frequency is not None
        counts.append(counted(round(events), "event") + ", by weight" * is_weighted)
    rows += f" ({' and '.join(counts)})" * bool(counts)
    clusters = listing(
        {f"{len(each.levels):,} clusters of {each.grouping}": 0 for each in encoder.clusterings}
    )
    widths = {len(each.design.encoder.columns) for each in views}
    predictors = f" from {'up to ' * (len(widths) > 1)}{counted(max(widths), 'variable')}" * any(widths)
    said = f"{rows}{f' of {source}' if source else ''}{f', in {clusters},' if clusters else ''}"
    model = f"The model is a {view.model_in_words}."
    if views[1:]:
        kinds = (
            f"a {each.model_in_words}"
            + f" (“{each.name}”)" * (not re.search(rf"\b{re.escape(each.name)}\b", each.model_in_words))
            for each in views
        )
        model = f"There are {len(views)} fits: {listing(kinds)}."
        if (responses := list(dict.fromkeys(each.posterior.response_name for each in views)))[1:]:
            model += f" Their responses differ: {listing(responses)}."
    if any(len(each.design.penalized) > len(each.design.unscaled) for each in views):
        model += " Such a model shrinks weakly supported effects towards zero."
    if view.posterior.choice.has_replaced_default(view.posterior.regression):
        model += " A few effects are far larger than the rest, so each variable has its own penalty."
    if terms := listing(view.posterior.likelihood.terms):
        model += f" The analyst's model has more than those variables: it also uses {terms}."
    if beliefs := listing(view.posterior.likelihood.beliefs):
        model += f" The analyst added {beliefs} to its prior."
    for sign, kind in ((1, "positive"), (-1, "negative")):
        if held := listing(view.design.names_of(np.flatnonzero(view.design.column_signs == sign)), 5):
            model += f" The analyst allowed only a {kind} coefficient for {held}, so no other could be found."
    if usage.offset:
        model += " Each prediction has a known part, such as a time at risk, which is called the offset."
    if encoder.strata:
        model += f" Rows are compared only with those of the same {encoder.strata.grouping}."
    if usage.imputed:
        model += f" Gaps in the data were imputed: {imputed_in_words(view.design)}."
    verb = "is" if usage.rows_used == 1 else "are"
    return Answer("", f"{said} {verb} used to predict {target}{predictors}. {model}")


def _treatment(view: ReportView) -> Answer | None:
    sources = view.design.encoder.sources
    names = list(dict.fromkeys(name for column in view.design.treatment for name in sources[column]))
    if not names:
        return None
    rows = [row for name in names if name in view.effects for row in effects.rows_of(view.effects[name])]
    lead = "It has a clear effect." if any(map(view.variables.get, names)) else "Its effect is not clear."
    if not view.diagnostics.converged:
        lead = "It is too early to say."
    elif set(names) <= set(view.close_calls):
        lead = f"Whether it has an effect is {effects.CLOSE_CALL}."
    elif rows and not any(row["clear"] for row in rows) and any(map(view.variables.get, names)):
        lead = "Its average effect is not clear."
    detail = f"It allows for the other variables, and is not shrunk. {_introduction(view, names)}"
    return Answer(lead, detail, points=tuple((name, _effect(view, name)) for name in names))


def what_matters(view: ReportView) -> Answer:
    if not view.design.names:
        return Answer("", f"{without_predictors(view.design)}.")
    clear = [name for name, is_clear in view.variables.items() if is_clear]
    close, shown = view.close_calls, view.headlined
    said, sets = [], shared_sets(view)
    if terms := listing(view.posterior.likelihood.terms):
        said.append(f"That leaves out {terms}, which the analyst added and which may matter more.")
    if not shown and not sets:
        shown = view.hints
        said += ["The strongest hints are too uncertain to rely on."] * bool(shown)
    points = [(name, _effect(view, name)) for name in shown] + sets[:_MOST_SETS]
    if others := [name for name in clear if name not in shown]:
        marked = (name + " (from a few rows)" * view.rests_on_few(name) for name in others)
        points.append(("Others that matter" if shown else "What matters", f"{listing(marked, MOST_NAMED)}."))
    said += [_introduction(view, shown)] * bool(shown)
    return Answer(_count(view, clear, close, len(sets)), " ".join(said), points=tuple(points))


def _count(view: ReportView, clear: list[str], close: list[str], sets: int) -> str:
    one, many = ("has a clear effect", "have a clear effect")
    if view.posterior.has_point_mass:
        one, many = "probably matters", "probably matter"
    said = f"{len(clear):,} of {len(view.variables):,} variables {many if clear[1:] else one}"
    if len(view.variables) == 1:
        said = f"The one variable {one}" if clear else "The one variable's effect is not clear"
    elif not clear:
        said = f"No one variable {one} by itself"
    if sets:
        subject, verb = f"{counted(sets, 'set')} of variables", "do" if sets > 1 else "does"
        said += f", and so {verb} {subject}" if clear else f", but {subject} {verb}"
    if close:
        said += f". For {listing(close, 3)} the verdict is {effects.CLOSE_CALL}"
    return f"{said}." if view.diagnostics.converged else f"So far, {said[0].lower()}{said[1:]}."


def _introduction(view: ReportView, names: list[str]) -> str:
    doubt = "In brackets is the 95% interval"
    if not view.effects.keys() & names:
        return f"A coefficient adds to {view.subject(as_ratio=False)}. {doubt}."
    units = ", in percentage points" * view.family.response.is_bounded
    return f"With the others held fixed, these are the changes in {effects.measure(view)}{units}. {doubt}."


def _effect(view: ReportView, name: str) -> str:
    said = (
        effects.described(view, view.effects[name])
        if name in view.effects
        else effects.coefficient(view, name)
    )
    chance = view.chance(name)
    return f"{said}." + (
        "" if chance is None else f" It has an effect with probability {probability(chance)}."
    )
