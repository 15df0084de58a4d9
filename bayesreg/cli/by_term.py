"""--prior-for, whose priors are labels or are spelled as in Python. None of that text is ever run."""

from __future__ import annotations

import ast
import re
from typing import Any

from bayesreg._util.names import listing
from bayesreg.errors import BayesregError
from bayesreg.priors import BLOCK_PRIORS
from bayesreg.priors.hyperpriors import HYPERPRIORS

_PAIR = re.compile(r"(.+?)=\s*([A-Za-z][\w.-]*)\s*(\(.*\))?\s*")
_COMMA = re.compile(r",(?![^(\[]*[)\]])")  # outside brackets


def priors_by_term(texts: list[str] | None) -> dict[Any, Any]:
    priors = {}
    for text in texts or []:
        if not (pair := _PAIR.fullmatch(text)):
            raise BayesregError(f'--prior-for takes TERMS=PRIOR, such as "age,sex=flat", not {text!r}.')
        terms = tuple(map(str.strip, _COMMA.split(pair[1])))
        if (key := terms if terms[1:] else terms[0]) in priors:
            raise BayesregError(f"--prior-for names {pair[1]!r} more than once.")
        try:
            call: Any = ast.parse(f"prior{pair[3] or '()'}", mode="eval").body
            priors[key] = _built(pair[2], call)
        except BayesregError:
            raise
        except (SyntaxError, ValueError, TypeError, AttributeError) as error:
            raise BayesregError(f"--prior-for cannot read the prior in {text!r}: {error}") from None
    return priors


def _built(name: str, call: ast.Call) -> Any:
    known: dict[str, Any] = (
        {kind.__name__: kind for kind in BLOCK_PRIORS.values()} | HYPERPRIORS | dict(BLOCK_PRIORS)
    )
    if (kind := known.get(name.removeprefix("br."))) is None:
        raise BayesregError(f"There is no prior {name!r}. Choose among {listing(sorted(BLOCK_PRIORS), 99)}.")
    return kind(*map(_value, call.args), **{str(each.arg): _value(each.value) for each in call.keywords})


def _value(code: ast.expr) -> Any:
    return _built(ast.unparse(code.func), code) if isinstance(code, ast.Call) else ast.literal_eval(code)
