"""The Normal approximation that chains start around, and that tells how hard the problem is."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import ReducedProblem, Spectrum
from bayesreg.model import Regression
from bayesreg.model.evidence import NormalEvidence
from bayesreg.model.nuisances import first_nuisances, improved_nuisances
from bayesreg.priors.hyperpriors import Hyperprior, log_density, typical_value

_REWEIGHTINGS, _FIXED_POINT_STEPS = 12, 10
_OFFSETS = np.linspace(-20, 40, 121)  # of log(spread/σ), from where the strongest direction is half shrunk
_NEARBY = np.linspace(-0.5, 0.5, 21)
_SHALLOWEST_VALLEY = 1.0  # in log density; a chain walks across one that is shallower
_DEEPEST_PEAK = 50.0  # below the highest, in log density; each coefficient adds 1


@dataclass(frozen=True, eq=False)
class NormalApproximation:
    """The posterior under a Normal prior of the same variance, at its most probable σ and strengths.

    For a family other than the Gaussian, `reduced` is the likelihood's quadratic approximation.
    """

    reduced: ReducedProblem
    unit_sd: Floats  # each coefficient's prior sd, over `spread`
    spectrum: Spectrum  # of Z·diag(unit_sd)
    sigma: float
    strengths: Floats  # one for each block
    spread: float  # the first block's
    effects: Floats = field(default_factory=lambda: np.zeros(0))  # of the clusters
    nuisances: dict[str, float] = field(default_factory=dict)  # the values at which `reduced` holds those

    @classmethod
    def of(cls, regression: Regression) -> NormalApproximation:
        design = regression.design
        if regression.is_least_squares:
            return cls.given(regression, design.reduced)
        nuisances = first_nuisances(regression)
        if regression.is_wide_with_clusters:
            effects = np.zeros(regression.clusters.count)
            return replace(cls.given(regression, design.reduced), effects=effects, nuisances=nuisances)
        linear = regression.family.start(regression.y, regression.null_linear())
        sigma = design.y_sd if isinstance(regression.sigma, Hyperprior) else regression.sigma
        step = 0
        while True:
            held = regression.holding(nuisances)
            found = cls.given(regression, held.linearized(linear, sigma))
            effects = held.profiled_effects(linear, sigma, found.coefficients)
            change, sigma, step = held.linear(found.coefficients, effects) - linear, found.sigma, step + 1
            is_settled = np.linalg.norm(change) < 0.3 * sigma * (1 + 0.3 * math.sqrt(len(effects)))
            linear = linear + np.clip(change, *regression.family.link.safe_steps)
            better = improved_nuisances(regression, nuisances, linear, effects, sigma)
            is_settled &= all(abs(math.log(better[name] / each)) < 0.2 for name, each in nuisances.items())
            if is_settled or step == _REWEIGHTINGS:
                return replace(found, effects=effects, nuisances=nuisances)
            nuisances = better
            del found  # before the next is made, as it holds copies of the design

    @classmethod
    def given(cls, regression: Regression, reduced: ReducedProblem) -> NormalApproximation:
        """At the highest peak of the profile, for this least-squares problem."""
        if len(regression.blocks) > 1:
            return cls._by_fixed_point(regression, reduced)
        unit_sd, spectrum = regression.unit_sd, reduced.spectrum(regression.unit_sd)
        evidence = NormalEvidence(spectrum, regression.design.dof)
        grid, height = _coarse_profile(regression, evidence)
        scales = _refine(regression, evidence, grid[np.argmax(height)])
        return cls(reduced, unit_sd, spectrum, *scales)

    def lower_peaks(self, regression: Regression) -> list[NormalApproximation]:
        """The same at each other local maximum. Under heavier tails, the posterior may well live there."""
        if len(regression.blocks) > 1:
            return []
        evidence = NormalEvidence(self.spectrum, regression.design.dof)
        grid, height = _coarse_profile(regression, evidence)
        places = separate_peaks(height, _DEEPEST_PEAK + len(self.unit_sd))
        apart = grid[places[(places > 0) & (places < len(grid) - 1)]]
        found = (_refine(regression, evidence, peak) for peak in apart)
        return [NormalApproximation(self.reduced, self.unit_sd, self.spectrum, *scales) for scales in found]

    def around(self, regression: Regression, b: Floats) -> NormalApproximation:
        """With σ, the strength and each prior variance changed so that its mean is near b."""
        sigma, strengths, least_sd = self.sigma, self.strengths.copy(), np.abs(b)
        if isinstance(regression.sigma, Hyperprior):
            sigma = max(math.sqrt(self.reduced.rss(b) / regression.design.dof), 1e-8 * sigma)
        for k, block in enumerate(regression.blocks):
            if isinstance(block.strength, Hyperprior) and math.isinf(block.prior.tail_index):
                needed = math.sqrt(np.mean((b / regression.unit_sd)[block.span] ** 2))
                spread = max(block.prior.spread(self.sigma, strengths[k]), needed)
                strengths[k] = block.prior.strength_for(sigma, spread)
            if block.prior.is_normal:
                least_sd[block.span] = 0.0
        return self.at(regression, self.reduced, sigma, strengths, least_sd)

    @classmethod
    def at(
        cls,
        regression: Regression,
        reduced: ReducedProblem,
        sigma: float,
        strengths: Floats,
        least_sd: Floats | float = 0.0,
    ) -> NormalApproximation:
        """At these values, with each coefficient's prior widened by `least_sd`."""
        spreads = regression.column_spreads(sigma, strengths)
        unit_sd = np.hypot(spreads / spreads[0] * regression.unit_sd, least_sd / spreads[0])
        return cls(reduced, unit_sd, reduced.spectrum(unit_sd), sigma, strengths, float(spreads[0]))

    @classmethod
    def _by_fixed_point(cls, regression: Regression, reduced: ReducedProblem) -> NormalApproximation:
        """For several blocks: each variance is a sum of squares over its degrees of freedom (MacKay 1992).

        The middle of a strength's hyperprior counts as one more coefficient, which keeps its spread above 0.
        """
        dof, learned = regression.design.dof, regression.learned
        sigma = math.sqrt(reduced.rss(np.zeros(len(regression.factors))) / dof)
        sigma = sigma if isinstance(regression.sigma, Hyperprior) else regression.sigma
        middles = [typical_value(block.strength) for block in regression.blocks]
        found = cls.at(regression, reduced, sigma, np.array(middles))
        for _ in range(_FIXED_POINT_STEPS):
            determined = found.determined
            if "sigma" in learned:
                sigma = math.sqrt((reduced.rss(found.mean) + sigma**2) / (dof - determined.sum() + 1))
            squares, strengths = (found.mean / regression.unit_sd) ** 2, np.array(middles)
            for k, block in enumerate(regression.blocks):
                if block.strength_name in learned:
                    total = squares[block.span].sum() + block.prior.spread(sigma, middles[k]) ** 2
                    spread = math.sqrt(total / (determined[block.span].sum() + 1))
                    strengths[k] = block.prior.strength_for(sigma, spread)
            found = cls.at(regression, reduced, sigma, strengths)
        return found

    @cached_property
    def mean(self) -> Floats:
        spectrum = self.spectrum
        return self.unit_sd * spectrum.combine((1 - self.shrinkage) * spectrum.response / spectrum.singular)

    @property
    def coefficients(self) -> Floats:
        """The flat coefficients that `reduced` projected out, and then the mean."""
        return np.append(self.reduced.flat(self.mean), self.mean)

    def stacked(self, regression: Regression, b: Floats | None = None) -> Floats:
        """b, or the mean, after the flat coefficients that suit it: the order of `regression.columns`."""
        b, design = self.mean if b is None else b, regression.design
        is_centered = (
            regression.is_least_squares or regression.is_wide_with_clusters
        )  # so it has no intercept
        intercept = [design.y_center] if is_centered and design.intercept else []
        return np.concatenate([intercept, self.reduced.flat(b), b])

    @property
    def sd(self) -> Floats:
        """Each coefficient's sd given all the others."""
        return 1 / np.hypot(self.reduced.lengths / self.sigma, 1 / (self.spread * self.unit_sd))

    def effects_given(self, regression: Regression, stacked: Floats) -> Floats:
        """The clusters' effects that suit these coefficients, in the order of `regression.columns`."""
        if regression.is_wide_with_clusters or not regression.has_clusters:
            return self.effects
        held = regression.holding(self.nuisances)
        return held.profiled_effects(held.linear(self.coefficients, self.effects), self.sigma, stacked)

    def draw(self, rng: np.random.Generator) -> Floats:
        noise = self.spectrum.shrunk_noise(rng.standard_normal(len(self.unit_sd)), self.spread / self.sigma)
        return self.mean + self.spread * self.unit_sd * noise

    def with_signs(
        self, regression: Regression, b: Floats, sizes: Callable[[int], Floats] = np.ones
    ) -> Floats:
        """Each coefficient that has the wrong sign is put inside its bound, by one of `sizes` in sds."""
        signs, bounds = regression.signs, regression.bounds
        wrong = np.flatnonzero(signs * (b - bounds) < 0)
        if len(wrong):
            b, sd = b.copy(), 1 / np.sqrt(self.sd**-2 + self.wall_precisions(regression))
            b[wrong] = bounds[wrong] + (signs * sd)[wrong] * sizes(len(wrong))
        return b

    def wall_precisions(self, regression: Regression) -> Floats:
        """What a sign adds to each one's precision, where it presses the posterior against its bound."""
        if not regression.signs.any():
            return np.zeros(len(self.unit_sd))
        variances = np.maximum((self.spread * self.unit_sd) ** 2 * (1 - self.determined), self.sd**2)
        return (np.minimum(regression.signs * (self.mean - regression.bounds), 0) / variances) ** 2

    @property
    def condition(self) -> float:
        """Roughly, the most that knowing the other coefficients divides one coefficient's variance by."""
        reduced = self.reduced
        if len(self.unit_sd) == 0:
            return 1.0
        weakest = (self.sigma / np.max(self.spread * self.unit_sd * reduced.lengths)) ** 2
        smallest = reduced.singular[-1] ** 2 if reduced.rank == len(self.unit_sd) else 0.0
        return float((1 + weakest) / (smallest + weakest))

    @property
    def dual_condition(self) -> float:
        """The condition number of the marginal covariance of y."""
        return float(self.shrinkage[-1] / self.shrinkage[0]) if self.reduced.rank else 1.0

    @property
    def determined(self) -> Floats:
        """The share of each coefficient's prior variance that the data take away."""
        return self.spectrum.determined(self.spread / self.sigma)

    @cached_property
    def shrinkage(self) -> Floats:
        """The share of y along each singular direction that the mean leaves in the residual."""
        return 1 / (1 + (self.spectrum.singular * (self.spread / self.sigma)) ** 2)


