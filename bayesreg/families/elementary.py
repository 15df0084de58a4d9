"""exp and log that vectorise in a compiled loop, as calls to the C library do not."""

import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from bayesreg._numba.compiled import compiled

_LOG_2 = math.log(2)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves a whole number in the lowest bits
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_TWO_TO_52_BITS = int(np.float64(2.0**52).view(np.int64))
_ONE_BITS, _MANTISSA = 1023 << 52, (1 << 52) - 1


def _reinterpreted(source: Any, result: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return intrinsic(lambda context, value: (result(source), generate))


_bits_of, _from_bits = _reinterpreted(numba.float64, numba.int64), _reinterpreted(numba.int64, numba.float64)


@compiled
def exp(x: float) -> float:
    """2ᵏ times Taylor's series for the rest. It is level beyond ±700."""
    x = min(max(x, -700.0), 700.0)
    k = np.floor(x / _LOG_2 + 0.5)
    r = x - k * _LOG_2
    series = 1 / 5040 + r * (
        1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r / 479001600)))
    )
    series = 1 + r * (
        1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * series)))))
    )
    return series * _from_bits((_bits_of(k + _ROUNDER) + 1023) << 52)


@compiled
def log(x: float) -> float:
    """Of a positive, finite x = 2ᵏ·m with m near 1, by the series of 2·atanh((m − 1)/(m + 1))."""
    bits = _bits_of(x) + (_ONE_BITS - _ROOT_HALF_BITS)
    biased = _from_bits((bits >> 52) | _TWO_TO_52_BITS)
    k = np.floor(biased - (2.0**52 + 1023))  # which also keeps the subtraction from being reordered
    m = _from_bits((bits & _MANTISSA) + _ROOT_HALF_BITS)
    s = (m - 1) / (m + 1)
    z = s * s
    series = 1 / 11 + z * (1 / 13 + z * (1 / 15 + z * (1 / 17 + z / 19)))
    series = 1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * series))))
    return k * _LOG_2 + 2 * s * series


@compiled
def log1p(x: float) -> float:
    """log(1 + x) for x ≥ 0, to ten digits or more however small x is."""
    return x * (1.0 - 0.5 * x) if x < 1e-5 else log(1.0 + x)
