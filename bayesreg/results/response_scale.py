"""Predictions in the units of the response's own column, where a formula transforms it."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg._types import Floats, Indices
from bayesreg.encoding.inverse import Inverse
from bayesreg.errors import BayesregError
from bayesreg.estimates.response import Outcome, cannot_undo
from bayesreg.families.base import Family
from bayesreg.results import prediction
from bayesreg.results.posterior import Posterior, tails
from bayesreg.results.prediction import PredictionRows
from bayesreg.results.predictive import Predictive, alike
from bayesreg.results.quantiles import sorted_quantiles

if TYPE_CHECKING:
    from xarray import DataArray

_NODE_STEP, _LAST_NODE = 0.1, 5.5  # of t, where the noise is sinh(sinh(t))


def inverse_of(posterior: Posterior, scale: Any) -> Inverse | None:
    """A user's likelihood may be of something other than the formula's left side."""
    inverse, outcome = Outcome.of(posterior.regression).inverse(scale), posterior.design.encoder.response
    if inverse and posterior.response_name != outcome:
        raise BayesregError(cannot_undo(outcome))
    return inverse


def predict(rows: PredictionRows, kind: str | None, prob: float, inverse: Inverse | None) -> pd.DataFrame:
    if inverse is None or inverse.degree == 1:
        return as_table(undone(prediction.predict(rows, kind, prob).to_numpy(), inverse), rows.index, "")
    posterior, probs = rows.posterior, tails(prob)
    observation, weights = prediction.is_observation(kind, default=True), _weights(rows)
    no_mean = why_no_mean(posterior.family, inverse)

    def of_rows(each: Predictive, weights: Floats) -> Floats:
        """The centre, the two ends in either order, and whether a few draws decide the centre."""
        if no_mean:
            both = (0.5, *probs)
            found = each.observation_quantiles(both, weights) if observation else each.mean_quantiles(both)
            return np.vstack([inverse(found), np.zeros(len(weights))])
        sd = posterior.sigma / np.sqrt(weights)
        means = each.average(lambda linear: _mean(posterior.family, inverse, linear, sd))
        if observation:
            ends = inverse(each.observation_quantiles(probs, weights))
        elif inverse.degree == math.inf:
            ends = inverse(replace(each, linear=each.linear + _lift(inverse, sd)).mean_quantiles(probs))
        else:
            linear, draws = each.points()
            ends = sorted_quantiles(np.sort(_mean(posterior.family, inverse, linear, sd[:, draws])), probs)
        dominated = prediction.is_dominated(np.abs(means)) & (inverse.degree == math.inf)
        return np.vstack([means.mean(axis=1), ends, dominated])

    @np.errstate(over="ignore", invalid="ignore")  # the row is named below
    def of_chunk(chunk: slice, linear: Floats, clusters: Indices) -> Floats:
        found = np.empty((len(linear), 4))
        for some, each in alike(posterior, linear, clusters):
            found[some] = of_rows(each, weights[chunk][some, None]).T
        return found

    result = np.vstack([np.empty((0, 4)), *rows.map_linear(of_chunk)])
    if not no_mean:
        rows.require_finite(np.isfinite(result[:, 0]))
    prediction.warn_if_dominated(rows, result[:, 3] > 0, inverse.column)
    values = np.column_stack([result[:, 0], np.sort(result[:, 1:3])])
    return as_table(values, rows.index, no_mean)


def predict_draws(draws: DataArray, rows: PredictionRows, kind: str, inverse: Inverse | None) -> DataArray:
    """From the draws on the model's scale."""
    if inverse is None:
        return draws
    if kind != "mean" or inverse.degree == 1:
        return draws.copy(data=inverse(draws.to_numpy()))
    posterior = rows.posterior
    if no_mean := why_no_mean(posterior.family, inverse):
        raise BayesregError(f'{no_mean} Use kind="observation".')
    sigma = posterior.sigma.reshape(posterior.shape)[:, draws["draw"].to_numpy(), None]
    return draws.copy(
        data=_mean(posterior.family, inverse, draws.to_numpy(), sigma / np.sqrt(_weights(rows)))
    )


def undone(values: Floats, inverse: Inverse | None) -> Floats:
    """Each row's centre and two ends, taken through the inverse. A mean survives only a straight one."""
    if inverse is None:
        return values
    return inverse(values if inverse.is_increasing else values[:, [0, 2, 1]])


def as_table(values: Floats, index: pd.Index, no_mean: str) -> pd.DataFrame:
    table = pd.DataFrame(values, index.copy(), ["median" if no_mean else "mean", "lower", "upper"])
    if no_mean:
        table.attrs = {"notes": [f"{no_mean} The median stands in its place."]}
    return table


def why_no_mean(family: Family, inverse: Inverse) -> str:
    """A sentence, unless the noise is known to leave the response a finite mean."""
    if not family.is_built_in:
        return f"Under your own likelihood, {inverse.column} may have no mean."
    if math.isnan(inverse.degree):
        return f"Undoing this transform of the noise can leave {inverse.column} with no finite mean."
    if family.is_least_squares or inverse.degree < family.tail_index:
        return ""
    return f"Under {family} noise, the tails of {inverse.column} are too heavy for it to have a mean."


def _weights(rows: PredictionRows) -> Floats:
    weights = rows.noise_weights()
    if not weights.all():
        raise BayesregError(
            f"Row {rows.index[int(weights.argmin())]} has a weight of 0, which is noise of infinite "
            "variance. It has no prediction on the response's scale."
        )
    return weights


def _mean(family: Family, inverse: Inverse, linear: Floats, sd: Floats) -> Floats:
    """Of the inverse of linear + sd·noise."""
    if inverse.degree == math.inf:
        return inverse(linear + _lift(inverse, sd))
    total = np.zeros_like(linear)
    for noise, share in zip(*_noise_nodes(family, inverse.degree), strict=True):
        total += share * inverse(linear + sd * noise)
    return total


def _lift(inverse: Inverse, sd: Floats) -> Floats:
    """How far a log-normal's mean lies from its median, on the model's scale."""
    return inverse.exponent * sd**2 / 2


@functools.lru_cache(maxsize=8)
def _noise_nodes(family: Family, degree: float) -> tuple[Floats, Floats]:
    """Double-exponential quadrature, which reaches far into heavy tails with few nodes."""
    t = np.arange(-_LAST_NODE, _LAST_NODE + _NODE_STEP / 2, _NODE_STEP)
    noise = np.sinh(np.sinh(t))
    density = np.exp(family.log_likelihood(noise, np.zeros(len(t)), 1.0, 1.0))
    shares = density * np.cosh(np.sinh(t)) * np.cosh(t)
    needed = shares > 1e-14 * (1 + np.abs(noise)) ** -degree
    return noise[needed], shares[needed] / shares.sum()
