"""From the options to the arguments of `fit`."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from bayesreg._util.checks import positive
from bayesreg._util.names import listing
from bayesreg.cli.parser import SAMPLING, flag, given
from bayesreg.errors import BayesregError
from bayesreg.families import FAMILIES, Family
from bayesreg.priors import PRIORS
from bayesreg.priors.base import Prior
from bayesreg.priors.hyperpriors import HYPERPRIORS
from bayesreg.sampling import Settings

_CALL = re.compile(r"\s*(?:br\.)?(\w+)\s*\((.*)\)\s*")
_OWN_FLAGS = ("lam", "scale", "groups", "slab", "inclusion", "expected")


def choose_priors(arguments: Namespace, labels: list[str]) -> list[Prior]:
    """A parameter goes to each of the priors, or slabs, that has it, and is refused if none does."""
    known = {label: _listed("prior", label, PRIORS) for label in labels}
    texts: dict[str, Any] = _pairs("--param", arguments.param)
    for name in texts.keys() & _OWN_FLAGS:
        raise BayesregError(f"Give {name} with {flag(name)}, not with --param.")
    texts |= given(arguments, *_OWN_FLAGS)
    # A number is a horseshoe's slab, and a label a spike-and-slab's.
    slab = texts.get("slab")
    is_width = isinstance(_number(slab or ""), float) and "horseshoe" in known
    slabs = {label: _slab(kind, None if is_width else slab) for label, kind in known.items()}
    if any(slabs.values()) and not is_width:
        texts.pop("slab", None)
    kinds = [*known.values(), *filter(None, slabs.values())]
    offered = list(dict.fromkeys(name for kind in kinds for name in _field_names(kind)))
    named = [f"{label} with a {slabs[label].label} slab" if slabs[label] else label for label in labels]
    for name in texts:
        if name not in offered:
            raise BayesregError(
                f"{_option(name)} does not apply to {listing(named)}, which "
                f"{'take' if labels[1:] else 'takes'} {listing(map(_option, offered))}."
            )
    values = {
        name: _pairs(flag(name), text) if name == "groups" else _parameter(text)
        for name, text in texts.items()
    }

    def built(kind: Any, slab: Any = None) -> Prior:
        own = {name: values[name] for name in _field_names(kind) if name in values}
        return kind(**own | ({"slab": built(slab)} if slab else {}))

    return [built(known[label], slabs[label]) for label in known]


def _slab(kind: Any, label: str | None) -> Any:
    """The class of the prior's slab, if it has one that is a prior."""
    default = getattr(kind(), "slab", None)
    if not isinstance(default, Prior):
        return None
    able = {name: each for name, each in PRIORS.items() if each().slab_update}
    return type(default) if label is None else _listed("slab", label, able)


def fit_options(arguments: Namespace) -> dict[str, Any]:
    """Everything but the data and the prior. The seed is settled here, so that several fits share it."""
    options = given(arguments, *SAMPLING)
    options |= {"seed": Settings(**options).seed, "progress": not arguments.no_progress}
    options |= given(arguments, "missing", "weights", "offset", "folds", "treatment")
    options |= {"family": _family(arguments), "intercept": not arguments.no_intercept}
    if arguments.sigma is not None:
        options["sigma"] = _parameter(arguments.sigma)
    if arguments.cluster_scale:
        options["cluster_scale"] = _cluster_scale(arguments.cluster_scale)
    if arguments.standardize is not None:
        options["standardize"] = None if arguments.standardize == "none" else arguments.standardize
    if factors := _pairs("--penalty-factor", arguments.penalty_factor):
        options["penalty_factor"] = {name: _number(text) for name, text in factors.items()}
    if (texts := arguments.signs) and len(texts) == 1 and "=" not in texts[0]:
        options["signs"] = _number(texts[0])
    elif texts:
        options["signs"] = {name: _number(text) for name, text in _pairs("--signs", texts).items()}
    return options


def _cluster_scale(texts: list[str]) -> Any:
    if len(texts) == 1 and ("=" not in texts[0] or _CALL.fullmatch(texts[0])):
        return _parameter(texts[0])
    return {name: _parameter(text) for name, text in _pairs("--cluster-scale", texts).items()}


def _family(arguments: Namespace) -> Family | None:
    """Each of these flags goes to a family that has a field of that name. Two of them imply theirs."""
    values = given(arguments, "event", "df", "dispersion", "ties", "levels")
    implied = "cox" if "ties" in values else "ordinal" if "levels" in values else "gaussian"
    if arguments.family is None and not values:
        return None
    kind = _listed("family", implied if arguments.family is None else arguments.family, FAMILIES)
    for name in values:
        if name not in _field_names(kind):
            takers = [label for label, each in FAMILIES.items() if name in _field_names(each)]
            raise BayesregError(f"{flag(name)} applies only with --family {' or '.join(takers)}.")
    if "df" in values:
        values["df"] = positive("--df", values["df"])
    if "dispersion" in values:
        values["dispersion"] = _parameter(values["dispersion"])
    return kind(**values)


def _listed[T](what: str, label: str, known: Mapping[str, T]) -> T:
    """The parser cannot offer these as choices: to list them is to import them, which would slow --help."""
    if label not in known:
        raise BayesregError(f"There is no {what} {label!r}. Choose among {listing(sorted(known), 99)}.")
    return known[label]


def _field_names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def _parameter(text: str) -> Any:
    """A number, or a hyperprior as Python spells it. Other words are for the library to accept or explain."""
    if not (call := _CALL.fullmatch(text)):
        return _number(text)
    if (kind := HYPERPRIORS.get(call[1])) is None:
        forms = listing(map(_form, HYPERPRIORS.values()), 99)
        raise BayesregError(f"There is no hyperprior {call[1]!r}. Choose among {forms}.")
    values = [_number(part) for part in call[2].split(",")] if call[2].strip() else []
    required = sum(field.default is MISSING for field in fields(kind))
    if not required <= len(values) <= len(fields(kind)) or any(isinstance(value, str) for value in values):
        raise BayesregError(f"{text!r} should read {_form(kind)}, with a number in each place.")
    return kind(*values)


def _form(kind: Any) -> str:
    return f"{kind.__name__}({', '.join(_field_names(kind))})"


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or []:
        name, _, value = text.rpartition("=")  # a column's name may hold "=" too
        if not name:
            raise BayesregError(f"{option} takes NAME=VALUE, not {text!r}.")
        if name in pairs:
            raise BayesregError(f"{option} names {name!r} more than once.")
        pairs[name] = value
    return pairs


def _option(name: str) -> str:
    return flag(name) if name in _OWN_FLAGS else f"--param {name}"
