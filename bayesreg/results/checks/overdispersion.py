"""Whether counts vary more than their family allows, which makes its intervals too narrow."""

from __future__ import annotations

import numpy as np
from scipy.special import gammaincc

from bayesreg._util.text import number
from bayesreg.encoding.dataset import or_one
from bayesreg.results.checks.check import FALSE_ALARMS, Check, Fitted

_NAME = "overdispersion"
_LEAST_RATIO = 1.25  # below it the intervals are at most a tenth too narrow


def overdispersion(fitted: Fitted) -> Check | None:
    """Pearson's statistic, over what the family gives at the fitted means.

    The means have seen the counts, which can only hide overdispersion. No square is divided by less than 1,
    or one count where few were expected would decide the matter.
    """
    family, data = fitted.regression.family, fitted.data
    if data is None or not family.cure_for_overdispersion:
        return None
    trials, weights = or_one(data.precisions), or_one(data.frequencies) * np.ones(len(data.y))
    mean = family.mean(fitted.linear)
    residual, allowed = trials * (data.y - mean), trials * family.variance(mean)
    unit = np.maximum(allowed, 1.0)
    observed, expected = weights @ (residual / np.sqrt(unit)) ** 2, weights @ (allowed / unit)
    # A weight may count copies of a row, or stress a single one. Allow for whichever varies more.
    variance = np.maximum(weights, weights**2) @ (allowed / unit * (1 + 2 * allowed) / unit)
    ratio, chance = observed / expected, gammaincc(expected**2 / variance, observed * expected / variance)
    size = f"variance about the fitted means is {number(ratio, 3)} times what {family} allows"
    if ratio <= _LEAST_RATIO or chance > FALSE_ALARMS:
        return Check(_NAME, ratio, True, f"The counts' {size}.")
    return Check(
        _NAME,
        ratio,
        False,
        f"The counts are overdispersed: their {size}, so the intervals are too narrow.",
        family.cure_for_overdispersion.instruction,
        "The counts vary more than this model allows, so its effects look surer than they are. "
        f"{family.cure_for_overdispersion.model} would allow for that.",
    )
