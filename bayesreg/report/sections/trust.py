"""`Fit.checks` in plain words, with what to do."""

from __future__ import annotations

from bayesreg._util.names import listing
from bayesreg.report.parts import Answer
from bayesreg.report.sections.accuracy import PredictiveAccuracy
from bayesreg.report.sections.findings import agreement
from bayesreg.report.view import ReportView
from bayesreg.results.checks import Check

_MOST_RARE = 3
_OF_PREDICTIONS = ("distinct responses", "overdispersion", "predictive fit", "proportional hazards")


def trust(view: ReportView, accuracy: PredictiveAccuracy) -> Answer:
    if not view.diagnostics.converged:
        return Answer(
            "No, not yet.",
            "The computation has not settled (its chains did not converge), so its figures are all "
            f"rough, and some may be wrong. {_advice(view.diagnostics.cure)}",
            True,
        )
    faults = [*map(_point, view.failed_checks), *_faults_of_page(view, accuracy)]
    doubts = [_point(each) for each in view.checks if each.passed and each.in_plain_words]
    said = "The computation converged" + ", and no check of the model failed" * bool(
        view.checks and not view.failed_checks
    )
    lead = "Only with care." if faults else "Mostly." if doubts else "Yes."
    if not faults and view.design.names and accuracy.beats_the_mean(view) is None:
        lead = "As far as it was checked."
        said += ", but there is no sure test of its predictions on new rows"
    return Answer(lead, " ".join([f"{said}.", *_remarks(view)]), bool(faults), (*faults, *doubts))


def resemblance(view: ReportView) -> Answer | None:
    """What the predictive check shows."""
    checks = [each for each in view.checks if each.name in _OF_PREDICTIONS]
    if not any(each.in_plain_words or each.name != _OF_PREDICTIONS[0] for each in checks):
        return None
    if said := [each.in_plain_words for each in checks if each.in_plain_words]:
        has_failed = not all(each.passed for each in checks)
        return Answer("No." if has_failed else "Only roughly.", " ".join(said), has_failed)
    return Answer("Yes.", f"No gap is both large and beyond chance. {checks[-1].finding}")


def _point(check: Check) -> tuple[str, str]:
    return check.name.capitalize(), f"{check.in_plain_words} {_advice(check.cure)}".strip()


def _advice(cure: str) -> str:
    return cure and f"What the analyst can do: {cure[0].lower()}{cure[1:]}"


def _faults_of_page(view: ReportView, accuracy: PredictiveAccuracy) -> list[tuple[str, str]]:
    """Those that only the held-out rows and the penalised estimate can show."""
    faults = []
    if view in accuracy.found and (share := accuracy.found[view].poor_coverage) is not None:
        said = f"Only {share:.0%} of held-out rows fell inside their 95% prediction intervals."
        faults.append(("Coverage", f"{said} Allow for more error than those show."))
    if view.design.names and accuracy.beats_the_mean(view) is False:
        said = "The data do not show that the model can predict new rows."
        faults.append(("Prediction", f"{said} Do not use it for that without more rows or better variables."))
    if (answer := agreement(view)) and answer.caution:
        said = "A second, independent calculation did not confirm the fit's peak (the MAP, below)."
        faults.append(("The peak", f"{said} Rely on the posterior means and intervals."))
    return faults


def _remarks(view: ReportView) -> list[str]:
    design, remarks = view.design, []
    if not design.names:
        return []
    if not design.intercept:
        remarks.append("The model has no intercept, so its effects also carry the response's overall level.")
    if rare := [name for name, is_clear in view.variables.items() if is_clear and view.rests_on_few(name)]:
        remarks.append(f"But {listing(rare, _MOST_RARE)} {'rest' if rare[1:] else 'rests'} on a few rows.")
    if len(design.penalized) > design.counted_dof:
        remarks.append("With more coefficients than rows, each one is poorly known.")
    return [*remarks, "Effects are associations, and need not be causes."]
