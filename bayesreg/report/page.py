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

    It opens with a plain summary. Then come the MAP beside the penalised estimate, the variables, held-out
    prediction, checks, every coefficient with a CSV to download, and code that reproduces the MAP. An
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
        Whether to show single clusters and rows: the largest clusters' effects by name, the entries of your
        own model's vectors, the labels of dropped rows, and each row's residual. By default the page has none
        of these, since a cluster or a row is often a person.
    progress
        Whether slow refits show a progress bar on standard error.

    Returns
    -------
    The path.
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
