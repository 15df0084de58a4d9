"""Predictions beside what was observed, in bins of rows that were predicted alike."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats

_MOST_BINS, _FEWEST = 10, 20  # observations in a bin, unless that leaves under three bins
_Z = 1.96


def binned(predicted: Floats, y: Floats, weights: Floats, counts: Floats, *, is_share: bool) -> pd.DataFrame:
    """By bin, the mean `predicted` and `observed`, and the `lower` and `upper` of the second (95%).

    A row stands for so many `counts` of observations. The interval of a share is Wilson's.
    """
    places = np.unique(predicted, return_inverse=True)[1]  # equal predictions share a bin
    sizes = np.bincount(places, counts)
    number = np.clip(sizes.sum() // _FEWEST, 3, _MOST_BINS)
    bins = np.unique((np.cumsum(sizes) - sizes / 2) * number // sizes.sum(), return_inverse=True)[1][places]
    shares = weights / np.bincount(bins, weights)[bins]
    x, mean = np.bincount(bins, shares * predicted), np.bincount(bins, shares * y)
    size = 1 / np.bincount(bins, shares**2 / counts)  # Kish's effective one
    if is_share:
        middle = (mean + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
        reach = _Z * np.sqrt(np.abs(mean * (1 - mean)) / size + (_Z / (2 * size)) ** 2) / (1 + _Z**2 / size)
    else:
        errors = y - predicted - (mean - x)[bins]
        variance = np.bincount(bins, (shares * errors) ** 2 / counts) * size / np.maximum(size - 1, 1e-9)
        middle, reach = mean, _Z * np.sqrt(variance)
    lower = np.maximum(middle - reach, 0.0 if y.min() >= 0 else -np.inf)
    return pd.DataFrame({"predicted": x, "observed": mean, "lower": lower, "upper": middle + reach})
