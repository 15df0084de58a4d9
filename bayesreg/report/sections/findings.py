"""What the fits show, in plain words."""

from __future__ import annotations

import math

import numpy as np

from bayesreg._util.names import counted, listing
from bayesreg._util.types import Floats
from bayesreg.plots._labels import symbol
from bayesreg.report.parts import MOST_NAMED, Answer, first_sentence, signed
from bayesreg.report.view import ReportView
from bayesreg.results import points
from bayesreg.results.effects.support import FEW_ROWS
from bayesreg.results.selection.clear import clear_of_zero
from bayesreg.results.summary.cluster_effects import cluster_sds

AGREEMENT = 1e-6  # of the largest coefficient

_SLIGHT = 0.1  # posterior sds


def chains(view: ReportView) -> Answer:
    diagnostics = view.diagnostics
    if not diagnostics.converged:
        return Answer(
            "No.", f"{diagnostics.message} Until then, read every posterior figure here as rough.", True
        )
    return Answer("Yes.", diagnostics.message)


def model(view: ReportView) -> Answer | None:
    if not view.checks:
        return None
    failed = view.failed_checks
    points = tuple((each.name, each.message) for each in failed or view.checks)
    return Answer("No." if failed else "Yes, by every check.", "", bool(failed), points)


def clusters(view: ReportView) -> Answer | None:
    posterior, said = view.posterior, []
    if not posterior.regression.has_clusters:
        return None
    for clustering, found in zip(view.design.encoder.clusterings, cluster_sds(posterior), strict=True):
        lower, median, upper = (signed(each, 3) for each in found)
        doubt = f"95% interval {lower} to {upper}" if np.ptp(found) else "fixed"
        how = f" in their slope of {':'.join(clustering.slope)}" if clustering.slope else ""
        said.append(
            f"The {len(clustering.levels):,} clusters of {clustering.grouping} differ{how} by a standard "
            f"deviation (sd) of {median} ({doubt})."
        )
    if view.family.has_sigma:
        said.append(f"Within a cluster, the noise σ is {signed(posterior.medians['sigma'], 3)}.")
    else:
        said.append(f"That is on the scale of the {view.scale}.")
    return Answer("", " ".join(said))


def rare(view: ReportView) -> Answer | None:
    columns = view.ranked_columns(view.support.is_rare)
    if len(columns) == 0:
        return None
    named = (f"{view.design.names[j]} ({view.count_rows(view.support.rows_behind(j))})" for j in columns)
    return Answer(
        f"Yes, {counted(len(columns), 'coefficient')}.",
        f"Fewer than {FEW_ROWS} rows decide {listing(named, 5)}. Such an effect may be a quirk of those "
        "rows, even if its interval is narrow. The tables mark them with †.",
    )


def agreement(view: ReportView) -> Answer | None:
    if view.mode is None:
        return None
    certificate = f"The MAP meets the mathematical conditions for a peak {_closeness(view.mode.kkt)}."
    if view.penalized is None:
        reason = first_sentence(view.refusals["penalized"])
        return Answer("There is no penalised estimate to compare.", f"{reason} {certificate}")
    ours, theirs = (view.points[kind] * view.design.x_sd for kind in ("map", "penalized"))
    gap, referee = _relative(ours, theirs), f"{view.penalized._package}'s {view.method}"
    differ = f"by up to {signed(100 * gap, 2)}% of the largest coefficient"
    if not view.penalized.converged:
        return Answer(
            f"{view.penalized._package} did not converge, so it is no check.",
            f"Where it stopped, its {view.method} differs from the MAP {differ}. {certificate}",
            True,
        )
    if not view.mode.unique:
        _, fitted = points.fitted_gap(view.posterior, view.mode, view.penalized)
        return Answer(
            f"{'In their fitted values, yes' if fitted <= AGREEMENT else 'No'}; the solution is not unique.",
            "Some columns repeat what others say, so many sets of coefficients are equally good. The fitted "
            f"values of the MAP and of {referee} agree {_closeness(fitted)}.",
            fitted > AGREEMENT,
        )
    if gap > AGREEMENT:
        return Answer(
            "No, although they should.", f"The MAP and {referee} differ {differ}. {certificate}", True
        )
    mismatched = int(np.sum((ours == 0) != (theirs == 0)))
    pattern = (
        f", though {counted(mismatched, 'coefficient')} came out exactly zero in only one"
        if mismatched
        else ""
    )
    same = ", with the same zeros" if not mismatched and (ours == 0)[view.design.is_shrunk].any() else ""
    return Answer(
        "Yes.", f"The MAP and {referee} at the equivalent penalty agree {_closeness(gap)}{same}{pattern}."
    )


