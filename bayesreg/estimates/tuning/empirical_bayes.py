"""The strength that maximises the marginal likelihood, with every other unknown integrated out."""

from __future__ import annotations

import math

import numpy as np

from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError, ConvergenceWarning, warn
from bayesreg.estimates.tuning.likelihood_curve import LikelihoodCurve
from bayesreg.model import Regression
from bayesreg.model.evidence import NormalEvidence, rough_sigma
from bayesreg.model.propriety import require_proper
from bayesreg.model.separation import is_separable
from bayesreg.priors.hyperpriors import HalfCauchy, Hyperprior, log_density
from bayesreg.sampling import Settings, sample
from bayesreg.sampling.datatree import unweighed_modes
from bayesreg.sampling.multimodal.starts import find_starts

_CHAINS = 4
_WORK = 2e8  # multiplications that buy draws beyond the least number
_FEWEST_DRAWS, _MOST_DRAWS = 4_000, 120_000
_FAR_APART = 2.0  # log strengths that a half-Cauchy can weigh very unequally
_FLAT = 1e-6  # a smaller change in the log likelihood is the error of the quadrature


def likeliest_strength(regression: Regression, settings: Settings) -> float:
    learning = regression.with_strength(None)
    require_proper(learning)
    if regression.design.reduced.rank == 0:
        raise _at_limit(regression, strongest=True)
    if regression.flats and is_separable(regression):
        raise BayesregError(
            f"The predictors {regression.family.response.separation}, so the marginal likelihood grows "
            f"without bound as the prior widens. Leave {regression.only_block.strength_name} at its default."
        )
    has_spectrum = regression.is_least_squares and not regression.design.is_sparse
    if regression.only_block.prior.is_normal and has_spectrum and not regression.signs.any():
        with single_blas_thread():
            return _by_quadrature(regression)
    return _by_sampling(learning, settings)


def _by_quadrature(regression: Regression) -> float:
    from scipy.optimize import minimize_scalar

    prior = regression.only_block.prior
    evidence = NormalEvidence.of(regression)
    sigma = rough_sigma(regression)

    def height(log_spread: float) -> float:
        return _without_sigma(regression, evidence, log_spread)

    # From a prior that the data cannot tell from zero, to one that is far wider than least squares needs.
    unit = sigma**prior.sigma_power
    narrow = 1e-5 * sigma / evidence.singular[0] / unit
    wide = 1e4 * max(sigma, evidence.y_length) / evidence.singular[-1] / unit
    grid = np.arange(math.log(narrow), math.log(wide), 0.5)
    heights = np.array([height(x) for x in grid])
    inner, neighbours = heights[1:-1], np.array([heights[:-2], heights[2:]])
    is_peak = (inner >= neighbours.max(axis=0)) & (inner > neighbours.min(axis=0) + _FLAT)
    # A narrow peak can fall between the grid's points, so refine every one before comparing them.
    peaks = [
        minimize_scalar(lambda x: -height(x), bounds=(near - 0.5, near + 0.5), options={"xatol": 1e-7})
        for near in grid[1:-1][is_peak]
    ]
    best = min(peaks, key=lambda peak: peak.fun, default=None)
    if best is None or -best.fun < max(heights[0], heights[-1]) + _FLAT:
        raise _at_limit(regression, strongest=heights[0] > heights[-1])
    return math.exp(best.x / prior.strength_power)


def _without_sigma(regression: Regression, evidence: NormalEvidence, log_spread: float) -> float:
    """log p(y | strength), with a learned σ integrated out. `log_spread` is the spread's at σ = 1."""
    hyperprior = log_density(regression.sigma)

    def likelihood(log_sigma: Floats) -> Floats:
        return evidence.log_density(
            log_sigma, log_spread + (regression.only_block.prior.sigma_power - 1) * log_sigma
        )

    if not isinstance(regression.sigma, Hyperprior):
        return float(likelihood(np.log([regression.sigma]))[0])

    # Close in on where the mass is, then use the trapezoid rule, which is near exact for a smooth peak.
    middle, finest = math.log(evidence.y_length / math.sqrt(evidence.dof)), 0.5 / math.sqrt(evidence.dof)
    x = np.linspace(max(middle - 70, -350), min(middle + 30, 350), 51)
    while True:
        with np.errstate(over="ignore"):
            values = likelihood(x) + hyperprior.value(x)
        mass = np.flatnonzero(values > values.max() - 30)
        if (x[1] - x[0] <= finest and len(mass) >= 16) or len(x) > 4000:
            return float(np.logaddexp.reduce(values)) + math.log(x[1] - x[0])
        first, last = max(mass[0] - 1, 0), min(mass[-1] + 1, len(x) - 1)
        x = np.linspace(x[first], x[last], max(41, 3 * (last - first) + 1))


