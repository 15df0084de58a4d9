"""What users give for each column, in order or by name: penalty factors, signs and groups."""

from __future__ import annotations

import difflib
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bayesreg._util.checks import is_finite_number
from bayesreg._util.names import counted, listing, suggestion
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import Encoder
from bayesreg.errors import BayesregError


def penalty_factors(given: Any, encoder: Encoder) -> Floats:
    """One factor for each column, from a sequence or from a mapping by coefficient, term or table column."""
    factors = np.ones(len(encoder.names))
    if given is None:
        return factors
    if isinstance(given, str):
        raise BayesregError(
            f"penalty_factor must hold numbers, not {given!r}. To learn them, use prior=AdaptiveLasso()."
        )
    try:
        if isinstance(given, Mapping) or hasattr(given, "items"):
            by_name = {str(name): float(value) for name, value in given.items()}
            _fill_by_name(factors, by_name, encoder, "penalty_factor= (--penalty-factor)")
        else:
            factors = np.array(given, dtype=float)
    except BayesregError:
        raise
    except (TypeError, ValueError) as error:
        raise BayesregError(f"penalty_factor= (--penalty-factor) must hold numbers: {error}") from None
    if factors.shape != (len(encoder.names),):
        raise BayesregError(
            f"penalty_factor needs one number for each of the {len(encoder.names)} columns, "
            "or a dict by name."
        )
    if not np.all(np.isfinite(factors) & (factors >= 0)):
        raise BayesregError(
            "Every penalty_factor= (--penalty-factor) must be finite and at least 0. To exclude a column, "
            "leave it out."
        )
    return factors


def column_signs(given: Any, encoder: Encoder, factors: Floats) -> Floats:
    """1, −1 or 0 for each column, from a mapping by key, or from one sign for all that are penalised."""
    is_named, option = hasattr(given, "items"), "signs= (--signs)"
    by_key = dict(given.items()) if is_named else {"": given}
    for sign in by_key.values():
        if not is_finite_number(sign) or sign not in (1, -1, 0):
            raise BayesregError(f"{option} takes 1 or -1, alone or in a dict by name, not {sign!r}.")
    signs = np.zeros(len(encoder.names))
    if not is_named:  # with none penalised, it falls to the others, where it is refused
        return signs + given * ((factors > 0) | ~factors.any())
    found = key_columns(by_key, encoder, option)
    for key in sorted(found, key=lambda key: -len(found[key])):  # a single level overrides its term
        signs[found[key]] = by_key[key]
    return signs


def key_columns(keys: Iterable[Any], encoder: Encoder, option: str) -> dict[Any, list[int]]:
    """The columns of each key: a term, a coefficient, a table's column, a pattern, or a tuple of those.

    In a pattern only * and ? are special, since levels are in brackets.
    """
    known = _columns_by_name(encoder)
    known |= {name: list(range(span.start, span.stop)) for name, span in term_spans(encoder).items()}
    baselines = {f"{name}[{each.reference}]" for name, each in encoder.categories.items() if each.reference}

    def matches(part: str) -> list[int]:
        if part in known:
            return known[part]
        pattern = re.compile(re.escape(part).replace(r"\*", ".*").replace(r"\?", "."), re.DOTALL)
        names = (name for name in (*encoder.term_names, *encoder.names) if pattern.fullmatch(name))
        if columns := [j for name in names for j in known[name]]:
            return columns
        if part in baselines:
            raise BayesregError(
                f"{part!r} in {option} is its category's baseline, which has no coefficient. Choose another "
                "baseline, with C(name, reference=...)."
            )
        hint = suggestion(part, list(known))
        raise BayesregError(f"{part!r} in {option} matches no term of the model. {hint}".strip())

    return {key: sorted({j for part in key_parts(key) for j in matches(str(part))}) for key in keys}


def key_parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def treatment_columns(given: Any, encoder: Encoder) -> tuple[int, ...]:
    """From the name of a term, of a table's column or of a coefficient, or from a list of them."""
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        raise BayesregError(f"treatment must be the name of a predictor, or a list of names, not {given!r}.")
    is_named = np.zeros(len(encoder.names), dtype=bool)
    _fill_by_name(is_named, dict.fromkeys(names, True), encoder, "treatment= (--treatment)")
    return tuple(np.flatnonzero(is_named).tolist())


def group_labels(given: Sequence[Hashable] | Mapping[str, Hashable] | None, encoder: Encoder) -> Indices:
    """A number for each column's group. A column that is given no label has the name of its term for one."""
    labels = np.empty(len(encoder.names), dtype=object)
    for name, columns in term_spans(encoder).items():
        labels[columns] = name
    if isinstance(given, Mapping):
        _fill_by_name(labels, given, encoder, "groups= (--groups)")
    elif given is not None:
        if len(given) != len(labels):
            raise BayesregError(
                f"groups has {counted(len(given), 'label')}, and needs one for each of the model's "
                f"{counted(len(labels), 'column')}: {listing(map(repr, encoder.names))}. Or give a dict of "
                "labels by name."
            )
        labels[:] = given
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=np.intp)


def term_spans(encoder: Encoder) -> dict[str, slice]:
    return dict(zip(encoder.term_names, map(encoder.term_columns, encoder.terms), strict=True))


def _columns_by_name(encoder: Encoder) -> dict[str, list[int]]:
    """By term, by coefficient, and by table's column for all that is made from that alone."""
    by_source: dict[str, list[int]] = {}
    for position, sources in enumerate(encoder.sources):
        if len(sources) == 1:
            by_source.setdefault(sources[0], []).append(position)
    targets = {name: list(range(span.start, span.stop)) for name, span in term_spans(encoder).items()}
    return targets | by_source | {name: [position] for position, name in enumerate(encoder.names)}


def _fill_by_name(values: Any, given: Mapping[str, Any], encoder: Encoder, option: str) -> None:
    targets = _columns_by_name(encoder)
    if unknown := [name for name in given if name not in targets]:
        close = difflib.get_close_matches(unknown[0], targets, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise BayesregError(f"{option} names {unknown[0]!r}, which is not a predictor.{hint}")
    for name in sorted(given, key=lambda name: -len(targets[name])):  # a single level overrides its column
        values[targets[name]] = given[name]
