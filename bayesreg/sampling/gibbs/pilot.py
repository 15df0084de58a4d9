"""Choosing a kernel, and how many sweeps to make for each stored draw."""

from __future__ import annotations

import math

import numpy as np

from bayesreg._util.resources import has_memory, require_memory
from bayesreg.errors import BayesregError
from bayesreg.model import Regression
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.sampling.gibbs.chain import Chain, Tick
from bayesreg.sampling.gibbs.kernels import KERNELS, Kernel
from bayesreg.sampling.gibbs.state import Draws, Position
from bayesreg.sampling.magnitudes import require_finite
from bayesreg.sampling.mixing import bounded, lag_one
from bayesreg.sampling.multimodal import Survey
from bayesreg.sampling.settings import Settings

_SAFE_CONDITION, _WORST_CONDITION = 1e8, 1e12
_ROUND = 120  # stored draws in a round of the pilot
_WARM_UP = 60
_SWEEPS_PER_EFFECTIVE_DRAW = 2.0  # the best that a kernel is expected to do
_TARGET_INEFFICIENCY = 2.2  # stored draws for each effective one
_DRAW_COST = 1e7  # nanoseconds; thinning stops here, and the convergence check takes over
_SLOWEST_EXPLORER = 3e7  # nanoseconds for a sweep


def choose(
    regression: Regression, survey: Survey, settings: Settings, rng: np.random.Generator, tick: Tick
) -> tuple[Kernel, int]:
    """The kernel with the lowest cost for an effective draw, and its thinning.

    The search is best-first: a kernel is tried, and tried further, only while it might still win.
    """
    kernels = candidates(regression, settings.kernel, survey.approximation)
    kernels = _affordable(kernels, settings.chains)
    if len(kernels) == 1 and settings.thin:
        return kernels[0], settings.thin
    streams = zip(kernels, rng.spawn(len(kernels)), strict=True)
    trials = [_Trial(kernel, stream, tick, survey.start(stream)) for kernel, stream in streams]
    while not (best := min(trials, key=lambda trial: trial.score)).settled:
        best.extend()
    # Under a sparse prior a pilot is often unlucky, and the run can still thin further at no loss.
    whole = math.floor if regression.favors_sparsity else round
    thin = min(whole(best.inefficiency / _TARGET_INEFFICIENCY), most_thinning(best.kernel))
    return best.kernel, settings.thin or max(1, thin)


def _affordable(kernels: list[Kernel], chains: int) -> list[Kernel]:
    """Those with room for the chains beside the pilots. If there are none, a refusal."""
    copies, smallest = chains + len(kernels), min(kernels, key=lambda kernel: kernel.workspace_size)
    require_memory(
        smallest.workspace_size * copies,
        f"The {smallest.name} kernel for {chains} chains",
        'Use fewer chains or columns, and leave kernel at "auto".',
    )
    return [kernel for kernel in kernels if kernel is smallest or has_memory(kernel.workspace_size * copies)]


def most_thinning(kernel: Kernel) -> int:
    return int(np.clip(_DRAW_COST / kernel.cost, 4, 512))


def exploring_kernel(regression: Regression, approximation: NormalApproximation) -> Kernel | None:
    """The cheapest kernel that mixes wherever the chain goes, unless every such kernel is out of reach.

    There is none if this part of the posterior is too ill-conditioned for any to be accurate.
    """
    kernels = _suitable(regression, "auto", approximation)
    if kernels[0].condition > _WORST_CONDITION:
        return None
    return min(kernels, key=lambda kernel: (kernel.is_local or kernel.cost > _SLOWEST_EXPLORER, kernel.cost))


def candidates(
    regression: Regression, name: str, approximation: NormalApproximation | None = None
) -> list[Kernel]:
    """The kernel with this name or, for "auto", those that suit the shape and conditioning of the data."""
    kernels = _suitable(regression, name, approximation)
    if (first := kernels[0]).condition > _WORST_CONDITION:
        way_out = (
            'kernel="auto" (--kernel auto)'
            if name != "auto"
            else 'standardize="sd" (--standardize sd), a stronger prior or engine="nuts" (--engine nuts)'
        )
        raise BayesregError(
            f"The columns are too collinear, or too unequal in size, for the {first.name} kernel to be "
            f"accurate with so little noise (condition number {first.condition:.0e}). Use {way_out}."
        )
    return kernels


