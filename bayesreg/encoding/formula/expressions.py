"""Arithmetic on columns, held as plain data and worked out from a fixed table of functions."""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.names import counted, listing
from bayesreg._util.types import Floats, Mask
from bayesreg.encoding.columns.cells import Cells, where
from bayesreg.encoding.limits import MAX_BASIS
from bayesreg.errors import BayesregError, warn

_NAMED = (
    "log log2 log10 log1p exp exp2 expm1 sqrt cbrt square abs sign floor ceil "
    "sin cos tan tanh minimum maximum"
)
FUNCTIONS: dict[str, np.ufunc] = {name: getattr(np, name) for name in _NAMED.split()} | {"I": np.positive}
LABEL_TEST = "LabelTest"  # which is worked out as its column is read
OPERATORS: dict[str, np.ufunc] = {
    LABEL_TEST: np.positive,
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "FloorDiv": np.floor_divide,
    "Mod": np.mod,
    "Pow": np.power,
    "UAdd": np.positive,
    "USub": np.negative,
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
    "Eq": np.equal,
    "NotEq": np.not_equal,
}
# formulaic's transforms that learn from the training rows, with the options that each takes, in order.
LEARNERS: dict[str, tuple[str, ...]] = {
    "center": (),
    "scale": (),
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree", "lower_bound", "upper_bound", "extrapolation"),
    "cr": ("df", "knots", "lower_bound", "upper_bound"),
}
ALLOWED = f"arithmetic, comparisons and {listing([*FUNCTIONS, *LEARNERS, 'C'], 99)}"

type Node = Call | str | float  # text is the name of a column


@dataclass(frozen=True)
class Call:
    """A function from the tables above, its arguments, and what it learned from the training rows."""

    function: str
    arguments: tuple[Node, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        ufunc = (FUNCTIONS | OPERATORS).get(self.function)
        check_function(self.function)
        if len(self.arguments) != (wanted := ufunc.nin if ufunc else 1):
            raise BayesregError(f"{self.function}() takes {counted(wanted, 'argument')}.")
        known = LEARNERS.get(self.function, ())
        for name, value in self.options.items():
            if name not in known:
                raise BayesregError(
                    f"{self.function}() has no option {name}. It has {listing(known) or 'none'}."
                )
            least = int(self.function == "poly")  # a spline of degree 0 is a step function
            if name in ("df", "degree") and not (type(value) is int and least <= value <= MAX_BASIS):
                raise BayesregError(
                    f"{name} in {self.function}() must be a whole number up to {MAX_BASIS}"
                    f"{', and at least 1' * least}."
                )
            if name == "knots" and not (
                isinstance(value, list) and all(isinstance(knot, int | float) for knot in value)
            ):
                raise BayesregError(f"knots in {self.function}() must be a list of numbers, such as [2, 5].")
        if any(np.size(held.get("knots", ())) > 4 * MAX_BASIS for held in (self.options, self.state)):
            raise BayesregError(f"{self.function}() has too many knots. Use {MAX_BASIS} at most.")


def is_function(name: str) -> bool:
    return name in FUNCTIONS or name in OPERATORS or name in LEARNERS


def check_function(name: str) -> None:
    if not is_function(name):
        raise unknown_function(name)


def unknown_function(name: str) -> BayesregError:
    return BayesregError(
        f"A formula cannot use {name}(). It can use {ALLOWED}. Work out anything else as a column first."
    )


def columns_of(node: Node) -> list[str]:
    if isinstance(node, Call):
        return list(dict.fromkeys(name for argument in node.arguments for name in columns_of(argument)))
    return [node] if isinstance(node, str) else []


def learns(node: Node) -> bool:
    """Whether a row's value depends on the other training rows."""
    return isinstance(node, Call) and (node.function in LEARNERS or any(map(learns, node.arguments)))


@dataclass(frozen=True)
class Expression:
    """A computed variable, which is `width` columns of the matrix."""

    text: str
    node: Node
    width: int = 1

    @property
    def spans_constant(self) -> bool:
        """Whether its columns add up to 1, as a natural spline's do until it is given a baseline."""
        return isinstance(self.node, Call) and self.node.function == "cr" and not self._has_baseline

    @property
    def suffixes(self) -> list[str]:
        """What tells its columns apart in their names."""
        first = 1 + self._has_baseline
        return [""] if self.width == 1 else [f"[{first + j}]" for j in range(self.width)]

    def with_baseline(self) -> Expression:
        """A natural spline less its first column. The others then give changes from its lowest knot."""
        assert isinstance(self.node, Call)
        node = replace(self.node, state={**self.node.state, "baseline": True})
        return Expression(self.text, node, self.width - 1)

    @property
    def _has_baseline(self) -> bool:
        return isinstance(self.node, Call) and "baseline" in self.node.state

    def learn(self, columns: Mapping[str, Floats], index: pd.Index) -> Expression:
        if not learns(self.node):
            return self
        node, values = self._run(columns, index, {}, learning=True)
        return Expression(self.text, node, values.shape[1])

    def evaluate(
        self, columns: Mapping[str, Floats], index: pd.Index, imputed: Mapping[str, Mask] = {}
    ) -> Floats:
        """An `imputed` value is not the user's fault. If it is out of range, the mean result stands in."""
        if len(index) == 0:
            return np.empty((0, self.width))
        _, values = self._run(columns, index, imputed, learning=False)
        if values.shape != (len(index), self.width):
            raise BayesregError(f"The saved form of {self.text} is damaged. Fit the model again.")
        return values

    def _run(
        self, columns: Mapping[str, Floats], index: pd.Index, imputed: Mapping[str, Mask], *, learning: bool
    ) -> tuple[Node, Floats]:
        def visit(node: Node) -> tuple[Node, Floats]:
            if not isinstance(node, Call):
                return node, columns[node][:, None] if isinstance(node, str) else np.full(
                    (len(index), 1), node
                )
            arguments, inputs = zip(*map(visit, node.arguments), strict=True)
            try:
                values, state = _apply(node, inputs, learning=learning)
            except (
                ValueError,
                TypeError,
                LookupError,
                AttributeError,
                RuntimeError,
                ArithmeticError,
            ) as error:
                raise BayesregError(f"{self.text} cannot be worked out: {error}") from error
            wrong = ~np.isfinite(values).all(axis=1)
            for name in imputed.keys() & columns_of(node) if wrong.any() else ():
                values[wrong & imputed[name]] = values[~wrong].mean(axis=0) if not wrong.all() else 1.0
                wrong &= ~imputed[name]
            if wrong.any():
                given = listing(f"{name} = {columns[name][wrong][0]:g}" for name in columns_of(node))
                raise BayesregError(
                    f"{self.text} is not a finite number {where(index, wrong)}, where "
                    f"{given or 'it is fixed'}. Correct the value, or choose a transform that is defined "
                    "there."
                )
            return Call(node.function, arguments, node.options, state), values

        with np.errstate(all="ignore"):
            return visit(self.node)


def values_of(expressions: Mapping[str, Expression], cells: Cells) -> dict[str, Floats]:
    """Of expressions that are one column each."""
    numbers = cells.by_name() if expressions else {}
    return {name: each.evaluate(numbers, cells.index)[:, 0] for name, each in expressions.items()}


def all_columns_of(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for each in expressions for name in columns_of(each.node)))


