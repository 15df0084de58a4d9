"""Every coefficient, as a table in the page and as a CSV file inside it."""

from __future__ import annotations

from dataclasses import replace
from urllib.parse import quote

import numpy as np
import pandas as pd

from bayesreg.files.write import to_csv
from bayesreg.report.parts import Table, cell, fixed, ratio_digits
from bayesreg.report.view import ReportView

MOST_IN_FULL = 12_000  # coefficients of all the fits. Past it, only the main columns keep the page small.

_TYPICAL = "a typical level"
_ABOUT = ("fit", "converged", "term", "coefficient", "importance", "rows", "against")
_MAIN = (*_ABOUT, "mean", "lower", "upper", "map", "inclusion")


def frame(view: ReportView) -> pd.DataFrame:
    """`Fit.compare` in the page's order, with what the reader needs beside it."""
    table = view.compared.drop(columns=["difference", "distance", "mcse"], errors="ignore")
    table.attrs = {}
    unjudged = ~np.isin(np.arange(len(table)), view.posterior.judged) | (table["sd"] == 0)
    table.loc[unjudged, ["ess", "r_hat"]] = np.nan  # as the verdict on the chains leaves them out
    if view.ratios:
        for name in ("median", "lower", "upper"):
            table[f"{view.ratios.label}_{name}"] = view.ratios(table[name].to_numpy())
        if view.ratios.exponent < 0:
            ends = [f"{view.ratios.label}_{name}" for name in ("lower", "upper")]
            table[ends] = table[ends[::-1]].to_numpy()
    baselines = np.array([_baseline(view, k) for k in range(len(view.terms.names))], dtype=object)
    about = {
        "converged": view.diagnostics.converged,
        "term": np.array(view.terms.names, dtype=object)[view.support.term_of],
        "coefficient": table.index,
        "importance": view.importance["importance"].to_numpy()[view.support.term_of],
        "size": view.support.column_sizes,
        "rows": pd.array(view.support.rows, dtype="Int64"),
        "few_rows": view.support.is_rare,
        "against": baselines[view.support.term_of],
    }
    return pd.concat([pd.DataFrame(about, table.index), table], axis=1).iloc[view.column_order]


def _baseline(view: ReportView, term: int) -> str:
    """What the levels of a category are compared with, if anything."""
    support = view.support
    if not ((category := support.category(term)) and view.design.intercept):
        return ""
    if category.reference is None:
        return _TYPICAL
    rows = support.observations - support.rows[support.levels(term)].sum()
    return category.reference if np.isnan(rows) else f"{category.reference} ({view.count_rows(rows)})"


def is_brief(views: list[ReportView]) -> bool:
    return sum(len(view.design.names) for view in views) > MOST_IN_FULL


def download(frames: dict[ReportView, pd.DataFrame], *, brief: bool) -> str:
    """The address of a CSV file that is the address itself."""
    table = pd.concat([each.assign(fit=view.name) for view, each in frames.items()], ignore_index=True)
    table.insert(0, "fit", table.pop("fit"))
    needless = {
        "fit": len(frames) == 1,
        "converged": table["converged"].all(),
        "term": table["term"].equals(table["coefficient"]),
        "against": not table["against"].any(),
    }
    kept = [name for name in table if not needless.get(name) and (name in _MAIN or not brief)]
    text = to_csv(table[kept], index=False, digits=5 if brief else 6)
    mark = "" if text.isascii() else "\ufeff"  # without which Excel does not read it as UTF-8
    return "data:text/csv;charset=utf-8," + quote(mark + text, safe=",+:()[]=*/", errors="replace")


def tables(frames: dict[ReportView, pd.DataFrame], *, brief: bool) -> list[tuple[list[str], Table]]:
    """Each with the names of its fits. If `brief`, fits of the same columns share one, and so its names."""
    groups: dict[ReportView, dict[str, Table]] = {}
    for view, found in frames.items():
        groups.setdefault(view.leader if brief else view, {})[view.name] = _table(view, found, brief=brief)
    return [(list(group), _side_by_side(group)) for group in groups.values()]


def _side_by_side(by_fit: dict[str, Table]) -> Table:
    (leader, first), *others = by_fit.items()
    header, rows, notes = list(first.header), [list(row) for row in first.rows], list(first.notes)
    shared = ("coefficient", "rows", "against", "†", f"importance in {leader}", f"size in {leader}")
    for name, table in others:
        own = [k for k, heading in enumerate(table.header) if heading not in shared]
        header += [f"{name}: {table.header[k]}" for k in own]
        for row, more in zip(rows, table.rows, strict=True):
            row += [more[k] for k in own]
    notes += [f"A column that names no fit is of {leader}."] * bool(others)
    return replace(first, header=header, rows=rows, notes=notes)


def _table(view: ReportView, found: pd.DataFrame, *, brief: bool) -> Table:
    """The estimate and its interval come first, where a phone shows them."""

    def cells(name: str, digits: int = 4) -> list[str]:
        return [cell(each, digits) for each in found[name].tolist()] if name in found else []

    def decimals(values: pd.Series, places: int = 0) -> list[str]:
        return [fixed(each, places) for each in values.to_numpy(float, na_value=np.nan).tolist()]

    columns = {"coefficient": found["coefficient"].tolist()}
    if ratios := view.ratios:
        for heading, name in ((ratios.name, "median"), ("2.5%", "lower"), ("97.5%", "upper")):
            values = found[f"{ratios.label}_{name}"].tolist()
            columns[heading] = [
                cell(each, 3 if ratios.as_percent else ratio_digits(each, 3)) for each in values
            ]
        notes = [
            f"The first three numbers are {ratios.meaning}, for a level or for one more unit: the posterior "
            "median and its 95% interval. Mean and MAP are of the coefficient itself, on the log scale."
        ]
    else:
        columns |= {"mean": cells("mean"), "2.5%": cells("lower"), "97.5%": cells("upper")}
        notes = [
            f"Each is the change in {view.subject()} for a level or for one more unit: the posterior mean "
            "and its 95% interval."
        ]
    columns |= {"rows": decimals(found["rows"]), "against": found["against"].tolist()}
    order = view.column_order
    importance = view.leader.importance["importance"].to_numpy()[view.support.term_of]
    columns[view.ranked_by("importance")] = [cell(each, 3) for each in importance[order]]
    has_wide = len(view.terms.wide) > 0
    columns[view.ranked_by("size")] = [
        cell(each, 2) for each in view.leader.support.column_sizes[order] if has_wide
    ]
    columns |= {"probability": decimals(found["inclusion"], 3)} if "inclusion" in found else {}
    columns |= {"mean": cells("mean")} if ratios else {}
    columns["MAP"] = cells("map")
    if not brief:
        columns |= {"ESS": decimals(np.floor(found["ess"])), "R-hat": decimals(found["r_hat"], 3)}

    within = ", and within it by size, which is the importance of one coefficient at its mean" * has_wide
    notes.append(f"They are ranked by the importance of their {view.noun}{within}.")
    if any(columns["rows"]):
        notes.append("Rows is how many have the level, and against is what it is compared with.")
    if (found["against"] == _TYPICAL).any():
        notes.append(
            "Where every level has a coefficient, none is the baseline. Each is compared with a typical "
            "level, towards which they are all shrunk, and two levels are compared with each other by "
            f"{'their ratio' if ratios else 'their difference'}."
        )
    flagged = np.flatnonzero(found["few_rows"]).tolist()
    return Table.of_columns(columns, notes, words=["against"], flagged=flagged)
