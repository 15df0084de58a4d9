"""The Kaplan–Meier curves of the rows at low, middle and high risk, and those that the model would give."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.response import START, STOP
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.thirds import thirds
from bayesreg.results.survival.baseline import risk_sets, training_linear

_DRAWS = 200


class RiskGroups(NamedTuple):
    """All but `names` and `times` are by group, and then by time."""

    names: list[str]
    times: Floats
    at_risk: Floats  # how many rows
    observed: Floats
    replicated: Floats  # with the draws first


def risk_groups(posterior: Posterior, rng: np.random.Generator) -> RiskGroups:
    """A replicate deals each event to a group, in proportion to that group's part in its risk set."""
    data, sets = posterior.design.dataset, risk_sets(posterior)
    drawn = training_linear(posterior, rng.permutation(posterior.count)[:_DRAWS])
    names, groups = thirds(posterior, "risk")
    members = (groups == np.arange(len(names))[:, None]).astype(float)
    times, places = np.unique(sets.moments[sets.times], return_inverse=True)

    def at_risk(weights: Floats) -> Floats:
        start, stop = np.searchsorted(times, data.outcomes[:, [START, STOP]].T, "right")
        changes = [
            np.bincount(start, each, len(times) + 1) - np.bincount(stop, each, len(times) + 1)
            for each in weights
        ]
        return np.cumsum(changes, axis=1)[:, :-1]

    def curves(of_events: Indices) -> Floats:
        events = np.bincount(of_events * len(times) + places, sets.weights[sets.rows], exposed.size)
        return np.cumprod(1 - (events.reshape(exposed.shape) / exposed).clip(0, 1), axis=1)

    def dealt(linear: Floats) -> Indices:
        shares = np.cumsum(sets.means(members, linear), axis=0)[:-1]
        return np.sum(rng.random(len(sets.rows)) > shares, axis=0)

    exposed = np.maximum(at_risk(members * sets.weights), 1e-9 * sets.weights.min())
    replicated = np.array([curves(dealt(each)) for _, each in drawn])
    return RiskGroups(names, times, at_risk(members), curves(groups[sets.rows]), replicated)
