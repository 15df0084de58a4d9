"""Fit a table that is larger than memory, beside the cost of merely reading it.

Run as `python -m benchmarks.out_of_core [ROWS [COLUMNS]]`. Each measurement is made in a fresh process,
on Dask's local scheduler. The clock starts after the imports and after a first thousand rows have been read
(and fitted, which loads the compiled sampler); peak memory is that of the whole process. Reading is measured
before and after the fit, and the faster counts. The files were just written, so they are probably in the
system's cache.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROWS_PER_FILE = 200_000


def run(rows: int = 20_000_000, columns: int = 50) -> dict:
    """Seconds and peak gigabytes for reading and for fitting."""
    needed, free = 1.2 * 8 * rows * (columns + 1), shutil.disk_usage(tempfile.gettempdir()).free
    if needed > free:
        raise OSError(f"The files need {needed / 1e9:.1f} GB of disk, and {free / 1e9:.1f} GB is free.")
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), rows, columns)
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        os.sync()  # or the first measurement would share the machine with the writing
        before, fit, after = (in_fresh_process(task, folder) for task in ("read", "fit", "read"))
    read = min(before, after, key=lambda each: each["seconds"])
    if read["rows"] != rows:
        raise RuntimeError(f"{read['rows']:,} of {rows:,} rows were read.")
    if (error := np.abs(fit["coef"] - truth(columns)).max()) > 6 / rows**0.5:
        raise RuntimeError(f"A coefficient is {error:.2g} from the truth, which is over six standard errors.")
    return {
        "rows": rows,
        "columns": columns,
        "disk_gb": size / 1e9,
        "read_seconds": read["seconds"],
        "read_peak_gb": read["peak_gb"],
        "fit_seconds": fit["seconds"],
        "fit_peak_gb": fit["peak_gb"],
        "time_ratio": fit["seconds"] / read["seconds"],
    }


def table() -> pd.DataFrame:
    found = run()
    rows = {task: [found[f"{task}_seconds"], found[f"{task}_peak_gb"]] for task in ("read", "fit")}
    rows["fit / read"] = [ours / other for ours, other in zip(rows["fit"], rows["read"], strict=True)]
    return pd.DataFrame.from_dict(rows, orient="index", columns=["seconds", "peak GB"])


def truth(columns: int) -> np.ndarray:
    return np.where(np.arange(columns) % 5 == 0, 1.0, 0.0)


def write(folder: Path, rows: int, columns: int) -> None:
    rng = np.random.default_rng(0)
    for number, start in enumerate(range(0, rows, ROWS_PER_FILE)):
        X = rng.standard_normal((columns, min(ROWS_PER_FILE, rows - start))).T
        table = pd.DataFrame(X, columns=[f"x{j}" for j in range(columns)])
        table["y"] = X @ truth(columns) + rng.standard_normal(len(X))
        table.to_parquet(folder / f"part.{number}.parquet", use_dictionary=False)


def in_fresh_process(task: str, folder: str) -> dict:
    """As a module: as a script, this folder's sparse.py would hide the package that Dask looks for."""
    command = [sys.executable, "-m", "benchmarks.out_of_core", task, folder]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))


def measure(task: str, folder: str) -> dict:
    import dask
    import dask.dataframe as dd

    sample = dd.read_parquet(folder).head(1000)
    if task == "fit":
        import bayesreg as br

        br.fit(sample, "y", check=False)
    start = time.perf_counter()
    table = dd.read_parquet(folder)
    if task == "fit":
        result = {"coef": br.fit(table, "y", check=False, seed=0).mean().coef.tolist()}
    else:
        # len(table) would be answered from the files' metadata, with nothing read.
        result = {"rows": sum(dask.compute(*map(dask.delayed(len), table.to_delayed())))}
    return result | {"seconds": time.perf_counter() - start, "peak_gb": peak_bytes() / 1e9}


def peak_bytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, ru_maxrss starts from the peak of the parent process
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    if sys.argv[1:2] in (["read"], ["fit"]):
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        print(json.dumps(run(*map(int, sys.argv[1:])), indent=2))
