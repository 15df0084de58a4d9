"""Gather the parts of the report, fill in the template and write it."""

from __future__ import annotations

import os
import platform
import re
import warnings
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import bayesreg
from bayesreg._util.files import as_path, require_writable, write_whole
from bayesreg._util.resources import explains_memory_errors
from bayesreg.errors import BayesregError, BayesregWarning
from bayesreg.report.parts import Finding, Table
from bayesreg.report.recipes import conventions
from bayesreg.report.recipes.code import recipes
from bayesreg.report.rendering import render
from bayesreg.report.sections import charts, coefficients, effects, findings, inclusion, tables
from bayesreg.report.sections.accuracy import PredictiveAccuracy
from bayesreg.report.sections.gallery import gallery
from bayesreg.report.sections.settings import run
from bayesreg.report.sections.summary import leading_view, summary
from bayesreg.report.sections.trust import resemblance
from bayesreg.report.view import ReportView
from bayesreg.results.fit import EffectScale, Fit

MOST_FITS = 8
_LIBRARIES = ("pymc", "arviz", "nutpie", "numba", "numpy", "scipy", "pandas", "scikit-learn", "matplotlib")


@explains_memory_errors
def write_report(
    fits: Mapping[str, Fit] | Fit,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    note: str | None = None,
    source: str | None = None,
    scale: EffectScale | None = None,
    folds: Any = None,
    individuals: bool = False,
    progress: bool = True,
) -> Path:
    """Write a self-contained HTML report of one fit, or of several side by side.

    It opens with a plain summary. Then come the variables, the MAP beside the penalised estimate, held-out
    prediction, checks, code that reproduces the MAP, and every coefficient with a CSV to download. An
    existing file is replaced only once the new one is whole.

    Parameters
    ----------
    fits
        A fit, or a dict of up to eight fits by name, such as `{"lasso": a, "ridge": b}`. The first ranks the
        terms. The summary says which to use, and describes that one.
    path
        The file to write. Its folder must exist.
    title
        The heading. By default it names the response.
    note
        Plain text of your own, to stand under the heading. A blank line starts a new paragraph.
    source
        What to call the data, such as the name of their file.
    scale
        As in `Fit.summary`, for the coefficients. By default they are odds ratios, rate ratios or percentage
        changes where those apply. Effects are always on the response's own scale.
    folds
        As in `Fit.kfold`, for the held-out error. By default the fit's own, or else 5. False leaves it out,
        which saves the time of the refits.
    individuals
        Whether to show single clusters and rows: the 30 largest clusters' effects by name, the entries of
        your own model's vectors, the first five dropped rows, and each row's residual. By default the page
        has none of these, since a cluster or a row is often a person. It then bins the residuals by at least
        20 rows, and shows observed survival only at round times. The levels of a categorical predictor are
        always named.
    progress
        Whether slow refits show a progress bar on standard error.

    Returns
    -------
    The path.

    Notes
    -----
    **The effect that is quoted** is `Fit.effect` at its default values. It is a ratio for counts and for a
    logged response, and otherwise a difference. For ordered classes it is that of the highest, and where
    there is no such effect, the coefficient is quoted. Under a link function, a table of over 2,000 rows is
    averaged over an even sample of them, and perhaps of the draws. Variables are ranked by the importance of
    their terms, and if no effect is clear, the three most important are given as hints.

    **A term is clear** as in `select("interval", by="term")` or, under `SpikeAndSlab`, if its probability is
    at least 0.5. With no intercept, only the differences between levels count. A variable is clear if its
    effect's interval excludes no change or, for a curve, an interaction or a category of over two levels, if
    any of its terms is clear. It is a close call if the share of draws beyond no change is within two Monte
    Carlo errors of 2.5%.

    **A coefficient rests on a few rows**, and gets a dagger, if under ten rows differ from its column's
    usual value, which may be zero, the least or the greatest. So does one whose baseline level has under ten
    rows. A term stays out of the summary's list if such coefficients hold over half of its variance.

    **The MAP and the penalised estimate agree** if they differ by at most 1e-6 of the largest coefficient,
    for one sd of each column. If the solution is not unique, their fitted values must agree.

    **A fit beats guessing the mean** if its held-out squared error is at least 0.5% below both the guess's
    and the response's variance, and a paired t-test at 5% finds that error, or the absolute error of a
    numeric response, lower. A table of events and trials with under 20 rows may be too small for that test.
    The classical fit predicts better if its error is 3% lower, or if the test finds it lower.

    **The verdict** is "not yet" if `Fit.diagnostics` fails, and "mostly" if a check passes with a remark. It
    is "only with care" if another check fails, the fit does not beat the mean, the penalised estimate does
    not confirm the MAP, or the coverage of the 95% intervals falls short by over 3 points and over three
    standard errors.

    **Of several fits**, the page recommends one that converged and ties with the best in `compare_models`.
    Among those it takes the one with the fewest failed checks, then the fewest terms, and then the first. Two
    converged fits disagree on an effect if the estimate of one lies outside the other's interval, or if both
    are clear and go opposite ways.

    **The held-out error** comes from refits of 250 draws a chain, on the scale of the formula's left side,
    and of at most 20,000 rows. The penalised rival chooses its penalty again in each fold. It is the lasso
    for a prior that equals no penalty, and uses squared error under `StudentT`. With gaps, each fold imputes
    five tables, of which the rival uses one.

    Over 500 columns, the refits are made cheaper. They get two chains and the fit's own kernel. They choose
    the default prior again only if the fit replaced it, and search for other modes only if the fit found any.
    The rival gets a coarser grid, and stops after fewer than three inner folds if those hold out 1,500 rows.

    Leave-one-out stands in for the refits under your own model, and for a large Gaussian fit in which under
    1% of the rows have a high Pareto k. Give `folds` to refit the latter anyway. A Dask data frame gets R² on
    its training rows.

    **The CSV** has the columns of `Fit.compare` to six digits, and any ratios. It adds each coefficient's
    `term` and that term's `importance`, its own `size` in those units, the `rows` that have its level, the
    flag `few_rows`, what it is compared `against` and, if a fit did not converge, `converged`. Past 12,000
    coefficients over all the fits, it has five digits and only the mean, the interval, the MAP and any
    `inclusion`. Text that a spreadsheet would run starts with an apostrophe. Print stops at the first 400
    rows of each table.
    """
    views = ReportView.ranked(fits, scale, individuals=individuals)
    if len(views) > MOST_FITS:
        raise BayesregError(
            f"A report takes up to {MOST_FITS} fits, not {len(views)}. Use br.compare_models."
        )
    if not isinstance(individuals, bool):
        raise BayesregError(f"individuals must be True or False, not {individuals!r}.")
    if not isinstance(note, str | None):
        raise BayesregError(f"note must be text, not {note!r}.")
    target = as_path(path)
    require_writable(target)
    responses = " and ".join(dict.fromkeys(map(_response, views)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BayesregWarning)  # the page says what matters of them
        accuracy = PredictiveAccuracy(views, folds, progress)
        page = render(
            "report.html",
            title=f"Bayesian regression of {responses}" if title is None else str(title),
            download_name=f"{target.stem}-coefficients.csv",
            paragraphs=[" ".join(each.split()) for each in re.split(r"\n\s*\n", note or "") if each.strip()],
            **_contents(views, accuracy, None if source is None else str(source)),
        )
    write_whole(target, page.encode(errors="replace"))
    return target


def _contents(views: list[ReportView], accuracy: PredictiveAccuracy, source: str | None) -> dict[str, Any]:
    def titled(*makers: Callable[[ReportView], dict[str, Table]]) -> list[tuple[str, ReportView, Table]]:
        return [(title, view, it) for make in makers for view in views for title, it in make(view).items()]

    lead, brief = leading_view(views, accuracy), coefficients.is_brief(views)
    frames = {view: coefficients.frame(view) for view in views if view.design.names}
    return {
        "views": views,
        "lead": lead,
        "unsettled": [view.name for view in views if not view.diagnostics.converged],
        "summary": summary(views, accuracy, source),
        "importance": charts.importance(lead),
        "findings": _findings(views),
        "forests": [(view, chart) for view in views if (chart := charts.forest(view, views))],
        "gallery": gallery(views),
        "estimates": titled(tables.estimates),
        "variables": titled(effects.table, tables.terms, inclusion.inclusion_tables, tables.clusters),
        "method": accuracy.method(),
        "prediction": accuracy.table(),
        "each_predicts": Finding.of("How well does each predict?", accuracy.answer, views),
        "parameters": titled(tables.parameters),
        "coefficients": coefficients.tables(frames, brief=brief),
        "download": coefficients.download(frames, brief=brief) if frames else "",
        "recipes": [
            (view, conventions.penalty(view), recipes(view.held, view.mode)) for view in views if view.mode
        ],
        "accounts": _accounts(views),
        "run": run(views),
        "versions": {
            "bayesreg": bayesreg.__version__,
            "Python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
    }


def _findings(views: list[ReportView]) -> dict[str, list[Finding]]:
    """By the section of the page."""
    questions = {
        "map": {
            "Does the MAP equal the penalised estimate?": findings.agreement,
            "How far is the posterior mean from the MAP?": findings.farthest,
            "What is set to zero?": findings.zeros,
            "Which peak is this?": findings.mode,
            "What does the cross-validated lasso keep?": inclusion.against_lasso,
        },
        "variables": {
            "Which are probably in the model?": inclusion.which_matter,
            "Do any rest on a few rows?": findings.rare,
            "How much do the clusters differ?": findings.clusters,
        },
        "prediction": {"Does the model produce data like these?": resemblance},
        "checks": {
            "Can the chains be trusted?": findings.chains,
            "Does the model suit the data?": findings.model,
            "Is there anything to know about the data?": findings.data,
        },
    }
    return {
        section: [found for pair in asked.items() if (found := Finding.of(*pair, views)).answers]
        for section, asked in questions.items()
    }


def _response(view: ReportView) -> str:
    return "the time to an event" if view.family.is_partial else view.posterior.response_name


def _accounts(views: list[ReportView]) -> dict[tuple[str, ...], list[str]]:
    """Each different account of the data, with the names of the fits that it describes."""
    accounts: dict[tuple[str, ...], list[str]] = {}
    for view in views:
        response = f"The response is {_response(view)}."
        accounts.setdefault((response, *view.usage.lines()), []).append(view.name)
    return accounts
