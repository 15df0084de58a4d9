"""A prior, hyperprior or family as JSON data, and back. Classes come from fixed lists, and nothing is run.

Any listed dataclass will do whose fields are priors, hyperpriors, or numbers, text or None, alone or in a
tuple or a dict. Its constructor checks them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from bayesreg.priors import BLOCK_PRIORS
from bayesreg.priors.hyperpriors import HYPERPRIORS

_BY_NAME = "by-name"  # the kind of a dict, whose own keys could be anything


def description_to_dict(description: Any, kinds: Mapping[str, type]) -> dict[str, Any]:
    kind = next((name for name, each in kinds.items() if each is type(description)), None)
    if kind is None:
        raise TypeError(
            f"{type(description).__name__} is not one of bayesreg's own classes, so it could not be loaded"
        )
    values = {key: value_to_json(getattr(description, name)) for name, key in _keys(description).items()}
    return {"kind": kind, **values}


def description_from_dict(saved: dict[str, Any], kinds: Mapping[str, type]) -> Any:
    if saved["kind"] not in kinds:
        raise ValueError(f"this version of bayesreg does not know {saved['kind']!r}")
    kind = kinds[saved["kind"]]
    return kind(**{name: value_from_json(saved[key]) for name, key in _keys(kind).items()})


def value_to_json(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, tuple):
        return list(map(value_to_json, value))
    if isinstance(value, dict):
        return {"kind": _BY_NAME, "values": [[name, value_to_json(each)] for name, each in value.items()]}
    return value if _is_scalar(value) else description_to_dict(value, HYPERPRIORS | dict(BLOCK_PRIORS))


def value_from_json(saved: Any) -> Any:
    if isinstance(saved, list):
        return tuple(map(value_from_json, saved))
    if isinstance(saved, dict) and saved["kind"] == _BY_NAME:
        return {value_from_json(name): value_from_json(each) for name, each in saved["values"]}
    return saved if _is_scalar(saved) else description_from_dict(saved, HYPERPRIORS | dict(BLOCK_PRIORS))


def _keys(kind: Any) -> dict[str, str]:
    """The key of each argument of the constructor. "kind" is taken by the class's label."""
    return {each.name: "kind_" if each.name == "kind" else each.name for each in fields(kind) if each.init}


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float)
