"""The regression, with every default filled in."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesreg._util.checks import positive
from bayesreg._util.matrices import dense
from bayesreg._util.names import listing
from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats, Indices
from bayesreg.design.by_column import term_spans
from bayesreg.design.design import Design
from bayesreg.design.group_names import group_names
from bayesreg.design.groups import Groups
from bayesreg.design.implicit import ImplicitProblem
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.design.moments import Moments, compress
from bayesreg.design.sparse_columns import Columns
from bayesreg.encoding.dataset import or_one
from bayesreg.errors import BayesregError, refuse, warn
from bayesreg.families.base import INTERCEPT, Family, Intercepts
from bayesreg.families.row_likelihood import RowLikelihood
from bayesreg.model.block import REST, Block, BlockPrior, arranged
from bayesreg.model.clusters import Clusters
from bayesreg.model.effect_block import EffectBlock, effect_blocks
from bayesreg.model.kernel_rows import ClusterCells, KernelRows
from bayesreg.model.selectable import Selectable
from bayesreg.penalty import ColumnPenalty, Penalty
from bayesreg.priors.base import Prior, Strength
from bayesreg.priors.hyperpriors import R2, HalfCauchy, Hyperprior, Jeffreys, Parameter, require_unreserved
from bayesreg.priors.informative import Flat


@dataclass(frozen=True, eq=False)
class Regression:
    """y ~ family(offset + flat terms + a sum of blocks, σ). A block is of columns, or of cluster effects.

    A prior's strength may still be a rule such as "eb", which must become a number before sampling.
    """

    design: Design  # `arranged` for the blocks
    description: tuple[BlockPrior | EffectBlock, ...]  # of every block
    sigma: Parameter
    family: Family
    origin: Floats | None = None  # what has been taken from b, if its priors were moved to zero

    @classmethod
    def of(
        cls,
        design: Design,
        prior: Prior | Sequence[BlockPrior],
        sigma: Any,
        family: Family,
        cluster_scale: Any = None,
    ) -> Regression:
        """Check the parts, and fill in the defaults that depend on the data."""
        priors = (BlockPrior(prior),) if isinstance(prior, Prior) else tuple(prior)
        design, family = arranged(design, priors), family.with_defaults(design.encoder)
        has_point_mass = any(each.prior.has_point_mass for each in priors)
        _require_columns(design, may_all_be_flat=not has_point_mass)
        _require_signable(design)
        sigma = _checked_sigma(sigma, design, family, scaled=all(each.prior.sigma_power for each in priors))
        blocks = zip(priors, Block.each(design, family, priors), strict=True)
        priors = tuple(each._replace(prior=block.prior_with_defaults()) for each, block in blocks)
        effects = effect_blocks(cluster_scale, design, family)
        return cls(design, (*priors, *effects), sigma, family)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """Those of columns, in the order of b."""
        priors = [each for each in self.description if isinstance(each, BlockPrior)]
        return Block.each(self.design, self.family, priors)

    @cached_property
    def effect_blocks(self) -> tuple[EffectBlock, ...]:
        return tuple(each for each in self.description if isinstance(each, EffectBlock))

    @property
    def parameters(self) -> dict[str, Parameter]:
        """σ, every block's parameters and the family's, by their names in the posterior."""
        of_blocks = {name: each for block in self.blocks for name, each in block.parameters.items()}
        return {"sigma": self.sigma} | of_blocks | self.family.parameters

    @property
    def learned(self) -> list[str]:
        return [name for name, value in self.parameters.items() if isinstance(value, Hyperprior)]

    @property
    def is_least_squares(self) -> bool:
        """Whether the cross-products of X and y stand for the rows."""
        return self.family.is_least_squares and not self.has_clusters

    @property
    def intercepts(self) -> Intercepts | None:
        return self.family.intercepts if self.design.intercept else None

    @property
    def has_intercept(self) -> bool:
        """In its results. The design has one even where the family's baseline stands for it."""
        return self.intercepts is INTERCEPT

    # Clusters, and what else the likelihood depends on beside the coefficients and σ.

    @property
    def has_clusters(self) -> bool:
        return bool(self.effect_blocks)

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters.of(self.design)

    @property
    def nuisances(self) -> dict[str, Parameter]:
        """The effects' scales, the family's parameters and its gaps. An estimate holds all but the last."""
        scales = {block.scale_name: block.scale for block in self.effect_blocks}
        return scales | self.family.parameters | self.family.gaps

    @property
    def learned_effect_blocks(self) -> list[EffectBlock]:
        return [block for block in self.effect_blocks if block.is_learned]

    @property
    def learned_intercepts(self) -> list[EffectBlock]:
        """Those of `learned_effect_blocks` that are not slopes."""
        return [
            each
            for each in self.learned_effect_blocks
            if self.design.encoder.slope_columns[each.position] < 0
        ]

    @property
    def cluster_scales(self) -> Floats:
        """Of each block of effects, once they are held at numbers."""
        return np.array([block.scale for block in self.effect_blocks], dtype=float)

    @property
    def is_wide_with_clusters(self) -> bool:
        """Under Gaussian noise. Its one costly factorisation is then of the columns alone."""
        is_wide = len(self.factors) >= self.design.dof and not self.design.is_sparse
        return self.family.is_least_squares and self.has_clusters and is_wide

    def holding(self, values: Mapping[str, float]) -> Regression:
        """With each of `nuisances` that is in `values` fixed there."""
        if values.keys().isdisjoint(self.nuisances):
            return self
        held = {
            name: float(values[name]) if name in values else each for name, each in self.nuisances.items()
        }
        effects = tuple(block.holding(values) for block in self.effect_blocks)
        description = (*self.description[: len(self.blocks)], *effects)
        other = replace(self, family=self.family.holding(held), description=description)
        kept = ("columns", "penalized_columns", "clusters")
        vars(other).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return other

    def with_factors(self, factors: Floats) -> Regression:
        """With other positive factors for the penalised columns. The factorisations stay as they are."""
        if np.array_equal(factors, self.design.factors):
            return self
        design = replace(self.design, factors=factors)
        kept = ("reduced", "root", "scaling", "sparse_columns")
        vars(design).update({name: vars(self.design)[name] for name in kept if name in vars(self.design)})
        return replace(self, design=design)

    def take(self, rows: Indices, repeats: Floats | None = None, tables: int | None = None) -> Regression:
        """On some of its rows, from which the design is learned again."""
        return replace(self, design=self.design.take(rows, repeats, tables))

    def table(self, number: int) -> Regression:
        """Of one of a multiple imputation's completed tables."""
        return replace(self, design=self.design.table(number))

    @cached_property
    def completed(self) -> Regression:
        """Of one table with no gaps, for what needs no more: a check, or the choice of a prior."""
        return self.table(0) if self.design.tables else self

    @cached_property
    def stacked(self) -> Regression:
        """What an estimate minimises: under multiple imputation, the mean loss of the completed tables."""
        return replace(self, design=self.design.stacked) if self.design.tables else self

    def predictors_obstacle(self, lacking: str) -> str | None:
        if self.design.names:
            return None
        return f"The model is an intercept alone, with no coefficients, so {lacking}."

    def require_predictors(self, lacking: str) -> None:
        refuse(self.predictors_obstacle(lacking))

    def with_prior(self, prior: Prior) -> Regression:
        """With one block of all the columns."""
        block = BlockPrior(prior)
        return replace(self, design=arranged(self.design, [block]), description=(block, *self.effect_blocks))

    @property
    def rest(self) -> Block | None:
        """The block of the columns that no other names, which is the one that may have the default prior."""
        last = self.description[len(self.blocks) - 1]
        return self.blocks[-1] if isinstance(last, BlockPrior) and last.columns is None else None

    def with_rest(self, prior: Prior) -> Regression:
        """With this prior for `rest`, at its default strength. Neither prior may take columns together."""
        count = len(self.blocks)
        filled = BlockPrior(replace(self.blocks[-1], prior=prior).prior_with_defaults())
        return replace(self, description=(*self.description[: count - 1], filled, *self.effect_blocks))

    # For what is about one strength, such as a path or a rule.

    @property
    def has_rule(self) -> bool:
        return any(isinstance(block.prior.strength, str) for block in self.blocks)

    @property
    def several_blocks_obstacle(self) -> str | None:
        count = len(self.blocks)
        return f"This needs a model with one prior, and there are {count}." if count > 1 else None

    @property
    def only_block(self) -> Block:
        refuse(self.several_blocks_obstacle)
        return self.blocks[0]

    def with_strength(self, strength: Strength) -> Regression:
        """The same regression with another `lam` or `scale`. None is the prior's default."""
        block, (described, *effects) = self.only_block, self.description
        assert isinstance(described, BlockPrior)
        prior = block.prior.with_strength(block.default_strength() if strength is None else strength)
        return replace(self, description=(described._replace(prior=prior), *effects))

    # The penalised columns of all the blocks together.

    @cached_property
    def factors(self) -> Floats:
        """The penalty factors of the penalised columns."""
        return self.design.factors[self.design.penalized]

    @cached_property
    def location(self) -> Floats:
        """The centre of each one's prior."""
        return np.concatenate([np.full(len(block.columns), block.prior.location) for block in self.blocks])

    @cached_property
    def signs(self) -> Floats:
        """The side of its bound to which each is held, or 0. Its prior is that part of the block's."""
        return self.design.column_signs[self.design.penalized]

    @property
    def bounds(self) -> Floats:
        return np.zeros(len(self.factors)) if self.origin is None else -self.origin

    @property
    def groups(self) -> Groups:
        return self.design.groups

    @cached_property
    def selectable(self) -> Selectable:
        return Selectable.of(self.design, self.blocks)

    @property
    def mode_obstacle(self) -> str | None:
        """Why its priors equal no penalty, if any does not."""
        if self.signs.any() and not self.groups.are_single:
            return "The exact solver of the group lasso takes no signs. Use the posterior mean or median."
        return next(filter(None, (block.prior.mode_obstacle for block in self.blocks)), None)

    def prior_argument(self, held: Mapping[str, float]) -> Any:
        """What `prior=` would take for this model, with any parameters that are `held` at their numbers."""
        described = [each for each in self.description if isinstance(each, BlockPrior)]
        priors: dict[Any, Any] = {
            REST if each.columns is None else each.key or each.name: block.held_prior(held)
            for each, block in zip(described, self.blocks, strict=True)
        }
        is_flat, encoder = self.design.factors == 0, self.design.encoder
        if is_flat.any() and is_flat.all():
            return Flat()
        flat: tuple[str, ...] = ()
        for name, span in term_spans(encoder).items() if is_flat.any() else ():
            own = itertools.compress(encoder.names[span], is_flat[span])
            flat += (name,) if is_flat[span].all() else tuple(own)
        return priors[REST] if list(priors) == [REST] else priors | dict.fromkeys([flat] * bool(flat), Flat())

    def priors_in_words(self, held: Mapping[str, float] | None = None) -> str:
        """With any parameters that are `held` at their numbers."""
        said = [
            f"{block.held_prior(held or {})}{f' for {block.name}' if block.prefix else ''}"
            for block in self.blocks
        ]
        flat = np.setdiff1d(np.flatnonzero(self.design.factors == 0), self.design.treatment).tolist()
        if flat and len(self.factors):
            said.append(f"Flat() for {listing(dict.fromkeys(map(self.design.encoder.term_of, flat)))}")
        sides = {"positive": self.design.column_signs > 0, "negative": self.design.column_signs < 0}
        held_to = [
            f"{listing(self.design.names_of(np.flatnonzero(has)))} {side}"
            for side, has in sides.items()
            if has.any()
        ]
        return listing(said, most=len(said)) + f", with {'; and '.join(held_to)}" * bool(held_to)

    def penalties(self, held: Mapping[str, float], sigma: float) -> dict[str, Penalty]:
        """Each block's by its name, with the learned parameters at their numbers in `held`."""
        return {block.name: block.penalty(held, sigma) for block in self.blocks}

    def column_penalty(self, penalties: Mapping[str, Penalty]) -> ColumnPenalty:
        widths = [len(block.columns) for block in self.blocks]
        pairs = [(penalties[block.name].l1, penalties[block.name].l2) for block in self.blocks]
        l1, l2 = np.repeat(pairs, widths, axis=0).T * self.factors
        return ColumnPenalty(l1, l2, self.groups, self.location, self.signs)

    def uniform_penalty(self, penalty: Penalty) -> ColumnPenalty:
        """The same for every column, times its factor."""
        return ColumnPenalty.of(penalty, self.factors, self.groups, self.signs)

    def column_spreads(self, sigma: Any, strengths: Floats) -> Floats:
        """Each penalised column's spread, given a strength for each block. Both run along the first axis."""
        spreads = [
            block.prior.spread(sigma, each) for block, each in zip(self.blocks, strengths, strict=True)
        ]
        return np.repeat(spreads, [len(block.columns) for block in self.blocks], axis=0)

    @cached_property
    def unit_sd(self) -> Floats:
        """Each penalised coefficient's prior sd at a spread of 1."""
        variances = [block.unit_prior.unit_variance(block.factors) for block in self.blocks]
        return np.sqrt(np.concatenate(variances))

    @property
    def tail_index(self) -> float:
        """That of the prior with the heaviest tails."""
        return min(block.prior.tail_index for block in self.blocks)

    @property
    def has_point_mass(self) -> bool:
        return any(block.prior.has_point_mass and len(block.columns) for block in self.blocks)

    @property
    def favors_sparsity(self) -> bool:
        """Whether a few coefficients can grow while the others stay near zero."""
        declared = self.has_point_mass or any(block.prior.has_local_scales for block in self.blocks)
        return declared or math.isfinite(self.tail_index)

    @property
    def dims(self) -> str:
        """The dimension of `beta_scaled`."""
        return "coef" if self.design.penalizes_all_in_order else "penalized_coef"

    @property
    def coords(self) -> dict[str, list[str]]:
        design = self.design
        coords = {"coef": list(design.names), self.dims: design.names_of(design.penalized)}
        coords |= self.family.coords
        if len(design.unpenalized):
            coords["unpenalized_coef"] = design.names_of(design.unpenalized)
        if any(block.prior.has_point_mass for block in self.blocks):
            coords["coef_group"] = self.selectable.names
        if clusterings := design.encoder.clusterings:
            coords["clustering"] = [each.name for each in clusterings]
            coords["cluster"] = [label for each in clusterings for label in each.labels]
        for block in (block for block in self.blocks if block.prefix):
            coords[block.dims] = design.names_of(block.columns)
            if block.prior.has_point_mass:
                coords[f"{block.dims}_group"] = group_names(design)[block.group_span]
        return coords

    # The rows themselves, for the families that have no sufficient statistics.

    @property
    def flats(self) -> int:
        """How many coefficients have a flat prior: the intercept, then the unpenalised columns."""
        return self.design.n - self.design.dof

    @property
    def flat_parameters(self) -> int:
        """As `flats`, with any baseline's parameters in the intercept's place."""
        return self.flats + self.family.further_flats

    @cached_property
    def row_likelihood(self) -> RowLikelihood:
        return self.family.given(self.design.rows(type(self.family).__name__))

    @cached_property
    def columns(self) -> Columns:
        """One row for each column of the model: the `flats`, then the penalised columns of Z."""
        design = self.design
        X, used = design.rows(type(self.family).__name__).X, np.append(design.unpenalized, design.penalized)
        if design.is_sparse:
            return (
                design.sparse_columns[used].after_ones() if design.intercept else design.sparse_columns[used]
            )
        require_memory(7.0 * X.size, f"A {type(self.family).__name__} model", "Use fewer rows or columns.")
        columns = np.ones((design.intercept + len(used), design.n))
        columns[int(design.intercept) :] = design.scaled_columns(used).T
        return columns

    @cached_property
    def penalized_columns(self) -> Columns:
        return self.columns[self.flats :]

    @property
    def flat_columns(self) -> Floats:
        return dense(self.columns[: self.flats])

    @property
    def y(self) -> Floats:
        """Less any offset that is in its units."""
        return self.design.rows(type(self.family).__name__).net_y

    @property
    def offset(self) -> Floats | None:
        """Any offset that `y` has not allowed for."""
        return self.design.dataset.link_offset

    @property
    def has_link_offset(self) -> bool:
        """Whether there is an `offset`. This needs no rows."""
        return self.design.encoder.has_offset and not self.family.is_additive

    def linear(self, stacked: Floats, effects: Floats | None = None) -> Floats:
        """The linear predictor of `y`, from coefficients in the order of `columns`, and any effects."""
        linear = stacked @ self.columns
        if self.offset is not None:
            linear += self.offset
        return linear + self.clusters.of_rows(effects) if effects is not None and len(effects) else linear

    def log_likelihood(self, linear: Floats, sigma: float) -> Floats:
        """Of each row, along the last axis of `linear`. The family's parameters must be numbers."""
        return self.row_likelihood.log_likelihood(linear, sigma)

    @cached_property
    def observations(self) -> Floats:
        """How many each row stands for, as its repeats and its trials do."""
        data = self.design.dataset
        trials = or_one(data.precisions) if self.family.response.is_discrete else 1.0
        return trials * (np.ones(len(data.y)) if data.repeats is None else data.repeats.astype(float))

    def null_linear(self) -> Floats:
        """The linear predictor of `null_intercept` and any offset."""
        linear = np.full(self.design.n, self.null_intercept())
        return linear if self.offset is None else linear + self.offset

    def null_intercept(self) -> float:
        return self.row_likelihood.null_intercept() if self.design.intercept else 0.0

    @cached_property
    def row_weights(self) -> Floats:
        weights = self.design.dataset.weights
        return np.ones(self.design.n) if weights is None else weights

    @property
    def all_rows(self) -> KernelRows:
        return KernelRows(self.columns, self.y, self.row_weights, self.clusters, self.offset)

    @cached_property
    def reduced_rows(self) -> KernelRows:
        """Of a least squares whose flat coefficients are integrated out. The last row holds its floor."""
        reduced = self.design.reduced
        columns, y = np.pad(reduced.Z.T, ((0, 0), (0, 1))), np.append(reduced.y, math.sqrt(reduced.floor))
        none = Clusters(np.zeros((0, len(y)), np.intp), self.clusters.edges, np.zeros((0, len(y))))
        return KernelRows(np.ascontiguousarray(columns), y, np.ones(len(y)), none)

    @cached_property
    def kernel_rows(self) -> KernelRows:
        """For latent weights: all the rows, or as few as can stand for them."""
        rows = self.all_rows
        if self.family.is_least_squares and self.has_clusters and not self.design.is_sparse:
            cells = ClusterCells.of(self.clusters)
            each = 1 + np.sum(self.design.encoder.slope_columns >= 0)
            if each * cells.of_rows.count + len(self.columns) < 0.8 * self.design.n:
                return rows.summarized(cells)
        return rows

    def linearized(self, linear: Floats, sigma: float) -> ReducedProblem:
        """The weighted least squares whose gradient at this linear predictor is the likelihood's.

        Any cluster effects are profiled out of it. Every one of `nuisances` must be a number.
        """
        if self.design.is_sparse:
            return self.implicit_problem(*self.working(linear, sigma))
        if self.has_clusters:
            root = compress(self.working_rows(linear, sigma))
        else:
            weights, working_y = self.working(linear, sigma)
            moments = Moments.of(self.columns.T, working_y, weights)
            root = np.vstack([moments.root, math.sqrt(moments.weight) * moments.mean])
            del moments  # for wide data its root is as large as X
        return self.reduced_from(root)

    def implicit_problem(self, weights: Floats, y: Floats) -> ImplicitProblem:
        """The weighted least squares of y on sparse `columns`, with any cluster effects profiled out."""
        whiten = self.clusters.whitener(weights, self.cluster_scales) if self.has_clusters else None
        penalized, flat = self.penalized_columns, self.flat_columns.T
        return ImplicitProblem.weighted(penalized, flat, y, self._flat_names, np.sqrt(weights), whiten)

    def working_rows(self, linear: Floats, sigma: float, used: Indices | slice = slice(None)) -> Floats:
        """That least squares, as unweighted rows of the `used` columns and then the response."""
        weights, working_y = self.working(linear, sigma)
        table = np.vstack([self.columns[used], working_y]).T
        if self.has_clusters:
            return self.clusters.whitened(table, weights, self.cluster_scales)
        table *= np.sqrt(weights)[:, None]
        return table

    def reduced_from(self, root: Floats) -> ReducedProblem:
        """From rows that hold `columns` and then the response."""
        return ReducedProblem.of(
            root[:, self.flats : -1], root[:, : self.flats], root[:, -1], self._flat_names
        )

    @property
    def _flat_names(self) -> list[str]:
        return ["intercept"] * self.design.intercept + self.design.names_of(self.design.unpenalized)

    def profiled_effects(self, linear: Floats, sigma: float, stacked: Floats) -> Floats:
        """The cluster effects that go with these coefficients in `linearized(linear, sigma)`."""
        if not self.has_clusters:
            return np.zeros(0)
        weights, working_y = self.working(linear, sigma)
        return self.clusters.fitted(working_y - stacked @ self.columns, weights, self.cluster_scales)

    def working(self, linear: Floats, sigma: float) -> tuple[Floats, Floats]:
        """The family's working weights, and its working response less any offset."""
        weights, working_y = self.row_likelihood.working(linear, sigma)
        return weights, working_y if self.offset is None else working_y - self.offset


