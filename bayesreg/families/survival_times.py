"""A response of times to an event, some of which are censored."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import listing
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.cells import as_labels, label, where
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.formula.expressions import Expression, columns_of
from bayesreg.encoding.formula.labels import response_cells
from bayesreg.encoding.plan import Plan
from bayesreg.encoding.response import EVENT, LeftSide, which_event
from bayesreg.encoding.tables import as_table, has_names
from bayesreg.errors import BayesregError
from bayesreg.families.concordance import discordance
from bayesreg.families.responses import Response
from bayesreg.families.risk_sets import RiskSets

_FORMS = "Write Surv(time, event) ~ x or Surv(start, stop, event) ~ x, or give y with those columns."
_NAMES = {2: ("time", "event"), 3: ("start", "stop", "event")}
_BEFORE_ALL = -1.0  # the start of a row that has none, so that it is at risk even at time 0


@dataclass(frozen=True)
class SurvivalTimes(Response):
    """y is when a row stops being at risk. Its `spells` have the rest."""

    ties: str

    noun = "hazard"
    forms = ("Surv", "strata")
    has_baseline = True
    intervals = ("mean",)
    no_observation = 'fit.survival (--times) gives the chance of surviving. Use kind="mean" for the hazard.'
    check = "survival"
    separation = "put the events in order without fail"

    def described(self, encoder: Encoder) -> str:
        return f"the time to an event, where {encoder.companions['event'].text} marks the event,"

    def left_side(self, form: str, arguments: Sequence[Expression]) -> LeftSide:
        if form != "Surv" or len(arguments) not in _NAMES:
            raise BayesregError(f"A survival response has two or three columns. {_FORMS}")
        *start, stop, event = arguments
        companions = dict(zip(["start"], start, strict=False)) | {"event": event}
        return LeftSide(stop, companions, (event,) if columns_of(event.node) else ())

    def columns(self, y: Any) -> pd.DataFrame | None:
        """scikit-survival's records have the event first."""
        if isinstance(y, np.ndarray) and y.dtype.names:
            return pd.DataFrame(y)[sorted(y.dtype.names, key=lambda name: y.dtype[name].kind == "b")]
        if np.ndim(y) != 2 or np.shape(y)[1] not in _NAMES:
            raise BayesregError(f"Cox() needs each row's event beside its time. {_FORMS}")
        table = as_table(y, "y")
        return table if has_names(y) else table.set_axis(list(_NAMES[table.shape[1]]), axis=1)

    def are_pieces(self, plan: Plan, outcome: pd.DataFrame, ids: pd.Series) -> bool:
        """With starts and stops, an id repeats because its predictors change, unless its event recurs too."""
        if "start" not in plan.companions:
            return False
        event, codes = plan.companions["event"], as_labels(ids).codes
        cells = response_cells([event], outcome)
        is_known = ~np.isnan(cells.numbers).any(axis=1) & (codes >= 0)
        cells = cells.keep(is_known)
        events = event.evaluate(cells.by_name(), cells.index)[:, 0]
        return bool(np.bincount(codes[is_known], events != 0).max(initial=0) <= 1)

    def spells(
        self, y: Floats, companions: Mapping[str, Floats], strata: Indices, encoder: Encoder, index: pd.Index
    ) -> Floats:
        if "event" not in companions:
            raise BayesregError(f"Cox() needs each row's event beside its time. {_FORMS}")
        names = {role: each.text for role, each in encoder.companions.items()} | {"stop": encoder.response}
        _require_events(companions["event"], names["event"], index)
        start = companions.get("start", np.zeros(len(y)))
        for role, times in (("stop", y), ("start", start)):
            if (wrong := times < 0).any():
                raise BayesregError(
                    f"A time cannot be negative, but {names[role]!r} is {label(float(times[wrong][0]))} "
                    f"{where(index, wrong)}. If that marks a missing value, leave the cell empty."
                )
        if "start" not in companions:
            start = np.full(len(y), _BEFORE_ALL)
        elif (wrong := y <= start).any():
            raise BayesregError(
                f"A row must stop after it starts, but {names['stop']!r} is {label(float(y[wrong][0]))} and "
                f"{names['start']!r} is {label(float(start[wrong][0]))} {where(index, wrong)}."
            )
        return np.column_stack([start, companions["event"], strata])

    def no_overlap(self, columns: str) -> str:
        return f"Every event is at one end of its risk set along {columns}"

    def lack(self, y: Floats) -> str:
        return "" if y[:, EVENT].any() else "an event"

    def fold_groups(self, y: Floats) -> Floats:
        return y[:, EVENT]

    def average(self, y: Floats, weights: Floats) -> Any:
        return 1.0

    def losses(self, y: Floats, predicted: Floats, weights: Floats) -> list[Floats]:
        if self.lack(y):
            return [np.zeros(len(y))]
        return [discordance(RiskSets.of(y, weights, self.ties), predicted)[0]]

    def scores(self, y: Floats, predicted: Floats, weights: Floats) -> dict[str, float]:
        """Of relative hazards."""
        if self.lack(y):
            return {"concordance": math.nan, "partial_likelihood": 0.0}
        sets = RiskSets.of(y, weights, self.ties)
        wrong, pairs = map(np.sum, discordance(sets, predicted))
        values = sets.terms(sets.leveled(np.log(predicted.clip(1e-300)))).values
        return {
            "concordance": float(1 - wrong / pairs) if pairs else math.nan,
            "partial_likelihood": float(values.sum()),
        }


def _require_events(events: Floats, name: str, index: pd.Index) -> None:
    """R takes 1 and 2 for censored and dead, but they are as often dead and alive, or two causes."""
    codes = np.unique(events)
    if not np.isin(codes, (0, 1)).all():
        cure = "The event comes last, after the time."
        if len(codes) <= 10:
            cure = which_event(name, (label(float(each)) for each in codes))
        raise BayesregError(
            f"An event must be 1, or 0 if the row is censored, but {name!r} has the codes "
            f"{listing((label(float(each)) for each in codes), 5)}. {cure}"
        )
    if not events.any():
        raise BayesregError(
            f"There are no events: {name!r} is 0 in every row that is used, which means censored."
        )
