"""Attributes as netCDF can hold them, and back as they were."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

_EXACT = "bayesreg_attributes"  # JSON, of those whose types netCDF lacks or changes


def to_stored(attributes: Mapping[Any, Any]) -> dict[Any, Any]:
    """A list of names is also kept as one, so that ArviZ finds its `sample_dims` without `load`."""
    stored = {name: each for name, each in attributes.items() if _is_plain(each) or _is_names(each)}
    if exact := {name: each for name, each in attributes.items() if not _is_plain(each)}:
        stored[_EXACT] = json.dumps(exact, default=_for_json)
    return stored


def from_stored(stored: Mapping[Any, Any]) -> dict[Any, Any]:
    attributes = dict(stored)
    exact = json.loads(attributes.pop(_EXACT, "{}"))
    return attributes | exact


def _is_plain(value: Any) -> bool:
    is_number = (
        isinstance(value, int | float | np.number | np.ndarray) and np.asarray(value).dtype.kind in "iuf"
    )
    return is_number or isinstance(value, str)


def _is_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)


def _for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
