"""The data that speed is measured on."""

import os
import sys
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.io import mmread
from scipy.sparse import csr_array
from sklearn.datasets import load_diabetes

import bayesreg as br

LASSO = ("diabetes", "diabetes64", "dense", "eye", "riboflavin", "tall")
AMES = "log(SalePrice) ~ . - Id"


class Workload(NamedTuple):
    """Data, and the prior λ² ~ Gamma(shape, rate δ)."""

    X: np.ndarray
    y: np.ndarray
    delta: float
    shape: float = 1.0
    cluster: np.ndarray | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {"prior": br.ParkCasella(lam=br.GammaOnSquare(self.shape, self.delta)), "standardize": "l2"}

    @property
    def arguments(self) -> tuple[Any, Any]:
        if self.cluster is None:
            return self.X, self.y
        return "y ~ . + (1 | cluster)", pd.DataFrame(self.X).add_prefix("x").assign(
            y=self.y, cluster=self.cluster
        )

    @property
    def Z(self) -> np.ndarray:
        centered = self.X - self.X.mean(axis=0)
        return centered / np.linalg.norm(centered, axis=0)


def load(name: str) -> Workload:
    """Raises FileNotFoundError for a public data file that is not at hand."""
    return _MAKERS[name]()


def filled(table: pd.DataFrame) -> pd.DataFrame:
    """Each missing number is its column's mean, and each missing label a level of its own."""
    return table.fillna(table.mean(numeric_only=True)).fillna("(none)")


def at_hand(*names: str) -> Iterator[tuple[str, Workload]]:
    for name in names:
        try:
            yield name, load(name)
        except FileNotFoundError as reason:
            print(f"skipping {name}: {reason}", file=sys.stderr)


def _diabetes64() -> Workload:
    X, y = load_diabetes(return_X_y=True)
    squares = np.delete(X, 1, axis=1) ** 2  # sex has two values, so its square is nothing new
    products = [X[:, i] * X[:, j] for i, j in combinations(range(10), 2)]
    return Workload(np.column_stack([X, squares, *products]), y, 1.78)


def dense(n: int = 700, p: int = 500) -> Workload:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return Workload(X, X @ rng.laplace(0, 25, p) + 100 * rng.standard_normal(n), 0.1)


def tall(n: int = 50_000, p: int = 100) -> Workload:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) + 0.7 * rng.standard_normal((n, 1))
    return Workload(X, 0.1 * X[:, :10].sum(axis=1) + rng.standard_normal(n), 0.1)


def sparse(n: int, p: int, *, binary: bool = False) -> Workload:
    """Five coefficients of 1 among zeros, with unit Normal noise or a logistic response."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    linear = X[:, :5].sum(axis=1)
    y = (linear + rng.logistic(size=n) > 0).astype(float) if binary else linear + rng.standard_normal(n)
    return Workload(X, y, 0.1, 3.0)  # a shape of 1 would leave separable classes with no posterior mean


def counts(n: int, p: int, dispersion: float | None) -> Workload:
    """Five coefficients of 0.3 among zeros, about a rate of e. With no dispersion the counts are Poisson."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    rate = np.exp(1 + 0.3 * X[:, :5].sum(axis=1))
    rate *= rng.gamma(dispersion, 1 / dispersion, n) if dispersion else 1.0
    return Workload(X, rng.poisson(rate).astype(float), 0.1)


def clustered(n: int = 20_000, p: int = 50, clusters: int = 500) -> Workload:
    """As `sparse`, in clusters of unequal size with an sd of ½. Five columns are constant within them."""
    rng = np.random.default_rng(0)
    X, cluster = rng.standard_normal((n, p)), rng.integers(clusters, size=n)
    X[:, 3:8] = rng.standard_normal((clusters, 5))[cluster]
    y = X[:, :5].sum(axis=1) + rng.normal(0, 0.5, clusters)[cluster] + rng.standard_normal(n)
    return Workload(X, y, 0.1, cluster=cluster)


def genotypes(n: int, p: int) -> Workload:
    """Independent markers as int8, of which 500 explain half of y."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (n, p), dtype=np.int8)
    genetic = X[:, :500] @ rng.standard_normal(500)
    return Workload(X, genetic / genetic.std() + rng.standard_normal(n), 0.1)


def public_file(name: str) -> Path:
    if "BAYESREG_DATA" not in os.environ:
        raise FileNotFoundError(f"set BAYESREG_DATA to a folder that holds {name}")
    return Path(os.environ["BAYESREG_DATA"]) / name


def _we8there() -> Workload:
    folder = public_file("we8there")
    ratings = pd.read_csv(folder / "ratings.csv")["Overall"].to_numpy(float)
    return Workload(csr_array(mmread(folder / "counts.mtx")), ratings, 0.1)


def _from_file(name: str, delta: float) -> Workload:
    table = pd.read_csv(public_file(name)).filter(regex="^(?!Unnamed)")
    return Workload(table.drop(columns="y").to_numpy(float), table["y"].to_numpy(float), delta)


def _wheat() -> Workload:
    table = pd.read_csv(public_file("wheat.csv"))
    return Workload(table.loc[:, "fold":].iloc[:, 1:].to_numpy(np.int8), table["yield1"].to_numpy(), 0.1)


def _mice() -> Workload:
    markers = np.load(public_file("mice_markers.npz"))["X"]
    return Workload(markers, pd.read_csv(public_file("mice.csv"))["bmi"].to_numpy(), 0.1)


_MAKERS: dict[str, Callable[[], Workload]] = {
    "diabetes": lambda: Workload(*load_diabetes(return_X_y=True), 1.78),
    "diabetes64": _diabetes64,
    "dense": dense,
    "eye": lambda: _from_file("eyedata.csv", 0.1),
    "riboflavin": lambda: _from_file("riboflavin.csv", 0.01),
    "tall": tall,
    "we8there": _we8there,
    "wheat": _wheat,
    "mice": _mice,
}
