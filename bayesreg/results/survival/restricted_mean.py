"""The restricted mean survival time, which is the area under a row's survival curve up to some time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesreg._util.checks import positive
from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.response import EVENT, STOP
from bayesreg.errors import BayesregError, refuse
from bayesreg.results.posterior import Posterior
from bayesreg.results.survival.baseline import FEW_ROWS, cumulative_hazards, follow_up, round_times

_MOST_STEPS = 100  # in time. With fewer events than this, the area is exact.
_SPACING, _LOWEST, _POINTS = 0.4, -12.0, 66  # of the log cumulative hazard at the last time
_ROUND_TIMES = 15


def horizon(posterior: Posterior, until: Any) -> float:
    """By default a round time within every stratum's follow-up, at which a tenth of the rows are left."""
    starts, ends = follow_up(posterior)
    if posterior.kept and not np.all(ends > starts):
        refuse(posterior.design.rows_obstacle("The baseline hazard of a stratum with few events"))
    start, end = np.nanmin(starts), np.nanmin(ends[ends > starts], initial=np.nanmax(ends))
    if until is not None:
        if not start < positive("until", until) <= end:
            raise BayesregError(
                f"until must be within the follow-up{' of every stratum' * (len(ends) > 1)}, from {start:g} "
                f"to {end:g}, not {until!r}."
            )
        return float(until)
    if posterior.kept:
        recorded = (each.until for each in posterior.kept.effects or () if each.until and each.until <= end)
        return next(recorded, float(end))
    stops = np.sort(posterior.design.dataset.y)
    left = min(max(FEW_ROWS, len(stops) // 10), (len(stops) + 1) // 2)
    return float(round_times(min(end, stops[-left]), _ROUND_TIMES)[-1])


@dataclass(frozen=True, eq=False)
class RestrictedMean:
    """In each stratum and draw it is a smooth function of the linear predictor, held as a cubic spline."""

    log_hazards: Floats  # cumulative at the last time, by stratum and draw
    pieces: Floats  # by power, and then flat by stratum, draw and interval

    @classmethod
    def of(cls, posterior: Posterior, until: float, *, is_point: bool = False) -> Self:
        from scipy.interpolate import CubicSpline

        count, edges = len(follow_up(posterior)[0]), _edges(posterior, until)
        require_memory(8.0 * count * _POINTS * posterior.count, "The strata's curves", "Use fit.survival.")
        middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        pairs = np.repeat(np.arange(count), len(middles)), np.tile(middles, count)
        # There is no hazard before a stratum's first entry, and none in a stratum with no events.
        hazards = np.nan_to_num(cumulative_hazards(posterior, *pairs, expected=is_point))
        hazards = hazards.reshape(count, len(middles), -1)
        last = hazards.max(axis=1).clip(1e-300)
        sizes = np.exp(_LOWEST + _SPACING * np.arange(_POINTS))
        areas = [
            [widths @ np.exp(np.maximum(-size * shape, -50.0)) for size in sizes]
            for shape in hazards / last[:, None]
        ]
        pieces = CubicSpline(np.arange(_POINTS), areas, axis=1).c
        return cls(np.log(last), pieces.transpose(0, 2, 3, 1).reshape(4, -1))

    def __call__(self, linear: Floats, strata: Indices) -> Floats:
        """By row and draw."""
        place = ((linear + self.log_hazards[strata] - _LOWEST) / _SPACING).clip(0, _POINTS - 1.000001)
        interval, draws = place.astype(np.intp), linear.shape[1]
        place -= interval
        interval += (strata[:, None] * draws + np.arange(draws)) * (_POINTS - 1)
        area = self.pieces[0].take(interval)
        for coefficients in self.pieces[1:]:
            area *= place
            area += coefficients.take(interval)
        return area


def _edges(posterior: Posterior, until: float) -> Floats:
    """Of steps within which the baseline hardly changes."""
    if not posterior.kept:
        outcomes = posterior.design.dataset.outcomes
        times = np.unique(outcomes[(outcomes[:, EVENT] > 0) & (outcomes[:, STOP] < until), STOP])
        if len(times) > _MOST_STEPS:
            spread = np.quantile(times, np.linspace(0, 1, _MOST_STEPS // 2))
            times = np.append(spread, np.linspace(0, until, _MOST_STEPS // 2))
        return np.unique([0.0, *times.clip(0), until])
    return np.linspace(0, until, _MOST_STEPS + 1)
