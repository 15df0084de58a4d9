"""Where PyMC's chains start, and the units that they move in.

NUTS starts within ±1 of each variable's support point and takes unit steps, which suits no data's units in
particular. So its variables are those of standardised data.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayesreg._util.types import Floats
from bayesreg.design.design import Design
from bayesreg.model.block import Block
from bayesreg.model.effect_block import multiplier_sizes
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.model.nuisances import first_nuisances
from bayesreg.model.regression import Regression
from bayesreg.priors.hyperpriors import Hyperprior, typical_value


class Standardized(Transform):
    name = "standardized"

    def __init__(self, center: Any, scale: Any) -> None:
        self.center, self.scale = np.asarray(center, dtype=float), np.asarray(scale, dtype=float)

    def forward(self, value: Any, *inputs: Any) -> Any:
        return (value - self.center) / self.scale

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.center + self.scale * value

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        """A constant, which is left out so that a draw's log density does not depend on the transform."""
        return pt.zeros_like(value)


_AS_IT_IS = Standardized(0.0, 1.0)
_CARRIERS_OF_SIGNS = ("beta_scaled", "raw_beta_scaled", "beta_standard", "slab_beta_scaled")


class Signed(Standardized):
    """An entry with a sign goes through the softplus function, which keeps it on that side of its bound."""

    name = "signed"

    def __init__(self, plain: Standardized, signs: Floats, bounds: Floats) -> None:
        super().__init__(plain.center, plain.scale)
        self.plain, self.signs, self.bounds = plain, signs, bounds
        self.inside = np.maximum(signs * (self.center - bounds) / self.scale, 0.0)

    def forward(self, value: Any, *inputs: Any) -> Any:
        """A start that is not inside its bound gets a usual value."""
        depth = self.signs * (value - self.bounds) / self.scale
        inverse = pt.where(depth > 0, depth + pt.log1mexp(-pt.abs(depth)) - self.inside, 0.0)
        return pt.where(self.signs != 0, inverse, super().forward(value))

    def backward(self, value: Any, *inputs: Any) -> Any:
        signed = self.bounds + self.signs * self.scale * pt.softplus(value + self.inside)
        return pt.where(self.signs != 0, signed, super().backward(value))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return -np.abs(self.signs) * pt.softplus(-value - self.inside)


def standardize(model: pm.Model, regression: Regression, transforms: dict[str, Standardized]) -> None:
    """Change these free variables' transforms, in place. Any that the model lacks is passed over."""
    transforms, free = dict(transforms), {each.name for each in model.free_RVs}
    for block in (block for block in regression.blocks if regression.signs[block.span].any()):
        (name,) = free.intersection(block.prefix + name for name in _CARRIERS_OF_SIGNS)
        plain: Any = transforms.get(name) or getattr(model.rvs_to_transforms[model[name]], "plain", _AS_IT_IS)
        transforms[name] = Signed(plain, regression.signs[block.span], regression.bounds[block.span])
    for variable in model.free_RVs:
        if variable.name in transforms:
            del model.values_to_rvs[model.rvs_to_values[variable]]
            model.create_value_var(variable, transform=transforms[variable.name], default_transform=None)


class Start(NamedTuple):
    """A point at which the predictors explain nothing."""

    intercept: float
    sigma: float
    unit: float  # of the linear predictor, for a row of weight 1
    widenings: tuple[float, ...]  # one for each block

    @classmethod
    def of(cls, regression: Regression, *, has_likelihood: bool) -> Start:
        design = regression.design
        widenings = tuple(_widening(regression, each) for each in regression.blocks)
        if not regression.family.is_additive:
            return cls(regression.null_intercept(), 1.0, 1.0, widenings)
        is_learned = isinstance(regression.sigma, Hyperprior)
        sigma = (
            (design.y_sd * math.sqrt(design.mean_weight) or 1.0)
            if is_learned
            else typical_value(regression.sigma)
        )
        if has_likelihood:
            return cls(design.y_center, sigma, sigma, widenings)
        # The user's likelihood may take `mu` in y's units or through a link, where exp(mean of y) overflows.
        # So chains start at 0, with a σ that is wide enough for both: one that is too narrow traps them.
        wide = max(math.hypot(design.y_center, sigma), 1.0)
        return cls(0.0, wide if is_learned else sigma, min(sigma, 1.0), widenings)


