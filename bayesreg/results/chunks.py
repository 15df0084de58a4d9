"""Work on many draws, a chunk at a time and on several threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from bayesreg._util.resources import CACHE_CELLS, available_cores, single_blas_thread

_MOST_THREADS = 4  # the chunks are short, so more would queue for Python's lock


def chunks(count: int, cells_each: int, least: int = 1) -> list[slice]:
    """Slices of `count` items, with as many in each as stay in the processor's cache."""
    size = max(1, least, CACHE_CELLS // max(1, cells_each))
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_threads[T, R](task: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Each item's result, in order. The number of cores never changes them."""
    items = list(items)
    threads = min(len(items), available_cores(), _MOST_THREADS)
    with single_blas_thread():
        if threads <= 1:
            return [task(item) for item in items]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(task, items))
