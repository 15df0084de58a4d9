"""The figures that matplotlib draws. Each is as narrow as a phone, and a wider page holds two abreast."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG

from bayesreg import plots
from bayesreg._util.names import listing
from bayesreg._util.text import number
from bayesreg.plots._density import draws_obstacle
from bayesreg.plots._figure import Figure
from bayesreg.plots._leading_curves import leading_curves
from bayesreg.plots._predictive import predictive_obstacle
from bayesreg.plots._strength import strength_obstacle
from bayesreg.plots._view import NO_PLOT
from bayesreg.report.sections.effects import measure
from bayesreg.report.view import ReportView
from bayesreg.results.effects.leading import VariableEffect
from bayesreg.results.obstacles import optional

WIDTH = 4.0  # inches
# The browser sets the text, so that it is sharp at any size and has the reader's fonts for any script.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "bayesreg", "svg.image_inline": True}
_OF_CHECKS = {
    "density": "The density of the response and of replicated data, and residuals against fitted values.",
    "frequencies": "How often each count occurs and is replicated, and residuals against fitted values.",
    "calibration": "The observed share of events against their predicted probability.",
    "levels": "The observed share of each level, beside the model's, for low, middle and high predictions.",
    "survival": "Observed survival over time, beside the model's, for rows at low, middle and high risk.",
}

type Drawing = tuple[Figure, str]  # with its alternative text


class _Kind(NamedTuple):
    section: str
    draw: Callable[[ReportView], Drawing]
    obstacle: Callable[[ReportView], str | None]
    caption: str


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
    for title, kind in _KINDS.items():
        if images := [image for view in views if (image := _image(view, kind))]:
            exhibits.setdefault(kind.section, []).append(Exhibit(title, kind.caption, images))
    return exhibits


def _image(view: ReportView, kind: _Kind) -> Image | None:
    drawing, _ = optional(lambda: kind.draw(view), kind.obstacle(view))
    if drawing is None:
        return None
    figure, alt = drawing
    svg = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.dpi = 110
        # `savefig` would draw it twice.
        FigureCanvasSVG(figure).print_svg(svg, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    width, height = (round(100 * inches) for inches in figure.get_size_inches())
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return Image(view.name, source, width, height, f"{view.name}: {alt}")


def _marginals_obstacle(view: ReportView) -> str | None:
    return view.posterior.regression.predictors_obstacle(NO_PLOT) or draws_obstacle(view.posterior.count)


def _marginals(view: ReportView) -> Drawing:
    names = view.design.names_of(view.leading(6))
    alt = f"Posterior and prior densities of {listing(names)}."
    return plots.marginals(view.fit, coefs=names, width=WIDTH), alt


def _curved(view: ReportView) -> list[VariableEffect]:
    return [effect for effect in view.effects.values() if effect.curve is not None]


def _curves(view: ReportView) -> Drawing:
    curved = _curved(view)
    alt = f"Curves along {listing(each.variable for each in curved)}."
    return leading_curves(curved, measure(view), WIDTH), alt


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
    figure, name = plots.strength(view.fit, width=WIDTH), view.posterior.regression.only_block.shown_parameter
    median = number(np.median(view.posterior[name]), 3)
    return figure, f"The posterior density of {name}, whose median is {median}."


def _predictive(view: ReportView) -> Drawing:
    alt = _OF_CHECKS[view.family.response.check]
    return plots.predictive(view.fit, individuals=view.shows_individuals, width=WIDTH), alt


def _trace(view: ReportView) -> Drawing:
    # Left to itself, it adds the other parameters that mix worst.
    coefs = 3 if view.withheld else None
    figure = plots.trace(view.fit, coefs=coefs, width=WIDTH)
    return figure, "Each chain's draws in order, for several parameters."


_KINDS = {
    "Curves": _Kind(
        "variables",
        _curves,
        lambda view: None if _curved(view) else "No leading variable enters by a curve.",
        "What the model expects as one variable changes and the others stay as they are, averaged over the "
        "rows. The band is its 95% interval.",
    ),
    "MAP against the penalised estimate": _Kind(
        "map",
        _agreement,
        lambda view: view.point_obstacle("penalized"),
        "Two separate calculations. Where they agree, every coefficient lies on the diagonal.",
    ),
    "Posterior mean against MAP": _Kind(
        "map",
        _shrinkage,
        lambda view: view.point_obstacle("map"),
        "Off the diagonal, the posterior's peak is not its centre.",
    ),
    "Predictive check": _Kind(
        "prediction",
        _predictive,
        predictive_obstacle,
        "A good model produces data like those that it was given, so the observed data should lie among its "
        "replicates, or on its line. A residual, if any is shown, is a row's "
        "observed value less its fitted one.",
    ),
    "Posteriors and the prior": _Kind(
        "checks",
        _marginals,
        _marginals_obstacle,
        "The leading coefficients. Where a posterior follows the prior, the data said little.",
    ),
    "Strength of the prior": _Kind(
        "checks", _strength, strength_obstacle, "How much shrinkage the data ask for."
    ),
    "Chains": _Kind(
        "checks",
        _trace,
        lambda view: draws_obstacle(view.posterior.shape[1]),
        "Chains that have converged overlap, and do not drift.",
    ),
}
