"""Whether the data dispute an informative prior."""

from __future__ import annotations

import numpy as np
from scipy import special

from bayesreg._util.text import number
from bayesreg.results.checks.check import Check, Fitted

_NAME = "informative prior"
_FALSE_ALARMS = 1e-3
_LEAST_SHARE = 0.05  # of the prior's variance. Below it, Monte Carlo error would hide what the data remove.


def informative_prior(fitted: Fitted) -> Check | None:
    """If the prior is right, the posterior mean strays from it with the variance that the data remove."""
    design, beta = fitted.regression.design, fitted.posterior["beta"]
    distances = {}
    for block in (block for block in fitted.regression.blocks if not block.prior.is_scaled):
        variance = block.prior.strength**2
        for j in block.columns[design.column_signs[block.columns] == 0].tolist():
            removed = max(variance - beta[:, j].var(), _LEAST_SHARE * variance)
            distances[design.names[j]] = float(
                abs(beta[:, j].mean() - block.prior.location) / np.sqrt(removed)
            )
    if not distances:
        return None
    name = max(distances, key=distances.__getitem__)
    figure = distances[name]
    finding = f"The data's estimate of {name!r} is {number(figure, 2)} sds from its informative prior"
    if 2 * special.ndtr(-figure) * len(distances) > _FALSE_ALARMS:
        return Check(_NAME, figure, True, f"{finding}.")
    return Check(
        _NAME,
        figure,
        False,
        f"{finding}, so the posterior is a compromise that neither supports.",
        "See that the prior has the column's units and baseline, and compare with a fit under Flat().",
        f"The data disagree with what was assumed beforehand about {name}, so its effect here lies between "
        "the two.",
    )
