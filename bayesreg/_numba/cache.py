"""Where compiled code is kept between runs. A fault here costs a compilation, and never a fit."""

import functools
import os
import sys
from inspect import isfunction
from pathlib import Path
from typing import Any

from numba.core import caching, compiler, config, serialize


class _Folder(caching.IndexDataCacheFile):
    """One function's files in one folder. Those that are damaged count as absent, and are written anew."""

    def load(self, key: Any) -> Any:
        try:
            stored_key, data = super().load(key) or (None, None)
        except Exception:  # a damaged pickle can raise anything
            return None
        # Numba writes the index first, so after a failed write it can point to another signature's code.
        return data if stored_key == key else None

    def save(self, key: Any, data: Any) -> None:
        os.makedirs(self._cache_path, exist_ok=True)
        super().save(key, (key, data))

    def _load_index(self) -> dict[Any, str]:
        try:
            return super()._load_index()
        except Exception:
            return {}


class DiskCache(caching.NullCache):
    """It uses Numba's folders. Numba's own cache would not read one that it cannot write to."""

    def __init__(self, function: Any, digest: str) -> None:
        """Numba checks only a function's own file, so `digest` must stand for all the code that it calls."""
        code, self._function = function.__code__, function
        source, python = Path(code.co_filename), sys.implementation.cache_tag
        name = f"{source.stem}.{function.__name__}-{code.co_firstlineno}-{digest}.{python}"
        first = caching.UserProvidedCacheLocator if config.CACHE_DIR else caching.InTreeCacheLocator
        kinds = [first, caching.UserWideCacheLocator] if source.is_file() else []
        locators = [kind(function, code.co_filename) for kind in kinds]
        self._folders = [_Folder(each.get_cache_path(), name, each.get_source_stamp()) for each in locators]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        key = self._key(signature, context.codegen())
        for folder in self._folders:
            if (data := folder.load(key)) is not None:
                return compiler.CompileResult._rebuild(context, *data)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._folders or result.library.has_dynamic_globals:  # addresses last only for one process
            return
        key, data = self._key(signature, result.codegen), result._reduce()
        for folder in self._folders:
            try:
                folder.save(key, data)
                return
            except OSError as error:
                cause = error.strerror
        _report_unsaved(cause)

    def _key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple(), _closure(self._function)


def _closure(function: Any) -> tuple[Any, ...]:
    """Functions go by name, since the pickle of one that another made can differ from run to run."""
    values = (cell.cell_contents for cell in function.__closure__ or ())
    return tuple(
        (each.__module__, each.__qualname__, _closure(each)) if isfunction(each) else serialize.dumps(each)
        for each in values
    )


@functools.cache
def _report_unsaved(cause: str) -> None:
    print(
        f"bayesreg: the compiled sampler could not be kept ({cause}), so the next run will compile it again. "
        "Set NUMBA_CACHE_DIR to a folder that can be written.",
        file=sys.stderr,
    )
