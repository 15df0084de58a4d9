"""The result of `from_idata`, for a model that the user extended."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
import pandas as pd

from bayesreg._checks import whole
from bayesreg._resources import explains_memory_errors
from bayesreg._types import Floats
from bayesreg.errors import BayesregError
from bayesreg.estimates.estimate import Mode, ModeKind
from bayesreg.model import Regression
from bayesreg.priors.hyperpriors import Parameter
from bayesreg.results import arviz_groups, response_scale, user_prediction
from bayesreg.results.fit import Fit, Kind, Scale, Unseen
from bayesreg.results.user_posterior import UserPosterior
from bayesreg.results.user_prediction import UserRows
from bayesreg.sampling import Sampling

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataArray, Dataset, DataTree

    from bayesreg.estimates.tuning.rules import Choice
    from bayesreg.model.user_model import UserModel

_NO_TWIN = "No other package has your likelihood. The mode (map) is the penalised estimate."


class UserFit(Fit):
    """A `Fit` of your own PyMC model. `predict` and `predict_draws` also take `data`."""

    _posterior: UserPosterior

    def __init__(
        self,
        regression: Regression,
        idata: DataTree,
        sampling: Sampling,
        choice: Choice | None = None,
        model: UserModel | None = None,
    ) -> None:
        super().__init__(regression, idata, sampling, choice)
        self._posterior = UserPosterior.of(regression, idata, choice, tree=idata, model=model)

    @property
    def model(self) -> pm.Model:
        """The model that you wrote."""
        return self._posterior.live("fit.model").model

    def map(self, *, kind: ModeKind = "conditional") -> Mode:
        """The exact mode of the coefficients under your likelihood, with true zeros.

        Every other variable is held at its posterior median.
        """
        from bayesreg.results.user_mode import mode

        if kind != "conditional":
            raise BayesregError(f'Your own model has only a "conditional" mode, not a {kind!r} one.')
        return self._estimate("map", lambda: mode(self._posterior))

    def penalized(self, *, kind: ModeKind = "conditional") -> NoReturn:
        """Refused: no other package has your likelihood."""
        raise BayesregError(_NO_TWIN)

    def cross_validated(self, *, rule: Literal["cv", "cv-1se"] | None = None, folds: Any = None) -> NoReturn:
        """Refused: bayesreg cannot refit your model."""
        raise _cannot_refit("Cross-validation")

    def kfold(self, **options: Any) -> NoReturn:
        """Refused: bayesreg cannot refit your model. Use `loo`."""
        self._kfold()

    def cross_predict(self, **options: Any) -> NoReturn:
        """Refused: bayesreg cannot refit your model."""
        raise _cannot_refit("cross_predict")

    @explains_memory_errors
    def predict(
        self,
        new: Any = None,
        *,
        kind: Kind | None = None,
        prob: float = 0.95,
        weights: Any = None,
        unseen: Unseen = "raise",
        offset: Any = None,
        scale: Scale = "model",
        data: Any = None,
    ) -> pd.DataFrame:
        """As `Fit.predict`. An observation's interval comes from draws of your likelihood, at a fixed seed.

        Parameters
        ----------
        data
            The new rows' values of each `pm.Data` that your terms use, by its name.
        """
        inverse = response_scale.inverse_of(self._posterior, scale)
        given = self._rows(new, weights, unseen, offset, data)
        return user_prediction.predict(given, kind, prob, self._generator(None), inverse)

    @explains_memory_errors
    def predict_draws(
        self,
        new: Any = None,
        *,
        kind: Kind = "observation",
        draws: int | None = None,
        weights: Any = None,
        unseen: Unseen = "raise",
        seed: int | None = None,
        offset: Any = None,
        scale: Scale = "model",
        data: Any = None,
    ) -> DataArray:
        """As `Fit.predict_draws`, with `data` as in `predict`."""
        inverse = response_scale.inverse_of(self._posterior, scale)
        given, kept = (
            self._rows(new, weights, unseen, offset, data),
            None if draws is None else whole("draws", draws, 1),
        )
        found = user_prediction.predict_draws(given, kind, self._generator(seed, given.rows.checksum()), kept)
        return response_scale.predict_draws(found, given.rows, kind, inverse)

    @explains_memory_errors
    def add_posterior_predictive(self, *, seed: int | None = None) -> DataTree:
        """Add draws of new responses at the training rows to `idata`."""
        posterior = self._posterior
        _, y = posterior.replicate(
            self._generator(seed), np.arange(posterior.design.n), np.arange(posterior.count)
        )
        group = arviz_groups.of_responses(posterior, y.T.reshape(*posterior.shape, -1))
        self._idata["posterior_predictive"] = self._as_group(group)
        return self._idata

    @explains_memory_errors
    def add_prior_predictive(
        self, *, sigma: Parameter | None = None, draws: int = 1000, seed: int | None = None
    ) -> DataTree:
        """As `Fit.add_prior_predictive`, with your own variables drawn from their priors too."""
        from bayesreg.results.user_priors import prior_predictive

        prior, predictive = prior_predictive(self._posterior, sigma, draws, self._generator(seed))
        self._idata["prior"], self._idata["prior_predictive"] = prior, self._renamed(predictive)
        return self._idata

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_posterior": replace(self._posterior, model=None)}

    def _rows(self, new: Any, weights: Any, unseen: str, offset: Any, data: Any) -> UserRows:
        if weights is not None:
            raise BayesregError(
                "weights belong to your own likelihood. Hold them in a pm.Data, and pass data=."
            )
        return UserRows(self._posterior, new, unseen, offset, data)

    def _kfold(self, *arguments: Any) -> NoReturn:
        raise _cannot_refit("K-fold cross-validation")

    def _log_priors(self) -> dict[str, Floats]:
        from bayesreg.results.user_priors import log_hyperpriors

        return super()._log_priors() | log_hyperpriors(self._posterior)

    def _as_group(self, of_rows: Dataset) -> Dataset:
        return self._renamed(super()._as_group(of_rows))

    def _renamed(self, of_rows: Dataset) -> Dataset:
        response = self._posterior.response("This group")
        observed = self._idata["observed_data"].to_dataset()[response]
        (dim,) = observed.dims
        return of_rows.rename({"y": observed.name, "obs": dim}).assign_coords({dim: observed[dim].to_numpy()})


def _cannot_refit(purpose: str) -> BayesregError:
    return BayesregError(f"{purpose} fits the model again, and bayesreg cannot refit your own PyMC model.")
