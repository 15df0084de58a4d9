"""Which rows and columns a fit used, and what became of the others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from bayesreg._util.names import counted, listing

MOST_ROWS_NAMED = 1_000


@dataclass(frozen=True)
class Usage:
    """An account of the data, for the command line and the report.

    Attributes
    ----------
    rows_given, rows_used
        How many rows there were, and how many the fit saw.
    columns
        The table's columns that the predictors are made from.
    dropped_rows
        The labels of the first thousand rows that were dropped for missing values.
    dropped_for, imputed
        By column, the number of missing values that cost a row, and the number that were imputed.
    left_out
        By column, why it is not a predictor.
    notes
        Sentences on how columns were read and coded.
    zero_weight
        How many rows were left out because their weight is 0.
    clusters
        By random intercept, the number of its clusters.
    offset
        What the offset is made from, if there is one.
    imputations
        How many completed tables were fitted. It is 1 where each gap got its mean given the other predictors,
        and 0 where there were none or, before version 0.3, they got their columns' means.
    """

    rows_given: int
    rows_used: int
    columns: tuple[str, ...] = ()
    dropped_rows: tuple[str, ...] = ()
    dropped_for: Mapping[str, int] = field(default_factory=dict)
    imputed: Mapping[str, int] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    zero_weight: int = 0
    clusters: Mapping[str, int] = field(default_factory=dict)
    offset: str | None = None
    imputations: int = 0

    @property
    def _how_imputed(self) -> str:
        """To follow "imputed"."""
        if self.imputations > 1:
            return f"{self.imputations} times over"
        return "once, from the other predictors" if self.imputations else "by their columns' means"

    @property
    def _dropped(self) -> int:
        return self.rows_given - self.rows_used - self.zero_weight

    def lines(self) -> list[str]:
        """The account in plain sentences."""
        dropped, all_used = self._dropped, self.rows_used == self.rows_given
        rows = (
            counted(self.rows_used, "row") if all_used else f"{self.rows_used:,} of {self.rows_given:,} rows"
        )
        columns = f"{counted(len(self.columns), 'predictor column')}: {listing(self.columns, 20)}"
        lines = [f"Used {rows} and {columns if self.columns else 'no predictors'}."]
        if self.clusters:
            sizes = (f"{name} ({count:,} clusters)" for name, count in self.clusters.items())
            kind = "effects" if any("|" in name for name in self.clusters) else "intercepts"
            lines.append(f"Random {kind} for {listing(sizes, 20)}.")
        if self.offset:
            lines.append(f"Added to the linear predictor, with no coefficient: {self.offset}.")
        if self.zero_weight:
            lines.append(f"Left out {counted(self.zero_weight, 'row')} whose weight is 0.")
        if dropped:
            lines.append(
                f"Dropped {counted(dropped, 'row')} for missing values in {by_column(self.dropped_for)}."
            )
        if self.dropped_rows:
            more = [f"{dropped - 5:,} more"] if dropped > 5 else []
            lines[-1] += f" Row labels: {listing([*self.dropped_rows[:5], *more])}."
        if self.imputed:
            lines.append(
                f"Imputed {counted(sum(self.imputed.values()), 'missing value')} {self._how_imputed}, in "
                f"{by_column(self.imputed)}."
            )
        for reason in dict.fromkeys(self.left_out.values()):
            names = [repr(name) for name, why in self.left_out.items() if why == reason]
            lines.append(f"Left out {listing(names)}: {'for each, ' if names[1:] else ''}{reason}.")
        return [*lines, *self.notes]


def by_column(counts: Mapping[str, int]) -> str:
    """'a' (3) and 'b' (1), the worst first."""
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return listing((f"{name!r} ({count:,})" for name, count in ranked), 20)
