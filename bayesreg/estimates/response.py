"""The argument `scale` of a prediction."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from bayesreg.encoding.inverse import Inverse
from bayesreg.errors import BayesregError
from bayesreg.model import Regression


def inverse_for(regression: Regression, scale: Any) -> Inverse | None:
    """What `scale` asks to have undone, if anything. A probability is on the response's scale already."""
    if not isinstance(scale, str) or scale not in ("model", "response"):
        raise BayesregError(f'scale must be "model" or "response", not {scale!r}.')
    data, response = regression.design.data, regression.family.response
    outcome = regression.design.encoder.outcome
    if scale == "model" or response == "class" or isinstance(outcome.node, str):
        return None
    inverse = Inverse.of(outcome, np.zeros(0) if data is None else data.y)
    if data is None and math.isnan(inverse.degree):
        regression.design.rows(f"Checking that {outcome.text} can be undone")
    if response == "count" and inverse.degree != 1:
        raise cannot_undo(outcome.text)
    return inverse


def cannot_undo(outcome: str) -> BayesregError:
    return BayesregError(
        f'scale="response" (--scale response) cannot undo {outcome} under this likelihood. Transform the '
        "result of predict_draws."
    )
