"""The peaks of the marginal likelihood of the clusterings' scales.

When a slope within clusters differs from that between them, a small scale with the pooled slope and a large
one with the slope within can both be modes. The scan integrates out the effects and the coefficients, under
the likelihood's quadratic approximation. It frees only the columns that matter most, so it is cheap.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import Spectrum, column_norms
from bayesreg.model import Regression
from bayesreg.model.effect_block import multiplier_sizes
from bayesreg.model.evidence import NormalEvidence
from bayesreg.model.normal_approximation import NormalApproximation, greatest_evidence, separate_peaks
from bayesreg.priors.hyperpriors import log_density
from bayesreg.sampling.multimodal.integrated import IntegratedRows

_MANY, _FEW = 64, 8  # columns that are free, to stand for a dense and for a sparse truth
_LOWEST, _HIGHEST, _STEP = -1.5, 10.0, 0.5  # the grid, in log(scale) less that of an effect's standard error
_WIDE = np.array([12.0])  # the log of a prior sd over σ that is as good as flat, for a standardised column
_DEEPEST_PEAK = 50.0  # below the highest, in log density; each free column and each cluster adds to it
_FAR, _MUCH_HIGHER = 1.5, 10.0  # than the first start, in log(scale) and in log density
_MOST_FACTORED = 300  # effects outside the largest clustering, for an exact determinant at every point


class Peak(NamedTuple):
    scales: Floats  # one for each clustering
    stacked: Floats  # a sparse fit there, in the order of `regression.columns`
    effects: Floats


def rival_peaks(regression: Regression, normal: NormalApproximation) -> list[Peak]:
    """Along each learned scale and along all together: the peaks, unless there is just one near `normal`."""
    learned = [block.position for block in regression.learned_effect_blocks]
    if not learned:
        return []
    scan, found = _Scan(regression, normal), list[Floats]()
    for moving in [[k] for k in learned] + ([learned] if len(learned) > 1 else []):
        for scales in scan.peaks(moving):
            if all(np.abs(np.log(scales / known)).max() > _STEP * 1.5 for known in found):
                found.append(scales)
    return [scan.fit_at(scales) for scales in found]


class _Scan:
    """A profile for each view of the coefficients, of which a heavy-tailed prior may take any.

    - A few columns are unshrunk, and the rest are zero.
    - A few are unshrunk, and the rest keep their coefficients in the Normal approximation.
    - Many have the Normal prior, and the rest keep theirs.
    """

    def __init__(self, regression: Regression, normal: NormalApproximation) -> None:
        self.regression, self.normal = regression, normal
        held, stacked = regression.holding(normal.nuisances), normal.stacked(regression)
        self.scales = held.cluster_scales
        self.weights, self.y = held.working(held.linear(stacked, normal.effects), normal.sigma)
        self.free = _by_importance(regression, stacked, self.y, self.weights)[:_MANY]
        used = np.append(np.arange(regression.flats), regression.flats + self.free)
        rest = np.where(np.isin(np.arange(len(stacked)), used), 0.0, stacked) @ regression.columns
        columns = np.vstack([regression.columns[used], rest])
        self.rows = IntegratedRows(regression.clusters, columns, self.y, self.weights, _MOST_FACTORED)
        self._b = stacked[regression.flats + self.free]
        self._sizes = column_norms(columns[regression.flats : -1][:_FEW].T) / math.sqrt(len(self.y))

    def peaks(self, moving: list[int]) -> Iterator[Floats]:
        """The scales at each peak, as the `moving` clusterings share one and the others keep theirs."""
        grid, heights = self._grid(moving), list[Floats]()
        depth = _DEEPEST_PEAK + len(self.free) + self.regression.clusters.count / 2
        ceiling = self._evidence(grid[-1])  # larger scales only ever fit better
        for scales in grid:
            price = self._log_prior(scales) - self.rows.log_determinant(scales) / 2
            heights.append(self._evidence(scales) + price)
            if np.all(ceiling + price < np.max(heights, axis=0) - depth):
                break
        sizes = multiplier_sizes(self.regression.design)
        distances = np.abs(
            np.log((grid * sizes)[: len(heights), moving[0]] / (self.scales * sizes)[moving].max())
        )
        for profile in np.transpose(heights):
            top, others = int(np.argmax(profile)), separate_peaks(profile, depth)
            is_elsewhere = (
                distances[top] > _FAR and profile[top] - profile[np.argmin(distances)] > _MUCH_HIGHER
            )
            if len(others) or is_elsewhere:
                yield from grid[[top, *others]]

    def fit_at(self, scales: Floats) -> Peak:
        regression, root = self.regression, self.rows.root(scales)
        used = np.append(np.arange(regression.flats), regression.flats + self.free[:_FEW])
        stacked = np.zeros(len(regression.columns))
        stacked[used] = np.linalg.lstsq(root[:, : len(used)], root[:, -1], rcond=1e-10)[0]
        effects = regression.clusters.fitted(self.y - stacked @ regression.columns, self.weights, scales)
        return Peak(scales, stacked, effects)

    def _grid(self, moving: list[int]) -> Floats:
        clusters = self.regression.clusters
        is_moving = np.isin(np.arange(len(self.scales)), moving)
        totals = clusters.totals(self.weights)  # a fold may leave a cluster with no rows
        units = 1 / multiplier_sizes(self.regression.design)
        totals *= clusters.by_effect(is_moving * units**2)
        log_errors = -np.log(totals[totals > 0]) / 2
        logs = np.arange(log_errors.min() + _LOWEST, np.median(log_errors) + _HIGHEST, _STEP)
        return np.where(is_moving, np.exp(logs)[:, None] * units, self.scales)

    def _log_prior(self, scales: Floats) -> float:
        priors = zip((block.scale for block in self.regression.effect_blocks), np.log(scales), strict=True)
        return sum(float(log_density(prior).value(x)) for prior, x in priors)

    def _evidence(self, scales: Floats) -> Floats:
        """Of each profile, but for the effects' own determinant."""
        regression, flats, root = self.regression, self.regression.flats, self.rows.root(scales)
        few, y, less_rest = flats + len(self._sizes), root[:, -1], root[:, -1] - root[:, -2]
        responses = [y, less_rest - root[:, few:-2] @ self._b[_FEW:]] if len(self.free) > _FEW else [y]
        # A dispersion gives way to a poor fit much as σ does.
        is_free, heights = "sigma" in regression.learned or regression.family.parameters, []
        for response in responses:
            evidence, volume = self._projected(root[:, :few], response, 1 / self._sizes)
            log_sigma = evidence.best_log_sigma(_WIDE) if is_free else np.log([self.normal.sigma])
            heights.append(evidence.log_density(log_sigma, _WIDE).item())
        if len(self.free):
            evidence, _ = self._projected(root[:, :-2], less_rest, self.normal.unit_sd[self.free])
            heights.append(greatest_evidence(regression, evidence))
        return np.array(heights) - volume

    def _projected(self, columns: Floats, y: Floats, unit_sd: Floats) -> tuple[NormalEvidence, float]:
        """With the flat columns integrated out, and the log determinant that doing so leaves."""
        flats, size = self.regression.flats, columns.shape[1] + 1
        factor = np.zeros((size, size))
        factor[: len(y)] = np.linalg.qr(np.column_stack([columns, y]), mode="r")
        Z = factor[flats:-1, flats:-1]
        left, singular, _ = np.linalg.svd(Z * unit_sd)
        singular = np.maximum(singular, 1e-16 * singular.max(initial=0.0))
        spectrum = Spectrum(singular, left.T @ Z, unit_sd, factor[flats:-1, -1] @ left, factor[-1, -1] ** 2)
        volume = float(np.sum(np.log(np.abs(np.diag(factor)[:flats]))))
        return NormalEvidence(spectrum, self.regression.design.dof), volume


def _by_importance(regression: Regression, stacked: Floats, y: Floats, weights: Floats) -> Indices:
    """The penalised columns, by how much each explains or how far its slope would move.

    Each of those is taken over all the rows and within each clustering, and a column gets its best rank.
    """
    columns, b = regression.columns[regression.flats :], stacked[regression.flats :]
    residual, squares = y - stacked @ regression.columns, np.einsum("ji,ji,i->j", columns, columns, weights)
    views = [(residual, squares)]
    for k in range(len(regression.effect_blocks)):
        clusters = regression.clusters.of_clustering(k)
        totals = np.maximum(clusters.totals(weights), 1e-300)
        between = (1 / totals) @ clusters.weighted_sums(columns.T, weights) ** 2
        within = residual - clusters.of_rows(clusters.sums(weights * residual) / totals)
        views.append((within, np.maximum(squares - between, 1e-10 * squares)))
    scores = []
    for left, size in views:
        change = columns @ (weights * left) / np.sqrt(size)
        scores += [np.abs(change), np.abs(change + b * np.sqrt(size))]
    ranks = np.argsort(np.argsort(-np.array(scores), axis=1), axis=1)
    return np.argsort(ranks.min(axis=0), kind="stable")
