"""A response whose levels have an order, and no distances."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.encoding.columns.categories import declared_order, in_order
from bayesreg.encoding.columns.cells import label, parse_number, tally
from bayesreg.encoding.encoder import Encoder, outcome_labels
from bayesreg.encoding.formula.expressions import Expression
from bayesreg.encoding.learning import own_values
from bayesreg.encoding.usable_rows import UsableRows
from bayesreg.errors import BayesregError
from bayesreg.families.concordance import discordance
from bayesreg.families.responses import Response
from bayesreg.families.risk_sets import RiskSets

MOST_LEVELS = 100


@dataclass(frozen=True)
class OrderedClasses(Response):
    """y is a level's place, from 0. Predictions have a column for the probability of each level."""

    levels: tuple[Any, ...] | None

    noun = "level"
    reads_labels = True
    has_baseline = True
    is_discrete = True
    is_bounded = True
    intervals = ("mean",)
    check = "levels"
    separation = "put the levels in order without overlap"
    cure_for_misfit = "A curve may need bs(x). An effect may also differ from one cut to the next."

    def learn_classes(self, outcome: Expression, rows: UsableRows, table: pd.DataFrame) -> tuple[Any, ...]:
        """Those that occur. A level with no rows would put two cut points in one place."""
        column = table[outcome.node] if isinstance(outcome.node, str) else pd.Series()
        present = list(tally(outcome_labels(outcome, rows.outcome)))
        if len(present) > MOST_LEVELS:
            raise BayesregError(
                f"{outcome.text!r} has {len(present):,} levels, and the limit is {MOST_LEVELS}. Merge some, "
                "or fit it as a measurement with family=Gaussian() (--family gaussian)."
            )
        if len(present) < 2:
            raise BayesregError(
                f"{outcome.text!r} is {present[0]!r} in every row, so there is nothing to order."
            )
        return own_values(in_order(present, self._order(outcome.text, column, present)), outcome, column)

    def described(self, encoder: Encoder) -> str:
        lowest, *_, highest = map(label, encoder.classes or ())
        return f"{encoder.response}, on its {len(encoder.classes or ())} levels from {lowest} to {highest},"

    def coded(self, values: Floats, precisions: Floats | None, name: str, index: pd.Index) -> Floats:
        return np.rint(values).clip(0, len(self.levels) - 1 if self.levels else None)

    def no_overlap(self, columns: str) -> str:
        return f"The levels do not overlap along {columns}"

    def lack(self, y: Floats) -> str:
        absent = (each for k, each in enumerate(self.levels or ()) if k not in y)
        return next((f"a row of the level {each!r}" for each in absent), "")

    def fold_groups(self, y: Floats) -> Floats:
        return y

    def average(self, y: Floats, weights: Floats) -> Floats:
        return np.bincount(y.astype(np.intp), weights, len(self.levels or ())) / weights.sum()

    def losses(self, y: Floats, predicted: Floats, weights: Floats) -> list[Floats]:
        """The ranked probability score: the mean, over the cuts, of the Brier score of being below."""
        below = np.cumsum(predicted, axis=1)[:, :-1]
        return [weights * np.mean((below - (y[:, None] <= np.arange(below.shape[1]))) ** 2, axis=1)]

    def scores(self, y: Floats, predicted: Floats, weights: Floats) -> dict[str, float]:
        """The concordance is of the expected level, over pairs of rows whose levels differ."""
        as_times = np.column_stack([y, *np.broadcast_to([[-1.0], [1.0], [0.0]], (3, len(y)))])
        expected = np.round(predicted @ np.arange(predicted.shape[1]), 12)
        wrong, pairs = map(np.sum, discordance(RiskSets.of(as_times, weights, "breslow"), -expected))
        return {
            "rps": float(self.losses(y, predicted, weights)[0].sum() / weights.sum()),
            "concordance": float(1 - wrong / pairs) if np.ptp(y) else math.nan,
            "accuracy": float(np.average(predicted.argmax(axis=1) == y, weights=weights)),
        }

    def _order(self, name: str, column: pd.Series, present: list[str]) -> list[str]:
        if self.levels is not None:
            declared = list(map(label, self.levels))
            if others := [repr(each) for each in present if each not in declared]:
                raise BayesregError(
                    f"{name!r} has {listing(others, 5)}, which levels (--levels) does not list."
                )
            return declared
        if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
            return declared_order(column)
        numbers = [parse_number(each) for each in present]
        if None in numbers:
            raise BayesregError(
                f"The levels of {name!r} have no declared order: {listing(map(repr, present), 6)}. List them "
                "from the lowest, in Ordinal(levels=[...]) (--levels) or in "
                "pd.Categorical(values, levels, ordered=True)."
            )
        if fractions := [each for each in numbers if each and each % 1]:
            raise BayesregError(
                f"{name!r} has {fractions[0]:g}, so it looks like a measurement. If its values are ordered "
                "classes, list them in Ordinal(levels=[...]) (--levels)."
            )
        return []
