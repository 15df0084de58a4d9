"""Checks of single arguments. Each returns the value as a plain Python number."""

import math
from numbers import Integral, Real
from typing import Any

from bayesreg.errors import BayesregError


def positive(name: str, value: Any, otherwise: str = "") -> float:
    """`otherwise` lists what else the argument may be, such as " or a hyperprior"."""
    if not (is_finite_number(value) and value > 0):
        raise BayesregError(f"{name} must be a positive, finite number{otherwise}, not {value!r}.")
    return float(value)


def nonnegative(name: str, value: Any) -> float:
    if not (is_finite_number(value) and value >= 0):
        raise BayesregError(f"{name} must be a finite number of at least 0, not {value!r}.")
    return float(value)


def whole(name: str, value: Any, least: int, most: int | None = None) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < least or (most is not None and value > most):
        bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise BayesregError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