def cluster_errors(regression: Regression) -> Floats:
    """Roughly, the standard error of each cluster's effect, over σ."""
    weights = regression.row_weights
    if not regression.family.is_additive:
        held = regression.holding(first_nuisances(regression))
        weights, _ = held.working(held.null_linear(), 1.0)
    least = 0.1 * weights.mean() * regression.clusters.by_effect(multiplier_sizes(regression.design)) ** 2
    return np.maximum(regression.clusters.totals(weights), least) ** -0.5


def has_unit_free_raw_coefficients(design: Design) -> bool:
    """Where σ is well known, coefficients that the data determine should not have to move with it."""
    return design.dof < 2 * len(design.penalized)


def _widening(regression: Regression, block: Block) -> float:
    """The factor by which the prior starts wider than at the middle of its hyperprior.

    Columns of very different sizes give the posterior two modes, as the small ones are shrunk to nothing or
    are not. A chain seldom leaves the one that it starts in, so that should be the heavier.
    """
    sizes = _sizes(block)
    is_learned = isinstance(block.parameters[block.shown_parameter], Hyperprior)
    if not is_learned or np.allclose(sizes, sizes[0], atol=0) or regression.design.y_sd == 0:
        return 1.0
    if block.prior.has_local_scales:  # whose tails are too heavy to hold a real effect down
        return float(np.sqrt(np.mean(sizes**2)) / sizes.min())
    best = NormalApproximation.of(regression).strengths[regression.blocks.index(block)]
    return float((best / typical_value(block.strength)) ** block.prior.strength_power)


def parameter_starts(regression: Regression, start: Start) -> dict[str, float]:
    """For those that do not start in the middle of their hyperpriors."""
    starts = {"sigma": start.sigma}
    for block, factor in zip(regression.blocks, start.widenings, strict=True):
        if factor != 1:
            power = 1 if block.prior.has_local_scales else block.prior.strength_power
            middle = typical_value(block.parameters[block.shown_parameter])
            starts[block.shown_parameter] = middle * factor ** (1 / power)
    return starts


def value_transforms(regression: Regression, start: Start) -> dict[str, Standardized]:
    """One for each variable that has units, in any form of the model."""
    design = regression.design
    # Jitter in all the coefficients together then moves the linear predictor by about one unit.
    unit = start.unit / math.sqrt(design.mean_weight if regression.family.is_additive else 1.0)
    share = unit / math.sqrt(1 + len(design.names))
    of_effects = share / regression.clusters.by_effect(multiplier_sizes(design))
    scales: dict[str, Any] = dict.fromkeys(["cluster_effect", "raw_cluster_effect"], of_effects)
    scales["beta_unpenalized"] = share / design.z_sd[design.unpenalized]
    for block, factor in zip(regression.blocks, start.widenings, strict=True):
        spread = factor * block.prior.spread(start.sigma, typical_value(block.strength))
        prior_sd, sizes = spread * regression.unit_sd[block.span], _sizes(block)
        own = {"beta_scaled": np.minimum(share / sizes, prior_sd)}
        if not has_unit_free_raw_coefficients(design):
            errors = unit / math.sqrt(design.n) / sizes
            own["raw_beta_scaled"] = np.minimum(share / sizes, np.hypot(prior_sd, errors))
        if factor != 1:  # these are multiplied by the spread, which may now be too wide for a large column
            own |= dict.fromkeys(["beta_standard", "slab_beta_scaled"], own["beta_scaled"] / prior_sd)
        scales |= {block.prefix + name: each for name, each in own.items()}
    found = {name: Standardized(0.0, scale) for name, scale in scales.items()}
    return found | {"intercept_centered": Standardized(start.intercept, share)}


def _sizes(block: Block) -> Floats:
    return block.groups.magnitudes(block.design.z_sd[block.columns])