def separate_peaks(height: Floats, depth: float) -> Indices:
    """The local maxima that are within `depth` of the highest, and that a valley parts from it."""
    highest, top, padded = int(np.argmax(height)), height.max(), np.pad(height, 1, constant_values=-np.inf)
    is_peak = height > np.maximum(padded[:-2], padded[2:]) + 1e-9 * (1 + abs(top))
    places = np.flatnonzero(is_peak & (height < top) & (height > top - depth))
    valleys = [height[min(place, highest) : max(place, highest)].min() for place in places]
    return places[height[places] > np.array(valleys) + _SHALLOWEST_VALLEY]


def greatest_evidence(regression: Regression, evidence: NormalEvidence) -> float:
    """The log posterior at the most probable σ and strength. Further blocks' spreads follow the first's."""
    grid, height = _coarse_profile(regression, evidence)
    height = _profile(regression, evidence, grid[np.argmax(height)] + _NEARBY)[2]
    top = int(np.argmax(height))
    if not 0 < top < len(height) - 1:
        return float(height[top])
    before, peak, after = height[top - 1 : top + 2]  # with many rows, the peak is narrower than the grid
    return float(peak + (after - before) ** 2 / (8 * (2 * peak - before - after)))


def _coarse_profile(regression: Regression, evidence: NormalEvidence) -> tuple[Floats, Floats]:
    """A grid of log(spread/σ), and the log posterior along it."""
    prior, strength = regression.blocks[0].prior, regression.blocks[0].strength
    origin = -math.log(evidence.singular[0]) if len(evidence.singular) else 0.0
    if not prior.sigma_power and not isinstance(strength, Hyperprior):
        # The ratio then moves only with σ, which is not far above y's own size.
        origin = math.log(prior.spread(1.0, strength)) - math.log(evidence.y_length or 1.0)
    return origin + _OFFSETS, _profile(regression, evidence, origin + _OFFSETS)[2]


