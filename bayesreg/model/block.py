"""A block of columns that share a prior. The linear predictor is a sum of these and of blocks of effects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.design.design import Design
from bayesreg.design.groups import Groups
from bayesreg.families.base import Family
from bayesreg.penalty import Penalty
from bayesreg.priors.base import Columns, Prior
from bayesreg.priors.hyperpriors import R2, Hyperprior, InducedByR2, Parameter

REST = "."  # the key of the columns that no other names


class BlockPrior(NamedTuple):
    """A block as the model describes it. Unlike a `Block`, it outlives a change of rows."""

    prior: Prior
    name: str = "rest"  # with several blocks, it starts the names of its parameters, as in "genes_scale"
    columns: tuple[int, ...] | None = None  # of the design. None is all that no other block has.
    is_scaled: bool = True  # as the design's `standardize` says. Otherwise its prior is in the data's units.
    key: str | tuple[str, ...] = ""  # as the user wrote it, if that is not its name


def one_or_each(by_block: Mapping[str, Any]) -> Any:
    """As users see it: a lone block's value, or else a dict by name."""
    return dict(by_block) if len(by_block) > 1 else next(iter(by_block.values()))


def arranged(design: Design, priors: Sequence[BlockPrior]) -> Design:
    """The design with each block's own columns, groups and scaling."""
    count = len(design.names)
    blocks = _block_of_each_column(priors, design)
    is_unscaled = np.isin(blocks, [k for k, each in enumerate(priors) if not each.is_scaled])
    unscaled = np.flatnonzero(is_unscaled & (design.factors > 0))
    given = [each.prior.group_labels(design.encoder) for each in priors]
    labels = None
    if any(each is not None for each in given):
        own = np.array([np.arange(count) if each is None else each for each in given])
        labels = count * blocks + own[blocks, np.arange(count)]
    return design.arranged(labels, blocks if priors[1:] else None, tuple(unscaled.tolist()))


def _block_of_each_column(priors: Sequence[BlockPrior], design: Design) -> Indices:
    count = len(design.names)
    if len({each.name for each in priors}) < len(priors):
        raise ValueError("two blocks have the same name")
    named = [j for each in priors for j in each.columns or ()]
    rest = [k for k, each in enumerate(priors) if each.columns is None]
    are_apart = len(set(named)) == len(named) and set(named) <= set(range(count)) and len(rest) <= 1
    if not are_apart or (
        not rest and np.delete(design.factors, named).any()
    ):  # an unpenalised one needs none
        raise ValueError("every column must be in exactly one block")
    blocks = np.full(count, rest[0] if rest else 0, dtype=np.intp)
    for k, each in enumerate(priors):
        blocks[list(each.columns or ())] = k
    return blocks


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
    prefix: str  # of its variables' names. A lone block's have none.

    @classmethod
    def each(cls, design: Design, family: Family, priors: Sequence[BlockPrior]) -> tuple[Block, ...]:
        """In a design that is `arranged` for them."""
        owners = np.zeros(len(design.penalized)) if design.blocks is None else design.blocks[design.penalized]
        edges = np.searchsorted(owners, np.arange(len(priors) + 1)).tolist()
        return tuple(
            cls(design, family, prior, name, slice(*edges[k : k + 2]), f"{name}_" if priors[1:] else "")
            for k, (prior, name, *_) in enumerate(priors)
        )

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

    @cached_property
    def group_span(self) -> slice:
        """Its place among the design's groups."""
        first = int(np.searchsorted(self.design.groups.firsts, self.span.start))
        return slice(first, first + len(self.groups.sizes))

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
        """With no columns the prior has nothing to act on, and its strength is None."""
        if len(self.columns) == 0:
            return self.prior.with_strength(None)
        design = self.design
        squares = design.total_weight * np.sum((design.z_sd[self.columns] / self.factors) ** 2)
        information = float(squares) / self.family.unit_noise_variance
        columns = Columns(len(self.groups.sizes), information, not self.family.is_additive)
        prior = self.prior.with_defaults(columns)
        if prior.strength is None:
            return prior.with_strength(replace(self, prior=prior).default_strength())
        return prior

    def default_strength(self) -> Hyperprior | R2:
        design = self.design
        if not self.family.is_additive:
            flats = design.n - design.dof + self.family.further_flats
            columns_per_row = len(self.columns) / design.counted_rows
            return self.prior.default_strength_under_link(self._signal, flats, columns_per_row)
        return self.prior.default_strength(self._signal, design.y_sd, design.total_weight)

    def spread(self, values: Mapping[str, Any]) -> Any:
        return self.prior.spread(values["sigma"], values[self.strength_name])

    def shape_in(self, values: Mapping[str, Any]) -> Any:
        return values[self.shape_name] if self.shape_name else 1.0

    def held_prior(self, values: Mapping[str, float]) -> Prior:
        """The prior, with each of its parameters that is in `values` fixed there."""
        names = (name for name in self.prior.parameter_names if self.prefix + name in values)
        return self.prior.with_values(**{name: float(values[self.prefix + name]) for name in names})

    def penalty(self, values: Mapping[str, float], sigma: float) -> Penalty:
        """That whose minimiser is the mode, with its learned parameters at these values."""
        return self.held_prior(values).penalty(sigma=sigma) if len(self.columns) else Penalty()

    @cached_property
    def _signal(self) -> float:
        """Σⱼ var(Zⱼ)·Var(uⱼ), in units of the noise variance at σ = 1."""
        variance = self.design.z_sd[self.columns] ** 2
        return float(variance @ self.unit_prior.unit_variance(self.factors)) / self.family.unit_noise_variance
