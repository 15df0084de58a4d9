"""What a fit that has a process to itself takes, and how well it converged."""

import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import psutil

import bayesreg as br


def convergence(fit: br.Fit) -> dict[str, Any]:
    found = fit.diagnostics()
    return {
        "kernel": fit.sampling.kernel,
        "sweeps per draw": fit.sampling.thin,
        "largest R-hat": f"{found.max_r_hat:.4f}",
        "smallest ESS": found.min_ess,
    }


def peak_gigabytes() -> float:
    """Of the whole process, libraries and data included."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024) / 1e9


def in_a_new_process(task: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """So that the peak of memory is this task's alone."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(task, *arguments).result()
