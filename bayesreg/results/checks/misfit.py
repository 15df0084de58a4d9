"""Whether the responses look like draws from the fitted model."""

from __future__ import annotations

import math

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import or_one
from bayesreg.results.checks.check import FALSE_ALARMS, Check, Fitted
from bayesreg.results.posterior import Posterior

_FEWEST_ROWS = 10  # two values in fewer may be chance
_FEW_VALUES = 10
_MOST_ROWS, _DRAWS = 4000, 4
_LEAST_GAP, _LEAST_GAP_IN_A_QUARTER = 0.15, 0.2


def two_values(fitted: Fitted) -> Check | None:
    """A response of two classes, or of a few grades, under a family for measurements."""
    data, family = fitted.data, fitted.regression.family
    if data is None or family.response.is_discrete or family.is_partial or len(data.y) < _FEWEST_ROWS:
        return None
    name, count = "distinct responses", len(np.unique(data.y))
    if 2 < count <= _FEW_VALUES and len(data.y) >= _FEWEST_ROWS * count:
        return Check(
            name,
            count,
            True,
            f"The response takes only {count} values, so the intervals of single rows are rough.",
            "If they are grades, pass family=Ordinal() (--family ordinal).",
            f"The response takes only {count} values, and the model spreads its predictions smoothly between "
            "them. That does little harm to average effects, but its intervals for single rows are rough.",
        )
    if count != 2:
        return Check(name, count, True, f"The response takes {count:,} values.")
    return Check(
        name,
        count,
        False,
        f"The response takes only two values, which {family} noise cannot describe. Its predictions can lie "
        "beyond them, and its intervals are unreliable.",
        "For two classes, pass family=Bernoulli() (--family bernoulli).",
        "The response has only two values, but the model treats it as a measurement. A logistic regression "
        "would suit it.",
    )


def predictive_misfit(fitted: Fitted) -> Check | None:
    """The Kolmogorov distance from uniform of P(a new response ≤ y), over all rows and in each quarter.

    At one draw of the posterior those probabilities are uniform if the model is right, however many
    coefficients it has (Johnson 2007). The quarters are by that draw's linear predictor, so they show a curve
    or a changing spread.
    """
    posterior, data = fitted.posterior, fitted.data
    if (
        data is None
        or data.frequencies is not None
        or posterior.family.is_partial
        or len(data.y) < _FEWEST_ROWS
    ):
        return None
    rows = np.random.default_rng(0).permutation(len(data.y))[:_MOST_ROWS]
    by_draw = _probabilities(posterior, np.sort(rows))
    whole = np.mean([_distance(each) for each in by_draw])
    quarter = np.mean([max(map(_distance, np.array_split(each, 4))) for each in by_draw])
    whole_limit = max(_LEAST_GAP, _by_chance(len(rows), tests=1))
    quarter_limit = max(_LEAST_GAP_IN_A_QUARTER, _by_chance(len(rows) / 4, tests=4))
    is_local = whole <= whole_limit and quarter > quarter_limit
    gap, name = float(quarter if is_local else whole), "predictive fit"
    where = "In a quarter of the rows, by fitted value, the" if is_local else "The"
    size = f"{where} share of responses below a predicted quantile is off by up to {100 * gap:.0f} points."
    if whole <= whole_limit and not is_local:
        return Check(name, gap, True, size)
    return Check(
        name,
        gap,
        False,
        f"The responses do not look like draws from the model, so its intervals are unreliable. {size}",
        f"See br.plots.predictive(fit). {posterior.family.response.cure_for_misfit}",
        "The responses are not spread as the model assumes, so its intervals are unreliable.",
    )


def _probabilities(posterior: Posterior, rows: Indices) -> Floats:
    """By draw, and then in the order of that draw's linear predictor. A count's lies anywhere in its step."""
    data, draws = posterior.design.dataset, np.arange(_DRAWS) * posterior.count // _DRAWS
    parts = posterior.map_linear(lambda _, linear: linear, data.predictors.take(rows), draws)
    linear, family, sigma = np.vstack(list(parts)), posterior.family_at(draws), posterior.sigma[draws]
    y, precisions = data.y[rows, None], or_one(data.precisions, (rows, None))
    found, rng = family.cdf(y, linear, sigma, precisions), np.random.default_rng(0)
    if family.response.is_discrete:
        below = family.cdf(y - 1 / precisions, linear, sigma, precisions)
        found = below + rng.random(found.shape) * (found - below)
    ties = rng.random(linear.shape)  # the table may be sorted by y
    return np.take_along_axis(found, np.lexsort([ties, linear], axis=0), axis=0).T


def _distance(probabilities: Floats) -> float:
    count = len(probabilities)
    return float(np.abs(np.sort(probabilities) - (np.arange(count) + 0.5) / count).max() + 0.5 / count)


def _by_chance(rows: float, tests: int) -> float:
    """By the inequality of Dvoretzky, Kiefer and Wolfowitz."""
    return math.sqrt(math.log(2 * tests / FALSE_ALARMS) / (2 * rows))
