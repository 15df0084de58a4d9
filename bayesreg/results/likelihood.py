"""All that results ask about the response. A family answers, or a user's graph, or groups that were saved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.errors import refuse
from bayesreg.estimates.estimate import Mode

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from bayesreg.results.posterior import MakeLikelihood, Posterior
    from bayesreg.results.prediction.new_rows import Predictions
    from bayesreg.sampling import Settings
    from bayesreg.validation.folds import Folds
    from bayesreg.validation.splits import Split


class NewRows(NamedTuple):
    """The arguments of `Fit.predict` that say which rows to predict."""

    table: Any
    weights: Any
    unseen: str
    offset: Any
    data: Any


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """A `purpose` starts the sentence with which it refuses what it cannot give."""

    posterior: Posterior

    # What it is.

    @property
    def response_name(self) -> str:
        return self.posterior.design.encoder.response

    @property
    def variables(self) -> dict[str, Floats]:
        """The entries of any that the user added, by label, and then by chain and draw."""
        return {}

    @property
    def terms(self) -> tuple[str, ...]:
        """What it uses beside the regression."""
        return ()

    @property
    def beliefs(self) -> tuple[str, ...]:
        """What acts as a prior beside the regression's own."""
        return ()

    @abstractmethod
    def model(self) -> pm.Model: ...

    def stored_in(self, tree: xr.DataTree) -> MakeLikelihood | None:
        """What makes the likelihood of a fit that has only this tree, unless its family does."""
        return None

    # Why it cannot give something, if it cannot.

    def observed_obstacle(self, purpose: str) -> str | None:
        return self.posterior.design.rows_obstacle(purpose)

    def mean_obstacle(self, purpose: str) -> str | None:
        return self.observed_obstacle(purpose)

    def group_obstacle(self, purpose: str, group: str) -> str | None:
        """To the values of an ArviZ group, such as "log_likelihood"."""
        return self.observed_obstacle(purpose)

    def mode_obstacle(self) -> str | None:
        return self.posterior.regression.mode_obstacle

    def penalized_obstacle(self) -> str | None:
        return None

    def refit_obstacle(self, purpose: str) -> str | None:
        """To fitting the model to other rows."""
        return None

    def fold_obstacle(self, purpose: str) -> str | None:
        """To `refit` alone, which needs less than the estimates of a refit do."""
        return self.refit_obstacle(purpose)

    # Folds. Their held-out rows have `y` and `weights`, and are otherwise the likelihood's own affair.

    def refit(self, split: Split, settings: Settings, check: bool) -> tuple[Posterior, Any, str]:
        """Of the training rows; the held-out rows; and any fault that a `check` finds with the chains."""
        from bayesreg.results.scores.refits import refit

        return refit(self.posterior, split, settings, check)

    def log_predictive_density(self, rows: Any, is_repeated: bool) -> Floats:
        """Of each held-out row."""
        from bayesreg.results.scores.elpd import log_predictive_density

        return log_predictive_density(self.posterior, rows, is_repeated)

    def in_sample_density(self, folds: Folds) -> Floats:
        """The same for each of the posterior's own rows."""
        data = self.posterior.design.dataset
        return self.log_predictive_density(data, data.repeats is not None)

    def predict_held_out(self, rows: Any, prob: float, inverse: Inverse | None) -> Predictions:
        from bayesreg.results.prediction import new_rows, response_scale

        return response_scale.predict(
            new_rows.PredictionRows.of_dataset(self.posterior, rows), None, prob, inverse
        )

    # Fitting.

    def require_refit(self, purpose: str) -> None:
        refuse(self.refit_obstacle(purpose))

    @abstractmethod
    def mode(self, kind: Any) -> Mode: ...

    # The training rows. Tasks get small chunks of them in order, as rows by draws.

    @abstractmethod
    def observed(self, purpose: str) -> Floats:
        """The response of each."""

    @abstractmethod
    def map_log_likelihood[T](self, task: Callable[[Floats], T], data: Dataset) -> Iterator[T]: ...

    @abstractmethod
    def map_mean[T](self, task: Callable[[slice, Floats], T], purpose: str) -> Iterator[T]: ...

    @abstractmethod
    def replicate(self, rng: np.random.Generator, rows: Indices, draws: Indices) -> tuple[Floats, Floats]:
        """For some of them: their predictive means, and new responses by row and draw."""

    # New rows.

    @abstractmethod
    def predict(
        self, new: NewRows, kind: str | None, prob: float, inverse: Inverse | None, seed: int
    ) -> pd.DataFrame: ...

    @abstractmethod
    def predict_draws(
        self, new: NewRows, kind: str, kept: int | None, inverse: Inverse | None, seed: int
    ) -> xr.DataArray:
        """The noise depends on the seed and on the rows."""

    # Groups for ArviZ.

    def named(self, group: xr.Dataset) -> xr.Dataset:
        """A group whose one variable is `y`, under the name and the labels of the observed data."""
        return group

    @abstractmethod
    def log_priors(self) -> dict[str, Floats]:
        """Of the scalars whose priors depend on no other, by chain and draw."""

    @abstractmethod
    def posterior_predictive(self, rng: np.random.Generator) -> xr.Dataset: ...

    @abstractmethod
    def prior_predictive(
        self, sigma: Any, count: int, rng: np.random.Generator
    ) -> tuple[xr.Dataset, xr.Dataset]:
        """The groups `prior` and `prior_predictive`."""
