"""R-hat and effective sample sizes of many series at once. Every array is by series, chain and draw.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), as in ArviZ.
"""

from __future__ import annotations

import functools
import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import fft
from scipy.special import ndtri

from bayesreg._util.types import Floats, Indices, Mask

FEWEST_DRAWS = 4  # in a chain, to say anything of its mixing
_DIRECT_LAGS = 16  # most series need no more, and so many cost less than a Fourier transform
_CONSTANT = 1e-15  # the range, below which a series of size 1 holds only rounding error


def split(values: Floats) -> Floats:
    """Each chain as two. An odd one loses its middle draw."""
    series, chains, draws = values.shape
    if draws % 2:
        values = np.delete(values, draws // 2, axis=2)
    return values.reshape(series, 2 * chains, draws // 2)


class Ranking(NamedTuple):
    """Each series in ascending order, and where those values stand in the flattened array of `shape`."""

    ascending: Floats
    positions: Indices
    shape: tuple[int, ...]

    @classmethod
    def of(cls, values: Floats) -> Ranking:
        positions = _flat_order(values.reshape(len(values), -1), "quicksort")
        return cls(values.take(positions), positions, values.shape)

    def folded(self) -> Ranking:
        """Of the distances from the median. They are two sorted runs, which a stable sort merges quickly."""
        half = self.ascending.shape[1] // 2
        median = self.ascending[:, half - 1 : half + 1].mean(axis=1, keepdims=True)
        outward = np.r_[half - 1 : -1 : -1, half : 2 * half]
        distances = np.abs(self.ascending.take(outward, axis=1) - median)
        order = _flat_order(distances, "stable")
        return Ranking(distances.take(order), self.positions.take(outward, axis=1).take(order), self.shape)

    def normal_scores(self) -> Floats:
        """The Normal quantile of each value's rank in its series. Ties share their mean rank."""
        count, positions = self.ascending.shape[1], self.positions.ravel()
        by_half_rank, scores = _blom_scores(count), np.empty(positions.size)
        scores[self.positions] = by_half_rank[::2]

        repeats = np.zeros(self.ascending.shape, dtype=bool)
        repeats[:, 1:] = self.ascending[:, 1:] == self.ascending[:, :-1]
        if len(later := np.flatnonzero(repeats)):  # all of each run of ties but its first
            runs = np.flatnonzero(np.diff(later, prepend=-1) > 1)
            lengths, first = np.diff(runs, append=len(later)), later[runs] - 1
            shared = by_half_rank[2 * (first % count) + lengths]
            scores[positions[first]], scores[positions[later]] = shared, np.repeat(shared, lengths)
        return scores.reshape(self.shape)


@np.errstate(divide="ignore", invalid="ignore")  # a chain that is stuck has no variance
def r_hat(values: Floats) -> Floats:
    """The sd of all the chains together over that of each alone."""
    draws, means = values.shape[2], values.mean(axis=2)
    centered = values - means[..., None]
    within = np.vecdot(centered, centered).mean(axis=1) / (draws - 1)
    return np.sqrt((draws - 1) / draws + means.var(axis=1, ddof=1) / within)


@np.errstate(divide="ignore", invalid="ignore")  # a constant series has no autocorrelation
def effective_size(values: Floats) -> Floats:
    """For the mean of each series, which must have two chains or more and values of about size 1."""
    _, chains, draws = values.shape
    means = values.mean(axis=2)
    centered, between = values - means[..., None], means.var(axis=1, ddof=1)
    constant = np.ptp(values, axis=(1, 2)) < _CONSTANT
    time, ended = _autocorrelation_time(_first_autocovariances(centered), between, draws)
    if (slow := ~(ended | constant)).any():
        time[slow], _ = _autocorrelation_time(_autocovariances(centered[slow]), between[slow], draws)
    count = chains * draws
    return count / np.where(constant, 1.0, np.maximum(time, 1 / math.log10(count)))


def _flat_order(rows: Floats, kind: Literal["quicksort", "stable"]) -> Indices:
    order = np.argsort(rows, axis=1, kind=kind)
    order += rows.shape[1] * np.arange(len(rows))[:, None]
    return order


@functools.lru_cache(maxsize=2)
def _blom_scores(count: int) -> Floats:
    """For the ranks 1, 1½, 2, ..., count."""
    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _first_autocovariances(centered: Floats) -> Floats:
    """By series and lag, averaged over the chains."""
    draws = centered.shape[2]
    lags = range(min(_DIRECT_LAGS, draws))
    sums = np.stack([np.vecdot(centered[..., : draws - lag], centered[..., lag:]) for lag in lags], axis=-1)
    return sums.mean(axis=1) / draws


def _autocovariances(centered: Floats) -> Floats:
    """The same at every lag."""
    draws = centered.shape[2]
    padded = fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(centered, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    return fft.irfft(power, padded)[:, :draws] / draws


def _autocorrelation_time(autocovariances: Floats, between: Floats, draws: int) -> tuple[Floats, Mask]:
    """By Geyer's (1992) initial monotone sequence, and whether that ended within these lags.

    Autocorrelations are added in pairs, each capped by the one before, until a pair is not positive.
    """
    variance = autocovariances[:, :1]
    correlations = 1 - (variance * draws / (draws - 1) - autocovariances) / (variance + between[:, None])
    correlations[:, 0] = 1.0
    last = max(0, (draws - 3) // 2)
    even, odd = correlations[:, : 2 * last + 2 : 2], correlations[:, 1 : 2 * last + 2 : 2]
    pairs, position = even + odd, np.arange(even.shape[1])
    stops = (pairs <= 0) | (position == last)
    end = stops.argmax(axis=1)
    total = np.sum(np.minimum.accumulate(pairs, axis=1), axis=1, where=position < end[:, None])
    # Half of the final pair lowers the error for chains that alternate.
    final = np.where(pairs < 0, np.maximum(even, 0.0), even)[np.arange(len(end)), end]
    return 2 * total - 1 + final, stops.any(axis=1)
