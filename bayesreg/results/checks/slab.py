"""Whether a slab of fixed width is so narrow that σ has grown to make room for the effects."""

from __future__ import annotations

import math

import numpy as np

from bayesreg._util.text import number
from bayesreg.results.checks.check import Check, Fitted

_NAME = "slab width"
_LEAST_RATIO = 1.1
_STANDARD_ERRORS = 2.0  # of a noise sd, as estimated from so many rows
_DRAWS = 32


def slab_width(fitted: Fitted) -> Check | None:
    """σ over the value that the residuals alone would give it. The slab's width is a multiple of σ."""
    posterior, data = fitted.posterior, fitted.data
    slabs = [block.prior for block in posterior.regression.blocks if block.prior.has_fixed_slab]
    if data is None or not slabs or "sigma" not in posterior.learned:
        return None
    draws = np.arange(_DRAWS) * posterior.count // _DRAWS
    linear = np.vstack(list(posterior.map_linear(lambda _, each: each, data.predictors, draws)))
    family, weights = fitted.regression.family, fitted.regression.row_weights
    shares = []
    for each, sigma in zip(linear.T, posterior.sigma[draws], strict=True):
        working_weights, y = family.working(data.y, each, sigma, weights)
        shares.append(np.mean(working_weights * ((y - each) / sigma) ** 2))
    ratio = float(np.mean(shares) ** -0.5)
    size = f"sigma is {number(ratio, 3)} times what the residuals show"
    if ratio <= max(_LEAST_RATIO, 1 + _STANDARD_ERRORS / math.sqrt(2 * len(data.y))):
        return Check(_NAME, ratio, True, f"{size}.")
    return Check(
        _NAME,
        ratio,
        False,
        f"The slab of {slabs[0]} is too narrow for the largest effects, so {size}, and every interval is "
        "too wide.",
        "Widen the slab, or leave it at its default.",
        "The prior is too narrow for the largest effects, so the model overstates the noise and every "
        "interval is too wide.",
    )
