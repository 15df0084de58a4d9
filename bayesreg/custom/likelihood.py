"""The likelihood of a model that the user wrote: from its graph or, once it is saved, from stored groups."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg._util.resources import require_memory
from bayesreg._util.seeds import generator
from bayesreg._util.types import Floats, Indices
from bayesreg.custom import prediction
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.errors import BayesregError, ComputationError, refuse
from bayesreg.estimates.estimate import Mode
from bayesreg.families.user import UserLikelihood
from bayesreg.results import arviz_groups
from bayesreg.results.chunks import chunks
from bayesreg.results.diagnostics.verdict import diagnose
from bayesreg.results.likelihood import Likelihood, NewRows
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction import response_scale
from bayesreg.results.prediction.new_rows import Predictions
from bayesreg.results.scores.psis import log_sum_exp
from bayesreg.sampling import Settings
from bayesreg.validation.splits import Split

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from bayesreg.custom.folds import Builder
    from bayesreg.custom.graph import Function, UserModel, Values


@dataclass(frozen=True, eq=False)
class OwnModel:
    """Makes a posterior's likelihood. A PyMC model cannot be pickled, so a pickle has no `graph`."""

    tree: xr.DataTree
    graph: UserModel | None = None
    builder: Builder | None = None
    saved_mode: Mode | None = None

    def __call__(self, posterior: Posterior) -> Likelihood:
        if self.graph is None:
            return StoredLikelihood(posterior, self.tree, saved_mode=self.saved_mode)
        return GraphLikelihood(posterior, self.tree, self.graph, self.builder)

    def __reduce__(self) -> Any:
        return OwnModel, (self.tree, None, None, self.saved_mode)