def _checked_sigma(sigma: Any, design: Design, family: Family, *, scaled: bool) -> Parameter:
    """`scaled` says that every prior's width is a multiple of σ, which keeps Jeffreys' prior proper."""
    if not family.has_sigma:
        if sigma is not None:
            name = type(family).__name__
            raise BayesregError(
                f"{name}() has no noise parameter. Leave out sigma= (--sigma), or use family=Gaussian() "
                "(--family gaussian)."
            )
        return 1.0
    if isinstance(sigma, R2):
        raise BayesregError("R2 is for lam only. Give sigma a number or another hyperprior.")
    require_unreserved("sigma", sigma)
    if sigma is None:
        # A constant y has no scale to offer; the check for a proper posterior explains that.
        size = design.y_sd * math.sqrt(design.mean_weight)
        return Jeffreys() if scaled or size == 0 else HalfCauchy(size)
    return sigma if isinstance(sigma, Hyperprior) else positive("sigma", sigma, " or a hyperprior")


def _require_columns(design: Design, *, may_all_be_flat: bool) -> None:
    if design.dof < 1:
        raise BayesregError(
            f"Too few rows: the intercept and unpenalised columns use up all {design.n}. Give more rows."
        )
    if not design.names:
        return
    constant = listing(map(repr, design.names_of(np.flatnonzero(design.constant))))
    if design.constant.all():
        raise BayesregError(f"Every predictor is constant ({constant}), so there is nothing to regress on.")
    if len(design.penalized) == 0 and not may_all_be_flat:
        raise BayesregError(
            "Every penalty_factor= (--penalty-factor) is 0, so the prior has nothing to act on. Penalise a "
            "column."
        )
    if design.constant.any():
        warn(f"Constant, and so given a coefficient of 0: {constant}.")


def _require_signable(design: Design) -> None:
    """A sign is of one coefficient in b, which must be its column's own."""
    if design.signs is None:
        return
    if design.treatment:
        raise BayesregError(
            "treatment= (--treatment) spreads its adjustment over the controls' coefficients, so they could "
            "not keep their signs. Leave out one of the two."
        )
    for name in design.names_of(np.flatnonzero((design.signs != 0) & (design.factors == 0))):
        raise BayesregError(
            f"{name!r} is unpenalised, and a sign needs a proper prior. Give it a wide Informative(0, sd)."
        )
    sizes = np.append(design.groups.sizes, 1)[design.column_groups]
    for name in design.names_of(np.flatnonzero((design.signs != 0) & (sizes > 1))):
        raise BayesregError(
            f"{name!r} is in a group, whose prior takes no account of single columns, so it can have no "
            "sign. Give its term another prior."
        )
