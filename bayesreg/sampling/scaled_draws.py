"""`beta_scaled`. In a large fit it is worked out from `beta` when it is read, so the draws are kept once."""

from typing import Any

import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from bayesreg._util.types import Floats
from bayesreg.model import Regression

_MOST_BYTES_TWICE = 50e6


class _ScaledDraws(BackendArray):
    """By xarray's protocol for the arrays of a file, which are also read only on demand."""

    def __init__(self, beta: Floats, regression: Regression) -> None:
        self._beta, self._columns = beta, regression.design.penalized
        self._scaling = regression.design.scaling
        self.shape, self.dtype = (*beta.shape[:2], len(self._columns)), beta.dtype

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> Floats:
        chains, draws, columns = key
        values = self._scaling.to_scaled(self._beta[chains, draws], self._columns[columns])
        values.flags.writeable = False  # a change to this copy would be lost
        return values


def is_large(beta: Floats) -> bool:
    """Whether the draws are kept once, in memory and in a saved fit."""
    return beta.nbytes > _MOST_BYTES_TWICE


def scaled_draws(regression: Regression, beta: Floats) -> xr.Variable:
    lazy: Any = indexing.LazilyIndexedArray(_ScaledDraws(beta, regression))
    return xr.Variable(("chain", "draw", regression.dims), indexing.CopyOnWriteArray(lazy))
