"""Which coefficients or terms a plot or a summary shows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from bayesreg._util.names import require_distinct, suggestion
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.errors import BayesregError
from bayesreg.results.effects.terms import Terms
from bayesreg.results.posterior import Posterior

type Coefs = int | str | Iterable[str] | None

_USUAL_TERMS, _MOST_TERMS = 20, 200


def choose(
    names: Sequence[str], terms: Terms, size: Floats, coefs: Coefs, *, usual: int, most: int
) -> tuple[Indices, str]:
    """Positions of the named or of the largest coefficients, and a sentence if that leaves some out.

    A coefficient of negative size is shown only when it is named, or its term is and has no other.
    """
    wanted = usual if coefs is None else _count_or_names(coefs, "coefs")
    if isinstance(wanted, int):
        chosen = _largest(size, wanted)
    else:
        what = "term or coefficient" if len(terms.wide) else "coefficient"
        _require_known(wanted, [*names, *terms.names], what)
        chosen = _columns(names, terms, wanted, size >= 0)
    if not 1 <= len(chosen) <= most:
        by_term = isinstance(wanted, list) and len(chosen) > len(wanted)
        raise BayesregError(
            f"This plot shows from 1 to {most} coefficients, and coefs asks for {len(chosen):,}. "
            f"{'A term counts as all its columns. ' * by_term}Give a count or a list of names within that."
        )
    return chosen, _note(len(chosen), len(names), "coefficients", largest=isinstance(wanted, int))


def choose_terms(names: Sequence[str], size: Floats, terms: Coefs) -> tuple[Indices, str]:
    """As `choose`, for a plot with a row for each term."""
    wanted = _USUAL_TERMS if terms is None else _count_or_names(terms, "terms")
    if isinstance(wanted, int):
        chosen = _largest(size, wanted)
    else:
        _require_known(wanted, names, "term")
        position = {name: term for term, name in enumerate(names)}
        chosen = np.array([position[name] for name in wanted], dtype=np.intp)
    if not 1 <= len(chosen) <= _MOST_TERMS:
        raise BayesregError(
            f"This plot shows from 1 to {_MOST_TERMS} terms, and terms asks for {len(chosen):,}. "
            "Give a count or a list of names within that."
        )
    return chosen, _note(len(chosen), len(names), "terms", largest=isinstance(wanted, int))


def choose_rows(posterior: Posterior, coefs: Coefs) -> tuple[Indices, list[str]]:
    """The coefficients and scalar parameters of a summary.

    A name that is both gives both. A name is read as a term's only if it is neither.
    """
    design, wanted = posterior.design, _count_or_names(coefs, "coefs")
    if isinstance(wanted, int):
        columns, scalars = _largest(np.abs(posterior.mean) * design.x_sd, wanted), []
    else:
        names, terms = design.names, Terms.of(design.encoder)
        by_label = {f"beta[{name}]": name for name in names}  # as the summary's own rows are labelled
        own = {*names, *terms.names}
        wanted = [name if name in own else by_label.get(name, name) for name in wanted]
        wanted = [each for name in wanted for each in ([name] if name in own else _entries(posterior, name))]
        what = f"{'term, ' if len(terms.wide) else ''}coefficient or learned parameter"
        _require_known(wanted, [*posterior.scalars, *names, *terms.names], what)
        scalars = [name for name in wanted if name in posterior.scalars]
        others = [name for name in wanted if name not in scalars or name in names]
        columns = _columns(names, terms, others)
    if len(columns) + len(scalars) == 0:
        raise BayesregError("coefs asks for no rows. Give a count of 1 or more, or some names.")
    return columns, scalars


def _entries(posterior: Posterior, name: str) -> list[str]:
    """The labels of a variable that is an array. Any other name stands for itself."""
    return [label for label in posterior.others if label.startswith(f"{name}[")] or [name]


def _count_or_names(given: Coefs, option: str) -> int | list[str]:
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, Integral) and not isinstance(given, bool):
        return int(given)
    if not isinstance(given, Iterable):
        raise BayesregError(f"{option} must be a count, a name or a list of names, not {given!r}.")
    wanted = [given] if isinstance(given, str) else list(map(str, given))
    require_distinct(wanted, f"entry of {option}")
    return wanted


def _largest(size: Floats, count: int) -> Indices:
    return np.argsort(-size, kind="stable")[: max(0, min(count, int(np.sum(size >= 0))))]


def _require_known(wanted: list[str], names: Sequence[str], what: str) -> None:
    known = dict.fromkeys(names)
    if unknown := [name for name in wanted if name not in known]:
        raise BayesregError(f"There is no {what} {unknown[0]!r}. {suggestion(unknown[0], known)}")


def _columns(names: Sequence[str], terms: Terms, wanted: list[str], showable: Mask | None = None) -> Indices:
    """The columns of each coefficient or term, in order and once each. A coefficient's name wins."""
    column = {name: j for j, name in enumerate(names)}
    term = {name: k for k, name in enumerate(terms.names)}
    found: list[int] = []
    for name in wanted:
        if name in column:
            found.append(column[name])
        else:
            own = terms.columns(term[name], showable)
            found.extend(own if len(own) else terms.columns(term[name]))
    return np.array(list(dict.fromkeys(found)), dtype=np.intp)


def _note(shown: int, total: int, noun: str, *, largest: bool) -> str:
    some = ("The largest" if shown == 1 else f"The {shown} largest") if largest else str(shown)
    return f"{some} of {total:,} {noun}." if shown < total else ""
