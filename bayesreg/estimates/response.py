"""The argument `scale` of a prediction."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from bayesreg.encoding.formula.expressions import Expression
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.errors import BayesregError
from bayesreg.model import Regression


@dataclass(frozen=True)
class Outcome:
    """The left side of a formula, if predictions are of it and not of its column. It holds no rows."""

    expression: Expression | None
    obstacle: str | None = None  # why it cannot be undone

    @classmethod
    def of(cls, regression: Regression) -> Outcome:
        """A probability is on the response's scale already."""
        encoder = regression.design.encoder
        expression = encoder.outcome
        response = regression.family.response
        if response.event(encoder) or response.has_baseline or isinstance(expression.node, str):
            return cls(None)
        return cls(expression, _obstacle(regression, expression))

    def inverse(self, scale: Any) -> Inverse | None:
        """What `scale` asks to have undone, if anything."""
        if not isinstance(scale, str) or scale not in ("model", "response"):
            raise BayesregError(f'scale must be "model" or "response", not {scale!r}.')
        if scale == "model" or self.expression is None:
            return None
        if self.obstacle:
            raise BayesregError(self.obstacle)
        return Inverse.of(self.expression)


def cannot_undo(outcome: str) -> str:
    return (
        f'scale="response" (--scale response) cannot undo {outcome} under this likelihood. Transform the '
        "result of predict_draws."
    )


def _obstacle(regression: Regression, expression: Expression) -> str | None:
    """An inverse must give back the training values, which a reciprocal of negative numbers does not."""
    is_invertible, inverse = regression.design.traits.is_invertible, Inverse.of(expression)
    if inverse is None or is_invertible is False:
        return (
            f'scale="response" (--scale response) cannot undo {expression.text}. It undoes logarithms, '
            "roots, powers that are not even, reciprocals of positive numbers, logits and arithmetic with "
            "constants, of one column."
        )
    if is_invertible is None and math.isnan(inverse.degree):
        return regression.design.rows_obstacle(f"Checking that {expression.text} can be undone")
    family = regression.family
    may_be_additive = family.is_additive or not (family.is_built_in or family.response.is_discrete)
    if inverse.degree != 1 and not may_be_additive:
        return cannot_undo(expression.text)
    return None
