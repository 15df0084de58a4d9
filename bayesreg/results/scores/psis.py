"""Leave-one-out by Pareto-smoothed importance sampling, for many rows at once.

The method is that of Vehtari, Simpson, Gelman, Yao and Gabry (2024), and the numbers are ArviZ's.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats

_CONSTANT = 1e-9  # a log-likelihood that varies by less than this has nothing to smooth
_PRIOR_K, _PRIOR_DRAWS = 0.5, 10  # k is shrunk towards the first, as if by so many more draws


class Pointwise(NamedTuple):
    """For each row. `effective` is its share of the effective number of parameters."""

    elpd: Floats
    pareto_k: Floats
    effective: Floats


@np.errstate(all="ignore")  # a tail that cannot be fitted gives NaN, and is then left as it is
def leave_one_out(log_likelihood: Floats, efficiency: float) -> Pointwise:
    """From rows by draws, and the effective sample size for each draw.

    A draw's weight is 1/likelihood, scaled so that the row's largest is 1. The elpd is the log of the
    weighted mean likelihood. Outside the smoothed tail, a weight times its likelihood is the least one.
    """
    count = log_likelihood.shape[1]
    length = _tail_length(count, efficiency)
    parted = np.partition(log_likelihood, length, axis=1)
    tail, body = np.sort(parted[:, :length], axis=1)[:, ::-1], parted[:, length:]
    least, greatest = tail[:, -1], body.max(axis=1)
    raw = least[:, None] - tail
    smoothed, k = _smooth(raw, cutoff=np.exp(least - body[:, 0]))
    total_weight = _sum_exp(least[:, None] - body) + np.exp(smoothed).sum(axis=1)
    products = np.logaddexp(math.log(count - length), log_sum_exp(smoothed - raw))
    elpd = least + products - np.log(total_weight)
    in_sample = greatest + np.log(_sum_exp(parted - greatest[:, None]) / count)

    # Tied weights have no k. They tie by rounding if all are alike, or by underflow if one dominates.
    spread = greatest - least
    k = np.where(np.isnan(k), np.where(spread < 1, 0.0, np.inf), k)
    constant = spread <= _CONSTANT
    elpd[constant], k[constant] = in_sample[constant], 0.0
    k[np.abs(elpd) * np.finfo(float).eps > 1] = np.inf  # rounding error is all the weights hold
    return Pointwise(elpd, k, in_sample - elpd)


def log_sum_exp(values: Floats) -> Floats:
    """Of each row. SciPy's takes many times as long."""
    greatest = values.max(axis=1)
    greatest[~np.isfinite(greatest)] = 0.0
    return greatest + np.log(_sum_exp(values - greatest[:, None]))


def _sum_exp(scratch: Floats) -> Floats:
    return np.exp(scratch, out=scratch).sum(axis=1)


def _tail_length(count: int, efficiency: float) -> int:
    return int(3 * math.sqrt(count / efficiency)) if count * efficiency > 225 else count // 5


def _smooth(log_weights: Floats, cutoff: Floats) -> tuple[Floats, Floats]:
    """Each ascending tail as the quantiles of its fitted distribution, none above 1, and the fit's k."""
    length = log_weights.shape[1]
    k, scale = _fit_pareto(np.exp(log_weights) - cutoff[:, None])
    exponential = -np.log1p(-(np.arange(length) + 0.5) / length)  # the quantiles at k = 0
    unit = np.where(k[:, None] == 0, exponential, np.expm1(k[:, None] * exponential) / k[:, None])
    smoothed = np.minimum(np.log(cutoff[:, None] + scale[:, None] * unit), 0.0)
    return np.where(np.isfinite(k)[:, None], smoothed, log_weights), k


def _fit_pareto(excess: Floats) -> tuple[Floats, Floats]:
    """The generalised Pareto shape k and scale of each ascending row (Zhang and Stephens 2009).

    Given θ = k/scale, the likeliest k is the mean of log(1 + θ·excess). θ is averaged over a grid,
    weighted by that profile likelihood. k is NaN if the lowest quarter of the row ties.
    """
    length = excess.shape[1]
    points = 30 + math.isqrt(length)
    quartile = excess[:, (length + 2) // 4 - 1]
    grid = np.sqrt(points / (np.arange(points) + 0.5)) - 1
    thetas = grid / (3 * quartile[:, None]) - 1 / excess[:, -1:]
    terms = thetas[:, :, None] * excess[:, None, :]
    shapes = np.log1p(terms, out=terms).mean(axis=2)
    profile = length * (np.log(thetas / shapes) - shapes - 1)
    theta = np.vecdot(thetas, np.exp(profile - log_sum_exp(profile)[:, None]))
    k = np.log1p(theta[:, None] * excess).mean(axis=1)
    shrunk = (length * k + _PRIOR_DRAWS * _PRIOR_K) / (length + _PRIOR_DRAWS)
    return np.where(quartile > excess[:, 0], shrunk, np.nan), k / theta
