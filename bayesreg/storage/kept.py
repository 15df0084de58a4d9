"""The results that need the rows, and that a fit keeps when those are left out."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.estimates.estimate import Estimate
from bayesreg.model import Regression
from bayesreg.storage.arrays import Record, numbers
from bayesreg.storage.estimates import estimates_from_record, estimates_to_record
from bayesreg.storage.variable_effect import VariableEffect

if TYPE_CHECKING:
    import xarray as xr

_BY_COLUMN = ("increments", "marked", "apart")


class Knots(NamedTuple):
    """A cumulative baseline hazard at a few times, which rise within each stratum."""

    strata: Indices
    times: Floats
    hazards: Floats  # by knot and draw

    @classmethod
    def none(cls, draws: int) -> Knots:
        return cls(np.zeros(0, np.intp), np.zeros(0), np.zeros((0, draws)))


@dataclass(frozen=True, eq=False)
class Kept:
    """Most are named after the functions that work them out.

    Attributes
    ----------
    estimates
        Those that exist, by their columns in `Fit.compare`.
    obstacles
        Why any of those, or "r2", does not exist.
    checks
        The fields of each check of the model.
    marked, apart
        As in `tally_rows`.
    effects
        Those of `leading_effects`, or None if the file is from before they were kept.
    """

    estimates: Mapping[str, Estimate]
    obstacles: Mapping[str, str]
    r2: Mapping[str, float]
    checks: list[tuple[str, float, bool, str, str, str]]
    response_name: str
    fitted_gap: tuple[float, float]
    shared_effects: list[list[int]]
    observations: int
    increments: Floats
    marked: Floats
    apart: Floats
    cluster_sizes: Indices
    knots: Knots
    events: float
    effects: list[VariableEffect] | None

    def to_record(self) -> Record:
        settings = {
            name: each for name, each in vars(self).items() if not isinstance(each, np.ndarray | Knots)
        }
        arrays: dict[str, Any] = {name: ("coef", getattr(self, name)) for name in _BY_COLUMN}
        arrays["cluster_size"] = ("cluster_place", self.cluster_sizes.astype(np.int64))
        if len(self.knots.times):
            arrays |= {
                "knot_stratum": ("knot", self.knots.strata.astype(np.int64)),
                "knot_time": ("knot", self.knots.times),
            }
            arrays["baseline_hazard"] = (("knot", "sample"), self.knots.hazards)
        settings["estimates"], of_estimates = estimates_to_record(self.estimates)
        settings["effects"] = self.effects and [each.to_json() for each in self.effects]
        return settings, arrays | of_estimates

    @classmethod
    def from_record(
        cls, saved: dict[str, Any], arrays: xr.Dataset, regression: Regression, draws: int
    ) -> Kept:
        shape, (distance, share) = (len(regression.design.names),), saved["fitted_gap"]
        for name in _BY_COLUMN:
            numbers(arrays[name].fillna(0.0), shape)
        return cls(
            estimates=estimates_from_record(saved["estimates"], arrays, regression),
            obstacles={str(name): str(reason) for name, reason in saved["obstacles"].items()},
            r2={str(name): float(value) for name, value in saved["r2"].items()},
            checks=[
                (str(name), float(figure), bool(passed), str(finding), str(cure), str(in_plain_words))
                for name, figure, passed, finding, cure, in_plain_words in saved["checks"]
            ],
            response_name=str(saved["response_name"]),
            fitted_gap=(float(distance), float(share)),
            shared_effects=[list(map(operator.index, each)) for each in saved["shared_effects"]],
            observations=int(saved["observations"]),
            cluster_sizes=numbers(arrays["cluster_size"], (regression.clusters.count,), np.int64).astype(
                np.intp
            ),
            knots=_knots(arrays, regression, draws) if "knot_time" in arrays else Knots.none(draws),
            events=float(saved.get("events", 0.0)),
            effects=saved.get("effects") and list(map(VariableEffect.from_json, saved["effects"])),
            **{name: arrays[name].to_numpy() for name in _BY_COLUMN},
        )


def _knots(arrays: xr.Dataset, regression: Regression, draws: int) -> Knots:
    count, known = arrays.sizes["knot"], regression.design.encoder.strata
    strata = numbers(arrays["knot_stratum"], (count,), np.int64).astype(np.intp)
    if strata.min() < 0 or strata.max() >= (len(known.levels) if known else 1):
        raise ValueError("a baseline hazard is not of one of the strata")
    return Knots(
        strata, numbers(arrays["knot_time"], (count,)), numbers(arrays["baseline_hazard"], (count, draws))
    )
