"""Quantiles of draws, and exact ones of the predictive distribution, which is a mixture over the draws."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from bayesreg._util.types import Floats, Indices
from bayesreg.families.base import Family

_LAST_STEP = 1e-5  # in widths of the noise; after a Newton step so short, the error is about its square
_SHORT_STEP = 0.02  # in widths of the narrowest noise; Simpson's rule over it is right to about 1e-10
_MOST_NEWTON_STEPS, _MOST_STEPS = 20, 200
_SHORT_WALK = 3  # counts, whose probabilities cost less than one distribution function
_EXACT_COUNT = 1e7  # past it, a probability has lost too many digits


def sorted_quantiles(ascending: Floats, probs: Sequence[float]) -> Floats:
    """NumPy's quantiles of each sorted row, by probability. Sorting is much faster than its search."""
    last = ascending.shape[1] - 1
    position = last * np.asarray(probs)
    below = position.astype(np.intp)
    low, high = ascending[:, below], ascending[:, np.minimum(below + 1, last)]
    share = position - below
    return np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share)).T


@np.errstate(divide="ignore", invalid="ignore", over="ignore")  # a step that is not finite is not taken
def mixture_quantile(
    family: Family, linear: Floats, sigma: Floats, precisions: Floats, prob: float
) -> Floats:
    """For each row, the q at which the mean over draws of P(y ≤ q) is `prob`. y must be continuous.

    `linear` is rows by draws, `sigma` is by draw and `precisions` is by row, or by both. Newton's method
    falls back on bisection, between the least and the greatest of the draws' own quantiles.
    Each row stops by itself.
    """
    own = family.quantile(prob, linear, sigma, _shared(precisions))
    low, high = own.min(axis=1), own.max(axis=1)
    quantile = np.clip(_first_guess(family.mean(linear), own, prob), low, high)
    width = _narrowest_width(family, linear, sigma, precisions)

    def mean_cdf(rows: Indices, q: Floats) -> Floats:
        return family.cdf(q[:, None], linear[rows], sigma, _shared(precisions[rows])).mean(axis=1)

    def mean_density(rows: Indices, q: Floats) -> Floats:
        return np.exp(family.log_density(q[:, None], linear[rows], sigma, _shared(precisions[rows]))).mean(1)

    rows, q = np.arange(len(quantile)), quantile.copy()
    cdf, density = mean_cdf(rows, q), mean_density(rows, q)
    for step in range(_MOST_STEPS):
        low, high = np.where(cdf < prob, q, low), np.where(cdf < prob, high, q)
        newton = q - (cdf - prob) / density
        inside = (low <= newton) & (newton <= high) & (step < _MOST_NEWTON_STEPS)
        quantile[rows] = np.where(inside, newton, (low + high) / 2)
        converged = inside & (np.abs(newton - q) < _LAST_STEP * width)
        going = ~converged & (high - low > 1e-12 * width + 4 * np.spacing(np.abs(q)))
        if not going.any():
            break
        rows, last, cdf, last_density, width, low, high = (
            each[going] for each in (rows, q, cdf, density, width, low, high)
        )
        q = quantile[rows]
        density = mean_density(rows, q)
        # The density is much cheaper than the distribution function, so integrate it over a short step.
        if (short := np.abs(q - last) < _SHORT_STEP * width).any():
            middle = mean_density(rows[short], ((last + q) / 2)[short])
            cdf[short] += (q - last)[short] * (last_density[short] + 4 * middle + density[short]) / 6
        if not short.all():
            cdf[~short] = mean_cdf(rows[~short], q[~short])
    return quantile


@np.errstate(divide="ignore", invalid="ignore", over="ignore")  # a step that is not finite is not taken
def count_quantile(family: Family, linear: Floats, precisions: Floats, prob: float, start: Floats) -> Floats:
    """For each row, the least count k at which the mean over draws of P(y·precision ≤ k) reaches `prob`.

    It is Newton's method from `start`, with P(k) as the slope, and falls back on bisection. The answer is
    always above `low`, and at most `high`.
    """

    def mean_mass(rows: Indices, k: Floats) -> Floats:
        own = precisions[rows]
        return np.exp(family.log_density(k[:, None] / own, linear[rows], 1.0, own)).mean(axis=1)

    def mean_cdf(rows: Indices, k: Floats) -> Floats:
        own = precisions[rows]
        return family.cdf(k[:, None] / own, linear[rows], 1.0, own).mean(axis=1)

    rows, k = np.arange(len(linear)), np.floor(np.minimum(start, 1e300))
    low, high, quantile = np.full(len(k), -1.0), np.full(len(k), np.inf), np.empty(len(k))
    last, cdf = low.copy(), np.zeros(len(k))  # where the distribution function is known, and its value
    for step in range(_MOST_STEPS):
        mass, gap, exact = mean_mass(rows, k), k - last, k < _EXACT_COUNT
        near = exact & (gap > 0) & (gap <= _SHORT_WALK)
        cdf[near] += mass[near]
        for back in range(1, _SHORT_WALK):
            if (more := near & (gap > back)).any():
                cdf[more] += mean_mass(rows[more], k[more] - back)
        if not near.all():
            cdf[~near] = mean_cdf(rows[~near], k[~near])

        # P(y = k) gives the distribution function at k − 1 too, which is enough to know that k is the answer.
        reached, passed = cdf >= prob, exact & (cdf - mass >= prob)
        low = np.where(reached, np.where(exact & ~passed, k - 1, low), k)
        quantile[rows] = high = np.where(reached, k - passed, high)
        going = high - low > np.maximum(1.0, 1e-14 * low)
        if not going.any():
            break
        newton = np.ceil(k + (prob - cdf) / mass)
        middle = np.where(high > 4 * low + 8, np.sqrt(low + 2) * np.sqrt(high), (low + high) / 2)
        middle = np.where(np.isfinite(high), np.floor(middle), np.minimum((low + 2) ** 1.5 // 1, 1e306))
        trusted = (low < newton) & (newton <= np.minimum(high, 8 * k + 8)) & (step < _MOST_NEWTON_STEPS)
        following = np.maximum(np.where(trusted, newton, middle), low + 1)
        last, cdf = np.where(passed, k - 1, k), cdf - np.where(passed, mass, 0.0)
        rows, k, last, cdf, low, high = (each[going] for each in (rows, following, last, cdf, low, high))
    return quantile


def _shared(precisions: Floats) -> Floats:
    """One for all the rows if they are equal, so that the noise's sd is worked out once for each draw."""
    return precisions if np.ptp(precisions) else precisions[:1]


def _first_guess(means: Floats, own_quantiles: Floats, prob: float) -> Floats:
    """The noise and the uncertainty of the mean, added in quadrature as if both were Normal."""
    center = means.mean(axis=1)
    noise = own_quantiles.mean(axis=1) - center
    return center + np.sign(noise) * np.hypot(noise, ndtri(prob) * means.std(axis=1))


def _narrowest_width(family: Family, linear: Floats, sigma: Floats, precisions: Floats) -> Floats:
    """Half the interquartile range of each row's y, with the least σ and at either end of its predictor."""
    ends = np.column_stack([linear.min(axis=1), linear.max(axis=1)])
    family = family.holding({name: np.median(getattr(family, name)) for name in family.parameters})
    heaviest = precisions.max(axis=1, keepdims=True)
    lower, upper = (family.quantile(prob, ends, sigma.min(), heaviest) for prob in (0.25, 0.75))
    return (upper - lower).min(axis=1) / 2
