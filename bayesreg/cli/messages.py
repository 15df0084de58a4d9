"""Standard error: notes and warnings. The library's messages name their own flags, as in sep= (--sep)."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bayesreg._util.text import printable
from bayesreg.errors import BayesregWarning

_warned: set[str] = set()


def say(message: str) -> None:
    with suppress(OSError):  # with nowhere to say it, the work and the exit status still count
        print(printable(message), file=sys.stderr, flush=True)


def note(message: str) -> None:
    """Say something from the library, unless a warning has said it already."""
    if not any(warning.startswith(message) for warning in _warned):
        say(message)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Each warning once, on one line, without the place in the source that it came from."""
    _warned.clear()
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        warnings.simplefilter("always", BayesregWarning)
        yield


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    if (text := " ".join(str(message).splitlines())) not in _warned:
        _warned.add(text)
        say(f"bayesreg: warning: {text}")
