"""Each sampler as a function from (chains, draws, seed) to its draws and the CPU seconds that they took."""

import functools
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import nutpie
import pymc as pm

import bayesreg as br
from benchmarks.workloads import Workload

type Variables = dict[str, np.ndarray]  # each (chain, draw, ...)
type Sampler = Callable[[int, int, int], tuple[Variables, float]]

_JUDGED = ("beta", "sigma", "lam", "scale", "dispersion", "cut", "cluster_sd", "cluster_effect")
_TUNE = 400


def ours(data: Workload, **options) -> Sampler:
    """The whole public call is timed: checking the input, the pilot, warm-up and building the result."""
    arguments = data.arguments

    def sample(chains, draws, seed):
        start = time.process_time()
        fit = br.fit(
            *arguments,
            chains=chains,
            draws=draws,
            cores=1,
            seed=seed,
            check=False,
            progress=False,
            **options,
        )
        return _judged(fit.idata), time.process_time() - start

    sample(1, 10, 0)  # compiles
    return sample


def nuts(model: pm.Model) -> Sampler:
    compiled = nutpie.compile_pymc_model(model, var_names=[name for name in _JUDGED if name in model])

    def sample(chains, draws, seed):
        start = time.process_time()
        trace = nutpie.sample(
            compiled,
            chains=chains,
            draws=draws,
            tune=_TUNE,
            cores=1,
            seed=seed,
            save_warmup=False,
            progress_bar=False,
        )
        return _judged(trace), time.process_time() - start

    return sample


@functools.cache
def has_bglr() -> bool:
    command = ["Rscript", "-e", "library(BGLR)"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0


def bglr(data: Workload, warm_up: int = _TUNE) -> Sampler:
    """One long chain, which spares it the other chains' warm-up."""

    def sample(chains, draws, seed):
        with tempfile.TemporaryDirectory() as folder:
            seconds = _run_r("bglr.R", data, folder, data.delta, chains * draws, warm_up, seed)
            columns = np.fromfile(Path(folder, "draws.bin")).reshape(-1, chains * draws)
        return {"beta": columns[:-2].T[None], "sigma": columns[-2][None], "lam": columns[-1][None]}, seconds

    return sample


def bglr_sweep(data: Workload, sweeps: int) -> float:
    """CPU seconds for one, from the difference of two runs. These sweeps write no coefficients to disk."""
    short, long = (bglr(data, warm_up)(1, 10, 1)[1] for warm_up in (10, 10 + sweeps))
    return (long - short) / sweeps


def bayes_c(
    data: Workload, inclusion: br.Beta, slab_df: float, slab_squares: float, sweeps: int, warm_up: int
) -> Callable[[int], tuple[np.ndarray, float]]:
    """From a seed to BGLR's inclusion probabilities, and the CPU seconds that they took."""

    def sample(seed):
        with tempfile.TemporaryDirectory() as folder:
            settings = inclusion.a, inclusion.b, slab_df, slab_squares, sweeps, warm_up, seed
            seconds = _run_r("bayes_c.R", data, folder, *settings)
            return np.fromfile(Path(folder, "inclusion.bin")), seconds

    return sample


def _run_r(script: str, data: Workload, folder: str, *settings: float) -> float:
    np.vstack([data.y, data.Z.T]).tofile(Path(folder, "data.bin"))
    command = ["Rscript", Path(__file__).with_name(script), folder, *map(str, (len(data.y), *settings))]
    return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def _judged(tree) -> Variables:
    """With several priors, each has a `lam` of its own."""
    names = (str(name) for name in tree["posterior"].data_vars)
    return {
        name: tree["posterior"][name].to_numpy() for name in names if name in _JUDGED or name.endswith("_lam")
    }
