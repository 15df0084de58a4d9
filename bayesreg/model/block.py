"""A run of columns that share a prior. A regression is a tuple of them, though `fit` builds only one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.design import Design
from bayesreg.design.groups import Groups
from bayesreg.families.base import Family
from bayesreg.priors.base import Columns, Prior
from bayesreg.priors.hyperpriors import R2, Hyperprior, InducedByR2, Parameter


class BlockPrior(NamedTuple):
    """A prior, and the design's columns that it is for. Unlike a `Block`, it outlives a change of rows."""

    prior: Prior
    name: str = ""  # starts the names of its parameters, as in "site_scale"
    columns: slice = slice(None)


@dataclass(frozen=True, eq=False)
class Block:
    """A prior on some of a design's penalised columns.

    Methods that take `values` look the parameters up there by their names in the posterior, as numbers,
    arrays of draws or PyTensor variables.
    """

    design: Design
    family: Family
    prior: Prior
    name: str
    span: slice  # its place among the penalised coefficients b

    @classmethod
    def of(cls, design: Design, family: Family, given: BlockPrior) -> Block:
        start, stop = np.searchsorted(design.penalized, given.columns.indices(len(design.names))[:2]).tolist()
        return cls(design, family, given.prior, given.name, slice(start, stop))

    @property
    def columns(self) -> Indices:
        """Its place among all the design's columns."""
        return self.design.penalized[self.span]

    @cached_property
    def factors(self) -> Floats:
        return self.design.factors[self.columns]

    @cached_property
    def groups(self) -> Groups:
        return Groups.of(self.design.groups.index[self.span])

    @cached_property
    def unit_prior(self) -> Prior:
        """The prior, given the groups: the one to ask about u."""
        return self.prior.on(self.groups)

    @property
    def prefix(self) -> str:
        return f"{self.name}_" if self.name else ""

    @property
    def dims(self) -> str:
        """The dimension of its own variables, when it is one of several blocks."""
        return f"{self.prefix}coef"

    @property
    def strength_name(self) -> str:
        return self.prefix + self.prior.strength_name

    @property
    def shape_name(self) -> str | None:
        return self.prior.shape_name and self.prefix + self.prior.shape_name

    @cached_property
    def strength(self) -> Parameter:
        """A number, or a density of its own. With no columns to act on, nothing is learned."""
        given = self.prior.strength
        if len(self.columns) == 0:
            return 1.0
        if not isinstance(given, R2):
            return given
        exponent = -2 * self.prior.strength_power
        pivot = (self._signal * (self.design.mean_weight if self.family.has_sigma else 1.0)) ** (1 / exponent)
        return InducedByR2(given.a, given.b, pivot, exponent)

    @property
    def shape(self) -> Parameter:
        return self.prior.shape if len(self.columns) else 1.0

    @property
    def parameters(self) -> dict[str, Parameter]:
        shape = {self.shape_name: self.shape} if self.shape_name else {}
        return {self.strength_name: self.strength, **shape}

    @property
    def shown_parameter(self) -> str:
        """The name of the one that users know as the strength, which is `scale` for any horseshoe."""
        return f"{self.prefix}scale" if self.prior.has_local_scales else self.strength_name

    def prior_with_defaults(self) -> Prior:
        design = self.design
        squares = design.total_weight * np.sum((design.z_sd[self.columns] / self.factors) ** 2)
        information = float(squares) / self.family.unit_noise_variance
        return self.prior.with_defaults(
            Columns(len(self.groups.sizes), information, not self.family.is_additive)
        )

    def default_strength(self) -> Hyperprior | R2:
        design = self.design
        if not self.family.is_additive:
            return self.prior.default_strength_under_link(self._signal, design.n - design.dof)
        return self.prior.default_strength(self._signal, design.y_sd, design.total_weight)

    def spread(self, values: Mapping[str, Any]) -> Any:
        return self.prior.spread(values["sigma"], values[self.strength_name])

    def shape_in(self, values: Mapping[str, Any]) -> Any:
        return values[self.shape_name] if self.shape_name else 1.0

    def held_prior(self, values: Mapping[str, float]) -> Prior:
        """The prior, with each of its parameters that is in `values` fixed there."""
        names = (name for name in self.prior.parameter_names if self.prefix + name in values)
        return self.prior.with_values(**{name: float(values[self.prefix + name]) for name in names})

    @cached_property
    def _signal(self) -> float:
        """Σⱼ var(Zⱼ)·Var(uⱼ), in units of the noise variance at σ = 1."""
        variance = self.design.z_sd[self.columns] ** 2
        return float(variance @ self.unit_prior.unit_variance(self.factors)) / self.family.unit_noise_variance
