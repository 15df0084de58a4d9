"""The numbers at which an estimate holds the dispersion, the clusterings' scales and any local rates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.model import Regression
from bayesreg.priors.hyperpriors import Hyperprior

_COLUMNS_AT_ONCE = 1000


def learned_nuisances(regression: Regression) -> list[str]:
    """Those that an estimate needs a number for."""
    learned = (name for name, value in regression.nuisances.items() if isinstance(value, Hyperprior))
    return [name for name in learned if name not in regression.family.gaps]


def median_nuisances(regression: Regression, draws: Mapping[str, Any], sigma: float) -> dict[str, float]:
    """Each learned one, from a posterior. A scale is that which, at this σ, puts its sd at the median."""
    learned = learned_nuisances(regression)
    values = {name: float(np.median(draws[name])) for name in regression.family.parameters if name in learned}
    for block in regression.learned_effect_blocks:
        sds = np.asarray(draws["cluster_sd"])[..., block.position]
        values[block.scale_name] = float(np.median(sds)) / sigma
    return values


def median_factors(regression: Regression, draws: Mapping[str, Any]) -> Floats:
    """Each column's penalty factor, times the median of any rate of its own over that of the strength."""
    design, factors = regression.design, regression.design.factors.copy()
    for block in (block for block in regression.blocks if block.prior.has_local_rates):
        size = np.shape(draws["beta"])[:2]
        given: dict[str, Any] = regression.parameters | {name: draws[name] for name in regression.learned}
        values = {name: np.broadcast_to(each, size).ravel() for name, each in given.items()}
        strength = values[block.strength_name]
        for part in np.array_split(block.columns, 1 + len(block.columns) // _COLUMNS_AT_ONCE):
            u = design.penalized_draws(draws, part).reshape(len(strength), -1) / block.spread(values)[:, None]
            rates = strength[:, None] * block.prior.local_rates(u, factors[part], block.shape_in(values))
            factors[part] *= np.median(rates, axis=0) / np.median(strength)
    return factors


def holding_all(regression: Regression, values: Mapping[str, float]) -> Regression:
    """As `Regression.holding`, but it refuses to leave any without a number."""
    regression = regression.holding(values)
    if learned := learned_nuisances(regression):
        name = learned[0]
        if name in regression.family.parameters:
            example = f"{type(regression.family).__name__}({name}=2)"
        else:
            example = "cluster_scale=0.5, which is the clusters' sd" + " over σ" * regression.family.has_sigma
        raise BayesregError(
            f"This estimate needs a number for {name}, as in {example}. To hold it at its posterior median, "
            "use fit(...).map()."
        )
    return regression
