"""The evidence that a few coefficients are far wider than the rest, which no prior of one width allows.

Under a Normal prior the marginal likelihood has a closed form, with or without a few wide coefficients. A
forward search finds those, under a prior that pays for the choice. Where they win, the Laplace prior gets a
hearing too, on what the data then say of each coefficient by itself.

That counts only the one best set of columns. Where effects are barely large enough to find, many sets are
about as good, and together they have far more evidence. A *hint* allows for them, and for fewer as the rows
outnumber the columns.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import betaln, log_ndtr

from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.model.evidence import NormalEvidence

DECISIVE = 4.6  # a log Bayes factor, of 100 to 1
LARGEST_SHIFT = 1.0  # in posterior sds
ALLOWANCE = 1.4  # in log odds for each wide column, for the sets that are about as good

_ODDS = np.geomspace(1e-4, 1e4, 25)  # of the share of y's variance that the narrow coefficients explain
_WIDE = np.geomspace(1e1, 1e7, 13)  # a wide coefficient's prior variance, over that of its estimate
_MOST_WIDE = 40
_LEAST_GAIN, _DOUBT = 0.02, 5.0  # in log evidence: for each row, and in all
_MUCH_NOISE = 0.06  # degrees of freedom for each row, which add about 3% to the prediction error
_PATIENCE, _HOPELESS = 16, 14.0  # steps, and log odds, below the best so far


class FewWide(NamedTuple):
    log_bayes_factor: float  # against the better of the Normal and the Laplace prior
    is_hinted: bool  # whether they beat the Normal prior, with the allowance
    is_slight: bool  # whether, in wide data, they would do next to nothing for the predictions
    fits_noise: bool  # whether, in tall data, one width leaves the rest free to fit much of the noise
    places: Indices  # in b
    estimates: Floats  # of those coefficients, with no prior of their own
    shifts: Floats  # from their posterior under the Normal prior, in its sds

    @property
    def matters(self) -> bool:
        return self.fits_noise or (bool(self.shifts.max() > LARGEST_SHIFT) and not self.is_slight)


def few_wide(
    reduced: ReducedProblem, unit_sd: Floats, dof: int, sigma: float | None, allowance: float = ALLOWANCE
) -> FewWide | None:
    """`unit_sd` has the coefficients' prior sds up to a factor. A `sigma` of None is learned.

    There is no answer with fewer than two columns or three rows.
    """
    search = _Search(reduced, unit_sd, dof, sigma, allowance)
    none = best = last = search.fit([])
    for count in range(1, min(_MOST_WIDE, len(unit_sd) // 2, dof // 3) + 1):
        last = search.fit([*last.places, search.most_promising(last)])
        best = last if count == 1 or last.with_allowance > best.with_allowance else best
        if count >= len(best.places) + _PATIENCE or last.with_allowance < best.with_allowance - _HOPELESS:
            break
    if best is none:
        return None
    (estimates, errors), (means, sds) = search.each_alone(best), search.posterior(none)
    log_factor, places = best.log_evidence - none.log_evidence, np.array(best.places)
    if log_factor > 0:
        log_factor = min(log_factor, _two_widths(_laplace_logs(estimates, errors), places))
    return FewWide(
        log_bayes_factor=log_factor,
        is_hinted=best.with_allowance > none.log_evidence,
        # Where the columns outnumber the rows, any coefficient that is freed moves far.
        is_slight=len(unit_sd) > dof and best.with_allowance - none.log_evidence < _LEAST_GAIN * dof - _DOUBT,
        fits_noise=log_factor > DECISIVE and _fits_noise(estimates, errors, places, dof),
        places=places,
        estimates=(estimates * search.unit)[places],
        shifts=(np.abs(estimates - means) / sds)[places],
    )


def few_wide_alone(
    reduced: ReducedProblem, unit_sd: Floats, dof: int, sigma: float | None, span: slice
) -> FewWide:
    """As `few_wide`, for sparse columns. Their estimates count as independent, and there is no allowance."""
    estimates, errors, means, sds = (each[span] for each in _debiased_ridge(reduced, unit_sd, dof, sigma))
    order = np.argsort(-np.abs(estimates) / errors)
    kinds = (_normal_logs(estimates, errors), _laplace_logs(estimates, errors))
    most = max(min(_MOST_WIDE, len(order) // 2), len(order) // 10)
    counts = np.unique(np.geomspace(1, most, _MOST_WIDE).astype(int))
    odds = np.array([[_two_widths(logs, order[:count]) for count in counts] for logs in kinds])
    best = int(np.argmax(odds.min(axis=0)))
    log_factor, places = float(odds[:, best].min()), order[: counts[best]]
    return FewWide(
        log_bayes_factor=log_factor,
        is_hinted=log_factor > 0,
        is_slight=len(unit_sd) > dof and odds[0, best] < _LEAST_GAIN * dof - _DOUBT,
        fits_noise=log_factor > DECISIVE and _fits_noise(estimates, errors, places, dof),
        places=places,
        estimates=(estimates * unit_sd[span])[places],
        shifts=(np.abs(estimates - means) / sds)[places],
    )


def _debiased_ridge(reduced: ReducedProblem, unit_sd: Floats, dof: int, sigma: float | None) -> Floats:
    """Over `unit_sd`: each estimate and its error, and its mean and sd under the likeliest Normal prior.

    The estimate is that mean plus a Newton step, whose curvature is what the others leave of a column's own.
    Its error comes from the residuals, so the prior is narrowed until those keep half the degrees of freedom.
    """
    spectrum, squares = reduced.spectrum(unit_sd), (reduced.lengths * unit_sd) ** 2
    evidence, log_ratios = NormalEvidence(spectrum, dof), np.log(_ODDS * dof / squares.sum()) / 2
    log_sigmas = np.full(len(_ODDS), math.log(sigma)) if sigma else evidence.best_log_sigma(log_ratios)
    best = int(np.argmax(evidence.log_density(log_sigmas, log_ratios) + np.log(_ODDS / (1 + _ODDS) ** 2)))
    while best and spectrum.determined(math.exp(log_ratios[best])).sum() > dof / 2:
        best -= 1
    ratio = math.exp(log_ratios[best])
    means = spectrum.combine(spectrum.response / (spectrum.singular + ratio**-2 / spectrum.singular))
    determined, rms = spectrum.determined(ratio), math.sqrt(reduced.rss(means * unit_sd) / dof)
    left = 1 - determined.sum() / dof
    sds = math.exp(log_sigmas[best]) * ratio * np.sqrt(np.maximum(1 - determined, 1e-12))
    return np.array([means * (1 + ratio**-2 / (left * squares)), rms / (left * np.sqrt(squares)), means, sds])


class _Fit(NamedTuple):
    """At its likeliest variances, which are over σ². The evidence has them integrated out."""

    places: list[int]
    log_evidence: float
    narrow: float
    wide: float
    sigma: float
    with_allowance: float


class _Search:
    """In the basis of the singular vectors, with columns whose mean squared length is 1."""

    def __init__(
        self, reduced: ReducedProblem, unit_sd: Floats, dof: int, sigma: float | None, allowance: float
    ) -> None:
        self.allowance = allowance * min(1.0, len(unit_sd) / dof)
        lengths = reduced.lengths * unit_sd
        self.scale = unit_sd / lengths.max() / np.sqrt(np.mean((lengths / lengths.max()) ** 2))
        self.spectrum, self.dof, self.count = reduced.spectrum(self.scale), dof, len(unit_sd)
        y_length = math.hypot(math.sqrt(reduced.floor), linalg.norm(reduced.y))
        size = sigma or y_length / math.sqrt(dof)
        self.y, self.floor = self.spectrum.response / size, (math.sqrt(reduced.floor) / size) ** 2
        self.unit, self.learns_sigma = self.scale * size, sigma is None
        self.narrow = _ODDS * dof / self.count
        self.precisions = 1 / (1 + self.narrow[:, None] * self.spectrum.singular**2)
        prior = _ODDS / (1 + _ODDS) ** 2
        self.constant = np.log(prior / prior.sum() / len(_WIDE)) + np.log(self.precisions).sum(axis=1) / 2

    def fit(self, places: list[int]) -> _Fit:
        """Arrays are by narrow variance, by wide variance, and by direction among the wide columns."""
        columns = self._columns(places)
        weighted = self.precisions[:, None, :] * columns.T
        sizes, directions = np.linalg.eigh(weighted @ columns)
        along = np.einsum("nkd,nk->nd", directions, weighted @ self.y)[:, None, :]
        growth = 1 + _WIDE[:, None] * np.maximum(sizes, 0)[:, None, :]
        whole = (self.floor + self.precisions @ self.y**2)[:, None]
        misfit = np.maximum(whole - _WIDE * np.sum(along**2 / growth, axis=2), 1e-12 * whole)
        height = self.constant[:, None] - np.log(growth).sum(axis=2) / 2
        height -= (self.dof * np.log(misfit) if self.learns_sigma else misfit) / 2
        row, column = np.unravel_index(np.argmax(height), height.shape)
        evidence = np.logaddexp.reduce(height, axis=None) + _log_choice(len(places), self.count)
        sigma = math.sqrt(misfit[row, column] / self.dof) if self.learns_sigma else 1.0
        allowance = self.allowance * len(places)
        return _Fit(places, float(evidence), self.narrow[row], _WIDE[column], sigma, evidence + allowance)

    def most_promising(self, fit: _Fit) -> int:
        information, scores = self._measure(fit)
        gains = scores**2 / information
        gains[fit.places] = -1.0
        return int(np.argmax(gains))

    def each_alone(self, fit: _Fit) -> tuple[Floats, Floats]:
        """Each coefficient's estimate and standard error, with the others integrated out."""
        information, scores = self._measure(fit)
        own = np.full(self.count, fit.narrow)
        own[fit.places] += fit.wide
        variances = np.maximum(1 / information - own, 1e-9 * own)
        return scores / information, fit.sigma * np.sqrt(variances)

    def posterior(self, fit: _Fit) -> tuple[Floats, Floats]:
        """The mean and sd of each narrow coefficient."""
        information, scores = self._measure(fit)
        variances = fit.narrow * np.maximum(1 - fit.narrow * information, 1e-12)
        return fit.narrow * scores, fit.sigma * np.sqrt(variances)

    def _measure(self, fit: _Fit) -> tuple[Floats, Floats]:
        """z'Mz and z'My for each column z, where M is the inverse of y's covariance over σ²."""
        Z, precisions = self.spectrum.rotated, 1 / (1 + fit.narrow * self.spectrum.singular**2)
        columns = self._columns(fit.places)
        weighted = precisions * columns.T
        factor = np.linalg.cholesky(weighted @ columns + np.eye(len(fit.places)) / fit.wide)
        taken = np.linalg.solve(factor, weighted)
        products = np.vstack([precisions * self.y - (taken @ self.y) @ taken, taken]) @ Z * self.scale
        whole = np.einsum("ij,ij,i->j", Z, Z, precisions) * self.scale**2
        return np.maximum(whole - np.sum(products[1:] ** 2, axis=0), 1e-12 * whole + 1e-150), products[0]

    def _columns(self, places: list[int]) -> Floats:
        return self.spectrum.rotated[:, places] * self.scale[places]


