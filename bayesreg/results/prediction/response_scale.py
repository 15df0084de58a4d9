"""Predictions in the units of the response's own column, where a formula transforms it."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.errors import BayesregError
from bayesreg.estimates.response import Outcome, cannot_undo
from bayesreg.families.base import Family
from bayesreg.results.posterior import Posterior, tails
from bayesreg.results.prediction import new_rows
from bayesreg.results.prediction.new_rows import PredictionRows, Predictions
from bayesreg.results.prediction.predictive import Predictive, alike
from bayesreg.results.summary.quantiles import sorted_quantiles

if TYPE_CHECKING:
    from xarray import DataArray

_NODE_STEP, _LAST_NODE = 0.1, 5.5  # of t, where the noise is sinh(sinh(t))


def inverse_of(posterior: Posterior, scale: Any) -> Inverse | None:
    """A user's likelihood may be of something other than the formula's left side."""
    inverse, outcome = Outcome.of(posterior.regression).inverse(scale), posterior.design.encoder.response
    if inverse and posterior.response_name != outcome:
        raise BayesregError(cannot_undo(outcome))
    return inverse


def predict(rows: PredictionRows, kind: str | None, prob: float, inverse: Inverse | None) -> Predictions:
    """The median is of what the interval is for: the response, or its expectation."""
    if inverse is None or inverse.degree == 1:
        return undone(new_rows.predict(rows, kind, prob), inverse)
    posterior, probs = rows.posterior, (0.5, *tails(prob))
    observation, weights = new_rows.is_observation(kind, default=True), _weights(rows)
    no_mean = why_no_mean(posterior.family, inverse)

    def mean(each: Predictive, weights: Floats) -> tuple[Floats, str]:
        if no_mean:
            return np.full(len(weights), np.nan), no_mean
        curve = functools.partial(
            mean_of_inverse, posterior.family, inverse, sd=posterior.sigma / np.sqrt(weights)
        )
        return new_rows.mean_of_curve(each, curve, inverse.degree, inverse.column)

    def quantiles(each: Predictive, weights: Floats) -> Floats:
        """The median, and the two ends in either order."""
        if observation:
            return inverse(each.observation_quantiles(probs, weights))
        if no_mean:
            return inverse(each.mean_quantiles(probs))
        sd = posterior.sigma / np.sqrt(weights)
        if inverse.degree == math.inf:
            return inverse(replace(each, linear=each.linear + _lift(inverse, sd)).mean_quantiles(probs))
        linear, draws = each.points()
        return sorted_quantiles(
            np.sort(mean_of_inverse(posterior.family, inverse, linear, sd[:, draws])), probs
        )

    @np.errstate(over="ignore", invalid="ignore")  # the row is named below
    def of_chunk(chunk: slice, linear: Floats, predictors: Predictors) -> tuple[Floats, set[str]]:
        found, reasons = np.empty((len(linear), 4)), set()
        for some, each in alike(posterior, linear, predictors):
            own = weights[chunk][some, None]
            found[some, 0], reason = mean(each, own)
            found[some, 1:] = quantiles(each, own).T
            reasons.add(reason)
        found[:, 2:].sort(axis=1)
        return found, reasons

    result = new_rows.gathered(rows, of_chunk)
    if not no_mean:
        rows.require_finite(np.isfinite(result.values[:, 1:]).all(axis=1))
    return result._replace(no_mean=no_mean or result.no_mean)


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
        data=mean_of_inverse(posterior.family, inverse, draws.to_numpy(), sigma / np.sqrt(_weights(rows)))
    )


def undone(found: Predictions, inverse: Inverse | None) -> Predictions:
    """Taken through the inverse. A mean survives only a straight one."""
    if inverse is None:
        return found
    return found._replace(
        values=inverse(found.values[:, [0, 1, 2, 3] if inverse.is_increasing else [0, 1, 3, 2]])
    )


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
    weights = rows.precisions()
    if not weights.all():
        raise BayesregError(
            f"Row {rows.index[int(weights.argmin())]} has a weight of 0, which is noise of infinite "
            "variance. It has no prediction on the response's scale."
        )
    return weights


def mean_of_inverse(family: Family, inverse: Inverse, linear: Floats, sd: Floats) -> Floats:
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
    density = np.exp(family.log_density(noise, np.zeros(len(t)), 1.0, 1.0))
    shares = density * np.cosh(np.sinh(t)) * np.cosh(t)
    needed = shares > 1e-14 * (1 + np.abs(noise)) ** -degree
    return noise[needed], shares[needed] / shares.sum()
