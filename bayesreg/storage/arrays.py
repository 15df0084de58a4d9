"""The arrays of a saved fit. What is read is checked, as a file may hold anything."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreg._util.types import Floats

if TYPE_CHECKING:
    import xarray as xr

type Record = tuple[dict[str, Any], dict[str, Any]]  # JSON data, and arrays with their dimensions


def numbers(array: xr.DataArray, shape: tuple[int, ...], *other_types: type) -> Floats:
    values = array.to_numpy()
    if (
        values.shape != shape
        or values.dtype not in (np.float64, *other_types)
        or not np.isfinite(values).all()
    ):
        raise ValueError(f"{array.name} should hold finite numbers in the shape {shape}")
    return values
