"""Finding the modes that a chain from the ridge fit would never visit. R-hat cannot see those."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayesreg._util.text import printable
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.sampling.multimodal.starts import find_starts
from bayesreg.sampling.settings import Settings
from bayesreg.sampling.threads import ChainPool

if TYPE_CHECKING:
    from bayesreg.sampling.gibbs.chain import Jump, Tick
    from bayesreg.sampling.gibbs.state import Draws, Position
    from bayesreg.sampling.multimodal.mixture import Mixture

_ATTEMPTS = 2  # a chain may leave a shallow basin before it has been seen there


@dataclass(frozen=True, eq=False)
class Survey:
    """What the search found. With one start there is only `approximation`, and chains start around it."""

    approximation: NormalApproximation  # the one that kernels are set up for
    draws: Draws | None = None  # from the heaviest basin
    mixture: Mixture | None = None  # if there are several basins
    unexplored: str | None = None  # a start at which no kernel is accurate
    ends: tuple[Position, ...] = ()  # where each chain stopped, in a posterior much like this one

    @property
    def has_one_mode(self) -> bool:
        """That is not negligible."""
        return self.mixture is None or len(self.mixture.kept) == 1

    @property
    def was_needless(self) -> bool:
        """Whether every start led to where the first did."""
        return self.mixture is None and self.unexplored is None

    def start(self, rng: np.random.Generator, chain: int = 0) -> Position | None:
        """Chains that cannot jump start in different basins, where R-hat can see whether they meet."""
        if self.ends:
            return self.ends[chain]
        draws, mixture = self.draws, self.mixture
        if mixture and not mixture.can_jump:
            draws = mixture.draws[mixture.kept[chain % len(mixture.kept)]]
        return None if draws is None else draws.position(-1 - int(rng.integers(len(draws.b) // 2)))

    def jump(self, effort: int) -> Jump | None:
        """The move between basins, if more than one has any mass. A higher `effort` tries more often."""
        if self.mixture is None or not self.mixture.can_jump:
            return None
        return functools.partial(self.mixture.jump, tries=2 * effort)

    def unweighed(self, posterior: dict[str, Floats]) -> str | None:
        """The modes that these draws do not weigh against one another, in words."""
        found = self.mixture.unweighed(posterior) if self.mixture else None
        return "; ".join(filter(None, [found, self.unexplored])) or None


def survey(regression: Regression, settings: Settings) -> Survey:
    starts = find_starts(regression) if settings.seeks_modes else [NormalApproximation.of(regression)]
    if len(starts) == 1:
        return Survey(starts[0])
    with ChainPool(1, progress=settings.progress, title="Exploring modes") as pool:
        return _explore(regression, starts, np.random.default_rng([settings.seed, *b"modes"]), pool.tick)


def _explore(
    regression: Regression, starts: list[NormalApproximation], rng: np.random.Generator, tick: Tick
) -> Survey:
    from bayesreg.sampling.gibbs.pilot import exploring_kernel
    from bayesreg.sampling.multimodal.basins import Partition
    from bayesreg.sampling.multimodal.mixture import Mixture

    partition, unexplored = Partition(regression), None
    for start in starts:
        if (kernel := exploring_kernel(regression, start)) is None:
            unexplored = unexplored if start is starts[0] else _describe(regression, start)
            continue
        for _ in range(_ATTEMPTS):
            if partition.explore(kernel, rng, tick):
                break
    if not partition.basins:
        return Survey(starts[0])
    if len(partition.basins) == 1:
        return Survey(
            partition.basins[0].kernel.approximation, partition.basins[0].draws, unexplored=unexplored
        )
    mixture = Mixture(regression, partition, rng)
    hardest = max(
        (partition.basins[k].kernel.approximation for k in mixture.kept), key=lambda each: each.condition
    )
    return Survey(hardest, mixture.draws[mixture.kept[0]], mixture, unexplored)


def _describe(regression: Regression, start: NormalApproximation) -> str:
    """By the start's largest coefficient."""
    design = regression.design
    column = design.penalized[np.argmax(np.abs(start.mean))]
    beta = design.scaling.to_data(design.assemble(start.mean, np.zeros(len(design.unpenalized))))
    place = f"{printable(design.names[column])} = {beta[column]:.3g}"
    return f"perhaps one near {place}, which no Gibbs kernel can explore accurately"
