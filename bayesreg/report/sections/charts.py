"""The two figures with a row for each name. The browser draws them, so a long name wraps and stays whole."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.plots._forest import Trees, limits
from bayesreg.plots._ratio_axis import linear_ticks, ratio_ticks
from bayesreg.report.view import ReportView
from bayesreg.results.effects.columns import increments
from bayesreg.results.effects.support import FEW_ROWS
from bayesreg.results.obstacles import optional

_MOST_TERMS, _MOST_COEFFICIENTS = 10, 20


@dataclass(frozen=True)
class Row:
    """Places are percentages of the axis. `style` is for the style sheet."""

    name: str
    aside: str
    interval: tuple[float, float]
    marks: dict[str, float]
    style: str = ""


@dataclass(frozen=True)
class Chart:
    rows: list[Row]
    ticks: list[tuple[float, str]]
    zero: float
    legend: dict[str, str]  # by mark or style
    caption: str


def importance(view: ReportView) -> Chart | None:
    if not view.design.names:
        return None
    is_named = np.isin(view.term_order, [view.terms_by_variable[name][0] for name in view.headlined])
    shown = view.term_order[np.sort(np.argsort(~is_named, kind="stable")[:_MOST_TERMS])]
    found = view.importance.iloc[shown][["importance", "lower", "upper"]].to_numpy()
    found = np.where(np.isnan(found), found[:, :1], found)
    end = 1.04 * found.max() or 1.0
    rows = []
    for term, (mean, lower, upper) in zip(shown, _placed(found, 0.0, end).tolist(), strict=True):
        style = _direction(view, term) if view.is_clear[term] else "unclear"
        aside = "†" * bool(view.support.rests_on_few[term])
        rows.append(Row(view.terms.names[term], aside, (lower, upper), {"bar": mean}, style))

    unclear = "more likely out of the model" if view.posterior.has_point_mass else "no clear effect"
    legend = {
        "up": f"raises {view.subject()}",
        "down": f"lowers {view.subject()}",
        "mixed": "no one direction",
        "unclear": unclear,
    }
    unit = "as a share of the response's own spread" if view.family.is_additive else f"in {view.scale}"
    count = len(view.term_order)
    said = [
        f"{len(shown)} of the {count:,} {view.noun}s: those named here, and the most important others."
        * (len(shown) < count),
        f"Importance is how far a {view.noun} typically moves the predictions, {unit}.",
        "A line is its 95% interval, which holds the true value with that probability if the model is right.",
        "With no clear effect, much of this order is chance."
        if not view.is_clear.any()
        else "An effect is clear if chance is unlikely to explain it." * (not view.posterior.has_point_mass),
        f"† rests on fewer than {FEW_ROWS} rows." * any(row.aside for row in rows),
    ]
    ticks = linear_ticks(0.0, end)
    return Chart(
        rows,
        list(zip(_placed(ticks, 0.0, end).tolist(), map(_tick, ticks), strict=True)),
        0.0,
        {style: text for style, text in legend.items() if any(row.style == style for row in rows)},
        " ".join(filter(None, said)),
    )


def forest(view: ReportView, views: list[ReportView]) -> Chart | None:
    """The fits that share its columns and its units share its axis."""
    if not view.design.names:
        return None
    shown = view.leader.leading(_MOST_COEFFICIENTS)
    sizes = increments(view.leader.posterior)[shown]
    alike = [each for each in views if each.leader is view.leader and each.subject() == view.subject()]
    trees = [Trees(each, shown, each.ratios, sizes) for each in alike]
    ends_of_axis, _ = optional(lambda: limits(trees))
    if ends_of_axis is None:  # the ratios overflow
        return None
    low, high = ends_of_axis
    tree = trees[alike.index(view)]
    points = {kind: _placed(values, low, high) for kind, values in tree.points.items() if kind != "ols"}
    ends = _placed(tree.quantiles[[0, -1]].T, low, high).tolist()
    rows = [
        Row(
            view.design.names[j],
            "† " * bool(view.support.is_rare[j])
            + ("" if view.support.is_indicator[j] else f"per {size:,.4g}" * (size != 1)),
            (ends[k][0], ends[k][1]),
            {kind: places[k] for kind, places in points.items()},
        )
        for k, (j, size) in enumerate(zip(shown, sizes.tolist(), strict=True))
    ]
    if view.ratios:
        values, labels = ratio_ticks(view.ratios, low, high)
        ticks = view.ratios.to_log(values)
    else:
        ticks = linear_ticks(low, high)
        labels = list(map(_tick, ticks))
    legend = {kind: view.legend(kind) for kind in points} | (
        {"mean": "posterior median"} if view.ratios else {}
    )
    what = view.ratios.meaning if view.ratios else f"changes in {view.subject()}"
    count = len(view.design.names)
    return Chart(
        rows,
        list(zip(_placed(ticks, low, high).tolist(), labels, strict=True)),
        float(_placed(np.zeros(1), low, high)[0]),
        legend,
        f"These are {what}, with 95% intervals. Each is for a level, or for one more unit, or for as "
        "many more as follow its name."
        + f" {len(shown)} of the {count:,} coefficients are shown."
        * (len(shown) < count),
    )


def _direction(view: ReportView, term: int) -> str:
    """Only a number has one, and only if it is in no other term."""
    column = view.terms.edges[term]
    is_shared = any(view.terms_by_variable[name][1:] for name in view.design.encoder.sources[column])
    if is_shared or view.terms.widths[term] > 1 or view.support.category(term):
        return "mixed"
    return (
        "up" if view.posterior.mean[column] * (view.ratios.exponent if view.ratios else 1.0) > 0 else "down"
    )


def _placed(values: Floats, low: float, high: float) -> Floats:
    return np.round(100 * (values - low) / (high - low), 1)


def _tick(value: float) -> str:
    return f"{value:z,.6g}".replace("-", "−")
