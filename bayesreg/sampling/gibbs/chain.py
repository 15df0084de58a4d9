"""One Markov chain."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bayesreg._numba.compiled import bind
from bayesreg.priors.hyperpriors import Hyperprior, typical_value
from bayesreg.sampling.gibbs.kernels import Kernel
from bayesreg.sampling.gibbs.scales.directions import first_widths, is_learned, retire_idle_moves
from bayesreg.sampling.gibbs.state import Draws, Position, State, Target
from bayesreg.sampling.gibbs.sweep import Schedule

type Tick = Callable[[int], None]
type Jump = Callable[[np.random.Generator, Position], Position | None]

_CALL_COST = 4e7  # nanoseconds in compiled code, between chances to show progress and to notice Ctrl-C
_JITTER = 0.3  # of the starting logarithms of σ and the strengths


class Chain:
    """A generator, a state and a workspace. `tick` hears how many sweeps were made, and may raise to stop.

    Without a `start`, it starts from a draw of the kernel's Normal approximation.
    """

    def __init__(
        self,
        kernel: Kernel,
        rng: np.random.Generator,
        tick: Tick = lambda sweeps: None,
        start: Position | None = None,
    ) -> None:
        self.kernel, self.rng, self.tick = kernel, rng, tick
        self.target = Target.of(kernel.regression)
        self.state = State.empty(kernel.regression, first_widths(kernel.regression, kernel.moves))
        self._workspace = kernel.workspace()
        self._fixed = (rng, self.target, self.state, self._workspace)
        self._unkept = Draws.empty((1,), self.state)
        self._sweeps = bind(kernel.sweeps, (*self._fixed, self._unkept, Schedule(1, True)))
        self._sweeps_per_call = max(1, int(_CALL_COST / kernel.cost))
        self.start_at(start or _dispersed_start(kernel, rng))
        tick(0)

    @property
    def position(self) -> Position:
        return Position(*map(np.copy, self._position))

    @property
    def _position(self) -> Position:
        """The state's own arrays."""
        state = self.state
        return Position(
            state.b,
            state.flat,
            state.logs,
            state.shapes,
            state.latent.precision,
            state.effects,
            state.nuisances,
        )

    def start_at(self, position: Position) -> None:
        """Go there, and let the priors' update fill in the rest of their latent state."""
        for own, given in zip(self._position, position, strict=True):
            own[:] = given
        self._sweeps((*self._fixed, self._unkept, Schedule(thin=1, adapt=False, priors_only=True)))
        self.kernel.resume(self._workspace, self.state)

    def warm_up(self, sweeps: int) -> None:
        """Adapt the slices' widths. Nothing adapts afterwards."""
        self._run(self._unkept, sweeps, adapt=True)
        self.state.failures[:] = 0
        if sweeps >= 50:
            retire_idle_moves(self.state.widths, self.kernel.essential_moves)

    def fill(self, draws: Draws, thin: int, jump: Jump | None = None) -> None:
        """`jump` is tried before each stored draw."""
        rows = 1 if jump else max(1, self._sweeps_per_call // thin)
        for start in range(0, len(draws.b), rows):
            if jump and (landing := jump(self.rng, self.position)):
                self.start_at(landing)
            self._run(draws.part(slice(start, start + rows)), thin, adapt=False)

    def _run(self, draws: Draws, thin: int, *, adapt: bool) -> None:
        for done in range(0, thin, self._sweeps_per_call):  # more than once only for a single row
            sweeps = min(self._sweeps_per_call, thin - done)
            self._sweeps((*self._fixed, draws, Schedule(sweeps, adapt)))
            self.tick(sweeps * len(draws.b))


def _dispersed_start(kernel: Kernel, rng: np.random.Generator) -> Position:
    """A draw from the Normal approximation, with σ and the strengths dispersed about its own."""
    regression, approximation = kernel.regression, kernel.approximation
    b = approximation.with_signs(regression, kernel.first_coefficients(rng), rng.standard_exponential)
    logs = np.log([approximation.sigma, *approximation.strengths])
    shapes = [typical_value(block.shape) for block in regression.blocks]
    spreads = regression.column_spreads(approximation.sigma, approximation.strengths)
    jitter = np.array(
        [isinstance(each, Hyperprior) and rng.normal() for each in regression.nuisances.values()]
    )
    # The approximation of a wide model with clusters is of centred columns, and has no intercept.
    intercept = [regression.design.y_center] * (
        regression.is_wide_with_clusters and regression.design.intercept
    )
    flat = np.zeros(0) if regression.is_least_squares else np.append(intercept, approximation.reduced.flat(b))
    return Position(
        b=b,
        flat=flat,
        logs=logs + _JITTER * is_learned(regression) * rng.standard_normal(len(logs)),
        shapes=np.array(shapes),
        precision=(spreads / approximation.spread / approximation.unit_sd) ** 2,
        effects=approximation.effects_given(regression, np.append(flat, b)),
        nuisances=np.log(list(approximation.nuisances.values())) + _JITTER * jitter,
    )