@dataclass(frozen=True, eq=False)
class StoredLikelihood(Likelihood):
    """It answers from the groups of `tree` as far as they serve. Whatever else asks for `live` is refused."""

    tree: xr.DataTree
    saved_mode: Mode | None = field(default=None, kw_only=True)

    @property
    def description(self) -> UserLikelihood:
        assert isinstance(self.posterior.family, UserLikelihood)
        return self.posterior.family

    @property
    def response_name(self) -> str:
        """The observed variable's, if that is not the formula's response: its logarithm, for one."""
        name, data = self.description.observed, self.posterior.design.data
        if name is None or data is None:
            return super().response_name
        is_formula_s = np.array_equal(self.observed("Its name"), data.y)
        return super().response_name if is_formula_s else name

    @cached_property
    def variables(self) -> dict[str, Floats]:
        entries: dict[str, Floats] = {}
        drawn = self.tree["posterior"].to_dataset()
        for name in self.description.variables:
            variable, values = drawn[name], self.posterior.chains[name].astype(float, copy=False)
            columns = np.moveaxis(values.reshape(*self.posterior.shape, -1), 2, 0)
            labels = itertools.product(*(map(str, variable[dim].to_numpy()) for dim in variable.dims[2:]))
            for label, column in zip(labels, columns, strict=True):
                entry = f"{name}[{', '.join(label)}]" if label else name
                entries[f"{entry} #{len(entries)}" if entry in entries else entry] = column
        return entries

    @property
    def terms(self) -> tuple[str, ...]:
        return self.description.terms

    @property
    def beliefs(self) -> tuple[str, ...]:
        return self.description.beliefs

    def stored_in(self, tree: xr.DataTree) -> OwnModel:
        return OwnModel(tree)

    def graph_obstacle(self, purpose: str, group: str | None = None) -> str | None:
        """It names the group that would have served instead."""
        before = f"Call fit.add_{group}() before saving with rows=True, or build" if group else "Build"
        return (
            f"{purpose} needs your PyMC model, and a saved fit holds no code. {before} the model again "
            "and use br.from_idata(fit.idata, model)."
        )

    def live(self, purpose: str, group: str | None = None) -> UserModel:
        """The graph."""
        raise BayesregError(self.graph_obstacle(purpose, group))

    def observed_obstacle(self, purpose: str) -> str | None:
        if self.description.observed is not None:
            return super().observed_obstacle(purpose)
        return (
            f"{purpose} needs the likelihood to be one observed variable, with one value for each of the "
            f"{self.posterior.design.n:,} rows. Yours has several, another shape, or a potential of the rows."
        )

    def response(self, purpose: str) -> str:
        """The name of the observed variable."""
        refuse(self.observed_obstacle(purpose))
        return str(self.description.observed)

    def group_obstacle(self, purpose: str, group: str) -> str | None:
        if group == "prior_predictive" and self.posterior.regression.signs.any():
            return f"{purpose} cannot be drawn from your model, since PyMC would ignore its signs."
        return self.observed_obstacle(purpose) or (
            self.graph_obstacle(purpose, group) if self._stored(group) is None else None
        )

    def mean_obstacle(self, purpose: str) -> str | None:
        if obstacle := self.observed_obstacle(purpose) or self.graph_obstacle(purpose):
            return obstacle
        if self.mean_function is None:
            name = self.description.distribution
            return f"{purpose} needs the mean of {name}, and PyMC has no formula for it."
        return None

    def mode_obstacle(self) -> str | None:
        return None if self.saved_mode else super().mode_obstacle() or self.graph_obstacle("The mode")

    def penalized_obstacle(self) -> str:
        return "No other package has your likelihood. The mode (map) is the penalised estimate."

    def model(self) -> pm.Model:
        return self.live("fit.model").model

    def refit_obstacle(self, purpose: str) -> str:
        return f"{purpose} fits the model again, and bayesreg cannot refit your own PyMC model."

    def fold_obstacle(self, purpose: str) -> str | None:
        return (
            f"{self.refit_obstacle(purpose)} Give br.from_idata the function that builds it from a table, "
            "with build= and data=."
        )

    def mode(self, kind: Any) -> Mode:
        from bayesreg.custom.mode import mode

        if kind != "conditional":
            raise BayesregError(f'Your own model has only a "conditional" mode, not a {kind!r} one.')
        return self.saved_mode or mode(self)

    # The graph's functions.

    @property
    def mean_function(self) -> Function | None:
        """If there is a graph, and PyMC knows its mean."""
        return None

    @property
    def can_simulate(self) -> bool:
        """Whether there is no end to the new responses that it can give."""
        return False

    def expectation(self, purpose: str) -> Function:
        refuse(self.mean_obstacle(purpose))
        assert self.mean_function is not None
        return self.mean_function

    def draw(self, index: int) -> dict[str, Any]:
        """Every variable's value, in one of the draws laid end to end."""
        place = divmod(index, self.posterior.shape[1])
        return {name: each[place] for name, each in self._inputs.items()}

    def by_draw(self, function: Function, data: Values, draws: Indices | None = None) -> Floats:
        """What a function gives for each row, as rows by draws."""
        draws, n = np.arange(self.posterior.count) if draws is None else draws, self.posterior.design.n
        require_memory(2.0 * n * len(draws), f"{len(draws):,} draws for each row", "Keep fewer draws.")
        values = np.empty((len(draws), n))
        for row, index in zip(values, draws.tolist(), strict=True):
            (row[:],) = function({**self.draw(index), **data})
        return values.T

    def simulate(self, rng: np.random.Generator, data: Values, draws: Indices) -> Floats:
        function = self.live("Drawing new responses", "posterior_predictive").simulate
        function.seed(rng)
        try:
            return self.by_draw(function, data, draws)
        except NotImplementedError as error:
            raise ComputationError(
                f"PyMC cannot draw from {self.description.distribution}. Give a CustomDist its dist= or "
                "random=."
            ) from error

    # Rows.

    def observed(self, purpose: str) -> Floats:
        response = self.response(purpose)
        return self.tree["observed_data"][response].to_numpy().astype(float)

    def map_log_likelihood[T](self, task: Callable[[Floats], T], data: Dataset) -> Iterator[T]:
        purpose = "The log-likelihood of each row"
        self.response(purpose)
        if (values := self._stored("log_likelihood")) is None:
            graph = self.live(purpose, "log_likelihood")
            values = self.by_draw(graph.log_likelihood, graph.responses)
        return (task(np.ascontiguousarray(values[rows])) for rows in chunks(*values.shape))

    def map_mean[T](self, task: Callable[[slice, Floats], T], purpose: str) -> Iterator[T]:
        values = self.by_draw(self.expectation(purpose), {})
        return (task(rows, values[rows]) for rows in chunks(*values.shape))

    def replicate(self, rng: np.random.Generator, rows: Indices, draws: Indices) -> tuple[Floats, Floats]:
        self.response("Drawing new responses")
        if (stored := self._stored("posterior_predictive")) is not None:
            return stored[rows].mean(axis=1), stored[np.ix_(rows, draws)]
        replicated = self.simulate(rng, {}, draws)[rows]
        return replicated.mean(axis=1), replicated

    def predict(
        self, new: NewRows, kind: str | None, prob: float, inverse: Inverse | None, seed: int
    ) -> pd.DataFrame:
        return prediction.predict(
            prediction.UserRows(self, new), kind, prob, generator(seed), inverse
        ).table()

    def predict_draws(
        self, new: NewRows, kind: str, kept: int | None, inverse: Inverse | None, seed: int
    ) -> xr.DataArray:
        given = prediction.UserRows(self, new)
        found = prediction.predict_draws(given, kind, generator(seed, given.rows.checksum()), kept)
        return response_scale.predict_draws(found, given.rows, kind, inverse)

    # Groups for ArviZ.

    def named(self, group: xr.Dataset) -> xr.Dataset:
        response = self.response("This group")
        observed = self.tree["observed_data"].to_dataset()[response]
        (dim,) = observed.dims
        return group.rename({"y": observed.name, "obs": dim}).assign_coords({dim: observed[dim].to_numpy()})

    def log_priors(self) -> dict[str, Floats]:
        from bayesreg.custom.priors import log_hyperpriors

        return arviz_groups.log_hyperpriors(self.posterior) | log_hyperpriors(self)

    def posterior_predictive(self, rng: np.random.Generator) -> xr.Dataset:
        posterior = self.posterior
        _, y = self.replicate(rng, np.arange(posterior.design.n), np.arange(posterior.count))
        return arviz_groups.of_responses(posterior, y.T.reshape(*posterior.shape, -1))

    def prior_predictive(
        self, sigma: Any, count: int, rng: np.random.Generator
    ) -> tuple[xr.Dataset, xr.Dataset]:
        from bayesreg.custom.priors import prior_predictive

        return prior_predictive(self, sigma, count, rng)

    def _stored(self, group: str) -> Floats | None:
        """A group's draws, by row."""
        variables: Any = self.tree.children.get(group, {})
        stored, posterior = variables.get(self.description.observed), self.posterior
        if stored is None or stored.shape != (*posterior.shape, posterior.design.n):
            return None
        return stored.to_numpy().reshape(posterior.count, -1).T.astype(float, copy=False)

    @cached_property
    def _inputs(self) -> dict[str, Any]:
        graph, posterior = self.live("A function of the draws"), self.posterior
        drawn = {name: posterior.chains[name] for name in graph.free if name in posterior.chains}
        observed = {
            name: np.broadcast_to(values, (*posterior.shape, *values.shape))
            for name, values in graph.responses.items()
        }
        return observed | drawn | {"beta_scaled": self.tree["posterior"]["beta_scaled"].to_numpy()}