def _apply(call: Call, inputs: tuple[Floats, ...], *, learning: bool) -> tuple[Floats, Mapping[str, Any]]:
    if any(values.shape[1] != 1 for values in inputs):
        raise ValueError("a polynomial or spline cannot be the argument of another function")
    if call.function not in LEARNERS:
        return (FUNCTIONS | OPERATORS)[call.function](*inputs).astype(np.float64), {}
    if learning and call.function == "poly" and not call.options.get("raw"):
        distinct = len(np.unique(inputs[0]))
        if call.options.get("degree", 1) >= distinct:  # the higher columns would be rounding error
            raise ValueError(f"the degree must be less than the number of distinct values, {distinct}")
    if learning and call.function == "bs":
        _require_enough_df(call.options)
    if learning and call.function == "cr" and call.options.get("df", 3) < 3:
        raise ValueError("df must be at least 3, since a natural spline with less is a straight line")
    if call.function == "bs" and not learning and "extrapolation" not in call.options:
        return _continued_straight(call, inputs[0][:, 0]), call.state
    return _transformed(call, inputs[0][:, 0], learning=learning)


def _transformed(call: Call, x: Floats, *, learning: bool) -> tuple[Floats, Mapping[str, Any]]:
    transform: Callable[..., Any] = importlib.import_module("formulaic.transforms").TRANSFORMS[call.function]
    state = {} if learning else {name: _numbered(value) for name, value in call.state.items()}
    result = transform(x, **call.options, _state=state)
    if not learning and json_data(state) != call.state:  # formulaic learns again whatever it finds missing
        raise ValueError("its saved form is damaged. Fit the model again.")
    result = getattr(result, "__wrapped__", result)
    values = np.column_stack(list(result.values()) if isinstance(result, dict) else [result])
    return (values[:, 1:] if "baseline" in state else values).astype(np.float64), json_data(state)


def _continued_straight(call: Call, x: Floats) -> Floats:
    """A B-spline that follows its tangents beyond its bounds, where its own cubics would soon run wild."""
    from scipy.interpolate import BSpline

    lower, upper = float(call.state["lower_bound"]), float(call.state["upper_bound"])
    inside = x.clip(lower, upper)
    values, _ = _transformed(call, inside, learning=False)
    beyond, degree = x - inside, call.options.get("degree", 3)
    if not beyond.any() or degree == 0 or lower == upper:
        return values
    if (far := np.abs(beyond) > upper - lower).any():
        warn(
            f"The spline of {listing(map(repr, columns_of(call)))} was fitted from {lower:g} to {upper:g}, "
            f"and {x[far][0]:g} lies far outside that. It continues as a straight line, which the data "
            "cannot check."
        )
    # Just inside, since knots that repeat at a bound leave empty pieces there. bs() omits the first function.
    ends = np.nextafter([lower, upper], [upper, lower])
    slopes = BSpline(call.state["knots"], np.eye(values.shape[1] + 1)[:, 1:], degree)(ends, nu=1)
    return values + beyond[:, None] * slopes[(beyond > 0).astype(np.intp)]


def _require_enough_df(options: Mapping[str, Any]) -> None:
    """Of a B-spline. formulaic would take df=0 for no df at all."""
    degree = options.get("degree", 3)
    if "df" not in options and options.get("knots"):
        return
    if options.get("df", degree) < (least := max(degree, 1)):
        raise ValueError(f"df must be at least {least} for a spline of degree {degree}")


def json_data(value: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))


def _numbered(value: Any) -> Any:
    """JSON makes text of the degrees by which poly() files its state."""
    return {int(key): item for key, item in value.items()} if isinstance(value, dict) else value
