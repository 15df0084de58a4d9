"""Places where a mode may hide. On ordinary data the search is cheap, and finds only the ridge fit."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.model import Regression
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.priors.hyperpriors import Hyperprior
from bayesreg.sampling.multimodal.cluster_scales import rival_peaks
from bayesreg.sampling.multimodal.filled import filled_part
from bayesreg.sampling.multimodal.forward import forward_selection
from bayesreg.sampling.multimodal.leverage import central_rows, differs_from, robust_fits, robust_units

_LEAST_SURPRISE = 3.0  # so noise alone calls for a closer look in well under one data set in twenty
_INFLATED = 3.0  # a column's sd over the unit of its central rows
_NEWTON_STEPS = 60
_FAR = 5.0  # in sds, beyond chance. From a start that is nearer, a chain only walks back.
_WEAK = 0.3  # a singular value below this share of their root mean square marks near collinearity


def find_starts(regression: Regression) -> list[NormalApproximation]:
    """Normal approximations to start chains from. The first is the ridge fit to all the rows."""
    first = NormalApproximation.of(regression)
    if regression.design.is_sparse:
        return [first, *_among_filled_columns(regression, first)]
    return [first, *_other_coefficients(regression, first), *_other_scales(regression, first)]


def _among_filled_columns(regression: Regression, first: NormalApproximation) -> list[NormalApproximation]:
    """The starts of a sparse X's well-filled columns, with the other coefficients as in `first`."""
    if not (found := filled_part(regression, first)):
        return []
    (part, places), starts = found, []
    for own in find_starts(part):
        stacked, nuisances = first.stacked(regression), first.nuisances | own.nuisances
        stacked[places], effects = own.stacked(part), own.effects if part.has_clusters else first.effects
        if _distance(first, b := stacked[regression.flats :]) > _FAR + math.sqrt(len(places)):
            held, reduced = regression.holding(nuisances), first.reduced
            if not regression.is_least_squares:
                reduced = held.linearized(held.linear(stacked, effects), own.sigma)
            start = replace(first, reduced=reduced).around(held, b)
            starts.append(replace(start, effects=effects, nuisances=nuisances))
    return starts


def _other_scales(regression: Regression, first: NormalApproximation) -> list[NormalApproximation]:
    """Fits at each peak of the clusterings' scales, if there are several."""
    starts, is_normal = [], all(block.prior.is_normal for block in regression.blocks)
    for peak in rival_peaks(regression, first):
        scales = dict(zip(regression.nuisances, peak.scales.tolist(), strict=False))
        if regression.is_wide_with_clusters:  # its one factorisation serves every scale
            start = replace(first, nuisances=scales, effects=peak.effects)
        else:
            start = NormalApproximation.of(regression.holding(scales))
        starts.append(start)
        if not is_normal:
            sparse = start.around(regression, peak.stacked[regression.flats :])
            starts.append(replace(sparse, effects=peak.effects, nuisances=start.nuisances))
    return starts


def _other_coefficients(regression: Regression, first: NormalApproximation) -> list[NormalApproximation]:
    """Fits at the first one's scales and dispersion."""
    if len(regression.factors) == 0:
        return []
    held, others = regression.holding(first.nuisances), _weaker_shrinkage(regression, first)
    if not regression.family.is_log_concave:
        others += _other_outliers(held, first)
    elif not regression.family.is_least_squares:
        others += _past_far_rows(held, first)
    return [replace(each, effects=first.effects, nuisances=first.nuisances) for each in others]


def _weaker_shrinkage(regression: Regression, normal: NormalApproximation) -> list[NormalApproximation]:
    """Fits that follow signal which the ridge fit takes for noise."""
    # With more columns than rows, a Normal prior's peaks say nothing of a sparse prior's.
    is_sparse = regression.favors_sparsity and normal.reduced.rank == regression.design.dof
    starts = [] if is_sparse else normal.lower_peaks(regression)
    if all(block.prior.is_normal for block in regression.blocks):  # the profile has shown all there are
        return starts
    absorbing = _absorbing(regression, normal, normal.mean, normal.shrinkage, math.inf)
    fits = [b for b in absorbing if _distance(normal, b) > 1]  # any chain visits the others
    if regression.favors_sparsity:
        # Look also at what a sparse fit leaves.
        sparse, *with_sets = forward_selection(regression, normal.reduced)
        singular = normal.spectrum.singular
        weak = _WEAK * math.sqrt(np.mean(singular**2))
        if hidden := with_sets + _absorbing(regression, normal, sparse, np.ones_like(singular), weak):
            fits += [sparse, *hidden]
    return starts + [normal.around(regression, b) for b in fits]


