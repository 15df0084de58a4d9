"""Chains on threads, with one progress bar and a prompt answer to Ctrl-C."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self

from bayesreg._util.progress import progress_bar


class ChainPool:
    def __init__(self, threads: int, *, progress: bool, title: str = "Sampling") -> None:
        self._threads, self._stopped, self._lock = threads, threading.Event(), threading.Lock()
        self._bar = progress_bar(progress, desc=title, unit=" sweeps")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def expect(self, sweeps: int) -> None:
        """Say how many sweeps are still to come."""
        self._bar.total = self._bar.n + sweeps

    def tick(self, sweeps: int) -> None:
        """Count sweeps. With none, the time just spent, such as on compiling, is not held against them."""
        if self._stopped.is_set():
            raise CancelledError
        with self._lock:
            if sweeps:
                self._bar.update(sweeps)
            else:
                self._bar.unpause()

    def each(self, task: Callable[[int], Any], count: int) -> list[Any]:
        """task(0), task(1), .... After a failure or Ctrl-C, the others stop at their next tick."""
        if self._threads == 1:
            return [task(index) for index in range(count)]
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                return list(pool.map(task, range(count)))
            except BaseException:
                self._stopped.set()
                raise