@dataclass(frozen=True, eq=False)
class GraphLikelihood(StoredLikelihood):
    graph: UserModel
    builder: Builder | None

    def fold_obstacle(self, purpose: str) -> str | None:
        return self.observed_obstacle(purpose) if self.builder else super().fold_obstacle(purpose)

    def refit(self, split: Split, settings: Settings, check: bool) -> tuple[Posterior, Any, str]:
        from bayesreg.custom.folds import refit

        posterior, sampling, held_out = refit(self, split, settings)
        verdict = diagnose(posterior, sampling, screen=True)
        return posterior, held_out, "" if verdict.converged else verdict.message

    def log_predictive_density(self, rows: Any, is_repeated: bool) -> Floats:
        if not isinstance(rows, Dataset):
            return rows.log_density()
        parts = self.map_log_likelihood(lambda chunk: log_sum_exp(chunk) - np.log(chunk.shape[1]), rows)
        return np.concatenate(list(parts))

    def predict_held_out(self, rows: Any, prob: float, inverse: Inverse | None) -> Predictions:
        return prediction.predict(rows.rows, None, prob, generator(0, rows.rows.rows.checksum()), inverse)

    def graph_obstacle(self, purpose: str, group: str | None = None) -> None:
        return None

    def live(self, purpose: str, group: str | None = None) -> UserModel:
        return self.graph

    @property
    def mean_function(self) -> Function | None:
        return self.graph.expectation

    @property
    def can_simulate(self) -> bool:
        return True

    def _stored(self, group: str) -> None:
        """With the graph at hand none is trusted, as it may be of other data."""
