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
from bayesreg.results.survival.baseline import FEW_ROWS, brackets, cumulative_hazards, follow_up, round_times

_USUAL_TIMES = 6
_LOWER, _UPPER = 2, 3  # among the values of `Predictions`


def survival_obstacle(posterior: Posterior) -> str | None:
    if not posterior.family.is_partial:
        return f"Survival curves need a fit of Surv(time, event), and this one is {posterior.family}."
    if posterior.kept and not np.any(posterior.kept.knots.times):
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
    labels = pd.Index(_usual_times(posterior, strata) if times is None else checked_times(times), name="time")
    used, places = np.unique(strata, return_inverse=True)
    require_memory(3.0 * len(used) * len(labels) * posterior.count, "These curves", "Ask for fewer times.")
    pairs = np.repeat(used, len(labels)), np.tile(labels.to_numpy(float), len(used))
    at = np.concatenate([pairs[1], *brackets(posterior, *pairs)])
    every = cumulative_hazards(posterior, np.tile(pairs[0], 3), at)
    hazards, least, most = every.reshape(3, len(used), len(labels), posterior.count)
    is_exact = np.all(np.ptp(at.reshape(3, len(used), len(labels)), axis=0) == 0, axis=0)

    def of_chunk(chunk: slice, linear: Floats, predictors: Predictors) -> Floats:
        found = np.empty((len(linear), 4, len(labels)))
        for some, each in alike(posterior, linear, predictors):
            points, draws = each.points()
            risks, own = posterior.family.mean(points), places[chunk][some]
            for k in range(len(labels)):
                found[some, :, k] = mean_and_quantiles(np.exp(-hazards[own, k][:, draws] * risks), probs)
                for end, bound in () if is_exact[k] else ((_LOWER, most), (_UPPER, least)):
                    chances = np.exp(-bound[own, k][:, draws] * risks)
                    found[some, end, k] = mean_and_quantiles(chances, probs)[:, end]
        return found

    values = np.vstack([np.empty((0, 4, len(labels))), *rows.map_linear(of_chunk)])
    table = Predictions(values, rows.index, labels=labels).table()
    notes = [_outside_follow_up(posterior)] * bool(np.isnan(values).any())
    if posterior.kept and not is_exact.all():
        notes.append(
            "Without its rows, a fit has the baseline only at a few times, so the intervals are wider."
        )
    if np.any(follow_up(posterior)[0][used] > 0):
        notes.append("The rows entered late, so survival is given survival to the first entry.")
    table.attrs = {"notes": notes}
    return table


def span(posterior: Posterior, strata: Indices) -> tuple[float, float]:
    """Of the follow-up of these strata together."""
    starts, ends = (each[strata][~np.isnan(each[strata])] for each in follow_up(posterior))
    return (float(starts.min()), float(ends.max())) if len(starts) else (0.0, 0.0)


def _usual_times(posterior: Posterior, strata: Indices) -> Floats:
    start, end = span(posterior, strata)
    return round_times(end, _USUAL_TIMES, start)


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


def _outside_follow_up(posterior: Posterior) -> str:
    (start, *others), (end, *_) = follow_up(posterior)
    own = "of its stratum, or if that has no events" if others else f"from {start:g} to {end:g}"
    rowless = " Without its rows, a fit keeps none of the last few." * bool(posterior.kept)
    return f"Survival is missing outside the follow-up {own}.{rowless}"
