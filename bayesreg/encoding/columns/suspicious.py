"""Columns that are used as they stand, but may not be what the user thinks. Each gets a sentence."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from bayesreg._util.matrices import dense, dense_column
from bayesreg._util.names import listing, quoted
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.categories import MISSING_LEVEL, Category
from bayesreg.encoding.columns.cells import Cells
from bayesreg.encoding.columns.levels import loosely
from bayesreg.encoding.columns.types import is_free_text
from bayesreg.encoding.encoder import Encoder
from bayesreg.errors import warn
from bayesreg.files.labels import are_padded_codes
from bayesreg.files.text.dates import DOTTED_TIME, MONTH, are_dotted_times

_NUMBER = r"[-+]?\d[\d.,]*"
_QUANTITY = re.compile(
    rf"(?:[^\w\s#]{{1,2}} ?|[A-Z]{{3}} )?{_NUMBER}(?: ?(?P<unit>[^\s\d]{{1,8}}|[ck]?m[23]))?"  # 5 kg
    rf"|\d+:\d\d(?::\d\d[.\d]*)?(?: ?[AaPp][Mm])?|\d+ days?,? [\d:.]+"  # a time of day or a duration
    rf"|{DOTTED_TIME}"
    rf"|\d{{4}}[-/]\d\d|\d\d?[/.]\d{{4}}|{MONTH}[- ]\d\d(?:\d\d)?"  # a month
    rf"|{_NUMBER}[dD][-+]\d+"  # Fortran's exponent
)
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_YEAR_NAME = re.compile(r"(?i)year|\byr\b")
_FAR_FROM_ZERO = 3.5  # in sds
_SHORTEST_RUN = 20  # 1, 2, ... for fewer rows than this is an ordinary small design


@dataclass(frozen=True)
class RowCounters:
    """The columns that go up by one from each row of a chunk to the next, with their first values."""

    rows: int
    starts: dict[str, float]

    @classmethod
    def of(cls, cells: Cells) -> RowCounters:
        numbers, rows = cells.numbers, len(cells.index)
        if rows == 0:
            return cls(0, {})
        first, last = dense(numbers[[0, -1]])
        suspects = np.flatnonzero(last == first + (rows - 1.0))
        running = [j for j in suspects if np.all(np.diff(dense_column(numbers, j)) == 1)]
        return cls(rows, {cells.columns[j]: float(first[j]) for j in running})

    def merge(self, other: RowCounters) -> RowCounters:
        if self.rows == 0 or other.rows == 0:
            return self if other.rows == 0 else other
        starts = {name: at for name, at in self.starts.items() if other.starts.get(name) == at + self.rows}
        return RowCounters(self.rows + other.rows, starts)

    def names(self) -> list[str]:
        """The columns that count the rows, from any whole number. Consecutive years are a trend."""
        if self.rows < _SHORTEST_RUN:
            return []
        return [name for name, at in self.starts.items() if at % 1 == 0 and not _YEAR_NAME.search(name)]


def counter_warning(name: str) -> str:
    return (
        f"Column {name!r} counts the rows, and is used as a predictor. If it is only a row number, leave "
        f"it out with a formula: ~ . - {quoted(name)}"
    )


def category_warnings(category: Category, rows: int, *, declared: bool) -> list[str]:
    """A `declared` category was written as C(...), which settles that it is one."""
    name, levels = category.column, [level for level in category.levels if level != MISSING_LEVEL]
    warnings = _spelling_warnings(name, levels)
    if declared:
        return warnings
    used = f"Column {name!r} is used as a category of {len(levels):,} levels"
    settle = f"If it is a category, C({quoted(name)}) in a formula says so."
    if quantities := _quantities(levels):
        warnings.append(
            f"{used}, but {listing(map(repr, quantities[:2]))} look like quantities. For a slope, write them "
            f"as plain numbers or full dates. {settle}"
        )
    elif padded := _few_with_leading_zeros(category):
        warnings.append(
            f"{used}, only because {padded[0]!r} has a leading zero. For a slope, write "
            f"I({quoted(name)}). {settle}"
        )
    elif is_free_text(len(levels), rows):
        warnings.append(f"{used} in {rows:,} rows. If those are names or ids, leave it out. {settle}")
    return warnings


def cluster_warnings(encoder: Encoder, clusters: Indices) -> list[str]:
    levels = {name: labels for each in encoder.clusterings for name, labels in each.column_levels.items()}
    warnings = [sentence for name, labels in levels.items() for sentence in _spelling_warnings(name, labels)]
    categorical = {
        frozenset(encoder.categories[name].column for name in term)
        for term in encoder.terms
        if all(name in encoder.categories for name in term)
    }
    warnings += [
        f"{each.name} is both a categorical predictor and the clusters of {each.term}, so only the priors "
        "tell the two effects apart. Keep one of them."
        for each in encoder.clusterings
        if frozenset(each.columns) in categorical and not each.slope
    ]
    for (j, one), (k, other) in itertools.combinations(enumerate(encoder.clusterings), 2):
        count = len(one.levels)
        if one.slope == other.slope and count == len(other.levels) == len(
            np.unique(clusters[:, j] * count + clusters[:, k])
        ):
            warnings.append(
                f"{one.term} and {other.term} put the rows in the same clusters, so only the priors tell "
                "their sds apart. Keep one of them."
            )
    return warnings


def warn_of_single_rows(encoder: Encoder, rows: int) -> None:
    """For a model that learns σ. With a known σ, as in a meta-analysis, such clusters are in order."""
    for each in encoder.clusterings:
        if len(each.levels) == rows and not each.slope:
            warn(
                f"{each.term} has a cluster for every row, so its effects can hardly be told from the noise. "
                "Leave it out or, if the noise is known, give sigma= (--sigma)."
            )


def warn_of_distant_slopes(encoder: Encoder, means: Floats, sds: Floats) -> None:
    """Far from zero, lines whose slopes differ must fan out widely, or else the slopes must be equal."""
    intercepts = {each.grouping for each in encoder.clusterings if not each.slope}
    for each, j in zip(encoder.clusterings, encoder.slope_columns, strict=True):
        if each.slope and each.grouping in intercepts and abs(means[j]) > _FAR_FROM_ZERO * sds[j]:
            name = encoder.names[j]
            written = quoted(name) if name in encoder.columns else name  # an expression takes no quotes
            warn(
                f"{each.term} takes each cluster's slope as independent of its value where {name} is 0, "
                "which is far from the data. The slopes can then look equal when they are not. Centre it, "
                f"as in center({written}), both in the bar and outside it."
            )


def _spelling_warnings(name: str, levels: list[str]) -> list[str]:
    spellings = Counter(map(loosely, levels))
    warnings = []
    if alike := [repr(level) for level in levels if spellings[loosely(level)] > 1]:
        warnings.append(
            f"Column {name!r} has levels that differ only in case, in width or by a final stop, and they are "
            f"kept apart: {listing(alike)}."
        )
    if errors := [repr(level) for level in levels if _SPREADSHEET_ERROR.fullmatch(level)]:
        warnings.append(f"Column {name!r} has a spreadsheet's error among its levels: {listing(errors)}.")
    return warnings


def _few_with_leading_zeros(category: Category) -> list[str]:
    """The levels that make codes of a column of digits, if they are so rare that they may be slips."""
    shares = dict(zip(category.levels, category.shares, strict=True))
    shares.pop(MISSING_LEVEL, None)
    padded = [level for level in shares if are_padded_codes([level])]
    return padded if all(map(str.isdecimal, shares)) and sum(map(shares.__getitem__, padded)) < 0.2 else []


def _quantities(levels: list[str]) -> list[str]:
    """The levels that are numbers in one unit, if most are. Plain numbers are levels only on purpose."""
    matches = [match for level in levels if (match := _QUANTITY.fullmatch(level))]
    if len(matches) < 3 or (
        all(re.fullmatch(_NUMBER, level) for level in levels) and not are_dotted_times(levels)
    ):
        return []
    unit, count = Counter(match["unit"] for match in matches).most_common(1)[0]
    return [match[0] for match in matches if match["unit"] == unit] if count > max(2, len(levels) / 2) else []
