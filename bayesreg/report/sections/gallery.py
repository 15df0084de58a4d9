"""The figures that matplotlib draws. Each is as narrow as a phone, and a wider page holds two abreast."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib
import numpy as np

from bayesreg import plots
from bayesreg._util.names import listing
from bayesreg._util.text import number
from bayesreg.errors import BayesregError
from bayesreg.plots._figure import Figure
from bayesreg.report.view import ReportView

WIDTH = 4.0  # inches
# The browser sets the text, so that it is sharp at any size and has the reader's fonts for any script.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "bayesreg", "svg.image_inline": True, "savefig.bbox": None}
_OF_CHECKS = {
    "density": "The density of the response and of replicated data, and residuals against fitted values.",
    "frequencies": "How often each count occurs and is replicated, and residuals against fitted values.",
    "calibration": "The observed share of events against their predicted probability.",
}

type Drawing = tuple[Figure, str]  # with its alternative text
type Draw = Callable[[ReportView], Drawing]


@dataclass(frozen=True)
class Image:
    who: str
    source: str
    width: int
    height: int
    alt: str


@dataclass(frozen=True)
class Exhibit:
    title: str
    caption: str
    images: list[Image]


def gallery(views: list[ReportView]) -> dict[str, list[Exhibit]]:
    """By the section of the page: each kind of figure, for the fits that have it."""
    exhibits: dict[str, list[Exhibit]] = {}
    for title, (section, draw, caption) in _KINDS.items():
        if images := [image for view in views if (image := _image(view, draw))]:
            exhibits.setdefault(section, []).append(Exhibit(title, caption, images))
    return exhibits


def _image(view: ReportView, draw: Draw) -> Image | None:
    try:
        figure, alt = draw(view)
    except BayesregError:  # this fit has no such figure, and the findings or the settings say why
        return None
    svg = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(
            svg, format="svg", dpi=110, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    width, height = (round(100 * inches) for inches in figure.get_size_inches())
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return Image(view.name, source, width, height, f"{view.name}: {alt}")


def _marginals(view: ReportView) -> Drawing:
    view.posterior.regression.require_predictors("it has no such figure")
    names = view.design.names_of(view.leading(6))
    alt = f"Posterior and prior densities of {listing(names)}."
    return plots.marginals(view.fit, coefs=names, width=WIDTH), alt


def _agreement(view: ReportView) -> Drawing:
    gap = np.abs((view.require("map") - view.require("penalized")) * view.design.x_sd).max()
    alt = f"The MAP against the penalised estimate. They differ by at most {number(gap, 2)} {view.unit}."
    return plots.map_vs_penalized(view.fit, width=WIDTH), alt


def _shrinkage(view: ReportView) -> Drawing:
    farthest = view.design.names[
        np.argmax(np.abs(view.require("map") - view.posterior.mean) * view.design.x_sd)
    ]
    alt = f"Each coefficient's posterior mean against its MAP. They are farthest apart for {farthest}."
    return plots.mean_vs_map(view.fit, width=WIDTH), alt


def _strength(view: ReportView) -> Drawing:
    figure, name = plots.strength(view.fit, width=WIDTH), view.posterior.regression.block.shown_parameter
    median = number(np.median(view.posterior[name]), 3)
    return figure, f"The posterior density of {name}, whose median is {median}."


def _predictive(view: ReportView) -> Drawing:
    alt = _OF_CHECKS[view.family.response.check]
    return plots.predictive(view.fit, individuals=view.shows_individuals, width=WIDTH), alt


def _trace(view: ReportView) -> Drawing:
    coefs = 3 if view.withheld else None  # left to itself, it adds the other parameters that mix worst
    figure = plots.trace(view.fit, coefs=coefs, width=WIDTH)
    return figure, "Each chain's draws in order, for several parameters."


_KINDS: dict[str, tuple[str, Draw, str]] = {
    "MAP against the penalised estimate": (
        "map",
        _agreement,
        "Two separate calculations. Where they agree, every coefficient lies on the diagonal.",
    ),
    "Posterior mean against MAP": (
        "map",
        _shrinkage,
        "Off the diagonal, the posterior's peak is not its centre.",
    ),
    "Predictive check": (
        "prediction",
        _predictive,
        "A good model produces data like those that it was given. A residual is a row's observed value, less "
        "its fitted one.",
    ),
    "Posteriors and the prior": (
        "checks",
        _marginals,
        "The leading coefficients. Where a posterior follows the prior, the data said little.",
    ),
    "Strength of the prior": ("checks", _strength, "How much shrinkage the data ask for."),
    "Chains": ("checks", _trace, "Chains that have converged overlap, and do not drift."),
}
