"""One repetition: draw the data, fit every method to the training rows, and score it on the others."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats, Indices
from bayesreg.experiment.paths import lasso_path, ridge_path

ROWS, TRAINING_ROWS, FOLDS = 1000, 700, 5
NOISE_PER_COLUMN, COEFFICIENT_SCALE = 0.2, 25.0
GRIDS = {"lasso": np.logspace(4, -2, 250), "ridge": np.logspace(4, -2, 50)}


class Score(NamedTuple):
    """A row of `Experiment.scores`."""

    p: int
    repetition: int
    coefficients: str
    method: str
    rmse: float
    penalty: float = math.nan
    converged: bool = True


class Simulated(NamedTuple):
    X: Floats
    responses: dict[str, Floats]  # for each kind of coefficient
    sampler_seed: int


@dataclass(frozen=True)
class Repetition:
    """Its random numbers depend on the seed, p and its own number, and on nothing else."""

    seed: int
    p: int
    number: int
    equal_variance: bool = False
    posterior_means: bool = False

    def draw(self) -> Simulated:
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(self.p, self.number)))
        X = rng.standard_normal((ROWS, self.p))
        noise = rng.normal(0, NOISE_PER_COLUMN * self.p, ROWS)
        normal = rng.normal(0, COEFFICIENT_SCALE, self.p)
        laplace = rng.laplace(0, COEFFICIENT_SCALE / math.sqrt(2 if self.equal_variance else 1), self.p)
        responses = {"Normal": X @ normal + noise, "Laplace": X @ laplace + noise}
        return Simulated(X, responses, sampler_seed=int(rng.integers(2**31)))

    def run(self) -> list[Score]:
        with single_blas_thread():
            X, responses, sampler_seed = self.draw()
            # The rows are independent, so consecutive blocks of them are a random split.
            training = np.arange(TRAINING_ROWS)
            folds = [_Split(X, np.delete(training, held), held) for held in np.split(training, FOLDS)]
            final = _Split(X, training, np.arange(TRAINING_ROWS, ROWS))
            scores = []
            for kind, y in responses.items():
                for method, grid in GRIDS.items():
                    chosen = grid[np.mean([fold.errors(y, method, grid) for fold in folds], axis=0).argmin()]
                    rmse = math.sqrt(final.errors(y, method, np.array([chosen]))[0])
                    scores.append(Score(self.p, self.number, kind, method, rmse, chosen))
                for method, prior in _priors().items() if self.posterior_means else ():
                    rmse, converged = _posterior_mean_error(X, y, prior, sampler_seed)
                    scores.append(Score(self.p, self.number, kind, method, rmse, converged=converged))
            return scores


class _Split:
    """Rows to fit and rows to score. Centring both on the first gives an unpenalised intercept."""

    def __init__(self, X: Floats, fitted: Indices, scored: Indices) -> None:
        centered = X - X[fitted].mean(axis=0)
        self.fitted, self.scored = fitted, scored
        self.X_fitted, self.X_scored = centered[fitted], centered[scored]
        self.gram = self.X_fitted.T @ self.X_fitted

    @cached_property
    def spectrum(self) -> Any:
        return np.linalg.eigh(self.gram)

    def errors(self, y: Floats, method: str, grid: Floats) -> Floats:
        """The mean squared error at each penalty."""
        y = y - y[self.fitted].mean()
        products = self.X_fitted.T @ y[self.fitted]
        if method == "lasso":
            path = lasso_path(self.gram, products, grid)
        else:
            path = ridge_path(self.spectrum.eigenvalues, self.spectrum.eigenvectors, products, grid)
        return np.mean((y[self.scored, None] - self.X_scored @ path) ** 2, axis=0)


def _priors() -> dict[str, Any]:
    from bayesreg.priors.laplace import ParkCasella
    from bayesreg.priors.normal import ConjugateNormal

    return {"Bayesian lasso": ParkCasella(), "Bayesian ridge": ConjugateNormal()}


def _posterior_mean_error(X: Floats, y: Floats, prior: Any, seed: int) -> tuple[float, bool]:
    from bayesreg.api import fit

    # A warning given in a worker would be lost, so the verdict on the chains travels with the score.
    options: dict[str, Any] = {"standardize": None, "cores": 1, "check": False, "progress": False}
    result = fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS], prior=prior, seed=seed, **options)
    residuals = y[TRAINING_ROWS:] - result.mean().predict(X[TRAINING_ROWS:]).to_numpy()
    return math.sqrt(np.mean(residuals**2)), bool(result.diagnostics(screen=True).converged)