def _suitable(regression: Regression, name: str, approximation: NormalApproximation | None) -> list[Kernel]:
    kinds = _applicable(regression, name)
    approximation = approximation or NormalApproximation.of(regression)
    kernels = [kind(regression, approximation) for kind in kinds]
    if name != "auto":
        return kernels
    kernels = [kernel for kernel in kernels if kernel.is_independent] or kernels
    kernels = [kernel for kernel in kernels if kernel.is_promising] or kernels
    limit = max(_SAFE_CONDITION, min(kernel.condition for kernel in kernels))
    return [kernel for kernel in kernels if kernel.condition <= limit]


def _applicable(regression: Regression, name: str) -> list[type[Kernel]]:
    refusals = {kind: kind.unmet_need(regression) for kind in KERNELS if kind.reads(regression)}
    applicable = [kind for kind, refusal in refusals.items() if refusal is None]
    family = type(regression.family).__name__
    if chosen := [kind for kind in applicable if name in ("auto", kind.name)]:
        return chosen
    priors = " and ".join(type(block.prior).__name__ for block in regression.blocks)
    needs = " or ".join(dict.fromkeys(str(need) for kind, need in refusals.items() if kind.name == name))
    needs = needs or "a dense X"
    raise BayesregError(
        f"The {name} kernel does not apply to {priors} with {family} on these data: it needs {needs}. "
        f"Use {', '.join(repr(kind.name) for kind in applicable)} or 'auto'."
    )


class _Trial:
    """A pilot chain, thinned more each round until its autocorrelation is low enough to be measured."""

    def __init__(self, kernel: Kernel, rng: np.random.Generator, tick: Tick, start: Position | None) -> None:
        self.kernel, self._rng, self._tick, self._start = kernel, rng, tick, start
        self.inefficiency, self.settled = _SWEEPS_PER_EFFECTIVE_DRAW, False
        self._chain: Chain | None = None

    @property
    def score(self) -> float:
        """The cost of an effective draw or, until that is settled, the least that it is likely to be.

        A round whose draws are highly correlated can overstate the inefficiency twofold.
        """
        hoped = max(self.inefficiency / 2, _SWEEPS_PER_EFFECTIVE_DRAW)
        return self.kernel.cost * (self.inefficiency if self.settled else hoped)

    def extend(self) -> None:
        if self._chain is None:
            self._chain = Chain(self.kernel, self._rng, self._tick, self._start)
            self._chain.warm_up(_WARM_UP)
        limit = most_thinning(self.kernel)
        thin = int(np.clip(round(self.inefficiency / _TARGET_INEFFICIENCY), 1, limit))
        rows = int(np.clip(2e6 / (self.kernel.cost * thin), _ROUND, 10 * _ROUND))  # more where they are cheap
        draws = Draws.empty((rows,), self._chain.state)
        self._chain.fill(draws, thin)
        require_finite(*draws)
        if self.kernel.regression.favors_sparsity:
            draws = draws._replace(b=bounded(draws.b))
        correlation = _worst_correlation(draws)
        # For a chain whose autocorrelation decays geometrically, from one stored draw to the next.
        per_sweep = min(max(correlation, 0.01), 0.95) ** (1 / thin)
        self.inefficiency = (1 + per_sweep) / (1 - per_sweep)
        self.settled = correlation < 0.55 or thin == limit


def _worst_correlation(draws: Draws) -> float:
    """The highest lag-one autocorrelation, less what picking the highest of many noisy estimates adds."""
    worst = lag_one(draws.scalars)[0].max()
    coefficients = np.hstack([draws.b, draws.flat, draws.some_effects])
    if coefficients.size == 0:
        return float(worst)
    each = lag_one(coefficients)
    luck = math.sqrt(2 * math.log(each.size) / len(draws.b))
    return float(max(worst, np.max(each - luck * np.sqrt(1 - each**2))))
