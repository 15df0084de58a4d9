"""Progress bars, for a person who is watching."""

import sys
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2.0


def is_watched() -> bool:
    """Whether standard error goes to a terminal or a notebook, and not to a log."""
    stream = sys.stderr
    return stream is not None and (stream.isatty() or type(stream).__module__.startswith("ipykernel"))


def progress_bar(shown: bool, **options: Any) -> tqdm:
    """A bar on standard error that appears only if the work is slow, and goes when it is done."""
    defaults = {"delay": QUIET_SECONDS, "mininterval": 0.5, "leave": False}
    return tqdm(**defaults | options, disable=not (shown and is_watched()))
