"""Standard Normal draws for compiled code, by the ziggurat method (Marsaglia and Tsang 2000).

NumPy's and Numba's branch on each draw's sign, which the processor guesses wrong half the time. Here the sign
is part of the table, and a draw takes half as long.
"""

import math

import numpy as np

from bayesreg._numba.compiled import compiled, outlined
from bayesreg._numba.uniforms import fill_uniforms
from bayesreg._util.types import Floats

_LAYERS = 256
_TAIL = 3.6541528853610088  # where the tail must start for that many layers to reach the peak


def _edges() -> Floats:
    """The widths of rectangles of equal area that cover exp(−x²/2) for x > 0, from the lowest up, and then 0.

    The lowest is as much wider than the curve as makes room for the tail.
    """
    height = math.exp(-0.5 * _TAIL**2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < _LAYERS:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_EDGES = _edges()
_HEIGHTS = np.exp(-0.5 * _EDGES**2)
# A strip is a layer's right or left half. Up to its core, a share of its width, it lies under the curve.
_WIDTHS = np.outer(_EDGES[:-1], [1.0, -1.0]).ravel()
_CORES = np.repeat(_EDGES[1:] / _EDGES[:-1], 2)


@compiled
def standard_normal(rng: np.random.Generator) -> float:
    while True:
        x = _attempt(rng, rng.random())
        if not math.isnan(x):
            return x


@outlined
def fill_normals(rng: np.random.Generator, out: Floats) -> None:
    fill_uniforms(rng, out)
    for j in range(len(out)):
        x = _attempt(rng, out[j])
        out[j] = standard_normal(rng) if math.isnan(x) else x


@compiled
def _attempt(rng: np.random.Generator, uniform: float) -> float:
    """A draw, or NaN if it is rejected."""
    place = 2 * _LAYERS * uniform
    strip = np.uintp(np.intp(place))  # a signed conversion is quicker, and an unsigned index
    share = place - np.floor(place)
    x = share * _WIDTHS[strip]
    return x if share < _CORES[strip] else _outside_core(rng, int(place) // 2, x)


@outlined
def _outside_core(rng: np.random.Generator, layer: int, x: float) -> float:
    """A draw from the tail on x's side; or x, if a random height puts it under the curve; or else NaN."""
    if layer:
        height = _HEIGHTS[layer] + rng.random() * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
        return x if height < math.exp(-0.5 * x * x) else math.nan
    while True:
        far = math.sqrt(_TAIL**2 - 2 * math.log(1.0 - rng.random()))
        if rng.random() * far < _TAIL:
            return math.copysign(far, x)
