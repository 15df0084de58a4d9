"""Cross-validation of a model that the user wrote, by building it again from each fold's rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm

from bayesreg._util.matrices import dense
from bayesreg._util.types import Floats, Indices
from bayesreg.custom.graph import UserModel, Values
from bayesreg.custom.prediction import ENCODED, UserRows
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.tables import as_table
from bayesreg.errors import BayesregError
from bayesreg.results.fit import posterior_of
from bayesreg.results.likelihood import NewRows
from bayesreg.results.posterior import Posterior
from bayesreg.results.prediction.predictive import log_mean_exp
from bayesreg.sampling import Sampling, Settings
from bayesreg.validation.splits import Split

if TYPE_CHECKING:
    from bayesreg.custom.likelihood import GraphLikelihood

_CURE = "Give as data the table that the model was built from, in its order. If build"
_FIRST = "make it a column of that table first."


class Builder(NamedTuple):
    build: Callable[[pd.DataFrame], pm.Model]
    table: pd.DataFrame  # the rows that the model used

    @classmethod
    def of(cls, build: Any, data: Any, user: UserModel) -> Builder | None:
        if build is None and data is None:
            return None
        if not callable(build) or data is None:
            raise BayesregError(
                "build must be a function from a table to your model, and data the table that it was given."
            )
        rows = user.built.regression.design.rows("Cross-validation")
        table = data if isinstance(data, pd.DataFrame) else as_table(data, "data")
        if len(table) != rows.usage.rows_given:
            raise BayesregError(
                f"data has {len(table):,} rows, and the model's table had {rows.usage.rows_given:,}."
            )
        table = (table if rows.kept is None else table[rows.kept]).copy()
        if not _encodes_as(table, rows):
            raise BayesregError(
                f"The predictors of data are not the model's. {_CURE} changes or adds a column, {_FIRST}"
            )
        return cls(build, table)


class HeldOutRows(NamedTuple):
    rows: UserRows
    y: Floats
    weights: None = None  # any are in the user's likelihood

    @property
    def outcomes(self) -> Floats:
        return self.y

    def log_density(self) -> Floats:
        """Of each row, averaged over the draws."""
        likelihood = self.rows.likelihood
        function = likelihood.live("Cross-validation").log_likelihood
        parts, done = [], 0
        for count, data in self.rows.batches():
            rows = np.minimum(done + np.arange(likelihood.posterior.design.n), done + count - 1)
            values = likelihood.by_draw(function, {**data, likelihood.response("This"): self.y[rows]})
            parts.append(log_mean_exp(values[:count]))
            done += count
        return np.concatenate(parts)


def refit(
    whole: GraphLikelihood, split: Split, settings: Settings
) -> tuple[Posterior, Sampling, HeldOutRows]:
    """The held-out rows' own data are those of the whole model, so each fold's must agree with them."""
    from bayesreg.custom.from_idata import adopt

    assert whole.builder is not None
    build, table = whole.builder
    model = build(table.iloc[split.training].copy())
    if not isinstance(model, pm.Model):
        raise BayesregError(f"build must return the PyMC model, not {type(model).__name__}.")
    response, own = whole.response("Cross-validation"), _own_data(whole.graph)
    _require_same_rows({**own, **whole.graph.responses}, UserModel(model), split.training)
    options = {"draws": settings.draws, "chains": settings.chains, "tune": settings.tune or 1000}
    idata = pm.sample(
        **options, model=model, random_seed=settings.seed, quiet=True, compute_convergence_checks=False
    )
    fit = adopt(idata, model)
    offset = whole.posterior.design.dataset.offset
    new = NewRows(
        table.iloc[split.held_out],
        weights=None,
        unseen="average",
        offset=None if offset is None else offset[split.held_out],
        data={name: values[split.held_out] for name, values in own.items()},
    )
    likelihood: Any = posterior_of(fit).likelihood
    y = whole.graph.responses[response][split.held_out]
    return posterior_of(fit), fit.sampling, HeldOutRows(UserRows(likelihood, new), y)


def _encodes_as(table: pd.DataFrame, rows: Dataset) -> bool:
    """Held-out rows are encoded from the table, so it must be what `build_model` itself was given."""
    if not {*rows.encoder.columns, *rows.encoder.cluster_columns} <= set(table.columns):
        return False
    for start, piece in rows.encoder.predictors_in_pieces(table, unseen="average", offset=rows.offset):
        own = rows.predictors.take(slice(start, start + piece.height))
        is_same = np.isclose(dense(piece.X), own.X, rtol=1e-9, atol=1e-12) | (
            False if own.unknown is None else own.unknown
        )
        if not (is_same.all() and np.array_equal(piece.clusters, own.clusters)):  # type: ignore[arg-type]
            return False
    return True


def _own_data(user: UserModel) -> Values:
    return {
        name: user.data[name]
        for name in user.data_by_row()
        if name not in ENCODED or name not in user.built.data
    }


def _require_same_rows(whole: Values, part: UserModel, rows: Indices) -> None:
    found = part.data | part.responses
    for name, values in whole.items():
        is_alike = name in found and found[name].shape == values[rows].shape
        if not (is_alike and np.allclose(found[name], values[rows], rtol=1e-12, atol=0)):
            raise BayesregError(
                f"{name!r} is not what it is for the same rows in the whole model. {_CURE} works it out from "
                f"other rows, as in numbering levels or standardising, {_FIRST}"
            )
