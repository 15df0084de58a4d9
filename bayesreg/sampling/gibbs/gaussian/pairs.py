"""A kernel as a pair: rows that make a Gaussian problem, and a step that draws b from one."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.gaussian.latent_weights import (
    Weighted,
    finish_step,
    predict_again,
    reweigh,
    table_width,
)
from bayesreg.sampling.gibbs.kernel import Kernel
from bayesreg.sampling.gibbs.likelihood import needs_latent_weights
from bayesreg.sampling.gibbs.state import State, Target
from bayesreg.sampling.gibbs.sweep import Run, run_sweeps

_ROW_COST = 150  # nanoseconds, for a latent weight and a few evaluations of the likelihood


@compiled
def _nothing_derived(state: State, weighted: Weighted, problem: Any) -> None:
    pass


class PairedKernel(Kernel, ABC):
    """A subclass gives the step. Its rows are fixed for a least squares, or else have latent weights."""

    step: ClassVar[Any]
    """Compiled `step(rng, target, state, problem, adapt)`, as in `Kernel`."""

    refresh: ClassVar[Any] = staticmethod(_nothing_derived)
    """Compiled `refresh(state, weighted, problem)`, for what a problem derives from the changed rows."""

    @abstractmethod
    def problem(self, columns: Floats, y: Floats, floor: float) -> Any:
        """The step's workspace, for RSS(b) = floor + ‖y − b·columns‖². The two arrays may change in place."""

    def fixed_problem(self) -> Any:
        """That of a least squares."""
        reduced = self.approximation.reduced
        return self.problem(self._fixed_columns, np.array(reduced.y), reduced.floor)

    @property
    @abstractmethod
    def step_size(self) -> float:
        """Its part of `workspace_size`."""

    @property
    @abstractmethod
    def step_cost(self) -> float:
        """Its part of `cost`."""

    @property
    def refresh_cost(self) -> float:
        """Nanoseconds for each row."""
        return 0.0

    @classmethod
    def refusal(cls, regression: Regression) -> str | None:
        return needs_latent_weights(regression)

    @property
    def rows(self) -> _FixedRows | _LatentRows:
        return _FixedRows(self) if self.regression.is_least_squares else _LatentRows(self)

    @property
    def rank(self) -> int:
        """How many rows the problem has."""
        return self.rows.count

    @property
    def sweeps(self) -> Any:
        return self.rows.sweeps()

    def workspace(self) -> Any:
        return self.rows.workspace()

    def resume(self, workspace: Any, state: State) -> None:
        self.rows.resume(workspace, state)

    @property
    def workspace_size(self) -> float:
        return self.step_size + self.rows.size

    @property
    def cost(self) -> float:
        return self.step_cost + self.rows.cost

    @functools.cached_property
    def _fixed_columns(self) -> Floats:
        return np.ascontiguousarray(self.approximation.reduced.Z.T)


@dataclass(frozen=True)
class _FixedRows:
    kernel: PairedKernel
    size = cost = 0.0

    @property
    def count(self) -> int:
        return self.kernel.approximation.reduced.rank

    @property
    def dual_condition(self) -> float:
        return self.kernel.approximation.dual_condition

    def sweeps(self) -> Any:
        return _sweeps_of(self.kernel.step)

    def workspace(self) -> Any:
        return self.kernel.fixed_problem()

    def resume(self, workspace: Any, state: State) -> None:
        pass


@dataclass(frozen=True)
class _LatentRows:
    kernel: PairedKernel

    @property
    def size(self) -> float:
        return self.kernel.regression.kernel_rows.columns.size

    @property
    def cost(self) -> float:
        return self.count * (_ROW_COST + self.kernel.count + self.kernel.refresh_cost)

    @property
    def count(self) -> int:
        return table_width(self.kernel.regression)

    @property
    def dual_condition(self) -> float:
        # Projecting the flat columns out leaves directions that hold noise alone.
        return float(1 / self.kernel.approximation.shrinkage[0])

    def sweeps(self) -> Any:
        return _sweeps_of(_with_latent_weights(self.kernel.step, self.kernel.refresh))

    def workspace(self) -> Any:
        weighted, flats = Weighted.of(self.kernel.regression), self.kernel.regression.flats
        return weighted, self.kernel.problem(weighted.table[flats:-1], weighted.table[-1], floor=0.0)

    def resume(self, workspace: Any, state: State) -> None:
        predict_again(workspace[0], state)


@functools.cache
def _sweeps_of(step: Callable[..., bool]) -> Callable[[Run], None]:
    @compiled
    def sweeps(run: Run) -> None:
        run_sweeps(step, run)

    return sweeps


@functools.cache
def _with_latent_weights(step: Callable[..., bool], refresh: Callable[..., None]) -> Callable[..., bool]:
    @compiled
    def paired(rng: np.random.Generator, target: Target, state: State, work: Any, adapt: bool) -> bool:
        weighted, problem = work
        given = reweigh(rng, target, state, weighted)
        refresh(state, weighted, problem)
        drawn = step(rng, given, state, problem, adapt)
        finish_step(rng, target, state, weighted, adapt)
        return drawn

    return paired
