"""The repetitions, spread over processes or a Dask cluster."""

from __future__ import annotations

import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import joblib
import pandas as pd

from bayesreg._util.checks import whole
from bayesreg._util.progress import progress_bar
from bayesreg.errors import BayesregError, ConvergenceWarning, warn
from bayesreg.experiment.outcome import Experiment
from bayesreg.experiment.repetition import Repetition

MOST_COLUMNS, MOST_REPETITIONS = 5_000, 100_000


def run_experiment(
    repetitions: int = 100,
    *,
    p: int | Iterable[int] = 500,
    posterior_means: bool = False,
    equal_variance: bool = False,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Experiment:
    """Test whether ridge predicts best on Normal coefficients, and the lasso on Laplace ones.

    Each repetition draws X (1,000 × p, standard Normal), noise of sd 0.2·p, and two coefficient vectors that
    share them: Normal(0, sd 25) and Laplace(0, scale 25). On 700 rows, five-fold cross-validation chooses l1
    among 250 values and l2 among 50, log-spaced from 0.01 to 10,000. The score is the RMSE on the other 300.

    Parameters
    ----------
    repetitions
        How many data sets to draw for each p. A longer run begins with the repetitions of a shorter one.
    p
        The number of columns, or several numbers for a sweep. At most 5,000.
    posterior_means
        Whether the posterior means under `ParkCasella()` and `ConjugateNormal()` compete too.
    equal_variance
        Whether the Laplace scale is 25/√2, so that both kinds of coefficient have the same variance.
    seed
        Fixes the results, whatever the workers. If it is None, the one drawn is in the result.
    workers
        How many repetitions run at once on this machine; 1 runs them in this process. By default there is one
        for each core or, if a Dask client is active, they run on its cluster.
    progress
        Whether a long run shows a progress bar on standard error, if that is a terminal or a notebook.

    Examples
    --------
    >>> run_experiment(2, p=10, seed=1, workers=1).summary()["rival"].tolist()
    ['lasso', 'ridge']
    """
    repetitions = whole("repetitions", repetitions, 2, MOST_REPETITIONS)
    several = isinstance(p, Iterable) and not isinstance(p, str)
    sizes = [whole("p", size, 1, MOST_COLUMNS) for size in (p if several else [p])]  # type: ignore[union-attr]
    if not sizes or len(set(sizes)) < len(sizes):
        raise BayesregError(f"p must be one number of columns or several different ones, not {sizes}.")
    seed = secrets.randbits(31) if seed is None else whole("seed", seed, 0)
    workers = -1 if workers is None else whole("workers", workers, 1)
    for name, value in (("posterior_means", posterior_means), ("equal_variance", equal_variance)):
        if not isinstance(value, bool):
            raise BayesregError(f"{name} must be True or False, not {value!r}.")

    tasks = [
        joblib.delayed(_run)(Repetition(seed, size, number, equal_variance, posterior_means), os.getpid())
        for size in sizes
        for number in range(repetitions)
    ]
    with _active_cluster() if workers == -1 else nullcontext():
        results = joblib.Parallel(n_jobs=workers, return_as="generator")(tasks)
        try:
            shown = progress_bar(progress, iterable=results, desc="Repetitions", total=len(tasks))
            scores = pd.DataFrame([score for result in shown for score in result])
        except KeyboardInterrupt as interrupt:
            # If it came between two results, joblib has yet to hear of it and stop its workers.
            results.throw(interrupt)
            raise
    if failures := int((~scores["converged"]).sum()):
        warn(
            f"In {failures:,} of {len(scores) // 2:,} posterior fits the chains did not pass the convergence "
            "check, so those means are noisy. The scores mark them in the column 'converged'.",
            ConvergenceWarning,
        )
    return Experiment(scores, seed, equal_variance)


def _run(repetition: Repetition, caller: int) -> Any:
    """A worker leaves Ctrl-C to the caller, who stops it. Between tasks it would print a traceback."""
    if os.getpid() != caller and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return repetition.run()


def _active_cluster() -> AbstractContextManager[Any]:
    """joblib's Dask backend if a client is active, as in `fit`; otherwise whichever joblib is set to use."""
    if not (distributed := sys.modules.get("distributed")):
        return nullcontext()
    try:
        distributed.get_client()
    except ValueError:  # there is no client
        return nullcontext()
    config = joblib.parallel_config(backend="dask")
    backend, _ = joblib.parallel.get_active_backend()
    # joblib would pass over a cluster that has only one thread so far, and do all the work in this process.
    threads = backend.effective_n_jobs
    backend.effective_n_jobs = lambda n_jobs: max(2, threads(n_jobs))
    return config
