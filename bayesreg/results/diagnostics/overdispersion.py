"""Whether counts vary more than their family allows, which makes its intervals too narrow."""

from __future__ import annotations

import numpy as np
from scipy.special import gammaincc

from bayesreg._util.text import number
from bayesreg.encoding.dataset import or_one
from bayesreg.errors import warn
from bayesreg.results.posterior import Posterior

_DRAWS = 32
_LEAST_RATIO = 1.25  # below it the intervals are at most a tenth too narrow
_FALSE_ALARMS = 1e-4


def warn_if_overdispersed(posterior: Posterior) -> None:
    if message := overdispersion(posterior):
        warn(message)


def overdispersion(posterior: Posterior) -> str | None:
    """The fault and its cure, if Pearson's statistic is far above what the family gives at the fitted means.

    The means have seen the counts, which can only hide overdispersion. No square is divided by less than 1,
    or one count where few were expected would decide the matter.
    """
    family = posterior.family
    if not family.cure_for_overdispersion:
        return None
    data = posterior.design.dataset
    trials, weights = or_one(data.precisions), or_one(data.frequencies) * np.ones(len(data.y))
    draws = np.unique(np.arange(_DRAWS) * posterior.count // _DRAWS)
    linear = posterior.map_linear(lambda _, linear: linear.mean(axis=1), data.predictors, draws)
    mean = family.mean(np.concatenate(list(linear)))
    residual, allowed = trials * (data.y - mean), trials * family.variance(mean)
    unit = np.maximum(allowed, 1.0)
    observed, expected = weights @ (residual / np.sqrt(unit)) ** 2, weights @ (allowed / unit)
    if not observed > _LEAST_RATIO * expected > 0:
        return None
    # A weight may count copies of a row, or stress a single one. Allow for whichever varies more.
    variance = np.maximum(weights, weights**2) @ (allowed / unit * (1 + 2 * allowed) / unit)
    if gammaincc(expected**2 / variance, observed * expected / variance) > _FALSE_ALARMS:
        return None
    ratio = number(float(observed / expected), 3)
    return (
        f"The counts are overdispersed: their variance about the fitted means is {ratio} "
        f"times what {family} allows, so the intervals are too narrow. "
        f"{family.cure_for_overdispersion.instruction}"
    )