def mode(view: ReportView) -> Answer | None:
    if view.mode is None:
        return None
    penalties, held = view.mode._penalties, _held(view)
    terms = [
        f"{name} = {signed(value)}{f' for {block}' if len(penalties) > 1 else ''}"
        for block, penalty in penalties.items()
        for name, value in (("l1", penalty.l1), ("l2", penalty.l2))
        if value
    ]
    said = [
        f"It is the peak over the coefficients{f', with the other parameters held: {held}' * bool(held)}.",
        f"That amounts to the {view.method} penalty {listing(terms, len(terms))}."
        if terms
        else "No column is penalised.",
    ]
    if not np.array_equal(view.posterior.factors, view.design.factors):
        said.append("Each column has its own multiple of that penalty, held at its posterior median.")
    if view.posterior.regression.has_clusters:
        said.append("The clusters' effects are at their peak too.")
    if not view.family.is_built_in:
        said.append(
            "Any other variables of the model are held at their posterior medians too. Unless its likelihood "
            "is log-concave, a higher peak may exist."
        )
    elif not view.family.is_log_concave:
        said.append(
            f"With {type(view.family).__name__} noise there can be several peaks, and a higher one may exist."
        )
    (lower, upper), peak = view.posterior.interval, view.points["map"]
    is_at_bound = (peak == 0) & (view.design.column_signs != 0)
    if outside := int(np.sum(((peak < lower) | (peak > upper)) & ~is_at_bound)):
        where = f"the 95% interval for {counted(outside, 'coefficient')}"
        said.append(f"It is not typical of the posterior: it lies outside {where}.")
    return Answer("The conditional mode.", " ".join(said))


def farthest(view: ReportView) -> Answer | None:
    if not view.design.names:
        return None
    if view.mode is None:
        reason = first_sentence(view.refusals["map"])
        return Answer("There is no MAP.", f"{reason} Read the posterior means and intervals instead.")
    j = int(np.argmax(view.compared["distance"].abs().to_numpy()))
    distance, peak = abs(view.compared["distance"].iloc[j]), signed(view.points["map"][j], 3)
    size = f"by {signed(distance, 2)} of its posterior's standard deviations"
    if distance < _SLIGHT:
        return Answer("They hardly differ.", f"The widest gap is for {view.design.names[j]}, {size}.")
    return Answer(
        f"For {view.design.names[j]}.",
        f"Its MAP is {peak}, and its posterior mean is {_estimate(view, j)}. They differ {size}. The mean "
        "allows for every plausible set of coefficients, and the MAP is only the likeliest one.",
    )


def zeros(view: ReportView) -> Answer | None:
    if view.mode is None or len(view.design.penalized) == 0:
        return None
    peak, shrunk, names = view.points["map"], view.design.is_shrunk, view.design.names_of
    zero, kept = view.ranked_columns(shrunk & (peak == 0)), view.ranked_columns(shrunk & (peak != 0))
    noun = "coefficient" if shrunk.all() else "penalised coefficient"
    if view.design.width > len(view.design.names):
        return Answer(
            "Nothing.", "Each variable also acts through the fitted treatment, which is not shrunk."
        )
    if len(zero) == 0:
        if not any(penalty.l1 for penalty in view.mode._penalties.values()):
            return Answer("Nothing.", "Ridge shrinks coefficients but does not remove them.")
        return Answer("Nothing.", f"At this penalty the {view.method} keeps every {noun}.")
    lead, said = f"The MAP zeroes {len(zero):,} of {counted(int(shrunk.sum()), noun)}", []
    if len(zero) <= MOST_NAMED:
        lead += f": {listing(names(zero), MOST_NAMED)}"
    elif 0 < len(kept) < len(zero):
        said.append(f"It keeps {listing(names(kept), MOST_NAMED)}.")
    if len(zero) == 1:
        said.append(f"Its posterior mean is {_estimate(view, zero[0])}.")
    else:
        clear = zero[clear_of_zero(view.posterior)[zero]]
        first = zero[
            np.argmin(view.support.rests_on_few[view.support.term_of[zero]] | view.support.is_rare[zero])
        ]
        said += [
            f"For {view.design.names[first]}, which it zeroes, the mean is {_estimate(view, first)}.",
            f"The 95% interval even excludes zero for {listing(names(clear))}."
            if len(clear)
            else "None of them has a clear effect."
            if view.design.column_signs[zero].any()
            else "All their 95% intervals include zero.",
        ]
    said.append("The posterior never equals zero exactly, and a zero in the MAP does not rule out an effect.")
    return Answer(f"{lead}.", " ".join(said))


