"""The templates. The page is escaped; code is plain text until the page takes it in."""

import functools
import re
from typing import Any

import jinja2
from markupsafe import Markup

from bayesreg._util.text import name_pieces, printable
from bayesreg.files.write import starts_formula

_LONG_WORD = re.compile(r"(\S{17,})")


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayesreg.report"),
        autoescape=jinja2.select_autoescape(disabled_extensions=["txt"], default=True),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters["from_one"] = lambda positions: ", ".join(str(j + 1) for j in positions)
    environment.filters |= {"breakable": _breakable, "as_text": _as_text}
    return environment


def _breakable(text: str) -> Markup:
    """A long name can then end a line between its own words, and not within one."""
    words = _LONG_WORD.split(printable(text))
    words[1::2] = [Markup("<wbr>").join(name_pieces(word)) for word in words[1::2]]
    return Markup().join(words)


def _as_text(text: str) -> Markup:
    """For a cell. An unseen apostrophe, which is copied with it, keeps a spreadsheet from running it."""
    return Markup('<span class="guard">\'</span>' * starts_formula(text)) + _breakable(text)


def _visible(value: object) -> object:
    """Control characters spelled out: a name could otherwise hide, or reverse the text around it."""
    if type(value) is not str or value.isprintable():
        return value
    return "\n".join(map(printable, value.split("\n")))
