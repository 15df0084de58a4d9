"""What ten times the data costs a default fit and its mode."""

import time
import tracemalloc

import pandas as pd

import bayesreg as br
from benchmarks import workloads

STEPS = {
    "50,000 to 500,000 rows of 100 columns": ((50_000, 100), (500_000, 100)),
    "1,000 to 10,000 columns of 70 rows": ((70, 1000), (70, 10_000)),
}


def run() -> pd.DataFrame:
    rows = {name: step(*(workloads.sparse(*shape) for shape in shapes)) for name, shapes in STEPS.items()}
    return pd.DataFrame.from_dict(rows, orient="index")


def step(small: workloads.Workload, large: workloads.Workload, **model) -> dict[str, str | float]:
    (seconds, peak), (more_seconds, higher_peak) = (_cost(each, model) for each in (small, large))
    return {
        "seconds": f"{seconds:.2f} to {more_seconds:.2f}",
        "time ratio": more_seconds / seconds,
        "peak MB": f"{peak / 1e6:,.0f} to {higher_peak / 1e6:,.0f}",
        "memory ratio": higher_peak / peak,
    }


def _cost(data: workloads.Workload, model: dict) -> tuple[float, int]:
    def analyze(**options):
        br.fit(data.X, data.y, seed=1, progress=False, **model, **options).map()

    analyze(draws=10, check=False)  # compiles
    start = time.perf_counter()
    analyze()
    seconds = time.perf_counter() - start
    tracemalloc.start()  # apart from the timing, which it would slow
    analyze()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak
