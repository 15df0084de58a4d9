"""Compressed files and zip archives, unpacked in memory within a limit."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from bayesreg._util.names import choose_part
from bayesreg.errors import BayesregError

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_ALWAYS_UNPACKED = 50_000_000  # bytes
_NEVER_UNPACKED = 2_000_000_000
_MOST_GROWTH = 200  # tables shrink about tenfold
_NOT_A_TABLE = re.compile(
    r"(?i)(?:.*/)?(?:__MACOSX/.*|(?:\.|~\$|read_?me|licen[cs]e)[^/]*)|.*\.(?:md|pdf|docx?|html?|png|jpe?g|r|py|do)"
)


def decompress(content: bytes, suffix: str, way_out: str = "unpack it first") -> bytes:
    with _unpacking(), COMPRESSORS[suffix](io.BytesIO(content)) as stream:
        return _read_within_limit(stream, len(content), way_out)


def unzip(content: bytes, choice: str | int | None) -> tuple[str, bytes, str | int | None]:
    """The name and content of the archive's table, and the `choice` if it is left for that file's sheets."""
    with _unpacking(), zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = [each.filename for each in archive.infolist() if not each.is_dir()]
        names = [name for name in files if not _NOT_A_TABLE.fullmatch(name)]
        if not names:
            raise BayesregError("The archive holds no table.")
        if len(names) == 1 and choice != names[0]:
            name = names[0]
        else:
            name, choice = choose_part(names, choice, "file"), None
        with archive.open(name) as stream:
            unpacked = _read_within_limit(stream, len(content), "unpack it first")
        return PurePosixPath(name).name, unpacked, choice


def require_modest_workbook(content: bytes) -> None:
    """Most workbooks are zip archives, which their libraries unpack without a limit."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(each.file_size for each in archive.infolist())
        _require_within_limit(size, len(content), "save it as CSV")


def _limit(packed: int) -> int:
    return min(max(_ALWAYS_UNPACKED, _MOST_GROWTH * packed), _NEVER_UNPACKED)


def _read_within_limit(stream: Any, packed: int, way_out: str) -> bytes:
    unpacked = io.BytesIO()
    while piece := stream.read(1 << 20):
        unpacked.write(piece)
        _require_within_limit(unpacked.tell(), packed, way_out)
    return unpacked.getvalue()


def _require_within_limit(size: int, packed: int, way_out: str) -> None:
    if size > _limit(packed):
        raise BayesregError(
            f"It unpacks to more than {_limit(packed) / 1e6:,.0f} MB, the limit for a file of its size. If "
            f"it really is a table, {way_out}."
        )


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except BayesregError:
        raise
    # zipfile raises RuntimeError for a password, and for a method that it lacks.
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
    ) as error:
        raise BayesregError(f"It cannot be unpacked ({error}).") from error
