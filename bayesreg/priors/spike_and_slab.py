"""The spike-and-slab prior, with a true point mass at zero."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.groups import Groups
from bayesreg.encoding.dataset import Encoder
from bayesreg.errors import BayesregError
from bayesreg.priors.base import Columns, Prior, Strength
from bayesreg.priors.group_lasso import GroupLasso
from bayesreg.priors.hyperpriors import Beta


@dataclass(frozen=True)
class SpikeAndSlab(Prior):
    """The spike-and-slab prior, which gives each term a probability of being in the model.

    Each term is exactly zero or, with probability `inclusion`, drawn from the slab (Xu and Ghosh 2015).

    `Fit.terms` and `Fit.inclusion` give the posterior probabilities.

    Parameters
    ----------
    slab
        `GroupLasso`, whose groups enter or leave whole, or `ParkCasella` or `ConjugateNormal`, which select
        single columns. By default its `lam` is learned, under `R2(1, 1)` for the columns expected to be in.
    inclusion
        The prior probability of each group or column: a number, or a `Beta` to learn it. By default
        Beta(1, min(G, 8 + G/5)) for G of them, which expects about one of ten, three of 64, and five of
        thousands.

    Notes
    -----
    A vague slab drives every inclusion probability to zero, which is why its width is learned by default. A
    large penalty factor narrows a group's slab, and so pulls its probability towards the prior's and not
    towards zero.

    A probability is the mean of the group's conditional probability in each sweep, which has less Monte Carlo
    error than the share of draws. The posterior has it as `inclusion_probability`, and has the indicators as
    `included`. This prior has no mode, and NUTS cannot sample it.
    """

    slab: Prior = field(default_factory=GroupLasso)
    inclusion: float | Beta | None = None

    label = "spike-and-slab"
    strength_name = "lam"
    shape_name = "inclusion"
    sigma_power = 1
    tail_index = math.inf
    has_point_mass = True

    def __post_init__(self) -> None:
        if not isinstance(self.slab, Prior) or self.slab.slab_update is None:
            raise BayesregError(
                f"slab must be GroupLasso(), ParkCasella() or ConjugateNormal(), not {self.slab!r}."
            )
        if self.inclusion is None or isinstance(self.inclusion, Beta):
            return
        if not isinstance(self.inclusion, Real) or not 0 < float(self.inclusion) < 1:
            raise BayesregError(
                "inclusion= (--inclusion) must be a probability between 0 and 1, or a Beta(a, b), not "
                f"{self.inclusion!r}."
            )
        object.__setattr__(self, "inclusion", float(self.inclusion))

    def __str__(self) -> str:
        return self._as_call({"slab": self.slab, "inclusion": self.inclusion})

    @property
    def lam(self) -> Strength:
        """The slab's."""
        return self.slab.strength

    @property
    def strength_power(self) -> float:
        return self.slab.strength_power

    @property
    def has_fixed_slab(self) -> bool:
        return isinstance(self.strength, float)

    @property
    def update(self) -> Any:
        return self.slab.slab_update

    def with_values(self, **values: Any) -> Self:
        if "lam" in values:
            values["slab"] = self.slab.with_strength(values.pop("lam"))
        return replace(self, **values)

    def with_defaults(self, columns: Columns) -> Self:
        if self.inclusion is not None:
            return self
        return replace(self, inclusion=Beta(1.0, min(columns.groups, 8 + columns.groups / 5)))

    def group_labels(self, encoder: Encoder) -> Indices | None:
        return self.slab.group_labels(encoder)

    def on(self, groups: Groups) -> Prior:
        return _OnGroups(self.slab.on(groups), self.inclusion, partition=groups)

    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        import pymc as pm

        included = pm.Bernoulli(f"{prefix}included", shape, dims=f"{prefix}coef_group")
        unit = self.slab.variable(f"{prefix}slab_", np.float64(1.0), factors, 1.0, dims)
        scaled = spread * included[self._groups(factors).index] * unit
        return pm.Deterministic(f"{prefix}beta_scaled", scaled, dims=dims)

    def latent_variables(
        self, rng: np.random.Generator, u: Floats, precision: Floats, factors: Floats, shape: Any
    ) -> dict[str, Any]:
        """The data say nothing of the slab's value for a group that is out, so that comes from the prior."""
        unused = self.slab.unit_draw(rng, factors, np.ones(len(u)))
        included = u[:, self._groups(factors).firsts] != 0
        return {"included": included.astype(np.int8), "slab_beta_scaled": np.where(u != 0, u, unused)}

    def unit_penalty(self, shape: float) -> None:
        return None

    def unit_variance(self, factors: Floats) -> Floats:
        return expected_inclusion(self.inclusion or 0.5) * self.slab.unit_variance(factors)

    def unit_density(self, u: Floats, factor: float, shape: float) -> Floats:
        """Away from zero, which has the rest of the mass."""
        return shape * self.slab.unit_density(u, factor, 1.0)

    def unit_draw(self, rng: np.random.Generator, factors: Floats, shape: Floats) -> Floats:
        groups = self._groups(factors)
        included = rng.random((len(shape), len(groups.sizes))) < shape[:, None]
        return np.where(included[:, groups.index], self.slab.unit_draw(rng, factors, shape), 0.0)

    def log_mixing_density(self, x: Floats, factors: Floats, shape: float) -> Floats:
        return self.slab.log_mixing_density(x, factors, 1.0)

    def _groups(self, factors: Floats) -> Groups:
        return Groups.singles(len(factors))

    def _why_no_mode(self) -> str:
        return (
            "SpikeAndSlab has a point mass at zero, so it has no mode and equals no penalty. Use the "
            'probabilities in fit.terms(), fit.select("inclusion") for one model, or for a mode GroupLasso() '
            "(--prior group-lasso)."
        )


def expected_inclusion(given: Any) -> float:
    return given.a / (given.a + given.b) if isinstance(given, Beta) else given


@dataclass(frozen=True)
class _OnGroups(SpikeAndSlab):
    partition: Groups = field(kw_only=True)

    def _groups(self, factors: Floats) -> Groups:
        return self.partition
