"""Samplers know only priors about zero. So they draw b less its prior mean, whose fit joins the offset."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from bayesreg._util.matrices import centered_product
from bayesreg._util.types import Floats
from bayesreg.design.design import Design
from bayesreg.design.tables import column_sums
from bayesreg.model.block import BlockPrior
from bayesreg.model.regression import Regression


def about_zero(regression: Regression) -> Regression:
    """The regression of b − `location`, for a table with no gaps."""
    if not regression.location.any():
        return regression
    description = tuple(
        each._replace(prior=each.prior.with_values(mean=0.0))
        if isinstance(each, BlockPrior) and each.prior.location
        else each
        for each in regression.description
    )
    design = _less(regression.design, _beta(regression))
    return replace(regression, design=design, description=description, origin=regression.location)


def relocated(regression: Regression, draws: dict[str, Floats], sign: float = 1.0) -> dict[str, Floats]:
    """Its draws, from those of `about_zero(regression)`. A `sign` of −1 goes the other way."""
    if not regression.location.any():
        return draws
    beta = _beta(regression)
    steps = {f"{block.prefix}beta_scaled": regression.location[block.span] for block in regression.blocks}
    steps |= {"beta_scaled": regression.location, "beta": beta}
    if kind := regression.intercepts:
        steps[kind.name] = -kind.sign * beta @ regression.design.center
    return draws | {name: draws[name] + sign * step for name, step in steps.items() if name in draws}


def with_unseen(
    regression: Regression, draws: dict[str, Floats], rng: np.random.Generator
) -> dict[str, Floats]:
    """A fold's rows may leave a column constant. If its prior is informative, that is then its posterior."""
    design = regression.design
    for j in (j for j in design.unscaled if design.constant[j]):
        prior = regression.blocks[0 if design.blocks is None else design.blocks[j]].prior
        drawn = draw_with_signs(
            prior.location, prior.strength, design.column_signs[j], draws["beta"].shape[:2], rng
        )
        draws = draws | {"beta": draws["beta"] + drawn[..., None] * (np.arange(len(design.names)) == j)}
        if kind := regression.intercepts:
            draws[kind.name] = kind.moved(draws[kind.name], -drawn * design.center[j])
    return draws


def draw_with_signs(mean: float, sd: Any, signs: Any, size: Any, rng: np.random.Generator) -> Floats:
    """From an informative prior, cut off at zero where there is a sign."""
    from scipy.stats import truncnorm

    ends = np.where(signs > 0, -mean / sd, -np.inf), np.where(signs < 0, -mean / sd, np.inf)
    return truncnorm.rvs(*ends, mean, sd, size, random_state=rng)


def _beta(regression: Regression) -> Floats:
    design = regression.design
    return design.scaling.to_data(design.assemble(regression.location, np.zeros(len(design.unpenalized))))


def _less(design: Design, beta: Floats) -> Design:
    """With (X − center)·beta as a known part of the linear predictor."""
    if (data := design.data) is None:
        moments = design.moments
        root, offset = moments.root.copy(), moments.offset.copy()
        root[:, -1] -= root[:, :-1] @ beta
        offset[-1] -= (moments.mean[:-1] - design.center) @ beta
        statistics = replace(moments, root=root, offset=offset)
        return replace(design, statistics=statistics, given_scaling=design.scaling)
    used = np.flatnonzero(beta)
    known = centered_product(data.X[:, used], design.center[used], beta[used])
    data = replace(data, offset=known if data.offset is None else data.offset + known)
    return replace(design, data=data, statistics=column_sums(data), given_scaling=design.scaling)
