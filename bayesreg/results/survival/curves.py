"""The chance of surviving past each of some times."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.response import STRATUM
from bayesreg.errors import BayesregError
from bayesreg.results.posterior import Posterior, tails
from bayesreg.results.prediction.new_rows import PredictionRows, Predictions, mean_and_quantiles
from bayesreg.results.prediction.predictive import alike
from bayesreg.results.survival.baseline import FEW_ROWS, cumulative_hazards, follow_up, round_times

_USUAL_TIMES = 6


def survival_obstacle(posterior: Posterior) -> str | None:
    if not posterior.family.is_partial:
        return f"Survival curves need a fit of Surv(time, event), and this one is {posterior.family}."
    if posterior.kept and not follow_up(posterior).any():
        return posterior.design.rows_obstacle(f"A baseline hazard of under {FEW_ROWS} events")
    return None


def strata_of(rows: PredictionRows, new: Any) -> Indices:
    design = rows.posterior.design
    if new is None:
        return design.dataset.outcomes[:, STRATUM].astype(np.intp)
    assert isinstance(rows.predictors, pd.DataFrame)
    return design.encoder.stratum_of(rows.predictors)


def survival(rows: PredictionRows, strata: Indices, times: Any, prob: float) -> pd.DataFrame:
    posterior, probs = rows.posterior, tails(prob)
    end = follow_up(posterior)[strata].max(initial=0.0)
    labels = pd.Index(round_times(end, _USUAL_TIMES) if times is None else checked_times(times), name="time")
    used, places = np.unique(strata, return_inverse=True)
    require_memory(1.0 * len(used) * len(labels) * posterior.count, "These curves", "Ask for fewer times.")
    pairs = np.repeat(used, len(labels)), np.tile(labels.to_numpy(float), len(used))
    hazards = cumulative_hazards(posterior, *pairs).reshape(len(used), len(labels), posterior.count)

    def of_chunk(chunk: slice, linear: Floats, predictors: Predictors) -> Floats:
        found = np.empty((len(linear), 4, len(labels)))
        for some, each in alike(posterior, linear, predictors):
            points, draws = each.points()
            risks = posterior.family.mean(points)
            for k in range(len(labels)):
                chances = np.exp(-hazards[places[chunk][some], k][:, draws] * risks)
                found[some, :, k] = mean_and_quantiles(chances, probs)
        return found

    values = np.vstack([np.empty((0, 4, len(labels))), *rows.map_linear(of_chunk)])
    table = Predictions(values, rows.index, labels=labels).table()
    table.attrs = {"notes": [_past_follow_up(posterior)] * bool(np.isnan(values).any())}
    return table


def checked_times(times: Any) -> np.ndarray:
    values = np.atleast_1d(times)
    is_list = values.ndim == 1 and values.size and values.dtype.kind in "iuf"
    if not (
        is_list and np.all(np.isfinite(values) & (values >= 0)) and len(np.unique(values)) == len(values)
    ):
        raise BayesregError(
            f"times (--times) must be different numbers, from 0 up, in the response's units, not {times!r}."
        )
    return values


def _past_follow_up(posterior: Posterior) -> str:
    ends = follow_up(posterior)
    end = "its stratum's follow-up" if ends[1:].size else f"the follow-up, at {ends[0]:g}"
    if posterior.kept:
        return (
            f"Survival is missing past the end of {end}. Without its rows, a fit keeps none of the last few."
        )
    return f"Survival is missing past the end of {end}, since no row was followed for longer."
