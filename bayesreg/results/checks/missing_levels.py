"""Whether the other coefficients depend on why a category's levels are missing.

A gap may be a fact that acts on the response, and then its indicator belongs in the model. Or the response
may have caused the gap, and then the indicator biases the others. The data look the same either way.
"""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc, ndtri

from bayesreg._util.names import listing, quoted
from bayesreg._util.types import Floats, Indices
from bayesreg.results.checks.check import FALSE_ALARMS, Check, Fitted
from bayesreg.results.posterior import Posterior

_NAME = "missing levels"
_LARGEST_SHIFT = 1.0  # in posterior sds
_DRAWS_FOR_EACH_EFFECTIVE = 4


def missing_levels(fitted: Fitted) -> Check | None:
    """The shift is that of a Normal posterior, when it is conditioned on the indicators' having no effect."""
    posterior, design = fitted.posterior, fitted.posterior.design
    if not (design.usage.imputations and (markers := design.encoder.markers)):
        return None
    beta = posterior["beta"]
    varies = np.flatnonzero(np.ptp(beta, axis=0))
    is_marker = np.isin(varies, np.concatenate(list(markers.values())))
    own, others = varies[is_marker], varies[~is_marker]
    if not (len(own) and len(others)):
        return None

    weights = np.zeros(beta.shape[1])
    weights[own] = _clearest_combination(beta[:, own])
    combined = beta @ weights
    distance = combined.mean() / combined.std()
    affected = np.column_stack([beta[:, others], _overall_size(posterior, others)])
    covariances = (combined - combined.mean()) @ affected / posterior.count
    correlations = np.abs(covariances) / (affected.std(axis=0) * combined.std())
    worst = np.argmax(correlations)
    shift = float(correlations[worst] * distance)

    # There is some correlation by chance too, both in the rows and in the draws.
    noise = np.sqrt(1 / design.usage.rows_used + _DRAWS_FOR_EACH_EFFECTIVE / posterior.count)
    is_correlated = correlations[worst] > -ndtri(FALSE_ALARMS / (2 * len(correlations))) * noise
    has_effect = chdtrc(len(own), distance**2) < FALSE_ALARMS
    if not (is_correlated and has_effect and shift > _LARGEST_SHIFT):
        finding = "The indicators of missing levels make no clear difference to the other coefficients."
        return Check(_NAME, shift, True, finding)

    parts = {name: weights[columns] @ posterior.mean[columns] for name, columns in markers.items()}
    causes = [name for name, part in parts.items() if part >= max(parts.values()) / 2]
    moved = [*(f"the coefficient of {design.names[j]!r}" for j in others), "the size of the other effects"]
    return Check(
        _NAME,
        shift,
        False,
        f"The response differs in the rows that lack {listing(map(repr, causes))}. Without the indicators of "
        f"those gaps, {moved[worst]} would move by {shift:.1f} posterior sds, and the data cannot tell which "
        "is right.",
        'If a gap is a fact, such as no garage, fill it with a level of its own, such as "none". If the '
        f"level only went unrecorded, write C({quoted(causes[0])}, mark_missing=False) in the formula.",
        f"The other effects depend on why some rows lack {listing(causes)}, and the data cannot show why.",
    )


def _clearest_combination(draws: Floats) -> Floats:
    """The weights of the sum of these coefficients that lies the most sds from zero."""
    sds = draws.std(axis=0)
    correlations = np.atleast_2d(np.corrcoef(draws, rowvar=False))
    return np.linalg.lstsq(correlations, draws.mean(axis=0) / sds)[0] / sds


def _overall_size(posterior: Posterior, columns: Indices) -> Floats:
    """Each draw's fitted values, projected on their mean. It shows a bias that many columns share."""
    root = posterior.design.moments.root[:, columns]
    return posterior["beta"][:, columns] @ (root.T @ (root @ posterior.mean[columns]))
