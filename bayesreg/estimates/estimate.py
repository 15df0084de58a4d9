"""Point estimates of the coefficients."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import linalg

from bayesreg._util.matrices import centered_product
from bayesreg._util.text import html_table, html_text, number, text_table
from bayesreg._util.types import Floats
from bayesreg.encoding.encoder import Encoder, Predictors
from bayesreg.errors import BayesregError
from bayesreg.estimates.coefficients import NO_EFFECTS, Coefficients
from bayesreg.estimates.mode.columns import training_predictor
from bayesreg.estimates.response import Outcome
from bayesreg.families.base import Family
from bayesreg.model import Regression
from bayesreg.model.block import one_or_each
from bayesreg.penalty import Kind, Penalty
from bayesreg.priors.base import Prior

type ModeKind = Literal["conditional", "joint"]

_HEADER = ("", "coef")
_MOST_ROWS = 25
_LONGEST_NAME = 40


@dataclass(frozen=True, eq=False)
class _Outline:
    """What an estimate needs of its regression. Estimates are handed on, so it must hold no rows."""

    encoder: Encoder
    family: Family
    outcome: Outcome
    center: Floats  # of each column
    sd: Floats
    has_intercept: bool

    @classmethod
    def of(cls, regression: Regression) -> _Outline:
        design, outcome = regression.design, Outcome.of(regression)
        family, has_intercept = regression.family, regression.has_intercept
        return cls(design.encoder, family, outcome, design.center, design.x_sd, has_intercept)


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """One value for each coefficient. It holds the encoding of the columns, and none of the training rows.

    Attributes
    ----------
    coef
        The coefficients by name, in the data's units.
    intercept
        In the data's units, and 0 if the model has none.
    cluster_effect
        Each cluster's random intercept or slope by name. It is empty if the model has none.
    cuts
        The cut points of an `Ordinal` model, in the data's units. It is empty for any other.
    """

    coef: pd.Series
    intercept: float
    _outline: _Outline
    _beta: Floats  # `coef` is the user's to change
    _scaled: Floats
    _centered_intercept: float
    _label: str
    _effects: Floats | None  # of the clusters, if they are known
    _cuts: Floats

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
        found = cls._in_data_units(regression, beta, centered_intercept, label, effects, **details)
        return replace(found, _scaled=scaled)  # beta does not show a fitted treatment's own coefficient

    @classmethod
    def _in_data_units(
        cls,
        regression: Regression,
        beta: Floats,
        centered_intercept: float,
        label: str,
        effects: Floats | None = None,
        cuts: Floats | None = None,
        **details: Any,
    ) -> Self:
        """Any `cuts` are by default the most likely, given the rest."""
        design, beta = regression.design, beta + 0.0  # no negative zeros
        if cuts is None and regression.family.coords:
            found = Coefficients(
                design.scaling.to_scaled(beta), 0.0, NO_EFFECTS if effects is None else effects
            )
            cuts = (
                regression.row_likelihood.best_cuts(training_predictor(regression, found))
                + beta @ design.center
            )
        coef = pd.Series(beta, index=pd.Index(design.names, name="coef"), name=label, copy=True)
        intercept = float(centered_intercept - beta @ design.center) if regression.has_intercept else 0.0
        return cls(
            coef=coef,
            intercept=intercept,
            _outline=_Outline.of(regression),
            _beta=beta,
            _scaled=design.scaling.to_scaled(beta),
            _centered_intercept=float(centered_intercept),
            _label=label,
            _effects=effects,
            _cuts=np.zeros(0) if cuts is None else cuts,
            **details,
        )

    @property
    def _coefficients(self) -> Coefficients:
        if self._effects is None and self._outline.encoder.clusterings:
            raise BayesregError(f"The {self._label} has no cluster effects. Use the fit's own predict.")
        effects = NO_EFFECTS if self._effects is None else self._effects
        return Coefficients(self._scaled, self._centered_intercept, effects)

    def _about(self, center: Floats) -> Self:
        """The same estimate, centred elsewhere. One of stacked tables has their centre, and not its fit's."""
        intercept = self._centered_intercept + float(self._beta @ (center - self._outline.center))
        return replace(self, _outline=replace(self._outline, center=center), _centered_intercept=intercept)

    @property
    def cluster_effect(self) -> pd.Series:
        """Each cluster's random intercept or slope by name, on the scale of the linear predictor."""
        labels = [label for each in self._outline.encoder.clusterings for label in each.labels]
        index = pd.Index(labels, name="cluster")
        return pd.Series(self._coefficients.effects, index=index, name=self._label, copy=True)

    @property
    def cuts(self) -> pd.Series:
        """The cut points of an `Ordinal` model, by the two levels that each lies between."""
        labels = [label for each in self._outline.family.coords.values() for label in each]
        return pd.Series(self._cuts, index=pd.Index(labels, name="between"), name=self._label, copy=True)

    def predict(self, new: Any, *, unseen: str = "raise", offset: Any = None, scale: str = "model") -> Any:
        """The mean of y for each new row, as a Series. For a binary response, the probability of the event.

        Ordered classes get a table of each level's probability. Survival times get the hazard, over that of
        a row whose columns are at their means.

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
        encoder, inverse = self._outline.encoder, self._outline.outcome.inverse(scale)
        table = encoder._table(new)
        labeled = isinstance(new, pd.DataFrame | pd.Series) and len(new) == len(table)
        offset = encoder.new_offset(offset, table, table.index, labeled=labeled)
        pieces = encoder.predictors_in_pieces(table, unseen=unseen, offset=offset)
        mean = np.concatenate([self._mean(rows) for _, rows in pieces])
        index = new.index if labeled else None
        if mean.ndim > 1:
            return pd.DataFrame(mean, index, pd.Index(list(encoder.classes or ()), name=encoder.response))
        values, name = (inverse(mean), inverse.column) if inverse else (mean, encoder.response)
        return pd.Series(values, index=index, name=name)

    def _mean(self, rows: Predictors) -> Floats:
        outline, effects = self._outline, self._coefficients.effects
        linear = self._centered_intercept * outline.has_intercept + centered_product(
            rows.X, outline.center, self._beta
        )
        if rows.clusters is not None:
            counts = [len(each.levels) for each in outline.encoder.clusterings]
            places = rows.clusters.clip(0) + np.cumsum([0, *counts[:-1]])
            linear += np.sum(
                effects[places] * (rows.clusters >= 0) * outline.encoder.multipliers(rows.X), axis=1
            )
        family = outline.family.holding({"cut_centered": self._cuts - self._beta @ outline.center})
        return family.predicted(linear if rows.offset is None else linear + rows.offset)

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
        outline = self._outline
        shown, footer = np.arange(len(self.coef)), []
        if len(shown) > _MOST_ROWS:
            size = np.abs(self.coef.to_numpy()) * outline.sd
            shown = np.argsort(-size, kind="stable")[: np.clip(np.count_nonzero(size), 1, _MOST_ROWS)]
            footer = [f"The {len(shown)} largest per sd of their column. All {len(size):,} are in .coef."]
        if self._effects is not None and len(self._effects):
            footer.append(f"The effects of the {len(self._effects):,} clusters are in .cluster_effect.")
        rows = [(_shortened(outline.encoder.names[j]), number(self.coef.iloc[j], 5)) for j in shown]
        return [(name, number(value, 5)) for name, value in self._intercepts.items()] + rows, footer

    @property
    def _intercepts(self) -> dict[str, float]:
        """The intercept or the cut points, by their labels in a table."""
        cuts = {f"(cut {between})": value for between, value in self.cuts.items()}
        return {"(intercept)": self.intercept} if self._outline.has_intercept else cuts


@dataclass(frozen=True, eq=False, repr=False)
class _AtPenalty(Estimate):
    _penalties: dict[str, Penalty]  # by block

    @property
    def penalty(self) -> Penalty | Any:
        """On the scaled columns. With several blocks, it is a dict by their names."""
        return one_or_each(self._penalties)

    @property
    def _method(self) -> str:
        return method_name(self._penalties)

    @property
    def _penalty_in_words(self) -> str:
        if len(self._penalties) == 1:
            return str(self.penalty)
        return ", ".join(f"{penalty} for {name}" for name, penalty in self._penalties.items())


@dataclass(frozen=True, eq=False, repr=False)
class Mode(_AtPenalty):
    """A posterior mode (MAP), with `coef` and `intercept` as in `Estimate`.

    Attributes
    ----------
    kind : {"conditional", "joint"}
        Whether σ was held at a value or maximised over.
    sigma
        That value of σ. It is 1 for a family that has none.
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
    bound
        The t for which this is the best fit under ‖b‖₁ ≤ t (lasso) or ‖b‖₂ ≤ t (ridge). b are the penalised
        scaled coefficients, and each term of the sum carries its penalty factor. For a group lasso the sum is
        of √m·‖b‖₂ over the groups. An elastic net has no single bound, and gives None.
    """

    kind: ModeKind
    sigma: float
    prior: Prior | Any
    kkt: float
    unique: bool
    note: str
    bound: float | None
    _nuisances: dict[str, float]  # for `Regression.holding`, to give the regression whose mode this is

    @classmethod
    def _at(
        cls,
        regression: Regression,
        found: Coefficients,
        held: Mapping[str, float],
        sigma: float,
        **details: Any,
    ) -> Mode:
        """`regression` holds the effects' scales and any dispersion where the mode does."""
        b, label = found.scaled[regression.design.penalized], f"{details['kind']} mode"
        penalties = regression.penalties(held, sigma)
        kind, *others = (penalty.kind for penalty in penalties.values())
        return cls._of(
            regression,
            found.scaled,
            found.intercept,
            label,
            found.effects if len(found.effects) == regression.clusters.count else None,
            sigma=sigma,
            prior=regression.prior_argument(held),
            _penalties=penalties,
            bound=None
            if others or kind == "elastic-net" or regression.location.any()
            else weighted_norm(b, regression, kind),
            _nuisances={name: each for name, each in regression.nuisances.items() if isinstance(each, float)},
            **details,
        )

    def _remarks(self) -> list[str]:
        return [self.note, f"{self._penalty_in_words}, KKT residual {self.kkt:.1g}"]