def _widths(estimates: Floats, errors: Floats) -> Floats:
    return np.geomspace(0.03 * np.median(errors), 2 * np.abs(estimates).max(), 60)[:, None]


def _normal_logs(estimates: Floats, errors: Floats) -> Floats:
    """By width and estimate, the log density of a Normal variable plus Normal noise, less a constant."""
    variances = errors**2 + _widths(estimates, errors) ** 2
    return -(np.log(variances) + estimates**2 / variances) / 2


def _fits_noise(estimates: Floats, errors: Floats, places: Indices, dof: int) -> bool:
    """By the degrees of freedom that the narrow coefficients would give up under a width of their own.

    A huge effect makes one width so large that nothing is shrunk, and freeing it then moves it very little.
    """
    if len(errors) > dof:
        return False
    logs, is_narrow = _normal_logs(estimates, errors), ~np.isin(np.arange(len(errors)), places)
    used = np.sum(1 / (1 + (errors[is_narrow] / _widths(estimates, errors)) ** 2), axis=1)
    spared = used[logs.sum(axis=1).argmax()] - used[logs[:, is_narrow].sum(axis=1).argmax()]
    return bool(spared > _MUCH_NOISE * dof)


def _laplace_logs(estimates: Floats, errors: Floats) -> Floats:
    """By width and estimate, the log density of a Laplace variable plus Normal noise, less a constant."""
    z, shift = np.abs(estimates) / errors, np.minimum(errors / _widths(estimates, errors), 1e4)
    sides = np.logaddexp(log_ndtr(z - shift) - z * shift, log_ndtr(-z - shift) + z * shift)
    return sides + shift**2 / 2 + np.log(shift)


def _two_widths(logs: Floats, places: Indices) -> float:
    """The log odds of a width for the narrow coefficients and another for the wide, to one for all."""
    wide, every = logs[:, places].sum(axis=1), logs.sum(axis=1)
    apart = (every - wide).max() + np.logaddexp.reduce(wide) - math.log(len(logs))
    return float(apart + _log_choice(len(places), logs.shape[1]) - every.max())


def _log_choice(chosen: int, count: int) -> float:
    """The prior of one set of columns, where k of them have the probability 1/(k·(k + 1)) together."""
    if chosen == 0:
        return 0.0
    return float(betaln(chosen + 1, count - chosen + 1) + math.log((count + 1) / (chosen * (chosen + 1))))
