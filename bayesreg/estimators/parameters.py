"""Nested parameters such as `prior__lam`, which scikit-learn would set in place on an immutable object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from bayesreg._util.names import listing
from bayesreg.errors import BayesregError
from bayesreg.families.gaussian import Gaussian
from bayesreg.priors.laplace import ParkCasella

_DEFAULTS = {"prior": ParkCasella(), "family": Gaussian()}  # what None stands for


def fold_nested(current: Mapping[str, Any], given: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`given`, with each `name__field` folded into a changed copy of the object called `name`.

    That object is the one in `given` if there is one, and otherwise the one in `current`.
    """
    plain: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in given.items():
        name, _, field = key.partition("__")
        if field and name in current:
            nested[name][field] = value
        else:
            plain[key] = value
    for name, changes in nested.items():
        plain[name] = _changed(prefix + name, plain.get(name, current[name]), changes)
    return plain


def _changed(path: str, original: Any, changes: Mapping[str, Any]) -> Any:
    original = _DEFAULTS.get(path) if original is None else original
    is_instance = is_dataclass(original) and not isinstance(original, type)
    current = {field.name: getattr(original, field.name) for field in fields(original)} if is_instance else {}
    for key in changes:
        if (name := key.partition("__")[0]) not in current:
            has = f"only {listing(current)}" if current else "no parameters"
            raise BayesregError(
                f"Invalid parameter '{path}__{key}': {path} is {original!r}, which has {has}. Set {path} to "
                f"something that has {name}, on the estimator or in the same grid."
            )
    return replace(original, **fold_nested(current, changes, f"{path}__"))
