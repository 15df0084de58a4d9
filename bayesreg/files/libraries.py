"""Calls to the libraries that read other programs' files."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from bayesreg.errors import BayesregError

_EXPORT = "If it opens in its own program, save the table from there as CSV"
_ABOUT_ENCODING = re.compile(r"Unicode(?:Decode)?Error|codec|encoding|character set")


def optional(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BayesregError(
            f"This kind of file is read with {module}, which cannot be imported ({error}). Install it with: "
            'pip install "bayesreg[formats]"'
        ) from error


@contextmanager
def reading(kind: str, way_out: str = _EXPORT) -> Iterator[None]:
    """A library can fail with any exception, and on a sound file too, so its own words give the cause."""
    try:
        yield
    except (BayesregError, Warning, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        cure = (
            "Give the encoding of its text with encoding= (--encoding)"
            if _ABOUT_ENCODING.search(cause)
            else way_out
        )
        raise BayesregError(f"Reading it as {kind} failed ({cause}). {cure}.") from error