def _distance(normal: NormalApproximation, b: Floats) -> float:
    """From its mean, in its sds along that direction."""
    step = b - normal.mean
    in_data, in_prior = normal.reduced.Z @ step / normal.sigma, step / (normal.spread * normal.unit_sd)
    return math.sqrt(in_data @ in_data + in_prior @ in_prior)


def _absorbing(
    regression: Regression, normal: NormalApproximation, b: Floats, variances: Floats, limit: float
) -> list[Floats]:
    """b, with least squares along the singular directions that hold far more of its residual than chance.

    `variances` are the residual's along each direction, over σ². Only singular values below `limit` count.
    """
    spectrum, singular = normal.spectrum, normal.spectrum.singular
    residual = spectrum.response - spectrum.rotated @ b
    squares, eligible = residual**2 / variances, np.flatnonzero(singular < limit)
    order = eligible[np.argsort(-squares[eligible])][: regression.design.dof // 2]
    if len(order) == 0:
        return []
    counts = np.arange(1, len(order) + 1)
    log_choices = np.cumsum(np.log((len(eligible) + 1 - counts) / counts))
    total = normal.reduced.floor + squares.sum()
    surprise = _surprise(regression, np.cumsum(squares[order]), counts, total) - log_choices
    best = int(np.argmax(surprise)) + 1
    sizes = [size for size in sorted({1, min(2, best), best}) if surprise[size - 1] > _LEAST_SURPRISE]
    chosen = (np.isin(np.arange(len(singular)), order[:size]) for size in sizes)
    return [b + normal.unit_sd * spectrum.combine(each * residual / singular) for each in chosen]


def _surprise(regression: Regression, sums: Floats, counts: Indices, total: float) -> Floats:
    """−log of Chernoff's bound on the chance that noise puts such sums of squares in so many directions."""
    if not isinstance(regression.sigma, Hyperprior):
        ratio = np.maximum(sums / regression.sigma**2 / counts, 1.0)
        return counts / 2 * (ratio - 1 - np.log(ratio))
    dof = regression.design.dof
    expected = counts / dof
    share = np.clip(sums / (total or 1.0), expected, 1 - 1e-16)
    return (counts * np.log(expected / share) + (dof - counts) * np.log((1 - expected) / (1 - share))) / 2


def _other_outliers(regression: Regression, first: NormalApproximation) -> list[NormalApproximation]:
    """Fits under heavy-tailed noise that take other rows for the outliers than the first does."""
    starts = []
    for fit in robust_fits(regression, first):
        if differs_from(regression, fit, first):
            normal = NormalApproximation.given(regression, regression.linearized(fit.linear, fit.sigma))
            starts.append(normal.around(regression, fit.coefficients[regression.flats :]))
    if regression.design.n < 2 * len(regression.columns) and not (central := central_rows(regression)).all():
        # Too wide for a fit with hardly any prior. Far residuals take the weight from the other rows.
        y = regression.y
        linear = np.where(central, y, y + 1e6 * first.sigma)
        normal = NormalApproximation.given(regression, regression.linearized(linear, first.sigma))
        starts += [normal, normal.around(regression, forward_selection(regression, normal.reduced)[-1])]
    return starts


def _past_far_rows(regression: Regression, first: NormalApproximation) -> list[NormalApproximation]:
    """A fit in which a few far rows are classified with ease, so that they no longer hold a slope near 0.

    Such rows inflate their column's sd, and so its scaled coefficient must be huge. This widens the prior of
    each such column to suit its other rows, and climbs to the mode by damped Newton steps.
    """
    columns, flats = regression.columns, regression.flats
    units = robust_units(columns[flats:])
    if not (inflated := columns[flats:].std(axis=1) > _INFLATED * units).any():
        return []
    least_sd = np.where(inflated, 3 * first.sigma / units, 0.0)
    prior_sd = np.hypot(first.spread * first.unit_sd, least_sd)

    def height(coefficients: Floats) -> float:
        rows = regression.log_likelihood(regression.linear(coefficients, first.effects), first.sigma)
        return float(rows.sum() - np.sum((coefficients[flats:] / prior_sd) ** 2) / 2)

    current = first.coefficients
    for _ in range(_NEWTON_STEPS):
        reduced = regression.linearized(regression.linear(current, first.effects), first.sigma)
        step = (
            NormalApproximation.at(regression, reduced, first.sigma, first.strengths, least_sd).coefficients
            - current
        )
        best = max((current + share * step for share in 0.5 ** np.arange(-1, 12)), key=height)
        if height(best) < height(current) + 1e-8:
            break
        current = best
    if np.all(np.abs(current[flats:] - first.mean) < 5 * first.spread * first.unit_sd):
        return []
    return [NormalApproximation.given(regression, reduced).around(regression, current[flats:])]
