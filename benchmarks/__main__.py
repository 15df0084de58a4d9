"""Run the named parts, or all, and rewrite their tables in docs/performance.md."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # before NumPy loads

import argparse
import platform
import re
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from bayesreg._util.resources import available_cores
from benchmarks import (
    accuracy,
    afterwards,
    by_term,
    convergence,
    counts_and_clusters,
    earlier,
    genomic,
    imputation,
    nonzeros,
    out_of_core,
    scaling,
    sparse,
    survival_and_ordinal,
    throughput,
    waiting,
)

DOCS = Path(__file__).parents[1] / "docs"
PARTS = {
    "lasso": lambda: throughput.lasso(DOCS / "images" / "speed.png"),
    "long-runs": throughput.long_runs,
    "others": throughput.other_models,
    "genomic": genomic.run,
    "genomic-ten-times": genomic.ten_times,
    "genomic-families": genomic.other_families,
    "reviews": nonzeros.reviews,
    "large-sparse": nonzeros.large,
    "earlier-tall": earlier.tall,
    "earlier-reviews": earlier.reviews,
    "student-t": genomic.student_t,
    "sparse": sparse.riboflavin,
    "bayes-c": sparse.bayes_c,
    "counts-and-clusters": counts_and_clusters.run,
    "cages": counts_and_clusters.cages,
    "by-term": by_term.run,
    "survival-and-ordinal": survival_and_ordinal.run,
    "survival-and-ordinal-ten-times": survival_and_ordinal.ten_times,
    "convergence": convergence.run,
    "imputation": imputation.run,
    "waiting": waiting.run,
    "afterwards": afterwards.run,
    "cores": waiting.cores,
    "scaling": scaling.run,
    "out-of-core": out_of_core.table,
    "accuracy": accuracy.run,
    "experiment": waiting.experiment,
}
ONLY_PRINTED = ("long-runs", "cores", "earlier-tall", "earlier-reviews")  # the page has no table for these


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    for name in parser.parse_args().parts or PARTS:
        text = markdown(PARTS[name]())
        print(f"\n{name}\n{text}", flush=True)
        if name not in ONLY_PRINTED:
            rewrite(name, text)
            rewrite("machine", machine())


def markdown(table: pd.DataFrame) -> str:
    cells = table.map(cell).rename_axis(table.index.name or "")
    return cells.to_markdown(disable_numparse=True, colalign=["left"] + ["right"] * table.shape[1])


def cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float | int):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def rewrite(name: str, text: str) -> None:
    page = DOCS / "performance.md"
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, after = re.split(f"{start}|{end}", page.read_text(encoding="utf-8"))
    page.write_text(f"{before}{start}\n{text}\n{end}{after}", encoding="utf-8")


def machine() -> str:
    details = Path("/proc/cpuinfo")
    model = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    packages = ", ".join(f"{name} {version(name)}" for name in ("numba", "pymc", "nutpie", "scikit-learn"))
    processor = model[1] if model else platform.machine()
    return (
        f"Processor: {processor}, {available_cores()} cores. Python {platform.python_version()}, {packages}."
    )


if __name__ == "__main__":
    main()
