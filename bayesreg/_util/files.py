"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bayesreg.errors import BayesregError


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise BayesregError(f"path must be the name of a file, not {path!r}.")
    return Path(os.path.expanduser(path))  # pathlib's own raises an error on a name such as "~old.nc"


def require_writable(path: Path) -> None:
    """Refuse a bad place before the work of making the content is done."""
    with _scratch_beside(path) as scratch:
        scratch.touch()


def write_whole(path: Path, content: bytes) -> None:
    """If this fails, a file that was there stays as it was, and nothing else is left behind."""
    with _scratch_beside(path) as scratch:
        with scratch.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        target = os.path.realpath(path)  # write through a link, not over it
        if os.path.exists(target):
            shutil.copymode(target, scratch)
        scratch.replace(target)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    scratch = Path(os.path.realpath(path)).parent / f".bayesreg-{secrets.token_hex(8)}.tmp"
    try:
        if not path.parent.is_dir():
            raise BayesregError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise BayesregError(f"Cannot write {path}: it is not an ordinary file. Give the name of one.")
        yield scratch
    except OSError as error:
        raise BayesregError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed; choose another place."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()
