"""Point estimates of the coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import linalg

from bayesreg._text import html_table, html_text, number, text_table
from bayesreg._types import Floats
from bayesreg.encoding.encoder import Predictors
from bayesreg.errors import BayesregError
from bayesreg.estimates.coefficients import NO_EFFECTS, Coefficients
from bayesreg.estimates.response import inverse_for
from bayesreg.model import Regression
from bayesreg.penalty import Kind, Penalty
from bayesreg.priors.base import Prior

type ModeKind = Literal["conditional", "joint"]

_HEADER = ("", "coef")
_MOST_ROWS = 25
_LONGEST_NAME = 40


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """One value for each coefficient.

    Attributes
    ----------
    coef
        The coefficients by name, in the data's units.
    intercept
        In the data's units, and 0 if the model has none.
    cluster_effect
        Each cluster's random intercept by name. It is empty if the model has none.
    """

    coef: pd.Series
    intercept: float
    _regression: Regression
    _beta: Floats  # `coef` is the user's to change
    _centered_intercept: float
    _label: str
    _effects: Floats | None  # of the clusters, if they are known

    @classmethod
    def _of(
        cls,
        regression: Regression,
        scaled: Floats,
        centered_intercept: float,
        label: str,
        effects: Floats | None = None,
        **details: Any,
    ) -> Self:
        beta = regression.design.scaling.to_data(scaled)
        return cls._in_data_units(regression, beta, centered_intercept, label, effects, **details)

    @classmethod
    def _in_data_units(
        cls,
        regression: Regression,
        beta: Floats,
        centered_intercept: float,
        label: str,
        effects: Floats | None = None,
        **details: Any,
    ) -> Self:
        design, beta = regression.design, beta + 0.0  # no negative zeros
        coef = pd.Series(beta, index=pd.Index(design.names, name="coef"), name=label, copy=True)
        intercept = float(centered_intercept - beta @ design.center)
        return cls(coef, intercept, regression, beta, float(centered_intercept), label, effects, **details)

    @property
    def _scaled(self) -> Floats:
        return self._regression.design.scaling.to_scaled(self._beta)

    @property
    def _coefficients(self) -> Coefficients:
        if self._effects is None and self._regression.has_clusters:
            raise BayesregError(f"The {self._label} has no cluster effects. Use the fit's own predict.")
        effects = NO_EFFECTS if self._effects is None else self._effects
        return Coefficients(self._scaled, self._centered_intercept, effects)

    @property
    def cluster_effect(self) -> pd.Series:
        """Each cluster's random intercept by name, in the units of the linear predictor."""
        index = pd.Index(self._regression.coords.get("cluster", []), name="cluster")
        return pd.Series(self._coefficients.effects, index=index, name=self._label, copy=True)

    def predict(
        self, new: Any, *, unseen: str = "raise", offset: Any = None, scale: str = "model"
    ) -> pd.Series:
        """The mean of y for each new row. For a binary response, the probability of the event.

        A row gets its cluster's effect, or an effect of 0 if the cluster is new.

        Parameters
        ----------
        new
            A table, whose columns are matched by name, or an array.
        unseen : {"raise", "average"}
            What a level that training did not see becomes: an error, or the levels' training shares.
        offset
            The new rows' offset: a number, one for each row, or the name of their column. By default it is
            worked out as it was in training.
        scale : {"model", "response"}
            "response" undoes the left side of the formula, such as log(y). A point estimate has no noise to
            allow for, so that gives the median of y. `Fit.predict` gives its mean.
        """
        design, inverse = self._regression.design, inverse_for(self._regression, scale)
        table = design.encoder._table(new)
        labeled = isinstance(new, pd.DataFrame | pd.Series) and len(new) == len(table)
        offset = design.encoder.new_offset(offset, table, table.index, labeled=labeled)
        pieces = design.encoder.predictors_in_pieces(table, unseen=unseen, offset=offset)
        mean = np.concatenate([self._mean(rows) for _, rows in pieces])
        values, name = (inverse(mean), inverse.column) if inverse else (mean, design.encoder.response)
        return pd.Series(values, index=new.index if labeled else None, name=name)

    def _mean(self, rows: Predictors) -> Floats:
        regression, effects = self._regression, self._coefficients.effects
        linear = self._centered_intercept + (rows.X - regression.design.center) @ self._beta
        if rows.clusters is not None:
            places = regression.clusters.places_of(rows.clusters.clip(0))
            linear += np.sum(effects[places] * (rows.clusters >= 0), axis=1)
        return regression.family.mean(linear if rows.offset is None else linear + rows.offset)

    def __repr__(self) -> str:
        rows, footer = self._rows()
        return "\n".join([self._title(), *self._remarks(), text_table(_HEADER, rows), *footer])

    def _repr_html_(self) -> str:
        rows, footer = self._rows()
        above, below = (
            "".join(f"<p>{html_text(line)}</p>" for line in part) for part in (self._remarks(), footer)
        )
        return f"<p><strong>{html_text(self._title())}</strong></p>{above}{html_table(_HEADER, rows)}{below}"

    def _title(self) -> str:
        kept, total = np.count_nonzero(self._beta), len(self._beta)
        zeros = f": {kept:,} of {total:,} coefficients are not zero" if kept < total else ""
        return self._label[:1].upper() + self._label[1:] + zeros

    def _remarks(self) -> list[str]:
        return []

    def _rows(self) -> tuple[list[tuple[str, str]], list[str]]:
        design = self._regression.design
        shown, footer = np.arange(len(self.coef)), []
        if len(shown) > _MOST_ROWS:
            size = np.abs(self.coef.to_numpy()) * design.x_sd
            shown = np.argsort(-size, kind="stable")[: np.clip(np.count_nonzero(size), 1, _MOST_ROWS)]
            footer = [f"The {len(shown)} largest per sd of their column. All {len(size):,} are in .coef."]
        if self._effects is not None and len(self._effects):
            footer.append(f"The effects of the {len(self._effects):,} clusters are in .cluster_effect.")
        rows = [(_shortened(design.names[j]), number(self.coef.iloc[j], 5)) for j in shown]
        return [("(intercept)", number(self.intercept, 5))] * design.intercept + rows, footer