@dataclass(frozen=True, eq=False, repr=False)
class PenalizedEstimate(_AtPenalty):
    """A fit by scikit-learn, or by skglm for groups or survival times. It is an `Estimate`.

    Attributes
    ----------
    penalty
        The penalty, on the scaled columns.
    estimator
        The fitted scikit-learn object. It saw the penalised scaled columns with any penalty factors folded
        in, so predict from new data with this estimate's own `predict`. It is None for a cross-validated
        fit that bayesreg solves itself: a group lasso, or a model that scikit-learn lacks. It is None too
        in a fit that was saved without its rows.
    converged
        False if scikit-learn stopped short of its tolerance. A difference from the mode then says nothing
        about the mode.
    """

    estimator: Any
    converged: bool
    _held_out_loss: float | None = None  # at this penalty, if cross-validation chose it
    _saved_solver: tuple[str, str] = ("bayesreg", "exact solver")  # as `_solver`, if there is no `estimator`

    @property
    def _solver(self) -> tuple[str, str]:
        """Its package and its name."""
        if self.estimator is None:
            return self._saved_solver
        module = type(self.estimator).__module__.partition(".")[0]
        return "scikit-learn" if module == "sklearn" else module, type(self.estimator).__name__

    @property
    def _package(self) -> str:
        return self._solver[0]

    def _remarks(self) -> list[str]:
        stopped = "" if self.converged else ". It did not converge, so these values are approximate."
        return [f"{self._package}'s {self._solver[1]} at {self._penalty_in_words}{stopped}"]


def method_name(penalties: Mapping[str, Penalty]) -> str:
    """Of the penalised regression, such as "lasso". A block with no columns has no penalty to name."""
    every = list(penalties.values())
    acting = [each for each in every if each.l1 or each.l2] or every
    return " and ".join(dict.fromkeys(each.kind.replace("-", " ") for each in acting))


def weighted_norm(b: Floats, regression: Regression, kind: Kind) -> float:
    """‖b‖₂ for ridge, and otherwise ‖b‖₁ or its grouped form. Each term carries its penalty factor."""
    factors, sizes = regression.factors, regression.groups.magnitudes(b)
    return float(linalg.norm(np.sqrt(factors) * b) if kind == "ridge" else factors @ sizes)


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
