"""Whether the other effects depend on why a category's levels are missing.

A gap may be a fact that acts on the response, and then its indicator belongs in the model. Or the response
may have caused the gap, and then the indicator biases the others. The data look the same either way.
"""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc

from bayesreg._util.names import listing, quoted
from bayesreg._util.types import Floats
from bayesreg.results.checks.check import FALSE_ALARMS, Check, Fitted

_NAME = "missing levels"
_LARGEST_SHIFT = 1.0  # in posterior sds


def missing_levels(fitted: Fitted) -> Check | None:
    """The size of the other effects is the projection of their part of the linear predictor on its mean.

    In least squares, leaving the indicators out would add the projection of their own part to it.
    """
    posterior, design = fitted.posterior, fitted.posterior.design
    if not (design.usage.imputations and (markers := design.encoder.markers)):
        return None
    beta, mean, root = posterior["beta"], posterior.mean, design.moments.root[:, :-1]
    is_marker = np.isin(np.arange(len(mean)), np.concatenate(list(markers.values())))
    own, others = root @ (mean * is_marker), root @ (mean * ~is_marker)
    if not (own.any() and others.any()):
        return None
    sizes = beta @ ((others @ root) * ~is_marker)
    shift = float(abs(own @ others) / sizes.std())
    correlation = own @ others / (np.linalg.norm(own) * np.linalg.norm(others))
    chance = max(chdtrc(1, design.counted_rows * correlation**2), _chance_of_no_effect(beta[:, is_marker]))
    if shift <= _LARGEST_SHIFT or chance > FALSE_ALARMS:
        finding = "The indicators of missing levels change the other effects by little, or only by chance."
        return Check(_NAME, shift, True, finding)

    parts = {name: abs(others @ root[:, columns] @ mean[columns]) for name, columns in markers.items()}
    causes = [name for name, part in parts.items() if part >= max(parts.values()) / 4]
    first = quoted(causes[0])
    return Check(
        _NAME,
        shift,
        False,
        f"The response differs in the rows that lack {listing(map(repr, causes))}. The indicators of those "
        f"gaps change the size of the other effects by about {shift:.1f} posterior sds, which is a bias if "
        "the response caused the gaps.",
        'Where a gap is a fact, such as no garage, fill it with a level of its own, such as "none". Where a '
        "level only went unrecorded, leave out the indicator, with a formula such as "
        f"y ~ . - {first} + C({first}, mark_missing=False).",
        f"The other effects depend on why some rows lack {listing(causes)}, and the data cannot show why.",
    )


def _chance_of_no_effect(draws: Floats) -> float:
    """By Wald's test of them all, since the gaps of several columns are often in the same rows."""
    draws = draws[:, np.ptp(draws, axis=0) > 0]
    distances = draws.mean(axis=0) / draws.std(axis=0)
    correlations = np.atleast_2d(np.corrcoef(draws, rowvar=False))
    return chdtrc(len(distances), distances @ np.linalg.lstsq(correlations, distances)[0])
