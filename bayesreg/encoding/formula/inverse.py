"""Undoing the left side of a formula, such as log(y)."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats
from bayesreg.encoding.formula.expressions import Call, Expression, Node, columns_of

_LOG_BASES = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


class Step(NamedTuple):
    """The inverse of one function. A value that the function never gives goes to the nearest that it does.

    Attributes
    ----------
    slope
        Of a straight line; of the exponent of an exponential; and otherwise just the sign of the slope.
    degree
        The k for which it grows as |z|^k: 0 if it is bounded, infinity for an exponential, and NaN if it is
        infinite at a finite z.
    """

    undo: Callable[[Floats], Floats]
    slope: float
    degree: float = 1.0


@dataclass(frozen=True)
class Inverse:
    """From the response as the formula writes it, to its column. The outermost function is undone first."""

    column: str
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, outcome: Expression) -> Inverse | None:
        """None unless it is a chain of functions of one column that can each be undone."""
        steps, node = [], outcome.node
        while found := _peel(node):
            step, node = found
            steps.append(step)
        return cls(node, tuple(steps)) if isinstance(node, str) else None

    @np.errstate(all="ignore")
    def __call__(self, values: Floats) -> Floats:
        for step in self.steps:
            values = step.undo(values)
        return values

    @property
    def is_increasing(self) -> bool:
        return math.prod(np.sign(step.slope) for step in self.steps) > 0

    @property
    def degree(self) -> float:
        """As a step's. It is NaN too where one curve follows another, unless the last is bounded."""
        curved = [step.degree for step in self.steps if step.degree != 1] or [1.0]
        return curved[-1] if len(curved) == 1 or curved[-1] == 0 else math.nan

    @property
    def exponent(self) -> float:
        """If the `degree` is infinite, the a for which this is linear in exp(a·z)."""
        curve = [step.degree for step in self.steps].index(math.inf)
        return math.prod(step.slope for step in self.steps[: curve + 1])


def logarithm(outcome: Expression) -> tuple[float, Node] | None:
    """If the response is linear in log(u): the change in that for each unit of the response, and u."""
    node, exponent = outcome.node, 1.0
    while isinstance(node, Call) and (found := _peel(node)):
        step, inner = found
        exponent *= step.slope
        if step.degree == math.inf:
            return exponent, Call("Add", (1.0, inner)) if node.function == "log1p" else inner
        if step.degree != 1:
            break
        node = inner
    return None


def _peel(node: Node) -> tuple[Step, Node] | None:
    if not isinstance(node, Call):
        return None
    match node.function, [_folded(each) for each in node.arguments]:
        case "I" | "UAdd", [u]:
            return _line(1.0), u
        case "USub", [u]:
            return _line(-1.0), u
        case "center" | "scale", [u]:
            return _line(node.state["scale"] or 1.0, node.state["center"]), u
        case ("Add", [u, float(c)]) | ("Add", [float(c), u]):
            return _line(1.0, -c), u
        case "Sub", [u, float(c)]:
            return _line(1.0, c), u
        case "Sub", [float(c), u]:
            return _line(-1.0, c), u
        case ("Mult", [u, float(c)]) | ("Mult", [float(c), u]) if c:
            return _line(1 / c), u
        case "Div", [u, float(c)]:
            return _line(c), u
        case "Div", [float(c), u] if c:
            return _line(1 / c), Call("Pow", (u, -1.0))
        case "Div", [u, Call("Sub", (float(c), same))] if same == u and c > 0:  # odds
            return Step(lambda z: c / (1 + 1 / np.maximum(z, 0.0)), 1.0, 0.0), u
        case "log1p", [u]:
            return Step(np.expm1, 1.0, math.inf), u
        case "log" | "log2" | "log10", [u]:
            base = _LOG_BASES[node.function]
            return Step(lambda z: np.exp(base * z), base, math.inf), u
        case "exp" | "exp2", [u]:
            log = np.log if node.function == "exp" else np.log2
            return Step(lambda z: log(np.maximum(z, 0.0)), 1.0, math.nan), u
        case "expm1", [u]:
            return Step(lambda z: np.log1p(np.maximum(z, -1.0)), 1.0, math.nan), u
        case "sqrt", [u]:
            return _root(0.5), u
        case "cbrt", [u]:
            return Step(lambda z: z * z * z, 1.0, 3.0), u
        case "Pow", [u, float(power)] if power % 2:  # an even power loses the sign
            return _root(power), u
    return None


def _line(slope: float, intercept: float = 0.0) -> Step:
    return Step(lambda z: slope * z + intercept, slope)


def _root(power: float) -> Step:
    if power > 0 and power % 2 == 1:
        return Step(lambda z: np.sign(z) * np.abs(z) ** (1 / power), 1.0, 1 / power)
    degree = 1 / power if power > 0 else math.nan
    return Step(lambda z: np.maximum(z, 0.0) ** (1 / power), math.copysign(1.0, power), degree)


def _folded(node: Node) -> Node:
    """Arithmetic on constants alone, such as 1/3, as its value."""
    if isinstance(node, str) or columns_of(node):
        return node
    return float(Expression("A constant", node).evaluate({}, pd.RangeIndex(1))[0, 0])