def _refine(
    regression: Regression, evidence: NormalEvidence, log_ratio: float
) -> tuple[float, Floats, float]:
    """σ, the strength and the spread at the peak that is near this point of the grid."""
    nearby = log_ratio + _NEARBY
    log_sigma, log_strength, height = _profile(regression, evidence, nearby)
    top = int(np.argmax(height))
    sigma, strength = math.exp(log_sigma[top]), math.exp(log_strength[top])
    return sigma, np.array([strength]), regression.blocks[0].prior.spread(sigma, strength)


def _profile(
    regression: Regression, evidence: NormalEvidence, log_ratio: Floats
) -> tuple[Floats, Floats, Floats]:
    """log σ, the log strength and the log posterior, as near each log(spread/σ) as fixed values allow."""
    prior, strength = regression.blocks[0].prior, regression.blocks[0].strength
    sigma_prior, strength_prior = log_density(regression.sigma), log_density(strength)
    ones = np.ones_like(log_ratio)
    if not isinstance(strength, Hyperprior):
        log_strength = math.log(strength) * ones
        if prior.sigma_power:
            log_ratio = prior.strength_power * log_strength
    if not isinstance(regression.sigma, Hyperprior):
        log_sigma = math.log(regression.sigma) * ones
    elif strength_prior.learned or prior.sigma_power:
        prior_squares = 2 * sigma_prior.rate if sigma_prior.power < 0 else 0.0
        log_sigma = evidence.best_log_sigma(log_ratio, prior_squares)
    else:
        log_sigma = prior.strength_power * log_strength - log_ratio
    unscaled = (1 - prior.sigma_power) * log_sigma
    if strength_prior.learned:
        log_strength = (log_ratio + unscaled) / prior.strength_power
    height = evidence.log_density(log_sigma, prior.strength_power * log_strength - unscaled)
    with np.errstate(over="ignore"):
        height += sigma_prior.value(log_sigma) + strength_prior.value(log_strength)
    return log_sigma, log_strength, height