def data(view: ReportView) -> Answer | None:
    usage, design, said = view.fit.usage, view.design, []
    if dropped := usage._dropped:
        rows = f"{dropped:,} of {usage.rows_given:,} rows {'was' if dropped == 1 else 'were'}"
        said.append(f"{rows} dropped for missing values in {listing(usage.dropped_for)}.")
    if usage.zero_weight:
        why = " or ".join(["a weight of 0", *(f"no {name}" for name in design.encoder.companions)])
        said.append(f"Left out for {why}: {counted(usage.zero_weight, 'row')}.")
    if gaps := sum(usage.imputed.values()):
        said.append(
            f"{counted(gaps, 'missing value')} in {listing(usage.imputed)} "
            f"{'was' if gaps == 1 else 'were'} imputed {usage._how_imputed}."
            + " The intervals allow for not knowing them."
            * (usage.imputations > 1)
        )
    if design.traits.total_frequency and view.family.is_built_in:
        left_out = "single observations out" if design.traits.has_repeats else "a row out with all its weight"
        said.append(
            "Each row's weight multiplies its log-likelihood, so the intervals are those of "
            f"{design.traits.total_frequency:,.6g} rows. Cross-validation leaves {left_out}."
        )
    if usage.left_out:
        said.append(f"Left out of the predictors: {listing(usage.left_out)}.")
    if design.constant.any():
        said.append(f"Constant, and so given 0: {listing(design.names_of(np.flatnonzero(design.constant)))}.")
    if design.traits.is_weighted is None:
        said.append("The fit keeps sums and not the rows, so the checks that need rows are left out.")
    elif design.data is None:
        said.append("The fit was saved without its rows, so the tests of its predictions are left out.")
    if len(design.penalized) > design.counted_dof:
        said.append(
            "There are too few rows to determine every coefficient, so the prior has a large say in each."
        )
    return Answer("", " ".join(said)) if said else None


def _held(view: ReportView) -> str:
    """Where the mode holds every parameter but the coefficients, and why there."""
    posterior, rule = view.posterior, view.fit.rule
    held: dict[str, list[str]] = {}
    learned = points.held(posterior)
    fixed = {name: each for name, each in posterior.regression.nuisances.items() if isinstance(each, float)}
    values = posterior.medians | fixed | learned
    idle = [
        name for block in posterior.regression.blocks if not len(block.columns) for name in block.parameters
    ]
    sds = {block.scale_name: block.sd_name for block in posterior.regression.effect_blocks}
    for name, value in values.items():
        if name in idle or (name == "sigma" and not view.family.has_sigma):
            continue
        if name == "sigma" and points.converted_sigma(posterior) is not None:
            why = "where the cross-validated penalty was converted"
        elif name in learned:
            why = "posterior median"
        elif rule and name == posterior.regression.only_block.strength_name:
            why = "by empirical Bayes" if rule == "eb" else "by cross-validation"
        else:
            why = "fixed"
        shown = value * values["sigma"] if name in sds else value
        held.setdefault(why, []).append(f"{sds.get(name, symbol(name))} = {signed(shown)}")
    return listing(
        f"{listing(terms)} ({why}{'s' if terms[1:] and why.endswith('median') else ''})"
        for why, terms in held.items()
    )


def _estimate(view: ReportView, j: int) -> str:
    lower, upper = view.posterior.interval
    return (
        f"{signed(view.posterior.mean[j], 3)} (95% interval {signed(lower[j], 3)} to {signed(upper[j], 3)})"
    )


def _relative(ours: Floats, theirs: Floats) -> float:
    size = np.abs([ours, theirs]).max()
    return float(np.abs(ours - theirs).max() / size) if size else 0.0


def _closeness(relative: float) -> str:
    digits = math.floor(-math.log10(relative)) if relative else 0
    return f"to {counted(max(digits, 0), 'digit')}" if relative else "exactly"
