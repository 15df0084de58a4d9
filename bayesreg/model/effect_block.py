"""A block of random intercepts or slopes: each cluster's effect is Normal(0, (σ·scale)²)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bayesreg._util.checks import positive
from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.design.design import Design
from bayesreg.errors import BayesregError
from bayesreg.families.base import Family
from bayesreg.priors.hyperpriors import Beta, HalfCauchy, HalfNormal, Hyperprior, Jeffreys, Parameter, Pareto


class EffectBlock(NamedTuple):
    """One `(1 | site)` or `(0 + x | site)`. `Clusters` stands for its columns, unscaled and each alone."""

    name: str  # of its clustering
    position: int  # along the dimension `clustering`
    scale: Parameter

    @property
    def is_learned(self) -> bool:
        return isinstance(self.scale, Hyperprior)

    @property
    def scale_name(self) -> str:
        """Its key among the values at which a regression is held."""
        return f"cluster_scale[{self.name}]"

    @property
    def sd_name(self) -> str:
        """Its row in a summary."""
        return f"cluster_sd[{self.name}]"

    @property
    def variable(self) -> str:
        """The name of a learned scale in PyMC, which takes no user's text."""
        return f"cluster_scale_{self.position}"

    def holding(self, values: Mapping[str, float]) -> EffectBlock:
        return self._replace(scale=float(values[self.scale_name])) if self.scale_name in values else self


def effect_blocks(cluster_scale: Any, design: Design, family: Family) -> tuple[EffectBlock, ...]:
    """One for each grouping factor of the formula. `cluster_scale` is one value for all, or a dict by name.

    Under a link the default has a light tail, which keeps the posterior proper if every cluster is pure.
    By default, a slope adds about as much to the linear predictor as an intercept does.
    """
    names = [each.name for each in design.encoder.clusterings]
    if cluster_scale is not None and not names:
        raise BayesregError(
            "cluster_scale is for random intercepts. Add one to the formula, as in (1 | site)."
        )
    by_name = cluster_scale if isinstance(cluster_scale, Mapping) else dict.fromkeys(names, cluster_scale)
    if unknown := [name for name in by_name if name not in names]:
        raise BayesregError(
            f"cluster_scale names {unknown[0]!r}, and the clusters are of {listing(map(repr, names))}."
        )
    defaults = [
        HalfCauchy(design.mean_weight**-0.5 / size) if family.has_sigma else HalfNormal(2.5 / size)
        for size in multiplier_sizes(design).tolist()
    ]

    def checked(value: Any) -> Parameter:
        if isinstance(value, Jeffreys | Beta | Pareto):
            raise BayesregError(f"cluster_scale cannot have {value}. Give a number or another hyperprior.")
        return (
            value if isinstance(value, Hyperprior) else positive("cluster_scale", value, " or a hyperprior")
        )

    return tuple(
        EffectBlock(name, k, defaults[k] if by_name.get(name) is None else checked(by_name[name]))
        for k, name in enumerate(names)
    )


def multiplier_sizes(design: Design) -> Floats:
    """By clustering, the root mean square of what multiplies its effects."""
    statistics, columns = design.statistics, design.encoder.slope_columns
    sizes = np.hypot(statistics.mean, statistics.lengths / np.sqrt(design.total_weight))[columns]
    return np.where((columns < 0) | (sizes == 0), 1.0, sizes)
