"""What every kernel provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.sampling.gibbs.scales.directions import Move
from bayesreg.sampling.gibbs.state import State


@dataclass(frozen=True, eq=False)
class Kernel(ABC):
    """One way to draw the coefficients, set up for one regression. Chains share it; each has a workspace.

    To add a kernel, write a compiled `step(rng, target, state, workspace, adapt)`, a subclass with the
    members below, and list that in `KERNELS`. The step must leave the posterior invariant given the priors'
    latent state, which it sees only as `state.penalties`: bⱼ ~ Normal(0, σ²/penalties[j]). It must move b,
    `state.flat` and a learned σ. It returns False if a factorisation failed, so that it could not draw b.
    The loop in sweep.py does the rest.

    A step may end with moves that integrate the precisions out, by `latent.linear` and `latent.quadratic`.
    After the first of those it must not use `penalties`, which are stale until the priors' update.
    """

    regression: Regression
    approximation: NormalApproximation  # near the posterior: for starts, centres and condition numbers

    name: ClassVar[str]
    """What users pass as `kernel`. Kernels for different families may share one."""

    moves: ClassVar[tuple[Move, ...]]
    """Those that the step makes if they have a width. With `Move.SPREAD`, the loop moves each spread."""

    essential_moves: ClassVar[tuple[Move, ...]] = ()
    """Those that warm-up must not turn off, however small their steps."""

    sweeps: ClassVar[Any]
    """`staticmethod(f)`, for a compiled f(run) that calls `run_sweeps(step, run)`. Numba can cache that."""

    is_local: ClassVar[bool] = False
    """Whether it mixes well only near `approximation`, which unfits it for exploring other modes."""

    is_independent: ClassVar[bool] = False
    """Whether its draws are so nearly independent that no other kernel need be tried."""

    draws_indicators: ClassVar[bool] = False
    """Whether it moves coefficients to and from a point mass. Only such kernels serve a prior with one."""

    keeps_signs: ClassVar[bool] = False
    """Whether it holds coefficients to their `Regression.signs`. Only such kernels serve a model with any."""

    def __init_subclass__(cls) -> None:
        missing = [member for member in ("name", "moves", "sweeps") if not hasattr(cls, member)]
        if missing and ABC not in cls.__bases__:
            raise TypeError(f"The kernel {cls.__name__} lacks {' and '.join(missing)}.")

    @classmethod
    def reads(cls, regression: Regression) -> bool:
        """Whether it can read the columns as they are stored."""
        return not regression.design.is_sparse

    @classmethod
    def unmet_need(cls, regression: Regression) -> str | None:
        if cls.draws_indicators != regression.has_point_mass:
            return "a prior with a point mass" if cls.draws_indicators else "a prior with no point mass"
        if regression.signs.any() and not cls.keeps_signs:
            return "coefficients with no signs"
        return cls.refusal(regression)

    @classmethod
    @abstractmethod
    def refusal(cls, regression: Regression) -> str | None:
        """What it needs that this regression lacks, or None."""

    @abstractmethod
    def workspace(self) -> Any:
        """A new named tuple of the data and the scratch arrays, since compiled code may not allocate."""

    @property
    @abstractmethod
    def workspace_size(self) -> float:
        """Roughly, in doubles."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """Nanoseconds for a sweep, by a fixed model: a clock would let the load change the draws."""

    @property
    @abstractmethod
    def condition(self) -> float:
        """The factor by which a sweep magnifies rounding error."""

    @property
    def is_promising(self) -> bool:
        """Whether `kernel="auto"` should give it a pilot run."""
        return True

    def first_coefficients(self, rng: np.random.Generator) -> Floats:
        """Where a chain starts."""
        if self.regression.has_point_mass:
            return sparse_start(self, rng, self.regression.design.n)
        return self.approximation.draw(rng)

    def resume(self, workspace: Any, state: State) -> None:  # noqa: B027
        """Rebuild what the step carries from sweep to sweep, after the chain has been put somewhere else."""

    @property
    def count(self) -> int:
        """Of the penalised coefficients."""
        return len(self.regression.factors)


def needs_least_squares(regression: Regression) -> str | None:
    return None if regression.is_least_squares else "Gaussian noise, and no clusters"


def needs_coefficients(regression: Regression) -> str | None:
    return None if len(regression.factors) else "a penalised column"


def sparse_start(kernel: Kernel, rng: np.random.Generator, rank: int) -> Floats:
    """The groups that the approximation is sure of, and a share of the rest that differs by chain."""
    groups, approximation = kernel.regression.groups, kernel.approximation
    is_clear = groups.magnitudes(approximation.mean / approximation.sd) > 2
    share = rng.random() * min(1.0, rank / (2 * kernel.count))
    b, is_in = approximation.draw(rng), is_clear | (rng.random(len(groups.sizes)) < share)[groups.index]
    for block in kernel.regression.blocks:
        if block.prior.has_point_mass:
            b[block.span] *= is_in[block.span]
    return b