@dataclass(frozen=True, eq=False, repr=False)
class Mode(Estimate):
    """A posterior mode (MAP), with `coef` and `intercept` as in `Estimate`.

    Attributes
    ----------
    kind : {"conditional", "joint"}
        Whether σ was held at a value or maximised over.
    sigma
        That value of σ. It is 1 for a binary response or a count.
    prior
        The prior, with the numbers at which its parameters were held.
    penalty
        The penalty that this mode minimises, on the scaled columns.
    kkt
        The largest violation of the optimality conditions, relative to the largest |Z'y|.
    unique
        False if collinear columns let other coefficients give the same fitted values and density.
    note
        Which mode this is, in words.
    """

    kind: ModeKind
    sigma: float
    prior: Prior
    penalty: Penalty
    kkt: float
    unique: bool
    note: str

    @property
    def bound(self) -> float | None:
        """The t for which this is the best fit under ‖b‖₁ ≤ t (lasso) or ‖b‖₂ ≤ t (ridge).

        b are the penalised scaled coefficients, and each term of the sum carries its penalty factor. For a
        group lasso the sum is of √m·‖b‖₂ over the groups. An elastic net has no single bound, and gives None.
        """
        if self.penalty.kind == "elastic-net":
            return None
        regression = self._regression
        return weighted_norm(self._scaled[regression.design.penalized], regression, self.penalty.kind)

    def _remarks(self) -> list[str]:
        return [self.note, f"{self.penalty}, KKT residual {self.kkt:.1g}"]


@dataclass(frozen=True, eq=False, repr=False)
class PenalizedEstimate(Estimate):
    """A fit by scikit-learn or, for a group lasso, by skglm, with `coef` and `intercept` as in `Estimate`.

    Attributes
    ----------
    penalty
        The penalty, on the scaled columns.
    estimator
        The fitted scikit-learn object. It saw the penalised scaled columns with any penalty factors folded
        in, so predict from new data with this estimate's own `predict`. It is None for a cross-validated
        fit that bayesreg solves itself: a group lasso, or a model that scikit-learn lacks.
    converged
        False if scikit-learn stopped short of its tolerance. A difference from the mode then says nothing
        about the mode.
    """

    penalty: Penalty
    estimator: Any
    converged: bool
    _held_out_loss: float | None = None  # at this penalty, if cross-validation chose it

    @property
    def _package(self) -> str:
        module = "bayesreg" if self.estimator is None else type(self.estimator).__module__.partition(".")[0]
        return "scikit-learn" if module == "sklearn" else module

    def _remarks(self) -> list[str]:
        solver = "exact solver" if self.estimator is None else type(self.estimator).__name__
        stopped = "" if self.converged else ". It did not converge, so these values are approximate."
        return [f"{self._package}'s {solver} at {self.penalty}{stopped}"]


def weighted_norm(b: Floats, regression: Regression, kind: Kind) -> float:
    """‖b‖₂ for ridge, and otherwise ‖b‖₁ or its grouped form. Each term carries its penalty factor."""
    factors, sizes = regression.factors, regression.groups.magnitudes(b)
    return float(linalg.norm(np.sqrt(factors) * b) if kind == "ridge" else factors @ sizes)


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