def _by_sampling(learning: Regression, settings: Settings) -> float:
    """One run shows the whole curve. Monte Carlo EM needs a run for every step, and crawls when p > n."""
    center = log_density(learning.only_block.strength).middle
    with single_blas_thread():
        starts = np.log([start.strengths[0] for start in find_starts(learning)])
    if np.ptp(starts) > _FAR_APART:
        # A hyperprior centred between two peaks weighs them equally, so that it cannot hide the higher.
        # Jumps between modes are slow, so only a curve that turns out to have one peak gets a longer run.
        center = (starts.min() + starts.max()) / 2
        curve = _sampled_curve(learning, center, _FEWEST_DRAWS, settings)
        if len(curve.peaks) > 1:
            return _maximum(learning, center, curve)
        center += float(np.median(curve.peaks[0].draws))
    design = learning.design
    sweep = len(learning.factors) * (
        max(design.reduced.rank, 20) if learning.is_least_squares else 10 * design.n
    )
    most = _MOST_DRAWS if len(starts) == 1 else 4 * _FEWEST_DRAWS  # the chains may yet have to jump
    draws = int(np.clip(_WORK / sweep, _FEWEST_DRAWS, most))
    return _maximum(learning, center, _sampled_curve(learning, center, draws, settings))


def _sampled_curve(learning: Regression, center: float, draws: int, settings: Settings) -> LikelihoodCurve:
    """From a run under a half-Cauchy hyperprior whose scale has the logarithm `center`."""
    name = learning.only_block.strength_name
    run = Settings(
        draws=draws // _CHAINS,
        chains=_CHAINS,
        cores=settings.cores,
        seed=settings.seed,
        progress=settings.progress,
    )
    tree, _ = sample(learning.with_strength(HalfCauchy(math.exp(center))), run)
    if modes := unweighed_modes(tree):
        warn(f'{name}="eb" may have found a lower peak. {modes}', ConvergenceWarning)
    return LikelihoodCurve(np.log(tree["posterior"][name].to_numpy().ravel()) - center)


def _maximum(learning: Regression, center: float, curve: LikelihoodCurve) -> float:
    """Refuses if a limit may be as high as the highest peak, and warns if another peak may be."""
    histogram, (best, *others) = curve.histogram, curve.peaks
    for end in sorted((0, -1), key=lambda end: -histogram.heights[end]):
        if not histogram.is_above(best.bin, end):
            raise _at_limit(learning, strongest=(end == 0) == (learning.only_block.prior.strength_power > 0))
    strength, name = math.exp(center + curve.locate(best)), learning.only_block.strength_name
    for other in others:
        if not histogram.is_above(best.bin, other.bin):
            rival = math.exp(center + curve.locate(other))
            warn(
                f'{name}="eb" chose {strength:.3g}, but the marginal likelihood has another peak near '
                f"{rival:.3g} that may be as high. Give {name} a hyperprior, so that the fit weighs both.",
                ConvergenceWarning,
            )
    return strength


def _at_limit(regression: Regression, *, strongest: bool) -> BayesregError:
    prior = regression.only_block.prior
    limit = "0" if strongest == (prior.strength_power > 0) else "infinity"
    meaning = "every coefficient is zero" if strongest else "the predictors fit y with no noise"
    name = prior.strength_name
    return BayesregError(
        f'{name}="eb" has no answer here: the marginal likelihood is highest, or as high as anywhere, as '
        f"{name} goes to {limit}, where {meaning}. Give {name} a hyperprior, as {type(prior).__name__}() "
        "does by default."
    )
