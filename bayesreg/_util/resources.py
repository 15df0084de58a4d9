"""The machine's cores and memory."""

import functools
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import psutil
from threadpoolctl import ThreadpoolController

from bayesreg.errors import ComputationError, OutOfMemoryError

CACHE_CELLS = 1 << 16  # a chunk of 512 kB, which stays in the processor's cache while it is worked on
BATCH_CELLS = 1 << 22  # a chunk of 32 MB, for work with a high cost for each call


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_memory(floats: float) -> bool:
    return 8 * floats <= _available_memory()


def require_memory(floats: float, what: str, way_out: str) -> None:
    """Refuse at once, rather than be killed later, when `floats` doubles will not fit."""
    needed, available = 8 * floats, _available_memory()
    if needed > available:
        raise ComputationError(
            f"{what} would take {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {way_out}"
        )


def explains_memory_errors[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """For what `require_memory` cannot foresee."""

    @functools.wraps(function)
    def explaining(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            return function(*arguments, **options)
        except (MemoryError, RuntimeError) as error:
            exhausted = isinstance(error, MemoryError) or "can't start new thread" in str(error)
            if not exhausted or isinstance(error, OutOfMemoryError):
                raise
            raise OutOfMemoryError(
                "Memory ran out. Use fewer rows, columns, draws or cores, or raise the process's limit."
            ) from error

    return explaining


def _available_memory() -> float:
    """In bytes, within any limit on this process's address space, such as `ulimit -v` sets."""
    available, process = psutil.virtual_memory().available, psutil.Process()
    if not hasattr(psutil, "RLIMIT_AS"):
        return available
    limit, _ = process.rlimit(psutil.RLIMIT_AS)
    if limit == psutil.RLIM_INFINITY:
        return available
    return min(available, max(0, limit - process.memory_info().vms))


def single_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, which also keeps results independent of the number of cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are already loaded)

    return ThreadpoolController()
